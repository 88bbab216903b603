"""Whether default analyses reach the right conclusion, in sessions of the default length."""

import re

import habits
import numpy as np
import pandas as pd
from choicelab.analysis import analyze, fit, negative_log_likelihood, simulate
from choicelab.analysis.canoe.trials import CanoeOptions, history_of
from choicelab.analysis.fits_table import best_fits
from choicelab.analysis.inference.maximum import held_out_nll, maximise
from choicelab.analysis.inference.search import rounded
from choicelab.models.canoe import MODELS
from choicelab.models.canoe.first_passage import GUESSING, NEUTRAL
from observers import covered
from people import study
from speed import published

FIRST_SEED = 1000  # smaller ones served while the model was chosen


def _people(task, strategy, habit, people):
    first = FIRST_SEED + people * (len(habits.STRATEGIES) * list(habits.HABITS).index(habit))
    first += people * list(habits.STRATEGIES).index(strategy)
    return pd.concat(habits.session(task, strategy, habit, first + i) for i in range(people))


def _named(task, strategy, habit, people, models, right):
    """How many people get one of the `right` models by BIC, with paths and without."""
    trials = _people(task, strategy, habit, people)
    winners = [
        best_fits(fit(each, models, hierarchy=False, keep=False))["model"]
        for each in (trials, trials.assign(steps=None))
    ]
    return " and ".join(str(each.isin(right).sum()) for each in winners)


def shapes(people=30):
    varying = ["exponential", "weibull"]
    for habit in habits.HABITS:
        counts = [_named("a", kind, habit, people, ["constant", *varying], varying) for kind in ("constant", "falling")]
        yield (
            f"{habit}: called time-varying of {people}, with paths and without",
            "constant {}; falling {}".format(*counts),
        )


def strategies(people=30):
    single, detection = ["single-constant", "single-weibull"], ["detection-constant"]
    for habit in habits.HABITS:
        kinds = {"single": single, "detection": detection}
        counts = [_named("b", kind, habit, people, single + detection, right) for kind, right in kinds.items()]
        yield f"{habit}: named rightly of {people}, with paths and without", "single {}; detection {}".format(*counts)


def terms():
    """What each term of the decision process adds to the prediction of a person's last quarter of blocks."""
    without = {name: {name: NEUTRAL[name]} for name in ("look", "jitter", "side_bias", "momentum", "absence")}
    without |= {"guessing": {p.name: p.neutral for p in GUESSING}, "all of them": NEUTRAL}
    for task, model in (("a", MODELS["trend-exponential"]), ("b", MODELS["single-trend"])):
        losses = []
        for _, trials in published(task).groupby("participant"):
            later = (trials["block"] > 0.75 * trials["block"].max()).to_numpy()
            earlier, whole = (model.likelihood(history_of(t, CanoeOptions())) for t in (trials[~later], trials))
            full = maximise(earlier, {}).values
            held = {name: {k: v for k, v in fixed.items() if k in full} for name, fixed in without.items()}
            fits = {name: maximise(earlier, fixed, "quick", 0, [full]).values for name, fixed in held.items() if fixed}
            base = held_out_nll(whole, full, later)
            losses.append({name: held_out_nll(whole, values, later) - base for name, values in fits.items()})
        for name, loss in pd.DataFrame(losses).items():
            worse = f"{(loss > 0).sum()} of {len(loss)} lose"
            yield (
                f"Published {task.upper()}, `{model.name}` without {name}: held-out nats lost a person",
                f"{loss.mean():.1f} ± {loss.sem():.1f}, median {loss.median():.1f}; {worse}",
            )


def _fast_and_fall(trials):
    answered = trials[trials["ended_by"] != "timeout"]
    easy, hard = (answered[answered["condition"] == name] for name in ("easy", "hard"))
    first, last = (
        hard.loc[ends, "threshold"].mean() for ends in (hard["block"] <= 5, hard["block"] > hard["block"].max() - 5)
    )
    return (easy["rt"] < 1).mean(), first - last


def published_people(repeats=25):
    for task in "ab":
        results = analyze(published(task), hierarchy=False)
        for finding in results.findings.itertuples():
            if re.search("model|shape|feedback|strategy|missed", finding.question):
                yield f"{task.upper()}: {finding.question}", finding.sentence
        observed, replayed = [], []
        for seed, best in enumerate(best_fits(results.fits).itertuples() if task == "a" else []):
            own = published(task).query("participant == @best.participant")
            config = {"blocks": int(own["block"].max())}
            again = simulate(task, best.model, repeats, values=best.estimates, config=config, seed=seed)
            observed.append(_fast_and_fall(own))
            replayed.append([_fast_and_fall(session) for _, session in again.groupby("participant")])
        if observed:
            studies = np.nanmean(replayed, axis=0)
            data, mean, se = np.mean(observed, axis=0), studies.mean(axis=0), studies.std(axis=0) / repeats**0.5
            yield "A: easy answers within 1 s", f"data {data[0]:.1%}; best models {mean[0]:.1%} ± {se[0]:.1%}"
            yield "A: fall in hard thresholds (px)", f"data {data[1]:.1f}; best models {mean[1]:.1f} ± {se[1]:.1f}"


def wanderers(people=30):
    """Those of `shapes` who drift around a constant threshold, now among all the default models."""
    trials = _people("a", "constant", "wandering", people)
    for name, each in {"with paths": trials, "without": trials.assign(steps=None)}.items():
        winners = [MODELS[best] for best in best_fits(fit(each, hierarchy=False, keep=False))["model"]]
        varying, fooled = sum(bool(m.shape.parameters) for m in winners), sum(m.rule.uses_reward for m in winners)
        yield f"{people} wanderers, {name}", f"{varying} called time-varying; {fooled} given a reward-learning model"


def quick(people=1):
    gaps = []
    for name, model in MODELS.items():
        trials, truth = study("a" if model.conditions == "cued" else "b", [model], people, 7)
        for found in fit(trials, name, effort="quick", keep=False).itertuples():
            true = truth[truth["participant"] == found.participant].set_index("parameter")["true"]
            own = trials[trials["participant"] == found.participant]
            gaps.append(found.nll - negative_log_likelihood(own, name, true[list(found.estimates)].to_dict()))
    yield (
        f"--effort quick, {len(gaps)} fits of every canoe model: nats worse than the truth",
        f"at most {max(gaps):.1f}",
    )


def rounding(people=3):
    trials = published("a")
    trials = trials[trials["participant"].isin(trials["participant"].unique()[:people])]
    for likelihood in ("first-passage", "position"):
        costs = []
        for found in fit(trials, likelihood=likelihood, keep=False).itertuples():
            own, printed = trials[trials["participant"] == found.participant], found.estimates
            printed = {name: rounded(value) for name, value in printed.items()}
            costs.append(negative_log_likelihood(own, found.model, printed, likelihood=likelihood) - found.nll)
        yield (
            f"Published A, {len(costs)} {likelihood} fits: nats lost by estimates as printed",
            f"at most {np.max(costs):.2f}",
        )


def coverage(people=60):
    yield covered("a", "exponential", people, 4)


SECTIONS = {
    each.__name__: each for each in (shapes, strategies, terms, published_people, wanderers, quick, rounding, coverage)
}
