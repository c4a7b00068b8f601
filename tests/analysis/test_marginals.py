import math

import numpy as np
import pytest
from scipy import stats

from ptanoise_core.analysis.marginals import jensen_shannon


def test_jensen_shannon_matches_its_integral():
    rng, x = np.random.default_rng(0), np.linspace(-8, 9, 2000)
    p, q = stats.norm.pdf(x), stats.norm.pdf(x - 1)
    expected = (stats.entropy(p, p + q) + stats.entropy(q, p + q)) / 2
    one, twin, shifted = rng.standard_normal((3, 4000))
    assert jensen_shannon(one, shifted + 1) == pytest.approx(expected, rel=0.12)
    assert jensen_shannon(one, twin) < 0.002
    assert jensen_shannon(one, twin + 50) == pytest.approx(math.log(2), abs=1e-3)
