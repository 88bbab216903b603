import lab
import numpy as np
import pytest
from choicelab.analysis import analyze, load
from choicelab.analysis.catalogue import find_task
from choicelab.records.reader import frame_of_rows
from choicelab.records.session_csv import stored_rows
from choicelab.records.writer import Identity, write_session
from habits import Listener
from lab import BRISK, FIXATION, GO, REAL, answer

CLICKS, WHO = find_task("clicks"), Identity("7", "clicks", seed=4)


@pytest.mark.parametrize(("target", "noise"), [(0.65, 0.5), (0.75, 2.5)])
def test_it_brings_people_to_the_wanted_accuracy(target, noise):
    settings = CLICKS.parse_settings({"staircase_accuracy": target, "blocks": 20})
    trials = frame_of_rows(Listener(np.random.default_rng(0), noise=noise).play(CLICKS.start(settings, WHO)).rows)
    assert list(trials["staircase"]) == [0] * 12 + [1] * 240 + [0] * 1200
    main = trials.query("practice == 0")
    assert len(main) == 1200 and main["rate_high"].nunique() == 1
    assert main["correct"].mean() == pytest.approx(target, abs=0.05)
    assert np.allclose(main["rate_high"] + main["rate_low"], 25) and main["total"].iloc[0] <= 1


@pytest.mark.parametrize("stop", [1, 20, 40])
def test_it_resumes_exactly_from_the_file(stop, tmp_path):
    conditions = [{"name": "a", "rate_high": 20, "rate_low": 5}, {"name": "b", "rate_high": 9, "rate_low": 6}]
    design = {"staircase_accuracy": 0.7, "staircase_trials": 30, "practice_trials": 2, "blocks": 1}
    settings, person = CLICKS.parse_settings(design | {"conditions": conditions}), Listener(np.random.default_rng(0))
    whole = Listener(np.random.default_rng(0)).play(CLICKS.start(settings, WHO))
    path = write_session(tmp_path, CLICKS, WHO, settings, person.play(CLICKS.start(settings, WHO), stop).rows)
    resumed = person.play(CLICKS.start(settings, WHO, stored_rows(path, CLICKS)))
    assert resumed.rows[stop:] == whole.rows[stop:] and len(whole.rows) == 92


def test_the_report_says_so_and_does_not_regress_on_the_rates_that_it_set(command, tmp_path):
    config = lab.write_settings(tmp_path / "s.toml", staircase_accuracy=0.75, staircase_trials=30, blocks=2)
    command(
        "simulate",
        "clicks",
        "--model",
        "nonlinear",
        "--participants",
        4,
        "--config",
        config,
        "--out",
        tmp_path / "d",
        "--seed",
        1,
    )
    trials = load(tmp_path / "d")
    assert len(trials) == 480 and trials["rate_high"].nunique() > 1
    results = analyze(trials, "linear", jobs=1)
    assert "snr" not in set(results.table("regressions")["term"])
    assert (
        "set each session&#39;s rates for an accuracy of 75%"
        in (results.save(tmp_path / "out") / "report.html").read_text()
    )


@pytest.mark.slow
def test_a_killed_staircase_goes_on_in_the_window(screen, sink, tmp_path):
    settings = BRISK | {"blocks": 1, "min_duration_s": 0.3, "max_duration_s": 0.3, "ear_checks": 0}
    settings |= {"staircase_accuracy": 0.75, "trials_per_block": 2}
    for given, more in ((settings, ()), ({}, ("--resume",))):
        with lab.session(tmp_path, screen | sink[0], "clicks", given, *REAL, *more) as live:
            for _ in range(3):
                answer(live, "c", GO)
            live.marker(FIXATION, pressing="space")
            live.process.kill()
    rows = stored_rows(live.file, CLICKS)
    assert [row.gap_before for row in rows] == ["break", None, "break", "resume", "break", None]
    assert all(row.staircase for row in rows) and len({row.rate_high for row in rows}) > 2
    for done, row in enumerate(rows):
        again = CLICKS.start(CLICKS.parse_settings(settings), Identity("7", "clicks", seed=row.seed), rows[:done])
        assert again.next_trial().stimulus.rate_high == row.rate_high


def test_it_plays_every_hazard_rate_in_its_share():
    settings = CLICKS.parse_settings(
        {"staircase_accuracy": 0.7, "staircase_trials": 48, "blocks": 24, "hazard_rates": [0.2] * 18 + [4] * 6}
    )
    rows = Listener(np.random.default_rng(0)).play(CLICKS.start(settings, WHO), 60).rows
    assert [row.hazard_rate for row in rows if row.staircase] == [0.2] * 36 + [4] * 12
