"""Every sentence of an odd study's report is true of its tables and of its trials."""

import re

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import ChoicelabError, analyze, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.clicks.kernel import reverse_correlation
from choicelab.analysis.output.charts import Chart, Line
from choicelab.analysis.sections.terms import Phrasing
from PIL import Image

NUMBER = r"−?[\d,]*\.?\d+(?:e[−+]\d+)?"
CLAIM = re.compile(rf"is ({NUMBER})[^.]*? (higher|lower) (.*?) \(95% CI \[({NUMBER}), ({NUMBER})\], p [<=]")
NAMES = {"threshold": "threshold", "rt": "response time", "correct": "accuracy"}


def value(text):
    return float(text.replace("−", "-").replace(",", ""))


def odd_study(seed):
    rng = np.random.default_rng(seed)
    task, people, blocks = ["a", "clicks", "b", "a"][seed % 4], int(rng.choice([1, 2, 4])), int(rng.choice([3, 8]))
    if task == "clicks":
        model, oddities = "linear", [{}, {"hazard_rates": [0]}, {"min_duration_s": 1, "max_duration_s": 1}]
        formulas, other = [None, None, "duration * arm", "block + np.log(duration)"], {"hazard_rates": [3]}
    else:
        model, oddities = {"a": "constant", "b": "single-constant"}[task], [{}, {}, {}, {"easy_share": 0}]
        formulas, other = (
            [None, None, "block + hard", "hard", "rt ~ arm + block:arm", "block * hard * arm"],
            {"coins_easy": 5},
        )
    config = {"blocks": blocks} | oddities[rng.integers(3)]
    parts = [simulate(task, model, people, config=config, seed=seed)]
    if rng.random() < 0.3:
        parts.append(simulate(task, model, 1, config=config | other, seed=seed + 1, prefix="x"))
    trials = pd.concat(parts, ignore_index=True)
    trials["arm"] = np.where(trials["trial"] % 2, "drug", "saline")
    drug = trials["arm"] == "drug"
    if task == "clicks":  # so that there is something to say
        trials["correct"] = (rng.random(len(trials)) < 0.3 + 0.25 * trials["duration"] + 0.2 * drug).astype(int)
    else:
        noise, hard = rng.normal(size=len(trials)), trials["hard"]
        trials["rt"] = 5 - 0.3 * trials["block"] * hard + 0.2 * trials["block"] * drug + 0.1 * noise
        trials["position"] = 150 - 60 * hard + rng.choice([-6, 6]) * trials["block"] + 5 * noise
        trials = trials.assign(threshold=trials["position"].abs(), steps=pd.Series(dtype="str"))
    if rng.random() < 0.25:
        trials["correct"] = 1
    return trials, model, formulas[rng.integers(len(formulas))]


def check_regression_claims(sentence, rows):
    clear = rows[(rows["p_holm"] < 0.05) & (rows["term"] != "intercept")]
    worded = clear[~clear["term"].str.contains(r"\(|:.*:.*")]
    claims, variables = CLAIM.findall(sentence), [set(re.sub(r"\[.*?\]", "", term).split(":")) for term in rows["term"]]
    assert len(claims) == len(worded), sentence
    for (size, direction, words, low, high), row in zip(claims, worded.itertuples()):
        sign, own = (1 if direction == "higher" else -1), set(re.sub(r"\[.*?\]", "", row.term).split(":"))
        assert sign * value(size) == pytest.approx(row.estimate, rel=0.006)
        assert sorted([sign * value(low), sign * value(high)]) == pytest.approx([row.low, row.high], rel=0.006)
        conditional = set().union(*(longer - own for longer in variables if own < longer))
        assert ("in easy trials" in words) == ("hard" in conditional), sentence
        assert ("at the outset" in words) == ("block" in conditional), sentence
    return len(claims)


def check_denials(sentence, rows):
    """No bare "no effect of block" where some term with block in it is clear."""
    for denied in re.findall(r"No effect on .*? is shown for (.*?)\.", sentence):
        if re.search(r"(^|, | or )block($|,| or)", denied):
            assert not (rows["term"].str.contains("block") & (rows["p_holm"] < 0.05)).any(), sentence


def check_means(text, trials):
    for outcome, name in NAMES.items():
        for sentence in re.findall(rf"Mean {name} was (.*?)\. M", text):
            said = re.findall(
                rf"({NUMBER})(?: px| s)?(?: \(SD = {NUMBER}\))?(?: in (\w+) trials)?(?: \w+ the (\w+) arm)?", sentence
            )
            for mean, condition, arm in said:
                own = trials[
                    (trials["condition"] == (condition or trials["condition"]))
                    & (trials["arm"] == (arm or trials["arm"]))
                ]
                assert value(mean) == pytest.approx(own.groupby("participant")[outcome].mean().mean(), rel=0.006)


@pytest.mark.slow
def test_each_claim_of_an_odd_study_is_true():
    claims = analysed = 0
    for seed in range(24):
        trials, model, formula = odd_study(seed)
        try:
            results = analyze(trials, model, formula=formula, pool=True, hierarchy=False, effort="quick", jobs=1)
        except ChoicelabError as error:
            assert formula and re.search("does not vary", str(error))
            continue
        findings, task = results.findings.set_index("question")["sentence"], find_task(trials["task"][0])
        text, opening = " ".join(part.text for part in results.outline if part.kind == "text"), " ".join(findings)
        for outcome, rows in results.regressions.groupby("outcome"):
            claims += check_regression_claims(findings.get(f"effects on {outcome}", ""), rows)
            assert ("says nothing of other people" in findings.get(f"effects on {outcome}", "")) == (
                trials["participant"].nunique() < 3 and len(rows) > 1
            )
            check_denials(findings.get(f"effects on {outcome}", ""), rows)
        check_means(text, trials[task.usable(trials)])
        assert f"{len(trials):,} trials" in findings["participants"] and "Mean accuracy was" in text
        assert not re.search(r"\[T\.|\w:\w|\w_\w|\bnan\b|\binf\b|\(s\)|np\.", opening), opening
        assert ("pooled" in opening) == ("pooled" in text) == (trials["design"].nunique() > 1)
        assert "were compared" not in text and ("(2017). Learning" in text) == (task.name != "clicks")
        if "easy" not in set(trials["condition"]):
            assert "easy" not in opening
        if task.name == "clicks":
            assert ("Dynamic" in results.title) == (trials["hazard_rate"].max() > 0)
        analysed += 1
    assert analysed >= 16 and claims >= 15


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        (["block", "hard"], "x is 2 px lower with each block"),
        (["block", "hard", "block:hard"], "x is 2 px lower with each block, in easy trials"),
        (["arm[T.b]", "block:arm[a]", "block:arm[b]"], "x is 2 px lower in arm b than in arm a, at the outset"),
        (["block:arm[b]", "block:arm[a]"], "x is 2 px lower with each block, in arm b"),
        (["block:hard"], "the change in x with each block is 2 px lower in hard trials than in easy ones"),
    ],
)
def test_a_terms_words_follow_the_other_terms(terms, said):
    trials = pd.DataFrame({"block": [1, 2], "hard": [0, 1], "arm": ["a", "b"]})
    assert Phrasing(terms, trials, find_task("a").wording).claim(terms[0], "x", -2, " px") == said


@pytest.mark.parametrize(("task", "models"), [("a", "constant,exponential"), ("clicks", "linear,nonlinear")])
def test_figures_are_fit_for_a_journal(tmp_path, task, models):
    trials = simulate(task, models.split(",")[0], 3, config={"blocks": 5}, groups="one,two", seed=1)
    trials["participant"] = trials["participant"].map({"001": "10", "002": "2", "003": "1"})
    results, meanings = analyze(trials, models, formula="block + group", effort="quick", jobs=1), {}
    for chart in [part for part in results.outline if isinstance(part, Chart)]:
        figure = results.figure(chart.name)
        assert figure.legends and (len(figure.axes) == 1 or figure.axes[1].get_title("left") == "B"), chart.name
        for line in [mark for panel in chart.panels for mark in panel.marks if isinstance(mark, Line) and mark.label]:
            named = re.search(r"easy|hard|group \w+|(non)?linear", line.label)
            assert line.colour and (not named or meanings.setdefault(line.colour, named[0]) == named[0]), chart.name
    assert next(part for part in results.outline if part.kind == "table" and part.folded).rows[1][0] == "2"
    page = (results.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert round(Image.open(next(tmp_path.glob("figures/*.png"))).info["dpi"][0]) == 300
    assert all(f'id="{place}"' in page for place in re.findall(r'href="#(.*?)"', page)) and "<details>" in page


def test_the_kernel_of_evenly_spaced_clicks_is_flat_for_a_perfect_counter():
    rng, trials = (
        np.random.default_rng(0),
        simulate("clicks", "linear", config={"blocks": 100, "hazard_rates": [0]}, seed=1),
    )
    times, right = 0.05 + 0.09 * np.arange(11), rng.random((len(trials), 11)) < 0.5
    clicks = {"right_clicks": [times[row] for row in right], "left_clicks": [times[~row] for row in right]}
    kernel = reverse_correlation(trials.assign(duration=1.0, right=(right.sum(axis=1) > 5) * 1.0, **clicks), ["right"])
    assert 0.5 < kernel["right"].std() / kernel["se"].mean() < 2 and kernel["right"].min() > 10 * kernel["se"].max()
