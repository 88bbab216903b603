"""The clicks observers: the bounded one's solver, everyone's intervals, tuning, the staircase and the rat."""

import json
import os
from collections import Counter
from pathlib import Path

import baselines
import numpy as np
from choicelab.analysis import fit, load, parameters, simulate
from choicelab.analysis.analyzing import answers_to
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.options import Options
from choicelab.models.clicks import OBSERVERS, Trains
from choicelab.models.clicks.equations import click_sizes, linear_parameters
from choicelab.models.clicks.optimal import Sample
from choicelab.records.importing import Source, import_files
from choicelab.records.writer import Identity
from habits import Listener
from people import study
from speed import SCRATCH, timed

CLICKS, BOUNDED = find_task("clicks"), OBSERVERS["bounded"]


def _usual_solver(trains, values):
    p = linear_parameters(values)
    sizes = click_sizes(trains.first, trains.times, p)
    return baselines.binned(trains.first, trains.times, trains.sides, sizes, trains.duration, p, values["bound"])


def _particles(trains, values, rng):
    p = linear_parameters(values)
    sizes, bound = click_sizes(trains.first, trains.times, p), values["bound"]
    return [
        baselines.bounded_particles(rng, trains.times[a:b], trains.sides[a:b], sizes[a:b], end, p, bound, 100_000)
        for a, b, end in zip(trains.first, trains.first[1:], trains.duration)
    ]


def bounded_solver(people=10):
    solvers, rng = (BOUNDED.attentive, _usual_solver), np.random.default_rng(5)
    lines = (Path(__file__).parents[1] / "tests/reference/clicks_bounded.jsonl").read_text().splitlines()
    cases = [(Trains.of([c["left"]], [c["right"]], [c["duration"]]), c) for c in map(json.loads, lines)]
    worst = [max(abs(solve(trains, c["parameters"])[0] - c["p_right"]) for trains, c in cases) for solve in solvers]
    yield "Worst error on the reference trials", "ours {:.4f}; 53 bins {:.4f}".format(*worst)
    ratlike = {"discount": -1, "noise": 3, "bound": 12}
    for name, design, given in (
        ("default", (20, 5, 1, (0.5, 2)), {}),
        ("static, 40 Hz", (30, 10, 0, (0.2, 1)), ratlike),
    ):
        trains, seconds, errors = Sample.draw(*design, 600, 3).trains, np.zeros(2), []
        for _ in range(people):
            values = BOUNDED.draw_values(rng, given)
            (ours, fast, _), (theirs, slow, _) = (timed(lambda: solve(trains, values)) for solve in solvers)
            seconds += fast, slow
            errors.append(np.array([ours[:4], theirs[:4]]) - _particles(trains.only(np.arange(600) < 4), values, rng))
        (fast, slow), worst = seconds / people / 600 * 1e6, np.abs(errors).max(axis=(0, 2))
        yield (
            f"600 trials of the {name} task, {people} sets of values",
            f"{fast:.1f} µs a trial, worst error {worst[0]:.4f}; 53 bins {slow:.0f} µs ({slow / fast:.0f} times), "
            f"{worst[1]:.4f}",
        )


def covered(task, model, people, seed, given=None, **settings):
    trials, truth = study(task, model, people, seed, given, **settings)
    pairs = parameters(fit(trials, model, hierarchy=False, keep=False)).merge(truth, on=["participant", "parameter"])
    shares = pairs["true"].between(pairs["low"], pairs["high"]).groupby(pairs["parameter"], sort=False).mean()
    label = f"`{model}`: 95% intervals that hold the true value, {people} people"
    return label, ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def observer_coverage():
    for model in ("linear", "nonlinear", "linear-adapting", "linear+history"):
        yield covered("clicks", model, 200, 4)
    yield covered("clicks", "linear", 200, 4, {"tuning": 2}, hazard_rates=[0.5, 2])
    yield covered("clicks", "bounded", 100, 5)


def tuning(studies=40):
    """Listeners of the second simulator, fitted by `linear`."""
    for people in (1, 8):
        for name, discount in {"do not tune": lambda h: 5, "tune by 2": lambda h: 2.5 + 2 * h}.items():
            answers = Counter()
            for seed in range(100, 100 + studies):
                trials = simulate("clicks", "linear", people, config={"hazard_rates": [0.5, 2]}, seed=seed)
                trials = Listener(np.random.default_rng(seed), discount, lapse=0.05, stay=0.2).answered(trials)
                answers[answers_to(trials, "linear", Options(keep=False, jobs=1))["tuning"]] += 1
            yield f"{studies} studies of {people} who {name}", ", ".join(f"{k} {n}" for k, n in answers.most_common())


def staircase(people=60):
    """Listeners of the second simulator. Their accuracy is then measured on 3,000 trials."""
    for target in (0.65, 0.75):
        settings, misses = CLICKS.parse_settings({"staircase_accuracy": target, "blocks": 50}), []
        for seed in range(100, 100 + people):
            rng = np.random.default_rng(seed)
            discount = rng.uniform(2, 10)
            person = Listener(rng, lambda h: discount, rng.uniform(0.3, 2.5), rng.uniform(0, 0.1), rng.uniform(0, 0.3))
            rows = person.play(CLICKS.start(settings, Identity("1", "clicks", seed=seed))).rows
            misses.append(100 * (np.mean([row.correct for row in rows if row.block]) - target))
        yield (
            f"A target of {target:.0%}, {people} people",
            f"off by {np.mean(misses):+.1f} points on average, SD {np.std(misses):.1f}; {np.sum(np.abs(misses) <= 5)} "
            "within 5",
        )


def rat():
    """Most of its time goes to the intervals of `bounded`."""
    source, folder = (
        Path(os.environ["CHOICELAB_REFERENCE_DATA"]) / "clicks/T103_20_sessions.csv",
        Path(SCRATCH.name) / "rat",
    )
    import_files(CLICKS, CLICKS.importer, [Source(source)], folder)
    for found in fit(load(folder), list(CLICKS.named_models), keep=False).itertuples():
        values = (
            f"{n} {v:.3g} [{found.intervals[n].low:.3g}, {found.intervals[n].high:.3g}]"
            for n, v in found.estimates.items()
        )
        yield f"`{found.model}`", f"nll {found.nll:.2f}, BIC {found.bic:.1f}; {', '.join(values)}"


SECTIONS = {each.__name__: each for each in (bounded_solver, observer_coverage, tuning, staircase, rat)}
