"""Numbers and lists as a sentence has them."""

import math
from collections.abc import Iterable

import pandas as pd

from ...stimuli.settings import design_differences


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(items: Iterable[object], last: str = "and") -> str:
    *others, final = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapital(title: str) -> str:
    """An abbreviation keeps its capitals."""
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def without_unit(title: str) -> tuple[str, str]:
    """From a title such as "Response time (s)": its name for a sentence, and its unit with a space before it."""
    name, _, unit = title.partition(" (")
    return uncapital(name), f" {unit.removesuffix(')')}" if unit else ""


def level_names(column: pd.Series) -> dict[object, str]:
    """Each level's, short but unlike the others'. A design is known by the settings in which it differs."""
    levels = sorted(column.dropna().unique())
    if column.name == "design" and len(levels) > 1:
        differing = design_differences(levels)
        pairs = {level: [pair for pair in level.split() if pair.split("=")[0] in differing] for level in levels}
        return {level: " ".join(own) or "the usual" for level, own in pairs.items()}
    return {level: f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels}


def level_of(noun: str, level: str) -> str:
    """Such as "the patient group", "the saline drug condition" or "session 2"."""
    noun = noun.replace("_", " ")
    if not (level.isalpha() and len(level) > 1):
        return f"{noun} {level}"
    if noun in ("group", "condition", "arm", "session", "visit", "site"):
        return f"the {level} {noun}"
    return f"the {level} {noun} condition"


def figure(value: float, digits: int = 3) -> str:
    """With a real minus sign."""
    return (f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}").replace("-", "−")


def interval(low: float, high: float) -> str:
    if high == math.inf:
        return f"95% CI from {figure(low)}, with no upper limit"
    return f"95% CI [{figure(low)}, {figure(high)}]"


def apa_p(p: float) -> str:
    return "p < .001" if p < 0.001 else "p > .999" if p > 0.999 else f"p = {p:.3f}".replace("0.", ".")
