"""ptanoise beside enterprise with PTMCMCSampler. It rewrites the tables of docs/performance.md.

python -m benchmarks.speed [CASE…] [--iterations N] [--seed N]
"""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from joblib import Parallel, delayed

import ptanoise
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.interop.export import describe, to_pta
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.modelfile import model_to_toml
from ptanoise_core.sampling.forecast import forecast_seconds
from ptanoise_core.store.records import DEFAULT_ESS
from tests.support import command

from .cases import CASES, PPTA_CASES, data_folder, load
from .large import large_table
from .pages import publish, table
from .peer import REPLAYED, measure_peer, seconds_each, timed

CORES = 2
SHORTER = {"ppta-large": 4}
"""These take the peer so long that it gets this many times fewer iterations and evaluations."""


def run_ours(case, seed):
    """The whole command: its status, some of its draws, and its CPU and wall seconds."""
    with tempfile.TemporaryDirectory() as home:
        (model := Path(home) / "model.toml").write_text(model_to_toml(load(case).model))
        options = ("--model", model, "--seed", seed, "--home", home, "--workers", CORES)
        if (file := data_folder() / CASES[case][1]).suffix == ".par":
            # Neither side is charged for barycentring.
            (file := Path(home) / "pulsar.feather").write_bytes(encode_feather(load(case).pulsar))
        done, cpu, wall = timed(lambda: command("run", file, *options))
        assert done.returncode == 0, done.stderr
        (run,) = ptanoise.runs(home)
        points = [{k: float(v[0, n]) for k, v in run.chains().items()} for n in range(21)]
        return run.status(), points, cpu, wall


def following(bound, names):
    """Our ln L for a chain's successive vectors, reusing what they have in common."""
    slots = np.array([bound.slot(name) for name in names])
    point = Likelihood(bound).at(bound.starting_values({}))

    def ln_likelihood(vector):
        nonlocal point
        point = point.moved(slots, vector)
        return point.ln_l

    return ln_likelihood


def run_peer(case, points, iterations, seed):
    """Its rate, and the seconds that each side takes for ln L."""
    bound = load(case)
    pta, likelihood = to_pta(bound), Likelihood(bound)
    seconds = [seconds_each(f, points) for f in (likelihood, pta.get_lnlikelihood)]
    assert np.ptp([likelihood(point) - pta.get_lnlikelihood(point) for point in points]) < 1e-3
    lengths = [length // SHORTER.get(case, 1) for length in (iterations, REPLAYED)]
    peer = measure_peer(pta, describe(bound), following(bound, pta.param_names), *lengths, seed)
    print(f"{case}: {peer}", flush=True)
    return peer, seconds


def speed_tables(cases, iterations, seed):
    ours = {case: run_ours(case, seed) for case in cases}
    # Like our workers, two at a time with one thread each.
    peers = Parallel(CORES)(delayed(run_peer)(c, ours[c][1], iterations, seed) for c in cases)
    ratios, rates, details = [], [], []
    for case, (peer, (quick, slow)) in zip(cases, peers, strict=True):
        (status, _, cpu, wall), bound, title = ours[case], load(case), CASES[case][0]
        sampling = status.cpu_seconds - status.evidence_seconds
        ratios.append([status.min_ess / seconds / peer.rate for seconds in (sampling, cpu, wall)])
        forecast = forecast_seconds(bound, DEFAULT_ESS, CORES)
        rates.append(
            (
                title,
                f"{wall:.0f} s",
                f"{status.min_ess / sampling:.1f}",
                f"{peer.rate:.2g}",
                *_rounded(ratios[-1]),
            )
        )
        details.append(
            (
                title,
                f"{bound.pulsar.n_toas:,}, {bound.n_columns}, {len(bound.free_names)}",
                f"{quick * 1e3:.1f} and {slow * 1e3:.0f} ms",
                f"{forecast:.0f} s",
                f"{peer.per_sample:,.0f} × {peer.seconds * 1e3:.0f} ms",
                f"{peer.ess:.0f}",
            )
        )
    rates.append(
        ("Geometric mean", "", "", "", *_rounded(map(geometric_mean, zip(*ratios, strict=True))))
    )
    header = (
        "Case",
        "Wall time",
        "Our ESS/s",
        "The peer's",
        "Ratio, sampler",
        "Ratio, command",
        "Ratio, wall",
    )
    other = (
        "Case",
        "TOAs, columns, parameters",
        "ln L, ours and the peer's",
        "Our forecast",
        "The peer's cost of a sample",
        "Its ESS",
    )
    return f"{table(header, rates)}\n\n{table(other, details)}"


def _rounded(ratios):
    return [f"{float(f'{ratio:.2g}'):,.0f}" for ratio in ratios]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join([*CASES, "large"]))
    parser.add_argument("--iterations", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not find_spec("fastshermanmorrison"):
        parser.error("the peer needs fastshermanmorrison to run at its best: use `make benchmark`")
    chosen = [case for case in options.cases or CASES if case != "large"]
    for part, cases in (("speed", [c for c in CASES if c not in PPTA_CASES]), ("ppta", PPTA_CASES)):
        if some := [case for case in cases if case in chosen]:
            text = speed_tables(some, options.iterations, options.seed)
            publish("performance.md", part, text) if some == cases else print(text)
    if "large" in options.cases or not options.cases:
        publish("performance.md", "large", large_table())
