# Faults of JAX 0.10 on an x86-64 CPU that the shipped suite shows:
#   optest run cases/ -b jax --known examples/known-failures/jax.yaml
# Each reason gives a small input, which smallest/jax.yaml holds as a case. No rule is strict,
# because which tests meet a fault depends on the version, the vector width and the threads.
xfail:
  - reason: >-
      scatter_add adds up in the half type. {op: scatter_add, dtype: bfloat16, inputs: {x: [256],
      index: [0, 0], src: [1, 1]}} gives 256 for y, where 258 is right.
    backend: jax
    strict: false
    id:
      - scatter_add/accumulator/float16/x=3x4,index=3x4099/axis=1
      - scatter_add/accumulator/float16/x=9x2,index=9x259/axis=1
      - scatter_add/accumulator/bfloat16/x=3x4,index=3x4099/axis=1
      - scatter_add/accumulator/bfloat16/x=9x2,index=9x259/axis=1
      - scatter_add/dtypes/float16/3x10x16/axis=1/edge
      - scatter_add/dtypes/bfloat16/3x10x16/axis=1/edge
      - scatter_add/nonfinite/float16/3x10x16/axis=1/nonfinite
      - scatter_add/nonfinite/bfloat16/3x10x16/axis=1/nonfinite
      - scatter_add/long_halves/float16/3x67x131/axis=1
      - scatter_add/long_halves/float16/2x32x64/axis=1
      - scatter_add/long_halves/bfloat16/3x67x131/axis=1
      - scatter_add/long_halves/bfloat16/2x32x64/axis=1
      - scatter_add/exam/*float16/*
  - reason: >-
      top_k puts a NaN with the sign bit set last. {op: topk, dtype: float32, attrs: {k: 1}, inputs:
      {x: [-nan, 1]}} gives 1 for values, where nan is right.
    backend: jax
    strict: false
    id:
      - topk/deep_nonfinite/float32/9x37/k=36/nonfinite
      - topk/deep_nonfinite/float32/9x259/k=36/nonfinite
      - topk/exam/*nonfinite*
  - reason: >-
      float64 attention takes its softmax in float32. {op: attention, dtype: float64, inputs: {q:
      [[[[1]]]], k: [[[[0], [1]]]], v: [[[[0], [1]]]]}} gives 0.7310585975646973 for out, where
      0.7310585786300049 is right.
    backend: jax
    strict: false
    id:
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/scale=0.3
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/scale=0.3/edge
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/scale=0.3/backward
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/scale=0.3/edge/backward
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true/edge
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true/backward
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true/edge/backward
  - reason: >-
      The float16 gradients of silu, mish and gelu overflow in dy·x, and give NaN. {op: silu_grad,
      dtype: float16, inputs: {x: [-58944], dy: [-1.66]}} gives nan for dx, where -0 is right.
    backend: jax
    strict: false
    id:
      - gelu/values/float16/2x1031/approximate=tanh/edge/backward
      - gelu/whole_blocks/float16/4x1024/edge/backward
      - mish/smoke/float16/5x67/edge/backward
      - mish/values/float16/2x1031/edge/backward
      - mish/whole_blocks/float16/4x1024/edge/backward
      - mish_grad/gradient_alone/float16/5x67/edge
      - sigmoid_grad/gradient_alone/float16/5x67/edge
      - silu/smoke/float16/5x67/edge/backward
      - silu/values/float16/2x1031/edge/backward
      - silu/whole_blocks/float16/4x1024/edge/backward
      - silu_grad/gradient_alone/float16/5x67/edge
      - swiglu_grad/values/float16/*/edge
      - sigmoid_grad/exam/float16/*edge*
      - silu_grad/exam/float16/*edge*
      - mish_grad/exam/float16/*edge*
      - gelu_grad/exam/float16/*edge*
      - swiglu_grad/exam/float16/*edge*
      - geglu/values/float16/*/edge/backward
      - geglu_grad/exam/float16/*edge*
  - reason: >-
      div's float16 gradient overflows in 1/y² though the result fits. {op: div_grad, dtype:
      float16, inputs: {x: [1.47], y: [0.0037], dout: [0.23]}} gives -inf for dy, where -24688 is
      right.
    backend: jax
    strict: false
    id:
      - div/smoke/float16/5x67/edge/backward
      - div/shapes/float16/2x3x5x37/backward
      - div/shapes/float16/66053/backward
      - div/shapes/float16/x=3,y=4099x3/backward
      - div/values/float16/2x1031/backward
      - div/values/float16/2x1031/edge/backward
      - div/whole_blocks/float16/4x1024/edge/backward
      - div/long_sum/float16/x=3x1,y=3x2053/counts/backward
      - softsign/*/float16/*/edge/backward
      - softsign_grad/*/float16/*/edge
      - softsign_grad/exam/float16/*edge*
      - div_grad/exam/float16/*
  - reason: >-
      Autodiff sums a broadcast gradient in the half type. {op: add_grad, dtype: bfloat16, inputs:
      {x: [0, 0, 0], y: [0], dout: [256, 1, 1]}} gives 256 for dy, where 258 is right.
    backend: jax
    strict: false
    id:
      - prelu/long_and_hard/bfloat16/17x1031/edge/backward
      - prelu/whole_blocks/float16/4x1024/edge/backward
      - prelu/long_sum/float16/5x3x1031/backward
      - prelu/long_sum/bfloat16/5x3x1031/backward
      - prelu/long_sum/bfloat16/x=5x3x1031,w=1/backward
      - prelu/shared_slope/float16/x=3x7x97,w=1/backward
      - add/shapes/float16/x=5x67,y=scalar/backward
      - add/shapes/float16/x=scalar,y=3x11/backward
      - add/shapes/float16/x=9x9,y=9/backward
      - add/shapes/float16/x=9x9,y=9x1/backward
      - add/shapes/float16/x=13x1,y=1x19/backward
      - add/shapes/float16/x=3x1x5x1,y=4x1x6/backward
      - add/shapes/float16/x=3,y=4099x3/backward
      - add/long_sum/float16/x=2053x3,y=3/counts/backward
      - add/long_sum/float16/x=3x1,y=3x2053/counts/backward
      - add/long_sum/bfloat16/x=2053x3,y=3/counts/backward
      - add/long_sum/bfloat16/x=3x1,y=3x2053/counts/backward
      - div/long_sum/bfloat16/x=2053x3,y=3/counts/backward
      - div/long_sum/bfloat16/x=3x1,y=3x2053/counts/backward
      - maximum/shapes/float16/x=5x67,y=scalar/backward
      - maximum/shapes/float16/x=scalar,y=3x11/backward
      - maximum/shapes/float16/x=9x9,y=9/backward
      - maximum/shapes/float16/x=9x9,y=9x1/backward
      - maximum/shapes/float16/x=13x1,y=1x19/backward
      - maximum/shapes/float16/x=3x1x5x1,y=4x1x6/backward
      - maximum/shapes/float16/x=3,y=4099x3/backward
      - maximum/long_sum/float16/x=3x1,y=3x2053/counts/backward
      - maximum/long_sum/bfloat16/x=2053x3,y=3/counts/backward
      - maximum/long_sum/bfloat16/x=3x1,y=3x2053/counts/backward
      - minimum/shapes/float16/x=5x67,y=scalar/backward
      - minimum/shapes/float16/x=9x9,y=9/backward
      - minimum/shapes/float16/x=9x9,y=9x1/backward
      - minimum/shapes/float16/x=13x1,y=1x19/backward
      - minimum/shapes/float16/x=3x1x5x1,y=4x1x6/backward
      - minimum/shapes/float16/x=3,y=4099x3/backward
      - minimum/long_sum/bfloat16/x=2053x3,y=3/counts/backward
      - minimum/long_sum/bfloat16/x=3x1,y=3x2053/counts/backward
      - mul/shapes/float16/x=5x67,y=scalar/backward
      - mul/long_sum/float16/x=3x1,y=3x2053/counts/backward
      - mul/long_sum/bfloat16/x=2053x3,y=3/counts/backward
      - mul/long_sum/bfloat16/x=3x1,y=3x2053/counts/backward
      - layer_norm/backward/float16/9x33/backward
      - layer_norm/backward/float16/9x33/tiny/backward
      - layer_norm/backward/float16/2x3x260/backward
      - layer_norm/backward/float16/2x3x260/tiny/backward
      - layer_norm/backward/bfloat16/9x33/backward
      - layer_norm/backward/bfloat16/9x33/tiny/backward
      - layer_norm/backward/bfloat16/2x3x260/backward
      - layer_norm/backward/bfloat16/2x3x260/tiny/backward
      - layer_norm_grad/smoke/float16/5x37
      - layer_norm_grad/dtypes/float16/9x3
      - layer_norm_grad/dtypes/float16/9x3/edge
      - layer_norm_grad/dtypes/float16/11x33
      - layer_norm_grad/dtypes/float16/11x33/edge
      - layer_norm_grad/dtypes/float16/3x4x260
      - layer_norm_grad/dtypes/float16/3x4x260/edge
      - layer_norm_grad/dtypes/float16/10x1025
      - layer_norm_grad/dtypes/float16/10x1025/edge
      - layer_norm_grad/dtypes/bfloat16/9x3
      - layer_norm_grad/dtypes/bfloat16/11x33
      - layer_norm_grad/dtypes/bfloat16/11x33/edge
      - layer_norm_grad/dtypes/bfloat16/3x4x260
      - layer_norm_grad/dtypes/bfloat16/3x4x260/edge
      - layer_norm_grad/dtypes/bfloat16/10x1025
      - layer_norm_grad/dtypes/bfloat16/10x1025/edge
      - layer_norm_grad/vectors/float16/12x64/edge
      - layer_norm_grad/vectors/float16/10x768/edge
      - layer_norm_grad/vectors/float16/4x4096/edge
      - layer_norm_grad/vectors/bfloat16/12x64/edge
      - layer_norm_grad/vectors/bfloat16/10x768/edge
      - layer_norm_grad/vectors/bfloat16/4x4096/edge
      - layer_norm_grad/many_rows/float16/2051x6/whole
      - layer_norm_grad/many_rows/bfloat16/2051x6/whole
      - layer_norm_grad/many_rows/bfloat16/3x87x16/whole
      - layer_norm_grad/eps/float16/4x40/eps=0.5
      - layer_norm_grad/eps/float16/4x40/eps=0.5/tiny
      - layer_norm_grad/eps/float16/4x40/eps=1e-08
      - layer_norm_grad/eps/float16/4x40/eps=1e-08/tiny
      - layer_norm_grad/eps/bfloat16/4x40/eps=0.5
      - layer_norm_grad/eps/bfloat16/4x40/eps=0.5/tiny
      - layer_norm_grad/eps/bfloat16/4x40/eps=1e-08
      - layer_norm_grad/eps/bfloat16/4x40/eps=1e-08/tiny
      - layer_norm_grad/offset/float16/8x24/offset
      - layer_norm_grad/offset/float16/4x260/offset
      - layer_norm_grad/offset/bfloat16/8x24/offset
      - layer_norm_grad/offset/bfloat16/4x260/offset
      - layer_norm_grad/nonfinite/float16/9x5/nonfinite
      - layer_norm_grad/nonfinite/float16/9x131/nonfinite
      - layer_norm_grad/nonfinite/bfloat16/9x5/nonfinite
      - layer_norm_grad/nonfinite/bfloat16/9x131/nonfinite
      - layer_norm_grad/model_shapes/float16/3x1024
      - layer_norm_grad/model_shapes/float16/1031x8
      - layer_norm_grad/model_shapes/bfloat16/3x1024
      - layer_norm_grad/model_shapes/bfloat16/1031x8
      - prelu_grad/shared_slope/float16/x=1x64x112x112,w=1
      - prelu_grad/exam/*float16/*
      - add_grad/exam/*float16/*
      - mul_grad/exam/*float16/*
      - div_grad/exam/bfloat16/*
      - maximum_grad/exam/*float16/*
      - minimum_grad/exam/*float16/*
      - layer_norm_grad/exam/*float16/*
  - reason: >-
      cumsum adds up in the half type. {op: cumsum, dtype: bfloat16, inputs: {x: [256, 1, 1]}} gives
      256 for y[2], where 258 is right.
    backend: jax
    strict: false
    id:
      - cumsum/smoke/float16/5x37
      - cumsum/dtypes/float16/11x33
      - cumsum/dtypes/float16/11x33/edge
      - cumsum/dtypes/float16/3x4x260
      - cumsum/dtypes/float16/3x4x260/edge
      - cumsum/dtypes/float16/10x1025
      - cumsum/dtypes/float16/10x1025/edge
      - cumsum/dtypes/bfloat16/11x33
      - cumsum/dtypes/bfloat16/11x33/edge
      - cumsum/dtypes/bfloat16/3x4x260
      - cumsum/dtypes/bfloat16/3x4x260/edge
      - cumsum/dtypes/bfloat16/10x1025
      - cumsum/dtypes/bfloat16/10x1025/edge
      - cumsum/vectors/float16/12x64/edge
      - cumsum/vectors/float16/10x768/edge
      - cumsum/vectors/float16/4x4096/edge
      - cumsum/vectors/bfloat16/12x64/edge
      - cumsum/vectors/bfloat16/10x768/edge
      - cumsum/vectors/bfloat16/4x4096/edge
      - cumsum/long_rows/float16/2x8219/whole
      - cumsum/long_rows/float16/2x8219
      - cumsum/long_rows/bfloat16/2x8219/whole
      - cumsum/long_rows/bfloat16/2x8219
      - cumsum/columns/float16/2051x5/axis=0/edge
      - cumsum/columns/bfloat16/2051x5/axis=0/edge
      - cumsum/nonfinite/float16/9x131/nonfinite
      - cumsum/nonfinite/bfloat16/9x5/nonfinite
      - cumsum/nonfinite/bfloat16/9x131/nonfinite
      - cumsum/model_shapes/float16/1x128
      - cumsum/model_shapes/float16/3x1024
      - cumsum/model_shapes/float16/2x8192
      - cumsum/model_shapes/float16/1031x8
      - cumsum/model_shapes/bfloat16/1x128
      - cumsum/model_shapes/bfloat16/3x1024
      - cumsum/model_shapes/bfloat16/2x8192
      - cumsum/model_shapes/bfloat16/1031x8
      - cumsum/middle_axis/float16/3x37x8/axis=1
      - cumsum/middle_axis/bfloat16/3x37x8/axis=1
      - cumsum/exam/*float16/*
  - reason: >-
      float16 l2_norm and mse_loss overflow in a square though the result fits. {op: l2_norm, dtype:
      float16, inputs: {x: [300, 400]}} gives inf for y, where 500 is right.
    backend: jax
    strict: false
    id:
      - l2_norm/dtypes/float16/9x1/axis=-1/edge
      - l2_norm/dtypes/float16/11x33/axis=-1/edge
      - l2_norm/dtypes/float16/3x4x260/axis=-1/edge
      - l2_norm/dtypes/float16/10x1025/axis=-1/edge
      - l2_norm/vectors/float16/12x64/axis=-1/edge
      - l2_norm/vectors/float16/10x768/axis=-1/edge
      - l2_norm/vectors/float16/4x4096/axis=-1/edge
      - l2_norm/long_rows/float16/2x8219/axis=-1/tail
      - l2_norm/long_rows/float16/2x8219/axis=-1/absorbed
      - l2_norm/columns/float16/2051x5/axis=0/edge
      - l2_norm/all_axes_long/float16/4099/axis=null/tail
      - l2_norm/exam/float16/*
  - reason: >-
      floor_divide rounds its steps to the half type. {op: floor_divide, dtype: bfloat16, inputs:
      {x: [-135], y: [-1.546875]}} gives 88 for out, where 87 is right.
    backend: jax
    strict: false
    id:
      - floor_divide/smoke/float16/x=5x67,y=67/edge
      - floor_divide/shapes/float16/66053
      - floor_divide/values/bfloat16/2x1031/edge
      - floor_divide/long_and_hard/bfloat16/17x1031/edge
      - floor_divide/whole_blocks/bfloat16/4x1024/edge
      - floor_divide/operand_paths/bfloat16/x=8x64,y=scalar
      - floor_divide/exam/*float16/*
  - reason: >-
      max, min and max_pool2d drop NaN in large tensors.
      {op: max, dtype: float32, attrs: {axis: -1}, inputs: {x:
      {gen: choice, values: [nan, 1, 2, 3], shape: [2, 4096]}}} gives -inf for y[0], where nan is
      right.
    backend: jax
    strict: false
    id:
      - max_grad/exam/*nonfinite*
      - max/nonfinite_long/float32/9x2051/axis=-1/nonfinite
      - min/nonfinite_long/float32/9x2051/axis=-1/nonfinite
      - max_pool2d/exam/*nonfinite*
      - max/exam/*nonfinite*
      - min/exam/*nonfinite*
  - reason: >-
      float16 div by a broadcast divisor multiplies by a reciprocal that overflows. {op: div, dtype:
      float16, inputs: {x: [[6e-8, 6e-8], [1, 1]], y: [[6e-8], [1]]}} gives inf for out[0, 0], where
      1 is right.
    backend: jax
    strict: false
    id:
      - div/exam/float16/*edge*
  - reason: >-
      A query that may see no key gets the mean of all values, the hidden ones too. {op: attention,
      dtype: float32, inputs: {q: [[[[1]]]], k: [[[[1]]]], v: [[[[5]]]], mask: [[[[false]]]]}} gives
      5 for out, where 0 or nan is right.
    backend: jax
    strict: false
    id: [attention*/*/*window=*, attention*/*/*with_mask*, attention/mask/*]
  - reason: >-
      XLA's verifier rejects its own product of two int4 matrices into int32. {op: int_matmul, dtype:
      int4, attrs: {b_dtype: int4}, inputs: {a: [[1]], b: [[1]]}} raises, where 1 is right.
    backend: jax
    strict: false
    id:
      - int_matmul/*/int4/*b_dtype=int4*
  - reason: >-
      cumprod, cumlogsumexp, segment_sum and cumsum's gradient accumulate in the half type. {op:
      segment_sum, dtype: bfloat16, attrs: {num_segments: 1}, inputs: {x: [256, 1, 1], segment_ids:
      [0, 0, 0]}} gives 256 for y, where 258 is right.
    backend: jax
    strict: false
    id:
      - cumprod/exam/*float16/*
      - logcumsumexp/exam/*float16/*
      - segment_sum/exam/*float16/*
      - cumsum/gradient/float16/*
  - reason: >-
      Over several axes too, autodiff adds up dweight and dbias in the half type. {op:
      layer_norm_grad, dtype: bfloat16, attrs: {axis: 1}, inputs: {x: {gen: constant, value: 0,
      shape: [3, 1, 1]}, dy: [[[256]], [[1]], [[1]]]}} gives 256 for dbias, where 258 is right.
    backend: jax
    strict: false
    id:
      - layer_norm/several_axes/float16/*backward
      - rms_norm/several_axes/float16/*backward
  - reason: >-
      vector_norm takes its powers in float16. {op: p_norm, dtype: float16, attrs: {p: 3}, inputs:
      {x: [1000]}} gives inf for y, where 1000 is right.
    backend: jax
    strict: false
    id:
      - p_norm/exam/float16/*
  - reason: >-
      The gradients of the norms are NaN where the result is 0. {op: l2_norm, dtype: float32,
      backward: true, inputs: {x: [0, 0], dy: {gen: constant, value: 1}}} gives nan for dx, where 0
      is right.
    backend: jax
    strict: false
    id:
      - l2_norm/*edge*backward*
      - p_norm/*edge*backward*
  - reason: >-
      cumlogsumexp's gradient is NaN where two -inf meet. {op: logcumsumexp, dtype: float32,
      backward: true, inputs: {x: [0, -inf, -inf, -inf], dy: [1, 1, 1, 1]}} gives nan for dx[2],
      where 0 is right.
    backend: jax
    strict: false
    id:
      - logcumsumexp/*masked*backward*
  - reason: >-
      bincount refuses a length that the dtype of x cannot hold. {op: bincount, dtype: int8, attrs:
      {length: 300}, inputs: {x: [1]}} raises OverflowError, where 300 counts are right.
    backend: jax
    strict: false
    id:
      - bincount/*int8/*length=300*
      - bincount/*int8/*length=256*
      - bincount/*int8/*length=4099*
  - reason: >-
      The gradient of a broadcast adds up in the half type. {op: broadcast_to, dtype: bfloat16,
      backward: true, attrs: {shape: [3, 2]}, inputs: {x: [0, 0], dy: [[256, 256], [1, 1], [1, 1]]}}
      gives 256 for dx, where 258 is right.
    backend: jax
    strict: false
    id:
      - broadcast_to/*/*float16/*/backward*
      - conv*_grad/exam/*float16/*with_dbias*
      - conv2d/bias/*float16/*/backward
      - tile/*/*float16/*/backward*
      - masked_select/*/*float16/*/backward*
      - index_put/*/*float16/*/backward*
      - pad/*/*float16/*mode=*/backward*
  - reason: >-
      Every indexed addition is made in the half type, as in the gradient of a gather. {op:
      embedding_grad, dtype: bfloat16, inputs: {index: [0, 0, 0], weight: [[0]], dy: [[256], [1],
      [1]]}} gives 256 for dweight, where 258 is right.
    backend: jax
    strict: false
    id:
      - take/*/*float16/*/backward*
      - gather/*/*float16/*/backward*
      - gather_nd/*/*float16/*/backward*
      - embedding/*/*float16/*/backward*
      - embedding_grad/*/*float16/*
      - index_put/*/*float16/*accumulate=true*
      - scatter_nd/*/*float16/*reduction=add*
  - reason: >-
      Linear resize and conv_general_dilated_patches multiply every pixel by a weight, so a NaN
      reaches outputs that do not depend on it. {op: resize, dtype: float32, attrs: {size: 2, mode:
      linear}, inputs: {x: [[[1, 1, 1, 1, 1, 1, 1, nan]]]}} gives nan for y[0, 0, 0], where 1 is
      right.
    backend: jax
    strict: false
    id:
      - resize*/*mode=linear*nonfinite*
      - im2col*/*nonfinite*
  - reason: >-
      XLA's simplifier aborts on some 3-d float64 convolutions whose input is dilated. {op:
      conv_transpose3d, dtype: float64, shape: [1, 4, 2, 3, 5], attrs: {stride: 2, padding: 1}} is
      killed by SIGABRT.
    backend: jax
    strict: false
    id:
      - conv_transpose3d/*/float64/*
      - conv3d/*/float64/*/backward
  - reason: >-
      The gradients of max pools add up in the half type. {op: max_pool1d_grad, dtype: bfloat16,
      attrs: {kernel: 3, stride: 1}, inputs: {x: [[[0, 0, 1, 0, 0]]], dy: [[[256, 1, 1]]]}} gives
      256 for dx[0, 0, 2], where 258 is right.
    backend: jax
    strict: false
    id:
      - max_pool?d_grad/*/*float16/*
  - reason: >-
      Max pools of one and three axes drop NaN in large tensors too. {op: max_pool1d, dtype:
      float32, attrs: {kernel: 3}, inputs: {x: {gen: constant, value: nan, shape: [4, 65, 257]}}}
      gives -inf for y, where nan is right.
    backend: jax
    strict: false
    id:
      - max_pool?d/*nonfinite*
  - reason: >-
      The float16 gradients of atan, asinh, atan2, hypot, xlogy and glu leave the range in a square,
      a product or a reciprocal though they fit. {op: atan_grad, dtype: float16, inputs: {x: [300],
      dy: [1000]}} gives 0 for dx, where 0.01111 is right.
    backend: jax
    strict: false
    id:
      - atan_grad/*/float16/*edge*
      - atan_grad/*/float16/*extreme*
      - glu_grad/*/float16/*edge*
      - glu_grad/*/float16/*extreme*
      - asinh/*/float16/*edge*backward*
      - asinh/*/float16/*extreme*backward*
      - acosh/*/float16/*edge*backward*
      - acosh/*/float16/*extreme*backward*
      - atan/*/float16/*edge*backward*
      - atan/*/float16/*extreme*backward*
      - atan2/*/float16/*edge*backward*
      - atan2/*/float16/*extreme*backward*
      - hypot/*/float16/*edge*backward*
      - hypot/*/float16/*extreme*backward*
      - xlogy/*/float16/*edge*backward*
      - xlogy/*/float16/*extreme*backward*
      - glu/*/float16/*edge*backward*
      - glu/*/float16/*extreme*backward*
  - reason: >-
      hypot's gradient is NaN for a finite side beside an infinite one. {op: hypot, dtype: float32,
      inputs: {x: [0], y: [inf]}, backward: true} gives nan for dx, where 0 is right.
    backend: jax
    strict: false
    id:
      - hypot/*nonfinite*backward
  - reason: >-
      random.choice adds up its weights in the half type, and so draws places whose weight is 0.
      {op: multinomial, dtype: float16, attrs: {num_samples: 65536, replacement: true}, shape:
      [768], data: edge} gives such places.
    backend: jax
    strict: false
    id:
      - multinomial/*float16/*
  - reason: >-
      std stores the variance in float16 before its root. {op: std, dtype: float16, inputs: {x: [300,
      -300]}} gives inf for y, where the root fits.
    backend: jax
    strict: false
    id: [std/exam/float16/*edge*, std/exam/float16/*tail*]
  - reason: >-
      digamma's gradient is NaN at +inf. {op: digamma_grad, dtype: float32, inputs: {x: [inf], dy:
      [1]}} gives nan for dx, where 0 is right.
    backend: jax
    strict: false
    id: digamma_grad/*nonfinite*
  - reason: >-
      one_hot counts its classes in the dtype of the index, where they wrap. {op: one_hot, dtype:
      int8, attrs: {classes: 300}, inputs: {index: [0]}} gives 1 for y[0, 256], where 0 is right.
    backend: jax
    strict: false
    id: one_hot/*int8/*classes=300*
