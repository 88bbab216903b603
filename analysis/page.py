"""A self-contained HTML page, whose figures are also saved as PNG and as SVG with editable text."""

import base64
import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..records.writer import replace_file

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
CONDITION_COLOURS = {"easy": COLOURS[0], "hard": COLOURS[1]}
_STYLE: Any = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # pyright: ignore[reportAttributeAccessIssue]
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


def number(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    return "" if math.isnan(value) else f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def band(axes: Any, data: pd.DataFrame, x: Any, y: str, **style: Any) -> None:
    """The mean at each x with ±1 standard error: across participants, or across trials if there is only one."""
    several = data["participant"].nunique() > 1
    groups = data.groupby([x, "participant"])[y].mean().groupby(level=0) if several else data.groupby(x)[y]
    mean, error = groups.mean().astype(float), groups.sem().astype(float)
    (line,) = axes.plot(mean.index, mean, **style)
    if style.get("linestyle", "-") == "-":
        axes.fill_between(mean.index, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0)


def binned(values: pd.Series, bins: int) -> pd.Series:
    """Each value replaced by the mean of its quantile."""
    return (
        values
        if values.nunique() <= bins
        else values.groupby(pd.qcut(values, bins, labels=False, duplicates="drop")).transform("mean")
    )


class Page:
    def __init__(self, title: str, out: Path) -> None:
        self.title, self.out = title, out
        self.findings: list[str] = []
        self.parts: list[tuple[str, Any, Any]] = []

    def part(self, text: str) -> None:
        self.parts.append(("part", text, None))

    def heading(self, text: str) -> None:
        self.parts.append(("heading", text, None))

    def text(self, *paragraphs: str) -> None:
        self.parts += [("text", paragraph, None) for paragraph in paragraphs]

    def table(self, table: pd.DataFrame) -> None:
        head = [(str(name).replace("_", " "), table[name].dtype.kind in "if") for name in table]
        self.parts.append(("table", [list(map(number, row)) for row in table.itertuples(index=False)], head))

    @contextmanager
    def figure(self, name: str, caption: str, panels: int = 1, columns: int = 3, height: float = 2.9) -> Iterator[Any]:
        """Yields a flat list of axes."""
        columns, folder = min(panels, columns), self.out / "figures"
        rows = math.ceil(panels / columns)
        with matplotlib.rc_context(_STYLE):
            figure = Figure((9.5 if columns > 1 else 6, rows * height), layout="constrained")
            yield [figure.add_subplot(rows, columns, i + 1) for i in range(panels)]
            folder.mkdir(parents=True, exist_ok=True)
            figure.savefig(folder / f"{name}.png", dpi=130)
            figure.set_layout_engine("none")
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
        self.parts.append(("figure", base64.b64encode((folder / f"{name}.png").read_bytes()).decode(), caption))

    def save(self, name: str = "report.html") -> Path:
        source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        self.out.mkdir(parents=True, exist_ok=True)
        replace_file(self.out / name, template.render(vars(self), version=version("choicelab")).encode())
        return self.out / name
