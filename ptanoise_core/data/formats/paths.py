"""Telling pulsar files apart, and finding them in folders."""

from difflib import SequenceMatcher
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError, naming
from ..names import NAME, tidy_name, with_ascii_minus
from ..pulsar import Pulsar
from .feather import read_feather
from .hdf5 import read_hdf5

HDF5_SUFFIXES = (".hdf5", ".h5")
CONVERTED_SUFFIXES = (".feather", *HDF5_SUFFIXES)
_SUFFIXES = (*CONVERTED_SUFFIXES, ".par")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".p")


def is_par(path: Path) -> bool:
    return path.suffix.lower() == ".par"


def refuse_pickle(path: Path) -> None:
    with path.open("rb") as file:
        is_pickle = file.read(1) == b"\x80"
    if is_pickle or path.suffix.lower() in _PICKLE_SUFFIXES:
        raise InputError(
            f"{path.name} is a pickle, which could run any code and is never opened. Save a pulsar "
            "with to_feather, or a core with save."
        )


def read_converted(path: Path) -> Pulsar:
    """A file that already holds residuals."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name one pulsar's file in it.")
    refuse_pickle(path)
    if path.suffix.lower() == ".tim":
        raise InputError(f"{path.name} holds only TOAs. Name the par file, and this with --tim.")
    if path.suffix.lower() in HDF5_SUFFIXES:
        with naming(path):
            return read_hdf5(path).sourced(path.name)
    return read_feather(path).sourced(path.name)


def visible_files(folder: Path) -> list[Path]:
    """At any depth, without the hidden ones that macOS and unfinished downloads leave."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(p for p in found if not any(n[0] == "." for n in p.relative_to(folder).parts))


def pulsar_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in _SUFFIXES]


def require_pulsar_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if not (found := pulsar_files(folder)):
        raise InputError(f"{folder} holds no pulsars: no {', '.join(_SUFFIXES)} files.")
    return found


def tim_of(par: Path, root: Path | None = None) -> Path:
    """The tim file whose name is most like the par file's, beside it or in a folder ../tim."""
    folders = [par.parent, par.parent / "tim", par.parent.parent / "tim"]
    folders = [folder for folder in folders if root is None or folder.is_relative_to(root)]
    tims = [path for f in folders for path in f.glob("[!.]*") if path.suffix.lower() == ".tim"]
    if len(tims) > 1:
        tims = [tim for tim in tims if _pulsar_in(tim) == _pulsar_in(par)]
    likeness = {tim: _likeness(par, tim) for tim in tims}
    best = [tim for tim in tims if likeness[tim] == max(likeness.values())]
    if len(best) != 1:
        found = f"could go with {' or '.join(tim.name for tim in best[:3])}"
        raise InputError(
            f"{par.name} {found if best else 'has no tim file beside it'}. Name one with --tim, "
            "or give both files the same name."
        )
    return best[0]


def _pulsar_in(path: Path) -> str:
    found = NAME.search(with_ascii_minus(path.name))
    return tidy_name(found[0]) if found else path.name.partition(".")[0].lower()


def _likeness(par: Path, tim: Path) -> tuple[bool, bool, float]:
    one, other = (with_ascii_minus(path.stem.lower()) for path in (par, tim))
    return one == other, other.endswith("_all"), SequenceMatcher(None, one, other).ratio()


def nine_year_pars() -> list[Path]:
    """NANOGrav's 9-year release ships inside enterprise-pulsar."""
    package = find_spec("enterprise")
    folder = package and package.origin and Path(package.origin).parent / "datafiles" / "ng9"
    return sorted(folder.glob("*.par")) if folder else []
