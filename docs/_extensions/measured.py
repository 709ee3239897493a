"""Roles that put a figure from docs/results/ into a sentence, so that none is typed. docs/writing.md has examples.

A page says which problem its next figures are about with `{problem} LINE`.
"""

import functools
import html
import json
from typing import Any

import results
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective, SphinxRole
from sphinx.util.typing import ExtensionMetadata

PROFILES = results.FILE.with_name("profiles.json")
HARDWARE = results.FILE.with_name("hardware.json")
TIE = 1.05  # Times of one kernel differ by this much from one run to the next.


class Missing(Exception):
    """The results lack a figure, or contradict what a page says of it."""


@functools.cache
def profiles() -> dict[str, Any]:
    document: dict[str, Any] = json.loads(PROFILES.read_text(encoding="utf-8"))
    return document


def constant(name: str) -> dict[str, Any]:
    constants: dict[str, dict[str, Any]] = json.loads(HARDWARE.read_text(encoding="utf-8"))["constants"]
    if name not in constants:
        raise Missing(f"{HARDWARE.name} has no {name}")
    return constants[name]


def rounded(value: float, unit: str = "") -> str:
    """To three digits, without an exponent."""
    digits = f"{float(f'{value:.3g}'):,.10f}".rstrip("0").rstrip(".")
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits}\N{NO-BREAK SPACE}{unit}"


def problem_of(env: BuildEnvironment) -> str:
    if "problem" not in env.temp_data:
        raise Missing("no {problem} comes before this figure")
    return str(env.temp_data["problem"])


def timing(problem: str, rung: str) -> results.Timing:
    for found in results.timings(problem):
        if found.rung == rung:
            return found
    raise Missing(f"{rung} has not been measured on '{problem}': run docs/results/measure.sh on a GPU")


def described(name: str) -> dict[str, str]:
    """A metric's label and unit."""
    metrics: dict[str, dict[str, str]] = profiles()["metrics"]
    if name not in metrics:
        raise Missing(f"{PROFILES.name} has no metric called {name}")
    return metrics[name]


def metric(problem: str, rung: str, name: str) -> str:
    for row in profiles()["results"]:
        if (row["problem"], row["rung"]) == (problem, rung) and name in row["metrics"]:
            value, unit = row["metrics"][name], described(name)["unit"]
            if not unit and 100 <= value < 10_000:  # A count, which the file has in full.
                return f"{value:,.0f}"
            return rounded(round(value, 0 if unit == "%" and value >= 9.5 else 1 if unit == "%" else 2), unit)
    raise Missing(f"{name} of {rung} has not been profiled on '{problem}': see docs/results/nsight.txt")


def name_of(rung: str) -> nodes.Node:
    return nodes.Text("tier 1") if rung == "naive" else nodes.Text(rung) if " " in rung else nodes.literal("", rung)


def gain(problem: str, text: str) -> list[nodes.Node]:
    """`a over b` says how it is. A comparison, as in `a > b`, also says what the page's argument needs it to be."""
    claim = next((word for word in text.split() if word in ("over", ">", ">=", "=", "<=", "<")), None)
    if claim is None:
        raise Missing(f"'{text}' is not two rungs with over, >, >=, =, <= or < between them")
    ours, other = (timing(problem, rung.strip()) for rung in text.split(f" {claim} ", 1))
    ratio = other.seconds / ours.seconds
    if ratio > TIE:
        fact, words = ">", f"{rounded(float(f'{ratio:.2g}'))} times as fast as "
    elif ratio < 1 / TIE:
        fact, words = "<", f"only {ratio:.2g} times as fast as "
    else:
        fact, words = "=", "tied with "
    if claim != "over" and fact not in claim:
        raise Missing(f"the page says {text}, but on '{problem}' it is {words}{other.rung}")
    return [nodes.Text(words), name_of(other.rung)]


class Figure(SphinxRole):
    def figure(self) -> tuple[list[nodes.Node], str]:
        """What to show, and where it comes from."""
        if self.name == "hardware":
            self.env.note_dependency(str(HARDWARE))
            found = constant(self.text)
            return [nodes.Text(f"{found['value']:,}\N{NO-BREAK SPACE}{found['unit']}".strip())], found["source"]
        problem = problem_of(self.env)
        if self.name == "metric":
            self.env.note_dependency(str(PROFILES))
            rung, _, name = self.text.partition(" ")
            return [nodes.Text(metric(problem, rung, name))], f"{problem}, by {profiles()['source']}"
        self.env.note_dependency(str(results.FILE))
        source = f"{problem}, on {results.hardware()}"
        if self.name == "gain":
            return gain(problem, self.text), source
        measured = timing(problem, self.text)
        if self.name == "time":
            return [nodes.Text(measured.time.replace(" ", "\N{NO-BREAK SPACE}"))], source
        if self.name == "bandwidth" or not measured.flops_per_second:
            rate = measured.bytes_per_second
            return [nodes.Text(rounded(rate / 1e12, "TB/s") if rate >= 1e11 else rounded(rate / 1e9, "GB/s"))], source
        return [nodes.Text(rounded(measured.flops_per_second / 1e12, "TFLOP/s"))], source

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        try:
            words, source = self.figure()
        except Missing as missing:
            message = self.inliner.reporter.error(str(missing), line=self.lineno)
            return [self.inliner.problematic(self.rawtext, self.rawtext, message)], [message]
        opening = nodes.raw("", f'<span class="measured" title="{html.escape(source)}">', format="html")
        return [opening, *words, nodes.raw("", "</span>", format="html")], []


class Problem(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        self.env.temp_data["problem"] = self.arguments[0]
        return []


class Profile(SphinxDirective):
    """A table with a column for each rung of the argument, and a row for each of the `metrics`."""

    required_arguments = 1
    final_argument_whitespace = True
    option_spec = {"metrics": directives.unchanged_required}

    def table(self) -> str:
        problem, rungs, metrics = problem_of(self.env), self.arguments[0].split(), self.options["metrics"].split()
        breakable = (html.escape(rung).replace("_", "_<wbr>") for rung in rungs)
        names = ["tier&nbsp;1" if rung == "naive" else f"<code>{rung}</code>" for rung in breakable]
        head, rows = "".join(f'<th scope="col">{name}</th>' for name in names), ""
        for name in metrics:
            label, values = described(name)["label"], [metric(problem, rung, name) for rung in rungs]
            if described(name)["unit"] == "million":  # In every cell, it would leave a phone no room for the label.
                label, values = f"{label}, in millions", [value.split()[0] for value in values]
            cells = "".join(f"<td>{value}</td>" for value in values)
            rows += f'<tr><th scope="row">{html.escape(label)}</th>{cells}</tr>'
        return (
            '<div class="table-wrapper"><table class="docutils align-default profile">'
            f"<thead><tr><td></td>{head}</tr></thead><tbody>{rows}</tbody></table></div>"
            f'<p class="source"><code>{html.escape(problem)}</code>, by {html.escape(profiles()["source"])}</p>'
        )

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(PROFILES))
        try:
            return [nodes.raw("", self.table(), format="html")]
        except Missing as missing:
            raise self.error(str(missing)) from missing


def setup(app: Sphinx) -> ExtensionMetadata:
    for role in ("time", "rate", "bandwidth", "gain", "metric", "hardware"):
        app.add_role(role, Figure())
    app.add_directive("problem", Problem)
    app.add_directive("profile", Profile)
    return {"parallel_read_safe": True}
