"""Whole runs against the values that their pulsars were drawn from."""

import pytest

from ..calibration import PERIOD_AND_ONSET, rank_p_values, ranks

pytestmark = pytest.mark.slow


def test_calibration_ranks_are_uniform():
    found = [ranks(seed, PERIOD_AND_ONSET) for seed in range(32)]
    for name, p_value in rank_p_values(found).items():
        assert p_value > 1e-3, name
