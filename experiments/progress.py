"""How a session is going, for the live view and the closing summary."""

from pathlib import Path
from statistics import mean, median

from ..records.format import Format
from ..records.schema import INTERRUPTED
from ..records.session_csv import stored_rows
from ..records.writer import sidecar


def progress(path: Path, task: Format) -> dict[str, str]:
    """Labels and values, read from the session's files alone."""
    about, rows = sidecar(path), stored_rows(path, task)
    counted = [row for row in rows if not row.practice and row.ended_by != INTERRUPTED]
    settings = task.stored_settings(about["settings"], path) if about.get("settings") else None
    total = (counted[-1].total or 0) if counted else 0
    lines = {"Trials": f"{len(counted)}, and {sum(row.practice for row in rows)} of practice"}
    if settings and rows and not counted:
        lines["Practice, with any staircase"] = (
            f"{sum(row.ended_by != INTERRUPTED for row in rows)} of {settings.practice_length}"
        )
    if counted:
        lines["Block"] = f"{counted[-1].block} of {settings.blocks if settings else '?'}"
    for condition in sorted({row.condition for row in counted}):
        same = [row for row in counted if row.condition == condition]
        times = [row.rt for row in same if row.ended_by == "key" and row.rt is not None]
        lines[f"Accuracy, {condition}"] = f"{mean(row.correct or 0 for row in same):.0%}" + (
            f" (median response {median(times):.2f} s)" if times else ""
        )
    lines["Timeouts"] = str(sum(row.ended_by == "timeout" for row in counted))
    faults = {label: sum(bool(getattr(row, column)) for row in rows) for column, label in task.row.FAULTS.items()}
    lines["Timing faults"] = ", ".join(f"{n} trial(s) with {label}" for label, n in faults.items() if n) or "none"
    lines["Score"] = str(total)
    if settings:
        lines["Payment due"] = settings.payment(total)
    return lines
