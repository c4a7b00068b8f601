"""Selections and white noise for `dense`, written straight from the formulas."""

from fnmatch import fnmatchcase
from types import SimpleNamespace

import numpy as np

DAY = 86400.0


def groups(times, width):
    label, opened, count = np.zeros(len(times), int), -np.inf, -1
    for row in np.argsort(times):
        if times[row] - opened >= width:
            opened, count = times[row], count + 1
        label[row] = count
    return label


def meets(pulsar, conditions, row):
    def matches(text, patterns):
        return any(fnmatchcase(text, each) for each in np.atleast_1d(patterns))

    (low, high), (first, last) = (conditions.get(key, (0, np.inf)) for key in ("band", "mjd"))
    return (
        matches(pulsar.backends[row], conditions.get("backend", "*"))
        and all(matches(pulsar.flags[f][row], v) for f, v in conditions.get("flags", {}).items())
        and low <= pulsar.radio_mhz[row] < high
        and first <= pulsar.toas[row] / DAY < last
        and not ("exclude" in conditions and meets(pulsar, conditions["exclude"], row))
    )


def part(pulsar, table):
    """A table's keys as attributes, with the TOAs that it has `selected`."""
    conditions = table | table.get("select", {})
    selected = np.array([meets(pulsar, conditions, row) for row in range(pulsar.n_toas)])
    return SimpleNamespace({"span": None, "selected": selected} | table)


def white_covariance(pulsar, tables, value):
    white = part(pulsar, tables["white"])
    covariance = np.diag(pulsar.errors**2)
    for backend in set(pulsar.backends[white.selected]):
        rows = np.flatnonzero((pulsar.backends == backend) & white.selected)
        efac = value(f"{backend}_efac")
        variance = efac**2 * pulsar.errors[rows] ** 2
        if white.equad != "none":
            equad = 10 ** value(f"{backend}_log10_{white.equad}equad")
            variance += (equad * (efac if white.equad == "t2" else 1)) ** 2
        covariance[rows, rows] = variance
        epoch = groups(pulsar.toas[rows], 1.0)
        shared = (epoch[:, None] == epoch) & (np.bincount(epoch)[epoch] > 1)
        if white.ecorr and shared.any():
            covariance[np.ix_(rows, rows)] += shared * 100 ** value(f"{backend}_log10_ecorr")
    return covariance
