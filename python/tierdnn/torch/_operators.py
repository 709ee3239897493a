"""How a plain function becomes a PyTorch operator, with a gradient, a shape for tracing, and a rule for autocast."""

import functools
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Gradients = dict[str, Tensor | None]

LIBRARY = torch.library.Library("tierdnn", "DEF")


class Call(types.SimpleNamespace):
    """What a gradient knows of its forward pass. Options and kept tensors are attributes, under their own names."""

    shapes: dict[str, torch.Size]  # Of all tensors that were given.
    needs: set[str]  # The arguments whose gradients are wanted.


@dataclass
class Gradient:
    find: Callable[..., Gradients]
    keep: Sequence[str] | Callable[[dict[str, Any]], Sequence[str]]
    results: Sequence[str]
    differentiable: int


_gradients: dict[Any, Gradient] = {}


def operator(
    fake: Callable[..., Any], autocast: Literal["lower", "float32"] | None = None
) -> Callable[[Function], Function]:
    """Makes `_name` the operator `torch.ops.tierdnn.name`. Its annotations give the schema, and it changes no argument.

    `fake` takes the same arguments, and returns empty results with the right shapes and strides.
    """

    def define(function: Function) -> Function:
        name = function.__name__.lstrip("_")
        tags = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order)
        LIBRARY.define(name + torch.library.infer_schema(function, mutates_args=()), tags=tags)
        LIBRARY.impl(name, function, "CompositeExplicitAutograd")
        op = getattr(torch.ops.tierdnn, name).default
        names = [argument.name for argument in op._schema.arguments]
        torch.library.register_fake(op, fake, lib=LIBRARY)
        torch.library.register_autograd(
            op,
            lambda ctx, *grads: _backward(op, names, ctx, grads),
            setup_context=lambda ctx, inputs, output: _keep(op, dict(zip(names, inputs)), ctx, output),
            lib=LIBRARY,
        )
        for device in ("CPU", "CUDA") if autocast else ():
            LIBRARY.impl(name, functools.partial(_cast, op, device.lower(), autocast), f"Autocast{device}")
        return op

    return define


def gradient(
    op: Any,
    keep: Sequence[str] | Callable[[dict[str, Any]], Sequence[str]] = (),
    results: Sequence[str] = ("y",),
    differentiable: int = 1,
) -> Callable[[Function], Function]:
    """Gives an operator its gradient: a function of a Call and its first results' gradients, to a dict by argument.

    `keep` names the arguments and results that it reads, or finds them from the arguments. With several differentiable
    results, those that the loss does not depend on have None.
    """

    def register(find: Function) -> Function:
        _gradients[op] = Gradient(find, keep, results, differentiable)
        return find

    return register


def _keep(op: Any, arguments: dict[str, Any], ctx: Any, output: Any) -> None:
    if (rule := _gradients.get(op)) is None:
        return
    results = output if isinstance(output, tuple) else (output,)
    ctx.mark_non_differentiable(*results[rule.differentiable :])
    ctx.set_materialize_grads(False)
    ctx.kept = rule.keep(arguments) if callable(rule.keep) else rule.keep
    everything = arguments | dict(zip(rule.results, results))
    ctx.save_for_backward(*(everything[name] for name in ctx.kept))
    ctx.options = {name: value for name, value in arguments.items() if not isinstance(value, Tensor)}
    ctx.shapes = {name: value.shape for name, value in everything.items() if isinstance(value, Tensor)}


def _backward(op: Any, names: list[str], ctx: Any, grads: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
    if (rule := _gradients.get(op)) is None:
        raise NotImplementedError(f"{op} has no gradient, so its primitive has no second derivative")
    grads = grads[: rule.differentiable]
    if all(grad is None for grad in grads):
        return (None,) * len(names)
    needs = {name for name, needed in zip(names, ctx.needs_input_grad) if needed}
    call = Call(**ctx.options | dict(zip(ctx.kept, ctx.saved_tensors)), shapes=ctx.shapes, needs=needs)
    found = rule.find(call, *grads)
    return tuple(found[name] if name in needs else None for name in names)


def _cast(op: Any, device: str, rule: str, *arguments: Any) -> Any:
    dtype = torch.get_autocast_dtype(device) if rule == "lower" else torch.float32

    def cast(x: Any) -> Any:
        is_eligible = isinstance(x, Tensor) and x.is_floating_point() and x.dtype != torch.float64
        return x.to(dtype) if is_eligible else x

    with torch.autocast(device, enabled=False):
        return op(*map(cast, arguments))


def result_for(x: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    """An empty result, as the native module's Call::result_for() lays it out."""
    is_last = x.dim() in (4, 5) and x.shape[1] > 1 and x.stride(1) == 1 and any(size > 1 for size in x.shape[2:])
    last = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
    layout = last if is_last else torch.contiguous_format
    return torch.empty(x.shape if shape is None else shape, dtype=x.dtype, device=x.device, memory_format=layout)


def like_first(x: Tensor, *_: Any) -> Tensor:
    """The `fake` of an operator whose result is like its first argument."""
    return result_for(x)


def per_axis(value: Any, axes: int) -> list[int]:
    values = list(value) if isinstance(value, (tuple, list)) else [value]
    return values * axes if len(values) == 1 else values


def batched(function: Callable[[Tensor], Tensor], x: Tensor, axes: int) -> Tensor:
    """PyTorch's layers also take one image, without a batch."""
    if x.dim() not in (axes + 1, axes + 2):
        raise ValueError(f"the input is {tuple(x.shape)}, but must have {axes + 1} or {axes + 2} axes")
    return function(x) if x.dim() == axes + 2 else function(x.unsqueeze(0)).squeeze(0)


def in_place(function: Callable[[Tensor], Tensor], x: Tensor, inplace: bool) -> Tensor:
    """A model may count on an in-place layer changing its input."""
    return x.copy_(function(x)) if inplace else function(x)
