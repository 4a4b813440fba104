tags: [binary]
golden: live
cases:
  - op: add_n
    shape: [5, 67]
    cases:
      - name: two
        dtypes: [float16, float64, int64]
        data: edge
      - name: five
        dtypes: [float16, bfloat16, float32, float64, int32]
        inputs: {y2: {}, y3: {}, y4: {}}
      - name: backward
        inputs: {y2: {}}
        backward: true
  - op: bias_add
    shape: [4, 4, 4, 4]
    cases:
      - name: axes
        dtypes: [float16, float32, float64]
        attrs: [{axis: 1}, {axis: -1}]
        backward: true
      - name: integers
        dtypes: [int8, int64]
        data: edge
  - op: bias_add_grad
    cases:
      - name: axes
        dtypes: [float32, float64]
        shape: [4, 4, 4, 4]
        attrs: [{axis: 1}, {axis: -1}]
      - name: counts  # more than a 16-bit accumulator can count
        dtypes: [float16, bfloat16]
        shape: [4099, 3]
        data: counts
