"""Models as participants, and whole sessions on a simulated clock."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..models.canoe.history import Paths
from ..models.canoe.participant import CanoeParticipant
from ..models.catalogue import AnyModel, plausible_values
from ..models.clicks.observers import Trains
from ..records.writer import Identity, SessionFile, write_session
from ..stimuli.canoe import CanoeTrial, steps_of
from ..stimuli.clicks import ClicksTrial
from .protocols import Plan, Response, Row, protocol_for, side_name

FIRST_FRAME_S = 1 / 60


class CanoeAgent:
    def __init__(self, model: Any, values: Mapping[str, float], settings: Any, rng: np.random.Generator) -> None:
        geometry = Paths(np.ones((1, settings.n_steps), int), settings.step_px, settings.step_s, settings.deadline_s)
        self.rng = rng
        # Analyses leave practice out, so what the agent learns there must not carry into the task.
        self.practising, self.playing = (CanoeParticipant(model, values, geometry, rng) for _ in range(2))

    def respond(self, plan: Plan) -> Response:
        trial: CanoeTrial = plan.stimulus
        decided, rt = (self.playing if plan.block else self.practising).decide(trial.hard, trial.steps)
        if rt > trial.end_s:
            return Response()
        # At the centre there is nothing to go by but a guess.
        side = side_name((trial.position(decided) or self.rng.random() - 0.5) > 0)
        return Response(side, rt) if rt else Response(side, FIRST_FRAME_S, anticipated=True, position=0.0)

    def observe(self, row: Row) -> None:
        outcome = (row["condition"] == "hard", row["rt"], row["duration"], row["coins"], row["correct"])
        ending = (abs(row["position"]), row["ended_by"] != "timeout", row["anticipated"], row["ended_by"] != "key")
        (self.practising if row["practice"] else self.playing).observe(steps_of(row["steps"]), outcome + ending)


class ClicksAgent:
    def __init__(self, model: Any, values: Mapping[str, float], settings: Any, rng: np.random.Generator) -> None:
        self.model, self.values, self.rng, self.deadline_s = model, values, rng, settings.deadline_s

    def respond(self, plan: Plan) -> Response:
        trial: ClicksTrial = plan.stimulus
        trains = Trains.of([trial.left], [trial.right], [trial.duration], math.log(trial.rate_high / trial.rate_low))
        right = self.rng.random() < self.model.probability(trains, self.values)[0]
        # The observers say nothing about response times.
        return Response(side_name(right), min(self.rng.uniform(0.25, 0.5), self.deadline_s / 2))

    def observe(self, row: Row) -> None:
        pass


Agent = CanoeAgent | ClicksAgent


def agent_for(model: AnyModel, values: Mapping[str, float], settings: Any, seed: int) -> Agent:
    rng = np.random.default_rng([seed, 0, 1])
    return (ClicksAgent if settings.task == "clicks" else CanoeAgent)(model, values, settings, rng)


def play(settings: Any, model: AnyModel, values: Mapping[str, float], identity: Identity) -> list[Row]:
    """A whole session in memory. The identity's seed fixes both the stimuli and the answers."""
    protocol, agent = protocol_for(settings, identity), agent_for(model, values, settings, identity.seed or 0)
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
        own_seed, values = int(rng.integers(10**9)), plausible_values(model, rng, given)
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
