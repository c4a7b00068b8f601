"""What becomes of each par keyword, tim command and TOA flag. docs/par-tim.md explains the rules.

tempo2's names are those of its version 2025.02.1. A # stands for a number, and a * for any ending.
"""

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class Use(Enum):
    PINT = auto()
    """PINT treats it as tempo2 does, once units and defaults are spelt out."""
    PINT_ONLY = auto()
    """tempo2 does not know it, so PINT's meaning is the only one."""
    OURS = auto()
    """ptanoise applies it."""
    NOISE = auto()
    """It describes noise, which is the noise model's business."""
    INERT = auto()
    """It changes no residual, uncertainty or column."""
    REFUSED = auto()
    REFUSED_UNLESS_ZERO = auto()
    """Harmless while it is zero and not fitted."""


class Handling(NamedTuple):
    use: Use
    names: str
    advice: str = ""


USE_FEATHER = "Remove it, or make a feather file with tempo2 and enterprise."

ALIASES = {"PSRJ": "PSR", "PSRB": "PSR", "CLOCK": "CLK", "CHROM_INDEX": "TNCHROMIDX"}
ALIASES |= {"RA": "RAJ", "DEC": "DECJ", "LAMBDA": "ELONG", "BETA": "ELAT", "F": "F0"}
ALIASES |= {"PMLAMBDA": "PMELONG", "PMBETA": "PMELAT", "NE1AU": "NE_SW", "SOLARN0": "NE_SW"}
ALIASES |= {"E": "ECC", "ECCDOT": "EDOT", "XDOT": "A1DOT", "FB": "FB0", "X2DOT": "A1DOT2"}
ALIASES |= {"STIGMA": "STIG", "VARSIGMA": "STIG"}

_KEPLER = "PB A1 PBDOT A1DOT"
_ELL1 = f"{_KEPLER} TASC EPS1 EPS2 EPS1DOT EPS2DOT"
_ECCENTRIC = f"{_KEPLER} T0 ECC OM OMDOT EDOT GAMMA"
ORBITS = {
    "ELL1": {"ELL1": f"{_ELL1} M2 SINI FB#"},
    "ELL1H": {"ELL1H": f"{_ELL1} H3 H4 STIG NHARM"},
    "ELL1K": {"ELL1k": f"{_KEPLER} TASC EPS1 EPS2 OMDOT M2 SINI"},
    "BT": {"BT": f"{_KEPLER} T0 ECC OM OMDOT GAMMA"},
    "DD": {"DD": f"{_ECCENTRIC} M2 SINI"},
    "DDH": {"DDH": f"{_ECCENTRIC} H3 STIG"},
    "DDK": {"DDK": f"{_ECCENTRIC} M2 KIN KOM"},
    "DDS": {"DDS": f"{_ECCENTRIC} M2 SHAPMAX"},
    "DDGR": {"DDGR": "PB A1 A1DOT T0 ECC OM M2 MTOT XPBDOT"},
    "T2": {
        "ELL1": f"{_ELL1} M2 SINI",
        "ELL1H": f"{_ELL1} H3 H4 STIG NHARM",
        "DD": f"{_ECCENTRIC} M2 SINI DR DTH",
        "DDK": f"{_ECCENTRIC} M2 SINI KIN KOM",
        "DDS": f"{_ECCENTRIC} M2 SHAPMAX",
    },
}
"""For each binary model of tempo2's: PINT's equivalents, and the parameters on which they agree."""

ORBITAL = (
    "PB FB# A1 T0 ECC OM TASC EPS1 EPS2 PBDOT XPBDOT A1DOT A1DOT2 EDOT OMDOT XOMDOT EPS1DOT "
    "EPS2DOT GAMMA M2 SINI MTOT KIN KOM SHAPMAX H3 H4 STIG NHARM DR DTH DTHETA A0 B0"
)
EPOCHS = "PEPOCH POSEPOCH DMEPOCH DMXR1_# DMXR2_#"
JUMPS = "JUMP SATJUMP FDJUMP# FD#JUMP FDJUMPDM"
CHROMATIC = "CM CM#"
"""These are PINT's in a file that is not tempo2's, since the two differ in their units."""

PAR_KEYWORDS = (
    Handling(Use.PINT, "PSR EPHEM CLK UNITS BINARY PLANET_SHAPIRO CORRECT_TROPOSPHERE NE_SW SWM"),
    Handling(Use.PINT, "RAJ DECJ ELONG ELAT PMRA PMDEC PMELONG PMELAT PX F# DM DM# DMX_# FD#"),
    Handling(Use.PINT, "GLEP_# GLPH_# GLF0_# GLF1_# GLF2_# GLF0D_# GLTD_#"),
    Handling(Use.PINT, f"{EPOCHS} {ORBITAL} {JUMPS}"),
    # PINT has one method for each of these, so they hold only to the figures in the docs.
    Handling(Use.PINT, "TIMEEPH T2CMETHOD DILATEFREQ"),
    Handling(Use.OURS, "EPHVER TEMPO1 START FINISH TRACK NOTRACK PHASE IPM DM_SERIES FDJUMP_SCALE"),
    Handling(Use.OURS, f"{CHROMATIC} CHROMX_# CHROMXR1_# CHROMXR2_# DM_S1YR DM_C1YR"),
    Handling(Use.OURS, "DMMODEL DMOFF _DM _CM CONSTRAIN TNSHAPELETEVENT"),
    Handling(
        Use.OURS, "EXPEP_# EXPPH_# EXPTAU_# EXPINDEX_# GAUSEP_# GAUSAMP_# GAUSSIG_# GAUSINDEX_#"
    ),
    Handling(Use.OURS, "WAVE_OM WAVEEPOCH WAVE# SIFUNC IFUNC#"),
    Handling(Use.NOISE, "EFAC EQUAD T2EFAC T2EQUAD ECORR ESCORR DMEFAC DMEQUAD RNAMP RNIDX TDSW*"),
    Handling(Use.NOISE, "TNEF TNEQ TNSQ TNECORR TNSECORR TNGLOBALEF TNGLOBALEQ ADDTNGLOBALEQ"),
    Handling(Use.NOISE, "TNRED* TNDM* TNCHROM* TNSW* TNBAND* TNGROUPNOISE TN_QP* TNSUBTRACT*"),
    # The record of the last fit, settings of the fitter, and the choice of phase zero.
    Handling(
        Use.INERT, "TRES NTOA CHI2 CHI2R DMRES NITS MODE WEIGHT ROBUST IBOOT INFO NPRNT DMDATA"
    ),
    Handling(Use.INERT, "TZRMJD TZRFRQ TZRFREQ TZRSITE REFPHS NSPAN TSPAN AVERAGERES"),
    Handling(Use.INERT, "CONSTRAINT_EFACTOR DMX DMXEP_# DMXF1_# DMXF2_#"),
    # It shifts only the DM measurements of wideband TOAs.
    Handling(Use.INERT, "DMJUMP"),
    # What the ATNF catalogue adds.
    Handling(Use.INERT, "RM S# W# DIST* SURVEY ASSOC TYPE SPINDX TAU_SC NGLT BINCOMP DATE"),
    Handling(Use.PINT_ONLY, "ECL K96 NHARMS LNEDOT FDJUMPLOG PHOFF VLBIA* PW* ORBWAVE*"),
    Handling(
        Use.PINT_ONLY, "NE_SW# SWEPOCH SWP SWX* WX* DMWX* CMWX* CMEPOCH CMX_# CMXR1_# CMXR2_#"
    ),
    Handling(Use.PINT_ONLY, "EXPDIP* CHROMGAUSS_* XR1_# XR2_# T0X_# A1X_# BINARY2"),
    Handling(Use.REFUSED, "P P0 P1 PDOT", "Give the spin as F0 and F1."),
    Handling(Use.REFUSED, "FJUMP", "Write a JUMP line for each value of the flag."),
    Handling(Use.REFUSED, "TOFFSET", "Put the offset on the TOAs, with TIME or the flag -to."),
    Handling(Use.REFUSED, "EPHEM_FILE EPH_FILE", "Remove it, and name the file with --ephem."),
    Handling(Use.REFUSED, "CLK_CORR_CHAIN EOP_FILE", "Remove it to use PINT's corrections."),
    Handling(
        Use.REFUSED, "WHITE_NOISE_MODEL", "Remove it: the noise model scales the uncertainties."
    ),
    Handling(Use.REFUSED, "NO_SS_SHAPIRO IPERHARM BRAKE NE_SW_IFUNC _NE_SW", USE_FEATHER),
    Handling(Use.REFUSED, "WAVE_* WAVDM* ORBIFUNC* SORBIFUNC QUAD* QIFUNC* SQIFUNC*", USE_FEATHER),
    Handling(Use.REFUSED, "GW* CGW_* TEL* STEL_* SX_# SXR1_# SXR2_# SXER_# BPJ*", USE_FEATHER),
    Handling(Use.REFUSED_UNLESS_ZERO, "PMRV PMRA2 PMDEC2 PMELONG2 PMELAT2 PMLAMBDA2", USE_FEATHER),
    Handling(Use.REFUSED_UNLESS_ZERO, "PMBETA2 DSHK D_AOP DMASSPLANET# DPHASEPLANET#", USE_FEATHER),
    Handling(Use.REFUSED_UNLESS_ZERO, "FDDC FDDI NE_SW_SIN GLF0D#_# GLTD#_#", USE_FEATHER),
    Handling(Use.REFUSED_UNLESS_ZERO, "PB2DOT A2DOT OM2DOT E2DOT ORBPX AFAC BP BPP", USE_FEATHER),
)
EVENTS = (
    "EXPDIP* EXPEP_# EXPPH_# EXPTAU_# EXPINDEX_# CHROMGAUSS_* GAUSEP_# GAUSAMP_# GAUSSIG_# "
    "GAUSINDEX_#"
)
DMX_WINDOWS = "DMX_# DMXR1_# DMXR2_#"
MODELLED = (
    f"{EVENTS} {DMX_WINDOWS} {CHROMATIC} CMEPOCH CMX_# CMXR1_# CMXR2_# CHROMX_# CHROMXR1_# "
    "CHROMXR2_# WX* DMWX* CMWX* DM_S1YR DM_C1YR WAVE_OM WAVEEPOCH WAVE# JUMP SWX*"
)
"""With these an export writes the noise model's delays, in blocks that comments mark."""
NOISE_ONLY_OF = {
    "pint": "TNSW* TDSW* TNREDTSPAN TNDMTSPAN TNCHROMTSPAN",
    "tempo2": "TNBAND* TNGROUPNOISE TNGLOBALEF TNGLOBALEQ TNREDFLOW TNREDCORNER TNSUBTRACT*",
}
SECOND_ORBIT = " ".join(f"{name}_#" for name in [*ORBITAL.split(), "E", "XDOT", "X2DOT"])
"""PINT's with BINARY2. tempo2 gives the same names to a companion that it adds in another way."""

TIM_COMMANDS = (
    Handling(Use.OURS, "INCLUDE SKIP NOSKIP END JUMP TIME PHASE INFO FORMAT"),
    Handling(Use.OURS, "EFAC EQUAD EFLOOR ESET SIGMA EMIN EMAX FMIN FMAX"),
    Handling(Use.NOISE, "T2EFAC T2EQUAD GLOBAL_EFAC"),
    Handling(Use.INERT, "MODE TRACK PROFILE_DIR"),
    Handling(Use.REFUSED, "HEAD TOAS", "Split this file into a par file and a tim file."),
)

TOA_FLAGS = (
    Handling(Use.OURS, "to addsat padd radd pn pnadd dm dmo"),
    Handling(Use.PINT_ONLY, "phase"),
    Handling(Use.REFUSED, "telx tely telz", "Only telescopes on the ground are supported."),
)
"""Any other flag is a label, which acts only through a line that selects it."""

TEMPO2_SITES = {"2": "atca", "4": "hobart", "5": "nanshan", "6": "tid43", "y": "jb", "q": "jbdfb"}
TEMPO2_SITES |= {"j": "jbmk3", "k": "tabley", "l": "darnhall", "n": "defford", "p": "lapalma"}
"""The one-character codes that PINT lacks, or gives to another telescope as tempo does."""


def is_among(name: str, names: str) -> bool:
    return _pattern(names).fullmatch(name) is not None


def handling_of(name: str, table: tuple[Handling, ...]) -> Handling | None:
    return next((entry for entry in table if is_among(name, entry.names)), None)


def spellings(table: tuple[Handling, ...]) -> list[str]:
    return [name.replace("#", "1").rstrip("*") for entry in table for name in entry.names.split()]


@cache
def _pattern(names: str) -> re.Pattern[str]:
    return re.compile("|".join(names.replace("#", r"\d+").replace("*", r"\w*").split()))
