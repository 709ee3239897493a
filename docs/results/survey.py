"""Holds tier 2 against tier 1 and against a copy, on every line of survey.txt. It needs a GPU and a finished build."""

import collections
import concurrent.futures
import dataclasses
import json
import os
import pathlib
import statistics
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
COPY_RATE = 3.01e12  # An H100's, as speed.py measures it.
LEAST_SPEEDUP, LEAST_SHARE = 2, 0.8
PROBLEMS_PER_PROCESS = 4


@dataclasses.dataclass(frozen=True)
class Result:
    problem: str
    rung: str
    speedup: float  # Over tier 1.
    share: float  # Of a copy's speed.

    @property
    def falls_short(self) -> bool:
        return self.speedup < LEAST_SPEEDUP and self.share <= LEAST_SHARE

    def __str__(self) -> str:
        verdict = "short" if self.falls_short else "ok"
        return f"{self.problem} | {self.rung} | {self.speedup:.2f}x | {self.share:.0%} | {verdict}"


def problems() -> list[str]:
    lines = (HERE / "survey.txt").read_text(encoding="utf-8").splitlines()
    return [
        f"{line} type={element} layout={layout}"
        for element in ("float", "half")
        for layout in ("nchw", "nhwc")
        for line in lines
        if line and not line.startswith("#")
    ]


def bench(batch: list[str]) -> list[Result]:
    command = [str(HERE.parents[1] / "build/bin/tierdnn"), "bench", "--json", *batch]
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if not run.stdout:
        sys.exit(f"tierdnn bench failed on one of {batch}")
    rows = [row for row in json.loads(run.stdout)["results"] if row["tier"]]
    for row in rows:
        if (row["remark"] or "").startswith("DIFFERS"):
            print(row["problem"], row["rung"], row["remark"], sep=" | ", flush=True)
    naive = {row["problem"]: row for row in rows if row["tier"] == 1}
    if any(row["runs_on"] != "GPU" for row in naive.values()):
        sys.exit("The survey needs a GPU: emulated times say nothing about one.")
    results = [
        Result(
            row["problem"],
            row["rung"],
            naive[row["problem"]]["seconds"] / row["seconds"],
            row["bytes_per_second"] / COPY_RATE,
        )
        for row in rows
        if "the rule's choice" in (row["remark"] or "")
    ]
    print("".join(f"{result}\n" for result in results), end="", flush=True)
    return results


def measure(wanted: list[str]) -> list[Result]:
    """Tier 0 takes most of the time, so processes share the GPU. What falls short is timed again with it alone."""
    batches = [wanted[i : i + PROBLEMS_PER_PROCESS] for i in range(0, len(wanted), PROBLEMS_PER_PROCESS)]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = [result for batch in pool.map(bench, batches) for result in batch]
    again = [result.problem for result in results if result.falls_short]
    print("\nAgain, alone:")
    return [result for result in results if not result.falls_short] + (bench(again) if again else [])


def main() -> None:
    wanted = problems()
    results = measure(wanted)
    by_operation = collections.defaultdict(list)
    for result in sorted(results, key=lambda result: result.problem):
        by_operation[result.problem.split()[0]].append(result)

    print("\n| Operation | Problems | Short | Median speed-up | Median share of the limit |\n|---|---|---|---|---|")
    for operation, found in by_operation.items():
        short = sum(result.falls_short for result in found)
        speedup = statistics.median(result.speedup for result in found)
        share = statistics.median(result.share for result in found)
        print(f"| `{operation}` | {len(found)} | {short} | {speedup:.1f}x | {share:.0%} |")
    if len(results) < len(wanted):
        sys.exit(f"{len(wanted) - len(results)} problems are left out, since their results differ from tier 0's.")


if __name__ == "__main__":
    main()
