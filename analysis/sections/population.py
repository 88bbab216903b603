"""What the hierarchy says: effects of groups, covariates and visits, and the population's parameters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...models.model import Model
from ..effects import FEWEST_PEOPLE, Effect, why_untested
from ..group_table import group
from ..inference.comparison import DECISIVE, groups_differ
from ..inference.hierarchy.effects import NOT_EFFECTS, RELIABILITY, Estimate
from ..inference.regression import holm
from ..output.blocks import Block, Finding, Heading, Table, Text, number
from ..output.charts import Chart, Line, Panel
from ..populations import Population
from ..study import Study
from .verdict import UNDECIDED


def _best(study: Study, parameter: str | None = None) -> tuple[Model, Population] | None:
    """The sound fit with the greatest evidence, of those that have the parameter."""
    for model, population in study.populations.items():
        has = parameter is None or any(p.answers_to(parameter) for p in population.structure.parameters)
        if has and not population.fault:
            return model, population
    return None


def _effects(population: Population) -> dict[tuple[str, str], Estimate]:
    return {(name, term): found for (name, term), found in population.group.items() if term not in NOT_EFFECTS}


def _words(term: str, study: Study) -> str:
    """A formula's term, to follow "is higher"."""
    factor, _, level = term.removesuffix("]").partition("[T.")
    column = factor.removeprefix("C(").removesuffix(")")
    if ":" in term or column not in study.trials:
        return f"for the term {term}"
    if not level:
        return f"for each unit of {column}"
    return f"in {column} {level} than in {column} {number(min(study.trials[column].dropna()))}"


def _size(name: str, term: str, found: Estimate, study: Study) -> str:
    direction, sign = ("higher", 1) if found.estimate > 0 else ("lower", -1)
    low, high = map(number, sorted([sign * found.low, sign * found.high]))
    return f"{name} is {number(abs(found.estimate))} {direction} {_words(term, study)} (95% interval {low} to {high})"


def _asked(study: Study, effect: Effect) -> Iterator[Finding]:
    if not (best := _best(study, effect.parameter)):
        yield Finding(
            str(effect), UNDECIDED, f"No fit with {effect.parameter} passed its checks. Try --effort thorough."
        )
        return
    model, population = best
    names = [p.name for p in population.structure.parameters if p.answers_to(effect.parameter)]
    for (name, term), found in _effects(population).items():
        if name in names:
            answer = "higher" if found.low > 0 else "lower" if found.high < 0 else UNDECIDED
            doubt = " That may be no effect; more people would narrow it." if answer == UNDECIDED else ""
            yield Finding(f"{name} ~ {term}", answer, f"In {model.name}, {_size(name, term, found, study)}.{doubt}")


def _by_level(study: Study, by: str) -> Finding:
    from scipy.special import ndtr

    question = f"parameters by {by}"
    levels = pd.DataFrame(
        [(each.unit.participant, each.unit.level) for each in study.best], columns=["participant", "level"]
    )
    best, reason = _best(study), why_untested(levels, "level")
    if not study.populations:
        reason = reason or f"that takes a hierarchical fit, of {FEWEST_PEOPLE} people or more"
    if reason or not best or not (effects := _effects(best[1])):
        reason = reason or ("no parameter is shown by every level" if best else "no fit passed its checks")
        return Finding(question, UNDECIDED, f"The parameters were not tested by {by}: {reason}.")
    p = holm(np.array([2 * ndtr(-abs(found.estimate) / found.se) for found in effects.values()]))
    differing = [key for key, corrected in zip(effects, p) if corrected < 0.05]
    sizes = "; ".join(_size(name, term, effects[name, term], study) for name, term in differing)
    sentence = (
        f"In {best[0].name}, {sizes or f'no parameter clearly differs by {by}'}, allowing for {len(p)} comparisons."
    )
    return Finding(question, ", ".join(dict.fromkeys(name for name, _ in differing)) or UNDECIDED, sentence)


def _models_by_group(study: Study, column: str) -> Iterator[Finding]:
    groups = study.trials.groupby("participant")[column]
    if (groups.nunique() > 1).any() or len({each.model for each in study.sound}) < 2:
        return
    evidence = study.log_evidence(study.sound)
    groups = groups.first().reindex(evidence.index).dropna()
    chance = groups_differ(evidence.loc[groups.index], groups)
    answer = "different" if chance > DECISIVE else "same" if chance < 1 - DECISIVE else UNDECIDED
    sentence = f"With probability {chance:.2f}, the models' frequencies differ by {column}."
    yield Finding(f"model by {column}", answer, sentence)


def _reliability(study: Study) -> Iterator[Finding]:
    if study.request.by != "session" or not (best := _best(study)):
        return
    model, population = best
    # An interval that spans nearly everything is the prior's.
    known = {
        name: found
        for (name, term), found in population.group.items()
        if term == RELIABILITY and found.high - found.low < 0.8
    }
    if population.structure.layout.repeated:
        listed = ", ".join(f"{name} {r.estimate:.2f} ({r.low:.2f} to {r.high:.2f})" for name, r in known.items())
        sentence = f"Test–retest reliability in {model.name}, with 95% intervals: {listed or 'the data fix none'}."
        answer = f"{np.median([r.estimate for r in known.values()]):.2f}" if known else UNDECIDED
        yield Finding("reliability", answer, sentence)


def findings(study: Study) -> Iterator[Finding]:
    asked = [finding for effect in study.request.effects for finding in _asked(study, effect)]
    yield from {finding.question: finding for finding in asked}.values()
    if study.options.by:
        yield _by_level(study, study.options.by)
    if study.grouping:
        yield from _models_by_group(study, study.grouping)
    yield from _reliability(study)


def _people_chart(study: Study, model: Model, population: Population, column: str) -> Chart:
    fits = [each for each in study.fitted if each.model == model and each.membership]
    panels = []
    for name in dict.fromkeys(name for name, _ in _effects(population)):
        marks = []
        for place, (level, colour) in enumerate(study.group_colours.items()):
            own = [
                each.membership.shrunken
                for each in fits
                if each.membership and each.unit.trials[column].iloc[0] == level
            ]
            y = [shrunken[name].estimate for shrunken in own if name in shrunken]
            label = None if panels else f"{column} {number(level)[:24]}"
            marks.append(Line(place + np.linspace(-0.2, 0.2, len(y)), y, label, colour, "none", "o"))
        panels.append(
            Panel(
                marks,
                title=name,
                xlim=(-0.6, len(marks) - 0.4),
                ticks=[number(level)[:12] for level in study.group_colours],
            )
        )
    caption = (
        f"Each participant's shrunken estimates in {model.name}, by {column}. They are drawn towards their own group, "
        "so test the difference by the table and not from these."
    )
    return Chart("effects", caption, panels, columns=4, height=2.2)


def estimates(study: Study) -> Iterator[Block]:
    if not (best := _best(study)):
        return
    model, population = best
    yield Heading(f"The population, in {model.name}")
    yield Text(
        "Of the sound fits, this has the greatest evidence; group.csv has them all. An intercept is the population's "
        "mean where its terms are zero, and sd is the spread between people. Limits are 95%."
    )
    yield Table(group(study.fits[study.fits["model"] == model.name])[["parameter", "term", "estimate", "low", "high"]])
    if study.grouping and _effects(population):
        yield _people_chart(study, model, population, study.grouping)
