"""Does a threshold change within trials? A parametric bootstrap, for data without paths.

A high threshold takes longer to reach, so position and time are tied even if the threshold never moves, and the
position likelihood prefers a Weibull for everyone. Here its margin is set against the margins of simulated people whose
threshold is constant within each trial but follows this person's own drift from trial to trial. The test is
two-sided: a collapsing threshold weakens that tie, and so gives a smaller margin than a constant one does.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..experiments.protocol import Plan
from ..models.canoe import MODELS
from ..models.canoe.history import History
from ..records.writer import Identity
from ..stimuli.canoe import CanoeTrial
from .canoe_problem import history_of, settings_of
from .catalogue import find_task
from .optimal import NONDECISION_S
from .options import Options, units_of
from .problem import Problem
from .simulation import playable
from .work import digest, seed_for, spread

# Stricter than usual, because the simulated people only approximate the real one.
ALPHA = 0.025
_SIMULATIONS = {"quick": 79, "standard": 79, "thorough": 399}
_TWINS = {"constant": "weibull", "drift-constant": "drift-weibull"}
_CALIBRATIONS = 4
_MOST_LAPSES, _LEVEL_DOUBT_PX, _SIGMA_DOUBT = 0.03, 8.0, 0.2


def _deliberate(history: History) -> Problem:
    """A held key says nothing about the threshold's shape."""
    trials = history.trials.copy()
    trials["answered"] *= 1 - trials["anticipated"]
    return Problem(History(trials), "position", {})


def _bic(problem: Problem, name: str, seed: int, *hints: Any) -> tuple[float, dict[str, float]]:
    found = problem.solve(MODELS[name], "quick", seed, list(hints))
    return 2 * found.nll + len(found.values) * np.log(problem.of(MODELS[name]).n_trials), found.values


def _margin(problem: Problem, base: str, seed: int) -> float:
    bic, values = _bic(problem, base, seed)
    return bic - _bic(problem, _TWINS[base], seed, values)[0]


def _replay(
    trials: pd.DataFrame, settings: Any, levels: np.ndarray, sigma: np.ndarray, response: dict[str, float], seed: int
) -> History:
    """The same run of conditions, played with this threshold on each trial."""
    rng, model = np.random.default_rng(seed), MODELS["constant"]
    own = {"height_easy": 0.0, "height_hard": 0.0, "sigma_easy": sigma[0], "sigma_hard": sigma[1]} | response
    agent = model.participant(playable(model, own, trials), settings, rng)
    protocol = find_task(settings.task).start(settings, Identity("1", settings.task))
    only = [settings.changed(easy_share=share) for share in (1, 0)]
    for number, (hard, level) in enumerate(zip((trials["condition"] == "hard").tolist(), levels), 1):
        plan, agent.wandered = Plan(number, 1, CanoeTrial.draw(only[hard], rng)), [level, level]
        protocol.score(plan, agent.respond(plan.stimulus))
    return history_of(pd.DataFrame(map(vars, protocol.rows)).assign(clock_fault=0, steps=None))


def shape_test(trials: pd.DataFrame, effort: str, seed: int) -> dict[str, Any]:
    observed, settings = _deliberate(history_of(trials)), settings_of(trials)
    fits = {name: _bic(observed, name, seed) for name in _TWINS}
    base = min(fits, key=lambda name: fits[name][0])
    margin, data = _margin(observed, base, seed), observed.data.trials
    levels = observed.quantity(MODELS[base], fits[base][1], "predicted_threshold")

    def moments(history: History) -> np.ndarray:
        played = _deliberate(history).data.trials
        halves = [(played["threshold"] - levels)[(played["hard"] == s) & (played["answered"] > 0)] for s in (0, 1)]
        return np.array([(half.mean(), half.std()) if len(half) > 1 else (0, 30) for half in halves]).T

    # The canoe moves on during the non-decision time, so the thresholds that give these positions are found by trial.
    wanted = moments(observed.data)
    shift, sigma = np.zeros(2), wanted[1].copy()
    for step in range(_CALIBRATIONS):
        got = moments(
            _replay(
                trials,
                settings,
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
        null.append(_margin(_deliberate(_replay(trials, settings, moved, noise, response, again)), base, again))
    p = two_sided(len(null))
    summary = {"null_mean": float(np.mean(null)), "null_sd": float(np.std(null, ddof=1)), "simulations": len(null)}
    return {"null_model": base, "bic_margin": float(margin), **summary, "p": float(p), "time_varying": bool(p <= ALPHA)}


def shape_tests(trials: pd.DataFrame, options: Options) -> pd.DataFrame:
    """A row for each participant with at least 30 trials that they waited on."""
    enough = {
        k: unit
        for k, unit in units_of(trials, None).items()
        if _deliberate(history_of(unit)).data.trials["answered"].sum() >= 30
    }
    contents = [
        digest((_deliberate(history_of(unit)).data.trials.tobytes(), None), unit["design"].iloc[0])
        for unit in enough.values()
    ]
    jobs = [(unit, options.effort, seed_for(options.seed, content)) for unit, content in zip(enough.values(), contents)]
    keys = [digest("shape", content, *job[1:]) for content, job in zip(contents, jobs)] if options.keep else None
    results = spread(shape_test, jobs, "Bootstrapping threshold shape", keys=keys, jobs_at_once=options.jobs)
    return pd.DataFrame([{"participant": key[0]} | result for key, result in zip(enough, results)])
