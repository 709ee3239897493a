"""The tier, the device and the rung that calls use, and each thread's handles.

A `with` block governs its own thread, and every thread that has no block of its own. So it reaches the threads on which
PyTorch runs a backward pass.
"""

import contextlib
import contextvars
import dataclasses
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias

from tierdnn import _native

__all__ = ["current_device", "current_tier", "device", "last_rung", "rung", "set_defaults", "tier"]

Device: TypeAlias = Literal["gpu", "emulator", "checked"]


@dataclasses.dataclass(frozen=True, eq=False)
class Settings:
    """None leaves the choice to the environment, as the library does."""

    tier: int | None = None
    device: Device | None = None
    rung: str | None = None
    trace: str | None = None
    kernels: tuple[Callable[[_native.Handle], None], ...] = ()  # Each registers its rungs.


class Slot:
    """A handle, and the settings that it has now."""

    def __init__(self) -> None:
        self.handle = _native.Handle()
        self.first_tier, self.first_device = self.handle.tier, self.handle.device
        self.settings: Settings | None = None
        self.kernels: object = ()

    def apply(self, settings: Settings) -> None:
        self.settings = None  # In case a step is refused.
        device, tier = settings.device or self.first_device, settings.tier
        if tier is None:  # To name a device is to ask for kernels.
            tier = (self.first_tier or 2) if settings.device else self.first_tier
        # A rung cannot be taken off a handle, and it was built for one device.
        if (kernels := settings.kernels and (settings.kernels, device, tier)) != self.kernels:
            self.handle, self.kernels = _native.Handle(), None
        self.handle.device = device
        self.handle.tier = tier
        if kernels != self.kernels:
            for register in settings.kernels:
                register(self.handle)
            self.kernels = kernels
        self.handle.set_rung(os.environ.get("TIERDNN_RUNG", "") if settings.rung is None else settings.rung)
        self.handle.set_trace(settings.trace or os.environ.get("TIERDNN_TRACE", ""))
        self.settings = settings


class Slots(threading.local):
    def __init__(self) -> None:
        self.by_gpu: dict[int, Slot] = {}
        self.last: Slot | None = None


_slots = Slots()
_open = [Settings()]  # The defaults, and then all threads' blocks, in the order that they were entered.
_own: contextvars.ContextVar[Settings | None] = contextvars.ContextVar("tierdnn", default=None)


def current() -> Settings:
    return _own.get() or _open[-1]


def handle_for(gpu: int) -> _native.Handle:
    slot = _slots.last = _slots.by_gpu.get(gpu) or _slots.by_gpu.setdefault(gpu, Slot())
    if slot.settings is not (settings := current()):
        slot.apply(settings)
    return slot.handle


def current_handle() -> _native.Handle:
    return handle_for(_native.current_gpu())


def own() -> Settings:
    """What a new block starts from. Another thread's block may end at any time, so it is no part of that."""
    return _own.get() or _open[0]


@contextlib.contextmanager
def changed(**changes: Any) -> Iterator[None]:
    settings = dataclasses.replace(own(), **changes)
    token = _own.set(settings)
    try:
        current_handle()  # Refuses now what cannot be used, before other threads see it.
        _open.append(settings)
        try:
            yield
        finally:
            _open.remove(settings)
    finally:
        _own.reset(token)


def tier(tier: int) -> contextlib.AbstractContextManager[None]:
    """Runs the calls of a `with` block on the definition (0), on plain CUDA (1) or on optimised CUDA (2)."""
    return changed(tier=checked_tier(tier))


def checked_tier(tier: int) -> int:
    if tier not in (0, 1, 2):
        raise _native.Error(f"the tier is {tier!r}, but must be 0, 1 or 2")
    return int(tier)


def device(device: Device) -> contextlib.AbstractContextManager[None]:
    """Runs tiers 1 and 2 on the GPU, on the emulator, or on the emulator under the checks. It implies tier 2."""
    return changed(device=device)


def rung(name: str) -> contextlib.AbstractContextManager[None]:
    """Uses the rung of that name wherever it applies, on its own tier."""
    tiers = [tier for _, tier, other, _ in current_handle().rungs() if other == name]
    return changed(rung=name, tier=tiers[0] if tiers else None)


def set_defaults(*, tier: int | None = None, device: Device | None = None) -> None:
    """Sets the tier and the device of all calls outside a block. Without arguments, it restores the library's."""
    settings = Settings(None if tier is None else checked_tier(tier), device)
    Slot().apply(settings)
    _open[0] = settings


def current_tier() -> int:
    """The tier that a call would run on now."""
    return current_handle().tier


def current_device() -> str:
    """Where tiers 1 and 2 would run now."""
    return current_handle().device


def last_rung() -> str | None:
    """The name of the rung that ran this thread's last call."""
    return (_slots.last and _slots.last.handle.last_rung) or None
