"""ONNX Runtime's own kernels."""

OPS = """
    abs neg sign reciprocal sqrt rsqrt square exp log sin cos tan asin acos atan sinh cosh erf
    floor ceil round relu relu6 sigmoid tanh softplus silu mish hswish hsigmoid leaky_relu elu
    gelu prelu swiglu add sub mul div pow maximum minimum remainder equal less greater where clip
    sum mean prod max min logsumexp l2_norm argmax argmin cumsum softmax log_softmax layer_norm
    rms_norm group_norm batch_norm matmul linear conv2d max_pool2d avg_pool2d attention rope
    transpose concat pad tril take scatter_add sort topk cast quantize dequantize cross_entropy
    dropout
    """
"""The keys of `kernels.KERNELS`, for listings that must not import the library."""
