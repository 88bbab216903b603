"""What a command tells the program that started it: a line of JSON an event, in the file that it was given."""

import json
import os
from contextlib import suppress
from pathlib import Path

VARIABLE = "CHOICELAB_EVENTS"


def emit(kind: str, **facts: object) -> None:
    """Nothing depends on anyone still listening."""
    if name := os.environ.get(VARIABLE):
        with suppress(OSError), Path(name).open("ab") as file:
            file.write(json.dumps({"kind": kind, **facts}).encode() + b"\n")
