"""A command in a process of its own, which outlives the console unless it is cancelled."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from PyQt6.QtCore import QTimer

from ...stimuli.errors import ChoicelabError, UnfitRigError
from ...stimuli.events import VARIABLE

_POLL_MS = 200
Ending = Callable[[ChoicelabError | None], object]


class Job:
    """`heard` gets each event, and `ended` the error if there was one. A job that is cancelled calls neither."""

    def __init__(
        self, arguments: list[object], ended: Ending, heard: Callable[[dict], object] = lambda event: None
    ) -> None:
        self.ended, self.heard, self.read = ended, heard, 0
        self.error: ChoicelabError | None = None
        self.folder = Path(tempfile.mkdtemp(prefix="choicelab-"))
        self.events, self.log = self.folder / "events", self.folder / "log.txt"
        self.events.touch()
        # Its output goes to a file, since a pipe would break with the console.
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "choicelab.cli.main", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {VARIABLE: str(self.events)},
                start_new_session=True,
                creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
                if sys.platform == "win32"
                else 0,
            )
        self.timer = QTimer()
        self.timer.timeout.connect(self._poll)
        self.timer.start(_POLL_MS)

    @property
    def running(self) -> bool:
        return self.timer.isActive()

    def answer(self, line: str) -> None:
        assert self.process.stdin
        with suppress(OSError):  # if it has ended, its own error says why
            self.process.stdin.write(f"{line}\n".encode())
            self.process.stdin.flush()

    def _poll(self) -> None:
        code = self.process.poll()
        *lines, _ = self.events.read_text(encoding="utf-8").split("\n")
        new, self.read = lines[self.read :], len(lines)
        for event in map(json.loads, new):
            if event["kind"] == "error":
                self.error = (UnfitRigError if event["unfit_rig"] else ChoicelabError)(event["message"])
            else:
                self.heard(event)
        if code is None:
            return
        self.timer.stop()
        if code and not self.error:
            self.error = ChoicelabError(f"The program stopped unexpectedly. What it printed is in {self.log}.")
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.ended(self.error)

    def cancel(self) -> None:
        """With its workers."""
        if not self.running:
            return
        self.timer.stop()
        with suppress(psutil.NoSuchProcess):
            main = psutil.Process(self.process.pid)
            for process in [main, *main.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
