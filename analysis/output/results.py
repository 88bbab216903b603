"""The outcome of an analysis: its tables, findings and figures, in memory or in a folder."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...records.tables import LARGEST_TABLE_BYTES
from ...records.writer import now, software
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import read_text
from ..fits_table import with_estimates
from .blocks import Block, Finding, Part, PrintedTable, Table
from .charts import Chart
from .folder import PROVENANCE, replace_results
from .tables import csv_of, finished, read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAME = r"^[\w-]+(/[\w-]+)?$"  # of a table or a figure, which becomes a path inside the folder
_CONTENTS = "results.json"


class _Contents(BaseModel):
    """All that the CSV files do not hold."""

    model_config = ConfigDict(ser_json_inf_nan="constants", defer_build=True)

    format_version: Literal[1] = 1
    title: str
    columns: dict[Annotated[str, Field(pattern=_NAME)], dict[str, Literal["str", "bool", "int64", "float64"]]]
    outline: list[Part]


def _type_name(column: pd.Series) -> Literal["str", "bool", "int64", "float64"]:
    if is_bool_dtype(column):
        return "bool"
    return "int64" if is_integer_dtype(column) else "float64" if is_float_dtype(column) else "str"


def _checked(name: str, taken: Iterable[str]) -> str:
    if not re.match(_NAME, name) or name in taken:
        raise ChoicelabError(f"A table or figure needs a name of its own, of letters, digits, - and _; not {name!r}.")
    return name


@dataclass(eq=False, repr=False)
class Results:
    """Every table as a DataFrame, and every figure on request. In a notebook it shows itself as the report.

    >>> results = analyze(trials)  # doctest: +SKIP
    >>> results.comparison.query("criterion == 'bic'")  # doctest: +SKIP
    >>> results.figure(results.figure_names[0]).axes[0].set_title("Mine")  # doctest: +SKIP
    >>> results.save("results")  # doctest: +SKIP
    >>> Results.read("results").tables.keys()  # doctest: +SKIP
    """

    title: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # by the name of each one's CSV file
    outline: list[Part] = field(default_factory=list)  # the report, below its findings
    meanings: dict[str, dict[str, object]] = field(default_factory=dict)  # of the columns of `predictions`
    provenance: dict[str, object] = field(default_factory=dict)
    fitted: pd.DataFrame | None = None  # the fits with their populations, which a folder does not keep

    def add(self, blocks: Iterable[Block], task: str = "", prefix: str = "") -> None:
        """Take in what a section yields. `prefix` goes before the names of its tables and figures."""
        for block in blocks:
            if isinstance(block, Finding):
                said = {"sentence": f"{block.sentence} {block.advice}".strip()}
                row = pd.DataFrame([{"task": task} | vars(block) | said]).drop(columns="advice")
                self.tables["findings"] = finished(pd.concat([self.tables.get("findings"), row]))
            elif isinstance(block, Table):
                if block.name:
                    self.tables[_checked(prefix + block.name, self.tables)] = finished(block.data)
                if block.shown:
                    self.outline.append(PrintedTable.of(block.data, block.digits, block.caption))
            elif isinstance(block, Chart):
                self.outline.append(replace(block, name=_checked(prefix + block.name, self.figure_names)))
            else:
                self.outline.append(block)

    def record(self, command: str, options: Mapping[str, object], inputs: Mapping[str, str] | None = None) -> None:
        """Note how these results were made. Files go by name alone, since results get shared and paths name people."""
        files = [{"file": Path(path).name, "sha256": sha256} for path, sha256 in (inputs or {}).items()]
        made = {"command": command, "at": now(), "software": software()}
        self.provenance = made | {"options": {name: _plain(value) for name, value in options.items()}, "inputs": files}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise ChoicelabError(f"These results have no table {name!r}. They have {', '.join(self.tables)}.")
        return self.tables[name]

    @property
    def findings(self) -> pd.DataFrame:
        return self.table("findings")

    @property
    def fits(self) -> pd.DataFrame:
        """As `fit` gives them, so that `predict` takes them."""
        if self.fitted is not None:
            return self.fitted
        return with_estimates(self.table("fits"), self.parameters)

    @property
    def parameters(self) -> pd.DataFrame:
        return self.table("parameters")

    @property
    def comparison(self) -> pd.DataFrame:
        return self.table("comparison")

    @property
    def group(self) -> pd.DataFrame:
        return self.table("group")

    @property
    def regressions(self) -> pd.DataFrame:
        return self.table("regressions")

    @property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")

    @property
    def sentences(self) -> list[str]:
        """The findings in words. Where there are several tasks, each one's first sentence says whose they are."""
        return self.findings["sentence"].tolist() if "findings" in self.tables else []

    @property
    def figure_names(self) -> list[str]:
        return _figure_names(self.outline)

    def figure(self, name: str) -> "Figure":
        """A new matplotlib figure, yours to restyle and save."""
        from .drawing import draw

        for part in self.outline:
            if isinstance(part, Chart) and part.name == name:
                if not part.panels:
                    raise ChoicelabError(f"{name} was kept only as a picture, in the folder of figures.")
                return draw(part)
        raise ChoicelabError(f"These results have no figure {name!r}. They have: {', '.join(self.figure_names)}.")

    def _report(self) -> dict[str, bytes]:
        """The page and its figures, as files."""
        from .page import figure_files, render_page

        files = {
            path: file for name in self.figure_names for path, file in figure_files(name, self.figure(name)).items()
        }
        findings = self.findings.to_dict("records") if "findings" in self.tables else []
        return files | {"report.html": render_page(self.title, findings, self.outline, files).encode()}

    def __repr__(self) -> str:
        lines = [self.title, *self.sentences, f"Tables: {', '.join(self.tables)}"]
        return "\n".join([*lines, f"Figures: {', '.join(self.figure_names)}"])

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook's."""
        look = "width: 100%; height: 45rem; border: 0; background: white"
        return (
            f'<iframe sandbox style="{look}" srcdoc="{html.escape(self._report()["report.html"].decode())}"></iframe>'
        )

    def save(self, folder: Path | str, more: Mapping[str, bytes] | None = None) -> Path:
        """Write the tables, the report with its figures if there is one, and any `more` files. Returns the folder.

        What earlier results left in the folder goes, so that it never shows two analyses as one. Other files stay.
        """
        tables = {name: finished(table) for name, table in self.tables.items()}
        files = {f"{name}.csv": csv_of(table) for name, table in tables.items()} | dict(more or {})
        if self.meanings:
            files["predictions.json"] = json.dumps(self.meanings, indent=1, ensure_ascii=False).encode()
        columns = {name: {column: _type_name(table[column]) for column in table} for name, table in tables.items()}
        contents = _Contents.model_validate({"title": self.title, "columns": columns, "outline": self.outline})
        files |= {_CONTENTS: contents.model_dump_json().encode()} | (self._report() if self.outline else {})
        made = {"software": software()} | self.provenance | {"files": sorted(files)}
        files[PROVENANCE] = json.dumps(made, indent=1).encode()
        replace_results(Path(folder), str(self.provenance.get("command", "")), files)
        return Path(folder)

    @classmethod
    def read(cls, folder: Path | str) -> "Results":
        """The results that `save` or a command wrote. No task or model file is needed, and none is run."""
        folder = Path(folder)
        if (folder / _CONTENTS).exists():
            contents = _read_contents(folder)
        elif (folder / "provenance.json").exists():  # from release 0.1, which kept its figures only as pictures
            names = [path.relative_to(folder).with_suffix("").as_posix() for path in sorted(folder.rglob("*.csv"))]
            columns = {name: {"participant": "str"} for name in names if re.match(_NAME, name)}
            contents = _Contents.model_validate({"title": folder.name, "columns": columns, "outline": []})
        else:
            raise ChoicelabError(f"{folder} holds no results. Name the folder that was given as --out.")
        results = cls(contents.title, outline=contents.outline, meanings=_json(folder / "predictions.json"))
        results.provenance = {name: fact for name, fact in _json(folder / PROVENANCE).items() if name != "files"}
        for name, types in contents.columns.items():
            results.tables[name] = finished(read_table(folder / f"{name}.csv", types))
        return results


def _read_contents(folder: Path) -> _Contents:
    try:
        contents = _Contents.model_validate_json(read_text(folder / _CONTENTS, LARGEST_TABLE_BYTES))
    except ValidationError:
        raise ChoicelabError(f"{folder / _CONTENTS} is damaged, or comes from a newer choicelab.") from None
    for name in _figure_names(contents.outline):
        _checked(name, ())
    return contents


def _figure_names(outline: Iterable[Part]) -> list[str]:
    return [part.name for part in outline if isinstance(part, Chart)]


def _json(path: Path) -> dict:
    try:
        return json.loads(read_text(path, LARGEST_TABLE_BYTES)) if path.exists() else {}
    except ValueError:
        raise ChoicelabError(f"{path} is damaged. Restore it, or delete it to read the rest.") from None


def _plain(value: object) -> object:
    """An option as JSON, with no folder in it."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str) and ".py" in value:
        return ",".join(Path(item).name for item in value.split(","))
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "name", str(value))
