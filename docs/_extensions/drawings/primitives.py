"""A picture for each primitive but convolution, most of them of its chapter's worked example."""

import math
from collections.abc import Callable

from drawings.canvas import TINTS, Canvas, Matrix, blank, tint_if

Tint = Callable[[int, int], str]


def in_a_row(*parts: str | tuple[str, Matrix, Tint]) -> Canvas:
    """Titled grids from left to right, with signs between them."""
    widths = [1.6 if isinstance(part, str) else len(part[1][0]) for part in parts]
    height = max(len(part[1]) for part in parts if not isinstance(part, str))
    canvas = Canvas(sum(widths), height + 1)
    for i, part in enumerate(parts):
        x = sum(widths[:i])
        if isinstance(part, str):
            canvas.text(x + widths[i] / 2, 1 + height / 2, part)
        else:
            title, values, tint = part
            canvas.grid(x, 1 + (height - len(values)) / 2, values, tint, title)
    return canvas


def by_row(row: int, column: int) -> str:
    return TINTS[row]


def by_column(row: int, column: int) -> str:
    return TINTS[column]


def activation() -> Canvas:
    """Seven activations, for x from -3 to 3."""
    curves: dict[str, Callable[[float], float]] = {
        "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
        "tanh": math.tanh,
        "ReLU": lambda x: max(x, 0),
        "clipped at 1.5": lambda x: min(max(x, 0), 1.5),
        "ELU": lambda x: x if x > 0 else math.expm1(x),
        "swish": lambda x: x / (1 + math.exp(-x)),
        "GELU": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    }
    canvas = Canvas(19.2, 8)
    for i, (name, curve) in enumerate(curves.items()):
        x, y = 2.1 + i % 4 * 5, 2.3 + i // 4 * 4.2
        canvas.line([(x - 2.1, y), (x + 2.1, y)])
        canvas.line([(x, y - 2.2), (x, y + 0.8)])
        canvas.line([(x + 0.07 * step, y - 0.7 * curve(step / 10)) for step in range(-30, 31)], "curve")
        canvas.text(x, y + 1.2, name)
    return canvas


def pooling() -> Canvas:
    """Max pooling with 2x2 windows, and the cells to which the gradients a to d go back."""
    x = [[1, 3, 2, 0], [4, 2, 1, 7], [0, 9, 5, 5], [3, 1, 2, 4]]
    windows = [[(h + r, w + s) for r in (0, 1) for s in (0, 1)] for h in (0, 2) for w in (0, 2)]
    winners = [max(cells, key=lambda cell: x[cell[0]][cell[1]]) for cells in windows]
    y = [[x[h][w] for h, w in pair] for pair in (winners[:2], winners[2:])]
    dx = [["abcd"[winners.index((h, w))] if (h, w) in winners else 0 for w in range(4)] for h in range(4)]

    def quarter(h: int, w: int) -> str:
        return TINTS[h // 2 * 2 + w // 2]

    return in_a_row(("x", x, quarter), "→", ("y", y, lambda p, q: quarter(2 * p, 2 * q)), "", ("dx", dx, quarter))


def softmax() -> Canvas:
    """A score that is higher by 1 gets e times the probability."""
    scores = [1, 3, 0, 2]
    total = sum(map(math.exp, scores))
    canvas = Canvas(12, 5)
    canvas.grid(0, 1, [[score] for score in scores], by_row, "x")
    canvas.text(2, 3, "→")
    canvas.text(3.5, 0.55, "y")
    for row, score in enumerate(scores):
        share = math.exp(score) / total
        canvas.box(3, 1.1 + row, 11 * share, 0.8, TINTS[row])
        canvas.text(3.2 + 11 * share, 1.5 + row, f"{share:.2f}", "left")
    return canvas


def batch_norm() -> Canvas:
    """Three images of two channels of three cells. The tinted values share one mean and one variance."""
    canvas = Canvas(16, 4.5)
    for x, mode, cells in ((2.5, "spatial", 3), (10, "per-activation", 1)):
        canvas.grid(x, 1, blank(3, 6), title=mode)
        canvas.grid(x, 1, blank(3, cells), lambda n, s: "blue")
        for c in range(2):
            canvas.box(x + 3 * c, 1, 3, 3, "frame")
            canvas.text(x + 3 * c + 1.5, 4.35, f"channel {c}", "small")
    for n in range(3):
        canvas.text(2.3, 1.5 + n, f"image {n}", "right")
    return canvas


def local_norm() -> Canvas:
    """The neighbours that divide the framed value, for n = 3: across channels in LRN, and across the image otherwise."""
    canvas = Canvas(14, 7.2)
    for y, title, divisive in ((1, "LRN", False), (5, "divisive", True)):
        for c in range(5):
            canvas.grid(2.9 * c, y, blank(4, 4), cell=0.55, title=title if c == 2 else "")
            if not divisive and 1 <= c <= 3:
                canvas.box(2.9 * c + 0.55, y + 0.55, 0.55, 0.55, "blue")
        if divisive:
            canvas.grid(5.8, y, blank(3, 3), lambda h, w: "blue", cell=0.55)
        canvas.box(6.35, y + 0.55, 0.55, 0.55, "frame")
    return canvas


def dropout() -> Canvas:
    """At a rate of 0.75, about a quarter of the elements stay, and each counts four times."""
    x, mask = [[1, 2, 3, 4], [5, 6, 7, 8]], [[1, 0, 1, 1], [0, 0, 1, 0]]
    y = [[4 * value * kept for value, kept in zip(*rows)] for rows in zip(x, mask)]

    def kept(row: int, column: int) -> str:
        return tint_if(mask[row][column] == 1)

    return in_a_row(("x", x, kept), "×", ("mask", mask, kept), "× 4 =", ("y", y, kept))


def broadcast() -> Canvas:
    """B has one row, which serves every row of A."""
    a, b = [[1, 4], [9, 16]], [2, 5]
    c = [[value * factor for value, factor in zip(row, b)] for row in a]
    return in_a_row(("A", a, by_column), "×", ("B", [b], by_column), "=", ("C", c, by_column))


def reduction() -> Canvas:
    """The sums of a 2x3 tensor to 2x1, and to 1x3."""
    a = [[3, -4, 0], [2, 2, -1]]
    rows, columns = [[sum(row)] for row in a], [[sum(column) for column in zip(*a)]]
    return in_a_row(("A", a, by_row), "→", ("C", rows, by_row), "", ("A", a, by_column), "→", ("C", columns, by_column))


def sampler() -> Canvas:
    """A grid of 3x3 points, turned and zoomed. The middle output blends the four pixels around its point."""
    canvas = Canvas(11, 7)
    canvas.grid(0, 1, blank(6, 6), lambda h, w: tint_if(h in (2, 3) and w in (2, 3)), "x")
    for u in (-1, 0, 1):
        for v in (-1, 0, 1):
            canvas.dot(2.85 + 1.5 * u - 0.6 * v, 4.2 + 0.6 * u + 1.5 * v)
    canvas.text(7, 4, "→")
    canvas.grid(8, 2.5, blank(3, 3), lambda p, q: tint_if(p == q == 1), "y")
    return canvas


def space_to_batch() -> Canvas:
    """A 2x3 image as a batch of two 2x2 windows. The second passes the edge."""
    return in_a_row(
        ("image", [[1, 2, 3], [4, 5, 6]], lambda h, w: TINTS[w // 2]),
        "→",
        ("window 0", [[1, 2], [4, 5]], lambda r, s: TINTS[0]),
        "",
        ("window 1", [[3, 0], [6, 0]], lambda r, s: tint_if(s == 0, TINTS[1])),
    )


def reduction_tree() -> Canvas:
    """Eight threads add up their sums in three rounds. In each, the lower half takes in the upper half."""
    sums = [3, 1, 4, 1, 5, 9, 2, 6]
    canvas = Canvas(11, 7)
    for y in range(0, 7, 2):
        half = len(sums) // 2
        canvas.grid(3, y, [sums])
        canvas.text(2.7, y + 0.5, f"round {y // 2}" if y else "start", "right")
        for i in range(2 * half):
            canvas.line([(3.5 + i, y + 1), (3.5 + i % half, y + 2)])
        sums = [sums[i] + sums[i + half] for i in range(half)]
    return canvas


def row_threads() -> Canvas:
    """Which of four threads takes each element, with vectors of two. Rows run across the page in both."""
    along = [[row * 2 + column // 2 % 2 for column in range(6)] for row in range(2)]
    across = [[column % 2 * 2 + row // 2 for column in range(6)] for row in range(4)]
    return in_a_row(
        ("row-major", along, lambda row, column: TINTS[along[row][column]]),
        "",
        ("column-major", across, lambda row, column: TINTS[across[row][column]]),
    )
