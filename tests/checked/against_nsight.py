"""Prints the tables of docs/profiling.md: the emulator's counts beside Nsight Compute's. It needs a GPU, and `ncu`.

cmake --build build --target all bank_patterns_checked bank_patterns_gpu
python3 tests/checked/against_nsight.py build/bin
"""

import concurrent.futures
import csv
import json
import pathlib
import subprocess
import sys
from collections.abc import Callable
from typing import Any

PROBLEMS = [
    "conv_forward x=2,32,14,14 k=32 r=3,3 pad=1,1",
    "conv_backward_data x=2,32,14,14 k=32 r=3,3 pad=1,1 type=half layout=nhwc",
    "softmax x=64,1000,1,1",
    "pooling x=2,16,28,28 mode=mean r=3,3 stride=2,2",
    "activation x=2,16,28,28 mode=tanh type=half layout=nhwc",
]
METRICS = {
    "requests": "l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum",
    "sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum",
    "passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum",
    "conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum",
}
DIRECTIONS = {"load": "ld", "store": "st"}


def output_of(*command: object) -> list[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.splitlines()


def nsight(*arguments: object) -> list[dict[str, str]]:
    """A row of metrics for each launch."""
    names = ",".join(metric.format(suffix) for metric in METRICS.values() for suffix in DIRECTIONS.values())
    lines = output_of("ncu", "--clock-control", "none", "--csv", "--page", "raw", "--metrics", names, *arguments)
    return [row for row in csv.DictReader(line for line in lines if line.startswith('"')) if row["ID"]]


def measured(row: dict[str, str], metric: str, direction: str) -> float:
    return float(row[METRICS[metric].format(DIRECTIONS[direction])].replace(",", ""))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def compare_kernel(problem: str, kernel: str, lines: list[dict[str, Any]], row: dict[str, str]) -> None:
    def total(events: list[str], per_request: Callable[[dict[str, Any]], float]) -> float:
        return sum(line["requests"] * per_request(line) for line in lines if line["event"] in events)

    cells = []
    for direction in DIRECTIONS:
        events = [f"global {direction}"]
        counted = total(events, lambda line: line["transactions_per_request"]) / total(events, lambda line: 1)
        cells.append(
            f"{counted:.2f} / {measured(row, 'sectors', direction) / measured(row, 'requests', direction):.2f}"
        )
    shared = ["shared load", "shared store"]
    counts = {
        "passes": total(shared, lambda line: line["transactions_per_request"]),
        "conflicts": total(shared, lambda line: line["transactions_per_request"] - line["ideal_per_request"]),
    }
    for metric, counted in counts.items():
        cells.append(f"{counted:.0f} / {sum(measured(row, metric, direction) for direction in DIRECTIONS):.0f}")
    print_row(problem.split()[0], kernel, *cells)


def main() -> None:
    programs = pathlib.Path(sys.argv[1])
    pool = concurrent.futures.ThreadPoolExecutor()
    profiles = [pool.submit(output_of, programs / "tierdnn", "profile", "--all-blocks", "--json", p) for p in PROBLEMS]

    patterns = zip(output_of(programs / "bank_patterns_checked"), nsight(programs / "bank_patterns_gpu"), strict=True)
    for line, row in patterns:
        *pattern, passes, conflicts = line.split(",")
        pairs = (("passes", passes), ("conflicts", conflicts))
        print_row(*pattern, *(f"{counted} / {measured(row, metric, 'load'):.0f}" for metric, counted in pairs))

    for problem, profile in zip(PROBLEMS, profiles, strict=True):
        lines = json.loads("".join(profile.result()))["lines"]
        first_launches = nsight("--kernel-id", "::regex:_kernel$:1", programs / "tierdnn", "compare", problem)
        for kernel in dict.fromkeys(line["kernel"] for line in lines):
            row = next(row for row in first_launches if kernel in row["Kernel Name"])
            compare_kernel(problem, kernel, [line for line in lines if line["kernel"] == kernel], row)


if __name__ == "__main__":
    main()
