"""The `ladder` and `roofline` directives, which chart the measured results of the problem lines that they hold."""

import html
import io
import pathlib
import sys

import matplotlib
import results
from docutils import nodes
from matplotlib.figure import Figure
from measured import constant
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

MEMORY_PEAK, FLOAT_PEAK, HALF_PEAK = (constant(f"{name}_peak")["value"] * 1e12 for name in ("memory", "float", "half"))
GREY = "#808590"
STYLE = pathlib.Path(__file__).with_name("charts.mplstyle")


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]


def rate_of(timing: results.Timing) -> str:
    if timing.flops_per_second:
        return f"{timing.flops_per_second / 1e12:.3g} TFLOP/s"
    share = 100 * timing.bytes_per_second / results.copy_rate()
    if share < 0.01:
        return "&lt; 0.01% of a copy"
    return f"{share:.{0 if share >= 9.5 else 1 if share >= 0.95 else 2}f}% of a copy"


def ladder_table(problem: str) -> str:
    """A table whose middle column is a bar: unlike a picture, it fits a phone and can be read aloud."""
    timings = results.timings(problem)
    fastest = min(timing.seconds for timing in timings)
    rows = "".join(
        f'<tr class="{"peer" if timing.is_nvidias else "ours"}"><th>{html.escape(timing.label)}</th>'
        f'<td class="bar"><div style="width:{100 * fastest / timing.seconds:.1f}%"></div></td>'
        f"<td>{timing.time}</td><td>{rate_of(timing)}</td></tr>"
        for timing in timings
    )
    return f'<table class="ladder"><caption><code>{html.escape(problem)}</code></caption>{rows}</table>'


@matplotlib.rc_context(fname=STYLE)
def ladder_picture(problem: str) -> str:
    """The same chart as a file, for the README."""
    timings = results.timings(problem)[::-1]
    figure = Figure((6.4, 0.8 + 0.28 * len(timings)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [timing.label for timing in timings],
        [(timing.flops_per_second or 0) / 1e12 for timing in timings],
        color=[GREY if timing.is_nvidias else "#3b82f6" for timing in timings],
    )
    axes.bar_label(bars, [timing.time for timing in timings], padding=3)
    axes.set_xlabel(f"TFLOP/s on {results.hardware()}")
    axes.margins(x=0.15)
    return svg_of(figure)


@matplotlib.rc_context(fname=STYLE)
def roofline(problems: list[str]) -> str:
    figure = Figure((5.2, 3.9), layout="constrained")
    axes = figure.subplots()
    for peak, name in ((FLOAT_PEAK, "float"), (HALF_PEAK, "half, on tensor cores")):
        axes.loglog([0.25, peak / MEMORY_PEAK, 3000], [0.25 * MEMORY_PEAK / 1e12, peak / 1e12, peak / 1e12], color=GREY)
        axes.text(3000, peak / 1e12 * 1.15, name, ha="right")
    for number, problem in enumerate(problems, 1):
        ours = [timing for timing in results.timings(problem) if timing.tier]
        rates = [(timing.flops_per_second or 0) / 1e12 for timing in ours]
        intensity = rates[0] * 1e12 / ours[0].bytes_per_second
        axes.plot([intensity] * len(rates), rates, "o:")
        for end in (0, -1):
            label = f"{number}: {ours[end].label}"
            under_slope = intensity < FLOAT_PEAK / MEMORY_PEAK  # There a label on the left would cross the roof.
            offset, side = ((6, -6), "left") if under_slope or number % 2 == 0 else ((-6, 4), "right")
            axes.annotate(label, (intensity, rates[end]), xytext=offset, textcoords="offset points", ha=side)
    axes.set(xlabel="FLOP for each byte that must move", ylabel="TFLOP/s")
    key = "".join(f"<li><code>{html.escape(problem)}</code></li>" for problem in problems)
    return f'<div class="drawing">{svg_of(figure)}</div><ol>{key}</ol>'


class Chart(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(results.FILE))
        problems = list(self.content)
        for problem in problems:
            if not results.timings(problem):
                raise self.error(f"'{problem}' has not been measured: run docs/results/measure.sh on a GPU")
        chart = roofline(problems) if self.name == "roofline" else "".join(map(ladder_table, problems))
        source = f'<p class="source"><code>tierdnn bench</code> on {html.escape(results.hardware())}</p>'
        return [nodes.raw("", chart + source, format="html")]


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("ladder", Chart)
    app.add_directive("roofline", Chart)
    return {"parallel_read_safe": True}


if __name__ == "__main__":
    pathlib.Path(sys.argv[2]).write_text(ladder_picture(sys.argv[1]), encoding="utf-8")
