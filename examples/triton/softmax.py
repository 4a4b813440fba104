import triton
import triton.language as tl


@triton.jit
def softmax_rows(y, x, y_row_stride, x_row_stride, x_col_stride, cols, BLOCK: tl.constexpr):
    """A row at a time, in blocks: one block as long as a long row takes minutes to compile."""
    row, lane = tl.program_id(0), tl.arange(0, BLOCK)
    x, y = x + row * x_row_stride, y + row * y_row_stride
    peaks = tl.full([BLOCK], -float("inf"), tl.float32)
    for start in range(0, cols, BLOCK):
        col = start + lane
        values = tl.load(x + col * x_col_stride, col < cols, -float("inf")).to(tl.float32)
        peaks = tl.maximum(peaks, values)
    peak, sums = tl.max(peaks, axis=0), tl.zeros([BLOCK], tl.float32)
    for start in range(0, cols, BLOCK):
        col = start + lane
        values = tl.load(x + col * x_col_stride, col < cols, -float("inf")).to(tl.float32)
        sums += tl.exp(values - peak)
    total = tl.sum(sums, axis=0)
    for start in range(0, cols, BLOCK):
        col = start + lane
        values = tl.load(x + col * x_col_stride, col < cols, -float("inf")).to(tl.float32)
        tl.store(y + col, tl.exp(values - peak) / total, col < cols)
