import numpy as np
import pytest
from choicelab.analysis import analyze, fit, parameters, simulate
from choicelab.models.clicks import OBSERVERS, Observer, Parameter
from scipy.stats import norm

LINEAR = OBSERVERS["linear"]


def test_a_refit_at_either_end_of_an_interval_loses_about_two_nats():
    trials = simulate("clicks", "linear", values={"lapse": 0.2}, seed=3)
    found = fit(trials, "linear").iloc[0]
    for name, (_, *ends) in found["intervals"].items():
        for end in ends:
            assert 1.9 < fit(trials, "linear", fix={name: end})["nll"].item() - found["nll"] < 2.35, name


def sampled(fresh):
    def attentive(trains, values):
        draws = np.random.default_rng(None if fresh else 0).standard_normal((len(trains.duration), 50))
        return (draws < norm.ppf(LINEAR.attentive(trains, values))[:, None]).mean(axis=1)

    return Observer("particles", LINEAR.parameters, attentive)


@pytest.mark.parametrize("fresh", [True, False])
def test_a_noisy_observer_gets_a_message_and_no_intervals(fresh):
    trials = simulate("clicks", "linear", 5, config={"blocks": 3}, seed=1)
    results = analyze(trials, [sampled(fresh), "linear"], fix={"bias": 0, "lapse": 0.05}, jobs=1)
    assert any("likelihood of particles is noisy" in sentence for sentence in results.sentences)
    table = parameters(results.fits).query("not fixed").set_index("model")
    assert table.loc["particles", ["se", "low", "high", "shrunken"]].isna().all(axis=None)
    assert table.loc["linear", ["se", "low", "high", "shrunken"]].notna().all(axis=None)
    nll = results.fits.groupby("model")["nll"].mean()
    assert nll["particles"] < nll["linear"] + 3


def test_a_smooth_observer_of_a_lab_is_not_taken_for_noisy():
    trials = simulate("clicks", "linear", config={"blocks": 2}, seed=1)
    for name in ("nonlinear", "bounded"):
        ours = OBSERVERS[name]
        held = {p.name: p.middle for p in ours.parameters[2:]}
        assert not fit(trials, Observer("mine", ours.parameters, ours.attentive), fix=held).attrs["notes"]
    wide = (Parameter("tau", 0.01, 100, (0.1, 0.3)),)
    mine = Observer("mine", wide, lambda trains, v: LINEAR.attentive(trains, {"discount": 1 / v["tau"], "noise": 1}))
    assert not fit(trials, mine).attrs["notes"]
