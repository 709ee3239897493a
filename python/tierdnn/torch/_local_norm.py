"""Local response and divisive normalisation."""

from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, like_first, operator

__all__ = ["LocalResponseNorm", "divisive_norm", "local_response_norm"]


@operator(like_first)
def _lrn(x: Tensor, window: int, a: float, b: float, k: float) -> Tensor:
    return tierdnn.lrn(x, window, a=a, b=b, k=k)


@operator(like_first)
def _lrn_backward(x: Tensor, dy: Tensor, window: int, a: float, b: float, k: float) -> Tensor:
    return tierdnn.lrn_backward(x, dy, window, a=a, b=b, k=k)


@gradient(_lrn, keep=("x",))
def _lrn_gradient(call: Call, dy: Tensor) -> Gradients:
    return {"x": _lrn_backward(call.x, dy, call.window, call.a, call.b, call.k)}


@operator(lambda x, *_: x.new_empty(x.shape))
def _divisive_norm(x: Tensor, means: Tensor, window: int, a: float, b: float, k: float) -> Tensor:
    return tierdnn.divisive_norm(x, window, means=means, a=a, b=b, k=k)


@operator(lambda x, *_: (x.new_empty(x.shape), x.new_empty(x.shape)))
def _divisive_norm_backward(
    x: Tensor, means: Tensor, dy: Tensor, window: int, a: float, b: float, k: float
) -> tuple[Tensor, Tensor]:
    return tierdnn.divisive_norm_backward(x, dy, window, means=means, a=a, b=b, k=k)


@gradient(_divisive_norm, keep=("x", "means"))
def _divisive_norm_gradient(call: Call, dy: Tensor) -> Gradients:
    dx, dmeans = _divisive_norm_backward(call.x, call.means, dy, call.window, call.a, call.b, call.k)
    return {"x": dx, "means": dmeans}


def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> Tensor:
    if size % 2 == 0:  # PyTorch's even window reaches further back, and cuDNN's further ahead.
        return _lrn(input.flip(1), size, alpha, beta, k).flip(1)
    return _lrn(input, size, alpha, beta, k)


def divisive_norm(
    input: Tensor, size: int, means: Tensor | None = None, alpha: float = 1e-4, beta: float = 0.75, k: float = 1
) -> Tensor:
    """`tierdnn.divisive_norm`, which PyTorch lacks."""
    return _divisive_norm(input, input.new_zeros(input.shape) if means is None else means, size, alpha, beta, k)


@replaces(nn.LocalResponseNorm, lambda layer: layer.size <= 16 and layer.k >= 1e-5 and layer.beta >= 0.01)
class LocalResponseNorm(nn.LocalResponseNorm):
    def forward(self, input: Tensor) -> Tensor:
        return local_response_norm(input, self.size, self.alpha, self.beta, self.k)
