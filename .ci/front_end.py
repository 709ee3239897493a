"""Puts every kernel file through an nvcc's front end, which takes a small part of the time that compiling them does.

The front end rewrites the host's code for the host compiler, and that is where old releases go wrong. nvcc 12.0 even
does so silently: once a designated initialiser has skipped a member, it drops all that follow.

    python3 .ci/front_end.py NVCC
"""

import collections
import os
import pathlib
import re
import subprocess
import sys
import tempfile

from tidy import inclusion

OPTIONS = ["-std=c++20", "--expt-relaxed-constexpr", "-arch=sm_80", "-I.", "-DTIERDNN_NO_CUDA_HEADERS"]
DESIGNATOR, REWRITTEN_DESIGNATOR = re.compile(r"[{,]\s*\.(\w+) ="), re.compile(r"\b(\w+): ")
LINE_MARKER = re.compile(r'^# \d+ "(.*?)".*\n', re.MULTILINE)


def rewrite(nvcc: pathlib.Path, unit: pathlib.Path) -> pathlib.Path:
    """Runs nvcc's first two steps, the preprocessor and cudafe++, and then has the host compiler read the result."""
    plan = [str(nvcc), *OPTIONS, "--dryrun", "--keep", "--keep-dir", str(unit.parent), "-c", str(unit)]
    steps = subprocess.run(plan, capture_output=True, text=True, check=True).stderr
    environment = os.environ | {"PATH": f"{nvcc.parent}:{os.environ['PATH']}"}
    preprocess, front_end, host_compiler = re.findall(r"^#\$ (.*\.(?:cpp4\.ii|cudafe1\.cpp).*)", steps, re.MULTILINE)
    unit.with_suffix(".cudafe1.stub.c").touch()  # The kernels' launchers, which a step that is left out would write.
    for step in preprocess, front_end, f"{host_compiler} -fsyntax-only -w":
        subprocess.run(step, shell=True, env=environment, check=True)
    return unit.with_suffix(".cudafe1.cpp")


def dropped_members(rewritten: pathlib.Path) -> list[str]:
    kept: dict[pathlib.Path, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    pieces = LINE_MARKER.split(rewritten.read_text(encoding="utf-8"))
    for name, code in zip(pieces[1::2], pieces[2::2]):
        if not name.startswith("/"):
            kept[pathlib.Path(name)].update(REWRITTEN_DESIGNATOR.findall(code))
    return [
        f"{file}: nvcc drops .{member}, since its initialiser skips a member before it; name that one too"
        for file in kept
        if file.exists()
        for member in collections.Counter(DESIGNATOR.findall(file.read_text(encoding="utf-8"))) - kept[file]
    ]


def main() -> int:
    faults = []
    for tier in "tier1_naive_cuda", "tier2_optimized_cuda":
        files = sorted(pathlib.Path(tier).rglob("*.cu"))
        with tempfile.TemporaryDirectory() as folder:
            unit = pathlib.Path(folder, "all.cu")
            unit.write_text("".join(inclusion(file, number) for number, file in enumerate(files)), encoding="utf-8")
            faults += dropped_members(rewrite(pathlib.Path(sys.argv[1]), unit))
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
