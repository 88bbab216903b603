"""The clicks task's rules."""

from functools import cached_property
from typing import cast

import numpy as np

from ...records.schema import format_times
from ...stimuli.clicks import ClicksSettings, ClicksTrial
from ...stimuli.trial import Response
from ..fixed_blocks import FixedBlocks
from ..protocol import Cells
from .columns import ClicksRow
from .staircase import Staircase


class ClicksProtocol(FixedBlocks[ClicksSettings, ClicksTrial]):
    sample_rate = 48_000  # a real rig sets its device's

    @property
    def staircase_done(self) -> int:
        return self.practised - self.settings.practice_trials

    @property
    def in_staircase(self) -> bool:
        return 0 <= self.staircase_done < self.settings.staircase_length

    @cached_property
    def _staircase(self) -> Staircase:
        return Staircase(self.settings)

    def draw(self, rng: np.random.Generator, block: int) -> ClicksTrial:
        settings = self.settings
        if self.practised < settings.practice_trials:
            return ClicksTrial.draw(settings, rng, 0, (self.practised + 1) / settings.practice_trials, self.sample_rate)
        factor = self._staircase.factor(cast(list[ClicksRow], self.rows)) if settings.staircase_accuracy else 1.0
        like_block = (
            block or 1 + self.staircase_done * settings.blocks // settings.staircase_trials
        )  # the session in small
        return ClicksTrial.draw(settings, rng, like_block, 1.0, self.sample_rate, factor)

    def columns(self, stimulus: ClicksTrial) -> Cells:
        return {
            "staircase": int(self.in_staircase) if self.settings.staircase_accuracy else None,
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
