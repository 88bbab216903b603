import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from choicelab.analysis import Results, fit, load, regress
from choicelab.analysis.catalogue import built_in_tasks, find_task
from choicelab.experiments.agents import Person, play_in_turn
from choicelab.experiments.resuming import is_complete, stored_session
from choicelab.records import writer
from choicelab.records.format import column_dictionary
from choicelab.records.reader import frame_of_rows
from choicelab.records.schema import participant_id
from choicelab.records.session_csv import stored_rows
from choicelab.records.writer import Identity, SessionFile, write_session
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.trial import Response
from hypothesis import given
from hypothesis import strategies as st

VERSION_1 = Path(__file__).parent / "format_1"


def played(task="a", name="007", seed=1, session=1, mode="real", **changes):
    short = {"blocks": 2, "practice_trials": 2} | ({"trials_per_block": 5} if task == "clicks" else {})
    task, identity = find_task(task), Identity(name, task, session, mode, seed)
    settings, model = task.load_settings().changed(**short | changes), task.models[0]
    return task, identity, settings, play_in_turn(task, [(settings, Person(identity, model, model.playable({})))])[0]


def same(a, b):
    a, b = (table.drop(columns=["file", "interrupted", "notes"], errors="ignore") for table in (a, b))
    pd.testing.assert_frame_equal(a, b, check_dtype=False)


@given(
    st.sampled_from(["a", "b", "clicks"]), st.sampled_from(["007", "NA", "1e5", "TRUE", "p_1-x"]), st.integers(0, 10**9)
)
def test_a_session_survives_writing_and_reading(tmp_path_factory, task, name, seed):
    session = played(task, name, seed)
    trials = load(write_session(tmp_path_factory.mktemp("data"), *session), practice=True)
    written = frame_of_rows(session[3])
    same(trials[written.columns], written)
    assert set(trials["participant"]) == {name}


def test_format_version_1_opens_whole():
    trials = load(VERSION_1, practice=True)
    for task, own in trials.groupby("task"):
        raw = pd.read_csv(next(VERSION_1.glob(f"*task-{task}_*.csv")))
        assert set(raw) <= set(own) and set(own["format_version"]) == {1}
        assert list(own["rt"]) == list(raw["rt"]) and list(own["choice"]) == list(raw["choice"])
    assert set(trials["task"]) == {"a", "b", "clicks"}


@pytest.mark.parametrize("name", ["a", "b", "clicks"])
def test_an_unfinished_session_of_format_version_1_resumes(tmp_path, name):
    task, original = find_task(name), next(VERSION_1.glob(f"*task-{name}_*.csv"))
    path, lines = tmp_path / original.name, original.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-1]))
    shutil.copy(original.with_suffix(".json"), tmp_path)
    identity, settings = stored_session(path, task, task.load_settings())
    last = stored_rows(original, task)[-1]
    with SessionFile(tmp_path, task, identity, settings, resume=True) as file:
        protocol = task.start(settings, identity, file.rows)
        file.append(protocol.score(protocol.next_trial(), Response(last.choice, last.rt)))
    again = stored_rows(path, task)[-1]
    before = cells(original).iloc[:-1]
    pd.testing.assert_frame_equal(cells(path).iloc[:-1][before.columns], before)
    assert again.format_version == writer.sidecar(path)["format_version"] == 2
    replayed = {"design", "total", "block_time", "steps", "cue", "left_clicks", "correct"}
    assert again.model_dump(include=replayed) == last.model_dump(include=replayed)


def test_results_of_the_first_release_read_back(tmp_path):
    (tmp_path / "provenance.json").write_text('{"command": "fit"}')
    (tmp_path / "fits.csv").write_text(
        "task,participant,model,likelihood,nll,aic,bic\na,007,constant,position,9,20,22\n"
    )
    (tmp_path / "parameters.csv").write_text(
        "task,participant,model,parameter,estimate,at_bound,fixed,se,low,high\na,007,constant,height_easy,140.5,False,False,,,\n"
    )
    fits = Results.read(tmp_path).fits
    assert (fits["participant"][0], fits["estimates"][0]) == ("007", {"height_easy": 140.5})


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def decimal_commas(table):
    return table.replace(r"^(-?\d+)\.(\d+)$", r"\1,\2", regex=True)


SAVED = {
    "German Excel": lambda t: decimal_commas(t).to_csv(sep=";", index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "Unicode text": lambda t: t.to_csv(sep="\t", index=False).encode("utf-16"),
    "R": lambda t: t.replace("", "NA").assign(correct=t["correct"].map({"0": "FALSE", "1": "TRUE"})).to_csv().encode(),
    "case and order": lambda t: (
        t.assign(condition=t["condition"].replace("easy", "Easy"))
        .iloc[:, ::-1]
        .rename(columns=str.upper)
        .to_csv(index=False)
        .encode()
    ),
    "title and blanks": lambda t: ("Étude, jour 1\n\n" + t.to_csv(index=False).replace("\n", "\n,,\n")).encode(
        "cp1252"
    ),
    "sorted, with notes": lambda t: t.sort_values("rt").assign(notes="fine, really").to_csv(index=False).encode(),
    "no last newline": lambda t: t.to_csv(index=False).rstrip().encode(),
}


@pytest.mark.parametrize("task", ["a", "clicks"])
@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(tmp_path, task, way):
    clean = write_session(tmp_path / "clean", *played(task))
    (tmp_path / "saved.csv").write_bytes(SAVED[way](cells(clean)))
    same(load(tmp_path / "saved.csv"), load(clean))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rt", "fast", "row 5: rt is 'fast'"),
        ("rt", "1234567", "row 5: .*decimal mark"),
        ("format_version", "3", "newer"),
        ("steps", "LR", "row 5: steps"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, column, value, message):
    table = cells(write_session(tmp_path / "clean", *played()))
    table.loc[3, column] = value
    table.to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(ChoicelabError, match=f"bad.csv.*{message}"):
        load(tmp_path / "bad.csv")


def test_a_line_torn_anywhere_loses_only_itself(tmp_path):
    path = write_session(tmp_path, *played("clicks"))
    whole, rows = path.read_bytes(), stored_rows(path, find_task("clicks"))
    for cut in range(whole.rindex(b"\n", 0, -1) + 1, len(whole) - 2, 7):
        path.write_bytes(whole[:cut] + b"\0" * (cut % 2 * 20))
        assert stored_rows(path, find_task("clicks")) == rows[:-1]


def test_a_study_is_one_sequence_counted_once(tmp_path):
    first = write_session(tmp_path, *played())
    write_session(tmp_path, *played(session=2, seed=2, blocks=3))
    write_session(tmp_path, *played(name="008", mode="pilot"))
    shutil.copy(first, tmp_path / "copy.csv")
    (tmp_path / "participants.csv").write_text("Participant;group;age\n7;=old;71,5\n")
    trials = load(tmp_path)
    assert list(trials["block"].unique()) == [1, 2, 3, 4, 5] and not trials.duplicated(["session", "trial"]).any()
    assert trials[["participant", "group", "age"]].drop_duplicates().to_numpy().tolist() == [["007", "=old", 71.5]]
    assert set(load(tmp_path, include=["pilot"], exclude=["007"])["participant"]) == {"008"}
    cells(first).assign(rt="0.5").to_csv(tmp_path / "copy.csv", index=False)
    with pytest.raises(ChoicelabError, match="same trial with different rt"):
        load(tmp_path)


def test_different_designs_are_not_pooled_silently(tmp_path):
    write_session(tmp_path, *played(blocks=4))
    write_session(tmp_path, *played(name="8", blocks=5, block_s=50, text={"wait": "Warten"}))
    assert len(fit(load(tmp_path), "constant")) == 2
    write_session(tmp_path, *played(name="9", blocks=4, coins_easy=5))
    with pytest.raises(ChoicelabError, match="differ in coins_easy"):
        fit(load(tmp_path), "constant")
    assert len(fit(load(tmp_path), "constant", pool=True, jobs=1)) == 3


@pytest.mark.parametrize("name", ["../x", "a b", "", "=1+1", "é", "x" * 40])
def test_unsafe_ids_are_refused(name):
    with pytest.raises(ChoicelabError, match="not safe"):
        participant_id(name)


def test_nothing_is_overwritten_or_written_twice(tmp_path):
    task, identity, settings, rows = played(name="Ab")
    with SessionFile(tmp_path, task, identity, settings), pytest.raises(ChoicelabError, match="Another run"):
        SessionFile(tmp_path, task, identity, settings, resume=True).__enter__()
    with pytest.raises(ChoicelabError, match="never overwritten"):
        write_session(tmp_path, task, identity, settings, rows)
    with pytest.raises(ChoicelabError, match="letter case"):
        write_session(tmp_path, *played(name="aB"))


def test_a_file_held_or_resaved_by_excel_loses_nothing(tmp_path, monkeypatch):
    task, identity, settings, rows = played()
    append = writer._append
    with SessionFile(tmp_path, task, identity, settings) as file:
        file.append(*rows[:4])

        def held(path, content):  # what Windows does while Excel has the file
            if path == file.path:
                raise PermissionError(errno.EACCES, "in use")
            append(path, content)

        monkeypatch.setattr(writer, "_append", held)
        file.append(rows[4])
        assert (
            len(cells(file.path)) == 4 and len(stored_rows(file.path, task)) == len(load(tmp_path, practice=True)) == 5
        )
        monkeypatch.setattr(writer, "_append", append)
        file.path.write_bytes(SAVED["German Excel"](cells(file.path)))
        file.append(*rows[5:])
    assert list(tmp_path.glob("*.csv")) == [file.path] and len(cells(file.path)) == len(rows)


@pytest.mark.parametrize("title", ["", "Seen by the supervisor\n"])
def test_what_a_person_added_survives_a_resume(tmp_path, title):
    task, identity, settings, rows = played()
    path = write_session(tmp_path, task, identity, settings, rows[:4])
    edited = title + cells(path).assign(**{"Our notes": ["", "sneezed, twice", "", "007"]}).to_csv(index=False, sep=";")
    path.write_text(edited)
    with SessionFile(tmp_path, task, identity, settings, resume=True) as file:
        file.append(*rows[4:])
    assert list(cells(path)["Our notes"]) == ["", "sneezed, twice", "", "007"] + [""] * (len(rows) - 4)
    assert stored_rows(path, task) == rows and [p.read_text() for p in tmp_path.glob("*.bak")] == [edited] * bool(title)


def test_the_rows_show_an_interruption_when_the_json_file_is_lost(tmp_path):
    for name, kept in (("1", None), ("2", -1)):
        *session, rows = played(name=name)
        write_session(tmp_path, *session, rows[:kept]).with_suffix(".json").unlink()
    assert list(load(tmp_path).groupby("participant")["interrupted"].all()) == [False, True]
    assert [is_complete(path) for path in sorted(tmp_path.glob("*.csv"))] == [True, False]


def test_a_session_is_running_only_while_its_file_is_held(tmp_path):
    with SessionFile(tmp_path, *played()[:3]) as file:
        assert writer.is_running(file.path)
    assert not writer.is_running(file.path) and writer.sidecar(file.path)["ended"] == "interrupted"


def test_patterns_that_a_shell_left_alone_are_expanded(tmp_path, monkeypatch):
    write_session(tmp_path, *played())
    monkeypatch.setenv("HOME", str(tmp_path))
    same(load("~/*.csv"), load(tmp_path))


def test_the_column_dictionary_is_current():
    assert (Path(__file__).parents[1] / "data/README.md").read_text(encoding="utf-8") == column_dictionary(
        built_in_tasks()
    )


def test_import_works_out_times_and_refuses_faults_whole(command, tmp_path):
    (tmp_path / "b.csv").write_text("1;1;1,5;8,55;-20;1;0;-70,5\n1;1;0;4,05;-1;2;0;45\n1;2;0,017;4,07;1;2;1;0\n")
    command("import", "b", tmp_path / "b.csv", "--out", tmp_path / "out")
    trials = load(tmp_path / "out")
    assert list(trials["duration"]) == pytest.approx([7.55, 18.05, 3.067])
    assert list(trials["ended_by"]) == ["key", "timeout", "key"] and list(trials["anticipated"]) == [0, 0, 1]
    (tmp_path / "c.csv").write_text("2,1,1.5,8.55,-20,1,0,70\n3,1,1.5,8.55,20,1,0,70\n")
    assert "c.csv, row 2" in command("import", "b", tmp_path / "c.csv", "--out", tmp_path / "none", fails=True)
    assert not (tmp_path / "none").exists()


def test_bids_export_is_valid_and_fully_described(command, tmp_path):
    for task in ("a", "b", "clicks"):
        write_session(tmp_path / "data", *played(task, "p_1"))
    (tmp_path / "data/participants.tsv").write_text("participant_id\tgroup\nsub-p_1\told\n")
    command("export", "bids", tmp_path / "data", "--out", tmp_path / "bids")
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    done = subprocess.run(
        [validator, tmp_path / "bids"], capture_output=True, text=True, env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    )
    assert done.returncode == 0 and "TSV_ADDITIONAL_COLUMNS" not in done.stdout, done.stdout
    assert len(list((tmp_path / "bids").rglob("*_beh.tsv"))) == 3


@pytest.mark.parametrize(("last", "message"), [("3,old,about 40", "among numbers"), ("3,Old,40", "spelled both")])
def test_slips_in_the_participants_file_are_refused(tmp_path, last, message):
    for name in "123":
        write_session(tmp_path, *played(name=name))
    (tmp_path / "participants.csv").write_text(f"participant_id,group,age\n1,old,70\n2,young,20\n{last}\n")
    with pytest.raises(ChoicelabError, match=f"participants.csv.*{message}"):
        regress(load(tmp_path), "group + age")


def test_a_damaged_first_row_is_not_taken_for_a_title(command, tmp_path):
    (tmp_path / "a.csv").write_text("1,1,,8.55,-20,1,0,70\n1,1,1.5,5.55,20,1,1,70\n")
    assert "row 1: rt" in command("import", "a", tmp_path / "a.csv", "--out", tmp_path / "out", fails=True)
