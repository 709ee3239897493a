"""The tables of speed, as Markdown. `speed_tables.py README.md` rewrites the one between that file's markers."""

import collections
import itertools
import math
import pathlib
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence

import speed_results as results
import survey_tables
from speed_results import TIE, Race, grouped, mean, races, worst

MARKED = re.compile(r"(?<=<!-- speed_tables.py writes this table -->\n).*?(?=<!-- end of the table -->)", re.DOTALL)
BANDS = (0, 0.6, 0.9, 1 - TIE, 1 + TIE, 1.2, 2, math.inf)
LOSSES_SHOWN, FURTHEST_SHOWN = 20, 8
WORDS = {"fp32": "float", "fp16": "half", "tf32": "TF32", "nchw": "NCHW", "nhwc": "NHWC", "bf16": "bfloat16"}
WORDS |= {"Forward": "fprop", "BackwardData": "dgrad", "BackwardFilter": "wgrad"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |\n" for row in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" + (", a tie" if abs(ratio - 1) <= TIE else "")


def spelt(group: str) -> str:
    return re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), re.sub(r"-(?=n[ch])", " ", group))


def figure(value: float, unit: str) -> str:
    return {"x": f"{value:.2f}x", "%": f"{100 * value:.3g}%", "µs": f"{value:.3g} µs"}[unit]


def targets() -> str:
    rows = []
    for target in results.targets():
        shown = times(target.value) if target.unit == "x" else figure(target.value, target.unit)
        rows.append((target.measure, shown, figure(target.goal, target.unit), target.verdict))
    return table(("Measure", "Result", "Target", "Verdict"), rows)


def summary(first: str, sets: dict[str, list[Race]], limits: bool = False) -> str:
    def row(name: str, some: list[Race]) -> list[object]:
        losses = sum(race.ratio < 1 - TIE for race in some)
        shares = [f"{results.share_of_limit(some):.0%}"] if limits else []
        return [name, len(some), times(mean(some)), losses, times(worst(some)), *shares]

    header = (first, "Problems", "Mean", "Losses", "Worst", *["Of the limit"] * limits)
    return table(header, (row(name, some) for name, some in sets.items() if some))


def groups(part: str, pattern: str = "") -> str:
    some = races(part, pattern)
    return summary("Group", grouped(some, lambda race: spelt(race.group)), limits="limit" in some[0].row)


def variants(part: str) -> str:
    """Convolutions by pass, type, layout and batch."""
    patterns = {"fprop": "conv_forward", "dgrad": "backward_data", "wgrad": "backward_filter"}
    patterns |= {"half": "type=half", "bfloat16": "type=bf16", "TF32": "math=default", "NCHW": "nchw", "NHWC": "nhwc"}
    patterns |= {"batch 1": " x=1,", "a usual batch": " x=(?!1,)"}
    return summary("Convolutions", {name: races(part, f"convolution,.*{text}") for name, text in patterns.items()})


def by_model(part: str) -> str:
    return summary("Model", dict(sorted(grouped(races(part), lambda race: f"`{race.row['model']}`").items())))


def distribution(part: str) -> str:
    ratios = [race.ratio for race in races(part)]
    rows = []
    for low, high in itertools.pairwise(BANDS):
        count = sum(low <= ratio < high for ratio in ratios)
        name = f"under {high}x" if low == 0 else f"{low}x or more" if high == math.inf else f"{low}x to {high}x"
        rows.append((name + ", a tie" * (low < 1 < high), count, "█" * math.ceil(30 * count / len(ratios))))
    return table(("Speed", "Problems", ""), rows)


def problem_table(some: Sequence[Race]) -> str:
    def row(race: Race) -> tuple[str, ...]:
        where = f"`{race.row['model']}`, on `{race.row['rung']}`" if "rung" in race.row else spelt(race.group)
        ours = f"{race.ours:,.1f}" if math.isfinite(race.ours) else "failed"
        return f"`{race.name}`", where, ours, f"{race.peer:,.1f}", times(race.ratio)

    return table(("Problem", "From", "TierDNN, µs", "Best peer, µs", "Speed"), map(row, some))


def each(part: str, pattern: str = "") -> str:
    return problem_table(races(part, pattern))


def losses(part: str, pattern: str = "") -> str:
    lost = sorted((race for race in races(part, pattern) if race.ratio < 1 - TIE), key=lambda race: race.ratio)
    if not lost:
        return f"No problem loses by more than {TIE:.0%}.\n"
    shown = f", of which these are the worst {LOSSES_SHOWN}" * (len(lost) > LOSSES_SHOWN)
    return f"Losses of more than {TIE:.0%}: {len(lost)}{shown}.\n\n" + problem_table(lost[:LOSSES_SHOWN])


def furthest(part: str, pattern: str = "") -> str:
    some = sorted(races(part, pattern), key=lambda race: race.share_of_limit)[:FURTHEST_SHOWN]
    rows = ((f"`{race.name}`", spelt(race.group), f"{race.share_of_limit:.0%}") for race in some)
    return table(("Problem", "From", "Of the limit"), rows)


def steps(part: str) -> str:
    def row(race: Race) -> tuple[str, ...]:
        name = (f"`{race.name}`", spelt(race.group))
        if not math.isfinite(race.ours):
            return *name, "failed", f"{race.peer:.2f}", "", ""
        wall = float(race.row["cudnn_wall_ms"]) / float(race.row["ours_wall_ms"])
        return *name, f"{race.ours:.2f}", f"{race.peer:.2f}", times(race.ratio), times(wall)

    return table(("Model", "Step", "TierDNN, ms", "cuDNN, ms", "By kernel time", "By the wall"), map(row, races(part)))


def host(part: str) -> str:
    def cell(column: str) -> str:
        taken = [time for time in results.host_microseconds(column) if math.isfinite(time)]
        return f"{statistics.median(taken):.1f} ({min(taken):.1f} to {max(taken):.1f})" if taken else ""

    rows = [(api, cell(f"ours_{api}"), cell(f"cudnn_{api}")) for api in ("classic", "graph")]
    return table(("API", "TierDNN, µs", "cuDNN, µs"), rows)


def winners(part: str) -> str:
    """Which peer was the best, and how many problems had none."""
    best = collections.Counter(
        min(("graph", "classic", "native"), key=lambda peer: results.time_in(race.row[peer])) for race in races(part)
    )
    counts = ", ".join(f"`{peer}` for {count}" for peer, count in best.most_common())
    unopposed = len(results.rows_of(part)) - best.total()
    machine = results.machine_of(part)
    return f"On {machine}, the best peer was {counts}." + f" No peer has a time for {unopposed} more." * (unopposed > 0)


def machine(part: str) -> str:
    return f"Measured on {results.machine_of(part)}.\n"


MAKERS = (groups, variants, by_model, distribution, each, losses, furthest, steps, host, winners, machine)
TABLES: dict[str, Callable[..., str]] = {maker.__name__: maker for maker in MAKERS}


def markdown(name: str, part: str = "", pattern: str = "") -> str:
    if name == "targets":
        return targets()
    if part not in (*results.COLUMNS, "host", "survey"):
        raise ValueError(f"there is no part named '{part}'")
    if not (results.rows_of(part) if part in ("host", "survey") else races(part, pattern)):
        raise ValueError(f"{results.file_of(part).name} has no row that matches '{pattern}'")
    if part == "survey" and name != "machine":
        return table(*survey_tables.made(name))
    return TABLES[name](part, *[pattern] * bool(pattern))


def headlines() -> str:
    return summary(
        "Tier 2",
        {
            "[Layers harvested from public models](docs/speed.md#harvested-layers)": races("tuning"),
            "[Layers of models kept out of all tuning](docs/speed.md#the-kept-out-models)": races("kept-out"),
            "[Whole models' training steps, by kernel time](docs/speed.md#whole-models)": races("models", "train,"),
            "[Their inference at batch 1](docs/speed.md#whole-models)": races("models", "infer,"),
            "[Twelve of ResNet-50's layers](docs/convolution-speed.md#beside-cudnn)": races("speed", "^conv "),
            "[Primitives that memory limits](docs/memory-speed.md#measured)": races("speed", "^memory "),
            "[Attention](docs/transformer-speed.md)": races("transformer", "^attention"),
            "[Matmul](docs/transformer-speed.md)": races("transformer", "^matmul"),
            "[Layer norm and RMS norm](docs/transformer-speed.md)": races("transformer", "^norm"),
        },
    )


def with_headlines(text: str) -> str:
    fresh, count = MARKED.subn(lambda _: f"\n{headlines()}\n", text)
    if count != 1:
        raise ValueError("the file must have one pair of markers for the table")
    return fresh


if __name__ == "__main__":
    readme = pathlib.Path(sys.argv[1])
    readme.write_text(with_headlines(readme.read_text("utf-8")), "utf-8")
