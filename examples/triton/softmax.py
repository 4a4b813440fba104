import triton
import triton.language as tl


@triton.jit
def softmax_rows(y, x, y_row_stride, x_row_stride, x_col_stride, cols, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, BLOCK)
    inside = col < cols
    values = tl.load(x + row * x_row_stride + col * x_col_stride, inside, -float("inf"))
    values = values.to(tl.float32)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(y + row * y_row_stride + col, powers / tl.sum(powers, axis=0), inside)
