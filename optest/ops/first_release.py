"""The ops of the first release. Any other name may already be that of a user's own op."""

_NAMES = """
    abs acos add add_grad argmax argmin asin atan atan2 attention attention_grad avg_pool2d
    batch_norm cast ceil clip concat conv2d conv2d_grad cos cosh cross_entropy cumsum dequantize
    div div_grad dropout dropout_grad elu elu_grad equal erf exp expm1 floor floor_divide gelu
    gelu_grad greater group_norm hsigmoid hsigmoid_grad hswish hswish_grad l2_norm layer_norm
    layer_norm_grad leaky_relu leaky_relu_grad less linear log log1p log2 log_softmax
    log_softmax_grad logaddexp logsigmoid logsumexp matmul matmul_grad max max_pool2d maximum
    maximum_grad mean min minimum minimum_grad mish mish_grad mse_loss mul mul_grad neg pad pow
    prelu prelu_grad prod quantize reciprocal relu relu6 relu6_grad relu_grad remainder rms_norm
    rms_norm_grad rope round rsqrt scatter_add sigmoid sigmoid_grad sign silu silu_grad sin sinh
    softmax softmax_grad softplus softplus_grad sort sqrt square sub sum swiglu take tan tanh
    tanh_grad topk transpose tril trunc var where
    """
FIRST_RELEASE = frozenset(_NAMES.split())
