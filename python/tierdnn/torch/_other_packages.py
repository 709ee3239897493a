"""Modules whose classes are not PyTorch's: the layers of transformers and timm, and any that calls attention itself.

Each gets a subclass of its own class, under the same name, because those packages look at both.
"""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tierdnn.torch._activation import gelu, silu
from tierdnn.torch._convert import ANY_OTHER, _layers, rule
from tierdnn.torch._layer_norm import layer_norm, rms_norm
from tierdnn.torch._matmul import matmul
from tierdnn.torch._transformer import scaled_dot_product_attention

__all__ = ["RedirectAttention"]

KNOWN = ("torch.", "tierdnn.")  # What their code calls is no sign of anything.


class _Mixin(nn.Module):
    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle cannot find the subclass by its name, so it stores the two bases."""
        return _empty_module, type(self).__bases__, self.__getstate__()


@functools.cache
def _subclass(mixin: type, kind: type) -> Any:
    layer = type(kind.__name__, (mixin, kind), {"__module__": kind.__module__, "__qualname__": kind.__qualname__})
    _layers.add(layer)
    return layer


def _empty_module(mixin: type, kind: type) -> nn.Module:
    return object.__new__(_subclass(mixin, kind))


def _mix_in(mixin: type, module: nn.Module) -> None:
    if not isinstance(module, _Mixin):
        module.__class__ = _subclass(mixin, type(module))


def _stands_for(*names: str) -> Callable[[type], type]:
    def register(mixin: type) -> type:
        for name in names:
            rule(name)(functools.partial(_mix_in, mixin))
        return mixin

    return register


@_stands_for("transformers.pytorch_utils.Conv1D")
class _Conv1D(_Mixin):
    """A linear layer, whose weight is not transposed."""

    def forward(self, x: Tensor) -> Tensor:
        return matmul(x, self.weight, self.bias)


@_stands_for("transformers.activations.GELUActivation", "timm.layers.activations.GELU")
class _Gelu(_Mixin):
    def forward(self, input: Tensor) -> Tensor:
        return gelu(input)


@_stands_for(*(f"transformers.activations.{name}" for name in ("NewGELUActivation", "GELUTanh", "PytorchGELUTanh")))
@_stands_for("timm.layers.activations.GELUTanh")
class _GeluTanh(_Mixin):
    def forward(self, input: Tensor) -> Tensor:
        return gelu(input, "tanh")


@_stands_for("transformers.activations.SiLUActivation")
class _Silu(_Mixin):
    def forward(self, input: Tensor) -> Tensor:
        return silu(input)


@_stands_for("timm.layers.norm.LayerNorm")
class _LayerNorm(_Mixin):
    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, self.weight, self.bias, self.eps, axes=len(self.normalized_shape))


LLAMAS = ("Llama", "Mistral", "Qwen2", "Qwen3")


@_stands_for(*(f"transformers.models.{name.lower()}.modeling_{name.lower()}.{name}RMSNorm" for name in LLAMAS))
class _LlamaRmsNorm(_Mixin):
    def forward(self, hidden_states: Tensor) -> Tensor:
        dtype = torch.promote_types(hidden_states.dtype, self.weight.dtype)
        return rms_norm(hidden_states.to(dtype), self.weight.to(dtype), self.variance_epsilon)


class RedirectAttention(torch.overrides.TorchFunctionMode):
    """In its `with` block, this thread's calls of PyTorch's scaled_dot_product_attention run on TierDNN."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is F.scaled_dot_product_attention and _is_ordinary(*args, **kwargs):
            return scaled_dot_product_attention(*args, **kwargs)
        if function is Tensor.unflatten:  # torch.compile cannot follow this method from here.
            function = torch.unflatten
        return function(*args, **kwargs)


def _is_ordinary(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Any = None, dropout_p: float = 0, *_: Any, **__: Any
) -> bool:
    """Nested tensors, and masks that are objects, have meanings that only PyTorch knows."""
    return not query.is_nested and dropout_p < 1 and (attn_mask is None or type(attn_mask).__name__ != "CausalBias")


class _Attending(_Mixin):
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        with RedirectAttention():
            return super().forward(*args, **kwargs)


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*inner)


@functools.cache
def _names_reached(kind: type[nn.Module]) -> set[str]:
    """Those in the class's forward(), and in the methods and functions that it names, up to the KNOWN packages."""
    waiting: list[Any] = [getattr(kind, "forward", None)]  # The class of a TorchScript module has none.
    seen, reached = set(), set()
    while waiting:
        function = inspect.unwrap(waiting.pop())
        reached.add(getattr(function, "__name__", ""))  # It may have been imported under another.
        if not inspect.isfunction(function) or function in seen or str(function.__module__).startswith(KNOWN):
            continue
        seen.add(function)
        names = _names_in(function.__code__)
        found = [function.__globals__.get(name) for name in names]
        owners = [*kind.__mro__, *filter(inspect.ismodule, found)]
        found += [vars(owner).get(name) for owner in owners for name in names]
        waiting += [x for x in found if isinstance(x, types.FunctionType | types.BuiltinFunctionType | staticmethod)]
        reached |= names
    return reached


@rule(ANY_OTHER)
def _redirect_attention(module: nn.Module) -> None:
    """The redirection slows each of PyTorch's calls a little, so a module with no sign of attention is spared it."""
    kind, title = type(module), type(module).__name__.lower()
    if not ("scaled_dot_product_attention" in _names_reached(kind) or "attention" in title or "attn" in title):
        return
    # A checkpoint runs its function again after forward() has ended, and both runs must be alike.
    has_checkpoint = any("checkpoint" in _names_reached(type(part)) for part in module.modules())
    if not has_checkpoint and not kind.__module__.startswith(KNOWN):
        _mix_in(_Attending, module)
