"""A task is one declaration."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
import pandas as pd

from ..experiments.experiment import Experiment
from ..models.plain import Columns, PlainTrials
from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .options import Design, FitOptions, Optimal
from .output.blocks import Block
from .output.charts import Line, Panel

if TYPE_CHECKING:
    from .study import Study

Mask = Callable[[pd.DataFrame], pd.Series]
ReportSection = Callable[["Study"], Iterable[Block]]


class Words(NamedTuple):
    """How a report speaks of a column that a regression has."""

    noun: str
    change: str  # completes "Accuracy is 0.2 higher …"
    reference: str  # where it is 0, to follow the effect of something that it interacts with


def intact(trials: pd.DataFrame) -> pd.Series:
    """The clock was sound, the window had the keyboard, and the analyst has not left it out."""
    return (trials["clock_fault"] != 1) & (trials["focus_lost"] != 1) & (trials.get("left_out", 0) != 1)


def answered(trials: pd.DataFrame) -> pd.Series:
    """Intact, and ended by a key."""
    return (trials["ended_by"] == "key") & intact(trials)


def varying(trials: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of the columns that are complete and not constant."""
    return [name for name in names if trials[name].notna().all() and trials[name].nunique() > 1]


def added(*names: str) -> Callable[[pd.DataFrame], str]:
    """Regression terms: those of these columns that vary."""
    return lambda trials: " + ".join(varying(trials, names)) or "1"


def crossed(*names: str) -> Callable[[pd.DataFrame], str]:
    """Regression terms: these columns and all their interactions, without any that does not vary."""
    return lambda trials: " * ".join(varying(trials, names)) or "1"


def running_mean(trials: pd.DataFrame, outcome: str = "correct", label: str = "Accuracy") -> Panel:
    """For each condition, the mean of its last ten trials."""
    lines = [
        Line(own["trial"].to_numpy(), own[outcome].rolling(10, 1).mean().to_numpy(), str(name), marker=".")
        for name, own in trials.groupby("condition", sort=False)  # so that each keeps its colour as others appear
    ]
    return Panel(lines, "Trial", f"{label}, mean of ten")


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Experiment):
    """Storing needs `name`, `title`, `settings` and `row` (see `Format`). Playing adds `protocol`, `screens` and the
    models (see `Experiment`). The fields here are for analysis, and all have defaults.
    """

    # Which trials count
    usable: Mask = answered  # for summaries and regressions
    fitted: Mask | None = None  # for a PlainModel's likelihood, if not the usable ones
    above_chance: Mask | None = None  # where guessing is a bad sign, if not in all the usable ones
    flags: Callable[[pd.DataFrame], Iterable[str]] = lambda trials: ()  # what else is amiss in one person's trials
    left_out: str = "Trials with no key, a clock fault or a lost focus were left out of summaries and regressions."

    # Derived variables and regressions
    variables: Callable[[pd.DataFrame], Mapping[str, pd.Series]] = lambda trials: {}
    outcomes: Mapping[str, str] = field(default_factory=lambda: {"rt": "Response time (s)", "correct": "Accuracy"})
    terms: Callable[[pd.DataFrame], str] = field(default=added("block", "condition"))
    wording: Mapping[str, str | Words] = field(default_factory=dict)  # by column; a text alone is its `change`

    # Fitting
    options: type[FitOptions] = FitOptions
    prepare: Callable[..., object] | None = None  # (one person's trials, the options), for models that are not plain

    # The study's questions, answered by `fit` too
    model_question: str = "model"  # the name of the finding that says which model is best
    questions: tuple[ReportSection, ...] = ()
    model_free: tuple[str, ...] = ()  # the questions whose answers need no fits

    # The report
    behaviour: tuple[ReportSection, ...] | None = None  # by default the learning curves
    model_checks: tuple[ReportSection, ...] | None = None  # by default the predictive checks
    methods: Callable[["Study"], str] | None = None  # the sentences that describe the task
    title_of: Callable[[pd.DataFrame], str] | None = None  # where `title` would not be true of all trials

    # The console's curve of a running session, from its usable trials
    live: Callable[[pd.DataFrame], Panel] = running_mean

    # Planning
    optimal: type[Optimal] | None = None
    design: type[Design] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("models", "other_models", "questions", "behaviour", "model_checks"):
            if not isinstance(getattr(self, name), tuple | None):
                raise ChoicelabError(f"Task {self.name}: {name} must be a tuple. One item needs a comma: (item,).")

    def data(self, trials: pd.DataFrame, options: FitOptions) -> object:
        """One person's trials, as this task's models read them."""
        if self.prepare:
            return self.prepare(trials, options)
        counted = np.asarray((self.fitted or self.usable)(trials), dtype=bool) & intact(trials).to_numpy()
        columns = Columns({name: trials[name].to_numpy() for name in trials})
        columns.options = options
        return PlainTrials(columns, counted)

    def conditions(self, trials: pd.DataFrame) -> list[str]:
        """In the order declared, so that each keeps its colour even when another is absent."""
        declared = get_args(self.row.model_fields["condition"].annotation)
        return list(declared) or sorted(trials["condition"].unique())

    def settings_played(self, trials: pd.DataFrame) -> Settings:
        """The design of one session's trials, at their length. A schedule may count the practice, so that is kept."""
        length = self.protocol.length_played(trials) | {"blocks": min(int(np.ptp(trials["block"])) + 1, 1000)}
        practice = int(trials["trial"].min()) - 1
        settings = self.settings_of_design(trials["design"].iloc[0]).changed(**length)
        return settings.changed(practice_trials=practice if practice <= 200 else 0)
