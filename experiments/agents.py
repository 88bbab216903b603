"""Models as participants, and whole sessions on a simulated clock."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..models.model import Model
from ..models.parameter import Values
from ..records.schema import INTERRUPTED, Row, participant_id
from ..records.writer import Identity, check_free, write_session
from ..stimuli.settings import Settings
from ..stimuli.trial import Response
from .protocol import Plan

if TYPE_CHECKING:
    from .experiment import Experiment


class Agent:
    """Analyses leave practice out, so what a model learns there must not carry into the task."""

    def __init__(self, model: Model, values: Mapping[str, float], settings: Settings, seed: int) -> None:
        rng, self.values = np.random.default_rng([seed, 0, 1]), values
        self.practising, self.playing = (model.participant(values, settings, rng) for _ in range(2))

    def respond(self, plan: Plan) -> Response:
        return (self.playing if plan.block else self.practising).respond(plan.stimulus)

    def observe(self, row: Row) -> None:
        if row.ended_by != INTERRUPTED:
            (self.practising if row.practice else self.playing).observe(vars(row))


class Person(NamedTuple):
    """Someone simulated. The identity's seed fixes both the stimuli and the answers."""

    identity: Identity
    model: Model
    values: Values


Session = tuple[Settings, Person]


def play_in_turn(task: "Experiment", sessions: Sequence[Session]) -> list[list[Row]]:
    """One person's sessions, in memory. A fit takes them as one sequence, so what was learned in one lasts into the
    next, unless the person's values differ there."""
    played, last = [], None
    for settings, person in sessions:
        protocol = task.start(settings, person.identity)
        agent = Agent(person.model, person.values, settings, person.identity.seed or 0)
        if last and person.model.carries_over and person.values == last.values:
            agent.playing = last.playing
        while plan := protocol.next_trial():
            agent.observe(protocol.score(plan, agent.respond(plan)))
        played.append(protocol.rows)
        last = agent
    return played


def by_person(sessions: Iterable[Session]) -> list[list[Session]]:
    """Someone's first session begins each list."""
    people: list[list[Session]] = []
    for settings, person in sessions:
        if person.identity.session == 1 or not people:
            people.append([])
        people[-1].append((settings, person))
    return people


def draw_people(
    settings: Settings, model: Model, count: int, seed: int, given: Mapping[str, float], prefix: str = ""
) -> list[Person]:
    """Their parameters are those `given`, and the rest drawn from their typical ranges."""
    people = []
    for number in range(1, count + 1):
        rng = np.random.default_rng([seed, number])
        own_seed, values = int(rng.integers(10**9)), model.draw_values(rng, given)
        # The same command then writes the same rows.
        session_id = hashlib.sha256(repr((prefix, own_seed, model.name, values, settings)).encode()).hexdigest()[:12]
        identity = Identity(
            participant_id(f"{prefix}{number:03}"), settings.task, 1, "simulated", own_seed, f"id-{session_id}"
        )
        people.append(Person(identity, model, values))
    return people


def write_people(task: "Experiment", settings: Settings, people: list[Person], out: Path, seed: int) -> list[Path]:
    check_free(out, [person.identity for person in people])
    written = []
    for sessions in by_person((settings, person) for person in people):
        for (_, person), rows in zip(sessions, play_in_turn(task, sessions)):
            facts = {"agent": person.model.name, "parameters": person.values, "study_seed": seed}
            written.append(write_session(out, task, person.identity, settings, rows, **facts))
    return written
