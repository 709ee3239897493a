"""Attention. Dropout's seed is a tensor from PyTorch's generator, and the backward pass draws the same mask from it."""

from typing import Any

import torch
from torch import Tensor

import tierdnn
from tierdnn._attention import Causal, name_of_mask
from tierdnn.torch._dropout import draw_seed
from tierdnn.torch._operators import Call, Gradients, gradient, operator
from tierdnn.torch._training import allows_tf32, or_empty, wants_gradient, wide_type, written_out

__all__ = ["attention"]

OPTIONS = ("bias", "query_lengths", "key_lengths", "seed", "scale", "causal", "window", "dropout")


def _heads_like(x: Tensor, width: int) -> Tensor:
    """An empty result, as the native module's heads_like() lays it out."""
    batch, heads, tokens, _ = x.shape
    if heads > 1 and tokens > 1 and x.stride(1) < x.stride(2):
        return torch.empty_permuted((batch, heads, tokens, width), (0, 2, 1, 3), dtype=x.dtype, device=x.device)
    return x.new_empty(batch, heads, tokens, width)


def _fake(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    training = rest[-1]
    return _heads_like(q, v.shape[3]), or_empty(q.new_empty(q.shape[:3], dtype=wide_type(q)) if training else None, q)


@operator(_fake, autocast="lower")
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    query_lengths: Tensor | None,
    key_lengths: Tensor | None,
    seed: Tensor | None,
    scale: float | None,
    causal: str,
    window: int,
    dropout: float,
    deterministic: bool,
    training: bool,
) -> tuple[Tensor, Tensor]:
    options = dict(zip(OPTIONS, (bias, query_lengths, key_lengths, seed, scale, causal, window, dropout)))
    if training:
        return tierdnn.attention_with_lse(q, k, v, **options, allow_tf32=allows_tf32(q))
    return tierdnn.attention(q, k, v, **options, allow_tf32=allows_tf32(q)), q.new_empty(0)


def _fake_backward(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    bias, bias_gradient = rest[3], rest[-1]
    dbias = bias.new_empty(bias.shape) if bias_gradient else None
    return *(_heads_like(x, x.shape[3]) for x in (q, k, v)), or_empty(dbias, q)


@operator(_fake_backward)
def _attention_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    y: Tensor,
    lse: Tensor,
    dy: Tensor,
    bias: Tensor | None,
    query_lengths: Tensor | None,
    key_lengths: Tensor | None,
    seed: Tensor | None,
    scale: float | None,
    causal: str,
    window: int,
    dropout: float,
    deterministic: bool,
    bias_gradient: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    options = dict(zip(OPTIONS, (bias, query_lengths, key_lengths, seed, scale, causal, window, dropout)))
    options["deterministic"] = deterministic or torch.are_deterministic_algorithms_enabled()
    dq, dk, dv, dbias = tierdnn.attention_backward(
        q, k, v, y, lse, written_out(dy), **options, allow_tf32=allows_tf32(q), bias_gradient=bias_gradient
    )
    return dq, dk, dv, or_empty(dbias, q)


@gradient(_attention, keep=("q", "k", "v", "y", "lse", *OPTIONS[:4]), results=("y", "lse"))
def _attention_gradient(call: Call, dy: Tensor) -> Gradients:
    inputs, tensors = (call.q, call.k, call.v), (call.bias, call.query_lengths, call.key_lengths, call.seed)
    options = *tensors, call.scale, call.causal, call.window, call.dropout, call.deterministic
    lse = call.lse if call.training else _attention(*inputs, *options, True)[1]
    found = _attention_backward(*inputs, call.y, lse, dy, *options, "bias" in call.needs)
    return dict(zip(("q", "k", "v", "bias"), found))


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: Causal = False,
    window: int | None = None,
    key_lengths: Tensor | None = None,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    deterministic: bool = False,
    *,
    query_lengths: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """`tierdnn.attention`, with gradients for q, k, v and the bias.

    `torch.use_deterministic_algorithms` implies `deterministic`. TF32 follows PyTorch's switch for matmul.
    """
    queries, keys = (None if x is None else x.to(q.device, torch.int32) for x in (query_lengths, key_lengths))
    seed = draw_seed(q) if dropout else None
    options = scale, name_of_mask(causal), window or 0, dropout, deterministic
    return _attention(q, k, v, bias, queries, keys, seed, *options, wants_gradient(q, k, v, bias))[0]
