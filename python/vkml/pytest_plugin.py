"""Collects jobs and files of directives as tests, and gives the `device` fixture."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ._command import describe, run
from ._errors import Error, Unsupported

if TYPE_CHECKING:
    from ._device import Device

SUFFIXES = (".json", ".jsonc", ".slang")
_DEVICES = pytest.StashKey[list[str | None]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vkml")
    group.addoption(
        "--vkml-device",
        action="append",
        metavar="NAME",
        help="run jobs and the `device` fixture on this device; may be repeated, or be sim:all",
    )
    group.addoption("--vkml-check", action="store_true", help="run jobs as `vkml test --check`")
    parser.addini("vkml_devices", "the default of --vkml-device", "args")
    parser.addini(
        "vkml_files",
        "globs for the jobs and the files of directives to collect",
        "args",
        [f"{stem}{suffix}" for suffix in SUFFIXES for stem in ("test_*", "*_test")],
    )


def _devices(config: pytest.Config) -> list[str | None]:
    """None stands for the default device."""
    if _DEVICES not in config.stash:
        names: list[str | None] = []
        for name in config.getoption("vkml_device") or config.getini("vkml_devices"):
            names += _simulated() if name == "sim:all" else [name]
        config.stash[_DEVICES] = list(dict.fromkeys(names)) or [None]
    return config.stash[_DEVICES]


def _simulated() -> list[str]:
    listed = json.loads(run("devices", device="sim:all").stdout)
    return [device["name"] for device in listed["devices"]]


# ---- Files as tests


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "JobFile | None":
    globs = parent.config.getini("vkml_files")
    wanted = parent.session.isinitpath(file_path) or any(map(file_path.match, globs))
    if wanted and file_path.suffix in SUFFIXES:
        return JobFile.from_parent(parent, path=file_path)
    return None


class JobFile(pytest.File):
    def collect(self) -> Iterator["Case"]:
        listed = run("test", str(self.path), list=True)
        for test in json.loads(listed.stdout or "{}").get("tests", []):
            for device in _devices(self.config):
                name = (test["case"] or self.path.stem) + (f"[{device}]" if device else "")
                yield Case.from_parent(self, name=name, case=test["case"], device=device)


class Case(pytest.Item):
    """A case of a job or a directive, on one device."""

    def __init__(self, *, case: str, device: str | None, **node: Any) -> None:
        super().__init__(**node)
        self.case, self.device = case, device

    def runtest(self) -> None:
        check = self.config.getoption("vkml_check")
        done = run("test", str(self.path), case=self.case or None, device=self.device, check=check)
        if not done.stdout:
            pytest.fail(done.stderr.strip(), pytrace=False)
        for test in json.loads(done.stdout)["tests"]:
            self.add_report_section("call", "stdout", test.get("output", ""))
            self.add_report_section("call", "stderr", test.get("diagnostics", ""))
            if test["status"] == "fail":
                pytest.fail(describe(test), pytrace=False)
            if test["status"] == "skip":
                pytest.skip(describe(test))
        if done.returncode:
            pytest.fail(done.stderr.strip(), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.name} in {self.path.name}"


# ---- The fixture


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A project with a `device` of its own, as many that use PyTorch have, never gets here."""
    if "vkml_device_name" in metafunc.fixturenames and _devices(metafunc.config) != [None]:
        metafunc.parametrize("vkml_device_name", _devices(metafunc.config))


@pytest.fixture
def vkml_device_name() -> str | None:
    return None


@pytest.fixture
def device(vkml_device_name: str | None) -> Iterator["Device"]:
    """Each device of --vkml-device in turn, which is also the default for the test."""
    from ._device import shared_device, swap_default

    try:
        chosen = shared_device(vkml_device_name)
    except Error as error:
        pytest.fail(str(error), pytrace=False)
    previous = swap_default(chosen)
    yield chosen
    swap_default(previous)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A test that sweeps devices skips those that cannot run it, as `vkml test` does."""
    try:
        return (yield)
    except Unsupported as error:
        if "vkml_device_name" not in getattr(item, "fixturenames", ()):
            raise
        pytest.skip(str(error))
