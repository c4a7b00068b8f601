import pytest

from ptanoise.dashboard.links import pack, unpack
from ptanoise_core.errors import InputError
from ptanoise_core.model.modelfile import model_from_dict

from ..support import DM, RED


def test_a_link_holds_the_model():
    model = model_from_dict({"gp": [RED, DM], "fixed": {"be_efac": 1.2}, "solar_wind": {}})
    assert unpack(pack(model)) == model
    with pytest.raises(InputError, match="damaged or cut short"):
        unpack(pack(model)[:-20])
