"""History, tuning, what the participant knows, and what a lab's observer is given."""

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, fit, load, negative_log_likelihood, parameters, predict, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.experiments.agents import Agent
from choicelab.models.clicks import OBSERVERS, Observer, Parameter
from choicelab.records.writer import Identity
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.trial import Response
from habits import Listener
from scipy.special import expit, logit

LINEAR, USUAL = OBSERVERS["linear"], {"discount": 5, "noise": 1, "bias": 0, "lapse": 0.05}
BLOCKED = {"hazard_rates": [0.3, 2], "blocks": 8}


def answered(trials, discount, **habits):
    return Listener(np.random.default_rng(0), discount, **habits).answered(trials)


def test_history_shifts_the_log_odds_and_starts_afresh_with_each_session():
    trials = simulate("clicks", "linear", config={"blocks": 1, "trials_per_block": 20}, sessions=2, seed=1)
    trials.loc[5, ["ended_by", "choice"]] = "timeout", None
    trials.loc[8, "ended_by"] = "early"
    plain, total, before = predict(trials, fit(trials, "linear", fix=USUAL | {"lapse": 0}))["p_right"], 0, None
    for trial, p in zip(trials.itertuples(), plain):
        sign, shift = {"right": 1, "left": -1}, 0
        if before and before.session == trial.session:
            shift = 0.7 * sign.get(before.choice, 0) - 0.4 * sign[before.correct_side] * (before.ended_by == "key")
        right, before = 0.025 + 0.95 * expit(logit(p) + shift), trial
        total -= np.log(right if trial.choice == "right" else 1 - right) * (trial.ended_by == "key")
    values = USUAL | {"last_choice": 0.7, "last_correct": -0.4}
    assert negative_log_likelihood(trials, "linear+history", values) == pytest.approx(total)


@pytest.mark.parametrize(("stay", "follow"), [(0, 0), (0.6, -0.6)])
def test_history_is_found_only_in_those_who_have_it(stay, follow):
    trials = answered(
        simulate("clicks", "linear", config={"blocks": 30}, seed=2), lambda h: 5, stay=stay, follow=follow
    )
    fits = fit(trials, "linear,linear+history").set_index("model")
    limits = fits.loc["linear+history", "intervals"]
    assert fits["bic"].idxmin() == ("linear+history" if stay else "linear")
    assert (limits["last_choice"].low > 0, limits["last_correct"].high < 0) == (bool(stay), bool(follow))


def test_a_split_keeps_the_true_last_trial_and_the_shared_kappa():
    conditions = [{"name": "slow", "rate_high": 8, "rate_low": 4}, {"name": "fast", "rate_high": 30, "rate_low": 2}]
    trials = simulate("clicks", "nonlinear+history", config={"conditions": conditions, "blocks": 2}, seed=1)
    values = trials.attrs["parameters"]["001"]
    whole = negative_log_likelihood(trials, "nonlinear+history", values)
    assert fit(trials, "nonlinear+history", by="condition", fix=values)["nll"].sum() == pytest.approx(whole)
    assert abs(negative_log_likelihood(trials, "nonlinear+history", values, true_kappa=True) - whole) > 1


def test_a_labs_file_takes_the_variant(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from choicelab.models.clicks import OBSERVERS, Observer\n"
        "model = Observer('mine', OBSERVERS['linear'].parameters, OBSERVERS['linear'].attentive)\n"
    )
    mine = f"{tmp_path / 'mine.py'}+history"
    command(
        "simulate",
        "clicks",
        "--model",
        mine,
        "--set",
        "last_choice=1.5",
        "--participants",
        1,
        "--out",
        tmp_path / "data",
        "--seed",
        1,
    )
    command("fit", tmp_path / "data", "--models", f"{mine},linear+history", "--out", tmp_path / "out")
    found = pd.read_csv(tmp_path / "out/parameters.csv").query("parameter == 'last_choice'").set_index("model")
    assert found.loc["mine+history", "estimate"] == pytest.approx(found.loc["linear+history", "estimate"], abs=0.02)
    assert found.loc["mine+history", "low"] < 1.5 < found.loc["mine+history", "high"]
    with pytest.raises(ChoicelabError, match=r"only \+history"):
        fit(load(tmp_path / "data"), mine.replace("history", "memory"))


def copies(trains, values):
    """Sometimes repeats the choice of two trials ago."""
    old = np.append([0.5, 0.5], trains.columns["choice"] == "right")[:-2]
    return values["share"] * old + (1 - values["share"]) * LINEAR.attentive(trains, USUAL)


def test_a_labs_observer_sees_earlier_trials_and_its_own_columns():
    share = (Parameter("share", 0, 1),)
    model = Observer("copies", share, copies, uses_columns=True)
    trials = simulate("clicks", model, values={"share": 0.5, "lapse": 0}, config={"blocks": 5}, seed=1)
    assert fit(trials, model, fix={"lapse": 0})["estimates"][0]["share"] == pytest.approx(0.5, abs=0.1)
    told = Observer("told", share, lambda t, v: 0.5 + v["share"] * (t.columns["hint"] - 0.5), uses_columns=True)
    assert fit(trials.assign(hint=(trials["choice"] == "right") * 1.0), told)["nll"].item() < 1
    with pytest.raises(KeyError, match="uses_columns=True"):
        fit(trials, Observer("undeclared", share, copies))


def tuning_of(trials, **options):
    results = analyze(trials, "linear", jobs=1, **options)
    return results.findings.set_index("question").loc["tuning", "answer"], results.table("clicks-tuning").iloc[0]


@pytest.mark.parametrize(("people", "options"), [(1, {}), (4, {}), (6, {}), (6, {"by": "hazard_rate"})])
def test_tuning_is_found_beside_the_optimal_one(people, options):
    trials = answered(simulate("clicks", "linear", people, config=BLOCKED, seed=1), lambda h: 2 + 3 * h)
    answer, found = tuning_of(trials, **options)
    assert answer == "yes" and found["low"] < 3 < found["high"]
    assert 2 < found["optimal"] < 4


def test_people_who_do_not_tune_are_not_said_to():
    trials = answered(simulate("clicks", "linear", 8, config=BLOCKED, seed=1), lambda h: 5)
    assert tuning_of(trials)[0] == "no"


def test_only_hazard_rates_that_differ_by_block_can_be_tuned_to():
    usual = {"rate_high": 20, "rate_low": 5}
    mixed = {"conditions": [usual, usual | {"name": "probe", "hazard_rate": 4}], "blocks": 4}
    assert "tuning" not in fit(simulate("clicks", "linear", config=mixed, seed=1), "linear")["estimates"][0]
    trials = simulate("clicks", "linear", values=USUAL | {"tuning": 4}, config=mixed | BLOCKED | {"blocks": 30}, seed=1)
    assert sorted(trials["hazard_offset"].round(6).unique()) == [-0.85, 0.85]
    found = parameters(fit(trials, "linear")).set_index("parameter").loc["tuning"]
    assert 2 < found["low"] < 4 < found["high"]


def test_tuning_is_that_of_everyone_and_not_of_the_first_group():
    cohort = {"groups": "a,b", "values": USUAL | {"tuning": 0}, "shifts": {"b": {"tuning": 4}}}
    trials = simulate("clicks", "linear", 6, config=BLOCKED, seed=1, **cohort)
    answer, found = tuning_of(trials, effects="tuning ~ group")
    assert answer == "yes" and 0.5 < found["low"] < 2 < found["high"]
    fixed = analyze(trials, "linear", by="hazard_rate", fix={"discount": 5}, hierarchy=False, jobs=1).findings
    assert fixed.set_index("question").loc["tuning", "answer"] == "undecided"


def test_an_observer_that_reads_its_own_response_or_gives_no_probability_is_named():
    trials, share = simulate("clicks", "linear", config={"blocks": 1}, seed=1), (Parameter("share", 0, 1),)
    peek = Observer(
        "peek", share, lambda t, v: 0.5 + v["share"] * ((t.columns["choice"] == "right") - 0.5), uses_columns=True
    )
    assert any("peek predict choices all but perfectly" in said for said in analyze(trials, peek).sentences)
    with pytest.raises(ChoicelabError, match="from 0 to 1"):
        fit(trials, Observer("odds", share, lambda t, v: logit(LINEAR.attentive(t, USUAL))))


def test_an_agent_that_resumes_is_shown_rows_that_it_never_played():
    task = find_task("clicks")
    protocol, agent = (
        task.start(task.load_settings(), Identity("1", "clicks")),
        Agent(LINEAR, USUAL, task.load_settings(), 0),
    )
    agent.observe(protocol.score(protocol.next_trial(), Response("left", 0.3)))
    assert agent.respond(protocol.next_trial()).side in ("left", "right")
