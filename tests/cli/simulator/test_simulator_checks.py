"""What the simulator finds under --check. Each kernel has its fault only if `fault` is set, and
must draw no finding without it."""

import re

import numpy as np
import pytest

THREADS, GROUPS = 64, 3
KERNEL = """
    using namespace linalg;
    typealias Tile<let USE : CoopMatMatrixUse> = CoopMat<half, MemoryScope.Subgroup, 16, 16, USE>;
    typealias Sums = CoopMat<float, MemoryScope.Subgroup, 16, 16,
        CoopMatMatrixUse.MatrixAccumulator>;
    static const let ROWS = CoopMatMatrixLayout.RowMajor;
    struct Pair { uint used, padding; };
    struct Bits { uint low : 3; uint high : 29; };
    groupshared uint tile[64], grid[8][8];
    groupshared half halves[512];
    groupshared float floats[512];
    void sync() { GroupMemoryBarrierWithGroupSync(); }
    [numthreads(64, 1, 1)]
    void main(uint t: SV_GroupIndex, uint i: SV_DispatchThreadID, uint g: SV_GroupID,
        uniform uint which, uniform bool fault,
              uniform uint* p, uniform uint* q, StructuredBuffer<uint> x,
                  RWStructuredBuffer<uint> y,
              RWStructuredBuffer<uint> data, RWStructuredBuffer<Atomic<uint>> flags)
    {
        uint r = 0;
        switch (which) {
        CASES
        }
        y[i] = r;
    }
"""

RACES = {
    "no barrier": (
        "tile[t] = t; if (!fault) sync(); r = tile[t ^ 32];",
        r"race on 'tile\[32\]', within a group\n.*read at k.slang:\d+.*thread \(0, 0, 0\)\n"
        r".*written at k.slang:\d+.*thread \(32, 0, 0\)",
    ),
    "no subgroup barrier": (
        "tile[t] = t; if (!fault) GroupMemoryBarrierWithWaveSync(); r = tile[t ^ 1];",
        r"race on 'tile\[1\]', within a subgroup",
    ),
    "a subgroup barrier for a group": (
        "tile[t] = t; GroupMemoryBarrierWithWaveSync(); r = tile[t ^ (fault ? 32 : 31)];",
        "within a group",
    ),
    "a subgroup barrier that some lanes skip": (
        """tile[t] = t; if (t % 4 < 2) { GroupMemoryBarrierWithWaveSync();
           r = tile[t ^ (fault ? 2 : 1)]; }""",
        "within a subgroup",
    ),
    "overwritten while others read": (
        """if (t == 63) tile[0] = 1; sync(); r = tile[0]; if (!fault) sync();
           if (t == 63) tile[0] = 2;""",
        r"race on 'tile\[0\]'",
    ),
    "only an early subgroup still reads": (
        """tile[t] = t; sync(); if (t == 0 || t >= 32) r = tile[5];
           if (fault) GroupMemoryBarrierWithWaveSync(); else sync(); if (t == 40) tile[5] = 0;""",
        r"race on 'tile\[5\]', within a group",
    ),
    "different values": ("data[0] = fault ? g : 7; r = data[0];", r"'data\[0\]', between groups"),
    "a reader that did not store": (
        "if (t == 0) tile[0] = 0; sync(); if (t < 2) tile[0] = 1; if (fault || t < 2) r = tile[0];",
        r"race on 'tile\[0\]'",
    ),
    "neighbouring halves": (
        "halves[fault ? t / 2 : t] = half(t); sync(); r = uint(halves[0]);",
        r"race on 'halves\[0\]'",
    ),
    "bytes of a word": (
        "((uint8_t*)p)[i] = uint8_t(i + 1); r = fault ? p[i / 4] : ((uint8_t*)p)[i];",
        r"race on 'p\[0\]'",
    ),
    "bytes that are stored again and again": (
        """uint8_t* own = (uint8_t*)p + 256 * g;
           for (uint k = 1; k < 99; k++) {
               if (k == 50 || t % 4 == k % 4) own[k * 37 % 4 * 64 + t] = uint8_t(k);
               if (k < 50 || !fault) AllMemoryBarrierWithGroupSync();
           }
           r = own[128 + (t + 3) % 64];""",
        r"written at .*thread \(3, 0, 0\)\n.*read at .*thread \(0, 0, 0\)",
    ),
    "a barrier for the wrong memory": (
        """data[i] = t + 1; if (fault) sync(); else AllMemoryBarrierWithGroupSync();
           r = data[i ^ 33];""",
        "does not order this kind of memory",
    ),
    "a counter that one group clears": (
        """if (fault && i == 0) data[0] = 5; AllMemoryBarrierWithGroupSync();
           InterlockedAdd(data[0], 1);""",
        r"between groups\n.*written.*\n.*updated atomically",
    ),
    "a sum that is read too early": (
        """if (t == 0) tile[0] = 0; sync(); InterlockedAdd(tile[0], 1); if (!fault) sync();
           r = tile[0];""",
        "updated atomically",
    ),
    "look-back without a release": (
        """if (t == 0) {
               if (g > 0) { while (flags[g - 1].load(MemoryOrder.Acquire) == 0) {} r =
                   data[g - 1]; }
               if (g > 1) r += data[g - 2];
               data[g] = r + 1;
               if (fault) flags[g].store(1); else flags[g].store(1, MemoryOrder.Release);
           }""",
        r"race on 'data\[0\]', between groups",
    ),
    "look-back without a fence": (
        """if (t == 0) {
               while (g > 0 && flags[g - 1].load() == 0) {}
               if (!fault) DeviceMemoryBarrier();
               if (g > 0) r = data[g - 1];
               data[g] = r + 1; DeviceMemoryBarrier(); flags[g].exchange(1);
           }""",
        r"race on 'data\[0\]', between groups",
    ),
    "the last group sums": (
        """data[i] = i + 1; if (!fault) DeviceMemoryBarrier(); sync();
           if (t == 0) tile[0] = flags[0].add(1); AllMemoryBarrierWithGroupSync();
           if (tile[0] == 2) r = data[t] + data[64 + t];""",
        "between groups",
    ),
    "a barrier of all groups": (
        """data[i] = i + 1; AllMemoryBarrierWithGroupSync();
           if (t == 0) { flags[0].add(1); while (flags[0].load() < (fault ? 1 : 3)) {} }
           AllMemoryBarrierWithGroupSync(); r = data[(i + 64) % 192];""",
        "between groups",
    ),
    "a matrix that is loaded too early": (
        """for (uint k = t; k < 512; k += 64) halves[k] = 1; if (!fault) sync();
           r = uint(Tile<CoopMatMatrixUse.MatrixA>.Load<ROWS>(halves, 0, 16)[0]);""",
        "race on 'halves",
    ),
}

BOUNDS = {
    "shared": (
        "tile[t + uint(fault)] = 1; sync(); r = tile[1];",
        r"writes 'tile' out of bounds: index 64 of 64",
    ),
    "a row of shared": (
        "grid[t / 8][t % 8 + uint(fault && t == 15)] = 1; sync(); r = grid[0][t % 8];",
        r"grid\[1\]\[8\]",
    ),
    "local": (
        "uint own[4] = {1, 2, 3, 4}; own[t % 4] = t; r = own[t % (fault ? 5 : 4)];",
        r"reads 'own' out of bounds: index 4 of 4.*\n.*thread \(4, 0, 0\)",
    ),
    "below zero": ("r = x[int(i) - int(fault)];", r"reads 'x' out of bounds.*x\[-1\]"),
    "an offset that wraps": ("r = x[fault ? 1 << 30 : 0];", r"x\[1073741824\]"),
    "into the next slice": (
        "r = p[i + uint(fault)] + q[0];",
        r"reads 'both' out of bounds.*p\[192\]",
    ),
    "a pointer that is carried": (
        "uint* at = q + 192; for (uint k = 0; k < 192 + uint(fault); k++) r += *--at;",
        r"reads 'both' out of bounds: at byte -4 .*both\[191\]",
    ),
    "an address that is not aligned": (
        "r = loadAligned<16>((uint4*)(p + (fault ? 2 : 4))).y;",
        "reads 'both' at byte 8, whose address is no multiple of the 16",
    ),
    "an atomic": ("flags[fault ? 9 : 0].add(1);", "updates 'flags' out of bounds"),
}

UNDEFINED = {
    "a branch": (
        "if (!fault || t != 9) tile[t] = 1; if (tile[t] > 5) data[i] = 1;",
        r"branches on 'tile\[9\]', which nothing wrote",
    ),
    "an index": (
        "uint own[2]; own[0] = 1; r = x[own[uint(fault)] % 4];",
        r"takes an index from 'own\[1\]', which nothing wrote",
    ),
    "padding": (
        """Pair pairs[2]; pairs[t % 2].used = t; Pair a = pairs[t % 2];
           r = fault ? a.padding : a.used;""",
        "nothing wrote",
    ),
    "a value that is not selected": (
        "if (t < 9) tile[t] = t; r = select(t < 9 + uint(fault), tile[t], 0u);",
        r"'tile\[9\]', which nothing wrote",
    ),
    "part of a vector": (
        "floats[2 * t] = 1; float2 v = sin(float2(floats[2 * t], floats[2 * t + 1]));"
        "r = asuint(v[uint(fault)]);",
        "nothing wrote",
    ),
    "half a word": (
        "halves[2 * t] = 1; uint w = bit_cast<uint>(half2(halves[2 * t], halves[2 * t + 1]));"
        "r = fault ? w >> 16 : w & 0xFFFF;",
        "nothing wrote",
    ),
    "a bit field": (
        "Bits bits[2]; bits[t % 2].low = t; r = fault ? bits[t % 2].high : bits[t % 2].low;",
        "nothing wrote",
    ),
    "through a subgroup's sum": (
        """if (t < 20) tile[t] = t; uint sum = WavePrefixSum(tile[t]);
           if (t <= 20 + uint(fault)) r = sum;""",
        r"'tile\[20\]', which nothing wrote",
    ),
    "rows of a product": (
        """for (uint k = t; k < 512; k += 64) if (k < 48 || k >= 256) halves[k] = 1; sync();
           let a = Tile<CoopMatMatrixUse.MatrixA>.Load<ROWS>(halves, 0, 16);
           let b = Tile<CoopMatMatrixUse.MatrixB>.Load<ROWS>(halves, 256, 16);
           coopMatMulAdd<float, false>(a, b, Sums(0.0)).Store<ROWS>(floats, t / 32 * 256, 16);
           sync();
           r = uint(floats[t % 48 + uint(fault)]);""",
        "'halves.*nothing wrote",
    ),
    "an absent lane": (
        "uint next = WaveShuffle(t, t % 32 + 1); if (fault || t % 32 < 31) r = next;",
        r"lane that is inactive.*\n.*thread \(31, 0, 0\)",
    ),
    "an inactive lane": (
        "if (t % 4 < 2) r = fault ? QuadReadAcrossY(t) : QuadReadAcrossX(t);",
        "lane that is inactive",
    ),
    "division": (
        "uint ratio = 100 / t; r = select(fault || t > 0, ratio, 0u);",
        "division by zero",
    ),
    "overflow": ("r = int(0x80000000 + x[0]) / (fault ? -1 : -2);", "least integer"),
    "a shift": ("r = 1u << (t % 32 + uint(fault));", r"shift by the width.*\n.*\(31, 0, 0\)"),
    "a conversion": ("r = uint(float(t) - (fault ? 1 : 0.5));", "cannot hold"),
    "a clamp": ("r = clamp(x[i], 5, t + (fault ? 4 : 5));", "minimum is above"),
    "a root": ("r = asuint(sqrt(float(t) - float(fault))) & 0xFFFF;", "root of a negative"),
}

DIVERGENCE = {
    "an early return": (
        "if (fault && t >= 40) return; sync();",
        r"barrier that only 40 of a group's 64 threads reach\n.*\n.*thread \(40, 0, 0\)",
    ),
    "two barriers": ("if (fault ? t < 32 : g < 1) sync(); else sync();", "only 32 of"),
    "loops of different lengths": (
        "for (uint k = 0; k < (fault ? t / 32 : g) + 1; k++) sync();",
        "only 32 of",
    ),
    "a matrix": (
        "if (t < (fault ? 16 : 32)) Sums(1.0).Store<ROWS>(floats, 0, 16);",
        "cooperative operation that only 16 of a subgroup's 32 threads reach",
    ),
}

TABLES = [RACES, BOUNDS, UNDEFINED, DIVERGENCE]
CASES = {name: table for table in TABLES for name in table}


def run(vkml, name, *options, fault=False, code):
    """The cases of a table share one kernel, which is then compiled once."""
    count = THREADS * GROUPS
    table = CASES[name]
    cases = [f"case {i}: {{ {body} }} break;" for i, (body, _) in enumerate(table.values())]
    vkml.write("k.slang", KERNEL.replace("CASES", "\n".join(cases)))
    job = {
        "kernel": "k.slang",
        "groups": GROUPS,
        "buffers": {"both": {"dtype": "u32", "shape": 2 * count, "fill": 0}},
        "args": {
            "which": list(table).index(name),
            "fault": fault,
            "p": f"both[0:{count}]",
            "q": f"both[{count}:{2 * count}]",
            "x": {"shape": count, "range": [0, 1]},
            "y": {"shape": count, "fill": 0},
            "data": {"shape": count, "fill": 0},
            "flags": {"shape": GROUPS, "fill": 0},
        },
        "save": {"y": "y.npy"},
    }
    return vkml.run_job(job, "--device", "sim:nvidia", *options, code=code)


@pytest.mark.parametrize("name", CASES)
def test_finds_the_fault_and_only_that(module_vkml, name):
    run(module_vkml, name, "--check", code=0)
    text = run(module_vkml, name, "--check", fault=True, code=1).text
    assert re.search(CASES[name][name][1], text), text


def test_groups_wait_for_later_ones(module_vkml):
    run(module_vkml, "a barrier of all groups", code=0)
    count = THREADS * GROUPS
    want = (np.arange(count) + 64) % count + 1
    np.testing.assert_array_equal(np.load(module_vkml.dir / "y.npy"), want)


@pytest.mark.parametrize("distance", [0, 1], ids=["apart", "racing"])
def test_many_groups_give_what_they_would_in_order(vkml, distance):
    """Enough work for several cores, and a buffer that only the last group writes."""
    groups, passes = 300, 500
    source = """
        [numthreads(32, 1, 1)]
        void main(uint i: SV_DispatchThreadID, uint g: SV_GroupID, uniform uint distance,
            uniform uint passes, RWStructuredBuffer<uint> y, RWStructuredBuffer<uint> last)
        {
            uint v = y[i + 32 - 32 * distance] + i;
            for (uint k = 0; k < passes; k++) v = v * 3 + 1;
            y[i + 32] = v;
            if (g == WorkgroupCount().x - 1) last[i % 32] = v;
        }"""
    vkml.write("k.slang", source)
    y = {"shape": [groups + 1, 32], "fill": 1}
    args = {"distance": distance, "passes": passes, "y": y, "last": {"shape": 32}}
    want = np.ones((groups + 1, 32), "u4")
    scale, shift = np.uint32(pow(3, passes, 2**32)), np.uint32((3**passes - 1) // 2 % 2**32)
    for g in range(groups):
        want[g + 1] = (
            want[g + 1 - distance] + np.arange(32 * g, 32 * g + 32, dtype="u4")
        ) * scale + shift
    job = {
        "kernel": "k.slang",
        "groups": groups,
        "args": args,
        "expect": {"y": want, "last": want[-1]},
    }
    vkml.run_job(job, "--device", "sim:nvidia", code=0)
