tags: [random]
golden: live
cases:
  - cases:
      - op: random_uniform
      - op: random_normal
    name: small
    dtypes: [float16, float64]
    shape: [5, 67]
  - name: large  # an error of 2% in the mean or the spread shows, and so do a tail and a period
    dtypes: [float32, float64]
    shape: [257, 1021]
    cases:
      - {op: random_uniform, attrs: {low: -1, high: 3}}
      - {op: random_normal, attrs: {mean: 1, std: 2}}
  - op: multinomial
    data: [random, edge]
    cases:
      - name: one_row
        dtypes: [float16, float64]
        shape: [67]
        attrs: {num_samples: 65536, replacement: true}
      - name: a_token_for_each_row
        shape: [16411, 9]
      - name: without_replacement
        shape: [4099, 6]
        attrs: [{num_samples: 2}, {num_samples: 6}]
