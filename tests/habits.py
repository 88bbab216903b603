"""People whom our own simulator did not make. Nothing here comes from choicelab's models.

They watch the canoe every 20 ms, and each habit departs in its own way from an observer with one threshold a trial.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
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
    """The response, and how far the threshold at that moment lay from the intended one."""
    t = np.arange(0, trial.settings.deadline_s, TICK_S)
    seen, looking, step = _seen(trial, habit, t, rng)
    height = getattr(strategy, trial.condition)
    if strategy.detection:
        distance, deadline = strategy.detection
        sighted = t[looking & (np.abs(seen) >= distance) & (t <= deadline)]
        height = strategy.easy if len(sighted) else strategy.hard
        looking &= t >= (sighted[0] if len(sighted) else deadline)
    noise = (1 - habit.restless) ** 0.5 * rng.normal() + habit.restless**0.5 * rng.normal(size=len(trial.steps))[step]
    intended = height * (1 - strategy.fall * np.minimum(t / 4, 1))
    threshold = intended * np.exp(noise * SIGMA_PX / 110) if habit.multiplicative else intended + SIGMA_PX * noise
    reached = np.flatnonzero(looking & (np.abs(seen) >= threshold))
    if not len(reached):
        return Response(), 0.0
    delay = habit.delay_s * np.exp(0.25 * rng.normal())
    if habit.delay_tail_s:
        delay = max(rng.normal(habit.delay_s - habit.delay_tail_s, 0.04), 0.05) + rng.exponential(habit.delay_tail_s)
    right = (seen[reached[0]] or rng.normal()) > 0
    return Response("right" if right else "left", t[reached[0]] + delay), (threshold - intended)[reached[0]]


class Steady:
    """A learner gives the change of a condition's threshold after each of its trials."""

    def __init__(self, rng):
        pass

    def change(self, row, error, upcoming):
        return 0.0


class Blind:
    """Follows a straight trend of its own, and wanders around it."""

    def __init__(self, rng):
        self.rng, self.wander = rng, rng.uniform(1, 4)
        self.trend = {"easy": rng.normal(-0.05, 0.15), "hard": rng.normal(-0.2, 0.15)}

    def change(self, row, error, upcoming):
        return self.trend[row.condition] + self.wander * self.rng.normal()


class Reward:
    """Grows bolder with each gain, which saturates, and more careful with each loss."""

    def __init__(self, rng):
        self.gain, self.loss, self.saturation = rng.uniform(0.3, 0.6), rng.uniform(0.3, 0.6), rng.uniform(0.05, 0.2)

    def change(self, row, error, upcoming):
        if row.coins < 0:
            return -self.loss * row.coins
        return self.gain * np.expm1(-self.saturation * row.coins) / self.saturation


class Reinforcement:
    """The paper's actor-critic: it moves towards the thresholds that paid better than expected."""

    def __init__(self, rng):
        self.rate, self.time_cost = rng.uniform(0.002, 0.005), rng.uniform(0.1, 0.4)
        self.critic_rate, self.worth = rng.uniform(0.001, 0.008), {"easy": 0.0, "hard": 0.0}

    def change(self, row, error, upcoming):
        surprise = row.coins - self.time_cost * row.duration + self.worth[upcoming] - self.worth[row.condition]
        self.worth[row.condition] += self.critic_rate * surprise
        return self.rate * surprise * error


class Accuracy:
    """Grows bolder while its accuracy so far is above a target."""

    def __init__(self, rng):
        self.rate, self.target = rng.uniform(1, 4), rng.uniform(0.55, 0.8)
        self.outcomes = {"easy": [0, 1] * 5, "hard": [0, 1] * 5}

    def change(self, row, error, upcoming):
        self.outcomes[row.condition].append(row.correct)
        return -self.rate * (np.mean(self.outcomes[row.condition]) - self.target)


LEARNERS = {each.__name__.lower(): each for each in (Blind, Reward, Reinforcement, Accuracy)}


def _played(task, name, person, quirks, learner, seed, rng, settings):
    task = find_task(task)
    identity = Identity(name, task.name, mode="simulated", seed=seed, session_id=f"id-{seed}")
    protocol = task.start(task.parse_settings(settings | {"practice_trials": 0}), identity)
    plan = protocol.next_trial()
    while plan:
        response, error = respond(plan.stimulus, person, quirks, rng)
        row, plan = protocol.score(plan, response), protocol.next_trial()
        if quirks.stickiness_px:
            quirks = replace(quirks, lean_px=quirks.stickiness_px * (1 if row.choice == "right" else -1))
        moved, heights = quirks.wander_px * rng.normal(), {"easy": person.easy, "hard": person.hard}
        heights[row.condition] += learner.change(row, error, plan.stimulus.condition) if plan else 0
        person = replace(person, **{condition: min(max(px + moved, 40), 250) for condition, px in heights.items()})
    return frame_of_rows(protocol.rows)


def session(task, strategy, habit, seed, **settings):
    """One person's trials. Only the task's rules are choicelab's."""
    rng, name = np.random.default_rng([seed, 99]), f"{strategy}-{habit}-{seed}"
    return _played(task, name, STRATEGIES[strategy], HABITS[habit], Steady(rng), seed, rng, settings)


def study(learner, people, seed, strategy="constant", habits=tuple(HABITS), task="a", **settings):
    """People who differ in their thresholds and rates of learning, and take the habits in turn."""
    sessions = []
    for number in range(people):
        own_seed = 10_000 * (seed + 1) + number
        rng, usual = np.random.default_rng(own_seed), STRATEGIES[strategy]
        caution = rng.uniform(0.8, 1.4)
        person = replace(usual, easy=caution * usual.easy, hard=caution * usual.hard)
        quirks, learning = HABITS[habits[number % len(habits)]], LEARNERS.get(learner, Steady)(rng)
        sessions.append(_played(task, f"{number + 1:03}", person, quirks, learning, own_seed, rng, settings))
    return pd.concat(sessions, ignore_index=True)


@dataclass
class Listener:
    """Sums noisy clicks with a leak. `discount` gives that at a hazard rate."""

    rng: np.random.Generator
    discount: Callable[[float], float] = lambda hazard: 5
    noise: float = 1
    lapse: float = 0
    stay: float = 0  # pulls, in clicks, towards the side last chosen and the side last correct
    follow: float = 0
    pull: float = 0

    def choice(self, left, right, duration, hazard, correct_right):
        times, sides = np.append(right, left), np.repeat([1, -1], [len(right), len(left)])
        y = self.rng.normal(sides, self.noise) @ np.exp(self.discount(hazard) * (times - duration)) + self.pull
        chose_right = self.rng.random() < 0.5 if self.rng.random() < self.lapse else y > 0
        self.pull = self.stay * (2 * chose_right - 1) + self.follow * (2 * correct_right - 1)
        return "right" if chose_right else "left"

    def answered(self, trials):
        """The same stimuli, with this person's choices."""
        chosen = [
            self.choice(t.left_clicks, t.right_clicks, t.duration, t.hazard_rate, t.correct_side == "right")
            for t in trials.itertuples()
        ]
        return trials.assign(choice=chosen, correct=(trials["correct_side"] == chosen) * 1)

    def play(self, protocol, trials=np.inf):
        while len(protocol.rows) < trials and (plan := protocol.next_trial()):
            t = plan.stimulus
            protocol.score(
                plan, Response(self.choice(t.left, t.right, t.duration, t.hazard_rate, t.correct_right), 0.4)
            )
        return protocol
