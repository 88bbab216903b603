"""The authors' published files."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, cast

from pydantic import BaseModel, Field

from ...records.format import Format
from ...records.importing import Imported
from ...records.schema import Flag, Seconds
from ...records.tables import read_table
from ...stimuli.canoe import CanoeSettings
from ...stimuli.errors import ChoicelabError

_FIRST_FRAME_S = 0.02


class _Published(BaseModel):
    participant: Annotated[int, Field(ge=0)]
    block: Annotated[int, Field(ge=1)]
    rt: Annotated[float, Field(ge=0, le=15.1)]
    duration: Seconds
    coins: int
    condition: Annotated[int, Field(ge=1, le=2)]
    correct: Flag
    position: Annotated[float, Field(ge=-500, le=500)]

    @property
    def named(self) -> str:
        return "easy" if self.condition == 1 else "hard"


def _session(name: str, trials: list[_Published], settings: CanoeSettings) -> Imported:
    """The file's durations omit a timeout's wait and are 1 s too long in B, so they are worked out again."""
    rows, content, design = [], [], settings.design
    for trial in trials:
        rt = trial.rt or settings.deadline_s
        duration = rt + settings.fixed_s + settings.stakes(trial.named).error_wait_s * (1 - trial.correct)
        ended_by = "timeout" if trial.rt == 0 else "flag" if abs(trial.position) >= settings.flag_px else "key"
        rows.append(
            {"block": trial.block, "condition": trial.named, "correct": trial.correct, "rt": rt, "ended_by": ended_by}
            | {"anticipated": int(rt < _FIRST_FRAME_S), "position": trial.position, "coins": trial.coins}
            | {"duration": duration, "design": design}
        )
        content.append((None, trial.position, round(duration, 4)))
    return Imported(name, rows, content, settings)


def read_published(task: Format, path: Path, participant: str | None) -> list[Imported]:
    table = read_table(path, list(_Published.model_fields), headerless=True)
    if table is None:
        raise ChoicelabError(f"{path} should have the eight columns {', '.join(_Published.model_fields)}.")
    settings, people = cast(CanoeSettings, task.load_settings()), defaultdict(list)
    for row, trial in enumerate(table.records(_Published)):
        stake, earlier = settings.stakes(trial.named).gain, people[str(trial.participant)]
        if trial.coins != (stake if trial.correct else -stake):
            raise table.fault(
                row, f"{trial.coins} coins do not fit its condition and outcome. Are the columns in order?"
            )
        if earlier and trial.block < earlier[-1].block:
            raise table.fault(row, "the blocks are out of order, and the file has no trial numbers to sort them by.")
        earlier.append(trial)
    if participant and len(people) > 1:
        raise ChoicelabError(f"{path} holds {len(people)} participants, so --participant cannot name them.")
    return [_session(participant or name, trials, settings) for name, trials in people.items()]
