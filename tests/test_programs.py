"""Runs the C test programs that lie beside VKML_BIN: the unit tests, and the fuzzers' corpora."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("VKML_BIN", ROOT / "build/vkml")).absolute().parent


def names(pattern):
    return sorted(path.stem for path in ROOT.glob(pattern))


def run(program, *args):
    done = subprocess.run(
        [HOME / program, *args], cwd=ROOT, capture_output=True, errors="replace", timeout=300
    )
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    if done.returncode != 0:
        pytest.fail(f"exit code {done.returncode}\n{done.stdout}{done.stderr}", pytrace=False)


@pytest.mark.parametrize("name", names("tests/unit/*.c") + names("tests/unit/*.cpp"))
def test_unit(name):
    run(f"unit-{name}")


@pytest.mark.parametrize("name", names("tests/fuzz/*.c"))
def test_corpus(name):
    inputs = sorted(ROOT.glob(f"tests/fuzz/corpus/{name}/*"))
    assert inputs, f"tests/fuzz/corpus/{name}/ holds no seed"
    run(f"replay-{name}", *inputs)
