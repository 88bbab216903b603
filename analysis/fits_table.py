"""The table of fits in its two forms: a row a fit with its estimates inside, and a row an estimate."""

import pandas as pd

from .inference.hierarchy.effects import Estimate
from .inference.intervals import Interval

_DICTIONARIES = ["estimates", "at_bound", "intervals", "shrunken"]
NESTED = [*_DICTIONARIES, "population"]  # the columns that are not in fits.csv
_SHRUNKEN = ["shrunken", "shrunken_se", "shrunken_low", "shrunken_high"]


def _keys(fits: pd.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in fits]


def parameters(fits: pd.DataFrame) -> pd.DataFrame:
    """parameters.csv: a row an estimate, with its standard error and 95% limits where they were computed.

    `estimate` is the person's own maximum. `shrunken` is their posterior mean in the hierarchy, if there is one.

    >>> parameters(fit(trials)).groupby(["model", "parameter"])["estimate"].mean()  # doctest: +SKIP
    """
    keys, rows = _keys(fits, "task", "participant", "participant_id", "by", "level", "model"), []
    for fit in fits.to_dict("records"):
        for name, value in fit["estimates"].items():
            row = {key: fit[key] for key in keys} | {"parameter": name, "estimate": value}
            row |= {"at_bound": fit["at_bound"].get(name, False), "fixed": name not in fit["at_bound"]}
            row |= fit["intervals"].get(name, Interval())._asdict()
            rows.append(row | dict(zip(_SHRUNKEN, fit["shrunken"].get(name, ()))))
    columns = [*keys, "parameter", "estimate", "at_bound", "fixed", *Interval._fields]
    return pd.DataFrame(rows, columns=[*columns, *_SHRUNKEN] if any(fits["shrunken"]) else columns)


def with_estimates(fits: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """fits.csv and parameters.csv, put together again."""
    keys = _keys(fits, "task", "participant", "level", "model")
    nested = {key: {name: {} for name in _DICTIONARIES} for key in fits[keys].itertuples(index=False, name=None)}
    for row in estimates.to_dict("records"):
        if fit := nested.get(tuple(row[key] for key in keys)):
            name = row["parameter"]
            fit["estimates"][name] = row["estimate"]
            if not row["fixed"]:
                fit["at_bound"][name] = row["at_bound"]
            if pd.notna(row["low"]):
                fit["intervals"][name] = Interval(row["se"], row["low"], row["high"])
            if pd.notna(row.get("shrunken")):
                fit["shrunken"][name] = Estimate(*(row[column] for column in _SHRUNKEN))
    return fits.assign(**{name: [fit[name] for fit in nested.values()] for name in _DICTIONARIES})


def best_fits(fits: pd.DataFrame) -> pd.DataFrame:
    """Each participant's best model by BIC."""
    return fits.loc[fits.groupby(_keys(fits, "task", "participant", "level"))["bic"].idxmin()]
