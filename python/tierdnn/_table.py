"""Rows that show as a table, in a terminal or a notebook, and draw themselves as a chart."""

import html
import io
from collections.abc import Iterable, Sequence
from typing import Any

__all__ = ["Picture", "Table"]

Row = dict[str, Any]

SHARES = ("active_lanes", "threads_counted")
PREFIXES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3, "": 1, "m": 1e-3, "µ": 1e-6}
UNITS = {"seconds": "s", "flops_per_second": "FLOP/s", "bytes_per_second": "B/s"}
UNITS |= {"bytes_moved": "B", "workspace_bytes": "B"}


def text_of(column: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {text}" for key, text in value.items())
    if column in UNITS:
        prefix = next((name for name, size in PREFIXES.items() if value >= 0.9995 * size), "")
        return f"{value / PREFIXES[prefix]:.3g} {prefix}{UNITS[column]}"
    if column in SHARES:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Picture:
    """A drawing, which a notebook shows."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def _repr_svg_(self) -> str:
        return self.svg


class Table(list[Row]):
    """A list of dicts, such as `pandas.DataFrame` takes, with a title and notes."""

    def __init__(
        self, rows: Iterable[Row] = (), title: str = "", notes: Sequence[str] = (), hidden: Sequence[str] = ()
    ) -> None:
        super().__init__(rows)
        self.title, self.notes, self._hidden = title, list(notes), hidden

    def where(self, **wanted: Any) -> "Table":
        """The rows that have these values."""
        self._require(wanted)
        rows = (row for row in self if all(row[key] == value for key, value in wanted.items()))
        return Table(rows, self.title, hidden=self._hidden)

    def select(self, *columns: str) -> "Table":
        """Only these columns."""
        self._require(columns)
        return Table(({key: row[key] for key in columns} for row in self), self.title)

    def chart(self, column: str, label: str = "rung") -> Picture:
        """A bar for each row that has a number in that column. It needs Matplotlib."""
        from matplotlib.figure import Figure

        self._require([column, label])
        rows = [row for row in self if isinstance(row[column], int | float)]
        figure = Figure((7, 1 + 0.3 * len(rows)), layout="constrained")
        axes = figure.add_subplot(title=self.title, xlabel=column.replace("_", " "))
        axes.title.set_fontsize(9)
        bars = axes.barh(range(len(rows)), [row[column] for row in rows], tick_label=[row[label] for row in rows])
        axes.bar_label(bars, [text_of(column, row[column]) for row in rows], padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.2)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(svg := io.StringIO(), format="svg")
        return Picture(svg.getvalue())

    def _require(self, columns: Iterable[str]) -> None:
        for column in columns:
            if self and column not in self[0]:
                raise KeyError(f"there is no column {column!r}; the columns are {', '.join(self[0])}")

    def _columns(self) -> list[tuple[bool, list[str]]]:
        """For each that is shown: whether it holds numbers, and its heading and cells."""
        keys = [key for key in (self[0] if self else ()) if key not in self._hidden]
        cells = {key: [text_of(key, row[key]) for row in self] for key in keys}
        return [
            (any(isinstance(row[key], int | float) for row in self), [key.replace("_", " "), *cells[key]])
            for key in keys
            if any(cells[key])
        ]

    def __repr__(self) -> str:
        padded = [
            [(cell.rjust if numeric else cell.ljust)(max(map(len, cells))) for cell in cells]
            for numeric, cells in self._columns()
        ]
        lines = [self.title, *("  ".join(row).rstrip() for row in zip(*padded)), *self.notes]
        return "\n".join(filter(None, lines)) or "no rows"

    def _repr_html_(self) -> str:
        def marked(cell: str, tag: str, numeric: bool) -> str:
            style = "right; white-space: nowrap" if numeric else "left"
            return f'<{tag} style="text-align: {style}">{html.escape(cell)}</{tag}>'

        columns = [
            [marked(cell, "td" if index else "th", numeric) for index, cell in enumerate(cells)]
            for numeric, cells in self._columns()
        ]
        rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns))
        notes = "".join(f"<pre>{html.escape(note)}</pre>" for note in self.notes)
        return f'<b>{html.escape(self.title)}</b><table class="dataframe">{rows}</table>{notes}'
