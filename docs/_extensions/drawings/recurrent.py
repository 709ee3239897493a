"""Pictures of recurrent networks, and of the ways in which their steps are shared out."""

from drawings.canvas import TINTS, Canvas, blank, tint_if


def rnn_example() -> Canvas:
    """The worked example. Each state is the input above it, plus twice the state before."""
    canvas = Canvas(12.6, 4.6)
    states = [0]
    for t, x in enumerate([1, -1, 3], 1):
        states.append(max(0, x + 2 * states[-1]))
        canvas.box(1.4 + 3 * t, 0, 1, 1, "orange", x)
        canvas.arrow((1.9 + 3 * t, 1), (1.9 + 3 * t, 2.8))
        canvas.text(2.1 + 3 * t, 1.8, "W = 1", "left small")
        canvas.arrow((3 * t - 0.6, 3.3), (1.4 + 3 * t, 3.3))
        canvas.text(0.4 + 3 * t, 2.9, "R = 2", "small")
    canvas.timeline(1.4, 2.8, "h", [(3 * t, 1, "blue", h) for t, h in enumerate(states)])
    canvas.text(1.2, 0.5, "x", "right")
    for t in range(4):
        canvas.text(1.9 + 3 * t, 4.3, f"t = {t}", "small")
    return canvas


def lstm_cell() -> Canvas:
    """One unit of an LSTM. Along the top, c passes one multiplication and one addition, and no matrix."""
    canvas = Canvas(13, 7.6)
    for x, gate in ((2, "f"), (4, "i"), (6, "g"), (8.5, "o")):
        canvas.box(x, 4.6, 1, 1, "blue", gate)
        canvas.arrow((x + 0.5, 6.6), (x + 0.5, 5.6))
    canvas.box(2, 6.6, 7.5, 1, "grey", "W x + R h + biases")
    for x, y, sign in ((2, 0, "×"), (5, 0, "+"), (5, 2.3, "×"), (10.2, 4.6, "×")):
        canvas.box(x, y, 1, 1, "orange", sign)
    canvas.box(9.9, 2.3, 1.6, 1, "orange", "tanh")
    for start, end in (
        ((0.8, 0.5), (2, 0.5)),
        ((3, 0.5), (5, 0.5)),
        ((6, 0.5), (12.2, 0.5)),
        ((2.5, 4.6), (2.5, 1)),
        ((4.5, 4.6), (5.3, 3.3)),
        ((6.5, 4.6), (5.7, 3.3)),
        ((5.5, 2.3), (5.5, 1)),
        ((10.7, 0.5), (10.7, 2.3)),
        ((10.7, 3.3), (10.7, 4.6)),
        ((9.5, 5.1), (10.2, 5.1)),
        ((11.2, 5.1), (12.2, 5.1)),
        ((0.8, 7.1), (2, 7.1)),
    ):
        canvas.arrow(start, end)
    for x, y, name in ((0.4, 0.5, "c"), (12.6, 0.5, "c"), (0.4, 7.1, "h"), (12.6, 5.1, "h")):
        canvas.text(x, y, name)
    return canvas


def hoisted_inputs() -> Canvas:
    """Only the lower row is a chain. The upper row's inputs are all known at the start, so it is one product."""
    canvas = Canvas(13, 4.2)
    canvas.box(1, 0, 11.2, 1.2, "orange", "W x, for all steps")
    for t in range(4):
        canvas.arrow((2.1 + 3 * t, 1.2), (2.1 + 3 * t, 2.4))
        canvas.box(1 + 3 * t, 2.4, 2.2, 0.9, "green", "gates")
        canvas.box(1 + 3 * t, 3.3, 2.2, 0.9, "blue", "R h")
        canvas.arrow((0.2 + 3 * t, 2.85), (1 + 3 * t, 3.75))
    return canvas


def gate_rows() -> Canvas:
    """An LSTM of three units. One warp takes unit 1's row of each gate, and so has all that the unit's cell needs."""
    canvas = Canvas(12.5, 7.2)
    canvas.grid(1, 1, blank(12, 3), lambda row, k: tint_if(row % 3 == 1, TINTS[row // 3]), "R", 0.5)
    for gate, name in enumerate("ifgo"):
        canvas.box(1, 1 + 1.5 * gate, 1.5, 1.5, "frame")
        canvas.text(0.5, 1.75 + 1.5 * gate, name)
    canvas.text(3.1, 4, "×")
    canvas.grid(3.7, 3.25, blank(3, 4), lambda k, n: "grey", "h", 0.5)
    canvas.text(4.7, 5.2, "4 sequences", "small")
    canvas.text(6.3, 4, "=")
    canvas.grid(6.9, 3, blank(4, 4), lambda gate, n: TINTS[gate], "sums", 0.5)
    canvas.arrow((9.1, 4), (10, 4))
    canvas.box(10.2, 3.5, 2.3, 1, "", "4 cells")
    return canvas


def resident_weights() -> Canvas:
    """One step of three blocks. Each keeps its units' rows of R, reads the whole h, and writes its own part of the next."""
    canvas = Canvas(13, 6)
    canvas.text(1.8, 0.5, "h", "right")
    canvas.text(1.8, 3, "SMs", "right")
    canvas.text(1.8, 5.5, "next h", "right")
    for block in range(3):
        x = 2.2 + 3.6 * block
        for y in (0, 5):
            canvas.box(x, y, 3.6, 1, TINTS[block])
        canvas.box(x + 0.3, 2.4, 3, 1.2, TINTS[block], "rows of R")
        canvas.arrow((x + 1.8, 3.6), (x + 1.8, 5))
        for source in range(3):
            canvas.line([(4 + 3.6 * source, 1), (x + 1.8, 2.4)])
    return canvas


def flag_in_data() -> Canvas:
    """The trips to the L2 cache between one block's result and another's use of it. Blue is the writer's, and orange the reader's."""
    canvas = Canvas(13, 4.2)
    trips = [("blue", "store"), ("blue", "fence"), ("blue", "count"), ("orange", "poll"), ("orange", "load")]
    for y, name, steps in ((0.9, "with a barrier", trips), (3.2, "with the flag in the data", [trips[0], trips[-1]])):
        canvas.text(0, y - 0.5, name, "left")
        for i, (tint, words) in enumerate(steps):
            canvas.box(2.6 * i, y, 2.6, 1, tint, words)
    return canvas


def cluster_copies() -> Canvas:
    """Each cluster has a whole R, spread over its blocks' registers. Only blocks of one cluster exchange their h."""
    canvas = Canvas(13, 5.6)
    for cluster in range(2):
        left = 6.8 * cluster
        canvas.text(left + 3.1, 0.4, f"sequences {8 * cluster} to {8 * cluster + 7}")
        canvas.box(left, 1, 6.2, 4.6, "frame")
        for block in range(3):
            x = left + 0.2 + 2 * block
            canvas.box(x, 1.3, 1.8, 1.2, TINTS[block], "⅓ R")
            canvas.grid(x, 4.2, blank(1, 3), lambda row, part: TINTS[part], cell=0.6)
            canvas.text(x + 0.9, 5.2, "h")
            for peer in range(3):
                canvas.line([(x + 0.9, 2.5), (left + 0.5 + 2 * peer + 0.6 * block, 4.2)])
    return canvas


def whole_cells() -> Canvas:
    """A warp's four tiles of sums, each of 16 sequences by 8 units. Lane 0 has the same four tinted places in every gate's."""
    canvas = Canvas(13, 5.9)
    for gate, name in enumerate("ifgo"):
        x = 3.4 * gate
        canvas.grid(x, 1, blank(16, 8), title=f"gate {name}", cell=0.3)
        for sequence in (0, 8):
            canvas.box(x, 1 + 0.3 * sequence, 0.6, 0.3, TINTS[gate])
    return canvas


def overlapped_steps() -> Canvas:
    """Three launches over time. Each fills its ring with R while the one before still runs, and waits only for h."""
    canvas = Canvas(13, 3.6)
    for step in range(3):
        start = 3.2 * step
        spans = [(start, 1.4, "orange", "R"), (start + 1.4, 1.5, "blue", "R h"), (start + 2.9, 1.7, "green", "gates")]
        canvas.timeline(1.9, 1.3 * step, f"step {step}", spans)
    return canvas
