"""Event markers for recording equipment, over a serial port and Lab Streaming Layer."""

import threading

import serial

from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from .clock import now

CODES = {"fixation": 1, "cue": 2, "stimulus": 3, "go": 4, "response": 5, "feedback": 6}


class Markers:
    def __init__(self, rig: Rig) -> None:
        self.port, self.outlet, self.lost = None, None, 0
        if rig.marker_port:
            try:
                self.port = serial.Serial(rig.marker_port, 115_200, write_timeout=0.005)
            except serial.SerialException as error:
                raise ChoicelabError(f"The marker port cannot be opened: {error}. Check marker_port.") from None
        if rig.lsl:
            try:
                import pylsl
            except (ImportError, RuntimeError):
                raise ChoicelabError("Lab Streaming Layer is not installed. Run `uv sync --extra lsl`.") from None
            self.clock = pylsl.local_clock
            self.outlet = pylsl.StreamOutlet(pylsl.StreamInfo("choicelab", "Markers", 1, 0, "string", "choicelab"))

    def close(self) -> None:
        if self.port:
            self.port.close()

    def pulse(self, event: str, at: float = 0) -> None:
        """One byte on the serial port, now or at a time to come. A port that fails does not end the session."""
        if self.port and at > now():
            threading.Timer(at - now(), self.pulse, [event]).start()
        elif self.port:
            try:
                self.port.write(bytes([CODES[event]]))
            except (serial.SerialException, OSError):
                self.lost += 1

    def stamp(self, event: str, trial: int, at: float) -> None:
        """A sample such as `stimulus 12`, timestamped with the event's own time."""
        if self.outlet:
            self.outlet.push_sample([f"{event} {trial}"], self.clock() + at - now())

    def send(self, event: str, trial: int, at: float) -> None:
        self.pulse(event)
        self.stamp(event, trial, at)
