import subprocess
import sys

import numpy as np
import pytest
from choicelab.models import engine
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats


@given(st.floats(-600, 600))
def test_elementary_functions(x):
    assert engine.exp(x) == pytest.approx(np.exp(x), rel=1e-12)
    assert engine.log(np.exp(x)) == pytest.approx(x, abs=1e-11)
    assert engine.normal_cdf(x / 100) == pytest.approx(stats.norm.cdf(x / 100), abs=2e-7)


def test_a_stored_kernel_is_used_again_until_anything_in_it_is_edited(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from choicelab.models.engine import inline, kernel\nfrom helper import plain\nfrom sizes import SIZE\n"
        "helper = inline(plain)\n@kernel\ndef outer(x):\n    return helper(x) + SIZE\n"
        "print(outer(1), sum(outer.stats.cache_hits.values()))"
    )

    def run(factor, size):
        (tmp_path / "helper.py").write_text(f"def plain(x):\n    return {factor} * x")
        (tmp_path / "sizes.py").write_text(f"SIZE = {size}")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "outer.py"], text=True).split()

    assert [run(2, 10), run(2, 10), run(3, 10), run(3, 20)] == [["12", "0"], ["12", "1"], ["13", "0"], ["23", "0"]]


def test_a_stored_kernel_is_not_used_after_an_arguments_fields_change_places(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from choicelab.models.engine import kernel\nfrom pair import Pair\n"
        "@kernel\ndef first(p: Pair):\n    return p.a\nprint(first(Pair(a=1, b=2)))"
    )
    for fields in ("a: int; b: int", "b: int; a: int"):
        (tmp_path / "pair.py").write_text(f"import typing\nclass Pair(typing.NamedTuple): {fields}")
        assert subprocess.check_output([sys.executable, "-B", tmp_path / "outer.py"], text=True) == "1\n"


def test_a_walk_equals_a_plain_loop_for_every_candidate():
    def observe(own, other, trial, step):
        own.error = trial.x - own.mean
        return own.error**2, 2.0

    def learn(own, other, trial):
        own.mean += own.rate * own.error
        other.mean += own.switch / own.count

    idle = lambda own: None, lambda own, t: 0.0, lambda a, b, c, d: None, lambda a, b, c, d, e, f: None
    learner = engine.Learner("delta", ("mean", "rate", "error"), *idle, observe, learn, engine.lane_type(["spare"]))
    walk, rng = (
        engine.Walk(learner, [{"mean": 0, "rate": 2}, {"mean": 1, "rate": 2}], keep=False),
        np.random.default_rng(0),
    )
    trials, states = rng.normal(size=300).view([("x", "f8")]), rng.integers(2, size=300)
    candidates, steps = rng.random((3, 70)), np.zeros(1, engine.lane_type(["state", "exponent", "scale"]))

    means, counts, expected, before = candidates[:2].copy(), [0, 0], np.zeros((2, 70)), []
    for x, s, following in zip(trials["x"], states, [*states[1:], states[-1]]):
        before.append(means[s, 0])
        counts[s] += 1
        expected[s] += (x - means[s]) ** 2 + np.log(2)
        means[s] += candidates[2] * (x - means[s])
        means[1 - s] += (s != following) / counts[s]
    assert walk(candidates, trials, states, steps) == pytest.approx(expected)
    assert walk.follow(candidates[:, :1].copy(), trials, states, steps).before["mean"] == pytest.approx(before)
