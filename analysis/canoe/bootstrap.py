"""Does a threshold change within trials? A parametric bootstrap, for data without paths.

A high threshold takes longer to reach, so position and time are tied even if the threshold never moves, and the
position likelihood prefers a Weibull for everyone. Here its margin is set against the margins of simulated people whose
threshold is constant within each trial but follows this person's own drift from trial to trial. The test is
two-sided: a collapsing threshold weakens that tie, and so gives a smaller margin than a constant one does.
"""

import numpy as np
import pandas as pd

from ...experiments.protocol import Plan
from ...models.canoe import MODELS
from ...models.canoe.history import History
from ...models.canoe.model import NONDECISION_S
from ...records.reader import frame_of_rows
from ...records.writer import Identity
from ...stimuli.canoe import CanoeTrial
from ..catalogue import known_task
from ..inference.maximum import maximise
from ..options import Options
from ..work import digest, run_jobs, seed_for
from .trials import CanoeOptions, anticipation_shares, designs_of, history_of

# Stricter than usual, because the simulated people only approximate the real one.
ALPHA = 0.025
_SIMULATIONS = {"quick": 79, "standard": 79, "thorough": 399}
_TWINS = {"constant": "weibull", "drift-constant": "drift-weibull"}
_CALIBRATIONS = 4
_MOST_LAPSES, _LEVEL_DOUBT_PX, _SIGMA_DOUBT = 0.03, 8.0, 0.2


def _deliberate(trials: pd.DataFrame) -> History:
    """A held key says nothing about the threshold's shape."""
    history = history_of(trials.assign(steps=None), CanoeOptions())
    history.trials["answered"] *= 1 - history.trials["anticipated"]
    return history


def _bic(history: History, name: str, seed: int, *simpler: dict[str, float]) -> tuple[float, dict[str, float]]:
    likelihood = MODELS[name].likelihood(history)
    found = maximise(likelihood, {}, "quick", seed, simpler)
    return 2 * found.nll + len(found.values) * np.log(likelihood.n_trials), found.values


def _margin(history: History, base: str, seed: int) -> float:
    bic, values = _bic(history, base, seed)
    return bic - _bic(history, _TWINS[base], seed, values)[0]


def _replay(
    trials: pd.DataFrame, levels: np.ndarray, sigma: np.ndarray, response: dict[str, float], seed: int
) -> History:
    """The same run of conditions, played with this threshold on each trial."""
    rng, model, settings = np.random.default_rng(seed), MODELS["constant"], designs_of(trials)[0]
    own = {"height_easy": 0.0, "height_hard": 0.0, "sigma_easy": sigma[0], "sigma_hard": sigma[1]} | response
    player = model.participant(model.playable(anticipation_shares(trials) | own), settings, rng)
    protocol = known_task(settings.task).start(settings, Identity("1", settings.task))
    only = {"easy": settings.changed(easy_share=1), "hard": settings.changed(easy_share=0)}
    for number, (condition, level) in enumerate(zip(trials["condition"], levels), 1):
        plan, player.wandered = Plan(number, 1, CanoeTrial.draw(only[condition], rng)), [level, level]
        protocol.score(plan, player.respond(plan.stimulus))
    return _deliberate(frame_of_rows(protocol.rows))


def shape_test(trials: pd.DataFrame, effort: str, seed: int) -> dict[str, object]:
    observed = _deliberate(trials)
    fits = {name: _bic(observed, name, seed) for name in _TWINS}
    base = min(fits, key=lambda name: fits[name][0])
    margin, data = _margin(observed, base, seed), observed.trials
    levels = MODELS[base].likelihood(observed).follow(fits[base][1], data["rt"]).before["level"]

    def moments(history: History) -> np.ndarray:
        played = history.trials
        halves = [(played["threshold"] - levels)[(played["hard"] == s) & (played["answered"] > 0)] for s in (0, 1)]
        return np.array([(half.mean(), half.std()) if len(half) > 1 else (0, 30) for half in halves]).T

    # The canoe moves on during the non-decision time, so the thresholds that give these positions are found by trial.
    wanted = moments(observed)
    shift, sigma = np.zeros(2), wanted[1].copy()
    for step in range(_CALIBRATIONS):
        got = moments(
            _replay(
                trials,
                levels + shift[data["hard"]],
                sigma,
                {"lapse": _MOST_LAPSES / 2},
                seed_for(seed, "match", step),
            )
        )
        gain = 1 / max(step, 1)
        shift += gain * (wanted[0] - got[0])
        sigma = np.clip(sigma * ((wanted[1] + 1) / (got[1] + 1)) ** gain, 5, 100)

    null: list[float] = []

    def two_sided(count: int) -> float:
        above = sum(m >= margin for m in null)
        return min(2 * (1 + min(above, len(null) - above)) / (count + 1), 1)

    # Stop once significance is out of reach (Besag and Clifford 1991).
    while len(null) < _SIMULATIONS[effort] and (len(null) < 10 or two_sided(_SIMULATIONS[effort]) <= ALPHA):
        again = seed_for(seed, len(null))
        # What the data leave uncertain varies between simulations; held fixed, it would make the test too bold.
        rng = np.random.default_rng(again)
        response = {"lapse": rng.uniform(0, _MOST_LAPSES), "nondecision": rng.lognormal(np.log(NONDECISION_S), 0.25)}
        moved = levels + rng.normal(shift, _LEVEL_DOUBT_PX)[data["hard"]]
        noise = np.clip(rng.lognormal(np.log(sigma), _SIGMA_DOUBT), 5, 100)
        null.append(_margin(_replay(trials, moved, noise, response, again), base, again))
    p = two_sided(len(null))
    summary = {"null_mean": float(np.mean(null)), "null_sd": float(np.std(null, ddof=1)), "simulations": len(null)}
    return {"null_model": base, "bic_margin": float(margin), **summary, "p": float(p), "time_varying": bool(p <= ALPHA)}


def shape_tests(trials: pd.DataFrame, options: Options) -> pd.DataFrame:
    """A row for each participant with at least 30 trials that they waited on."""
    names, jobs, keys = [], [], []
    for name, own in trials.groupby("participant"):
        waited = _deliberate(own).trials
        if waited["answered"].sum() >= 30:
            content = digest((waited.tobytes(), None), own["design"].iloc[0])
            seed = seed_for(options.seed, content)
            names.append(name)
            jobs.append((own, options.effort, seed))
            keys.append(digest("shape", content, options.effort, seed))
    label = "Bootstrapping threshold shape"
    results = run_jobs(shape_test, jobs, label, keys=keys if options.keep else (), jobs_at_once=options.jobs)
    return pd.DataFrame([{"participant": name} | result for name, result in zip(names, results)])
