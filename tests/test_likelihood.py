"""The likelihood interface, on a model whose answers are known in closed form."""

import numpy as np
import pytest
from choicelab.analysis.inference.intervals import intervals
from choicelab.analysis.inference.maximum import Fit, held_out_nll, maximise
from choicelab.models.likelihood import Surface
from choicelab.models.parameter import Parameter, by_condition, values_for
from choicelab.models.plain import PlainModel, PlainTrials
from choicelab.stimuli.errors import ChoicelabError
from scipy import stats

PARAMETERS = (Parameter("mean", -50, 50, (0, 10)), Parameter("sd", 0.1, 30, (1, 3), fine=0.5))
X = np.random.default_rng(0).normal(4, 2, 400)


def normal(
    function=lambda trials, v: stats.norm._logpdf((trials["x"] - v["mean"]) / v["sd"]) - np.log(v["sd"]), **more
):
    """The likelihood of X, followed by a trial that does not count."""
    data = PlainTrials({"x": np.append(X, np.nan)}, np.arange(401) < 400)
    return PlainModel("normal", PARAMETERS, function, respond=None, **more).likelihood(data)


def test_many_candidates_sum_only_the_trials_that_count():
    candidates = np.array([[4, 0], [2, 5]])
    expected = [stats.norm.logpdf(X, *candidate).sum() for candidate in candidates.T]
    assert normal().total(candidates) == pytest.approx(expected) and normal().n_trials == 400


def test_a_likelihood_that_is_not_by_trial_is_named():
    with pytest.raises(ChoicelabError, match="normal: its log-likelihood must hold one number for each of the 401"):
        normal(lambda trials, values: 0.0).nll({"mean": 0, "sd": 1})


def test_a_declared_name_stands_for_every_condition_and_yields_to_its_own():
    written = by_condition([Parameter("rate", 0, 1, each=True)], ["slow", "fast"])
    assert values_for(written, {"rate_fast": 0.9, "rate": 0.2, "other": 5}) == {"rate_slow": 0.2, "rate_fast": 0.9}
    with pytest.raises(ChoicelabError, match="outside its range"):
        values_for(written, {"rate": 2})


@pytest.mark.parametrize("surface", Surface)
def test_the_search_and_its_intervals_find_the_textbook_answers(surface):
    likelihood = normal(surface=surface)
    found = maximise(likelihood, {})
    assert found.values == pytest.approx({"mean": X.mean(), "sd": X.std()}, abs=0.003)
    assert found.starts_at_best >= 2 and found.doubt < 0.01
    limits = intervals(likelihood, found.values, {})["mean"]
    assert (limits.low, limits.high) == pytest.approx(X.mean() + 1.96 * stats.sem(X) * np.array([-1, 1]), abs=0.01)
    assert maximise(likelihood, {"mean": 0}).values == pytest.approx({"mean": 0, "sd": np.mean(X**2) ** 0.5}, abs=0.01)


def test_held_out_trials_are_scored_alone():
    score = held_out_nll(normal(), {"mean": 3, "sd": 2}, np.arange(401) >= 300)
    assert score == pytest.approx(-stats.norm.logpdf(X[300:], 3, 2).sum())


def test_doubt_is_the_gap_to_the_second_best_start():
    found = Fit({}, 10.0, [14.0, 10.05, 12.5])
    assert (found.starts_at_best, found.doubt) == (1, 2.5)
