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
    """The files that share a top folder and their flags. One that is built for several devices counts once."""
    flags_of: dict[str, Flags] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        if any(part in entry["file"] for part in wanted):
            flags_of.setdefault(entry["file"], tuple(words[1 : words.index("-o")]))
    groups = collections.defaultdict(list)
    for file, flags in sorted(flags_of.items()):
        groups[flags, pathlib.Path(os.path.relpath(file)).parts[0]].append(file)
    return sorted(((flags, files) for (flags, _), files in groups.items()), key=lambda group: -len(group[1]))


def clashing(flags: Flags, unit: str, files: list[str]) -> list[str]:
    """The files to take out of a unit, because they use a private name that an earlier one has taken."""
    trial = subprocess.run(
        ["clang-19", "-fsyntax-only", "-ferror-limit=0", *flags, unit], capture_output=True, text=True
    )
    if trial.returncode == 0:
        return []
    blamed = {line.split(":")[0] for line in trial.stderr.splitlines() if ": error: " in line}
    return [file for file in files[1:] if file in blamed] or files[1::2]


def findings(build: pathlib.Path, flags: Flags, files: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".c" if files[0].endswith(".c") else ".cpp", dir=build) as unit:
        unit.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files)
        unit.flush()
        if len(files) > 1 and (apart := clashing(flags, unit.name, files)):
            return findings(build, flags, [file for file in files if file not in apart]) + findings(build, flags, apart)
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
