"""The browser tests compile the other tables; this one would take them four more runs."""

from ptanoise.figures.leakage import ladder_table

from ..plotted import compiles
from .gallery import awkward_model, ladder_rungs, series_of


def test_the_dt_ladders_latex_compiles():
    bound = awkward_model()
    table = ladder_table(ladder_rungs(bound, series_of(bound)))
    assert {row[0] for row in table.rows} == set(bound.pulsar.backends)
    assert compiles(table.latex().encode())
