"""Runs the C test programs that lie beside VKML_BIN: the unit tests, and the fuzzers' corpora."""

import os
import platform
import re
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


def test_needs_no_glibc_later_than_the_manual_says():
    def version(text):
        return tuple(map(int, text.split(".")))

    if version(platform.libc_ver()[1]) >= (2, 38):
        pytest.skip("this glibc has new versions of strtol and fmod, which any program then needs")
    floor = re.search(r"glibc (\d+\.\d+) or later", (ROOT / "docs/install.md").read_text())[1]
    binaries = [HOME / "vkml", *HOME.glob("*.so*"), *HOME.glob("slang/*.so*")]
    symbols = subprocess.check_output(["objdump", "--dynamic-syms", *binaries], text=True)
    needed = re.findall(r"GLIBC_([\d.]+)\)? +(\w+)", symbols)
    assert needed
    assert [symbol for since, symbol in needed if version(since) > version(floor)] == []


def test_host_with_a_decimal_comma(tmp_path, monkeypatch):
    """The locale is made here, since a system need have none but C."""
    codes = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "map").write_text(f"<code_set_name> ASCII\nCHARMAP\n{codes}END CHARMAP\n")
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    command = ["localedef", "--force", "--quiet", "--charmap", tmp_path / "map", tmp_path / "comma"]
    subprocess.run(command, input=numeric, text=True)  # which complains of the other categories
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    run("unit-host", "comma")
