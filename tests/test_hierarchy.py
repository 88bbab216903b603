"""The hierarchy against plain Gaussian algebra, and on studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import (
    ChoicelabError,
    Results,
    analyze,
    compare,
    draws,
    fit,
    group,
    load,
    parameters,
    populations,
    simulate,
)
from choicelab.analysis.inference.comparison import by_family, groups_differ, support
from choicelab.analysis.inference.hierarchy import propagation
from choicelab.analysis.inference.hierarchy.effects import Terms, layout_of
from choicelab.analysis.inference.hierarchy.gaussian import Gaussian
from choicelab.analysis.inference.hierarchy.member import Member, Sampling, site_of
from choicelab.analysis.inference.hierarchy.population import Given
from choicelab.analysis.inference.hierarchy.scale import Scale
from choicelab.analysis.inference.hierarchy.target import Moments
from choicelab.analysis.inference.objective import Objective
from choicelab.models.parameter import Parameter
from choicelab.models.plain import Columns, PlainModel, PlainTrials
from scipy import stats

SHORT = {"blocks": 5}


@pytest.mark.parametrize("person", [[0, 1, 2, 3, 4], [0, 0, 1, 2, 2]])
def test_the_population_matches_one_big_gaussian(person):
    rng, person = np.random.default_rng(0), np.array(person)
    aged = Terms(["intercept", "age"], np.column_stack([np.ones(5), rng.normal(size=5)]))
    layout, roots, seen = (
        layout_of([aged, Terms.constant(5)], person),
        rng.normal(size=(5, 2, 3)),
        rng.normal(size=(5, 2)),
    )
    sites, spreads = Gaussian.of(seen, roots @ roots.mT), rng.uniform(0.2, 1, (1 + layout.repeated, 2))

    def plain(spreads):
        design = layout.design.reshape(10, -1)
        prior = design @ design.T + np.kron(person[:, None] == person, np.diag(spreads[0] ** 2))
        prior += np.kron(np.eye(5), np.diag(spreads[1:].sum(axis=0) ** 2))
        noisy = prior + sum(np.kron(np.diag(np.eye(5)[i]), roots[i] @ roots[i].T) for i in range(5))
        log_joint = stats.multivariate_normal(cov=noisy).logpdf(seen.ravel()) + sites.log_integral.sum()
        gain = prior[:2, 2:] @ np.linalg.inv(noisy[2:, 2:])
        cavity = gain @ seen.ravel()[2:], prior[:2, :2] - gain @ prior[2:, :2]
        return log_joint + stats.norm(np.log(0.2)).logpdf(np.log(spreads)).sum(), cavity

    given, (log_joint, (mean, covariance)) = Given(layout, sites, spreads[None]), plain(spreads)
    assert given.log_joint[0] == pytest.approx(log_joint)
    assert given.cavities()[0].mean == pytest.approx(mean) and given.cavities()[0].covariance == pytest.approx(
        covariance
    )
    nudged = [plain(spreads * np.exp(1e-6 * step.reshape(spreads.shape)))[0] for step in np.eye(spreads.size)]
    assert given.gradient().ravel() == pytest.approx((np.array(nudged) - log_joint) / 1e-6, abs=1e-3)


def test_the_evidence_matches_quadrature():
    from choicelab.analysis.clicks.trials import ClicksOptions, choices_of
    from choicelab.models.clicks import OBSERVERS
    from scipy.special import logsumexp

    held, model = {"noise": 0.8, "bias": 0, "lapse": 0.05}, OBSERVERS["linear"]
    trials = simulate("clicks", model, 6, values=held, config=SHORT, seed=1)
    z = np.linspace(-1.5, 1.5, 601)
    discounts = 2 * np.sinh(np.arcsinh(-10) + (np.arcsinh(50) - np.arcsinh(-10)) * stats.norm.cdf(z))
    likelihoods = [model.likelihood(choices_of(own, ClicksOptions())) for _, own in trials.groupby("participant")]
    each = np.array([[-own.nll(held | {"discount": d}) for d in discounts] for own in likelihoods])
    logs, means = np.linspace(-5.5, 0.5, 25), z[::2]
    joint = [
        logsumexp(each[:, None] + stats.norm(means[:, None], np.exp(s)).logpdf(z), axis=2, b=0.005).sum(axis=0)
        + stats.norm.logpdf(means)
        + stats.norm(np.log(0.2)).logpdf(s)
        for s in logs
    ]
    found = compare(fit(trials, "linear", fix=held, jobs=1)).query("criterion == 'evidence'").iloc[0]
    assert found["log_evidence"] == pytest.approx(logsumexp(joint, b=0.01 * 0.25), abs=0.5) and found["error"] < 0.5


def test_a_person_leaves_a_low_peak_and_the_sample_follows():
    def log_likelihood(trials, values):
        peaks = [stats.norm(0.3, 0.03).logpdf(values["x"]), 20 + stats.norm(0.8, 0.01).logpdf(values["x"])]
        return np.logaddexp(*peaks) / 50 + (values["x"] - 0.5) * trials["push"]

    model = PlainModel("peaks", (Parameter("x", 0, 1, (0.2, 0.4)),), log_likelihood, lambda *_: None)
    trials = PlainTrials(Columns(push=np.tile([5.0, -5.0], 25)), np.ones(50, bool))
    objective, cavity = Objective(model.likelihood(trials), {}), Gaussian.of(np.zeros(1), np.eye(1))
    low, high = Scale(objective.parameters).z(np.array([[0.3], [0.8]]))
    member, rng, integrals = Member(lambda: objective, low, high), np.random.default_rng(0), []
    for _ in range(2):
        member.climb(cavity, 8)
        integrals.append(member.integrate(cavity, Sampling(100, 64, 6), rng).moments.log_integral)
        member.search(cavity, rng)
    assert integrals == pytest.approx([0, 20], abs=0.3)


@pytest.fixture(scope="module")
def crossover():
    shifts = {"patient": {"discount": 5}, "drug": {"noise": 0.6}}
    cohort = {"groups": "control,patient", "sessions": "control-pill,drug", "spreads": {"discount": 0.5}}
    return simulate("clicks", "linear", 12, values={"discount": 4}, shifts=shifts, config=SHORT, seed=1, **cohort)


def test_effects_between_and_within_people_are_found_with_their_sizes(crossover, tmp_path):
    results = analyze(crossover, "linear", effects=["discount ~ group + treatment", "noise ~ treatment"], jobs=1)
    found, answers = results.group.set_index(["parameter", "term"]), results.findings.set_index("question")["answer"]
    for key, true in {("discount", "group[T.patient]"): 5, ("noise", "treatment[T.drug]"): 0.6}.items():
        estimate, low, high = found.loc[key, ["estimate", "low", "high"]]
        assert low > 0 and answers[" ~ ".join(key)] == "higher"
        assert abs(estimate - true) < 3 * (high - low) / 3.92
    assert answers["discount ~ treatment[T.drug]"] == "undecided" and "reliability" in answers
    assert {"clicks-groups", "clicks-effects"} <= set(results.figure_names)

    posterior = draws(results.fits, "linear").posterior
    mean = posterior["discount_population"].sel(discount_term="group[T.patient]").mean()
    assert float(mean) == pytest.approx(found.loc[("discount", "group[T.patient]"), "estimate"])
    again = Results.read(results.save(tmp_path))
    pd.testing.assert_frame_equal(again.group, results.group)
    assert parameters(again.fits)["shrunken"].tolist() == pytest.approx(results.parameters["shrunken"].tolist())


def test_shrunken_estimates_are_nearer_the_truth():
    trials = simulate("clicks", "linear", 12, config={"blocks": 3}, seed=2)
    table = parameters(fit(trials, "linear", jobs=1))
    true = [trials.attrs["parameters"][row.participant][row.parameter] for row in table.itertuples()]
    errors = table[["estimate", "shrunken"]].sub(true, axis=0).pow(2).groupby(table["parameter"]).mean()
    assert (errors["shrunken"] < errors["estimate"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": "discount"}, "one parameter and its terms"),
        ({"effects": "height ~ group"}, "no model fits a parameter 'height'"),
        ({"effects": "discount ~ age"}, "age"),
        ({"effects": "discount ~ duration"}, "changes within"),
        ({"effects": "discount ~ participant"}, "more people than terms"),
        ({"effects": "discount ~ group", "hierarchy": False}, "--no-hierarchy"),
        ({"effects": "discount ~ group", "loss": "zero-one"}, "need a hierarchy"),
    ],
)
def test_effects_that_cannot_be_fitted_are_refused(crossover, options, message):
    with pytest.raises(ChoicelabError, match=message):
        fit(crossover, "linear", **options)


def test_four_people_or_no_hierarchy_are_fitted_alone(crossover):
    few = crossover[crossover["participant"] < "005"]
    assert group(fit(few, "linear", jobs=1)).empty and group(fit(crossover, "linear", hierarchy=False, jobs=1)).empty
    sentence = analyze(few, "linear", by="participant", jobs=1).findings.set_index("question")["sentence"]
    assert "were not tested" in sentence["parameters by participant"]


def test_a_fit_that_fails_its_checks_is_no_finding(crossover, monkeypatch):
    monkeypatch.setattr(propagation, "_IMPRECISE", 0.0)
    first = crossover[crossover["session"] == 1]
    results = analyze(first, "linear", effects="discount ~ group", effort="quick", keep=False, jobs=1)
    answers = results.findings.set_index("question")["answer"]
    assert answers["discount ~ group"] == "undecided" and results.group["failed"].ne("").all()


def test_a_family_gains_nothing_by_its_number_of_models():
    evidence = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["one", "good"])
    padded = evidence.assign(**{f"poor {i}": -30.0 for i in range(7)})
    families = dict.fromkeys(padded, "many") | {"one": "one"}
    assert support(by_family(padded, families))["one"] == pytest.approx(support(evidence)["one"], abs=0.05)


def test_groups_differ_in_model_only_when_they_do():
    evidence, halves = pd.DataFrame({"x": 0.0, "y": [9, -9] * 10}), pd.Series(["a", "b"] * 10)
    assert (
        groups_differ(evidence, halves) > 0.99 and groups_differ(evidence, halves.sort_values(ignore_index=True)) < 0.5
    )


def test_one_command_simulates_a_crossover_study(command, tmp_path):
    (tmp_path / "s.toml").write_text("blocks = 1")
    study = ["--groups", "control,patient", "--sessions", "placebo,drug", "--shift", "drug:lapse=0.1", "--seed", 1]
    common = ["--participants", 4, "--config", tmp_path / "s.toml", "--out", tmp_path / "data"]
    command("simulate", "clicks", "--model", "linear", *study, *common)
    cohort = {"groups": "control,patient", "sessions": "placebo,drug", "shifts": {"drug": {"lapse": 0.1}}}
    expected, trials = simulate("clicks", "linear", 4, config={"blocks": 1}, seed=1, **cohort), load(tmp_path / "data")
    columns = ["participant", "session", "block", "group", "treatment", "choice"]
    assert trials[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()
    assert set(trials.groupby(["group", "session", "treatment"])["participant"].nunique()) == {1}
    command("export", "bids", tmp_path / "data", "--out", tmp_path / "bids")
    assert pd.read_csv(tmp_path / "bids/sub-001/sub-001_sessions.tsv", sep="\t")["treatment"].tolist() == [
        "placebo",
        "drug",
    ]


def test_design_and_recover_work_on_whole_studies(command, tmp_path):
    (tmp_path / "s.toml").write_text("blocks = 2")
    common = ["--config", tmp_path / "s.toml", "--out", tmp_path]
    effect = ["--effects", "discount ~ group", "--groups", "a,b", "--shift", "b:discount=15", "--pool", 12]
    command("design", "clicks", "--model", "linear", *effect, *common)
    assert pd.read_csv(tmp_path / "power.csv")["power"].max() > 0.95
    command(
        "design", "a", "--model", "constant", "--question", "feedback=yes", "--participants", 2, "--studies", 2, *common
    )
    assert pd.read_csv(tmp_path / "power.csv")[["answer", "studies"]].to_numpy().tolist() == [["undecided", 2]]
    common[-1] = tmp_path = tmp_path / "recovery"
    command(
        "recover", "clicks", "--models", "linear", "--participants", 5, "--studies", 2, "--effort", "quick", *common
    )
    assert pd.read_csv(tmp_path / "recovery.csv")["coverage"].mean() >= 0.75


def test_a_spike_in_one_likelihood_leaves_every_cavity_proper():
    rng, cavity = np.random.default_rng(0), Gaussian(np.eye(8), np.zeros(8))
    axes = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    spike = Moments(0.0, np.zeros(8), axes * np.logspace(-13, -1, 8) @ axes.T)
    sites = Gaussian.stacked([site_of(spike, cavity)] + [cavity] * 4)
    given = Given(layout_of([Terms.constant(5)] * 8, np.arange(5)), sites, np.ones((1, 1, 8)))
    assert given.cavities()[0].covariance == pytest.approx(np.eye(8) * (1 + 1 / 3), abs=1e-3)


def test_a_hierarchy_that_breaks_down_costs_no_other_result(crossover, monkeypatch):
    monkeypatch.setattr(populations, "fit_hierarchy", lambda *_: np.linalg.cholesky(-np.eye(2)))
    fits = fit(crossover, "linear", keep=False, jobs=1)
    assert len(fits) == 12 and "linear broke down" in fits.attrs["notes"][0]
