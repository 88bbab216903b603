"""A session on disk: each row is validated, appended and synced, and one run at a time may write."""

import csv
import io
import json
import os
import platform
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import filelock

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .format import Format
from .schema import FORMAT_VERSION, TASK_NAME, Row, columns
from .session_csv import overflow_of, stored_rows

_RESERVE_BYTES = 256_000
_NAME = re.compile(rf"sub-(?P<participant>.+)_ses-(?P<session>\d+)_task-(?P<task>{TASK_NAME})(_acq-\w+)?_beh\.csv")


def new_seed() -> int:
    """Short enough for a spreadsheet to keep every digit."""
    return secrets.randbelow(10**9)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@cache
def software() -> dict[str, str]:
    packages = ("choicelab", "psychopy-lib", "psychtoolbox", "numpy", "numba", "pandas", "scipy", "statsmodels")
    return {"python": platform.python_version(), "system": platform.platform()} | {p: version(p) for p in packages}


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


def sessions_in(folder: Path) -> dict[Path, SessionName]:
    """Each session file of any task, with what its name says."""
    found = {path: _NAME.fullmatch(path.name) for path in sorted(folder.glob("*.csv"))}
    return {
        p: SessionName(name["participant"], int(name["session"]), name["task"]) for p, name in found.items() if name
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
        return json.loads(path.with_suffix(".json").read_bytes())
    return {}


def replace_file(path: Path, content: bytes) -> None:
    """After a crash the file is either the old one or the new."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        _append(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _append(path: Path, content: bytes) -> None:
    with path.open("ab", buffering=0) as file:
        start = file.tell()
        try:
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(start)
            raise


class SessionFile:
    """Opens a new session or, with `resume`, an existing one, whose finished trials are then in `rows`."""

    def __init__(
        self, folder: Path, task: Format, identity: Identity, settings: Settings | None, resume: bool = False
    ) -> None:
        self.path, self.task, self.identity, self.resume = identity.path(folder), task, identity, resume
        self.names = list(columns(task.row))
        self.header = (",".join(self.names) + "\n").encode()
        self.rows: list[Row] = []
        self.lines: list[bytes] = []
        self.saved, self.stamp = 0, (0, 0)  # the lines in the CSV, and its size and time when we last wrote it
        self.reserve = self.path.with_name(f".{self.path.stem}.reserve")
        self.about: dict = {"format_version": FORMAT_VERSION, **asdict(identity), "runs": []}
        self.about["settings"] = settings and settings.model_dump(exclude_none=True, exclude={"rig"})
        self.lock = filelock.FileLock(self.path.with_name(f".{self.path.stem}.lock"), timeout=0)

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except filelock.Timeout:
            raise ChoicelabError(f"Another run is writing {self.path}. Close that one first.") from None
        try:
            if self.resume:
                self.rows, self.about = stored_rows(self.path, self.task), sidecar(self.path) or self.about
                self.lines = self._lines(self.rows)
            else:
                check_free(self.path.parent, [self.identity])
            self.about["runs"].append({"started_at": now(), "software": software()})
            if self.task.file:
                self.about["runs"][-1]["task_file"] = self.task.file.record
            self.note(ended="interrupted")
            self._save()
        except BaseException:
            self.lock.release()
            raise
        return self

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

    def _lines(self, rows: Iterable[Row]) -> list[bytes]:
        lines, cells, text = [], itemgetter(*self.names), io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for row in rows:
            writer.writerow([round(cell, 7) if type(cell) is float else cell for cell in cells(vars(row))])
            lines.append(text.getvalue().encode())
            text.truncate(text.seek(0))
        return lines

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _save(self) -> None:
        """Append to the CSV if it is as we left it. Otherwise write it whole, or failing that the overflow file."""
        try:
            if self.path.exists() and self._stamp() == self.stamp:
                try:
                    _append(self.path, b"".join(self.lines[self.saved :]))
                finally:
                    self.stamp = self._stamp()
            else:
                replace_file(self.path, self.header + b"".join(self.lines))
            self.stamp, self.saved = self._stamp(), len(self.lines)
            overflow_of(self.path).unlink(missing_ok=True)
        except PermissionError:
            replace_file(overflow_of(self.path), self.header + b"".join(self.lines))

    def hold_reserve(self) -> None:
        """Set disk space aside, so that the trial that finds the disk full can still be saved."""
        replace_file(self.reserve, os.urandom(_RESERVE_BYTES))

    def append(self, *rows: Row) -> None:
        self.lines += self._lines(rows)
        try:
            self._save()
        except OSError as error:
            self.reserve.unlink(missing_ok=True)
            with suppress(OSError):
                self._save()
            raise ChoicelabError(
                f"{self.path.parent} cannot be written to ({error.strerror}). {self.saved} of {len(self.lines)} "
                "finished trials are saved. Free some space or reconnect the drive, then run again with --resume."
            ) from None


def write_session(
    folder: Path, task: Format, identity: Identity, settings: Settings | None, rows: Iterable[Row], **facts: object
) -> Path:
    with SessionFile(folder, task, identity, settings) as file:
        file.append(*rows)
        file.note(ended="completed", **facts)
    return file.path
