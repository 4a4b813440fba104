"""Elementwise ops, casts and dropout."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax, nn
from jax.scipy import special

from optest.backends.contract import Skip
from optest.backends.frameworks.base import Composed, Kernels
from optest.backends.frameworks.jax.kernels.shared import autodiff, by_channel


def _leaky_relu(x: Any, alpha: float) -> Any:
    return nn.leaky_relu(x, alpha)


def _gelu(x: Any, approximate: str) -> Any:
    return nn.gelu(x, approximate=approximate == "tanh")


def _prelu(x: Any, w: Any) -> Any:
    return nn.leaky_relu(x, by_channel(w, x))


def _relu6(x: Any) -> Any:
    if not jnp.issubdtype(x.dtype, jnp.floating):
        raise Skip("jax's relu6 turns integers into floats")
    return nn.relu6(x)


def _kept(x: Any, mask: Any, p: float) -> Any:
    return jnp.where(mask, x / (1 - p), 0) if p < 1 else jnp.zeros_like(x)


def _dropout(x: Any, p: float, seed: int) -> Any:
    mask = jax.random.bernoulli(jax.random.key(seed), 1 - p, x.shape)
    return _kept(x, mask, p), mask


def _logit(x: Any, eps: float | None) -> Any:
    if eps is not None:
        raise Skip("jax's logit has no eps")
    return special.logit(x)


def _hardtanh(x: Any, min_val: float, max_val: float) -> Any:
    if (min_val, max_val) != (-1, 1):
        raise Skip("jax's hard_tanh has only the limits -1 and 1")
    return nn.hard_tanh(x)


KERNELS: Kernels = {
    "abs": jnp.abs,
    "neg": jnp.negative,
    "sign": jnp.sign,
    "reciprocal": jnp.reciprocal,
    "sqrt": jnp.sqrt,
    "rsqrt": lax.rsqrt,
    "square": jnp.square,
    "exp": jnp.exp,
    "expm1": jnp.expm1,
    "log": jnp.log,
    "log1p": jnp.log1p,
    "log2": jnp.log2,
    "sin": jnp.sin,
    "cos": jnp.cos,
    "tan": jnp.tan,
    "asin": jnp.arcsin,
    "acos": jnp.arccos,
    "atan": jnp.arctan,
    "sinh": jnp.sinh,
    "cosh": jnp.cosh,
    "erf": lax.erf,
    "floor": jnp.floor,
    "ceil": jnp.ceil,
    "round": jnp.round,
    "trunc": jnp.trunc,
    "relu": nn.relu,
    "relu6": _relu6,
    "sigmoid": nn.sigmoid,
    "logsigmoid": nn.log_sigmoid,
    "tanh": jnp.tanh,
    "softplus": nn.softplus,
    "silu": nn.silu,
    "mish": nn.mish,
    "hswish": nn.hard_swish,
    "hsigmoid": nn.hard_sigmoid,
    "leaky_relu": _leaky_relu,
    "elu": nn.elu,
    "gelu": _gelu,
    "prelu": _prelu,
    "swiglu": Composed(lambda x, y: nn.silu(x) * y),
    "relu_grad": autodiff(nn.relu),
    "relu6_grad": autodiff(nn.relu6),
    "leaky_relu_grad": autodiff(_leaky_relu),
    "elu_grad": autodiff(nn.elu),
    "softplus_grad": autodiff(nn.softplus),
    "silu_grad": autodiff(nn.silu),
    "mish_grad": autodiff(nn.mish),
    "gelu_grad": autodiff(_gelu),
    "hswish_grad": autodiff(nn.hard_swish),
    "hsigmoid_grad": autodiff(nn.hard_sigmoid),
    "tanh_grad": Composed(lambda y, dy: dy * (1 - y) * (1 + y)),
    "sigmoid_grad": Composed(lambda y, dy: dy * (y * (1 - y))),
    "prelu_grad": lambda dy, x, w: autodiff(_prelu)(x, w, dy),
    "add": jnp.add,
    "sub": jnp.subtract,
    "mul": jnp.multiply,
    "div": jnp.divide,
    "pow": jnp.power,
    "maximum": jnp.maximum,
    "minimum": jnp.minimum,
    "floor_divide": jnp.floor_divide,
    "remainder": jnp.remainder,
    "atan2": jnp.arctan2,
    "logaddexp": jnp.logaddexp,
    "equal": jnp.equal,
    "less": jnp.less,
    "greater": jnp.greater,
    "where": jnp.where,
    "clip": jnp.clip,
    "add_grad": autodiff(jnp.add),
    "mul_grad": autodiff(jnp.multiply),
    "div_grad": autodiff(jnp.divide),
    "maximum_grad": autodiff(jnp.maximum),
    "minimum_grad": autodiff(jnp.minimum),
    "not_equal": jnp.not_equal,
    "less_equal": jnp.less_equal,
    "greater_equal": jnp.greater_equal,
    "logical_and": jnp.logical_and,
    "logical_or": jnp.logical_or,
    "logical_xor": jnp.logical_xor,
    "logical_not": jnp.logical_not,
    "bitwise_and": jnp.bitwise_and,
    "bitwise_or": jnp.bitwise_or,
    "bitwise_xor": jnp.bitwise_xor,
    "bitwise_not": jnp.bitwise_not,
    "left_shift": jnp.left_shift,
    "right_shift": jnp.right_shift,
    "fmod": jnp.fmod,
    "hypot": jnp.hypot,
    "copysign": jnp.copysign,
    "asinh": jnp.asinh,
    "acosh": jnp.acosh,
    "atanh": jnp.atanh,
    "exp2": jnp.exp2,
    "log10": jnp.log10,
    "isnan": jnp.isnan,
    "isinf": jnp.isinf,
    "isfinite": jnp.isfinite,
    "nan_to_num": jnp.nan_to_num,
    "erfc": lax.erfc,
    "lgamma": lax.lgamma,
    "digamma": lax.digamma,
    "selu": nn.selu,
    "celu": nn.celu,
    "glu": nn.glu,
    "erfinv": lax.erf_inv,
    "xlogy": special.xlogy,
    "logit": _logit,
    "softsign": nn.soft_sign,
    "hardtanh": _hardtanh,
    "abs_grad": autodiff(jnp.abs),
    "softsign_grad": autodiff(nn.soft_sign),
    "glu_grad": autodiff(nn.glu),
    "logit_grad": autodiff(_logit),
    "digamma_grad": autodiff(lax.digamma),
    "log_grad": autodiff(jnp.log),
    "asin_grad": autodiff(jnp.arcsin),
    "acos_grad": autodiff(jnp.arccos),
    "atan_grad": autodiff(jnp.arctan),
    "erf_grad": autodiff(lax.erf),
    "cast": lambda x, to: x.astype(to),
    "dropout": Composed(_dropout),
    "dropout_grad": Composed(_kept),
}
