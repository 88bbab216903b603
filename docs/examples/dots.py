"""Experiment A with random dots in place of the canoe, and a diffusion model of it.

The cues, stakes and timed blocks are the canoe task's own. Try it with `choicelab run dots.py --pilot`.
"""

from dataclasses import dataclass

import numpy as np
from choicelab.tasks import (
    Parameter,
    PlainModel,
    Quantity,
    Response,
    Task,
    TimedBlockRow,
    TimedBlocks,
    TimedBlockScreens,
    TimedBlockSettings,
    TimedBlockTexts,
    Words,
    crossed,
    side_name,
)
from pydantic import Field


class DotsTexts(TimedBlockTexts):
    instructions: str = (
        "You will see a cloud of moving dots. Some of them drift together, to the left or to the right.\n\n"
        "Press {left} if they drift left, and {right} if right.\n\n"
        "Answer whenever you like, within {deadline_s} seconds. The longer you watch, the surer you can be."
    )


class DotsSettings(TimedBlockSettings):
    coherence_easy: float = Field(default=0.2, ge=0, le=1)
    """The share of the dots that move towards the correct side."""
    coherence_hard: float = Field(default=0.02, ge=0, le=1)
    dots: int = Field(default=200, ge=1, le=2000)
    field_px: float = Field(default=500.0, gt=0, le=700)
    """The cloud's diameter."""
    speed_px_s: float = Field(default=150.0, gt=0, le=2000)
    dot_life_s: float = Field(default=0.2, gt=0, le=60)
    """After this a dot jumps to a new place, so that no single one can be followed."""
    text: DotsTexts = DotsTexts()


class DotsRow(TimedBlockRow):
    coherence: float
    """The share of the dots that moved towards the correct side."""


@dataclass(frozen=True)
class DotsTrial:
    condition: str
    correct_right: bool
    coherence: float
    seed: int


class DotsProtocol(TimedBlocks):
    def draw(self, rng, block):
        easy, right = rng.random() < self.settings.easy_share, rng.random() < 0.5
        coherence = self.settings.coherence_easy if easy else self.settings.coherence_hard
        return DotsTrial("easy" if easy else "hard", right, coherence, int(rng.integers(2**32)))

    def columns(self, stimulus):
        return {"coherence": stimulus.coherence}


class DotsScreens(TimedBlockScreens):
    def prepare(self, stimulus):
        from psychopy import visual  # only here, since analysis must work without a display

        settings, display = self.settings, self.display
        np.random.seed(stimulus.seed)  # PsychoPy draws the dots from NumPy's global generator
        self.shown_s = 0.0
        self.cloud = visual.DotStim(
            display.window,
            nDots=settings.dots,
            coherence=stimulus.coherence,
            dir=0 if stimulus.correct_right else 180,
            fieldShape="circle",
            fieldSize=settings.field_px * display.unit,
            dotSize=5 * display.pixel_scale,
            dotLife=max(round(settings.dot_life_s / display.period), 2),
            color="black",
        )

    def draw(self, stimulus, t):
        # PsychoPy moves the dots once a frame. Going by the clock keeps their speed right when a frame is dropped.
        self.cloud.speed = self.settings.speed_px_s * self.display.unit * (t - self.shown_s)
        self.shown_s = t
        self.cloud.draw()


# The model. Evidence starts midway between two bounds that lie `boundary` apart. It drifts towards the correct one,
# with a variance of 1 a second. A `lapse` is a guess, at an exponential time with this mean:
LAPSE_S = 5.0


def passage_density(t, drift, boundary):
    """The Wiener density of reaching the upper bound first, at time t. For the lower bound, negate the drift."""
    u = np.maximum(t / boundary**2, 1e-6)
    # Two series give the density without drift. Each needs only a few terms on its own side of u = 0.3.
    images, modes = np.array([[-3.5], [-1.5], [0.5], [2.5]]), np.array([[1], [-3], [5]])
    early = (images * np.exp(-(images**2) / (2 * u))).sum(axis=0) / np.sqrt(2 * np.pi * u**3)
    late = np.pi * (modes * np.exp(-((modes * np.pi) ** 2) * u / 2)).sum(axis=0)
    return np.where(u < 0.3, early, late) * np.exp(drift * boundary / 2 - drift**2 * np.maximum(t, 0) / 2) / boundary**2


def survival(t, drift, boundary):
    """The probability that neither bound has been reached by time t."""
    modes = np.arange(-199, 200, 4)[:, None]  # 1, −3, 5, −7 and so on
    rates = drift**2 / 2 + (modes * np.pi / boundary) ** 2 / 2
    series = (modes * np.exp(-rates * t) / rates).sum(axis=0) * np.pi / boundary**2
    return np.where(t > 0, np.clip(2 * np.cosh(drift * boundary / 2) * series, 0, 1), 1)


def of_condition(name, condition, values):
    return np.where(condition == "hard", values[f"{name}_hard"], values[f"{name}_easy"])


def log_likelihood(trials, values):
    drift, boundary = (of_condition(name, trials["condition"], values) for name in ("drift", "boundary"))
    t, missed = trials["rt"] - values["nondecision"], trials["ended_by"] == "timeout"
    attended = passage_density(t, np.where(trials["correct"], drift, -drift), boundary)
    attended[missed] = survival(t[missed], drift[missed], boundary[missed])
    lapsed = np.exp(-trials["rt"] / LAPSE_S) * np.where(missed, 1, 0.5 / LAPSE_S)
    return np.log((1 - values["lapse"]) * attended + values["lapse"] * lapsed)


def respond(trial, values, rng, earlier):
    if rng.random() < values["lapse"]:
        return Response(side_name(rng.random() < 0.5), rng.exponential(LAPSE_S))
    drift, boundary = values[f"drift_{trial.condition}"], values[f"boundary_{trial.condition}"]
    # From a start midway, the time has the same distribution at either bound.
    t = boundary**2 * np.geomspace(0.002, 4, 600)
    mass = np.cumsum(passage_density(t, drift, boundary) * t)
    decided = np.interp(rng.random() * mass[-1], mass, t * np.sqrt(t[1] / t[0]))
    correct = rng.random() < 1 / (1 + np.exp(-drift * boundary))
    return Response(side_name(correct == trial.correct_right), values["nondecision"] + float(decided))


def quantities(trials, values):
    drift, boundary = (of_condition(name, trials["condition"], values) for name in ("drift", "boundary"))
    return {
        Quantity("drift", "The drift rate towards the right."): np.where(
            trials["correct_side"] == "right", drift, -drift
        ),
        Quantity("boundary", "The distance between the bounds."): boundary,
        Quantity("p_correct", "P(correct), without lapses or a deadline."): 1 / (1 + np.exp(-drift * boundary)),
    }


diffusion = PlainModel(
    "diffusion",
    (
        Parameter("drift_easy", -2, 6, typical=(0.5, 1.5), fine=1),
        Parameter("drift_hard", -2, 6, typical=(0, 0.3), fine=1),
        Parameter("boundary", 0.2, 6, typical=(1.2, 3), each=True, fine=1),
        Parameter("nondecision", 0.05, 1, typical=(0.25, 0.45)),
        Parameter("lapse", 1e-4, 0.5, typical=(0.005, 0.04), fine=0.01, neutral=0),
    ),
    log_likelihood,
    respond,
    quantities,
    conditions=("easy", "hard"),
)

task = Task(
    name="dots",
    title="Random-dot Experiment A",
    settings=DotsSettings,
    row=DotsRow,
    protocol=DotsProtocol,
    screens=DotsScreens,
    models=(diffusion,),
    # A timeout tells the model something. A key that was held before the dots appeared does not.
    fitted=lambda trials: trials["anticipated"] == 0,
    left_out="Timeouts were left out of regressions, held keys out of fits, and faulty trials out of both.",
    variables=lambda trials: {"hard": (trials["condition"] == "hard").astype(int)},
    terms=crossed("block", "hard"),
    wording={"hard": Words("difficulty", "in hard trials than in easy ones", "in easy trials")},
)
