"""Each task's regressions."""

import numpy as np
import pandas as pd

from ..stimuli.errors import ChoicelabError
from .inference.regression import holm, regression
from .options import FitOptions
from .request import own_options
from .task import Task
from .trials import by_task

_COLUMNS = [
    "task",
    "outcome",
    "term",
    "estimate",
    "se",
    "df",
    "p",
    "p_holm",
    "n_trials",
    "n_participants",
    "method",
    "low",
    "high",
]


def regress_task(
    task: Task, trials: pd.DataFrame, formula: str | None, own: FitOptions, notes: list[str]
) -> pd.DataFrame:
    """A default regression that the data cannot support is added to `notes`; the user's own raises, unless it is
    only that one of the usual outcomes never varies.
    """
    usable, tables = trials[task.usable(trials)], []
    outcome, _, terms = (formula or "").rpartition("~")
    outcomes = [named] if (named := outcome.strip()) else list(task.outcomes)
    for outcome in outcomes if len(usable) else []:
        try:
            table = regression(usable, f"{outcome} ~ {terms.strip() or task.terms(usable)}", own.varying_terms())
            tables.append(table.assign(task=task.name))
        except (ChoicelabError, np.linalg.LinAlgError) as error:
            if formula and (named or usable[outcome].nunique() > 1):
                raise ChoicelabError(str(error)) from None
            notes.append(f"No regression of {outcome}: {error}")
    if not tables:
        return pd.DataFrame(columns=_COLUMNS)
    table = pd.concat(tables, ignore_index=True)
    return table.assign(p_holm=holm(table["p"].where(table["term"] != "intercept").to_numpy()))[_COLUMNS]


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """An empty table would turn every column into objects."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def regress(trials: pd.DataFrame, formula: str | None = None, **own: object) -> pd.DataFrame:
    """regressions.csv. `formula` is a right-hand side for the task's usual outcomes, or a whole formula.

    Every term that varies within people may also vary between them. `own` are those of the task's options that
    change this.
    `attrs["notes"]` says which of the default regressions the data cannot support.

    >>> from choicelab.analysis import simulate
    >>> regress(simulate("clicks", "linear", 4, seed=1), "correct ~ duration")[["term", "df"]].values.tolist()
    [['intercept', 3.0], ['duration', 3.0]]
    """
    parts, notes = by_task(trials, formula), []
    options = own_options(list(parts), own)
    if (named := [name for name in own if own[name]]) and all(o.varying_terms() is None for o in options.values()):
        raise ChoicelabError(f"{named[0]} does not change a regression. Drop it.")
    table = stacked([regress_task(task, part, formula, options[task], notes) for task, part in parts.items()])
    table.attrs["notes"] = notes
    return table
