"""The Python package beside SlangPy, on lavapipe: the first result, and a warm call.

Each sample is a process of its own, and the rivals take turns. Both have their caches on and warm,
and NumPy is loaded before the clock starts. A call takes NumPy arrays, and reads its result back.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HOME = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve().parent
PACKAGE = Path(__file__).resolve().parents[1] / "python"

SOURCE = """
float axpy(float a, float x, float y) { return a * x + y; }

[shader("compute")]
[numthreads(64, 1, 1)]
void saxpy(uint i: SV_DispatchThreadID, uniform float a, StructuredBuffer<float> x,
           RWStructuredBuffer<float> y)
{
    y[i] += a * x[i];
}
"""

SLANGPY_DEVICE = """
import slangpy as spy
device = spy.Device(type=spy.DeviceType.vulkan,
                    compiler_options={"include_paths": [".", spy.SHADER_PATH]},
                    module_cache_path=f"{CACHE}/modules", shader_cache_path=f"{CACHE}/shaders")
"""

# For each kind of work and each rival, a program that defines call(x, y), which gives 2 x + y.
RIVALS = {
    "kernel": {
        "vkml": """
import vkml
saxpy = vkml.kernel("saxpy.slang")
def call(x, y):
    saxpy(threads=len(x), a=2.0, x=x, y=y)
    return y
""",
        "SlangPy": SLANGPY_DEVICE
        + """
saxpy = device.create_compute_kernel(device.load_program("saxpy.slang", ["saxpy"]))
usage = spy.BufferUsage.shader_resource | spy.BufferUsage.unordered_access
xs, ys = (device.create_buffer(size=4 * SIZE, usage=usage) for _ in "xy")
def call(x, y):
    xs.copy_from_numpy(x)
    ys.copy_from_numpy(y)
    saxpy.dispatch(thread_count=[len(x), 1, 1], a=2.0, x=xs, y=ys)
    return ys.to_numpy().view(np.float32)
""",
    },
    "function": {
        "vkml": """
import vkml
axpy = vkml.function("saxpy.slang", "axpy")
def call(x, y):
    return axpy(2.0, x, y)
""",
        "SlangPy": SLANGPY_DEVICE
        + """
axpy = spy.Module.load_from_file(device, "saxpy.slang").axpy
def call(x, y):
    return axpy(2.0, x, y, _result="numpy")
""",
    },
}

TIMER = """
import os, sys, time
import numpy as np
SIZE, CACHE = 1024, os.environ["XDG_CACHE_HOME"]
x = np.arange(SIZE, dtype=np.float32)
def time_call(start):
    result = call(x, np.ones(SIZE, np.float32))
    seconds = time.perf_counter() - start
    assert (result == 2 * x + 1).all()
    return seconds
start = time.perf_counter()
exec(sys.argv[1])
print(time_call(start), np.median([time_call(time.perf_counter()) for _ in range(300)]))
"""

# What each figure is, its unit, and how many times as fast as SlangPy vkml is meant to be.
FIGURES = [("import to first result", "ms", 1e3, 5), ("warm call", "µs", 1e6, 1)]


def sample(program: str, folder: Path, driver: Path) -> list[float]:
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(PACKAGE), *sys.path]),
        "VKML_HOME": str(HOME),
        "VKML_DEVICE": "0",
        "VK_DRIVER_FILES": str(driver),
        "LD_LIBRARY_PATH": str(HOME / "vulkan/lib"),
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    command = [sys.executable, "-c", TIMER, program]
    printed = subprocess.check_output(command, cwd=folder, env=env, text=True)
    return [float(word) for word in printed.split()[-len(FIGURES) :]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11, help="of each comparison")
    rounds = parser.parse_args().rounds
    homes = (HOME / "vulkan", Path("/usr"))
    drivers = [path for home in homes for path in home.glob("share/vulkan/icd.d/lvp_icd*.json")]
    if not drivers or not importlib.util.find_spec("slangpy"):
        print("python_calls: skipped, since it needs lavapipe and slangpy")
        return 77
    with tempfile.TemporaryDirectory(prefix="vkml-") as scratch:
        folder = Path(scratch)
        (folder / "saxpy.slang").write_text(SOURCE)
        for work, programs in RIVALS.items():
            samples = [
                {name: sample(program, folder, drivers[0]) for name, program in programs.items()}
                for _ in range(1 + rounds)
            ][1:]
            for i, (figure, unit, scale, target) in enumerate(FIGURES):
                own, peer = (
                    scale * statistics.median(each[name][i] for each in samples)
                    for name in programs
                )
                print(
                    f"{work + ', ' + figure:34} vkml {own:7.1f} {unit}, SlangPy {peer:7.1f} {unit}:"
                    f" {peer / own:.1f} times as fast"
                    f" (target: {target}{'' if peer / own >= target else '; MISSED'})"
                )
    return 0


if __name__ == "__main__":
    sys.exit(main())
