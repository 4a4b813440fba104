type: cuda
source: faults.cu
block: 256
kernels:
  - op: relu
    grid: ceil_div(x.size, 256)
    call: relu(x, y, int32(x.size), null)
  - op: sum
    grid: 1
    scratch: {spare: "float32[4]"}
    call: sum(x, spare, y, int32(x.size))
