# optest run cases/binary/clip.yaml -b examples/python/kernels.yaml
type: python
source: clamp.py
op: clip
dtypes: [float64, float32, float16, int32]
call: clamp(y, x, low=min, high=max)
