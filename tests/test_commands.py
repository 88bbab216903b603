import json
import re
import subprocess
import sys
from pathlib import Path

import lab
import pandas as pd
import pytest
from people import settings_of

ROOT = Path(__file__).parents[1]


def test_help_loads_nothing_heavy():
    code = (
        "import sys, choicelab.cli.main; print({'numpy', 'pandas', 'numba', 'psychopy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit missing --out o", "no file or folder missing"),
        ("run c --pilot", "no task 'c'"),
        ("run a", "next free one is 001"),
        ("run a --participant 1 --resume", "Nothing to resume"),
        ("simulate a --model nope --out o", "no model 'nope'"),
        ("simulate a --model constant --set height=-4 --out o", "outside its range"),
        ("simulate clicks --model linear --set heigt=4 --out o", "no parameter 'heigt'"),
        ("optimal a --set scale=2", "needs a height"),
    ],
)
def test_failures_name_their_cause(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in command(*arguments.split(), fails=True)


def test_one_report_for_several_tasks_and_groups(command, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    for task, model in (("b", "difficulty-detection"), ("clicks", "linear")):
        config = lab.write_settings(tmp_path / "s.toml", blocks=6)
        command("simulate", task, "--model", model, "--participants", 4, "--config", config, "--out", data, "--seed", 1)
    (data / "participants.csv").write_text("participant_id,group\n1,<b>$x$\n2,<b>$x$\n3,=1+1\n4,=1+1\n")
    options = ["--models", "single-weibull,difficulty-detection,linear", "--effort", "quick", "--jobs", 1]
    command("analyze", data, "--out", out, "--by", "group", "--formula", "block + group", *options)
    report = (out / "report.html").read_text(encoding="utf-8")
    for section in (
        "Data quality",
        "Learning curves",
        "Detecting the condition",
        "Predictive checks",
        "normative",
        "Methods",
    ):
        assert section in report
    assert "<b>" not in report and "&lt;b&gt;$x$" in report
    fits = pd.read_csv(out / "fits.csv")
    assert set(fits["level"]) == {"<b>$x$", "'=1+1"} and set(fits["likelihood"]) == {"first-passage", "choice"}
    regressions = pd.read_csv(out / "regressions.csv")
    assert set(regressions.loc[regressions["term"].str.startswith("group"), "df"]) == {2}
    assert "Threshold (px)</text>" in (out / "figures/b-learning.svg").read_text(encoding="utf-8")
    provenance = (out / "provenance.json").read_text()
    assert len(json.loads(provenance)["inputs"]) == 9 and str(tmp_path) not in provenance


def test_a_report_on_too_few_trials_says_what_it_can(command, tmp_path):
    printed = command("analyze", ROOT / "tests/format_1", "--out", tmp_path)
    assert (
        "is not fitted" in (tmp_path / "report.html").read_text(encoding="utf-8") and "No model was fitted" in printed
    )


def test_design_writes_settings_that_run(command, tmp_path):
    command("design", "clicks", "--accuracy", 0.8, "--sigma", 0, "--out", tmp_path)
    printed = command("optimal", "clicks", "--config", tmp_path / "settings.toml")
    assert float(printed.splitlines()[1].split()[-3]) == pytest.approx(0.8, abs=0.01)
    values = ["--set", "height_easy=150", "--set", "height_hard=100", "--pool", 6]
    command("design", "a", "--model", "constant", "--effect", "threshold~hard", *values, "--out", tmp_path)
    assert settings_of("a", tmp_path / "settings.toml").blocks < 40


def test_the_clicks_paper_is_reproduced(command, tmp_path):
    command("reproduce", "clicks", "--quick", "--out", tmp_path)
    ours = pd.read_csv(tmp_path / "numbers.csv").set_index("quantity")["ours"]
    assert ours["γ* at 20 and 5 Hz"] == pytest.approx(6.9, abs=1)
    assert ours["L–NL at 500 trials: % of fits above the reference"] > 85
    assert len(list((tmp_path / "figures").glob("*.png"))) == 6


def test_the_canoe_paper_is_reproduced(command, published, tmp_path):
    command("reproduce", "canoe", published, "--quick", "--out", tmp_path)
    ours = pd.read_csv(tmp_path / "numbers.csv").set_index("quantity")["ours"]
    assert float(ours["A: p for block, on block means"]) == pytest.approx(0.364, abs=0.02)
    assert ours["A: the most probable model by AIC"] == "rl-weibull"


@pytest.mark.slow
def test_probe_trials_keep_the_usual_kappa_and_add_evidence(command, tmp_path):
    config = lab.write_settings(tmp_path / "s.toml", max_duration_s=0.6)
    printed = command("design", "clicks", "--probes", "--config", config, "--out", tmp_path)
    usual, probe = settings_of("clicks", tmp_path / "settings.toml").conditions
    assert probe.rate_high / probe.rate_low == pytest.approx(usual.rate_high / usual.rate_low, rel=0.01)
    with_probes, without = map(float, re.search(r"([\d.]+) nats .* against ([\d.]+) without", printed).groups())
    assert with_probes > 1.5 * without


@pytest.mark.parametrize(
    ("rows", "message"), [("", "no fits of constant"), ("a,1,constant,heigth_easy,90\n", "no parameter 'heigth_easy'")]
)
def test_recovery_refuses_estimates_that_it_cannot_use(command, tmp_path, rows, message):
    (tmp_path / "parameters.csv").write_text("task,participant,model,parameter,estimate\n" + rows)
    options = ["--models", "constant", "--from", tmp_path, "--out", tmp_path / "out"]
    assert message in command("recover", "a", *options, fails=True)
