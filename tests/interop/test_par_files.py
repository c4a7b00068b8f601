"""Exported par files in PINT and read back, and other people's par files as models."""

from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise.api import inputs
from ptanoise.presets import released_model
from ptanoise_core.data.formats.feather import decode_feather, encode_feather
from ptanoise_core.data.partim.par import Par
from ptanoise_core.data.pulsar import ParSource
from ptanoise_core.errors import InputError
from ptanoise_core.interop.par_lines import par_file
from ptanoise_core.interop.par_model import model_of_par
from ptanoise_core.interop.par_noise import par_noise
from ptanoise_core.model.modelfile import model_to_dict

from ..par_files import offline_pint, our_ln_l, pint_ln_l, pint_toas, read_back, scatter
from ..support import bind, small_pulsar, with_flags
from ..tempo2_cases import Case, convert

JITTER = {"log10_ecorr": [-6.6, -6.4]}
WHITE = {"efac": [1, 1.1], "log10_equad": [-6.6, -6.4], "equad": "tn"} | JITTER
RED = {"kind": "powerlaw", "modes": 8, "log10_A": [-13.6, -13.4], "gamma": [2, 3]}
EVENT = {"log10_Amp": [-6.6, -6.5]}
TIMED = EVENT | {"t0": [57000, 57100]}
WIND = {"index": "solar_wind", "log10_sigma": [0, 0.2], "regulariser": 50000}
EVERYTHING = {
    "white": WHITE,
    "ecorr": [JITTER | {"name": "uwl", "backend": "UWL*"}, JITTER | {"by": "B"}],
    "gp": [
        RED | {"span": 5000},
        RED | {"index": 2, "low_modes": 2},
        RED | {"name": "scattering", "index": 4, "spacing": "log", "chromatic_terms": 2},
        RED | {"name": "gp_sw", "index": "solar_wind", "log10_A": [-6.5, -6], "gamma": [-1, 1]},
        WIND | {"kind": "qp", "dt": 90, "log10_ell": [2, 2.5], "log10_p": [0, 0.1]},
    ],
    "event": [
        TIMED | {"kind": "dip", "sign": "free", "index": [1, 3], "log10_tau": [1.5, 2]},
        TIMED | {"kind": "gaussian", "log10_sigma": [1.5, 2]},
        TIMED | {"kind": "step"},
        EVENT | {"kind": "annual"},
    ],
    "solar_wind": {"n_earth": [3, 5], "bin_days": 1500},
}
FOR_TEMPO2 = {
    "white": WHITE,
    "gp": [*EVERYTHING["gp"][:2], RED | {"name": "hf_noise", "modes": 20}],
    "event": EVERYTHING["event"],
    "solar_wind": {"n_earth": [3, 5]},
}
DMX = "DMX_0001 0.002 1; DMXR1_0001 56000; DMXR2_0001 58000; TNEF -fe UWL 3; TNRedAmp -12"
TIMING = "PSR J0000+0000\nF0 100 1\nPEPOCH 55000\nDM 10\n"
PULSAR = with_flags(small_pulsar()).with_provenance(backend_flag="f")
LOW, HIGH = "Rcvr_800_GUPPI", "Rcvr1_2_GUPPI"


@pytest.fixture(scope="module")
def parkes(data, tmp_path_factory):
    """tempo2's file, with DMX, old noise lines, and flags that are repeated."""
    case = Case(f"{DMX}; TRACK -2", lambda toas: toas[:40] + toas[40:-40:6] + toas[-40:])
    par, tim = case.write(data, tmp_path_factory.mktemp("parkes"))
    return convert(data, par, tim), tim


def exported(pulsar, tables, dialect):
    bound, rng = bind(pulsar, tables), np.random.default_rng(0)
    points = [bound.draw_prior(rng) for _ in range(2)]
    files = [par_file(bound, values, dialect) for values in points]
    return files, [our_ln_l(bound, values) for values in points]


def written(tables, dialect="pint", pulsar=PULSAR, given=TIMING):
    bound = bind(pulsar, tables)
    return par_file(bound, bound.starting_values({}), dialect, given)


def tables_of(text, pulsar=PULSAR):
    model, notes = model_of_par(text.replace("; ", "\n"), pulsar)
    return model_to_dict(model), " ".join(notes)


def test_pint_reads_every_component_and_gives_our_ln_l_differences(data, parkes):
    pulsar, tim = parkes
    files, ours = exported(pulsar, EVERYTHING, "pint")
    assert not [note for note in files[0].notes if "No keyword" in note]
    with offline_pint(data / "clock"):
        toas = pint_toas(files[0].text, str(tim))
        theirs = [pint_ln_l(file.text, toas) for file in files]
    assert np.ptp(ours) > 0.5
    assert scatter(theirs, ours) < 1e-3


@pytest.mark.parametrize(("dialect", "tables"), [("pint", EVERYTHING), ("tempo2", FOR_TEMPO2)])
def test_an_export_gives_the_same_ln_l_as_both_pulsar_and_model(data, parkes, dialect, tables):
    pulsar, tim = parkes
    files, ours = exported(pulsar, tables, dialect)
    (path := tim.with_name(f"{dialect}.par")).write_text(files[0].text)
    again = convert(data, path, tim)
    assert scatter([read_back(file.text, again) for file in files], ours) < 1e-3
    assert [read_back(file.text, pulsar) for file in files] == pytest.approx(ours, rel=0, abs=1e-4)
    # It also fixes the model that it came from, whatever the names there.
    for data_set in (pulsar, again):
        assert inputs.bind(data_set, tables, path)[0].free_names == []
    second = Par(exported(again, tables, dialect)[0][0].text)
    assert [row.key for row in second.all_rows if row.tag and row.key] == [
        row.key for row in Par(files[0].text).all_rows if row.tag and row.key
    ]


def test_a_par_files_mode_count_does_not_make_it_an_epta_file(data, tmp_path):
    noise = "T2EFAC -group PDFB_20CM 2; T2EQUAD -group PDFB_20CM 1; "
    noise += "TNRedAmp -13; TNRedGam 3; TNRedC 9"
    case = Case(noise, lambda toas: toas[:50] + toas[-50:])
    par, tim = case.write(data, tmp_path)
    pulsar = convert(data, par, tim)
    assert released_model(pulsar) is None
    fixed = inputs.bind(pulsar, {}, par)[0].model.fixed
    assert fixed[f"{pulsar.name}_PDFB_20CM_log10_t2equad"] == pytest.approx(-6)


def test_tempo2_gets_no_efac_on_a_flag_that_it_would_count_twice(parkes):
    text = exported(parkes[0], {"white": WHITE}, "tempo2")[0][0].text
    assert "T2EFAC -group PDFB_20CM" in text
    assert "T2EFAC -group UWL" not in text
    assert "TNEF" not in text


@pytest.mark.parametrize(
    ("tables", "fitted"),
    [
        ({"dmx": "keep"}, {"DM", "DM1", "DM2", "DMX_0001"}),
        ({"dmx": "replace"}, {"DM", "DM1", "DM2"}),
        ({"dmx": 2000}, {"DMX_0001", "DMX_0002"}),
    ],
)
def test_the_timing_model_has_the_dm_terms_that_were_fitted(parkes, tables, fitted):
    par = Par(written(tables, "tempo2", parkes[0], None).text)
    assert set(filter(par.is_fitted, par.among("DM DM# DMX_#"))) == fitted


def test_the_par_file_stays_with_its_data_but_out_of_their_fingerprints():
    source = ParSource(TIMING, PULSAR.n_toas, "DE440", ("-B 20CM",))
    pulsar = replace(PULSAR, truth=None).with_provenance(par=source)
    assert pulsar.full_fingerprint == replace(PULSAR, truth=None).full_fingerprint
    subset = decode_feather(encode_feather(ptanoise.cut(pulsar, band=[0, 1000])))
    assert subset.provenance.par == source
    assert f"of the tim file's {PULSAR.n_toas} TOAs" in written({}, "pint", subset, None).text
    assert ptanoise.simulate(pulsar, {}).provenance.par is None


@pytest.mark.parametrize(
    ("tables", "dialect", "named"),
    [
        ({"gp": [{"kind": "se", "index": 2}]}, "pint", "DM (SE)"),
        ({"gp": [RED | {"index": "solar_wind", "spacing": "log"}]}, "pint", "linear spacing"),
        ({"gp": [RED | {"band": [0, 1000]}]}, "pint", "Only tempo2"),
        ({"gp": [RED | {"index": 2, "span": 9000}]}, "tempo2", "span of all TOAs"),
        ({"event": [{"kind": "cusp"}]}, "pint", "dm_cusp"),
        ({"ecorr": [{"epoch_seconds": 1e7}]}, "pint", "other epochs"),
        ({"ecorr": [{"name": "more"}]}, "tempo2", "one and the same ECORR"),
        ({"solar_wind": {"bin_days": 200}}, "tempo2", "bins"),
    ],
)
def test_what_has_no_keyword_is_named_and_leaves_no_line(tables, dialect, named):
    pulsar = replace(PULSAR, flags={**PULSAR.flags, "pta": np.full(PULSAR.n_toas, "X")})
    file, plain = written(tables, dialect, pulsar), written({}, dialect, pulsar)
    (note,) = (note for note in file.notes if note.startswith("No keyword"))
    assert named in note
    assert "# No keyword" in file.text
    assert Par(file.text).lines == Par(plain.text).lines


def test_a_users_text_stays_a_comment():
    label = "x" * 90 + " ptanoise: end\nJUMP -f a 1\r# Format: tempo2 " + "y" * 2000
    text = written({"label": label}).text
    assert max(map(len, text.splitlines())) <= 100
    assert Par(text).lines == Par(written({}).text).lines
    assert Par(text).dialect == "pint"


def test_an_excess_is_added_to_the_wind_that_was_removed():
    pulsar, tables = PULSAR.with_provenance(wind_is_known=False), {"solar_wind": {"n_earth": -1}}
    par = Par(written(tables, "tempo2", pulsar, f"{TIMING}EPHVER 5\n").text)
    assert par.number("NE_SW") == pytest.approx(4 - 1, abs=1e-3)
    assert "n_earth" not in par_noise(par)
    assert "NE_SW" not in Par(written(tables, "tempo2", pulsar, None).text).last


def test_tempo2s_lines_give_components_modes_and_selections():
    tables, notes = tables_of(
        f"{TIMING}EPHVER 5; TNEF -B 40CM 1.2; TNEQ -B 40CM -6; TNEF -B 20CM 1; TNEF -B 10CM 1; "
        f"TNECORR -f {LOW} 0.3; TNRedAmp -14; TNRedGam -1; TNRedC 12; TNRedFLog 4; "
        f"TNBandNoise 0 1000 -13 2 7; TNGroupNoise -f {HIGH} -13 2 5; TNsubtractRed 1"
    )
    assert tables["white"] == {"equad": "tn", "ecorr": False, "by": "B"}
    assert tables["fixed"] == {"20CM_log10_tnequad": -100}
    assert tables["ecorr"][0]["backend"] == LOW
    red, band, group = tables["gp"]
    assert (red["modes"], red["low_modes"]) == (12, 4)
    assert (band["band"], group["backend"], group["modes"]) == ([0, 1000], HIGH, 5)
    assert band["span"] == group["span"] == pytest.approx(PULSAR.span / 86400)
    assert tables["priors"] == {"red_noise_gamma": [-2, 7]}
    assert "no TOA: -B 10CM" in notes


@pytest.mark.parametrize(
    ("evidence", "equad", "units"),
    [
        ("EPHVER 5", "tn", "temponest"),
        ("TNsubtractRed 1", "tn", "temponest"),
        ("# PINT_version: 1.1", "t2", "enterprise"),
        ("TNDMTSPAN 9", "t2", "enterprise"),
        ("EPHVER 5\n# Format: pint", "t2", "enterprise"),
        ("", None, None),
        ("EPHVER 5\nTNDMTSPAN 9", None, None),
    ],
)
def test_tneq_and_tndmamp_are_settled_by_the_file_or_refused(evidence, equad, units):
    text = f"{TIMING}{evidence}\nTNEQ -B 40CM -6\nTNDMAmp -12\nTNDMGam 2\nTNDMC 5\n"
    assert par_noise(Par(text)).get("dm_amplitude") == units
    if equad:
        assert tables_of(text)[0]["white"]["equad"] == equad
    else:
        with pytest.raises(InputError, match="PINT scales TNEQ"):
            tables_of(text)


def test_a_timing_models_event_and_wind_count_once():
    text = f"{TIMING}EFAC -B 40CM 1\nNE_SW 5\nEXPEP_1 56000\nEXPPH_1 1e-6\nEXPTAU_1 10\n"
    removed = replace(PULSAR, truth=None, applied_wind=np.ones(PULSAR.n_toas))
    tables, _ = tables_of(text, removed.with_provenance(par=ParSource(text, 0)))
    assert (tables["event"], "solar_wind" in tables) == ([], False)
    tables, _ = tables_of(text, removed.with_provenance(par=ParSource(f"{TIMING}NE_SW 4", 0)))
    (dip,) = tables["event"]
    assert (dip["sign"], dip["index"], dip["log10_Amp"], dip["t0"]) == (-1, 2, -6, 56000)
    assert tables["solar_wind"]["n_earth"] == pytest.approx(5, rel=1e-3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "no noise lines"),
        ("PSRJ J1111+1111; EFAC -B 40CM 1", "par file of J1111"),
        ("T2EFCA -B 40CM 1", "T2EFCA.*Did you mean 'T2EFAC'"),
        ("TNGlobalEF 1.1", "TNGLOBALEF"),
        ("TNSECORR -B 40CM 1", "TNSECORR"),
        ("TNRedAmp -14; TNRedGam 3; TNRedCorner 0.1", "TNREDCORNER"),
        ("TNRedAmp -14", "needs TNREDGAM"),
        ("TNRedAmp -14; TNRedGam 3; TNRedC 2.5", "whole number"),
        ("TNRedAmp -14; TNRedGam 3; TNRedC 1e9; TNRedFLog 99", "more than 3,000"),
        ("EPHVER 5; TNDMAmp -14; TNDMGam 3", "needs TNDMC"),
        ("TNChromAmp -14; TNChromGam 3", "needs TNChromIdx"),
        ("TDSWLOGSIG 0; TDSWNODE_0001 55000", "TDSWNODE_0001"),
        ("EFAC TEL ao 1", "EFAC TEL ao"),
        ("EFAC -B 40CM", "lacks a value"),
        ("EFAC -B 40CM 1; EFAC -B 40CM 2", "more than one EFAC"),
        ("EFAC -B 40CM 1; EFAC -chan 1 2", "-B 40CM and -chan 1"),
        ("EFAC -B 3CM 1", "No white-noise line selects"),
    ],
)
def test_a_line_that_no_model_can_express_is_refused_by_name(lines, message):
    with pytest.raises(InputError, match=message):
        tables_of(TIMING.replace("PSR ", "#" if "PSRJ" in lines else "PSR ") + lines)
