"""One call of a student's function: its arguments, what it should give, and what came of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Random = np.random.Generator

# A signalling NaN. Arithmetic would make it a quiet one, so these bits mean that nothing was stored.
UNWRITTEN = 0x7FA0DEAD
RELATIVE_TOLERANCE = 1e-5


def normal(random: Random, *shape: int) -> Array:
    return random.standard_normal(shape, dtype=np.float32)


def rounding(terms: int) -> float:
    """The absolute error that float may leave in a sum of so many terms of about 1, whatever their order."""
    return 1e-6 * (terms + 8)


def unwritten(values: Array) -> Array:
    return np.asarray(values.view(np.uint32) == UNWRITTEN)


def blank(count: int) -> Array:
    return np.full(count, UNWRITTEN, np.uint32).view(np.float32)


def view(memory: Array, shape: Sequence[int], strides: Sequence[int] | None) -> Array:
    if strides is None:
        return memory.reshape(shape)
    return np.lib.stride_tricks.as_strided(memory, shape, [stride * memory.itemsize for stride in strides])


def lay_out(values: Array, strides: Sequence[int] | None) -> Array:
    """The tensor's memory, with NaN in the gaps that its strides leave."""
    if strides is None:
        return values.ravel()
    memory = blank(1 + sum((size - 1) * stride for size, stride in zip(values.shape, strides)))
    view(memory, values.shape, strides)[...] = values
    return memory


@dataclass
class Input:
    """A `const` pointer. Strides count elements, and None means packed."""

    name: str
    values: Array
    strides: Sequence[int] | None = None

    def memory(self) -> Array:
        return lay_out(self.values, self.strides)


@dataclass
class Workspace:
    """A pointer to floats that are not judged."""

    name: str
    floats: int

    def memory(self) -> Array:
        return blank(self.floats)


@dataclass
class Output:
    """A pointer to floats that are judged. `sizes` names the axes, for reports."""

    name: str
    sizes: Mapping[str, int]
    tolerance: float = rounding(1)  # Absolute, beside RELATIVE_TOLERANCE. 0 asks for the very same number.
    before: Array | None = None
    strides: Sequence[int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    def memory(self) -> Array:
        values = blank(math.prod(self.shape)) if self.before is None else self.before
        return lay_out(values.reshape(self.shape), self.strides)

    def values(self, memory: Array) -> Array:
        return view(memory, self.shape, self.strides)

    def gaps_changed(self, memory: Array) -> bool:
        return self.strides is not None and bool((~unwritten(memory)).sum() > (~unwritten(self.values(memory))).sum())

    def wrong(self, got: Array, wanted: Array) -> Array:
        """A flag for each element. NaN is always wrong."""
        wanted = np.reshape(wanted, self.shape)
        allowed = self.tolerance + RELATIVE_TOLERANCE * np.abs(wanted) if self.tolerance > 0 else 0
        return np.asarray(~(np.abs(got - wanted) <= allowed))


Buffer = Input | Workspace | Output
Value = bool | int | float | np.generic | tuple[int | float, ...]  # A tuple is a struct of ints and floats.


@dataclass
class Call:
    arguments: Sequence[Value | Buffer]
    expected: Callable[[], Sequence[Array]]  # An array for each Output. Sizes that are only timed never ask for it.
    mistakes: Mapping[str, Callable[["Outcome"], bool]] = field(default_factory=dict)
    multiply_adds: int = 0

    @property
    def buffers(self) -> list[Buffer]:
        return [argument for argument in self.arguments if isinstance(argument, Input | Workspace | Output)]

    @property
    def outputs(self) -> list[Output]:
        return [argument for argument in self.arguments if isinstance(argument, Output)]

    def tensor_bytes(self) -> int:
        return sum(buffer.memory().nbytes for buffer in self.buffers if not isinstance(buffer, Workspace))


Case = Mapping[str, Any]


@dataclass
class Task:
    """One function of a lab. `make_call(random, **case)` sets a call up."""

    function: str
    make_call: Callable[..., Call]
    checked: Sequence[Case]
    counted: Sequence[Case] = ()
    timed: Case | None = None
    left_out: str = ""  # Cases that cannot be run here, and why.


@dataclass
class Fault:
    """Why a call did not finish: a simt::checked::Mistake by name, or exception, crash or timeout."""

    kind: str
    report: str
    file: str = ""
    line: int = 0
    barriers: int = 0  # That the block had passed.


@dataclass
class Line:
    """One kind of event on one source line, as in `tierdnn profile`."""

    file: str
    number: int
    event: str
    requests: float
    lanes: float
    bytes: float
    transactions: float
    ideal: float
    worst_offsets: list[int]  # Of the lanes that took part in its most wasteful request.


@dataclass
class Profile:
    launches: int = 0
    blocks: int = 0
    most_threads: int = 0  # In a launch.
    lines: list[Line] = field(default_factory=list)

    def of(self, *events: str) -> list[Line]:
        return [line for line in self.lines if line.event in events]


@dataclass
class Outcome:
    call: Call
    fault: Fault | None = None
    memory: dict[str, Array] = field(default_factory=dict)  # Of the outputs and workspaces, unless there is a fault.
    profile: Profile = field(default_factory=Profile)
    seconds: float = 0
    printed: str = ""

    def results(self) -> list[Array]:
        return [output.values(self.memory[output.name]) for output in self.call.outputs]

    def matches(self, wanted: Sequence[Array]) -> bool:
        return self.fault is None and not any(
            output.wrong(got, values).any() or output.gaps_changed(self.memory[output.name])
            for output, got, values in zip(self.call.outputs, self.results(), wanted, strict=True)
        )
