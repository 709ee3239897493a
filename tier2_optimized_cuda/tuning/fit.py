#!/usr/bin/env python3
"""Fits the constants of the cost models to measured times.

Each constant is written `fitted(VALUE)` in a .cpp file of this folder. The models stay in C++ alone: to try other values,
this edits those files, builds them, and asks `tierdnn estimate`. It then puts them back, unless told to keep the fit.
"""

import argparse
import json
import pathlib
import re
import subprocess
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

HERE = pathlib.Path(__file__).resolve().parent
CONSTANT = re.compile(r"fitted\(([\d.e+-]+)\)")
Vector = NDArray[np.float64]


def least_squares(residuals: Callable[[Vector], Vector], count: int, rounds: int, stiffness: float) -> Vector:
    """Gauss-Newton from 0. `stiffness` pulls each unknown back there, so one that no time depends on stays put."""
    at, step = np.zeros(count), 0.1
    errors = residuals(at)
    for _ in range(rounds):
        slopes = np.stack([(residuals(at + step * unit) - errors) / step for unit in np.eye(count)], axis=1)
        move = np.linalg.solve(slopes.T @ slopes + stiffness * np.eye(count), -slopes.T @ errors - stiffness * at)
        # The models have steps and corners, so the whole move may make things worse.
        for share in (1, 0.5, 0.25):
            tried = at + share * move
            new_errors = residuals(tried)
            if new_errors @ new_errors + stiffness * tried @ tried < errors @ errors + stiffness * at @ at:
                at, errors = tried, new_errors
                break
    return at


class Models:
    def __init__(self, build: pathlib.Path, pattern: str) -> None:
        self.build = build
        self.sources = {path: path.read_text(encoding="utf-8") for path in sorted(HERE.glob(pattern))}
        found = [(path, match) for path, text in self.sources.items() for match in CONSTANT.finditer(text)]
        self.values = np.array([float(match[1]) for _, match in found])
        self.places = [f"{path.name}:{len(match.string[: match.end()].splitlines())}" for path, match in found]

    def set(self, values: Vector) -> None:
        rest = iter(values)
        for path, text in self.sources.items():
            changed = CONSTANT.sub(lambda _: f"fitted({float(f'{next(rest):.3g}'):g})", text)
            if changed != path.read_text(encoding="utf-8"):
                path.write_text(changed, encoding="utf-8")
        targets = ["--target", "tierdnn_command", "tierdnn_emulator"]
        subprocess.run(["cmake", "--build", self.build, *targets], check=True, stdout=subprocess.DEVNULL)

    def estimates(self, lines: list[str]) -> dict[tuple[str, str], float]:
        command = [str(self.build / "bin/tierdnn"), "estimate", "--json", *lines]
        return times_in(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout, "estimates")


def times_in(report: bytes, table: str) -> dict[tuple[str, str], float]:
    """The seconds of each problem on each tier 2 rung, measured or estimated."""
    return {
        (row["problem"], row["rung"]): row["seconds"]
        for row in json.loads(report)[table]
        if row["tier"] == 2 and row["seconds"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=pathlib.Path, help="the output of `tierdnn bench --json` on an H100")
    parser.add_argument("--build", type=pathlib.Path, default=HERE.parents[1] / "build")
    parser.add_argument("--files", default="*.cpp", metavar="GLOB", help="fit only these files' constants")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--write", action="store_true", help="keep the fitted values")
    arguments = parser.parse_args()

    measured = times_in(arguments.times.read_bytes(), "results")
    lines = sorted({line for line, _ in measured})
    models = Models(arguments.build, arguments.files)
    models.set(models.values)
    pairs = sorted(measured.keys() & models.estimates(lines).keys()) if lines else []
    if not pairs or not models.places:
        parser.error("no measured rung has an estimate" if models.places else "those files have no fitted constant")

    def log_ratios(log_factors: Vector) -> Vector:
        models.set(models.values * np.exp(log_factors))
        estimated = models.estimates(lines)
        return np.log([estimated.get(pair, measured[pair]) / measured[pair] for pair in pairs])

    def report(when: str, log_factors: Vector) -> None:
        factor = np.exp(np.sqrt(np.mean(log_ratios(log_factors) ** 2)))
        print(f"{when}, the {len(pairs)} estimates are off by a factor of {factor:.2f} (root mean square)", flush=True)

    kept = models.values
    try:
        report("Before", np.zeros(len(kept)))
        fit = least_squares(log_ratios, len(kept), arguments.rounds, stiffness=0.5)
        report("After", fit)
        for place, old, new in zip(models.places, kept, kept * np.exp(fit), strict=True):
            if f"{old:.3g}" != f"{new:.3g}":
                print(f"{place}: {old:g} -> {new:.4g}")
        if arguments.write:
            kept = kept * np.exp(fit)
    finally:
        models.set(kept)


if __name__ == "__main__":
    main()
