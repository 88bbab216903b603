"""What was asked of each task's trials, checked before any work begins."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..experiments.experiment import ModelNames, choose_models
from ..models.likelihood import CannotFitError, Likelihood
from ..models.model import Model
from ..models.parameter import Parameter, Values, unknown_names, values_for
from ..records.schema import INTERRUPTED
from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import design_differences
from .effects import Effect, split_by
from .inference.noise import is_noisy
from .inference.objective import Objective
from .options import FitOptions, Options, given, refuse_undeclared
from .output.words import level_names, listing
from .task import Task
from .trials import by_task

_NOT_OF_FITTING = dict.fromkeys(("exclude", "include", "task"), "Give it to `load`.") | {
    "leave_out": 'Mark the trials instead, as in trials.assign(left_out=trials["rt"] < 0.2).'
}


@dataclass(frozen=True, eq=False)
class Unit:
    """The trials that share one set of parameters: a participant's, or theirs at one level of `by`."""

    participant: str
    level: object
    level_name: str
    trials: pd.DataFrame
    data: object  # as the task's models read them

    @property
    def label(self) -> str:
        return self.participant if self.level is None else f"{self.participant}, {self.level_name}"


@dataclass(frozen=True, eq=False)
class Problem:
    """One model on one unit's data. Unlike its likelihood, it is small enough to keep and to send to a worker."""

    model: Model
    data: object
    fixed: Values  # of this model's parameters, and perhaps of others'

    def likelihood(self) -> Likelihood:
        return self.model.likelihood(self.data, self.fixed)


@dataclass(frozen=True, eq=False)
class Request:
    task: Task
    trials: pd.DataFrame
    asked: list[Model]
    options: Options
    own: FitOptions  # the task's own options
    notes: list[str] = field(default_factory=list)
    caveats: list[tuple[str, str]] = field(default_factory=list)  # those of the notes that weaken the findings

    def warn(self, note: str, question: str = "models left out") -> None:
        self.notes.append(note)
        self.caveats.append((question, note))

    @property
    def hierarchical(self) -> bool:
        """Whether a hierarchy is wanted, if there are people enough."""
        return self.options.hierarchy and self.own.allows_hierarchy()

    @cached_property
    def derived(self) -> list[str]:
        return list(self.task.variables(self.trials))

    @cached_property
    def effects(self) -> list[Effect]:
        """Those on a parameter that this task's models may have."""
        possible = [p for model in self.asked for p in model.simulated + model.optional]
        parsed = map(Effect.parse, self.options.effects)
        return [effect for effect in parsed if not unknown_names(possible, [effect.parameter])]

    @cached_property
    def by(self) -> str | None:
        """The column whose levels are fitted apart."""
        return split_by(self.trials, self.effects, self.options.by)

    @cached_property
    def units(self) -> list[Unit]:
        by, units = self.by, []
        names = level_names(self.trials[by]) if by else {}
        played = self.trials[self.trials["ended_by"] != INTERRUPTED]
        for key, trials in played.groupby(["participant", by] if by else ["participant"]):
            level, name = (key[1], names[key[1]]) if by else (None, "")
            units.append(Unit(key[0], level, name, trials, self.task.data(trials, self.own)))
        return units

    @cached_property
    def missing_rows(self) -> pd.Series:
        """For each participant who has any: the rows that are gone from the midst of their sessions."""
        numbers = self.trials.groupby(["participant", "session"])["trial"]
        missing = (numbers.max() - numbers.min() + 1 - numbers.size()).groupby("participant").sum()
        return missing[missing > 0]

    def _learns(self, model: Model) -> bool:
        """Whether a trial's likelihood depends on the trials before it."""
        trials = max(self.units, key=lambda unit: len(unit.trials)).trials
        forwards, backwards = (
            model.likelihood(self.task.data(each, self.own), self.options.fix) for each in (trials, trials[::-1])
        )
        values = {p.name: p.middle for p in forwards.parameters} | {p.name: p.usual[1] for p in model.parameters}
        counted = forwards.counted
        return not np.allclose(forwards.by_trial(values)[counted], backwards.by_trial(values)[::-1][counted], atol=1e-6)

    @cached_property
    def models(self) -> dict[Model, list[Parameter]]:
        """Those that can be fitted to every unit, each with its likelihood's parameters."""
        possible = {}
        for model in self.asked:
            try:
                likelihoods = [model.likelihood(unit.data, self.options.fix) for unit in self.units]
            except CannotFitError as error:
                self.warn(str(error))
            else:
                possible[model] = list(dict.fromkeys(p for each in likelihoods for p in each.parameters))
        if len(self.missing_rows) and (learning := list(filter(self._learns, possible))):
            note = (
                f"Rows are missing from the sessions of {listing(self.missing_rows.index)} "
                f"({self.missing_rows.sum():,} in all), so the models that learn from each trial were not fitted: "
                f"{listing(model.name for model in learning)}. Restore the rows, and mark them with --leave-out "
                "instead."
            )
            self.warn(note)
            return {model: own for model, own in possible.items() if model not in learning}
        return possible

    @cached_property
    def noisy(self) -> list[Model]:
        """Those of a lab's models whose likelihood is estimated by simulation."""
        found = []
        for model in self.models if self.units else ():
            if not model.built_in:
                likelihood = model.likelihood(max(self.units, key=lambda unit: len(unit.trials)).data, self.fixed)
                likelihood.check()
                if is_noisy(Objective(likelihood, {**likelihood.idle, **self.fixed})):
                    found.append(model)
        for model in found:
            note = (
                f"The likelihood of {model.name} is noisy: it jumps when its parameters barely change, as one that is "
                "estimated by simulation does. Its estimates are rough, and it has no intervals and no hierarchical "
                "fit. Compute its probabilities exactly, or at least as a smooth function of its parameters."
            )
            self.warn(note, "noisy likelihood")
        return found

    @property
    def parameters(self) -> list[Parameter]:
        return [p for parameters in self.models.values() for p in parameters]

    @cached_property
    def fixed(self) -> Values:
        return values_for(self.parameters, self.options.fix)

    def check_designs(self) -> None:
        by = self.by
        for trials in [own for _, own in self.trials.groupby(by)] if by else [self.trials]:
            designs = trials.drop_duplicates("design")
            if len(designs) == 1:
                continue
            names = ", ".join(design_differences(map(str, designs["design"])))
            message = f"Sessions of task {self.task.name} differ in {names}"
            if not self.options.pool:
                raise ChoicelabError(
                    f"{message} (compare participants {' and '.join(designs['participant'].iloc[:2])}). Analyse them "
                    "apart, use --by design, or pool them knowingly with --pool."
                )
            self.notes.append(f"{message}, and were pooled on request.")


def own_options(tasks: list[Task], options: Mapping[str, object]) -> dict[Task, FitOptions]:
    """Each task's share of the options. One that none of the tasks declares is refused."""
    options, owner = given(options), "task " + " or ".join(task.name for task in tasks)
    refuse_undeclared(options, [task.options for task in tasks], owner)
    return {
        task: task.options.of({name: v for name, v in options.items() if name in task.options.model_fields}, owner)
        for task in tasks
    }


def _check_effects(made: list[Request], options: Options) -> None:
    free = [p for request in made for p in request.parameters if p.name not in request.fixed]
    if unknown := unknown_names(free, [Effect.parse(formula).parameter for formula in options.effects]):
        names = ", ".join(dict.fromkeys(p.family or p.name for p in free)) or "none"
        raise ChoicelabError(f"--effects: no model fits a parameter {unknown[0]!r}. As fitted here they have {names}.")
    for request in made:
        if request.effects and not request.hierarchical:
            raise ChoicelabError(
                f"--effects need a hierarchy, which task {request.task.name}'s other options rule out. Drop one or the "
                "other."
            )


def requests(
    trials: pd.DataFrame, models: ModelNames, options: Options, own: Mapping[str, object], formula: str | None = None
) -> list[Request]:
    """One for each task. An option, a model or a fixed parameter must apply to at least one of them."""
    for name, remedy in _NOT_OF_FITTING.items():
        if name in own:
            raise ChoicelabError(f"In Python, {name} is no option of fitting. {remedy}")
    parts = by_task(trials, " ".join([options.by or "", formula or "", *options.effects]))
    if options.by and not all(options.by in part for part in parts.values()):
        raise ChoicelabError(
            f"There is no column {options.by!r} to fit every task by. There are {', '.join(trials.columns)}."
        )
    asked, made = choose_models(list(parts), models), []
    for task, of_task in own_options(list(parts), own).items():
        of_task = of_task.settled(parts[task])
        chosen = of_task.default_models(asked[task.name]) if models is None else asked[task.name]
        made.append(Request(task, parts[task], chosen, options, of_task))
        made[-1].check_designs()
    parameters = [p for request in made for p in request.parameters]
    if unknown := unknown_names(parameters, options.fix):
        names = ", ".join(dict.fromkeys(p.family or p.name for p in parameters)) or "none"
        raise ChoicelabError(
            f"None of the models has a parameter {unknown[0]!r} to fix. As fitted here they have {names}."
        )
    values_for(parameters, options.fix)  # refuses a value out of range
    _check_effects(made, options)
    return made
