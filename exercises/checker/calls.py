"""One call of a student's function: its arguments, what it should give, and what came of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checker.source import Source

Array = NDArray[Any]
Random = np.random.Generator

# By size. As floats they are signalling NaNs. Arithmetic would make those quiet, so these bits mean that nothing was stored.
UNWRITTEN = {1: 0xA5, 2: 0x7DAD, 4: 0x7FA0DEAD, 8: 0x7FF0DEAD7FA0DEAD}
RELATIVE_TOLERANCE = 1e-5
PERIOD = 1_000_003  # Huge inputs repeat, which saves seconds. It is a prime, so no tile or stride hides behind it.
PIECE = 1 << 14  # So many elements are compared at a time, within the cache.
HUGE = (2**29 + 1, 7 * 2**27 - 1)  # For skims. As floats, the first is rounded down and the second up.
PAST_A_FLOAT = 2**24 + 70_001  # A size for a long case. A float holds every int up to 2^24, and only even ones next.


class BadCase(Exception):
    """The sizes are not ones that the lab's functions must take."""


def require(condition: bool, rule: str) -> None:
    """For a `make_call`, since a student may ask for any case."""
    if not condition:
        raise BadCase(rule)


def normal(random: Random, *shape: int) -> Array:
    if math.prod(shape) > 4 * PERIOD and isinstance(random, Random):
        return np.resize(normal(random, PERIOD), shape)
    return random.standard_normal(shape, dtype=np.float32)


def rounding(terms: int) -> float:
    """The absolute error that float may leave in a sum of so many terms of about 1, whatever their order."""
    return 1e-6 * (terms + 8)


def unwritten(values: Array) -> Array:
    return np.asarray(values.view(f"u{values.itemsize}") == UNWRITTEN[values.itemsize])


def blank(count: int, dtype: Any = np.float32) -> Array:
    size = np.dtype(dtype).itemsize
    return np.asarray(np.full(count, UNWRITTEN[size], f"u{size}").view(dtype))


def span(shape: Sequence[int], strides: Sequence[int] | None) -> int:
    """The elements from a tensor's first to its last."""
    return math.prod(shape) if strides is None else 1 + sum((size - 1) * step for size, step in zip(shape, strides))


def view(memory: Array, shape: Sequence[int], strides: Sequence[int] | None) -> Array:
    if strides is None:
        return memory.reshape(shape)
    return np.lib.stride_tricks.as_strided(memory, shape, [stride * memory.itemsize for stride in strides])


def lay_out(values: Array, strides: Sequence[int] | None) -> Array:
    """The tensor's memory, with NaN in the gaps that its strides leave."""
    if strides is None:
        return values.ravel()
    memory = blank(span(values.shape, strides), values.dtype)
    view(memory, values.shape, strides)[...] = values
    return memory


@dataclass
class Input:
    """A `const` pointer. Strides count elements, and None means packed."""

    name: str
    values: Array
    strides: Sequence[int] | None = None
    pattern: bytes = b""  # What a skim finds over and over in place of zeros: a multiple of 64 KiB.

    def memory(self) -> Array:
        return lay_out(self.values, self.strides)

    def bytes(self) -> int:
        return span(self.values.shape, self.strides) * self.values.itemsize


@dataclass
class Workspace:
    """A pointer to floats that are not judged."""

    name: str
    floats: int

    def memory(self) -> Array:
        return blank(self.floats)

    def bytes(self) -> int:
        return 4 * self.floats


@dataclass
class Output:
    """A pointer to numbers that are judged. `sizes` names the axes, for reports. Integers must be exact."""

    name: str
    sizes: Mapping[str, int]
    tolerance: float = rounding(1)  # Absolute, beside RELATIVE_TOLERANCE. 0 asks for the very same number.
    before: Array | None = None
    strides: Sequence[int] | None = None
    dtype: Any = np.float32  # The function's own parameter overrules it, if that points to a built-in type.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    def memory(self) -> Array:
        values = blank(math.prod(self.shape), self.dtype) if self.before is None else self.before
        return lay_out(values.reshape(self.shape), self.strides)

    def bytes(self) -> int:
        return span(self.shape, self.strides) * int(
            np.dtype(self.dtype if self.before is None else self.before.dtype).itemsize
        )

    def values(self, memory: Array) -> Array:
        return view(memory, self.shape, self.strides)

    def gaps_changed(self, memory: Array) -> bool:
        return self.strides is not None and bool((~unwritten(memory)).sum() > (~unwritten(self.values(memory))).sum())

    def wrong(self, got: Array, wanted: Array) -> Array:
        """A flag for each element. NaN is always wrong."""
        wanted = np.reshape(wanted, self.shape)
        if got.dtype.kind in "biu":
            return np.asarray(got != wanted)
        got, wanted, flags = got.ravel(), wanted.ravel(), np.empty(got.size, bool)
        for part in (slice(start, start + PIECE) for start in range(0, got.size, PIECE)):
            allowed = self.tolerance + RELATIVE_TOLERANCE * np.abs(wanted[part]) if self.tolerance > 0 else 0
            flags[part] = ~(np.abs(got[part] - wanted[part]) <= allowed) & (got[part] != wanted[part])
        return flags.reshape(self.shape)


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
        return sum(buffer.bytes() for buffer in self.buffers if not isinstance(buffer, Workspace))

    def fit(self, types: Sequence[str]) -> None:
        """Gives each argument its parameter's type, such as "u4". "V0" is any other than a built-in one."""

        def converted(values: Array, dtype: Any) -> Array:
            return values.astype(dtype, copy=False) if (values.dtype.kind == "f") == (dtype.kind == "f") else values

        self.arguments = list(self.arguments)
        for index, (argument, name) in enumerate(zip(self.arguments, types)):
            if name == "V0":
                continue
            dtype = np.dtype(name)
            if isinstance(argument, Input):
                argument.values = converted(argument.values, dtype)
            elif isinstance(argument, Output):
                argument.dtype = dtype
                argument.before = None if argument.before is None else converted(argument.before, dtype)
            elif type(argument) in (bool, int, float):
                self.arguments[index] = np.array([argument]).astype(dtype)[0]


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
    large: Sequence[Case] = ()  # They are only skimmed: see skims.py.
    long: Sequence[Case] = ()  # These run whole if the answer has narrow types, the quickest first: see large.py.
    needs_long: Callable[[Case, int], bool] = lambda case, blocks: True  # Given the most blocks that a skim had.
    long_seconds: float = 8  # Of the answer's processor time, for the long cases of this task and those before it.
    spread: Sequence[Case] = ()  # These are skimmed, as the timed case is, to see how the work is spread.
    judge_skim: Callable[["Outcome"], "Fault | None"] = lambda outcome: None  # What else a skim must show.
    judge_text: Callable[[Source], "Fault | None"] = lambda source: None  # What no run can show.
    limits: Mapping[str, float] = field(default_factory=dict)  # Budgets that hold unless the course sets them.
    given: bool = False  # Whether the starter is already right. Being right then earns nothing by itself.
    is_program: bool = False  # Whether it gets the host's arrays. A skim has none, and ends if the host touches them.

    @property
    def spread_cases(self) -> list[Case]:
        return [*([self.timed] if self.timed else []), *self.spread]


@dataclass
class Fault:
    """Why a call did not finish: a simt::checked::Mistake by name, or exception, crash or timeout."""

    kind: str
    report: str
    file: str = ""
    line: int = 0
    barriers: int = 0  # That the block had passed.

    @property
    def title(self) -> str:
        if self.kind == "on_host":
            return "missing wait" if "missing wait" in self.report else "mistake in host code"
        return self.kind.replace("_", " ")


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
class Launch:
    """As simt::checked::Spread has it."""

    blocks: int
    most_loaded: int
    most_stored: int
    longest_thread: int
    longest_thread_is_at: int
    line: int
    cut_short: int
    overflow_is_at: int  # The line at which an int overflowed in a skim, or 0.
    accesses: list[int]


@dataclass
class Footprint:
    """What the blocks that ran of one launch read of one buffer, or what they wrote."""

    launch: int  # From 1.
    buffer: str
    is_written: bool
    runs: int  # Of adjacent bytes.
    bytes: int
    digest: int

    @property
    def use(self) -> tuple[int, str, bool]:
        return self.launch, self.buffer, self.is_written


@dataclass
class UnsetRead:
    name: str
    declared_at: int  # 0 for global memory.
    line: int  # 0 if the read was not seen.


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
    launches: list[Launch] = field(default_factory=list)  # Of a call that was counted or skimmed.
    footprints: list[Footprint] = field(default_factory=list)  # Of a trace.
    processor_seconds: float = 0
    is_skim: bool = False
    is_long: bool = False
    ended_early: bool = False  # A skim does so if the call asks for too much.
    transferred: int = 0  # The bytes that cudaMemset and cudaMemcpy wrote.
    reach: int = 0  # The furthest that any buffer was used, in bytes from its start.
    product_overflows_at: int = 0  # The line of the first product of ints that did, if any.
    unset_reads: list[UnsetRead] = field(default_factory=list)
    unset_is_to_blame: bool = False

    @property
    def is_large(self) -> bool:
        return self.is_skim or self.is_long

    def results(self) -> list[Array]:
        return [output.values(self.memory[output.name]) for output in self.call.outputs]

    def has_right_values(self) -> bool:
        """Whatever lies between them."""
        return self.fault is None and not any(
            output.wrong(got, values).any()
            for output, got, values in zip(self.call.outputs, self.results(), self.call.expected())
        )

    def matches(self, wanted: Sequence[Array]) -> bool:
        return self.fault is None and not any(
            output.wrong(got, values).any() or output.gaps_changed(self.memory[output.name])
            for output, got, values in zip(self.call.outputs, self.results(), wanted, strict=True)
        )
