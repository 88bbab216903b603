"""The rules of docs/architecture.md."""

import ast
import doctest
import importlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest
from choicelab.analysis.catalogue import built_in_tasks

ROOT = Path(__file__).parents[1]
LAYERS = ["stimuli", "models", "records", "experiments", "analysis", "tasks", "cli"]
SOURCES = {path.relative_to(ROOT).as_posix(): path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
SCRIPTS = {"experiments/experiment_a.py", "experiments/experiment_b.py", "experiments/clicks.py"}
# Besides those with a task's word in their path. `tasks/__init__.py` offers the timed blocks to labs.
ABOUT_OUR_TASKS = SCRIPTS | {"analysis/demo.py", "cli/task_flags.py", "cli/papers.py"}
# numba's records and code generation, and the objects of PsychoPy, pyglet and Psychtoolbox, have no Python types.
MAY_USE_ANY = (
    "models/engine/",
    *(f"experiments/rig/{name}.py" for name in ("keys", "speaker", "desktop", "sound_server")),
)


def is_shared(path):
    return not (re.search("canoe|clicks|timed_blocks|^tasks/", path) or path in ABOUT_OUR_TASKS)


def imported(path, source):
    """The full name of everything that the file imports, relatively or not."""
    package = ".".join(["choicelab", *path.split("/")[:-1]])
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def wrong_imports(path, source):
    rank = LAYERS.index(path.split("/")[0])
    for name in imported(path, source):
        top, *inner = name.split(".")
        if top == "choicelab":
            upwards = LAYERS.index(inner[0]) > rank and path not in SCRIPTS
            behind_the_door = inner[:2] == ["models", "engine"] and len(inner) > 3 and "/engine/" not in path
            if (
                upwards
                or behind_the_door
                or (is_shared(path) and rank < len(LAYERS) - 1 and not is_shared("/".join(inner[:-1]) + ".py"))
            ):
                yield name
        elif (top in ("psychopy", "psychtoolbox", "pyglet") and "/rig/" not in path) or (top == "pandas" and rank < 2):
            yield name


def names_of_tasks(source):
    """Words in the code, and not in its comments or docstrings, that name a task, a condition or a model."""
    tree, tasks = ast.parse(source), built_in_tasks()
    # `constant` and `linear` are everyday words too, so like `a` and `b` they count only as a whole text.
    whole = {task.name for task in tasks} | {name for task in tasks for name in task.named_models}
    anywhere = re.compile(r"canoe|clicks|dots|weibull|nonlinear|(?<![a-z])(easy|hard)(?![a-z])", re.IGNORECASE)
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and id(node) not in docstrings:
                yield from (
                    [node.value] if node.value in whole else [found[0] for found in anywhere.finditer(node.value)]
                )
        else:
            words = [getattr(node, field, None) for field in ("id", "attr", "name", "arg", "module")]
            yield from (word for word in words if isinstance(word, str) and anywhere.search(word))


def found_in(paths, check):
    found = {path: list(check(path, SOURCES[path].read_text(encoding="utf-8"))) for path in paths}
    return {path: faults for path, faults in found.items() if faults}


def test_imports_point_one_way():
    assert found_in(SOURCES, wrong_imports) == {}


def test_shared_code_names_no_task_condition_or_model():
    shared = list(filter(is_shared, SOURCES))
    assert len(shared) > 60 and found_in(shared, lambda _, source: names_of_tasks(source)) == {}


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("records/x.py", "import choicelab.analysis.fitting"),
        ("records/x.py", "from choicelab import cli"),
        ("models/x.py", "def f():\n    from ..records import writer"),
        ("models/canoe/x.py", "from ..engine.lanes import lane"),
        ("analysis/x.py", "from ..models.canoe import MODELS"),
        ("analysis/x.py", "from psychopy import visual"),
        ("analysis/x.py", "if task == 'a': pass"),
        ("analysis/x.py", "name = f'height_easy {x}'"),
        ("analysis/x.py", "trials.left_clicks"),
        ("analysis/x.py", "skip = ['rl-constant']"),
    ],
)
def test_those_checks_catch_a_breach(path, source):
    assert [*wrong_imports(path, source), *names_of_tasks(source)]


def test_any_is_left_to_the_libraries_that_force_it():
    typed = [path for path in SOURCES if not path.startswith(MAY_USE_ANY)]
    assert found_in(typed, lambda path, source: (name for name in imported(path, source) if name == "typing.Any")) == {}


@pytest.mark.parametrize("path", [path for path, file in SOURCES.items() if ">>>" in file.read_text(encoding="utf-8")])
def test_the_examples_in_docstrings_run(monkeypatch, path):
    monkeypatch.chdir(ROOT)
    module = importlib.import_module(
        "choicelab." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )
    assert doctest.testmod(module).failed == 0
