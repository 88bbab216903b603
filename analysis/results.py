"""A folder of results: its tables, and the record of how they were made."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..records.writer import now, replace_file, software
from .comparison import compare
from .fitting import parameters


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"(?!-[\d.]+$)[=+@\t\r-]", cell) else cell


def write_table(path: Path, table: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = table.assign(**{name: table[name].map(_as_text) for name in table.select_dtypes(["object", "str"])})
    replace_file(path, text.to_csv(index=False, lineterminator="\n").encode())


def write_fits(out: Path, fits: pd.DataFrame) -> pd.DataFrame:
    """Write fits.csv, parameters.csv and comparison.csv, and return the last."""
    comparison = compare(fits)
    write_table(out / "fits.csv", fits.drop(columns=["estimates", "at_bound", "intervals"], errors="ignore"))
    write_table(out / "parameters.csv", parameters(fits))
    write_table(out / "comparison.csv", comparison)
    return comparison


def write_provenance(out: Path, command: str, options: dict[str, Any], inputs: dict[str, str] | None = None) -> None:
    """Inputs go by name and SHA-256 alone, since a folder of results gets shared and its paths name people."""

    def plain(value: Any) -> Any:
        return value.model_dump() if hasattr(value, "model_dump") else getattr(value, "name", str(value))

    paths = ("out", "config", "path", "study", "models", "model")
    options = {
        k: ",".join(Path(p).name for p in str(v).split(",")) if k in paths and v else v for k, v in options.items()
    }
    hashes = [{"file": Path(path).name, "sha256": sha} for path, sha in (inputs or {}).items()]
    record = {"command": command, "at": now(), "software": software(), "options": options, "inputs": hashes}
    out.mkdir(parents=True, exist_ok=True)
    replace_file(out / "provenance.json", json.dumps(record, indent=1, default=plain).encode())
