"""How many people, and how long a session, it takes to find a model or an effect."""

from collections.abc import Generator
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from ...models.model import Model
from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Settings
from ..fitting import fit
from ..inference.comparison import DECISIVE, exceedance, scores
from ..options import Declared, Effort
from ..output.blocks import Block, Finding, Table
from ..output.charts import Chart, Guide, Line, Panel
from ..regressing import regress
from ..task import Task
from .people import simulate_study

GROUP_SIZES = (4, 6, 8, 10, 12, 16, 20, 25, 30, 40, 60, 80)
_LENGTHS = (0.25, 0.5, 1.0)
_RESAMPLES = 200


def model_power(evidence: pd.DataFrame, true: str, rng: np.random.Generator) -> list[float]:
    """For each group size, how often a group drawn from participants × models makes the true model decisive."""
    column, people, powers = evidence.columns.get_loc(true), evidence.to_numpy(), []
    for size in GROUP_SIZES:
        groups = (people[rng.integers(len(people), size=size)] for _ in range(_RESAMPLES))
        powers.append(np.mean([exceedance(group)["protected_exceedance"].iloc[column] > DECISIVE for group in groups]))
    return powers


def effect_power(slopes: np.ndarray, rng: np.random.Generator) -> list[float]:
    """A t test of people's own coefficients, which is the mixed model's test when trial counts are similar."""
    from scipy.special import stdtrit

    powers = []
    for size in GROUP_SIZES:
        groups = rng.choice(slopes, (10 * _RESAMPLES, size)) * np.sign(slopes.mean())
        errors = groups.std(axis=1, ddof=1) / size**0.5
        powers.append(np.mean(groups.mean(axis=1) > stdtrit(size - 1, 0.975) * errors))
    return powers


class PowerQuestion(Declared):
    """People follow `model`. The study must find that model among its rivals `models`, or else the `effect`."""

    model: str | None = None
    models: str | None = None
    effect: str | None = None
    set: dict[str, float] = {}  # noqa: RUF012
    power: float = Field(default=0.8, ge=0.05, le=0.999)
    pool: int = Field(default=30, ge=4, le=5000)
    effort: Effort = "quick"

    @model_validator(mode="after")
    def _all_apply(self) -> Self:
        if self.model is None:
            raise ValueError(f"--{min(self.model_fields_set)} applies only with the --model that people follow")
        if self.effect and (unused := self.model_fields_set & {"models", "effort"}):
            raise ValueError(f"--{min(unused)} does not apply with --effect, which fits no models")
        return self

    def _slopes(self, trials: pd.DataFrame) -> np.ndarray:
        tables = pd.concat([regress(own) for _, own in trials.groupby("participant")])
        names = tables["outcome"] + "~" + tables["term"]
        slopes = tables.loc[names == str(self.effect).replace(" ", ""), "estimate"].to_numpy(float)
        if len(slopes) < 2:
            raise ChoicelabError(f"There is no effect {self.effect!r}. Choose from {', '.join(names.unique())}.")
        return slopes

    def _powers(self, task: Task, trials: pd.DataFrame, true: Model, seed: int) -> list[float]:
        rng = np.random.default_rng(seed)
        if self.effect:
            return effect_power(self._slopes(trials), rng)
        fits = fit(trials, [*task.find_models(self.models), true], effort=self.effort, seed=seed)
        return model_power(-scores(fits, "bic") / 2, true.name, rng) if len(fits) else [0.0] * len(GROUP_SIZES)

    def answer(self, task: Task, settings: Settings, seed: int) -> Generator[Block, None, Settings]:
        """The session length and group size that reach the power in the fewest blocks overall."""
        true, rows = task.find_model(str(self.model)), []
        for blocks in sorted({max(round(settings.blocks * share), 2) for share in _LENGTHS}):
            trials, _ = simulate_study(task, settings.changed(blocks=blocks), [true], self.pool, seed, self.set)
            length = {"blocks": blocks, "trials": round(len(trials) / self.pool)}
            powers = self._powers(task, trials, true, seed)
            rows += [length | {"participants": size, "power": power} for size, power in zip(GROUP_SIZES, powers)]
        table, aim = pd.DataFrame(rows), f"{true.name} with a protected exceedance over {DECISIVE} by BIC"
        if self.effect:
            aim = f"the effect {self.effect} at p < 0.05"
        lines = [
            Line(own["participants"], own["power"], f"{blocks} blocks, {each} trials", marker=".")
            for (blocks, each), own in table.groupby(["blocks", "trials"])
        ]
        caption = (
            f"The chance of finding {aim}. Groups are resampled from {self.pool} simulated people, so a larger "
            "--pool gives a surer answer."
        )
        panel = Panel([*lines, Guide(y=self.power, colour="black")], "Participants", "Power", ylim=(0, 1.02))
        yield Chart("power", caption, [panel])
        yield Table(table, "power")
        enough = table[table["power"] >= self.power]
        if enough.empty:
            yield Finding(
                "participants",
                "undecided",
                f"No design tried finds {aim} with power {self.power:g}; the best has {table['power'].max():.2f}. Try "
                "longer sessions with --config.",
            )
            return settings
        best = enough.loc[(enough["blocks"] * enough["participants"]).idxmin()]
        yield Finding(
            "participants",
            f"{best['participants']:.0f}",
            f"{best['participants']:.0f} participants with {best['blocks']:.0f} blocks (about {best['trials']:.0f} "
            f"trials) each find {aim} with power {best['power']:.2f}.",
        )
        return settings.changed(blocks=int(best["blocks"]))
