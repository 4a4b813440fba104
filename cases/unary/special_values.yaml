tags: [unary]
golden: live
shape: [5, 67]
cases:
  - cases: &all
      - op: isnan
      - op: isinf
      - op: isfinite
      - op: nan_to_num
    name: largest  # still finite
    dtypes: [float16, float32, float64]
    data: extreme
  - name: nonfinite
    tags: [nonfinite]
    dtypes: [float16, bfloat16, float32, float64]
    data: nonfinite
    cases: *all
  - op: nan_to_num
    name: given
    attrs: {nan: 1, posinf: 0, neginf: -64}
    data: [random, nonfinite]
    backward: true
