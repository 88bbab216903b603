"""Random-effects model comparison (Stephan and others 2009; Rigoux and others 2014)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...stimuli.errors import ChoicelabError

# Each criterion's column, and the factor that makes it a log evidence.
CRITERIA = {"aic": ("aic", -0.5), "bic": ("bic", -0.5), "held-out": ("held_out_nll", -1.0)}
DECISIVE = 0.95  # the protected exceedance above which a model is taken to be the commonest
_NO_LIKELIHOOD = "zero-one"  # a fit by this loss is not a maximum, so its criteria mean nothing


def exceedance(log_evidence: ArrayLike) -> pd.DataFrame:
    """Each model's frequency, exceedance and protected exceedance, from participants × models.

    The prior is Dirichlet with 1 for each model. The exceedance is ∫ Gamma(x; α_k) Π_j P(Gamma(α_j) < x) dx.

    >>> exceedance([[0, -9], [0, -9], [0, -9]])["frequency"].round(2).tolist()
    [0.8, 0.2]
    """
    from scipy.special import digamma, gammainc, gammaln, logsumexp, softmax, xlogy

    evidence = np.asarray(log_evidence, dtype=float)
    if evidence.ndim != 2 or not evidence.size or not np.isfinite(evidence).all():
        raise ChoicelabError("The log evidence must be a table of finite numbers, participants by models.")
    evidence, count = evidence - evidence.max(axis=1, keepdims=True), evidence.shape[1]
    alpha, share = np.ones(count), evidence
    for _ in range(100_000):
        share = softmax(evidence + digamma(alpha), axis=1)
        alpha, before = 1 + share.sum(axis=0), alpha
        if np.abs(alpha - before).max() < 1e-10:
            break
    top = alpha.max()
    log_x = np.linspace(np.log(max(top - 9 * top**0.5, 1e-9)), np.log(top + 9 * top**0.5 + 30), 2000)[:, None]
    density, below = np.exp(alpha * log_x - np.exp(log_x) - gammaln(alpha)), gammainc(alpha, np.exp(log_x))
    beats = np.array([(density[:, k] * np.delete(below, k, axis=1).prod(axis=1)).sum() for k in range(count)])
    beats /= beats.sum()

    free_energy = (share * evidence - xlogy(share, share)).sum()
    free_energy += gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(count)
    null_energy = (logsumexp(evidence, axis=1) - np.log(count)).sum()
    risk = softmax([null_energy, free_energy])[0]
    columns = {
        "frequency": alpha / alpha.sum(),
        "exceedance": beats,
        "protected_exceedance": beats * (1 - risk) + risk / count,
    }
    return pd.DataFrame(columns, index=getattr(log_evidence, "columns", None))


def scores(fits: pd.DataFrame, column: str) -> pd.DataFrame:
    """Participants × models, in the order fitted."""
    return fits.pivot(index="participant", columns="model", values=column)[fits["model"].unique()]


def compare(fits: pd.DataFrame) -> pd.DataFrame:
    """comparison.csv. Different tasks, likelihoods and levels are never compared with each other.

    >>> compare(fit(trials)).query("criterion == 'bic'")  # doctest: +SKIP
    """
    keys = [name for name in ("task", "likelihood", "by", "level") if name in fits]
    tables = []
    for key, group in fits[fits["likelihood"] != _NO_LIKELIHOOD].groupby(keys):
        for criterion, (column, factor) in CRITERIA.items():
            if column not in group:
                continue
            evidence = factor * scores(group, column)
            table = exceedance(evidence)
            won = evidence.eq(evidence.max(axis=1), axis=0)
            table.insert(0, "wins", (won & (won.cumsum(axis=1) == 1)).sum())
            tables.append(table.reset_index().assign(**dict(zip(keys, key)), criterion=criterion))
    last = ["criterion", "model", "wins", "frequency", "exceedance", "protected_exceedance"]
    return pd.concat(tables, ignore_index=True)[keys + last] if tables else pd.DataFrame(columns=keys + last)
