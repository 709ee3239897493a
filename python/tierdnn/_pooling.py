"""Pooling, over one to three spatial axes."""

from typing import Literal, TypeAlias

from tierdnn import _native
from tierdnn._arrays import Array, PerAxis

__all__ = ["pooling", "pooling_backward"]

PoolingMode: TypeAlias = Literal["max", "mean", "mean_padded"]


def pooling(
    x: Array,
    window: PerAxis = 2,
    mode: PoolingMode = "max",
    *,
    pad: PerAxis = 0,
    stride: PerAxis | None = None,
    ceil: bool = False,
) -> Array:
    """Each window's maximum or mean. Only `mean_padded` counts the padding among its cells.

    The stride is the window, unless it is given. With `ceil`, a last window may overhang.
    """
    return _native.pooling(x, mode, window, pad, stride, bool(ceil))


def pooling_backward(
    x: Array,
    dy: Array,
    window: PerAxis = 2,
    mode: PoolingMode = "max",
    *,
    pad: PerAxis = 0,
    stride: PerAxis | None = None,
    ceil: bool = False,
) -> Array:
    """The gradient for x."""
    return _native.pooling_backward(x, dy, mode, window, pad, stride, bool(ceil))
