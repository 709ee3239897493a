"""Recurrent networks. The library's weights are one array, which each call joins from the module's parameters."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

import tierdnn
from tierdnn import _native, _settings
from tierdnn._arrays import name_of_type
from tierdnn.torch._convert import replaces
from tierdnn.torch._dropout import draw_seed
from tierdnn.torch._operators import Call, Gradients, gradient, operator

__all__ = ["GRU", "LSTM", "RNN"]

Numbers = Sequence[int]
Four = tuple[Tensor, Tensor, Tensor, Tensor]


def _network(x: Tensor, cell: str, sizes: Numbers, rate: float) -> tierdnn.Network:
    """An operator cannot take a Network, so `sizes` holds its numbers."""
    inputs, hidden, layers, bidirectional, projection, has_bias = map(int, sizes)
    bias, tf32 = "both" if has_bias else "none", x.is_cuda and torch.backends.cudnn.allow_tf32
    return tierdnn.Network(cell, inputs, hidden, layers, bidirectional, projection, bias, dropout=rate, allow_tf32=tf32)


def _empty_states(x: Tensor, net: tierdnn.Network) -> tuple[Tensor, Tensor]:
    leading = ((1 + net.bidirectional) * net.layers, x.shape[1])
    c = x.new_empty(*leading, net.hidden) if net.cell == "lstm" else x.new_empty(0)
    return x.new_empty(*leading, net.projection or net.hidden), c


def _or_empty(like: Tensor, results: Sequence[Tensor | None]) -> Four:
    return tuple(like.new_empty(0) if result is None else result for result in results)


def _fake(x: Tensor, w: Tensor, *rest: Any) -> Four:
    *_, cell, sizes, rate, _, training = rest
    net = _network(x, cell, sizes, rate)
    h, c = _empty_states(x, net)
    kept = 0
    if training:
        shape = [int(size) for size in x.shape]
        kept = _native.reserve_elements(_settings.current_handle(), net, name_of_type(x.dtype), shape)
    return x.new_empty(*x.shape[:2], (1 + net.bidirectional) * h.shape[2]), h, c, x.new_empty(kept)


@operator(_fake, autocast="lower")
def _recurrent(
    x: Tensor,
    w: Tensor,
    hx: Tensor | None,
    cx: Tensor | None,
    seed: Tensor | None,
    cell: str,
    sizes: Numbers,
    rate: float,
    lengths: Numbers,
    training: bool,
) -> Four:
    net, states = _network(x, cell, sizes, rate), 0 if seed is None else seed.clone()
    return _or_empty(x, tierdnn.recurrent(x, w, net, hx, cx, lengths=lengths, training=training, seed=states))


def _fake_backward(w: Tensor, dy: Tensor, *rest: Any) -> Four:
    net = _network(dy, *rest[3:6])
    return dy.new_empty(*dy.shape[:2], net.inputs), w.new_empty(w.shape), *_empty_states(dy, net)


@operator(_fake_backward)
def _recurrent_backward(
    w: Tensor,
    dy: Tensor,
    reserve: Tensor,
    dhy: Tensor | None,
    dcy: Tensor | None,
    cell: str,
    sizes: Numbers,
    rate: float,
    lengths: Numbers,
) -> Four:
    net = _network(dy, cell, sizes, rate)
    return _or_empty(dy, tierdnn.recurrent_backward(w, dy, reserve, net, dhy, dcy, lengths=lengths))


@gradient(_recurrent, keep=("w", "reserve"), results=("y", "hy", "cy", "reserve"), differentiable=3)
def _recurrent_gradient(call: Call, dy: Tensor | None, dhy: Tensor | None, dcy: Tensor | None) -> Gradients:
    dy = call.w.new_zeros(call.shapes["y"]) if dy is None else dy
    dcy = dcy if call.cell == "lstm" else None
    found = _recurrent_backward(call.w, dy, call.reserve, dhy, dcy, call.cell, call.sizes, call.rate, call.lengths)
    return dict(zip(("x", "w", "hx", "cx"), found))


class _Recurrent(nn.Module):
    def joined_weights(self) -> Tensor:
        """All matrices, and then all biases. Within each, PyTorch's order is cuDNN's."""
        names = sorted(self._flat_weights_names, key=lambda name: name.startswith("bias"))
        return torch.cat([getattr(self, name).reshape(-1) for name in names])

    def run(self, x: Tensor, states: Sequence[Tensor | None], lengths: Numbers = ()) -> tuple[Tensor, list[Tensor]]:
        """x is steps x batch x size."""
        w, rate = self.joined_weights(), self.dropout if self.training and self.num_layers > 1 else 0.0
        needs_gradient = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in (x, w, *states))
        sizes = [self.input_size, self.hidden_size, self.num_layers, int(self.bidirectional), self.proj_size]
        cell, seed = self.mode.removeprefix("RNN_").lower(), draw_seed(x) if rate else None
        y, *last, _ = _recurrent(
            x, w, states[0], states[1], seed, cell, [*sizes, int(self.bias)], rate, lengths, needs_gradient or rate > 0
        )
        return y, last[: 2 if cell == "lstm" else 1]

    def run_packed(self, packed: PackedSequence, states: Sequence[Tensor | None]) -> tuple[Any, list[Tensor]]:
        x, lengths = pad_packed_sequence(packed)
        y, last = self.run(x, states, lengths.tolist())
        if (order := packed.sorted_indices) is not None:
            y, lengths = y.index_select(1, order), lengths[order.cpu()]
        return PackedSequence(pack_padded_sequence(y, lengths).data, *packed[1:]), last

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        states = hx if isinstance(hx, (tuple, list)) else (hx, None)
        if isinstance(input, PackedSequence):
            y, last = self.run_packed(input, states)
        elif input.dim() == 2:
            y, last = self.run(input.unsqueeze(1), [None if state is None else state.unsqueeze(1) for state in states])
            y, last = y.squeeze(1), [state.squeeze(1) for state in last]
        elif self.batch_first:
            y, last = self.run(input.transpose(0, 1), states)
            y = y.transpose(0, 1)
        else:
            y, last = self.run(input, states)
        return y, tuple(last) if len(last) == 2 else last[0]

    def flatten_parameters(self) -> None:
        """That is for NVIDIA's library."""


@replaces(nn.RNN)
class RNN(_Recurrent, nn.RNN): ...


@replaces(nn.LSTM)
class LSTM(_Recurrent, nn.LSTM): ...


@replaces(nn.GRU)
class GRU(_Recurrent, nn.GRU): ...
