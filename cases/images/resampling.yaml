golden: live
tags: [images]
dtype: float64
backward: true
cases:
  - op: resize
    cases:
      - name: corners
        shape: [2, 3, 5, 14]
        attrs:
          - {size: [13, 9], mode: linear}
          - {size: [13, 9], mode: linear, corners: align_corners}
          - {size: [13, 9], mode: linear, corners: asymmetric}
          - {size: [10, 7]}
          - {size: [13, 9], corners: asymmetric}
      - name: ranks
        shapes: [[2, 3, 11], [1, 2, 3, 4, 9]]
        attrs: {size: 7, mode: linear}
      - {op: resize_grad, name: gradient_alone, shape: [2, 3, 5, 14], attrs: {size: 9, mode: linear}, backward: false}

  - name: windows
    shape: [2, 3, 5, 14]
    attrs: {output_size: [7, 4]}
    cases: [{op: adaptive_avg_pool2d}, {op: adaptive_avg_pool2d_grad, backward: false}]

  - op: grid_sample
    shape: [2, 3, 5, 7]
    cases:
      - name: borders
        attrs:
          - {}
          - {padding_mode: border, align_corners: true}
          - {padding_mode: reflection}
          - {mode: nearest, padding_mode: reflection, align_corners: true}
      - {name: volume, shape: {x: [2, 2, 3, 4, 5], grid: [2, 2, 3, 6, 3]}}
      - {op: grid_sample_grad, name: gradient_alone, data: edge, backward: false}

  - op: roi_align
    name: boxes
    shape: [2, 3, 9, 14]
    attrs:
      - {output_size: [2, 3]}
      - {output_size: 3, spatial_scale: 0.25, sampling_ratio: 2, aligned: true}
    cases: [{data: [random, edge]}, {op: roi_align_grad, backward: false}]
