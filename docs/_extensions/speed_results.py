"""Reads the tables that benchmarks/measure.sh leaves in docs/results/, and holds them against the project's targets."""

import csv
import dataclasses
import math
import pathlib
import re
import statistics
from collections.abc import Callable, Sequence

FOLDER = pathlib.Path(__file__).parents[1] / "results"
TIE = 0.03  # Two runs differ by about this much.
FAILED = 1e-3  # The ratio that a wrong or refused problem counts as, so that it cannot drop out of a mean.

# For each part, the columns that hold the group, the problem, TierDNN's time and the peers' times.
LAYERS = ("family", "problem", "ours", ("peer",))
COLUMNS = {
    "tuning": LAYERS,
    "kept-out": LAYERS,
    "speed": ("group", "problem", "library", ("cudnn", "pytorch")),
    "models": ("mode", "model", "ours_kernel_ms", ("cudnn_kernel_ms",)),
    "transformer": ("group", "problem", "candidate", ("best_peer",)),
}


@dataclasses.dataclass(frozen=True)
class Race:
    """One problem's times. TierDNN's is infinite if it failed."""

    group: str
    name: str
    ours: float
    peer: float
    row: dict[str, str]

    @property
    def ratio(self) -> float:
        return max(self.peer / self.ours, FAILED)

    @property
    def share_of_limit(self) -> float:
        return max(float(self.row["limit"]) / self.ours, FAILED)


def file_of(part: str) -> pathlib.Path:
    return FOLDER / f"{part}-h100.csv"


def lines_of(part: str) -> list[str]:
    if not file_of(part).exists():
        raise ValueError(f"there is no {file_of(part).name}: docs/speed.md says how to measure it")
    return file_of(part).read_text("utf-8-sig").splitlines()


def rows_of(part: str) -> list[dict[str, str]]:
    lines = lines_of(part)
    if lines and (named := re.match(r"# Format (\d+)", lines[0])) and named[1] != "1":
        raise ValueError(f"{file_of(part)} has format {named[1]}, and this program reads format 1")
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


def machine_of(part: str) -> str:
    return re.sub(r"^# (Format \d+; )?|; times.*", "", lines_of(part)[0])


def time_in(cell: str) -> float:
    return float(cell or "inf")


def races(part: str, pattern: str = "") -> list[Race]:
    """Those whose 'group,problem' matches. A problem that no peer could run is no race."""
    group, name, ours, peers = COLUMNS[part]
    found = []
    for row in rows_of(part):
        mine = time_in(row[ours]) if row.get("agreement", "yes").startswith("yes") else math.inf
        race = Race(row[group], row[name], mine, min(time_in(row[peer]) for peer in peers), row)
        if math.isfinite(race.peer) and re.search(pattern, f"{race.group},{race.name}"):
            found.append(race)
    return found


def grouped(some: Sequence[Race], key: Callable[[Race], str] = lambda race: race.group) -> dict[str, list[Race]]:
    groups: dict[str, list[Race]] = {}
    for race in some:
        groups.setdefault(key(race), []).append(race)
    return groups


def mean(some: Sequence[Race]) -> float:
    return statistics.geometric_mean(race.ratio for race in some)


def worst(some: Sequence[Race]) -> float:
    return min(race.ratio for race in some)


def worst_group(some: Sequence[Race]) -> float:
    return min(map(mean, grouped(some).values()))


def share_near_peer(some: Sequence[Race]) -> float:
    return statistics.fmean(race.ratio >= 0.9 for race in some)


def share_of_limit(some: Sequence[Race]) -> float:
    return statistics.geometric_mean(race.share_of_limit for race in some)


def host_microseconds(column: str) -> list[float]:
    return [time_in(row[column]) for row in rows_of("host")]


@dataclasses.dataclass(frozen=True)
class Target:
    measure: str
    unit: str  # "x", "%" or "µs". Only for the last is less better.
    goal: float
    value: float

    @property
    def verdict(self) -> str:
        return "met" if (self.value <= self.goal if self.unit == "µs" else self.value >= self.goal) else "short"


def targets() -> list[Target]:
    def target(measure: str, goal: float, figure: Callable[[Sequence[Race]], float], some: list[Race]) -> Target:
        unit = "%" if figure in (share_near_peer, share_of_limit) else "x"
        if not some:
            raise ValueError(f"no problem has been measured for the target '{measure}'")
        return Target(measure, unit, goal, figure(some))

    found = []
    for part, layers in (("tuning", "Harvested layers"), ("kept-out", "Layers of the kept-out models")):
        found += [
            target(f"{layers}: mean", 1.2, mean, races(part)),
            target(f"{layers}: share at 0.9x or better", 0.95, share_near_peer, races(part)),
            target(f"{layers}: worst", 0.6, worst, races(part)),
        ]
    recurrent = [race for part in ("tuning", "kept-out", "speed") for race in races(part, "^(rnn|recurrent)")]
    found += [
        target("Whole models: mean of the training steps", 1.45, mean, races("models", "train,")),
        target("Whole models: worst", 1.0, worst, races("models")),
        target("ResNet-50's training step in half", 1.12, mean, races("models", "fp16 train,resnet50")),
        target("ResNet-50's training step in bfloat16", 1.12, mean, races("models", "bf16 train,resnet50")),
        target("ResNet-50's layers: worst type and pass", 1.15, worst_group, races("speed", "^conv ")),
        target("ResNet-50's layers: worst", 0.9, worst, races("speed", "^conv ")),
        target("Depthwise layers in half: worst pass", 1.35, worst_group, races("speed", "^depthwise fp16")),
        target("Memory-bound, in float: share of the limit", 0.9, share_of_limit, races("speed", "^memory fp32")),
        target("Memory-bound, in half: share of the limit", 0.87, share_of_limit, races("speed", "^memory fp16")),
        target("Recurrent networks: worst", 0.95, worst, recurrent),
    ]
    for interface in ("classic", "graph"):
        median = statistics.median(host_microseconds(f"ours_{interface}"))
        found.append(Target(f"Host time of a convolution, {interface} API: median", "µs", 15, median))
    return found
