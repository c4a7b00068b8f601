"""The collaborations' presets, and which of them a file opens on."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ptanoise
from ptanoise.api import inputs
from ptanoise.dashboard.workspace import Workspace
from ptanoise.preset_fitting import Preset, carried, fitted, model_for
from ptanoise.presets import named_preset, presets_by_name, shipped, with_own_parts
from ptanoise.server.site import Site
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.units import DAY

from ..support import RED, bind, blank_pulsar, with_flags

BLANK = blank_pulsar(years=2)
PUBLISHED = Path(__file__).parents[2] / "benchmarks/ppta_published.csv"


def taken_by(backends, pta=(), **changes):
    flags = {"pta": np.resize(pta, BLANK.n_toas)} if pta else {}
    pulsar = replace(BLANK, backends=np.resize(backends, BLANK.n_toas), flags=flags, **changes)
    return pulsar.with_provenance(collaborations=tuple(sorted(set(pta) - {""})))


def at_parkes(name, backends):
    """Fifteen years, in which each backend records two TOAs in each of three bands at a time."""
    blank = blank_pulsar(years=15, start_mjd=53000, cadence_days=200, sub_bands=6 * len(backends))
    order = np.argsort(np.argsort(blank.toas, kind="stable"))
    radio = np.array([700.0, 800, 1300, 1400, 3000, 3100])[order % 6]
    return replace(
        blank, name=name, radio_mhz=radio, backends=np.array(backends)[order // 6 % len(backends)]
    )


def test_ppta_has_the_published_chains_parameters_and_their_quantiles_in_its_priors():
    published = {}
    for row in csv.DictReader(PUBLISHED.read_text().splitlines()):
        quantiles = [float(row["q0.15"]), float(row["q99.85"])]
        published.setdefault(row["pulsar"], {})[row["parameter"]] = quantiles
    for name, quantiles in published.items():
        backends = [each.removesuffix("_efac") for each in quantiles if each.endswith("_efac")]
        pulsar = at_parkes(name, backends)
        bound = BoundModel(pulsar, named_preset(pulsar, "ppta-dr3").model)
        priors = {each.name.removeprefix(f"{name}_"): each.prior for each in bound.parameters}
        # J1832−0836 has no TOAs in that band.
        unobserved = {each for each in priors if "ecorr_40CM" in each and name == "J1832-0836"}
        assert set(priors) - unobserved == set(quantiles)
        for key, (low, high) in quantiles.items():
            assert priors[key].low <= low < high <= priors[key].high


def test_a_group_takes_every_backend_that_contains_its_name():
    pulsar = at_parkes("J0437-4715", ["CASPSR_40CM", "UWL_CASPSR_40CM", "UWL_sbA"])
    bound = inputs.bind(pulsar, ptanoise.load_model("ppta-dr3"))[0]
    (layer,) = (t for t in bound.white.ecorrs if t.owner == "basis_ecorr_group_CASPSR_40CM")
    (group,) = (each for each in bound.processes if each.name == "group_noise_CASPSR_40CM")
    wanted = np.flatnonzero(pulsar.backends != "UWL_sbA").tolist()
    assert layer.rows.tolist() == np.flatnonzero(group.selected).tolist() == wanted
    assert group.basis.frequencies[-1] == pytest.approx(1 / (30 * DAY), rel=1e-12, abs=0)


def test_a_pulsar_is_known_by_either_name_and_others_get_the_common_part():
    common = shipped()["ppta-dr3"]
    own = with_own_parts(common, "ppta-dr3", "B1937+21")
    assert (own.model.names[3:], own.note) == (["chrom_gp", "band_noise_low"], "")
    assert with_own_parts(common, "ppta-dr3", "J1446-4701") == Preset(common)
    other = named_preset(BLANK, "ppta-dr3")
    assert "has no model of J0000+0000" in other.note
    layers = [layer.name.removeprefix("basis_ecorr_") for layer in other.model.ecorrs]
    assert layers == ["40CM", "20CM", "all_dr2"]
    assert "basis_ecorr_all_uwl" in other.note


@pytest.mark.parametrize(
    ("pulsar", "preset"),
    [
        (taken_by(["UWL_sbA", "PDFB_20CM"], ["", "PPTA"]), "ppta-dr3"),
        (taken_by(["UWL_sbA"]), "ppta-dr3"),
        (taken_by(["KAT_MKBF"]), "mpta"),
        (taken_by(["be"], ["inpta"]), "inpta"),
        (taken_by(["be"], ["EPTA", "InPTA"]), "epta-default"),
        (taken_by(["be"], ["NANOGrav"]), "nanograv-standard"),
        (taken_by(["be"], ["NANOGrav"], toas=BLANK.toas + 2000 * DAY), "nanograv-15"),
        (taken_by(["be"], ["NANOGrav", "PPTA"]), "dm-se"),
        (taken_by(["UWL_sbA", "be"]), "dm-se"),
        (taken_by(["UWL_sbA"], ["CPTA"]), "dm-se"),
        (ptanoise.simulate(taken_by(["UWL_sbA"]), {"white": {"equad": "none"}}), "injected"),
    ],
)
def test_data_open_on_their_collaborations_model(pulsar, preset):
    assert next(iter(presets_by_name(pulsar))) == preset


@pytest.mark.parametrize(
    ("file", "preset"),
    [
        ("ng11/*.feather", "nanograv-standard"),
        ("ng15/*B1855+09.feather", "nanograv-15"),
        ("epta_dr2/J1857+0943.feather", "released"),
    ],
)
def test_a_released_file_opens_on_the_model_of_its_own_noise_values(data, file, preset):
    pulsar = ptanoise.load_pulsar(next(data.glob(file)))
    presets = presets_by_name(pulsar)
    assert next(iter(presets)) == preset
    assert (presets["dm-se"].model.dmx == "keep") == file.startswith("ng11")
    if pulsar.noise:
        assert inputs.bind(pulsar, preset, pulsar.noise)[0].free_names == []


def test_a_chosen_preset_stays_only_within_one_collaboration(store, tmp_path, in_process):
    (tmp_path / "data").mkdir()
    for name, backend in (("a", "UWL_sbA"), ("b", "UWL_sbB"), ("c", "GM_GWB_500")):
        ptanoise.save_pulsar(taken_by([backend], name=name), tmp_path / f"data/{name}.feather")
    workspace = Workspace(Site([tmp_path / "data"], store, None).services())
    assert workspace.state.preset == "ppta-dr3"
    workspace.set_model(workspace.subject.data.presets["dm-se"].model, "dm-se")
    for label, preset in (("b", "dm-se"), ("c", "inpta"), ("a", "ppta-dr3")):
        workspace.pick(label)
        assert workspace.state.preset == preset


def test_what_the_data_cannot_have_is_left_out_and_named():
    tables = {
        "white": {"by": "B"},
        "ecorr": [{"name": "by_flag", "by": "B"}, {"name": "some", "backend": ["*GASP", "none"]}],
        "gp": [RED, {"name": "slow", "kind": "powerlaw", "cadence": 1000}],
        "priors": {"slow_gamma": [1, 2], "red_noise_gamma": [2, 3]},
    }
    preset = fitted(BLANK, Preset(model_from_dict(tables)))
    bound = BoundModel(BLANK, preset.model)
    assert [layer.selection.backend for layer in bound.model.ecorrs] == [("*GASP",)]
    assert (bound.model.names, list(bound.model.priors)) == (["red_noise"], ["red_noise_gamma"])
    for words in ("cover them: slow.", "split by -B", "epoch for them: by_flag.", ": slow_gamma."):
        assert words in preset.note


def test_only_priors_of_no_particular_pulsar_are_carried():
    priors = {"J0000+0000_red_noise_log10_A": [-14, -13], "red_noise_gamma": [2, 3]}
    tables = {"white": {"by": "B"}, "gp": [RED], "priors": priors | {"20CM_efac": [1, 2]}}
    built = bind(flagged := with_flags(BLANK), tables)
    assert carried(built.model, flagged, flagged) == Preset(built.model)
    moved = model_for(other := replace(BLANK, name="J0001+0001"), built)
    assert list(BoundModel(other, moved.model).model.priors) == ["red_noise_gamma"]
    windy = model_from_dict({"solar_wind": {}, "priors": {"n_earth": {"normal": [7, 1]}}})
    unknown = BLANK.with_provenance(wind_is_known=False)
    assert carried(windy, BLANK, unknown).model.solar_wind is None
