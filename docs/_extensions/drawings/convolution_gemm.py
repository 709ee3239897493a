"""Pictures of convolution as a GEMM: where the im2col matrix lies, and how each loader finds its tiles."""

from drawings.canvas import TINTS, Canvas, blank, tint_if


def conv_explicit() -> Canvas:
    """The three steps for our layer, with areas to scale. The matrix is nine times as large as x."""
    canvas = Canvas(13, 6.6)
    canvas.box(0, 2.7, 2, 0.7, "blue", "x")
    canvas.box(3.7, 0, 2, 6.3, "blue", "X")
    canvas.box(7.4, 2.7, 2, 0.7, "green", "WX")
    canvas.box(11, 2.7, 2, 0.7, "green", "y")
    for start, end, name in ((2, 3.7, "im2col"), (5.7, 7.4, "GEMM"), (9.4, 11, "store")):
        canvas.arrow((start + 0.1, 3.05), (end - 0.1, 3.05))
        canvas.text((start + end) / 2, 2.4, name, "small")
    return canvas


def conv_pointwise() -> Canvas:
    """Two images of four pixels, with three channels. A row is a run of memory, and a frame is one matrix."""
    canvas = Canvas(10.4, 6.7)
    canvas.grid(0, 1, [["c0", "c1", "c2"]] * 8, lambda pixel, c: TINTS[pixel // 4], "NHWC", 0.7)
    canvas.box(0, 1, 2.1, 5.6, "frame")
    for n in range(2):
        top = 1 + 2.8 * n
        canvas.grid(5, top, [[f"c{c}"] * 4 for c in range(3)], lambda c, pixel: TINTS[n], tint_if(n == 0, "NCHW"), 0.7)
        canvas.box(5, top, 2.8, 2.1, "frame")
        canvas.text(8.1, top + 1.05, f"image {n}", "left")
    return canvas


def conv_implicit() -> Canvas:
    """Only the framed tile of A ever exists. An entry's row names a window, and its column a tap: together, a pixel."""
    canvas = Canvas(12.4, 6.2)
    canvas.grid(2.4, 1, blank(7, 6), lambda m, k: "green" if (m, k) == (3, 4) else "faint", cell=0.7)
    canvas.box(4.5, 2.4, 2.1, 2.1, "frame")
    canvas.text(2.2, 3.45, "window", "right")
    canvas.text(5.55, 0.55, "tap")
    canvas.text(2.75, 0.55, "A")
    canvas.grid(8.7, 1.7, blank(5, 5), lambda h, w: tint_if(1 <= h < 4 and 1 <= w < 4), "x", 0.7)
    canvas.box(10.8, 3.1, 0.7, 0.7, "green")
    canvas.arrow((11.15, 3.45), (5.55, 3.45))
    return canvas


def conv_loader() -> Canvas:
    """Five windows, at the tap to their upper right. Each row of the tile is one pixel's channels, or zeros."""
    canvas = Canvas(13, 5.9)
    windows = {(0, 2): "a", (0, 3): "b", (1, 0): "c", (1, 1): "d", (1, 2): "e"}  # By their middle pixels.
    pixels = {(p - 1, q + 1): name for (p, q), name in windows.items()}
    for h in range(-1, 5):
        for w in range(-1, 5):
            is_padding = not (0 <= h < 4 and 0 <= w < 4)
            style = "grey" if is_padding else tint_if((h, w) in pixels)
            canvas.box(0.8 * (w + 1), 1 + 0.8 * (h + 1), 0.8, 0.8, style, pixels.get((h, w), ""))
    canvas.text(2.4, 0.55, "x, with its padding")
    canvas.text(5.6, 3.4, "→")
    canvas.text(10, 0.55, "8 vectors of 4 channels")
    for row, ((h, _), name) in enumerate(pixels.items()):
        canvas.text(6.8, 1.8 + 0.8 * row, name)
        canvas.grid(
            7.2, 1.45 + 0.8 * row, [[0 if h < 0 else ""] * 8], lambda m, k: "grey" if h < 0 else "blue", cell=0.7
        )
    return canvas


def conv_phases() -> Canvas:
    """The weight that joins each dy to each dx. Sorted by phase, the rows make two convolutions with stride 1."""
    canvas = Canvas(12.6, 6.9)
    for left, title, order in ((1.4, "as they lie", range(6)), (8.4, "by phase", (0, 2, 4, 1, 3, 5))):
        canvas.text(left + 1.8, 0.3, title)
        for p in range(4):
            canvas.text(left + 0.9 * p + 0.45, 1.05, f"dy{p}", "small")
        for row, h in enumerate(order):
            taps = [h + 1 - 2 * p for p in range(4)]
            names = [tint_if(0 <= r < 3, f"w{r}") for r in taps]
            canvas.text(left - 0.2, 1.85 + 0.9 * row, f"dx{h}", "right small")
            canvas.grid(left, 1.4 + 0.9 * row, [names], lambda _, p: tint_if(names[p] != "", TINTS[h % 2]), cell=0.9)
    canvas.text(6, 4.1, "→")
    return canvas


def conv_table() -> Canvas:
    """The window at an image's bottom left. The tap in its last row shares a bit with it, and so is not loaded."""
    canvas = Canvas(13, 4.8)
    canvas.grid(0, 1.5, blank(3, 3), lambda r, s: tint_if(r == 2 or s == 0, "grey"), "window")
    canvas.box(1, 3.5, 1, 1, "frame")
    canvas.text(7.9, 0.8, "columns")
    canvas.text(11.4, 0.8, "rows")
    for row, (name, column, down) in enumerate((("window", 0, 2), ("tap", 1, 2), ("AND", None, 2))):
        top = 1.3 + 1.15 * row
        canvas.text(6.2, top + 0.5, name, "right")
        for left, one in ((6.4, column), (9.9, down)):
            canvas.grid(left, top, [[int(bit == one) for bit in range(3)]], lambda _, bit: tint_if(bit == one))
    return canvas


def conv_step() -> Canvas:
    """K for our layer, as far as its second tap. A step is 128 bytes, so in half it has twice the channels."""
    canvas = Canvas(13, 3.6)
    for tap in range(2):
        canvas.text(4.4 + 5.6 * tap, 0.4, f"tap {tap}: 128 channels")
    for top, name, steps in ((1, "float", 4), (2.4, "half", 2)):
        length = 5.6 / steps
        canvas.timeline(1.6, top, name, [(i * length, length, TINTS[i // steps], i) for i in range(2 * steps)])
    return canvas


def conv_tma_walk() -> Canvas:
    """One load of ten windows, on images of 4 x 4. The frames are the range of corners. It reads one tap to the right."""
    canvas = Canvas(11.4, 12)
    corners = [(n, h, w) for n in range(2) for h in range(-1, 3) for w in range(-1, 3)][10:20]
    for top, what, offset in ((1, "corners", 0), (7, "pixels", 1)):
        rows = {(n, h, w + offset): row for row, (n, h, w) in enumerate(corners)}
        for n in range(2):
            left = 0.3 + 6 * n
            canvas.text(left + 2.4, top - 0.45, f"image {n}: {what}")
            for h in range(-1, 5):
                for w in range(-1, 5):
                    style = "grey" if not (0 <= h < 4 and 0 <= w < 4) else tint_if((n, h, w) in rows, TINTS[offset])
                    canvas.box(left + 0.8 * (w + 1), top + 0.8 * (h + 1), 0.8, 0.8, style, rows.get((n, h, w), ""))
            if offset == 0:
                canvas.box(left, top, 3.2, 3.2, "frame")
    return canvas


def conv_strip() -> Canvas:
    """Two rows of four pixels. Each tap reads the same strip from one place further on. The grey windows are spare."""
    canvas = Canvas(13, 5.4)
    strip = "0abcd0efgh0i"
    canvas.grid(2, 0.2, [list(strip)], lambda _, i: tint_if(strip[i] != "0"), cell=0.9)
    canvas.text(1.8, 0.65, "strip", "right")
    canvas.grid(
        2, 2.6, [list(strip[s : s + 10]) for s in range(3)], lambda s, q: "grey" if q % 5 == 4 else "green", cell=0.9
    )
    canvas.text(6.5, 2.1, "a column for each window")
    for s in range(3):
        canvas.text(1.8, 3.05 + 0.9 * s, f"tap {s}", "right")
    return canvas


def conv_overlap() -> Canvas:
    """A strip of pixels in shared memory, and the three blocks of B that one descriptor finds in it."""
    canvas = Canvas(11.2, 6.7)
    canvas.grid(0, 1, [[pixel] * 3 for pixel in range(8)], lambda pixel, c: "grey", "strip", 0.7)
    canvas.text(3.3, 3.8, "→")
    for s in range(3):
        canvas.grid(4.6 + 2.1 * s, 1.7, [[k + s] * 3 for k in range(6)], lambda k, c: TINTS[s], f"tap {s}", 0.7)
    return canvas


def conv_planar() -> Canvas:
    """The same tile of A from either layout. Each frame is a run of memory, which TMA makes a row of shared memory."""
    canvas = Canvas(12.4, 5.9)
    for left, title in ((1.8, "NHWC: K-major"), (8, "NCHW: M-major")):
        canvas.grid(left, 1, blank(6, 6), lambda m, k: "blue", title, 0.7)
        canvas.text(left + 2.1, 5.6, "channels", "small")
        canvas.text(left - 0.2, 3.1, "pixels", "right small")
    for run in range(6):
        canvas.box(1.8, 1 + 0.7 * run, 4.2, 0.7, "frame")
        canvas.box(8 + 0.7 * run, 1, 0.7, 4.2, "frame")
    return canvas


def reduce_scatter() -> Canvas:
    """Each block has a third of the sum of all eight pieces. It sends each to the owner, whose colour the piece has."""
    canvas = Canvas(13, 5.6)
    for rank in range(3):
        x = 4.5 * rank
        canvas.grid(x, 1, [range(8)], lambda row, piece: TINTS[piece % 3], f"rank {rank}", 0.5)
        for owner in range(3):
            canvas.line([(x + 2, 1.5), (4.5 * owner + 2, 3.4)])
        owned = range(rank, 8, 3)
        canvas.grid(x + 2 - len(owned) / 4, 3.4, [owned] * 3, lambda row, piece: TINTS[rank], cell=0.5)
        canvas.text(x + 2, 5.3, f"rank {rank} adds")
    return canvas
