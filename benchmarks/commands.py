"""Commands from start to exit: beside the first release, and on ten times the data. Needs git, and nutpie."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from calibration import linear_in_pymc
from choicelab.analysis import draws, fit, simulate
from lab import COMMAND, write_settings
from speed import SCRATCH, published_file, timed

FIRST_RELEASE = "f5075db"
HERE = Path(SCRATCH.name)


class Cost(NamedTuple):
    cpu: float
    megabytes: float


@cache
def first_release():
    """The environment in which `choicelab` is that release."""
    package = HERE / "first/choicelab"
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(package, filter="data")
    (package / "__init__.py").touch()
    return {"PYTHONPATH": str(package.parent)}


def run(*arguments, first=False, kept=None):
    """On one core, with no finished fits but those in the folder `kept`."""
    with tempfile.TemporaryDirectory() as fresh:
        environment = os.environ | {"CHOICELAB_CACHE": str(kept or fresh), "LOKY_MAX_CPU_COUNT": "1"}
        environment |= first_release() if first else {}
        process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, env=environment, cwd=HERE
        )
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def side_by_side(command, source, **ours):
    theirs, now = (
        run(command, source, "--out", f"first-{command}", first=True),
        run(command, source, "--out", command, **ours),
    )
    return (
        now,
        f"{now.cpu:.1f} s CPU, {now.megabytes:.0f} MB; first release {theirs.cpu:.1f} s ({now.cpu / theirs.cpu:.1f} "
        "times)",
    )


@cache
def learners():
    """The files of 27 people, as the first release writes them. Both releases have then compiled their models."""
    run("simulate", "a", "--model", "rl-constant", "--participants", 27, "--seed", 8, "--out", "learners", first=True)
    files = sorted((HERE / "learners").glob("*.csv"))
    for first in (True, False):
        run("fit", files[0], "--out", f"warm-{first}", "--effort", "quick", first=first)
    return files


def small_commands():
    yield "`--help`", f"{run('--help').cpu:.2f} s CPU"
    yield "`import a`, 8,803 trials", f"{run('import', 'a', published_file('a'), '--out', 'real').cpu:.1f} s CPU"
    for task, model in (("a", "rl-constant"), ("clicks", "linear")):
        costs = [
            run("simulate", task, "--model", model, "--participants", n, "--out", f"{task}{n}").cpu for n in (2, 1, 30)
        ]
        yield f"`simulate {task}`", "one person {1:.1f} s CPU; 30 people {2:.1f} s".format(*costs)
    yield "`export bids`, 30 people", f"{run('export', 'bids', 'a30', '--out', 'bids').cpu:.1f} s CPU"
    for task in ("a", "clicks"):
        yield f"`optimal {task}`", f"{min(run('optimal', task).cpu for _ in range(2)):.1f} s CPU"
    yield (
        "Default `analyze` of 30 people in clicks",
        f"{run('analyze', 'clicks30', '--out', 'clicks-out').cpu:.0f} s CPU",
    )


def one_person():
    yield "Default `fit` of one simulated person in A", side_by_side("fit", learners()[1])[1]


def whole_study():
    (folder := HERE / "growing").mkdir()
    for file in learners()[:26]:
        shutil.copy(file, folder)
    cold, result = side_by_side("fit", folder, kept=HERE / "kept")
    yield "Default `fit` of 26 simulated people in A", result
    shutil.copy(learners()[26], folder)
    again = run("fit", folder, "--out", "fit", kept=HERE / "kept")
    yield "A 27th added", f"{again.cpu:.0f} s CPU, {again.cpu / cold.cpu:.2f} of the study from cold"


def published_analysis():
    learners()
    run("import", "a", published_file("a"), "--out", "published", first=True)
    yield "Default `analyze` of the published A", side_by_side("analyze", "published")[1]


def scaling():
    cases = {"clicks": ("linear", 10, ["--models", "linear"]), "a": ("constant", 20, ["--models", "constant"])}
    for task, (model, blocks, options) in cases.items():
        costs = []
        for people, length in ((6, blocks), (6, blocks), (60, blocks), (6, 10 * blocks)):  # the first only compiles
            folder, config = HERE / f"{task}-{len(costs)}", write_settings(HERE / "length.toml", blocks=length)
            run(
                "simulate",
                task,
                "--model",
                model,
                "--participants",
                people,
                "--config",
                config,
                "--seed",
                9,
                "--out",
                folder,
            )
            costs.append(run("analyze", folder, "--out", f"{folder}-out", *options))
        _, small, *larger = costs
        more = [f"{cost.cpu / small.cpu:.1f} times, {cost.megabytes:.0f} MB" for cost in larger]
        yield (
            f"`analyze` of 6 people by `{model}`",
            f"{small.cpu:.1f} s CPU; 60 people {more[0]}; ten times the trials {more[1]}",
        )


def against_nuts(people=20):
    """NUTS's time is scaled to our least effective sample size, and leaves out its compiling."""
    import arviz
    import nutpie

    fit(simulate("clicks", "linear", 5, config={"blocks": 1}, seed=1), "linear", keep=False, jobs=1)
    trials = simulate("clicks", "linear", people, seed=7)
    fits, fast, _ = timed(lambda: fit(trials, "linear", keep=False, jobs=1))
    worth = fits["population"][0].draws().effective
    compiled = nutpie.compile_pymc_model(linear_in_pymc(trials))
    sampling = {"chains": 1, "cores": 1, "tune": 300, "seed": 1, "progress_bar": False}
    theirs, slow, _ = timed(lambda: nutpie.sample(compiled, draws=500, **sampling))
    names = list(draws(fits, "linear").posterior.data_vars)
    least = min(float(arviz.ess(theirs, var_names=[name])[name].min()) for name in names)
    steps = [float(part["n_steps"].sum()) for part in (theirs.warmup_sample_stats, theirs.sample_stats)]
    equal = slow * (steps[0] + steps[1] * worth / least) / sum(steps)
    yield (
        f"Hierarchical `linear`, {people} people of 600 trials",
        f"{fast:.1f} s CPU for {worth:.0f} effective draws; nutpie {slow:.0f} s for {least:.0f}, so {equal:.0f} s for "
        f"as many ({equal / fast:.0f} times)",
    )


SECTIONS = {
    each.__name__: each for each in (small_commands, one_person, whole_study, published_analysis, scaling, against_nuts)
}
