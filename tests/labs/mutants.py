"""Reads a lab's mutants.txt.

`= name` starts a mutant of the solution. Each run of `-` lines is replaced by the `+` lines after it, wherever it stands
and whatever its spacing. The name is that of a mistake in the lab's notes, or `over budget: MEASURE`.
"""

import pathlib
import re


def mutate(source: str, changes: str) -> str:
    for old, new in re.findall(r"((?:^-.*\n)+)((?:^\+.*\n)*)", changes, re.MULTILINE):
        words = re.sub(r"^-", "", old, flags=re.MULTILINE).split()
        replacement = re.sub(r"^\+ ?", "", new, flags=re.MULTILINE).strip()
        source, count = re.subn(r"\s+".join(map(re.escape, words)), replacement.replace("\\", r"\\"), source)
        if count == 0:
            raise ValueError(f"the solution has no '{' '.join(words)}'")
    return source


def mutants_of(solution: pathlib.Path) -> dict[str, str]:
    pieces = re.split(r"^= (.*)\n", solution.with_name("mutants.txt").read_text(), flags=re.MULTILINE)
    return {name: mutate(solution.read_text(), changes) for name, changes in zip(pieces[1::2], pieces[2::2])}
