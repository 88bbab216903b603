"""Commands that set this computer up and test it."""

from dataclasses import asdict
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from ..stimuli.events import emit
from .shared import Config

app = typer.Typer()


@app.command()
def check(
    task: Annotated[str | None, typer.Option(help="The task to draw: by default the settings file's.")] = None,
    config: Config = None,
    loopback: Annotated[str | None, typer.Option(help="An audio input wired to the output, for true latency.")] = None,
) -> None:
    """Test this computer's display, keyboard and audio."""
    from ..analysis.catalogue import built_in_names, find_task, known_task
    from ..experiments.rig.checks import full_checks
    from ..stimuli.rig import load_rig
    from ..stimuli.section import read_toml

    stated = read_toml(config).get("task") if config else None
    declared = find_task(task) if task else known_task(str(stated or built_in_names()[0]))
    settings, failed = declared.load_settings(config), 0
    for result in full_checks(declared, settings, load_rig(settings.rig), loopback):
        print(f"{result.status:5}{result.name}: {result.message} {result.fix}".rstrip(), flush=True)
        emit("check", **asdict(result))
        failed += result.status == "fail"
    if failed:
        raise ChoicelabError(f"{failed} check(s) failed. The fix stands beside each.")


@app.command()
def rig(changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None) -> None:
    """Show this computer's settings (screen, speaker, keys, markers, data folder), or save changes to them."""
    import tomlkit

    from ..stimuli.rig import change_rig, load_rig, rig_file

    if changes:
        change_rig({name: value for name, _, value in (change.partition("=") for change in changes)})
    print(f"# {rig_file()}\n{tomlkit.dumps(load_rig().document())}", end="")


@app.command()
def keys(scanner: Annotated[bool, typer.Option("--scanner", help="Also take a scanner's trigger.")] = False) -> None:
    """Choose this computer's keys by pressing them."""
    from ..experiments.rig.setup import pressed_keys
    from ..stimuli.rig import change_rig, load_rig

    change_rig(chosen := pressed_keys(load_rig(), scanner))
    print("Saved: " + ", ".join(f"{role} = {name}" for role, name in chosen.items()))


@app.command()
def devices() -> None:
    """List the values that this computer's screen, speaker and marker_port can take."""
    from ..experiments.rig.setup import device_choices

    for setting, choices in device_choices():
        emit("choices", setting=setting, choices=choices)
        print(*(f"{setting}={value}  {meaning}".rstrip() for value, meaning in choices.items()), sep="\n")


@app.command()
def sound() -> None:
    """Play a soft tone in the left ear, and then in the right."""
    from ..experiments.rig.setup import play_test_sound
    from ..stimuli.rig import load_rig

    print(f"Played through {play_test_sound(load_rig())}.")


@app.command()
def calibrate() -> None:
    """Play a tone, and save a sound level meter's reading of it, so that levels are in dB SPL."""
    from ..experiments.rig.setup import steady_tone
    from ..stimuli.rig import change_rig, load_rig

    typer.confirm("Put an earphone on the meter, and not on anyone's head. Play the tone?", default=True, abort=True)
    with steady_tone(load_rig()) as output:
        reading = typer.prompt("What does the meter read, in dB SPL?", prompt_suffix=" ")
    change_rig({"meter_db_spl": reading.replace(",", "."), "metered_output": output})
    print("Saved. It holds until the headphones or the system's volume are changed.")
