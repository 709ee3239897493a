"""The sum of two tensors."""

import torch
from torch import Tensor

import tierdnn
from tierdnn.torch._operators import Call, Gradients, gradient, like_first, operator

__all__ = ["add"]


@operator(like_first)
def _add(a: Tensor, b: Tensor) -> Tensor:
    """b broadcasts to a."""
    return tierdnn.elementwise("add", a, b)


@gradient(_add)
def _add_gradient(call: Call, dy: Tensor) -> Gradients:
    return {"a": dy, "b": dy.sum_to_size(call.shapes["b"]) if "b" in call.needs else None}


def add(input: Tensor, other: Tensor) -> Tensor:
    shape, dtype = torch.broadcast_shapes(input.shape, other.shape), torch.promote_types(input.dtype, other.dtype)
    return _add(input.to(dtype).expand(shape), other.to(dtype))
