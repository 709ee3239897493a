"""The CTC loss. x is frames x sequences x classes, and the targets are sequences x labels, padded with anything.

The targets and the lengths are int32. The costs are float64 if x is, and otherwise float32.
"""

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["ctc_loss", "ctc_loss_with_gradient"]


def ctc_loss(
    x: Array,
    targets: Array,
    input_lengths: Array,
    target_lengths: Array,
    *,
    blank: int = 0,
    probabilities: bool = False,
) -> Array:
    """Each sequence's negative log likelihood. The softmax is part of the loss, unless x holds probabilities.

    An impossible target costs infinity. One with a label or a length that is out of range costs NaN.
    """
    return _native.ctc_loss(x, targets, input_lengths, target_lengths, blank, bool(probabilities), False)[0]


def ctc_loss_with_gradient(
    x: Array,
    targets: Array,
    input_lengths: Array,
    target_lengths: Array,
    *,
    blank: int = 0,
    probabilities: bool = False,
) -> tuple[Array, Array]:
    """The same, and the gradient of their sum for x. That of an impossible target is 0."""
    return _native.ctc_loss(x, targets, input_lengths, target_lengths, blank, bool(probabilities), True)
