"""People whom our own simulator did not make. Nothing here comes from choicelab's models.

They watch the canoe every 20 ms, and each habit departs in its own way from an observer with one threshold a trial.
"""

from dataclasses import dataclass, replace

import numpy as np
from choicelab.analysis.catalogue import find_task
from choicelab.records.reader import frame_of_rows
from choicelab.records.writer import Identity
from choicelab.stimuli.trial import Response

TICK_S = 0.02
SIGMA_PX = 28


@dataclass(frozen=True)
class Habit:
    restless: float = 0  # the share of the threshold's variance that is drawn afresh at each step
    looks_per_s: float = np.inf
    lean_px: float = 0
    ahead_px: float = 0
    multiplicative: bool = False
    delay_s: float = 0.27
    delay_tail_s: float = 0  # an exponential added to a normal delay; without it the delay is log-normal
    absences_per_s: float = 0  # each lasts one to three seconds
    memory_s: float = 0  # the position is judged by its mean over this long
    wander_px: float = 0  # a trial
    stickiness_px: float = 0  # a lean towards the side chosen last


HABITS = {
    "plain": Habit(),
    "restless": Habit(restless=0.6),
    "watchful": Habit(looks_per_s=2.5),
    "lopsided": Habit(lean_px=20),
    "momentum": Habit(ahead_px=25),
    "mixed": Habit(restless=0.3, looks_per_s=6, lean_px=8, ahead_px=10, multiplicative=True, delay_tail_s=0.1),
    "absent": Habit(absences_per_s=0.04),
    # These had no part in choosing the model.
    "averaging": Habit(memory_s=0.4),
    "wandering": Habit(wander_px=3),
    "sluggish": Habit(delay_s=0.5),
    "sticky": Habit(stickiness_px=15),
}


@dataclass(frozen=True)
class Strategy:
    easy: float = 120
    hard: float = 80
    fall: float = 0  # the share of the threshold that goes, in a straight line, over the first four seconds
    detection: tuple[float, float] | None = None  # a trial is easy if this distance is seen by this time


STRATEGIES = {
    "constant": Strategy(),
    "falling": Strategy(fall=0.25),
    "single": Strategy(110, 110),
    "detection": Strategy(150, 70, detection=(100, 3.0)),
}


def _seen(trial, habit, t, rng):
    """Where the person takes the canoe to be at each tick, and whether they are looking."""
    step_s, step_px = trial.settings.step_s, trial.settings.step_px
    step = np.minimum(t // step_s, len(trial.steps) - 1).astype(int)
    x = np.interp(t, step_s * np.arange(len(trial.steps) + 1), step_px * np.append(0, trial.steps.cumsum()))
    if habit.memory_s:
        ticks = round(habit.memory_s / TICK_S)
        x = np.convolve(x, np.ones(ticks) / ticks)[: len(t)]
    looking = rng.random(len(t)) < -np.expm1(-habit.looks_per_s * TICK_S)
    for start in rng.uniform(-3, t[-1], rng.poisson(habit.absences_per_s * (t[-1] + 3))):
        looking &= (t < start) | (t > start + rng.uniform(1, 3))
    return x + habit.lean_px + habit.ahead_px * trial.steps[step], looking, step


def respond(trial, strategy, habit, rng):
    t = np.arange(0, trial.settings.deadline_s, TICK_S)
    seen, looking, step = _seen(trial, habit, t, rng)
    height = getattr(strategy, trial.condition)
    if strategy.detection:
        distance, deadline = strategy.detection
        sighted = t[looking & (np.abs(seen) >= distance) & (t <= deadline)]
        height = strategy.easy if len(sighted) else strategy.hard
        looking &= t >= (sighted[0] if len(sighted) else deadline)
    noise = (1 - habit.restless) ** 0.5 * rng.normal() + habit.restless**0.5 * rng.normal(size=len(trial.steps))[step]
    threshold = height * (1 - strategy.fall * np.minimum(t / 4, 1))
    threshold = threshold * np.exp(noise * SIGMA_PX / 110) if habit.multiplicative else threshold + SIGMA_PX * noise
    reached = np.flatnonzero(looking & (np.abs(seen) >= threshold))
    if not len(reached):
        return Response()
    delay = habit.delay_s * np.exp(0.25 * rng.normal())
    if habit.delay_tail_s:
        delay = max(rng.normal(habit.delay_s - habit.delay_tail_s, 0.04), 0.05) + rng.exponential(habit.delay_tail_s)
    right = (seen[reached[0]] or rng.normal()) > 0
    return Response("right" if right else "left", t[reached[0]] + delay)


def session(task, strategy, habit, seed, **settings):
    """One person's trials. Only the task's rules are choicelab's."""
    task, person, quirks = find_task(task), STRATEGIES[strategy], HABITS[habit]
    identity = Identity(f"{strategy}-{habit}-{seed}", task.name, mode="simulated", seed=seed, session_id=f"id-{seed}")
    protocol = task.start(task.parse_settings(settings | {"practice_trials": 0}), identity)
    rng = np.random.default_rng([seed, 99])
    while plan := protocol.next_trial():
        row = protocol.score(plan, respond(plan.stimulus, person, quirks, rng))
        if quirks.stickiness_px:
            quirks = replace(quirks, lean_px=quirks.stickiness_px * (1 if row.choice == "right" else -1))
        moved = quirks.wander_px * rng.normal()
        person = replace(person, easy=np.clip(person.easy + moved, 40, 250), hard=np.clip(person.hard + moved, 40, 250))
    return frame_of_rows(protocol.rows)
