"""Simulated people as trials in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..experiments.agents import play
from ..models.catalogue import AnyModel, plausible_values
from ..records.reader import frame_of_rows
from ..records.writer import Identity
from .optimal import NONDECISION_S

# What a position fit says nothing about.
STATED_RESPONSE = {"nondecision": NONDECISION_S, "nondecision_spread": 0.25, "lapse": 0.0}


def simulated_trials(
    settings: Any, model: AnyModel, values: Mapping[str, float], seed: int, name: str = "1"
) -> pd.DataFrame:
    identity = Identity(name, settings.task, mode="simulated", seed=seed, session_id=f"id-{name}-{seed}")
    return frame_of_rows(play(settings.changed(practice_trials=0), model, values, identity))


def playable(model: AnyModel, estimates: Mapping[str, float], trials: pd.DataFrame | None = None) -> dict[str, float]:
    """A fit's estimates, with all else that its simulated participant needs."""
    values = plausible_values(model, np.random.default_rng(0), {})
    if "nondecision" in values:
        values |= STATED_RESPONSE
        if trials is not None:
            shares = trials.groupby("condition")["anticipated"].mean()
            values |= {f"anticipation_{condition}": share for condition, share in shares.items()}
    return values | dict(estimates)
