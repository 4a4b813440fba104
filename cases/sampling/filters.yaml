golden: live
tags: [sampling]
shape: [9, 67]
cases:
  - op: top_k_filter
    cases:
      - {name: smoke, tags: [sampling, level0]}
      - {name: ties, dtypes: [float64, bfloat16], data: edge}
      - {name: masked, tags: [sampling, nonfinite], data: nonfinite}
      - {name: ranks, shapes: [[37], [2, 3, 19]]}
      - {name: past_the_row, shape: [3, 5], inputs: {k: {values: [5, 6, 1000]}}}

  - op: top_p_filter
    cases:
      - {name: smoke, tags: [sampling, level0]}
      - {name: ties, dtypes: [float64, bfloat16], data: edge}
      - {name: masked, tags: [sampling, nonfinite], data: nonfinite}
      - {name: ranks, shapes: [[37], [2, 3, 19]]}
      - name: ends
        description: The likeliest token always stays.
        shape: [3, 5]
        inputs: {p: {values: [0, 1, 0.001]}}

  - name: then_softmax
    tags: [sampling, graph]
    backward: true
    cases: [op: [top_k_filter, softmax], op: [top_k_filter, top_p_filter, softmax]]
