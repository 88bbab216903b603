"""What a section of the analysis is given."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from .fitting import Fitted, best_of, table_of
from .options import FitOptions, Options
from .output.charts import COLOURS
from .request import Request
from .task import Task


@dataclass(frozen=True, eq=False)
class Study:
    """One task's trials, and all that has been fitted to them."""

    request: Request
    fitted: list[Fitted]
    regressions: pd.DataFrame

    @property
    def task(self) -> Task:
        return self.request.task

    @property
    def trials(self) -> pd.DataFrame:
        return self.request.trials

    @property
    def options(self) -> Options:
        return self.request.options

    @property
    def own_options(self) -> FitOptions:
        return self.request.own

    @cached_property
    def usable(self) -> pd.DataFrame:
        return self.trials[self.task.usable(self.trials)]

    @cached_property
    def fits(self) -> pd.DataFrame:
        """As `fit` gives them."""
        return table_of({self.request: self.fitted})

    @cached_property
    def best(self) -> list[Fitted]:
        """Each participant's best fit by BIC."""
        return best_of(self.fitted)

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each condition's."""
        return {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(self.task.conditions(self.trials))}
