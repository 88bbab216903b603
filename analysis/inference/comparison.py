"""Random-effects model comparison (Stephan and others 2009; Rigoux and others 2014)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...stimuli.errors import ChoicelabError

# Each criterion's column, and the factor that makes it a log evidence.
CRITERIA = {
    "aic": ("aic", -0.5),
    "bic": ("bic", -0.5),
    "held-out": ("held_out_nll", -1.0),
    "evidence": ("log_evidence", 1.0),
}
DECISIVE = 0.95  # the protected exceedance above which a model is taken to be the commonest
_NO_LIKELIHOOD = "zero-one"  # a fit by this loss is not a maximum, so its criteria mean nothing


def _frequencies(evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """The Dirichlet posterior of the models' frequencies, and its free energy."""
    from scipy.special import digamma, gammaln, softmax, xlogy

    alpha, share = np.ones(evidence.shape[1]), evidence
    for _ in range(100_000):
        share = softmax(evidence + digamma(alpha), axis=1)
        alpha, before = 1 + share.sum(axis=0), alpha
        if np.abs(alpha - before).max() < 1e-10:
            break
    free_energy = (share * evidence - xlogy(share, share)).sum()
    return alpha, free_energy + gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(len(alpha))


def exceedance(log_evidence: ArrayLike) -> pd.DataFrame:
    """Each model's frequency, exceedance and protected exceedance, from participants × models.

    The prior is Dirichlet with 1 for each model. The exceedance is ∫ Gamma(x; α_k) Π_j P(Gamma(α_j) < x) dx.

    >>> exceedance([[0, -9], [0, -9], [0, -9]])["frequency"].round(2).tolist()
    [0.8, 0.2]
    """
    from scipy.special import gammainc, gammaln, logsumexp, softmax

    evidence = np.asarray(log_evidence, dtype=float)
    if evidence.ndim != 2 or not evidence.size or not np.isfinite(evidence).all():
        raise ChoicelabError("The log evidence must be a table of finite numbers, participants by models.")
    evidence, count = evidence - evidence.max(axis=1, keepdims=True), evidence.shape[1]
    alpha, free_energy = _frequencies(evidence)
    top = alpha.max()
    log_x = np.linspace(np.log(max(top - 9 * top**0.5, 1e-9)), np.log(top + 9 * top**0.5 + 30), 2000)[:, None]
    density, below = np.exp(alpha * log_x - np.exp(log_x) - gammaln(alpha)), gammainc(alpha, np.exp(log_x))
    beats = np.array([(density[:, k] * np.delete(below, k, axis=1).prod(axis=1)).sum() for k in range(count)])
    beats /= beats.sum()

    null_energy = (logsumexp(evidence, axis=1) - np.log(count)).sum()
    risk = softmax([null_energy, free_energy])[0]
    columns = {
        "frequency": alpha / alpha.sum(),
        "exceedance": beats,
        "protected_exceedance": beats * (1 - risk) + risk / count,
    }
    return pd.DataFrame(columns, index=getattr(log_evidence, "columns", None))


def support(log_evidence: pd.DataFrame) -> pd.Series:
    """The probability that each column is the commonest or, for one participant, theirs. The likeliest comes first."""
    from scipy.special import softmax

    if len(log_evidence) == 1:
        return pd.Series(softmax(log_evidence.to_numpy()[0]), log_evidence.columns).sort_values(ascending=False)
    return exceedance(log_evidence)["protected_exceedance"].sort_values(ascending=False)


def by_family(log_evidence: pd.DataFrame, families: Mapping[str, str]) -> pd.DataFrame:
    """Participants × families, from participants × models; `families` has each model's.

    A family's evidence is its models', weighted by their frequencies within it. The prior of those is worth one person
    in all, so that a family gains and loses next to nothing by having many poor models.
    """
    from scipy.special import logsumexp, softmax

    columns = {}
    for family in dict.fromkeys(families[model] for model in log_evidence):
        evidence = log_evidence[[model for model in log_evidence if families[model] == family]].to_numpy()
        weights = np.full(evidence.shape[1], 1 / evidence.shape[1])
        for _ in range(200):
            people = softmax(evidence + np.log(weights), axis=1).sum(axis=0)
            weights = (people + 1 / len(weights)) / (len(evidence) + 1)
        columns[family] = logsumexp(evidence + np.log(weights), axis=1)
    return pd.DataFrame(columns, log_evidence.index)


def groups_differ(log_evidence: pd.DataFrame, groups: pd.Series) -> float:
    """The probability that each group has frequencies of its own, at even prior odds (Rigoux and others 2014)."""
    from scipy.special import expit

    apart = sum(_frequencies(own.to_numpy())[1] for _, own in log_evidence.groupby(groups))
    return float(expit(apart - _frequencies(log_evidence.to_numpy())[1]))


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
            if column not in group or group[column].isna().all():
                continue
            evidence = factor * scores(group.dropna(subset=column), column)
            table = exceedance(evidence)
            won = evidence.eq(evidence.max(axis=1), axis=0)
            table.insert(0, "wins", (won & (won.cumsum(axis=1) == 1)).sum())
            table["log_evidence"] = evidence.sum()
            if criterion == "evidence":
                checked = group.dropna(subset=column).groupby("model")[["study_error", "failed"]].first()
                table[["error", "failed"]] = checked.loc[table.index]
            tables.append(table.reset_index().assign(**dict(zip(keys, key)), criterion=criterion))
    last = ["criterion", "model", "wins", "frequency", "exceedance", "protected_exceedance", "log_evidence"]
    if any("error" in table for table in tables):
        last += ["error", "failed"]
    return pd.concat(tables, ignore_index=True)[keys + last] if tables else pd.DataFrame(columns=keys + last)
