"""Canoe trials from the authors' published files, or from any table with the same meaning."""

from typing import Annotated, Literal, cast

from pydantic import BaseModel, Field

from ...records.format import Format
from ...records.importing import Imported, Source
from ...records.schema import Flag
from ...records.tables import Table
from ...stimuli.canoe import CanoeSettings
from ...stimuli.errors import ChoicelabError
from ...stimuli.trial import Side
from ..protocol import Cells

_FIRST_FRAME_S = 0.02
_PUBLISHED = ("participant", "block", "rt", "duration", "coins", "condition", "correct", "position")


class _Theirs(BaseModel):
    """An `rt` of 0 is a timeout."""

    block: Annotated[int, Field(ge=0)]
    rt: Annotated[float, Field(ge=0)]
    condition: Literal["1", "2", "easy", "hard"]
    correct: Flag
    position: float
    coins: int | None = None
    duration: float | None = None
    practice: Flag = 0
    choice: Side | None = None
    steps: Annotated[str, Field(pattern=r"^[LR]+$")] | None = None

    @property
    def named(self) -> str:
        return "easy" if self.condition in ("1", "easy") else "hard"


def _row(trial: _Theirs, settings: CanoeSettings) -> Cells:
    """The published durations omit a timeout's wait and are 1 s too long in B, so they are worked out again."""
    stakes, rt = settings.stakes(trial.named, trial.block), trial.rt or settings.deadline_s
    coins = stakes.gain if trial.correct else -stakes.loss
    if trial.coins not in (None, coins):
        raise ValueError(f"{trial.coins} coins do not fit its condition and outcome. Are the columns in order?")
    if rt > settings.deadline_s + 0.1 or abs(trial.position) > settings.flag_px + 2 * settings.step_px:
        raise ValueError("rt or position is beyond the task's limits. They must be in seconds and task pixels.")
    if trial.steps and len(trial.steps) != settings.n_steps:
        raise ValueError(f"steps should have {settings.n_steps} letters.")
    ended_by = "timeout" if not trial.rt else "flag" if abs(trial.position) >= settings.flag_px else "key"
    cells = trial.model_dump(include={"block", "practice", "correct", "position", "choice", "steps"})
    cells |= {"condition": trial.named, "rt": rt, "ended_by": ended_by, "anticipated": int(rt < _FIRST_FRAME_S)}
    return cells | {"coins": coins, "duration": rt + settings.fixed_s + stakes.error_wait_s * (1 - trial.correct)}


def _check_drift(table: Table, trials: list[_Theirs], settings: CanoeSettings) -> None:
    """Whenever people stop, the distance covered towards the correct side is (2p − 1) times the steps taken."""
    easy = [trial for trial in trials if trial.named == "easy" and trial.rt]
    steps = sum(trial.rt for trial in easy) / settings.step_s
    towards = sum(abs(trial.position) * (2 * trial.correct - 1) for trial in easy) / settings.step_px
    if steps and abs((p := (1 + towards / steps) / 2) - settings.p_easy) > max(0.05, 2.5 / steps**0.5):
        raise ChoicelabError(
            f"In {table.path}, easy steps go the right way with a probability near {p:.2f}, but in task "
            f"{settings.task} it is {settings.p_easy:g}. Is this the other experiment's file? For a design of your "
            "own, give --config."
        )


def _check_order(table: Table, trials: list[_Theirs]) -> None:
    who = zip(
        *(table.column(name) if name in table.names else [""] * len(trials) for name in ("participant", "session"))
    )
    reached: dict[tuple[str, ...], int] = {}
    for at, (session, trial) in enumerate(zip(who, trials)):
        if trial.block < reached.get(session, 0):
            raise table.fault(at, "the blocks are out of order. Sort the rows as they were played.")
        reached[session] = trial.block


def read_published(task: Format, source: Source) -> Imported:
    settings, table = cast(CanoeSettings, source.settings or task.load_settings()), source.read(_Theirs, _PUBLISHED)
    trials, rows, design = table.records(_Theirs), [], settings.design
    for at, trial in enumerate(trials):
        try:
            rows.append(_row(trial, settings) | {"design": design})
        except ValueError as error:
            raise table.fault(at, str(error)) from None
    _check_order(table, trials)
    _check_drift(table, trials, settings)
    content = [(None, row["position"], round(row["duration"], 4)) for row in rows]
    return Imported(table, rows, _Theirs.model_fields, list(content), settings)
