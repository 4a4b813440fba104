tags: [unary]
golden: live
shape: [5, 67]
cases:
  - name: values
    dtypes: [float16, float64]
    data: [random, edge]
    cases:
      - op: sqrt_grad
      - op: rsqrt_grad
      - op: exp_grad
      - op: log_grad
      - op: reciprocal_grad
      - op: asin_grad
      - op: acos_grad
      - op: atan_grad
      - op: erf_grad
  - name: backward
    backward: true
    cases:
      - op: sqrt
      - op: rsqrt
      - op: exp
      - op: log
      - op: reciprocal
      - {op: asin, inputs: {x: {range: [-0.99, 0.99]}}}
      - {op: acos, inputs: {x: {range: [-0.99, 0.99]}}}
      - op: atan
      - op: erf
