golden: live
tags: [images]
cases:
  - op: pixel_shuffle
    name: dtypes
    shape: [2, 18, 4, 5]
    attrs: {factor: 3}
    cases: [{dtype: float64, backward: true}, {dtypes: [uint8, int64], data: edge}]

  - op: nms
    cases:
      - {name: float64, dtype: float64, shape: [131, 4], data: [random, edge]}
      - name: chain
        description: A dropped box drops no other, so the third stays.
        attrs: {iou_threshold: 0.25}
        inputs:
          boxes: [[4, 0, 14, 10], [0, 0, 10, 10], [8, 0, 18, 10]]
          scores: [0.8, 0.9, 0.7]
      - name: at_the_threshold
        description: An overlap of exactly the threshold drops nothing, and nor does an empty box.
        inputs:
          boxes: [[0, 0, 2, 1], [0, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
          scores: [1, 4, 2, 3]
