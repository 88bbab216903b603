"""The clicks task's rules."""

import numpy as np

from ...records.schema import format_times
from ...stimuli.clicks import ClicksSettings, ClicksTrial
from ...stimuli.trial import Response
from ..fixed_blocks import FixedBlocks
from ..protocol import Cells


class ClicksProtocol(FixedBlocks[ClicksSettings, ClicksTrial]):
    sample_rate = 48_000  # a real rig sets its device's

    def draw(self, rng: np.random.Generator, block: int) -> ClicksTrial:
        difficulty = 1.0 if block else (self.practised + 1) / self.settings.practice_trials
        return ClicksTrial.draw(self.settings, rng, block, difficulty, self.sample_rate)

    def columns(self, stimulus: ClicksTrial) -> Cells:
        return {
            "duration": stimulus.duration,
            "rate_high": stimulus.rate_high,
            "rate_low": stimulus.rate_low,
            "hazard_rate": stimulus.hazard_rate,
            "sample_rate": stimulus.sample_rate,
            "swap_times": format_times(stimulus.swaps),
            "left_clicks": format_times(stimulus.left),
            "right_clicks": format_times(stimulus.right),
        }

    def judge(self, stimulus: ClicksTrial, response: Response) -> Cells:
        cells = super().judge(stimulus, response)
        if cells["ended_by"] == "key" and response.rt < 0:
            cells |= {"ended_by": "early", "correct": 0}
        return cells
