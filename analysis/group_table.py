"""What the hierarchical fits say of the population: group.csv, and its draws."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from ..stimuli.errors import ChoicelabError
from .inference.hierarchy.effects import Estimate
from .populations import Population

if TYPE_CHECKING:
    from arviz import InferenceData

_COLUMNS = ["task", "model", "parameter", "term", *Estimate._fields, "failed"]


def _populations(fits: pd.DataFrame) -> Iterator[tuple[str, str, Population]]:
    if "population" not in fits:
        raise ChoicelabError("Fits that were read from a folder hold no draws. See its group.csv, or fit again.")
    seen = fits.dropna(subset="population").drop_duplicates(["task", "model"])
    return zip(seen["task"], seen["model"], seen["population"])


def group(fits: pd.DataFrame) -> pd.DataFrame:
    """group.csv: each parameter's population mean, effects and spread, with 95% limits. Empty without a hierarchy.

    >>> group(fit(trials, "linear", effects="discount ~ group")).query("parameter == 'discount'")  # doctest: +SKIP
    """
    rows = [
        (task, model, parameter, term, *estimate, population.fault)
        for task, model, population in _populations(fits)
        for (parameter, term), estimate in population.group.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def draws(fits: pd.DataFrame, model: str) -> "InferenceData":
    """One model's posterior as ArviZ data: each parameter by participant, and PARAMETER_population by term.

    They are independent draws, resampled by their importance, and so make up one chain.

    >>> arviz.summary(draws(fits, "linear"), var_names="discount_population")  # doctest: +SKIP
    """
    try:
        import arviz
    except ImportError:
        raise ChoicelabError("Draws need ArviZ. Run `uv sync --extra arviz`.") from None
    found = [population for _, name, population in _populations(fits) if name == model]
    if len(found) != 1:
        raise ChoicelabError(f"Give the fits of one task, in which {model} was fitted to five people or more.")
    population, drawn = found[0], found[0].draws()
    values, posterior = population.values(drawn), {}
    terms = pd.DataFrame({(name, term): own for name, term, own in population.structure.term_draws(drawn)})
    dims: dict[str, list[str]] = {}
    coords = {"participant": population.labels}
    for j, name in enumerate(p.name for p in population.structure.parameters):
        posterior |= {name: values[None, :, :, j], f"{name}_population": terms[name].to_numpy()[None]}
        dims |= {name: ["participant"], f"{name}_population": [f"{name}_term"]}
        coords[f"{name}_term"] = list(terms[name].columns)
    return arviz.from_dict(posterior=posterior, coords=coords, dims=dims)
