"""The losses and their gradients."""

from torch.nn import functional

from optest.backends.frameworks.base import InSteps, Kernels
from optest.backends.frameworks.torch.kernels.shared import autodiff

KERNELS: Kernels = {
    "cross_entropy": InSteps(functional.cross_entropy),
    "cross_entropy_grad": InSteps(autodiff(functional.cross_entropy, slice(1))),
    "softmax_cross_entropy": InSteps(functional.cross_entropy),
    "nll_loss": InSteps(functional.nll_loss),
    "nll_loss_grad": InSteps(autodiff(functional.nll_loss, slice(1))),
    "mse_loss": InSteps(functional.mse_loss),
    "mse_loss_grad": InSteps(autodiff(functional.mse_loss)),
    "l1_loss": InSteps(functional.l1_loss),
    "smooth_l1_loss": InSteps(functional.smooth_l1_loss),
    "kl_div": InSteps(functional.kl_div),
    "binary_cross_entropy": InSteps(functional.binary_cross_entropy),
    "binary_cross_entropy_with_logits": InSteps(functional.binary_cross_entropy_with_logits),
    "cosine_similarity": InSteps(
        lambda x, y, axis, eps: functional.cosine_similarity(x, y, axis, eps)
    ),
}
TAKES = {
    **dict.fromkeys(("cross_entropy", "cross_entropy_grad"), ("weight", "label_smoothing")),
    **dict.fromkeys(("nll_loss", "nll_loss_grad", "binary_cross_entropy"), ("weight",)),
    "binary_cross_entropy_with_logits": ("weight", "pos_weight"),
}
