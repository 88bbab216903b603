import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import people
import pytest
from choicelab.analysis import (
    analyze,
    compare,
    exceedance,
    fit,
    load,
    negative_log_likelihood,
    predict,
    regress,
    simulate,
    solving,
)
from choicelab.analysis.planning.recovery import confusion
from choicelab.analysis.work import cluster
from choicelab.models.canoe import MODELS
from choicelab.stimuli.errors import ChoicelabError

REFERENCE = Path(__file__).parent / "reference"
EXAMPLES = Path(__file__).parents[1] / "docs/examples"


def study(names, count=2, blocks=40, task="a", **given):
    return people.study(task, names, count, 5, given, blocks=blocks)


def test_exceedance_matches_the_reference():
    for case in map(json.loads, (REFERENCE / "exceedance.jsonl").read_text().splitlines()):
        table = exceedance(case["log_evidence"])
        assert table["frequency"].to_numpy() == pytest.approx(np.divide(case["alpha"], sum(case["alpha"])), abs=1e-4)
        for name in ("exceedance", "protected_exceedance"):
            assert table[name].to_numpy() == pytest.approx(case[name], abs=1e-4)


def test_regressions_match_lme4(canoe_data):
    for (task, random), expected in pd.read_csv(REFERENCE / "canoe_regressions.csv").groupby(["experiment", "random"]):
        ours = regress(canoe_data[1].query("task == @task"), as_published=random == "1 + block")
        both = expected.merge(ours, on=["outcome", "term"], suffixes=("", "_ours"))
        assert len(both) == 8
        assert ((both["estimate_ours"] - both["estimate"]).abs() < 0.01 * both["se"]).all()
        assert np.allclose(both["se_ours"], both["se"], rtol=0.02) and np.allclose(
            both["df_ours"], both["df"], rtol=0.15
        )


def test_fits_reach_the_best_known_and_never_trail_a_nested_model(canoe_data):
    fits = fit(canoe_data[1].query("participant == '3'"), as_published=True)
    known = pd.read_csv(REFERENCE / "canoe_best_fits.csv").query("participant == 3 and preparation == 'as-published'")
    gap = (fits.set_index("model")["nll"] - known.set_index("model")["nll"]).dropna().clip(lower=0)
    assert len(gap) == 13 and gap.mean() < 1 and gap[["constant", "weibull", "single-weibull"]].max() < 0.1
    nll = fits.set_index("model")["nll"]
    assert all(
        nll[name] < nll[simpler] + 0.01 for name in nll.index for simpler in MODELS[name].nests if simpler in nll
    )
    assert any("difficulty-detection cannot be fitted" in note for note in fits.attrs["notes"])


@pytest.mark.parametrize(("task", "names"), [("a", "constant,weibull"), ("b", "single-weibull,difficulty-detection")])
@pytest.mark.slow
def test_first_passage_finds_the_true_model_where_position_does_not(task, names):
    trials, truth = study(names, task=task, anticipation_hard=0.25)
    fits = fit(trials, names, jobs=1)
    assert np.diag(confusion(fits, truth)).tolist() == [2, 2]
    assert np.diag(confusion(fit(trials, names, likelihood="position", jobs=1), truth)).tolist() == [0, 2]
    for (person, model), own in truth[truth["parameter"] != "wander"].groupby(["participant", "model"]):
        true_nll = negative_log_likelihood(
            trials.query("participant == @person"), model, dict(zip(own["parameter"], own["true"]))
        )
        assert fits.query("participant == @person and model == @model")["nll"].item() <= true_nll


def test_wandering_is_not_taken_for_learning():
    trials, _ = study("constant", wander=6)
    wins = compare(fit(trials, "drift-constant,reward-constant,rl-constant")).query("criterion == 'bic'")
    assert wins.set_index("model")["wins"]["drift-constant"] == 2


def test_profile_limits_match_the_normal_ones_for_a_mean():
    trials, _ = study("constant", count=1)
    easy = trials.query("condition == 'easy' and ended_by != 'timeout'")["position"].abs()
    limits = analyze(trials, "constant", likelihood="position").fits["intervals"][0]["height_easy"][1:]
    assert limits == pytest.approx(easy.mean() + 1.96 * easy.sem() * np.array([-1, 1]), abs=0.2)


def test_order_and_company_change_no_result():
    trials, _ = study("weibull", count=3, blocks=10)
    options = {"models": "weibull", "likelihood": "position", "keep": False, "jobs": 1}
    whole = fit(trials, **options)
    pd.testing.assert_frame_equal(fit(trials.sample(frac=1, random_state=0), **options), whole)
    assert fit(trials.query("participant == 'weibull-2'"), **options)["nll"].item() == whole["nll"][1]


def test_finished_fits_are_kept(monkeypatch):
    trials, _ = study("constant", blocks=8)
    solved, solve = [], solving.maximise
    monkeypatch.setattr(solving, "maximise", lambda *arguments: solved.append(1) or solve(*arguments))
    first = fit(trials.query("participant == 'constant-1'"), "constant")
    assert fit(trials, "constant")["nll"][0] == first["nll"][0] and len(solved) == 2
    fit(trials, "constant", seed=1)
    assert len(solved) == 4


def test_held_out_likelihood_is_a_third_criterion():
    trials, _ = study("weibull", blocks=20)
    table = compare(fit(trials, "constant,weibull", held_out=True)).query("criterion == 'held-out'")
    assert table["wins"].tolist() == [0, 2]


def test_the_documented_model_simulates_fits_and_recovers(command, tmp_path):
    model = EXAMPLES / "win_stay.py"
    command(
        "simulate",
        "a",
        "--model",
        model,
        "--out",
        tmp_path / "data",
        "--set",
        "haste=3",
        "--set",
        "care=8",
        "--seed",
        1,
    )
    fits = fit(load(tmp_path / "data"), f"constant,{model}").set_index("model")
    assert fits["bic"].idxmin() == "win-stay" and fits["estimates"]["win-stay"]["care"] == pytest.approx(8, abs=2)
    options = ["--participants", 1, "--likelihood", "position", "--out", tmp_path / "recovery"]
    assert "win-stay: recognised in 1 of 1" in command("recover", "a", "--models", f"constant,{model}", *options)


def test_editing_what_a_model_calls_never_gives_the_old_numbers(tmp_path, monkeypatch):
    trials, _ = study("constant", count=1, blocks=10)
    source = (
        (EXAMPLES / "win_stay.py").read_text().replace("own.level + own.care", "own.level + own.care + helper.PUSH")
    )
    (tmp_path / "mine.py").write_text("import helper\n" + source)
    monkeypatch.syspath_prepend(tmp_path)
    results = []
    for push in ("0", "20.5"):
        (tmp_path / "helper.py").write_text(f"PUSH = {push}")
        sys.modules.pop("helper", None)
        results.append(fit(trials, str(tmp_path / "mine.py"), likelihood="position")["nll"].item())
    assert results[1] > results[0] + 1


def test_a_faulty_model_is_named(tmp_path):
    (tmp_path / "mine.py").write_text((EXAMPLES / "win_stay.py").read_text().replace("own.haste", "own.hurry"))
    with pytest.raises(ChoicelabError, match=r"(?s)win-stay cannot be compiled.*hurry"):
        fit(study("constant", count=1, blocks=5)[0], str(tmp_path / "mine.py"))


def test_the_documented_analysis_runs(command, tmp_path, monkeypatch, capsys):
    command(
        "simulate",
        "a",
        "--model",
        "constant",
        "--participants",
        2,
        "--set",
        "height=140",
        "--out",
        tmp_path / "d",
        "--seed",
        2,
    )
    monkeypatch.setattr(sys, "argv", ["study.py", str(tmp_path / "d")])
    runpy.run_path(EXAMPLES / "study.py")
    assert float(capsys.readouterr().out.split()[-2]) == pytest.approx(140, abs=8)


@pytest.mark.slow
def test_the_documented_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec((EXAMPLES.parent / "analysis.md").read_text(encoding="utf-8").split("```python\n")[-1].split("```")[0], names)
    assert len(names["regressors"]) == len(names["trials"]) and names["regressors"]["prediction_error"].notna().all()
    assert names["figure"].axes[0].get_title() == "Thresholds" and (tmp_path / "results/report.html").exists()


def test_a_dask_cluster_gives_the_same_results():
    from distributed import LocalCluster

    trials, _ = study("weibull", blocks=8)
    options = {"models": "constant,weibull", "likelihood": "position", "keep": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as workers, cluster(workers.scheduler_address):
        remote = fit(trials, **options)
        assert workers.scheduler.n_tasks >= 4
    pd.testing.assert_frame_equal(remote, fit(trials, **options))


@pytest.mark.parametrize("likelihood", ["first-passage", "position"])
def test_a_condition_that_never_occurs_has_no_estimates_and_costs_nothing(likelihood):
    trials = simulate("a", "constant", config={"blocks": 10}, seed=1)
    whole, apart = (fit(trials, "constant", by=by, likelihood=likelihood, jobs=1) for by in (None, "condition"))
    hard = apart.set_index("level").loc["hard"]
    assert set(hard["estimates"]) == {name for name in whole["estimates"][0] if not name.endswith("_easy")}
    assert hard["n_parameters"] == len(hard["estimates"])
    assert predict(trials, apart)["log_likelihood"].sum() == pytest.approx(-apart["nll"].sum())
