"""The tools, which run in the `vkml` program: it keeps time-outs, and survives a crash."""

import json
import os
import subprocess
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import Error, JobWarning, Unsupported
from ._home import home

_SKIPPED = 77


def spell(options: Mapping[str, Any]) -> Iterator[str]:
    """Keywords as flags: `fail_fast=True`, `param={"n": 3}`, `filter=["a", "b"]`."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            yield from (f"{flag}={key}={text_of(item)}" for key, item in value.items())
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={item}" for item in value)
        elif value is True:
            yield flag
        elif value is not None and value is not False:
            yield f"{flag}={getattr(value, 'choice', value)}"


def text_of(value: Any) -> str:
    """A value as -p and -s take it."""
    return value if isinstance(value, str) else json.dumps(value, default=lambda v: v.tolist())


def run(command: str, *operands: str, **options: Any) -> subprocess.CompletedProcess[str]:
    if getattr(options.get("device"), "choice", "") is None:
        del options["device"]
    return subprocess.run(
        [home("vkml"), command, "--json", *spell(options), "--", *operands],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def describe(test: Mapping[str, Any]) -> str:
    """A test's failure as the command line words it."""
    return (f"[{test['case']}] " if test["case"] else "") + str(test.get("message", ""))


def report(command: str, *operands: str, **options: Any) -> dict[str, Any]:
    """What the command prints under --json. Raises unless it succeeds."""
    done = run(command, *operands, **options)
    printed: dict[str, Any] = json.loads(done.stdout or "{}")
    if done.returncode:
        status = "skip" if done.returncode == _SKIPPED else "fail"
        tests = printed.get("tests", printed.get("cases", []))
        causes = [describe(test) for test in tests if test["status"] == status]
        kind = Unsupported if done.returncode == _SKIPPED else Error
        raise kind("\n".join(causes) or done.stderr.strip())
    if done.stderr:
        warnings.warn(done.stderr.strip(), JobWarning, stacklevel=3)
    return printed


def test(*paths: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
    """Runs `vkml test` and returns its report, or raises with each failure.

    The keywords are the command's options: `device="sim:all"`, `check=True`, `filter="T=half"`.
    """
    return report("test", *(os.fspath(path) for path in paths), quiet=True, **options)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest collects it wherever it is imported
