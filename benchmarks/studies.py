"""Whether whole studies of 26 people get the right answers. The canoe people come from the second simulator."""

from collections import Counter

import habits
import numpy as np
import pandas as pd
from choicelab.analysis import compare
from choicelab.analysis.analyzing import answers_to, fit_results
from choicelab.analysis.canoe.feedback import chance_correct, feedback_test
from choicelab.analysis.canoe.trials import designs_of, usable, variables
from choicelab.analysis.options import Options
from choicelab.analysis.work import run_jobs
from speed import published

PEOPLE = 26
FIRST_SEED = 100  # smaller ones served while the method was chosen
ONE_A_FAMILY = "trend-constant,reward-constant,accuracy-constant,rl-constant"
DESIGNS = {
    "the default": {},
    "stakes of 5 and 40 in turn": {"payoffs": [{"coins_easy": 5}] * 2 + [{"coins_easy": 40}] * 2},
    "losses of 0 and 40 in turn": {"payoffs": [{"loss_easy": 0}] * 2 + [{"loss_easy": 40}] * 2},
    "waits of 0 and 10 s in turn": {"payoffs": [{"error_wait_easy_s": 0}] * 2 + [{"error_wait_easy_s": 10}] * 2},
}


def _tally(answers):
    return ", ".join(f"{answer} {n}" for answer, n in Counter(answers).most_common())


def _window_test(trials):
    """A simpler test to compare with: easy trials, the next twelve less the last twelve, and Bonferroni."""
    sums = np.zeros((2, 2))
    for _, own in trials[usable(trials) & (trials["hard"] == 0)].groupby("participant"):
        x, chance = own["threshold"], chance_correct(own, designs_of(own)[0])
        before, after = x.rolling(12).mean().shift(1), x[::-1].rolling(12).mean().shift(1)[::-1]
        weights = np.nan_to_num([after - before, (after - before) * (x - (before + after) / 2)])
        sums += [weights @ (own["correct"].to_numpy() - chance), weights**2 @ (chance * (1 - chance))]
    return np.abs(sums[0] / np.sqrt(sums[1])).max() > 2.24


def _feedback(learner, seed, people, recorded, settings):
    trials = habits.study(learner, people, seed, **settings)
    trials = (
        trials.assign(**variables(trials)) if recorded else trials.assign(**variables(trials), steps=None, choice=None)
    )
    return feedback_test(trials, seed).p <= 0.05, _window_test(trials)


def _rejections(learner, studies, people=PEOPLE, recorded=True, **settings):
    jobs = [(learner, FIRST_SEED + number, people, recorded, settings) for number in range(studies)]
    ours, simpler = np.sum(run_jobs(_feedback, jobs, "Testing"), axis=0)
    return f"{ours} of {studies}; by plain windows {simpler}"


def feedback():
    yield "blind: feedback = yes", _rejections("blind", 60)
    yield "blind, without paths or sides", _rejections("blind", 30, recorded=False)
    for learner in ("reward", "reinforcement", "accuracy"):
        yield learner, _rejections(learner, 20)
    for learner in ("reward", "reinforcement"):
        yield f"{learner}, 6 people", _rejections(learner, 30, people=6)


def _answers(learner, seed, models, strategy="constant", paths=True, effort="standard", **more):
    trials = habits.study(learner, PEOPLE, FIRST_SEED + seed, strategy, **more)
    return answers_to(
        trials if paths else trials.assign(steps=None), models, Options(effort=effort, keep=False, jobs=1)
    )


def rules(studies=(("reinforcement", 8), ("reward", 8))):
    for learner, count in studies:
        found = run_jobs(_answers, [(learner, seed, ONE_A_FAMILY) for seed in range(count)], "Fitting")
        failed = sum("fits that failed" in each for each in found)
        yield f"{learner}: rule", f"{_tally(each['rule'] for each in found)}; a fit failed in {failed}"


def _shape(strategy, paths, habit, seed):
    people = {"habits": (habit,)} if habit else {}
    learner = None if habit else "blind"
    return _answers(learner, seed, "constant,exponential", strategy, paths, "quick", **people)["shape"]


def study_shapes(studies=1):
    cases = {
        "constant, all habits, trending and wandering": ("constant", True, None),
        "constant, all wandering": ("constant", False, "wandering"),
        "falling, all looking seldom, no paths": ("falling", False, "watchful"),
        "falling, all pressing late, no paths": ("falling", False, "sluggish"),
    }
    found = run_jobs(_shape, [(*case, seed) for case in cases.values() for seed in range(studies)], "Fitting")
    for number, name in enumerate(cases):
        yield f"{name}: shape", _tally(found[number * studies : (number + 1) * studies])


def _margins(learner, true, settings, people=12):
    trials = habits.study(learner, people, FIRST_SEED, **settings)
    fits = fit_results(trials, ONE_A_FAMILY, None, Options(effort="quick", keep=False, jobs=1), {})[0].fits
    evidence = fits.pivot(index="participant", columns="model", values="log_evidence")
    margins = evidence.drop(columns=true).rsub(evidence[true], axis=0)
    nearest = margins.median().idxmin()
    return f"{margins[nearest].median():+.1f} over {nearest}"


def designs():
    true = {"reward": "reward-constant", "reinforcement": "rl-constant", "accuracy": "accuracy-constant"}
    jobs = [(learner, model, settings) for settings in DESIGNS.values() for learner, model in true.items()]
    found = iter(run_jobs(_margins, jobs, "Fitting"))
    for name in DESIGNS:
        yield f"{name}: the median person's nats over the nearest rival", "; ".join(f"{k} {next(found)}" for k in true)


def evidence_seeds(models="constant,trend-exponential,reward-constant", count=5):
    answers, evidence = [], []
    for seed in range(count):
        results, _ = fit_results(published("a"), models, None, Options(seed=seed, keep=False), {})
        answers.append(results.findings.set_index("question")["answer"])
        evidence.append(compare(results.fits).query("criterion == 'evidence'").set_index("model"))
    for question, own in pd.DataFrame(answers).items():
        yield f"Published A: {question}", _tally(own)
    for model, own in pd.concat(evidence).groupby("model", sort=False):
        limits = f"{own['log_evidence'].min():.1f} to {own['log_evidence'].max():.1f}"
        yield (
            f"`{model}`: log evidence",
            f"{limits}; stated error {own['error'].mean():.1f}; {own['failed'].ne('').sum()} failed",
        )


SECTIONS = {each.__name__: each for each in (feedback, rules, study_shapes, designs, evidence_seeds)}
