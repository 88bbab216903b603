"""The canoe study's questions, on people from the second simulator."""

import habits
import numpy as np
import pytest
from choicelab.analysis import simulate
from choicelab.analysis.analyzing import answers_to
from choicelab.analysis.canoe.feedback import OUTCOME, REINFORCED, chance_correct, feedback_test
from choicelab.analysis.canoe.trials import usable, variables
from choicelab.analysis.options import Options
from choicelab.models.canoe.optimal import Payoffs, weibull
from choicelab.stimuli.canoe import SettingsOfA

QUICK = Options(effort="quick", jobs=1)


def study(learner, people, **more):
    trials = habits.study(learner, people, 1, **more)
    return trials.assign(**variables(trials))


def test_the_chance_of_being_correct_is_calibrated_with_paths_and_without():
    trials = study("blind", 12).query("hard == 0").pipe(lambda own: own[usable(own)])
    chance = chance_correct(trials, SettingsOfA())
    for _, own in (trials["correct"] - chance).groupby(chance > np.median(chance)):
        assert abs(own.mean()) < 3 * own.sem()
    assert np.mean(np.abs(chance_correct(trials.assign(steps=None), SettingsOfA()) - chance) < 1e-9) > 0.95


def test_each_rule_leaves_its_own_mark_and_blind_people_none():
    blind, reward, reinforcement = (feedback_test(study(name, 16), 0) for name in ("blind", "reward", "reinforcement"))
    assert blind.p > 0.05 and reward.parts.loc[OUTCOME, "z"] < -5 and reinforcement.parts.loc[REINFORCED, "p"] < 0.05


@pytest.mark.parametrize(("strategy", "answer"), [("constant", "constant"), ("falling", "collapsing")])
def test_shape(strategy, answer):
    assert answers_to(study(None, 10, strategy=strategy, blocks=30), "constant,exponential", QUICK)["shape"] == answer


def test_two_people_cannot_show_that_nothing_is_learned():
    answers = answers_to(study(None, 2, blocks=8), "constant,reward-constant", QUICK)
    assert answers["rule"] == answers["feedback"] == answers["shape"] == "undecided"


def test_payoffs_follow_their_blocks():
    payoffs = [{}, {"coins_easy": 5, "loss_easy": 40, "error_wait_easy_s": 9}]
    trials = simulate("a", "constant", values={"height": 30}, config={"blocks": 8, "payoffs": payoffs}, seed=1)
    easy = trials.query("hard == 0").assign(wait=lambda t: (t["duration"] - t["rt"] - SettingsOfA().fixed_s).round(3))
    paid = set(zip(easy["block"] % 2, easy["coins"], easy["wait"]))
    assert paid == {(1, 20, 0), (1, -20, 3), (0, 5, 0), (0, -40, 9)}
    assert feedback_test(trials, 0) is not None


def test_the_reward_rate_allows_for_a_loss_that_differs_from_the_gain():
    settings = SettingsOfA.parse({"easy_share": 1, "payoffs": [{"loss_easy": 50}]})
    found = Payoffs(settings, 0).assess("", {}, weibull(100), weibull(100))
    accuracy, time = found.easy.accuracy, found.easy.time
    assert found.rate == pytest.approx(
        (20 * accuracy - 50 * (1 - accuracy)) / (settings.fixed_s + time + 3 * (1 - accuracy))
    )
