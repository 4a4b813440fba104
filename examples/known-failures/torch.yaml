# Faults of PyTorch 2.13 on an x86-64 CPU that the shipped suite shows:
#   optest run cases/ -b torch --known examples/known-failures/torch.yaml
# Each reason gives a small input, which smallest/torch.yaml holds as a case if eager mode shows it.
# No rule is strict, because which tests meet a fault depends on the version, the vector width and
# the threads.
xfail:
  - reason: >-
      The gradients of hswish, relu6 and elu at NaN differ between the vector body and the tail.
      {op: hswish_grad, dtype: float32, inputs: {x: {gen: constant, value: nan, shape: [37]}, dy:
      {gen: constant, value: 1, shape: [37]}}} gives 1 for dx[32], where nan is right.
    backend: torch
    strict: false
    id:
      - elu/nonfinite/float16/131/alpha=0.3/nonfinite/backward
      - elu/nonfinite/bfloat16/131/alpha=0.3/nonfinite/backward
      - elu/nonfinite/float32/131/alpha=0.3/nonfinite/backward
      - elu/nonfinite/float64/131/alpha=0.3/nonfinite/backward
      - hswish/nonfinite/float16/131/nonfinite/backward
      - hswish/nonfinite/bfloat16/131/nonfinite/backward
      - hswish/nonfinite/float32/131/nonfinite/backward
      - hswish/nonfinite/float64/131/nonfinite/backward
      - relu6/nonfinite/float16/131/nonfinite/backward
      - relu6/nonfinite/bfloat16/131/nonfinite/backward
      - relu6/nonfinite/float32/131/nonfinite/backward
      - relu6/nonfinite/float64/131/nonfinite/backward
      - relu6_grad/exam/*nonfinite*
      - elu_grad/exam/*nonfinite*
      - hswish_grad/exam/*nonfinite*
  - reason: >-
      floor_divide rounds its quotient to the half type before it takes the floor. {op:
      floor_divide, dtype: bfloat16, inputs: {x: [560, 560], y: [3, 3]}} gives 187 for out[0], where
      186 is right.
    backend: torch
    strict: false
    id:
      - floor_divide/smoke/float16/x=5x67,y=67/edge
      - floor_divide/shapes/float16/66053
      - floor_divide/shapes/float16/x=3,y=4099x3
      - floor_divide/values/float16/2x1031
      - floor_divide/values/float16/2x1031/edge
      - floor_divide/values/float16/2x1031/whole
      - floor_divide/values/bfloat16/2x1031
      - floor_divide/values/bfloat16/2x1031/edge
      - floor_divide/values/bfloat16/2x1031/whole
      - floor_divide/long_and_hard/bfloat16/17x1031/edge
      - floor_divide/whole_blocks/float16/4x1024/edge
      - floor_divide/whole_blocks/bfloat16/4x1024/edge
      - floor_divide/nonfinite/bfloat16/1027/nonfinite
      - floor_divide/operand_paths/bfloat16/x=8x64,y=64
      - floor_divide/operand_paths/bfloat16/x=8x64,y=8x1
      - floor_divide/layouts/bfloat16/3x6x35/transposed
      - floor_divide/layouts/bfloat16/3x6x35/strided
      - floor_divide/layouts/bfloat16/3x6x35/offset
      - floor_divide/layouts/bfloat16/3x6x35/broadcast
      - floor_divide/exam/*float16/*
  - reason: >-
      hsigmoid's float64 gradient uses a float32 1/6. {op: hsigmoid_grad, dtype: float64, inputs:
      {x: [0], dy: [1]}} gives 0.1666666716337204 for dx, where 0.16666666666666666 is right.
    backend: torch
    strict: false
    id:
      - hsigmoid/values/float64/2x1031/backward
      - hsigmoid/values/float64/2x1031/edge/backward
      - hsigmoid/nonfinite/float64/131/nonfinite/backward
      - hsigmoid/sweep/float64/4099/backward
  - reason: >-
      div's float16 gradient overflows in x/y/y though the result fits. {op: div_grad, dtype:
      float16, inputs: {x: [1.47], y: [0.0037], dout: [0.23]}} gives -inf for dy, where -24688 is
      right.
    backend: torch
    strict: false
    id:
      - div/smoke/float16/5x67/edge/backward
      - div/shapes/float16/66053/backward
      - div/shapes/float16/x=3,y=4099x3/backward
      - div/values/float16/2x1031/backward
      - div/values/float16/2x1031/edge/backward
      - div/whole_blocks/float16/4x1024/edge/backward
      - div_grad/exam/float16/*
  - reason: >-
      conv2d's gradients add up in the half type. {op: conv2d_grad, dtype: float16, inputs: {x:
      {gen: constant, value: 0, shape: [1, 1, 1, 5]}, weight: {gen: constant, value: 1, shape: [1,
      1, 1, 3]}, dy: [[[[1, 1, 2048]]]]}} gives 2048 for dx[0, 0, 0, 2], where 2050 is right.
    backend: torch
    strict: false
    id:
      - conv2d/dtypes/float16/3x5x7x10/padding=1/backward
      - conv2d/dtypes/float16/3x5x7x10/padding=1/edge/backward
      - conv2d/dtypes/bfloat16/3x5x7x10/padding=1/backward
      - conv2d/dtypes/bfloat16/3x5x7x10/padding=1/edge/backward
      - conv2d/accumulator/float16/x=1x2x4x5,weight=515x2x3x2/backward
      - conv2d/accumulator/float16/x=9x2x19x23,weight=3x2x2x2/backward
      - conv2d/accumulator/bfloat16/x=1x515x4x5,weight=3x515x3x2/backward
      - conv2d/accumulator/bfloat16/x=1x2x4x5,weight=515x2x3x2/backward
      - conv2d/accumulator/bfloat16/x=9x2x19x23,weight=3x2x2x2/backward
      - conv2d/nonfinite/float16/2x3x9x11/padding=1/nonfinite/backward
      - conv2d/nonfinite/float16/2x3x9x11/stride=2,groups=3/nonfinite/backward
      - conv2d/nonfinite/bfloat16/2x3x9x11/padding=1/nonfinite/backward
      - conv2d/nonfinite/bfloat16/2x3x9x11/stride=2,groups=3/nonfinite/backward
      - conv2d/long_halves/float16/1x3x67x131/backward
      - conv2d/long_halves/float16/1x4x32x32/backward
      - conv2d/long_halves/bfloat16/1x3x67x131/backward
      - conv2d/long_halves/bfloat16/1x4x32x32/backward
      - conv2d/layouts/float16/2x4x7x8/transposed/backward
      - conv2d/layouts/float16/2x4x7x8/strided/backward
      - conv2d/layouts/float16/2x4x7x8/offset/backward
      - conv2d/layouts/float16/2x4x7x8/broadcast/backward
      - conv2d/layouts/bfloat16/2x4x7x8/transposed/backward
      - conv2d/layouts/bfloat16/2x4x7x8/strided/backward
      - conv2d/layouts/bfloat16/2x4x7x8/offset/backward
      - conv2d/layouts/bfloat16/2x4x7x8/broadcast/backward
      - conv2d_grad/gradient_alone/float16/2x3x9x7/stride=2,padding=1
      - conv2d/bias/*float16/*/backward
      - conv2d_grad/exam/*float16/*
  - reason: >-
      Autodiff of silu(x) * y overflows float16 in dout·y though the gradient fits. {op:
      swiglu_grad, dtype: float16, inputs: {x: [0], y: [60000], dout: [1.5]}} gives inf for dx,
      where 44992 is right.
    backend: torch
    strict: false
    id:
      - swiglu_grad/values/float16/*/edge
      - swiglu_grad/exam/float16/*edge*
      - geglu/values/float16/*/edge/backward
      - geglu_grad/exam/float16/*edge*
  - reason: >-
      float16 losses overflow in a square or a sum though the mean fits. {op: mse_loss, dtype:
      float16, inputs: {x: [256, 0], target: [0, 0]}} gives inf for y, where 32768 is right.
    backend: torch
    strict: false
    id:
      - cross_entropy/many_samples/float16/2051x3/reduction=mean/tail
      - mse_loss/dtypes/float16/7/reduction=mean/edge
      - mse_loss/dtypes/float16/5x67/reduction=mean/edge
      - mse_loss/dtypes/float16/1024/reduction=mean/edge
      - mse_loss/long/float16/8219/reduction=mean/edge
      - cross_entropy/exam/float16/*
      - mse_loss/exam/float16/*
      - linear_cross_entropy/exam/float16/*
  - reason: >-
      pad passes an int64 value through a double. {op: pad, dtype: int64, attrs: {pads: [1, 0],
      value: 9007199254740993}, inputs: {x: [0]}} gives 9007199254740992 for y[0], where
      9007199254740993 is right.
    backend: torch
    strict: false
    id:
      - pad/past_float64/int64/3x5/pads=1:2,value=9007199254740993
  - reason: >-
      layer_norm's dweight and dbias add up in the half type. {op: layer_norm_grad, dtype: bfloat16,
      inputs: {x: {gen: constant, value: 0, shape: [1024, 1]}, weight: [1], dy: {gen: constant,
      value: 1, shape: [1024, 1]}}} gives 512 for dbias, where 1024 is right.
    backend: torch
    strict: false
    id:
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
      - layer_norm_grad/layouts/float16/3x5x24/transposed
      - layer_norm_grad/layouts/float16/3x5x24/strided
      - layer_norm_grad/layouts/float16/3x5x24/offset
      - layer_norm_grad/layouts/float16/3x5x24/broadcast
      - layer_norm_grad/layouts/bfloat16/3x5x24/transposed
      - layer_norm_grad/layouts/bfloat16/3x5x24/strided
      - layer_norm_grad/layouts/bfloat16/3x5x24/offset
      - layer_norm_grad/layouts/bfloat16/3x5x24/broadcast
      - layer_norm_grad/exam/*float16/*
  - reason: >-
      dropout of an empty tensor gives a float mask. {op: dropout, dtype: float32, shape: [0]} gives
      this: mask is float32, not bool.
    backend: torch
    strict: false
    id:
      - dropout/empty/float32/0
      - dropout/empty/float32/3x0x5
      - dropout/exam/*x0*
      - dropout/exam/*/0*
  - reason: >-
      prod multiplies in the half type. {op: prod, dtype: float16, inputs: {x: [256, 256,
      0.00390625]}} gives inf for y, where 256 is right.
    backend: torch
    strict: false
    id:
      - prod/smoke/float16/5x37/axis=-1
      - prod/dtypes/float16/11x33/axis=-1
      - prod/dtypes/float16/11x33/axis=-1/edge
      - prod/dtypes/float16/3x4x260/axis=-1
      - prod/dtypes/float16/3x4x260/axis=-1/edge
      - prod/dtypes/float16/10x1025/axis=-1
      - prod/dtypes/float16/10x1025/axis=-1/edge
      - prod/dtypes/bfloat16/11x33/axis=-1
      - prod/dtypes/bfloat16/11x33/axis=-1/edge
      - prod/dtypes/bfloat16/3x4x260/axis=-1
      - prod/dtypes/bfloat16/3x4x260/axis=-1/edge
      - prod/dtypes/bfloat16/10x1025/axis=-1
      - prod/dtypes/bfloat16/10x1025/axis=-1/edge
      - prod/vectors/float16/12x64/axis=-1/edge
      - prod/vectors/float16/10x768/axis=-1/edge
      - prod/vectors/float16/4x4096/axis=-1/edge
      - prod/vectors/bfloat16/12x64/axis=-1/edge
      - prod/vectors/bfloat16/10x768/axis=-1/edge
      - prod/vectors/bfloat16/4x4096/axis=-1/edge
      - prod/long_rows/float16/2x8219/axis=-1/edge
      - prod/long_rows/bfloat16/2x8219/axis=-1/edge
      - prod/columns/float16/2051x5/axis=0/edge
      - prod/columns/bfloat16/2051x5/axis=0/edge
      - prod/all_axes_long/float16/4099/axis=null/edge
      - prod/all_axes_long/bfloat16/4099/axis=null/edge
      - prod/nonfinite/float16/9x5/axis=-1/nonfinite
      - prod/nonfinite/float16/9x131/axis=-1/nonfinite
      - prod/nonfinite/bfloat16/9x5/axis=-1/nonfinite
      - prod/nonfinite/bfloat16/9x131/axis=-1/nonfinite
      - prod/model_shapes/float16/1x128/axis=-1
      - prod/model_shapes/float16/3x1024/axis=-1
      - prod/model_shapes/float16/2x8192/axis=-1
      - prod/model_shapes/float16/1031x8/axis=-1
      - prod/model_shapes/bfloat16/1x128/axis=-1
      - prod/model_shapes/bfloat16/3x1024/axis=-1
      - prod/model_shapes/bfloat16/2x8192/axis=-1
      - prod/model_shapes/bfloat16/1031x8/axis=-1
      - prod/middle_axis/float16/3x37x8/axis=1
      - prod/middle_axis/bfloat16/3x37x8/axis=1
      - prod/layouts/float16/3x5x24/axis=-1/transposed
      - prod/layouts/float16/3x5x24/axis=-1/strided
      - prod/layouts/float16/3x5x24/axis=-1/offset
      - prod/layouts/float16/3x5x24/axis=-1/broadcast
      - prod/layouts/bfloat16/3x5x24/axis=-1/transposed
      - prod/layouts/bfloat16/3x5x24/axis=-1/strided
      - prod/layouts/bfloat16/3x5x24/axis=-1/offset
      - prod/layouts/bfloat16/3x5x24/axis=-1/broadcast
      - prod/exam/*float16/*
  - reason: >-
      On several threads, sum rounds each thread's part to the half type. {op: sum, dtype: float16,
      inputs: {x: {gen: linspace, start: 8, stop: -8, shape: [65536]}}} gives nan for y, where 0 is
      right.
    backend: torch
    strict: false
    id:
      - sum/whole_tensor/float16/66053/axis=null/whole
      - sum/whole_tensor/bfloat16/66053/axis=null/whole
  - reason: >-
      sinh and cosh overflow in exp though the result fits. {op: sinh, dtype: float32, inputs: {x:
      {gen: constant, value: 89, shape: [32]}}} gives inf for y[0], where 2.2448064e+38 is right.
    backend: torch
    strict: false
    id:
      - cosh/smoke/float32/5x67/edge
      - cosh/values/bfloat16/3x1031/edge
      - cosh/values/float32/3x1031/edge
      - cosh/values/float64/3x1031/edge
      - cosh/long_and_hard/bfloat16/17x1031/edge
      - cosh/long_and_hard/float32/17x1031/edge
      - cosh/whole_blocks/bfloat16/4x1024/edge
      - cosh/whole_blocks/float32/4x1024/edge
      - sinh/smoke/float32/5x67/edge
      - sinh/values/bfloat16/3x1031/edge
      - sinh/values/float32/3x1031/edge
      - sinh/values/float64/3x1031/edge
      - sinh/long_and_hard/bfloat16/17x1031/edge
      - sinh/long_and_hard/float32/17x1031/edge
      - sinh/whole_blocks/bfloat16/4x1024/edge
      - sinh/whole_blocks/float32/4x1024/edge
      - sinh/exam/*edge*
      - cosh/exam/*edge*
  - reason: >-
      sign drops NaN. {op: sign, dtype: float32, inputs: {x: [nan]}} gives 0 for y, where nan is
      right.
    backend: torch
    strict: false
    id:
      - sign/nonfinite/float16/259/nonfinite
      - sign/nonfinite/bfloat16/259/nonfinite
      - sign/nonfinite/float32/259/nonfinite
      - sign/nonfinite/float64/259/nonfinite
      - sign/exam/*nonfinite*
  - reason: >-
      With AVX-512, gelu turns +inf into NaN. {op: gelu, dtype: float32, inputs: {x: [inf, inf]}}
      gives nan for y[0], where inf is right.
    backend: torch
    strict: false
    id:
      - gelu/nonfinite/bfloat16/131/nonfinite
      - gelu/nonfinite/float32/131/nonfinite
      - gelu/exam/*nonfinite*
      - geglu/exam/*nonfinite*
      - geglu_grad/exam/*nonfinite*
  - reason: >-
      With AVX-512, a bfloat16 convolution lets an infinity reach outputs whose window does not hold it.
      {op: conv2d, dtype: bfloat16, inputs: {x: [[[[1, 1, 1, inf]]], [[[1, 1, 1, 1]]]], weight:
      [[[[1, 1, 1]]]]}} gives nan for y[0, 0, 0, 0], where 3 is right.
    backend: torch
    strict: false
    id:
      - conv2d/nonfinite/bfloat16/2x3x9x11/padding=1/nonfinite
      - conv2d/exam/bfloat16/*nonfinite*
      - conv2d_grad/exam/bfloat16/*nonfinite*
      - conv3d/exam/bfloat16/*nonfinite*
  - reason: >-
      On a CPU with AVX-512 VNNI that ONEDNN_MAX_CPU_ISA rules out, _int_mm adds pairs of products
      in a saturating int16. {op: int_matmul, dtype: int8, inputs: {a: [[127, 127]], b: [[127],
      [127]]}} gives 255 for out, where 32258 is right.
    backend: torch
    strict: false
    id: int_matmul/*
  - reason: >-
      With AVX-512 VNNI, _int_mm leaves its result unwritten where an operand has a stride of 0. {op:
      int_matmul, dtype: int8, inputs: {a: {gen: constant, value: 1, shape: [4, 3], layout:
      broadcast}, b: {gen: constant, value: 1, shape: [3, 2]}}} differs between two runs.
    backend: torch
    strict: false
    id: int_matmul/*broadcast*
  - reason: >-
      The float16 gradients of mul and prelu overflow in a term though its sum fits. {op: mul_grad,
      dtype: float16, inputs: {x: [1], y: [60000, -60000], dout: [2, 2]}} gives nan for dx, where 0
      is right.
    backend: torch
    strict: false
    id:
      - prelu_grad/exam/float16/*edge*
      - mul_grad/exam/float16/*edge*
  - reason: >-
      attention gives 0 for a query whose scores hold NaN. {op: attention, dtype: float32, inputs:
      {q: [[[[nan]]]], k: [[[[1], [1]]]], v: [[[[1], [1]]]]}} gives 0 for out, where nan is right.
    backend: torch
    strict: false
    id:
      - attention/exam/*nonfinite*
  - reason: >-
      float16 batch_norm of a view overflows before the weight is applied. {op: batch_norm, dtype:
      float16, layout: strided, inputs: {x: [[400], [1]], weight: [0.25], bias: [0], mean: [0], var:
      [0]}} gives inf for y[0, 0], where 31616 is right.
    backend: torch
    strict: false
    id:
      - batch_norm/exam/float16/*edge*
  - reason: >-
      float16 logsumexp overflows in the sum of a long row's terms. {op: logsumexp, dtype: float16,
      inputs: {x: {gen: constant, value: 0, shape: [65543]}}} gives inf for y, where 11.09 is right.
    backend: torch
    strict: false
    id:
      - logsumexp/exam/float16/*65543*
  - reason: >-
      group_norm refuses a single value. {op: group_norm, dtype: float32, attrs: {groups: 1}, shape:
      [1, 1]} raises ValueError, where the bias is right.
    backend: torch
    strict: false
    id:
      - group_norm/exam/*/1x1[x/]*groups=1*
  - reason: >-
      With AVX-512, bfloat16 matmul over an odd depth turns an infinity into NaN. {op: matmul,
      dtype: bfloat16, inputs: {a: {gen: constant, value: inf, shape: [257, 1]}, b: {gen: constant,
      value: 1, shape: [1, 31]}}} gives nan for out[0, 0], where inf is right.
    backend: torch
    strict: false
    id:
      - matmul/exam/bfloat16/*nonfinite*
      - matmul_grad/exam/bfloat16/*nonfinite*
  - reason: >-
      normalize stores its norm in float16, where it overflows. {op: l2_normalize, dtype: float16,
      inputs: {x: [60000, 60000]}} gives 0 for y, where 0.707 is right.
    backend: torch
    strict: false
    id:
      - l2_normalize/*/float16/*edge*
      - l2_normalize/exam/float16/*offset*
      - l2_normalize_grad/exam/float16/*edge*
  - reason: >-
      cross_entropy counts its samples in float16, where the count overflows. {op:
      cross_entropy_grad, dtype: float16, inputs: {x: {gen: constant, value: 0, shape: [65536, 2]},
      dy: {gen: constant, value: 1000}}} gives 0 for dx, where ±0.00763 is right.
    backend: torch
    strict: false
    id:
      - cross_entropy_grad/exam/float16/65???x*
      - linear_cross_entropy_grad/exam/float16/x=65???x*
  - reason: >-
      embedding's gradient adds up in the half type. {op: embedding_grad, dtype: bfloat16, inputs:
      {index: [0, 0, 0], weight: [[0]], dy: [[256], [1], [1]]}} gives 256 for dweight, where 258 is
      right.
    backend: torch
    strict: false
    id:
      - embedding/*/*float16/*/backward
      - embedding_grad/*/*float16/*
  - reason: >-
      fake_quantize for each channel takes infinity to the bottom of the range. {op: fake_quantize,
      dtype: float32, attrs: {axis: 0}, inputs: {x: [[inf]], scale: [1], zero_point: [0]}} gives -128
      for y, where 127 is right.
    backend: torch
    strict: false
    id:
      - fake_quantize/exam/*axis=*nonfinite*
  - reason: >-
      median reads past a row whose stride is 0. {op: median, dtype: float32, layout: broadcast,
      inputs: {x: {gen: constant, value: 7, shape: [1, 33]}}} gives whatever lies there, where 7 is
      right.
    backend: torch
    strict: false
    id:
      - median/*broadcast*
  - reason: >-
      prod's gradient starts from a product that was taken in the half type. {op: prod, dtype:
      float16, backward: true, inputs: {x: [256, 256, 0.00390625, 0.5], dy: {gen: constant, value:
      1}}} gives inf for dx[0], where 0.5 is right.
    backend: torch
    strict: false
    id:
      - prod/gradient/float16/*
  - reason: >-
      Over several axes too, layer_norm's dbias adds up in the half type. {op: layer_norm_grad,
      dtype: bfloat16, attrs: {axis: 1}, inputs: {x: {gen: constant, value: 0, shape: [1024, 1, 1]},
      dy: {gen: constant, value: 1, shape: [1024, 1, 1]}}} gives less than 1024 for dbias.
    backend: torch
    strict: false
    id:
      - layer_norm/several_axes/float16/*backward
  - reason: >-
      index_add adds up in the half type. {op: segment_sum, dtype: bfloat16, attrs: {num_segments:
      1}, inputs: {x: [256, 1, 1], segment_ids: [0, 0, 0]}} gives 256 for y, where 258 is right.
    backend: torch
    strict: false
    id:
      - segment_sum/exam/*float16/*
  - reason: >-
      nll_loss adds up its losses and their weights in the half type. {op: nll_loss, dtype:
      bfloat16, attrs: {reduction: sum}, inputs: {x: [[-1], [-256], [-1]], target: [0, 0, 0]}} gives
      256 for y, where 258 is right.
    backend: torch
    strict: false
    id:
      - nll_loss/exam/*float16/*
  - reason: >-
      instance_norm rounds each sample's share of dweight and dbias to the half type. {op:
      instance_norm, dtype: bfloat16, backward: true, inputs: {x: [[[0, 1]], [[0, 1]]], dy: [[[256,
      1]], [[-256, 0]]]}} gives 0 for dbias, where 1 is right.
    backend: torch
    strict: false
    id:
      - instance_norm/*float16/*backward*
  - reason: >-
      instance_norm refuses an empty batch. {op: instance_norm, dtype: float32, shape: [0, 1, 2]}
      raises IndexError, where an empty y is right.
    backend: torch
    strict: false
    id:
      - instance_norm/exam/*/0x*
  - reason: >-
      group_norm's dweight is NaN where there are no pixels. {op: group_norm_grad, dtype: float32,
      attrs: {groups: 1}, shape: [2, 1, 0]} gives nan, where 0 is right.
    backend: torch
    strict: false
    id:
      - group_norm_grad/exam/*x0/*
  - reason: >-
      local_response_norm squares in float16. {op: local_response_norm, dtype: float16, attrs:
      {size: 1, alpha: 1}, inputs: {x: [[[300]]]}} gives 0 for y, where 0.0577 is right.
    backend: torch
    strict: false
    id:
      - local_response_norm/exam/float16/*edge*
      - local_response_norm_grad/exam/float16/*edge*
  - reason: >-
      cosine_similarity keeps eps and its lengths in float16, where they leave the range. {op:
      cosine_similarity, dtype: float16, inputs: {x: [[0]], y: [[1]]}} gives nan for out, where 0 is
      right.
    backend: torch
    strict: false
    id:
      - cosine_similarity/exam/float16/*edge*
      - cosine_similarity/exam/float16/*offset*
  - reason: >-
      nll_loss's gradient refuses an x of four axes that is not contiguous. {op: nll_loss_grad,
      dtype: float32, layout: transposed, shape: [2, 2, 2, 3]} raises, where dx is right.
    backend: torch
    strict: false
    id:
      - nll_loss_grad/exam/*/*x*x*x*x=transposed*
      - nll_loss_grad/exam/*/*x*x*x*x=permuted*
  - reason: >-
      group_norm refuses one sample with a single value in each group. {op: group_norm_grad, dtype:
      float32, attrs: {groups: 2}, shape: [1, 2]} raises ValueError, where a dx of 0 is right.
    backend: torch
    strict: false
    id:
      - group_norm_grad/exam/*/1x?/*
      - group_norm_grad/exam/*/1x?x1/*
      - group_norm_grad/exam/*/1x?x1x1/*
      - group_norm_grad/exam/*/1x32x1/*
  - reason: >-
      With dense labels too, a float16 sum of losses overflows though the mean fits. {op:
      softmax_cross_entropy, dtype: float16, inputs: {x: [[0, 40000], [0, 40000]], target: [[1, 0],
      [1, 0]]}} gives inf for y, where 40000 is right.
    backend: torch
    strict: false
    id:
      - softmax_cross_entropy/exam/float16/*
  - reason: >-
      vector_norm's gradient takes its powers in float16. {op: p_norm, dtype: float16, attrs: {p:
      3}, backward: true, inputs: {x: [1000], dy: {gen: constant, value: 1}}} gives nan for dx,
      where 1 is right.
    backend: torch
    strict: false
    id:
      - p_norm/exam/float16/*backward*
  - reason: >-
      Indexing adds up in the half type, in index_put with accumulate and in the gradient of
      x[index]. {op: index_put, dtype: bfloat16, attrs: {accumulate: true}, inputs: {x: [256],
      values: [1, 1], index: [0, 0]}} gives 256 for y, where 258 is right.
    backend: torch
    strict: false
    id:
      - take/*/*float16/*/backward*
      - gather_nd/*/*float16/*/backward*
      - index_put/*/*float16/*accumulate=true*
      - scatter_nd/*/*float16/*reduction=add*
  - reason: >-
      The gradient of a pad by edge or reflection adds up in the half type. {op: pad, dtype:
      bfloat16, backward: true, attrs: {pads: [0, 8], mode: edge}, inputs: {x: [0], dy: [256, 1, 1,
      1, 1, 1, 1, 1, 1]}} gives 256 for dx, where 264 is right.
    backend: torch
    strict: false
    id:
      - pad/*/*float16/*mode=*/backward*
  - reason: >-
      pixel_unshuffle leaves an empty tensor's shape as it was. {op: space_to_depth, dtype: float32,
      attrs: {mode: CRD}, shape: [0, 1, 2, 2]} gives the shape [0, 1, 2, 2], where [0, 4, 1, 1] is
      right.
    backend: torch
    strict: false
    id:
      - space_to_depth/*/*/0x*
  - reason: >-
      Convolutions of every rank add up their gradients in the half type, and transposed ones their
      outputs too. {op: conv_transpose1d, dtype: bfloat16, inputs: {x: [[[1, 1, 256]]], weight:
      [[[1, 1, 1]]]}} gives 256 for y[0, 0, 2], where 258 is right.
    backend: torch
    strict: false
    id:
      - conv[13]d_grad/*/*float16/*
      - conv_transpose*/*float16/*
  - reason: >-
      The gradients of the pools, and fold, add up in the half type where windows overlap. {op:
      max_pool1d_grad, dtype: bfloat16, attrs: {kernel: 3, stride: 1}, inputs: {x: [[[0, 0, 1, 0,
      0]]], dy: [[[256, 1, 1]]]}} gives 256 for dx[0, 0, 2], where 258 is right.
    backend: torch
    strict: false
    id:
      - max_pool?d_grad/*/*float16/*
      - avg_pool?d_grad/*/*float16/*
      - adaptive_avg_pool2d_grad/*/*float16/*
      - im2col_grad/*/*float16/*
  - reason: >-
      grid_sample works out its positions in the half type. {op: grid_sample, dtype: bfloat16,
      attrs: {align_corners: true}, inputs: {x: [[[[0, 0, 0, 0, 1]]]], grid: [[[[0.50390625, 0]]]]}}
      gives 0 for y, where 0.0078 is right.
    backend: torch
    strict: false
    id:
      - grid_sample/*/*float16/*
      - grid_sample_grad/*/*float16/*
  - reason: >-
      pixel_shuffle's gradient of an empty tensor has the wrong shape. {op: pixel_shuffle, dtype:
      float32, shape: [0, 4, 1, 1], backward: true} raises a RuntimeError.
    backend: torch
    strict: false
    id:
      - pixel_shuffle/*/0x*/backward
  - reason: >-
      The float16 gradients of atan, asinh, atan2 and hypot leave the range in a square or a product
      though they fit. {op: atan_grad, dtype: float16, inputs: {x: [300], dy: [1000]}} gives 0 for
      dx, where 0.01111 is right.
    backend: torch
    strict: false
    id:
      - atan_grad/*/float16/*edge*
      - atan_grad/*/float16/*extreme*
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
  - reason: >-
      logit rounds 1 − eps to the half type, where it can be 1. {op: logit, dtype: float16, attrs:
      {eps: 1.0e-6}, inputs: {x: [1]}} gives inf for y, where 13.8125 is right.
    backend: torch
    strict: false
    id:
      - logit/*float16/*eps=1e-06*
      - logit/*/bfloat16/*eps=0.001*
      - logit_grad/*float16/*eps=1e-06*
      - logit_grad/*/bfloat16/*eps=0.001*
  - reason: >-
      celu's float64 gradient uses a float32 1/alpha. {op: celu, dtype: float64, attrs: {alpha:
      0.3}, shape: [8], backward: true} is 1e-8 off in dx.
    backend: torch
    strict: false
    id:
      - celu/*/float64/*backward
  - reason: >-
      The gradients of selu, celu, hardtanh, softshrink and logit at NaN differ between the vector
      body and the tail. {op: selu, dtype: float32, inputs: {x: {gen: constant, value: nan, shape:
      [37]}}, backward: true} gives a number for dx[32], where nan is right.
    backend: torch
    strict: false
    id:
      - selu/*nonfinite*backward
      - celu/*nonfinite*backward
      - hardtanh/*nonfinite*backward
      - softshrink/*nonfinite*backward
      - logit/*nonfinite*backward
      - logit_grad/*eps=*nonfinite*
  - reason: >-
      float16 Adam keeps eps and the squares in float16, where they vanish or overflow. {op: adamw,
      dtype: float16, inputs: {var: [1], m: [0], v: [0], grad: [0]}} gives nan for var, where 1 is
      right.
    backend: torch
    strict: false
    id:
      - adam/*/float16/*edge*
      - adam/*/float16/*extreme*
      - adamw/*/float16/*edge*
      - adamw/*/float16/*extreme*
  - reason: >-
      Inductor's vector expm1 is exp(x) - 1, which cancels. {op: expm1, dtype: float32, inputs: {x:
      {gen: constant, value: 1e-10, shape: [32]}}} gives 0 for y, where 1e-10 is right.
    backend: torch:compile
    strict: false
    id:
      - expm1/*
