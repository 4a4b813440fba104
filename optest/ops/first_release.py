"""The ops of the first release. Any other name may already be that of a user's own op."""

_NAMES = """
    abs acos add add_grad argmax argmin asin atan atan2 attention attention_grad avg_pool2d
    batch_norm cast ceil clip concat conv2d conv2d_grad cos cosh cross_entropy cumsum dequantize div
    div_grad dropout dropout_grad elu elu_grad equal erf exp expm1 floor floor_divide gelu gelu_grad
    greater group_norm hsigmoid hsigmoid_grad hswish hswish_grad l2_norm layer_norm layer_norm_grad
    leaky_relu leaky_relu_grad less linear log log1p log2 log_softmax log_softmax_grad logaddexp
    logsigmoid logsumexp matmul matmul_grad max max_pool2d maximum maximum_grad mean min minimum
    minimum_grad mish mish_grad mse_loss mul mul_grad neg pad pow prelu prelu_grad prod quantize
    reciprocal relu relu6 relu6_grad relu_grad remainder rms_norm rms_norm_grad rope round rsqrt
    scatter_add sigmoid sigmoid_grad sign silu silu_grad sin sinh softmax softmax_grad softplus
    softplus_grad sort sqrt square sub sum swiglu take tan tanh tanh_grad topk transpose tril trunc
    var where
"""
FIRST_RELEASE = frozenset(_NAMES.split())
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
