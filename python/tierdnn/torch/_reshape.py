"""Resizing, tiling and spreading. They come in pairs, of which each is the other's gradient."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

import tierdnn
from tierdnn._arrays import PerAxis
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, operator, per_axis, result_for

__all__ = ["Upsample", "batch_to_space", "resize", "space_to_batch", "spread"]

Numbers = Sequence[int]


def _resized(x: Tensor, size: Numbers, *_: Any) -> Tensor:
    return result_for(x, [*x.shape[:2], *size])


def _count_windows(image: Numbers, window: Numbers, stride: Numbers) -> int:
    down, across = ((max(size - each, 0) + step - 1) // step + 1 for size, each, step in zip(image, window, stride))
    return down * across


@operator(_resized)
def _resize(x: Tensor, size: Numbers, option: str) -> Tensor:
    return tierdnn.resize(x, size, option)


@operator(_resized)
def _resize_backward(x: Tensor, size: Numbers, option: str) -> Tensor:
    return tierdnn.resize_backward(x, size, option)


@operator(_resized)
def _spread(x: Tensor, size: Numbers, option: Numbers) -> Tensor:
    return tierdnn.spread(x, size, option)


@operator(_resized)
def _spread_backward(x: Tensor, size: Numbers, option: Numbers) -> Tensor:
    return tierdnn.spread_backward(x, size, option)


@operator(
    lambda x, size, step: result_for(x, [x.shape[0] * _count_windows(x.shape[2:], size, step), x.shape[1], *size])
)
def _space_to_batch(x: Tensor, size: Numbers, option: Numbers) -> Tensor:
    return tierdnn.space_to_batch(x, size, option)


@operator(
    lambda x, size, step: result_for(x, [x.shape[0] // _count_windows(size, x.shape[2:], step), x.shape[1], *size])
)
def _batch_to_space(x: Tensor, size: Numbers, option: Numbers) -> Tensor:
    return tierdnn.batch_to_space(x, size, option)


def _set_adjoint(op: Any, adjoint: Any) -> None:
    @gradient(op)
    def find(call: Call, dy: Tensor) -> Gradients:
        return {"x": adjoint(dy, call.shapes["x"][2:], call.option)}


for _first, _second in ((_resize, _resize_backward), (_spread, _spread_backward), (_space_to_batch, _batch_to_space)):
    _set_adjoint(_first, _second)
    _set_adjoint(_second, _first)


def resize(input: Tensor, size: PerAxis, mode: str = "bilinear") -> Tensor:
    """PyTorch's interpolate, in the modes that it calls bilinear and nearest-exact."""
    return _resize(input, per_axis(size, 2), mode)


def spread(input: Tensor, size: PerAxis, stride: PerAxis) -> Tensor:
    return _spread(input, per_axis(size, 2), per_axis(stride, 2))


def space_to_batch(input: Tensor, window: PerAxis, stride: PerAxis) -> Tensor:
    return _space_to_batch(input, per_axis(window, 2), per_axis(stride, 2))


def batch_to_space(input: Tensor, size: PerAxis, stride: PerAxis) -> Tensor:
    return _batch_to_space(input, per_axis(size, 2), per_axis(stride, 2))


def _matches_resize(layer: nn.Module) -> bool:
    """PyTorch's "nearest" and its fractional scales sample other points, but at whole scales they are the same."""
    is_whole = layer.size is None and all(scale and scale % 1 == 0 for scale in per_axis(layer.scale_factor, 2))
    is_exact = layer.mode in ("bilinear", "nearest-exact") and layer.size is not None
    return not layer.align_corners and (
        is_exact or (is_whole and layer.mode in ("bilinear", "nearest", "nearest-exact"))
    )


@replaces(nn.Upsample, _matches_resize)
class Upsample(nn.Upsample):
    def forward(self, input: Tensor) -> Tensor:
        if input.dim() != 4 or not _matches_resize(self):
            return super().forward(input)
        size = self.size or [size * int(scale) for size, scale in zip(input.shape[2:], per_axis(self.scale_factor, 2))]
        return resize(input, size, self.mode.removesuffix("-exact"))
