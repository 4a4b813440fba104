"""MindSpore's own kernels."""

OPS = """
    abs abs_grad acos acos_grad acosh adagrad adam adamw adaptive_avg_pool2d
    adaptive_avg_pool2d_grad add add_grad add_n all any argmax argmin argsort asin asin_grad asinh
    atan atan2 atan_grad atanh avg_pool1d avg_pool1d_grad avg_pool2d avg_pool2d_grad avg_pool3d
    avg_pool3d_grad batch_norm batch_norm_grad batch_norm_train bias_add bias_add_grad
    binary_cross_entropy binary_cross_entropy_with_logits bincount bitwise_and bitwise_not
    bitwise_or bitwise_xor broadcast_to cast ceil celu clip concat conv1d conv1d_grad conv2d
    conv2d_grad conv3d conv3d_grad copysign cos cosh cosine_similarity count_nonzero cross_entropy
    cross_entropy_grad cummax cumprod cumsum diagonal digamma digamma_grad div div_grad dropout
    dropout_grad elu elu_grad embedding embedding_grad equal erf erf_grad erfc erfinv exp exp2 expm1
    flip floor floor_divide fmod ftrl fused_add_rms_norm gather gather_nd gelu gelu_grad gemm glu
    glu_grad greater greater_equal grid_sample grid_sample_grad group_norm group_norm_grad hardtanh
    hsigmoid hsigmoid_grad hswish hswish_grad hypot index_put isfinite isinf isnan kl_div l1_loss
    l2_norm l2_normalize l2_normalize_grad layer_norm layer_norm_grad leaky_relu leaky_relu_grad
    left_shift lerp less less_equal lgamma linear local_response_norm local_response_norm_grad log
    log10 log1p log2 log_grad log_softmax log_softmax_grad logaddexp logcumsumexp logical_and
    logical_not logical_or logical_xor logit logit_grad logsigmoid logsumexp masked_fill
    masked_select matmul matmul_grad max max_grad max_pool2d max_pool2d_grad max_pool3d
    max_pool3d_grad maximum maximum_grad mean mean_grad median min minimum minimum_grad mish
    mish_grad momentum mse_loss mse_loss_grad mul mul_grad multinomial nan_to_num neg nll_loss
    nll_loss_grad nonzero not_equal one_hot p_norm pad pixel_shuffle pow prelu prelu_grad prod
    random_normal random_uniform reciprocal reciprocal_grad relu relu6 relu6_grad relu_grad
    remainder reshape resize resize_grad right_shift rms_norm rms_norm_grad rmsprop roll round rsqrt
    rsqrt_grad scatter scatter_add scatter_nd searchsorted segment_max segment_sum selu sgd sigmoid
    sigmoid_grad sign silu silu_grad sin sinh slice slice_grad smooth_l1_loss softmax
    softmax_cross_entropy softmax_grad softplus softplus_grad softshrink softsign softsign_grad sort
    space_to_depth split sqrt sqrt_grad square squared_difference stack std sub sum swiglu take tan
    tanh tanh_grad threshold tile topk transpose tril triu trunc unique var where xlogy
    """
"""The keys of `kernels.KERNELS`, for listings that must not import the library."""
