"""An option is either used or refused."""

from pathlib import Path

import lab
import pandas as pd
import pytest
from choicelab.analysis import Results, fit, load, predict, regress, simulate
from choicelab.stimuli.errors import ChoicelabError
from people import settings_of

WIN_STAY = Path(__file__).parents[1] / "docs/examples/win_stay.py"
BARS = WIN_STAY.with_name("bars.py")


@pytest.fixture
def folders(command, tmp_path, monkeypatch):
    """One short session of each of two tasks."""
    monkeypatch.chdir(tmp_path)
    for task, model in (("a", "constant"), ("clicks", "linear")):
        config = lab.write_settings(tmp_path / "s.toml", blocks=6)
        command("simulate", task, "--model", model, "--config", config, "--out", f"data/{task}", "--seed", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit data/a --out o --loss zero-one", "--loss does not apply to task a"),
        ("fit data/a --out o --models constant,linear", "no model 'linear' for task a"),
        ("fit data/a --out o --likelihood position --fix nondecision=0.3", "parameter 'nondecision' to fix"),
        ("fit data/a --out o --fix wander=3", "parameter 'wander' to fix"),
        ("fit data/a --out o --likelihood best", "--likelihood: Input should be 'position' or 'first-passage'"),
        (
            "fit data/a --out o --models constant --predict weibull",
            "--predict takes the name of a model that is fitted",
        ),
        ("fit data/a --out o --option speed=1", "--speed does not apply"),
        (f"fit data/a --out o --task {BARS}", "no session of task bars"),
        ("analyze data/clicks --out o --likelihood position", "--likelihood does not apply to task clicks"),
        ("analyze data/clicks --out o --as-published", "--as-published does not apply to task clicks"),
        (
            f"analyze data/clicks --out o --models default,{WIN_STAY}",
            "win_stay.py is not the kind of model that task clicks takes",
        ),
        ("analyze data/a --out o --formula block+(1|participant)", "Random effects by participant are added for you"),
    ],
)
def test_fitting_refuses_what_does_not_apply(command, folders, arguments, message):
    assert message in command(*arguments.split(), fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimal clicks --set height=100", "--set does not apply to task clicks"),
        ("optimal clicks --nondecision 0.2", "--nondecision does not apply"),
        ("optimal a --sigma 1", "--sigma does not apply to task a"),
        (f"optimal {BARS}", "declares no optimal policies"),
        (f"import {BARS} x.csv --out o", "declares no importer"),
        ("recover clicks --likelihood position", "--likelihood does not apply"),
        ("design a --snr 3", "--snr does not apply to task a"),
        ("design clicks --snr 3 --set lapse=0", "--set applies only with the --model"),
        ("design clicks --snr 3 --models linear", "--models applies only with the --model"),
        ("design clicks --probes --kappa 2", "--kappa applies only with --snr or --accuracy"),
        ("design clicks --model linear --sigma 2", "--sigma applies only with"),
        ("design a --model constant --effect rt~hard --models weibull", "--models does not apply with --effect"),
        ("design a --model constant --option power=banana", "--power: Input should be a valid number"),
        ("recover a --likelihood position --option likelihood=first-passage", "given twice"),
        ("design a", "Ask a question"),
    ],
)
def test_planning_refuses_what_does_not_apply(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in command(*arguments.split(), fails=True)


def test_with_two_tasks_an_option_need_apply_only_to_one(command, folders):
    options = ["--models", "constant,linear", "--fix", "nondecision=0.3", "--fix", "bias=0", "--loss", "zero-one"]
    command("analyze", "data", "--out", "o", "--effort", "quick", *options)
    results = Results.read("o")
    assert list(results.fits["likelihood"]) == ["first-passage", "zero-one"]
    assert list(results.parameters.query("fixed")["parameter"]) == ["nondecision", "bias"]


def test_two_models_cannot_share_a_name(tmp_path):
    (tmp_path / "other.py").write_text(WIN_STAY.read_text().replace("30", "20"))
    with pytest.raises(ChoicelabError, match="Two different models are named 'win-stay'"):
        fit(simulate("a", "constant", config={"blocks": 3}, seed=1), [WIN_STAY, tmp_path / "other.py"])


def test_new_rates_leave_the_other_conditions_alone(command, tmp_path):
    conditions = [{"name": "main", "rate_high": 9, "rate_low": 1, "weight": 3}, {"name": "rare", "snr": 5, "kappa": 1}]
    config = lab.write_settings(tmp_path / "s.toml", conditions=conditions, max_duration_s=0.6)
    command("design", "clicks", "--snr", 3, "--config", config, "--out", tmp_path)
    main, rare = settings_of("clicks", tmp_path / "settings.toml").conditions
    assert (main.name, main.rate_high, main.rate_low, main.weight) == ("main", 20, 5, 3)
    assert rare == settings_of("clicks", config).conditions[1]


def test_recovery_from_a_study_uses_every_level(command, folders):
    command("fit", "data/clicks", "--out", "o", "--models", "linear", "--by", "block", "--effort", "quick")
    command("recover", "clicks", "--from", "o", "--participants", 6, "--effort", "quick", "--out", "r")
    fitted, true = pd.read_csv("o/parameters.csv"), pd.read_csv("r/estimates.csv")
    assert sorted(true["true"]) == pytest.approx(sorted(fitted["estimate"]))


def test_sessions_too_short_to_recover_say_so(command, tmp_path):
    config = lab.write_settings(tmp_path / "s.toml", blocks=1, block_s=20)
    assert "too short to fit" in command("recover", "a", "--config", config, "--participants", 1, fails=True)


def test_predictions_are_of_the_best_model_or_the_named_one(command, folders):
    options = ["--models", "constant,rl-constant", "--effort", "quick"]
    command("fit", "data/a", "--out", "best", *options)
    command("fit", "data/a", "--out", "named", "--predict", "rl-constant", *options)
    best, named = Results.read("best"), Results.read("named")
    assert set(best.predictions["model"]) == {"constant"} and set(named.predictions["model"]) == {"rl-constant"}
    assert predict(load("data/a"), best.fits, "rl-constant")["value"].equals(named.predictions["value"])


def test_a_covariate_with_the_name_of_a_derived_variable_is_kept_apart(folders):
    Path("data/a/participants.tsv").write_text("participant_id\tthreshold\nsub-001\t3\n")
    trials = load("data/a")
    assert set(trials["participant_threshold"]) == {3} and trials["threshold"].equals(trials["position"].abs())
    with pytest.raises(ChoicelabError, match="both of the task and of your own"):
        regress(trials, "rt ~ threshold")
