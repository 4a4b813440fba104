"""JAX's own kernels."""

OPS = """
    abs abs_grad acos acos_grad acosh add add_grad all any argmax argmin argsort asin asin_grad
    asinh atan atan2 atan_grad atanh attention attention_grad avg_pool1d avg_pool1d_grad avg_pool2d
    avg_pool2d_grad avg_pool3d avg_pool3d_grad batch_norm batch_norm_grad batch_norm_train
    binary_cross_entropy_with_logits bincount bitwise_and bitwise_not bitwise_or bitwise_xor
    broadcast_to cast ceil celu clip concat conv1d conv1d_grad conv2d conv2d_grad conv3d conv3d_grad
    conv_transpose1d conv_transpose1d_grad conv_transpose2d conv_transpose2d_grad conv_transpose3d
    conv_transpose3d_grad copysign cos cosh cosine_similarity count_nonzero cross_entropy
    cross_entropy_grad cummax cumprod cumsum diagonal digamma digamma_grad div div_grad dropout
    dropout_grad einsum elu elu_grad embedding embedding_grad equal erf erf_grad erfc erfinv exp
    exp2 expm1 flip floor floor_divide fmod fused_add_rms_norm gather gather_nd gelu gelu_grad glu
    glu_grad greater greater_equal group_norm group_norm_grad grouped_matmul grouped_matmul_grad
    hardtanh hsigmoid hsigmoid_grad hswish hswish_grad hypot im2col im2col_grad index_put
    instance_norm int_matmul isfinite isinf isnan kl_div l1_loss l2_norm l2_normalize
    l2_normalize_grad layer_norm layer_norm_grad leaky_relu leaky_relu_grad left_shift less
    less_equal lgamma linear local_response_norm local_response_norm_grad log log10 log1p log2
    log_grad log_softmax logaddexp logcumsumexp logical_and logical_not logical_or logical_xor logit
    logit_grad logsigmoid logsumexp masked_select matmul matmul_grad max max_grad max_pool1d
    max_pool1d_grad max_pool2d max_pool2d_grad max_pool3d max_pool3d_grad maximum maximum_grad mean
    mean_grad median min minimum minimum_grad mish mish_grad moe_topk mse_loss mse_loss_grad mul
    mul_grad multinomial nan_to_num neg nll_loss nll_loss_grad nonzero not_equal one_hot p_norm pad
    pow prelu prelu_grad prod random_normal random_uniform reciprocal relu relu6 relu6_grad
    relu_grad remainder reshape resize resize_grad right_shift rms_norm rms_norm_grad roll rope
    round rsqrt scatter scatter_add scatter_nd searchsorted segment_max segment_sum selu sigmoid
    sigmoid_grad sign silu silu_grad sin sinh slice slice_grad smooth_l1_loss softmax
    softmax_cross_entropy softplus softplus_grad softsign softsign_grad sort split sqrt square stack
    std store_kv sub sum swiglu take tan tanh tanh_grad tile topk transpose tril triu trunc unique
    var where xlogy
    """
"""The keys of `kernels.KERNELS`, for listings that must not import the library."""
