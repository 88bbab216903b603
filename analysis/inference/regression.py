"""Mixed-effects regressions across participants, and GEE for accuracy."""

import re
import warnings
from collections.abc import Callable, Collection
from typing import TypeVar

import numpy as np
import pandas as pd

from ...stimuli.errors import ChoicelabError

FEWEST_FOR_MIXED = 3
_BOUNDLESS_LOG_ODDS = 100  # a standard error that shows the outcomes to be separated
PROPORTIONS = "; in proportions, since some kinds of trial never vary in outcome"
INDEPENDENT = "with trials as independent, which describes only these people"
Frames = TypeVar("Frames")


def _varying(design: np.ndarray, people: np.ndarray) -> list[int]:
    """The columns that some participant's own trials can tell apart, and that can therefore vary by participant.

    One group's own slope is such a column, however small the group.
    """
    # Each person's triangular factor has the ranks of their trials, in a few rows.
    parts, chosen = [np.asarray(np.linalg.qr(design[people == person], "r")) for person in np.unique(people)], []
    ranks = np.zeros(len(parts))
    for column in range(design.shape[1]):
        with_it = np.array([np.linalg.matrix_rank(part[:, [*chosen, column]], rtol=1e-9) for part in parts])
        if (with_it > ranks).any():
            chosen, ranks = [*chosen, column], with_it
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


def _bias_reduced_errors(
    design: np.ndarray, weights: np.ndarray, residuals: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """Mancl and DeRouen's, for a GEE with independent working correlation: Σ dd′, with d = (ΣA − A)⁻¹·score a person.

    statsmodels gets the same from a trials × trials matrix for each person.
    """
    rows = pd.Series(people).groupby(people).indices.values()
    informations = np.array([design[own].T * weights[own] @ design[own] for own in rows])
    scores = np.array([residuals[own] @ design[own] for own in rows])
    shifts = np.linalg.pinv(informations.sum(axis=0) - informations, hermitian=True) @ scores[..., None]
    return np.sqrt((shifts[..., 0] ** 2).sum(axis=0))


def _binary(y: np.ndarray, design: np.ndarray, people: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, bool]:
    """Estimates and standard errors, by GEE if the `people` are given; and whether they are of proportions.

    A cell with no errors at all has infinite log odds, so then it is the proportion that is regressed. Such a cell is
    the same in everyone, but its error is no smaller than if the trials were independent.
    """
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_linear_model import GLM

    plain = GLM(y, design, Binomial()).fit()
    variances = (design @ plain.cov_params() * design).sum(axis=1)
    if separated := not variances.max() < _BOUNDLESS_LOG_ODDS**2:
        plain = GLM(y, design, Gaussian()).fit()
    if people is None:
        return plain.params, plain.bse, separated
    weights = plain.family.variance(plain.mu)
    robust = _bias_reduced_errors(design, weights, y - plain.mu, people)
    return plain.params, np.fmax(robust, plain.bse) if separated else robust, separated


def _frames(formula: str, data: pd.DataFrame, function: Callable[..., Frames]) -> Frames:
    import patsy

    data = data[[name for name in data if name in formula]]
    data = data.astype(dict.fromkeys(data.select_dtypes("str"), object))
    try:
        return function(formula, data, eval_env=patsy.EvalEnvironment([{"np": np, "pd": pd}]), return_type="dataframe")
    except patsy.PatsyError as error:
        raise ChoicelabError(f"The formula {formula!r} cannot be used: {error.message}.") from None
    except SyntaxError:
        raise ChoicelabError(
            f"The formula {formula!r} cannot be read. Names are in lower case, with _ for spaces."
        ) from None


def design_of(terms: str, data: pd.DataFrame) -> pd.DataFrame:
    """The columns of a formula's right-hand side, without the rows that lack a value."""
    import patsy

    return _frames(terms, data, patsy.dmatrix)


def redundant_term(design: pd.DataFrame) -> str | None:
    """The first that those before it already account for, whatever their units."""
    columns = design.to_numpy() / np.maximum(np.abs(design.to_numpy()).max(axis=0), 1e-300)
    triangle = np.asarray(np.linalg.qr(columns, "r"))
    ranks = (np.linalg.matrix_rank(triangle[:, : at + 1], rtol=1e-10) for at in range(design.shape[1]))
    return next((name for at, (name, rank) in enumerate(zip(design.columns, ranks)) if rank <= at), None)


def _degrees(design: pd.DataFrame, people: np.ndarray, own_variance: Collection[int]) -> np.ndarray:
    """Those between people. A term whose variance is estimated from some of them alone has no more than they give."""
    by_person, count = design.groupby(people), people.max() + 1
    steady, carrying = by_person.nunique().max().to_numpy() == 1, (design != 0).groupby(people).any().sum().to_numpy()
    degrees = np.full(design.shape[1], max(count - max(steady.sum(), 1), 1), dtype=float)
    for i in own_variance:
        if carrying[i] < count and design.iloc[:, i].nunique() == 2 and steady[i]:  # one group against the rest
            degrees[i] = min(degrees[i], 2 * (min(carrying[i], count - carrying[i]) - 1))
        else:
            degrees[i] = min(degrees[i], carrying[i] - 1)
    return degrees


def holm(p: np.ndarray) -> np.ndarray:
    """Corrected for their number. Those that are missing stay so, and do not count."""
    from statsmodels.stats.multitest import multipletests

    corrected, tested = np.full(len(p), np.nan), ~np.isnan(p)
    if tested.any():
        corrected[tested] = multipletests(p[tested], method="holm")[1]
    return corrected


def regression(data: pd.DataFrame, formula: str, varying_terms: Collection[str] | None = None) -> pd.DataFrame:
    """One outcome. A 0/1 outcome gets a logistic model. Only `varying_terms`, if given, may vary between people."""
    import patsy
    from scipy.special import stdtr, stdtrit
    from statsmodels.regression.linear_model import OLS

    if re.search(r"\|\s*participant", formula):
        raise ChoicelabError(
            f"Leave the terms with | out of {formula!r}. Random effects by participant are added for you."
        )
    outcome, design = _frames(formula, data, patsy.dmatrices)
    if outcome.shape[1] != 1 or len(design) <= design.shape[1] or not np.isfinite(np.hstack([design, outcome])).all():
        raise ChoicelabError(f"{formula!r} needs a numeric outcome, finite terms, and more trials than terms.")
    if redundant := redundant_term(design):
        raise ChoicelabError(
            f"In {formula!r}, {redundant} does not vary apart from the terms before it. Drop one of them."
        )
    units = design.abs().max().to_numpy()
    y, people = outcome.to_numpy()[:, 0], pd.factorize(data.loc[design.index, "participant"])[0]
    binary, count, columns, separated = set(y) <= {0, 1}, people.max() + 1, design.to_numpy() / units, False
    if np.ptp(y) == 0:
        raise ChoicelabError(f"{outcome.columns[0]} is the same on every trial, so it cannot be regressed.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of separation, which is dealt with
        if count < FEWEST_FOR_MIXED:
            if binary:
                estimate, se, separated = _binary(y, columns, None)
            else:
                fitted = OLS(y, columns).fit()
                estimate, se = fitted.params, fitted.bse
            df = np.full(len(se), float(len(y) - len(se)))
            method = "logistic " * binary + INDEPENDENT
        elif binary:
            estimate, se, separated = _binary(y, columns, people)
            df, method = _degrees(design, people, range(len(se))), "logistic GEE, bias-reduced errors"
        else:
            within = _varying(columns, people)
            random = [i for i in within if varying_terms is None or design.columns[i] in varying_terms]
            df = _degrees(design, people, random)
            df[[i for i in within if i not in random]] = len(y) - count * len(random) - len(within) + len(random)
            estimate, se = _mixed(y, columns, people, random)
            method = "mixed, by participant: " + " + ".join(design.columns[random]).replace("Intercept", "1")
    if separated:
        method = method.removeprefix("logistic ") + PROPORTIONS
    table = {"outcome": outcome.columns[0], "term": design.columns.str.replace("Intercept", "intercept")}
    estimate, se = estimate / units, se / units
    reach = stdtrit(df, 0.975) * se
    table |= {"estimate": estimate, "se": se, "df": df, "p": 2 * stdtr(df, -np.abs(estimate / se))}
    table |= {"low": estimate - reach, "high": estimate + reach}
    return pd.DataFrame(table | {"n_trials": len(y), "n_participants": count, "method": method})
