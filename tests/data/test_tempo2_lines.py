"""What becomes of single lines of par and tim files, before any residual is computed."""

import re
from pathlib import Path

import numpy as np
import pytest

from ptanoise_core.data.partim import keywords, pair, turns
from ptanoise_core.data.partim.pair import ParTim
from ptanoise_core.data.partim.par import Par
from ptanoise_core.errors import InputError

from ..tempo2_cases import INERT_LINES

SPIN = "PSRJ J0000+0000; RAJ 1:00:00; DECJ 10:00:00; F0 300 1; PEPOCH 56000; DM 10"
TEMPO2 = f"{SPIN}; EPHVER 5"
ELL1 = "PB 1; A1 2; TASC 56000; EPS1 1e-5; EPS2 0"
DD = "PB 1; A1 2; T0 56000; ECC 0.1; OM 10"
TOAS = [f"a.ar 1400 5600{day}.5 1.5 pks -fe L" for day in range(4)]


@pytest.fixture
def files(tmp_path):
    def read(par=TEMPO2, tim=TOAS, **others):
        for name, lines in {"a.par": par.split("; "), "a.tim": tim, **others}.items():
            (tmp_path / name).write_text("\n".join(lines) + "\n")
        return ParTim(tmp_path / "a.par", tmp_path / "a.tim")

    return read


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("", "UNITS TCB; NE_SW 4 0; PLANET_SHAPIRO Y; CORRECT_TROPOSPHERE Y; CLK TT(TAI)"),
        ("PLANET_SHAPIRO -1", "PLANET_SHAPIRO N"),
        ("EPHVER TEMPO2", "UNITS TCB"),
        ("EPHVER TEMPO1; NE_SW 1", "UNITS TDB; NE_SW 9.961 0; PLANET_SHAPIRO N"),
        ("TEMPO1; PLANET_SHAPIRO Y", "UNITS TDB; NE_SW 4 0; PLANET_SHAPIRO Y"),
        ("NE_SW 1; SOLARN0 2", "NE_SW 2 0"),
        ("JUMP -fe L", "JUMP -s0 1 0 1"),
        ("JUMP -fe L 1e-6", "JUMP -s0 1 0.000001 0"),
        ("JUMP TEL ao 1 1", "JUMP TEL ao -1 1"),
        ("FDJUMP_SCALE LINEAR; FDJUMP1 -fe L 0 1", "FDJUMPLOG N"),
        ("DM_SERIES POLY; DM3 1 1", "DM3 6 1; DM2 0 0"),
        ("DMX_1 1 0.5; DMXR1_1 5; DMXR2_1 6 1", "DMX_0001 1 0 0.5; DMXR2_0001 6"),
        (f"BINARY T2; {ELL1}; EPS1DOT 2D-16; EPS2DOT 0.5", "EPS1DOT 0.0002 0; EPS2DOT 0.5 0"),
        (f"BINARY T2; {DD}; SINI KIN; KIN 70 1; KOM 40", "BINARY DDK; KIN 110 1; KOM 50 0"),
    ],
)
def test_pint_is_told_what_tempo2_means(files, lines, expected):
    text = re.sub(r"(\.\d*[1-9])0+\b", r"\1", files(f"{TEMPO2}; {lines}").model.text)
    assert set(expected.split("; ")) <= set(text.splitlines())


def test_other_files_keep_the_defaults_of_pint(files):
    model = files(f"{SPIN}; CM 1; TNChromIdx 6").model
    assert not re.search("NE_SW|PLANET_SHAPIRO|TROPOSPHERE|UNITS", model.text)
    assert {"CM 1 0", "TNCHROMIDX 6"} <= set(model.text.splitlines())
    assert "no solar wind was removed" in " ".join(model.notes)


@pytest.mark.parametrize(
    "rule", [rule for rule in keywords.PAR_KEYWORDS if rule.use.name.startswith("REFUSED")]
)
def test_every_refused_keyword_is_named_with_advice(files, rule):
    for key in keywords.spellings((rule,)):
        with pytest.raises(InputError, match=f"{key} has an effect.*{re.escape(rule.advice)}"):
            files(f"{TEMPO2}; {key} 1")


def test_inert_lines_do_not_reach_pint(files):
    assert files(f"{TEMPO2}; {INERT_LINES}; PMRV 0; ORBPX 0.0 0").model.text == files().model.text


def test_the_docs_name_every_keyword():
    page = (Path(__file__).parents[2] / "docs/par-tim.md").read_text().upper()
    listed = set(re.split(r"[\s`,|-]+", page))
    rules = (*keywords.PAR_KEYWORDS, *keywords.TIM_COMMANDS, *keywords.TOA_FLAGS)
    assert {name.upper() for rule in rules for name in rule.names.split()} <= listed


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("PLANET_SHAPIR0 Y", "has PLANET_SHAPIR0.*Did you mean 'PLANET_SHAPIRO'"),
        ("TNMystery 1", "has TNMYSTERY"),
        ("PMRV 0 1", "PMRV has an effect"),
        ("PB_2 5", "PB_2 has an effect"),
        ("PX", "PX lacks its value"),
        ("SWM 1", "SWM 1"),
        ("CLK UTC(NIST)", r"CLK UTC\(NIST\)"),
        ("CM1 1e-6", "CM1 without TNChromIdx"),
        ("START 56001 2", "START with the flag 2"),
        ("START 57000 1", "No TOA is left"),
        ("JUMP SCALED -x 1", "JUMP SCALED"),
        ("JUMP 1e-6", "selects no TOAs"),
        ("DMX_0001 1", "DMX_0001 needs DMXR1_0001"),
        ("DMMODEL DM 1; CONSTRAIN DMMODEL", "CONSTRAIN DMMODEL"),
        ("DMMODEL DM; DMOFF 2 0; DMOFF 1 0", "DMOFF lines must be in order"),
        ("DMMODEL DM; DMX_1 1; DMXR1_1 5; DMXR2_1 6", "ignores DMX beside DMMODEL"),
        ("TNShapeletEvent 1 56000 10 4 1", "index of 0 or 2"),
        ("EXPPH_1 1e-6", "EXPPH_1 needs EXPEP_1"),
        ("SIFUNC 1; IFUNC1 56000 0", "Only SIFUNC 2"),
        ("PHASE 0.5 56001", "whole number of turns"),
        (f"BINARY MSS; {DD}", "BINARY MSS"),
        (f"BINARY BT; {DD}; EDOT 1e-15", "EDOT cannot be applied"),
        (f"BINARY T2; {DD}; H3 1e-6; STIG 0.5", "H3, STIG cannot be applied"),
        (f"BINARY T2; {ELL1}; H3 1e-6", "H3 without H4 or STIG"),
        (f"BINARY T2; {DD}; M2 1; KIN 70; KOM 40", "with SINI KIN"),
        (f"BINARY ELL1; {ELL1}; FB1 1e-20; PBDOT 1", "PBDOT has no effect beside FB1"),
        (ELL1, "needs a BINARY line"),
    ],
)
def test_what_cannot_be_applied_is_named(files, lines, message):
    with pytest.raises(InputError, match=f"a.par: .*{message}"):
        files(f"{TEMPO2}; {lines}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PHASE 0.5", "whole turns"),
        ("TIME", "TIME lacks its value"),
        ("HEAD", "HEAD is not supported"),
        (f"{TOAS[0]} -radd soon", "-radd is 'soon'"),
        (f"{TOAS[0]} -telx 1", "-telx is not supported"),
        (TOAS[0].replace("pks", "@"), "barycentre"),
    ],
)
def test_a_tim_line_that_cannot_be_applied_is_named(files, line, message):
    with pytest.raises(InputError, match=f"a.tim.*{message}"):
        files(tim=[*TOAS, line])


def test_info_and_jump_reach_included_files(files):
    outer = [TOAS[0], "INFO a", "JUMP", "INCLUDE b.tim", "JUMP", TOAS[3]]
    toas = files(tim=outer, **{"b.tim": [TOAS[1], "INFO b", "JUMP", TOAS[2], "JUMP"]}).tim.toas
    assert [(toa.flag("i"), toa.jump) for toa in toas] == [("", 0), ("a", 1), ("b", 2), ("b", 0)]


def test_tempo2_and_pint_read_some_toas_differently(files):
    lines = [f"{TOAS[0]} -bare -padd 0.1", f"{TOAS[1]} -phase 0.2", TOAS[2].replace("pks", "y")]
    found = {
        par: [(toa.phase, toa.site) for toa in files(par, [*lines, f"I{TOAS[3]}"]).tim.toas]
        for par in (TEMPO2, SPIN)
    }
    assert found[TEMPO2] == [(0, "pks"), (0, "pks"), (0, "jb")]
    assert found[SPIN] == [(0.1, "pks"), (0.2, "pks"), (0, "y"), (0, "pks")]


def test_a_jump_in_the_wrong_case_is_noted(files):
    strict, lenient = (files(f"{par}; JUMP -fe l 1e-6") for par in (TEMPO2, SPIN))
    assert (strict.selected, lenient.selected) == ([[]], [[0, 1, 2, 3]])
    assert "selects none" in strict.notes[0]


def test_satjump_moves_the_arrival_time(files):
    read = files(f"{TEMPO2}; SATJUMP -fe L 1.5 1")
    assert read.tim_texts(9)[0].count("-to 1.5 -s0 1") == 4
    assert "JUMP -s0 1 0 1" in read.model.text


@pytest.mark.parametrize(
    "line",
    [
        "7               1400.250 56000.5000000000001    1.50",
        "7               1400.25056000.500000000000101.5000000",
        "7 a name        1400.250 56000.500000000000101.5000000",
        " a.ar                     1400.250 56000.5000000000001   0.0000    1.50        7",
    ],
)
def test_fixed_columns(files, line):
    (toa,) = files(tim=[line]).tim.toas
    assert (toa.radio_mhz, toa.error, toa.site) == (1400.25, 1.5, "7")
    assert toa.mjd.rstrip("0") == "56000.5000000000001"


def test_tempo2_counts_pulses_only_with_track(files):
    lines = [f"{TOAS[0]} -pn 0", f"{TOAS[1]} -pn 10 -pnadd 1", TOAS[2], f"{TOAS[3]} -pn 30"]
    assert np.isnan(files(tim=lines).pulse_numbers).all()
    assert np.isnan(files(f"{TEMPO2}; TRACK -2; NOTRACK", lines).pulse_numbers).all()
    numbers = files(f"{TEMPO2}; TRACK -2", lines).pulse_numbers
    np.testing.assert_array_equal(numbers, [0, 11, np.nan, 31])
    found = turns.from_pulse_numbers(np.array([0.4, 0.3, -0.4, 0.1]), [7, 18, 27, 39] - numbers)
    assert found - found[0] == pytest.approx([0, -0.1, 0.2, 0.7])


def test_the_chromatic_index_is_always_given():
    assert Par("TNChromAmp -14").noise() == {"chrom_gp_log10_A": -14, "chrom_gp_idx": 0}
    assert Par("CHROM_INDEX 6\nTNChromAmp -14").noise()["chrom_gp_idx"] == 6
    assert Par("TNShapeletEvent 1 58000 100 2 0.01").noise() == {}


def test_another_reading_expires_the_cache(files, monkeypatch):
    digests = {files().digest, files(tim=[*TOAS[:2], "PHASE 1", *TOAS[2:]]).digest}
    monkeypatch.setattr(pair, "READING", pair.READING + 1)
    assert len({*digests, files().digest}) == 3
