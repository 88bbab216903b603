"""Whether this computer can give right data. Each check has a status, what was measured, and the fix."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Rig
from ...stimuli.tasks import load_settings
from .devices import open_stage

if TYPE_CHECKING:
    from .stage import Stage

_KEY_WAIT_S = 15


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    message: str
    fix: str = ""


def _graded(name: str, value: Any, warn: float, fail: float, message: str, fix: str) -> Check:
    status = "fail" if value > fail else "warn" if value > warn else "pass"
    return Check(name, status, message, "" if status == "pass" else fix)


def _display(stage: "Stage", seconds: float) -> Iterator[Check]:
    display = stage.display
    flips = [display.frame(stage.busiest) for _ in range(round(seconds / display.period) + 5)]
    intervals = np.diff(flips[5:])
    rate, jitter, dropped = 1 / np.median(intervals), intervals.std() * 1000, (intervals > 1.5 * display.period).mean()
    # Only the go cue of the clicks task depends on the display, and its flip is recorded.
    fatal = 1 if stage.settings.task != "clicks" else np.inf
    message = f"Flips {'wait' if display.synchronised else 'do not wait'} for the refresh."
    fix = "Turn on vertical sync in the graphics driver, and do not use a remote or virtual display."
    yield _graded("Synchronised flips", not display.synchronised, 0, 0.5 * fatal, message, fix)
    fix = "Set the screen to 60 Hz or more."
    yield _graded("Refresh rate", 1 / rate, 1 / 58, fatal / 45, f"{rate:.1f} Hz.", fix)
    fix = "Close other programs, plug in the power, and update the graphics driver."
    yield _graded("Frame jitter", jitter, 1, np.inf, f"{jitter:.2f} ms (SD).", fix)
    yield _graded("Dropped frames", dropped, 0.01, 0.1 * fatal, f"{dropped:.1%} of {len(intervals)} frames.", fix)


def _audio(stage: Any, sounds: int) -> Iterator[Check]:
    from .display import now

    speaker, errors, broken = stage.speaker, [], 0
    message = f"{speaker.name!r}, {speaker.rate} Hz, stereo."
    yield _graded("Audio device", 1 / speaker.rate, 1 / 44_100, 1 / 32_000, message, "Set the device to 48,000 Hz.")
    for _ in range(sounds):
        due = now() + 0.25
        stage.sound([], [], 0.05, due)
        stage.finish_sound(lambda: None)
        errors.append(abs(speaker.onset() - due) * 1000)
        broken += speaker.broke_up()
    fix = "Close other programs that use sound, and use a wired device."
    message = f"Onsets are off by {np.median(errors):.2f} ms (median) and {max(errors):.2f} ms (worst)."
    yield _graded("Audio scheduling", float(np.median(errors)), 1, 5, message, fix)
    yield _graded("Audio dropouts", broken / sounds, 0, 0.5, f"{broken} of {sounds} sounds broke up.", fix)


def _loopback(stage: Any, name: str) -> Iterator[Check]:
    """Record a click in the left ear and, 0.2 s later, one in the right."""
    from .display import now
    from .speaker import from_audio_clock, open_recorder

    rate = stage.speaker.rate
    with closing(open_recorder(name, rate)) as recorder:
        recorder.get_audio_data(5)
        recorder.start(0, 0, 1)
        stage.volume = 1
        stage.sound([0], [0.2], 0.3, now() + 0.7)
        stage.hold(lambda: None, now() + 1.8)
        heard, _, _, began = recorder.get_audio_data()
    level = np.abs(np.asarray(heard).reshape(-1, 2))
    if level.max(axis=0, initial=0).min() < 0.005:
        yield Check("Loopback", "fail", "A channel of the input was silent.", "Connect the output to it in stereo.")
        return
    left, right = (level > level.max(axis=0) / 4).argmax(axis=0) / rate
    latency = (from_audio_clock(began) + min(left, right) - stage.speaker.onset()) * 1000
    fix = "Response times are longer by this much. Use a wired device without sound effects."
    yield _graded("Audio latency", abs(latency), 10, 50, f"{latency:.1f} ms from the reported onset to the input.", fix)
    order = "in order" if right - left > 0.1 else "swapped" if left - right > 0.1 else "mixed into mono"
    fix = "Check the cable and the system's balance and mono settings."
    yield _graded("Channel order", order != "in order", 0, 0, f"Left and right are {order}.", fix)


def _keys(stage: "Stage") -> Iterator[Check]:
    from .display import now

    for role in ("left", "right", "continue"):
        wanted, since, press = getattr(stage.rig, f"{role}_key"), now(), None
        while not press and now() < since + _KEY_WAIT_S:
            stage.frame(lambda: stage.display.write(f"Press the {role} key: {wanted.upper()}"))  # noqa: B023
            press = next((p for p in stage.keys.presses if p.down > since), None)
        if press is None:
            fix = "Click the window. On macOS, allow Input Monitoring for the terminal."
            yield Check(f"{role.title()} key", "fail", "No key arrived.", fix)
        else:
            fix = f'If that was the key you mean, set {role}_key = "{press.name}" in the rig settings.'
            yield _graded(f"{role.title()} key", press.name != wanted, 0, 0, f"It reads as {press.name!r}.", fix)
    message = (
        f"The {stage.keys.backend} backend's timestamps are {'on' if stage.keys.trustworthy else 'off'} our clock."
    )
    yield _graded("Keyboard timing", not stage.keys.trustworthy, 0, 0, message, "Do not use a remote display.")


def quick_checks(stage: "Stage") -> list[Check]:
    return [*_display(stage, 1), *(_audio(stage, 3) if stage.settings.task == "clicks" else [])]


def full_checks(settings: Any, rig: Rig, loopback: str | None) -> Iterator[Check]:
    """The canoe's drawing load and the clicks task's sound, under `settings` where they are that task's."""
    canoe = load_settings("a") if settings.task == "clicks" else settings
    with open_stage(canoe, rig, windowed=False) as stage:
        from .display import Stopped

        yield from _display(stage, 5)
        with suppress(Stopped):
            yield from _keys(stage)
    try:
        with open_stage(settings if settings.task == "clicks" else load_settings("clicks"), rig, True) as stage:
            yield from _audio(stage, 12)
            if loopback is not None:
                yield from _loopback(stage, loopback)
    except ChoicelabError as error:
        needed = settings.task == "clicks" or loopback is not None
        yield Check("Audio", "fail" if needed else "warn", str(error), "Only the clicks task needs sound.")
