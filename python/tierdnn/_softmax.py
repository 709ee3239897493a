"""Softmax."""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["softmax", "softmax_backward"]


def softmax(x: Array, axis: int = -1, *, log: bool = False) -> Array:
    """`exp(x) / sum(exp(x))` along one axis, or its logarithm."""
    return _native.softmax(x, axis, bool(log))


def softmax_backward(y: Array, dy: Array, axis: int = -1, *, log: bool = False) -> Array:
    """The gradient for x, from the forward pass's result y."""
    return _native.softmax_backward(y, dy, axis, bool(log))
