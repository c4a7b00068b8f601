import numpy as np
import pytest

from ptanoise.figures.leakage import PowerLaw, ladder_table, power_law_chart
from ptanoise.figures.library import hv
from ptanoise_core.model.priors import Uniform

from ..plotted import compiles
from .gallery import awkward_model, ladder_rungs, series_of


def test_the_dt_ladders_latex_compiles():
    """The browser tests compile the other tables. This one would take them more runs."""
    bound = awkward_model()
    table = ladder_table(ladder_rungs(bound, series_of(bound)))
    assert {row[0] for row in table.rows} == set(bound.pulsar.backends)
    assert compiles(table.latex().encode())


def outline_of(draws, priors):
    """Of rows of γ and log10 A."""
    chart = power_law_chart("", [PowerLaw("Run", "#000000", draws.T[::-1], priors[::-1])])
    (outline,) = chart.traverse(lambda each: each, [hv.Curve])
    return outline


def test_a_region_ends_at_the_runs_own_prior():
    draws = np.random.default_rng(0).uniform([3, -15], [4, -14], (2000, 2))
    outline = outline_of(draws, [Uniform(3, 4), Uniform(-15, -14)])
    assert [*outline.range(0), *outline.range(1)] == pytest.approx([3, 4, -15, -14])


@pytest.mark.parametrize("centre", [(3.5, -14), (-3, -14), (10, -10), (3.5, -22)])
def test_a_region_is_not_cut_off_at_its_outermost_draw(centre):
    """The draws are mirrored about their centre, so the outline must be too."""
    offsets = np.random.default_rng(0).normal(0, [0.4, 0.1], (100, 2))
    draws = centre + np.concatenate([offsets, -offsets])
    outline = outline_of(draws, [Uniform(-7, 14), Uniform(-24, -8)])
    assert [np.mean(outline.range(axis)) for axis in (0, 1)] == pytest.approx(centre, abs=1e-6)
