"""What a lab would write instead: plain jitted code under SciPy's optimisers."""

import math

import numpy as np
from choicelab.models import engine
from numba import njit

RULES = ["none", "reward", "cross-reward", "accuracy", "accuracy-time", "rl"]
SLOTS = ["sigma", "sigma_slope", "height", "asymptote", "scale", "shape"]
RULE_SLOTS = {
    "none": [],
    "reward": ["curvature_gain", "curvature_loss", "weight_gain", "weight_loss"],
    "cross-reward": ["curvature_gain", "curvature_loss", "weight_gain", "weight_loss", "spillover"],
    "accuracy": ["prior_correct", "prior_error", "target", "rate"],
    "accuracy-time": ["accuracy_window", "time_window", "accuracy_weight", "time_weight", "offset"],
    "rl": ["critic_rate", "actor_rate", "time_cost", "value"],
}


@njit(cache=True)
def _plain_nll(x, index, rule, weibull, trials):
    p = np.zeros((2, 11))
    for s in range(2):
        for i in range(index.shape[1]):
            p[s, i] = x[index[s, i]] if index[s, i] >= 0 else 0.0
    level, value, total, hits, count, nll = p[:, 2].copy(), p[:, 9].copy(), np.zeros(2), np.zeros(2), np.zeros(2), 0.0
    for k in range(len(trials)):
        t = trials[k]
        s = t.hard
        count[s] += 1
        decay = math.exp(-((t.rt / p[s, 4]) ** p[s, 5])) if weibull else 1.0
        top = p[s, 2] if 1 <= rule <= 3 else level[s]
        error = (t.threshold - level[s] + (1 - decay) * (top / 2 - p[s, 3])) * t.answered
        sigma = min(max(p[s, 0] - p[s, 1] * count[s], 5.0), 100.0)
        nll += t.answered * (0.5 * (error / sigma) ** 2 + math.log(sigma * 2.5066282746310002))
        if rule == 1 or rule == 2:
            beta, weight = (p[s, 6], p[s, 8]) if t.coins > 0 else (p[s, 7], p[s, 9])
            u = -weight * math.expm1(-beta * t.coins) / beta if beta else weight * t.coins
            total[s] += u
            total[1 - s] += p[1 - s, 10] * u
            level[s], level[1 - s] = p[s, 2] - total[s], min(max(p[1 - s, 2] - total[1 - s], 0.0), 300.0)
        elif rule == 3:
            hits[s] += t.correct
            total[s] += (p[s, 6] + hits[s]) / (p[s, 6] + p[s, 7] + count[s]) - p[s, 8]
            level[s] = p[s, 2] - p[s, 9] * total[s]
        elif rule == 4:
            level[s] += p[s, 8] * t.recent_accuracy[int(p[s, 6])] + p[s, 9] * t.recent_duration[int(p[s, 7])] + p[s, 10]
        elif rule == 5:
            surprise = t.coins - p[s, 8] * t.duration + value[trials[min(k + 1, len(trials) - 1)].hard] - value[s]
            value[s] += p[s, 6] * surprise
            level[s] += p[s, 7] * surprise * error * (1 + decay * weibull)
        if rule:
            level[s] = min(max(level[s], 0.0), 300.0)
    return nll


def plain_likelihood(model, history):
    """One candidate at a time, for the paper's models 0 to 9."""
    rule = model.name.rpartition("-")[0] or "none"
    names = [p.name for p in model.parameters]
    places = {name: i for i, name in enumerate(names)}
    index = np.array(
        [[places.get(n, places.get(f"{n}_{c}", -1)) for n in SLOTS + RULE_SLOTS[rule]] for c in ("easy", "hard")]
    )
    code, weibull = RULES.index(rule), model.name.endswith("weibull")
    return lambda x: _plain_nll(x, index, code, weibull, history.trials)


@njit(cache=True, fastmath=True, error_model="numpy")
def particles(rng, first, times, sides, duration, kappa, hazard, sigma, bias):
    """The clicks paper's 800 particles with fresh noise, given the same vectorised exp and log as our own code."""
    result, y = np.empty(len(duration)), np.empty(800)
    for k in range(len(duration)):
        y[:], before = 0.0, 0.0
        for i in range(first[k], first[k + 1]):
            leak, before, noise = math.tanh(hazard * (times[i] - before)), times[i], rng.standard_normal(800)
            for j in range(800):
                odds = engine.exp(y[j])
                y[j] = engine.log((odds + leak) / (leak * odds + 1)) + kappa * sides[i] + sigma * noise[j]
        result[k] = (np.tanh(y / 2) * math.exp(-2 * hazard * (duration[k] - before)) > math.tanh(bias / 2)).mean()
    return result


@njit(cache=True)
def sampled_rate(x, rng):
    """Minus the coins per second of Weibull thresholds in Experiment A, from 10,000 paths checked as each step ends."""
    coins = seconds = 0.0
    for s, (p, stake, wait) in enumerate(((0.65, 20.0, 3.0), (0.51, 1.0, 0.0))):
        height, asymptote, scale, shape = x[4 * s : 4 * s + 4]
        curve = height - (1 - np.exp(-((np.arange(31) * 0.5 / scale) ** shape))) * (height / 2 - asymptote)
        for _ in range(5000):
            position, n = 0.0, 0
            while n < 30 and abs(position) < curve[n]:
                position, n = position + (45 if rng.random() < p else -45), n + 1
            right = 0.5 if position == 0 and n < 30 else 1.0 * (position > 0 and n < 30)
            coins, seconds = coins + stake * (2 * right - 1), seconds + n * 0.5 + 4.05 + wait * (1 - right)
    return -coins / seconds


@njit(cache=True, fastmath=True, error_model="numpy")
def _transitions(matrix, centres, discount, dt, jump, variance):
    """Each bin's normal step is cut into slices, and each slice is shared between the two bins around it."""
    bins, dx, sd = len(centres), centres[2] - centres[1], math.sqrt(variance)
    half = max(70, math.ceil(10 * sd / dx))
    slices = np.arange(-half, half + 1) * 5 / half
    shares = np.exp(-0.5 * slices**2)
    shares /= shares.sum()
    matrix[:] = 0.0
    matrix[0, 0] = matrix[-1, -1] = 1.0
    for source in range(1, bins - 1):
        mean = centres[source] * math.exp(-discount * dt) + jump * math.exp(-discount * dt / 2)
        for i in range(len(slices)):
            place = min(max((mean + sd * slices[i] - centres[0]) / dx, 0.0), bins - 1.0)
            lower = min(int(place), bins - 2)
            matrix[lower, source] += shares[i] * (lower + 1 - place)
            matrix[lower + 1, source] += shares[i] * (place - lower)


@njit(cache=True, fastmath=True, error_model="numpy")
def binned(first, times, sides, sizes, duration, p, bound, bins=53, dt=0.01):
    """The field's usual solver of the bounded accumulator. It rebuilds its matrix in every step that has a click."""
    dx = 2 * bound / (bins - 2)
    centres, result = (np.arange(bins) - bins // 2) * dx, np.empty(len(duration))
    quiet, start, clicked = np.empty((bins, bins)), np.empty((bins, bins)), np.empty((bins, bins))
    _transitions(quiet, centres, p.discount, dt, 0.0, p.accumulator_noise**2 * dt)
    _transitions(start, centres, 0.0, dt, 0.0, p.initial_noise**2)
    for k in range(len(duration)):
        mass, i, steps = start[:, bins // 2].copy(), first[k], math.ceil(duration[k] / dt)
        for step in range(steps):
            jump = squares = 0.0
            while i < first[k + 1] and (times[i] < (step + 1) * dt or step == steps - 1):
                jump, squares, i = jump + sides[i] * sizes[i], squares + sizes[i] ** 2, i + 1
            if squares:
                _transitions(clicked, centres, p.discount, dt, jump, p.accumulator_noise**2 * dt + p.noise**2 * squares)
            mass = (clicked if squares else quiet) @ mass
        result[k] = mass @ np.clip((centres - p.bias) / dx + 0.5, 0, 1)
    return result


@njit(cache=True, fastmath=True)
def bounded_particles(rng, times, sides, sizes, duration, p, bound, count):
    """One trial's P(right), in steps of at most 2 ms and with the chance of touching the bound between them."""
    right = 0
    for _ in range(count):
        y, now = rng.normal(0, p.initial_noise), 0.0
        for i in range(len(times) + 1):
            until = times[i] if i < len(times) else duration
            steps = math.ceil((until - now) / 0.002)
            dt, now = (until - now) / max(steps, 1), until
            kept, sd = math.exp(-p.discount * dt), p.accumulator_noise * math.sqrt(dt) * math.exp(-p.discount * dt / 2)
            for _ in range(steps):
                if abs(y) < bound:
                    moved = y * kept + sd * rng.standard_normal()
                    room = (bound - abs(y)) * (bound - abs(moved))
                    touched = room < 9 * sd**2 and rng.random() < math.exp(-2 * room / (sd**2 + 1e-12))
                    y = math.copysign(bound, moved) if touched else moved
            if abs(y) < bound and i < len(times):
                y += sizes[i] * rng.normal(sides[i], p.noise)
        right += y > p.bias
    return right / count
