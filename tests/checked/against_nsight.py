"""Prints docs/results/banks-h100.csv: the emulator's passes and conflicts beside Nsight Compute's. It needs a GPU, and `ncu`.

cmake --build build --target bank_patterns_checked bank_patterns_gpu
python3 tests/checked/against_nsight.py build/bin
"""

import csv
import pathlib
import subprocess
import sys

PATTERN = ["Bytes per lane", "Stride in elements", "Lanes that share an element"]
METRICS = {
    "Passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "Conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
}


def output_of(*command: object) -> list[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.splitlines()


def nsight(program: pathlib.Path) -> list[dict[str, str]]:
    """A row of metrics for each launch."""
    names = ",".join(METRICS.values())
    lines = output_of("ncu", "--clock-control", "none", "--csv", "--page", "raw", "--metrics", names, program)
    return [row for row in csv.DictReader(line for line in lines if line.startswith('"')) if row["ID"]]


def main() -> None:
    programs = pathlib.Path(sys.argv[1])
    counted, measured = output_of(programs / "bank_patterns_checked"), nsight(programs / "bank_patterns_gpu")
    print(*PATTERN, *(f"{name} on the {device}" for name in METRICS for device in ("emulator", "GPU")), sep=",")
    for line, row in zip(counted, measured, strict=True):
        *cells, passes, conflicts = line.split(",")
        for count, metric in zip((passes, conflicts), METRICS.values(), strict=True):
            cells += [count, f"{float(row[metric].replace(',', '')):.0f}"]
        print(*cells, sep=",")


if __name__ == "__main__":
    main()
