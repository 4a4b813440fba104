# optest run cases/activation/swiglu.yaml -b examples/cpp/kernels.yaml
type: cpp
source: swiglu.cpp
op: swiglu
dtypes: [float32, float16, bfloat16]
when: x.ndim > 0
bind: {packed: "concat(x, y, axis=-1)"}
call: ops::silu_and_mul<OPTEST_T>(out, packed, int64(prod(x.shape[:-1])), int32(x.shape[-1]))
