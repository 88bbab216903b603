"""Which of some families of models the study supports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..effects import FEWEST_PEOPLE
from ..fitting import Fitted
from ..inference.comparison import DECISIVE, by_family, support
from ..output.blocks import Finding
from ..study import Study

UNDECIDED = "undecided"


def _probability(value: float) -> str:
    return "over 0.99" if value > 0.99 else f"{value:.2f}"


@dataclass(frozen=True, eq=False)
class Verdict:
    """`obstacle` says why there can be no answer, whatever the `support`."""

    support: pd.Series  # of each family, the greatest first
    evidence: pd.DataFrame  # participants × families
    criterion: str
    obstacle: str = ""

    @classmethod
    def of(cls, study: Study, families: Mapping[str, str], fitted: Sequence[Fitted] | None = None) -> "Verdict":
        """Among the models named in `families`, which has each one's answer."""
        sound = [each for each in (study.sound if fitted is None else fitted) if each.model.name in families]
        criterion = "evidence" if study.populations else "BIC"
        if not sound:
            return cls(pd.Series(), pd.DataFrame(), criterion, "No fit that bears on it passed its checks.")
        evidence = by_family(study.log_evidence(sound), families)
        found, obstacle = support(evidence), ""
        # A failed fit shows nothing, but one that would have won leaves the matter open.
        units = {each.unit for each in sound}
        failed = [
            e
            for e in study.fitted
            if e.model.name in families and e.unit in units and e.membership and e.membership.population.fault
        ]
        whole = by_family(study.log_evidence(sound + failed), families)
        if evidence.shape[1] < 2:
            obstacle = f"Only {found.index[0]} has a sound fit, so there is nothing to compare."
        elif (leader := support(whole).index[0]) != found.index[0]:
            obstacle = f"A fit of {leader} may be better, but failed its checks."
        return cls(found, evidence, criterion, obstacle)

    @property
    def leader(self) -> str:
        return str(self.support.index[0])

    @property
    def answer(self) -> str:
        return self.leader if not self.obstacle and self.support.iloc[0] > DECISIVE else UNDECIDED

    @property
    def grounds(self) -> str:
        people, wins = len(self.evidence), (self.evidence.idxmax(axis=1) == self.leader).sum()
        if people == 1:
            return f"probability {_probability(self.support.iloc[0])} by {self.criterion}"
        return (
            f"best by {self.criterion} for {wins} of {people}; protected exceedance "
            f"{_probability(self.support.iloc[0])}"
        )

    @property
    def remedy(self) -> str:
        if self.criterion == "BIC":
            return f"A hierarchical fit, which takes {FEWEST_PEOPLE} people or more, would tell more."
        return "More people or longer sessions would help; `choicelab design` says how many."

    def finding(self, question: str, noun: str, title: str) -> Finding:
        if self.obstacle:
            return Finding(question, UNDECIDED, f"The {noun} is undecided. {self.obstacle}", title)
        if self.answer != UNDECIDED:
            return Finding(
                question, self.answer, f"The best supported {noun} is {self.leader} ({self.grounds}).", title
            )
        sentence = f"The {noun} is undecided, with {self.leader} in the lead ({self.grounds})."
        return Finding(question, UNDECIDED, sentence, title, advice=self.remedy)
