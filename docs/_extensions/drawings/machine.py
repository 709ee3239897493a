"""Pictures of memory, threads and numbers."""

from drawings.canvas import TINTS, Canvas, blank, tint_if


def layouts() -> Canvas:
    """One image of three channels and 2x2 cells, and the two usual orders for it in memory."""
    canvas = Canvas(14, 6.5)
    for c, name in enumerate("RGB"):
        for cell in range(4):
            label = f"{name}{cell}"
            canvas.box(4 + 3 * c + cell % 2, cell // 2, 1, 1, TINTS[c], label)
            canvas.box(2 + 4 * c + cell, 3, 1, 1, TINTS[c], label)
            canvas.box(2 + 3 * cell + c, 5, 1, 1, TINTS[c], label)
    canvas.text(1.8, 3.5, "NCHW", "right")
    canvas.text(1.8, 5.5, "NHWC", "right")
    return canvas


def blocks() -> Canvas:
    """A launch is a grid of blocks, a block is some warps, and a warp is 32 threads that take each step together."""
    canvas = Canvas(14, 6)
    for row, (name, count, chosen) in enumerate([("grid", 6, 2), ("block", 4, 1), ("warp", 32, -1)]):
        y, width = 2.5 * row, 12 / count
        canvas.text(1.7, y + 0.5, name, "right")
        for i in range(count):
            canvas.box(
                2 + i * width, y, width, 1, tint_if(i == chosen), f"{['block', 'warp'][row]} {i}" if row < 2 else ""
            )
        if chosen >= 0:
            canvas.line([(2 + chosen * width, y + 1), (2, y + 2.5)])
            canvas.line([(2 + (chosen + 1) * width, y + 1), (14, y + 2.5)])
    return canvas


def sectors() -> Canvas:
    """Eight threads each load a float. Memory comes in whole sectors, so a stride multiplies the bytes that move."""
    canvas = Canvas(16, 9)
    for row, stride in enumerate([1, 2, 4]):
        y = 3.1 * row
        canvas.text(6, y + 0.3, f"stride {stride}: {stride} sector{'s' * (stride > 1)}", "left")
        canvas.grid(0, y, [range(8)], cell=0.6)
        canvas.grid(0, y + 1.7, blank(1, 32), cell=0.5)
        for thread in range(8):
            canvas.box(0.5 * thread * stride, y + 1.7, 0.5, 0.5, "blue")
            canvas.line([(0.6 * thread + 0.3, y + 0.6), (0.5 * thread * stride + 0.25, y + 1.7)])
        for sector in range(stride):
            canvas.box(4 * sector, y + 1.7, 4, 0.5, "frame")
    return canvas


def banks() -> Canvas:
    """Each word's bank, if there were four. A column of a 4x4 tile lies in one bank; after padding, in all four."""
    canvas = Canvas(11, 5)
    for x, pitch in ((0, 4), (6, 5)):
        words = [[(row * pitch + column) % 4 for column in range(pitch)] for row in range(4)]
        canvas.grid(
            x, 1, words, lambda row, column: "grey" if column == 4 else tint_if(column == 1), f"tile[4][{pitch}]"
        )
        canvas.box(x + 1, 1, 1, 4, "frame")
    return canvas


def formats() -> Canvas:
    """The sign, the exponent and the fraction. The exponent's bits give the range, and the fraction's the precision."""
    canvas = Canvas(15.5, 5.2)
    bit = 0.4
    for row, (name, exponent, fraction) in enumerate(
        [("float", 8, 23), ("TF32", 8, 10), ("bfloat16", 8, 7), ("half", 5, 10)]
    ):
        y, point = 1.4 * row, 2.6 + 9 * bit
        canvas.text(2.4, y + 0.5, name, "right")
        canvas.box(point - (exponent + 1) * bit, y, bit, 1, "grey")
        canvas.box(point - exponent * bit, y, exponent * bit, 1, "orange", exponent)
        canvas.box(point, y, fraction * bit, 1, "blue", fraction)
    return canvas
