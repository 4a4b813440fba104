"""The ops of the first release. Any other name may already be that of a user's own op."""

_BY_FAMILY = {
    "activation": """
        elu elu_grad gelu gelu_grad hsigmoid hsigmoid_grad hswish hswish_grad leaky_relu
        leaky_relu_grad logsigmoid mish mish_grad prelu prelu_grad relu relu6 relu6_grad relu_grad
        sigmoid sigmoid_grad silu silu_grad softplus softplus_grad swiglu tanh tanh_grad
    """,
    "binary": """
        add add_grad atan2 clip div div_grad equal floor_divide greater less logaddexp maximum
        maximum_grad minimum minimum_grad mul mul_grad pow remainder sub where
    """,
    "cast": "cast dequantize quantize",
    "linear": """
        attention attention_grad avg_pool2d conv2d conv2d_grad linear matmul matmul_grad max_pool2d
        rope
    """,
    "loss": "cross_entropy mse_loss",
    "movement": "concat pad scatter_add sort take topk transpose tril",
    "normalisation": """
        batch_norm group_norm layer_norm layer_norm_grad log_softmax log_softmax_grad rms_norm
        rms_norm_grad softmax softmax_grad
    """,
    "random": "dropout dropout_grad",
    "reduction": "argmax argmin cumsum l2_norm logsumexp max mean min prod sum var",
    "unary": """
        abs acos asin atan ceil cos cosh erf exp expm1 floor log log1p log2 neg reciprocal round
        rsqrt sign sin sinh sqrt square tan trunc
    """,
}
FAMILIES = {name: family for family, names in _BY_FAMILY.items() for name in names.split()}
"""Where to look first for each, so that a short run imports one family."""
FIRST_RELEASE = frozenset(FAMILIES)
