"""A page that opens with the paper's numbers beside ours."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..page import Page, number
from ..results import write_table


class Ledger(Page):
    def __init__(self, title: str, out: Path) -> None:
        super().__init__(title, out)
        self.rows: list[tuple[str, ...]] = []

    def record(self, quantity: str, paper: str, ours: Any, error: Any = None, reason: str = "") -> None:
        """`error` is the Monte Carlo standard error; None where nothing is sampled."""
        self.rows.append(
            (quantity, paper, f"{ours:.4g}" if isinstance(ours, float) else number(ours), number(error), reason)
        )

    def finish(self) -> Path:
        table = pd.DataFrame(
            self.rows, columns=["quantity", "the paper's", "ours", "Monte Carlo error", "why they differ"]
        )
        write_table(self.out / "numbers.csv", table)
        self.table(table)
        self.parts.insert(0, self.parts.pop())
        return self.save()
