"""`optest record`: the cases that a PyTorch program calls for."""
