"""Work on all cores or a cluster, with progress, and with finished results kept."""

import hashlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import platformdirs

from ..records.writer import replace_file, software
from ..stimuli.errors import ChoicelabError
from ..stimuli.events import emit

Result = TypeVar("Result")
_scheduler_in_use = False


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _code() -> str:
    """All of ours that a kept result can depend on."""
    root = Path(__file__).parents[1]
    files = [
        path
        for part in ("stimuli", "models", "experiments", "analysis", "tasks")
        for path in (root / part).rglob("*.py")
    ]
    versions = [software()[package] for package in ("numba", "numpy")]
    return digest(hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest(), versions)


def seed_for(*parts: object) -> int:
    """A seed that depends on what is being done, not on the order in which it is."""
    return int(digest(*parts)[:7], 16)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the work inside to a Dask scheduler, if an address is given."""
    global _scheduler_in_use
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ChoicelabError("--scheduler needs Dask. Run `uv sync --extra dask`.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ChoicelabError(f"The Dask scheduler at {address} does not answer ({error}).") from None
    import joblib

    with client, joblib.parallel_config(backend="dask"):
        _scheduler_in_use = True
        try:
            yield
        finally:
            _scheduler_in_use = False


def _run(function: Callable[..., Result], arguments: tuple[object, ...], index: int) -> tuple[int, Result]:
    return index, function(*arguments)


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[object, ...]],
    label: str,
    *,
    keys: Sequence[str] = (),
    small: bool = False,
    jobs_at_once: int = -1,
) -> list[Result]:
    """`function(*job)` for each job. With `keys`, results (plain JSON) are kept on disk and not computed again.

    A `small` task runs on threads, since starting worker processes would take longer than the work.
    """
    import joblib

    # Compiling grows a worker enough for joblib to suspect a leak and replace it. No job is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    folder = Path(os.environ.get("CHOICELAB_CACHE") or platformdirs.user_cache_path("choicelab")) / "results"
    files = [folder / f"{digest(key, _code())}.json" for key in keys]
    results: dict[int, Result] = {}
    for index, file in enumerate(files):
        with suppress(OSError, ValueError):
            results[index] = json.loads(file.read_bytes())
    waiting = [joblib.delayed(_run)(function, job, index) for index, job in enumerate(jobs) if index not in results]
    where = {} if _scheduler_in_use else {"backend": "threading" if small or len(waiting) < 3 else "loky"}
    finished = joblib.Parallel(jobs_at_once, return_as="generator_unordered", batch_size=1, **where)(waiting)
    if waiting and sys.stderr and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        finished = track(finished, label, len(waiting), console=Console(stderr=True), transient=True)
    emit("progress", label=label, done=len(results), total=len(jobs))
    for index, result in finished:
        results[index] = result
        emit("progress", label=label, done=len(results), total=len(jobs))
        if files:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                replace_file(files[index], json.dumps(result).encode())
    return [results[index] for index in range(len(jobs))]
