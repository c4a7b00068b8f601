"""The models of the runs in release-0.2.0.tar.xz, by label. Together they have every part."""

LOW, HIGH = "Rcvr_800", "Rcvr1_2"
_T2 = {"equad": "t2", "efac": 1.1, "log10_equad": -6.6, "log10_ecorr": -6.5}
_SE = {"index": 2, "dt": 150, "log10_sigma": -6.6, "log10_ell": 2.2}
_QP = _SE | {"log10_gam_p": -0.3, "log10_p": 0.05}
_RF = {"dt": 300, "log10_ell2": 3, "log10_alpha_wgt": -0.5}
_AMPLITUDE = {"log10_sigma": [-7.5, -5.5]}
_PLAIN_WHITE = {"efac": 1, "equad": "none", "ecorr": False}

# The first two fix the same values, so that they can be ranked together.
_MODELS = {
    "Time kernels": {
        "white": _T2,
        "gp": [
            {"name": "system", "kind": "ridge", "dt": 150, "backend": LOW} | _AMPLITUDE,
            {"name": "dm_gp", "kind": "qp"} | _QP | {"log10_p": [-0.5, 0.3]},
            {"name": "wind", "kind": "se"} | _SE | {"index": "solar_wind", "log10_sigma": [-1, 1]},
        ],
        "fixed": {f"{LOW}_efac": 0.9},
    },
    "Events": {
        "white": _T2,
        "event": [
            {"name": "dip", "kind": "dip", "t0": [56150, 56250], "log10_tau": 1.7, "log10_Amp": -6},
            {"name": "cusp", "kind": "cusp", "index": 4, "sign": "free", "t0": 56400}
            | {"log10_Amp": [-7.5, -6], "log10_tau_pre": 1.2, "log10_tau_post": 1.6},
            {"name": "annual", "kind": "annual", "log10_Amp": -6.8},
        ],
        "solar_wind": {"edges": [55900, 56300, 56700]},
        "fixed": {f"{LOW}_efac": 0.9},
    },
    "Radio kernels": {
        "dm_terms": 2,
        "white": _T2 | {"equad": "tn", "log10_ecorr": [-7.5, -5.5]},
        "gp": [
            {"name": "dm_gp", "kind": "se_rf"} | _SE | _RF | _AMPLITUDE,
            {"name": "chrom_gp", "kind": "qp_rf"}
            | (_QP | _RF)
            | {"index": 4, "regulariser": 50000, "rf_edges": [600, 1000, 1900]},
        ],
        "solar_wind": {"bin_days": 188.76, "n_earth": 5, "log10_n_439": -2.5},
        "fixed": {f"{HIGH}_log10_ecorr": -6.9},
    },
    "Spectra": {
        "white": _PLAIN_WHITE | {"efac": [0.5, 3]},
        "gp": [
            {"name": "red_noise", "kind": "broken_powerlaw", "modes": 2, "log10_A": -13}
            | {"gamma": 3, "delta": 0, "log10_fb": -7.6, "kappa": 0.1},
            {"name": "chrom_gp", "kind": "powerlaw", "modes": 2, "span": 700, "index": [1, 5]}
            | {"log10_A": -13.2, "gamma": 2},
            {"name": "band", "kind": "free_spectrum", "modes": 2, "band": [600, 1000]},
        ],
        "fixed": {f"{HIGH}_efac": 1.2, "band_log10_rho_1": -6.8},
    },
    "Member": {
        "white": _PLAIN_WHITE,
        "gp": [{"kind": "powerlaw", "modes": 2, "log10_A": [-15, -11.5], "gamma": 3}],
    },
    "Unfinished": {
        "dmx": 200,
        "white": _PLAIN_WHITE,
        "gp": [{"kind": "powerlaw", "modes": 1, "log10_A": [-15, -11.5], "gamma": 3}],
    },
}
MODELS = {label: tables | {"label": label} for label, tables in _MODELS.items()}
RANKED = ("Time kernels", "Events")
FINISHED_ARRAY = {"modes": 2, "gamma": 13 / 3}
UNFINISHED_ARRAY = {"modes": 1, "free_spectrum": True}
SEED, ESS = 1, 20
