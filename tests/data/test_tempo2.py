"""Residuals against those of tempo2, whose figures benchmarks/tempo2.py has recorded."""

from functools import cache

import numpy as np
import pytest

from ptanoise_core.data.partim.pair import ParTim
from ptanoise_core.data.partim.pint_model import pint_model
from ptanoise_core.data.solar import solar_wind_delay
from ptanoise_core.data.timing import prepare_timing, weighted_rms
from ptanoise_core.errors import InputError

from ..tempo2_cases import CASES, TESTED, Case, convert, measured, scatter

TOLERANCE_US = 0.001


@pytest.fixture(scope="module")
def read(data, tmp_path_factory):
    return cache(lambda case: convert(data, *case.write(data, tmp_path_factory.mktemp("case"))))


def assert_as_in_tempo2(pulsar, name):
    tempo2 = measured()[name]
    assert pulsar.n_toas == int(tempo2["toas"])
    assert prepare_timing(pulsar, "keep").basis.shape[1] == int(tempo2["tempo2_columns"])
    found = [scatter(pulsar.residuals, pulsar.errors) * 1e6, weighted_rms(pulsar) * 1e6]
    expected = [float(tempo2[key]) for key in ("tempo2_before_fit_us", "tempo2_us")]
    # tempo2 prints its design matrix to six digits, which shows where residuals are large.
    assert found == pytest.approx(expected, abs=TOLERANCE_US, rel=1e-5)


def notes(pulsar):
    return " ".join(pulsar.provenance.notes)


@pytest.mark.slow
@pytest.mark.parametrize("name", TESTED)
def test_an_edit_gives_the_residuals_of_tempo2(read, name):
    assert_as_in_tempo2(read(TESTED[name]), name)


def test_every_case_has_been_compared_with_tempo2():
    assert CASES.keys() <= measured().keys()


def test_dmx_numbers_may_start_at_two(data):
    folder = data / "inpta_dr2/J1614-2230"
    pulsar = convert(data, folder / "J1614-2230.DMX.par", folder / "J1614-2230_all.tim")
    assert_as_in_tempo2(pulsar, "J1614-2230")
    # The earliest window is as the file has it, though the model is in TCB.
    assert pulsar.dmx[0].start == pytest.approx(57683.90179, abs=1e-9)


def test_a_frozen_first_window_has_no_column(data):
    folder = data / "partim/inpta_dr2"
    files = ParTim(folder / "J0751+1807.DMX.par", folder / "J0751+1807_all.tim")
    assert set(pint_model(files.model).free_params) == {"RAJ", "DECJ", "F0", "F1", "PB", "A1"}


def test_the_default_wind_is_recorded(read):
    pulsar = read(TESTED["no NE_SW"])
    assert pulsar.applied_wind == pytest.approx(4 * solar_wind_delay(pulsar), rel=2e-3)
    assert pulsar.provenance.wind_is_known
    assert "NE_SW 4" in notes(pulsar)
    restored = pulsar.residuals + pulsar.applied_wind - read(Case()).residuals
    assert np.ptp(restored) < 1e-9


def test_a_chromatic_column_has_the_stated_index(read):
    pulsar = read(TESTED["CM in older units"])
    column = pulsar.design[:, pulsar.design_names.index("CM1")]
    flattened = column * pulsar.radio_mhz**6 / (pulsar.site_toas / 86400 - 58956)
    assert flattened == pytest.approx(flattened[0], rel=1e-6)
    assert "older tempo2's DM-like units" in notes(pulsar)


def test_whatever_moves_residuals_is_noted(read):
    expected = {
        "DM shapelet": "delays of SHAPELET were removed",
        "DMMODEL": "delays of DMOFF were removed",
        "START": "184 before START",
        "-radd": "-radd moved 20 residuals",
        "PHASE": "PHASE breaks a phase connection",
        "H3 and H4": "summed to harmonic 4",
        "PB with FB1": "FB0 was taken as 1/PB",
        "many flags and commands": "-radd was taken for the missing value of -bare",
    }
    for name, note in expected.items():
        assert note in notes(read(TESTED[name]))


def test_phase_commands_mend_a_wrap(read):
    """F0 is so wrong that the residuals reach half a turn, and wrap, in a gap at MJD 58250."""
    wrong = Case("F0 367.76711542013 1")
    with pytest.raises(InputError, match="lost phase connection"):
        read(wrong)
    mended = read(Case(f"{wrong.par}; PHASE 1 58250"))
    assert weighted_rms(mended) == pytest.approx(weighted_rms(read(Case())), abs=1e-9)


def test_a_pulsar_may_lack_proper_motion(read):
    pulsar = read(Case(without="PMELONG PMELAT"))
    assert np.abs(pulsar.direction - read(Case()).direction).max() < 1e-6
