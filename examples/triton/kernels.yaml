# optest run cases/normalisation/softmax.yaml -b examples/triton/kernels.yaml
type: python
source: softmax.py
op: softmax
dtypes: [float32, float16, bfloat16]
layouts: [contiguous, offset, transposed, strided, broadcast]
when: axis == -1 and x.ndim == 2 and x.size > 0
grid: x.shape[0]
call: softmax_rows(y, x, y.strides[0], x.strides[0], x.strides[1], x.shape[1])
options: {BLOCK: "min(next_pow2(x.shape[1]), 4096)", num_warps: 4}
