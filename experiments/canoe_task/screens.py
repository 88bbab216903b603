"""The canoe task on screen."""

from ...stimuli import canoe_artwork
from ...stimuli.canoe import CanoeSettings, CanoeTrial
from ..protocol import Cells
from ..rig.devices import Devices
from ..timed_blocks import TimedBlockScreens


class CanoeScreens(TimedBlockScreens[CanoeSettings, CanoeTrial]):
    @classmethod
    def half_width_px(cls, settings: CanoeSettings) -> float:
        return max(settings.flag_px + 90, super().half_width_px(settings))

    def __init__(self, settings: CanoeSettings, devices: Devices) -> None:
        super().__init__(settings, devices)
        self.river = self.display.picture(canoe_artwork.river(settings.flag_px))
        self.canoe = self.display.picture(canoe_artwork.canoe())

    def illustration(self) -> None:
        self.canoe(0, -200)

    def rules(self) -> list[str]:
        return [self.settings.text.flags, *super().rules()]

    def draw(self, stimulus: CanoeTrial, t: float) -> None:
        self.river()
        self.canoe(stimulus.position(t))

    def rig_columns(self) -> Cells:
        return {"pixel_scale": self.display.pixel_scale}
