"""ONNX Runtime's own kernels."""

OPS = """
    abs acos acosh adaptive_avg_pool2d add add_n all any argmax argmin argsort asin asinh atan atanh
    attention avg_pool1d avg_pool2d avg_pool3d batch_norm batch_norm_train bitwise_and bitwise_not
    bitwise_or bitwise_xor broadcast_to cast ceil celu clip concat conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d cos cosh cross_entropy cumsum dequantize
    dequantize_blocks div dropout einsum elu embedding equal erf exp fake_quantize flip floor fmod
    fused_add_rms_norm gather gather_nd gelu gemm greater greater_equal grid_sample group_norm
    gru_cell hsigmoid hswish im2col_grad instance_norm int_matmul isinf isnan l2_norm l2_normalize
    layer_norm leaky_relu left_shift less less_equal linear local_response_norm log log_softmax
    logical_and logical_not logical_or logical_xor logsumexp lstm_cell masked_fill masked_select
    matmul max max_pool1d max_pool2d max_pool3d maximum mean min minimum mish mul multinomial neg
    nll_loss nms nonzero not_equal one_hot p_norm pad pixel_shuffle pow prelu prod quantize
    random_normal random_uniform reciprocal relu relu6 remainder reshape resize right_shift rms_norm
    roi_align rope round rsqrt scatter scatter_add scatter_nd segment_max segment_sum selu sigmoid
    sign silu sin sinh slice softmax softplus softshrink softsign sort space_to_depth split sqrt
    square stack sub sum swiglu take tan tanh threshold tile topk transpose tril triu unique where
    """
"""The keys of `kernels.KERNELS`, for listings that must not import the library."""
