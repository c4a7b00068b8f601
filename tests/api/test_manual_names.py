"""Every command, option, model-file key and Python name in release 0.2.0's manual still exists."""

import inspect
import shlex
from annotationlib import Format
from importlib import import_module

import pytest

import ptanoise
from ptanoise.cli.parser import build_parser
from ptanoise_core.model.modelfile import model_to_dict

TLS = "--scheduler tls://host:8786 --tls-ca-file ca.pem --tls-cert cert.pem --tls-key key.pem"
WORKERS = f"--workers 2 --worker-gb 4 {TLS}"
PAR = "a.par --tim a.tim --offline --clock clock --ephem DE440"
MODEL = "--model m.toml --fix noise.json --dm-amplitude"
EXPORTS = "noise best-noise feather ptmcmc netcdf par par-tempo2 csv bundle"
COMMANDS = [
    f"serve --data a --data b --port 5006 --no-browser {WORKERS}",
    "serve --users users.json --oauth github --address 0.0.0.0 --public-url https://example.org/a",
    "serve --demo",
    f"info {PAR}",
    f"loglike {PAR} {MODEL} enterprise --points points.json",
    f"run {PAR} {MODEL} temponest --ess 100 --seed 1 --max-sweeps 500 {WORKERS}",
    "runs",
    f"resume RUN --ess 100 --max-sweeps 500 {WORKERS}",
    f"compare RUN RUN --product-space --savage-dickey {WORKERS}",
    "events RUN",
    f"select {PAR} --protocol nanograv --quick --seed 1 --out models {WORKERS}",
    "select folder --protocol epta",
    f"simulate {PAR} {MODEL} enterprise --out a.feather --seed 1",
    f"script {PAR} {MODEL} enterprise --out a.zip",
    "check RUN",
    "residuals RUN",
    f"leakage RUN --baseline RUN --ladder {WORKERS}",
    "report RUN RUN --out a.html",
    f"array a b --model m.toml --standard {WORKERS}",
    f"wind RUN RUN --rerun {WORKERS}",
    f"common RUN RUN --modes 9 --gamma 4.33 --free-spectrum --hd --against RUN RUN {WORKERS}",
    "export-array RUN RUN --out folder",
    *(f"export RUN --as {kind} --out path" for kind in EXPORTS.split()),
    "import a.feather b.zip",
    "fetch epta-dr2 ng15 --out data",
    f"cut {PAR} --out a.feather --mjd 55000 56000 --band 700 900 --drop-backend ASP",
    "chain RUN folder --out a.csv",
]
FUNCTIONS = [
    "load_pulsar(source, tim=, clock=, ephem=, offline=)",
    "load_model(source)",
    "load_noise(path, dm_amplitude=)",
    "info(pulsar)",
    "loglike(pulsar, model, points, fix=)",
    "run(pulsar, model, fix=, ess=, seed=, max_sweeps=, home=, workers=, progress=)",
    "resume(run)",
    "open_run(id)",
    "runs()",
    "reconstruct(run)",
    "run_grid(pulsar, model, grid)",
    "Grid(kernels, dts, modes, optional_events)",
    "Grid(kernels=, dts=, modes=, optional_events=)",
    "compare(runs, product_space=)",
    "savage_dickey(run)",
    "narrow_prior(run, parameter, low, high)",
    "search_events(run)",
    "select(pulsar, protocol, quick=, seed=)",
    "simulate(pulsar, model, fix=, seed=)",
    "save_pulsar(pulsar, path)",
    "spectra(run, radio_mhz=)",
    "check_residuals(run)",
    "leakage(run, baseline=, ladder=)",
    "write_report(runs, path)",
    "run_array(pulsars, model=)",
    "solar_wind(runs)",
    "fix_wind(runs)",
    "export_array(runs, path)",
    "common(runs, modes=, gamma=, free_spectrum=, hellings_downs=)",
    "export(run, kind, path)",
    "compare_chain(chain, run)",
    "reconstruct_chain(chain, pulsar, model, fix=)",
    "add_files(paths)",
    "fetch(release)",
    "cut(pulsar, mjd=, band=, drop_backends=)",
    "Cluster(scheduler=, tls_ca_file=, tls_cert=, tls_key=)",
    "to_enterprise(pulsar, model, fix=)",
    "export_script(pulsar, model, path, fix=)",
    "check_with_enterprise(run)",
]

RIDGE = {"dt": 30, "regulariser": 50000, "log10_sigma": [-9, -5]}
SE = RIDGE | {"log10_ell": [1.5, 3.5]}
QP = SE | {"log10_gam_p": -1, "log10_p": [-1, 0]}
RF = {"rf_edges": [600, 1000, 1900, 3000], "log10_ell2": [3, 4], "log10_alpha_wgt": -1}
FOURIER = {"modes": 3, "span": 4000}
POWER_LAW = FOURIER | {"log10_A": [-18, -12], "gamma": 3}
KERNELS = {
    "ridge": RIDGE | {"backend": "Rcvr_800_GUPPI", "index": [1, 5]},
    "se": SE | {"index": "solar_wind", "log10_sigma": [-2, 1]},
    "qp": QP | {"band": [700, 1000], "index": 4},
    "se_rf": SE | RF,
    "qp_rf": QP | RF,
    "powerlaw": POWER_LAW,
    "broken_powerlaw": POWER_LAW | {"delta": 0, "log10_fb": [-9, -7], "kappa": 0.2},
    "free_spectrum": FOURIER | {"log10_rho": [-9, -5]},
}
ONSET = {"log10_Amp": [-8, -5], "t0": [57490, 57530]}
EVENTS = {
    "dip": ONSET | {"log10_tau": 1, "sign": 1, "index": 4},
    "cusp": ONSET | {"log10_tau_pre": 1, "log10_tau_post": [1, 2], "sign": "free", "index": [0, 4]},
    "annual": {"log10_Amp": -7, "phase": [0, 3]},
}
MODEL_FILES = [
    {"label": "A label", "dmx": "replace", "dm_terms": 2},
    {"dmx": "keep", "dm_terms": 3},
    {"dmx": 60},
    {
        "white": {
            "equad": "t2",
            "ecorr": True,
            "efac": 1,
            "log10_equad": -7,
            "log10_ecorr": [-8, -6],
        }
    },
    {"white": {"equad": "tn", "ecorr": False}},
    {"white": {"equad": "none"}},
    *({"gp": [{"name": "part", "kind": kind} | keys]} for kind, keys in KERNELS.items()),
    *({"event": [{"name": "part", "kind": kind} | keys]} for kind, keys in EVENTS.items()),
    {"solar_wind": {"n_earth": 6.9, "edges": [55000, 57000, 60000]}},
    {"solar_wind": {"n_earth": [0, 20], "bin_days": 188.76, "log10_n_439": [-4, -2]}},
    {"fixed": {"Rcvr_800_GUPPI_efac": 1.1}},
]


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_a_command_takes_its_options(line):
    options = build_parser().parse_args([*shlex.split(line), "--home", "home", "--json"])
    assert (options.command, options.json) == (line.split()[0], True)


@pytest.mark.parametrize("call", FUNCTIONS, ids=lambda call: call.split("(")[0])
def test_a_function_takes_its_arguments(call):
    name, listed = call.removesuffix(")").split("(")
    arguments = listed.replace(",", " ").split()
    keywords = {each.removesuffix("="): each for each in arguments if each.endswith("=")}
    positional = arguments[: len(arguments) - len(keywords)]
    signature = inspect.signature(getattr(ptanoise, name), annotation_format=Format.STRING)
    bound = signature.bind(*positional, **keywords)
    assert len(bound.arguments) == len(arguments)


def holds(written, given):
    if isinstance(given, dict):
        return all(key in written and holds(written[key], value) for key, value in given.items())
    if isinstance(given, list):
        return len(written) == len(given) and all(map(holds, written, given, strict=True))
    return written == given


@pytest.mark.parametrize("tables", MODEL_FILES)
def test_a_model_files_keys_are_read_kept_and_usable(tables):
    model = ptanoise.load_model({"format": 1} | tables)
    assert holds(model_to_dict(model), tables)
    assert ptanoise.simulate("demo-qp", model).residuals.any()


@pytest.mark.parametrize("name", ["demo-qp", "demo-scattering", "demo-dip", "demo-sun"])
def test_a_demo_pulsar_loads(name):
    assert ptanoise.load_pulsar(name).truth.parameters


def test_bad_input_raises_the_documented_error():
    with pytest.raises(ptanoise.InputError, match="kernal"):
        ptanoise.load_model({"kernal": "se"})


def test_the_module_that_clusters_preload_is_where_it_was():
    assert callable(import_module("ptanoise_core.jobs.tls").dask_setup)
