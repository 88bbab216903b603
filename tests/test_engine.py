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
