"""Runs clang-tidy on every file of a build folder: `tidy.py build/lint [part of a path ...]`.

clang-tidy spends seconds on the standard headers for each file, and only moments on the file itself. So the files of
one folder are included into one unit, and share that cost.
"""

import collections
import concurrent.futures
import json
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

Flags = tuple[str, ...]


def groups_in(build: pathlib.Path, wanted: list[str]) -> list[tuple[Flags, list[str]]]:
    """The files that share a folder and their flags. One that is built for several devices counts once."""
    flags_of: dict[str, Flags] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        if any(part in entry["file"] for part in wanted):
            flags_of.setdefault(entry["file"], tuple(words[1 : words.index("-o")]))
    groups = collections.defaultdict(list)
    for file, flags in sorted(flags_of.items()):
        groups[flags, os.path.dirname(file)].append(file)
    return sorted(((flags, files) for (flags, _), files in groups.items()), key=lambda group: -len(group[1]))


def findings(build: pathlib.Path, flags: Flags, files: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".c" if files[0].endswith(".c") else ".cpp", dir=build) as unit:
        unit.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files)
        unit.flush()
        together = ["clang-19", "-fsyntax-only", *flags, unit.name]
        if len(files) > 1 and subprocess.run(together, capture_output=True).returncode != 0:
            # Two of them use one private name.
            return findings(build, flags, files[::2]) + findings(build, flags, files[1::2])
        tidy = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", unit.name, "--", *flags]
        result = subprocess.run(tidy, capture_output=True, text=True)
        return "" if result.returncode == 0 else f"{result.stdout or result.stderr}\n"


def main() -> int:
    build = pathlib.Path(sys.argv[1])
    groups = groups_in(build, sys.argv[2:] or [""])
    if not groups:
        sys.exit("no file matches")
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        report = "".join(pool.map(lambda group: findings(build, *group), groups))
    print(report, end="")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
