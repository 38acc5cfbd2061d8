"""A small job on lavapipe: the time from starting the program, or saving a file, to its verdict.

The rivals take turns, so that a change in the machine's load falls on all of them alike.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

PROGRAM = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve()

KERNEL = """
[shader("compute")]
[numthreads(64, 1, 1)]
void saxpy(uint i: SV_DispatchThreadID, uniform float a, StructuredBuffer<float> x,
           RWStructuredBuffer<float> y)
{
    if (i < %d)
        y[i] += a * x[i];
}
"""

JOB = {
    "kernel": "saxpy.slang",
    "threads": 4,
    "args": {"a": 2, "x": [1, 2, 3, 4], "y": [10, 10, 10, 10]},
    "expect": {"y": [12, 14, 16, 18]},
}

SLANGPY_SCRIPT = """
import numpy as np
import slangpy as spy

device = spy.Device(type=spy.DeviceType.vulkan, compiler_options={"include_paths": ["."]},
                    module_cache_path=f"{CACHE}/modules", shader_cache_path=f"{CACHE}/shaders")
kernel = device.create_compute_kernel(device.load_program("saxpy.slang", ["saxpy"]))
usage = spy.BufferUsage.shader_resource | spy.BufferUsage.unordered_access
x, y = (device.create_buffer(usage=usage, data=np.array(values, np.float32))
        for values in ([1, 2, 3, 4], [10, 10, 10, 10]))
kernel.dispatch(thread_count=[4, 1, 1], a=2.0, x=x, y=y)
assert y.to_numpy().view(np.float32).tolist() == [12, 14, 16, 18]
"""

Timer = Callable[[], float]


class Workshop:
    """A folder with the job, and caches of its own for vkml, SlangPy and the driver."""

    def __init__(self, folder: Path, driver: Path) -> None:
        self.folder = folder
        self.edits = 0
        self.env = os.environ | {
            "VK_DRIVER_FILES": str(driver),
            "VKML_DEVICE": "0",
            "VKML_CACHE_DIR": str(folder / "cache/vkml"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        folder.mkdir()
        (folder / "saxpy.json").write_text(json.dumps(JOB))
        (folder / "saxpy.py").write_text(f"CACHE = {str(folder / 'cache')!r}{SLANGPY_SCRIPT}")
        self.edit()

    def edit(self) -> None:
        """Saves a kernel with code that no cache has seen. The job still passes."""
        self.edits += 1
        (self.folder / "saxpy.slang").write_text(KERNEL % (3 + self.edits))

    def time(self, command: Sequence[str | Path], **variables: str) -> float:
        start = time.perf_counter()
        subprocess.run(
            command, cwd=self.folder, env=self.env | variables, check=True, capture_output=True
        )
        return time.perf_counter() - start

    def time_run(self) -> float:
        return self.time([PROGRAM, "run", "saxpy.json"])

    def time_cold_run(self) -> float:
        self.edit()
        return self.time_run()


def medians(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for timer in timers.values():
        timer()
    for _ in range(rounds):
        for name, timer in timers.items():
            samples[name].append(timer())
    for name, seconds in samples.items():
        low, middle, high = (1e3 * value for value in statistics.quantiles(seconds))
        print(f"  {name:36}{middle:8.1f} ms   (quartiles {low:.1f} to {high:.1f})")
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def judge(claim: str, ratio: float, met: bool, target: str) -> None:
    print(f"  {claim}: {ratio:.2f} (target: {target}{'' if met else '; MISSED'})")


def beside_bare_device(shop: Workshop, rounds: int) -> None:
    print("A warm run, beside a C program that only opens the device")
    bare = [PROGRAM.with_name("bench-open_device")]
    timers: dict[str, Timer] = {"vkml run": shop.time_run, "bare": lambda: shop.time(bare)}
    seconds = medians(timers, rounds)
    ratio = seconds["vkml run"] / seconds["bare"]
    judge("vkml / bare", ratio, ratio <= 1.3, "at most 1.3")


def beside_slangpy(shop: Workshop, rounds: int) -> None:
    print("A warm run, beside the same work as a SlangPy script with its caches on")
    if not importlib.util.find_spec("slangpy"):
        print("  skipped: slangpy is not installed")
        return
    loader = str(PROGRAM.parent / "vulkan/lib")
    timers: dict[str, Timer] = {
        "vkml run": shop.time_run,
        "SlangPy": lambda: shop.time([sys.executable, "saxpy.py"], LD_LIBRARY_PATH=loader),
    }
    seconds = medians(timers, rounds)
    ratio = seconds["SlangPy"] / seconds["vkml run"]
    judge("SlangPy / vkml", ratio, ratio >= 10, "at least 10")


def watch_beside_cold_run(watched: Workshop, cold: Workshop, rounds: int) -> None:
    print("From saving a kernel to its verdict under --watch, beside a run that must compile it")
    with subprocess.Popen(
        [PROGRAM, "run", "saxpy.json", "--watch"],
        cwd=watched.folder,
        env=watched.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as watcher:

        def read_until(start: str) -> None:
            for line in watcher.stdout or ():
                if line.startswith(start):
                    return
                if line.startswith("watching"):
                    break
            raise RuntimeError(f"--watch did not print '{start}'")

        def time_save() -> float:
            start = time.perf_counter()
            watched.edit()
            read_until("pass")
            seconds = time.perf_counter() - start
            read_until("watching")
            return seconds

        try:
            read_until("watching")
            seconds = medians({"--watch": time_save, "cold run": cold.time_cold_run}, rounds)
        finally:
            watcher.terminate()
    ratio = seconds["--watch"] / seconds["cold run"]
    judge("watch / cold", ratio, ratio <= 1 / 3, "at most 0.33")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21, help="of each comparison")
    rounds = parser.parse_args().rounds
    homes = (PROGRAM.parent / "vulkan", Path("/usr"))
    drivers = [path for home in homes for path in home.glob("share/vulkan/icd.d/lvp_icd*.json")]
    if not drivers:
        print("latency: skipped, since lavapipe is not installed")
        return 77
    with tempfile.TemporaryDirectory(prefix="vkml-") as scratch:
        warm, watched, cold = (Workshop(Path(scratch, name), drivers[0]) for name in "abc")
        beside_bare_device(warm, 5 * rounds)
        beside_slangpy(warm, rounds)
        watch_beside_cold_run(watched, cold, rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
