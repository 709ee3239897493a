"""Turns a student's file into a program, with the compilers and options that CMake chose."""

import contextlib
import ctypes
import functools
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

from checker.course import EXERCISES, PROJECT, BadInput, Lab

COMPILER_SECONDS = 120
COMPILER_MEGABYTES = 2000
LINES_SHOWN = 25
EMULATED_CAPABILITY = 80


class BuildFailure(Exception):
    """The student's file is at fault."""


def build_folder() -> pathlib.Path:
    """The build's `labs` folder, whose launcher names it."""
    return pathlib.Path(os.environ["TIERDNN_LAB_BUILD"])


def is_installed() -> bool:
    """Whether this is the Python package's copy, whose starters are not for editing."""
    return PROJECT == build_folder().resolve().parent / "course"


@functools.cache
def settings() -> dict[str, Any]:
    text = (build_folder() / "toolchain.json").read_text(encoding="utf-8")
    found: dict[str, Any] = json.loads(text.replace("{package}", json.dumps(str(PROJECT.parent))[1:-1]))
    # A package may have been built on another machine.
    if not os.path.exists(found["compiler"]):
        found["compiler"] = "clang++" if "clang" in found["compiler"] else "g++"
    if found["nvcc"] and not os.path.exists(found["nvcc"]):
        found["nvcc"] = shutil.which("nvcc") or ""
    needed = [
        found["library"],
        *found["precompiled"],
        *found["rewrite"],
        *(file for file in found["link_checked"] + found["link_unchecked"] if file[0] != "-"),
    ]
    for file in needed:
        if not os.path.exists(file):
            raise BadInput(f"{file} is missing; `cmake --build build --target tierdnn_labs` builds it")
    return found


def limited(megabytes: int | None, file_megabytes: int) -> list[str]:
    """What to put before a command."""
    memory = [f"--data={megabytes << 20}"] if megabytes else []
    return ["prlimit", *memory, f"--fsize={file_megabytes << 20}", "--core=0"]


def kill(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process that leads its own session, with all that it has started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_tool(command: Sequence[object], megabytes: int = COMPILER_MEGABYTES) -> str:
    line = [*limited(megabytes, 200), *map(str, command)]
    with subprocess.Popen(
        line,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"LC_ALL": "C"},
        start_new_session=True,
    ) as process:
        try:
            text = process.communicate(timeout=COMPILER_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            raise BuildFailure(f"The compiler had not finished after {COMPILER_SECONDS} seconds.") from None
        finally:
            kill(process)
    if process.returncode == 0:
        return text
    if text.startswith("prlimit: failed to execute"):
        raise BadInput(text.strip())
    if missing := re.search(r"undefined reference to `(.*)'", text):
        rule = "" if "lab::Call" in missing[1] else " Its parameters must be exactly those of interface.cuh."
        raise BuildFailure(f"Nothing defines {missing[1]}.{rule}")
    lines = text.replace(f"{PROJECT}/", "").splitlines()
    first_error = next((number for number, line in enumerate(lines) if "error" in line), 0)
    start = max(first_error - LINES_SHOWN // 2, 0)  # Warnings must not crowd it out.
    raise BuildFailure("\n".join(lines[start : start + LINES_SHOWN]))


def library_options() -> list[str]:
    library = pathlib.Path(settings()["library"])
    return [str(library), "-Xlinker", f"-rpath={library.parent}"]


def host_code(lab: Lab) -> list[object]:
    return [lab.folder / "watch_calls.cpp", *library_options(), "-ldl"] if lab.calls_library else []


def rewrite(file: pathlib.Path, copy: pathlib.Path) -> list[object]:
    """Passes the file through the front end, and returns the options that compile the copy as if it were the file."""
    run_tool([*settings()["rewrite"], file, copy])
    return [*settings()["use_precompiled"], "-iquote", file.parent, "-c", "-x", "c++", copy]


def nvcc(*arguments: object, architecture: str = "native") -> str:
    tools = settings()
    options = [
        "-std=c++20",
        "--expt-relaxed-constexpr",
        "--extended-lambda",
        "-O3",
        f"-arch={architecture}",
        "-DTIERDNN_NO_CUDA_HEADERS",
    ]
    includes = [option if option.startswith("-I") else f"-Xcompiler={option}" for option in tools["includes"]]
    return run_tool([tools["nvcc"], *options, *includes, *arguments], 8 * COMPILER_MEGABYTES)


def build_for_gpu(lab: Lab, file: pathlib.Path, program: pathlib.Path) -> str:
    """Returns a warning if registers spill."""
    text = nvcc("-Xptxas=--warn-on-spills", f"-I{lab.folder}", "-x", "cu", "-c", file, "-o", program.with_suffix(".o"))
    nvcc(program.with_suffix(".o"), *host_code(lab), *settings()["link_gpu"], "-o", program)
    spill = re.search(r"(\d+) bytes spill stores", text)
    return f"; {spill[1]} bytes of registers spill" if spill else ""


def builds_for_newer_gpu(lab: Lab, file: pathlib.Path) -> bool:
    """For the one that the emulator stands for."""
    try:
        nvcc(
            f"-I{lab.folder}",
            "-x",
            "cu",
            "-ptx",
            file,
            "-o",
            file.with_suffix(".ptx"),
            architecture=f"sm_{EMULATED_CAPABILITY}",
        )
    except BuildFailure:
        return False
    return True


def compute_capability() -> int:
    """Of the first GPU, such as 80."""
    driver, major, minor = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_int()
    driver.cuInit(0)
    driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
    return 10 * major.value + minor.value


def build_module(
    file: pathlib.Path, on_gpu: bool, module: pathlib.Path, more: Sequence[object], *options: object
) -> None:
    """Makes an optimised shared object. `more` are sources for the host, and the options are for the file."""
    tools, code = settings(), module.with_suffix(".o")
    rest = [*more, "-shared", "-o", module]
    if on_gpu:
        if not tools["nvcc"]:
            raise BadInput("a kernel for the GPU needs the CUDA toolkit's nvcc, and the emulator does not")
        nvcc("-Xcompiler=-fPIC", *options, "-x", "cu", "-c", file, "-o", code)
        nvcc("-Xcompiler=-fPIC", code, *rest, *tools["link_gpu"][1:], "-Xlinker=--no-undefined")
    else:
        compiler = [tools["compiler"], *tools["includes"], *tools["options"]]
        run_tool([*compiler, "-O2", *rewrite(file, module.with_suffix(".cpp")), *options, "-o", code])
        run_tool([*compiler, code, *rest, *tools["link_emulator"], "-Wl,--no-undefined"])


def build_rungs(
    file: pathlib.Path, on_gpu: bool, module: pathlib.Path, more: Sequence[object], *options: object
) -> None:
    """The same for one that registers rungs."""
    build_module(file, on_gpu, module, [*more, EXERCISES / "runner/rungs.cpp", *library_options()], *options)


def build_kernel(operation: str, file: pathlib.Path, headers: pathlib.Path, on_gpu: bool, module: pathlib.Path) -> None:
    """The same for a file that is no lab's."""
    prelude = ["-include", EXERCISES / "lab.cuh", "-include", EXERCISES / "runner/own_kernel.cuh"]
    build_rungs(file, on_gpu, module, [], f'-DOPERATION="{operation}"', "-I", headers, *prelude)
