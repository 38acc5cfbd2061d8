"""Times `vkml test` on Slang's own tests with cold and warm caches, and follows workers' memory.

SUITE names the tests folder of a Slang checkout. A cold run starts with neither vkml's cache of
kernels nor the driver's cache of machine code.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ.get("VKML_BIN", "build/vkml")).absolute()
SKIP = 77
WARM_RUNS = 3
PARTS = 5
LEAST_SHARE = 0.85
LEAST_SPEEDUP = 10


def run(folder: Path, caches: str, *options: str) -> Any:
    names = ("VKML_CACHE_DIR", "XDG_CACHE_HOME", "MESA_SHADER_CACHE_DIR")
    env = os.environ | dict.fromkeys((*names, "__GL_SHADER_DISK_CACHE_PATH"), caches)
    command = [str(PROGRAM), "test", str(folder), "--json", "-q", *options]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def describe(label: str, report: Any) -> str:
    slang, driver, whole = (report[f"{part}_seconds"] for part in ("slang", "driver", "worker"))
    return (
        f"{label:6}{report['seconds']:8.2f} s   workers {whole:.2f} s: "
        f"{slang / whole:.1%} in Slang, {driver / whole:.1%} in the driver   "
        f"{report['passed']} passed, {report['failed']} failed"
    )


def judge(text: str, met: bool) -> bool:
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def time_autodiff(suite: Path) -> bool:
    with tempfile.TemporaryDirectory() as caches:
        cold = run(suite / "autodiff", caches)
        runs = [run(suite / "autodiff", caches) for _ in range(WARM_RUNS)]
    warm = sorted(runs, key=lambda report: float(report["seconds"]))[WARM_RUNS // 2]
    print(f"tests/autodiff on {cold['device']}", describe("cold", cold), sep="\n")
    print(describe("warm", warm))
    share = (cold["slang_seconds"] + cold["driver_seconds"]) / cold["worker_seconds"]
    speedup = cold["seconds"] / warm["seconds"]
    verdicts = [
        judge(
            f"cold, {share:.1%} in Slang and the driver, of {LEAST_SHARE:.0%}", share >= LEAST_SHARE
        ),
        judge(f"warm, {speedup:.1f} times as fast, of {LEAST_SPEEDUP}", speedup >= LEAST_SPEEDUP),
        judge("the same verdicts both ways", cold["passed"] == warm["passed"] > 0),
    ]
    return all(verdicts)


def follow_memory(suite: Path) -> bool:
    """A worker's peak only rises while it lives, so a leak shows as a median that climbs."""
    with tempfile.TemporaryDirectory() as caches:
        report = run(suite, caches, "--timeout", "60")
    peaks = [test["peak_bytes"] / 2**20 for test in report["tests"] if test["status"] == "pass"]
    parts = [peaks[len(peaks) * i // PARTS : len(peaks) * (i + 1) // PARTS] for i in range(PARTS)]
    medians = [statistics.median(part) for part in parts]
    print(
        f"\nAll tests, by {len(report['workers'])} workers in turn",
        describe("cold", report),
        sep="\n",
    )
    print(f"A worker's peak memory in MiB, over each 1/{PARTS} of the tests")
    print("median ", *(f"{median:6.0f}" for median in medians))
    print("largest", *(f"{max(part):6.0f}" for part in parts))
    growth = medians[-1] / medians[0]
    return judge(f"flat, with the last part at {growth:.2f} times the first", growth <= 1.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", type=Path, default=os.environ.get("SUITE"))
    parser.add_argument("--only", choices=("time", "memory"), help="memory takes many minutes")
    options = parser.parse_args()
    if not options.suite:
        print("slang_tests: skipped, as SUITE does not name the tests folder of a Slang checkout")
        return SKIP
    suite = options.suite / "tests" if (options.suite / "tests").is_dir() else options.suite
    fast = options.only == "memory" or time_autodiff(suite)
    flat = options.only == "time" or follow_memory(suite)
    return 0 if fast and flat else 1


if __name__ == "__main__":
    sys.exit(main())
