"""What a convolution or a matmul does to each sum before it stores it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tierdnn._activation import Activation

Step: TypeAlias = Activation | tuple[Literal["add", "multiply"], Any]
"""An activation, or an array to add or multiply by, which broadcasts as in NumPy."""


def steps(addends: Sequence[Any], activation: Activation | None, then: Sequence[Step]) -> list[Step]:
    found: list[Step] = [("add", addend) for addend in addends if addend is not None]
    if activation is not None:
        found.append(activation)
    if isinstance(then, str):
        raise TypeError(f"then is {then!r}, but must be a list of steps")
    return [*found, *then]
