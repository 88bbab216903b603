"""Do outcomes change later thresholds? A randomisation test that assumes nothing about people.

Given the steps shown, an outcome is a coin whose bias is known. For someone whom feedback does not move, that coin is
independent of all that they do. So redrawing the coins gives the null distribution of any statistic whose weights come
from behaviour alone.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.history import Paths
from ...models.canoe.lattice import last_steps
from ...stimuli.canoe import CanoeSettings, steps_of
from ..study import Study
from .trials import by_payoffs, designs_of, usable

_REDRAWS = 4000
_SPAN = 12  # the time constant, in trials, of the means before and after a trial
_LEAST_NOISE_PX = 10.0
_FEWEST_TRIALS = 20
OUTCOME, REINFORCED = "outcome", "outcome × deviation"


def _leads(rt: float, position: float, steps: str | float, paths: Paths) -> list[int]:
    """The net steps to the right when the trial ended, the one in progress included. Without a path, those possible."""
    number = min(max(int(np.ceil(rt / paths.step_s - 1e-9)) - 1, 0), paths.steps.shape[1] - 1)
    if isinstance(steps, str):
        return [int(steps_of(steps[: number + 1]).sum())]
    return [step.start + step.heading for step in last_steps(number, rt, position, paths)]


def chance_correct(trials: pd.DataFrame, settings: CanoeSettings) -> np.ndarray:
    """P(correct | the steps shown and the side chosen). A side that was not recorded is taken to be the canoe's."""
    from scipy.special import expit, logit

    paths, chances = Paths.of(settings), []
    sides = trials["choice"].map({"right": 1, "left": -1}).fillna(np.sign(trials["position"]))
    sides = sides.where(trials["anticipated"] == 0, 0)  # a held key was chosen before any step
    log_odds = {name: logit(min(settings.p_towards(name), 1 - 1e-12)) for name in ("easy", "hard")}
    for trial, side in zip(trials[["rt", "position", "steps", "condition"]].itertuples(), sides):
        leads = _leads(trial.rt, trial.position, trial.steps, paths)
        chances.append(expit(log_odds[trial.condition] * side * np.array(leads)).mean())
    return np.array(chances)


def _weights(thresholds: np.ndarray) -> np.ndarray:
    """Trial × statistic: how far the threshold seems to move across each trial, and that times the trial's deviation.

    Both are in units of the person's own noise, so that erratic people do not drown the rest.
    """
    from scipy.signal import lfilter

    time, kept = np.linspace(-1, 1, len(thresholds)), 1 - 1 / _SPAN
    x = thresholds - np.polyval(np.polyfit(time, thresholds, 1), time)
    before, after = (lfilter([0, 1 - kept], [1, -kept], each) for each in (x, x[::-1]))
    change, deviation = after[::-1] - before, x - before
    noise = max(float(deviation.std()), _LEAST_NOISE_PX)
    weights = np.column_stack([change / noise, change * deviation / noise**2])
    return weights - weights.mean(axis=0)


@dataclass(frozen=True)
class FeedbackTest:
    """`parts` has each statistic's z, and its p after allowing for both."""

    parts: pd.DataFrame
    approximate: bool  # because the side pressed was not recorded

    @property
    def p(self) -> float:
        return float(self.parts["p"].min())


def _at_stake(trials: pd.DataFrame) -> pd.Series:
    swings = [
        trials.loc[rows, "condition"].map({condition: settings.stakes(condition).swing for condition in CONDITIONS})
        for settings, rows in by_payoffs(trials)
    ]
    return pd.concat(swings).clip(lower=1)


def feedback_test(trials: pd.DataFrame, seed: int) -> FeedbackTest | None:
    """Each trial counts by the coins that hang on it. None if there are too few trials, or no outcome was in doubt.

    Trials that the analyst left out count too, since they may have been chosen by their outcomes.
    """
    rng, at_stake = np.random.default_rng(seed), _at_stake(trials)
    trials, observed, redrawn = trials[usable(trials.assign(left_out=0))], np.zeros(2), np.zeros((_REDRAWS, 2))
    for _, person in trials.groupby(["participant", "design"]):
        settings = designs_of(person)[0]
        sequences = [own for _, own in person.groupby("condition")] if settings.cued else [person]
        for own in [own for own in sequences if len(own) >= _FEWEST_TRIALS]:
            chance = chance_correct(own, settings)
            weights = _weights(own["threshold"].to_numpy()) * at_stake[own.index].to_numpy(float)[:, None]
            observed += (own["correct"].to_numpy(float) - chance) @ weights
            redrawn += (rng.random((_REDRAWS, len(own)), np.float32) < chance) @ weights - chance @ weights
    noise = redrawn.std(axis=0)
    if not (noise > 1e-6).all():
        return None
    z, largest = observed / noise, np.abs(redrawn / noise).max(axis=1)
    p = (1 + (largest[:, None] >= np.abs(z)).sum(axis=0)) / (1 + _REDRAWS)
    parts = pd.DataFrame({"z": z, "p": p}, pd.Index([OUTCOME, REINFORCED], name="statistic"))
    return FeedbackTest(parts, approximate=bool(trials["choice"].isna().any()))


@lru_cache(maxsize=1)  # the findings and the methods both ask
def feedback_of(study: Study) -> FeedbackTest | None:
    """None if rows are missing, too, since they may have been chosen by their outcomes."""
    return feedback_test(study.trials, study.options.seed) if study.request.missing_rows.empty else None
