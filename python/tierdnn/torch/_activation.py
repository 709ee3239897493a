"""Activations, under PyTorch's names."""

from torch import Tensor, nn

import tierdnn
from tierdnn.torch._convert import replaces
from tierdnn.torch._operators import Call, Gradients, gradient, in_place, like_first, operator

__all__ = ["ELU", "GELU", "ReLU", "ReLU6", "SiLU", "Sigmoid", "Tanh"]
__all__ += ["elu", "gelu", "relu", "relu6", "sigmoid", "silu", "tanh"]

FROM_RESULT = ("relu", "sigmoid", "tanh")  # Their slopes follow from y. The others' follow from x, and ELU's from both.


# [operator]
@operator(like_first)
def _activation(x: Tensor, function: str, coefficient: float) -> Tensor:
    return tierdnn.activation(x, function, coefficient)


@operator(like_first)
def _activation_backward(x: Tensor, y: Tensor, dy: Tensor, function: str, coefficient: float) -> Tensor:
    return tierdnn.activation_backward(x, y, dy, function, coefficient)


@gradient(_activation, keep=lambda given: ["y" if given["function"] in FROM_RESULT else "x"])
def _activation_gradient(call: Call, dy: Tensor) -> Gradients:
    x = call.y if call.function in FROM_RESULT else call.x
    y = _activation(x, "elu", call.coefficient) if call.function == "elu" else x
    return {"x": _activation_backward(x, y, dy, call.function, call.coefficient)}
    # [operator]


def _activate(x: Tensor, function: str, coefficient: float = 1, inplace: bool = False) -> Tensor:
    def activate(x: Tensor) -> Tensor:
        overwrites_kept = inplace and x.requires_grad and function not in FROM_RESULT
        return _activation(x.clone() if overwrites_kept else x, function, coefficient)

    return in_place(activate, x, inplace)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return _activate(input, "relu", inplace=inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return _activate(input, "clipped_relu", 6, inplace)


def elu(input: Tensor, alpha: float = 1, inplace: bool = False) -> Tensor:
    return _activate(input, "elu", alpha, inplace)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    return _activate(input, "swish", inplace=inplace)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate is {approximate!r}, but must be 'none' or 'tanh'")
    return _activate(input, "gelu_tanh" if approximate == "tanh" else "gelu")


def sigmoid(input: Tensor) -> Tensor:
    return _activate(input, "sigmoid")


def tanh(input: Tensor) -> Tensor:
    return _activate(input, "tanh")


# [module]
@replaces(nn.ReLU)
class ReLU(nn.ReLU):
    def forward(self, input: Tensor) -> Tensor:
        return relu(input, self.inplace)
        # [module]


@replaces(nn.ReLU6)
class ReLU6(nn.ReLU6):
    def forward(self, input: Tensor) -> Tensor:
        return relu6(input, self.inplace)


@replaces(nn.ELU)
class ELU(nn.ELU):
    def forward(self, input: Tensor) -> Tensor:
        return elu(input, self.alpha, self.inplace)


@replaces(nn.SiLU)
class SiLU(nn.SiLU):
    def forward(self, input: Tensor) -> Tensor:
        return silu(input, self.inplace)


@replaces(nn.GELU)
class GELU(nn.GELU):
    def forward(self, input: Tensor) -> Tensor:
        return gelu(input, self.approximate)


@replaces(nn.Sigmoid)
class Sigmoid(nn.Sigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return sigmoid(input)


@replaces(nn.Tanh)
class Tanh(nn.Tanh):
    def forward(self, input: Tensor) -> Tensor:
        return tanh(input)
