"""Who took part, and what might be wrong with their data. It flags people and drops none."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ..output.blocks import Block, Finding, Heading, Table, Text
from ..study import Study
from ..task import Task

_FLAGGED_SHARE = 0.1
_ONE_KEY_SHARE = 0.9
_FEWEST_TO_JUDGE, _MOST_ATTEMPTS = 20, 2
_MODES = {"simulated": " These data are simulated.", "pilot": " These data include pilot sessions."}


def _flags(task: Task, own: pd.DataFrame, counts: dict[str, int]) -> list[str]:
    from scipy.special import bdtrc

    often = [name for name, count in counts.items() if count > _FLAGGED_SHARE * len(own)]
    flags = [task.row.FAULTS.get(name, name.replace("_", " ")) for name in often]
    keyed = own.loc[own["ended_by"] == "key", "choice"].dropna()
    if len(keyed) >= _FEWEST_TO_JUDGE and keyed.value_counts(normalize=True).max() > _ONE_KEY_SHARE:
        flags.append("one key")
    outcomes = own.loc[(task.above_chance or task.usable)(own), "correct"].dropna()
    if len(outcomes) >= _FEWEST_TO_JUDGE and bdtrc(outcomes.sum() - 1, len(outcomes), 0.5) > 0.05:
        flags.append("at chance")
    if own["check_attempts"].max() > _MOST_ATTEMPTS:
        flags.append("slow to understand")
    if own["interrupted"].any():
        flags.append("interrupted")
    return flags


def quality(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant. Fault columns count trials, and appear only where they were recorded."""
    rows, recorded = [], [name for name in task.row.FAULTS if trials[name].notna().any()]
    for participant, own in trials.groupby("participant"):
        counts = {name: (own["ended_by"] == ending).sum() for ending, name in task.row.MISSES.items()}
        counts |= {name: (own[name] > 0).sum() for name in recorded}
        sizes = {
            "sessions": own["session_id"].nunique(),
            "trials": len(own),
            "accuracy": own.loc[own["focus_lost"] != 1, "correct"].mean(),
        }
        rest = {"resumed": (own["gap_before"] == "resume").sum(), "flags": ", ".join(_flags(task, own, counts))}
        rows.append({"participant": participant} | sizes | counts | rest)
    return pd.DataFrame(rows)


def included(study: Study, notes: Sequence[str]) -> Iterator[Block]:
    table = quality(study.task, study.trials)
    sentence = f"{len(table)} participant(s) gave {len(study.trials):,} trials in {table['sessions'].sum()} session(s)."
    sentence += "".join(text for mode, text in _MODES.items() if mode in set(study.trials["mode"]))
    if unusable := len(table) - study.usable["participant"].nunique():
        sentence += f" {unusable} of them gave no usable trial."
    if flagged := (table["flags"] != "").sum():
        sentence += f" {flagged} participant(s) are flagged under data quality, and remain included."
    yield Finding("participants", str(len(table)), sentence)
    yield Heading("Who and what was included")
    yield Text(f"Practice is left out. {study.task.left_out}")
    yield from map(Text, notes)
    yield Heading("Data quality")
    yield Text(
        "Columns count trials. A participant is flagged for a fault on over 10% of trials, one key on over 90%, over "
        "two attempts at the comprehension check, or accuracy that a binomial test cannot tell from chance where it "
        "should be well above. Use --exclude to leave someone out."
    )
    yield Table(table, "quality")
