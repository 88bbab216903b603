import os
import shutil
import sys
from pathlib import Path

import lab
import pytest
from choicelab.analysis import catalogue
from choicelab.cli.main import main
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
INSTALL = "sudo apt-get install xvfb xdotool openbox wmctrl pulseaudio pulseaudio-utils libasound2-plugins iproute2"


def need(present, reason):
    """In CI, a test that cannot run is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CHOICELAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CHOICELAB_RIG", str(tmp_path / "rig.toml"))
    for known in ("_named", "_fitted"):  # the lab's tasks and models that an earlier test named
        monkeypatch.setattr(catalogue, known, {})
    monkeypatch.delenv("DISPLAY", raising=False)


@pytest.fixture
def screen():
    need(all(map(shutil.which, ("Xvfb", "xdotool", "openbox", "wmctrl"))), INSTALL)
    with lab.display() as environment:
        yield environment


@pytest.fixture
def sink():
    need(shutil.which("pulseaudio") and shutil.which("parec"), INSTALL)
    with lab.null_sink() as running:
        yield running


@pytest.fixture
def root():
    need(sys.platform == "linux" and os.geteuid() == 0, "needs root on Linux")


@pytest.fixture(scope="session")
def published():
    folder = os.environ.get("CHOICELAB_REFERENCE_DATA")
    need(folder and Path(folder).is_dir(), "set CHOICELAB_REFERENCE_DATA to the folder of published data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def canoe_data(published, tmp_path_factory):
    from choicelab.analysis import load
    from choicelab.analysis.catalogue import find_task
    from choicelab.records.importing import Source, import_files

    folder = tmp_path_factory.mktemp("published")
    for task in map(find_task, "ab"):
        import_files(
            task, task.importer, [Source(published / "canoe" / f"Canoe_{task.name.upper()}.csv")], folder / task.name
        )
    return folder, load(folder)


@pytest.fixture
def command(capsys):
    """Runs `choicelab …` and returns what it printed or, with `fails`, its message."""

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        assert bool(ended.value.code) == fails, ended.value.code
        return str(ended.value.code) if fails else capsys.readouterr().out

    return run
