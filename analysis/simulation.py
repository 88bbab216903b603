"""Simulated people as trials in memory."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..experiments.agents import Person, play
from ..models.model import Model as AnyModel
from ..records.reader import frame_of_rows
from ..records.writer import Identity
from .catalogue import find_task


def simulated_trials(
    settings: Any, model: AnyModel, values: Mapping[str, float], seed: int, name: str = "1"
) -> pd.DataFrame:
    identity = Identity(name, settings.task, mode="simulated", seed=seed, session_id=f"id-{name}-{seed}")
    return frame_of_rows(
        play(find_task(settings.task), settings.changed(practice_trials=0), Person(identity, model, dict(values)))
    )


def playable(model: AnyModel, estimates: Mapping[str, float], trials: pd.DataFrame | None = None) -> dict[str, float]:
    """A fit's estimates, with all else that its simulated participant needs."""
    shares = {} if trials is None else trials.groupby("condition")["anticipated"].mean()
    return model.playable({f"anticipation_{condition}": share for condition, share in shares.items()} | dict(estimates))
