"""A resumed session is the same session."""

import shutil
from pathlib import Path

import lab
import pytest
from choicelab.analysis import load
from choicelab.analysis.catalogue import find_task
from choicelab.experiments.resuming import remember_folder, resumption
from choicelab.records.writer import Identity, SessionFile
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.rig import Rig
from choicelab.stimuli.trial import Response
from lab import FIXATION, REAL, answer

A = find_task("a")


@pytest.fixture
def resume(tmp_path):
    rig, folder = Rig(left_key="f", right_key="j", marker_port="COM3", photodiode=True), tmp_path / "elsewhere"
    with SessionFile(folder, A, Identity("7", "a"), A.parse_settings({"coins_easy": 7})) as file:
        file.note(rig=rig.model_dump(), saved_rig=Rig().model_dump(include=Rig.WIRING))
    remember_folder(folder)
    return lambda **given: resumption(A, A.parse_settings(given), tmp_path / "data", "7", None, "real", True)


def test_the_folder_settings_and_rig_come_back_without_the_settings_file(resume, command):
    folder, _, settings, rig = resume()
    assert (folder.name, settings.coins_easy, rig.left_key, rig.marker_port) == ("elsewhere", 7, "f", "COM3")
    command("rig", "marker_port=COM4", "left_key=a")
    assert (resume().rig.marker_port, resume().rig.left_key) == ("COM4", "f")
    assert resume(coins_easy=7, rig={"left_key": "d"}).rig.left_key == "d"


def test_a_settings_file_that_contradicts_the_session_is_refused(resume):
    with pytest.raises(ChoicelabError, match=r"another blocks, text\.wait"):
        resume(blocks=3, coins_easy=7, text={"wait": "Warten"})


def test_another_studys_person_of_the_same_id_is_only_named(resume, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ChoicelabError, match=r"Nothing to resume.*--data .*elsewhere"):
        resume()


def test_without_the_json_file_no_default_is_taken_for_the_sessions(tmp_path):
    settings, identity = A.parse_settings({"base_payment": 25}), Identity("7", "a")
    with SessionFile(tmp_path, A, identity, settings) as file:
        protocol = A.start(settings, identity)
        file.append(protocol.score(protocol.next_trial(), Response()))
    file.path.with_suffix(".json").unlink()
    with pytest.raises(ChoicelabError, match="--config"):
        resumption(A, A.load_settings(), tmp_path, "7", None, "real", False)
    assert resumption(A, settings, tmp_path, "7", None, "real", False).settings.base_payment == 25


def test_a_killed_session_of_format_version_1_resumes_in_the_window(screen, tmp_path):
    shutil.copytree(Path(__file__).parent / "format_1_killed", tmp_path / "data")
    before = load(tmp_path / "data", practice=True)
    with lab.session(tmp_path, screen, "b", {}, *REAL, "--resume") as live:
        answer(live, "j")
        live.marker(FIXATION)
    after = load(tmp_path / "data", practice=True)
    assert (
        after[:-1][["rt", "steps", "total"]].equals(before[["rt", "steps", "total"]]) and after["design"].nunique() == 1
    )
    assert after.iloc[-1][["choice", "gap_before", "format_version"]].tolist() == ["right", "resume", 2]


def test_a_start_on_a_full_disk_leaves_nothing_to_block_the_id(screen, root, tmp_path):
    (tmp_path / "data").mkdir()
    small_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=64k disk data && "$@"; ls data', "sh"]
    with lab.session(tmp_path, screen, "b", {}, *REAL, before=small_disk) as live:
        printed = live.finish(None)
    assert "No space left" in printed and "_beh.csv\n" not in printed and "_beh.json\n" not in printed
