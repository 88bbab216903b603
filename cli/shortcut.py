"""A desktop shortcut to the console, which opens the last study."""

import shlex
import sys
import sysconfig
from pathlib import Path

import platformdirs

from ..stimuli.errors import ChoicelabError


def make_shortcut() -> Path:
    program = Path(sysconfig.get_path("scripts")) / "choicelab-console"
    desktop = platformdirs.user_desktop_path()
    desktop.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from PyQt6.QtCore import QFile

        path = desktop / "choicelab.lnk"
        path.unlink(missing_ok=True)
        if not QFile.link(f"{program}.exe", str(path)):
            raise ChoicelabError(f"Windows would not make {path}. Make a shortcut to {program}.exe by hand.")
        return path
    if sys.platform == "darwin":
        path, text = desktop / "choicelab.command", f"#!/bin/sh\nexec {shlex.quote(str(program))}\n"
    else:
        path = desktop / "choicelab.desktop"
        text = f'[Desktop Entry]\nType=Application\nName=choicelab\nExec="{program}"\nIcon=applications-science\n'
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
    return path
