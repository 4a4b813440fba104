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
_ALIASES = """
    absolute amax amin arccos arcsin arctan arctan2 astype average_pool avg_pool batch_matmul
    batch_matmul_grad batch_normalization bmm bmm_grad cat clamp clip_by_value concatenate
    constant_pad conv conv_grad convert_element_type cross_entropy_loss cumulative_sum dense
    dequantize_linear divide divide_grad dot_product_attention dot_product_attention_grad eq expit
    expit_grad fabs fix flash_attention flash_attention_grad floor_div floor_mod group_normalization
    gt hardsigmoid hardsigmoid_grad hardswish hardswish_grad index_select inv layer_normalization
    layer_normalization_grad ln logistic logistic_grad lt max_pool mean_squared_error mm mm_grad mod
    mse multiply multiply_grad negative permute power quantize_linear quantize_per_tensor real_div
    real_div_grad reduce_l2 reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod
    reduce_sum reduce_variance rint rms_normalization rms_normalization_grad rotary_embedding
    rotary_position_embedding scaled_dot_product_attention scaled_dot_product_attention_grad sdpa
    sdpa_grad select silu_and_mul silu_mul softmax_cross_entropy_loss subtract swish swish_grad
    true_divide true_divide_grad variance vector_norm
"""


def folded(name: str) -> str:
    """Without what may differ between two spellings of one name."""
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


_SPELLINGS = frozenset(map(folded, (*FIRST_RELEASE, *_ALIASES.split())))


def is_released(spelling: str) -> bool:
    """False also for an alias that one of these ops has gained since."""
    return folded(spelling) in _SPELLINGS
