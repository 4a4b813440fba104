# Faults of MindSpore 2.10 on an x86-64 CPU that the shipped suite shows:
#   optest run cases/ -b mindspore --known examples/known-failures/mindspore.yaml
# Each reason gives a small input, which smallest/mindspore.yaml holds as a case. No rule is strict,
# because which tests meet a fault depends on the version, the vector width and the threads.
xfail:
  - reason: >-
      PReLU divides by zero on an empty plane, and the process dies. {op: prelu, dtype: float32,
      shape: [2, 3, 0]} crashes, where an empty tensor is right.
    backend: mindspore
    strict: false
    id:
      - prelu/empty/float16/2x3x0
      - prelu/empty/float16/2x3x0/backward
      - prelu/empty/float32/2x3x0
      - prelu/empty/float32/2x3x0/backward
      - prelu/exam/*x0*
      - prelu/exam/*/0*
      - prelu/exam/*/x=0,*
      - prelu_grad/exam/*x0*
      - prelu_grad/exam/*/0*
      - prelu_grad/exam/*/x=0,*
  - reason: >-
      A sum or product over nothing leaves its output unwritten. {op: prod, dtype: float32, attrs:
      {axis: -1}, shape: [3, 0]} gives whatever the memory held, where 1 is right.
    backend: mindspore
    strict: false
    id:
      - add/shapes/float16/3x0x5/backward
      - add/shapes/float16/x=0x3,y=1x3/backward
      - add/shapes/float32/3x0x5/backward
      - add/shapes/float32/x=0x3,y=1x3/backward
      - add/empty/float16/0/backward
      - add/empty/float16/x=3x0x5,y=5/backward
      - add/empty/float16/x=1x4,y=0x1/backward
      - add/empty/bfloat16/0/backward
      - add/empty/float32/0/backward
      - add/empty/float32/x=3x0x5,y=5/backward
      - add/empty/float32/x=1x4,y=0x1/backward
      - div/shapes/float16/3x0x5/backward
      - div/shapes/float16/x=0x3,y=1x3/backward
      - div/shapes/float32/3x0x5/backward
      - div/shapes/float32/x=0x3,y=1x3/backward
      - div/empty/float16/0/backward
      - div/empty/float16/x=3x0x5,y=5/backward
      - div/empty/float16/x=1x4,y=0x1/backward
      - div/empty/bfloat16/0/backward
      - div/empty/float32/0/backward
      - div/empty/float32/x=3x0x5,y=5/backward
      - div/empty/float32/x=1x4,y=0x1/backward
      - maximum/shapes/float16/3x0x5/backward
      - maximum/shapes/float32/3x0x5/backward
      - maximum/empty/float16/0/backward
      - maximum/empty/float32/0/backward
      - minimum/shapes/float16/3x0x5/backward
      - minimum/shapes/float32/3x0x5/backward
      - minimum/empty/float16/0/backward
      - minimum/empty/float32/0/backward
      - mul/shapes/float16/3x0x5/backward
      - mul/shapes/float16/x=0x3,y=1x3/backward
      - mul/shapes/float32/3x0x5/backward
      - mul/shapes/float32/x=0x3,y=1x3/backward
      - mul/empty/float16/0/backward
      - mul/empty/float16/x=3x0x5,y=5/backward
      - mul/empty/float16/x=1x4,y=0x1/backward
      - mul/empty/bfloat16/0/backward
      - mul/empty/float32/0/backward
      - mul/empty/float32/x=3x0x5,y=5/backward
      - mul/empty/float32/x=1x4,y=0x1/backward
      - conv2d/shapes/float32/x=0x3x6x7,weight=5x3x3x3
      - conv2d/shapes/float32/x=0x3x6x7,weight=5x3x3x3/backward
      - conv2d/shapes/float32/x=0x6x6x7,weight=10x3x3x3/stride=2,padding=1,groups=2
      - conv2d/shapes/float32/x=0x6x6x7,weight=10x3x3x3/stride=2,padding=1,groups=2/backward
      - conv2d/empty/float16/0x3x6x7
      - conv2d/empty/float16/0x3x6x7/backward
      - conv2d/empty/float32/0x3x6x7
      - conv2d/empty/float32/0x3x6x7/backward
      - linear/shapes/float32/x=4x0,weight=4x0
      - linear/shapes/float32/x=0x3,weight=5x3
      - linear/shapes/float32/x=3x5,weight=0x5
      - linear/shapes/float16/x=4x0,weight=4x0
      - linear/shapes/float16/x=0x3,weight=5x3
      - linear/shapes/float16/x=3x5,weight=0x5
      - linear/empty/float16/4x0
      - linear/empty/float16/0x3
      - linear/empty/float16/2x0x3
      - linear/empty/float16/x=3x5,weight=0x5
      - linear/empty/float32/4x0
      - linear/empty/float32/0x3
      - linear/empty/float32/2x0x3
      - linear/empty/float32/x=3x5,weight=0x5
      - matmul/shapes/float32/a=4x0,b=0x4
      - matmul/shapes/float32/a=4x0,b=0x4/backward
      - matmul/shapes/float32/a=0x3,b=3x5
      - matmul/shapes/float32/a=0x3,b=3x5/backward
      - matmul/shapes/float32/a=3x5,b=5x0
      - matmul/shapes/float32/a=3x5,b=5x0/backward
      - matmul/empty/float16/a=4x0,b=0x4
      - matmul/empty/float16/a=4x0,b=0x4/backward
      - matmul/empty/float16/a=0x3,b=3x5
      - matmul/empty/float16/a=0x3,b=3x5/backward
      - matmul/empty/float16/a=0x2x3,b=3x5
      - matmul/empty/float16/a=0x2x3,b=3x5/backward
      - cross_entropy/shapes/float32/0x5/reduction=mean
      - cross_entropy/shapes/float32/0x5/reduction=none
      - cross_entropy/empty/float16/0x5/reduction=mean
      - cross_entropy/empty/float16/0x5/reduction=sum
      - cross_entropy/empty/float16/0x5/reduction=none
      - cross_entropy/empty/float32/0x5/reduction=mean
      - cross_entropy/empty/float32/0x5/reduction=sum
      - cross_entropy/empty/float32/0x5/reduction=none
      - mse_loss/shapes/float32/3x0x5/reduction=sum
      - mse_loss/shapes/float32/3x0x5/reduction=none
      - mse_loss/empty/float16/3x0/reduction=none
      - mse_loss/empty/float32/3x0/reduction=sum
      - mse_loss/empty/float32/3x0/reduction=none
      - l2_norm/lengths/float32/0x5/axis=-1
      - l2_norm/lengths/float32/0x5/axis=-1/edge
      - l2_norm/lengths/float32/3x0/axis=-1
      - l2_norm/lengths/float32/3x0/axis=-1/edge
      - l2_norm/empty/float16/0x5/axis=-1
      - l2_norm/empty/float16/3x0/axis=-1
      - l2_norm/empty/float32/0x5/axis=-1
      - l2_norm/empty/float32/3x0/axis=-1
      - l2_norm/empty_axes/float32/0x3/axis=0
      - l2_norm/empty_axes/float32/0x3/axis=null
      - logsumexp/lengths/float32/0x5/axis=-1
      - logsumexp/lengths/float32/0x5/axis=-1/edge
      - logsumexp/lengths/float32/3x0/axis=-1
      - logsumexp/lengths/float32/3x0/axis=-1/edge
      - logsumexp/empty/float16/0x5/axis=-1
      - logsumexp/empty/float16/3x0/axis=-1
      - logsumexp/empty/float32/0x5/axis=-1
      - logsumexp/empty/float32/3x0/axis=-1
      - logsumexp/empty_axes/float32/0x3/axis=0
      - logsumexp/empty_axes/float32/0x3/axis=null
      - mean/lengths/float32/0x5/axis=-1
      - mean/lengths/float32/0x5/axis=-1/edge
      - mean/lengths/float32/3x0/axis=-1
      - mean/lengths/float32/3x0/axis=-1/edge
      - mean/empty/float16/0x5/axis=-1
      - mean/empty/float16/3x0/axis=-1
      - mean/empty/float32/0x5/axis=-1
      - mean/empty/float32/3x0/axis=-1
      - prod/lengths/float32/0x5/axis=-1
      - prod/lengths/float32/0x5/axis=-1/edge
      - prod/lengths/float32/3x0/axis=-1
      - prod/lengths/float32/3x0/axis=-1/edge
      - prod/empty/float16/0x5/axis=-1
      - prod/empty/float16/3x0/axis=-1
      - prod/empty/float32/0x5/axis=-1
      - prod/empty/float32/3x0/axis=-1
      - prod/empty_axes/float32/0x3/axis=0
      - prod/empty_axes/float32/0x3/axis=null
      - sum/lengths/float32/0x5/axis=-1
      - sum/lengths/float32/0x5/axis=-1/edge
      - sum/lengths/float32/3x0/axis=-1
      - sum/lengths/float32/3x0/axis=-1/edge
      - sum/empty/float16/0x5/axis=-1
      - sum/empty/float16/3x0/axis=-1
      - sum/empty/float32/0x5/axis=-1
      - sum/empty/float32/3x0/axis=-1
      - sum/empty_axes/float32/0x3/axis=0
      - sum/empty_axes/float32/0x3/axis=null
      - var/lengths/float32/0x5/axis=-1
      - var/lengths/float32/0x5/axis=-1/edge
      - var/lengths/float32/3x0/axis=-1
      - var/lengths/float32/3x0/axis=-1/edge
      - var/empty/float16/0x5/axis=-1
      - var/empty/float16/3x0/axis=-1
      - var/empty/float32/0x5/axis=-1
      - var/empty/float32/3x0/axis=-1
      - var/empty_axes/float32/0x3/axis=0
      - var/empty_axes/float32/0x3/axis=null
      - prelu_grad/exam/*x0*
      - prelu_grad/exam/*/0*
      - prelu_grad/exam/*/x=0,*
      - add_grad/exam/*x0*
      - add_grad/exam/*/x=0,*
      - mul_grad/exam/*x0*
      - mul_grad/exam/*/x=0,*
      - div_grad/exam/*x0*
      - div_grad/exam/*/x=0,*
      - matmul/exam/*x0*
      - matmul/exam/*=0x*
      - matmul/exam/*/a=0,*
      - linear/exam/*x0*
      - linear/exam/*=0x*
      - linear/exam/*/x=0,*
      - cross_entropy/exam/*x0*
      - cross_entropy/exam/*/0*
      - sum/exam/*x0*
      - sum/exam/*/0*
      - prod/exam/*x0*
      - prod/exam/*/0*
      - logsumexp/exam/*x0*
      - logsumexp/exam/*/0*
      - l2_norm/exam/*x0*
      - l2_norm/exam/*/0*
      - var/exam/*x0*
      - var/exam/*/0*
  - reason: >-
      The mean of nothing divides whatever the memory held by 0. {op: mean, dtype: float32, shape:
      [0, 3]} mostly gives inf for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - mse_loss/shapes/float32/3x0x5/reduction=mean
      - mse_loss/empty/float16/3x0/reduction=mean
      - mse_loss/empty/float16/3x0/reduction=sum
      - mse_loss/empty/float32/3x0/reduction=mean
      - mean/empty_axes/float32/0x3/axis=0
      - mean/empty_axes/float32/0x3/axis=null
      - mse_loss/exam/*x0*
      - mse_loss/exam/*/0*
      - mean/exam/*x0*
      - mean/exam/*/0*
  - reason: >-
      Many ops refuse an axis of size 0, and topk a k of 0.
      {op: tril, dtype: float32, shape: [0, 1]} raises, where an
      empty tensor is right.
    backend: mindspore
    strict: false
    id:
      - prelu/shapes/float16/0x3x2
      - prelu/shapes/float16/0x3x2/backward
      - prelu/shapes/float16/2x0x3
      - prelu/shapes/float16/2x0x3/backward
      - prelu/shapes/float32/0x3x2
      - prelu/shapes/float32/0x3x2/backward
      - prelu/shapes/float32/2x0x3
      - prelu/shapes/float32/2x0x3/backward
      - prelu/empty/float16/0x3x2
      - prelu/empty/float16/0x3x2/backward
      - prelu/empty/float16/2x0x3
      - prelu/empty/float16/2x0x3/backward
      - prelu/empty/float32/0x3x2
      - prelu/empty/float32/0x3x2/backward
      - prelu/empty/float32/2x0x3
      - prelu/empty/float32/2x0x3/backward
      - logaddexp/shapes/float16/x=0x3,y=1x3
      - logaddexp/shapes/float32/x=0x3,y=1x3
      - logaddexp/empty/float32/x=3x0x5,y=5
      - logaddexp/empty/float32/x=1x4,y=0x1
      - maximum/shapes/float16/x=0x3,y=1x3
      - maximum/shapes/float16/x=0x3,y=1x3/backward
      - maximum/shapes/float32/x=0x3,y=1x3
      - maximum/shapes/float32/x=0x3,y=1x3/backward
      - maximum/empty/float16/x=3x0x5,y=5
      - maximum/empty/float16/x=3x0x5,y=5/backward
      - maximum/empty/float16/x=1x4,y=0x1
      - maximum/empty/float16/x=1x4,y=0x1/backward
      - maximum/empty/float32/x=3x0x5,y=5
      - maximum/empty/float32/x=3x0x5,y=5/backward
      - maximum/empty/float32/x=1x4,y=0x1
      - maximum/empty/float32/x=1x4,y=0x1/backward
      - minimum/shapes/float16/x=0x3,y=1x3
      - minimum/shapes/float16/x=0x3,y=1x3/backward
      - minimum/shapes/float32/x=0x3,y=1x3
      - minimum/shapes/float32/x=0x3,y=1x3/backward
      - minimum/empty/float16/x=3x0x5,y=5
      - minimum/empty/float16/x=3x0x5,y=5/backward
      - minimum/empty/float16/x=1x4,y=0x1
      - minimum/empty/float16/x=1x4,y=0x1/backward
      - minimum/empty/float32/x=3x0x5,y=5
      - minimum/empty/float32/x=3x0x5,y=5/backward
      - minimum/empty/float32/x=1x4,y=0x1
      - minimum/empty/float32/x=1x4,y=0x1/backward
      - avg_pool2d/shapes/float32/0x3x4x5/kernel=2
      - avg_pool2d/shapes/float32/0x3x4x5/kernel=2/edge
      - avg_pool2d/shapes/float32/0x3x5x7/kernel=3:4,stride=2:3,padding=1:2,ceil_mode=true
      - avg_pool2d/shapes/float32/0x3x5x7/kernel=3:4,stride=2:3,padding=1:2,ceil_mode=true/edge
      - avg_pool2d/empty/float16/0x3x6x7/kernel=3,stride=2,padding=1
      - avg_pool2d/empty/float32/0x3x6x7/kernel=3,stride=2,padding=1
      - pad/shapes/float32/0x5/pads=2:1
      - pad/empty/float16/0x3x5/pads=1:2:3:0,value=1
      - pad/empty/float32/0x3x5/pads=1:2:3:0,value=1
      - topk/none/float32/3x5/k=0
      - topk/none/float32/3x0/k=0
      - tril/shapes/float32/0x5
      - tril/shapes/float32/3x0
      - tril/shapes/float32/0x5/k=-2
      - tril/shapes/float32/3x0/k=-2
      - tril/shapes/float32/0x5/k=33
      - tril/shapes/float32/3x0/k=33
      - tril/empty/float32/3x0
      - tril/empty/float32/0x4
      - layer_norm/lengths/float32/0x5
      - layer_norm/lengths/float32/0x5/edge
      - layer_norm/lengths/float32/3x0
      - layer_norm/lengths/float32/3x0/edge
      - layer_norm/empty/float16/0x5
      - layer_norm/empty/float16/3x0
      - layer_norm/empty/float32/0x5
      - layer_norm/empty/float32/3x0
      - layer_norm_grad/empty/float16/0x5
      - layer_norm_grad/empty/float16/3x0
      - layer_norm_grad/empty/float32/0x5
      - layer_norm_grad/empty/float32/3x0
      - rms_norm/lengths/float32/0x5
      - rms_norm/lengths/float32/0x5/edge
      - rms_norm/lengths/float32/3x0
      - rms_norm/lengths/float32/3x0/edge
      - rms_norm/empty/float16/0x5
      - rms_norm/empty/float16/3x0
      - rms_norm/empty/bfloat16/0x5
      - rms_norm/empty/bfloat16/3x0
      - rms_norm/empty/float32/0x5
      - rms_norm/empty/float32/3x0
      - rms_norm_grad/empty/float16/0x5
      - rms_norm_grad/empty/float16/3x0
      - rms_norm_grad/empty/bfloat16/0x5
      - rms_norm_grad/empty/bfloat16/3x0
      - rms_norm_grad/empty/float32/0x5
      - rms_norm_grad/empty/float32/3x0
      - fused_add_rms_norm*/empty/*
      - fused_add_rms_norm/lengths/float32/0x5*
      - fused_add_rms_norm/lengths/float32/3x0*
      - argmax/lengths/float32/0x5
      - argmax/lengths/float32/0x5/edge
      - argmax/empty/float16/0x5
      - argmax/empty/float32/0x5
      - argmin/lengths/float32/0x5
      - argmin/lengths/float32/0x5/edge
      - argmin/empty/float16/0x5
      - argmin/empty/float32/0x5
      - cumsum/lengths/float32/3x0
      - cumsum/lengths/float32/3x0/edge
      - cumsum/empty/float16/3x0
      - cumsum/empty/float32/3x0
      - prelu/exam/*x0*
      - prelu/exam/*/0*
      - prelu/exam/*/x=0,*
      - maximum/exam/*x0*
      - maximum/exam/*/x=0,*
      - minimum/exam/*x0*
      - minimum/exam/*/x=0,*
      - logaddexp/exam/*x0*
      - logaddexp/exam/*/x=0,*
      - avg_pool2d/exam/*/0*
      - pad/exam/*x0*
      - pad/exam/*/0*
      - tril/exam/*x0*
      - tril/exam/*/0*
      - topk/exam/*/k=0*
      - layer_norm/exam/*x0*
      - layer_norm/exam/*/0*
      - rms_norm/exam/*x0*
      - rms_norm/exam/*/0*
      - fused_add_rms_norm/exam/*x0*
      - fused_add_rms_norm/exam/*/0*
      - group_norm/exam/*x0*
      - group_norm/exam/*/0*
      - layer_norm_grad/exam/*x0*
      - layer_norm_grad/exam/*/0*
      - rms_norm_grad/exam/*x0*
      - rms_norm_grad/exam/*/0*
      - fused_add_rms_norm_grad/exam/*x0*
      - fused_add_rms_norm_grad/exam/*/0*
      - argmax/exam/*x0*
      - argmax/exam/*/0*
      - argmin/exam/*x0*
      - argmin/exam/*/0*
      - cumsum/exam/*x0*
      - cumsum/exam/*/0*
  - reason: >-
      The gradient of a 0-d dropout raises. {op: dropout, dtype: float32, attrs: {p: 0}, shape: [],
      backward: true} raises, where dx = dy is right.
    backend: mindspore
    strict: false
    id:
      - dropout/tiny/float32/scalar/p=0.0/backward
  - reason: >-
      logsigmoid is log(1/(1 + exp(−x))), which overflows. {op: logsigmoid, dtype: float32, inputs:
      {x: [-200]}} gives -inf for y, where -200 is right.
    backend: mindspore
    strict: false
    id:
      - logsigmoid/smoke/float16/5x67/edge
      - logsigmoid/smoke/float32/5x67/edge
      - logsigmoid/shapes/float16/66053
      - logsigmoid/values/float16/2x1031/edge
      - logsigmoid/values/float32/2x1031/edge
      - logsigmoid/values/float64/2x1031/edge
      - logsigmoid/long_and_hard/float32/17x1031/edge
      - logsigmoid/whole_blocks/float16/4x1024/edge
      - logsigmoid/whole_blocks/float32/4x1024/edge
      - logsigmoid/sweep/float16/4099
      - logsigmoid/exam/*
  - reason: >-
      maximum, minimum, relu, relu6, clip, sign, max, min, argmax, argmin and max_pool2d drop NaN.
      {op: maximum, dtype: float32, inputs: {x: [nan], y: [1.2]}} gives 1.2 for out, where nan is
      right.
    backend: mindspore
    strict: false
    id:
      - relu/nonfinite/float16/131/nonfinite
      - relu/nonfinite/float32/131/nonfinite
      - relu/nonfinite/float64/131/nonfinite
      - relu6/nonfinite/float16/131/nonfinite
      - relu6/nonfinite/float32/131/nonfinite
      - clip/nonfinite/float16/259/min=-1.5,max=0.7/nonfinite
      - clip/nonfinite/float16/259/min=0/nonfinite
      - clip/nonfinite/float16/259/max=0/nonfinite
      - clip/nonfinite/float16/259/min=2,max=-1/nonfinite
      - clip/nonfinite/float32/259/min=-1.5,max=0.7/nonfinite
      - clip/nonfinite/float32/259/min=0/nonfinite
      - clip/nonfinite/float32/259/max=0/nonfinite
      - clip/nonfinite/float32/259/min=2,max=-1/nonfinite
      - clip/nonfinite/float64/259/min=-1.5,max=0.7/nonfinite
      - clip/nonfinite/float64/259/min=0/nonfinite
      - clip/nonfinite/float64/259/max=0/nonfinite
      - clip/nonfinite/float64/259/min=2,max=-1/nonfinite
      - maximum/nonfinite/float16/259/nonfinite
      - maximum/nonfinite/float32/259/nonfinite
      - maximum/nonfinite/float64/259/nonfinite
      - maximum/scalar_nan/float32/x=67,y=scalar/nonfinite
      - maximum/scalar_nan/float32/x=scalar,y=67/nonfinite
      - minimum/nonfinite/float16/259/nonfinite
      - minimum/nonfinite/float32/259/nonfinite
      - minimum/nonfinite/float64/259/nonfinite
      - minimum/scalar_nan/float32/x=67,y=scalar/nonfinite
      - minimum/scalar_nan/float32/x=scalar,y=67/nonfinite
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
      - sign/nonfinite/float16/259/nonfinite
      - sign/nonfinite/float32/259/nonfinite
      - sign/nonfinite/float64/259/nonfinite
      - relu/exam/*nonfinite*
      - relu6/exam/*nonfinite*
      - maximum/exam/*nonfinite*
      - minimum/exam/*nonfinite*
      - clip/exam/*nonfinite*
      - maximum_grad/exam/*nonfinite*
      - minimum_grad/exam/*nonfinite*
      - max_pool2d/exam/*nonfinite*
      - max_pool2d/indices/*nonfinite*
      - max/exam/*nonfinite*
      - argmax/exam/*nonfinite*
      - min/exam/*nonfinite*
      - argmin/exam/*nonfinite*
      - sign/exam/*nonfinite*
      - l2_normalize/exam/*nonfinite*
  - reason: >-
      sort and topk leave a row with NaN out of order. {op: topk, dtype: float32, attrs: {k: 1},
      inputs: {x: [1, nan]}} gives 1 for values, where nan is right.
    backend: mindspore
    strict: false
    id:
      - sort/long_nonfinite/float32/3x1031/nonfinite
      - sort/long_nonfinite/float32/3x1031/descending=true/nonfinite
      - sort/nonfinite/float32/9x37/nonfinite
      - sort/nonfinite/float32/9x37/descending=true/nonfinite
      - sort/nonfinite/float16/9x37/nonfinite
      - sort/nonfinite/float16/9x37/descending=true/nonfinite
      - sort/nonfinite/float64/9x37/nonfinite
      - sort/nonfinite/float64/9x37/descending=true/nonfinite
      - topk/deep_nonfinite/float32/9x37/k=1/nonfinite
      - topk/deep_nonfinite/float32/9x259/k=1/nonfinite
      - topk/deep_nonfinite/float32/9x37/k=36/nonfinite
      - topk/deep_nonfinite/float32/9x259/k=36/nonfinite
      - topk/nonfinite/float32/9x37/k=5/nonfinite
      - topk/nonfinite/float16/9x37/k=5/nonfinite
      - topk/nonfinite/float64/9x37/k=5/nonfinite
      - sort/exam/*nonfinite*
      - topk/exam/*nonfinite*
  - reason: >-
      div and floor_divide turn NaN/0 into an infinity. {op: div, dtype: float32, inputs: {x: [nan],
      y: [0]}} gives -inf for out, where nan is right.
    backend: mindspore
    strict: false
    id:
      - div/nonfinite/float16/259/nonfinite
      - div/nonfinite/float16/259/nonfinite/backward
      - div/nonfinite/bfloat16/259/nonfinite
      - div/nonfinite/bfloat16/259/nonfinite/backward
      - div/nonfinite/float32/259/nonfinite
      - div/nonfinite/float32/259/nonfinite/backward
      - div/nonfinite/float64/259/nonfinite
      - div/nonfinite/float64/259/nonfinite/backward
      - floor_divide/nonfinite/float16/1027/nonfinite
      - floor_divide/nonfinite/bfloat16/1027/nonfinite
      - floor_divide/nonfinite/float32/1027/nonfinite
      - floor_divide/nonfinite/float64/1027/nonfinite
      - div/exam/*nonfinite*
      - floor_divide/exam/*nonfinite*
      - div_grad/exam/*nonfinite*
  - reason: >-
      logsumexp and logaddexp subtract an infinite maximum from itself. {op: logaddexp, dtype:
      float32, inputs: {x: [inf], y: [inf]}} gives nan for out, where inf is right.
    backend: mindspore
    strict: false
    id:
      - logaddexp/nonfinite/float16/1027/nonfinite
      - logaddexp/nonfinite/float32/1027/nonfinite
      - logaddexp/nonfinite/float64/1027/nonfinite
      - logsumexp/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - logsumexp/nonfinite/float16/9x5/axis=-1/nonfinite
      - logsumexp/nonfinite/float16/9x131/axis=-1/nonfinite
      - logsumexp/nonfinite/float32/9x5/axis=-1/nonfinite
      - logsumexp/nonfinite/float32/9x131/axis=-1/nonfinite
      - logsumexp/nonfinite/float64/9x5/axis=-1/nonfinite
      - logsumexp/nonfinite/float64/9x131/axis=-1/nonfinite
      - logsumexp/nonfinite_long/float32/9x2/axis=-1/nonfinite
      - logsumexp/nonfinite_long/float32/9x32/axis=-1/nonfinite
      - logsumexp/nonfinite_long/float32/9x2051/axis=-1/nonfinite
      - logaddexp/exam/*nonfinite*
      - logsumexp/exam/*nonfinite*
  - reason: >-
      cross_entropy multiplies every class's log-probability by a one-hot row, so -inf gives NaN.
      {op: cross_entropy, dtype: float32, inputs: {x: [[0, -inf]], target: [0]}} gives nan for y,
      where 0 is right.
    backend: mindspore
    strict: false
    id:
      - cross_entropy/nonfinite/float16/9x5/reduction=none/nonfinite
      - cross_entropy/nonfinite/float16/9x131/reduction=none/nonfinite
      - cross_entropy/nonfinite/float32/9x5/reduction=none/nonfinite
      - cross_entropy/nonfinite/float32/9x131/reduction=none/nonfinite
      - cross_entropy/nonfinite/float64/9x5/reduction=none/nonfinite
      - cross_entropy/nonfinite/float64/9x131/reduction=none/nonfinite
      - cross_entropy/masked/float32/9x5/reduction=mean/masked
      - cross_entropy/masked/float32/3x2051/reduction=mean/masked
      - cross_entropy/masked/float32/9x5/reduction=sum/masked
      - cross_entropy/masked/float32/3x2051/reduction=sum/masked
      - cross_entropy/exam/*masked*
      - cross_entropy/exam/*nonfinite*
  - reason: >-
      softplus turns NaN into an infinity. {op: softplus, dtype: float32, inputs: {x: [nan]}} gives
      inf for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - softplus/nonfinite/float16/131/nonfinite
      - softplus/nonfinite/float32/131/nonfinite
      - softplus/exam/*nonfinite*
  - reason: >-
      softmax and log_softmax give numbers for a row with NaN, and garbage beside -inf. {op:
      softmax, dtype: float32, inputs: {x: [nan, 1]}} gives 0 for y[1], where nan is right.
    backend: mindspore
    strict: false
    id:
      - log_softmax/nonfinite_columns/float32/37x19/axis=0/nonfinite
      - log_softmax/nonfinite/float16/9x5/nonfinite
      - log_softmax/nonfinite/float16/9x131/nonfinite
      - log_softmax/nonfinite/float32/9x5/nonfinite
      - log_softmax/nonfinite/float32/9x131/nonfinite
      - log_softmax/nonfinite/float64/9x5/nonfinite
      - log_softmax/nonfinite/float64/9x131/nonfinite
      - log_softmax/nonfinite_long/float32/9x2/nonfinite
      - log_softmax/nonfinite_long/float32/9x32/nonfinite
      - log_softmax/nonfinite_long/float32/9x2051/nonfinite
      - softmax/nonfinite/float32/9x5/nonfinite
      - softmax/nonfinite/float32/9x131/nonfinite
      - softmax/nonfinite_long/float32/9x2/nonfinite
      - softmax/nonfinite_long/float32/9x32/nonfinite
      - softmax/nonfinite_long/float32/9x2051/nonfinite
      - softmax/exam/float32/*nonfinite*
      - log_softmax/exam/*nonfinite*
  - reason: >-
      The float16 gradients of silu, mish and sigmoid overflow in a product though the result fits.
      {op: silu_grad, dtype: float16, inputs: {x: [-58944], dy: [-1.66]}} gives nan for dx, where -0
      is right.
    backend: mindspore
    strict: false
    id:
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
      - swiglu_grad/exam/float16/*edge*
  - reason: >-
      mish overflows in exp. {op: mish, dtype: float32, inputs: {x: [100]}} gives nan for y, where
      100 is right.
    backend: mindspore
    strict: false
    id:
      - mish/smoke/float16/5x67/edge
      - mish/smoke/float32/5x67/edge
      - mish/values/float16/2x1031/edge
      - mish/values/float32/2x1031/edge
      - mish/long_and_hard/float32/17x1031/edge
      - mish/whole_blocks/float16/4x1024/edge
      - mish/whole_blocks/float32/4x1024/edge
      - mish/nonfinite/float16/131/nonfinite
      - mish/nonfinite/float32/131/nonfinite
      - mish/exam/*edge*
      - mish/exam/*nonfinite*
  - reason: >-
      expm1 is exp(x) − 1, and log1p is log(1 + x). {op: expm1, dtype: float32, inputs: {x:
      [1e-10]}} gives 0 for y, where 1e-10 is right.
    backend: mindspore
    strict: false
    id:
      - neg+exp+log1p/softplus_by_hand/float16/5x67
      - neg+exp+log1p/softplus_by_hand/float16/4099
      - expm1/smoke/float16/5x67/edge
      - expm1/smoke/float32/5x67/edge
      - expm1/shapes/float16/256
      - expm1/shapes/float16/5x67
      - expm1/shapes/float16/2x3x5x37
      - expm1/shapes/float16/66053
      - expm1/shapes/float32/256
      - expm1/shapes/float32/5x67
      - expm1/shapes/float32/2x3x5x37
      - expm1/shapes/float32/66053
      - expm1/values/float16/3x1031
      - expm1/values/float16/3x1031/edge
      - expm1/values/float32/3x1031
      - expm1/values/float32/3x1031/edge
      - expm1/values/float64/3x1031
      - expm1/values/float64/3x1031/edge
      - expm1/long_and_hard/float32/17x1031/edge
      - expm1/whole_blocks/float16/4x1024/edge
      - expm1/whole_blocks/float32/4x1024/edge
      - expm1/large/float32/1031x1021
      - expm1/nonfinite/float16/259/nonfinite
      - expm1/five_axes/float32/3x3x3x5x67
      - expm1/five_axes/float64/3x3x3x5x67
      - expm1/sweep/float16/4099
      - expm1/sweep/float32/4099
      - expm1/sweep/float64/4099
      - log1p/smoke/float16/5x67/edge
      - log1p/smoke/float32/5x67/edge
      - log1p/shapes/float16/7
      - log1p/shapes/float16/256
      - log1p/shapes/float16/5x67
      - log1p/shapes/float16/2x3x5x37
      - log1p/shapes/float16/66053
      - log1p/shapes/float32/256
      - log1p/shapes/float32/5x67
      - log1p/shapes/float32/2x3x5x37
      - log1p/shapes/float32/66053
      - log1p/values/float16/3x1031
      - log1p/values/float16/3x1031/edge
      - log1p/values/float32/3x1031
      - log1p/values/float32/3x1031/edge
      - log1p/values/float64/3x1031/edge
      - log1p/long_and_hard/float32/17x1031/edge
      - log1p/whole_blocks/float16/4x1024/edge
      - log1p/whole_blocks/float32/4x1024/edge
      - log1p/large/float32/1031x1021
      - log1p/nonfinite/float16/259/nonfinite
      - log1p/nonfinite/float32/259/nonfinite
      - log1p/five_axes/float32/3x3x3x5x67
      - log1p/sweep/float16/4099
      - log1p/sweep/float32/4099
      - log1p/sweep/float64/4099
      - expm1/exam/*
      - log1p/exam/*
  - reason: >-
      exp overflows early, or with AVX-512 is over 40 ulp off for large arguments.
      {op: exp, dtype: float32, inputs: {x: [88.5]}} gives inf for y, where
      2.7230879e+38 is right.
    backend: mindspore
    strict: false
    id:
      - exp/smoke/float32/5x67/edge
      - exp/values/float32/3x1031/edge
      - exp/long_and_hard/float32/17x1031/edge
      - exp/whole_blocks/float32/4x1024/edge
      - exp/large/float32/1031x1021
      - exp/sweep/float32/4099
      - exp/exam/float32/*
  - reason: >-
      Many float64 kernels compute in float32, or hold an attr in it. {op: softplus, dtype: float64,
      inputs: {x: [1]}} gives 1.3132611513137817 for y, where 1.3132616875182228 is right.
    backend: mindspore
    strict: false
    id:
      - gelu/values/float64/2x1031/approximate=tanh
      - gelu/values/float64/2x1031/approximate=tanh/edge
      - gelu/values/float64/2x1031/approximate=tanh/backward
      - gelu/values/float64/2x1031/approximate=tanh/edge/backward
      - gelu/nonfinite/float64/131/approximate=tanh/nonfinite
      - gelu/nonfinite/float64/131/approximate=tanh/nonfinite/backward
      - gelu/sweep/float64/4099/approximate=tanh
      - gelu/sweep/float64/4099/approximate=tanh/backward
      - leaky_relu/values/float64/2x1031
      - leaky_relu/values/float64/2x1031/edge
      - leaky_relu/values/float64/2x1031/backward
      - leaky_relu/values/float64/2x1031/edge/backward
      - leaky_relu/values/float64/2x1031/alpha=0.3
      - leaky_relu/values/float64/2x1031/alpha=0.3/edge
      - leaky_relu/values/float64/2x1031/alpha=0.3/backward
      - leaky_relu/values/float64/2x1031/alpha=0.3/edge/backward
      - leaky_relu/nonfinite/float64/131/alpha=0.3/nonfinite
      - leaky_relu/nonfinite/float64/131/alpha=0.3/nonfinite/backward
      - leaky_relu/five_axes/float64/3x3x3x5x67
      - mish/values/float64/2x1031
      - mish/values/float64/2x1031/edge
      - mish/values/float64/2x1031/backward
      - mish/values/float64/2x1031/edge/backward
      - mish/nonfinite/float64/131/nonfinite
      - mish/nonfinite/float64/131/nonfinite/backward
      - mish/five_axes/float64/3x3x3x5x67
      - mish/sweep/float64/4099
      - mish/sweep/float64/4099/backward
      - softplus/values/float64/2x1031
      - softplus/values/float64/2x1031/edge
      - softplus/values/float64/2x1031/backward
      - softplus/values/float64/2x1031/edge/backward
      - softplus/nonfinite/float64/131/nonfinite
      - softplus/nonfinite/float64/131/nonfinite/backward
      - softplus/five_axes/float64/3x3x3x5x67
      - softplus/sweep/float64/4099
      - softplus/sweep/float64/4099/backward
      - clip/values/float64/1031/min=-1.5,max=0.7
      - clip/values/float64/1031/min=-1.5,max=0.7/edge
      - clip/five_axes/float64/3x3x3x5x67/min=-1.5,max=0.7
      - avg_pool2d/dtypes/float64/2x5x9x12/kernel=3,stride=2,padding=1
      - avg_pool2d/dtypes/float64/2x5x9x12/kernel=3,stride=2,padding=1/edge
      - avg_pool2d/wide_window/float64/1x5x37x67/kernel=37:67/edge
      - avg_pool2d/wide_window/float64/1x5x37x67/kernel=9:11,stride=7,padding=3/edge
      - mse_loss/dtypes/float64/7/reduction=mean
      - mse_loss/dtypes/float64/7/reduction=mean/edge
      - mse_loss/dtypes/float64/5x67/reduction=mean
      - mse_loss/dtypes/float64/5x67/reduction=mean/edge
      - mse_loss/dtypes/float64/1024/reduction=mean
      - mse_loss/dtypes/float64/1024/reduction=mean/edge
      - mse_loss/dtypes/float64/7/reduction=sum
      - mse_loss/dtypes/float64/7/reduction=sum/edge
      - mse_loss/dtypes/float64/5x67/reduction=sum
      - mse_loss/dtypes/float64/5x67/reduction=sum/edge
      - mse_loss/dtypes/float64/1024/reduction=sum
      - mse_loss/dtypes/float64/1024/reduction=sum/edge
      - mse_loss/dtypes/float64/7/reduction=none
      - mse_loss/dtypes/float64/7/reduction=none/edge
      - mse_loss/dtypes/float64/5x67/reduction=none
      - mse_loss/dtypes/float64/5x67/reduction=none/edge
      - mse_loss/dtypes/float64/1024/reduction=none
      - mse_loss/dtypes/float64/1024/reduction=none/edge
      - mse_loss/long/float64/8219/reduction=mean/edge
      - mse_loss/long/float64/8219/reduction=mean/absorbed
      - mse_loss/long/float64/8219/reduction=sum/edge
      - mse_loss/offset/float64/5x67/reduction=mean/offset
      - mse_loss/offset/float64/5x67/reduction=sum/offset
      - mse_loss/offset/float64/5x67/reduction=none/offset
      - sort/dtypes/float64/9x37/edge
      - sort/dtypes/float64/9x37/descending=true/edge
      - group_norm/dtypes/float64/4x9x11/groups=3
      - group_norm/dtypes/float64/4x9x11/groups=3/edge
      - group_norm/dtypes/float64/4x12x8x8/groups=3
      - group_norm/dtypes/float64/4x12x8x8/groups=3/edge
      - group_norm/dtypes/float64/4x6x23x23/groups=3/edge
      - group_norm/eps/float64/2x6x4x5/groups=3,eps=1e-08/tiny
      - group_norm/nonfinite/float64/3x6x3/groups=3/nonfinite
      - group_norm/nonfinite/float64/3x6x7x9/groups=3/nonfinite
      - layer_norm/dtypes/float64/11x33
      - layer_norm/dtypes/float64/11x33/edge
      - layer_norm/dtypes/float64/3x4x260
      - layer_norm/dtypes/float64/3x4x260/edge
      - layer_norm/dtypes/float64/10x1025
      - layer_norm/dtypes/float64/10x1025/edge
      - layer_norm/long_rows/float64/2x8219
      - layer_norm/long_rows/float64/2x8219/tail
      - layer_norm/long_rows/float64/2x8219/absorbed
      - layer_norm/long_rows/float64/2x8219/tiny
      - layer_norm/eps/float64/4x40/eps=0.5
      - layer_norm/eps/float64/4x40/eps=0.5/tiny
      - layer_norm/eps/float64/4x40/eps=0.0
      - layer_norm/eps/float64/4x40/eps=0.0/tiny
      - layer_norm/offset/float64/8x24/offset
      - layer_norm/offset/float64/6x1032/offset
      - layer_norm/nonfinite/float64/9x5/nonfinite
      - layer_norm/nonfinite/float64/9x131/nonfinite
      - layer_norm/backward/float64/9x33
      - layer_norm/backward/float64/9x33/tiny
      - layer_norm/backward/float64/9x33/backward
      - layer_norm/backward/float64/9x33/tiny/backward
      - layer_norm/backward/float64/2x3x260
      - layer_norm/backward/float64/2x3x260/tiny
      - layer_norm/backward/float64/2x3x260/backward
      - layer_norm/backward/float64/2x3x260/tiny/backward
      - layer_norm_grad/dtypes/float64/9x3
      - layer_norm_grad/dtypes/float64/9x3/edge
      - layer_norm_grad/dtypes/float64/11x33
      - layer_norm_grad/dtypes/float64/11x33/edge
      - layer_norm_grad/dtypes/float64/3x4x260
      - layer_norm_grad/dtypes/float64/3x4x260/edge
      - layer_norm_grad/dtypes/float64/10x1025
      - layer_norm_grad/dtypes/float64/10x1025/edge
      - layer_norm_grad/long_rows/float64/2x8219/tail
      - layer_norm_grad/long_rows/float64/2x8219/absorbed
      - layer_norm_grad/many_rows/float64/2051x6/whole
      - layer_norm_grad/many_rows/float64/3x87x16/whole
      - layer_norm_grad/eps/float64/4x40/eps=0.5
      - layer_norm_grad/eps/float64/4x40/eps=0.5/tiny
      - layer_norm_grad/eps/float64/4x40/eps=1e-08
      - layer_norm_grad/eps/float64/4x40/eps=1e-08/tiny
      - layer_norm_grad/offset/float64/8x24/offset
      - layer_norm_grad/offset/float64/4x260/offset
      - layer_norm_grad/nonfinite/float64/9x5/nonfinite
      - layer_norm_grad/nonfinite/float64/9x131/nonfinite
      - log_softmax/dtypes/float64/11x33
      - log_softmax/dtypes/float64/11x33/edge
      - log_softmax/dtypes/float64/3x4x260
      - log_softmax/dtypes/float64/3x4x260/edge
      - log_softmax/dtypes/float64/10x1025
      - log_softmax/dtypes/float64/10x1025/edge
      - log_softmax/long_rows/float64/2x8219
      - log_softmax/long_rows/float64/2x8219/tail
      - log_softmax/long_rows/float64/2x8219/absorbed
      - log_softmax/backward/float64/9x33
      - log_softmax/backward/float64/9x33/backward
      - log_softmax/backward/float64/2x3x260
      - log_softmax/backward/float64/2x3x260/backward
      - log_softmax_grad/dtypes/float64/9x2
      - log_softmax_grad/dtypes/float64/9x2/edge
      - log_softmax_grad/dtypes/float64/11x33
      - log_softmax_grad/dtypes/float64/11x33/edge
      - log_softmax_grad/dtypes/float64/3x4x260
      - log_softmax_grad/dtypes/float64/3x4x260/edge
      - log_softmax_grad/dtypes/float64/10x1025
      - log_softmax_grad/dtypes/float64/10x1025/edge
      - log_softmax_grad/long_rows/float64/2x8219/tail
      - log_softmax_grad/long_rows/float64/2x8219/absorbed
      - log_softmax_grad/long_rows/float64/2x8219/whole
      - log_softmax_grad/nonfinite/float64/9x5/nonfinite
      - log_softmax_grad/nonfinite/float64/9x131/nonfinite
      - dropout/values/float64/4x1031/p=0.1/edge
      - dropout/values/float64/4x1031/p=0.1/edge/backward
      - var/dtypes/float64/11x33/axis=-1
      - var/dtypes/float64/11x33/axis=-1/edge
      - var/dtypes/float64/3x4x260/axis=-1
      - var/dtypes/float64/3x4x260/axis=-1/edge
      - var/dtypes/float64/10x1025/axis=-1
      - var/dtypes/float64/10x1025/axis=-1/edge
      - var/long_rows/float64/2x8219/axis=-1/tail
      - var/long_rows/float64/2x8219/axis=-1/absorbed
      - var/all_axes_long/float64/4099/axis=null/tail
      - var/all_axes_long/float64/4099/axis=null/absorbed
      - var/nonfinite/float64/9x5/axis=-1/nonfinite
      - var/nonfinite/float64/9x131/axis=-1/nonfinite
      - var/offset/float64/8x24/axis=-1/offset
      - var/offset/float64/8x600/axis=-1/offset
  - reason: >-
      float16 gelu, the losses, var, softmax, logsumexp and div's gradient overflow on the way
      though the result fits. {op:
      gelu, dtype: float16, inputs: {x: [58944]}} gives inf for y, where 58944 is right.
    backend: mindspore
    strict: false
    id:
      - gelu/smoke/float16/5x67/edge
      - gelu/values/float16/2x1031/edge
      - gelu/whole_blocks/float16/4x1024/edge
      - gelu/whole_blocks/float16/4x1024/edge/backward
      - div/smoke/float16/5x67/edge/backward
      - div/shapes/float16/66053/backward
      - div/shapes/float16/x=3,y=4099x3/backward
      - div/values/float16/2x1031/backward
      - div/values/float16/2x1031/edge/backward
      - div/whole_blocks/float16/4x1024/edge/backward
      - cross_entropy/hard_logits/float16/18x33/reduction=mean/edge
      - cross_entropy/hard_logits/float16/10x1024/reduction=mean/edge
      - cross_entropy/hard_logits/float16/18x33/reduction=sum/edge
      - cross_entropy/hard_logits/float16/10x1024/reduction=sum/edge
      - cross_entropy/hard_logits/float16/10x1024/reduction=none/edge
      - cross_entropy/many_classes/float16/2x8219/reduction=mean/tail
      - cross_entropy/many_classes/float16/2x8219/reduction=mean/absorbed
      - cross_entropy/many_classes/float16/2x8219/reduction=none/tail
      - cross_entropy/many_classes/float16/2x8219/reduction=none/absorbed
      - cross_entropy/many_samples/float16/2051x3/reduction=mean/tail
      - cross_entropy/many_samples/float16/2051x3/reduction=sum/tail
      - cross_entropy/model_shapes/float16/2x8192
      - cross_entropy/model_shapes/float16/1x50257
      - mse_loss/dtypes/float16/7/reduction=mean/edge
      - mse_loss/dtypes/float16/5x67/reduction=mean/edge
      - mse_loss/dtypes/float16/1024/reduction=mean/edge
      - mse_loss/long/float16/8219/reduction=mean/edge
      - gelu/exam/float16/*edge*
      - gelu_grad/exam/float16/*edge*
      - div_grad/exam/float16/*
      - cross_entropy/exam/float16/*
      - mse_loss/exam/float16/*
      - softmax/exam/float16/*65543*
      - logsumexp/exam/float16/*65543*
      - var/exam/float16/*
      - geglu/values/float16/*/edge/backward
      - geglu_grad/exam/float16/*edge*
      - geglu/exam/float16/*edge*
      - linear_cross_entropy/*/float16/*
      - linear_cross_entropy_grad/*/float16/*
  - reason: >-
      cumsum and scatter_add add up in the half type. {op: cumsum, dtype: float16, inputs: {x:
      [2048, 1, 1]}} gives 2048 for y[2], where 2050 is right.
    backend: mindspore
    strict: false
    id:
      - scatter_add/accumulator/float16/x=3x4,index=3x4099/axis=1
      - scatter_add/accumulator/float16/x=9x2,index=9x259/axis=1
      - scatter_add/dtypes/float16/3x10x16/axis=1/edge
      - scatter_add/nonfinite/float16/3x10x16/axis=1/nonfinite
      - scatter_add/long_halves/float16/3x67x131/axis=1
      - scatter_add/long_halves/float16/2x32x64/axis=1
      - cumsum/smoke/float16/5x37
      - cumsum/dtypes/float16/11x33
      - cumsum/dtypes/float16/11x33/edge
      - cumsum/dtypes/float16/3x4x260
      - cumsum/dtypes/float16/3x4x260/edge
      - cumsum/dtypes/float16/10x1025
      - cumsum/dtypes/float16/10x1025/edge
      - cumsum/vectors/float16/12x64/edge
      - cumsum/vectors/float16/10x768/edge
      - cumsum/vectors/float16/4x4096/edge
      - cumsum/long_rows/float16/2x8219/whole
      - cumsum/long_rows/float16/2x8219
      - cumsum/columns/float16/2051x5/axis=0/edge
      - cumsum/nonfinite/float16/9x131/nonfinite
      - cumsum/model_shapes/float16/1x128
      - cumsum/model_shapes/float16/3x1024
      - cumsum/model_shapes/float16/2x8192
      - cumsum/model_shapes/float16/1031x8
      - cumsum/middle_axis/float16/3x37x8/axis=1
      - scatter_add/exam/float16/*
      - cumsum/exam/float16/*
  - reason: >-
      int64 floor_divide, remainder, pow and sum go through a double. {op: floor_divide, dtype:
      int64, inputs: {x: [9007199254740993], y: [1]}} gives 9007199254740992 for out, where
      9007199254740993 is right.
    backend: mindspore
    strict: false
    id:
      - floor_divide/integers/int64/5x1031/edge
      - pow/long_powers/int64/67
      - remainder/integers/int64/5x1031/edge
      - sum/integers/int64/15x33/axis=-1/edge
      - sum/integers/int64/3x1025/axis=-1/edge
  - reason: >-
      pad with a negative width gives wrong elements. {op: pad, dtype: float32, attrs: {pads: [-1,
      0]}, inputs: {x: [[1, 2, 3], [4, 5, 6]]}} gives 0 for y[1, 1], where 6 is right.
    backend: mindspore
    strict: false
    id:
      - pad/pads/float32/2x3x5x7/pads=-1:-2
      - pad/pads/float32/4x4x4x4/pads=-1:-2
      - pad/pads/float32/2x3x5x7/pads=-2:3:1:-1,value=7
      - pad/pads/float32/4x4x4x4/pads=-2:3:1:-1,value=7
      - pad/exam/*pads=-*
  - reason: >-
      With AVX-512, log_softmax's gradient turns NaN into an infinity. {op: log_softmax_grad, dtype:
      float32, inputs: {y: [nan], dy: [1]}} gives -inf for dx, where nan is right.
    backend: mindspore
    strict: false
    id:
      - log_softmax_grad/nonfinite/float16/9x5/nonfinite
      - log_softmax_grad/nonfinite/float16/9x131/nonfinite
      - log_softmax_grad/nonfinite/float32/9x5/nonfinite
      - log_softmax_grad/nonfinite/float32/9x131/nonfinite
      - log_softmax_grad/exam/*nonfinite*
  - reason: >-
      leaky_relu with a slope of 0 passes -inf, and its gradient, through. {op: leaky_relu, dtype:
      float32, attrs: {alpha: 0}, inputs: {x: [-inf]}} gives -inf for y, where 0 is right.
    backend: mindspore
    strict: false
    id:
      - leaky_relu/exam/*alpha=0.0/nonfinite*
      - leaky_relu_grad/exam/*alpha=0.0/nonfinite*
  - reason: >-
      The float16 gradients of mul and prelu overflow in a term though its sum fits. {op: mul_grad,
      dtype: float16, inputs: {x: [1], y: [60000, -60000], dout: [2, 2]}} gives nan for dx, where 0
      is right.
    backend: mindspore
    strict: false
    id:
      - prelu_grad/exam/float16/*edge*
      - mul_grad/exam/float16/*edge*
  - reason: >-
      matmul's gradient loses count of axes of size 1. {op: matmul_grad, dtype: float32, shape: {a:
      [1, 1, 5], b: [5, 3]}} gives da the shape [1, 1, 1, 5], where [1, 1, 5] is right.
    backend: mindspore
    strict: false
    id:
      - matmul_grad/exam/*=1x*
      - matmul_grad/exam/*x1,*
  - reason: >-
      float16 dropout scales before it drops, so a large value that is dropped gives NaN. {op:
      dropout, dtype: float16, inputs: {x: {gen: constant, value: 58944, shape: [1024]}}} gives nan
      for a dropped element, where 0 is right.
    backend: mindspore
    strict: false
    id:
      - dropout/exam/float16/*edge*
  - reason: >-
      maximum and minimum keep the last call's shape for 0-d inputs, so they refuse those after an
      empty broadcast. {op: maximum, dtype: float32, shape: [], before: {shape: {x: [1, 4], y: [0,
      1]}}} raises, where a scalar is right.
    backend: mindspore
    strict: false
    id:
      - m??imum/*/scalar
      - m??imum/*/scalar/*
  - reason: >-
      any reads the bytes of a number as if each were a bool. {op: any, dtype: float32, attrs:
      {axis: 1}, inputs: {x: [[1], [1]]}} gives false, where true is right.
    backend: mindspore
    strict: false
    id:
      - any/*/*int32/*
      - any/*/*int64/*
      - any/*/float*
  - reason: >-
      any, p_norm, std and the losses give a stale or wrong value for an empty axis, and several ops
      refuse one. {op: l1_loss, dtype: float32, shape: [0, 2]} gives inf for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - all/exam/*x0*
      - all/exam/*/0*
      - any/exam/*x0*
      - any/exam/*/0*
      - count_nonzero/exam/*x0*
      - count_nonzero/exam/*/0*
      - p_norm/exam/*x0*
      - p_norm/exam/*/0*
      - std/exam/*x0*
      - std/exam/*/0*
      - bincount/exam/*x0*
      - bincount/exam/*/0*
      - segment_sum/exam/*x0*
      - segment_sum/exam/*/0*
      - segment_max/exam/*x0*
      - segment_max/exam/*/0*
      - mean_grad/exam/*x0*
      - mean_grad/exam/*/0*
      - max_grad/exam/*x0*
      - max_grad/exam/*/0*
      - cumprod/exam/*x0*
      - cumprod/exam/*/0*
      - cummax/exam/*x0*
      - cummax/exam/*/0*
      - logcumsumexp/exam/*x0*
      - logcumsumexp/exam/*/0*
      - median/exam/*x0*
      - median/exam/*/0*
      - group_norm_grad/exam/*x0*
      - group_norm_grad/exam/*/0*
      - l1_loss/exam/*x0*
      - l1_loss/exam/*/0*
      - smooth_l1_loss/exam/*x0*
      - smooth_l1_loss/exam/*/0*
      - kl_div/exam/*x0*
      - kl_div/exam/*/0*
      - mse_loss_grad/exam/*x0*
      - mse_loss_grad/exam/*/0*
      - binary_cross_entropy/exam/*x0*
      - binary_cross_entropy/exam/*/0*
      - binary_cross_entropy_with_logits/exam/*x0*
      - binary_cross_entropy_with_logits/exam/*/0*
      - nll_loss/exam/*x0*
      - nll_loss/exam/*/0*
      - nll_loss_grad/exam/*x0*
      - nll_loss_grad/exam/*/0*
      - softmax_cross_entropy/exam/*x0*
      - softmax_cross_entropy/exam/*/0*
      - cross_entropy_grad/exam/*x0*
      - cross_entropy_grad/exam/*/0*
      - cosine_similarity/exam/*x0*
      - cosine_similarity/exam/*/0*
      - l2_normalize/exam/*x0*
      - l2_normalize/exam/*/0*
      - l2_normalize_grad/exam/*x0*
      - l2_normalize_grad/exam/*/0*
  - reason: >-
      std, the norms, l1_loss, mse_loss and label smoothing compute float64 in float32. {op:
      l1_loss, dtype: float64, inputs: {x: [0.1], target: [0]}} gives 0.10000000149 for y, where 0.1
      is right.
    backend: mindspore
    strict: false
    id:
      - std/*float64/*
      - group_norm/gradient/float64/*
      - group_norm_grad/*/float64/*
      - layer_norm/several_axes/float64/*
      - l1_loss/float64/*
      - mse_loss/gradient/float64/*
      - mse_loss_grad/*/float64/*
      - cross_entropy/smoothed_weight/float64/*
  - reason: >-
      median takes neighbouring floats for equal, so its index may be wrong, and it may crash. {op:
      median, dtype: float32, inputs: {x: [1, 1.00000012, 1.00000024, 1, 1.00000024]}} gives 3 for
      indices, where 1 is right.
    backend: mindspore
    strict: false
    id:
      - median/*close*
      - median/*edge*
  - reason: >-
      logcumsumexp turns two -inf into NaN, and then forgets a NaN. {op: logcumsumexp, dtype:
      float32, inputs: {x: [-inf, -inf, 0]}} gives nan and 0.693 for y[1:], where -inf and 0 are
      right.
    backend: mindspore
    strict: false
    id:
      - logcumsumexp/*nonfinite*
  - reason: >-
      bincount numbers its bins in the dtype of x. {op: bincount, dtype: uint8, attrs: {length:
      258}, inputs: {x: [1]}} gives 1 for y[257], where 0 is right.
    backend: mindspore
    strict: false
    id:
      - bincount/*int8/*length=300*
      - bincount/*int8/*length=4099*
  - reason: >-
      cumprod, segment_sum, L2Normalize and cumsum's gradient accumulate in float16. {op:
      segment_sum, dtype: float16, attrs: {num_segments: 1}, inputs: {x: [2048, 1, 1], segment_ids:
      [0, 0, 0]}} gives 2048 for y, where 2050 is right.
    backend: mindspore
    strict: false
    id:
      - cumprod/exam/float16/*
      - segment_sum/exam/float16/*
      - cumsum/gradient/float16/*
      - l2_normalize/*/float16/*eps=0.1*
      - l2_normalize_grad/*/float16/*eps=0.1*
  - reason: >-
      The gradients of cumprod and of the norms divide by 0. {op: cumprod, dtype: float32, backward:
      true, inputs: {x: [2, 0, 3], dy: [1, 1, 1]}} gives nan for dx[1], where 8 is right.
    backend: mindspore
    strict: false
    id:
      - cumprod/zeros/*backward
      - cumprod/*edge*backward*
      - l2_norm/*edge*backward*
      - p_norm/*edge*backward*
      - cosine_similarity/*edge*backward*
  - reason: >-
      segment_max starts from the lowest number and drops NaN, and max's gradient drops it too. {op:
      segment_max, dtype: float32, attrs: {num_segments: 1}, inputs: {x: [1, nan], segment_ids: [0,
      0]}} gives 1 for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - segment_max/*nonfinite*
      - max_grad/*nonfinite*
  - reason: >-
      binary_cross_entropy counts a lone element twice. {op: binary_cross_entropy, dtype: float32,
      inputs: {x: [0.5], target: [1]}} gives 1.386 for y, where 0.693 is right.
    backend: mindspore
    strict: false
    id:
      - binary_cross_entropy/exam/*/scalar
      - binary_cross_entropy/exam/*/scalar/*
      - binary_cross_entropy/exam/*/1
      - binary_cross_entropy/exam/*/1/*
      - binary_cross_entropy/exam/*/1x1
      - binary_cross_entropy/exam/*/1x1/*
      - binary_cross_entropy/exam/*/1x1x1
      - binary_cross_entropy/exam/*/1x1x1/*
      - binary_cross_entropy/exam/*/1x1x1x1
      - binary_cross_entropy/exam/*/1x1x1x1/*
  - reason: >-
      binary_cross_entropy adds 1e-12 under its logarithms, which is lost in float16. {op:
      binary_cross_entropy, dtype: float32, inputs: {x: [0, 0], target: [1, 1]}} gives 27.6 for y,
      where PyTorch's 100 is expected.
    backend: mindspore
    strict: false
    id:
      - binary_cross_entropy/*edge*
  - reason: >-
      kl_div reads a NaN term as 0. {op: kl_div, dtype: float32, inputs: {x: [nan, -1], target:
      [0.5, 0.5]}} gives 0.0767 for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - kl_div/*nonfinite*
  - reason: >-
      kl_div's gradient for the target is 0. {op: kl_div, dtype: float32, backward: true, inputs:
      {x: [-1], target: [0.5], dy: {gen: constant, value: 1}}} gives 0 for dtarget, where 1.307 is
      right.
    backend: mindspore
    strict: false
    id:
      - kl_div/*backward*
  - reason: >-
      nll_loss adds 0 times the sum of all classes, which may be infinite. {op: nll_loss, dtype:
      float16, inputs: {x: [[-1, -60000, -60000]], target: [0]}} gives nan for y, where 1 is right.
    backend: mindspore
    strict: false
    id:
      - nll_loss/*nonfinite*
      - nll_loss/exam/float16/*
  - reason: >-
      cosine_similarity multiplies in the dtype, and bounds the product of the lengths by eps. {op:
      cosine_similarity, dtype: float16, inputs: {x: [[300]], y: [[300]]}} gives nan for out, where
      1 is right.
    backend: mindspore
    strict: false
    id:
      - cosine_similarity/exam/float16/*
      - cosine_similarity/short_vectors/*
      - cosine_similarity/*eps=*tiny*
      - cosine_similarity/*eps=*edge*
  - reason: >-
      LRN raises for a window of 5 over a multiple of 8 channels. {op: local_response_norm, dtype:
      float32, attrs: {size: 5}, shape: [1, 24, 8, 7]} raises, where y is right.
    backend: mindspore
    strict: false
    id:
      - local_response_norm/exam/*size=5*
      - local_response_norm_grad/exam/*size=5*
  - reason: >-
      The gradient of strided_slice is wrong, or raises, with a negative stride, an empty result, or
      a stride or a cut before the last axis. {op: slice_grad, dtype: float32, attrs: {begin: [2],
      end: [-4], strides: [-1]}, inputs: {x: [0, 0, 0], dy: [1, 2, 3]}} gives 0 for dx[0], where 3
      is right.
    backend: mindspore
    strict: false
    id:
      - slice/*/backward*
      - slice_grad/*
  - reason: >-
      strided_slice does not reverse an axis that it keeps whole, where one other is cut. {op:
      slice, dtype: float32, attrs: {begin: [2, 15], end: [-4, 0], strides: [-1, -3]}, shape: [3,
      16]} gives 10 wrong elements of 15.
    backend: mindspore
    strict: false
    id:
      - slice/*strides=*-*
  - reason: >-
      nonzero takes a value within the dtype's epsilon of 0 for 0. {op: nonzero, dtype: float32,
      inputs: {x: [1.0e-7, 1]}} gives one index, where two are right.
    backend: mindspore
    strict: false
    id:
      - nonzero/*/float32/*
      - nonzero/*/float64/*
  - reason: >-
      SpaceToDepth and argsort work on float64 in float32. {op: space_to_depth, dtype: float64,
      inputs: {x: {gen: constant, value: 0.1, shape: [1, 1, 2, 2]}}} gives 0.10000000149011612,
      where 0.1 is right.
    backend: mindspore
    strict: false
    id:
      - space_to_depth/*/float64/*
      - argsort/*/float64/*
  - reason: >-
      argsort leaves a row with NaN out of order. {op: argsort, dtype: float32, inputs: {x: [nan, 2,
      1]}} gives [0, 2, 1], where [2, 1, 0] is right.
    backend: mindspore
    strict: false
    id:
      - argsort/*nonfinite*
  - reason: >-
      The gradient of gather, and scatters that add, add up in float16. {op: embedding_grad, dtype:
      float16, inputs: {index: [0, 0, 0], weight: [[0]], dy: [[2048], [1], [1]]}} gives 2048 for
      dweight, where 2050 is right.
    backend: mindspore
    strict: false
    id:
      - take/*/float16/*/backward*
      - gather/*/float16/*/backward*
      - gather_nd/*/float16/*/backward*
      - embedding/*/float16/*/backward*
      - embedding_grad/*/float16/*
      - scatter_nd/*/float16/*reduction=add*
  - reason: >-
      Ops that move elements, and their gradients, refuse or crash on an axis of size 0. {op:
      one_hot, dtype: int64, attrs: {classes: 3}, shape: [0]} raises, where an empty tensor is
      right.
    backend: mindspore
    strict: false
    id:
      - stack/*/0*
      - stack/*x0*
      - stack/*=0[x,/]*
      - flip/*/0*
      - flip/*x0*
      - flip/*=0[x,/]*
      - one_hot/*/0*
      - one_hot/*x0*
      - one_hot/*=0[x,/]*
      - tile/*/0*
      - tile/*x0*
      - tile/*=0[x,/]*
      - gather_nd/*/0*
      - gather_nd/*x0*
      - gather_nd/*=0[x,/]*
      - scatter_nd/*/0*
      - scatter_nd/*x0*
      - scatter_nd/*=0[x,/]*
      - index_put/*/0*
      - index_put/*x0*
      - index_put/*=0[x,/]*
      - sort/*/0*
      - sort/*x0*
      - sort/*=0[x,/]*
      - topk/*/0*
      - topk/*x0*
      - topk/*=0[x,/]*
      - take/*/0*
      - take/*x0*
      - take/*=0[x,/]*
      - embedding/*/0*
      - embedding/*x0*
      - embedding/*=0[x,/]*
      - embedding_grad/*/0*
      - embedding_grad/*x0*
      - embedding_grad/*=0[x,/]*
      - embedding_grad/*=0
  - reason: >-
      pad with a negative width gives wrong elements, where its gradient is tested too. {op: pad,
      dtype: float32, attrs: {pads: [1, 2, -1, 3], value: 2}, shape: [3, 5, 7]} gives whatever the
      memory held.
    backend: mindspore
    strict: false
    id:
      - pad/gradient/*pads=*-*
  - reason: >-
      The gradient of an empty diagonal raises. {op: diagonal, dtype: float32, backward: true,
      attrs: {offset: 2}, shape: [2, 2]} raises, where zeros are right.
    backend: mindspore
    strict: false
    id:
      - diagonal/*offset=*/backward*
      - diagonal/*/0*/backward*
      - diagonal/*x0*/backward*
  - reason: >-
      The gradient of gather_nd raises for an index of one axis. {op: gather_nd, dtype: float32,
      backward: true, inputs: {x: [1, 2], index: [0]}} raises, though the forward op takes it.
    backend: mindspore
    strict: false
    id:
      - gather_nd/*,index=3/*backward*
  - reason: >-
      gather_nd and tensor_scatter_update refuse an index that counts from the end. {op: gather_nd,
      dtype: float32, inputs: {x: [1, 2], index: [[-1]]}} raises, where 2 is right.
    backend: mindspore
    strict: false
    id:
      - gather_nd/from_the_end/*
      - scatter_nd/from_the_end/*
  - reason: >-
      The gradient of a broadcast to an empty tensor is never written. {op: broadcast_to, dtype:
      float32, backward: true, attrs: {shape: [5, 0, 7]}, shape: [5, 1, 7]} gives whatever the
      memory held, where zeros are right.
    backend: mindspore
    strict: false
    id:
      - broadcast_to/*[=:]0[:/]*backward*
  - reason: >-
      Pools, their gradients and the ops on images refuse an empty batch. {op: avg_pool1d, dtype:
      float32, attrs: {kernel: 1}, shape: [0, 1, 1]} raises a RuntimeError.
    backend: mindspore
    strict: false
    id:
      - avg_pool?d*/exam/*/0x*
      - max_pool?d_grad/exam/*/0x*
      - adaptive_avg_pool2d*/exam/*/0x*
  - reason: >-
      addmm, and the products in a cell's gradient, leave a sum over no depth unwritten, as matmul
      does. {op: gemm, dtype: float32, shape: {a: [4, 0], b: [0, 8]}} differs between two runs.
    backend: mindspore
    strict: false
    id:
      - gemm/exam/*[=x]0[x,/]*
      - "*_cell/exam/*/x=0x*/backward"
  - reason: >-
      addmm stores the product in float16 before alpha scales it. {op: gemm, dtype: float16, attrs:
      {alpha: 0.001}, inputs: {a: [[300]], b: [[300]], c: [[0]]}} gives inf for out, where 90 is
      right.
    backend: mindspore
    strict: false
    id:
      - gemm/sum_past_float16/*
      - gemm/exam/float16/*alpha=0.3*edge*
  - reason: >-
      The gradients of max pools add up in float16. {op: max_pool2d_grad, dtype: float16, attrs:
      {kernel: [1, 3], stride: 1}, inputs: {x: [[[[0, 0, 1, 0, 0]]]], dy: [[[[2048, 1, 1]]]]}} gives
      2048 for dx[0, 0, 0, 2], where 2050 is right.
    backend: mindspore
    strict: false
    id:
      - max_pool?d_grad/exam/float16/*
  - reason: >-
      Average pools, bilinear resize and grid_sample pass float64 through float32. {op: grid_sample,
      dtype: float64, inputs: {x: [[[[0.1]]]], grid: [[[[0, 0]]]]}} gives 0.10000000149 for y, where
      0.1 is right.
    backend: mindspore
    strict: false
    id:
      - avg_pool?d/*/float64/*
      - resize*/*/float64/2x3x5x14/*mode=linear*
      - grid_sample*/*/float64/*
  - reason: >-
      copysign takes −0 for positive. {op: copysign, dtype: float32, inputs: {x: [1], y: [-0.0]}}
      gives 1 for out, where -1 is right.
    backend: mindspore
    strict: false
    id:
      - copysign/*/edge*
      - copysign/*/extreme*
      - copysign/*nonfinite*
  - reason: >-
      xlogy is a plain product. {op: xlogy, dtype: float32, inputs: {x: [0], y: [0]}} gives nan for
      out, where 0 is right.
    backend: mindspore
    strict: false
    id:
      - xlogy/*zeros*
      - xlogy/*nonfinite*
  - reason: >-
      fmod's gradient takes the floor of the quotient. {op: fmod, dtype: float32, shape: [64],
      backward: true} is wrong in dy wherever x/y is negative.
    backend: mindspore
    strict: false
    id:
      - fmod/*/backward
  - reason: >-
      int64 fmod goes through a double. {op: fmod, dtype: int64, inputs: {x: [4611686018427387903],
      y: [72]}} gives 0 for out, where 39 is right.
    backend: mindspore
    strict: false
    id:
      - fmod/*/int64/*
  - reason: >-
      hardtanh, softshrink, threshold, and the gradients of asin, acos and log at their poles drop
      NaN, and float16 fmod by 0 gives 0. {op: softshrink, dtype: float32, inputs: {x: [nan]}} gives
      0 for y, where nan is right.
    backend: mindspore
    strict: false
    id:
      - hardtanh/*nonfinite*
      - softshrink/*nonfinite*
      - threshold/*nonfinite*
      - acos_grad/*nonfinite*
      - asin_grad/*nonfinite*
      - log_grad/*nonfinite*
      - fmod/*/float16/*nonfinite*
  - reason: >-
      float64 masked_fill, digamma, selu, celu and hypot's gradient run in float32. {op:
      masked_fill, dtype: float64, attrs: {value: 0.5}, inputs: {x: [0.1], mask: [false]}} gives
      0.10000000149011612 for y, where 0.1 is right.
    backend: mindspore
    strict: false
    id:
      - masked_fill/*/float64/*
      - digamma/*/float64/*
      - selu/*/float64/*
      - celu/*/float64/*
      - hypot/*/float64/*backward
  - reason: >-
      erfinv's series stops too early near ±1. {op: erfinv, dtype: float32, inputs: {x: [0.999]}}
      gives 2.2777297 for y, where 2.3267562 is right.
    backend: mindspore
    strict: false
    id:
      - erfinv/*
  - reason: >-
      selu's gradient takes the input for the output. {op: selu, dtype: float32, shape: [64],
      backward: true} has the slope -0.117 at -1, where 0.647 is right.
    backend: mindspore
    strict: false
    id:
      - selu/*/backward
  - reason: >-
      logit's gradient crashes on long tensors, and can damage memory on short ones. {op:
      logit_grad, dtype: float32, attrs: {eps: 1.0e-6}, shape: [4099]} kills the process.
    backend: mindspore
    strict: false
    id:
      - logit_grad/*
      - logit/*/backward
  - reason: >-
      logit rounds 1 − eps to float16, where it can be 1. {op: logit, dtype: float16, attrs: {eps:
      1.0e-6}, inputs: {x: [1]}} gives inf for y, where 13.8125 is right.
    backend: mindspore
    strict: false
    id:
      - logit/*/float16/*eps=1e-06*
  - reason: >-
      The float16 gradients of rsqrt, reciprocal, atan and glu leave the range in a square or a
      product though they fit. {op: reciprocal_grad, dtype: float16, inputs: {y: [300], dy: [-0.1]}}
      gives inf for dx, where 9000 is right.
    backend: mindspore
    strict: false
    id:
      - rsqrt_grad/*/float16/*edge*
      - rsqrt_grad/*/float16/*extreme*
      - reciprocal_grad/*/float16/*edge*
      - reciprocal_grad/*/float16/*extreme*
      - atan_grad/*/float16/*edge*
      - atan_grad/*/float16/*extreme*
      - glu_grad/*/float16/*edge*
      - glu_grad/*/float16/*extreme*
      - glu/*/float16/*edge*backward
  - reason: >-
      With AVX-512, erf's gradient has the error of exp for large arguments. {op: erf_grad, dtype:
      float32, inputs: {x: {gen: constant, value: 6.741346836090088, shape: [16]}, dy: {gen:
      constant, value: 1, shape: [16]}}} gives 2.0682708e-20 for dx, where 2.0682998e-20 is right.
    backend: mindspore
    strict: false
    id:
      - erf_grad/*/float32/*
  - reason: >-
      digamma's gradient is NaN at +inf. {op: digamma_grad, dtype: float32, inputs: {x: [inf], dy:
      [1]}} gives nan for dx, where 0 is right.
    backend: mindspore
    strict: false
    id:
      - digamma_grad/*nonfinite*
      - digamma/*nonfinite*backward
  - reason: >-
      ApplyAdagrad refuses an axis of size 0. {op: adagrad, dtype: float32, shape: [3, 0]} raises,
      where empty tensors are right.
    backend: mindspore
    strict: false
    id:
      - adagrad/exam/*x0*
      - adagrad/exam/*/0*
  - reason: >-
      bfloat16 exp2 gives float32. {op: exp2, dtype: bfloat16, inputs: {x: [1]}} gives y in the
      wrong dtype.
    backend: mindspore
    strict: false
    id:
      - exp2/*/bfloat16/*
  - reason: >-
      ApplyMomentum ignores use_nesterov. {op: momentum, dtype: float32, attrs: {lr: 1, momentum:
      0.5, nesterov: true}, inputs: {var: [0], accum: [0], grad: [1]}} gives -1 for var, where -1.5
      is right.
    backend: mindspore
    strict: false
    id:
      - momentum/*nesterov=true*
  - reason: >-
      ApplyAdagrad adds 1e-8 under its root. {op: adagrad, dtype: float32, attrs: {lr: 1}, inputs:
      {var: [0], accum: [0], grad: [1.0e-4]}} gives -0.70710683 for var, where -1 is right.
    backend: mindspore
    strict: false
    id:
      - adagrad/*/float32/*
      - adagrad/*/float64/*
  - reason: >-
      float16 Adam and ApplyAdagradV2 can leave their state as it was. {op: adagrad, dtype: float16,
      attrs: {lr: 1, eps: 0.001}, inputs: {var: [0], accum: [3], grad: [1]}} gives 0 for var, where
      -0.4998 is right.
    backend: mindspore
    strict: false
    id:
      - adam/*/float16/*
      - adagrad/*/float16/*eps=*
  - reason: >-
      float16 AdamWeightDecay keeps eps in float16, where it vanishes. {op: adamw, dtype: float16,
      attrs: {bias_correction: false}, inputs: {var: [1], m: [0], v: [0], grad: [0]}} gives nan for
      var, where 1 is right.
    backend: mindspore
    strict: false
    id:
      - adamw/*/float16/*edge*
      - adamw/*/float16/*extreme*
  - reason: >-
      From 8 elements on, ApplyRMSProp adds eps outside the root, and not inside. {op: rmsprop,
      dtype: float32, attrs: {lr: 0.1, eps: 0.1}, shape: [8]} takes too long or too short a step.
    backend: mindspore
    strict: false
    id:
      - rmsprop/*/float32/*eps=*
      - rmsprop/*/float32/*/edge*
  - reason: >-
      ApplyFtrl takes every `linear` for positive. {op: ftrl, dtype: float32, attrs: {lr: 1, l1:
      0.5}, inputs: {var: [0], accum: [3], linear: [0], grad: [-1]}} gives 0.75 for var, where 0.25
      is right.
    backend: mindspore
    strict: false
    id:
      - ftrl/*l1=0.01*
      - ftrl/*l1=0.5*
  - reason: >-
      float16 Multinomial draws a last place whose weight is 0. {op: multinomial, dtype: float16,
      attrs: {num_samples: 65536, replacement: true}, inputs: {x: [1, 1, 0]}} gives 2 about once in
      4,000 draws.
    backend: mindspore
    strict: false
    id:
      - multinomial/*/float16/*edge*
  - reason: >-
      argmax and argmin over all axes ignore keepdim. {op: argmax, dtype: float32, attrs: {axis:
      null, keepdims: true}, shape: [1, 2]} gives the shape [], where [1, 1] is right.
    backend: mindspore
    strict: false
    id: arg*/*axis=null,keepdims=true*
  - reason: >-
      addmm reads its addend though beta is 0, against its manual. {op: gemm, dtype: float32, attrs:
      {beta: 0}, inputs: {a: [[1]], b: [[1]], c: [[nan]]}} gives nan for out, where 1 is right.
    backend: mindspore
    strict: false
    id: gemm/unread_addend/*
  - reason: >-
      Integer max_pool3d starts from 0. {op: max_pool3d, dtype: int32, attrs: {kernel: 1}, inputs:
      {x: [[[[[-5]]]]]}} gives 0 for y, where -5 is right.
    backend: mindspore
    strict: false
    id: max_pool3d/integers/*
  - reason: >-
      Below eps, L2Normalize's gradient takes eps for the norm and not for its square, and does not
      hold it constant. {op: l2_normalize_grad, dtype: float32, attrs: {eps: 6}, inputs: {x: [[3,
      0]], dy: [[1, 0]]}} gives 0.0208 for dx[0, 0], where 0.1667 is right.
    backend: mindspore
    strict: false
    id:
      - l2_normalize/*eps=6.0*backward
      - l2_normalize_grad/exam/*edge*
  - reason: >-
      L2Normalize's gradient is wrong along an axis of length 1. {op: l2_normalize_grad, dtype:
      float32, inputs: {x: [[3]], dy: [[1]]}} gives -0.236 for dx, where 0 is right.
    backend: mindspore
    strict: false
    id: [l2_normalize_grad/exam/*x1, l2_normalize_grad/exam/*x1/*]
