"""Work on all cores or a cluster, with progress, and with finished results kept."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import platformdirs
from rich.console import Console
from rich.progress import track

from ..records.writer import replace_file
from ..stimuli.errors import ChoicelabError

_PACKAGE = Path(__file__).parent
_SOURCES = [
    path for part in ("analysis", "experiments", "models", "stimuli") for path in (_PACKAGE.parent / part).rglob("*.py")
]
_CODE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_SOURCES))).hexdigest()
_VERSIONS = [version(package) for package in ("choicelab", "numba", "numpy")]
_scheduler_in_use = False


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def seed_for(*parts: Any) -> int:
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
    with client, joblib.parallel_config(backend="dask"):
        _scheduler_in_use = True
        try:
            yield
        finally:
            _scheduler_in_use = False


def _run(function: Callable[..., Any], arguments: tuple[Any, ...], index: int) -> tuple[int, Any]:
    return index, function(*arguments)


def spread(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    label: str,
    *,
    keys: Sequence[str] | None = None,
    small: bool = False,
    jobs_at_once: int = -1,
) -> list[Any]:
    """`function(*job)` for each job. With `keys`, results (plain JSON) are kept on disk and not computed again.

    A `small` task runs on threads, since starting worker processes would take longer than the work.
    """
    folder = Path(os.environ.get("CHOICELAB_CACHE") or platformdirs.user_cache_path("choicelab")) / "results"
    files = [folder / f"{digest(key, _CODE, _VERSIONS)}.json" for key in keys or []]
    results: dict[int, Any] = {}
    for index, file in enumerate(files):
        with suppress(OSError, ValueError):
            results[index] = json.loads(file.read_bytes())
    waiting = [joblib.delayed(_run)(function, job, index) for index, job in enumerate(jobs) if index not in results]
    where = {} if _scheduler_in_use else {"backend": "threading" if small or len(waiting) < 3 else "loky"}
    finished = joblib.Parallel(jobs_at_once, return_as="generator_unordered", batch_size=1, **where)(waiting)
    quiet = not waiting or not sys.stderr.isatty()
    for index, result in track(
        finished, label, len(waiting), console=Console(stderr=True), transient=True, disable=quiet
    ):
        results[index] = result
        if files:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                replace_file(files[index], json.dumps(result).encode())
    return [results[index] for index in range(len(jobs))]
