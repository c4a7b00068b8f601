"""What pint_internals.py and clocks.py assume of PINT. If these fail, PINT has changed."""

import io
from functools import partial

import numpy as np
import pytest
from astropy import units
from pint import observatory
from pint.models import get_model
from pint.models.tcb_conversion import convert_tcb_tdb
from pint.observatory import topo_obs
from pint.toa import TOAs

from ptanoise_core.data.partim import pint_internals
from ptanoise_core.data.partim.clocks import clock_chain, clock_corrections, shift_arrivals
from ptanoise_core.data.partim.par import Par
from ptanoise_core.data.partim.pint_model import pint_model
from ptanoise_core.data.partim.translation import translate

SPIN = "PSRJ J0000+0000; RAJ 1:00:00; DECJ 10:00:00; F0 300 1; PEPOCH 56000; DM 10; UNITS TDB"
TEMPO2 = f"{SPIN}; EPHVER 5"
ELL1 = "PB 1; A1 2; TASC 56000; EPS1 1e-3; EPS2 1e-3"
DD = "PB 1; A1 2; T0 56000; ECC 0.1; OM 10"
pytestmark = pytest.mark.usefixtures("offline")


def plain(lines):
    return get_model(io.StringIO(lines.replace("; ", "\n")), allow_tcb="raw")


def ours(lines):
    return pint_model(translate(Par(lines.replace("; ", "\n"))))


def orbit_at(model, mjd):
    (component,) = (part for name, part in model.components.items() if name.startswith("Binary"))
    component.update_binary_object(None)
    orbit = pint_internals.orbit_of(model)
    orbit.update_input(barycentric_toa=np.atleast_1d(mjd))
    return orbit


def delay_at(model, mjd):
    return orbit_at(model, mjd).binary_delay().to_value("s").astype(float)


def toas_at(sites):
    lines = [f"toa 1400 5600{day}.5 1 {site} -to 0.{day}" for day, site in enumerate(sites)]
    return TOAs(io.StringIO("\n".join(["FORMAT 1", *lines, ""])))


@pytest.fixture(scope="module")
def toas(offline):
    """At the Earth's centre, and with astropy's own ephemeris, so that nothing is downloaded."""
    toas = toas_at(["geocenter"] * 3)
    toas.compute_TDBs(ephem="builtin")
    toas.compute_posvels("builtin", planets=False)
    return toas


def test_the_path_delay_is_added_before_the_orbit(toas):
    model = plain(f"{SPIN}; BINARY ELL1; {ELL1}")
    before = model.delay(toas, "BinaryELL1", include_last=False)
    pint_internals.add_path_delay(model)
    toas.table[pint_internals.PATH_DELAY] = [1.0, 2.0, 3.0] * units.s
    added = model.delay(toas, "BinaryELL1", include_last=False) - before
    assert added.to_value("s") == pytest.approx([1, 2, 3], abs=1e-9)


def test_the_wind_is_found_among_the_delays(toas):
    windy = plain(f"{SPIN}; NE_SW 8")
    expected = (windy.delay(toas) - plain(SPIN).delay(toas)).to_value("s").astype(float)
    assert expected.min() > 1e-7
    assert pint_internals.wind_delay(windy, toas) == pytest.approx(expected, rel=1e-6)


def test_a_window_can_be_exempt_from_the_change_of_units():
    model = plain(f"{SPIN[:-3]}TCB; DMX_0001 0; DMXR1_0001 56000; DMXR2_0001 56001")
    pint_internals.exempt_from_tcb(model.DMXR1_0001)
    convert_tcb_tdb(model)
    assert model.DMXR1_0001.value == 56000
    assert model.DMXR2_0001.value != 56001, "PINT now leaves windows alone: drop exempt_from_tcb."


def test_delays_are_taken_in_the_order_of_their_list(toas):
    model = plain(f"{SPIN}; BINARY ELL1; {ELL1}; FD1 1")
    before = model.delay(toas, "BinaryELL1", include_last=False)
    pint_internals.put_fd_before_orbit(model)
    added = model.delay(toas, "BinaryELL1", include_last=False) - before
    assert added.to_value("s") == pytest.approx(np.log(1.4), abs=1e-3)


def test_fd_comes_before_the_orbit_for_tempo2():
    model = ours(f"{TEMPO2}; BINARY ELL1; {ELL1}; FD1 1e-3")
    order = [part.category for part in model.DelayComponent_list]
    assert order.index("frequency_dependent") < order.index("pulsar_system")


def test_ell1_stops_at_first_order_only_for_tempo2():
    """At the ascending node, the second order in the Roemer delay is −A1 EPS1 EPS2 / 2."""
    models = [ours(f"{par}; BINARY ELL1; {ELL1}") for par in (TEMPO2, SPIN)]
    roemer = [float(orbit_at(model, 56000.0).d_delayR_da1()[0]) for model in models]
    assert roemer == pytest.approx([-5e-4, -5e-4 - 5e-7], abs=2e-9)


def test_the_delay_of_ell1_is_made_of_the_three_replaced_methods():
    mjd = np.linspace(56000, 56001, 23)
    phase, rate = 2 * np.pi * (mjd - 56000), 2 * np.pi / 86400
    roemer = 2 * (np.sin(phase) + 1e-3 * (np.sin(2 * phase) - np.cos(2 * phase)) / 2)
    first, second = 2 * rate * np.cos(phase), -2 * rate**2 * np.sin(phase)
    expected = roemer * (1 - first + first**2 + roemer * second / 2)
    found = delay_at(ours(f"{TEMPO2}; BINARY ELL1; {ELL1}"), mjd)
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("par", [TEMPO2, SPIN])
def test_the_column_of_eps2_in_ell1k_is_its_derivative(par):
    mjd = np.linspace(56000, 60000, 37)
    lines = f"{par}; BINARY ELL1k; PB 1; A1 2; TASC 56000; EPS1 1e-5; OMDOT 2"
    first, second = (ours(f"{lines}; EPS2 {value}") for value in (0, 1e-4))
    slope = (delay_at(second, mjd) - delay_at(first, mjd)) / 1e-4
    column = orbit_at(first, mjd).d_binarydelay_d_par("EPS2").to_value("s")
    assert column == pytest.approx(slope, abs=1e-3)


def test_t2_keeps_edot_out_of_the_radial_eccentricity():
    models = [ours(f"{TEMPO2}; BINARY {name}; {DD}; EDOT 1e-12") for name in ("T2", "DD")]
    later = 56000 + 1e9 / 86400
    for name in ("er", "eTheta"):
        found = [getattr(orbit_at(model, later), name)().item().value for model in models]
        assert found == pytest.approx([0.1, 0.101])
    assert abs(delay_at(models[0], later) - delay_at(models[1], later)) > 1e-5


def test_a_method_that_pint_lacks_is_not_replaced_in_silence():
    with pytest.raises(AttributeError, match="no method er"):
        pint_internals.hold_eccentricities(plain(f"{SPIN}; BINARY ELL1; {ELL1}"))


@pytest.mark.parametrize("bipm", [None, "BIPM2019", "BIPM2020"])
def test_clock_corrections_are_those_of_pint(data, monkeypatch, bipm):
    sites, folder = ["pks", "ao", "gmrt", "pks", "geocenter"], data / "clock"
    found, expected = toas_at(sites), toas_at(sites)
    chains = [clock_chain(observatory.get_observatory(site), bipm) for site in sites]
    files = {file.name: (folder / file.name).read_bytes() for chain in chains for file in chain}
    shift_arrivals(found, clock_corrections(found, bipm, files))

    def from_folder(find, *arguments, **options):
        return find(*arguments, **options | {"clock_dir": folder})

    for module in (topo_obs, observatory):
        monkeypatch.setattr(module, "find_clock_file", partial(from_folder, module.find_clock_file))
    expected.apply_clock_corrections(bipm is not None, bipm, limits="error")
    assert list(found.table["mjd"]) == list(expected.table["mjd"])
    assert list(found.table["mjd_float"]) == list(expected.table["mjd_float"])
    assert list(found.table["mjd"]) != list(toas_at(sites).table["mjd"])
