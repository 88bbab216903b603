"""Key presses, each once and with its own timestamp."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from .clock import now


@dataclass
class Press:
    name: str
    down: float
    up: float = math.inf


class Keys:
    """`poll` brings `presses` up to date. They stay there until `forget` is called after their release."""

    backend = ""
    trustworthy = True

    def __init__(self) -> None:
        self.presses: list[Press] = []

    def poll(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def press(self, name: str, at: float) -> None:
        """A key that is down already is only repeating. One pressed at −∞ is down, but answers nothing."""
        if name and not any(press.name == name and press.up == math.inf for press in self.presses):
            self.presses.append(Press(name, at))

    def release(self, name: str, at: float) -> None:
        for press in self.presses:
            if press.name == name and press.up == math.inf:
                press.up = at

    def forget(self, before: float) -> None:
        self.presses = [press for press in self.presses if press.up > before]

    def first(self, names: Collection[str], since: float) -> Press | None:
        pressed = (p for p in self.presses if p.name in names and since <= p.down <= now())
        return min(pressed, key=lambda press: press.down, default=None)

    def held(self, names: Collection[str], at: float) -> Press | None:
        down = (p for p in self.presses if p.name in names and -math.inf < p.down < at <= p.up)
        return max(down, key=lambda press: press.down, default=None)
