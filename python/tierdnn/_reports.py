"""Looking inside calls. A problem is a line such as "matmul m=64 n=64 k=64", and a trace gives each call's."""

import contextlib
import json
import pathlib
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from tierdnn import _command, _settings
from tierdnn._native import Error
from tierdnn._table import Picture, Row, Table

__all__ = ["Profile", "bench", "compare", "estimate", "profile", "rungs", "trace"]

PLACE_IN_PARTS = ("file", "line")  # The column `place` has both, briefly.


class Profile(Table):
    """A row for each rung or kernel. `lines` has one for each source line, and `picture` draws the worst requests."""

    def __init__(self, report: dict[str, Any], key: str, title: str, picture: Picture | None = None) -> None:
        super().__init__(report.get(key, ()), title, report.get("notes", ()), hidden=("bytes_unavoidable",))
        self.lines = Table(report.get("lines", ()), title, hidden=PLACE_IN_PARTS)
        self.picture = picture


def _report(command: str, problems: Sequence[str], *options: object) -> dict[str, Any]:
    finished = _command.run([command, "--json", *options, "--", *problems])
    if finished.status not in (0, 1):  # 1 is a result outside the tolerance, which the table shows.
        raise finished.error()
    return json.loads(finished.output)


def _timed(report: dict[str, Any], problems: Sequence[str]) -> Table:
    alone = len(problems) == 1
    title = f"{problems[0]}, on {report['device']}" if alone else f"On {report['device']}"
    return Table(report["results"], title, report.get("notes", ()), hidden=["problem"] * alone)


def rungs(operation: str | None = None) -> Table:
    """Every rung, or one operation's: by tier, and then by preference."""
    every = Table(dict(zip(("operation", "tier", "rung", "idea"), rung)) for rung in _settings.current_handle().rungs())
    if operation is None:
        return every
    if not (found := every.where(operation=operation)):
        names = ", ".join(sorted({row["operation"] for row in every}))
        raise Error(f"the operation is {operation!r}, but must be one of {names}")
    return found


def compare(problem: str) -> Table:
    """Runs a problem on every rung: its error against tier 0, its time and its speed-up, or why it declined."""
    return _timed(_report("compare", [problem]), [problem])


def bench(*problems: str, reference: int = 0) -> Table:
    """The same with rates, and on a GPU NVIDIA's cuDNN. With `reference=1`, tier 0 is left out."""
    return _timed(_report("bench", problems, "--reference", reference), problems)


def estimate(*problems: str) -> Table:
    """The time that each rung's model expects on an H100. It runs nothing."""
    report, alone = _report("estimate", problems), len(problems) == 1
    title = f"{problems[0]}, modelled for an H100" if alone else "Modelled for an H100"
    return Table(report["estimates"], title, report.get("notes", ()), hidden=["problem"] * alone)


def profile(problem: str, rung: str | None = None, *, all_blocks: bool = False) -> Profile:
    """Counts each rung's sectors, bank conflicts, barriers and divergence, on the checked emulator."""
    with tempfile.TemporaryDirectory() as folder:
        svg = pathlib.Path(folder, "requests.svg")
        options = ["--svg", svg, *(["--rung", rung] if rung else []), *["--all-blocks"] * all_blocks]
        report = _report("profile", [problem], *options)
        return Profile(report, "rungs", problem, Picture(svg.read_text(encoding="utf-8")))


def _traced_call(line: str) -> Row:
    problem, place, rung, time, *remarks = line.split(" | ")
    _, tier, runs_on = place.split()
    declined = dict(remark.split(" declined: ", 1) for remark in remarks if " declined: " in remark)
    seconds = None if time == "captured" else float(time.split()[0]) / 1e6
    return dict(problem=problem, tier=int(tier), runs_on=runs_on, rung=rung, seconds=seconds, declined=declined)


@contextlib.contextmanager
def trace() -> Iterator[Table]:
    """Records the calls of a `with` block, and waits for each to time it. The table is filled when the block ends."""
    calls, outer = Table(hidden=("declined",)), _settings.own().trace
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as file:
        try:
            with _settings.changed(trace=file.name):
                yield calls
        finally:
            text = file.read()
            calls.extend(map(_traced_call, text.splitlines()))
            if outer:
                with open(outer, "a", encoding="utf-8") as outer_file:
                    outer_file.write(text)
