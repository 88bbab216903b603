"""An observer as a simulated participant."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from ...stimuli.clicks import ClicksSettings, ClicksTrial
from ...stimuli.trial import Response, side_name
from ..plain import Columns
from .trains import Trains

_SIGNS: dict[object, float] = {"right": 1.0, "left": -1.0, None: 0.0}
_RESPONSE = {"choice": None, "correct": math.nan, "rt": math.nan, "ended_by": None}


class ClicksParticipant:
    """`p_right` is given the present trial and, if this participant `remembers`, all those before it."""

    def __init__(
        self,
        p_right: Callable[[Trains, Columns], np.ndarray],
        settings: ClicksSettings,
        rng: np.random.Generator,
        *,
        remembers: bool,
    ) -> None:
        self.p_right, self.settings, self.rng, self.remembers = p_right, settings, rng, remembers
        # One κ serves all conditions, since nothing says which is playing.
        self.known_share = {c.name: settings.mean_kappa / c.kappa for c in settings.conditions}
        self.mean_hazard = np.mean(list({settings.hazard_in(block + 1) for block in range(settings.blocks)}))
        self.last = {"last_choice": 0.0, "last_correct": 0.0}
        self.trains: Trains | None = None
        self.columns = Columns()

    def _cells(self, trial: ClicksTrial, kappa: float) -> dict[str, object]:
        stimulus = {name: getattr(trial, name) for name in ("block", "condition", "duration", "rate_high", "rate_low")}
        stimulus |= {"session": 1, "hazard_rate": trial.hazard_rate, "correct_side": side_name(trial.correct_right)}
        known = {"known_kappa": kappa, "hazard_offset": self.settings.hazard_in(trial.block) - self.mean_hazard}
        return stimulus | known | self.last | _RESPONSE

    def respond(self, trial: ClicksTrial) -> Response:
        kappa = math.log(trial.rate_high / trial.rate_low) * self.known_share[trial.condition]
        trains = Trains.of([trial.left], [trial.right], [trial.duration], kappa)
        columns = {name: np.array([cell]) for name, cell in self._cells(trial, kappa).items()}
        if self.remembers and self.trains:
            trains = self.trains.join(trains)
            columns = {name: np.append(self.columns[name], cells) for name, cells in columns.items()}
        self.trains, self.columns = trains, Columns(columns)
        right = self.rng.random() < self.p_right(trains, self.columns)[-1]
        # The observers say nothing about response times.
        return Response(side_name(right), min(self.rng.uniform(0.25, 0.5), self.settings.deadline_s / 2))

    def observe(self, row: Mapping[str, object]) -> None:
        for name in _RESPONSE if self.trains else ():  # a resumed session shows it rows that it never played
            self.columns[name][-1] = row[name]
        told = row["correct_side"] if row["ended_by"] == "key" else None
        self.last = {"last_choice": _SIGNS[row["choice"]], "last_correct": _SIGNS[told]}
