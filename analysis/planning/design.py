"""Questions to settle before collecting data: the task's own first, and then the study's size."""

from collections.abc import Iterator, Mapping

from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Settings
from ..options import Declared, flag, refuse_undeclared
from ..output.blocks import Block
from ..output.results import Results
from ..task import Task
from .power import PowerQuestion


def design(task: Task, settings: Settings, options: Mapping[str, object], seed: int) -> tuple[Results, Settings]:
    """The answers, and the settings that follow from them."""
    owner = f"task {task.name}"
    declared: list[type[Declared]] = [task.design] if task.design else []
    refuse_undeclared(options, [*declared, PowerQuestion], owner)
    if not options:
        others = "".join(f", or any of {', '.join(map(flag, own.model_fields))}" for own in declared)
        raise ChoicelabError(f"Ask a question: --model MODEL for a study's size{others}.")
    about_size = {name: value for name, value in options.items() if name in PowerQuestion.model_fields}
    about_task = {name: value for name, value in options.items() if name not in about_size}
    own = task.design.of(about_task, owner) if task.design and about_task else None
    size = PowerQuestion.of(about_size, owner) if about_size else None

    def blocks() -> Iterator[Block]:
        nonlocal settings
        if own:
            settings = yield from own.answer(settings, seed)
        if size:
            settings = yield from size.answer(task, settings, seed)

    results = Results(f"Design: {task.title}")
    results.add(blocks(), task.name)
    return results, settings
