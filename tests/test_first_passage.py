"""The first-passage likelihood against plain oracles, which are written from the manual's equations alone."""

import itertools

import habits
import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import fit, negative_log_likelihood, simulate
from choicelab.analysis.canoe.trials import CanoeOptions, history_of
from choicelab.analysis.fits_table import best_fits
from choicelab.models.canoe import MODELS
from choicelab.models.canoe.first_passage import NEUTRAL
from choicelab.models.canoe.history import History, Paths
from choicelab.stimuli.canoe import CanoeSettings, steps_of
from scipy import stats
from scipy.special import expit

HABITS = {"look": 0.4, "jitter": 15, "side_bias": 12, "momentum": 20, "absence": 0.2, "lapse": 0.05}
GUESSING = {"guess_height": 70, "guess_holding": 0.4, "guess_time": 0.3, "anticipation": 0.05}
CELLS = np.arange(151) / 10  # the onset, and the end of each cell
U = np.arange(-300, 700, 2.0)
PATH = "RLRRLLLRRRRLRRLLRLLLRLRLRRLLRL"


def person(name, blocks=8, **given):
    task = "a" if MODELS[name].conditions == "cued" else "b"
    trials = simulate(task, name, values=given, config={"blocks": blocks}, seed=0)
    return trials, {k: v for k, v in trials.attrs["parameters"]["001"].items() if k != "wander"}


def distances(row, v):
    steps = np.array([1 if step == "R" else -1 for step in row.steps])
    x = np.interp(CELLS, np.arange(31) / 2, np.append(0, 45 * steps.cumsum()))
    heading = np.append(0, steps.repeat(5))
    return np.abs(x + v["side_bias"] + v["momentum"] * heading) - v["momentum"] * np.abs(heading)


def keyed(decided, row, v):
    """The density of the key at rt, or the probability of none by then, from cell × u probabilities of deciding."""
    delay = stats.lognorm(v["nondecision_spread"], scale=v["nondecision"])
    lag = row.rt - np.maximum(CELLS[:, None] - (np.arange(50) + 0.5) / 500, 0)
    if row.ended_by == "key":
        return (delay.pdf(lag) * (lag < 1.2)).mean(axis=1) @ decided / delay.cdf(1.2)
    return decided.sum(axis=0) - delay.cdf(np.minimum(lag, 1.2)).mean(axis=1) @ decided / delay.cdf(1.2)


def decisions(distance, fall, v, first=0):
    """Cell × u, for someone who starts to look in the `first` cell; and who never decides."""
    hazard = v["look"] * expit(((distance + fall)[:, None] - U) / v["jitter"])
    back = 0.1 / 1.5
    leave = back * v["absence"] / (1 - v["absence"])
    away = v["absence"] * ("detection_height" not in v)  # someone who has just detected is present
    present, decided = 1 - away, np.zeros_like(hazard)
    for cell in range(first, len(CELLS)):
        present, away = present * (1 - leave) + away * back, present * leave + away * (1 - back)
        decided[cell] = present * hazard[cell]
        present = present - decided[cell]
    return decided, present + away


def attending(row, distance, fall, v, first=0):
    decided, never = decisions(distance, fall, v, first)
    return keyed(decided, row, v) + never * (row.ended_by != "key")


def lapsing(row):
    return 1 / 30 if row.ended_by == "key" else 1 - row.rt / 30


def plain_trend_weibull(trials, v):
    seen, wandered, nll = {"easy": 0, "hard": 0}, {"easy": 0, "hard": 0}, 0
    for row in trials.itertuples():
        c = row.condition
        level = np.clip(v[f"height_{c}"] + v[f"trend_{c}"] * (1 - np.exp(-seen[c] / 60)) + wandered[c], 0, 300)
        decay = np.exp(-((CELLS / v[f"scale_{c}"]) ** v[f"shape_{c}"]))
        fall, guess = (1 - decay) * (v[f"height_{c}"] / 2 - v[f"asymptote_{c}"]), expit((v["guess_height"] - U) / 10)
        if row.anticipated:
            given_u = v[f"anticipation_{c}"] + (1 - v[f"anticipation_{c}"]) * guess * v["guess_holding"]
        else:
            watched = (1 - v["lapse"]) * attending(row, distances(row, v), fall, v) + v["lapse"] * lapsing(row)
            delay = stats.expon(scale=v["guess_time"])
            guessed = (1 - v["guess_holding"]) * (delay.pdf if row.ended_by == "key" else delay.sf)(row.rt)
            given_u = (1 - v[f"anticipation_{c}"]) * ((1 - guess) * watched + guess * guessed)
        joint = given_u * stats.norm.pdf(U, level, v[f"sigma_{c}"]) * 2
        nll -= np.log(joint.sum())
        wandered[c] = 0.9 * wandered[c] + v["drift_rate"] * (joint @ (U - level) / joint.sum())
        seen[c] += 1
    return nll


def test_a_learning_model_with_every_term_matches_a_plain_oracle():
    trials, v = person("trend-weibull", 14, **HABITS, **GUESSING, asymptote=60, height_hard=120, drift_rate=0.5)
    assert {"key", "timeout"} <= set(trials["ended_by"]) and trials["anticipated"].any()
    expected = plain_trend_weibull(trials, v)
    assert negative_log_likelihood(trials, "trend-weibull", v) == pytest.approx(expected, abs=0.002 * len(trials))


def test_detection_matches_a_plain_oracle():
    trials, v = person("detection-constant", 2, **HABITS, detection_deadline=2.0, detection_height=110)
    weights = {c: stats.norm.pdf(U, v[f"height_{c}"], v[f"sigma_{c}"]) * 2 for c in ("easy", "hard")}
    nll = 0
    for row in trials.itertuples():
        distance, undetected, p = distances(row, v), 1.0, 0.0
        for cell in range(21):
            sighted = expit((distance[cell] - v["detection_height"]) / v["jitter"])
            mixture = sighted * weights["easy"] + (cell == 20) * (1 - sighted) * weights["hard"]
            p += undetected * attending(row, distance, 0, v, cell) @ mixture
            undetected *= 1 - sighted
        nll -= np.log((1 - v["lapse"]) * p + v["lapse"] * lapsing(row))
    assert negative_log_likelihood(trials, "detection-constant", v) == pytest.approx(nll, abs=0.003 * len(trials))


def densities(name, values, paths, rt, position=0.0, ended_by="key", anticipated=0):
    """Of easy trials that follow no others."""
    row = {
        "duration": 0,
        "coins": 0,
        "correct": 0,
        "clock_fault": 0,
        "focus_lost": 0,
        "condition": "easy",
        "anticipated": anticipated,
    }
    rows = pd.DataFrame(row | {"rt": rt, "position": position, "ended_by": ended_by, "path": paths})
    steps = Paths.of(CanoeSettings(), steps_of("".join(paths)))
    history = History.of({column: cells.to_numpy() for column, cells in rows.items()}, steps, "first-passage")
    return np.exp(MODELS[name].likelihood(history).by_trial(values))


@pytest.mark.parametrize(
    ("name", "given"),
    [("constant", NEUTRAL), ("weibull", HABITS | GUESSING | {"height": 120}), ("detection-constant", HABITS)],
)
def test_the_likelihood_gives_the_simulated_frequencies(name, given):
    rng, model = np.random.default_rng(1), MODELS[name]
    values = model.draw_values(rng, {}) | person(name, 1, **given)[1]
    participant = model.participant(values, CanoeSettings(), rng)
    simulated = np.array([participant.decide(False, steps_of(PATH))[0] for _ in range(6000)])
    middles = np.arange(0.0125, 15, 0.025)
    held = densities(name, values, [PATH], 0.01, anticipated=1)
    cumulative = held + densities(name, values, [PATH] * len(middles), middles).cumsum() * 0.025
    assert np.abs(cumulative - (simulated[:, None] <= middles + 0.0125).mean(axis=0)).max() < 0.025
    assert cumulative[-1] + densities(name, values, [PATH], 15.0, ended_by="timeout") == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("name", ["weibull", "detection-constant"])
@pytest.mark.parametrize(("rt", "position"), [(0.3, -27.0), (2.2, 108.0), (4.4, -126.0), (4.5, 135.0)])
def test_the_summed_likelihood_is_the_average_over_every_path(name, rt, position):
    values, paths = person(name, 1, **HABITS)[1], []
    for start in itertools.product("LR", repeat=int(np.ceil(rt * 2))):
        corners = np.append(0, 45 * steps_of("".join(start)).cumsum())
        if abs(np.interp(rt, np.arange(len(corners)) / 2, corners) - position) < 0.1:
            paths.append("".join(start).ljust(30, "R"))
    summed = densities(name, values, ["?" * 30], rt, position)
    assert summed == pytest.approx(densities(name, values, paths, rt, position).mean(), rel=1e-6)


def test_one_missing_path_changes_only_that_trial():
    trials, values = person("weibull", **HABITS)
    longest = trials.query("ended_by == 'key'")["rt"].idxmax()
    blanked = trials.assign(steps=trials["steps"].drop(longest))
    whole, alone = (
        negative_log_likelihood(blanked.loc[rows], "weibull", values)
        - negative_log_likelihood(trials.loc[rows], "weibull", values)
        for rows in (trials.index, [longest])
    )
    assert whole == pytest.approx(alone) and abs(whole) > 1e-3


def test_values_without_the_new_terms_mean_their_neutral_ones():
    trials, values = person("weibull", 2, **NEUTRAL)
    bare = {name: value for name, value in values.items() if name not in NEUTRAL}
    assert negative_log_likelihood(trials, "weibull", bare) == negative_log_likelihood(trials, "weibull", values)


def test_someone_whose_own_parameters_are_all_given_has_no_habits():
    assert NEUTRAL.items() <= person("constant", 1, sigma=20, height=100)[1].items()
    assert person("constant", 1, height=100)[1]["jitter"] > 0


def test_momentum_does_not_stand_in_for_the_height():
    trials, _ = person("constant", 40, height=140, momentum=25)
    limits = fit(trials, "constant")["intervals"][0]["height_easy"]
    assert 110 < limits.low < 140 < limits.high < 195


@pytest.mark.parametrize("paths", [True, False])
@pytest.mark.parametrize(
    ("task", "models", "expected"),
    [
        ("a", "constant,exponential", {"constant": "constant", "falling": "exponential"}),
        ("b", "single-constant,detection-constant", {"single": "single-constant", "detection": "detection-constant"}),
    ],
)
def test_people_from_another_simulator_are_named_rightly(task, models, expected, paths):
    trials = pd.concat(habits.session(task, strategy, "mixed", seed) for seed, strategy in enumerate(expected))
    best = best_fits(fit(trials if paths else trials.assign(steps=None), models, jobs=1))
    assert dict(zip(best["participant"].str.split("-").str[0], best["model"])) == expected


@pytest.mark.parametrize("name", ["rl-constant", "detection-drift"])
def test_many_candidates_at_once_get_what_each_gets_alone(name):
    """They take different routes through the table. Their thresholds and noises span the whole range."""
    trials, _ = person(name, 2)
    likelihood, rng = MODELS[name].likelihood(history_of(trials, CanoeOptions())), np.random.default_rng(0)
    wide = [p for p in likelihood.parameters if p.answers_to("height") or p.answers_to("sigma")]
    usual = {p.name: p.middle for p in likelihood.parameters}
    each = [usual | {p.name: rng.choice([p.low, p.high, rng.uniform(p.low, p.high)]) for p in wide} for _ in range(21)]
    assert -likelihood.total(likelihood.candidates(*each)) == pytest.approx(list(map(likelihood.nll, each)), rel=1e-7)
