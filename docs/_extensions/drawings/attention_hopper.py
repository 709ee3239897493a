"""Drawings for attention's rungs on Hopper."""

from drawings.canvas import Canvas


def attention_ping_pong() -> Canvas:
    """Two consumers over time. In turn, one's products (blue) run during the other's softmax (orange)."""
    canvas = Canvas(21, 7)
    together = [(0, 2, "q k"), (2, 3, "softmax"), (5, 2, "p v"), (7, 2, "q k"), (9, 3, "softmax"), (12, 2, "p v")]
    turn = [(0, 1.5, "q k"), (1.5, 1.5, "p v"), (3, 3, "softmax")]
    in_turn = [(start + 6 * step, length, name) for step in range(2) for start, length, name in turn]
    for y, title, lag, work in ((0, "together", 0, together), (3.8, "in turn", 3, in_turn)):
        canvas.text(0, y + 0.3, title, "left")
        for consumer in range(2):
            canvas.text(3.6, y + 1.3 + 1.2 * consumer, f"consumer {consumer}", "right")
            for start, length, name in work:
                tint = "orange" if name == "softmax" else "blue"
                canvas.box(4 + start + lag * consumer, y + 0.8 + 1.2 * consumer, length, 1, tint, name)
    return canvas


def attention_turns() -> Canvas:
    """Under a causal mask, what each tile of keys does to each tile of dq. A block goes up a column."""
    canvas = Canvas(15, 6)
    for query in range(4):
        canvas.text(2.6, 1.6 + 1.2 * query, f"dq {query}", "right")
        canvas.text(4.4 + 2.8 * query, 0.5, f"keys {query}")
        for key in range(query + 1):
            tint, verb = (
                ("green", "finishes") if key == query else ("blue", "stores") if key == 0 else ("orange", "adds")
            )
            canvas.box(3 + 2.8 * key, 1 + 1.2 * query, 2.8, 1.2, tint, verb)
    return canvas
