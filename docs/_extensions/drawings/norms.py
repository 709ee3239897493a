"""Pictures of batch normalisation and layer normalisation."""

from drawings.canvas import TINTS, Canvas, blank, tint_if


def welford_merge() -> Canvas:
    """The sets 1, 3 and 7, 9 each have M₂ = 2. Each mean is 3 from the joint one, so M₂ = 2 + 2 + 4 · 3² = 40."""
    canvas = Canvas(13, 4.8)

    def place(value: float) -> float:
        return 1.3 * value

    for tint, name, values in (("blue", "a", (1, 3)), ("orange", "b", (7, 9))):
        mean = sum(values) / 2
        canvas.box(place(mean) - 2, 1, 4, 1.4, tint)
        canvas.text(place(mean), 0.4, f"mean of {name}: {mean:g}")
        canvas.line([(place(mean), 0.8), (place(mean), 3.4)])
        canvas.arrow((place(mean), 3.1), (place(5), 3.1))
        for value in values:
            canvas.dot(place(value), 2)
            canvas.text(place(value), 1.45, value)
    canvas.line([(0, 2), (13, 2)])
    canvas.line([(place(5), 1), (place(5), 3.8)], "frame")
    canvas.text(place(5), 4.3, "joint mean: 5")
    return canvas


def channel_layouts() -> Canvas:
    """Memory, with each value's channel, for an image of four channels of four pixels. The frame is one vector."""
    canvas = Canvas(12.8, 4.2)
    for y, title, channels in ((1, "NCHW", [i // 4 for i in range(16)]), (3.4, "NHWC", [i % 4 for i in range(16)])):
        canvas.grid(0, y, [channels], lambda row, i: TINTS[channels[i]], title, 0.8)
        canvas.box(0, y, 3.2, 0.8, "frame")
    return canvas


def pixel_shares() -> Canvas:
    """NHWC, with a pixel in each row. Three blocks leave a state for every channel, and each channel's are combined."""
    canvas = Canvas(13, 5.8)
    canvas.grid(2.2, 1, blank(6, 4), lambda pixel, c: TINTS[pixel // 2], "channels", 0.8)
    canvas.grid(7.4, 2.2, blank(3, 4), lambda block, c: TINTS[block], "states", 0.8)
    for block in range(3):
        canvas.text(2, 1.8 + 1.6 * block, f"block {block}", "right")
        canvas.arrow((5.5, 1.8 + 1.6 * block), (7.3, 2.6 + 0.8 * block))
    canvas.box(9.8, 2.2, 0.8, 2.4, "frame")
    canvas.arrow((10.7, 3.4), (11.6, 3.4))
    canvas.text(11.8, 3.4, "μ, σ²", "left")
    return canvas


def slab_rounds() -> Canvas:
    """In each round, all blocks load a slab of channels, meet at a barrier, and write it from their shared memory."""
    canvas = Canvas(13, 6.8)
    for slab in range(4):
        for block in range(3):
            canvas.box(2.6 + 2.6 * slab, 1 + block, 2.6, 1, TINTS[slab], f"block {block}")
        canvas.text(3.9 + 2.6 * slab, 0.5, f"slab {slab}")
        canvas.box(2.6 + 2.6 * slab, 5, 1.3, 0.9, TINTS[slab], "read")
        canvas.box(3.9 + 2.6 * slab, 5, 1.3, 0.9, TINTS[slab], "write")
        canvas.line([(3.9 + 2.6 * slab, 4.7), (3.9 + 2.6 * slab, 6.2)], "frame")
        canvas.text(3.9 + 2.6 * slab, 6.5, "barrier", "small")
    canvas.text(2.4, 2.5, "pixels", "right")
    canvas.text(2.4, 5.45, "time", "right")
    return canvas


def resident_factors() -> Canvas:
    """NHWC, with a pixel in each row. A thread's vectors, in the frame, all take the same four channels' factors."""
    canvas = Canvas(12, 6)
    canvas.grid(3.6, 1, [list(range(8))], lambda row, c: TINTS[c // 4], "channels", 0.8)
    canvas.grid(3.6, 2.7, blank(4, 8), lambda pixel, c: TINTS[c // 4], cell=0.8)
    canvas.text(3.4, 1.4, "factors", "right")
    for step in range(4):
        canvas.text(3.4, 3.1 + 0.8 * step, f"step {step}", "right small")
    for thread in range(2):
        canvas.arrow((5.2 + 3.2 * thread, 1.9), (5.2 + 3.2 * thread, 2.6))
    canvas.box(3.6, 2.7, 3.2, 3.2, "frame")
    return canvas


def flat_vectors() -> Canvas:
    """Feature maps of five floats, with each value's channel. The frames are vectors, and none lies in more than two maps."""
    canvas = Canvas(12.8, 1)
    canvas.grid(0, 0.1, [[i // 5 for i in range(16)]], lambda row, i: TINTS[i // 5], cell=0.8)
    for vector in range(4):
        canvas.box(3.2 * vector, 0.1, 3.2, 0.8, "frame")
    return canvas


def norm_axes() -> Canvas:
    """A row is a token, and a column a channel. The tinted values share their statistics, and the framed ones a weight."""
    canvas = Canvas(12, 5)
    canvas.grid(0, 1, blank(4, 5), lambda row, column: tint_if(column == 1), "batch norm")
    canvas.grid(7, 1, blank(4, 5), lambda row, column: tint_if(row == 2), "layer norm")
    for x in (1, 8):
        canvas.box(x, 1, 1, 4, "frame")
    return canvas


def sums_both_ways() -> Canvas:
    """Every element has terms in two sums along its row, which dx needs, and in two down its column."""
    canvas = Canvas(12, 6.8)
    tints = {(True, True): "green", (True, False): "blue", (False, True): "orange", (False, False): ""}
    canvas.grid(0, 1, blank(4, 6), lambda row, column: tints[row == 1, column == 3], "x and dy")
    canvas.arrow((6.1, 2.5), (7.2, 2.5))
    canvas.box(7.3, 2, 4.7, 1, "blue", "two means, for dx")
    canvas.arrow((3.5, 5.1), (3.5, 5.7))
    canvas.box(2, 5.8, 3, 1, "orange", "dw, db")
    return canvas


def row_teams() -> Canvas:
    """Two teams of four threads. A cell is a vector, with the threadIdx.x that takes it, and the frame is one step."""
    canvas = Canvas(13, 2)
    canvas.grid(3.4, 0.2, [[i % 4 for i in range(12)]] * 2, lambda row, i: TINTS[row], cell=0.8)
    for row in range(2):
        canvas.text(3.2, 0.6 + 0.8 * row, f"threadIdx.y = {row}", "right small")
    canvas.box(3.4, 0.2, 3.2, 1.6, "frame")
    return canvas


def waits_for_a_row() -> Canvas:
    """A thread's three vectors over time. Blue is a wait for global memory, orange for a cache, and green is arithmetic."""
    canvas = Canvas(13, 4.2)
    canvas.text(2, 1.35, "team", "right")
    x = 2.2
    for name, tint, wait in (("mean", "blue", 1.8), ("variance", "orange", 0.5), ("outputs", "orange", 0.5)):
        canvas.text(x + 1.5 * (wait + 0.25), 0.5, name, "small")
        for _ in range(3):
            canvas.box(x, 1, wait, 0.7, tint)
            canvas.box(x + wait, 1, 0.25, 0.7, "green")
            x += wait + 0.25
    canvas.text(2, 3.35, "on_chip", "right")
    for i in range(3):
        canvas.box(2.2 + 0.1 * i, 2.6 + 0.5 * i, 1.8, 0.5, "blue")
    canvas.grid(4.2, 3, blank(1, 3), lambda row, i: "green", cell=0.75)
    return canvas


def short_rows() -> Canvas:
    """A warp's 32 lanes, on rows of 16 vectors. Each colour is a row."""
    canvas = Canvas(12.8, 3.4)
    canvas.grid(0, 1, blank(1, 32), lambda row, lane: tint_if(lane < 16), "on_chip: a vector each, or none", 0.4)
    canvas.grid(0, 3, blank(1, 32), lambda row, lane: TINTS[lane // 8], "short_rows: two vectors each", 0.4)
    return canvas


def rows_in_turn() -> Canvas:
    """Three blocks on one SM, over time. Each loads, sums and stores, and they drift apart, so memory always has work."""
    canvas = Canvas(13, 3.6)
    phases = [("blue", "load"), ("green", "sums"), ("orange", "store")]
    for block in range(3):
        spans = [(1.8 * i, 1.8, *phases[(i - block) % 3]) for i in range(6)]
        canvas.timeline(2.2, 1.3 * block, f"block {block}", spans)
    return canvas


def partial_gradients() -> Canvas:
    """Three blocks deal out the rows. A thread goes down one column of its block's rows, and leaves one sum."""
    canvas = Canvas(13, 5.8)
    canvas.grid(0, 1, blank(6, 4), lambda row, column: TINTS[row % 3], "x and dy", 0.8)
    canvas.grid(4.9, 2.2, blank(3, 4), lambda row, column: TINTS[row], "partial gradients", 0.8)
    canvas.grid(9.8, 3, blank(1, 4), lambda row, column: "grey", "dw or db", 0.8)
    for x, y, rows in ((0.8, 1, 6), (5.7, 2.2, 3), (10.6, 3, 1)):
        canvas.box(x, y, 0.8, 0.8 * rows, "frame")
    for x in (3.5, 8.4):
        canvas.arrow((x, 3.4), (x + 1.1, 3.4))
    return canvas


def persistent_teams() -> Canvas:
    """One team of four threads takes every third row. A row's sums are used at once, and the columns' stay to the end."""
    canvas = Canvas(12, 7.4)
    canvas.grid(
        3,
        0,
        [range(4) if row % 3 == 0 else [""] * 4 for row in range(7)],
        lambda row, i: tint_if(row % 3 == 0),
        cell=0.8,
    )
    for turn in range(3):
        y = 0.4 + 2.4 * turn
        canvas.text(2.8, y, f"turn {turn}", "right")
        canvas.arrow((6.3, y), (7.3, y))
        canvas.text(7.5, y, "this row's dx", "left")
    for column in range(4):
        canvas.arrow((3.4 + 0.8 * column, 5.7), (3.4 + 0.8 * column, 6.5))
    canvas.grid(3, 6.6, [range(4)], lambda row, i: "orange", cell=0.8)
    canvas.text(6.5, 7, "dw, db, in registers", "left")
    return canvas


def reuse_distance() -> Canvas:
    """The order in which four rows are read. A cache that holds only one row serves every second reading of the lower order."""
    canvas = Canvas(12, 2.6)
    for y, name, rows in ((0, "two_pass", [0, 1, 2, 3, 3, 2, 1, 0]), (1.6, "shared_sums", [0, 0, 1, 1, 2, 2, 3, 3])):
        canvas.timeline(4, y, name, [(i, 1, TINTS[row], row) for i, row in enumerate(rows)])
    return canvas
