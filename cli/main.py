"""The `choicelab` command. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import io
import sys

import typer

from ..stimuli.errors import ChoicelabError
from . import analysing, computer, papers, planning, running

app = typer.Typer(
    help="Run and analyse decision-making tasks. With no command, open the launcher.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (running.app, computer.app, analysing.app, planning.app, papers.app):
    app.add_typer(group)


@app.callback(invoke_without_command=True)
def launcher(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        from ..experiments.rig.devices import has_display

        running.launch() if has_display() else print(context.get_help())


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows code page has no κ or σ
    # Loading numba and pandas makes objects by the million and no garbage. Looking through them on the way in and on
    # the way out would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="choicelab", windows_expand_args=False)  # or a formula's ~ would become a folder
    except ChoicelabError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        cause = f"{error.filename2 or error.filename or 'A file'}: {error.strerror or error}"
        sys.exit(f"Error: {cause}. Check the path and the disk, and close any program that has the file open.")
    except Exception as error:
        from ..experiments.lab_files import blame

        if cause := blame(error):
            sys.exit(f"Error: {cause}")
        raise


if __name__ == "__main__":
    main()
