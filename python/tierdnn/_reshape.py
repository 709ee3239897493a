"""Moving the cells of images, which are N x C x H x W. A size is a height and a width."""

from typing import Literal, TypeAlias

from tierdnn import _native
from tierdnn._arrays import Array, PerAxis

__all__ = ["batch_to_space", "resize", "resize_backward", "space_to_batch", "spread", "spread_backward"]

Interpolation: TypeAlias = Literal["nearest", "bilinear"]


def resize(x: Array, size: PerAxis, mode: Interpolation = "bilinear") -> Array:
    """Resizes each channel. The two images' outer edges are aligned."""
    return _native.resize(x, size, mode, False)


def resize_backward(dy: Array, x_size: PerAxis, mode: Interpolation = "bilinear") -> Array:
    """The gradient for x."""
    return _native.resize(dy, x_size, mode, True)


def space_to_batch(x: Array, window: PerAxis, stride: PerAxis) -> Array:
    """Cuts each image into windows, and stacks them. It is the backward pass of `batch_to_space`."""
    return _native.space_to_batch(x, window, stride)


def batch_to_space(x: Array, size: PerAxis, stride: PerAxis) -> Array:
    """Puts windows back into images of that size, and sums their overlaps. It is `space_to_batch`'s backward pass."""
    return _native.batch_to_space(x, size, stride)


def spread(x: Array, size: PerAxis, stride: PerAxis) -> Array:
    """Puts x's cells `stride` apart, in images of that size that are otherwise 0."""
    return _native.spread(x, size, stride, False)


def spread_backward(dy: Array, x_size: PerAxis, stride: PerAxis) -> Array:
    """The gradient for x, which gathers those cells."""
    return _native.spread(dy, x_size, stride, True)
