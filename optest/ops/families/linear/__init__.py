"""Matrix products, and the ops that are built on them or slide a window as they do."""

from optest.ops.families.linear.convolution import conv2d, conv2d_grad
from optest.ops.families.linear.dot_product_attention import attention, attention_grad
from optest.ops.families.linear.pooling import avg_pool2d, max_pool2d
from optest.ops.families.linear.products import linear, matmul, matmul_grad
from optest.ops.families.linear.rotary import rope

__all__ = [
    "attention",
    "attention_grad",
    "avg_pool2d",
    "conv2d",
    "conv2d_grad",
    "linear",
    "matmul",
    "matmul_grad",
    "max_pool2d",
    "rope",
]
