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
      l2_normalize runs as a graph of the library's ops, whose float16 squares, sums and slopes
      leave the range. {op: l2_normalize, dtype: float16, inputs: {x: [300, 400]}} gives 0 for y,
      where 0.6 and 0.8 are right.
    backend: jax
    strict: false
    id:
      - l2_normalize/*/float16/*
      - l2_normalize_grad/*/float16/*
  - reason: >-
      A query that may see no key gets the mean of all values, the hidden ones too. {op: attention,
      dtype: float32, inputs: {q: [[[[1]]]], k: [[[[1]]]], v: [[[[5]]]], mask: [[[[false]]]]}} gives
      5 for out, where 0 or nan is right.
    backend: jax
    strict: false
    id: [attention*/*/*window=*, attention*/*/*with_mask*, attention/mask/*]
