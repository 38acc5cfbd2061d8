"""Fixtures for the tests that run the real program: VKML_BIN, or else build/vkml.

def test_doubles(vkml):
    vkml.write("double.slang", SOURCE)
    vkml.write("job.json", {"kernel": "double.slang", "threads": 4, ...})
    result = vkml("run", "job.json", code=0)
    assert "pass" in result.out
"""

import json
import os
import re
import signal
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("VKML_BIN", ROOT / "build/vkml")).absolute()

# The system's lavapipe may be too old for a test, which then skips. The pinned one has no excuse.
DEVICE_IS_PINNED = (PROGRAM.resolve().parent / "vulkan/lib/libvulkan_lvp.so").exists()
UNSUPPORTED = 77

# A shell starts a background job with Ctrl-C ignored, which the program under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# What the sanitizers print. A test that expects a failure must not take theirs for it.
SANITIZER_MARKS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", ": runtime error: ")


def with_symbols(report):
    """Names the frames of a sanitizer's report. Left to do so itself, it would read the debug
    information in every run, only to find that the driver's leaks are suppressed."""

    def name(frame):
        found = subprocess.run(
            ["addr2line", "-fpe", *frame.groups()], capture_output=True, text=True
        )
        return f"{found.stdout.strip()} {frame[0]}"

    return re.sub(r"\((/.*)\+(0x[0-9a-f]+)\)", name, report)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        """Standard output, then standard error."""
        return self.out + self.err

    def json(self):
        return json.loads(self.out)


class Vkml:
    """Runs the program in `dir`, a folder of the test's own, with the environment `env`."""

    program = PROGRAM
    root = ROOT

    def __init__(self, folder, cache_dir):
        self.dir = folder
        self.env = {**os.environ, "VKML_CACHE_DIR": str(cache_dir)}
        self.env["ASAN_OPTIONS"] = f"symbolize=0:{os.environ.get('ASAN_OPTIONS', '')}"

    def __call__(self, *args, code=None, env=None, cwd=None, timeout=120, **options):
        """Runs to the end. With `code`, any other exit code fails the test.

        `env` adds variables, or removes those set to None. `options` go to subprocess.run.
        """
        done = subprocess.run(
            **self._launch(args, env, cwd), capture_output=True, timeout=timeout, **options
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        assert not any(mark in result.err for mark in SANITIZER_MARKS), with_symbols(result.err)
        if result.code == UNSUPPORTED and code != UNSUPPORTED and not DEVICE_IS_PINNED:
            pytest.skip(result.text)
        assert code in (None, result.code), f"exit code {result.code}, not {code}:\n{result.text}"
        return result

    def start(self, *args, env=None, cwd=None, **options):
        """Starts the program and returns its Popen, by default with both outputs piped."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(**self._launch(args, env, cwd), **(pipes | options))

    def write(self, name, content):
        """Writes a file and returns its path.

        Bytes go as they are, text dedented, an array as npy, and anything else as JSON.
        """
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, str):
            path.write_bytes(textwrap.dedent(content).encode())
        else:
            path.write_text(json.dumps(content, indent=1, default=lambda value: value.tolist()))
        return path

    def run_job(self, job, *args, **options):
        """Writes `job` as job.json and runs it. Arrays in it become lists."""
        self.write("job.json", job)
        return self("run", "job.json", *args, **options)

    def _launch(self, args, env, cwd):
        variables = self.env | (env or {})
        return {
            "args": [self.program, *map(str, args)],
            "cwd": cwd or self.dir,
            "env": {name: str(value) for name, value in variables.items() if value is not None},
            "encoding": "utf-8",
            "errors": "replace",
        }


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    """The kernel cache that all tests share: VKML_CACHE_DIR, or else a new folder."""
    return Path(os.environ.get("VKML_CACHE_DIR") or tmp_path_factory.mktemp("cache")).absolute()


@pytest.fixture
def vkml(tmp_path, cache_dir):
    return Vkml(tmp_path, cache_dir)


@pytest.fixture(scope="module")
def module_vkml(tmp_path_factory, cache_dir):
    """As `vkml`, with one folder for a whole test file, so that its kernels compile once."""
    return Vkml(tmp_path_factory.mktemp("module"), cache_dir)


@pytest.fixture(scope="session")
def session_vkml(tmp_path_factory, cache_dir):
    return Vkml(tmp_path_factory.mktemp("session"), cache_dir)


@pytest.fixture(scope="session")
def device(session_vkml):
    """What `vkml devices --json` says of the device that the tests run on."""
    devices = session_vkml("devices", "--json", code=0).json()["devices"]
    return next(each for each in devices if os.environ.get("VKML_DEVICE", "") in each["name"])


@pytest.fixture
def layer_posing_as_old(vkml):
    """An environment in which the bundled layer gives the version of Debian 12's."""
    if not DEVICE_IS_PINNED:
        pytest.skip("no validation layer is bundled")
    folder = PROGRAM.resolve().parent / "vulkan/share/vulkan/explicit_layer.d"
    manifest = json.loads((folder / "VkLayer_khronos_validation.json").read_text())
    library = folder / manifest["layer"]["library_path"]
    manifest["layer"] |= {"api_version": "1.3.239", "library_path": str(library)}
    return {"VK_LAYER_PATH": vkml.write("old/layer.json", manifest).parent}
