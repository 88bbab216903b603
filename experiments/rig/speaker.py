"""Stereo sound, scheduled on the audio clock of Psychtoolbox, PsychoPy's sound engine."""

import atexit
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, TypedDict

import numpy as np

from ...stimuli.errors import RESUME, ChoicelabError
from ...stimuli.levels import Levels
from ...stimuli.rig import Rig
from .clock import now
from .installed import require_psychopy
from .sound_server import AT, MUTED, NO_DEVICE, SoundServer

LATE_S = 0.002
_GIVE_UP_S = 1.0
_PLAYBACK, _CAPTURE, _MASTER = 1, 2, 8


class _Device(TypedDict):
    DeviceIndex: int
    DeviceName: str
    HostAudioAPIName: str
    DefaultSampleRate: float


@cache
def _audio() -> ModuleType:
    require_psychopy()
    try:
        from psychtoolbox import PsychPortAudio, audio
    except ImportError as error:
        raise ChoicelabError(f"The sound engine cannot be loaded ({error}). See the README's Install.") from None
    audio.verbosity(1)
    # Otherwise it suspends PulseAudio, and plays silence without an error.
    PsychPortAudio("EngineTunables", None, None, None, 0)
    return audio


def devices(direction: str = "Output") -> list[_Device]:
    audio = _audio()
    with suppress(Exception):  # with no device at all, Psychtoolbox raises a bare Exception
        return [device for device in audio.get_devices() if device[f"Nr{direction}Channels"] > 0]
    return []


def precise(listed: list[_Device]) -> list[_Device]:
    """On Windows only WASAPI has precise timing. The others list each device again, its name cut short."""
    return [device for device in listed if "WASAPI" in device["HostAudioAPIName"]] or listed


def _system_default(outputs: list[_Device]) -> list[_Device]:
    """Psychtoolbox does not list which it is, but opens it when given no device."""
    if served := [device for device in outputs if device["DeviceName"] == "pulse"]:
        return served
    try:
        stream = _audio().Stream(mode=_PLAYBACK, latency_class=1, freq=[])
    except Exception as error:
        raise ChoicelabError(
            f"The default speaker cannot be opened ({error}). Choose one in the rig settings."
        ) from None
    index = stream.status["OutDeviceIndex"]
    stream.close()
    return [device for device in outputs if device["DeviceIndex"] == index]


def find_device(name: str, direction: str = "Output") -> _Device:
    if not (present := devices(direction)):
        raise ChoicelabError(NO_DEVICE)
    named = [device for device in present if name.lower() in device["DeviceName"].lower()]
    if not name and direction == "Output":
        named = _system_default(present)
    named = precise(named)
    named = [device for device in named if device["DeviceName"].lower() == name.lower()] or named
    if len({device["DeviceName"] for device in named}) != 1:
        names = ", ".join(sorted({repr(device["DeviceName"]) for device in named or present}))
        problem = "Several audio devices match" if named else "No audio device is called"
        raise ChoicelabError(f"{problem} {name!r}. Choose from {names}.")
    if named[0][f"Nr{direction}Channels"] < 2:
        raise ChoicelabError(f"{named[0]['DeviceName']!r} is mono. The task needs stereo: choose another speaker.")
    return named[0]


def _open(device: _Device, mode: int, rate: int) -> Any:
    try:
        stream = _audio().Stream(device_id=device["DeviceIndex"], mode=mode, latency_class=1, freq=rate, channels=2)
    except Exception as error:
        raise ChoicelabError(f"{device['DeviceName']!r} cannot be opened ({error}). Is it in use?") from None
    atexit.unregister(stream.close)
    return stream


def from_audio_clock(t: float) -> float:
    from psychtoolbox import GetSecs

    return t + now() - GetSecs()


def open_recorder(name: str, rate: int) -> Any:
    return _open(find_device(name, "Input"), _CAPTURE, rate)


@dataclass(frozen=True)
class Playing:
    due: float
    length: float
    faults_before: float


class Speaker:
    def __init__(self, rig: Rig) -> None:
        self.levels, self.device = Levels.of(rig), find_device(rig.speaker)
        self.name, self.interface = self.device["DeviceName"], self.device["HostAudioAPIName"]
        served = sys.platform == "linux" and self.name in ("pulse", "default", "pipewire")
        self.server = SoundServer() if served else None
        self.rate = self.server.stereo_rate() if self.server else int(self.device["DefaultSampleRate"])
        self.output = self.server.output() if self.server else self.name
        if self.output.endswith(AT + MUTED):
            raise ChoicelabError("The system's sound is muted. Turn it on.")
        if rig.meter_db_spl and rig.metered_output not in ("", self.output):
            raise ChoicelabError(
                f"The level was calibrated at {rig.metered_output!r}, but the sound goes to {self.output!r}. Put "
                "that back, or run `choicelab calibrate` again."
            )
        # The master stream runs throughout, so that no trial waits for the device to start.
        self.master = _open(self.device, _PLAYBACK + _MASTER, self.rate)
        self.master.start(0, 0, 1)
        self.track = _audio().Slave(self.master.handle, mode=_PLAYBACK, channels=2)
        atexit.unregister(self.track.close)
        self.playing = Playing(0, 0, 0)

    def close(self) -> None:
        # Closing a device that has vanished can block for ever.
        self.track._closed = True
        closing = threading.Thread(target=self.master.close, daemon=True)
        closing.start()
        closing.join(_GIVE_UP_S)
        self.master._closed = True
        if self.server:
            self.server.close()

    @property
    def reports_dropouts(self) -> bool:
        return "WASAPI" not in self.interface

    def check_output(self, any_volume: bool = False) -> None:
        """When headphones are unplugged, a sound server goes on through the loudspeakers."""
        output = self.server.output() if self.server else self.output
        if any_volume and output.partition(AT)[0] == self.output.partition(AT)[0]:
            self.output = output
        elif output != self.output:
            cause = f"The sound has changed from {self.output!r} to {output!r}. Every finished trial is saved."
            raise ChoicelabError(f"{cause} Put the headphones and the volume back as they were.", RESUME)

    def loop(self, sound: np.ndarray) -> None:
        self.track.fill_buffer(sound)
        self.track.start(0, 0, 0)

    def stop(self) -> None:
        self.track.stop(0, 0)

    def _faults(self) -> float:
        status = self.master.status
        return status["XRuns"] + status["TimeFailed"]

    def play(self, sound: np.ndarray, at: float) -> None:
        self.track.fill_buffer(sound)
        self.track.start(1, at - from_audio_clock(0), 0)
        self.playing = Playing(at, len(sound) / self.rate, self._faults())

    def _require(self, alive: bool) -> None:
        if not alive:
            raise ChoicelabError(
                f"The audio device {self.name!r} has stopped playing. Every finished trial is saved. Reconnect it.",
                RESUME,
            )

    def onset(self) -> float | None:
        """When the sound really began; None until it has."""
        started = self.track.status["StartTime"]
        self._require(started > 0 or now() < self.playing.due + _GIVE_UP_S)
        return from_audio_clock(started) if started > 0 else None

    def began(self) -> float:
        """The onset of a sound that must have begun by now."""
        onset = self.onset()
        self._require(onset is not None)
        return onset or 0.0

    def done(self) -> bool:
        over = self.onset() is not None and not self.track.status["Active"]
        self._require(over or now() < self.playing.due + self.playing.length + 2 * _GIVE_UP_S)
        return over

    def broke_up(self) -> bool:
        """Whether the finished sound had a gap: the driver says so, or it took longer than its samples do."""
        status = self.track.status
        stretched = status["EstimatedStopTime"] - status["StartTime"] - self.playing.length
        return self._faults() > self.playing.faults_before or stretched > 0.02
