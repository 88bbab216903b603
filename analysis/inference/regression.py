"""Mixed-effects regressions across participants, and GEE for accuracy."""

import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...stimuli.errors import ChoicelabError

_FEWEST_FOR_MIXED = 3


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


def regression(data: pd.DataFrame, formula: str, varying_terms: Collection[str] | None = None) -> pd.DataFrame:
    """One outcome. A 0/1 outcome gets a logistic model. Only `varying_terms`, if given, may vary between people."""
    import patsy
    from scipy.special import stdtr
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_estimating_equations import GEE
    from statsmodels.genmod.generalized_linear_model import GLM

    if re.search(r"\|\s*participant", formula):
        raise ChoicelabError(
            f"Leave the terms with | out of {formula!r}. Random effects by participant are added for you."
        )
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
            random = [i for i in within if varying_terms is None or design.columns[i] in varying_terms]
            df[[i for i in within if i not in random]] = len(y) - count * len(random) - len(within) + len(random)
            estimate, se = _mixed(y, design.to_numpy(), people, random)
            method = "mixed, by participant: " + " + ".join(design.columns[random]).replace("Intercept", "1")
    table = {
        "outcome": outcome.columns[0],
        "term": design.columns.str.replace("Intercept", "intercept"),
    }
    table |= {"estimate": estimate, "se": se, "df": df, "p": 2 * stdtr(df, -np.abs(estimate / se))}
    return pd.DataFrame(table | {"n_trials": len(y), "method": method})
