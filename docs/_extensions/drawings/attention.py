"""Pictures of attention's scores, masks and tiles."""

from drawings.canvas import Canvas, blank, tint_if


def attention_example() -> Canvas:
    """Each row of powers is divided by its sum, 4, and weights the values: (1 x 4 + 1 x 8 + 2 x 12) / 4 = 9."""
    canvas = Canvas(17, 6.6)
    canvas.grid(0, 4.4, [[1, 0], [0, 1]], lambda i, c: "blue", "q")
    canvas.grid(3, 1, [[0, 0, 1], [0, 1, 0]], lambda c, j: "orange", "k, transposed")
    canvas.grid(3, 4.4, [[0, 0, 1], [0, 1, 0]], title="dot products")
    canvas.grid(7, 4.4, [[1, 1, 2], [1, 2, 1]], title="powers of 2")
    canvas.grid(11, 4.4, [["¼", "¼", "½"], ["¼", "½", "¼"]], title="p")
    canvas.grid(15, 0.8, [[4], [8], [12]], lambda j, c: "orange")
    canvas.text(16.5, 2.3, "v")
    canvas.grid(15, 4.4, [[9], [8]], lambda i, c: "green")
    canvas.text(16.5, 5.4, "y")
    return canvas


def attention_masks() -> Canvas:
    """What four queries, the rows, see of six keys. The last has a window of 2 and a sequence of five keys."""
    canvas = Canvas(19, 3.8)

    def draw(x: float, title: str, lead: int, window: int) -> None:
        canvas.grid(x, 1, blank(4, 6), lambda i, j: tint_if(0 <= i + lead - j < window), title, 0.65)

    draw(0, "top_left", 0, 6)
    draw(5, "bottom_right", 2, 6)
    draw(10, "with a window", 2, 2)
    draw(15, "and a length", 1, 2)
    return canvas


def attention_tiles() -> Canvas:
    """One block's row of tiles, under a causal mask. Only the fourth needs masking, and the rest are skipped."""
    canvas = Canvas(12, 9.2)
    canvas.grid(0, 3, blank(6, 1), lambda i, c: tint_if(i == 3), "q")
    canvas.grid(2, 1, [[1, 2, 3, 4, "", ""]], lambda c, j: tint_if(j < 4, "orange"), "k")
    steps = [[j + 1 if i == 3 and j < 4 else "" if j <= i else "·" for j in range(6)] for i in range(6)]
    canvas.grid(2, 3, steps, lambda i, j: tint_if(i == 3 and j < 4, "purple"), "scores, never stored")
    canvas.grid(9, 3, [[j + 1 if j < 4 else ""] for j in range(6)], lambda j, c: tint_if(j < 4, "orange"), "v")
    canvas.grid(11, 3, blank(6, 1), lambda i, c: tint_if(i == 3, "green"), "y")
    return canvas


def attention_backward() -> Canvas:
    """The tiles that one block visits in each kernel, and the tile of the gradients that it owns."""
    canvas = Canvas(16, 7.6)
    visible = [["" if j <= i else "·" for j in range(5)] for i in range(5)]
    canvas.grid(0, 1, visible, lambda i, j: tint_if(i == 3 and j <= i, "purple"), "owning queries")
    canvas.grid(5.5, 1, blank(5, 1), lambda i, c: tint_if(i == 3, "green"), "dq")
    canvas.grid(9, 1, visible, lambda i, j: tint_if(j == 1 and j <= i, "purple"), "owning keys")
    canvas.grid(9, 6.5, blank(1, 5), lambda c, j: tint_if(j == 1, "green"))
    canvas.text(14.3, 7, "dk, dv", "left")
    return canvas
