"""A study's folder, through the commands."""

import itertools
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from choicelab.analysis import load
from choicelab.analysis.catalogue import find_task
from choicelab.experiments.agents import Person, play_in_turn
from choicelab.experiments.studies.folder import StudyFolder
from choicelab.experiments.studies.making import change_settings
from choicelab.experiments.studies.plan import balanced_orders
from choicelab.records.writer import Identity, write_session

TESTS = Path(__file__).parent


def do_next(study, participant):
    step = study.step(participant)
    task, settings = study.task(step.task), study.settings(step.task).changed(blocks=1)
    identity, model = Identity(participant, step.task, step.visit, seed=step.visit), task.models[0]
    rows = play_in_turn(task, [(settings, Person(identity, model, model.playable({})))])[0]
    write_session(study.data, task, identity, settings, rows)
    return step.task, step.visit, round(10 + 0.005 * max(rows[-1].total, 0), 2)


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_orders_balance_places_and_neighbours(count):
    orders = balanced_orders(list("vwxyz"[:count]))
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert (len(places), len(neighbours)) == (count**2, count * (count - 1))
    assert len(set(places.values())) == len(set(neighbours.values())) == 1


def test_order_is_crossed_with_group_and_cue(command, tmp_path):
    command("new", tmp_path, "--task", "a", "--task", "clicks", "--groups", "young,old")
    for group in ["young"] * 4 + ["Old"] * 4:
        command("enrol", tmp_path, f"group={group}")
    people = pd.read_csv(tmp_path / "data/participants.tsv", sep="\t")
    assert people.groupby(["group", people.index % 2, "task_order"]).size().tolist() == [1] * 8


def test_a_copied_study_keeps_its_own_task_people_and_pay(command, tmp_path):
    command("new", tmp_path / "first", "--task", TESTS.parent / "docs/examples/bars.py", "--task", "b", "--visits", 2)
    command("enrol", tmp_path / "first", "age=30")
    copy = Path(shutil.move(tmp_path / "first", tmp_path / "second"))
    study = StudyFolder(copy, find_task)
    done = [do_next(study, "001") for _ in range(3)]
    assert [step[:2] for step in done] == [("bars", 1), ("b", 1), ("bars", 2)] and "3 of 4 done" in command(
        "status", copy
    )
    command("paid", copy, "001", "--amount", 20)
    command("note", copy, "001", "=late")
    command("payments", copy, "--out", tmp_path / "pay.csv")
    assert pd.read_csv(tmp_path / "pay.csv")["owed"][0] == pytest.approx(sum(step[2] for step in done) - 20)
    assert "=late" in command("status", copy, "001") and "late" not in (copy / "data/participants.tsv").read_text()
    assert "not replaced" in command("payments", copy, "--out", copy / "b.toml", fails=True)


def test_a_withdrawal_is_honoured_everywhere_and_a_labs_columns_stay(command, tmp_path):
    command("new", tmp_path, "--task", "clicks")
    (tmp_path / "data/participants.csv").write_text("Participant;Handedness\n1;left\n2;right\n")
    study = StudyFolder(tmp_path, find_task)
    for name in "12":
        do_next(study, name)
    command("withdraw", tmp_path, "2")
    assert "has withdrawn" in command("next", tmp_path, "2", fails=True)
    assert "already a participant 2" in command("enrol", tmp_path, "--participant", "002", fails=True)
    trials = load(tmp_path)
    assert (
        set(trials["handedness"]) == {"left"} and "Withdrew from the study, and left out: 2." in trials.attrs["notes"]
    )
    assert "1 session" in command("export", "bids", tmp_path, "--out", tmp_path / "bids")
    command("withdraw", tmp_path, "2", "--undo")
    assert load(tmp_path)["participant"].nunique() == 2


@pytest.mark.parametrize(
    ("answer", "message"), [("age=1,200", "a number"), ("age=inf", "a number"), ("sex=f", "does not ask")]
)
def test_a_doubtful_answer_adds_nobody(command, tmp_path, answer, message):
    command("new", tmp_path)
    assert message in command("enrol", tmp_path, answer, fails=True) and "no participants" in command(
        "status", tmp_path
    )


def test_a_released_folder_becomes_a_study_with_its_settings_and_keys(command, tmp_path):
    shutil.copytree(TESTS / "format_1_killed", tmp_path / "old")
    before = {path: path.read_bytes() for path in (tmp_path / "old").iterdir()}
    command("new", tmp_path / "old")
    study = StudyFolder(tmp_path / "old", find_task)
    assert "0 of 1 done, unfinished" in command("status", study.path) and study.next_id() == "008"
    assert (study.settings("b").block_s, study.settings("b").rig.left_key) == (600, "f")
    assert all(path.read_bytes() == content for path, content in before.items())

    change_settings(study, "b", study.settings("b").changed(coins_easy=5))
    assert "differ from these settings in coins_easy" in command("status", study.path)
    assert "# Won by a correct answer" in study.settings_file("b").read_text()


def test_a_moved_or_damaged_session_is_neither_repeated_nor_paid_wrongly(command, tmp_path):
    command("new", tmp_path, "--task", "clicks")
    command("enrol", tmp_path)
    do_next(study := StudyFolder(tmp_path, find_task), "001")
    (path,) = study.data.glob("*.csv")
    (study.data / "first").mkdir()
    path = path.rename(study.data / "first" / path.with_suffix(".txt").name)
    assert "1 of 1 done" in command("status", tmp_path)
    path.write_text(path.read_text().replace("sub-001", "sub-003"))
    assert "earned is unknown" in command("payments", tmp_path, "--out", tmp_path / "pay.csv", fails=True)
    (study.data / "participants.csv").write_text("id,score\n1,3\n")
    assert "Join them" in command("enrol", tmp_path, fails=True)


def test_the_shortcut_names_a_program_that_exists(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    command("shortcut")
    assert Path((tmp_path / "Desktop/choicelab.desktop").read_text().split('"')[1]).exists()
