# optest check -b examples/quantised/kernels.yaml
type: c
source: kernels.c
dtypes: [float32]
kernels:
  - op: weight_only_matmul
    when: weight_dtype == 'int4' and block != null and scale_dtype in (null, 'float32')
    bind: {packed: pack(weight)}
    call: >
      matmul_w4(x, packed, scale, y, int32(prod(x.shape[:-1])), int32(weight.shape[0]),
                int32(x.shape[-1]), int32(block))

  - op: quantize_blocks
    when:
      - to == 'int8' and block == 32 and scale_dtype == 'float16'
      - x.shape[-1] % 32 == 0
    assumes: [finite]
    bind: {blocks: "gguf(q, scale)"}
    call: quantize_q8_0(x, blocks, long(x.size))
