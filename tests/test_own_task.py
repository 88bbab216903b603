"""A lab's own task file, and the diffusion model of the example."""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, catalogue, fit, load, simulate
from choicelab.analysis import trials as simulation
from choicelab.stimuli.errors import ChoicelabError
from scipy import stats

DOCS = Path(__file__).parents[1] / "docs"
DOTS = runpy.run_path(str(DOCS / "examples/dots.py"))


@pytest.fixture
def bars(tmp_path):
    return Path(shutil.copy(DOCS / "examples/bars.py", tmp_path))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_data_never_cause_code_to_be_run(command, tmp_path, monkeypatch, bars):
    monkeypatch.chdir(tmp_path)
    command("simulate", "bars.py", "--model", "probit", "--out", ".")
    catalogue._named.clear()
    bars.write_text("open('ran', 'w')\n" + bars.read_text())
    message = command("fit", ".", "--out", "out", fails=True)
    assert "--task FILE" in message and "made by bars.py" in message
    session = next(tmp_path.glob("*.csv"))
    pd.read_csv(session).assign(task="bars.py").to_csv(tmp_path / "edited.csv", index=False)
    assert "no task 'bars.py'" in command("fit", "edited.csv", "--out", "out", fails=True)
    assert not (tmp_path / "ran").exists()
    assert "differs from this bars.py" in command("fit", session, "--out", "out", "--task", "bars.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name="bars"', 'name="clicks"', "belongs to a built-in task"),
        ('name="bars"', 'name="two_bars"', "goes into file names"),
        ("task = Task(", "Task(", "exactly one task"),
        ("largest_difference_px * rng", "largest * rng", "bars.py, line 41: AttributeError"),
        (", rt=rng.uniform(0.4, 0.8)", "", "needs its rt"),
        (
            "return Response(side_name(rng.random() < p_right(stimulus.difference, values)), rt=",
            "return ('left', ",
            "must return a Response",
        ),
        ("models=(probit,)", "models=(probit)", "models must be a tuple"),
        ("respond, quantities)", "respond, nests=('other'))", "nests must be a tuple"),
        ('{"difference": stimulus', '{"diference": stimulus', "Column difference of trial 1"),
    ],
)
def test_a_slip_in_the_file_is_named(command, tmp_path, bars, old, new, message):
    edit(bars, old, new)
    assert message in command("simulate", bars, "--model", "probit", "--out", tmp_path / "out", fails=True)
    assert not list(tmp_path.rglob("*.csv"))


def test_editing_what_the_model_calls_never_gives_the_old_numbers(tmp_path, monkeypatch, bars):
    monkeypatch.setattr(sys, "path", [*sys.path])
    edit(bars, 'values["bias"])', 'values["bias"] - __import__("helper").SHIFT)')
    trials, biases = simulate(DOCS / "examples/bars.py", "probit", seed=1), []
    for shift in ("0", "5.0"):
        (tmp_path / "helper.py").write_text(f"SHIFT = {shift}")
        sys.modules.pop("helper", None)
        catalogue.find_task(bars)
        biases.append(fit(trials, effort="quick")["estimates"][0]["bias"])
    assert biases[0] - biases[1] == pytest.approx(5, abs=0.01)


def test_a_likelihood_with_its_sides_swapped_does_not_pass_in_silence(bars):
    edit(
        bars,
        'np.log(np.where(trials["choice"] == "right", p, 1 - p))',
        "np.log(np.where(trials['choice'] == 'left', p, 1 - p))",
    )
    sentences = analyze(simulate(bars, "probit", seed=1), effort="quick").sentences
    assert any("of the best models' 2 estimates lie at a bound" in sentence for sentence in sentences)


def test_it_plays_and_fits_in_other_processes(monkeypatch):
    arguments = {"task": DOCS / "examples/dots.py", "model": "diffusion", "participants": 3, "config": {"blocks": 3}}
    here = simulate(**arguments, seed=1)
    monkeypatch.setattr(simulation, "_FEWEST_FOR_WORKERS", 1)
    pd.testing.assert_frame_equal(simulate(**arguments, seed=1), here)
    pd.testing.assert_frame_equal(*(fit(here, effort="quick", keep=False, jobs=jobs) for jobs in (1, 2)))


def test_the_documented_section_and_an_option_of_ones_own(command, tmp_path, bars):
    section = (DOCS / "extending.md").read_text(encoding="utf-8").split("```python\n")[-1].split("```")[0]
    imports = "from choicelab.tasks import *\nclass Mine(FitOptions):\n    bins: int = 9\n"
    edit(bars, "task = Task(", f"{imports}{section.replace('9)', 'study.own_options.bins)')}\ntask = Task(")
    edit(bars, "    models=", "    options=Mine,\n    behaviour=(learning_curves, psychometric),\n    models=")
    command("simulate", bars, "--model", "probit", "--out", tmp_path / "data")
    command("analyze", tmp_path / "data", "--task", bars, "--option", "bins=4", "--out", tmp_path / "out")
    assert (tmp_path / "out/bars-sides.csv").exists() and "right bar" in (tmp_path / "out/findings.csv").read_text()
    assert len(analyze(load(tmp_path / "data"), bins=5).figure("bars-psychometric").axes[0].lines[0].get_xdata()) == 5
    with pytest.raises(ChoicelabError, match="--bins: Input should be a valid integer"):
        fit(load(tmp_path / "data"), bins="many")


def random_walks(drift, boundary, count=20_000, dt=2e-4):
    """Signed passage times of a plain Euler walk. Its bounds are drawn in by what a step overshoots on average."""
    rng, bound = np.random.default_rng(0), boundary / 2 - 0.5826 * dt**0.5
    x, times, t = np.zeros(count), [], 0
    while len(x):
        x, t = x + drift * dt + dt**0.5 * rng.standard_normal(len(x)), t + dt
        times.extend(t * np.sign(x[np.abs(x) >= bound]))
        x = x[np.abs(x) < bound]
    return np.array(times)


@pytest.mark.parametrize(("drift", "boundary"), [(1.2, 1.0), (-0.3, 1.4)])
def test_the_diffusion_model_matches_plain_random_walks(drift, boundary):
    walks, t = random_walks(drift, boundary), np.arange(1, 8001) * 0.001
    upper, lower = (np.cumsum(DOTS["passage_density"](t - 0.0005, v, boundary)) * 0.001 for v in (drift, -drift))
    for side, distribution in ((walks[walks > 0], upper), (-walks[walks < 0], lower)):
        assert np.abs(np.searchsorted(np.sort(side), t) / len(walks) - distribution).max() < 0.012
    assert DOTS["survival"](t, drift, boundary) == pytest.approx(1 - upper - lower, abs=1e-5)

    values = {"drift_easy": drift, "boundary_easy": boundary, "nondecision": 0.3, "lapse": 0}
    trial, rng = DOTS["DotsTrial"]("easy", True, 0.2, 0), np.random.default_rng(1)
    played = [DOTS["respond"](trial, values, rng, []) for _ in range(4000)]
    assert stats.ks_2samp([(r.rt - 0.3) * (1 if r.side == "right" else -1) for r in played], walks).pvalue > 0.01
