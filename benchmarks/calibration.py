"""Whether intervals, tests and claims of power mean what they say."""

import habits
import numpy as np
import pandas as pd
from choicelab.analysis import fit, group, parameters, regress, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.planning.design import design
from choicelab.analysis.work import run_jobs
from choicelab.models.canoe import MODELS
from choicelab.models.clicks import OBSERVERS

GROUPS = "control,patient"
CASES = {  # the task, the model, and the one parameter in which the groups differ
    "linear": ("clicks", OBSERVERS["linear"], {"discount": 1.5}, {}),
    "constant": ("a", MODELS["constant"], {"height_easy": 20}, {"anticipation": 0.03}),
}


def _covered(name, seed):
    """The simulator draws uniformly from typical ranges, so the population is not the normal that is fitted."""
    task, model, shift, given = CASES[name]
    trials = simulate(task, model, 26, values=given, groups=GROUPS, shifts={"patient": shift}, seed=seed)
    means = {p.name: given.get(p.family, p.middle) for p in model.simulated if p.name != "wander"}
    fits = fit(trials, model, effects=[f"{p} ~ group" for p in means], keep=False, jobs=1)
    table = group(fits).query("term in ('intercept', 'group[T.patient]')")
    true = np.where(
        table["term"] == "intercept", table["parameter"].map(means), table["parameter"].map(shift).fillna(0)
    )
    own = parameters(fits)
    truth = [trials.attrs["parameters"][row.participant][row.parameter] for row in own.itertuples()]
    own = own.assign(term="a person's own", covered=(own["shrunken_low"] <= truth) & (truth <= own["shrunken_high"]))
    return pd.concat([table.assign(covered=(table["low"] <= true) & (true <= table["high"])), own])


def population_coverage(studies=(("linear", 30), ("constant", 20))):
    for name, count in studies:
        table = pd.concat(run_jobs(_covered, [(name, 100 + seed) for seed in range(count)], "Fitting"))
        for term, own in table.groupby("term", sort=False):
            each = own.groupby("parameter")["covered"].mean()
            yield (
                f"`{name}`, {count} studies: {term}",
                f"{own['covered'].mean():.1%}; least {each.idxmin()} {each.min():.0%}",
            )


def _null_p(seed):
    """Blind people, whose mean trend is taken out by reversing every other one's blocks, in two arbitrary groups."""
    trials, rng = habits.study("blind", 26, 500 + seed, blocks=20), np.random.default_rng(seed)
    number = trials["participant"].astype(int) - 1
    trials["group"] = rng.permutation(["a", "b"] * 13)[number]
    trials["block"] = trials["block"].where(rng.integers(2, size=26)[number] == 1, 21 - trials["block"])
    formulas = ("block * hard", "block * hard + group", "block + hard", "threshold ~ group + block:group")
    tables = [regress(trials, formula).assign(formula=formula) for formula in formulas]
    table = pd.concat(tables).query("term not in ('intercept', 'hard')")
    clicks = regress(simulate("clicks", "linear", 8, config={"blocks": 4}, seed=seed)).query("term == 'duration'")
    return pd.concat([table, clicks.assign(formula="the clicks' default")])


def null_regressions(studies=30):
    table = pd.concat(run_jobs(_null_p, [(seed,) for seed in range(studies)], "Regressing"))
    for formula, own in table.groupby("formula", sort=False):
        yield f"{formula}: true nulls rejected at 5%", f"{(own['p'] < 0.05).mean():.1%} of {len(own)}"


def _rejects(people, values, shifts, config, effects, seed):
    trials = simulate("clicks", "linear", people, values=values, groups=GROUPS, shifts=shifts, config=config, seed=seed)
    if not effects:
        return regress(trials, "correct ~ group")["p"].iloc[1] < 0.05
    found = group(fit(trials, "linear", effects=effects, effort="quick", keep=False, jobs=1)).iloc[1]
    return found["low"] > 0 or found["high"] < 0


def claimed_power(people=16, studies=40):
    task, config = find_task("clicks"), {"blocks": 4}
    regression = {"effect": "correct~group", "formula": "group"}
    cases = {
        "no effect, by regression": (regression, {}),
        "more lapses, by regression": (regression, {"patient": {"lapse": 0.15}}),
        "no effect, in the hierarchy": ({"effects": ["discount ~ group"]}, {}),
        "a higher discount, in the hierarchy": ({"effects": ["discount ~ group"]}, {"patient": {"discount": 3}}),
    }
    for name, (asked, shifts) in cases.items():
        options = {"model": "linear", "groups": GROUPS, "shifts": shifts} | asked
        table = design(task, task.parse_settings(config), options, 1)[0].table("power")
        claim = table.query("blocks == 4 and participants == @people").iloc[0]
        jobs = [(people, {}, shifts, config, asked.get("effects"), 100 + seed) for seed in range(studies)]
        found = sum(run_jobs(_rejects, jobs, "Simulating"))
        yield (
            name,
            f"claimed {claim['power']:.2f} ({claim['low']:.2f} to {claim['high']:.2f}); found in {found} of {studies}",
        )


def linear_in_pymc(trials):
    """The same priors, and the observer written again."""
    import pymc as pm
    import pytensor.tensor as pt

    ago = [t.duration - np.append(t.right_clicks, t.left_clicks) for t in trials.itertuples()]
    sides = [np.repeat([1.0, -1], [len(t.right_clicks), len(t.left_clicks)]) for t in trials.itertuples()]
    widest = max(map(len, ago))
    ago, sides = (np.array([np.pad(row, (0, widest - len(row))) for row in rows]) for rows in (ago, sides))
    person, right = pd.factorize(trials["participant"])[0], (trials["choice"] == "right").to_numpy()
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    with pm.Model() as model:
        own = {}
        for p in OBSERVERS["linear"].parameters:
            fine = p.fine or 3 * max(abs(p.low), abs(p.high))
            low, high = np.arcsinh(p.low / fine), np.arcsinh(p.high / fine)

            def value(z):
                return fine * pt.sinh(low + (high - low) * pm.math.invprobit(z))

            mean, spread = (
                pm.Normal(f"{p.name}_mean", 0, 1),
                pm.LogNormal(f"{p.name}_spread", np.log(0.2), 1),
            )
            z = mean + spread * pm.Normal(f"{p.name}_z", 0, 1, shape=int(person.max()) + 1)
            own[p.name] = pm.Deterministic(p.name, value(z))[person]
            values = value(mean + spread * nodes)
            average = values @ weights / weights.sum()
            sd = pt.sqrt((values - average) ** 2 @ weights / weights.sum())
            pm.Deterministic(f"{p.name}_population", pt.stack([average, sd]))
        weight = pt.exp(-own["discount"][:, None] * ago) * np.abs(sides)
        lead = ((weight * sides).sum(axis=1) - own["bias"]) / (own["noise"] * pt.sqrt((weight**2).sum(axis=1) + 1e-30))
        pm.Bernoulli("right", own["lapse"] / 2 + (1 - own["lapse"]) * pm.math.invprobit(lead), observed=right)
    return model


def nuts(people=12):
    import arviz
    import pymc as pm
    from choicelab.analysis import draws

    trials = simulate("clicks", "linear", people, config={"blocks": 5}, seed=1)
    ours = draws(fit(trials, "linear", keep=False), "linear").posterior
    with linear_in_pymc(trials):
        theirs = pm.sample(600, tune=400, chains=2, cores=1, nuts_sampler="nutpie", random_seed=1, progressbar=False)
    names = list(ours.data_vars)
    yield "NUTS: least effective draws", f"{arviz.ess(theirs, var_names=names).min().to_array().min():.0f}"
    for name in names:
        mine, other = (each[name].to_numpy().reshape(-1, each[name].shape[-1]) for each in (ours, theirs.posterior))
        gap, ratio = (
            np.abs(mine.mean(axis=0) - other.mean(axis=0)) / other.std(axis=0),
            mine.std(axis=0) / other.std(axis=0),
        )
        yield name, f"means within {gap.max():.2f} SD; SDs {ratio.min():.2f} to {ratio.max():.2f} of NUTS's"


SECTIONS = {each.__name__: each for each in (population_coverage, null_regressions, claimed_power, nuts)}
