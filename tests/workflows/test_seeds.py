import json

import numpy as np
import pytest

import ptanoise
from ptanoise.api.workers import run_all
from ptanoise.cli import main
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml
from ptanoise_core.store.model_selection import SelectionStatus
from ptanoise_core.workflows.protocols import flaw_of
from ptanoise_core.workflows.protocols.search import ModelSearch

from ..support import FIXED_WHITE, bind, blank_pulsar

pytestmark = pytest.mark.usefixtures("in_process")

BLANK = blank_pulsar(one_backend=True)
WHITE = FIXED_WHITE | {"efac": [0.5, 2]}


def test_a_new_seed_gives_new_runs(store, coordinator, capsys, tmp_path):
    pulsar = ptanoise.simulate(BLANK, {"white": FIXED_WHITE})
    model = model_from_dict({"white": WHITE})

    def ensured(seed):
        bounds = [bind(pulsar, {"white": WHITE})]
        return run_all(coordinator, store, bounds, 20, seed, False)[0]

    first, second = ensured(1), ensured(2)
    assert (first.settings.seed, second.settings.seed) == (1, 2)
    assert not np.array_equal(first.draws()[1], second.draws()[1])
    assert (ensured(1).id, ensured(None).id in (first.id, second.id)) == (first.id, True)

    selection = store.create_selection(pulsar, "nanograv", True, 3)
    assert ModelSearch(selection, store, coordinator).fit("?", model).settings.seed == 3
    selection.report(SelectionStatus(state="converged", final_run=first.id))
    assert "another seed" in flaw_of(selection, store, 3)

    (tmp_path / "m.toml").write_text(model_to_toml(model))
    words = f"array {first.pulsar_path} --model {tmp_path}/m.toml --ess 20 --seed 2 --json"
    assert main([*words.split(), "--home", str(store.home)]) == 0
    assert [entry["run"] for entry in json.loads(capsys.readouterr().out)] == [second.id]
