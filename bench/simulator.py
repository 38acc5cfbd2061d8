"""Times the simulator with every check on, beside Oclgrind with its checks, and weighs its shadow.

Both run a 128x128x128 product in 16x16 shared tiles, on one core. A figure is the CPU time of the
whole process; vkml's kernel comes from its cache, and Oclgrind's start is taken off its own.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from resource import struct_rusage

PROGRAM = str(Path(os.environ.get("VKML_BIN", "build/vkml")).absolute())
SKIP = 77
SIDE = 128
RUNS = 5
LEAST_SPEEDUP = 100
MOST_SHADOW = 16

SLANG = """
groupshared float left[16][16], right[16][16];
[numthreads(16, 16, 1)]
void product(uint2 at: SV_DispatchThreadID, uint2 t: SV_GroupThreadID, uniform uint n,
             StructuredBuffer<float> a, StructuredBuffer<float> b, RWStructuredBuffer<float> c)
{
    float sum = 0;
    for (uint first = 0; first < n; first += 16) {
        left[t.y][t.x] = a[at.y * n + first + t.x];
        right[t.y][t.x] = b[(first + t.y) * n + at.x];
        GroupMemoryBarrierWithGroupSync();
        for (uint k = 0; k < 16; k++) sum += left[t.y][k] * right[k][t.x];
        GroupMemoryBarrierWithGroupSync();
    }
    c[at.y * n + at.x] = sum;
}

// The worst case for the shadow: each element has a store and two readers.
[numthreads(256, 1, 1)]
void shadow<T : __BuiltinIntegerType>(uint i: SV_DispatchThreadID, RWStructuredBuffer<T> x)
{
    x[i] = T(1);
    AllMemoryBarrierWithGroupSync();
    if (x[i] != x[i ^ 64]) x[i] = T(0);
}
"""

OPENCL = """
kernel void product(uint n, global const float *a, global const float *b, global float *c)
{
    local float left[16][16], right[16][16];
    uint x = get_global_id(0), y = get_global_id(1), tx = get_local_id(0), ty = get_local_id(1);
    float sum = 0;
    for (uint first = 0; first < n; first += 16) {
        left[ty][tx] = a[y * n + first + tx];
        right[ty][tx] = b[(first + ty) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[y * n + x] = sum;
}
"""


def usage(folder: Path, *command: str) -> struct_rusage:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return used


def seconds(used: struct_rusage) -> float:
    return used.ru_utime + used.ru_stime


def simulate(folder: Path, job: dict[str, object], *options: str) -> struct_rusage:
    (folder / "job.json").write_text(json.dumps({"kernel": "k.slang"} | job))
    return usage(folder, PROGRAM, "run", "-q", "job.json", "--device", "sim:nvidia", *options)


def time_vkml(folder: Path, *options: str) -> float:
    matrix = {"shape": [SIDE, SIDE]}
    job: dict[str, object] = {
        "entry": "product",
        "threads": [SIDE, SIDE],
        "args": {"n": SIDE, "a": matrix | {"fill": 1}, "b": matrix | {"fill": 2}, "c": matrix},
        "expect": {"c": {"fill": 2 * SIDE}},
    }
    return min(seconds(simulate(folder, job, *options)) for _ in range(RUNS))


def time_oclgrind(folder: Path, side: int, *options: str) -> float:
    buffers = "".join(f"<size={4 * side * side} float fill={fill}>\n" for fill in (1, 2, 0))
    (folder / "k.sim").write_text(
        f"k.cl\nproduct\n{side} {side} 1\n16 16 1\n<size=4 uint> {side}\n{buffers}"
    )
    return seconds(usage(folder, "oclgrind-kernel", "--num-threads", "1", *options, "k.sim"))


def weigh_shadow(folder: Path, scalar: str, size: int) -> float:
    """What --check adds to the peak memory, for each byte that a larger dispatch touches more."""

    def added_bytes(count: int) -> int:
        job: dict[str, object] = {
            "entry": "shadow",
            "specialize": {"T": scalar},
            "threads": count,
            "args": {"x": {"shape": count, "fill": 0}},
            "expect": {"x": {"fill": 1}},
        }
        checked, plain = (
            min(simulate(folder, job, *options).ru_maxrss for _ in range(2))
            for options in (["--check"], [])
        )
        return 1024 * (checked - plain)

    count = 1 << 22
    return (added_bytes(2 * count) - added_bytes(count)) / (count * size)


def judge(text: str, met: bool) -> bool:
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def main() -> int:
    if not shutil.which("oclgrind-kernel"):
        print("simulator: skipped, as it needs Oclgrind (the package 'oclgrind')")
        return SKIP
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "k.slang").write_text(SLANG)
        (folder / "k.cl").write_text(OPENCL)
        start = time_oclgrind(folder, 16)
        speedup = 0.0
        for label, own, theirs in [
            ("plain", [], []),
            ("checked", ["--check"], ["--data-races", "--uninitialized"]),
        ]:
            ours, peer = time_vkml(folder, *own), time_oclgrind(folder, SIDE, *theirs) - start
            speedup = peer / ours
            print(f"{label:8} vkml {ours:6.3f} s   Oclgrind {peer:6.2f} s   {speedup:4.0f} times")
        met = judge(f"at least {LEAST_SPEEDUP} times as fast, checked", speedup >= LEAST_SPEEDUP)
        for scalar, size in [("uint", 4), ("uint16_t", 2), ("uint8_t", 1)]:
            ratio = weigh_shadow(folder, scalar, size)
            text = f"shadow of {scalar}: {ratio:.1f} bytes for each, of {MOST_SHADOW} allowed"
            met &= judge(text, ratio <= MOST_SHADOW)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
