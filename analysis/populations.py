"""Hierarchical fits of every model to a whole study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..models.model import Model
from ..models.parameter import Parameter, Values
from ..stimuli.errors import ChoicelabError
from .effects import FEWEST_PEOPLE, terms_of
from .inference.hierarchy.effects import Estimate, TermDraws, Terms, in_own_units, layout_of
from .inference.hierarchy.gaussian import Gaussian
from .inference.hierarchy.population import Draws, Layout
from .inference.hierarchy.propagation import fit_hierarchy, population_draws
from .inference.hierarchy.scale import Scale
from .inference.objective import Objective
from .request import Problem, Request, Unit
from .solving import content_of, fingerprint
from .work import digest, run_jobs, seed_for


@dataclass(frozen=True)
class Structure:
    """What one model's hierarchy is made of."""

    parameters: list[Parameter]
    terms: list[Terms]
    person: np.ndarray
    effort: str
    seed: int

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.terms, self.person)

    def term_draws(self, draws: Draws) -> list[TermDraws]:
        return list(in_own_units(self.parameters, self.terms, self.layout, draws))


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """One model's hierarchical fit. Lists follow the order of `labels`, which name the units."""

    structure: Structure
    labels: list[str]
    evidence: list[float]
    errors: list[float]
    error: float
    fault: str  # why it is not sound; nothing if it is
    group: dict[tuple[str, str], Estimate]  # by parameter and term
    shrunken: list[dict[str, Estimate]]
    sites: Gaussian
    spreads: np.ndarray

    def __repr__(self) -> str:
        return f"<population of {len(self.labels)}>"

    def draws(self) -> Draws:
        own = self.structure
        return population_draws(own.layout, self.sites, self.spreads, own.effort, own.seed)

    def overall_mean(self, name: str) -> Estimate:
        """A parameter's mean over people like these, whatever groups or covariates it depends on."""
        own = self.structure
        terms = own.terms[[p.name for p in own.parameters].index(name)]
        draws = {each.term: each.draws for each in own.term_draws(self.draws()) if each.parameter == name}
        return Estimate.of(terms.columns.mean(axis=0) @ np.array([draws[term] for term in terms.names]))

    def values(self, draws: Draws) -> np.ndarray:
        """Draw × unit × parameter, in the parameters' own units."""
        return Scale(self.structure.parameters).values(draws.z)


class Membership(NamedTuple):
    """One unit's place in a population."""

    population: Population
    number: int

    @property
    def evidence(self) -> float:
        return self.population.evidence[self.number]

    @property
    def error(self) -> float:
        return self.population.errors[self.number]

    @property
    def shrunken(self) -> dict[str, Estimate]:
        return self.population.shrunken[self.number]


def _objective(problem: Problem, held: Values) -> Objective:
    return Objective(problem.likelihood(), held)


def _solve(problems: Sequence[Problem], held: Values, structure: Structure, starts: list[np.ndarray]) -> dict:
    scale, objectives = Scale(structure.parameters), [partial(_objective, problem, held) for problem in problems]
    try:
        found = fit_hierarchy(
            objectives, structure.layout, list(map(scale.z, starts)), structure.effort, structure.seed
        )
    except np.linalg.LinAlgError as error:
        return {"breakdown": str(error)}
    values = scale.values(found.draws.z).transpose(1, 2, 0)
    return {
        "evidence": found.evidence.tolist(),
        "errors": found.errors.tolist(),
        "error": found.error,
        "fault": found.fault,
        "group": [(name, term, *Estimate.of(draws)) for name, term, draws in structure.term_draws(found.draws)],
        "shrunken": [[Estimate.of(draws) for draws in of_unit] for of_unit in values],
        "sites": [part.tolist() for part in found.sites],
        "spreads": found.spreads.tolist(),
    }


def _population(structure: Structure, units: Sequence[Unit], idle: Mapping[str, list[int]], kept: dict) -> Population:
    """Nothing is reported of a parameter for those whose trials cannot show it."""
    names, unshown = [p.name for p in structure.parameters], [n for n, own in idle.items() if len(own) == len(units)]
    shrunken = [
        {name: Estimate(*numbers) for name, numbers in zip(names, of_unit) if i not in idle.get(name, ())}
        for i, of_unit in enumerate(kept["shrunken"])
    ]
    return Population(
        structure=structure,
        labels=[unit.label for unit in units],
        evidence=kept["evidence"],
        errors=kept["errors"],
        error=kept["error"],
        fault=kept["fault"],
        group={(name, term): Estimate(*numbers) for name, term, *numbers in kept["group"] if name not in unshown},
        shrunken=shrunken,
        sites=Gaussian(*map(np.array, kept["sites"])),
        spreads=np.array(kept["spreads"]),
    )


def members(request: Request, units: Sequence[Unit]) -> list[Unit]:
    """The units of the hierarchy; none if there is to be none."""
    if not request.hierarchical:
        return []
    named = [name for effect in request.effects for name in effect.columns(request.trials)]
    lacking = [unit for unit in units if unit.trials[named].isna().any(axis=None)]
    units = [unit for unit in units if unit not in lacking]
    if lacking:
        labels = ", ".join(unit.label for unit in lacking)
        request.warn(f"The hierarchy leaves out those who lack a value for --effects: {labels}.", "people left out")
    if (people := len({unit.participant for unit in units})) >= FEWEST_PEOPLE:
        return units
    if request.effects:
        raise ChoicelabError(
            f"--effects need {FEWEST_PEOPLE} people or more, and task {request.task.name} has {people} to fit."
        )
    return []


@dataclass(frozen=True, eq=False)
class Plan:
    """One model's hierarchy before any fitting, so that a formula that cannot be used is refused at once."""

    model: Model
    structure: Structure
    idle: dict[str, list[int]]  # for a parameter, the units whose trials cannot show it


def plans(request: Request, units: Sequence[Unit]) -> list[Plan]:
    made, options = [], request.options
    if not units:
        return made
    firsts = pd.concat([unit.trials.head(1) for unit in units], ignore_index=True)
    person = pd.factorize(firsts["participant"])[0]
    for model, parameters in request.models.items():
        likelihoods = [model.likelihood(unit.data, request.fixed) for unit in units]
        free = [p for p in parameters if p.name not in request.fixed]
        if any(list(each.parameters) != parameters for each in likelihoods):
            request.notes.append(f"{model.name} has no hierarchical fit: its parameters differ between participants.")
        elif free and model not in request.noisy:
            idle = {p.name: [i for i, each in enumerate(likelihoods) if p.name in each.idle] for p in free}
            terms = terms_of(free, firsts, request.effects, options.by, idle)
            structure = Structure(free, terms, person, options.effort, seed_for(options.seed, model.name, "hierarchy"))
            made.append(Plan(model, structure, idle))
    return made


def _starts(plan: Plan, fits: Sequence[Mapping[str, Values]], request: Request) -> list[np.ndarray]:
    """Each unit's own fit; and the simplest nested model's, with typical values for the rest.

    Alone, a weakly determined parameter goes wherever noise takes it, and a population need not find its way back.
    """
    known, simplest = request.task.named_models | {model.name: model for model in request.models}, plan.model
    while simplest.nests:
        simplest = known[simplest.nests[0]]
    return [
        np.array([[own[name].get(p.name, p.middle) for p in plan.structure.parameters] for own in fits])
        for name in dict.fromkeys([plan.model.name, simplest.name])
    ]


def fit_populations(
    request: Request, units: Sequence[Unit], planned: Sequence[Plan], fits: Sequence[Mapping[str, Values]]
) -> dict[Model, Population]:
    """`fits` holds each unit's estimates, by the model's name."""
    planned, jobs, keys = sorted(planned, key=lambda plan: -len(plan.structure.parameters)), [], []
    contents = [content_of(request, unit) for unit in units] if request.options.keep else []
    for plan in planned:
        problems, own = [Problem(plan.model, unit.data, request.fixed) for unit in units], plan.structure
        starts = _starts(plan, fits, request)
        jobs.append((problems, request.fixed, own, starts))
        if request.options.keep:
            arrays = [each.tobytes() for each in (own.person, *starts, *(terms.columns for terms in own.terms))]
            names, code = [terms.names for terms in own.terms], fingerprint(request, problems[0])
            keys.append(digest("hierarchy", contents, code, arrays, names, own.effort, own.seed))
    label = f"Fitting task {request.task.name} as a whole"
    kept = run_jobs(_solve, jobs, label, keys=keys, jobs_at_once=request.options.jobs)
    populations = {}
    for plan, own in zip(planned, kept):
        if "breakdown" in own:
            note = (
                f"The hierarchical fit of {plan.model.name} broke down ({own['breakdown']}), so no finding considers "
                "that model. Does it call some response impossible?"
            )
            request.warn(note)
        else:
            populations[plan.model] = _population(plan.structure, units, plan.idle, own)
    return populations
