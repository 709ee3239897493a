"""The CTC loss. The forward pass makes the gradient too, and the backward pass only scales each sequence's."""

from typing import Any

import torch
from torch import Tensor

import tierdnn
from tierdnn.torch._operators import Call, Gradients, gradient, operator
from tierdnn.torch._training import wants_gradient, wide_type

__all__ = ["ctc_loss"]


def _fake(logits: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    training = rest[-1]
    return logits.new_empty(logits.shape[1], dtype=wide_type(logits)), logits.new_empty(logits.shape if training else 0)


@operator(_fake, autocast="float32")
def _ctc_loss(
    logits: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: int, training: bool
) -> tuple[Tensor, Tensor]:
    if training:
        return tierdnn.ctc_loss_with_gradient(logits, targets, input_lengths, target_lengths, blank=blank)
    return tierdnn.ctc_loss(logits, targets, input_lengths, target_lengths, blank=blank), logits.new_empty(0)


@operator(lambda logits, *_: logits.new_empty(logits.shape))
def _ctc_loss_backward(logits: Tensor, slopes: Tensor, dcosts: Tensor) -> Tensor:
    """The logits are not read. With them a second derivative is refused, where it would silently be 0."""
    return tierdnn.elementwise("multiply", slopes, dcosts.to(slopes.dtype)[:, None])


@gradient(
    _ctc_loss, keep=("logits", "targets", "input_lengths", "target_lengths", "slopes"), results=("costs", "slopes")
)
def _ctc_gradient(call: Call, dcosts: Tensor) -> Gradients:
    inputs = call.logits, call.targets, call.input_lengths, call.target_lengths
    slopes = call.slopes if call.training else _ctc_loss(*inputs, call.blank, True)[1]
    return {"logits": _ctc_loss_backward(call.logits, slopes, dcosts)}


def ctc_loss(
    logits: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, *, blank: int = 0
) -> Tensor:
    """`tierdnn.ctc_loss`: each sequence's negative log likelihood. Log probabilities serve as logits too."""
    targets, frames, labels = (x.to(logits.device, torch.int32) for x in (targets, input_lengths, target_lengths))
    return _ctc_loss(logits, targets, frames, labels, blank, wants_gradient(logits))[0]
