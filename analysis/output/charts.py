"""A figure as data: what is plotted, and not how. It can be stored, and drawn again without the code that made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# In a report a colour has one meaning. Black and grey are for whatever is none of these.
CONDITION_COLOURS = ("#0072b2", "#d55e00", "#56b4e9", "#e69f00")
GROUP_COLOURS = ("#009e73", "#cc79a7", "#8c6d31", "#7b3294")
MODEL_COLOURS = ("#332288", "#999933", "#882255", "#44aa99", "#cc6677", "#117733")
GREYS = ("#cccccc", "#888888", "#222222", "#555555")
Numbers = Annotated[
    Sequence[float] | np.ndarray,
    PlainValidator(lambda stored: np.array(stored, dtype=float)),
    PlainSerializer(lambda numbers: np.asarray(numbers, dtype=float).tolist()),
]
Style = Literal["solid", "dashed", "dotted", "none"]


@dataclass(frozen=True, eq=False)
class Line:
    """`error` is the half-width of a band around it."""

    x: Numbers
    y: Numbers
    label: str | None = None
    colour: str | None = None
    style: Style = "solid"
    marker: str = ""
    error: Numbers | None = None
    kind: Literal["line"] = "line"


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Numbers
    heights: Numbers
    label: str | None = None
    colour: str | None = None
    style: Style = "solid"
    kind: Literal["histogram"] = "histogram"


@dataclass(frozen=True, eq=False)
class Bars:
    """For each of `names`, a bar from each of the `series`, which are keyed by their labels."""

    names: list[str]
    series: dict[str, Numbers]
    errors: Numbers | None = None
    horizontal: bool = False
    colours: Sequence[str] = ()  # one for each series
    kind: Literal["bars"] = "bars"


@dataclass(frozen=True, eq=False)
class Guide:
    """A straight line across the panel: at `y`, at `x`, or with both given through that point at a slope of 1."""

    x: float | None = None
    y: float | None = None
    colour: str = "grey"
    style: Style = "dotted"
    label: str | None = None
    kind: Literal["guide"] = "guide"


@dataclass(frozen=True, eq=False)
class Shares:
    """A table of numbers from 0 to 1, shaded and written as percentages."""

    rows: list[str]
    columns: list[str]
    values: Numbers
    kind: Literal["shares"] = "shares"


Mark = Annotated[Line | Histogram | Bars | Guide | Shares, Field(discriminator="kind")]


@dataclass(frozen=True, eq=False)
class Panel:
    """The labels of its marks go into the chart's legend."""

    marks: Sequence[Mark]
    xlabel: str = ""
    ylabel: str = ""
    title: str = ""
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    ticks: Sequence[str] = ()  # names for x = 0, 1 and so on


@dataclass(frozen=True, eq=False)
class Chart:
    """`height` is that of a row of panels, in inches. `xlabel` and `ylabel` serve all the panels."""

    name: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 3
    height: float = 2.9
    xlabel: str = ""
    ylabel: str = ""
    kind: Literal["chart"] = "chart"


def mean_line(
    data: pd.DataFrame,
    x: str,
    y: str,
    label: str | None = None,
    colour: str | None = None,
    style: Style = "solid",
    marker: str = "",
) -> Line:
    """The mean of y at each x. A solid line has a band of ±1 SE: across participants, or across one person's trials."""
    several = data["participant"].nunique() > 1
    groups = data.groupby([x, "participant"])[y].mean().groupby(level=0) if several else data.groupby(x)[y]
    mean = groups.mean().astype(float)
    error = groups.sem().to_numpy(float) if style == "solid" else None
    return Line(mean.index.to_numpy(float), mean.to_numpy(), label, colour, style, marker, error)


def binned(values: pd.Series, bins: int) -> pd.Series:
    """Each value replaced by the mean of its quantile."""
    if values.nunique() <= bins:
        return values
    return values.groupby(pd.qcut(values, bins, labels=False, duplicates="drop")).transform("mean")
