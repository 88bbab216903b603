"""Whether this Python can run sessions, or only analyse them."""

import platform
from importlib.util import find_spec

from ...stimuli.errors import ChoicelabError


def require_psychopy() -> None:
    if not (find_spec("psychopy") and find_spec("psychtoolbox")):
        raise ChoicelabError(
            "Sessions need PsychoPy, which choicelab installs only under Python 3.11. This is "
            f"{platform.python_version()}, which can simulate and analyse. For sessions, run `uv tool install --python "
            "3.11 .` in choicelab's folder."
        )
