# One case for each file in kernels/, under that file's name. The input is the report's, unless the
# description says how it differs.
cases:
  - name: attention_pytorch
    description: The report gives the heads and the width, but no batch or number of keys.
    op: attention
    dtype: bfloat16
    shape: {q: [2, 8, 1, 128], k: [2, 2, 16, 128]}
  - name: avg_pool2d_onnxruntime
    op: avg_pool2d
    inputs: {x: {gen: arange, start: 1, shape: [1, 1, 4, 4]}}
    attrs: {kernel: 3, stride: 2, ceil_mode: true}
  - name: conv2d_ggml
    description: The report gives the channels and the window, but no length or number of filters.
    op: conv2d
    shape: {x: [1, 512, 1, 32], weight: [4, 512, 1, 3]}
  - name: conv2d_grad_onednn
    description: The report gives a condition and no input.
    op: conv2d_grad
    shape: {x: [1, 32, 16, 16], weight: [16, 32, 3, 3]}
    attrs: {stride: 2, padding: 1}
  - name: cross_entropy_liger
    description: The report draws its labels, and ignores the same three.
    op: cross_entropy
    inputs:
      x: {shape: [12, 5]}
      target: {values: [0, 3, 1, -100, 4, 2, -100, -100, 1, 0, 2, 4]}
    attrs: {reduction: none}
  - name: cumsum_jittor
    description: The report gives a condition and no input.
    op: cumsum
    shape: [5000]
  - name: gelu_pytorch
    op: gelu
    dtype: bfloat16
    inputs: {x: {gen: arange, start: 8, step: 0.5, shape: [16]}}
    attrs: {approximate: tanh}
  - name: layer_norm_grad_paddle
    description: The report gives a condition and no input.
    op: layer_norm_grad
    shape: [1, 20]
  - name: layer_norm_pytorch
    description: 4 of the report's 1,024 rows. On these, the bound of `auto` admits the fault.
    op: layer_norm
    inputs: {x: {gen: gaussian, mean: 100, std: 0.01, shape: [4, 32768]}}
    tolerance: {rtol: 0.02, atol: 0.02}
  - name: linear_modular
    description: The report's product has no bias.
    op: linear
    shape: {x: [64, 32], weight: [1, 32]}
  - name: log1p_jax
    description: The bound of `auto` admits this fault on purpose.
    op: log1p
    dtype: float64
    inputs: {x: {values: [-0.4141892]}}
    tolerance: {ulp: 4}
  - name: matmul_pytorch
    description: 4 of the report's 1,024 rows and columns, at its full depth.
    op: matmul
    dtype: bfloat16
    inputs:
      a: {gen: constant, value: 1, shape: [4, 1024]}
      b: {gen: constant, value: 1, shape: [1024, 4]}
  - name: minimum_pytorch
    description: 6 of the report's 32 elements, with NaN in the same places.
    op: minimum
    inputs:
      x: {values: [0.1, 0.7, 0.4, nan, 0.9, 0.3]}
      y: {values: [0.6, 0.2, 0.8, 0.5, 0.1, nan]}
  - name: pad_pytorch
    op: pad
    shape: [1, 1, 4, 64, 1024]
    attrs: {pads: [0, 0, 0, 0, 2, 0]}
  - name: quantize_onnxruntime
    op: quantize
    dtype: float16
    inputs: {x: {values: [0.050018310546875, -0.050018310546875]}}
    attrs: {scale: 0.0999755859375}
  - name: remainder_pytorch
    op: remainder
    dtype: int64
    inputs: {x: {values: [23500]}, y: {values: [392486996410368]}}
  - name: rms_norm_grad_veomni
    description: The report gives the layout and no shape.
    op: rms_norm_grad
    inputs: {x: {shape: [4, 64], layout: strided}}
  - name: scatter_add_paddle
    description: The report gives a condition and no input.
    op: scatter_add
    inputs: {x: {values: [0, 0, 0]}, index: {values: [1, 1, 2]}, src: {values: [1, 2, 3]}}
  - name: softmax_pytorch
    op: softmax
    dtype: float64
    inputs: {x: {gen: constant, value: 0, shape: [2, 781]}}
  - name: sort_mlx
    op: sort
    inputs: {x: {gen: gaussian, shape: [32769]}}
