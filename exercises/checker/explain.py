"""Puts a failure into words that take half a minute to read."""

import pathlib
import re
import textwrap
from collections.abc import Sequence

import numpy as np

from checker.answer import Answer
from checker.calls import Array, Case, Line, Outcome, Output, UnsetRead, unwritten
from checker.measures import distance_between_lanes

MAP_ROWS, MAP_COLUMNS = 10, 64
PRINTED_LINES = 10
READS_SHOWN = 2


def describe_case(case: Case) -> str:
    return " ".join(f"{key}={value}" for key, value in case.items())


def quote(answer: Answer, named_file: str, number: int) -> list[str]:
    """The source line, if it is the student's. No name stands for theirs."""
    return answer.quote(number) if pathlib.PurePath(named_file).name in ("", answer.copy.name) else []


def text_of(number: np.generic) -> str:
    return f"{number:.7g}" if number.dtype.kind == "f" else str(number)


def window(position: int, size: int, most: int) -> range:
    start = max(0, min(position - most // 4, size - most))
    return range(start, min(size, start + most))


def draw_map(output: Output, cells: Array, first: Sequence[int]) -> list[str]:
    """The last two axes, around the first wrong element."""
    axes = list(output.sizes)
    columns = window(first[-1], cells.shape[-1], MAP_COLUMNS)
    fixed = "".join(f"{axis}={index}, " for axis, index in zip(axes[:-2], first))
    lines = [f"{fixed}{axes[-1]}={columns[0]}..{columns[-1]} across  (. right, X wrong, ? never written)"]
    if cells.ndim == 1:
        return [*lines, "  " + "".join(cells[columns])]
    plane = cells[tuple(first[:-2])]
    rows = window(first[-2], len(plane), MAP_ROWS)
    return lines + [f"  {axes[-2]}={row:<4}" + "".join(plane[row, columns]) for row in rows]


def wrong_values(outcome: Outcome, wanted: Sequence[Array], judge: str) -> list[str]:
    for output, got, values in zip(outcome.call.outputs, outcome.results(), wanted):
        wrong = output.wrong(got, values)
        if wrong.any():
            first = tuple(int(index) for index in np.argwhere(wrong)[0])
            missing = unwritten(got)
            where = ", ".join(f"{axis}={index}" for axis, index in zip(output.sizes, first))
            found = "was never written" if missing[first] else f"is {text_of(got[first])}"
            right = np.reshape(values, output.shape)[first]
            lines = [f"{output.name}[{where}] {found}, but {judge} gives {text_of(right)}."]
            if wrong.size > 1:
                lines[0] += f" Wrong: {wrong.sum()} of {wrong.size}."
                lines += draw_map(output, np.where(missing, "?", np.where(wrong, "X", ".")), first)
            return lines
        if output.gaps_changed(outcome.memory[output.name]):
            return [f"{output.name} is right, but the gaps that its strides leave were written too."]
    return []


def explain_unset(outcome: Outcome, answer: Answer) -> list[str]:
    lines = []
    firsts: dict[str, UnsetRead] = {}
    for read in outcome.unset_reads if outcome.unset_is_to_blame else []:
        firsts.setdefault(read.name, read)
    for read in [*firsts.values()][:READS_SHOWN]:
        what = read.name if read.declared_at else f"Part of {read.name}"
        lines.append(f"{what} is uninitialised: it is read before it has been given a value.")
        lines += [text for line in dict.fromkeys([read.declared_at, read.line]) for text in answer.quote(line)]
    return [*lines, "So it holds rubbish, which leads to this:"] if lines else []


def first_lines(printed: str) -> list[str]:
    lines = printed.splitlines()
    return ["  " + line for line in lines[:PRINTED_LINES]] + ["  ..."] * (len(lines) > PRINTED_LINES)


def explain_outcome(outcome: Outcome, wanted: Sequence[Array], answer: Answer, judge: str = "tier 0") -> str:
    lines = explain_unset(outcome, answer)
    if fault := outcome.fault:
        cause = [*map(int, re.findall(r"overflowed on line (\d+)", fault.report))]
        lines += [
            *fault.report.splitlines(),
            *(text for line in set(cause) - {fault.line} for text in answer.quote(line)),
        ]
        lines += quote(answer, fault.file, fault.line)
    else:
        lines += wrong_values(outcome, wanted, judge)
    if outcome.printed:
        lines += ["It printed:", *first_lines(outcome.printed)]
    return textwrap.indent("\n".join(lines), "  ")


def explain_line(line: Line, answer: Answer, is_about_waste: bool) -> str:
    event = line.event.replace("_", " ")
    sentence = f"Most of it is here: {line.requests:.0f} {event} requests"
    if is_about_waste:
        unit = "sectors" if line.event.startswith("global") else "passes"
        sentence = (
            f"The worst line takes {line.transactions / line.requests:.3g} {unit} per {event} where "
            f"{line.ideal / line.requests:.3g} would do: neighbouring threads are {distance_between_lanes(line)} "
            "bytes apart"
        )
    return "\n  ".join(["  " + sentence + ".", *quote(answer, line.file, line.number)])
