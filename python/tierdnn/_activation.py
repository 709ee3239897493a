"""Activation."""

from typing import Literal, TypeAlias

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["activation", "activation_backward"]

Function: TypeAlias = Literal[
    "identity", "relu", "clipped_relu", "elu", "sigmoid", "tanh", "swish", "gelu", "gelu_tanh"
]
Activation: TypeAlias = Function | tuple[Function, float]
"""A function, or a function and its coefficient."""


# [function]
def activation(x: Array, function: Function, coefficient: float = 1) -> Array:
    """`f(x)`. The coefficient is clipped ReLU's ceiling, ELU's depth or swish's slope."""
    return _native.activation(x, (function, coefficient))
    # [function]


def activation_backward(x: Array, y: Array, dy: Array, function: Function, coefficient: float = 1) -> Array:
    """`dy * f'(x)`, where y is the forward pass's result."""
    return _native.activation_backward(x, y, dy, (function, coefficient))
