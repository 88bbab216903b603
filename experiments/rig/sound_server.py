"""Linux's sound server, which hides the real device: it claims 44.1 kHz and 32 channels whatever is behind it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...stimuli.errors import RESUME, ChoicelabError

AT, MUTED = " at volume ", "0%"
NO_DEVICE = "No audio device was found. Plug in the headphones and start again."


class SoundServer:
    def __init__(self) -> None:
        import pulsectl

        # Its `sample_spec` points into memory that is freed on return, so the rate is copied while that is still there.
        pulsectl.PulseSinkInfo._init_from_struct = lambda sink, struct: setattr(sink, "rate", struct.sample_spec.rate)
        self.errors = pulsectl.PulseError, pulsectl.PulseDisconnected
        self.pulse = pulsectl.Pulse("choicelab", connect=False)
        with self._asking():
            self.pulse.connect(autospawn=False)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except self.errors:
            raise ChoicelabError(
                "The sound server has stopped playing. Every finished trial is saved. Restart it.", RESUME
            ) from None

    def close(self) -> None:
        self.pulse.close()

    def _sink(self) -> Any:
        """The one that this program plays through or, before it has begun to, the default."""
        with self._asking():
            for stream in self.pulse.sink_input_list():
                if stream.proplist.get("application.process.id") == str(os.getpid()):
                    return self.pulse.sink_info(stream.sink)
            return self.pulse.get_sink_by_name(self.pulse.server_info().default_sink_name)

    def output(self) -> str:
        """Such as a sound card's name and its headphone socket, with the system's volume."""
        sink = self._sink()
        route = f"{sink.name}, {sink.port_active.name}" if sink.port_active else sink.name
        return f"{route}{AT}" + (MUTED if sink.mute else f"{sink.volume.value_flat:.0%}")

    def stereo_rate(self) -> int:
        sink = self._sink()
        if sink.name == "auto_null":
            raise ChoicelabError(NO_DEVICE)
        if sink.channel_count < 2:
            raise ChoicelabError(
                f"The output {sink.name!r} is mono. The task needs stereo: choose another in the sound settings."
            )
        return sink.rate

    def wireless(self) -> bool:
        return self._sink().proplist.get("device.bus") == "bluetooth"
