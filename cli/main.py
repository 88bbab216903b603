"""The `choicelab` command. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import io
import sys

import typer

from ..stimuli.errors import UnfitRigError
from ..stimuli.events import emit
from . import analysing, computer, papers, planning, running, studies
from .shared import explained

app = typer.Typer(
    help="Run and analyse decision-making tasks. With no command, open the console.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (studies.app, running.app, computer.app, analysing.app, planning.app, papers.app):
    app.add_typer(group)


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        from ..experiments.rig.devices import has_display

        studies.console() if has_display() else print(context.get_help())


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows code page has no κ or σ
    # Loading numba and pandas makes objects by the million and no garbage. Looking through them on the way in and on
    # the way out would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="choicelab", windows_expand_args=False)  # or a formula's ~ would become a folder
    except Exception as raised:
        if not (error := explained(raised)):
            raise
        emit("error", message=error.plain, unfit_rig=isinstance(error, UnfitRigError))
        sys.exit(f"Error: {error}")


def console() -> None:
    """For a shortcut, which has no terminal."""
    main(["console"])


def script(task: str) -> None:
    """A task's own script: `choicelab run` with its arguments, or with none a dialog."""
    main(["run", task, *sys.argv[1:]] if sys.argv[1:] else ["ask", task])


if __name__ == "__main__":
    main()
