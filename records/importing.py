"""Writing other people's data as sessions. A task's importer reads its own formats."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .format import Format
from .schema import participant_id
from .writer import Identity, check_free, write_session


@dataclass(frozen=True)
class Imported:
    """One session. `rows` lack only the columns that identify it and number its trials."""

    participant: str
    rows: list[dict[str, object]]
    content: object  # what was played and answered: the same for a session given twice, which is then counted once
    settings: Settings | None = None


Importer = Callable[[Format, Path, str | None], list[Imported]]  # (task, file, the participant if the user named one)


def import_files(
    task: Format, importer: Importer, files: Sequence[Path], out: Path, participant: str | None = None
) -> list[Path]:
    """Convert all of the files or, at any fault, none."""
    planned: dict[str, tuple[Identity, Imported]] = {}
    for path in files:
        sessions = importer(task, path, participant)
        if not sessions:
            raise ChoicelabError(f"{path} holds no trials.")
        for session in sessions:
            name = participant_id(session.participant)
            session_id = "id-" + hashlib.sha256(repr((task.name, name, session.content)).encode()).hexdigest()[:12]
            number = 1 + sum(identity.participant == name for identity, _ in planned.values())
            planned.setdefault(session_id, (Identity(name, task.name, number, "imported", None, session_id), session))
    identities = [identity for identity, _ in planned.values()]
    if taken := [identity.path(out) for identity in identities if identity.path(out).exists()]:
        raise ChoicelabError(f"{taken[0]} exists. Import all of a participant's files together, into an empty folder.")
    check_free(out, identities)

    written, sources = [], [path.name for path in files]
    for identity, session in planned.values():
        constant = identity.columns | {"practice": 0}
        rows = [task.row.of(constant | row | {"trial": number}) for number, row in enumerate(session.rows, 1)]
        written.append(write_session(out, task, identity, session.settings, rows, sources=sources))
    return written
