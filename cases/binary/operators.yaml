# Comparisons and logic, as a graph writes them.
op: band
tags: [binary]
golden: live
graph: {y: "where((x >= -1) & (x <= 1) | ~(x != z), x, z * 2)"}
dtypes: [float16, float32]
shape: [5, 67]
data: edge
