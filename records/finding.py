"""The files of a data folder."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..stimuli.errors import ChoicelabError
from .reading import TABLES
from .writer import sidecar

Paths = str | Path | Iterable[str | Path]
_MOST_NAMED = 30


def matches(typed: str | Path) -> list[Path]:
    """Windows' shells leave ~ and * to the program."""
    path = Path(typed).expanduser()
    if not (found := [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))):  # noqa: PTH207
        raise ChoicelabError(f"There is no file or folder {path}. Check the path.")
    return found


def _made_from_data(folder: Path) -> bool:
    exported = "choicelab" in str(sidecar(folder / "dataset_description").get("GeneratedBy"))
    return exported or "choicelab" in sidecar(folder / "provenance").get("software", ())


class DataFiles:
    """`tables` has each file that may be one, and whether it was named itself. All else is `passed_over`."""

    def __init__(self, paths: Paths) -> None:
        self.tables: dict[Path, bool] = {}
        self.passed_over: dict[Path, str] = {}  # with the reason
        self.seen: set[Path] = set()
        for typed in [paths] if isinstance(paths, str | Path) else paths:
            for path in matches(typed):
                self.tables |= dict.fromkeys(self._inside(path), False) if path.is_dir() else {path: True}
        companions = {path.with_suffix(".json") for path in self.tables}
        self.passed_over = {path: why for path, why in self.passed_over.items() if path not in companions}

    def _inside(self, folder: Path) -> Iterator[Path]:
        if folder.resolve() in self.seen:  # links can lead in a circle
            return
        self.seen.add(folder.resolve())
        for path in sorted(path for path in folder.iterdir() if path.name[0] not in ".~"):
            if not path.exists():
                self.passed_over[path] = "links to nothing"
            elif path.is_dir() and _made_from_data(path):
                self.passed_over[path] = "results or exports"
            elif path.is_dir():
                yield from self._inside(path)
            elif path.suffix.lower() in TABLES or path.name.endswith("_beh"):
                yield path
            else:
                self.passed_over[path] = "not tables"

    @property
    def folders(self) -> list[Path]:
        return sorted({path.parent for path in self.tables})

    def notes(self) -> Iterator[str]:
        for why in dict.fromkeys(self.passed_over.values()):
            names = [path.name for path, own in self.passed_over.items() if own == why]
            more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            yield f"Not read, as {why}: {', '.join(names[:_MOST_NAMED])}{more}."
