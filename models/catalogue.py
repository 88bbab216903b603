"""Finding models by name or in a lab's own file, and giving them parameter values."""

import runpy
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..stimuli.errors import ChoicelabError
from .canoe import CUED, MODELS, UNCUED
from .clicks import OBSERVERS, Observer
from .model import Model as AnyModel

DEFAULT_MODELS = {"a": list(CUED), "b": list(UNCUED), "clicks": list(OBSERVERS)}


def _from_file(path: Path) -> list[AnyModel]:
    try:
        declared = runpy.run_path(str(path)).values()
    except Exception as error:
        raise ChoicelabError(f"The model file {path} could not be run: {type(error).__name__}: {error}") from error
    ours = [*MODELS.values(), *OBSERVERS.values()]
    models = [m for m in declared if isinstance(m, AnyModel) and not any(m is known for known in ours)]
    if not models:
        raise ChoicelabError(f"{path} declares no model. It needs a line such as `model = Model(...)`.")
    if taken := [m.name for m in models if m.name in MODELS | OBSERVERS]:
        raise ChoicelabError(f"{path}: the name {taken[0]!r} belongs to a built-in model. Choose another.")
    return [replace(model, source=path.read_bytes().hex()) for model in models]


def find_models(task: str, wanted: str | Iterable[str | Path | AnyModel] | None = None) -> list[Any]:
    """Those of `wanted` that suit the task. Each is a name, a `.py` file, a model, or `default`."""
    models: dict[str, AnyModel] = {}
    for item in wanted.split(",") if isinstance(wanted, str) else wanted or ["default"]:
        name = str(item).strip()
        if isinstance(item, AnyModel):
            found = [item]
        elif name.endswith(".py"):
            found = _from_file(Path(name))
        elif name == "default":
            found = find_models(task, DEFAULT_MODELS[task])
        elif name in MODELS | OBSERVERS:
            found = [(MODELS | OBSERVERS)[name]]
        else:
            known = ", ".join(OBSERVERS if task == "clicks" else MODELS)
            raise ChoicelabError(f"There is no model {name!r}. Choose from {known}, or name a .py file.")
        models |= {model.name: model for model in found if isinstance(model, Observer) == (task == "clicks")}
    return list(models.values())


def find_model(task: str, wanted: str | AnyModel) -> Any:
    models = find_models(task, [wanted])
    if len(models) != 1:
        raise ChoicelabError(f"Name exactly one model of task {task}, such as {DEFAULT_MODELS[task][0]}.")
    return models[0]
