"""What a section of the analysis is given."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle

import pandas as pd
from natsort import natsorted

from ..models.model import Model
from .effects import Effect
from .fitting import Fitted, best_of, table_of
from .options import FitOptions, Options
from .output.charts import CONDITION_COLOURS, GROUP_COLOURS, MODEL_COLOURS
from .output.words import level_names
from .populations import Population
from .request import Request
from .task import Task


@dataclass(frozen=True, eq=False)
class Study:
    """One task's trials, and all that has been fitted to them."""

    request: Request
    fitted: list[Fitted]
    regressions: pd.DataFrame = field(default_factory=pd.DataFrame)
    formula: str = ""  # the user's own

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
        """Each participant's best fit by BIC, in the natural order of their IDs."""
        return natsorted(best_of(self.fitted), lambda each: each.unit.participant)

    @cached_property
    def populations(self) -> dict[Model, Population]:
        """The hierarchical fits, the greatest evidence first."""
        found = {each.model: each.membership.population for each in self.fitted if each.membership}
        return dict(sorted(found.items(), key=lambda item: -sum(item[1].evidence)))

    @cached_property
    def sound(self) -> list[Fitted]:
        """The fits that a finding may rest on: those of the hierarchies that passed their checks, if there are any."""
        if not self.populations:
            return self.fitted
        return [each for each in self.fitted if each.membership and not each.membership.population.fault]

    def log_evidence(self, fitted: Iterable[Fitted]) -> pd.DataFrame:
        """Participants × models, by the hierarchy or else by BIC."""
        rows = [
            (each.unit.participant, each.model.name, each.membership.evidence if each.membership else -each.bic / 2)
            for each in fitted
        ]
        table = pd.DataFrame(rows, columns=["participant", "model", "log_evidence"])
        return table.groupby(["participant", "model"], sort=False)["log_evidence"].sum().unstack()

    @cached_property
    def factors(self) -> list[str]:
        """The columns of a few levels that --by, --effects or the formula name, which summaries are split by."""
        named = [name for effect in self.request.effects for name in effect.columns(self.trials)]
        terms = Effect("", self.formula.rpartition("~")[2]).columns(self.trials)
        named += [name for name in terms if self.trials[name].dtype == "str"]
        named = [self.options.by] if self.options.by else named
        return [name for name in dict.fromkeys(named) if name != "condition" and 1 < self.trials[name].nunique() <= 4][
            :2
        ]

    @property
    def grouping(self) -> str | None:
        """The one of those that figures are split by."""
        return next(iter(self.factors), None)

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each condition's."""
        return dict(zip(self.task.conditions(self.trials), cycle(CONDITION_COLOURS)))

    @cached_property
    def model_colours(self) -> dict[str, str]:
        return dict(zip([model.name for model in self.request.models], cycle(MODEL_COLOURS)))

    @cached_property
    def group_names(self) -> dict[object, str]:
        names = level_names(self.trials[self.grouping]) if self.grouping else {}
        return {level: f"{str(self.grouping).replace('_', ' ')} {name}" for level, name in names.items()}

    @cached_property
    def group_colours(self) -> dict[object, str]:
        """For each level of `grouping`."""
        return dict(zip(self.group_names, GROUP_COLOURS))
