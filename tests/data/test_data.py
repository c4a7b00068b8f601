import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather
from scipy.integrate import quad

import ptanoise
from ptanoise_core.analysis.draws import preview_draws
from ptanoise_core.data.epochs import group_times
from ptanoise_core.data.formats.feather import decode_feather, encode_feather
from ptanoise_core.data.solar import elongation, solar_wind_delay
from ptanoise_core.data.timing import NoDmxValuesError, dmx_columns, prepare_timing
from ptanoise_core.errors import InputError
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.demo import STORIES, demo_pulsar

from .. import dense
from ..support import bind, small_pulsar
from .files import encoded, table_of

CONTENT = encode_feather(small_pulsar())
TABLE = table_of(small_pulsar())
NG12 = [
    "B1855+09",
    "J1640+2224",
    "J1738+0333",
    "J1741+1351",
    "J1910+1256",
    "J2043+1711",
    "J2317+1439",
]


def with_value(column, value):
    values = TABLE[column].to_numpy().copy()
    values[4] = value
    return TABLE.set_column(TABLE.column_names.index(column), column, pa.array(values))


@given(st.permutations(range(TABLE.num_rows)))
def test_row_order_never_matters(order):
    shuffled, original = decode_feather(encoded(TABLE.take(order))), small_pulsar()
    assert shuffled.fingerprint == original.fingerprint
    np.testing.assert_array_equal(shuffled.truth.signals[1].delay, original.truth.signals[1].delay)


@given(st.lists(st.floats(0, 20), min_size=1, max_size=30), st.floats(0.1, 5))
def test_a_group_opens_at_the_earliest_unused_time(times, width):
    times = np.round(np.array(times) * 64) / 64
    width = round(width * 64) / 64
    np.testing.assert_array_equal(group_times(times, width), dense.groups(times, width))


@given(st.integers(0, len(CONTENT) - 1))
def test_a_truncated_file_is_refused(length):
    with pytest.raises(InputError, match="damaged"):
        decode_feather(CONTENT[:length])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (with_value("residuals", np.nan), "residual that is not a number .* row 5"),
        (with_value("toaerrs", 0), "uncertainty"),
        (with_value("freqs", np.inf), "radio frequency"),
        (with_value("Mmat_1", np.nan), "design-matrix"),
        (with_value("toas", 56000.0), "seconds"),
        (TABLE.drop_columns(["freqs"]), "lacks freqs"),
        (TABLE.replace_schema_metadata(None), "description"),
        (TABLE.slice(0, 0), "two or more times"),
        (TABLE.append_column("flags_pp_dm", pa.array(["13.3"] * TABLE.num_rows)), "wideband"),
    ],
)
def test_a_bad_file_gets_its_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        decode_feather(encoded(table))


@pytest.mark.slow
def test_every_real_file_loads_and_survives_the_store(data):
    paths = sorted(data.rglob("*.feather"))
    assert len(paths) >= 40
    for path in paths:
        pulsar = ptanoise.load_pulsar(path)
        assert decode_feather(encode_feather(pulsar)).fingerprint == pulsar.fingerprint
        found = dmx_columns(replace(pulsar, design_names=()))
        if pulsar.design_names:
            np.testing.assert_array_equal(found, dmx_columns(pulsar))
        else:
            assert found.sum() == len(pulsar.dmx)


@pytest.mark.slow
@pytest.mark.parametrize("name", NG12)
def test_replacing_dmx_agrees_with_the_refitted_twin(data, name):
    tables = {
        "gp": [{"kind": "powerlaw"}, {"kind": "se", "index": 2}],
        "solar_wind": {"n_earth": 6.9},
    }
    replaced, twin = (
        Likelihood(bind(ptanoise.load_pulsar(data / f"ng12p5/{name}_{kind}.feather"), tables))
        for kind in ("dmx", "nodmx")
    )
    assert replaced.bound.n_timing == twin.bound.n_timing
    points = preview_draws(twin.bound, {}, seconds=60, max_sweeps=16).values[::40]
    assert np.ptp([replaced.at(v).ln_l - twin.at(v).ln_l for v in points]) < 0.2


def test_unnamed_dmx_columns_are_replaced(data):
    pulsar = ptanoise.load_pulsar(data / "ng15/v1p1_de440_pint_bipm2019-B1855+09.feather")
    kept, replaced, two = (
        prepare_timing(pulsar, *how) for how in (["keep"], ["replace"], ["replace", 2])
    )
    assert [timing.basis.shape[1] for timing in (kept, replaced, two)] == [166, 22, 21]
    first = pulsar.in_window(pulsar.dmx[0])
    added = (replaced.residuals - kept.residuals)[first] * pulsar.radio_mhz[first] ** 2 * 2.41e-4
    np.testing.assert_allclose(added, pulsar.dmx[0].value, rtol=1e-9)


def test_dmx_without_values_cannot_be_replaced(data):
    pulsar = ptanoise.load_pulsar(next((data / "ng11").glob("*.feather")))
    for choice in ("replace", 10.0):
        with pytest.raises(NoDmxValuesError, match='dmx = "keep"'):
            prepare_timing(pulsar, choice)
    assert prepare_timing(pulsar, "keep").basis.shape[1] == 64
    with pytest.raises(InputError, match="no Sun positions"):
        bind(pulsar, {"dmx": "keep", "solar_wind": {}})


def test_one_window_without_a_value_is_noticed(data):
    table = feather.read_table(data / "ng12p5/J1741+1351_dmx.feather")
    meta = json.loads(table.schema.metadata[b"json"])
    meta["dmx"]["DMX_0005"]["DMX"] = None
    pulsar = decode_feather(encoded(table.replace_schema_metadata({"json": json.dumps(meta)})))
    with pytest.raises(NoDmxValuesError, match="of its TOAs"):
        prepare_timing(pulsar)


def test_data_without_dmx_are_left_alone(data):
    pulsar = ptanoise.load_pulsar(data / "epta_dr2/J1713+0747.feather")
    kept, replaced = prepare_timing(pulsar, "keep"), prepare_timing(pulsar, "replace", 2)
    np.testing.assert_array_equal(kept.basis, replaced.basis)
    np.testing.assert_array_equal(replaced.residuals, pulsar.residuals)


def test_weighted_rms_is_that_of_a_least_squares_fit():
    pulsar = small_pulsar()
    design = pulsar.design / np.linalg.norm(pulsar.design, axis=0) / pulsar.errors[:, None]
    chi_squared = np.linalg.lstsq(design, pulsar.residuals / pulsar.errors)[1][0]
    expected = 1e6 * np.sqrt(chi_squared / np.sum(pulsar.errors**-2))
    assert ptanoise.info(pulsar)["wrms_us"] == pytest.approx(expected)


@pytest.mark.parametrize("power", [2, 4.39])
def test_the_solar_wind_is_the_density_integrated_along_the_line_of_sight(power):
    pulsar = demo_pulsar("demo-sun")
    angles = elongation(pulsar)
    assert np.degrees(angles.min()) < 4
    for row in (angles.argmin(), angles.argmax(), 100):
        start = (pulsar.earth[row] - pulsar.sun[row]) / 499.004784

        def density(au, start=start, row=row):
            return np.linalg.norm(start + au * pulsar.direction[row]) ** -power

        column = quad(density, 0, 2, points=[1])[0] + quad(density, 2, np.inf)[0]
        expected = column * 4.8481368e-6 * 4148.808 / pulsar.radio_mhz[row] ** 2
        assert solar_wind_delay(pulsar, power)[row] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", STORIES)
def test_demo_pulsars_are_marked_and_repeatable(name):
    pulsar = demo_pulsar(name)
    assert ptanoise.info(name)["simulated"]
    assert len(pulsar.backend_names) == 4
    assert demo_pulsar.__wrapped__(name).fingerprint == pulsar.fingerprint
