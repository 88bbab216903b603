"""Simulated people as trials in memory."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..experiments.agents import play
from ..models.catalogue import AnyModel
from ..records.reader import frame_of_rows
from ..records.writer import Identity


def simulated_trials(
    settings: Any, model: AnyModel, values: Mapping[str, float], seed: int, name: str = "1"
) -> pd.DataFrame:
    identity = Identity(name, settings.task, mode="simulated", seed=seed, session_id=f"id-{name}-{seed}")
    return frame_of_rows(play(settings.changed(practice_trials=0), model, values, identity))


def playable(model: AnyModel, estimates: Mapping[str, float], trials: pd.DataFrame | None = None) -> dict[str, float]:
    """A fit's estimates, with all else that its simulated participant needs."""
    shares = {} if trials is None else trials.groupby("condition")["anticipated"].mean()
    return model.playable({f"anticipation_{condition}": share for condition, share in shares.items()} | dict(estimates))
