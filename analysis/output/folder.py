"""A folder of results is one run's, and whatever else is in it is left alone."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...records.writer import replace_file, sidecar
from ...stimuli.errors import ChoicelabError

PROVENANCE = "provenance.json"
_USUAL = (PROVENANCE, "results.json", "report.html", "findings.csv", "fits.csv", "parameters.csv", "comparison.csv")
_ALIKE = {"fit", "analyze"}  # may take each other's place
_NAME = re.compile(r"[\w-]+(/[\w-]+)?\.\w+")
# Release 0.1 kept no list of its files.
_UNLISTED = re.compile(
    r"report\.html|(results|predictions)\.json|(findings|predictions|group)\.csv|settings\.toml|figures/([a-z]+-[\w-]+|rates|probes|power|confusion)\.(png|svg)"
    r"|([a-z]+-position/)?(fits|parameters|comparison|regressions|numbers|confusion|estimates|recovery)\.csv"
    r"|[a-z]+-(quality|optimality|accuracy|levels|bootstrap|checks|feedback|unstable)\.csv"
)


def _ours(folder: Path) -> set[str]:
    about = sidecar(folder / PROVENANCE)
    if "files" in about:
        return {PROVENANCE, *(name for name in map(str, about["files"]) if _NAME.fullmatch(name))}
    if "choicelab" not in about.get("software", ()):
        return set()
    present = [path.relative_to(folder).as_posix() for pattern in ("*", "*/*") for path in folder.glob(pattern)]
    lone = {name for name in present if name.endswith(".png") and name.replace(".png", ".svg") not in present}
    lone |= {"settings.toml"} if about.get("command") != "design" else set()
    return {PROVENANCE, *filter(_UNLISTED.fullmatch, present)} - lone


def prepare_folder(folder: Path, command: str, names: Iterable[str] = _USUAL) -> set[str]:
    """Make sure that these files can go there, and return those of the results that they will replace."""
    folder.mkdir(parents=True, exist_ok=True)
    ours, earlier = _ours(folder), sidecar(folder / PROVENANCE).get("command", command)
    if ours and command and earlier != command and not {earlier, command} <= _ALIKE:
        raise ChoicelabError(
            f"{folder} holds the results of `choicelab {earlier}`. Choose another folder, or delete them."
        )
    if taken := [name for name in names if name not in ours and (folder / name).exists()]:
        raise ChoicelabError(f"{folder / taken[0]} is not from earlier results. Move it, or choose another folder.")
    return ours


def replace_results(folder: Path, command: str, files: Mapping[str, bytes]) -> None:
    """All are written aside first, so that a full disk leaves the earlier results whole."""
    earlier, aside = prepare_folder(folder, command, files), folder / ".unfinished"
    try:
        for name, content in files.items():
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(aside / name, content)
        for path in [folder / name for name in earlier if (folder / name).exists()]:
            path.open("ab").close()  # fails while Excel has it open
        for name in earlier - {PROVENANCE}:
            (folder / name).unlink(missing_ok=True)
        for name in sorted(files, key=lambda name: name != PROVENANCE):
            (folder / name).parent.mkdir(exist_ok=True)
            (aside / name).replace(folder / name)
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    for inner in {(folder / name).parent for name in earlier} - {folder}:
        if inner.is_dir() and not any(inner.iterdir()):
            inner.rmdir()
