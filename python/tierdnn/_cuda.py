"""One's own CUDA: as a whole program, or as a rung inside the library."""

import contextlib
import ctypes
import dataclasses
import json
import os
import pathlib
import re
import tempfile
from collections.abc import Iterator, Sequence

from tierdnn import _command, _native, _settings
from tierdnn._reports import Profile, rungs

__all__ = ["Kernel", "Run", "run_cuda", "use"]

Source = str | os.PathLike[str]


@contextlib.contextmanager
def _file_of(source: Source) -> Iterator[pathlib.Path]:
    """A string with a brace or a line break is the code itself."""
    if not isinstance(source, str) or not re.search(r"[{\n]", source):
        yield pathlib.Path(source).absolute()
        return
    with tempfile.TemporaryDirectory() as folder:
        (file := pathlib.Path(folder, "cell.cu")).write_text(source, encoding="utf-8")
        yield file


@dataclasses.dataclass(repr=False)
class Run:
    """What a program did. The status is never 0 if it did not compile, or if the checks found a mistake."""

    status: int
    output: str
    profile: Profile | None

    def __repr__(self) -> str:
        return self.output + (f"It ended with status {self.status}." if self.status else "")


def run_cuda(
    source: Source,
    arguments: Sequence[str] = (),
    *,
    gpu: bool = False,
    checked: bool = True,
    profile: bool = False,
) -> Run:
    """Builds and runs a CUDA program, from a file or a string: on the emulator under the checks, or by nvcc on the GPU."""
    options = ["--device=gpu"] * gpu + ["--unchecked"] * (not checked) + ["--profile", "--json"] * profile
    with _file_of(source) as file:
        finished = _command.run(["run", file, "-I", ".", *options, "--", *arguments], one_stream=not profile)
    output = finished.errors if profile else finished.output
    if not file.exists():  # It was a string, whose folder means nothing to the reader.
        output = output.replace(f"{file.parent}/", "").replace(f"{file.parent.name}/", "")
    report = json.loads(finished.output or "{}") if profile else {}
    return Run(
        finished.status, output, Profile(report, "kernels", "Counted on the emulator") if "kernels" in report else None
    )


class Kernel:
    """CUDA of one's own, which `use` puts behind one of the library's operations.

    With `operation`, the source defines `bool applies(const Call&)` and `void run(const Call&)`. With `lab`, it is an
    answer to that lab, and must give the right results. It is read now, and built for wherever the tier computes.
    """

    def __init__(
        self, source: Source, operation: str | None = None, *, lab: int | None = None, name: str = "mine"
    ) -> None:
        if (operation is None) == (lab is None):
            raise TypeError("a Kernel takes either an operation or a lab")
        if operation is not None:
            rungs(operation)  # Refuses an unknown one.
        self.operation, self.lab, self.name = operation, lab, name
        with _file_of(source) as file:
            self._code, self._file = file.read_bytes(), file
        self._calls = ctypes.c_longlong()
        self._libraries: dict[bool, ctypes.CDLL] = {}
        self._library_for(_settings.current_handle())

    @property
    def calls(self) -> int:
        """How many calls it has taken."""
        return self._calls.value

    def __repr__(self) -> str:
        return f"The rung {self.name}, for {self.operation or f'lab {self.lab}'}, has taken {self.calls} calls."

    def _library_for(self, handle: _native.Handle) -> ctypes.CDLL:
        on_gpu = handle.tier > 0 and handle.device == "gpu"
        if on_gpu not in self._libraries:
            with tempfile.TemporaryDirectory() as folder:
                copy, library = pathlib.Path(folder, self._file.name), pathlib.Path(folder, "rungs.so")
                copy.write_bytes(self._code)
                headers = self._file.parent if self._file.exists() else "."
                if self.operation:
                    words = ["kernel", self.operation, copy, library, "--headers", headers]
                else:
                    words = ["rungs", self.lab, library, "--file", copy]
                finished = _command.run(["lab", *words, *["--gpu"] * on_gpu])
                if finished.status != 0:
                    raise _native.Error(str(finished.error()).replace(f"{folder}/", ""))
                self._libraries[on_gpu] = ctypes.PyDLL(str(library))  # Its list of rungs needs the GIL.
        return self._libraries[on_gpu]

    def _register(self, handle: _native.Handle) -> None:
        register = self._library_for(handle).register_lab
        _native.check(
            register(ctypes.c_void_p(handle.address), self.name.encode(), handle.tier, ctypes.byref(self._calls))
        )


def use(*kernels: Kernel) -> contextlib.AbstractContextManager[None]:
    """Offers each call of a `with` block to these kernels first. The library keeps those that they decline."""
    wanted = (*_settings.own().kernels, *(kernel._register for kernel in kernels))
    return _settings.changed(kernels=tuple(dict.fromkeys(wanted)))
