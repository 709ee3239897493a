#!/usr/bin/env python3
"""Records what NVIDIA's cuDNN computes for the cases on standard input, one a line. Needs a GPU."""

import argparse
import sys

import numpy as np
from conformance import difference, run_all


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudnn")
    parser.add_argument("recording")
    parser.add_argument("--jobs", type=int, default=6)
    arguments = parser.parse_args()
    lines = [line.strip() for line in sys.stdin if line.strip()]

    def run(chosen: list, exact: object) -> zip:
        return zip(chosen, run_all(arguments.cudnn, True, [(line, exact) for line in chosen], 60, arguments.jobs))

    results: dict = {line: {} for line in lines if line.startswith("misuse")}
    for line, outcome in run([line for line in lines if line not in results], "double"):
        if isinstance(outcome, str):
            print(f"left out, no result: {line}\n    {outcome}")
        else:
            results[line] = outcome

    # Where cuDNN's own answer in the case's type and layout misses the tolerance, the case is not a fair one.
    passed = 0
    for line, outcome in run(list(results), None):
        if isinstance(outcome, str):
            continue
        if fault := difference(line, outcome, results[line]):
            print(f"left out, cuDNN disagrees with itself: {line}\n    {fault}")
            del results[line]
        passed += not fault

    kept = [line for line in lines if line in results]
    arrays = {
        f"{number}.{name}": values if "type=double" in line else values.astype(np.float32)
        for number, line in enumerate(kept)
        for name, values in results[line].items()
    }
    np.savez_compressed(arguments.recording, cases=np.array(kept), **arrays)
    print(f"recorded {len(kept)} of {len(lines)}; cuDNN itself passes {passed}")


if __name__ == "__main__":
    main()
