"""Mixed-effects regressions across participants, and GEE for accuracy."""

import warnings

import numpy as np
import pandas as pd

from ..stimuli.clicks import snr
from ..stimuli.errors import ChoicelabError
from .clicks_problem import usable

COLUMNS = ["task", "outcome", "term", "estimate", "se", "df", "p", "n_trials", "method"]
_FEWEST_FOR_MIXED = 3


def since_swap(trials: pd.DataFrame) -> pd.Series:
    """Seconds from the last swap to the sound's end; NaN where there was none or none was recorded."""
    return trials["duration"] - trials["swap_times"].map(
        lambda t: t[-1] if len(t) else np.nan, na_action="ignore"
    ).astype(float)


def variables(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that regressions use, with the derived columns that formulas may name."""
    if trials["task"].iloc[0] != "clicks":
        trials = trials[(trials["ended_by"] != "timeout") & (trials["clock_fault"] != 1)]
        return trials.assign(threshold=trials["position"].abs(), hard=(trials["condition"] == "hard") * 1)
    trials = usable(trials)
    high, low = trials["rate_high"], trials["rate_low"]
    lead = (trials["right_clicks"].map(len) - trials["left_clicks"].map(len)).abs()
    steady = since_swap(trials).fillna(trials["duration"]).where(trials["swap_times"].notna())
    doublings = np.log2(steady.clip(lower=0.05))  # accuracy recovers quickly after a swap, and then levels off
    return trials.assign(since_swap=steady, log_since_swap=doublings, snr=snr(high, low), click_difference=lead)


def _default_terms(data: pd.DataFrame) -> str:
    def varies(name: str) -> bool:
        return data[name].notna().all() and data[name].nunique() > 1

    if data["task"].iloc[0] != "clicks":
        return " * ".join(filter(varies, ["block", "hard"])) or "1"
    swapped = (data["since_swap"] < data["duration"]).any()
    return (
        " + ".join(
            filter(varies, ["duration", "log_since_swap" if swapped else "click_difference", "snr", "hazard_rate"])
        )
        or "1"
    )


def _varying(design: np.ndarray, people: np.ndarray) -> list[int]:
    """The columns that a participant's own trials can tell apart, and that can therefore vary by participant."""
    parts, chosen = [design[people == person] for person in np.unique(people)], []
    for column in range(design.shape[1]):
        if np.mean([np.linalg.matrix_rank(part[:, [*chosen, column]]) > len(chosen) for part in parts]) > 0.5:
            chosen.append(column)
    return chosen


def _mixed(y: np.ndarray, design: np.ndarray, people: np.ndarray, random: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Estimates and standard errors by REML, profiled over a Cholesky factor of the random effects as in lme4.

    statsmodels' MixedLM inverts the covariance itself, and so reports convergence far from a singular optimum.
    """
    from scipy.optimize import minimize

    (n, p), q = design.shape, len(random)
    basis, back = np.linalg.qr(design)
    scaled = np.column_stack([np.linalg.qr(design[:, random])[0] * n**0.5, basis, y / y.std()])
    cross = np.array([scaled[people == person].T @ scaled[people == person] for person in np.unique(people)])

    def profile(theta: np.ndarray) -> tuple[float, np.ndarray]:
        factor = np.zeros((q, q))
        factor[np.tril_indices(q)] = theta
        root = np.linalg.cholesky(factor.T @ cross[:, :q, :q] @ factor + np.eye(q))
        explained = np.linalg.solve(root, factor.T @ cross[:, :q, q:]).reshape(-1, p + 1)
        rest = np.linalg.cholesky(cross[:, q:, q:].sum(axis=0) - explained.T @ explained)
        logs = np.log(np.diag(rest))
        return 2 * (np.log(root.diagonal(0, 1, 2)).sum() + logs[:p].sum() + (n - p) * logs[p]), rest

    starts = [size * np.eye(q)[np.tril_indices(q)] for size in (0.1, 0.7)]
    best = min((minimize(lambda x: profile(x)[0], start, jac="3-point") for start in starts), key=lambda run: run.fun)
    rest = profile(best.x)[1]
    inverse = np.linalg.inv(rest[:p, :p].T @ back) * y.std()
    return inverse @ rest[p, :p], np.linalg.norm(inverse, axis=1) * rest[p, p] / (n - p) ** 0.5


def regression(data: pd.DataFrame, formula: str, as_published: bool = False) -> pd.DataFrame:
    """One outcome on the rows of `variables`. A 0/1 outcome gets a logistic model."""
    import patsy
    from scipy.special import stdtr
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_estimating_equations import GEE
    from statsmodels.genmod.generalized_linear_model import GLM

    data = data.astype(dict.fromkeys(data.select_dtypes("str"), object))
    try:
        outcome, design = patsy.dmatrices(formula, data, return_type="dataframe")
    except patsy.PatsyError as error:
        raise ChoicelabError(f"The formula {formula!r} cannot be used: {error.message}.") from None
    if outcome.shape[1] != 1 or len(design) <= design.shape[1] or np.linalg.matrix_rank(design) < design.shape[1]:
        raise ChoicelabError(f"{formula!r} needs a numeric outcome, and terms that vary apart from each other.")
    y, people = outcome.to_numpy()[:, 0], pd.factorize(data.loc[design.index, "participant"])[0]
    binary, count = set(y) <= {0, 1}, people.max() + 1
    if np.ptp(y) == 0:
        raise ChoicelabError(f"{outcome.columns[0]} is the same on every trial, so it cannot be regressed.")
    within = _varying(design.to_numpy(), people)
    between = (design.groupby(people).nunique().max() == 1).sum()
    df = np.full(design.shape[1], max(count - max(between, 1), 1), dtype=float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # perfect accuracy in a cell shows as a huge standard error
        if count < _FEWEST_FOR_MIXED:
            fitted = GLM(y, design.to_numpy(), Binomial() if binary else Gaussian()).fit()
            estimate, se, method = fitted.params, fitted.bse, "trials as independent: describes only these people"
            df[:] = len(y) - len(df)
        elif binary:
            fitted = GEE(y, design.to_numpy(), people, family=Binomial()).fit(cov_type="bias_reduced")
            estimate, se, method = fitted.params, fitted.bse, "logistic GEE, bias-reduced errors"
        else:
            random = [i for i in within if not as_published or design.columns[i] in ("Intercept", "block")]
            df[[i for i in within if i not in random]] = len(y) - count * len(random) - len(within) + len(random)
            estimate, se = _mixed(y, design.to_numpy(), people, random)
            method = "mixed, by participant: " + " + ".join(design.columns[random]).replace("Intercept", "1")
    table = {
        "task": data["task"].iloc[0],
        "outcome": outcome.columns[0],
        "term": design.columns.str.replace("Intercept", "intercept"),
    }
    table |= {"estimate": estimate, "se": se, "df": df, "p": 2 * stdtr(df, -np.abs(estimate / se))}
    return pd.DataFrame(table | {"n_trials": len(y), "method": method})


def regress(trials: pd.DataFrame, formula: str | None = None, as_published: bool = False) -> pd.DataFrame:
    """regressions.csv for one task. `formula` is a right-hand side for the usual outcomes, or a whole formula.

    `attrs["notes"]` says which of the default regressions the data cannot support.
    """
    data, tables, notes = variables(pd.DataFrame(trials)), [], []
    outcomes = ["correct"] if trials["task"].iloc[0] == "clicks" else ["threshold", "rt", "correct"]
    whole = bool(formula) and bool(str(formula).rpartition("~")[0].strip())
    for outcome in [] if data.empty else [""] if whole else outcomes:
        terms = formula.lstrip("~ ") if formula else _default_terms(data)
        try:
            tables.append(regression(data, terms if whole else f"{outcome} ~ {terms}", as_published))
        except (ChoicelabError, np.linalg.LinAlgError) as error:
            if formula:
                raise ChoicelabError(str(error)) from None
            notes.append(f"No regression of {outcome}: {error}")
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    table.attrs["notes"] = notes
    return table
