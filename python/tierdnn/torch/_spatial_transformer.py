"""The spatial transformer. It is PyTorch's with align_corners=True, which must be given since its default is False."""

from collections.abc import Sequence

import torch
from torch import Tensor

import tierdnn
from tierdnn.torch._operators import Call, Gradients, gradient, operator, result_for

__all__ = ["affine_grid", "grid_sample"]


@operator(lambda theta, size: theta.new_empty(theta.shape[0], *size, 2), autocast="float32")
def _affine_grid(theta: Tensor, size: Sequence[int]) -> Tensor:
    return tierdnn.affine_grid(theta, size)


@operator(lambda dgrid: dgrid.new_empty(dgrid.shape[0], 2, 3))
def _affine_grid_backward(dgrid: Tensor) -> Tensor:
    return tierdnn.affine_grid_backward(dgrid)


@gradient(_affine_grid)
def _affine_grid_gradient(call: Call, dgrid: Tensor) -> Gradients:
    return {"theta": _affine_grid_backward(dgrid)}


@gradient(_affine_grid_backward)
def _backward_gradient(call: Call, theta: Tensor) -> Gradients:
    return {"dgrid": _affine_grid(theta, call.shapes["dgrid"][1:3])}


@operator(lambda x, grid: result_for(x, [*x.shape[:2], *grid.shape[1:3]]), autocast="float32")
def _sample(x: Tensor, grid: Tensor) -> Tensor:
    return tierdnn.sample(x, grid)


@operator(lambda x, grid, dy: (result_for(x), grid.new_empty(grid.shape)))
def _sample_backward(x: Tensor, grid: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    return tierdnn.sample_backward(x, grid, dy, deterministic=torch.are_deterministic_algorithms_enabled())


@gradient(_sample, keep=("x", "grid"))
def _sample_gradient(call: Call, dy: Tensor) -> Gradients:
    return dict(zip(("x", "grid"), _sample_backward(call.x, call.grid, dy)))


def _require_aligned(align_corners: bool) -> None:
    if not align_corners:
        raise ValueError("TierDNN's spatial transformer has only align_corners=True")


def affine_grid(theta: Tensor, size: Sequence[int], *, align_corners: bool) -> Tensor:
    _require_aligned(align_corners)
    return _affine_grid(theta, size[2:])


def grid_sample(input: Tensor, grid: Tensor, *, align_corners: bool) -> Tensor:
    """It is bilinear, with zeros outside the image."""
    _require_aligned(align_corners)
    return _sample(input, grid)
