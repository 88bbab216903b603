"""A page that opens with a paper's numbers beside ours. Its figures follow the paper's, so they are drawn by hand."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .blocks import Finding, PrintedTable, Table, number
from .charts import Chart
from .drawing import empty_figure, our_style
from .results import Results

_COLUMNS = ["quantity", "the paper's", "ours", "Monte Carlo error", "why they differ"]


class Ledger(Results):
    def __init__(self, title: str, *caveats: str) -> None:
        super().__init__(title)
        self.add(Finding("method", "", caveat) for caveat in caveats)
        self.numbers: list[list[str]] = []
        self.drawn: dict[str, Figure] = {}

    def enter(self, quantity: str, paper: str, ours: object, error: float | None = None, reason: str = "") -> None:
        """`error` is the Monte Carlo standard error; None where none was measured."""
        ours = f"{ours:.4g}" if isinstance(ours, float) else number(ours)
        self.numbers.append([quantity, paper, ours, number(error), reason])

    @contextmanager
    def drawing(
        self, name: str, caption: str, panels: int = 1, columns: int = 3, height: float = 2.9
    ) -> Iterator[list[Axes]]:
        with our_style():
            self.drawn[name] = empty_figure(panels, columns, height)
            yield list(self.drawn[name].axes)
        self.add([Chart(name, caption, [])])

    def figure(self, name: str) -> Figure:
        return self.drawn.get(name) or super().figure(name)

    def close(self) -> None:
        table = pd.DataFrame(self.numbers, columns=_COLUMNS)
        self.add([Table(table, "numbers", shown=False)])
        self.outline.insert(0, PrintedTable.of(table))
