import numpy as np
import pytest

from ptanoise.figures.leakage import ladder_table, power_law_chart
from ptanoise.figures.library import hv

from ..plotted import compiles
from .gallery import awkward_model, ladder_rungs, series_of


def test_the_dt_ladders_latex_compiles():
    """The browser tests compile the other tables. This one would take them more runs."""
    bound = awkward_model()
    table = ladder_table(ladder_rungs(bound, series_of(bound)))
    assert {row[0] for row in table.rows} == set(bound.pulsar.backends)
    assert compiles(table.latex().encode())


@pytest.mark.parametrize("centre", [(3.5, -14), (-3, -14), (10, -10), (3.5, -22)])
def test_a_region_is_not_cut_off_at_its_outermost_draw(centre):
    """The draws are mirrored about their centre, so the outline must be too."""
    offsets = np.random.default_rng(0).normal(0, [0.4, 0.1], (100, 2))
    draws = centre + np.concatenate([offsets, -offsets])
    chart = power_law_chart("", [("Run", *draws.T, "#000000")])
    (outline,) = chart.traverse(lambda each: each, [hv.Curve])
    assert [np.mean(outline.range(axis)) for axis in (0, 1)] == pytest.approx(centre, abs=1e-6)
