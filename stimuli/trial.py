"""What passes between a task and whoever plays it: a stimulus one way, and a response the other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from .errors import ChoicelabError

Side = Literal["left", "right"]
FIRST_FRAME_S = 1 / 60


def side_name(right: bool) -> Side:
    return "right" if right else "left"


class Stimulus(Protocol):
    """What every task's trials have. The rest is the task's own."""

    @property
    def condition(self) -> str: ...

    @property
    def correct_right(self) -> bool: ...


@dataclass(frozen=True)
class Response:
    """`Response("left", 0.8)` is a key after 0.8 s, and `Response()` no key at all.

    An `anticipated` key was already down at onset. `shown_s` is the moment of the stimulus that was on screen at the
    key, where that is known to lag behind `rt`. `measured` holds further columns of the trial's row.
    An `interrupted` trial was broken off before the participant could answer.
    """

    side: Side | None = None
    rt: float = math.inf
    anticipated: bool = False
    shown_s: float | None = None
    measured: Mapping[str, object] = field(default_factory=dict)
    interrupted: bool = False

    def __post_init__(self) -> None:
        if self.side not in (None, "left", "right") or (self.side and not math.isfinite(self.rt)):
            raise ChoicelabError(
                f"A Response to the side {self.side!r} needs its rt, and the side must be left or right, as in "
                'Response("left", 0.5). A model of choices alone may give any time within the deadline.'
            )
