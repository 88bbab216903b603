"""What the hierarchy says: effects of groups, covariates and visits, and the population's parameters."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...models.model import Model
from ..effects import FEWEST_PEOPLE, varying_within, why_untested
from ..group_table import group
from ..inference.comparison import DECISIVE, groups_differ
from ..inference.hierarchy.effects import NOT_EFFECTS, RELIABILITY, Estimate
from ..inference.regression import holm
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Line, Panel
from ..output.words import capital, level_names
from ..populations import Population
from ..study import Study
from .terms import Phrasing
from .verdict import UNDECIDED


def best(study: Study, parameter: str | None = None) -> tuple[Model, Population] | None:
    """The sound fit with the greatest evidence, of those that have the parameter."""
    for model, population in study.populations.items():
        has = parameter is None or any(p.answers_to(parameter) for p in population.structure.parameters)
        if has and not population.fault:
            return model, population
    return None


def effects_of(population: Population) -> dict[tuple[str, str], Estimate]:
    return {(name, term): found for (name, term), found in population.group.items() if term not in NOT_EFFECTS}


def in_words(study: Study, parameter: str) -> str:
    family, _, condition = parameter.rpartition("_")
    if family and condition in study.colours:
        return f"{family.replace('_', ' ')} in {condition} trials"
    return parameter.replace("_", " ")


def _size(study: Study, population: Population, name: str, term: str) -> str:
    found, terms = population.group[name, term], [other for own, other in effects_of(population) if own == name]
    phrasing = Phrasing(terms, study.trials, {})
    claim = phrasing.claim(term, in_words(study, name), found.estimate)
    return f"{claim} ({phrasing.limits(term, found.estimate, found.low, found.high)})"


def _corrected(estimates: Sequence[Estimate]) -> np.ndarray:
    """Each one's two-sided tail, by a normal approximation and after Holm's correction."""
    from scipy.special import ndtr

    return holm(np.array([2 * ndtr(-abs(found.estimate) / found.se) for found in estimates]))


def _asked(study: Study) -> Iterator[Finding]:
    asked: dict[tuple[str, str], tuple[Model, Population]] = {}
    for effect in study.request.effects:
        if not (chosen := best(study, effect.parameter)):
            sentence = f"No fit with {in_words(study, effect.parameter)} passed its checks."
            yield Finding(str(effect), UNDECIDED, sentence, advice="Try --effort thorough.")
            continue
        names = [p.name for p in chosen[1].structure.parameters if p.answers_to(effect.parameter)]
        asked |= {key: chosen for key in effects_of(chosen[1]) if key[0] in names}
    tails, titled = _corrected([population.group[key] for key, (_, population) in asked.items()]), set()
    for ((name, term), (model, population)), tail in zip(asked.items(), tails):
        found, sentence = (
            population.group[name, term],
            f"In the {model.name} model, {_size(study, population, name, term)}.",
        )
        answer = "higher" if found.low > 0 else "lower" if found.high < 0 else UNDECIDED
        if answer == UNDECIDED:
            sentence += " That may be no effect."
        elif len(asked) > 1 and tail >= 0.05:
            answer, sentence = (
                UNDECIDED,
                f"{sentence} That is not clear, once allowance is made for {len(asked)} effects.",
            )
        title = "" if name in titled else f"What does the model's {in_words(study, name)} depend on?"
        titled.add(name)
        yield Finding(f"{name} ~ {term}", answer, sentence, title)


def _by_level(study: Study, by: str) -> Finding:
    question, noun = f"parameters by {by}", by.replace("_", " ")
    title = f"Do the parameters differ by {noun}?"
    levels = pd.DataFrame(
        [(each.unit.participant, each.unit.level) for each in study.best], columns=["participant", "level"]
    )
    chosen, reason = best(study), why_untested(levels, "level")
    if not study.populations:
        reason = reason or f"that takes a hierarchical fit, of {FEWEST_PEOPLE} people or more"
    if reason or not chosen or not (effects := effects_of(chosen[1])):
        reason = reason or ("no parameter is shown by every level" if chosen else "no fit passed its checks")
        return Finding(question, UNDECIDED, f"The parameters were not tested by {noun}: {reason}.", title)
    p = _corrected(list(effects.values()))
    differing = [key for key, corrected in zip(effects, p) if corrected < 0.05]
    sizes = "; ".join(_size(study, chosen[1], name, term) for name, term in differing)
    sentence = (
        f"In the {chosen[0].name} model, {sizes or f'no parameter clearly differs by {noun}'}, allowing for {len(p)} "
        "comparisons."
    )
    return Finding(question, ", ".join(dict.fromkeys(name for name, _ in differing)) or UNDECIDED, sentence, title)


def _models_by_group(study: Study, column: str) -> Iterator[Finding]:
    groups = study.trials.groupby("participant")[column]
    if (groups.nunique() > 1).any() or len({each.model for each in study.sound}) < 2:
        return
    evidence = study.log_evidence(study.sound)
    groups = groups.first().reindex(evidence.index).dropna()
    chance, noun = groups_differ(evidence.loc[groups.index], groups), column.replace("_", " ")
    answer = "different" if chance > DECISIVE else "same" if chance < 1 - DECISIVE else UNDECIDED
    verdict = {"different": "differs", "same": "does not differ", UNDECIDED: "may or may not differ"}[answer]
    sentence = f"How common each model is {verdict} by {noun} (probability of a difference {chance:.2f})."
    yield Finding(f"model by {column}", answer, sentence, f"Does the best model differ by {noun}?")


def _reliability(study: Study) -> Iterator[Finding]:
    if study.request.by != "session" or not (chosen := best(study)):
        return
    model, population = chosen
    # An interval that spans nearly everything is the prior's.
    known = {
        name: found
        for (name, term), found in population.group.items()
        if term == RELIABILITY and found.high - found.low < 0.8
    }
    if population.structure.layout.repeated:
        listed = ", ".join(
            f"{in_words(study, name)} {r.estimate:.2f} ({r.low:.2f} to {r.high:.2f})" for name, r in known.items()
        )
        sentence = (
            f"Test–retest reliability in the {model.name} model, with 95% intervals: {listed or 'the data fix none'}."
        )
        answer = f"{np.median([r.estimate for r in known.values()]):.2f}" if known else UNDECIDED
        yield Finding("reliability", answer, sentence, "Do the parameters last from one session to the next?")


def findings(study: Study) -> Iterator[Finding]:
    yield from _asked(study)
    if study.options.by:
        yield _by_level(study, study.options.by)
    if study.grouping:
        yield from _models_by_group(study, study.grouping)
    yield from _reliability(study)


def _people_chart(study: Study, model: Model, population: Population, column: str) -> Chart:
    fits = [each for each in study.fitted if each.model == model and each.membership]
    panels = []
    for name in dict.fromkeys(name for name, _ in effects_of(population)):
        marks = []
        for place, (level, colour) in enumerate(study.group_colours.items()):
            own = [
                each.membership.shrunken
                for each in fits
                if each.membership and each.unit.trials[column].iloc[0] == level
            ]
            y = [shrunken[name].estimate for shrunken in own if name in shrunken]
            label = study.group_names[level]
            marks.append(Line(place + np.linspace(-0.2, 0.2, len(y)), y, label, colour, "none", "o"))
        panels.append(
            Panel(
                marks,
                ylabel=capital(in_words(study, name)),
                xlim=(-0.6, len(marks) - 0.4),
                ticks=list(level_names(study.trials[column]).values()),
            )
        )
    caption = (
        f"Each participant's shrunken estimates in {model.name}, by {column}. They are drawn towards their own group, "
        "so test the difference by the table and not from these."
    )
    return Chart("effects", caption, panels, columns=4, height=2.2)


def estimates(study: Study) -> Iterator[Block]:
    if not (chosen := best(study)):
        return
    model, population = chosen
    yield Heading(f"The population, in {model.name}")
    yield Text(
        "Of the sound fits, this has the greatest evidence; group.csv has them all. An intercept is the population's "
        "mean where its terms are zero, and sd is the spread between people. Limits are 95%."
    )
    yield Table(group(study.fits[study.fits["model"] == model.name])[["parameter", "term", "estimate", "low", "high"]])
    if (
        study.grouping
        and not varying_within(study.trials, [study.grouping], ["participant", *filter(None, [study.request.by])])
        and effects_of(population)
    ):
        yield _people_chart(study, model, population, study.grouping)
