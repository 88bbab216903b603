"""What people do to DataFrames between calls gives the right result, or a message."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import ChoicelabError, analyze, fit, predict, regress, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.trials import by_task
from choicelab.models.clicks import OBSERVERS, Observer
from choicelab.tasks import FitOptions, Parameter, PlainModel
from test_contract import EXAMPLES


def short(task="a", model="constant", seed=1, **more):
    return simulate(task, model, config={"blocks": 6}, seed=seed, **more)


def test_fits_keep_their_model_when_another_takes_its_name():
    trials, linear = short("clicks", "linear"), OBSERVERS["linear"]
    first = fit(trials, Observer("mine", parameters=linear.parameters, attentive=linear.attentive))
    fit(trials, Observer("mine", linear.parameters, lambda trains, values: 1 - linear.attentive(trains, values)))
    assert predict(trials, first)["log_likelihood"].sum() == pytest.approx(-first["nll"][0])


def test_predictions_need_the_fitted_trials_and_may_go_on_beyond_them():
    trials = short()
    fits = fit(trials.query("block < 5"), "drift-constant", effort="quick")
    assert len(predict(trials, fits)) == len(trials)
    with pytest.raises(ChoicelabError, match="filter the predictions afterwards"):
        predict(trials.query("condition == 'hard'"), fits)


def test_predictions_can_be_analysed_with_the_trials():
    trials = short("clicks", "linear")
    merged = trials.merge(predict(trials, fit(trials, "linear")))
    assert "p_right" in set(analyze(merged, "linear", formula="p_right").regressions["term"])


def test_two_simulated_groups_are_never_one_person():
    with pytest.raises(ChoicelabError, match="Participant 001 has trial 7 of a session twice"):
        regress(pd.concat([short(), short(seed=2)]))
    both = pd.concat([short(prefix="x"), short(seed=2, prefix="y")])
    assert list(fit(both, "constant", effort="quick")["participant"]) == ["x001", "y001"]


def test_a_derived_variable_follows_what_it_is_derived_from():
    trials = short()
    doubled = trials.assign(position=2 * trials["position"])
    assert regress(doubled)["estimate"][0] == pytest.approx(2 * regress(trials)["estimate"][0])
    with pytest.raises(ChoicelabError, match="threshold is a derived variable, but the trials hold other values"):
        regress(doubled, "threshold ~ hard")


def test_a_task_has_the_same_columns_alone_or_beside_another():
    alone = by_task(short())[find_task("a")]
    beside = by_task(pd.concat([short(), short("clicks", "linear")]))[find_task("a")]
    assert beside[alone.columns].dtypes.equals(alone.dtypes) and "left_clicks" not in beside


def test_models_that_are_impossible_almost_everywhere_do_not_share_a_kept_fit():
    trials, parameters = short(EXAMPLES / "bars.py", "probit"), (Parameter("start", 0, 1e6), Parameter("x", 0, 9))

    def peaking_at(x):
        return PlainModel(
            "m", parameters, lambda t, v: np.where(t["rt"] > v["start"], 0, -np.inf) - (v["x"] - x) ** 2, None
        )

    found = [fit(trials, peaking_at(x), fix={"start": 0.1}, effort="quick")["estimates"][0]["x"] for x in (2, 7)]
    assert found == pytest.approx([2, 7], abs=0.01)


def test_an_option_of_ones_own_reaches_the_model_even_when_it_is_false():
    class Mine(FitOptions):
        high: bool = True

    def peak(trials, values):
        return 0 * trials["trial"] - (values["x"] - (7 if trials.options.high else 2)) ** 2

    trials = short(replace(find_task(EXAMPLES / "bars.py"), options=Mine), "probit")
    model = PlainModel("m", (Parameter("x", 0, 9),), peak, None)
    found = [fit(trials, model, effort="quick", **own)["estimates"][0]["x"] for own in ({}, {"high": False})]
    assert found == pytest.approx([7, 2], abs=0.01)


def test_a_likelihood_too_coarse_to_search_is_refused():
    model = PlainModel("m", (Parameter("x", 0, 9),), lambda t, v: np.float32(t["rt"]) - v["x"] ** 2, None)
    with pytest.raises(ChoicelabError, match="float32"):
        fit(short(EXAMPLES / "bars.py", "probit"), model)


def test_our_own_task_can_be_copied_under_another_name():
    assert set(short(replace(find_task("a"), name="mine"))["task"]) == {"mine"}
