"""All that storing a task's sessions needs to know of the task."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..stimuli.errors import ChoicelabError
from ..stimuli.section import read_toml
from ..stimuli.settings import Settings
from .schema import FORMAT_VERSION, TASK_NAME, Row, columns


@dataclass(frozen=True)
class TaskFile:
    """The file that declared a lab's own task. Sessions record its name and hash, but never its folder."""

    path: Path
    sha256: str

    @property
    def record(self) -> dict[str, str]:
        return {"name": self.path.name, "sha256": self.sha256}


@dataclass(frozen=True, kw_only=True, eq=False)
class Format:
    name: str
    title: str
    settings: type[Settings]
    row: type[Row] = Row
    file: TaskFile | None = None  # set when a lab's file is loaded

    def __post_init__(self) -> None:
        if not re.fullmatch(TASK_NAME, self.name):
            raise ChoicelabError(
                f"The task name {self.name!r} goes into file names. Use up to 32 lower-case letters and digits, "
                "starting with a letter."
            )

    def parse_settings(self, values: Mapping[str, object], source: object = "Settings") -> Settings:
        """For a session that is yet to be played."""
        settings = self.stored_settings(values, source)
        for slip in settings.slips():
            raise ChoicelabError(f"{source}: {slip}.")
        return settings

    def stored_settings(self, values: Mapping[str, object], source: object) -> Settings:
        if (stated := values.get("task", self.name)) != self.name:
            raise ChoicelabError(f"{source} is for task {stated!r}, not {self.name!r}. Use that task or another file.")
        return self.settings.parse({**values, "task": self.name}, source)

    def load_settings(self, path: Path | str | None = None) -> Settings:
        """The defaults, under whatever a settings file says."""
        return self.parse_settings(read_toml(Path(path)), path) if path else self.parse_settings({})

    def settings_of_design(self, design: str) -> Settings:
        return _settings_of_design(self, design)


FormatFinder = Callable[[str], Format]  # from a task's name; raises if it knows none


@cache
def _settings_of_design(task: Format, design: str) -> Settings:
    try:
        return task.stored_settings(tomllib.loads("\n".join(design.split())), "The design column")
    except tomllib.TOMLDecodeError:
        raise ChoicelabError(f"The design column has been changed and cannot be read: {design[:60]!r}.") from None


def column_dictionary(tasks: Sequence[Format]) -> str:
    """Every column's meaning, as a Markdown page."""
    shared = columns(Row)
    parts = {"Every task": shared}
    for row in dict.fromkeys(task.row for task in tasks):
        title = " and ".join(task.title for task in tasks if task.row is row)
        parts[title] = {name: meaning for name, meaning in columns(row).items() if meaning != shared.get(name)}
    text = (
        f"# Session files\n\nA session is one UTF-8 CSV with a row a trial (format version {FORMAT_VERSION}), and a "
        "JSON file beside it with every\nsetting, the software versions, the rig checks and how each run ended. "
        f"Analysis needs only the CSV.\n{Row.__doc__} `choicelab columns` prints this page.\n"
    )
    for title, described in parts.items():
        text += f"\n## {title}\n\n| Column | Meaning |\n|---|---|\n"
        text += "".join(f"| `{name}` | {meaning} |\n" for name, meaning in described.items())
    return text
