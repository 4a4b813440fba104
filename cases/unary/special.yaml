tags: [unary]
golden: live
shape: [5, 67]
cases:
  - name: values
    dtype: float64
    data: [random, edge]
    cases: &all
      - op: asinh
      - op: acosh
      - op: atanh
      - op: exp2
      - op: log10
      - op: erfc
      - op: erfinv
      - op: lgamma
      - op: digamma
      - op: logit
  - name: backward
    dtypes: [float16, float32]
    backward: true
    cases: *all
  - name: nonfinite
    tags: [nonfinite]
    data: nonfinite
    cases: *all
  - name: sweep  # no branch or piece of a fit is passed over
    dtypes: [float32, float64]
    shape: [4099]
    cases:
      - {op: erfc, inputs: {x: {gen: linspace, start: -6, stop: 27}}}
      - {op: erfinv, inputs: {x: {gen: linspace, start: -1, stop: 1}}}
      - {op: lgamma, inputs: {x: {gen: linspace, start: -12, stop: 20}}}
      - {op: digamma, inputs: {x: {gen: linspace, start: -12, stop: 20}}}
  - op: logit
    name: clamped
    attrs: [{eps: 1.0e-6}, {eps: 0.25}]
    data: [random, edge]
    backward: true
  - name: range  # the square overflows, though the result is small
    dtypes: [float32, float64]
    data: extreme
    cases:
      - op: asinh
      - op: acosh
  - include: ../shared/gradient_alone.yaml
    op: digamma_grad
  - include: ../shared/gradient_alone.yaml
    op: logit_grad
