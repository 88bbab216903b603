"""Event markers for recording equipment, over a serial port and Lab Streaming Layer."""

import heapq
import math
import threading
import time
from collections.abc import Sequence
from itertools import count

import serial

from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from .clock import now

CODES = {"fixation": 1, "cue": 2, "stimulus": 3, "go": 4, "response": 5, "feedback": 6, "trigger": 7}
CODES |= {"side_left": 11, "side_right": 12, "choice_left": 21, "choice_right": 22}
CODES |= {"correct": 31, "error": 32, "no_answer": 33, "interrupted": 34}
_FIRST_CONDITION = 101
_TICK_S = 0.001


def codes_of(rig: Rig, conditions: Sequence[str]) -> dict[str, int]:
    codes = CODES | {f"condition_{name}": code for code, name in enumerate(conditions, _FIRST_CONDITION)}
    if unknown := [
        name for name in rig.marker_codes if name not in codes and (conditions or not name.startswith("condition_"))
    ]:
        raise ChoicelabError(f"marker_codes: there is no marker {unknown[0]!r}. Choose from {', '.join(codes)}.")
    codes = {name: code for name, code in (codes | rig.marker_codes).items() if code}
    if shared := [name for name, code in codes.items() if list(codes.values()).count(code) > 1]:
        raise ChoicelabError(f"marker_codes: {' and '.join(shared)} share a code. Give each its own.")
    return codes


class Line:
    """Pulses on a serial port, one at a time and in order. A port that fails does not end the session."""

    def __init__(self, rig: Rig) -> None:
        try:
            self.port = serial.Serial(rig.marker_port, rig.marker_baud, write_timeout=0.005)
        except (serial.SerialException, ValueError) as error:
            raise ChoicelabError(
                f"The marker port cannot be opened: {error}. Check its cable, and marker_port."
            ) from None
        self.width, self.gap, self.lost = rig.marker_pulse_s, rig.marker_gap_s, 0
        self.waiting: list[tuple[float, int, int]] = []  # a heap of when each is due, its turn and its code
        self.clear_at, self.free_at, self.turns = math.inf, 0.0, count()
        self.changed, self.open = threading.Condition(), True
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def _write(self, code: int) -> None:
        try:
            self.port.write(bytes([code]))
        except (serial.SerialException, OSError):
            self.lost += code > 0

    def _advance(self) -> float:
        """Do what is due, and return when the next thing is."""
        if now() >= self.clear_at:
            self._write(0)
            self.clear_at, self.free_at = math.inf, now() + self.gap
        if self.waiting and now() >= max(self.waiting[0][0], self.free_at):
            self._write(heapq.heappop(self.waiting)[2])
            self.clear_at, self.free_at = (now() + self.width, math.inf) if self.width else (math.inf, now() + self.gap)
        return min(self.clear_at, max(self.waiting[0][0], self.free_at) if self.waiting else math.inf)

    def _work(self) -> None:
        while True:
            with self.changed:
                if self._advance() == math.inf:
                    if not self.open:
                        return
                    self.changed.wait()
            time.sleep(_TICK_S)  # on Windows, a lock's timeout is only as fine as 16 ms

    def send(self, code: int, at: float) -> None:
        """At once, in the caller's thread, if it is due and the line is free."""
        with self.changed:
            heapq.heappush(self.waiting, (max(at, now()), next(self.turns), code))
            self._advance()
            self.changed.notify()

    def cancel(self) -> None:
        """Those that are not yet due."""
        with self.changed:
            self.waiting = sorted(each for each in self.waiting if each[0] <= now())

    def close(self) -> None:
        self.cancel()
        with self.changed:
            self.open = False
            self.changed.notify()
        self.thread.join()
        self.port.close()


class Markers:
    def __init__(self, rig: Rig, conditions: Sequence[str]) -> None:
        self.codes, self.outlet = codes_of(rig, conditions), None
        if rig.lsl:
            try:
                import pylsl
            except (ImportError, RuntimeError):
                raise ChoicelabError("Lab Streaming Layer is not installed. Run `uv sync --extra lsl`.") from None
            self.clock = pylsl.local_clock
            self.outlet = pylsl.StreamOutlet(pylsl.StreamInfo("choicelab", "Markers", 1, 0, "string", "choicelab"))
        self.line = Line(rig) if rig.marker_port else None

    @property
    def lost(self) -> int:
        return self.line.lost if self.line else 0

    def close(self) -> None:
        if self.line:
            self.line.close()

    def cancel(self) -> None:
        if self.line:
            self.line.cancel()

    def pulse(self, event: str, at: float = 0) -> None:
        """On the serial port, now or at a time to come."""
        if self.line and event in self.codes:
            self.line.send(self.codes[event], at)

    def stamp(self, event: str, trial: int, at: float) -> None:
        """A sample such as `stimulus 12`, timestamped with the event's own time."""
        if self.outlet:
            self.outlet.push_sample([f"{event} {trial}"], self.clock() + at - now())

    def send(self, event: str, trial: int, at: float) -> None:
        self.pulse(event)
        self.stamp(event, trial, at)
