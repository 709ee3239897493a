"""PyTorch's own forms of attention, and its transformer layers."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tierdnn.torch._activation import gelu, relu
from tierdnn.torch._attention import attention
from tierdnn.torch._convert import replaces, rule
from tierdnn.torch._dropout import dropout
from tierdnn.torch._matmul import linear, matmul
from tierdnn.torch._softmax import softmax

__all__ = ["MultiheadAttention", "TransformerDecoderLayer", "TransformerEncoderLayer", "scaled_dot_product_attention"]


def _bias_hiding(hidden: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -math.inf)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa:
        outer = (*torch.broadcast_shapes(query.shape[:-3], key.shape[:-3], value.shape[:-3]), query.shape[-3])
    else:
        outer = torch.broadcast_shapes(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    *batch, heads = outer or (1,)
    key_heads = math.lcm(*(x.shape[-3] if x.dim() > 2 else 1 for x in (key, value)))

    def four_axes(x: Tensor, heads: int) -> Tensor:
        x = x[(None,) * (3 - x.dim())] if x.dim() < 3 else x
        if x.shape[-3] not in (1, heads) and heads > 0:  # The keys have more heads than the values, or fewer.
            x = x.repeat_interleave(heads // x.shape[-3], -3)
        return x.expand(*batch, heads, *x.shape[-2:]).reshape(math.prod(batch), heads, *x.shape[-2:])

    bias = attn_mask
    if bias is not None and bias.dtype == torch.bool:
        bias = _bias_hiding(~bias, query.dtype)
    if bias is not None and bias.dim() > 3 and len(batch) > 1:
        bias = four_axes(bias, bias.shape[-3])
    q, k, v = four_axes(query, heads), four_axes(key, key_heads), four_axes(value, key_heads)
    y = attention(q, k, v, "top_left" if is_causal else False, bias=bias, dropout=dropout_p, scale=scale)
    return y.view(*outer, *y.shape[2:])


@replaces(nn.MultiheadAttention, lambda layer: layer.bias_k is None and not layer.add_zero_attn and layer.dropout < 1)
class MultiheadAttention(nn.MultiheadAttention):
    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        if query.is_nested:
            raise ValueError("the query is a nested tensor; pad it, and give a key_padding_mask")
        if is_causal and attn_mask is None:
            raise ValueError("is_causal only describes attn_mask, which is not given")
        has_batch, rate = query.dim() == 3, self.dropout if self.training else 0.0
        q, k, v = (self._split_heads(x) for x in self._project(query, key, value))
        causal = is_causal and not need_weights
        bias = self._bias(None if causal else attn_mask, key_padding_mask, q, k)
        if need_weights:  # So the probabilities must be written out.
            weights = dropout(softmax(matmul(q / math.sqrt(self.head_dim), k.mT, bias), -1), rate)
            y = matmul(weights, v)
            weights = weights.mean(1) if average_attn_weights else weights
        else:
            y, weights = attention(q, k, v, "top_left" if causal else False, bias=bias, dropout=rate), None
        joined = y.transpose(1, 2) if self.batch_first or not has_batch else y.permute(2, 0, 1, 3)
        y = linear(joined.flatten(2), self.out_proj.weight, self.out_proj.bias)
        return (y, weights) if has_batch else (y[0], None if weights is None else weights[0])

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        packed, bias = self.in_proj_weight, self.in_proj_bias
        if packed is not None and query is key and key is value:
            return linear(query, packed, bias).chunk(3, -1)
        weights = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight) if packed is None else packed.chunk(3)
        biases = (None, None, None) if bias is None else bias.chunk(3)
        return tuple(linear(*given) for given in zip((query, key, value), weights, biases))

    def _split_heads(self, x: Tensor) -> Tensor:
        batch_first = x[None] if x.dim() == 2 else x if self.batch_first else x.transpose(0, 1)
        return batch_first.unflatten(2, (self.num_heads, self.head_dim)).transpose(1, 2)

    @staticmethod
    def _bias(mask: Tensor | None, padding: Tensor | None, q: Tensor, k: Tensor) -> Tensor | None:
        """In both masks True hides a key, unlike in scaled_dot_product_attention."""
        (batch, heads, queries, _), keys = q.shape, k.shape[2]
        if mask is not None and mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
            raise ValueError(f"attn_mask is {tuple(mask.shape)}, but there are {queries} queries and {keys} keys")
        parts = [] if mask is None else [mask if mask.dim() == 2 else mask.unflatten(0, (batch, heads))]
        parts += [] if padding is None else [padding.view(batch, 1, 1, keys)]
        parts = [_bias_hiding(part, q.dtype) if part.dtype == torch.bool else part for part in parts]
        return sum(parts[1:], parts[0]) if parts else None


def _activate(function: Any, x: Tensor) -> Tensor:
    """A transformer layer may hold one of PyTorch's functions, where `convert` sees only modules."""
    return relu(x) if function is F.relu else gelu(x) if function is F.gelu else function(x)


@replaces(nn.TransformerEncoderLayer)
class TransformerEncoderLayer(nn.TransformerEncoderLayer):
    """In inference, PyTorch's calls one fused kernel of its own in place of its modules. This never does."""

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = src_mask, src_key_padding_mask, is_causal
        if self.norm_first:
            x = src + self._sa_block(self.norm1(src), *masks)
            return x + self._ff_block(self.norm2(x))
        x = self.norm1(src + self._sa_block(src, *masks))
        return self.norm2(x + self._ff_block(x))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout2(self.linear2(self.dropout(_activate(self.activation, self.linear1(x)))))


@replaces(nn.TransformerDecoderLayer)
class TransformerDecoderLayer(nn.TransformerDecoderLayer):
    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout3(self.linear2(self.dropout(_activate(self.activation, self.linear1(x)))))


@rule(nn.TransformerEncoder)
def _keep_padding(encoder: nn.TransformerEncoder) -> None:
    """It would hand its layers nested tensors, which only that fused kernel takes."""
    encoder.use_nested_tensor = False
