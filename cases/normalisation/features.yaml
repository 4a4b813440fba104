golden: live
tags: [normalisation, feature]
dtypes: [float16, float32, float64]
shape: [3, 4, 5, 7]
cases:
  - {name: several_axes, attrs: [{axis: -2}, {axis: 0}], backward: true, cases: [op: layer_norm, op: rms_norm]}
  - {name: statistics, op: layer_norm, outputs: [y, mean, rstd], attrs: [{}, {axis: 2}], data: [random, edge]}
  - {name: statistics, op: rms_norm, outputs: [y, rstd], attrs: {axis: 1}}
  - {name: rstd_alone, op: layer_norm, dtype: float32, outputs: [y, rstd]}
