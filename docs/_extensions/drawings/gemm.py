"""Pictures of a GEMM's tiles, registers and stages."""

from drawings.canvas import TINTS, Canvas, blank, tint_if


def tiles() -> Canvas:
    """A block owns one tile of C. Step by step it loads a tile of A and one of B, and adds their product."""
    canvas = Canvas(10, 9.5)
    canvas.grid(5, 1, [["", step, "", "", ""] for step in range(1, 5)], lambda k, n: tint_if(n == 1, "orange"), "B")
    steps = [range(1, 5) if row == 1 else [""] * 4 for row in range(3)]
    canvas.grid(0, 6, steps, lambda m, k: tint_if(m == 1), "A")
    canvas.grid(5, 6, blank(3, 5), lambda m, n: tint_if((m, n) == (1, 1), "green"), "C")
    canvas.box(6, 7, 1, 1, "frame")
    return canvas


def outer_product() -> Canvas:
    """One value of k, for a thread with 4 x 4 accumulators: eight reads serve sixteen multiply-adds."""
    canvas = Canvas(8, 7.2)
    a, b = [1, 2, 3, 4], [5, 6, 7, 8]
    canvas.grid(3, 1, [b], lambda k, n: "orange", "from a row of B")
    canvas.grid(1, 3, [[value] for value in a], lambda m, k: "blue", "from A")
    canvas.grid(3, 3, [[f"+{left * right}" for right in b] for left in a], lambda m, n: "green", "accumulators")
    return canvas


def double_buffering() -> Canvas:
    """With one stage, a block loads and multiplies in turn. With two, each load hides behind the step before."""
    canvas = Canvas(19, 6)
    for top, name, period in ((0.5, "one stage", 5), (3.5, "two stages", 3)):
        canvas.text(3, top + 1, name, "right")
        for step in range(3):
            start = 3.5 + step * period
            waited = period == 3 and step > 0
            canvas.box(start - waited, top, 2, 1, "blue", f"load {step}")
            canvas.box(start + 2, top + 1, 3, 1, "green", f"multiply {step}")
    return canvas


def fragments() -> Canvas:
    """Which lane holds each number of one mma.sync in half: 16x16 times 16x8 into 16x8. Lanes 0 to 3 are tinted."""
    canvas = Canvas(19.5, 10)
    cell = 0.56

    def draw(x: float, title: str, lanes: list[list[int]]) -> None:
        canvas.grid(x, 1, lanes, lambda i, j: TINTS[lanes[i][j]] if lanes[i][j] < 4 else "", title, cell)

    def lane(row: int, column: int) -> int:
        return row % 8 * 4 + column % 8 // 2

    draw(0, "A", [[lane(m, k) for k in range(16)] for m in range(16)])
    draw(9.7, "B", [[lane(n, k) for n in range(8)] for k in range(16)])
    draw(14.9, "accumulators", [[lane(m, n) for n in range(8)] for m in range(16)])
    return canvas


def swizzle() -> Canvas:
    """Eight rows of 128 bytes, in vectors of 16. Swizzled, the vectors of one column lie in all eight sets of banks."""
    canvas = Canvas(14, 7.5)

    def draw(x: float, title: str, vectors: list[list[int]]) -> None:
        canvas.grid(x, 1, vectors, lambda row, place: tint_if(vectors[row][place] == 0), title, 0.8)

    draw(0, "as they are", [list(range(8))] * 8)
    draw(7.4, "swizzled", [[place ^ row for place in range(8)] for row in range(8)])
    return canvas


def ring() -> Canvas:
    """A ring of five stages. The consumers multiply step 7, while TMA fills the stages of steps 9 and 10."""
    canvas = Canvas(17.5, 4.5)
    stages = [("10", "blue", "in flight"), ("", "", "empty"), ("7", "green", "in use"), ("8", "orange", "full")]
    for index, (step, tint, state) in enumerate([*stages, ("9", "blue", "in flight")]):
        canvas.box(index * 3.5, 1, 3.2, 1.6, tint, step and f"step {step}")
        canvas.text(index * 3.5 + 1.6, 0.5, state)
    canvas.text(5.1, 3.3, "↑ producer")
    canvas.text(8.6, 3.3, "↑ consumers")
    return canvas


def split_k() -> Canvas:
    """Four blocks share out the K of one tile. Each leaves a partial sum, and a second kernel adds those up."""
    canvas = Canvas(21, 3)
    canvas.grid(0, 1.5, blank(1, 12), lambda m, k: TINTS[k // 3], "a row of tiles of A")
    canvas.text(12.75, 2, "→")
    canvas.grid(13.5, 1.5, blank(1, 4), lambda m, split: TINTS[split], "partial sums")
    canvas.text(18.25, 2, "→")
    canvas.grid(19, 1.5, [["Σ"]], title="C")
    return canvas
