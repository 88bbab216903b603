import numpy as np
import pandas as pd
import pytest
from choicelab.analysis.catalogue import find_task
from choicelab.models.canoe.optimal import Payoffs, detection, weibull
from choicelab.models.clicks.optimal import Sample, snr_at
from choicelab.records.writer import Identity
from choicelab.stimuli.clicks import snr, waveform
from choicelab.stimuli.trial import Response
from people import settings_of, study


def answered(task, response, name="1", **changes):
    protocol = find_task(task).start(
        settings_of(task).changed(**changes), Identity(name, task, seed=3, session_id="id")
    )
    while plan := protocol.next_trial():
        protocol.score(plan, response)
    return protocol.rows


def table(rows):
    return pd.DataFrame(map(vars, rows))


@pytest.mark.parametrize(
    ("task", "line", "message"),
    [
        ("a", "coins_eazy = 5", "coins_eazy: no such setting"),
        ("a", "p_easy = 1.5", "p_easy"),
        ("a", "p_easy = 0,7", "line 1"),
        ("a", 'task = "b"', "is for task 'b'"),
        ("a", 'text.rest = "{totl}"', "{totl}"),
        ("b", 'rig.left_key = "m"', "must all differ"),
        ("clicks", "conditions = [{rate_high = 9000, rate_low = 5}]", "rate_high"),
    ],
)
def test_bad_settings_are_refused_by_name_before_a_window_opens(command, tmp_path, task, line, message):
    (tmp_path / "s.toml").write_text(line)
    assert message in command("run", task, "--pilot", "--config", tmp_path / "s.toml", "--data", tmp_path, fails=True)


def test_canoe_rules():
    rows = table(answered("a", Response("left", 1.3)))
    task = rows[rows["practice"] == 0]
    stake, wrong = np.where(task["condition"] == "easy", 20, 1), task["correct_side"] != "left"
    assert list(task["coins"]) == list(np.where(wrong, -stake, stake)) and list(task["total"]) == list(
        task["coins"].cumsum()
    )
    assert np.allclose(task["duration"], 1.3 + 4.05 + 3 * (wrong & (stake == 20)))
    blocks = task.groupby("block")
    assert len(blocks) == 40 and (task["block_time"] < 60).all() and (blocks["duration"].sum() >= 60).all()
    towards = (
        task.apply(lambda row: row.steps.count(row.correct_side[0].upper()) / 30, axis=1)
        .groupby(task["condition"])
        .mean()
    )
    assert list(towards) == pytest.approx([0.65, 0.51], abs=0.02)


def test_stimuli_do_not_depend_on_answers_and_cues_are_counterbalanced():
    quick, idle = table(answered("a", Response("left", 0.3))), table(answered("a", Response(), name="2"))
    assert list(quick["steps"][: len(idle)]) == list(idle["steps"])
    assert (quick["cue"][: len(idle)] != idle["cue"]).all()
    flags, timeouts = idle.query("ended_by == 'flag'"), idle.query("ended_by == 'timeout'")
    assert set(flags["position"].abs()) == {420} and list(flags["choice"] == "right") == list(flags["position"] > 0)
    assert set(timeouts["rt"]) == {15} and set(timeouts["correct"]) == {0}


def test_click_trains_have_their_rates_swaps_and_answer():
    sample = Sample.draw(20, 5, 1, (2, 2), 20_000, seed=0)
    trains, towards = sample.trains, sample.trains.sides * np.where(sample.right, 1, -1)[sample.trains.trial]
    steady = trains.times > 2 - np.nan_to_num(sample.since_swap, nan=2)[trains.trial]
    assert len(trains.times) / 20_000 == pytest.approx(50, abs=0.2) and (towards[steady] > 0).mean() == pytest.approx(
        0.8, abs=0.003
    )
    assert np.isnan(sample.since_swap).mean() == pytest.approx(np.exp(-2), abs=0.01)
    lead = np.bincount(trains.trial, towards, 20_000)
    assert snr_at(2, 20, 5, 0) == pytest.approx(3 * 2**0.5) and lead.mean() == pytest.approx(
        15 * (1 - np.exp(-4)) / 2, abs=0.4
    )
    assert sample.accuracy("nonlinear", 1)[0] == pytest.approx(0.8684, abs=0.007)
    assert sample.accuracy("linear", 6.92)[0] == pytest.approx(0.8646, abs=0.007)


def test_conditions_by_snr_and_overlapping_clicks():
    settings = settings_of("clicks").changed(conditions=[{"snr": 3, "kappa": np.log(4)}])
    assert (settings.conditions[0].rate_high, settings.conditions[0].rate_low) == pytest.approx((20, 5)) and snr(
        20, 5
    ) == 3
    one, two, many = (waveform(settings, ([0.1] * n, []), 0.2, 48_000, 1) for n in (1, 2, 9))
    assert np.allclose(two, 2 * one) and np.abs(many).max() <= 1 and not one[:, 1].any()


def test_exact_reward_rates_match_the_known_ones():
    a, b = settings_of("a"), settings_of("b")
    rates = [Payoffs(a, 0).assess("", {}, weibull(height), weibull(0)).rate for height in (91.5, 135, 155)]
    assert rates == pytest.approx([1.235, 1.186, 1.155], abs=0.002)
    assert Payoffs(a, 0).best_of_all(look_s=0.5).rate == pytest.approx(1.204, abs=0.001)
    assert Payoffs(b, 0).best_of_all(look_s=0.5).rate == pytest.approx(1.61, abs=0.005)
    assert Payoffs(b, 0).assess("", {}, *[detection(135, 90, 135, 1.5)] * 2).rate == pytest.approx(1.55, abs=0.005)
    for payoffs in (Payoffs(a, 0.3), Payoffs(b, 0.3)):
        assert payoffs.best_constant().rate <= payoffs.best_weibull().rate <= payoffs.best_of_all().rate


def test_exact_outcomes_match_simulate_near_flags_and_deadline():
    settings = settings_of("a").changed(flag_px=170, deadline_s=4.2, blocks=250)
    given = {
        "height_easy": 157,
        "height_hard": 68,
        "sigma": 5,
        "nondecision": 0.7,
        "nondecision_spread": 0.1,
        "lapse": 0,
    }
    trials, _ = study("a", "constant", 2, 0, given, **settings.model_dump(exclude={"task"}))
    exact = Payoffs(settings, 0.7).assess("", {}, weibull(157), weibull(68))
    assert set(trials["ended_by"]) == {"key", "flag", "timeout"}
    means = trials.groupby("condition")[["correct", "rt"]].mean()
    assert list(means["correct"]) == pytest.approx([exact.easy.accuracy, exact.hard.accuracy], abs=0.03) and list(
        means["rt"]
    ) == pytest.approx([exact.easy.time, exact.hard.time], abs=0.07)
