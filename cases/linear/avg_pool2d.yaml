op: avg_pool2d
golden: live
tags: [linear]
attrs: {kernel: 3, stride: 2, padding: 1}
include: ../shared/pooling.yaml
cases:
  - name: attrs
    description: With ceil_mode, a last window may hang over the edge, or be dropped.
    shapes: [[2, 3, 7, 10], [1, 2, 8, 5]]
    data: edge
    attrs:
      - {kernel: 1}
      - {kernel: 1, stride: 2, ceil_mode: true}
      - {kernel: [2, 3]}
      - {kernel: 3, stride: 1, padding: 1}
      - {kernel: 2, stride: [3, 1]}
      - {kernel: [5, 2], stride: 2, padding: [2, 0]}
      - {kernel: 2, ceil_mode: true}
      - {kernel: 2, padding: 1, ceil_mode: true}
      - {kernel: 3, stride: 2, padding: 1}
      - {kernel: 3, stride: 2, padding: 1, ceil_mode: true}
      - {kernel: 3, stride: 2, padding: 1, count_include_pad: false}
      - {kernel: [4, 3], stride: 1, padding: [2, 1], count_include_pad: false}
      - {kernel: 3, stride: 2, padding: 1, ceil_mode: true, count_include_pad: false}
      - {kernel: 2, ceil_mode: true, count_include_pad: false}

  - name: wide_window
    description: A half-precision accumulator stalls or overflows.
    dtypes: [float16, bfloat16, float32, float64]
    shape: [1, 5, 37, 67]
    attrs: [{kernel: [37, 67]}, {kernel: [9, 11], stride: 7, padding: 3}]
    data: edge
