"""Runs every kind of update once, which fills Numba's cache: python -m tests.compile_loops"""

from .calibration import EVERY_UPDATE, LAYERS_AND_PRIORS
from .support import bind, sample, small_pulsar, with_flags

if __name__ == "__main__":
    for tables in (EVERY_UPDATE, LAYERS_AND_PRIORS):
        sample(bind(with_flags(small_pulsar()), tables), 3, warm_up=12, is_tuning=True)
