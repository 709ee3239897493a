"""Builds and runs public CUDA programs under the checks: `public_programs.py FOLDER [part of a name ...]`.

FOLDER holds a checkout of each repository in public_programs.json, under the repository's name. The checkouts are only
read. Where a program has its sizes in its source, a copy with smaller ones is built.
"""

import argparse
import dataclasses
import gzip
import json
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
PROJECT = HERE.parent.parent


@dataclasses.dataclass
class Program:
    repository: str
    sources: list[str]  # Patterns, within the repository.
    options: list[str] = dataclasses.field(default_factory=list)
    smaller: dict[str, str] = dataclasses.field(default_factory=dict)  # Replacements in the first source.
    runs: list[str] = dataclasses.field(default_factory=lambda: [""])  # The arguments of each.
    prints: str = ""  # A regular expression.
    needs_images: bool = False

    @property
    def name(self) -> str:
        return f"{self.repository.split('/')[1]}/{self.sources[0]}"


class Failed(Exception):
    pass


def run(command: list[str], folder: pathlib.Path, seconds: int) -> str:
    try:
        result = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise Failed(f"it had not ended after {seconds} s") from None
    if result.returncode != 0:
        raise Failed(f"status {result.returncode}\n{result.stdout[-500:]}{result.stderr[:1500]}")
    return result.stdout


def build(program: Program, checkout: pathlib.Path, compiler: pathlib.Path, work: pathlib.Path) -> None:
    sources = [file for pattern in program.sources for file in sorted(checkout.glob(pattern))]
    if not sources:
        raise Failed(f"{checkout} lacks {program.sources[0]}")
    options = [*program.options, f"-I{sources[0].parent}"]
    if program.smaller:
        text = sources[0].read_text(encoding="utf-8")
        for old, new in program.smaller.items():
            if old not in text:
                raise Failed(f"{sources[0]} lacks `{old}`; is it at the right commit?")
            text = text.replace(old, new)
        sources[0] = work / sources[0].name
        sources[0].write_text(text, encoding="utf-8")
    run([str(compiler), *options, *map(str, sources), "-o", str(work / "program")], checkout, 600)


def check(program: Program, checkout: pathlib.Path, compiler: pathlib.Path, seconds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = pathlib.Path(folder)
        build(program, checkout, compiler, work)
        for packed in (PROJECT / "data/fashion-mnist").glob("*.gz") if program.needs_images else []:
            with gzip.open(packed) as images, (work / packed.stem).open("wb") as unpacked:
                shutil.copyfileobj(images, unpacked)
        for arguments in program.runs:
            printed = run([str(work / "program"), *arguments.split()], work, seconds)
            if not re.search(program.prints, printed):
                raise Failed(f"with `{arguments}` it did not print `{program.prints}`\n{printed[-500:]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--list", choices=["samples", "courses"], default="samples")
    parser.add_argument("--compiler", type=pathlib.Path, default=PROJECT / "build/lib/tierdnn/cuda/bin/tierdnn-cc")
    parser.add_argument("--seconds", type=int, default=900, help="the limit for each run")
    given = parser.parse_intermixed_args()
    listed = json.loads((HERE / "public_programs.json").read_text(encoding="utf-8"))
    programs = [Program(**entry) for entry in listed[given.list]]
    programs = [program for program in programs if any(part in program.name for part in given.names)]

    passed = 0
    for program in programs:
        checkout, start = given.folder.resolve() / program.repository.split("/")[1], time.monotonic()
        if not checkout.is_dir():
            commit = listed["commits"][program.repository]
            print(f"missing  {program.name}: check out github.com/{program.repository} at {commit}")
            continue
        try:
            check(program, checkout, given.compiler.resolve(), given.seconds)
            print(f"passed   {program.name} ({time.monotonic() - start:.0f} s)", flush=True)
            passed += 1
        except Failed as failure:
            print(f"FAILED   {program.name}: {failure}", flush=True)
    print(f"{passed} of {len(programs)} passed")
    return 0 if programs and passed == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())
