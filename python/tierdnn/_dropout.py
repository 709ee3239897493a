"""Dropout."""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["dropout", "dropout_backward"]


def dropout(x: Array, rate: float, seed: int | Array) -> tuple[Array, Array]:
    """Drops that share of x, and scales the rest by `1 / (1 - rate)`. Returns y, and the mask with a bit for each.

    A whole number gives the same mask every time, and on a GPU the call waits to upload it. An array of two int64, a
    seed and a count, gives a series of masks: each call advances the count in place, even in a CUDA graph.
    """
    return _native.dropout(x, rate, seed)


def dropout_backward(dy: Array, mask: Array, rate: float) -> Array:
    """The gradient for x."""
    return _native.dropout_backward(dy, mask, rate)
