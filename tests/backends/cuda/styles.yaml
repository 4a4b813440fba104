# The size of x picks the entry.
type: cuda
source: styles.cu
op: relu
grid: 1
block: 64
kernels:
  - when: x.size == 1
    call: by_struct(struct(x, y, int8(7), int64(x.size)))
  - when: x.size == 6
    call: by_list(x, y, int64(x.shape))
  - when: x.size == 3
    shared: 64 << 10
    call: staged(x, y, int32(x.size))
  - when: x.size == 4
    call: halves(x, y, int32(x.size), float16(0))
  - when: x.size == 8
    call: quads(x, y, int32(x.size // 4))
  - when: x.size == 9
    call: quads(x, y, int64(x.size))
  - when: x.size == 10
    call: trapping(y)
  - when: x.size == 11
    block: 2048
    call: quads(x, y, int32(0))
  - when: x.size == 12
    grid: null
    success: 0
    call: refusing(x, y)
