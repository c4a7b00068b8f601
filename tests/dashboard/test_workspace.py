"""A page's state without a browser: its address, its data and its entries."""

import random
import re
from dataclasses import replace

import pytest

import ptanoise
from ptanoise.dashboard.address import pack, query_of, values_of
from ptanoise.dashboard.editing import OFF, has_field
from ptanoise.dashboard.state import PageState
from ptanoise.dashboard.workspace import Workspace
from ptanoise.server.site import Site
from ptanoise_core.data.cuts import Cut
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.registry import KERNELS

from ..support import DM, RED, bind, small_pulsar

PULSARS = {
    name: replace(small_pulsar(seed, years=2), name=name, truth=None)
    for seed, name in enumerate(["A", "B"])
}
FIELDS = [
    *(f"gp/dm_gp/{key}" for key in ("dt", "index", "log10_sigma", "band", "select", "modes")),
    *(f"solar_wind/{key}" for key in ("n_earth", "bin_days", "edges")),
    *("white/efac", "white/log10_ecorr", "/dmx", "fixed", "priors", "ess", "seed"),
]
TEXTS = ["", "0", "2", "40", "1e9", "-7", "-4 to -9", "-8 to -5", "5000 to 6000", "1 2 3", "nan"]
TEXTS += ["word", "0,5", "efac = .9", "efak = 1", 'backend = "none"', "mjd = [56000, 56500]"]
TEXTS += ["linexp -8 to -5", "Rcvr1_2_GASP_efac = 1 ± 0.2"]


@pytest.fixture
def site(store, tmp_path, in_process):
    (tmp_path / "data").mkdir()
    for name, pulsar in PULSARS.items():
        ptanoise.save_pulsar(pulsar, tmp_path / f"data/{name}.feather")
    with Coordinator(1) as coordinator:
        yield Site([tmp_path / "data"], store, coordinator, "password")


def page(site, query="", user="first"):
    return Workspace(site.services(user), query)


def shown(workspace):
    subject = workspace.subject
    data = subject.data and (subject.data.label, subject.data.fingerprint)
    model = subject.bound and subject.bound.model
    return data, model, subject.run and subject.run.id, subject.problem, workspace.faults()


@pytest.mark.parametrize("seed", range(3))
def test_after_any_steps_the_address_reopens_the_same_state(site, seed):
    rng, workspace, history = random.Random(seed), page(site), []
    runs = [workspace.services.store.create(bind(p, {"gp": [RED]})).id for p in PULSARS.values()]
    steps = [
        lambda: workspace.state.enter(rng.choice(FIELDS), rng.choice(TEXTS)),
        lambda: workspace.state.enter(rng.choice(FIELDS), rng.choice(TEXTS)),
        lambda: workspace.edit(lambda d: d.switch("gp/dm_gp", rng.choice([OFF, *KERNELS]))),
        lambda: workspace.edit(
            lambda d: d.switch_wind(rng.choice([OFF, "fixed", "free", "bins"]), workspace.pulsar)
        ),
        lambda: workspace.edit(lambda d: d.add("ECORR layer", workspace.pulsar)),
        lambda: workspace.edit(lambda d: d.switch_layers(rng.choice([[], ["basis_ecorr"]]))),
        lambda: workspace.pick(rng.choice(list(PULSARS))),
        lambda: workspace.open_run(rng.choice(runs)),
        lambda: workspace.use_noise({"Rcvr1_2_GASP_efac": rng.choice([1.1, 1.2])}),
        lambda: workspace.state.go_to(rng.choice(["Compare/Checks", "Array", "Spectra"])),
        lambda: workspace.restore(rng.choice(history)),
    ]
    for _ in range(60):
        history.append(query_of(workspace.state))
        rng.choice(steps)()
        reopened = page(site, query := query_of(workspace.state))
        assert (shown(reopened), query_of(reopened.state)) == (shown(workspace), query)
        assert reopened.error == ""


def test_a_fault_speaks_of_its_field_and_leaves_the_model(site):
    refused = 0
    for field in FIELDS:
        for text in TEXTS:
            workspace = page(site)
            before = workspace.state.model
            workspace.state.enter(field, text)
            if fault := workspace.faults().get(field):
                assert not re.search(
                    r"TOML|\[\[|\[(white|fixed|solar|priors|low)|normal = |without quotes|--", fault
                )
                assert (workspace.state.model, workspace.state.typed) == (before, {field: text})
                refused += 1
            else:
                assert workspace.state.typed == {}
    assert refused > 100
    assert not has_field(before, "gp/dm_gp/modes")


def test_an_entry_joins_the_model_once_another_makes_it_valid(site):
    workspace = page(site)
    workspace.edit(lambda draft: draft.switch_wind("bins", workspace.pulsar))
    workspace.state.enter("solar_wind/edges", "55000, 56300, 58000")
    assert "both edges and bin_days" in workspace.faults()["solar_wind/edges"]
    workspace.state.enter("solar_wind/bin_days", "")
    assert workspace.bound.model.solar_wind.edges == (55000, 56300, 58000)


@pytest.mark.parametrize(
    ("field", "text"),
    [("fixed", "efak = 1"), ("priors", "efak = 1 to 2"), ("seed", "x"), ("ess", "1")],
)
def test_no_run_starts_while_an_entry_is_refused(site, field, text):
    workspace = page(site)
    workspace.state.enter(field, text)
    workspace.start_run()
    assert workspace.error
    assert workspace.services.store.ids() == []


def test_asking_twice_starts_one_run(site):
    first, second = page(site, "ess=20"), page(site, "ess=20")
    for workspace in (first, second, first):
        workspace.start_run()
    assert [first.run.id, second.run.id] == 2 * first.services.store.ids()
    first.run.cancel()


def test_a_file_with_a_presets_label_is_not_that_preset(site):
    workspace = page(site)
    own = model_from_dict({"label": workspace.state.model.label, "gp": [DM]})
    workspace.set_model(own)
    workspace.pick("B")
    assert (workspace.pulsar.name, workspace.bound.model) == ("B", own)


def test_a_link_never_opens_other_toas(site, tmp_path):
    workspace = page(site)
    link, file = query_of(workspace.state), tmp_path / "data/A.feather"
    file.unlink()
    ptanoise.save_pulsar(Cut(band=(1000, 2000)).apply(PULSARS["A"]), file)
    workspace.check_again()
    for each in (workspace, page(site, link)):
        assert each.subject.data is None
        assert "no longer holds the data" in each.subject.problem

    workspace.services.store.create(bind(PULSARS["A"], {}))
    reopened = page(site, link)
    assert reopened.pulsar.n_toas == PULSARS["A"].n_toas
    assert reopened.state.pulsar.startswith("stored/A")


def test_a_reader_loses_the_data_once_sharing_stops(site):
    secret_data = replace(PULSARS["A"], name="Unpublished")
    run = site.services("first").store.create(bind(secret_data, {"gp": [RED]}))
    reader = page(site, f"share={site.shares.share(run)}", "second")
    reader.edit(lambda draft: draft.switch("gp/dm_gp", "se"))
    link = query_of(reader.state)
    assert page(site, link, "second").pulsar.name == "Unpublished"
    assert page(site, re.sub(r"&share=\w+", "", link), "second").subject.data is None

    elsewhere = page(site, link, "second")
    elsewhere.pick("B")
    assert "share" not in query_of(elsewhere.state)

    site.shares.withdraw(run)
    reader.start_run()
    assert reader.subject.data is None
    assert page(site, link, "second").subject.data is None
    assert list(reader.services.store.home.glob("pulsars/*")) == []


def test_a_page_lets_go_of_a_run_that_is_deleted_elsewhere(site):
    store = site.services("first").store
    run = store.create(bind(PULSARS["B"], {"gp": [RED]}))
    workspace = page(site, f"run={run.id}")
    store.delete(run)
    workspace.check_again()
    assert (workspace.run, workspace.bound.model) == (None, run.bound.model)
    assert workspace.error == f"The run {run.id} has been deleted."
    workspace.state.go_to("Data")
    assert workspace.error == ""


@pytest.mark.parametrize(
    "part",
    [
        f"model={pack(model_from_dict({'gp': [RED, DM]}))[:-20]}",
        f"model={pack([1])}",
        f"typed={pack({'ess': 5})}",
        f"unfolded={pack([1])}",
        f"grid={pack(None)}",
        "tab=Compare/None",
        "ess=1",
        "ess=1e3",
        "ess=null",
        "quick=2",
        "ephemeris=/etc/passwd",
    ],
)
def test_a_damaged_part_of_a_link_is_named_and_the_rest_is_used(part):
    values, damage = values_of(f"seed=5&{part}")
    assert "in this link" in damage
    assert values | {"tab": "Reconstruction"} == {
        name: value for name, value in PageState(seed=5).param.values().items() if name != "name"
    }


def test_a_link_of_the_release_still_opens(site):
    model = model_from_dict({"gp": [RED, DM], "fixed": {"Rcvr1_2_GASP_efac": 1.2}})
    workspace = page(site, f"pulsar=B&model={pack(model)}&tab=Compare%2FOverlay")
    assert (workspace.pulsar.name, workspace.bound.model) == ("B", model)
    assert (workspace.state.tab, workspace.state.compare) == ("Compare", "Overlay")
