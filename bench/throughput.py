"""Long loops, large files and large jobs: wall time and peak memory, process start included.

On a software device the sizes are smaller, and only the growth of the figures means anything.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

PROGRAM = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve()
MIB = 1 << 20

KERNELS = """
[shader("compute")] [numthreads(1, 1, 1)]
void advance(uniform uint amount, RWStructuredBuffer<uint> total) { total[0] += amount; }

[shader("compute")] [numthreads(256, 1, 1)]
void copy(uint i: SV_DispatchThreadID, uniform uint n, uniform float4* x, uniform float4* y)
{
    if (i < n)
        y[i] = x[i];
}
"""

NUMPY_SCRIPT = """
import time, numpy as np
start = time.perf_counter()
assert np.array_equal(np.load("x.npy"), np.load("y.npy"))
print(time.perf_counter() - start)
"""

# Linux counts a parent's memory at the fork towards its child's peak, and this script's is large.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(order=True)
class Cost:
    seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:7.3f} s {self.peak_mib:6.0f} MiB"


def python(folder: Path, script: str, *args: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", script, *args], cwd=folder, text=True)
    return [float(word) for word in printed.split()]


def measure(folder: Path, job: dict[str, Any], repeats: int = 3) -> Cost:
    """The median of some runs, after one that fills the caches."""
    (folder / "job.json").write_text(json.dumps(job))
    runs = [
        python(folder, LAUNCHER, str(PROGRAM), "run", "-q", "job.json") for _ in range(repeats + 1)
    ]
    return sorted(Cost(seconds, kib / 1024) for seconds, kib in runs[1:])[repeats // 2]


def advance(amount: int | str) -> dict[str, Any]:
    return {"kernel": "kernels.slang", "entry": "advance", "groups": 1, "args": {"amount": amount}}


def counting_job(steps: list[dict[str, Any]], total: int) -> dict[str, Any]:
    return {"buffers": {"total": [0]}, "steps": steps, "expect": {"total": [total % 2**32]}}


def loops(folder: Path, count: int) -> None:
    print("A loop of dependent dispatches, beside a loop of one:")
    single = measure(folder, counting_job([{"repeat": 1, "steps": [advance(1)]}], 1))
    print(f"  {1:>9,} passes{'':22}{single}")
    for passes, amount in ((count, 1), (count, "i"), (10 * count, 1)):
        total = passes if amount == 1 else passes * (passes - 1) // 2
        loop = {"repeat": passes, "as": "i", "steps": [advance(amount)]}
        cost = measure(folder, counting_job([loop], total), 3 if passes == count else 1)
        each_us = (cost.seconds - single.seconds) / passes * 1e6
        kind = "that read the counter" if amount == "i" else ""
        print(f"  {passes:>9,} passes {kind:21}{cost} {each_us:6.2f} us each")


def copy_job(count: int, x: Any, y: Any) -> dict[str, Any]:
    return {
        "params": {"n": count // 4},
        "kernel": "kernels.slang",
        "entry": "copy",
        "threads": "n",
        "args": {"x": x, "y": {"dtype": "f32", "shape": count}},
        "expect": {"y": y},
    }


def large_file(folder: Path, size_mib: int) -> None:
    values = np.random.default_rng(1).random(size_mib * MIB // 4, dtype=np.float32)
    np.save(folder / "x.npy", values)
    np.save(folder / "y.npy", values)
    cost = measure(folder, copy_job(values.size, {"file": "x.npy"}, {"file": "y.npy"}))
    peer = sorted(python(folder, NUMPY_SCRIPT)[0] for _ in range(3))[1]
    print(f"An npy file of {size_mib} MiB, loaded, copied by a kernel and compared with another:")
    print(f"  vkml run{'':30}{cost}")
    print(f"  NumPy, two loads and array_equal{'':6}{peer:7.3f} s")
    print(f"  vkml takes {cost.seconds / peer:.2f} times NumPy's time")


def large_jobs(folder: Path) -> None:
    print("Large jobs:")
    for count in (100_000, 1_000_000):
        numbers = np.random.default_rng(1).random(count // 2).round(6).tolist()
        cost = measure(folder, copy_job(len(numbers), numbers, numbers))
        print(f"  {count:>9,} inline numbers{'':14}{cost}")
    for count in (1_000, 10_000):
        cost = measure(folder, counting_job([advance(i) for i in range(count)], sum(range(count))))
        print(f"  {count:>9,} steps{'':23}{cost}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "kernels.slang").write_text(KERNELS)
        (folder / "job.json").write_text(
            json.dumps({"requires": "device.software", **counting_job([advance(1)], 1)})
        )
        probe = subprocess.run(
            [PROGRAM, "run", "--json", "job.json"], cwd=folder, capture_output=True, check=False
        )
        software = probe.returncode == 0
        print(f"Device: {json.loads(probe.stdout)['device']}")
        loops(folder, 10_000 if software else 100_000)
        large_file(folder, 128 if software else 1024)
        large_jobs(folder)


if __name__ == "__main__":
    main()
