"""`analyze`: every table, and the report that explains them."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...analysis.catalogue import find_task
from ..fitting import fit, in_order
from ..options import Options
from ..page import Page
from ..regressions import regress
from ..results import write_fits, write_table
from . import canoe, clicks, common


def analyze(trials: pd.DataFrame, out: Path | str, *, formula: str | None = None, **choices: Any) -> list[str]:
    """Write report.html, its figures and the result tables, and return the findings. `choices` are those of `fit`."""
    out, options, notes = Path(out), Options(**choices), trials.attrs.get("notes", [])
    by_task = {str(task): part for task, part in in_order(trials).groupby("task")}
    # Regressions come first: a mistyped formula should not cost the wait for the fits.
    regressions = {task: regress(part, formula, options.as_published) for task, part in by_task.items()}
    page, studies = Page(" and ".join(find_task(task).title for task in by_task), out), []
    for task, part in by_task.items():
        study = common.Study(task, part, options, fit(part, **choices), regressions[task], page)
        studies.append(study)
        found = len(page.findings)
        page.part(find_task(task).title if len(by_task) > 1 else "The evidence")
        common.participants(study, notes)
        (clicks if task == "clicks" else canoe).write(study)
        if study.fits.empty:
            page.findings.append(f"No model was fitted. {study.notes[0] if study.notes else ''}")
        if len(by_task) > 1:
            page.findings[found] = f"{find_task(task).title}. {page.findings[found]}"
    write_fits(out, pd.concat([study.fits for study in studies], ignore_index=True))
    write_table(out / "regressions.csv", pd.concat(regressions.values()))
    page.save()
    return page.findings
