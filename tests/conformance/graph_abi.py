"""Calls into cuDNN 9's graph API. Enumerators go by their names, less `CUDNN_` and the prefix of their enumeration."""

import ctypes as C
from collections.abc import Iterable, Sequence
from typing import Any

from abi import Library

ELEMENTS: dict[str, Any] = {
    "HANDLE": C.c_void_p,
    "VOID_PTR": C.c_void_p,
    "BACKEND_DESCRIPTOR": C.c_void_p,
    "BOOLEAN": C.c_bool,
    "CHAR": C.c_ubyte,
    "INT64": C.c_int64,
    "FRACTION": C.c_int64 * 2,
    "FLOAT": C.c_float,
    "DOUBLE": C.c_double,
}  # Every other type is 32 bits wide.
# The kind of descriptor that a caller must create for the library to fill in.
ANSWER_KINDS = {
    "ENGINEHEUR_RESULTS": "ENGINECFG",
    "ENGINECFG_ENGINE": "ENGINE",
    "ENGINECFG_KNOB_CHOICES": "KNOB_CHOICE",
    "ENGINE_KNOB_INFO": "KNOB_INFO",
    "EXECUTION_PLAN_ENGINE_CONFIG": "ENGINECFG",
}
Names = dict[str, dict[str, int]]  # {"KIND", "ATTRIBUTE", "TYPE" or an attribute type: {enumerator: value}}
Setting = tuple[str, str, Sequence[Any]]  # Attribute, type, values.


class Backend:
    """Descriptors are integers. Every call raises abi.Refused unless it succeeds."""

    def __init__(self, lib: Library, names: Names) -> None:
        self.lib, self.names = lib, names
        self.alive: list[int] = []

    def create(self, kind: str) -> int:
        descriptor = C.c_void_p()
        self.lib.BackendCreateDescriptor(self.names["KIND"][kind], C.byref(descriptor))
        assert descriptor.value, f"a new {kind} descriptor is null"
        self.alive.append(descriptor.value)
        return descriptor.value

    def destroy(self, descriptors: Iterable[int]) -> None:
        for descriptor in list(descriptors):
            self.alive.remove(descriptor)
            self.lib.BackendDestroyDescriptor(C.c_void_p(descriptor))

    def finalize(self, descriptor: int) -> int:
        self.lib.BackendFinalize(C.c_void_p(descriptor))
        return descriptor

    def set(self, descriptor: int, attribute: str, type: str, values: Sequence[Any]) -> None:
        """The array is spoilt afterwards, so the library must have copied it."""
        numbers = [
            self.lib.handle.value
            if type == "HANDLE"
            else self.names[type][value]
            if isinstance(value, str)
            else tuple(value)
            if type == "FRACTION"
            else value
            for value in values
        ]
        array = (ELEMENTS.get(type, C.c_int32) * len(numbers))(*numbers)
        self.lib.BackendSetAttribute(
            C.c_void_p(descriptor),
            self.names["ATTRIBUTE"][attribute],
            self.names["TYPE"][type],
            C.c_int64(len(numbers)),
            array,
        )
        C.memset(array, 0xFF, C.sizeof(array))

    def make(self, kind: str, *settings: Setting) -> int:
        descriptor = self.create(kind)
        for setting in settings:
            self.set(descriptor, *setting)
        return self.finalize(descriptor)

    def _get(self, descriptor: int, attribute: str, type: str, room: int, count: C.c_int64 | None, array: Any) -> None:
        self.lib.BackendGetAttribute(
            C.c_void_p(descriptor),
            self.names["ATTRIBUTE"][attribute],
            self.names["TYPE"][type],
            C.c_int64(room),
            None if count is None else C.byref(count),
            array,
        )
        assert count is None or count.value >= 0, f"{attribute} gave no count"

    def count(self, descriptor: int, attribute: str, type: str, room: int = 0) -> int:
        """Asks with a null array."""
        count = C.c_int64(-1)
        self._get(descriptor, attribute, type, room, count, None)
        return count.value

    def get(self, descriptor: int, attribute: str, type: str, room: int = 1, counted: bool = True) -> list[Any]:
        """Without `counted`, the pointer to the count is null."""
        array, count = (ELEMENTS.get(type, C.c_int32) * (room + 1))(), C.c_int64(-1) if counted else None
        C.memset(array, 0xFF, C.sizeof(array))
        offered = [self.create(ANSWER_KINDS[attribute]) for _ in range(room if type == "BACKEND_DESCRIPTOR" else 0)]
        array[: len(offered)] = offered
        self._get(descriptor, attribute, type, room, count, array)
        assert set(bytes(array)[-C.sizeof(array._type_) :]) == {0xFF}, f"{attribute} wrote more than {room} elements"
        assert array[: len(offered)] == offered, (
            f"{attribute} replaced the caller's descriptors instead of filling them"
        )
        values = array[: room if count is None else min(room, count.value)]
        self.destroy(offered[len(values) :])
        spelling = {number: name for name, number in self.names.get(type, {}).items()}
        return [spelling.get(value, value) for value in values]

    def get_all(self, descriptor: int, attribute: str, type: str) -> list[Any]:
        return self.get(descriptor, attribute, type, self.count(descriptor, attribute, type))


def link(attribute: str, *descriptors: int) -> Setting:
    return attribute, "BACKEND_DESCRIPTOR", descriptors
