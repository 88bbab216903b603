"""What the pages share: the open study, what was last read of it, and the one job that may have the computer."""

import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from ...analysis.catalogue import known_task
from ...analysis.overview import Overview, live_chart, overview
from ...experiments.progress import progress
from ...experiments.studies.folder import StudyFolder
from ...records.writer import sessions_in, sidecar
from ...stimuli.errors import ChoicelabError, UnfitRigError
from ..shared import explained
from .jobs import Ending, Job
from .widgets import Action, Banner, open_outside

_READ_EVERY_MS = 1500


class Live(NamedTuple):
    path: Path
    title: str
    paused: bool
    lines: dict[str, str]
    picture: bytes  # a PNG, or nothing
    size: int  # of the file


def _read_live(path: Path, last: Live | None) -> Live:
    from ...analysis.output.drawing import draw, rendered

    size, paused = path.stat().st_size, bool(sidecar(path).get("runs", [{}])[-1].get("paused"))
    if last and (last.path, last.size) == (path, size):
        return last._replace(paused=paused)
    name = sessions_in(path.parent)[path]
    task = known_task(name.task)
    title = (
        f"Pilot: {task.title}" if name.mode == "pilot" else f"{name.participant}: {task.title}, visit {name.session}"
    )
    chart = live_chart(path, task)
    return Live(path, title, paused, progress(path, task), rendered(draw(chart), "png", 200) if chart else b"", size)


class Reading(NamedTuple):
    study: StudyFolder
    everyone: Overview
    live: Live | None


def _read(study: StudyFolder, last: Reading | None) -> Reading:
    """While a session runs, only its own file is read again."""
    if not (running := study.running()):
        return Reading(study, overview(study), None)
    everyone = last.everyone if last and last.live else overview(study)
    return Reading(study, everyone, _read_live(running[0], last and last.live))


class Desk(QObject):
    changed = pyqtSignal()
    page_wanted = pyqtSignal(str)
    _arrived = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.banner = Banner()
        self.study: StudyFolder | None = None
        self.reading: Reading | None = None
        self.job: Job | None = None
        self.doing = ""  # what that job is
        self.reader, self.asked, self.complaint = ThreadPoolExecutor(1), 0, ""
        self._arrived.connect(self._take)
        self.timer = QTimer()
        self.timer.timeout.connect(lambda: self.asked or self.read())
        self.timer.start(_READ_EVERY_MS)

    @property
    def live(self) -> Live | None:
        return self.reading.live if self.reading else None

    @property
    def busy(self) -> str:
        """What has the computer. A session must not share it with anything."""
        return "session" if self.live else self.doing if self.job and self.job.running else ""

    def use(self, study: StudyFolder) -> None:
        self.study, self.reading, self.complaint = study, None, ""
        self.changed.emit()
        self.read()

    def read(self) -> None:
        if self.study:
            self.asked += 1
            self.reader.submit(_read, self.study, self.reading).add_done_callback(self._arrived.emit)

    def _take(self, future: Future[Reading]) -> None:
        self.asked -= 1
        if error := future.exception():
            if str(error) != self.complaint:
                self.complaint = str(error)
                self.fail(error)
        elif future.result().study is self.study:
            self.reading, self.complaint = future.result(), ""
            self.changed.emit()

    def tell(self, text: str, steps: dict[str, Action] | None = None) -> None:
        self.banner.say(text, steps or {}, "news")

    def warn(self, text: str, steps: dict[str, Action]) -> None:
        self.banner.say(text, steps, "problem")

    def fail(self, raised: BaseException, steps: dict[str, Action] | None = None) -> None:
        if not (error := explained(raised)):
            traceback.print_exception(raised)
            error = ChoicelabError(f"Something unexpected went wrong ({type(raised).__name__}: {raised}).")
        if steps is None and (study := self.study):
            steps = {"Show the study's folder": lambda: open_outside(study.path)}
        self.warn(error.plain, steps or {})

    def start(
        self, doing: str, arguments: list[object], ended: Ending, heard: Callable[[dict], object] = lambda event: None
    ) -> Job:
        if self.busy:
            raise ChoicelabError(f"Wait until the {self.busy} has ended.")

        def end(error: ChoicelabError | None) -> None:
            self.read()
            self.changed.emit()
            ended(error)

        self.banner.hide()
        self.job, self.doing = Job(arguments, end, heard), doing
        self.changed.emit()
        return self.job

    def cancel(self) -> None:
        if self.job and self.doing != "session":
            self.job.cancel()
            self.changed.emit()

    def play(self, arguments: list[object], participant: str = "") -> None:
        """Run a participant's session, which the same arguments take up again; or with nobody named, a pilot."""
        began: list[Path] = []
        whose = f" for {participant}" if participant else ""

        def again(*more: str) -> Action:
            return lambda: self.play([*arguments, *more], participant)

        def ended(error: ChoicelabError | None) -> None:
            computer = {"Check this computer": lambda: self.page_wanted.emit("This computer")}
            if isinstance(error, UnfitRigError):
                self.warn(error.plain, computer | {f"Start anyway{whose}": again("--force")})
            elif began and sidecar(began[0]).get("ended") == "completed":
                self.tell("The session is complete, and saved.")
            elif began and participant:
                cause = error.plain if error else "The session was ended early."
                saved = "" if "saved" in cause else " Every finished trial is saved."
                self.warn(cause + saved, {f"Resume{whose}": again()})
            elif error:
                self.warn(error.plain, computer | {f"Try again{whose}": again()})

        self.start("session", arguments, ended, lambda event: began.append(Path(event["path"])))
