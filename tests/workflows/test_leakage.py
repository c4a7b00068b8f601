import pytest

import ptanoise
from ptanoise.cli import main
from ptanoise.reporting.findings import findings
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import Receiver
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.workflows.leakage import Leakage, standard_model

from ..support import DM, bind, blank_pulsar

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]


def test_leakage_points_to_scattering_and_is_quiet_once_it_is_modelled(
    coordinator, store, tmp_path
):
    receivers = (Receiver("430", (410, 460), 0.5, 0.0), Receiver("L", (1150, 1750), 0.5, 0.02))
    blank = blank_pulsar(receivers=receivers, years=4, cadence_days=30, sub_bands=8)
    scattering = {"kind": "se", "index": 4, "log10_sigma": -7.6, "log10_ell": 1.2}
    white = {"efac": 1, "equad": "none", "log10_ecorr": -7.3}
    gps = [DM | {"log10_sigma": -6.5, "log10_ell": 2.5}, scattering]
    pulsar = simulate(blank, model_from_dict({"white": white, "gp": gps}), 1)
    bound = bind(pulsar, {"white": {"equad": "none"}, "gp": [DM]})

    def leakage_of(bound):
        runs = coordinator.ensure(store, [bound, standard_model(bound)], 150, 1)
        assert all(coordinator.wait(run, 200) for run in runs)
        return Leakage.of(*runs)

    leaky = leakage_of(bound)
    first = findings(leaky)[0]
    assert first.is_alert
    assert "like scattering" in first.text
    assert leaky.leftovers[0].ecorr_left < 0.5
    mended = leakage_of(BoundModel(pulsar, first.next))
    assert [gp.profile.entry for gp in mended.run.model.gps] == [2, 4]
    assert not any(each.is_alert for each in findings(mended))
    assert mended.shifts["J0000+0000_430_GUPPI_log10_ecorr"].after.upper_limit < -6

    home, ids = f"--home={store.home}", (leaky.run.id, mended.run.id)
    assert main(["leakage", ids[1], "--baseline", ids[0], home, "--json"]) == 0
    assert main(["residuals", ids[1], home]) == 0
    assert main(["report", *ids, f"--out={tmp_path / 'r.html'}", home]) == 0
    text = (tmp_path / "r.html").read_text()
    assert all(part in text for part in ("Bayes factors of", "--seed 1 --ess 150", "not real data"))
    assert [each.spec.name for each in ptanoise.spectra(mended.run)] == ["dm_gp", "chrom_gp"]
