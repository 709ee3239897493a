"""Recurrent networks. Sequences are steps x batch x size, and states are (layers * directions) x batch x size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tierdnn import _native
from tierdnn._arrays import Array
from tierdnn._settings import current_handle

__all__ = ["Network", "recurrent", "recurrent_backward"]


@dataclass(frozen=True)
class Network:
    """A recurrent network's options. Its weights are one array, in cuDNN's order."""

    cell: Literal["relu", "tanh", "lstm", "gru"]
    inputs: int
    hidden: int
    layers: int = 1
    bidirectional: bool = False
    projection: int = 0
    bias: Literal["none", "input", "both", "recurrent"] = "both"
    batch_first: bool = False
    dropout: float = 0
    skip_input: bool = False
    clip: float = math.inf
    allow_tf32: bool = False

    def weight_count(self) -> int:
        """The length of w."""
        return _native.weight_count(current_handle(), self)


def recurrent(
    x: Array,
    w: Array,
    network: Network,
    hx: Array | None = None,
    cx: Array | None = None,
    *,
    lengths: Sequence[int] = (),
    training: bool = False,
    seed: int | Array = 0,
) -> tuple[Array, Array, Array | None, Array | None]:
    """Returns y, the last h, an LSTM's last c, and in training the reserve that the backward pass needs.

    An absent first state is 0, and so is y past a sequence's length. The seed is as in `dropout`.
    """
    return _native.recurrent(x, w, network, hx, cx, lengths, bool(training), network.dropout, seed)


def recurrent_backward(
    w: Array,
    dy: Array,
    reserve: Array,
    network: Network,
    dhy: Array | None = None,
    dcy: Array | None = None,
    *,
    lengths: Sequence[int] = (),
) -> tuple[Array, Array, Array, Array | None]:
    """The gradients for x, w, the first h, and an LSTM's first c."""
    return _native.recurrent_backward(w, dy, reserve, network, dhy, dcy, lengths, network.dropout)
