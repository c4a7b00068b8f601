import numpy as np
import pytest

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import apply_noise, entries_for, match_noise, read_noise

from ..support import DM, RED, bind, small_pulsar

PULSAR = small_pulsar(one_backend=True)


@pytest.mark.parametrize(("given_as", "model_form"), [("tn", "t2"), ("t2", "tn"), ("", "t2")])
def test_equad_conventions_are_converted(given_as, model_form):
    noise = {"J0000+0000_be_efac": 1.7, f"J0000+0000_be_log10_{given_as}equad": -6.2}
    same, other = (
        ptanoise.loglike(PULSAR, {"white": {"equad": form, "ecorr": False}}, [{}], fix=noise)
        for form in (given_as or "tn", model_form)
    )
    assert other == pytest.approx(same, abs=1e-9)


def test_a_dictionary_says_what_it_fixed_and_what_not():
    noise = {"J0000+0000_red_noise_gamma": -3.5, "J0000+0000_xx_efac": 1, "J1713+0747_be_efac": 2}
    match = match_noise(bind(PULSAR, {"gp": [RED, DM]}), noise)
    assert match.used == {"J0000+0000_red_noise_gamma": -3.5}
    assert match.unused == ["J0000+0000_xx_efac"]
    assert "1 entries belong to other pulsars." in match.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"J1713+0747_be_efac": 1}', "names no parameter"),
        ('{"be_log10_tnequad": -7}', "without J0000.0000_be_efac"),
        ('{"be_efac": "1"}', "not a number"),
        ('{"be_efac": NaN}', "not finite"),
        ('{"be_efac": 1, "be_efac": 2}', "twice"),
        ('{"be_efac": 1,}', "not valid JSON"),
        ("[]", "one JSON object"),
    ],
)
def test_a_bad_dictionary_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "noise.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        match_noise(bind(PULSAR, {}), read_noise(tmp_path / "noise.json"))


def test_the_released_dictionary_fixes_all_white_noise(data):
    bound = bind(
        ptanoise.load_pulsar(data / "ng12p5/B1855+09_dmx.feather"), {"white": {"equad": "tn"}}
    )
    match = match_noise(
        bound, read_noise(data / "ng12p5/channelized_12p5yr_v3_full_noisedict.json")
    )
    assert match.used == {name: bound.pulsar.noise[name] for name in bound.free_names}
    assert sorted(match.unused) == ["B1855+09_red_noise_gamma", "B1855+09_red_noise_log10_A"]


def test_a_value_that_the_model_already_fixes_is_never_replaced_in_silence():
    tables = {"gp": [RED | {"log10_A": -13}], "fixed": {"red_noise_gamma": 4}}
    bound, noise = bind(small_pulsar(), tables), {"red_noise_gamma": 2, "red_noise_log10_A": -14}
    for keeps_named, gamma, verb in ((True, 4, "stays at 4"), (False, 2, "was fixed at 4")):
        fixed, match = apply_noise(bound, noise, keeps_named)
        assert fixed.low[fixed.processes[0].slots].tolist() == [-14, gamma]
        assert "log10_A was fixed at -13; the dictionary's -14 replaces" in match.notes[0]
        assert verb in match.notes[1]


@pytest.mark.parametrize("steepest", [-2.0, 3.0])
def test_a_pulsars_own_entries_mean_what_the_whole_dictionary_does(steepest):
    bound = bind(small_pulsar(), {"gp": [RED]})
    noise = {"J0000+0000_red_noise_gamma": -1.5, "J0000+0000_Rcvr1_2_GASP_efac": 1.1}
    noise |= {"J1111+1111_red_noise_gamma": -4.0, "J2222+2222_red_noise_gamma": steepest}
    own = entries_for(bound, noise)
    assert "J1111+1111_red_noise_gamma" not in own
    assert match_noise(bound, own).used == match_noise(bound, noise).used
    assert match_noise(bound, own).used["J0000+0000_red_noise_gamma"] == -np.sign(steepest) * 1.5
