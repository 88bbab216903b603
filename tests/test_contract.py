"""What holds for every task, ours or a lab's. To check another, add its file to TASKS."""

import json
import time
import tomllib
from pathlib import Path

import lab
import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import Results, fit, load, predict, simulate
from choicelab.analysis.catalogue import built_in_names, find_task
from choicelab.analysis.output.drawing import rendered
from choicelab.analysis.trials import by_task
from choicelab.records.reader import frame_of_rows
from choicelab.records.schema import columns
from choicelab.records.session_csv import stored_rows
from choicelab.records.writer import Identity, write_session
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.trial import Response

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
TASKS = [*built_in_names(), str(EXAMPLES / "dots.py"), str(EXAMPLES / "bars.py")]
every_task = pytest.mark.parametrize("name", TASKS, ids=lambda name: Path(name).stem)


def file_option(name):
    return ["--task", name] if name.endswith(".py") else []


def answered(task, responses, rows=(), **changes):
    """The rows of a session in which trial k gets `responses(k)`."""
    identity = Identity("1", task.name, seed=3, session_id="id")
    protocol = task.start(task.load_settings().changed(**changes), identity, rows)
    while plan := protocol.next_trial():
        protocol.score(plan, responses(plan.trial))
    return protocol.rows


def varied(trial):
    return Response() if trial % 7 == 0 else Response("left" if trial % 3 else "right", 0.5 + trial % 5 * 0.3)


def likelihood_of(model, trials):
    ((task, own),) = by_task(trials).items()
    return model.likelihood(task.data(own, task.options().settled(own)))


@every_task
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_printed_settings_read_back(command, tmp_path, name, encoding):
    (tmp_path / "s.toml").write_text(command("config", name).replace("Too slow", "Zu spät"), encoding, newline="\r\n")
    task = find_task(name)
    settings = task.load_settings(tmp_path / "s.toml")
    assert settings.text.too_slow == "Zu spät" and settings.design == task.load_settings().design
    assert task.settings_of_design(settings.design).design == settings.design
    assert "rig" not in tomllib.loads(command("config", name))


@every_task
def test_every_column_is_described(command, name):
    printed = command("columns", name)
    assert all(
        meaning and f"| `{column}` | {meaning} |" in printed for column, meaning in columns(find_task(name).row).items()
    )


@every_task
def test_a_resumed_protocol_is_the_one_that_was_interrupted(tmp_path, name):
    task = find_task(name)
    whole = answered(task, varied, blocks=3)
    path = write_session(tmp_path, task, Identity("1", task.name), None, whole[:19])
    assert answered(task, varied, stored_rows(path, task), blocks=3)[19:] == whole[19:]
    assert {row.ended_by for row in whole} >= {"key", "timeout"} and whole[-1].block == 3


@every_task
def test_simulating_in_memory_equals_the_files_which_are_never_overwritten(command, tmp_path, name):
    task, config = find_task(name), lab.write_settings(tmp_path / "s.toml", blocks=2)
    model = task.models[0].name
    arguments = ["simulate", name, "--model", model, "--participants", 2, "--config", config, "--out", tmp_path / "d"]
    command(*arguments, "--seed", 4)
    assert "never overwritten" in command(*arguments, "--seed", 5, fails=True)
    stored, made = load(tmp_path / "d"), simulate(name, model, 2, config=config, seed=4)
    pd.testing.assert_frame_equal(made.drop(columns="file"), stored.drop(columns="file"), atol=1e-7)
    command("export", "bids", tmp_path / "d", "--out", tmp_path / "bids", *file_option(name))
    assert len(list((tmp_path / "bids").rglob(f"*task-{task.name}_*beh.tsv"))) == 2


@every_task
def test_each_likelihood_is_the_sum_of_its_trials_and_prefers_the_truth(name):
    task, rng = find_task(name), np.random.default_rng(0)
    for model in task.models:
        trials = simulate(task, model, config={"blocks": 12}, seed=1)
        likelihood, truth = likelihood_of(model, trials), trials.attrs["parameters"]["001"]
        others = [
            likelihood.named(np.array([rng.uniform(p.low, p.high) for p in likelihood.parameters])) for _ in range(69)
        ]
        # The edges of a parameter's range are slow for some models, and a few of them suffice.
        people = [truth, *others[:4], *(model.draw_values(rng, {}) for _ in others[4:])]
        totals = likelihood.total(likelihood.candidates(*people))
        for at in (0, 1, 2, 68):
            assert likelihood.by_trial(people[at])[likelihood.counted].sum() == pytest.approx(totals[at]), model
        assert totals[0] > totals[1:5].max() and totals[0] > np.median(totals[5:]), model
        few = likelihood.candidates(*people[:8])
        loss = likelihood.loss(few)
        finite = np.isfinite(loss.sum(axis=0))
        constant = loss.sum(axis=0)[finite] + (likelihood.total(few) + likelihood.log_prior(few))[finite]
        assert len(loss) == likelihood.parts and np.ptp(constant) < 1e-6, model


@every_task
def test_no_prediction_knows_its_own_trials_response(name):
    task = find_task(name)
    changes = {"blocks": 2, "practice_trials": 0}
    trials = frame_of_rows(answered(task, varied, **changes))
    for model in task.models:
        values = model.draw_values(np.random.default_rng(2), {})
        before = likelihood_of(model, trials).quantities(values)
        assert before, f"{model} has no quantities"
        for k in (3, 4, 6, 8, 9, 11):
            other = Response("right" if k % 3 else "left", 0.05 if k % 2 else 9.0)
            changed = frame_of_rows(answered(task, lambda trial: other if trial == k else varied(trial), **changes))
            after = likelihood_of(model, changed).quantities(values)
            for quantity in [quantity for quantity in before if not quantity.uses_response]:
                assert after[quantity][:k] == pytest.approx(before[quantity][:k], abs=1e-6), (model, quantity, k)


@every_task
def test_an_analysis_ends_in_a_report_and_reads_back(command, tmp_path, name):
    task, config = find_task(name), lab.write_settings(tmp_path / "s.toml", blocks=6)
    model, data, out = task.models[0].name, tmp_path / "data", tmp_path / "out"
    command("simulate", name, "--model", model, "--participants", 2, "--config", config, "--out", data, "--seed", 1)
    options = ["--models", model, "--effort", "quick", "--held-out", "--jobs", 1, *file_option(name)]
    printed = command("analyze", data, "--out", out, *options)
    results, report = Results.read(out), (out / "report.html").read_text(encoding="utf-8")
    assert results.sentences == printed.splitlines()[:-1] and "Methods" in report and len(results.figure_names) >= 2
    figure = results.figure_names[0]
    # By their hashes, since pytest would take many minutes to show how two pictures differ.
    assert hash(rendered(results.figure(figure), "png", 300)) == hash((out / f"figures/{figure}.png").read_bytes())
    assert results.parameters.query("parameter not in ['anticipation_easy', 'anticipation_hard']")["low"].notna().all()

    sessions = pd.concat(map(pd.read_csv, sorted(data.glob("*.csv")))).query("practice == 0")
    joined = sessions.merge(pd.read_csv(out / "predictions.csv"), on=["session_id", "trial"], validate="1:1")
    assert len(joined) == len(sessions) and (joined["participant_x"] == joined["participant_id"]).all()
    assert list(joined.groupby("participant_id")["log_likelihood"].sum()) == pytest.approx(list(-results.fits["nll"]))
    assert set(results.predictions) - set(json.loads((out / "predictions.json").read_bytes())) == {
        *("task", "participant", "participant_id", "session", "session_id", "trial", "model")
    }
    pd.testing.assert_frame_equal(predict(load(data), results.fits), results.predictions, check_dtype=False)


@every_task
def test_a_model_is_recovered(command, tmp_path, name):
    model = find_task(name).models[0].name
    options = ["--models", model, "--participants", 6, "--effort", "quick", "--out", tmp_path]
    assert f"{model}: recognised in 6 of 6" in command("recover", name, *options)
    assert Results.read(tmp_path).table("recovery")["correlation"].max() > 0.9


@every_task
def test_what_the_task_does_not_declare_is_refused(name):
    task = find_task(name)
    trials = simulate(task, task.models[0], config={"blocks": 2}, seed=1)
    options = {"likelihood": "position", "as_published": True, "loss": "zero-one", "colour": "red"}
    for option in set(options) - set(task.options.model_fields):
        with pytest.raises(ChoicelabError, match=f"--{option.replace('_', '-')} does not apply to task {task.name}"):
            fit(trials, **{option: options[option]})
    for model in {"constant", "linear"} - set(task.named_models):
        with pytest.raises(ChoicelabError, match=f"no model '{model}' for task {task.name}"):
            fit(trials, ["default", model])


@every_task
def test_a_session_in_the_window_survives_a_kill(screen, request, tmp_path, name):
    task = find_task(name)
    brisk = lab.BRISK_CANOE | {"ear_checks": 0, "max_duration_s": 0.5}
    settings = {setting: value for setting, value in brisk.items() if setting in task.settings.model_fields}
    environment = screen | (request.getfixturevalue("sink")[0] if task.screens.uses_sound else {})
    for resume in ([], ["--resume"]):
        with lab.session(tmp_path, environment, name, settings, "--participant", "7", "--force", *resume) as live:
            for key in "cm":
                assert live.marker(lab.GO if task.screens.uses_sound else lab.STIMULUS, pressing="space"), live.finish()
                time.sleep(0.2)
                live.tap(key)
                assert live.marker(lab.FEEDBACK)
            live.marker(lab.FIXATION)
            live.process.kill()
    rows = stored_rows(live.file, task)
    assert [(row.choice, row.gap_before) for row in rows] == [
        *(("left", "break"), ("right", None), ("left", "resume"), ("right", None))
    ]
    unbroken = task.start(task.parse_settings(live.about["settings"]), Identity("7", task.name, seed=rows[0].seed))
    for row in rows:
        again = unbroken.score(unbroken.next_trial(), Response(row.choice, row.rt))
        assert (again.condition, again.correct_side, again.total) == (row.condition, row.correct_side, row.total)
        assert 0.15 < row.rt < 1
    made_by = {"name": Path(name).name, "sha256": task.file.sha256} if task.file else None
    assert [run.get("task_file") for run in live.about["runs"]] == [made_by] * 2
