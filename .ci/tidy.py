"""Runs clang-tidy on every file of a build folder: `tidy.py build/lint [part of a path ...]`.

clang-tidy spends seconds on the standard headers for each file, and only moments on the file itself. So the files of
one folder are included into one unit, and share that cost. A name that two of them define is then an error. That also
catches two classes of one name, whose functions the linker would silently mix up.
"""

import collections
import concurrent.futures
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile

Flags = tuple[str, ...]

ENTRY_POINT = re.compile(r"\bint (main|LLVMFuzzerTestOneInput)\(")
RUNG_LIST = re.compile(r"^Rungs \w+\(\)", re.MULTILINE)
TIER_2 = re.compile(r"^namespace tierdnn::(tier2[\w:]*)", re.MULTILINE)
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)


def groups_in(build: pathlib.Path, wanted: list[str]) -> list[tuple[Flags, list[pathlib.Path]]]:
    """The files that share a top folder and all flags but -O. One that is built for several devices counts once."""
    flags_of: dict[pathlib.Path, Flags] = {}
    originals = set()
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = [word for word in shlex.split(entry["command"]) if not word.startswith("-O")]
        original = entry["file"].split("/rewritten/")[-1]
        if original not in originals and any(part in original for part in wanted):
            originals.add(original)
            flags_of[pathlib.Path(entry["file"])] = tuple(words[1 : words.index("-o")])
    rewritten = [os.path.relpath(file, build) for file in flags_of if "rewritten" in file.parts]
    if rewritten:  # clang cannot read <<<...>>> without a toolkit, so it gets what the emulator's build does.
        subprocess.run(["cmake", "--build", build, "--target", *rewritten], check=True, stdout=subprocess.DEVNULL)
    groups = collections.defaultdict(list)
    for file, flags in sorted(flags_of.items()):
        is_program = ENTRY_POINT.search(file.read_text(encoding="utf-8"))
        original = os.path.relpath(file).split("/rewritten/")[-1]
        groups[flags, file if is_program else pathlib.Path(original).parts[0]].append(file)
    return sorted(((flags, files) for (flags, _), files in groups.items()), key=lambda group: -len(group[1]))


def inclusion(file: pathlib.Path, number: int) -> str:
    """Tier 2's rungs share private names such as `applies` on purpose, so each gets a namespace of its own."""
    include = f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n'
    source = file.read_text(encoding="utf-8")
    namespace = TIER_2.search(source)
    if file.suffix != ".cu" or not namespace or not RUNG_LIST.search(source):
        return include
    headers = "".join(INCLUDE.findall(source))  # These come first, so that they stay where they are.
    innermost = namespace[1].split("::")[-1]
    return f"{headers}#define {innermost} {innermost}::rung_{number}\n{include}#undef {innermost}\n"


def findings(build: pathlib.Path, flags: Flags, files: list[pathlib.Path]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".c" if files[0].suffix == ".c" else ".cpp", dir=build) as unit:
        unit.writelines(inclusion(file, number) for number, file in enumerate(files))
        unit.flush()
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
