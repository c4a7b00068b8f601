import pytest

from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.variants import Grid

from ..support import DM, RED


def test_a_grid_multiplies_only_what_differs():
    base = model_from_dict({"gp": [RED, DM], "event": [{"kind": "dip"}]})
    grid = Grid({"dm_gp": [None, "qp", "powerlaw"]}, [15, 7], {"dm_gp": [30, 100]}, ["dmexp"])
    assert (
        len({model.title for model in grid.models(base)})
        == len(grid.models(base))
        == (1 + 2 + 2) * 2
    )
    with pytest.raises(InputError, match="limit is 100"):
        Grid({}, range(1, 200)).models(base)


def test_a_grid_names_a_mistyped_kernel():
    with pytest.raises(InputError, match=r"dm_gp: kind = 'qpp'.*Did you mean 'qp'"):
        Grid({"dm_gp": ["se", "qpp"]}).models(model_from_dict({}))
