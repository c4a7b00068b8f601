"""Posteriors of real pulsars beside the published ones.

python -m benchmarks.published [CASE…]
"""

import sys
import tempfile

import ptanoise

from .cases import load

# Median, and the distances to the 68% limits: the NANOGrav paper's Tables 3 and 4.
PUBLISHED = {
    "B1855+09": {
        "dm_gp_log10_sigma": (-6.25, 0.10, 0.12),
        "dm_gp_log10_ell": (2.34, 0.09, 0.09),
        "chrom_gp_log10_sigma": (-7.84, 0.08, 0.08),
        "chrom_gp_log10_ell": (1.7, 0.3, 0.2),
        "chrom_gp_log10_gam_p": (0.4, 0.4, 1.0),
        "chrom_gp_log10_p": (-1.1, 0.6, 0.1),
    },
    "J1640+2224": {
        "dm_gp_log10_sigma": (-6.97, 0.09, 0.10),
        "dm_gp_log10_ell": (1.89, 0.19, 0.09),
        "dm_gp_log10_gam_p": (-0.2, 0.3, 0.2),
        "dm_gp_log10_p": (-1.2, 0.6, 0.2),
        "chrom_gp_log10_sigma": (-7.6, 0.2, 0.2),
        "chrom_gp_log10_ell": (2.7, 0.1, 0.1),
    },
    "J2043+1711": {
        "dm_gp_log10_sigma": (-7.1, 0.1, 0.1),
        "dm_gp_log10_ell": (2.0, 0.1, 0.5),
        "dm_gp_log10_gam_p": (-0.8, 1.2, 1.4),
        "dm_gp_log10_p": (-0.1, 1.3, 0.8),
        "dm_cusp_log10_Amp": (-7.1, 0.4, 0.6),
        "dm_cusp_t0": (57377.0, 1.0, 1.7),
        "chrom_cusp_log10_Amp": (-6.67, 0.12, 0.10),
        "chrom_cusp_t0": (57084.7, 3.9, 2.3),
    },
    "J1713+0747": {"dmexp_2_t0": (57510.3, 1.3, 1.3)},
}
SEEDS = {"J1640+2224": (1, 2, 3)}

if __name__ == "__main__":
    for case in sys.argv[1:] or PUBLISHED:
        bound = load(case)
        for seed in SEEDS.get(case, (1,)):
            with tempfile.TemporaryDirectory() as home:
                run = ptanoise.run(bound.pulsar, bound.model, seed=seed, home=home, progress=False)
                status = run.status()
            print(f"{case}, seed {seed}: {status.state} in {status.wall_seconds:.0f} s")
            for name, (median, below, above) in PUBLISHED[case].items():
                ours = status.estimates[f"{case}_{name}"]
                verdict = "inside" if -below <= ours.median - median <= above else "OUTSIDE"
                print(
                    f"  {name:22} {ours.median:9.2f} ({ours.q16:.2f} to {ours.q84:.2f})  "
                    f"published {median} -{below} +{above}  {verdict}",
                    flush=True,
                )
