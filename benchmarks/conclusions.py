"""Whether default analyses reach the right conclusion about simulated people, in sessions of the default length."""

import numpy as np
from choicelab.analysis import fit, parameters
from choicelab.analysis.canoe.bootstrap import shape_tests
from choicelab.analysis.fits_table import best_fits
from choicelab.analysis.options import Options
from choicelab.analysis.planning.recovery import confusion
from choicelab.models.canoe import MODELS
from choicelab.models.clicks import OBSERVERS
from people import study


def shapes(people=20):
    for share in (0, 0.25):
        given = {"anticipation_hard": share}
        for task, names in (("a", "constant,weibull"), ("b", "single-weibull,difficulty-detection")):
            trials, truth = study(task, names, people, 1, given)
            for likelihood in ("first-passage", "position"):
                counts = confusion(fit(trials, names, likelihood=likelihood, keep=False), truth)
                for name, right in zip(counts.index, np.diag(counts)):
                    yield (
                        f"`{name}` recognised; {likelihood}; {share:.0%} of hard trials anticipated",
                        f"{right} of {people}",
                    )


def wanderers(people=20, likelihood="first-passage"):
    for share in (0, 0.25):
        given = {"anticipation_hard": share, "wander": 6}
        trials, _ = study("a", [MODELS["constant"]], people, 32, given)
        winners = best_fits(fit(trials, likelihood=likelihood, keep=False))["model"]
        fooled = sum(MODELS[name].rule.uses_reward for name in winners)
        yield (
            f"Random walk given a reward-learning model; {likelihood}; {share:.0%} anticipated",
            f"{fooled} of {people}",
        )


def bootstrap(people=30):
    cases = [("constant", {}), ("constant", {"anticipation_hard": 0.25, "wander": 6}), ("weibull", {})]
    for name, given in cases:
        count = people if name == "constant" else people // 3
        trials, _ = study("a", [MODELS[name]], count, 23, given)
        called = shape_tests(trials.assign(steps=None), Options(keep=False))["time_varying"].sum()
        yield (
            f"Without paths, `{name}` people{' who wander and anticipate' * bool(given)} called time-varying",
            f"{called} of {count}",
        )


def coverage(people=60):
    for model in OBSERVERS.values():
        trials, truth = study("clicks", [model], people, 4)
        pairs = parameters(fit(trials, [model], keep=False)).merge(truth, on=["participant", "parameter"])
        covered = pairs["true"].between(pairs["low"], pairs["high"]).groupby(pairs["parameter"], sort=False).mean()
        yield (
            f"`{model.name}`: 95% intervals that hold the true value, {people} people",
            ", ".join(f"{n} {c:.0%}" for n, c in covered.items()),
        )


SECTIONS = {"wanderers-by-position": lambda: wanderers(10, "position")}
SECTIONS |= {"shapes": shapes, "wanderers": wanderers, "bootstrap": bootstrap, "coverage": coverage}
