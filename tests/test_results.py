"""Results in memory, on disk and back."""

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis.output.blocks import Finding, Heading, Table
from choicelab.analysis.output.charts import Bars, Chart, Guide, Histogram, Line, Panel, Shares, mean_line
from choicelab.analysis.output.drawing import rendered
from choicelab.analysis.output.results import Results
from choicelab.stimuli.errors import ChoicelabError

ODD = pd.DataFrame(
    {
        "participant": ["007", "NA", "1e5", "7"],
        "label": ["=1+1", "'=1+1", "", "-3"],
        "x": [0.1 + 0.2, np.nan, -np.inf, 4],
        "n": [1, 2, 3, 4],
        "flag": [True, False, True, True],
    }
)
MARKS = [
    Line([1, 2, 3], [1, np.nan, 2], "a $b$", error=[0.1, 0.1, np.nan]),
    Histogram([0, 1, 2], [0.3, 0.7]),
    Bars(["x", "y"], {"one": [1, 2], "two": [2, 1]}, horizontal=True),
    Guide(y=1),
    Shares(["a", "b"], ["c", "d"], np.eye(2)),
]


def results():
    made = Results("<Title>")
    chart = Chart("all", "Every mark.", [Panel([mark], "across") for mark in MARKS])
    made.add([Finding("size", "4", "There are <4>."), Heading("H"), Table(ODD, "odd"), chart], "t", "t-")
    made.record("test", {"models": "/home/someone/mine.py,other", "fix": {"a": 1}}, {"/home/someone/x.csv": "abc"})
    return made


def test_a_folder_reads_back_with_the_same_tables_and_pictures(tmp_path):
    made = results()
    again = Results.read(made.save(tmp_path))
    assert list(again.tables) == ["findings", "t-odd"] and again.provenance == made.provenance
    pd.testing.assert_frame_equal(again.table("t-odd").drop(columns="participant_id"), ODD, rtol=1e-15)
    assert rendered(again.figure("t-all"), "png") == rendered(made.figure("t-all"), "png")
    assert (again.save(tmp_path / "2") / "report.html").read_bytes() == (tmp_path / "report.html").read_bytes()


def test_users_text_stays_text_and_their_folders_stay_private(tmp_path):
    results().save(tmp_path)
    cells = pd.read_csv(tmp_path / "t-odd.csv", dtype=str, keep_default_na=False)
    assert list(cells["label"]) == ["'=1+1", "''=1+1", "", "-3"] and cells["participant_id"][0] == "sub-007"
    assert "There are &lt;4&gt;." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "someone" not in (tmp_path / "provenance.json").read_text()
    assert "&amp;lt;Title&amp;gt;" in results()._repr_html_()


@pytest.mark.parametrize("name", ['"t-odd"', '"t-all"'])
def test_a_folder_cannot_name_a_path_outside_itself(tmp_path, name):
    contents = results().save(tmp_path) / "results.json"
    contents.write_text(contents.read_text(encoding="utf-8").replace(name, '"../other"'), encoding="utf-8")
    with pytest.raises(ChoicelabError, match=r"damaged|name of its own"):
        Results.read(tmp_path)


def test_new_results_replace_the_earlier_ones_and_nothing_else(tmp_path):
    results().save(tmp_path)
    (tmp_path / "figures/mine.png").touch()
    Results("Later", {"t-new": ODD}).save(tmp_path)
    left = {path.name for path in tmp_path.rglob("*.*")}
    assert left == {"t-new.csv", "mine.png", "provenance.json", "results.json"}


def test_what_is_not_there_is_named(tmp_path):
    with pytest.raises(ChoicelabError, match="They have: t-all"):
        results().figure("all")
    with pytest.raises(ChoicelabError, match="holds no results"):
        Results.read(tmp_path)


def test_a_mean_line_weighs_people_and_not_trials():
    data = pd.DataFrame({"participant": ["a", "a", "a", "b"], "x": 1, "y": [0, 0, 0, 4]})
    line = mean_line(data, "x", "y")
    assert (list(line.y), list(line.error)) == ([2], [2])
