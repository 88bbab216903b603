"""A session on disk: each row is validated, appended and synced, and one run at a time may write."""

import csv
import io
import json
import os
import platform
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import filelock

from ..stimuli.errors import RESUME, ChoicelabError
from ..stimuli.settings import Settings
from .format import Format
from .schema import FORMAT_VERSION, LAST, TASK_NAME, Row, columns
from .session_csv import Additions, additions, overflow_of, stored_rows

_RESERVE_BYTES = 256_000
_NAME = re.compile(rf"sub-(?P<participant>.+)_ses-(?P<session>\d+)_task-(?P<task>{TASK_NAME})(_acq-(?P<mode>\w+))?_beh")


def new_seed() -> int:
    """Short enough for a spreadsheet to keep every digit."""
    return secrets.randbelow(10**9)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@cache
def software() -> dict[str, str]:
    packages = ("choicelab", "psychopy-lib", "psychtoolbox", "numpy", "numba", "pandas", "scipy", "statsmodels")
    found = {"python": platform.python_version(), "system": platform.platform()}
    for package in packages:
        with suppress(PackageNotFoundError):  # PsychoPy is absent where only the analysis is installed
            found[package] = version(package)
    return found


@dataclass(frozen=True)
class Identity:
    participant: str
    task: str
    session: int = 1
    mode: str = "real"
    seed: int | None = field(default_factory=new_seed)
    session_id: str = field(default_factory=lambda: f"id-{secrets.token_hex(6)}")

    def path(self, folder: Path) -> Path:
        kind = f"_acq-{self.mode}" if self.mode in ("pilot", "simulated") else ""
        return folder / f"sub-{self.participant}_ses-{self.session}_task-{self.task}{kind}_beh.csv"

    @property
    def columns(self) -> dict[str, object]:
        return {**vars(self), "participant": f"sub-{self.participant}"}


class SessionName(NamedTuple):
    participant: str
    session: int
    task: str
    mode: str  # real also stands for imported


def sessions_in(folder: Path) -> dict[Path, SessionName]:
    """Each session file of any task, with what its name says."""
    return sessions_among(sorted(folder.glob("*.csv")))


def sessions_among(paths: Iterable[Path]) -> dict[Path, SessionName]:
    found = {path: _NAME.fullmatch(path.stem) for path in paths}
    return {
        p: SessionName(name["participant"], int(name["session"]), name["task"], name["mode"] or "real")
        for p, name in found.items()
        if name
    }


def check_free(folder: Path, identities: Sequence[Identity]) -> None:
    """Refuse a new session that would take the place of any file, or whose ID could be mistaken for another's."""
    taken = {name.participant for name in sessions_in(folder).values()}
    for identity in identities:
        ours = identity.participant
        if others := [name for name in taken if name != ours and name.lower() == ours.lower()]:
            raise ChoicelabError(
                f"The ID {ours!r} differs from the existing {others[0]!r} only in letter case. Type it the same way, "
                "or choose another."
            )
        if identity.path(folder).exists():
            raise ChoicelabError(
                f"{identity.path(folder)} exists and is never overwritten. Use another participant ID or --session, "
                "or --resume to carry on with it."
            )


def sidecar(path: Path) -> dict:
    """A session's JSON; empty if it is lost or damaged."""
    with suppress(OSError, ValueError):
        about = json.loads(path.with_suffix(".json").read_bytes())
        return about if isinstance(about, dict) else {}
    return {}


def _lock_of(path: Path, timeout: float) -> filelock.BaseFileLock:
    return filelock.FileLock(path.with_name(f".{path.stem}.lock"), timeout=timeout)


def is_running(path: Path) -> bool:
    """Whether some program is writing this session."""
    if sidecar(path).get("ended") != "interrupted":
        return False
    try:
        with _lock_of(path, 0):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # nobody can write in this folder
        return False


def replace_file(path: Path, content: bytes) -> None:
    """After a crash the file is either the old one or the new."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        _append(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where that leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # network drives cannot do it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _append(path: Path, content: bytes) -> None:
    with path.open("ab", buffering=0) as file:
        start = file.tell()
        try:
            while content:
                content = content[file.write(content) :]
            _flush_to_disk(file.fileno())
        except OSError:
            file.truncate(start)
            raise


class SessionFile:
    """Opens a new session or, with `resume`, an existing one, whose finished trials are then the first of `rows`."""

    def __init__(
        self,
        folder: Path,
        task: Format,
        identity: Identity,
        settings: Settings | None,
        resume: bool = False,
        reserving: bool = False,
        added: Additions | None = None,
    ) -> None:
        self.reserving = reserving
        self.path, self.task, self.identity, self.resume = identity.path(folder), task, identity, resume
        self.rows: list[Row] = []
        self.added = added or Additions([], {}, False)
        self.saved, self.stamp = 0, (0, 0)  # the rows in the CSV, and its size and time when we last wrote it
        self.reserve = self.path.with_name(f".{self.path.stem}.reserve")
        self.about: dict = {"format_version": FORMAT_VERSION, **asdict(identity), "runs": []}
        self.about["settings"] = settings and settings.model_dump(exclude_none=True, exclude={"rig"})
        self.lock = _lock_of(self.path, timeout=0.5)  # `is_running` holds it for an instant

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise ChoicelabError(f"Another run is writing {self.path}. Close that one first.") from None
        try:
            if self.resume:
                self.rows, self.about = stored_rows(self.path, self.task), sidecar(self.path) or self.about
                self.about["format_version"] = FORMAT_VERSION
            else:
                check_free(self.path.parent, [self.identity])
            self.about["runs"].append({"started_at": now(), "software": software()})
            if self.task.file:
                self.about["runs"][-1]["task_file"] = self.task.file.record
            self._begin()
        except BaseException:
            self.lock.release()
            raise
        return self

    def _begin(self) -> None:
        try:
            if self.reserving:  # so that the trial that finds the disk full can still be saved
                replace_file(self.reserve, os.urandom(_RESERVE_BYTES))
            self.note(ended="interrupted")
            self._save()
        except OSError:
            # What is left of a session that never began would block its ID.
            for own in [self.reserve] if self.resume else [self.reserve, self.path, self.path.with_suffix(".json")]:
                own.unlink(missing_ok=True)
            raise

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with suppress(OSError):
            self.reserve.unlink(missing_ok=True)
            self._save()
            self.note(ended_at=now(), **({"error": str(error)} if error else {}))
        self.lock.release()
        if self.about["ended"] == "completed":
            with suppress(OSError):
                Path(self.lock.lock_file).unlink()

    def note(self, **facts: object) -> None:
        """Record facts about this run in the JSON file."""
        self.about["runs"][-1].update(facts)
        self.about["ended"] = self.about["runs"][-1]["ended"]
        # On Windows a reader can hold the file for a moment. The next note saves these facts too.
        with suppress(PermissionError):
            replace_file(self.path.with_suffix(".json"), json.dumps(self.about, indent=1).encode())

    def recalled(self, name: str) -> list | dict | None:
        """What the latest run to note this fact said of it."""
        return next((run[name] for run in reversed(self.about["runs"]) if name in run), None)

    def _lines(self, rows: Iterable[Row], header: bool = False) -> bytes:
        """Added columns come before the long ones, since a torn row is known by its last cell."""
        names, text, headings = list(columns(self.task.row)), io.StringIO(), self.added.headings
        writer, split, blank = csv.writer(text, lineterminator="\n"), -len(LAST), [""] * len(headings)
        if header:
            writer.writerow(names[:split] + headings + names[split:])
        for row in rows:
            cells = [round(cell, 7) if type(cell) is float else cell for cell in map(vars(row).get, names)]
            writer.writerow(cells[:split] + self.added.cells.get(row.trial, blank) + cells[split:])
        return text.getvalue().encode()

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _keep_additions(self) -> None:
        """Added columns stay in the file. If it holds anything else of a person's, a copy is kept beside it."""
        with suppress(ChoicelabError):
            self.added = additions(self.path, self.task)
            if not self.added.titled:
                return
        copies = (self.path.with_suffix(f".edited-{number}.bak") for number in count(1))
        shutil.copyfile(
            self.path, next(c for c in copies if not c.exists() or c.read_bytes() == self.path.read_bytes())
        )

    def _save(self) -> None:
        """Append to the CSV if it is as we left it. Otherwise write it whole, or failing that the overflow file."""
        try:
            if self.path.exists() and self._stamp() == self.stamp:
                try:
                    _append(self.path, self._lines(self.rows[self.saved :]))
                finally:
                    self.stamp = self._stamp()
            else:
                if self.path.exists():
                    self._keep_additions()
                replace_file(self.path, self._lines(self.rows, header=True))
            self.stamp, self.saved = self._stamp(), len(self.rows)
            overflow_of(self.path).unlink(missing_ok=True)
        except PermissionError:
            replace_file(overflow_of(self.path), self._lines(self.rows, header=True))

    def append(self, *rows: Row) -> None:
        self.rows += rows
        try:
            self._save()
        except OSError as error:
            self.reserve.unlink(missing_ok=True)
            with suppress(OSError):
                self._save()
            raise ChoicelabError(
                f"{self.path.parent} cannot be written to ({error.strerror}). {self.saved} of {len(self.rows)} "
                "finished trials are saved. Free some space or reconnect the drive.",
                RESUME,
            ) from None


def write_session(
    folder: Path, task: Format, identity: Identity, settings: Settings | None, rows: Iterable[Row], **facts: object
) -> Path:
    with SessionFile(folder, task, identity, settings) as file:
        file.append(*rows)
        file.note(ended="completed", **facts)
    return file.path
