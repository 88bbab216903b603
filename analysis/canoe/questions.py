"""The canoe study's questions: `shape`, `feedback`, `rule` and `strategy`."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from ...models.canoe import Model
from ...models.canoe.likelihood import CanoeLikelihood
from ...models.canoe.model import BLIND
from ..effects import FEWEST_PEOPLE
from ..fitting import Fitted
from ..inference.comparison import DECISIVE
from ..inference.objective import Objective
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.words import apa_p, figure
from ..sections.verdict import UNDECIDED, Verdict
from ..study import Study
from .feedback import OUTCOME, REINFORCED, FeedbackTest, feedback_of
from .trials import CanoeOptions, designs_of, usable

_NEGLIGIBLE = 0.1  # a move of less than this share is one that a slightly wrong decision process can fake
_LEVEL = 0.05
_DRAWS = 256
_REINFORCEMENT = "reinforcement"
_MARKS = {_REINFORCEMENT: REINFORCED, "reward": OUTCOME, "accuracy": OUTCOME}  # the statistic that each rule moves
_TITLES = {
    "shape": "Does the threshold move within a trial?",
    "feedback": "Do outcomes change later thresholds?",
    "rule": "How are thresholds learned?",
    "strategy": "Do people use one threshold, or detect the condition first?",
}
_BY_POSITION = "The position likelihood cannot tell. Use the default one."


def _models(study: Study) -> list[Model]:
    return [model for model in study.request.models if isinstance(model, Model)] if study.fitted else []


def _by_position(study: Study) -> bool:
    return cast(CanoeOptions, study.own_options).likelihood == "position"


def _moves(fitted: Fitted, values: np.ndarray | None) -> np.ndarray:
    """How far the threshold moves between the quick and the slow answers, as a share of the mean threshold.

    There is one for each row of `values`, or just that of the estimates. Conditions count by the time spent waiting.
    """
    likelihood = cast(CanoeLikelihood, fitted.likelihood())
    candidates = likelihood.candidates(fitted.values)
    if values is not None:
        candidates = Objective(likelihood, fitted.problem.fixed).whole(np.ascontiguousarray(values.T))
    trials = fitted.unit.trials
    moved, height = np.zeros(candidates.shape[1]), 0.0
    for hard, own in trials[usable(trials) & (trials["anticipated"] == 0)].groupby("hard"):
        early, late = likelihood.falls_of_each(candidates, own["rt"].quantile([0.1, 0.9]).to_numpy())[hard]
        moved, height = moved + own["rt"].sum() * (early - late), height + own["rt"].sum() * own["threshold"].mean()
    return moved / max(height, 1e-9)


def _all_moves(study: Study, name: str) -> np.ndarray:
    """Draw × unit."""
    fits = [each for each in study.sound if each.model.name == name]
    if not (membership := fits[0].membership):
        return np.column_stack([_moves(each, None) for each in fits])
    values = membership.population.values(membership.population.draws())[:_DRAWS]
    return np.column_stack([_moves(each, values[:, number]) for number, each in enumerate(fits)])


def _untested(study: Study, question: str, sentence: str, rivals: str) -> Finding:
    if not study.fitted:
        return _undecided(question, sentence, "No model could be fitted.")
    return _undecided(question, sentence, _BY_POSITION if _by_position(study) else f"Fit {rivals}.")


def _undecided(question: str, sentence: str, advice: str = "") -> Finding:
    return Finding(question, UNDECIDED, sentence, _TITLES[question], advice=advice)


def shape(study: Study) -> Finding:
    families = {m.name: "changing" if m.shape.parameters else "constant" for m in _models(study)}
    if _by_position(study) or len(set(families.values())) < 2:
        rivals = "models with a constant and with a changing threshold"
        return _untested(study, "shape", "Whether the threshold moves within a trial was not tested.", rivals)
    verdict = Verdict.of(study, families)
    if verdict.obstacle:
        return verdict.finding("shape", "threshold's shape", _TITLES["shape"])
    changing = study.log_evidence(each for each in study.sound if families.get(each.model.name) == "changing")
    moves = _all_moves(study, name := changing.sum().idxmax())
    kinds = {
        "collapsing": moves < -_NEGLIGIBLE,
        "rising": moves > _NEGLIGIBLE,
        "constant": np.abs(moves) <= _NEGLIGIBLE,
    }
    commonest = pd.DataFrame({kind: own.sum(axis=1) for kind, own in kinds.items()}).idxmax(axis=1)
    kind, sure = commonest.mode()[0], commonest.value_counts(normalize=True).iloc[0] > DECISIVE

    typical = np.median(moves, axis=1)
    size = (
        f"In the {name} model, the median person's threshold moves by {np.median(typical):+.0%} from quick to slow "
        "answers"
    )
    if len(moves) > 1:
        size += " (95% CI [{:+.0%}, {:+.0%}])".format(*np.quantile(typical, [0.025, 0.975])).replace("-", "−")
    if sure and kind != "constant":
        answer = kind if verdict.answer == "changing" else UNDECIDED
    elif verdict.answer == "constant" or (sure and len(moves) > 1):
        answer = "constant"
    else:
        answer = UNDECIDED
    opening = {
        "constant": f"The threshold is constant within a trial, to within {_NEGLIGIBLE:.0%}.",
        UNDECIDED: "Whether the threshold moves within a trial is undecided.",
    }.get(answer, f"The threshold is {answer} within a trial.")
    sentence = (
        f"{opening} {size.replace('by -', 'by −')}. Among the models, a {verdict.leader} threshold leads "
        f"({verdict.grounds})."
    )
    return Finding("shape", answer, sentence, _TITLES["shape"], advice=verdict.remedy if answer == UNDECIDED else "")


def feedback(test: FeedbackTest | None, whole: bool) -> Finding:
    if test is None:
        why = "there are too few trials whose outcome was in doubt" if whole else "rows are missing from the sessions"
        return _undecided("feedback", f"Whether outcomes change later thresholds was not tested: {why}.")
    grounds = f"randomisation test, {apa_p(test.p)}"
    if test.approximate:
        grounds += "; approximate, since the side pressed was not recorded"
    if test.p > _LEVEL:
        sentence = f"Whether outcomes change later thresholds is undecided ({grounds})."
        return _undecided("feedback", sentence, "More trials would help.")
    ways = []
    if (part := test.parts.loc[OUTCOME])["p"] <= _LEVEL:
        ways.append(
            f"they are {'lower' if part['z'] < 0 else 'higher'} after a correct answer than after an error (z = "
            f"{figure(part['z'])})"
        )
    if (part := test.parts.loc[REINFORCED])["p"] <= _LEVEL:
        ways.append(
            f"they move {'towards' if part['z'] > 0 else 'away from'} a threshold that paid (z = {figure(part['z'])})"
        )
    return Finding(
        "feedback", "yes", f"Outcomes change later thresholds ({grounds}): {', and '.join(ways)}.", _TITLES["feedback"]
    )


def _reinforcement(study: Study, families: dict[str, str], test: FeedbackTest) -> Finding | None:
    """Only reinforcement moves a threshold towards a deviation that paid, but its model seldom beats a trend.

    So where that is the clearest effect of outcomes, it stands unless another rule fits better.
    """
    z, p = test.parts.loc[REINFORCED]
    if p > _LEVEL or z < abs(test.parts.loc[OUTCOME, "z"]) or _REINFORCEMENT not in families.values():
        return None
    verdict = Verdict.of(study, {name: family for name, family in families.items() if family != BLIND})
    compared = _REINFORCEMENT in verdict.support
    if compared and verdict.answer not in (_REINFORCEMENT, UNDECIDED):
        return None
    sentence = (
        f"Thresholds are learned by reinforcement: they move towards values that paid ({apa_p(p)}), which no other "
        "rule predicts"
    )
    if compared:
        sentence += ", and no other rule that uses feedback fits clearly better."
    else:
        sentence += ". That rests on the randomisation test alone, since no fit of this rule passed its checks."
    return Finding("rule", _REINFORCEMENT, sentence, _TITLES["rule"])


def rule(study: Study, test: FeedbackTest | None) -> Finding:
    """A rule that uses feedback can win by mimicking a threshold that wanders, so the test must show its own mark."""
    families, undecided = {m.name: m.rule_family for m in _models(study)}, "How thresholds are learned is undecided."
    if len(set(families.values())) < 2 or not study.populations:
        remedy = f"That takes models of several rules, fitted hierarchically to {FEWEST_PEOPLE} people or more."
        return _undecided("rule", "How thresholds are learned was not tested.", remedy)
    if test and (found := _reinforcement(study, families, test)):
        return found
    verdict, moved = Verdict.of(study, families), test is not None and test.p <= _LEVEL
    if verdict.answer == UNDECIDED or (verdict.answer == BLIND and not moved):
        return verdict.finding("rule", "learning rule", _TITLES["rule"])
    if verdict.answer == BLIND:
        doubt = "but outcomes do change thresholds. The true rule may be none of those fitted"
    elif not (test and moved):
        doubt = "but a threshold that wanders can look like it, and no effect of outcomes was shown"
    elif verdict.answer in _MARKS and test.parts.loc[_MARKS[verdict.answer], "p"] > _LEVEL:
        doubt = "but outcomes do not act in the way that it needs. The true rule may be none of those fitted"
    else:
        return verdict.finding("rule", "learning rule", _TITLES["rule"])
    best = "blind to outcomes" if verdict.leader == BLIND else f"by {verdict.leader}"
    return _undecided("rule", f"{undecided} The rule that fits best is {best} ({verdict.grounds}), {doubt}.")


def strategy(study: Study) -> Finding:
    kinds = {"single": "single", "detected": "detection"}
    families = {m.name: kinds[m.conditions] for m in _models(study) if m.conditions in kinds}
    if _by_position(study) or len(set(families.values())) < 2:
        return _untested(study, "strategy", "The strategy was not tested.", "both a single threshold and detection")
    verdict = Verdict.of(study, families)
    return verdict.finding("strategy", "strategy", _TITLES["strategy"])


def answers(study: Study) -> Iterator[Block]:
    test, whole = feedback_of(study), study.request.missing_rows.empty
    yield from (shape(study), feedback(test, whole), rule(study, test))
    if not designs_of(study.trials)[0].cued:
        yield strategy(study)
    if test:
        yield Heading("Do outcomes change later thresholds?")
        yield Text(
            "The first statistic sums the surprise of each outcome, times the change in threshold across that trial. "
            "The second also multiplies by the trial's own deviation, as reinforcement does. Each p comes from "
            "redrawing the outcomes, and allows for both."
        )
        yield Table(test.parts.reset_index(), "feedback")
