"""Stereo sound, scheduled on the audio clock of Psychtoolbox, PsychoPy's sound engine."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, TypedDict

import numpy as np

from ...stimuli.errors import ChoicelabError
from .clock import now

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
    try:
        from psychtoolbox import PsychPortAudio, audio
    except ImportError as error:
        raise ChoicelabError(f"The sound engine cannot be loaded ({error}). See the README's Install.") from None
    audio.verbosity(1)
    # Otherwise it suspends PulseAudio, and plays silence without an error.
    PsychPortAudio("EngineTunables", None, None, None, 0)
    return audio


def find_device(name: str, direction: str = "Output") -> _Device:
    audio, devices = _audio(), []
    with suppress(Exception):  # with no device at all, Psychtoolbox raises a bare Exception
        devices = [device for device in audio.get_devices() if device[f"Nr{direction}Channels"] > 0]
    if not devices:
        raise ChoicelabError("No audio device was found. Plug in the headphones and start again.")
    named = [device for device in devices if name.lower() in device["DeviceName"].lower()]
    if not named:
        names = ", ".join(sorted({repr(device["DeviceName"]) for device in devices}))
        raise ChoicelabError(f"No audio device is called {name!r}. This computer has {names}.")
    stereo = [device for device in named if device[f"Nr{direction}Channels"] >= 2]
    if not stereo:
        raise ChoicelabError(f"{named[0]['DeviceName']!r} is mono. The task needs stereo: choose another speaker.")

    def preference(device: _Device) -> tuple[bool, ...]:
        # WASAPI is the only Windows interface with precise timing; `pulse` follows the desktop's chosen output.
        exact, precise = device["DeviceName"].lower() == name.lower(), "WASAPI" in device["HostAudioAPIName"]
        return exact, precise, device["DeviceName"] == "pulse"

    return max(stereo, key=preference)


def _own_rate(device: _Device) -> int:
    """Linux's sound server claims 44.1 kHz and 32 channels whatever is behind it, so it is asked directly."""
    if sys.platform != "linux" or device["DeviceName"] not in ("pulse", "default", "pipewire"):
        return int(device["DefaultSampleRate"])
    try:
        name = subprocess.check_output(["pactl", "get-default-sink"], text=True).strip()
        sinks = json.loads(subprocess.check_output(["pactl", "--format=json", "list", "sinks"]))
        _, channels, rate = next(sink for sink in sinks if sink["name"] == name)["sample_specification"].split()
    except (OSError, subprocess.SubprocessError, StopIteration, ValueError):
        raise ChoicelabError(
            "The sound server's output is unknown. Install pulseaudio-utils, and plug in headphones."
        ) from None
    if name == "auto_null":
        raise ChoicelabError("No audio device was found. Plug in the headphones and start again.")
    if channels == "1ch":
        raise ChoicelabError(
            f"The output {name!r} is mono. The task needs stereo: choose another in the sound settings."
        )
    return int(rate.removesuffix("Hz"))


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
    def __init__(self, name: str) -> None:
        self.device = find_device(name)
        self.name, self.rate = self.device["DeviceName"], _own_rate(self.device)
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
                f"The audio device {self.name!r} has stopped playing. Every finished trial is saved. Reconnect it, "
                "then run again with --resume."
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
