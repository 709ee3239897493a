"""Pictures of convolution and its ladder."""

from drawings.canvas import Canvas, blank, tint_if

X, W = [[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[1, 0], [2, -1]]
TAPS = OUTPUTS = [(0, 0), (0, 1), (1, 0), (1, 1)]
Y = [[sum(X[p + r][q + s] * W[r][s] for r, s in TAPS) for q in range(2)] for p in range(2)]


def window() -> Canvas:
    """The filter lies on the top right window, and gives the top right output."""
    canvas = Canvas(11, 4)
    canvas.grid(0, 1, X, lambda h, w: tint_if(h < 2 and w > 0), "x")
    canvas.box(1, 1, 2, 2, "frame")
    canvas.text(4, 2.5, "⋆")
    canvas.grid(5, 1.5, W, lambda r, s: "blue", "w")
    canvas.text(8, 2.5, "=")
    canvas.grid(9, 1.5, Y, lambda p, q: tint_if((p, q) == (0, 1)), "y")
    canvas.box(10, 1.5, 1, 1, "frame")
    return canvas


def im2col() -> Canvas:
    """Each window becomes a column. The middle pixel, 5, is in all four, so the matrix is larger than the image."""
    canvas = Canvas(9, 5)
    canvas.grid(0, 1.5, X, lambda h, w: tint_if(h < 2 and w > 0), "x")
    canvas.box(1, 1.5, 2, 2, "frame")
    canvas.text(4, 3, "→")
    columns = [[X[p + r][q + s] for p, q in OUTPUTS] for r, s in TAPS]
    canvas.grid(5, 1, columns, lambda tap, output: tint_if(output == 1), "taps by outputs")
    canvas.box(6, 1, 1, 4, "frame")
    return canvas


def halo() -> Canvas:
    """A 4x4 tile of outputs needs the inputs under it, and for a 3x3 filter a halo one cell wide: 36 loads, not 144."""
    canvas = Canvas(12, 6)

    def ring(row: int, column: int) -> float:
        return max(abs(row - 4.5), abs(column - 4.5))

    canvas.grid(
        0, 1, blank(10, 10), lambda h, w: "blue" if ring(h, w) < 2 else tint_if(ring(h, w) < 3, "orange"), "x", 0.5
    )
    canvas.box(1, 2, 1.5, 1.5, "frame")
    canvas.text(6, 3.5, "→")
    canvas.grid(7, 1, blank(10, 10), lambda p, q: tint_if(ring(p, q) < 2), "y", 0.5)
    canvas.box(8.5, 2.5, 0.5, 0.5, "frame")
    return canvas
