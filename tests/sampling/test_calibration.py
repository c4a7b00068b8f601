from ..calibration import rank_p_values, ranks


def test_calibration_ranks_are_uniform():
    found = [ranks(seed) for seed in range(40)]
    for name, p_value in rank_p_values(found).items():
        assert p_value > 1e-3, name
