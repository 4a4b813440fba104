# The op's own boundary shapes.
- name: shapes
  shapes: edge
