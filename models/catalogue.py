"""Finding models by name or in a lab's own file, and giving them parameter values."""

import runpy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..stimuli.errors import ChoicelabError
from .canoe.declaration import Model, Parameter
from .canoe.rules import MODELS
from .clicks.observers import KAPPA, OBSERVERS, Observer

AnyModel = Model | Observer
_FOR_B = [name for name, model in MODELS.items() if model.conditions != "cued"]
DEFAULT_MODELS = {"a": [name for name in MODELS if name not in _FOR_B], "b": _FOR_B, "clicks": list(OBSERVERS)}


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


def expand(given: Mapping[str, float], parameters: Iterable[Parameter], owner: str) -> dict[str, float]:
    """Checks names and bounds. `height` stands for both `height_easy` and `height_hard`."""
    known, values = {p.name: p for p in parameters}, {}
    for name, value in sorted(given.items()):
        targets = [n for n in (name, f"{name}_easy", f"{name}_hard") if n in known]
        if not targets:
            raise ChoicelabError(f"{owner} has no parameter {name!r}. It has {', '.join(known)}.")
        for p in (known[target] for target in targets):
            # A lapse rate of exactly 0 can be simulated or fixed, though not searched.
            if not (0 if p.name == "lapse" else p.low) <= value <= p.high:
                raise ChoicelabError(f"{p.name} = {value} is outside its range, {p.low:g} to {p.high:g}.")
            values[p.name] = float(value)
    return values


def plausible_values(model: AnyModel, rng: np.random.Generator, given: Mapping[str, float]) -> dict[str, float]:
    """A simulated person: `given`, and the rest drawn from the parameters' typical ranges."""
    from .canoe.participant import SIMULATED

    drawn = (*model.parameters, *(SIMULATED if isinstance(model, Model) else ()))
    optional = (KAPPA,) if model.name == "nonlinear" else ()
    return {p.name: float(rng.uniform(*p.usual)) for p in drawn} | expand(given, drawn + optional, model.name)
