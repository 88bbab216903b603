"""Who took part, and what might be wrong with their data. It flags people and drops none."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from ...stimuli.settings import design_differences
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.words import capital, count, level_names, level_of, listing
from ..study import Study
from ..task import Task

_FLAGGED_SHARE = 0.1
_ONE_KEY_SHARE = 0.9
_FEWEST_TO_JUDGE, _MOST_ATTEMPTS = 20, 2
_MOST_NAMED = 6
_ABSENT = {"withdrew": "Withdrew, and left out", "excluded": "Excluded by the analyst"}
_MODES = {"simulated": " These data are simulated.", "pilot": " These data include pilot sessions."}


def _flags(task: Task, own: pd.DataFrame, counts: dict[str, int]) -> list[str]:
    from scipy.special import bdtrc

    often = [name for name, number in counts.items() if number > _FLAGGED_SHARE * len(own)]
    flags = [task.row.FAULTS.get(name, name.replace("_", " ")) for name in often]
    keyed = own.loc[own["ended_by"] == "key", "choice"].dropna()
    if len(keyed) >= _FEWEST_TO_JUDGE and keyed.value_counts(normalize=True).max() > _ONE_KEY_SHARE:
        flags.append("one key")
    outcomes = own.loc[(task.above_chance or task.usable)(own), "correct"].dropna()
    if len(outcomes) >= _FEWEST_TO_JUDGE and bdtrc(outcomes.sum() - 1, len(outcomes), 0.5) > 0.05:
        flags.append("at chance")
    if own["check_attempts"].max() > _MOST_ATTEMPTS:
        flags.append("slow to understand")
    flags += task.flags(own)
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


def included(study: Study, notes: Sequence[str], absent: Mapping[str, Sequence[str]]) -> Iterator[Block]:
    table, trials = quality(study.task, study.trials), study.trials
    people, sessions = count(len(table), "participant"), count(table["sessions"].sum(), "session")
    sentence = f"The data are {count(len(trials), 'trial')} from {people}, in {sessions}."
    if unusable := (~study.task.usable(trials.assign(left_out=0))).sum():
        sentence += f" Of these trials, {unusable:,} ({unusable / len(trials):.1%}) could not be used."
    if (column := study.grouping) and trials.groupby("participant")[column].nunique().max() == 1:
        sizes = trials.groupby(column)["participant"].nunique()
        sizes = [f"{size} in {level_of(column, level_names(trials[column])[level])}" for level, size in sizes.items()]
        sentence += f" There were {listing(sizes)}."
    sentence += "".join(text for mode, text in _MODES.items() if mode in set(trials["mode"]))
    if empty := len(table) - study.usable["participant"].nunique():
        sentence += f" {capital(count(empty, 'participant'))} gave no usable trial."
    sentence += "".join(f" {_ABSENT[why]}: {listing(names)}." for why, names in absent.items())
    yield Finding("participants", str(len(table)), sentence, "Who took part?")
    if len(flagged := table[table["flags"] != ""]):
        named = "; ".join(f"{row.participant} ({row.flags})" for row in flagged.head(_MOST_NAMED).itertuples())
        more = f"; and {len(flagged) - _MOST_NAMED} more" if len(flagged) > _MOST_NAMED else ""
        yield Finding(
            "flagged", str(len(flagged)), f"Flagged for data quality, and still included: {named}{more}.", caveat=True
        )
    if marked := trials["left_out"].sum():
        sentence = f"The analyst left out {count(marked, 'trial')} ({marked / len(trials):.1%})."
        yield Finding("left out", str(marked), sentence, caveat=True)
    if len(missing := study.request.missing_rows):
        sentence = (
            f"{capital(count(missing.sum(), 'row'))} had been removed from the sessions of {listing(missing.index)}."
        )
        yield Finding("rows missing", str(missing.sum()), sentence, caveat=True)
    if study.options.pool and trials["design"].nunique() > 1:
        differing = listing(name.replace("_", " ") for name in design_differences(trials["design"].dropna()))
        yield Finding(
            "pooled", str(trials["design"].nunique()), f"Sessions that differ in {differing} were pooled.", caveat=True
        )
    yield Heading("Who and what was included")
    yield Text(f"Practice was left out. {study.task.left_out}")
    yield from map(Text, notes)
    yield Heading("Data quality")
    yield Text(
        "Columns count trials. A participant is flagged for a fault on over 10% of trials, one key on over 90%, over "
        "two attempts at the comprehension check, or accuracy that a binomial test cannot tell from chance where it "
        "should be well above. Use --exclude to leave someone out."
    )
    yield Table(table, "quality")
