"""Charts as matplotlib figures."""

import io
import math
import string
from contextlib import AbstractContextManager

import matplotlib
import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .charts import COLOURS, Bars, Chart, Guide, Histogram, Line, Panel, Shares

PRINT_DPI = 300
_MOST_LETTERED = 12
_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "text.parse_math": False,
}


def our_style() -> AbstractContextManager[None]:
    return matplotlib.style.context(_STYLE)


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure unasked only if it came from pyplot."""
        return rendered(self, "png")


def rendered(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    """As PNG, or as SVG with editable text."""
    with our_style():
        figure.savefig(content := io.BytesIO(), format=kind, dpi=dpi, metadata={"Date": None} if kind == "svg" else {})
    return content.getvalue()


def empty_figure(panels: int, columns: int, height: float) -> Figure:
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    figure = _Figure((9.5 if columns > 1 else 6, rows * height), layout="constrained")
    for index in range(panels):
        figure.add_subplot(rows, columns, index + 1)
    return figure


def _line(axes: Axes, mark: Line) -> None:
    size = 3 if mark.marker == "." else 5
    (line,) = axes.plot(
        mark.x, mark.y, label=mark.label, color=mark.colour, linestyle=mark.style, marker=mark.marker, markersize=size
    )
    if mark.error is not None:
        low, high = np.subtract(mark.y, mark.error), np.add(mark.y, mark.error)
        axes.fill_between(mark.x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def _bars(axes: Axes, mark: Bars) -> None:
    places, width = np.arange(len(mark.names)), 0.8 / len(mark.series)
    for index, (label, values) in enumerate(mark.series.items()):
        shifted = places + (index + 0.5) * width - 0.4
        colour = mark.colours[index] if mark.colours else None
        if mark.horizontal:
            axes.barh(shifted, values, width, xerr=mark.errors, label=label, color=colour)
        else:
            axes.bar(shifted, values, width, yerr=mark.errors, label=label, color=colour)
    if mark.horizontal:
        axes.set_yticks(places, mark.names)
        axes.set_ylim(len(places) - 0.4, -0.6)
    else:
        axes.set_xticks(places, mark.names, rotation=90 if len(places) > 6 else 0)


def _guide(axes: Axes, mark: Guide) -> None:
    look = {"color": mark.colour, "linestyle": mark.style, "label": mark.label}
    if mark.x is not None and mark.y is not None:
        axes.axline((mark.x, mark.y), slope=1, **look)
    elif mark.x is not None:
        axes.axvline(mark.x, **look)
    elif mark.y is not None:
        axes.axhline(mark.y, **look)


def _shares(axes: Axes, mark: Shares) -> None:
    axes.imshow(mark.values, vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(np.asarray(mark.values)):
        if share > 0:
            colour = "white" if share < 0.6 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(mark.columns)), mark.columns, rotation=60, ha="right")
    axes.set_yticks(range(len(mark.rows)), mark.rows)


def _panel(axes: Axes, panel: Panel, crowded: bool) -> None:
    for mark in panel.marks:
        match mark:
            case Line():
                _line(axes, mark)
            case Histogram():
                axes.stairs(mark.heights, mark.edges, label=mark.label, color=mark.colour, linestyle=mark.style)
            case Bars():
                _bars(axes, mark)
            case Guide():
                _guide(axes, mark)
            case Shares():
                _shares(axes, mark)
    axes.set(xlabel=panel.xlabel, ylabel=panel.ylabel)
    axes.set_title(panel.title, fontsize=8 if crowded else 10)
    lines = [mark for mark in panel.marks if isinstance(mark, Line)]
    if lines and not any(np.mod(line.x, 1).any() for line in lines):  # such as blocks
        axes.locator_params("x", integer=True)
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks)
    if panel.xlim:
        axes.set_xlim(panel.xlim)
    if panel.ylim:
        axes.set_ylim(panel.ylim)


def letter(figure: Figure) -> None:
    """Panels that are too many to letter, as a person each, go by their titles."""
    for axes, name in zip(figure.axes, string.ascii_uppercase) if 1 < len(figure.axes) <= _MOST_LETTERED else []:
        axes.set_title(name, loc="left", fontweight="bold", fontsize=11)


def _legend(figure: Figure) -> None:
    marks = {}
    for axes in figure.axes:
        marks |= {label: mark for mark, label in zip(*axes.get_legend_handles_labels()) if label not in marks}
    if marks:
        columns = min(len(marks), round(figure.get_figwidth() * 12 / (max(map(len, marks)) + 6)))
        figure.legend(list(marks.values()), list(marks), loc="outside upper center", ncols=max(columns, 1))


def draw(chart: Chart) -> Figure:
    with our_style():
        figure = empty_figure(len(chart.panels), chart.columns, chart.height)
        for axes, panel in zip(figure.axes, chart.panels):
            _panel(axes, panel, crowded=chart.columns > 3)
        letter(figure)
        _legend(figure)
        if chart.xlabel:
            figure.supxlabel(chart.xlabel, fontsize=9)
        if chart.ylabel:
            figure.supylabel(chart.ylabel, fontsize=9)
    return figure
