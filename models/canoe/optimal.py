"""What a canoe policy earns, exactly, by carrying the probability of each position from step to step.

A decision falls when |x| first reaches the threshold, at any moment within a step. The key follows after the
non-decision time, unless a flag or the deadline comes first.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.canoe import CanoeSettings
from ..engine import exp, inline, kernel, log
from .history import Paths

GRID_PX = 1.5  # what the canoe moves in a frame at 60 Hz


class _Geometry(NamedTuple):
    step_px: float
    step_s: float
    steps: int
    cell_s: float
    flag_px: float
    deadline_s: float
    delay_s: float


@inline
def _ending(g: _Geometry, p: float, n: int, target: int, key_s: float, right: float) -> tuple[float, float]:
    """P(correct) and the mean end time, for a key due at `key_s` while step n heads for `target`. Right is correct."""
    limit, flag = min(key_s, g.deadline_s), g.flag_px / g.step_px
    on_key = right if key_s <= g.deadline_s else 0.0
    more = math.ceil(limit / g.step_s) - n - 1
    if abs(target) + max(more, 0) < flag:
        return on_key, limit
    mass, correct, time = np.ones(1), 0.0, 0.0
    for ahead in range(max(more, 0) + 1):
        for i in range(ahead + 1):
            x = target - ahead + 2 * i
            reached = (n + 1 + ahead - (abs(x) - flag)) * g.step_s
            if abs(x) >= flag and reached < limit:
                correct, time, mass[i] = correct + mass[i] * (x > 0), time + mass[i] * reached, 0.0
        moved = np.zeros(ahead + 2)
        for i in range(ahead + 1):
            moved[i], moved[i + 1] = moved[i] + mass[i] * (1 - p), mass[i] * p
        mass = moved
    return correct + mass.sum() * on_key, time + mass.sum() * limit


@inline
def _reach(g: _Geometry, curve: np.ndarray, since: float, n: int, away: int, outward: int) -> float:
    """The first time in step n, from `since`, at which the distance reaches the curve; infinite if none."""
    cells, before, t = round(g.step_s / g.cell_s), -1.0, since
    first = min(int(since / g.cell_s + 1e-9), (n + 1) * cells - 1)
    for cell in range(first, (n + 1) * cells + 1):
        now = max(cell * g.cell_s, since)
        level = curve[cell] + (now / g.cell_s - cell) * (curve[cell + 1] - curve[cell])
        excess = (away + outward * (now / g.step_s - n)) * g.step_px - level + 1e-9
        if excess >= 0:
            return now if cell == first else t + (now - t) * before / (before - excess)
        t, before = now, excess
    return math.inf


@kernel
def _outcomes(policies: np.ndarray, p: float, g: _Geometry) -> np.ndarray:
    """(accuracy, mean time) × policies.

    A policy is (height, asymptote, scale, shape, other height, detection height, deadline). The Weibull threshold
    holds once the canoe has reached the detection height, and the other height after the deadline.
    """
    result, size = np.zeros((2, len(policies))), 2 * g.steps + 3
    curves = np.empty((3, round(g.steps * g.step_s / g.cell_s) + 2))
    log_t = np.log(np.arange(curves.shape[1]) * g.cell_s + 1e-300)
    mass, fresh = np.zeros((3, size)), np.zeros((3, size))
    for k in range(len(policies)):
        height, asymptote, scale, shape, other, detection, deadline = policies[k]
        for i in range(curves.shape[1]):
            curves[0, i] = height - (1 - exp(-exp(shape * (log_t[i] - log(scale))))) * (height / 2 - asymptote)
        curves[1], curves[2], mass[:] = other, detection, 0.0
        mass[2 if detection else 0, g.steps + 1], widest = 1.0, 0
        for n in range(g.steps):
            fresh[:], span = 0.0, widest
            for state in range(3 if detection else 1):
                for x in range(-span, span + 1):
                    weight = mass[state, g.steps + 1 + x]
                    for target in range(x - 1, x + 2 if weight else x - 1, 2):
                        share, outward = weight * (p if target > x else 1 - p), abs(target) - abs(x)
                        now, since = state, n * g.step_s
                        if state == 2:
                            since = _reach(g, curves[2], since, n, abs(x), outward)
                            now, since = (0, since) if since <= deadline else (1, deadline)
                            now = now if since <= (n + 1) * g.step_s else 2
                        decided = _reach(g, curves[now], since, n, abs(x), outward) if now < 2 else math.inf
                        if decided == math.inf and abs(target) * g.step_px < g.flag_px and n + 1 < g.steps:
                            fresh[now, g.steps + 1 + target] += share
                            widest = max(widest, abs(target))
                            continue
                        position = x + (target - x) * (min(decided, 1e9) / g.step_s - n)
                        right = 0.5 if abs(position) < 1e-9 else 1.0 * (position > 0)
                        correct, time = _ending(g, p, n, target, decided + g.delay_s, right)
                        result[0, k] += share * correct
                        result[1, k] += share * time
            mass, fresh = fresh, mass
    return result


@kernel
def _best_outcomes(g: _Geometry, kinds: np.ndarray, rate: float, look_s: float) -> np.ndarray:
    """Backward induction on coins − rate·time: (accuracy, mean time) × kinds, each (share, p, coins, error wait).

    The participant cannot tell the kinds apart but by the path, and may decide `look_s` into any step.
    """
    size, count = 2 * g.steps + 3, len(kinds)
    # [position, kind, correct side, (accuracy, time)] from the start of the next step
    later = np.zeros((size, count, 2, 2))
    for n in range(g.steps - 1, -2, -1):
        now = np.zeros_like(later)
        for x in range(-n - 1, n + 2, 2):
            i, options = g.steps + 1 + x, np.zeros((2, count, 2, 2))
            worth = np.zeros(2)
            for kind in range(count):
                share, p, coins, wait = kinds[kind]
                for side in range(2):
                    towards, up = x if side else -x, p if side else 1 - p
                    right = 0.5 if x == 0 else 1.0 * (towards > 0)
                    key_s = g.delay_s + (n * g.step_s + look_s if n >= 0 else 0.0)
                    options[0, kind, side] = np.array(_ending(g, p, n, towards, key_s, right))
                    if abs(x) * g.step_px >= g.flag_px or n == g.steps - 1:
                        options[1, kind, side] = np.array(_ending(g, p, n, towards, math.inf, 0.0))
                    else:
                        options[1, kind, side] = up * later[i + 1, kind, side] + (1 - up) * later[i - 1, kind, side]
                    weight = share * (2 * p) ** ((n + 1 + towards) // 2) * (2 - 2 * p) ** ((n + 1 - towards) // 2)
                    for option in range(2):
                        accuracy, time = options[option, kind, side]
                        worth[option] += weight * (2 * coins * accuracy - rate * (time - wait * accuracy))
            now[i] = options[int(worth[1] > worth[0])]
        later = now
    return (later[g.steps + 1].sum(axis=1) / 2).T.copy()


class Outcome(NamedTuple):
    accuracy: float
    time: float


@dataclass(frozen=True)
class Performance:
    policy: str
    values: dict[str, float]
    easy: Outcome
    hard: Outcome
    rate: float


def weibull_curve(t: np.ndarray, height: float, asymptote: float, scale: float, shape: float) -> np.ndarray:
    return height - (1 - np.exp(-((t / scale) ** shape))) * (height / 2 - asymptote)


def weibull(
    height: ArrayLike, asymptote: ArrayLike | None = None, scale: ArrayLike = 1.0, shape: ArrayLike = 1.0
) -> np.ndarray:
    """Rows of policies with one threshold: constant, unless given an asymptote."""
    parts = height, np.divide(height, 2) if asymptote is None else asymptote, scale, shape, 0, 0, 0
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, parts))).astype(float)


def detection(easy: ArrayLike, hard: ArrayLike, height: ArrayLike, deadline: ArrayLike) -> np.ndarray:
    parts = easy, np.divide(easy, 2), 1, 1, hard, height, deadline
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, parts))).astype(float)


class Payoffs:
    """A canoe task's payoffs in its first block, for a participant with this non-decision time.

    >>> round(Payoffs(CanoeSettings(), 0).assess("constant", {}, weibull(135), weibull(0)).rate, 2)
    1.19
    """

    def __init__(self, settings: CanoeSettings, nondecision_s: float) -> None:
        self.settings, self.cued, s = settings, settings.cued, settings
        cell_s = Paths.of(settings).cell_s
        self.geometry = _Geometry(s.step_px, s.step_s, s.n_steps, cell_s, s.flag_px, s.deadline_s, float(nondecision_s))
        shares = {"easy": s.easy_share, "hard": 1 - s.easy_share}
        stakes = {condition: s.stakes(condition) for condition in shares}
        kinds = [(share, s.p_towards(c), stakes[c].swing / 2, stakes[c].error_wait_s) for c, share in shares.items()]
        self.kinds = np.array(kinds, dtype=float)
        # Where a loss differs from its gain, a trial pays this much whatever is done, and the rest is symmetric.
        self.sure_coins = sum(share * (stakes[c].gain - stakes[c].loss) / 2 for c, share in shares.items())

    def outcomes(self, policies: np.ndarray, hard: bool) -> np.ndarray:
        return _outcomes(policies, self.kinds[int(hard), 1], self.geometry)

    def rate(self, easy: np.ndarray, hard: np.ndarray) -> np.ndarray:
        """Coins per second, from each condition's (accuracy, mean time)."""
        coins, seconds = np.array(self.sure_coins), self.settings.fixed_s
        for (share, _, stake, wait), (accuracy, time) in zip(self.kinds, (easy, hard)):
            coins, seconds = (
                coins + share * stake * (2 * accuracy - 1),
                seconds + share * (time + wait * (1 - accuracy)),
            )
        return coins / seconds

    def _performance(self, policy: str, values: dict[str, float], easy: np.ndarray, hard: np.ndarray) -> Performance:
        return Performance(policy, values, Outcome(*easy), Outcome(*hard), float(self.rate(easy, hard)))

    def assess(self, policy: str, values: dict[str, float], easy: np.ndarray, hard: np.ndarray) -> Performance:
        return self._performance(policy, values, self.outcomes(easy, False)[:, 0], self.outcomes(hard, True)[:, 0])

    def _named(self, names: list[str], easy: np.ndarray, hard: np.ndarray) -> dict[str, float]:
        halves = {"_easy": easy, "_hard": hard} if self.cued else {"": easy}
        return {name + end: float(value) for end, half in halves.items() for name, value in zip(names, half)}

    def constant_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """A grid of heights, and each condition's rates on it. If cued, the other's height is at its best."""
        heights = np.arange(0, self.settings.flag_px + GRID_PX, GRID_PX)
        easy, hard = (self.outcomes(weibull(heights), condition) for condition in (False, True))
        rates = self.rate(easy[:, :, None], hard[:, None])
        return heights, np.array([rates.max(axis=1), rates.max(axis=0)] if self.cued else [np.diag(rates)] * 2)

    def best_constant(self) -> Performance:
        heights, rates = self.constant_rates()
        easy, hard = heights[rates.argmax(axis=1)][:, None]
        return self.assess("constant", self._named(["height"], easy, hard), weibull(easy), weibull(hard))

    def _evolve(
        self,
        policies: Callable[[np.ndarray], Sequence[np.ndarray]],
        bounds: Sequence[tuple[float, float]],
        start: list[float],
        seed: int,
    ) -> np.ndarray:
        """Differential evolution, since the rate jumps wherever a threshold passes a step's end."""
        from scipy.optimize import differential_evolution

        def loss(x: np.ndarray) -> np.ndarray:
            return -self.rate(*(self.outcomes(rows, hard) for rows, hard in zip(policies(x), (False, True))))

        options = {"vectorized": True, "updating": "deferred", "polish": False, "popsize": 10, "tol": 1e-4}
        return differential_evolution(loss, bounds, x0=start, rng=seed, maxiter=120, **options).x

    def best_weibull(self, seed: int = 0) -> Performance:
        flag, heights = self.settings.flag_px, self.best_constant().values.values()
        bounds = [(0, flag + GRID_PX), (-flag / 2, flag / 2 + GRID_PX), (0.1, 20), (1, 20)] * len(heights)

        def policies(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return weibull(*x[:4]), weibull(*x[-4:])

        x = self._evolve(policies, bounds, [v for height in heights for v in (height, height / 2, 10, 5)], seed)
        return self.assess(
            "weibull", self._named(["height", "asymptote", "scale", "shape"], x[:4], x[-4:]), *policies(x)
        )

    def best_detection(self, seed: int = 0) -> Performance:
        height, flag = max(self.best_constant().values.values()), self.settings.flag_px + GRID_PX
        bounds = [(0, flag)] * 3 + [(0, self.settings.deadline_s)]
        x = self._evolve(lambda x: [detection(*x)] * 2, bounds, [height, height, 0, 0], seed)
        values = dict(zip(["height_easy", "height_hard", "detection_height", "detection_deadline"], x.tolist()))
        return self.assess("difficulty-detection", values, detection(*x), detection(*x))

    def best_of_all(self, look_s: float = 0.0) -> Performance:
        """No policy earns more than this with `look_s` = 0: a step's first instant gives its direction away."""
        best, rate = None, 0.0
        for _ in range(30):
            groups = [self.kinds[:1], self.kinds[1:]] if self.cued else [self.kinds]
            easy, hard = np.hstack([_best_outcomes(self.geometry, kinds, rate, look_s) for kinds in groups]).T
            best = self._performance("best of all", {}, easy, hard)
            if abs(best.rate - rate) < 1e-12:
                break
            rate = best.rate
        assert best is not None
        return best
