"""What people did."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..output.blocks import Block, Heading
from ..output.charts import Chart, Panel, mean_line
from ..study import Study


def curve_panels(
    outcomes: Mapping[str, str], colours: Mapping[str, str], data: pd.DataFrame, predicted: pd.DataFrame | None = None
) -> list[Panel]:
    """Each outcome by block and condition, with any `predicted` trials dashed."""
    panels = []
    for outcome, title in outcomes.items():
        lines = [mean_line(own, "block", outcome, name, colours[name]) for name, own in data.groupby("condition")]
        if predicted is not None:
            groups = predicted.groupby("condition")
            lines += [
                mean_line(own, "block", outcome, f"{name}, models", colours.get(name), "dashed") for name, own in groups
            ]
        panels.append(Panel(lines, "Block", title))
    return panels


def learning_curves(study: Study) -> Iterator[Block]:
    yield Heading("Learning curves")
    yield Chart("learning", "Means ±1 SE.", curve_panels(study.task.outcomes, study.colours, study.usable))


def curves_by_group(study: Study) -> Iterator[Block]:
    if not (column := study.grouping):
        return
    panels = []
    for condition, own in study.usable.groupby("condition"):
        # Blocks are numbered on across sessions, and visits should lie over each other.
        own = own.assign(block=own["block"] - own.groupby(["participant", column])["block"].transform("min") + 1)
        for outcome, title in study.task.outcomes.items():
            lines = [
                mean_line(part, "block", outcome, study.group_names[level], study.group_colours[level])
                for level, part in own.groupby(column)
            ]
            panels.append(Panel(lines, "Block", title, str(condition)))
    yield Heading(f"Behaviour by {column.replace('_', ' ')}")
    yield Chart("groups", "Means ±1 SE.", panels, columns=max(len(study.task.outcomes), 2))
