"""How many people, and how long a session, it takes to find a model, an effect or an answer."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from ...experiments.cohort import Cohort
from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Settings
from ..analyzing import answers_to
from ..effects import FEWEST_PEOPLE
from ..fitting import fit
from ..group_table import group
from ..inference.comparison import DECISIVE, scores
from ..inference.hierarchy.effects import NOT_EFFECTS
from ..options import Declared, Effort, Options, flag
from ..output.blocks import Block, Finding, Table
from ..output.charts import COLOURS, Chart, Guide, Line, Panel
from ..regressing import regress
from ..task import Task
from ..trials import play_study
from ..work import seed_for
from .chances import Power, counted, resampled, scaled

GROUP_SIZES = (4, 6, 8, 10, 12, 16, 20, 25, 30, 40, 60, 80)
_LENGTHS = (0.25, 0.5, 1.0)
_POOLS = {"effect": 400, "effects": 160, "model": 60}
_APPLY = {
    "effect": {"effect", "formula", "pool"},
    "effects": {"effects", "pool", "effort"},
    "question": {"question", "models", "participants", "studies", "effort"},
    "model": {"models", "pool", "effort"},
}
Curves = dict[str, Callable[[int], Power]]  # for each thing to be found, its power by the number of people


def _first_blocks(trials: pd.DataFrame, blocks: int, of: int) -> pd.DataFrame:
    """Each session as if it had ended sooner."""
    earlier, block = trials["session"] - 1, (trials["block"] - 1) % of + 1
    return trials.assign(block=earlier * blocks + block)[block <= blocks]


class PowerQuestion(Declared):
    """People follow `model`. The study must find the regression term `effect`, the hierarchy's `effects`, the answer
    in `question`, or else that model among its rivals `models`. The last five fields are those of a `Cohort`."""

    model: str | None = None
    models: str | None = None
    effect: str | None = None
    formula: str | None = None
    effects: tuple[str, ...] = ()
    question: str | None = Field(default=None, pattern=r"^[^=]+=[^=]+$")
    participants: int = Field(default=26, ge=1, le=1000)
    studies: int = Field(default=20, ge=1, le=10_000)
    power: float = Field(default=0.8, ge=0.05, le=0.999)
    pool: int | None = Field(default=None, ge=4, le=5000)
    effort: Effort = "quick"
    set: dict[str, float] = {}  # noqa: RUF012
    groups: str | None = None
    sessions: str | None = None
    spreads: dict[str, float] = {}  # noqa: RUF012
    session_spreads: dict[str, float] = {}  # noqa: RUF012
    shifts: dict[str, dict[str, float]] = {}  # noqa: RUF012

    @property
    def kind(self) -> str:
        return next((name for name in ("effect", "effects", "question") if getattr(self, name)), "model")

    @model_validator(mode="after")
    def _all_apply(self) -> Self:
        if self.model is None:
            raise ValueError(f"{flag(min(self.model_fields_set))} applies only with the --model that people follow")
        if unused := self.model_fields_set & {name for own in _APPLY.values() for name in own} - _APPLY[self.kind]:
            raise ValueError(
                f"{flag(min(unused))} does not apply with {flag(self.kind)}"
                + (" alone" if self.kind == "model" else "")
            )
        return self

    def _simulated(self, task: Task, settings: Settings, count: int, seed: int) -> pd.DataFrame:
        options = self.model_dump(include=self.model_fields_set & Cohort.model_fields.keys())
        cohort, settings = Cohort.of(options | {"values": self.set}), settings.changed(practice_trials=0)
        return play_study(task, settings, cohort.draw(settings, task.find_model(str(self.model)), count, seed), seed)

    def _regression(self, trials: pd.DataFrame, pool: int) -> Curves:
        outcome, _, term = str(self.effect).replace(" ", "").rpartition("~")
        table = regress(trials, self.formula and f"{outcome} ~ {self.formula}")
        names = table["outcome"] + "~" + table["term"]
        found = table[
            names.str.replace(r"\[T\..*?\]", "", regex=True).eq(f"{outcome}~{term}") | names.eq(f"{outcome}~{term}")
        ]
        if found.empty:
            raise ChoicelabError(
                f"There is no effect {self.effect!r}. Choose from {', '.join(names)}, or give --formula."
            )
        return {
            f"the effect {outcome}~{row.term} at p < 0.05, uncorrected": partial(
                scaled, row.estimate / row.se, pool, lost_degrees=pool - row.df
            )
            for row in found.itertuples()
        }

    def _hierarchy(self, task: Task, trials: pd.DataFrame, pool: int, seed: int) -> Curves:
        table = group(
            fit(trials, [task.find_model(str(self.model))], effects=self.effects, effort=self.effort, seed=seed)
        )
        if any(table["failed"]):
            raise ChoicelabError(f"The simulated people's fit failed: {table['failed'].iloc[0]}. Raise --effort.")
        table = table[~table["term"].isin(NOT_EFFECTS)]
        terms = table.groupby("parameter")["term"].transform("size") + 1
        return {
            f"{row.parameter} ~ {row.term} with a 95% interval clear of 0": partial(
                scaled, row.estimate / row.se, pool, lost_degrees=lost
            )
            for row, lost in zip(table.itertuples(), terms)
        }

    def _comparison(self, task: Task, trials: pd.DataFrame, seed: int) -> Curves:
        true = task.find_model(str(self.model))
        fits = fit(trials, [*task.find_models(self.models), true], hierarchy=False, effort=self.effort, seed=seed)
        aim = f"{true.name} with a protected exceedance over {DECISIVE} by BIC"
        if fits.empty:
            return {aim: lambda size: Power(0, 0, 0)}
        return {aim: partial(resampled, -scores(fits, "bic") / 2, true.name, rng=np.random.default_rng(seed))}

    def _scan(self, task: Task, settings: Settings, seed: int) -> pd.DataFrame:
        pool, rows = self.pool or _POOLS[self.kind], []
        whole = self._simulated(task, settings, pool, seed)
        for blocks in sorted({min(max(round(settings.blocks * share), 2), settings.blocks) for share in _LENGTHS}):
            trials = _first_blocks(whole, blocks, settings.blocks)
            if self.effect:
                curves = self._regression(trials, pool)
            elif self.effects:
                curves = self._hierarchy(task, trials, pool, seed)
            else:
                curves = self._comparison(task, trials, seed)
            length = {"blocks": blocks, "trials": round(len(trials) / pool)}
            sizes = [size for size in GROUP_SIZES if size >= FEWEST_PEOPLE or not self.effects]
            rows += [
                {"aim": aim} | length | {"participants": size} | curve(size)._asdict()
                for aim, curve in curves.items()
                for size in sizes
            ]
        return pd.DataFrame(rows)

    def _studies(self, task: Task, settings: Settings, seed: int) -> Iterator[Block]:
        """Each is simulated afresh, and analysed as a real one would be."""
        question, _, wanted = (part.strip() for part in str(self.question).partition("="))
        models, answers = [*task.find_models(self.models), task.find_model(str(self.model))], Counter[str]()
        for number in range(self.studies):
            trials = self._simulated(task, settings, self.participants, seed_for(seed, number))
            options = Options(effort=self.effort, seed=seed, keep=False)
            found = answers_to(trials, models, options, fitted=question not in task.model_free)
            if question not in found:
                raise ChoicelabError(f"There is no question {question!r}. Choose from {', '.join(found)}.")
            answers[found[question]] += 1
        rows = [
            {"answer": answer, "studies": n} | counted(n, self.studies)._asdict() for answer, n in answers.most_common()
        ]
        yield Table(pd.DataFrame(rows).assign(question=question, participants=self.participants), "power")
        power, others = (
            counted(answers[wanted], self.studies),
            [f"{a} in {n}" for a, n in answers.items() if a != wanted],
        )
        sentence = (
            f"{answers[wanted]} of {self.studies} studies of {self.participants} participants answer {question} with "
            f"{wanted}: a power of {power.power:.2f} (95% interval {power.low:.2f} to {power.high:.2f}), "
            f"{'which reaches' if power.power >= self.power else 'short of'} {self.power:g}."
        )
        yield Finding(
            "power", f"{power.power:.2f}", f"{sentence} Otherwise: {', '.join(others)}." if others else sentence
        )

    def answer(self, task: Task, settings: Settings, seed: int) -> Generator[Block, None, Settings]:
        """Without a `question`, the session length and group size that reach the power in the fewest blocks overall."""
        if self.question:
            yield from self._studies(task, settings, seed)
            return settings
        table = self._scan(task, settings, seed)
        aims = " and ".join(table["aim"].unique())
        yield _chart(table, self.power, f"The chance of finding {aims}, with its 95% Monte Carlo interval.")
        yield Table(table, "power")
        weakest = table.loc[table.groupby(["blocks", "participants"])["power"].idxmin()]
        enough = weakest[weakest["power"] >= self.power]
        if enough.empty:
            sentence = (
                f"No design tried finds {aims} with power {self.power:g}; the best has {weakest['power'].max():.2f}."
            )
            yield Finding("participants", "undecided", f"{sentence} Try longer sessions with --config.")
            return settings
        best = enough.loc[(enough["blocks"] * enough["participants"]).idxmin()]
        yield Finding(
            "participants",
            f"{best['participants']:.0f}",
            f"{best['participants']:.0f} participants with {best['blocks']:.0f} blocks (about {best['trials']:.0f} "
            f"trials) each find {aims} with power {best['power']:.2f} (95% interval {best['low']:.2f} to "
            f"{best['high']:.2f}; a larger --pool narrows it).",
        )
        return settings.changed(blocks=int(best["blocks"]))


def _chart(table: pd.DataFrame, wanted: float, caption: str) -> Chart:
    panels = []
    for aim, of_aim in table.groupby("aim", sort=False):
        marks = []
        for colour, ((blocks, each), own) in zip(COLOURS, of_aim.groupby(["blocks", "trials"])):
            marks.append(Line(own["participants"], own["power"], f"{blocks} blocks, {each} trials", colour, marker="."))
            marks += [Line(own["participants"], own[limit], colour=colour, style="dotted") for limit in ("low", "high")]
        guide = Guide(y=wanted, colour="black")
        panels.append(
            Panel([*marks, guide], "Participants", "Power", re.split(" (?:at|with) ", aim)[0], ylim=(0, 1.02))
        )
    return Chart("power", caption, panels)
