"""Models as participants, and whole sessions on a simulated clock."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..models.catalogue import AnyModel
from ..records.writer import Identity, SessionFile, write_session
from .protocols import Plan, Response, Row, protocol_for


class Agent:
    """Analyses leave practice out, so what a model learns there must not carry into the task."""

    def __init__(self, model: AnyModel, values: Mapping[str, float], settings: Any, seed: int) -> None:
        rng = np.random.default_rng([seed, 0, 1])
        self.practising, self.playing = (model.participant(values, settings, rng) for _ in range(2))

    def respond(self, plan: Plan) -> Response:
        return (self.playing if plan.block else self.practising).respond(plan.stimulus)

    def observe(self, row: Row) -> None:
        (self.practising if row["practice"] else self.playing).observe({"clock_fault": None} | row)


def play(settings: Any, model: AnyModel, values: Mapping[str, float], identity: Identity) -> list[Row]:
    """A whole session in memory. The identity's seed fixes both the stimuli and the answers."""
    protocol, agent = protocol_for(settings, identity), Agent(model, values, settings, identity.seed or 0)
    while plan := protocol.next_trial():
        agent.observe(protocol.score(plan, agent.respond(plan)))
    return protocol.rows


def simulated_people(
    settings: Any, model: AnyModel, count: int, seed: int, given: Mapping[str, float]
) -> list[tuple[Identity, dict[str, float]]]:
    """Each person's identity and parameters: those `given`, and the rest drawn from their typical ranges."""
    people = []
    for number in range(1, count + 1):
        rng = np.random.default_rng([seed, number])
        own_seed, values = int(rng.integers(10**9)), model.draw_values(rng, given)
        # The same command then writes the same rows.
        session_id = hashlib.sha256(repr((own_seed, model.name, values, settings)).encode()).hexdigest()[:12]
        people.append((Identity(f"{number:03}", settings.task, 1, "simulated", own_seed, f"id-{session_id}"), values))
    return people


def simulate(
    settings: Any, model: AnyModel, count: int, out: Path, seed: int, given: Mapping[str, float]
) -> list[Path]:
    people = simulated_people(settings, model, count, seed, given)
    for identity, _ in people:
        SessionFile(out, identity, settings).check_free()
    return [
        write_session(
            out, who, settings, play(settings, model, values, who), agent=model.name, parameters=values, study_seed=seed
        )
        for who, values in people
    ]
