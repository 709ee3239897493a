"""Normalisations that multiply x by `(k + a * mean square) ** -b`, where the mean is over a window."""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["divisive_norm", "divisive_norm_backward", "lrn", "lrn_backward"]


def lrn(x: Array, window: int = 5, *, a: float = 1e-4, b: float = 0.75, k: float = 2) -> Array:
    """Local response normalisation, whose window runs across channels."""
    return _native.lrn(x, window, a, b, k)


def lrn_backward(x: Array, dy: Array, window: int = 5, *, a: float = 1e-4, b: float = 0.75, k: float = 2) -> Array:
    """The gradient for x."""
    return _native.lrn_backward(x, dy, window, a, b, k)


def divisive_norm(
    x: Array, window: int = 5, *, means: Array | None = None, a: float = 1e-4, b: float = 0.75, k: float = 2
) -> Array:
    """Divisive normalisation, whose window runs across space. The means have x's shape, and are 0 unless given."""
    return _native.divisive_norm(x, means, window, a, b, k)


def divisive_norm_backward(
    x: Array, dy: Array, window: int = 5, *, means: Array | None = None, a: float = 1e-4, b: float = 0.75, k: float = 2
) -> tuple[Array, Array | None]:
    """The gradients for x and, if they were given, for the means."""
    return _native.divisive_norm_backward(x, means, dy, window, a, b, k)
