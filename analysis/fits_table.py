"""The table of fits in its two forms: a row a fit with its estimates inside, and a row an estimate."""

import pandas as pd

from .inference.intervals import Interval

NESTED = ["estimates", "at_bound", "intervals"]  # the columns that hold a dictionary, and so are not in fits.csv


def _keys(fits: pd.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in fits]


def parameters(fits: pd.DataFrame) -> pd.DataFrame:
    """parameters.csv: a row an estimate, with its standard error and 95% limits where they were computed.

    >>> parameters(fit(trials)).groupby(["model", "parameter"])["estimate"].mean()  # doctest: +SKIP
    """
    keys, rows = _keys(fits, "task", "participant", "participant_id", "by", "level", "model"), []
    for fit in fits.to_dict("records"):
        for name, value in fit["estimates"].items():
            row = {key: fit[key] for key in keys} | {"parameter": name, "estimate": value}
            row |= {"at_bound": fit["at_bound"].get(name, False), "fixed": name not in fit["at_bound"]}
            rows.append(row | fit["intervals"].get(name, Interval())._asdict())
    return pd.DataFrame(rows, columns=[*keys, "parameter", "estimate", "at_bound", "fixed", *Interval._fields])


def with_estimates(fits: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """fits.csv and parameters.csv, put together again."""
    keys = _keys(fits, "task", "participant", "level", "model")
    nested = {key: {name: {} for name in NESTED} for key in fits[keys].itertuples(index=False, name=None)}
    for row in estimates.to_dict("records"):
        if fit := nested.get(tuple(row[key] for key in keys)):
            name = row["parameter"]
            fit["estimates"][name] = row["estimate"]
            if not row["fixed"]:
                fit["at_bound"][name] = row["at_bound"]
            if pd.notna(row["low"]):
                fit["intervals"][name] = Interval(row["se"], row["low"], row["high"])
    return fits.assign(**{name: [fit[name] for fit in nested.values()] for name in NESTED})


def best_fits(fits: pd.DataFrame) -> pd.DataFrame:
    """Each participant's best model by BIC."""
    return fits.loc[fits.groupby(_keys(fits, "task", "participant", "level"))["bic"].idxmin()]
