"""Which of two bars is the taller?"""

from dataclasses import dataclass

import numpy as np
from choicelab.tasks import (
    FixedBlocks,
    FixedBlockScreens,
    FixedBlockSettings,
    Parameter,
    PlainModel,
    Quantity,
    Response,
    Row,
    Task,
    artwork,
    side_name,
)
from scipy.special import ndtr


class BarsSettings(FixedBlockSettings):
    largest_difference_px: float = 12.0
    """This line becomes the setting's comment in `choicelab config`."""


class BarsRow(Row):
    difference: float
    """The right bar's height minus the left one's."""


@dataclass(frozen=True)
class BarsTrial:
    condition: str
    correct_right: bool
    difference: float


class BarsProtocol(FixedBlocks):
    def draw(self, rng, block):
        difference = self.settings.largest_difference_px * rng.uniform(-1, 1)
        return BarsTrial("standard", difference > 0, difference)

    def columns(self, stimulus):
        return {"difference": stimulus.difference}


class BarsScreens(FixedBlockScreens):
    def prepare(self, stimulus):
        left, right = artwork.box(-220, -100, -180, 100), artwork.box(180, -100, 220, 100 + stimulus.difference)
        self.bars = self.display.picture([("black", left), ("black", right)])

    def draw(self, stimulus, t):
        self.bars()


def p_right(difference, values):
    return ndtr((difference - values["bias"]) / values["noise"])


def log_likelihood(trials, values):
    p = p_right(trials["difference"], values)
    return np.log(np.where(trials["choice"] == "right", p, 1 - p))


def respond(stimulus, values, rng, earlier):
    return Response(side_name(rng.random() < p_right(stimulus.difference, values)), rt=rng.uniform(0.4, 0.8))


def quantities(trials, values):
    return {Quantity("p_right", "The probability of choosing right."): p_right(trials["difference"], values)}


parameters = (Parameter("noise", 0.5, 50, typical=(3, 8), fine=1), Parameter("bias", -20, 20, typical=(-2, 2)))
probit = PlainModel("probit", parameters, log_likelihood, respond, quantities)

task = Task(
    name="bars",
    title="Two bars",
    settings=BarsSettings,
    row=BarsRow,
    protocol=BarsProtocol,
    screens=BarsScreens,
    models=(probit,),
)
