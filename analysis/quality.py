"""Who took part, and what might be wrong with their data. It flags people and drops none."""

import pandas as pd
from scipy.special import bdtrc

from .catalogue import find_task

_FLAGGED_SHARE = 0.1
_ONE_KEY_SHARE = 0.9


def _easy(trials: pd.DataFrame) -> pd.Series:
    """Outcomes where chance is a bad sign: the canoe's easy trials, and all answered clicks trials."""
    easy = trials["condition"] == "easy" if trials["task"].iloc[0] != "clicks" else trials["ended_by"] == "key"
    return trials.loc[easy, "correct"].dropna()


def quality(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant of one task. Fault columns count trials, and appear only where they were recorded."""
    rows, faults = [], find_task(trials["task"].iloc[0]).row.FAULTS
    for participant, own in trials.groupby("participant"):
        counts = {"timeouts": (own["ended_by"] == "timeout").sum()}
        counts |= {"too_early": (own["ended_by"] == "early").sum()} if own["task"].iloc[0] == "clicks" else {}
        counts |= {name: (own[name] > 0).sum() for name in faults if name in trials and trials[name].notna().any()}
        flags = [
            faults.get(name, name.replace("_", " ")) for name, n in counts.items() if n > _FLAGGED_SHARE * len(own)
        ]
        keyed, easy = own.loc[own["ended_by"] == "key", "choice"].dropna(), _easy(own)
        if len(keyed) >= 20 and keyed.value_counts(normalize=True).max() > _ONE_KEY_SHARE:
            flags.append("one key")
        if len(easy) >= 20 and bdtrc(easy.sum() - 1, len(easy), 0.5) > 0.05:
            flags.append("at chance")
        if own["interrupted"].any():
            flags.append("interrupted")
        sizes = {"sessions": own["session_id"].nunique(), "trials": len(own), "accuracy": own["correct"].mean()}
        resumed = {"resumed": (own["gap_before"] == "resume").sum()}
        rows.append({"participant": participant} | sizes | counts | resumed | {"flags": ", ".join(flags)})
    return pd.DataFrame(rows)
