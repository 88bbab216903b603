"""What a study's choicelab-study.toml says."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...stimuli.errors import ChoicelabError
from ...stimuli.section import Section

TASK_ORDER = "task_order"
_OURS = ("participant", "participant_id", "subject", "id", "session", "session_id", "withdrawn", TASK_ORDER)
# A spreadsheet would run an answer that starts like a formula.
Answer = Annotated[str, Field(pattern=r"^[^=+@\-\s][^\t\r\n]{0,199}$")]


class EntryQuestion(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")
    """Its column in participants.tsv."""
    ask: str = ""
    number: bool = False
    choices: list[Answer] = Field(default=[], max_length=50)

    @property
    def label(self) -> str:
        return self.ask or self.name.replace("_", " ").capitalize()

    def checked(self, typed: str) -> str:
        """The answer as it is stored. It may be empty."""
        answer = " ".join(typed.split())
        if not answer:
            return ""
        if self.choices:
            if not (meant := [choice for choice in self.choices if choice.lower() == answer.lower()]):
                raise ChoicelabError(f"{self.label} must be one of {', '.join(self.choices)}, and not {answer!r}.")
            return meant[0]
        if self.number:
            return self._number(answer)
        if answer[0] in "=+@-" or len(answer) > 200:
            raise ChoicelabError(f"{self.label} cannot begin with =, +, @ or -, or have over 200 letters.")
        return answer

    def _number(self, answer: str) -> str:
        whole, comma, fraction = answer.partition(",")
        try:
            value = float(f"{whole}.{fraction}" if comma and len(fraction) != 3 else answer)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ChoicelabError(f"{self.label} must be a number such as 1200 or 71.5, and not {answer!r}.")
        return f"{value:.12g}"


class Plan(Section):
    format_version: Literal[1] = 1
    title: str = Field(min_length=1, max_length=200)
    tasks: list[str] = Field(min_length=1, max_length=20)
    """Built-in tasks by name, and your own by their .py file in this folder. Each has its settings in NAME.toml."""
    counterbalance: bool = True
    """Give people the orders of a balanced Latin square. Otherwise everyone does the tasks as listed."""
    visits: int = Field(default=1, ge=1, le=100)
    """Each visit has every task once."""
    visit_fee: float = Field(default=0.0, ge=0)
    """Paid for each visit begun, on top of what each task's settings pay."""
    questions: list[EntryQuestion] = Field(default=[EntryQuestion(name="age", number=True)], max_length=50)
    """Asked at entry. Each has a name, and may have the words to ask, number = true, or a list of choices."""
    data_folder: Literal["data", "."] = "data"

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [*_OURS, *(question.name for question in self.questions)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"questions: the name {twice[0]} is taken")
        return self


def balanced_orders(tasks: list[str]) -> list[list[str]]:
    """Williams' design: each task comes equally often in each place, and after each other task."""
    count = len(tasks)
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    orders = [[tasks[(step + shift) % count] for step in first] for shift in range(count)]
    return orders + [order[::-1] for order in orders] if count % 2 and count > 1 else orders
