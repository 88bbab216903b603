"""Whether this computer can give right data. Each check has a status, what was measured, and the fix.

What could not be measured has the status `skip`, and never passes.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...records.writer import Identity
from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from ...stimuli.settings import Settings
from ...stimuli.trial import Stimulus
from ..experiment import Experiment
from .clock import now
from .dialogue import StoppedError
from .speaker import LATE_S, Speaker, from_audio_clock, open_recorder
from .stage import Stage

_KEY_WAIT_S = 15


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    message: str
    fix: str = ""


def _graded(name: str, value: float, warn: float, fail: float, message: str, fix: str) -> Check:
    status = "fail" if value > fail else "warn" if value > warn else "pass"
    return Check(name, status, message, "" if status == "pass" else fix)


def _display(stage: Stage, stimulus: Stimulus, seconds: float) -> Iterator[Check]:
    """Under the load of drawing this stimulus."""
    display, count = stage.display, round(seconds / stage.display.period) + 5
    stage.prepare(stimulus)
    moments = np.arange(count) * display.period % stage.settings.deadline_s
    flips = [display.frame(partial(stage.draw, stimulus, t)) for t in moments.tolist()]
    intervals = np.diff(flips[5:])
    rate, jitter, dropped = 1 / np.median(intervals), intervals.std() * 1000, (intervals > 1.5 * display.period).mean()
    fatal = 1 if stage.timed_by_display else np.inf
    message = f"Flips {'wait' if display.synchronised else 'do not wait'} for the refresh."
    fix = "Turn on vertical sync in the graphics driver, and do not use a remote or virtual display."
    yield _graded("Synchronised flips", not display.synchronised, 0, 0.5 * fatal, message, fix)
    fix = "Set the screen to 60 Hz or more."
    if display.synchronised:
        yield _graded("Refresh rate", float(1 / rate), 1 / 58, fatal / 45, f"{rate:.1f} Hz.", fix)
    else:
        yield Check("Refresh rate", "skip", f"Not measured: the program sets its own pace, of {rate:.1f} Hz.")
    fix = "Close other programs, plug in the power, and update the graphics driver."
    yield _graded("Frame jitter", jitter, 1, np.inf, f"{jitter:.2f} ms (SD).", fix)
    yield _graded("Dropped frames", dropped, 0.01, 0.1 * fatal, f"{dropped:.1%} of {len(intervals)} frames.", fix)


def _audio(speaker: Speaker, sounds: int, idle: Callable[[], object]) -> Iterator[Check]:
    late, broken, message = 0, 0, f"{speaker.output!r} through {speaker.interface}, {speaker.rate} Hz, stereo."
    yield _graded("Audio device", 1 / speaker.rate, 1 / 44_100, 1 / 32_000, message, "Set the device to 48,000 Hz.")
    if speaker.server and speaker.server.wireless():
        yield Check("Audio link", "fail", "It is Bluetooth, whose delay is long and varies.", "Use wired headphones.")
    for _ in range(sounds):
        due = now() + 0.25
        speaker.play(np.zeros((speaker.rate // 20, 2), np.float32), due)
        while not speaker.done():
            idle()
        # The driver gives back the time that was asked for unless it missed it, so only a miss says anything.
        late, broken = late + (speaker.began() - due > LATE_S), broken + speaker.broke_up()
    fix = "Close other programs that use sound, and use a wired device."
    yield _graded("Audio deadlines", late / sounds, 0, 0.5, f"The driver began {late} of {sounds} sounds late.", fix)
    if broken or speaker.reports_dropouts:
        yield _graded("Audio dropouts", broken / sounds, 0, 0.5, f"{broken} of {sounds} sounds broke up.", fix)
    else:
        yield Check("Audio dropouts", "skip", f"Not measured: {speaker.interface} does not report them.")


def _loopback(speaker: Speaker, name: str) -> Iterator[Check]:
    """Record a 3 ms pip in the left ear and, 0.2 s later, one in the right."""
    rate = speaker.rate
    pip, sound = (
        np.sin(2 * np.pi * 4000 * np.arange(round(0.003 * rate)) / rate) / 4,
        np.zeros((rate // 3, 2), np.float32),
    )
    sound[: len(pip), 0] = sound[rate // 5 : rate // 5 + len(pip), 1] = pip
    with closing(open_recorder(name, rate)) as recorder:
        recorder.get_audio_data(5)
        recorder.start(0, 0, 1)
        speaker.play(sound, now() + 0.7)
        time.sleep(1.8)
        heard, _, _, began = recorder.get_audio_data()
    level = np.abs(np.asarray(heard).reshape(-1, 2))
    if level.max(axis=0, initial=0).min() < 0.005:
        yield Check("Loopback", "fail", "A channel of the input was silent.", "Connect the output to it in stereo.")
        return
    left, right = (level > level.max(axis=0) / 4).argmax(axis=0) / rate
    latency = (from_audio_clock(began) + min(left, right) - speaker.began()) * 1000
    fix = "Response times are longer by this much. Use a wired device without sound effects."
    yield _graded("Audio latency", abs(latency), 10, 50, f"{latency:.1f} ms from the reported onset to the input.", fix)
    order = "in order" if right - left > 0.1 else "swapped" if left - right > 0.1 else "mixed into mono"
    fix = "Check the cable and the system's balance and mono settings."
    yield _graded("Channel order", order != "in order", 0, 0, f"Left and right are {order}.", fix)


def _keys(stage: Stage) -> Iterator[Check]:
    ages = []
    for role in ("left", "right", "continue"):
        wanted, name = getattr(stage.rig, f"{role}_key"), f"{role.title()} key"
        if press := stage.any_key(f"Press the {role} key: {stage.cap(wanted)}", _KEY_WAIT_S):
            ages.append(now() - press.down)
            fix = "If that is the key you mean, choose the keys again: in the console, or with `choicelab keys`."
            yield _graded(name, press.name != wanted, 0, 0, f"{stage.cap(press.name)} was pressed.", fix)
        else:
            yield Check(name, "fail", "No key arrived.", "Click the window. On macOS, allow Input Monitoring.")
    if not ages:
        yield Check("Keyboard clock", "skip", "Not measured, since no key arrived.")
        return
    message = (
        f"Keys were read up to {max(ages) * 1000:.0f} ms after their timestamps. The keyboard's own delay is unknown."
    )
    worst = max(ages) if stage.keys.trustworthy else np.inf
    yield _graded("Keyboard clock", worst, 3 * stage.display.period, 0.5, message, "Do not use a remote display.")


def _sample(task: Experiment, settings: Settings) -> Stimulus:
    return task.start(settings, Identity("check", task.name)).draw(np.random.default_rng(0), 1)


def quick_checks(task: Experiment, stage: Stage) -> list[Check]:
    checks = list(_display(stage, _sample(task, stage.settings), 1))
    if stage.devices.speaker:
        checks += _audio(stage.devices.speaker, 3, partial(stage.frame, lambda: None))
    return checks


def same_output(stage: Stage, about: dict) -> list[Check]:
    """A failure if a session is about to be resumed through other headphones, or none."""
    before = [run["audio"]["output"] for run in about.get("runs", []) if "output" in run.get("audio", {})]
    if not (before and (speaker := stage.devices.speaker)) or speaker.output == before[-1]:
        return []
    message = f"The session played through {before[-1]!r}, but the sound now goes to {speaker.output!r}."
    return [Check("Audio output", "fail", message, "Use the same headphones and volume.")]


def full_checks(task: Experiment, settings: Settings, rig: Rig, loopback: str | None) -> Iterator[Check]:
    """The display and keys under this task, and the sound whether or not the task needs it."""
    with task.screens.open(settings, rig, windowed=False) as stage:
        yield from _display(stage, _sample(task, settings), 5)
        with suppress(StoppedError):
            yield from _keys(stage)
    try:
        with closing(Speaker(rig)) as speaker:
            yield from _audio(speaker, 12, partial(time.sleep, 0.01))
            if loopback is not None:
                yield from _loopback(speaker, loopback)
            else:
                fix = "Wire the output to an input, and add --loopback INPUT."
                yield Check("Audio latency", "skip", "The delay from the program to the ear was not measured.", fix)
    except ChoicelabError as error:
        if task.screens.uses_sound or loopback is not None:
            yield Check("Audio", "fail", str(error))
        else:
            yield Check("Audio", "warn", str(error), f"Task {task.name} needs no sound.")
