"""All that playing a task needs to know of it, and finding its models by name or in a lab's own file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..models.model import Model
from ..models.plain import PlainModel
from ..records.format import Format
from ..records.importing import Importer
from ..records.schema import Row
from ..records.writer import Identity
from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .lab_files import run_lab_file
from .protocol import Protocol
from .rig.stage import Stage

ModelName = str | Path | Model  # a name, `default`, a .py file or a declaration
ModelNames = ModelName | Iterable[ModelName] | None  # several may also share one text, apart by commas


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment(Format):
    protocol: type[Protocol]
    screens: type[Stage]
    models: tuple[Model, ...] = ()  # the default set
    other_models: tuple[Model, ...] = ()  # fitted only when named
    importer: Importer | None = None

    def start(self, settings: Settings, identity: Identity, rows: Iterable[Row] = ()) -> Protocol:
        return self.protocol(settings, self.row, identity, rows)

    @property
    def named_models(self) -> dict[str, Model]:
        return {model.name: model for model in self.models + self.other_models}

    def suits(self, model: Model) -> bool:
        """Models of one class read the same data, and can be compared."""
        kinds = tuple(type(own) for own in self.named_models.values())
        return isinstance(model, kinds or PlainModel)

    def find_models(self, wanted: ModelNames = None) -> list[Model]:
        return choose_models([self], wanted)[self.name]

    def find_model(self, wanted: ModelName) -> Model:
        models = self.find_models([wanted])
        if len(models) != 1:
            raise ChoicelabError(f"Name exactly one model of task {self.name}: {', '.join(self.named_models)}.")
        return models[0]


def _from_file(path: Path, tasks: Sequence[Experiment]) -> list[Model]:
    file = run_lab_file(path)
    models = [value for value in file.declared if isinstance(value, Model) and not value.built_in]
    if not models:
        raise ChoicelabError(f"{path} declares no model. It needs a line such as `model = Model(...)`.")
    for task in tasks:
        if taken := [model.name for model in models if model.name in task.named_models]:
            raise ChoicelabError(f"{path}: task {task.name} already has a model {taken[0]!r}. Choose another name.")
    return [replace(model, source=file.sha256) for model in models]


def _models_named(item: ModelName, tasks: Sequence[Experiment]) -> dict[str, list[Model]]:
    name = str(item).strip()
    if of_file := re.fullmatch(r"(.+\.py)\+(\w+)", name):
        plain = _models_named(of_file[1], tasks)
        return {task: [model.variant(of_file[2]) for model in models] for task, models in plain.items()}
    if isinstance(item, Model) or name.endswith(".py"):
        declared = [item] if isinstance(item, Model) else _from_file(Path(name), tasks)
        return {task.name: [model for model in declared if task.suits(model)] for task in tasks}
    if name == "default":
        return {task.name: list(task.models) for task in tasks}
    return {task.name: [task.named_models[name]] for task in tasks if name in task.named_models}


def choose_models(tasks: Sequence[Experiment], wanted: ModelNames = None) -> dict[str, list[Model]]:
    """Each task's share of the models. One that suits none of the tasks is refused."""
    if isinstance(wanted, str):
        wanted = wanted.split(",")
    elif isinstance(wanted, Path | Model):
        wanted = [wanted]
    chosen: dict[str, dict[str, Model]] = {task.name: {} for task in tasks}
    for item in wanted or ["default"]:
        found = _models_named(item, tasks)
        if not any(found.values()) and item != "default":
            known = ", ".join(dict.fromkeys(name for task in tasks for name in task.named_models))
            name = item.name if isinstance(item, Model) else str(item).strip()
            if isinstance(item, Model) or name.endswith(".py"):
                raise ChoicelabError(
                    f"{name} is not the kind of model that task {' or '.join(chosen)} takes. Declare it as {known} are."
                )
            raise ChoicelabError(
                f"There is no model {name!r} for task {' or '.join(chosen)}. Choose from {known}, or name a .py file "
                "that declares one."
            )
        for task, models in found.items():
            for model in models:
                first = chosen[task].setdefault(model.name, model)
                if first != model and not (model.source and first.source == model.source):
                    raise ChoicelabError(f"Two different models are named {model.name!r}. Rename one.")
    return {task: list(models.values()) for task, models in chosen.items()}
