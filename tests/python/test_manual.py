"""The examples of docs/python.md run as they are written."""

import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def test_examples(tmp_path, monkeypatch):
    manual = (ROOT / "docs/python.md").read_text()
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    (tmp_path / "shade.slang").write_text(re.findall(r"```slang\n(.*?)```", manual, re.S)[0])
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.S):
        if "torch" not in example:
            exec(example, names)
    names["test_saxpy"](None)
    assert names["y"].tolist() == [101, 202, 303]
    np.testing.assert_allclose(names["c"], 7, atol=1e-4)
    np.testing.assert_allclose(names["lit"][-1, -1], np.sin(1) / 2, atol=1e-5)
