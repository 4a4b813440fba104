tags: [activation]
golden: live
shape: [6, 66]
cases:
  - name: values
    dtypes: [float16, float64]
    data: [random, edge]
    backward: true
    cases: &all
      - op: selu
      - {op: celu, attrs: {alpha: 0.3}}
      - {op: hardtanh, attrs: {min_val: -0.5, max_val: 2}}
      - {op: softshrink, attrs: {lambd: 0.75}}
      - {op: threshold, attrs: {threshold: 1, value: 20}}
      - op: glu
  - name: nonfinite
    tags: [nonfinite]
    data: nonfinite
    cases: *all
  - op: glu
    name: first_axis
    shape: [6, 6]
    attrs: {axis: 0}
    backward: true
  - op: glu_grad
    name: gradient_alone
    dtypes: [float16, float32]
    data: edge
