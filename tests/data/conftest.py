import pytest
from astropy.utils import data, iers


@pytest.fixture(scope="module")
def offline():
    """For tests that call PINT themselves."""
    with data.conf.set_temp("allow_internet", False), iers.conf.set_temp("auto_download", False):
        yield
