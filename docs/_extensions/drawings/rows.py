"""Pictures of the ways in which threads share the rows of a reduction or a softmax."""

import math

from drawings.canvas import TINTS, Canvas, blank, tint_if


def lanes_and_rows() -> Canvas:
    """Which of four lanes loads each element. The frame is their first request: four sectors, or part of one."""
    canvas = Canvas(13, 4.1)
    canvas.grid(0, 1, [[row] * 8 for row in range(4)], lambda row, i: TINTS[row], "a thread for each row", 0.75)
    canvas.box(0, 1, 0.75, 3, "frame")
    lanes = [[i % 4 for i in range(8)], *blank(3, 8)]
    canvas.grid(7, 1, lanes, lambda row, i: tint_if(row == 0, TINTS[i % 4]), "a warp for each row", 0.75)
    canvas.box(7, 1, 3, 0.75, "frame")
    return canvas


def butterfly() -> Canvas:
    """Eight lanes add by XOR shuffles. Each round, a lane adds its partner's value, and in the end all have the sum."""
    canvas = Canvas(11.5, 7)
    sums = [3, 1, 4, 1, 5, 9, 2, 6]
    canvas.timeline(3.5, 0, "start", [(lane, 1, "", value) for lane, value in enumerate(sums)])
    for round, distance in enumerate([1, 2, 4], 1):
        sums = [sums[lane] + sums[lane ^ distance] for lane in range(8)]
        spans = [(lane, 1, TINTS[lane // (2 * distance)], value) for lane, value in enumerate(sums)]
        canvas.timeline(3.5, 2 * round, f"distance {distance}", spans)
        for lane in range(8):
            canvas.line([(4 + lane, 2 * round - 1), (4 + (lane ^ distance), 2 * round)])
    return canvas


def warps_meet() -> Canvas:
    """Each warp combines its lanes by shuffles. One value from each passes through shared memory, behind one barrier."""
    canvas = Canvas(13, 6.6)
    for warp in range(4):
        canvas.grid(3.3 * warp, 1, blank(1, 8), lambda row, lane: TINTS[warp], f"warp {warp}", 0.38)
        for lane in range(8):
            canvas.line([(3.3 * warp + 0.19 + 0.38 * lane, 1.38), (3.3 * warp + 1.5, 2.4)])
        canvas.arrow((3.3 * warp + 1.5, 2.4), (5 + warp, 3.6))
        canvas.box(4.5 + warp, 3.6, 1, 1, TINTS[warp])
        canvas.line([(5 + warp, 4.6), (6.5, 5.6)])
    canvas.text(4.3, 4.1, "shared memory", "right")
    canvas.text(8.7, 4.1, "then a barrier", "left")
    canvas.box(5.5, 5.6, 2, 1, "grey", "total")
    return canvas


def loads_in_flight() -> Canvas:
    """One thread's loads over time. Used one by one, each is a wait of its own. Started together, they share one."""
    canvas = Canvas(13, 5.6)
    canvas.text(0, 0.4, "load, add, load, add", "left")
    canvas.text(0, 2.8, "four vectors, and then 16 additions", "left")
    for i in range(4):
        canvas.box(3.25 * i, 0.9, 3, 0.5, "blue", "4 bytes")
        canvas.box(3.25 * i + 3, 0.9, 0.25, 0.5, "green")
        canvas.box(0.2 * i, 3.3 + 0.55 * i, 3, 0.5, "blue", "16 bytes")
        canvas.box(3 + 0.6 * i, 3.3 + 0.55 * i, 0.6, 0.5, "green")
    return canvas


def two_launches() -> Canvas:
    """Four blocks share a row, and each leaves a partial result. The end of their launch is the barrier between blocks."""
    canvas = Canvas(13, 6)
    for block in range(4):
        canvas.box(1 + 3 * block, 0.6, 3, 1, TINTS[block], f"block {block}")
        canvas.arrow((2.5 + 3 * block, 1.6), (5.5 + block, 2.8))
        canvas.box(5 + block, 2.8, 1, 1, TINTS[block])
        canvas.line([(5.5 + block, 3.8), (7, 5)])
    canvas.text(0.8, 1.1, "a", "right")
    canvas.text(4.8, 3.3, "scratch memory", "right")
    canvas.box(4.5, 5, 5, 1, "grey", "the second launch")
    return canvas


def staged_rows() -> Canvas:
    """Four rows of three. They are loaded as three vectors of four (framed), and then each thread walks one row."""
    canvas = Canvas(12, 7.4)
    canvas.grid(0, 1, [range(12)], lambda row, i: TINTS[i // 3], "global memory")
    for vector in range(3):
        canvas.box(4 * vector, 1, 4, 1, "frame")
    canvas.arrow((6, 2.2), (6, 3.2))
    for row in range(4):
        canvas.timeline(4.5, 3.4 + row, f"thread {row}", [(i, 1, TINTS[row], 3 * row + i) for i in range(3)])
    canvas.text(7.7, 5.4, "shared memory", "left")
    return canvas


def softmax_passes() -> Canvas:
    """The passes over a row. Blue ones read global memory, and the green one reads shared memory."""
    canvas = Canvas(13, 3.8)
    canvas.timeline(
        4, 0, "warp_per_row", [(3 * i, 3, "blue", name) for i, name in enumerate(["max", "sum", "outputs"])]
    )
    for y, name, tint in ((1.4, "online", "blue"), (2.8, "on_chip", "green")):
        canvas.timeline(4, y, name, [(0, 3, "blue", "max, sum"), (3, 3, tint, "outputs")])
    return canvas


def cached_row() -> Canvas:
    """The first pass leaves a copy of the row in shared memory. Only what did not fit is loaded a second time."""
    canvas = Canvas(13, 5.4)
    canvas.timeline(3, 0, "x", [(0, 8, "blue", "loaded once"), (8, 2, "orange", "twice")])
    canvas.timeline(3, 2.2, "shared", [(0, 8, "green", "the copy")])
    canvas.timeline(3, 4.4, "y", [(0, 10, "grey", "stored once")])
    for start, end in (((7, 1), (7, 2.2)), ((7, 3.2), (7, 4.4)), ((12, 1), (12, 4.4))):
        canvas.arrow(start, end)
    return canvas


def pairs_meet() -> Canvas:
    """Four warps' pairs meet in shared memory. Each sum shrinks to the greatest maximum, and then they are added."""
    canvas = Canvas(13, 6)
    pairs = [(2, 1.5), (4, 1.1), (3, 2), (4, 1)]
    top = max(m for m, _ in pairs)
    shrunk = [s * math.exp(m - top) for m, s in pairs]
    for y, name in ((1.5, "m, s"), (3.5, f"at m = {top}"), (5.5, "the row")):
        canvas.text(2.4, y, name, "right")
    for warp, (m, s) in enumerate(pairs):
        x = 2.6 + 2.6 * warp
        canvas.text(x + 1.2, 0.5, f"warp {warp}")
        canvas.box(x, 1, 2.4, 1, TINTS[warp], f"{m}, {s}")
        canvas.arrow((x + 1.2, 2), (x + 1.2, 3))
        canvas.box(x, 3, 2.4, 1, TINTS[warp], shrunk[warp])
        canvas.line([(x + 1.2, 4), (7.7, 5)])
    canvas.box(6.2, 5, 3, 1, "grey", f"{top}, {sum(shrunk):.3g}")
    return canvas


def vectors_in_turn() -> Canvas:
    """Three threads take a row's vectors in turn. The second pass starts with the scores that were read last."""
    canvas = Canvas(12, 4.6)
    canvas.text(6, 0.3, "first pass")
    canvas.arrow((0, 0.8), (12, 0.8))
    for vector in range(6):
        thread = vector % 3
        canvas.grid(2 * vector, 1.9, blank(1, 4), lambda row, i: TINTS[thread], cell=0.5)
        canvas.text(2 * vector + 1, 1.5, f"thread {thread}", "small")
    for step in range(2):
        canvas.box(6 * step, 1.9, 6, 0.5, "frame")
        canvas.text(6 * step + 3, 2.9, f"step {step}")
    canvas.arrow((12, 3.7), (0, 3.7))
    canvas.text(6, 4.2, "second pass")
    return canvas


def softmax_launches() -> Canvas:
    """Each block of the first launch leaves its pair in scratch memory. Each block of the second reads them all."""
    canvas = Canvas(13, 5.6)
    for y, name in ((0.5, "launch 1"), (2.5, "scratch"), (5.1, "launch 2")):
        canvas.text(2.4, y, name, "right")
    for block in range(3):
        x = 2.6 + 3.45 * block
        canvas.box(x, 0, 3.45, 1, TINTS[block], "read x")
        canvas.arrow((x + 1.7, 1), (x + 1.7, 2))
        canvas.box(x + 0.7, 2, 2, 1, TINTS[block], "m, s")
        canvas.box(x, 4.6, 3.45, 1, TINTS[block], "x to y")
        for reader in range(3):
            canvas.line([(x + 1.7, 3), (4.3 + 3.45 * reader, 4.6)])
    return canvas


def cluster_row() -> Canvas:
    """Three blocks of a cluster each keep a third of a row. Each sends its pair to all, and so all get the same total."""
    canvas = Canvas(13, 6.2)
    for y, name in ((0.5, "x"), (2.5, "shared"), (5.5, "total")):
        canvas.text(2, y, name, "right")
    for block in range(3):
        x = 2.2 + 3.6 * block
        canvas.box(x, 0, 3.6, 1, TINTS[block])
        canvas.arrow((x + 1.8, 1), (x + 1.8, 2))
        canvas.box(x + 0.2, 2, 3.2, 1, TINTS[block], f"block {block}")
        canvas.box(x + 0.8, 5, 2, 1, "grey", "m, s")
        for peer in range(3):
            canvas.line([(x + 1.8, 3), (4 + 3.6 * peer, 5)])
    return canvas
