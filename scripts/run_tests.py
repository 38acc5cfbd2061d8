"""Runs the passes of `make test` over programs that make has built, and adds up their results."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ElementTree
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

SUITES = ("tests/test_programs.py", "tests/test_lint_includes.py", "tests/cli")
# Those test Slang code. The C that they use is sanitized when "jobs-asan" runs the library.
NO_LIBRARY = "--ignore-glob=*/test_library_*"
# A kernel's path is part of its key in the cache, so the library is named as its callers in the
# suites name it: by the folder of the program.
JOBS = ("testdata", "{home}/kernels")
LIBRARY_EXAMPLES = sorted(Path("kernels/examples").glob("*.json"))
# Slang 2026.5.2 crashes on the matmul's cooperative kernel.
OLDER_SLANG_JOBS = (
    "testdata",
    "kernels/gradients",
    *(f"kernels/{p.name}" for p in LIBRARY_EXAMPLES if p.stem not in ("matmul", "tolerance")),
)

# What another compiler, or other Vulkan packages, could break, in under a minute.
BRIEF_SUITES = tuple(f"tests/cli/test_{name}.py" for name in ("devices", "drivers", "check"))

ARM_ROOT = str(Path(".deps/arm64").absolute())

# Some tests count on lavapipe's subgroups and matrices, and some would hang a GPU.
DEVICE = {"VKML_DEVICE": "llvmpipe"}

SANITIZER_OPTIONS = {
    # vkml itself reports a kernel's wild pointer and a refused allocation; tests provoke both.
    # The default quarantine of 256 MB would pass for growth in the tests of memory.
    "ASAN_OPTIONS": "handle_segv=0:handle_sigbus=0:allocator_may_return_null=1:exitcode=99"
    ":quarantine_size_mb=16",
    "UBSAN_OPTIONS": "print_stacktrace=1:exitcode=99",
    "LSAN_OPTIONS": f"suppressions='{Path('tests/leaks.supp').resolve()}':print_suppressions=0",
}


@dataclass
class Pass:
    runner: str  # "pytest", or "vkml" for `vkml test`
    paths: tuple[str, ...]
    home: str = "."
    env: dict[str, str] = field(default_factory=dict)
    emulator: tuple[str, ...] = ()


# The kernel cache starts empty. Each program compiles for itself, so the sanitizers see the
# compiler at work; the passes of one program share its kernels, and all share the driver's cache.
PASSES = {
    "suites": Pass("pytest", SUITES),
    "python": Pass("pytest", ("tests/python",)),
    "suites-asan": Pass("pytest", (*SUITES, NO_LIBRARY), "asan", SANITIZER_OPTIONS),
    "jobs": Pass("vkml", JOBS),
    "jobs-asan": Pass("vkml", JOBS, "asan", SANITIZER_OPTIONS),
    "jobs-validated": Pass("vkml", JOBS, env={"VKML_VALIDATE": "1"}),
    "jobs-older-slang": Pass("vkml", OLDER_SLANG_JOBS),
    "suites-brief": Pass("pytest", BRIEF_SUITES),
    "jobs-brief": Pass("vkml", ("testdata",)),
    "jobs-arm": Pass(
        "vkml",
        ("testdata",),
        env={"XDG_DATA_DIRS": f"{ARM_ROOT}/usr/share"},
        emulator=("qemu-aarch64", "-L", ARM_ROOT),
    ),
    "models": Pass("pytest", ("tests/models",)),
    "package": Pass("pytest", ("tests/test_package.py", "tests/test_wheel.py")),
}
DEFAULT_PASSES = ["suites", "python", "jobs", "jobs-validated"]


def read_report(report: Path) -> Counter[str]:
    """Counts the cases in a JUnit file by outcome."""
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in marks else "passed"] += 1
    return counts


def run_pass(test_pass: Pass, build: Path, scratch: Path, report: Path) -> Counter[str]:
    program = build / test_pass.home / "vkml"
    if test_pass.runner == "pytest":
        command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses=8"]
        command += [f"--basetemp={scratch / 'work'}", f"--junitxml={report}"]
    else:
        command = [*test_pass.emulator, str(program), "test", "-q", "--junit", str(report)]
    env = {"VKML_BIN": str(program), "VKML_CACHE_DIR": str(scratch / "cache"), **test_pass.env}

    report.unlink(missing_ok=True)
    paths = [path.format(home=program.parent.resolve()) for path in test_pass.paths]
    code = subprocess.call([*command, *paths], env={**os.environ, **DEVICE, **env})
    counts = read_report(report) if report.exists() else Counter()
    # A pass that broke down, or that checked nothing, is a failure though no case says so.
    if not counts["failed"] and (code != 0 or not counts["passed"]):
        counts["failed"] = 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds vkml")
    parser.add_argument("passes", nargs="*", default=DEFAULT_PASSES, help=", ".join(PASSES))
    args = parser.parse_args()
    if unknown := [name for name in args.passes if name not in PASSES]:
        parser.error(f"no pass is named '{unknown[0]}'; there are: {', '.join(PASSES)}")

    build = args.build.absolute()
    reports = build / "reports"
    reports.mkdir(exist_ok=True)
    total: Counter[str] = Counter()
    table = [f"\n{'pass':16}{'passed':>8}{'failed':>8}{'skipped':>8}{'seconds':>8}"]
    with tempfile.TemporaryDirectory(prefix="vkml-") as scratch:
        for name in args.passes:
            print(f"\n==== {name}", flush=True)
            start = time.monotonic()
            counts = run_pass(PASSES[name], build, Path(scratch), reports / f"{name}.xml")
            total += counts
            cells = "".join(f"{counts[outcome]:8}" for outcome in ("passed", "failed", "skipped"))
            table.append(f"{name:16}{cells}{time.monotonic() - start:8.0f}")

    print(*table, f"\n{total['passed']} passed, {total['failed']} failed", sep="\n")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
