"""What the transformer's operators ask of PyTorch's state, so that each does no more than its caller needs.

Such an operator takes a last argument `training`. Without it, the results that only the gradient reads are empty.
"""

import torch
from torch import Tensor


def wants_gradient(*inputs: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in inputs)


def or_empty(result: Tensor | None, like: Tensor) -> Tensor:
    """An operator cannot return None."""
    return like.new_empty(0) if result is None else result


def wide_type(x: Tensor) -> torch.dtype:
    return torch.float64 if x.dtype == torch.float64 else torch.float32


def written_out(dy: Tensor) -> Tensor:
    """A sum's gradient is one element with strides of 0, and the fast rungs want whole rows."""
    return dy.contiguous() if 0 in dy.stride() else dy


def allows_tf32(x: Tensor) -> bool:
    if not x.is_cuda or x.dtype != torch.float32:
        return False
    # Since PyTorch 2.9, the old switch cannot be read once the new one has been set.
    precision = getattr(torch.backends.cuda.matmul, "fp32_precision", None)
    return precision == "tf32" if precision else torch.backends.cuda.matmul.allow_tf32
