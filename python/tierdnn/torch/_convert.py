"""Moving an existing model onto TierDNN."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import nn

__all__ = ["convert", "rule", "unconverted"]

Model = TypeVar("Model", bound=nn.Module)
Layer = TypeVar("Layer", bound=type[nn.Module])
Rule = Callable[[Any], None]

ANY_OTHER = "*"  # In place of a name: the classes that have no rule of their own.

_rules: dict[str, Rule] = {}
_layers: set[type] = set()


def _name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def rule(kind: type[nn.Module] | str) -> Callable[[Rule], Rule]:
    """Registers a function that `convert` calls on each module of exactly that class, to change it in place.

    A class may be given by its full name, so that its package need not be installed.
    """

    def register(change: Rule) -> Rule:
        _rules[kind if isinstance(kind, str) else _name_of(kind)] = change
        return change

    return register


def replaces(original: type[nn.Module], when: Callable[[Any], bool] = lambda _: True) -> Callable[[Layer], Layer]:
    """Marks a subclass of `original` that adds no state. `convert` gives it to the modules whose options it has."""

    def register(layer: Layer) -> Layer:
        @rule(original)
        def change_class(module: nn.Module) -> None:
            if when(module):
                module.__class__ = layer

        _layers.add(layer)
        return layer

    return register


def convert(model: Model) -> Model:
    """Moves each layer that TierDNN has onto it, in place, and returns the model.

    Parameters, buffers and hooks stay the same objects, so optimisers and checkpoints are unaffected.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model is of type {type(model).__name__}, but must be a torch.nn.Module")
    for module in list(model.modules()):
        _rules.get(_name_of(type(module)), _rules[ANY_OTHER])(module)
    return model


def unconverted(model: nn.Module) -> dict[str, nn.Module]:
    """The innermost modules that are still PyTorch's, by name. Those that compute nothing are left out."""
    idle = (nn.Identity, nn.Flatten, nn.Unflatten, nn.Sequential, nn.ModuleList, nn.ModuleDict)
    return {
        name: module
        for name, module in model.named_modules()
        if not any(True for _ in module.children()) and type(module) not in _layers and not isinstance(module, idle)
    }
