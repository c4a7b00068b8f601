"""Edits of released par and tim files, which benchmarks/tempo2.py gives to tempo2 as well."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ptanoise_core.data.partim.barycentre import barycentre, make_plan
from ptanoise_core.data.partim.keywords import PAR_KEYWORDS, Use, spellings
from ptanoise_core.data.partim.pair import ParTim

RESULTS = Path(__file__).parents[1] / "benchmarks" / "tempo2.csv"
ISOLATED = "partim/ppta_dr3/J1832-0836"


@dataclass(frozen=True)
class Case:
    """`par` has lines to add, parted by semicolons, and `without` keywords to remove.

    `tim` rewrites the list of TOA lines, and puts any after a line "more.tim" in that file. `like`
    is what tempo2 is given instead, where version 2025.02.1 cannot read the edit itself. An orbit
    that `is_made_up` needs tempo2 to move the TOAs onto it.
    """

    par: str = ""
    tim: Callable[[list[str]], list[str]] = list
    without: str = ""
    pulsar: str = ISOLATED
    like: Case | None = None
    is_made_up: bool = False

    def write(self, data, folder):
        par, tim = (
            (data / f"{self.pulsar}.{end}").read_text().splitlines() for end in ("par", "tim")
        )
        par = [line for line in par if line.split()[0] not in self.without.split()]
        toas = self.tim([line.rstrip() for line in tim if len(line.split()) > 4])
        cut = toas.index("more.tim") if "more.tim" in toas else len(toas)
        header = [] if self.tim in (princeton, parkes) else ["FORMAT 1"]
        texts = {
            "edit.par": [*par, *self.par.split("; ")],
            "edit.tim": [*header, *toas[:cut]],
            "more.tim": [*header, *toas[cut + 1 :]],
        }
        for name, lines in texts.items():
            (folder / name).write_text("\n".join(lines) + "\n")
        return folder / "edit.par", folder / "edit.tim"


def convert(data, par, tim):
    """As the reader does, but in this process."""
    files = ParTim(par, tim)
    plan = make_plan(files.model, files.sites, "DE440", True)
    clocks = {name: (data / "clock" / name).read_bytes() for name in plan.clock_files}
    return files.pulsar(plan, [barycentre(plan, clocks, text) for text in files.tim_texts(2000)])


def scatter(residuals, errors):
    """The weighted rms about the weighted mean."""
    weights = errors**-2.0
    centred = residuals - np.average(residuals, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))


def measured():
    with RESULTS.open() as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def flagged(flags, start=200, end=220):
    return lambda toas: [
        f"{toa} {flags}" if start <= i < end else toa for i, toa in enumerate(toas)
    ]


def inserted(commands):
    return lambda toas: [line for i, toa in enumerate(toas) for line in [*commands.get(i, ()), toa]]


def thinned(toas):
    return toas[::12]


def jumped_include(toas):
    return [
        *toas[:100],
        "JUMP",
        "INCLUDE more.tim",
        "JUMP",
        *toas[150:],
        "more.tim",
        *toas[100:150],
    ]


def princeton(toas):
    rows = ([float(w[1]), w[2][:19], float(w[3])] for w in map(str.split, toas))
    return [
        f"7{'':14}{radio:9.3f} {mjd} {error:8.3f}{'':15}{0.001 * (i % 3):10.4f}"
        for i, (radio, mjd, error) in enumerate(rows)
    ]


def parkes(toas):
    rows = ([float(w[1]), w[2][:19], float(w[3])] for w in map(str.split, toas))
    return [
        f" {'toa':24}{radio:9.3f} {mjd} {0.001 * (i % 3):8.4f}{error:8.3f}{'':8}7"
        for i, (radio, mjd, error) in enumerate(rows)
    ]


def unordered_phases(toas):
    return [*toas[240:], "PHASE 1", *toas[:100], "PHASE 2", *toas[100:240]]


def at_two_sites(toas):
    return [toa.replace(" pks ", " coe ") if i % 3 == 1 else toa for i, toa in enumerate(toas)]


def many_flags(toas):
    for start, flags in enumerate(("-dm 28.19", "-dmo 0.004", "-padd 0.002", "-addsat 4e-6")):
        toas = flagged(flags, 40 * start, 40 * start + 50)(toas)
    toas = flagged("-bare -radd 1e-5 -to -3e-6 -phase 0.01", 300, 340)(toas)
    commands = {20: ["TIME 3e-6"], 60: ["EFAC 2", "EQUAD 1"], 90: ["SKIP"], 99: ["NOSKIP"]}
    commands |= {200: ["ESET 3"], 230: ["ESET -1", "FMAX 2000"], 350: ["FMAX -1", "EFLOOR 4"]}
    return inserted(commands)(toas)


_INERT = spellings(tuple(rule for rule in PAR_KEYWORDS if rule.use is Use.INERT))
_INERT_VALUES = {"TZRMJD": "58000.5", "TZRSITE": "pks", "DMJUMP": "-fe MULTI 0.01 1"}
INERT_LINES = "; ".join(f"{key} {_INERT_VALUES.get(key, 1)}" for key in _INERT)
DM_NODES = "DMOFF 56200 0; DMOFF 58000 0.01; DMOFF 58500 -0.01; DMOFF 59700 0"
EVENTS = (
    "EXPEP_1 57500; EXPPH_1 8e-6; EXPTAU_1 200; GAUSEP_1 59000; GAUSAMP_1 6e-6; GAUSSIG_1 150; "
    "GAUSINDEX_1 -3"
)
WAVES = "WAVE_OM 0.004 {}; WAVEEPOCH 58000; WAVE1 3e-6 -2e-6; WAVE2 1e-6 4e-6"
IFUNC = "SIFUNC 2 {}; IFUNC1 57000 0 0; IFUNC2 58000 9e-6 0; IFUNC3 59000 -4e-6 0"
WINDOW = "CHROMX_0001 5e-6 {}; CHROMXR1_0001 57000; CHROMXR2_0001 58000; TNChromIdx 4"

TESTED = {
    "as released": Case(),
    "H3 and H4": Case(tim=thinned, pulsar="ppta_dr3/J0613-0200"),
    "PB with FB1": Case(tim=thinned, pulsar="ppta_dr3/J2241-5236"),
    "CM in older units": Case(
        "CM 0; CM1 10 1; TNChromIdx 6", like=Case("CM 0; CM1 0 1; TNChromIdx 6")
    ),
    "DM shapelet": Case("TNShapeletEvent 1 58000 100 2 0.01"),
    "DMMODEL": Case(f"DMMODEL DM 0; {DM_NODES}"),
    "SATJUMP": Case("SATJUMP -fe MULTI 2e-5 1"),
    "START": Case("START 58000 1"),
    "no NE_SW": Case(without="NE_SW"),
    "linear FDJUMP": Case("FDJUMP_SCALE LINEAR; FDJUMP1 -fe MULTI 2e-5 1"),
    "EPHVER TEMPO2 and a bare JUMP": Case("EPHVER TEMPO2; JUMP -fe MULTI", without="EPHVER"),
    "JUMP around INCLUDE": Case(
        tim=jumped_include, like=Case("JUMP -in 1 0 1", flagged("-in 1", 100, 150))
    ),
    "-radd": Case(tim=flagged("-radd 2e-5")),
    "PHASE": Case(tim=inserted({200: ["PHASE 1"]})),
    "Princeton columns": Case(tim=princeton),
    "CLK UNCORR": Case("CLK UNCORR"),
    "many flags and commands": Case(tim=many_flags),
    "many fixed delays": Case(
        f"{EVENTS}; {WAVES.format(0)}; {IFUNC.format(0)}; {WINDOW.format(0)}; CM 2e-6; CM2 3e-7; "
        "DM_S1YR 0.002; DM_C1YR -0.001; TNShapeletEvent 4 57200 200 0 1e-5 2e-5 -3e-5 4e-5; "
        "DM_SERIES POLY; JUMP MJD 57000 58000 3e-6 0; JUMP FREQ 1300 1400 2e-6 0"
    ),
    "many fitted delays": Case(
        f"{WAVES.format(1)}; {WINDOW.format(1)}; DM_S1YR 0.002 1; EXPEP_1 57500; EXPPH_1 8e-6 1; "
        "EXPTAU_1 200 1; TNShapeletEvent 2 59200 100 2 0.01 0.003 1; FDJUMPDM -fe MULTI 0.002 1"
    ),
}

_ELL1 = "PB 1.5 1; A1 2 1; TASC 57000.1 1; EPS1 1e-5 1; EPS2 -2e-5 1"
_DD = "PB 12 1; A1 9 1; T0 57000.1 1; ECC 0.1 1; OM 70 1"
_RATES = "OMDOT 0.01; PBDOT 2e-12; XDOT 0.02; EDOT 1e-15; GAMMA 1e-4"
_FITTED_RATES = "OMDOT 0.01 1; PBDOT 2e-12 1; XDOT 0.02 1"
_MASS = "M2 0.4; SINI 0.95"
_ORBITS = {
    "ELL1": f"{_ELL1}; {_MASS}; PBDOT 2; XDOT 2e-14; EPS1DOT 1e-14; EPS2DOT 0.02",
    "ELL1 with a large eccentricity": f"{_ELL1}; EPS1 3e-4 1; A1 10 1",
    "ELL1 with FB0 and PBDOT": f"{_ELL1.partition('; ')[2]}; FB0 7.7e-6 1; PBDOT 2e-12",
    "ELL1 with FB2": f"{_ELL1}; FB1 1e-20 1; FB2 1e-28 1",
    "ELL1H with H3": f"{_ELL1}; H3 1e-6 1",
    "ELL1H with H4": f"{_ELL1}; H3 1e-6 1; H4 8e-7 1",
    "ELL1H with NHARM": f"{_ELL1}; H3 1e-6; H4 8e-7; NHARM 6",
    "ELL1H with STIG": f"{_ELL1}; H3 1e-6 1; STIG 0.8 1",
    "ELL1k": f"{_ELL1}; {_MASS}; OMDOT 2",
    "BT": f"{_DD}; {_FITTED_RATES}; GAMMA 1e-4",
    "DD": f"{_DD}; {_RATES}; {_MASS}",
    "DDH": f"{_DD}; {_RATES}; H3 1e-6 1; STIG 0.8 1",
    "DDK": f"{_DD}; M2 0.4; KIN 110; KOM 50",
    "DDS": f"{_DD}; {_RATES}; M2 0.4; SHAPMAX 3",
    "DDGR": f"{_DD}; M2 0.4; MTOT 1.8; XDOT 2e-14; XPBDOT 1e-12",
    "T2 as ELL1": f"{_ELL1}; {_MASS}; PBDOT 2 1; XDOT 2e-14 1; EPS1DOT 1e-14 1; EPS2DOT 0.02 1",
    "T2 with a large FD1": f"{_ELL1}; FD1 3e-3 1",
    "T2 with STIG": f"{_ELL1}; H3 1e-6 1; STIG 0.8",
    "T2 with NHARM": f"{_ELL1}; H3 1e-6; H4 8e-7; NHARM 7",
    "T2 as DD": f"{_DD}; {_FITTED_RATES}; M2 0.4 1; SINI 0.95 1; DR 1e-5; DTH 1e-4",
    "T2 with EDOT": f"{_DD}; EDOT 1e-15 1",
    "T2 as DDS": f"{_DD}; M2 0.4; SHAPMAX 3",
    "T2 as DDK": f"{_DD}; M2 0.4; SINI KIN; KIN 70 1; KOM 40 1",
}

CASES = TESTED | {
    "INFO": Case(tim=inserted({0: ["INFO a"], 200: ["INFO b"]})),
    "every line without effect": Case(INERT_LINES, flagged("-dme 0.01")),
    "Parkes columns": Case(tim=parkes),
    "PLANET_SHAPIRO Y": Case("PLANET_SHAPIRO Y"),
    "tempo2's defaults": Case(
        without="PLANET_SHAPIRO CORRECT_TROPOSPHERE CLK DMEPOCH POSEPOCH", is_made_up=True
    ),
    "CORRECT_TROPOSPHERE N": Case("CORRECT_TROPOSPHERE N"),
    "DILATEFREQ N": Case("DILATEFREQ N"),
    "TIMEEPH FB90": Case("TIMEEPH FB90"),
    "UNITS TDB": Case("UNITS TDB", is_made_up=True),
    "EPHVER 2": Case("EPHVER 2", is_made_up=True),
    "fitted NE_SW": Case("NE_SW 8 1"),
    "IPM 0": Case("NE_SW 8; IPM 0"),
    "FINISH": Case("FINISH 59300 1"),
    "PHASE among unordered TOAs": Case(tim=unordered_phases),
    "PHASE in the par file": Case("PHASE -1 58000"),
    "CM in seconds": Case("CM 0; CM1 1e-6 1; CM2 1e-6; TNChromIdx 6"),
    "logarithmic FDJUMP": Case("FDJUMP1 -fe MULTI 2e-5 0; FDJUMP2 -fe MULTI 1e-5 1"),
    "JUMP NAME": Case("JUMP NAME t14 4e-6 0"),
    "JUMP TEL": Case("JUMP TEL pks 4e-6 0", at_two_sites, is_made_up=True),
    "fitted DMMODEL": Case(f"DMMODEL DM 1; {DM_NODES}", without="DM1 DM2"),
    "DMMODEL with a value": Case(f"DMMODEL 28.19 0; {DM_NODES}"),
    "fitted IFUNC": Case(IFUNC.format(1)),
    "fitted events": Case(
        "EXPEP_1 57500; EXPPH_1 8e-6 1; EXPTAU_1 200; EXPINDEX_1 -1 1; GAUSEP_1 59000 1; "
        "GAUSAMP_1 6e-6 1; GAUSSIG_1 150 1; GAUSINDEX_1 -3 1"
    ),
    "DMX from 2": Case("DMX_0002 0.003 1; DMXR1_0002 57000; DMXR2_0002 58000"),
    "glitch": Case(
        "GLEP_1 58000; GLPH_1 0.002; GLF0_1 1e-11 1; GLF1_1 1e-19; GLF0D_1 1e-9; GLTD_1 50"
    ),
    "F3 without F2": Case("F3 1e-34 1"),
    "DM delays before an orbit": Case(
        f"BINARY ELL1; {_ELL1}", flagged("-dm 40", 0, 200), is_made_up=True
    ),
    **{
        f"BINARY {name}": Case(f"BINARY {name.split()[0]}; {lines}", is_made_up=True)
        for name, lines in _ORBITS.items()
    },
}
