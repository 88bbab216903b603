"""Clicks trials from any table, or from the Brody lab's MATLAB files."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from ...records.format import Format
from ...records.importing import Imported, Source
from ...records.schema import Flag, format_times
from ...records.tables import LARGEST_TABLE_BYTES, Table, column_name
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import check_size
from ...stimuli.trial import Side, side_name
from ..protocol import Cells
from .columns import MOST_CLICKS

_ROUNDING_S = 1e-3
_MATLAB = {"leftbups": "left_clicks", "rightbups": "right_clicks", "t": "duration", "pokedr": "chose_right"}
_MATLAB |= {"correct_dir": "correct_right", "sessid": "session", "hit": "correct"}
Rate = Annotated[float, Field(gt=0)]


class _Theirs(BaseModel):
    """A choice may be given in either way. So may the correct side, or else whether the choice was correct."""

    duration: Annotated[float, Field(gt=0, le=60)]
    left_clicks: str | None
    right_clicks: str | None
    chose_right: Flag | None = None
    choice: Side | None = None
    correct_right: Flag | None = None
    correct_side: Side | None = None
    correct: Flag | None = None
    rt: float | None = None
    block: Annotated[int, Field(ge=0)] = 1
    practice: Flag = 0
    condition: str = "standard"
    rate_high: Rate | None = None
    rate_low: Rate | None = None
    hazard_rate: Annotated[float, Field(ge=0)] | None = None
    swap_times: str | None = None


def _times(text: str | None, duration: float) -> str:
    times = np.sort(np.array((text or "").strip("[]").replace(", ", " ").replace(",", ".").split(), dtype=float))
    if len(times) > MOST_CLICKS or not ((times >= 0) & (times <= duration + _ROUNDING_S)).all():
        raise ValueError(f"a time lies outside the sound, or there are over {MOST_CLICKS:,}")
    return format_times(np.minimum(times, duration))


def _row(trial: _Theirs, swaps_known: bool) -> Cells:
    choice = trial.choice if trial.chose_right is None else side_name(bool(trial.chose_right))
    side = trial.correct_side if trial.correct_right is None else side_name(bool(trial.correct_right))
    if choice and not side and trial.correct is not None:
        side = side_name((choice == "right") == bool(trial.correct))
    if trial.rate_high and trial.rate_low and trial.rate_low >= trial.rate_high:
        raise ValueError("rate_low is not below rate_high")
    cells = trial.model_dump(
        include={"duration", "rt", "block", "practice", "condition", "rate_high", "rate_low", "hazard_rate"}
    )
    cells |= {"choice": choice, "correct_side": side, "correct": int(choice == side) if side else None}
    cells |= {name: _times(getattr(trial, name), trial.duration) for name in ("left_clicks", "right_clicks")}
    swaps = _times(trial.swap_times, trial.duration) if swaps_known or trial.hazard_rate == 0 else None
    return cells | {"swap_times": swaps, "ended_by": "key" if choice else "timeout"}


def _cell(value: object) -> str:
    numbers = np.asarray(value).ravel()
    return " ".join(f"{float(number):.17g}" for number in numbers) if numbers.dtype.kind in "biuf" else str(value)


def _matlab(source: Source) -> Table:
    """With every field that holds one value a trial."""
    from pymatreader import read_mat

    check_size(source.path, LARGEST_TABLE_BYTES)
    try:
        content = read_mat(source.path, variable_names=["rawdata", "data"], ignore_fields=["spike_times"])
    except Exception as error:
        raise ChoicelabError(f"{source.path} cannot be read as a MATLAB file ({error}).") from None
    trials = content.get("rawdata", content.get("data"))
    if isinstance(trials, dict):  # by field, unless there is only one trial
        by_field = all(isinstance(values, list) for values in trials.values())
        trials = [dict(zip(trials, values)) for values in zip(*trials.values())] if by_field else [trials]
    if not (isinstance(trials, list) and trials and isinstance(trials[0], dict)):
        raise ChoicelabError(f"{source.path} holds no struct array named rawdata or data.")
    given = {column_name(theirs) for theirs in source.columns.values()}
    usual = {theirs: ours for theirs, ours in _MATLAB.items() if theirs not in given and ours not in source.columns}
    fields = [
        name
        for name in trials[0]
        if column_name(name) in {*usual, *given} or all(np.isscalar(trial[name]) for trial in trials)
    ]
    names, rows = (
        [usual.get(column_name(f), column_name(f)) for f in fields],
        [[_cell(t[f]) for f in fields] for t in trials],
    )
    return source.translated(Table(source.path, names, rows, list(range(1, len(rows) + 1)), True), _Theirs)


def read_published(task: Format, source: Source) -> Imported:
    if source.settings:
        raise ChoicelabError("--config does not apply to importing this task. Give its rates with --set or --column.")
    table = _matlab(source) if source.path.suffix.lower() == ".mat" else source.read(_Theirs)
    if not {"chose_right", "choice"} & set(table.names):
        raise ChoicelabError(f"{source.path} has no column chose_right or choice. Name yours with --column.")
    rows = []
    for at, trial in enumerate(table.records(_Theirs)):
        try:
            rows.append(_row(trial, "swap_times" in table.names))
        except ValueError as error:
            raise table.fault(at, f"{error}. Times are seconds, apart by spaces, and rates are in Hz.") from None
    return Imported(table, rows, _Theirs.model_fields, [(r["choice"], None, round(r["duration"], 4)) for r in rows])
