"""Every flag of every TOA stays with it."""

import pickle
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather

from ptanoise_core.data.flag_table import MAX_FLAGS, FlagTable
from ptanoise_core.data.formats.arrow_size import decompressed_bytes
from ptanoise_core.data.formats.feather import decode_feather, encode_feather, feather_bytes
from ptanoise_core.data.formats.paths import read_converted
from ptanoise_core.data.partim.tim import read_tim
from ptanoise_core.errors import InputError
from ptanoise_core.store import archives
from ptanoise_core.store.library import Library

from ..support import small_pulsar
from ..tempo2_cases import Case, convert
from .files import as_written_without_flags, encoded, table_of

PULSAR = small_pulsar()
N = PULSAR.n_toas
TOA = "a.ar 1400 56000.5 1.5 pks"


def as_lists(flags):
    return {name: values.tolist() for name, values in flags.items()}


def with_column(name, values, **options):
    return encoded(table_of(PULSAR).append_column(name, values), **options)


def assert_has_flags(pulsar, residuals, expected):
    """Rows are matched by their residuals."""
    ours, theirs = np.argsort(pulsar.residuals), np.argsort(residuals)
    assert len(np.unique(residuals)) == len(residuals)
    assert set(pulsar.flags) == set(expected)
    for name, values in expected.items():
        assert pulsar.flags[name][ours].tolist() == values[theirs].tolist()


def test_a_feather_file_gives_all_its_flags(data):
    table = feather.read_table(path := data / "epta_dr2/J1843-1113.feather")
    names = [name for name in table.column_names if name.startswith("flags_")]
    expected = {name[6:]: table[name].to_numpy() for name in names}
    assert len(expected) == 28
    assert_has_flags(read_converted(path), table["residuals"].to_numpy(), expected)


def test_an_hdf5_file_gives_all_its_flags(data, tmp_path):
    path = shutil.copyfile(data / "ng15/J1455-3330.hdf5", tmp_path / "a.hdf5")
    with h5py.File(path, "r+") as file:
        residuals = file["Residuals"][:] = np.arange(len(file["Residuals"])) * 1e-9
        file["Flags/S/N"] = [f"é{row}" for row in range(len(residuals))]
        names = [*(name for name in file["Flags"] if name != "S"), "S/N"]
        expected = {name: file["Flags"][name].asstr("utf-8")[:] for name in names}
    assert len(expected) > 20
    assert_has_flags(read_converted(path), residuals, expected)


@given(st.dictionaries(st.text(st.characters(categories="LNPSZ"), max_size=5), st.integers(1, 300)))
def test_flags_of_any_name_follow_their_toas(counts):
    def labels(pulsar, count):
        return [f"é{n % count}" if n % 3 else "" for n in (pulsar.residuals * 1e12).astype(int)]

    counts |= {"B": 2, "b": 3, "a_b": 4, "flags_f": 5}
    flagged = replace(PULSAR, flags={n: np.array(labels(PULSAR, c)) for n, c in counts.items()})
    cut = replace(flagged, **flagged.rows(np.arange(N)[::-2]))
    for pulsar in (flagged, cut):
        for copy in (decode_feather(encode_feather(pulsar)), pickle.loads(pickle.dumps(pulsar))):
            assert as_lists(copy.flags) == {n: labels(copy, c) for n, c in counts.items()}
            assert copy.full_fingerprint == pulsar.full_fingerprint


def test_a_cut_keeps_no_text_of_the_toas_that_it_drops():
    flagged = replace(PULSAR, flags={"who": ["secret", *["public"] * (N - 1)]})
    cut = replace(flagged, **flagged.rows(np.arange(1, N)))
    assert table_of(cut)["flags_who"].chunk(0).dictionary.to_pylist() == ["public"]


def test_enterprise_reads_the_flags(enterprise):
    from enterprise.pulsar import FeatherPulsar

    extra = np.where(PULSAR.radio_mhz > 1000, "high", "")
    content = encode_feather(replace(PULSAR, flags={**PULSAR.flags, "the_band": extra}))
    theirs = FeatherPulsar.read_feather(pa.BufferReader(content))
    assert as_lists(theirs.flags) == {
        "the_band": np.where(theirs.freqs > 1000, "high", "").tolist(),
        "f": theirs.backend_flags.tolist(),
    }


@pytest.mark.parametrize("flag", ["f", "group", ""])
def test_a_file_that_kept_no_flags_gives_only_that_of_its_backends(flag):
    pulsar = decode_feather(as_written_without_flags(PULSAR.with_provenance(backend_flag=flag)))
    assert as_lists(pulsar.flags) == ({flag: PULSAR.backends.tolist()} if flag else {})
    assert pulsar.fingerprint == PULSAR.fingerprint


def test_the_f_that_stands_in_for_enterprise_is_not_read_back():
    pulsar = replace(PULSAR.with_provenance(backend_flag="group"), flags={})
    assert not decode_feather(encode_feather(pulsar)).flags


def test_a_real_f_may_differ_from_the_backends():
    pulsar = replace(PULSAR.with_provenance(backend_flag="group"), flags={"f": ["real"] * N})
    assert as_lists(decode_feather(encode_feather(pulsar)).flags) == {"f": ["real"] * N}


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary()])
def test_any_kind_of_text_column_is_read(kind):
    texts = pa.array([None, "", *["a"] * (N - 2)], kind)
    values = decode_feather(with_column("flags_x", texts, chunksize=50)).flags["x"]
    assert sorted(values) == ["", "", *["a"] * (N - 2)]


def test_unusable_flags_are_refused_by_name():
    with pytest.raises(InputError, match="-x does not hold text"):
        decode_feather(with_column("flags_x", pa.array([[1]] * N)))
    with pytest.raises(InputError, match="-x has a value of 10,000 characters"):
        FlagTable.of({"x": ["a" * 10_000, *[""] * 20_000]})
    with pytest.raises(InputError, match="different flags"):
        FlagTable.of({str(number): ["a"] for number in range(MAX_FLAGS + 1)})
    with pytest.raises(InputError, match="different lengths"):
        replace(PULSAR, flags={"x": ["a"] * (N + 1)})


def test_a_flag_with_few_values_takes_a_byte_for_each_toa():
    table = FlagTable.of({"tmplt": np.tile([f"{'long ' * 8}{n}" for n in range(100)], 1000)})
    assert table.columns["tmplt"].nbytes < 1.1 * 100_000


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("is_coded", [False, True])
def test_the_size_of_text_is_known_before_it_is_decompressed(compression, is_coded):
    texts = pa.array([f"{row}{'a' * 20_000}" for row in range(N)])
    column = texts.dictionary_encode() if is_coded else texts
    content = with_column("flags_x", column, compression=compression, chunksize=100)
    decoded = feather.read_table(pa.BufferReader(content)).get_total_buffer_size()
    assert decoded > 20_000 * N
    assert decompressed_bytes(content) == feather_bytes(content)
    assert 20_000 * N < feather_bytes(content) < 1.05 * decoded


def test_the_limit_on_uploads_counts_text(store, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UPLOAD_BYTES", 10_000 * N)
    for length in (10, 20_000):
        content = with_column("flags_x", pa.array(["a" * length] * N), compression="zstd")
        (tmp_path / f"{length}.feather").write_bytes(content)
    assert Library(store).add_copies([tmp_path / "10.feather"]).pulsars
    with pytest.raises(InputError, match="once unpacked"):
        Library(store).add_copies([tmp_path / "20000.feather"])


def test_a_tim_line_may_repeat_a_flag(tmp_path):
    lines = ["FORMAT 1", f"{TOA} -j A -B 1 -j B -j C -j B -b 2", f"{TOA} -j A -j A -bare", ""]
    (tmp_path / "a.tim").write_text("\n".join(lines))
    assert as_lists(read_tim(tmp_path / "a.tim", from_tempo2=True).flags()) == {
        "j": ["B", "A"],
        "j (2)": ["C", ""],
        "j (3)": ["A", ""],
        "B": ["1", ""],
        "b": ["2", ""],
        "bare": ["", ""],
    }


def test_a_conversion_keeps_the_flags_of_the_tim_file_and_no_others(data, tmp_path):
    def numbered(lines):
        return [f"{line} -Row {line.split()[2]} -dmo 1e-9" for line in lines]

    par, tim = Case(tim=numbered).write(data, tmp_path)
    pulsar = convert(data, par, tim)
    toas = {toa.mjd: toa for toa in read_tim(tim, from_tempo2=True).toas}
    assert set(pulsar.flags) == {n for t in toas.values() for n, _ in t.flags} | {
        "j (2)",
        "gof (2)",
    }
    assert pulsar.flags["Row"].astype(float) == pytest.approx(pulsar.site_toas / 86400, abs=1e-7)
    assert "several values of -gof, -j" in " ".join(pulsar.provenance.notes)
