"""The likelihood written straight from the formulas, on the full covariance of the TOAs.

It reads the model file's tables, and shares no code with the fast path but the pulsar record and
the solar-wind geometry.
"""

import numpy as np
from scipy import special

from ptanoise_core.data.solar import elongation, solar_wind_delay
from ptanoise_core.model.modelfile import model_to_dict

from .dense_white import DAY, groups, part, white_covariance

YEAR = 365.25 * DAY


def frequencies_of(table, t, whole_span):
    if table["kind"] == "annual":
        return np.array([1 / YEAR])
    if "frequencies" in table:
        return np.array(table["frequencies"])
    span = table["span"] * DAY if "span" in table else np.ptp(t)
    counted = whole_span if table.get("count_over") == "all_toas" else span
    count = table.get("modes") or int(counted / DAY / table["cadence"])
    f = np.arange(1, count + 1) / span
    if table.get("spacing") == "log":
        f = np.logspace(np.log10(f[0]), np.log10(f[-1]), count)
    if table.get("spacing") == "stretched":
        f = np.linspace(f[0], 1 / (table["cadence"] * DAY), count)
    for _ in range(table.get("low_modes", 0)):
        f = np.append(f[0] / 2, f)
    return f


def fourier_covariance(gp, t, f, value):
    if gp.kind == "free_spectrum":
        power = np.array([100 ** value(f"log10_rho_{k}") for k in range(len(f))])
    elif gp.kind == "annual":
        power = np.array([100 ** value("log10_rho")])
    else:
        gamma, df = value("gamma"), f - np.append(0, f[:-1])
        power = 100 ** value("log10_A") / (12 * np.pi**2) * YEAR**3 * (f * YEAR) ** -gamma * df
    if gp.kind == "broken_powerlaw":
        kappa = value("kappa")
        power *= (1 + (f / 10 ** value("log10_fb")) ** (1 / kappa)) ** (
            kappa * (gamma - value("delta"))
        )
    return np.cos(2 * np.pi * (t[:, None] - t)[:, :, None] * f) @ power


def kernel_covariance(gp, t, radio, value):
    if gp.kind.endswith("_rf"):
        band, columns = np.digitize(radio, gp.rf_edges), []
        for number in range(1, len(gp.rf_edges)):
            label = np.full(len(t), -1)
            label[band == number] = groups(t[band == number], gp.dt * DAY)
            columns += [label == each for each in range(label.max() + 1)]
        basis = np.array(columns, float).T
        nodes, node_radio = (x @ basis / basis.sum(0) for x in (t, radio))
    else:
        nodes = t.min() + gp.dt * DAY * np.arange(np.ceil(np.ptp(t) / gp.dt / DAY) + 1)
        basis = np.maximum(0, 1 - np.abs(t[:, None] - nodes) / (gp.dt * DAY))
    lag, kernel = nodes[:, None] - nodes, np.eye(len(nodes))
    if gp.kind == "matern":
        x = np.maximum(np.sqrt(2 * gp.nu) * np.abs(lag) / (10 ** value("log10_ell") * DAY), 1e-30)
        general = 2 ** (1 - gp.nu) / special.gamma(gp.nu) * x**gp.nu * special.kv(gp.nu, x)
        kernel = general + kernel / gp.regulariser**2
    elif gp.kind != "ridge":
        kernel = np.exp(-(lag**2) / (2 * (10 ** value("log10_ell") * DAY) ** 2))
        if gp.kind.startswith("qp"):
            sine = np.sin(np.pi * lag / (10 ** value("log10_p") * 3.16e7))
            kernel *= np.exp(-(10 ** value("log10_gam_p")) * sine**2)
        if gp.kind.endswith("_rf"):
            alpha, across = 10 ** value("log10_alpha_wgt"), node_radio[:, None] - node_radio
            kernel *= (1 + across**2 / (2 * alpha * 100 ** value("log10_ell2"))) ** -alpha
        kernel += np.eye(len(nodes)) / gp.regulariser**2
    return 100 ** value("log10_sigma") * basis @ kernel @ basis.T


def conjunction_covariance(t, angles, value):
    conjunctions = [t[angles.argmin()] + years * YEAR for years in range(-50, 50)]
    inside = [each for each in conjunctions if t.min() < each < t.max()]
    basis = np.transpose([np.interp(t, c + YEAR * np.arange(-1, 2), [0, 1, 0]) for c in inside])
    return 100 ** value("log10_sigma_ne") * basis @ basis.T


def profile(pulsar, index, value):
    if index == "solar_wind":
        return solar_wind_delay(pulsar)
    return (1400 / pulsar.radio_mhz) ** (index if isinstance(index, float) else value("idx"))


def event_delay(pulsar, event, value):
    t, scale = pulsar.toas, 10 ** value("log10_Amp") * profile(pulsar, event.index, value)
    if event.kind == "annual":
        return scale * np.sin(2 * np.pi * t / YEAR + value("phase"))
    scale *= np.sign(value("sign_param")) if event.sign == "free" else event.sign
    if event.kind == "gaussian":
        return scale * np.exp(-((t / DAY - value("epoch")) ** 2) / 2 / 100 ** value("log10_sigma"))
    days = np.abs(t / DAY - value("t0"))
    is_after = t / DAY >= value("t0")
    if event.kind == "step":
        return scale * is_after
    if event.kind == "dip":
        return scale * is_after * np.exp(-days / 10 ** value("log10_tau"))
    return scale * np.exp(
        -days / 10 ** np.where(is_after, value("log10_tau_post"), value("log10_tau_pre"))
    )


def covariance_and_residuals(pulsar, model, point):
    def lookup(prefix):
        return lambda key: point[f"{pulsar.name}_{prefix}{key}"]

    tables = model_to_dict(model)
    covariance = white_covariance(pulsar, tables, lookup(""))
    for table in tables["gp"]:
        gp = part(pulsar, table)
        value, rows = lookup(f"{gp.name}_"), np.flatnonzero(gp.selected)
        t, scale = pulsar.toas[rows], profile(pulsar, gp.index, value)[rows]
        if gp.kind == "conjunction":
            block = conjunction_covariance(t, elongation(pulsar)[rows], value)
        elif "dt" not in table:
            block = fourier_covariance(gp, t, frequencies_of(table, t, pulsar.span), value)
        else:
            block = kernel_covariance(gp, t, pulsar.radio_mhz[rows], value)
        covariance[np.ix_(rows, rows)] += block * np.outer(scale, scale)
    residuals = pulsar.residuals - sum(
        event_delay(pulsar, event, lookup(f"{event.name}_")) * event.selected
        for event in (part(pulsar, table) for table in tables["event"])
    )
    if (wind := model.solar_wind) is not None:
        if wind.bin_days:
            bins = np.floor((pulsar.toas / DAY - 53215) / wind.bin_days).astype(int)
            residuals -= solar_wind_delay(pulsar) * [point[f"n_earth_{k}"] for k in bins]
        else:
            residuals -= solar_wind_delay(pulsar) * point["n_earth"]
        if "log10_n_439" in point:
            residuals -= solar_wind_delay(pulsar, 4.39) * 10 ** point["log10_n_439"]
    return covariance, residuals


def ln_likelihood(pulsar, model, point):
    covariance, residuals = covariance_and_residuals(pulsar, model, point)
    n_toas, n_timing = pulsar.design.shape
    free = np.linalg.svd(pulsar.design / np.linalg.norm(pulsar.design, axis=0))[0][:, n_timing:]
    covariance, residuals = free.T @ covariance @ free, free.T @ residuals
    chi_squared = residuals @ np.linalg.solve(covariance, residuals)
    constant = n_toas * np.log(2 * np.pi) + n_timing * np.log(1e40)
    return -(chi_squared + np.linalg.slogdet(covariance)[1] + constant) / 2
