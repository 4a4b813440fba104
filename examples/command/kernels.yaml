# optest run cases/starter/hswish.yaml -b examples/command/kernels.yaml
type: command
op: hswish
dtypes: [float32, float16]
command: ["{python}", simulate.py, "{manifest}"]
