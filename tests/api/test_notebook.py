import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ptanoise_core.model.demo import demo_pulsar

pytestmark = pytest.mark.slow


def test_the_notebook_finds_the_dip_and_prefers_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(Path(__file__).parents[2] / "docs/first-analysis.ipynb", 4)
    outputs = [
        each
        for cell in NotebookClient(notebook).execute().cells
        for each in cell.get("outputs", ())
    ]
    printed = "".join(each.text for each in outputs if each.get("name") == "stdout")
    injected = demo_pulsar("demo-dip").truth.parameters["demo-dip_dmexp_t0"]
    assert float(re.search(r"at MJD (\d+)", printed)[1]) == pytest.approx(injected, abs=20)
    leader, other = re.findall(r"(.*): log10 B = (\S+)", printed)
    assert re.search("dmexp|cusp", leader[0])
    assert float(other[1].replace("−", "-")) < -2
    assert "image/png" in outputs[-1].data
    assert not [each.text for each in outputs if each.get("name") == "stderr"]
