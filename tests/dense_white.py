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


def split(pulsar, table, default):
    """The rows of the table's TOAs for each value of its flag."""
    by = getattr(table, "by", default)
    if by is None:
        return {"": np.flatnonzero(table.selected)}
    labels = pulsar.backends if by == "backend" else pulsar.flags[by]
    values = sorted(set(labels[table.selected]))
    return {f"{each}_": np.flatnonzero((labels == each) & table.selected) for each in values}


def same_epoch(times, seconds=1.0, single_toas=False):
    epoch = groups(times, seconds)
    return (epoch[:, None] == epoch) & (np.bincount(epoch)[epoch] > 1 - single_toas)


def white_covariance(pulsar, tables, value):
    white, covariance = part(pulsar, tables["white"]), np.diag(pulsar.errors**2)
    for owner, rows in split(pulsar, white, "backend").items():
        efac = value(f"{owner}efac")
        variance = efac**2 * pulsar.errors[rows] ** 2
        if white.equad != "none":
            equad = 10 ** value(f"{owner}log10_{white.equad}equad")
            variance += (equad * (efac if white.equad == "t2" else 1)) ** 2
        covariance[rows, rows] = variance
        if white.ecorr and (shared := same_epoch(pulsar.toas[rows])).any():
            covariance[np.ix_(rows, rows)] += shared * 100 ** value(f"{owner}log10_ecorr")
    for layer in (part(pulsar, table) for table in tables.get("ecorr", [])):
        for owner, rows in split(pulsar, layer, None).items():
            shared = same_epoch(pulsar.toas[rows], layer.epoch_seconds, layer.single_toas)
            if shared.any():
                variance = 100 ** value(f"{layer.name}_{owner}log10_ecorr")
                covariance[np.ix_(rows, rows)] += shared * variance
    return covariance
