"""Attention, on arrays of batch x heads x tokens x width.

If an array keeps each token's heads together, as a projection leaves them, so does the result that goes with it.
"""

from typing import Any, Literal, TypeAlias

from tierdnn import _native
from tierdnn._arrays import Array

__all__ = ["attention", "attention_backward", "attention_with_lse"]

Causal: TypeAlias = bool | Literal["top_left", "bottom_right"]
"""Whether the first query lines up with the first key, or the last with the last. True means the last."""


def _options(
    scale: float | None = None,
    causal: Causal = False,
    window: int | None = None,
    query_lengths: Any = None,
    key_lengths: Any = None,
    bias: Any = None,
    dropout: float = 0,
    seed: Any = None,
    allow_tf32: bool = False,
) -> dict[str, Any]:
    return {
        "scale": None if scale is None else float(scale),
        "causal": name_of_mask(causal),
        "window": window or 0,
        "query_lengths": query_lengths,
        "key_lengths": key_lengths,
        "bias": bias,
        "dropout": float(dropout),
        "seed": seed,
        "allow_tf32": allow_tf32,
    }


def name_of_mask(causal: Causal) -> str:
    return causal if isinstance(causal, str) else "bottom_right" if causal else "none"


def attention(
    q: Array,
    k: Array,
    v: Array,
    *,
    scale: float | None = None,
    causal: Causal = False,
    window: int | None = None,
    query_lengths: Array | None = None,
    key_lengths: Array | None = None,
    bias: Array | None = None,
    dropout: float = 0,
    seed: int | Array | None = None,
    allow_tf32: bool = False,
) -> Array:
    """`dropout(softmax(scale * q @ k.T + bias)) @ v`. The scale is by default `1 / sqrt(width)`.

    If k and v have fewer heads, neighbouring heads of q share one. With `causal`, a query sees no key after its own,
    and with `window` only so many. The lengths are int32, one for each sequence. The bias broadcasts to batch x heads x
    queries x keys. A query that sees no key gets zeros.

    The seed decides dropout's mask. A GPU waits to upload a whole number, but reads an array of two int64 in place.
    """
    options = _options(scale, causal, window, query_lengths, key_lengths, bias, dropout, seed, allow_tf32)
    return _native.attention(q, k, v, options, False)[0]


def attention_with_lse(q: Array, k: Array, v: Array, **options: Any) -> tuple[Array, Array]:
    """The same, and each query's log-sum-exp of its scores, which the backward pass needs."""
    return _native.attention(q, k, v, _options(**options), True)


def attention_backward(
    q: Array,
    k: Array,
    v: Array,
    y: Array,
    lse: Array,
    dy: Array,
    *,
    deterministic: bool = False,
    bias_gradient: bool = False,
    **options: Any,
) -> tuple[Array, Array, Array, Array | None]:
    """The gradients for q, k and v, and for the bias if that is asked for. The options are the forward pass's.

    With `deterministic`, they have the same bits in every run.
    """
    flags = bool(deterministic), bool(bias_gradient)
    return _native.attention_backward(q, k, v, y, lse, dy, _options(**options), *flags)
