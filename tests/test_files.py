"""A lab's own files and columns, on the way in and on the way out."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, fit, load, regress, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.output.results import Results
from choicelab.records.writer import write_session
from choicelab.stimuli.errors import ChoicelabError
from test_records import cells, played, same


def test_every_file_is_read_or_named(tmp_path):
    data, made = (
        tmp_path / "data",
        [write_session(tmp_path / "clean", *played(name=str(n), seed=n)) for n in range(1, 7)],
    )
    for folder in ("data/.Trash-1000", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(made[0], data / "one.txt")
    shutil.copy(made[1], data / "renamed.xlsx")
    with pd.ExcelWriter(data / "book.xlsx") as book:
        pd.DataFrame({"note": ["hello"]}).to_excel(book, sheet_name="Notes")
        pd.read_csv(made[2]).to_excel(book, sheet_name="Three", index=False)
        pd.read_csv(made[3]).to_excel(book, sheet_name="Four", index=False)
    shutil.copy(made[4], tmp_path / "elsewhere")
    (data / "linked").symlink_to(tmp_path / "elsewhere")
    (data / "circle").symlink_to(data)
    as_in_r = pd.read_csv(made[5]).rename(index=lambda n: str(n + 1))
    as_in_r.to_csv(data / "r.tsv", sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA")
    write_session(data / ".Trash-1000", *played(name="9"))
    pd.DataFrame({"participant_id": range(1, 7), "age": 30}).to_excel(data / "participants.xlsx", index=False)
    (data / "consent.pdf").touch()
    (data / "rota.csv").write_text("day,who\n1,me\n")
    trials = load(data)
    same(trials.drop(columns="age"), load(tmp_path / "clean"))
    assert trials.attrs["notes"] == [
        "Not read, as not tables: consent.pdf.",
        "Not read, as tables without a session's columns: rota.csv.",
    ]


def test_two_tasks_joined_end_to_end_are_read_apart(tmp_path):
    files = [write_session(tmp_path / "clean", *played(task)) for task in ("a", "clicks")]
    (tmp_path / "all.csv").write_bytes(b"".join(path.read_bytes() for path in files))
    same(load(tmp_path / "all.csv"), load(tmp_path / "clean"))


def test_a_simulated_namesake_is_someone_else(tmp_path):
    for mode in ("real", "simulated"):
        write_session(tmp_path, *played(mode=mode))
    assert set(load(tmp_path, include=["simulated"])["participant"]) == {"007", "007-simulated"}


@pytest.fixture
def lab_columns(tmp_path):
    for number in range(1, 5):
        table = cells(path := write_session(tmp_path / "data", *played(name=str(number), seed=number, blocks=4)))
        pupil = [f"{size:.2f}" for size in np.random.default_rng(number).uniform(2, 5, len(table))]
        table.assign(Pupil=pupil, threshold="7", notes=["ok", "OK"] + [""] * (len(table) - 2)).to_csv(path, index=False)
    people = {
        "participant_id": "1234",
        "med": ["None", "SSRI"] * 2,
        "version": ["1.1", "1.10"] * 2,
        "site": ["=1+1"] * 4,
    }
    people |= {"income": ["45,000", "950", "", "1"], "age": ["74", "89+", "60", "61"], "rt": ["1"] * 4}
    people |= {
        "tiny": [1e-14, 3e-14, 2e-14, 7e-14],
        "seen": ["1950-01-31"] * 4,
        "session": ["morning"] * 4,
        "Site 2": 1,
        "site_2": 2,
    }
    pd.DataFrame(people | {"participant_id": list("1234")}).to_csv(
        tmp_path / "data/participants.tsv", sep="\t", index=False
    )
    return load(tmp_path / "data")


def test_own_columns_keep_their_labels_and_work_in_analyses(lab_columns):
    assert set(lab_columns["med"]) == {"None", "SSRI"} and set(lab_columns["version"]) == {"1.1", "1.10"}
    assert set(lab_columns["own_threshold"]) == {7} and set(lab_columns["participant_rt"]) == {1}
    table = regress(lab_columns, "duration ~ pupil + version + tiny")
    assert list(table["term"]) == ["intercept", "version[T.1.10]", "pupil", "tiny"] and table["p"].notna().all()
    with pytest.raises(ChoicelabError, match=r"version\[T.1.10\] does not vary apart"):
        regress(lab_columns, "med + version")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("income", "decimals or thousands"),
        ("age", r"'89\+' among numbers"),
        ("threshold", "own_threshold"),
        ("site_2", "two columns"),
    ],
)
def test_a_doubtful_column_stops_only_what_uses_it(lab_columns, name, cause):
    assert len(regress(lab_columns))
    for use in (lambda: regress(lab_columns, name), lambda: fit(lab_columns, "constant", by=name)):
        with pytest.raises(ChoicelabError, match=cause):
            use()


def test_an_export_keeps_own_columns_but_no_date_or_formula(lab_columns, command, tmp_path):
    assert "identify people: seen" in command("export", "bids", tmp_path / "data", "--out", tmp_path / "data/bids")
    people = pd.read_csv(tmp_path / "data/bids/participants.tsv", sep="\t")
    assert "seen" not in people and set(people["site"]) == {"'=1+1"}
    assert pd.read_csv(next(tmp_path.rglob("sub-1_*beh.tsv")), sep="\t")["pupil"].between(2, 5).all()
    assert len(load(tmp_path / "data")) == len(lab_columns)


def test_import_maps_columns_and_keeps_people_and_the_rest_apart(command, tmp_path):
    rows = [
        "who;visit;T;L;R;resp;Pupil;trial",
        "K1;2;0,5;0,1 0,2;0,3;left;2,5;8",
        "K1;1;0,6;;0,3;right;3;9",
        "K2;1;0,5;0,1;;;4;1",
    ]
    (tmp_path / "lab.csv").write_text("\n".join(rows))
    names = "participant=who session=visit duration=T left_clicks=L right_clicks=R choice=resp"
    options = [f"--column={pair}" for pair in names.split()] + [
        "--set=rate_high=30",
        "--set=rate_low=10",
        "--set=hazard_rate=0",
    ]
    assert "3 sessions of 2 participants" in command(
        "import", "clicks", tmp_path / "lab.csv", "--out", tmp_path / "d", *options
    )
    trials = load(tmp_path / "d")[["participant", "session", "ended_by", "pupil", "own_trial", "rate_high"]]
    assert trials.values.tolist() == [
        ["K1", 1, "key", 3, 9, 30],
        ["K1", 2, "key", 2.5, 8, 30],
        ["K2", 1, "timeout", 4, 1, 30],
    ]
    assert "no column nope" in command(
        "import", "clicks", tmp_path / "lab.csv", "--out", tmp_path / "e", *options, "--column=rt=nope", fails=True
    )


def test_import_never_merges_by_a_files_name_and_writes_nothing_past_a_limit(command, tmp_path):
    header = "duration,left_clicks,right_clicks,chose_right\n"
    for name, duration in (("rat_A1", 1), ("rat_B2", 2)):
        (tmp_path / f"{name}.csv").write_text(f"{header}{duration},0.1,0.2,1\n")
    assert "rat_A1, rat_B2" in command("import", "clicks", tmp_path / "rat_*.csv", "--out", tmp_path / "d")
    for rows, limit in ((f"1,{'0.1 ' * 5001},,1\n", "5,000"), ("1,,,1\n" * 1_000_001, "1,000,000")):
        (tmp_path / "big.csv").write_text(header + rows)
        assert limit in command("import", "clicks", tmp_path / "big.csv", "--out", tmp_path / "e", fails=True)
    assert not (tmp_path / "e").exists()
    with pytest.raises(ChoicelabError, match="101,012 trials"):
        find_task("clicks").parse_settings({"blocks": 101, "trials_per_block": 1000})


def test_import_asks_where_people_might_be_merged_and_keeps_gaps_and_practice(command, tmp_path):
    header = "duration,left_clicks,right_clicks,chose_right"
    for name, text in {
        "both.csv": f"{header},subject\n1,,,1,K1\n1,,,0,K2\n",
        "K1/trials.csv": f"{header},trial,practice\n1,,,1,5,1\n1,,,1,6,0\n1,,,1,9,0\n",
        "K2/trials.csv": f"{header}\n2,,,0\n",
        "site1.csv": f"{header},participant,session\n1,,,1,1,1\n",
        "site2.csv": f"{header},participant,session\n2,,,1,1,1\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for files, cause in {"both.csv": "participant=subject", "K*/*": "--participant", "site*": "two people"}.items():
        assert cause in command("import", "clicks", tmp_path / files, "--out", tmp_path / "d", fails=True)
    command("import", "clicks", tmp_path / "K1/trials.csv", "--out", tmp_path / "d")
    assert list(load(tmp_path / "d")["trial"]) == [2, 5]


def test_import_reads_both_matlab_formats_and_knows_the_wrong_experiment(published, command, tmp_path):
    command(
        "import", "clicks", published / "clicks/v73_choice.mat", published / "clicks/with_hit.mat", "--out", tmp_path
    )
    new, old = (own for _, own in load(tmp_path).groupby("participant"))
    assert (len(new), len(old), old["own_session"].iloc[0]) == (10, 39, 267901) and old["correct_side"].notna().all()
    for task, other in ("aB", "bA"):
        refused = command("import", task, published / f"canoe/Canoe_{other}.csv", "--out", tmp_path / "x", fails=True)
        assert "other experiment" in refused


def test_missing_rows_keep_learning_models_out_and_marked_rows_do_not():
    trials, models = simulate("a", "reward-constant", config={"blocks": 12}, seed=1), "constant,reward-constant"
    trimmed = analyze(trials[trials["trial"] % 9 > 0], models, effort="quick")
    sentences = trimmed.findings.set_index("question")["sentence"]
    assert set(trimmed.fits["model"]) == {"constant"} and "reward-constant" in sentences["models left out"]
    assert "not tested" in sentences["feedback"] and "removed" in sentences["rows missing"]

    truth = {
        name: value for name, value in trials.attrs["parameters"]["001"].items() if name not in ("sigma_hard", "wander")
    }
    marked = trials.assign(left_out=trials["trial"] % 9 == 0)
    whole, fewer = (
        analyze(each, "reward-constant", fix=truth, effort="quick").predictions for each in (trials, marked)
    )
    assert list(fewer["log_likelihood"].isna()) == list(marked["left_out"])
    assert list(fewer["predicted_threshold"]) == pytest.approx(list(whole["predicted_threshold"]))


def test_leave_out_takes_a_condition(command, tmp_path):
    write_session(tmp_path / "data", *played("clicks", blocks=8))
    arguments = ["fit", tmp_path / "data", "--models", "linear", "--out", tmp_path / "out", "--leave-out"]
    command(*arguments, "block > 6")
    assert Results.read(tmp_path / "out").fits["n_trials"][0] == 30 and "condition" in command(
        *arguments, "rt", fails=True
    )


def test_results_replace_no_file_that_is_not_theirs(command, tmp_path):
    write_session(tmp_path / "data", *played("clicks", blocks=8))
    arguments, out = ["fit", tmp_path / "data", "--models", "linear", "--out"], tmp_path / "out"
    (out / "a-position").mkdir(parents=True)
    (out / "fits.csv").write_text("mine")
    assert (
        "not from earlier results" in command(*arguments, out, fails=True) and (out / "fits.csv").read_text() == "mine"
    )
    (out / "provenance.json").write_text(json.dumps({"command": "analyze", "software": {"choicelab": "0.1.0"}}))
    for name in ("report.html", "a-position/fits.csv", "a-notes.csv"):
        (out / name).touch()
    command(*arguments, out)
    assert (out / "a-notes.csv").exists() and not (out / "report.html").exists() and not (out / "a-position").exists()
    assert "results of `choicelab fit`" in command("design", "clicks", "--snr", 3, "--out", out, fails=True)
