"""One job from start to finish, the workers that run its kernels, and the pool of them."""
