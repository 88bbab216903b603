"""The canoe task's rules."""

import numpy as np

from ...stimuli.canoe import CanoeSettings, CanoeTrial
from ...stimuli.trial import Response, Side, side_name
from ..protocol import Cells
from ..timed_blocks import TimedBlocks


class CanoeProtocol(TimedBlocks[CanoeSettings, CanoeTrial]):
    def draw(self, rng: np.random.Generator, block: int) -> CanoeTrial:
        return CanoeTrial.draw(self.settings, rng)

    def columns(self, stimulus: CanoeTrial) -> Cells:
        return {"steps": np.where(stimulus.steps > 0, b"R", b"L").tobytes().decode()}

    def time_limit(self, stimulus: CanoeTrial) -> float:
        return stimulus.end_s

    def unanswered(self, stimulus: CanoeTrial) -> tuple[str, Side | None]:
        if stimulus.end_s < self.settings.deadline_s:
            return "flag", side_name(stimulus.position(stimulus.end_s) > 0)
        return super().unanswered(stimulus)

    def unplayed(self) -> Cells:
        return super().unplayed() | {"position": 0}

    def judge(self, stimulus: CanoeTrial, response: Response) -> Cells:
        cells = super().judge(stimulus, response)
        if cells["ended_by"] != "key":
            shown_s = round(stimulus.end_s, 6)
        else:
            shown_s = round(response.rt, 6) if response.shown_s is None else response.shown_s
        return cells | {"position": round(stimulus.position(shown_s), 3)}
