"""A lab for tests and benchmarks: a virtual desktop, a null sink, real keys, and sessions in their own process."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import tomlkit

COMMAND = [sys.executable, "-P", "-m", "choicelab.cli.main"]
RATE = 48_000
FIXATION, CUE, STIMULUS, GO, RESPONSE, FEEDBACK = range(1, 7)
BRISK = {"fixation_s": 0.3, "feedback_s": 0.15, "blank_s": 0.1, "practice_trials": 0, "text": {"questions": []}}
BRISK_CANOE = BRISK | {"error_wait_easy_s": 0.2}
ENDLESS = BRISK_CANOE | {"blocks": 1, "block_s": 600}
REAL = ["--participant", "007", "--force"]
INTERRUPTED = 34


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def display(size="1100x720"):
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", f"{size}x24"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        screen = {"DISPLAY": ":" + server.stdout.readline().strip()}
        quiet = {"env": os.environ | screen, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with running(["openbox", "--sm-disable"], **quiet):
            until(lambda: subprocess.run(["wmctrl", "-m"], **quiet).returncode == 0)
            yield screen


def active_window(environment=None):
    command = ["xdotool", "getactivewindow", "getwindowname"]
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@contextmanager
def null_sink(channels=2):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # noqa: PTH101
        socket = Path(folder) / "socket"
        modules = [f"module-native-protocol-unix socket={socket} auth-anonymous=1"]
        modules += [f"module-null-sink sink_name=ears rate={RATE} channels={channels} format=float32le norewinds=1"]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={m}" for m in modules)]
        private = os.environ | {"HOME": folder, "XDG_RUNTIME_DIR": folder, "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        with running(command, env=private, stderr=subprocess.DEVNULL) as server:
            until(socket.exists)
            yield {"PULSE_SERVER": f"unix:{socket}"}, server


@contextmanager
def recording(environment, path):
    """Yields a function that returns all that the sink has played so far."""
    command = ["parec", "-d", "ears.monitor", "--format=float32le", f"--rate={RATE}", "--latency-msec=50"]
    with path.open("wb") as file, running(command, stdout=file, env=os.environ | environment):
        yield lambda: np.fromfile(path, np.float32, path.stat().st_size // 8 * 2).reshape(-1, 2)


def write_settings(path, **values):
    path.write_text(tomlkit.dumps(values), encoding="utf-8")
    return path


class Session:
    """A running `choicelab run`, seen as a participant and an EEG amplifier would: by keys and serial markers."""

    def __init__(self, process, keyboard, port, data, environment):
        self.process, self.keyboard, self.port, self.data, self.environment = process, keyboard, port, data, environment
        self.heard = []  # each byte read from the port, and when

    def send(self, line):
        sent = time.perf_counter()
        self.keyboard.stdin.write(line + "\n")
        self.keyboard.stdin.flush()
        return sent

    def tap(self, key):
        return self.send(f"key --delay 0 {key}")

    def marker(self, code, seconds=120, pressing=None):
        """When the next such marker arrives; None if the session ends first."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"no marker {code}"
            if not select.select([self.port], [], [], 0.25)[0]:
                if pressing:
                    self.tap(pressing)
                continue
            self.heard.append((os.read(self.port, 1)[0], time.perf_counter()))
            if self.heard[-1][0] == code:
                return self.heard[-1][1]
        return None

    def finish(self, pressing="space"):
        self.marker(None, pressing=pressing)
        return self.process.stdout.read()

    def run(self, *command):
        """Another program on the same desktop."""
        subprocess.run(command, env=self.environment, check=True)

    def picture(self):
        from PIL import ImageGrab

        return np.array(ImageGrab.grab(xdisplay=self.environment["DISPLAY"]))

    def page(self, unlike=None):
        """The next screen of text that stands still and differs from that one."""

        def steady():
            first = self.picture()
            time.sleep(0.15)
            columns = np.flatnonzero((first == (0x1D, 0x2B, 0x36)).all(axis=2).any(axis=0))
            inked = len(columns) and np.ptp(columns) > 60  # wider than a fixation cross
            inked = inked and not (first == (0x3F, 0x8F, 0xC0)).all(axis=2).any()  # and not the river of the rig check
            return inked and np.array_equal(first, self.picture()) and not np.array_equal(first, unlike) and [first]

        until(lambda: active_window(self.environment) == "choicelab")
        return until(steady)[0]

    @property
    def file(self):
        return next(self.data.glob("*_beh.csv"))

    @property
    def rows(self):
        return pd.read_csv(self.file)

    @property
    def about(self):
        return json.loads(self.file.with_suffix(".json").read_text())


@contextmanager
def session(folder, environment, task, settings, *arguments, before=(), command=COMMAND):
    port, far_end = os.openpty()
    os.chmod(os.ttyname(far_end), 0o666)  # noqa: PTH101
    rig = settings.get("rig", {}) | {"marker_port": os.ttyname(far_end)}
    config = write_settings(folder / "settings.toml", **settings | {"rig": rig})
    environment = os.environ | environment
    command = [*before, *command, "run", task, "--config", config, "--data", folder / "data", *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    try:
        with (
            running(["xdotool", "-"], stdin=subprocess.PIPE, text=True, env=environment) as keyboard,
            running(command, env=environment, cwd=folder, **output) as process,
        ):
            yield Session(process, keyboard, port, folder / "data", environment)
    finally:
        os.close(port)
        os.close(far_end)


def answer(live, key="c", after=STIMULUS):
    assert live.marker(after, pressing="space"), live.finish()
    time.sleep(0.2)
    live.tap(key)
    assert live.marker(FEEDBACK)


def answer_canoe(live, delays):
    """Answer each trial after the next delay. Returns the keys, when each was sent, and each stimulus marker's time."""
    answers = []
    while onset := live.marker(STIMULUS, pressing="space"):
        time.sleep(delays[len(answers) % len(delays)])
        key = "cm"[len(answers) % 3 == 0]
        answers.append((key, live.tap(key), onset))
    return pd.DataFrame(answers, columns=["key", "sent", "marker"])


def key_errors(live, answers):
    """Each recorded key time minus the time at which it was sent, in seconds."""
    return live.about["runs"][-1]["clock_zero"] + live.rows["onset"] + live.rows["rt"] - answers["sent"]


def times(cell):
    return np.array(cell.strip("[]").split(), dtype=float)


def locate_trials(sound, rows, volume):
    """For each row, where its clicks start in the recording, and the largest error of any sample from there on.

    The sound is built here from the CSV alone. An error near 0 means that every click is on its very sample.
    """
    from scipy.signal import correlate

    t = np.arange(144) / RATE
    click = sum(np.sin(2 * np.pi * hz * t) for hz in (2000, 4000, 8000, 16000)) * np.sin(np.pi * t / 0.003) ** 2
    click *= volume / 4 / np.abs(click).max()
    found = []
    for row in rows.itertuples():
        expected = np.zeros((round(row.duration * RATE) + 144, 2))
        for ear, cell in enumerate((row.left_clicks, row.right_clicks)):
            for first in np.round(times(cell) * RATE).astype(int):
                expected[first : first + 144, ear] += click
        start = sum(correlate(sound[:, ear], expected[:, ear], "valid", "fft") for ear in (0, 1)).argmax()
        found.append(
            (start / RATE, np.abs(sound[start : start + len(expected)] - expected).max() / np.abs(click).max())
        )
    return pd.DataFrame(found, columns=["start", "error"])
