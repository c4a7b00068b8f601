import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import ptanoise

from ..support import small_pulsar


@given(st.floats(0, 0.4), st.floats(500, 1500))
def test_a_cut_keeps_just_what_it_says(share, top):
    pulsar = small_pulsar()
    start = (pulsar.toas.min() + share * pulsar.span) / 86400
    kept = (pulsar.toas / 86400 >= start) & (pulsar.radio_mhz >= top)
    if not kept.all():
        subset = ptanoise.cut(pulsar, [start, 99999], [top, 9999])
        assert np.array_equal(subset.residuals, pulsar.residuals[kept])
        assert np.array_equal(subset.truth.signals[0].delay, pulsar.truth.signals[0].delay[kept])
