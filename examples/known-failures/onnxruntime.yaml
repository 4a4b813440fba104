# Faults of ONNX Runtime 1.32 on an x86-64 CPU that the shipped suite shows:
#   optest run cases/ -b onnxruntime --known examples/known-failures/onnxruntime.yaml
# Each reason gives a small input, which smallest/onnxruntime.yaml holds as a case. No rule is strict,
# because which tests meet a fault depends on the version, the vector width and the threads.
xfail:
  - reason: >-
      max, min, argmax, argmin and max_pool2d drop NaN. {op: max, dtype: float32, inputs: {x: [2,
      nan]}} gives 2 for y, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - max_pool2d/nonfinite/float16/2x5x9x20/kernel=2/nonfinite
      - max_pool2d/nonfinite/float16/2x5x9x20/kernel=3,stride=2,padding=1,ceil_mode=true/nonfinite
      - max_pool2d/nonfinite/float32/2x5x9x20/kernel=2/nonfinite
      - max_pool2d/nonfinite/float32/2x5x9x20/kernel=3,stride=2,padding=1,ceil_mode=true/nonfinite
      - argmax/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - argmax/nonfinite/float16/9x5/nonfinite
      - argmax/nonfinite/float16/9x131/nonfinite
      - argmax/nonfinite/float32/9x5/nonfinite
      - argmax/nonfinite/float32/9x131/nonfinite
      - argmax/nonfinite/float64/9x5/nonfinite
      - argmax/nonfinite/float64/9x131/nonfinite
      - argmax/nonfinite_long/float32/9x2/nonfinite
      - argmax/nonfinite_long/float32/9x32/nonfinite
      - argmax/nonfinite_long/float32/9x2051/nonfinite
      - argmin/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - argmin/nonfinite/float16/9x5/nonfinite
      - argmin/nonfinite/float16/9x131/nonfinite
      - argmin/nonfinite/float32/9x5/nonfinite
      - argmin/nonfinite/float32/9x131/nonfinite
      - argmin/nonfinite/float64/9x5/nonfinite
      - argmin/nonfinite/float64/9x131/nonfinite
      - argmin/nonfinite_long/float32/9x2/nonfinite
      - argmin/nonfinite_long/float32/9x32/nonfinite
      - argmin/nonfinite_long/float32/9x2051/nonfinite
      - max/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - max/all_axes_nonfinite/float32/3x343/axis=null/nonfinite
      - max/nonfinite/float16/9x5/axis=-1/nonfinite
      - max/nonfinite/float16/9x131/axis=-1/nonfinite
      - max/nonfinite/float32/9x5/axis=-1/nonfinite
      - max/nonfinite/float32/9x131/axis=-1/nonfinite
      - max/nonfinite/float64/9x5/axis=-1/nonfinite
      - max/nonfinite/float64/9x131/axis=-1/nonfinite
      - max/nonfinite_long/float32/9x2/axis=-1/nonfinite
      - max/nonfinite_long/float32/9x32/axis=-1/nonfinite
      - max/nonfinite_long/float32/9x2051/axis=-1/nonfinite
      - min/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - min/all_axes_nonfinite/float32/3x343/axis=null/nonfinite
      - min/nonfinite/float16/9x5/axis=-1/nonfinite
      - min/nonfinite/float16/9x131/axis=-1/nonfinite
      - min/nonfinite/float32/9x5/axis=-1/nonfinite
      - min/nonfinite/float32/9x131/axis=-1/nonfinite
      - min/nonfinite/float64/9x5/axis=-1/nonfinite
      - min/nonfinite/float64/9x131/axis=-1/nonfinite
      - min/nonfinite_long/float32/9x2/axis=-1/nonfinite
      - min/nonfinite_long/float32/9x32/axis=-1/nonfinite
      - min/nonfinite_long/float32/9x2051/axis=-1/nonfinite
      - max_pool2d/exam/*nonfinite*
      - max/exam/*nonfinite*
      - argmax/exam/*nonfinite*
      - min/exam/*nonfinite*
      - argmin/exam/*nonfinite*
  - reason: >-
      sign drops NaN in the half types. {op: sign, dtype: float16, inputs: {x: [nan]}} gives 0 for
      y, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - sign/nonfinite/float16/259/nonfinite
      - sign/nonfinite/bfloat16/259/nonfinite
      - sign/exam/*float16/*nonfinite*
  - reason: >-
      clip with one limit turns an infinity into the largest number. {op: clip, dtype: float32,
      attrs: {min: 0}, inputs: {x: [inf]}} gives 3.4028235e+38 for y, where inf is right.
    backend: onnxruntime
    strict: false
    id:
      - clip/nonfinite/float16/259/min=0/nonfinite
      - clip/nonfinite/float16/259/max=0/nonfinite
      - clip/nonfinite/float32/259/min=0/nonfinite
      - clip/nonfinite/float32/259/max=0/nonfinite
      - clip/nonfinite/float64/259/min=0/nonfinite
      - clip/nonfinite/float64/259/max=0/nonfinite
      - clip/exam/*nonfinite*
  - reason: >-
      The mean of nothing is 0. {op: mean, dtype: float32, shape: [0]} gives 0 for y, where nan is
      right.
    backend: onnxruntime
    strict: false
    id:
      - mean/lengths/float32/3x0/axis=-1
      - mean/lengths/float32/3x0/axis=-1/edge
      - mean/empty/float16/3x0/axis=-1
      - mean/empty/float32/3x0/axis=-1
      - mean/empty_axes/float32/0x3/axis=0
      - mean/empty_axes/float32/0x3/axis=null
      - mean/exam/*x0*
      - mean/exam/*/0*
  - reason: >-
      Attention, rope, the norms and cross_entropy refuse an axis of size 0. {op: layer_norm, dtype:
      float32, shape: [1, 0]} raises, where an empty tensor is right.
    backend: onnxruntime
    strict: false
    id:
      - attention/shapes/float32/q=0x2x3x8,k=0x2x5x8
      - attention/shapes/float32/q=1x2x0x8,k=1x2x5x8
      - attention/shapes/float32/q=0x2x3x8,k=0x2x5x8/causal=true
      - attention/shapes/float32/q=1x2x0x8,k=1x2x5x8/causal=true
      - attention/empty/float16/q=0x2x3x8,k=0x2x5x8
      - attention/empty/float16/q=1x2x0x8,k=1x2x5x8
      - attention/empty/float16/q=1x2x3x8,k=1x2x0x8
      - attention/empty/float32/q=0x2x3x8,k=0x2x5x8
      - attention/empty/float32/q=1x2x0x8,k=1x2x5x8
      - attention/empty/float32/q=1x2x3x8,k=1x2x0x8
      - cross_entropy/shapes/float32/0x5/reduction=mean
      - cross_entropy/shapes/float32/0x5/reduction=none
      - cross_entropy/empty/float16/0x5/reduction=mean
      - cross_entropy/empty/float16/0x5/reduction=sum
      - cross_entropy/empty/float16/0x5/reduction=none
      - cross_entropy/empty/bfloat16/0x5/reduction=mean
      - cross_entropy/empty/bfloat16/0x5/reduction=sum
      - cross_entropy/empty/bfloat16/0x5/reduction=none
      - cross_entropy/empty/float32/0x5/reduction=mean
      - cross_entropy/empty/float32/0x5/reduction=sum
      - cross_entropy/empty/float32/0x5/reduction=none
      - group_norm/shapes/float32/0x6x4/groups=3
      - group_norm/shapes/float32/0x6x4/groups=3/edge
      - group_norm/empty/float16/0x6x4/groups=3
      - group_norm/empty/float32/0x6x4/groups=3
      - layer_norm/lengths/float32/3x0
      - layer_norm/lengths/float32/3x0/edge
      - layer_norm/empty/float16/3x0
      - layer_norm/empty/bfloat16/3x0
      - layer_norm/empty/float32/3x0
      - rms_norm/lengths/float32/3x0
      - rms_norm/lengths/float32/3x0/edge
      - rms_norm/empty/float16/3x0
      - rms_norm/empty/float32/3x0
      - fused_add_rms_norm/*/3x0*
      - attention/exam/*x0*
      - attention/exam/*=0x*
      - cross_entropy/exam/*x0*
      - cross_entropy/exam/*/0*
      - layer_norm/exam/*x0*
      - layer_norm/exam/*/0*
      - rms_norm/exam/*x0*
      - rms_norm/exam/*/0*
      - fused_add_rms_norm/exam/*x0*
      - fused_add_rms_norm/exam/*/0*
      - group_norm/exam/*x0*
      - group_norm/exam/*/0*
      - linear_cross_entropy/exam/*/x=0x*
  - reason: >-
      float64 log_softmax and cross_entropy drop NaN. {op: log_softmax, dtype: float64, inputs: {x:
      [0, nan]}} gives 46.051701891615394 for y[0], where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - cross_entropy/nonfinite/float64/9x5/reduction=none/nonfinite
      - cross_entropy/nonfinite/float64/9x131/reduction=none/nonfinite
      - log_softmax/nonfinite/float64/9x5/nonfinite
      - log_softmax/nonfinite/float64/9x131/nonfinite
  - reason: >-
      group_norm finds the variance as E[x²] − E[x]², and in float32 for float64 too. {op:
      group_norm, dtype: float32, attrs: {groups: 1}, inputs: {x: [[[9999.5, 10000.5]]], weight:
      [1], bias: [0]}} gives -158.11389 for y[0, 0, 0], where -0.99997997 is right.
    backend: onnxruntime
    strict: false
    id:
      - group_norm/shapes/float32/5x12/groups=3/edge
      - group_norm/shapes/float32/4x3x9/groups=3/edge
      - group_norm/shapes/float32/4x9x11/groups=3/edge
      - group_norm/shapes/float32/3x12x4x8/groups=3/edge
      - group_norm/shapes/float32/3x15x3x7/groups=3/edge
      - group_norm/shapes/float32/2x6x2x3x4/groups=3/edge
      - group_norm/shapes/float32/2x201x3/groups=3/edge
      - group_norm/shapes/float32/3x6x23x23/groups=3/edge
      - group_norm/shapes/float32/1x6x67x63/groups=3/edge
      - group_norm/dtypes/float16/4x9x11/groups=3/edge
      - group_norm/dtypes/float16/4x12x8x8/groups=3/edge
      - group_norm/dtypes/float16/4x6x23x23/groups=3/edge
      - group_norm/groups/float16/3x64x3x4/groups=1/edge
      - group_norm/groups/float16/4x32x5/groups=1/edge
      - group_norm/groups/float16/3x64x3x4/groups=2/edge
      - group_norm/groups/float16/4x32x5/groups=2/edge
      - group_norm/groups/float16/3x64x3x4/groups=32/edge
      - group_norm/groups/float32/3x64x3x4/groups=1/edge
      - group_norm/groups/float32/4x32x5/groups=1/edge
      - group_norm/groups/float32/3x64x3x4/groups=2/edge
      - group_norm/groups/float32/4x32x5/groups=2/edge
      - group_norm/groups/float32/3x64x3x4/groups=32/edge
      - group_norm/groups/float32/4x32x5/groups=32/edge
      - group_norm/eps/float64/2x6x4x5/groups=3,eps=0.5
      - group_norm/eps/float64/2x6x4x5/groups=3,eps=0.5/tiny
      - group_norm/offset/float16/3x6x3x4/groups=3/offset
      - group_norm/offset/float16/2x6x16x33/groups=3/offset
      - group_norm/offset/float32/3x6x3x4/groups=3/offset
      - group_norm/offset/float32/2x6x16x33/groups=3/offset
      - group_norm/exam/*
  - reason: >-
      float64 gelu, attention and dropout hold a constant in float32. {op: gelu, dtype: float64,
      attrs: {approximate: tanh}, inputs: {x: [-1.5]}} gives -0.10042842877952132 for y, where
      -0.1004284230197671 is right.
    backend: onnxruntime
    strict: false
    id:
      - gelu/values/float64/2x1031/approximate=tanh
      - gelu/values/float64/2x1031/approximate=tanh/edge
      - gelu/nonfinite/float64/131/approximate=tanh/nonfinite
      - gelu/sweep/float64/4099/approximate=tanh
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true
      - attention/dtypes/float64/q=1x4x19x24,k=1x2x37x24/causal=true/edge
      - dropout/values/float64/4x1031/p=0.1/edge
  - reason: >-
      dropout gives one mask for the seeds 0 and 1. {op: dropout, dtype: float32, attrs: {seed: 0},
      shape: [64]} gives this: another seed gave much the same mask.
    backend: onnxruntime
    strict: false
    id:
      - dropout/seeds/float32/33x67/seed=0
  - reason: >-
      int64 sum, prod and pow go through a double. {op: sum, dtype: int64, inputs: {x:
      [9007199254740993, 0]}} gives 9007199254740992 for y, where 9007199254740993 is right.
    backend: onnxruntime
    strict: false
    id:
      - pow/long_powers/int64/67
      - prod/integers/int64/15x33/axis=-1/edge
      - prod/integers/int64/3x1025/axis=-1/edge
      - sum/integers/int64/15x33/axis=-1/edge
      - sum/integers/int64/3x1025/axis=-1/edge
  - reason: >-
      On a CPU without VNNI, int_matmul of uint8 by int8 adds pairs of products in a saturating
      int16. {op: int_matmul, dtype: uint8, inputs: {a: [[255, 255]], b: [[127], [127]]}} gives 32767
      for out, where 64770 is right.
    backend: onnxruntime
    strict: false
    id:
      - int_matmul/*/uint8/*
  - reason: >-
      int_matmul over a depth of 0 leaves its output unwritten. {op: int_matmul, dtype: int8, inputs:
      {a: {shape: [9, 0]}, b: {shape: [0, 2]}}} gives what memory held, where 0 is right.
    backend: onnxruntime
    strict: false
    id:
      - int_matmul/exam/*b=0x*
  - reason: >-
      ReduceMin and ReduceMax refuse an empty axis of bool, for which ONNX defines an answer. {op:
      all, dtype: bool, shape: [0]} raises, where true is right.
    backend: onnxruntime
    strict: false
    id:
      - all/exam/bool/*0[x/]*
      - any/exam/bool/*0[x/]*
      - all/exam/bool/*0
      - any/exam/bool/*0
  - reason: >-
      ScatterND's maximum drops NaN. {op: segment_max, dtype: float32, attrs: {num_segments: 1},
      inputs: {x: [nan, 1], segment_ids: [0, 0]}} gives a number for y, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - segment_max/*nonfinite*
  - reason: >-
      LRN slides its window by subtracting, so it never loses a NaN or the rounding of a large
      square. {op: local_response_norm, dtype: float32, attrs: {size: 1, alpha: 1}, inputs: {x:
      [[[[nan]], [[0]]]]}} gives nan for y[1], where 0 is right.
    backend: onnxruntime
    strict: false
    id:
      - local_response_norm/*nonfinite*
      - local_response_norm/*edge*
  - reason: >-
      NonZero gives a scalar one coordinate, though it has no axes. {op: nonzero, dtype: float32,
      shape: [], data: all} gives the shape [1, 1], where [1, 0] is right.
    backend: onnxruntime
    strict: false
    id:
      - nonzero/*/*/scalar*
  - reason: >-
      Max pools of one and three axes drop NaN too. {op: max_pool1d, dtype: float32, attrs: {kernel:
      2}, inputs: {x: [[[1, nan]]]}} gives 1 for y, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - max_pool?d/*nonfinite*
  - reason: >-
      LSTM and GRU with a bias drop NaN. {op: lstm_cell, dtype: float32, shape: {h: [1, 1]}, inputs:
      {x: [[nan]]}} gives numbers, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - lstm_cell/*nonfinite*
      - gru_cell/*nonfinite*
  - reason: >-
      LSTM and GRU abort on an empty batch. {op: lstm_cell, dtype: float32, shape: [0, 1]} is killed
      by SIGABRT.
    backend: onnxruntime
    strict: false
    id:
      - lstm_cell/*/x=0x*
      - gru_cell/*/x=0x*
  - reason: >-
      Einsum divides by zero on an empty batch. {op: einsum, dtype: float32, attrs: {equation:
      "bhqd,bhkd->bhqk"}, shape: {a: [0, 2, 3, 2], b: [0, 2, 3, 2]}} is killed by SIGFPE.
    backend: onnxruntime
    strict: false
    id:
      - einsum/exam/*[=x]0[x,/]*
  - reason: >-
      softshrink and threshold drop NaN. {op: softshrink, dtype: float32, inputs: {x: [nan]}} gives
      0 for y, where nan is right.
    backend: onnxruntime
    strict: false
    id:
      - softshrink/*nonfinite*
      - threshold/*nonfinite*
  - reason: >-
      float64 softshrink runs in float32. {op: softshrink, dtype: float64, inputs: {x: [1.1]}} gives
      0.6000000238418579 for y, where 0.6 is right.
    backend: onnxruntime
    strict: false
    id:
      - softshrink/*/float64/*
