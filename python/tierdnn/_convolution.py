"""Convolution, over one to three spatial axes. x is N x C x ..., and w is K x C / groups x ..."""

from collections.abc import Sequence
from typing import Any

from tierdnn import _native
from tierdnn._activation import Activation
from tierdnn._arrays import Array, PerAxis, name_of_type
from tierdnn._epilogue import Step, steps

__all__ = [
    "convolution",
    "convolution_backward_bias",
    "convolution_backward_data",
    "convolution_backward_filter",
    "im2col",
]


def convolution(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    pad: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    pad_end: PerAxis | None = None,
    flip: bool = False,
    allow_tf32: bool = False,
    residual: Array | None = None,
    activation: Activation | None = None,
    then: Sequence[Step] = (),
    dtype: Any = None,
) -> Array:
    """`then(activation(x * w + bias + residual))`, rounded once to `dtype`.

    It is the cross-correlation that networks use, or with `flip` a true convolution. `pad_end` gives the zeros after
    the image, if they differ from those before it.
    """
    options = (pad, stride, dilation, groups, flip, allow_tf32, pad_end)
    return _native.convolution(x, w, bias, steps(None, residual, activation, then), name_of_type(dtype), options)


def convolution_backward_data(
    w: Array,
    dy: Array,
    x_shape: Sequence[int],
    *,
    pad: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    pad_end: PerAxis | None = None,
    flip: bool = False,
    allow_tf32: bool = False,
) -> Array:
    """The gradient for x, which is also a transposed convolution of dy."""
    options = (pad, stride, dilation, groups, flip, allow_tf32, pad_end)
    return _native.convolution_backward_data(w, dy, x_shape, options)


def convolution_backward_filter(
    x: Array,
    dy: Array,
    w_shape: Sequence[int],
    *,
    pad: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    pad_end: PerAxis | None = None,
    flip: bool = False,
    allow_tf32: bool = False,
) -> Array:
    """The gradient for w."""
    options = (pad, stride, dilation, groups, flip, allow_tf32, pad_end)
    return _native.convolution_backward_filter(x, dy, w_shape, options)


def convolution_backward_bias(dy: Array) -> Array:
    """The gradient for the bias: the sum of each channel of dy."""
    return _native.convolution_backward_bias(dy)


def im2col(x: Array, window: PerAxis, *, pad: PerAxis = 0, stride: PerAxis = 1, dilation: PerAxis = 1) -> Array:
    """Unrolls x into a matrix, with a row for each channel and tap, and a column for each output cell."""
    return _native.im2col(x, window, (pad, stride, dilation, 1, False, False, None))
