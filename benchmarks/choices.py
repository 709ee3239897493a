#!/usr/bin/env python3
"""Asks the cost models about the tuning sample, as on an H100, and fails if a choice has got worse. It needs no GPU."""

import argparse
import csv
import json
import math
import pathlib
import subprocess
import sys
from typing import NamedTuple

import problems

RESULTS = pathlib.Path(__file__).parents[1] / "docs/results"
RECORDED = RESULTS / "choices.csv"
MEASURED = RESULTS / "rungs-h100.csv"
HEADING = "# Format 1"
SLACK, SLACK_MICROSECONDS = 1.1, 1.0  # Closer times than that can change places from run to run.


class Choice(NamedTuple):
    rung: str
    tier: int


def rows_of(file: pathlib.Path) -> list[dict[str, str]]:
    heading, *lines = file.read_text("utf-8-sig").splitlines()
    if heading.split(";")[0] != HEADING:
        raise ValueError(f"{file} must start with '{HEADING}'")
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


def choices_of(command: pathlib.Path) -> dict[str, Choice]:
    report = subprocess.check_output([command.resolve(), "estimate", "--json", *problems.sample("tuning")])
    chosen = (row for row in json.loads(report)["estimates"] if row["remark"] == "the rule's choice")
    return {row["problem"]: Choice(row["rung"], row["tier"]) for row in chosen}


def faults(choices: dict[str, Choice], recorded: dict[str, str], times: dict[tuple[str, str], float]) -> list[str]:
    """`times` is infinite for a rung that was too slow to time, and lacks one that did not apply or exist."""
    found = []
    for line, before in recorded.items():
        rung, tier = choices[line]
        new, old = times.get((line, rung), 0), times.get((line, before), math.inf)
        if tier < 2:
            found.append(f"{line}: falls to tier {tier}")
        elif new > SLACK * old + SLACK_MICROSECONDS:
            taken = f"{new:.1f} us" if math.isfinite(new) else "not worth timing"
            found.append(f"{line}: {rung} ({taken}) has replaced {before} ({old:.1f} us)")
    return found


def check(command: pathlib.Path) -> list[str]:
    choices, recorded = choices_of(command), {row["problem"]: row["rung"] for row in rows_of(RECORDED)}
    if recorded.keys() != choices.keys():
        return [f"{RECORDED} is not of this sample"]
    times = {(row["problem"], row["rung"]): float(row["ours"] or "inf") for row in rows_of(MEASURED)}
    return faults(choices, recorded, times)


def record(command: pathlib.Path) -> None:
    rows = [(line, choice.rung) for line, choice in choices_of(command).items()]
    with RECORDED.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([[HEADING], ["problem", "rung"], *rows])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=pathlib.Path, help="tierdnn")
    parser.add_argument("--record", action="store_true", help="accept today's choices")
    given = parser.parse_args()
    if given.record:
        record(given.command)
        return 0
    found = check(given.command)
    print("\n".join(found) or "No choice has got worse.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
