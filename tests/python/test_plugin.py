"""The pytest plugin, in a project of its own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

KERNELS = Path(__file__).with_name("kernels.slang")
JOB = {"buffers": {"y": {"dtype": "i32", "data": [1]}}, "steps": [], "expect": {"y": [1]}}

LANES = f"""
import numpy as np, vkml

def test_lanes(device):
    count = np.zeros(1, np.uint32)
    vkml.kernel({str(KERNELS)!r}, "lanes")(groups=1, count=count)
    assert count[0] == 32

def test_needs(device):
    vkml.job("needs.json")()
"""


def run_pytest(folder, *args):
    """Each test's outcome by its name, and all that was printed."""
    command = [sys.executable, "-m", "pytest", "-v", "-p", "vkml.pytest_plugin", *args]
    package = str(Path(__file__).parents[2] / "python")
    env = os.environ | {"PYTHONPATH": package, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    text = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout
    return dict(re.findall(r"^(\S+::.*?) (PASSED|FAILED|SKIPPED|ERROR)", text, re.M)), text


def test_jobs_are_tests(tmp_path):
    files = {
        "test_sweep.json": JOB | {"matrix": {"n": [1, 2]}, "expect": {"y": ["n"]}},
        "skips_test.jsonc": JOB | {"requires": "0"},
        "test_typo.json": {"kernal": "k.slang"},
        "test_data.json": {"values": [1]},
        "other.json": JOB,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    outcomes, text = run_pytest(tmp_path)
    assert outcomes == {
        "skips_test.jsonc::skips_test": "SKIPPED",
        "test_sweep.json::n=1": "PASSED",
        "test_sweep.json::n=2": "FAILED",
        "test_typo.json::test_typo": "FAILED",
    }
    assert "got 1, expected 2" in text and "did you mean 'kernel'" in text
    outcomes, _ = run_pytest(tmp_path, "other.json", "--vkml-device=sim:all", "--vkml-check")
    assert len(outcomes) >= 6 and set(outcomes.values()) == {"PASSED"}
    assert "other.json::other[sim:apple]" in outcomes


def test_the_fixture_sweeps_devices_unless_a_project_has_its_own(tmp_path):
    (tmp_path / "needs.json").write_text('{"requires": "device.subgroup_size == 64", "steps": []}')
    (tmp_path / "test_a.py").write_text(LANES)
    (tmp_path / "test_b.py").write_text(
        "import pytest\n@pytest.fixture\ndef device(): return 'cuda'\n"
        "def test_own(device): assert device == 'cuda'\n"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\nvkml_devices = sim:nvidia sim:amd\n")
    assert run_pytest(tmp_path)[0] == {
        "test_a.py::test_lanes[sim:nvidia]": "PASSED",
        "test_a.py::test_lanes[sim:amd]": "FAILED",
        "test_a.py::test_needs[sim:nvidia]": "SKIPPED",
        "test_a.py::test_needs[sim:amd]": "PASSED",
        "test_b.py::test_own": "PASSED",
    }
