"""Seeded random kernels give the same bits on the simulator as on lavapipe, at each subgroup size
that lavapipe has. VKML_RANDOM_KERNELS says how many; they use nothing that is undefined."""

import os
import random
import re

import numpy as np
import pytest
from conftest import DEVICE_IS_PINNED

SEEDS = range(int(os.environ.get("VKML_RANDOM_KERNELS", "3")))
THREADS, GROUPS, VARIABLES = 48, 3, 6
INTEGERS = {"uint": 32, "int": 32, "uint64_t": 64, "int64_t": 64}
INTEGERS |= {"uint16_t": 16, "int16_t": 16, "uint8_t": 8, "int8_t": 8}

# In each, A, B and C are expressions of uint, and P is one of bool.
SCALAR = [
    "countbits(A) + reversebits(B)",
    "firstbithigh(A) ^ firstbitlow(B) ^ firstbithigh(int(C))",
    "bitfieldExtract(A, B % 16, C % 17)",
    "uint(bitfieldExtract(int(A), B % 16, C % 17))",
    "bitfieldInsert(A, B, C % 16, 7)",
    "(P ? A : B)",
    "local[A % 5]",
    "uint3(A, B, C)[A % 3]",
    "dot(uint2(A, B), uint2(C, 3))",
    "uint((uint64_t(A) * B) >> 29)",
    "asuint(float(A) + float(int(B)))",
    "asuint(float(A >> 9) * float(B >> 9))",
    "uint(int(floor(float(int(A) >> 8) / 8)))",
    "uint(double(A) * 0.25 + double(B >> 4))",
    "uint(asuint16(half(float(A >> 17) / 16) + half(B % 99)))",
    "f32tof16(float(A % 2048))",
    "uint(mul(float2x2(A % 9, 2, B % 7, 1), float2(C % 5, 3)).y)",
    "x[A % 64]",
    "pointer[A % 64]",
]
SUBGROUP = [
    *(
        f"WaveActive{name}(A)"
        for name in ["Sum", "Product", "Min", "Max", "BitAnd", "BitOr", "BitXor"]
    ),
    "uint(WaveActiveMin(int(A)))",
    "uint(WaveActiveSum(uint64_t(A)) >> 3)",
    "uint(WaveActiveSum(float(A % 999)))",
    "WavePrefixSum(A)",
    "WavePrefixProduct(A | 1)",
    "WavePrefixCountBits(P)",
    "WaveActiveCountBits(P)",
    "WaveActiveBallot(P).x",
    "WaveReadLaneFirst(A)",
    "uint(WaveActiveAllEqual(A >> 31)) + uint(WaveIsFirstLane())",
    "uint(WaveActiveAnyTrue(P)) + uint(WaveActiveAllTrue(P))",
    "WaveGetLaneIndex() + WaveGetLaneCount()",
]
# These read other lanes or threads, and so stand only where all of them are.
UNIFORM = [
    "V = WaveShuffle(A, B % WaveGetLaneCount());",
    "V = QuadReadAcrossX(A) + QuadReadAcrossY(B) * QuadReadAcrossDiagonal(C);",
    "V = QuadReadLaneAt(A, 2);",
    f"tile[t] = A; SYNC V = tile[B % {THREADS}]; SYNC",
    "tile[t] = A; SYNC InterlockedAdd(tile[B % 5], C); SYNC V = tile[t]; SYNC",
    "tile[t] = A; SYNC InterlockedMax(tile[B % 9], C); SYNC V = tile[t]; SYNC",
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = []

    def variable(self):
        return f"s.v[{self.random.randrange(VARIABLES)}]"

    def fill(self, template, depth):
        parts = {name: f"({self.number(depth)})" for name in "ABC" if name in template}
        parts |= {"P": self.condition(depth), "V": self.variable()}
        parts["SYNC"] = "GroupMemoryBarrierWithGroupSync();"
        return re.sub(r"\b([ABCPV]|SYNC)\b", lambda name: parts[name[0]], template)

    def condition(self, depth):
        cast = self.random.choice(list(INTEGERS))
        sign = self.random.choice(["<", "<=", ">", ">="])
        return f"({cast}({self.number(depth - 1)}) {sign} {cast}({self.number(depth - 1)}))"

    def integer_template(self):
        cast, bits = self.random.choice(list(INTEGERS.items()))
        a, b = f"{cast}(A)", f"{cast}(B)"
        if bits == 64:
            a = f"({a} * {cast}(C))"
        choices = [f"{a} {sign} {b}" for sign in "+-*&|^"]
        choices += [f"{a} {sign} {cast}(B % {bits})" for sign in ("<<", ">>")]
        choices += [f"{a} {sign} {cast}(B % 97 + 1)" for sign in "/%"]
        choices += [f"min({a}, {b})", f"max({a}, {b})", f"~{a}"]
        return f"uint(int64_t({cast}({self.random.choice(choices)})) >> {bits // 4 - 2})"

    def number(self, depth):
        if depth <= 0:
            return self.variable()
        kind = self.random.choices([None, SCALAR, SUBGROUP], [3, 2, 1])[0]
        return self.fill(self.random.choice(kind) if kind else self.integer_template(), depth - 1)

    def block(self, depth, exits):
        return "{\n" + "".join(self.statement(depth, exits) for _ in range(2)) + "}\n"

    def loop(self, depth, exits):
        body = self.block(depth, [*exits, "break", "continue"])
        i, count = f"i{depth}", self.variable()
        if self.random.random() < 0.5:
            return f"for (uint {i} = {count} % 4; {i} < 4; {i}++) {body}"
        return f"{{ uint {i} = {count} % 3; do {body} while (++{i} < 3); }}\n"

    def statement(self, depth, exits):
        kinds = ["set"] * 3 + ["local"] + ["exit"] * bool(exits)
        kind = self.random.choice(kinds + ["if", "loop", "switch", "call"] * 2 * (depth > 0))
        if kind == "if":
            then, otherwise = self.block(depth - 1, exits), self.block(depth - 1, exits)
            return f"if {self.condition(1)} {then} else {otherwise}"
        if kind == "loop":
            return self.loop(depth - 1, exits)
        if kind == "switch":
            inner = [name for name in exits if name == "return"]
            labels = ["case 0: case 3", "case 1", "default"]
            cases = "".join(f"{label}: {self.block(depth - 1, inner)} break;\n" for label in labels)
            return f"switch ({self.variable()} % 5) {{ {cases} }}\n"
        if kind == "call":
            body = self.block(depth - 1, ["return"])
            name = f"f{len(self.functions)}"
            self.functions.append(f"void {name}(inout State s, inout uint local[5]) {body}")
            return f"{name}(s, local);\n"
        if kind == "exit":
            return self.fill(f"if (P) {{ V += A; {self.random.choice(exits)}; }}\n", 1)
        return self.fill(
            "local[A % 5] = B;\n" if kind == "local" else "V = V * 747796405 + A;\n", 1
        )

    def kernel(self):
        body = "".join(
            self.statement(2, []) + self.fill(self.random.choice(UNIFORM), 1) for _ in range(3)
        )
        return f"""
            struct State {{ uint v[{VARIABLES}]; }};
            StructuredBuffer<uint> x;
            uniform uint* pointer;
            RWStructuredBuffer<State> y;
            groupshared uint tile[{THREADS}];
            {"".join(self.functions)}
            [numthreads({THREADS}, 1, 1)]
            void main(uint t: SV_GroupIndex, uint i: SV_DispatchThreadID)
            {{
                State s;
                for (uint k = 0; k < {VARIABLES}; k++) s.v[k] = x[(i + k * 7) % 64] * (i + k);
                uint local[5] = {{1, t, 3, i, 5}};
                {body}
                s.v[0] += local[0] + local[1] + local[2] + local[3] + local[4];
                y[i] = s;
            }}"""


@pytest.fixture(scope="module", params=[4, 8, 16])
def lanes(request, module_vkml):
    """lavapipe's environment for that many lanes, and a profile of it."""
    env = {"LP_NATIVE_VECTOR_WIDTH": 32 * request.param}
    listing = module_vkml("devices", "--json", env=env, code=0).json()
    lavapipe = next(it for it in listing["devices"] if "llvmpipe" in it["name"])
    if lavapipe["subgroup_size"] != request.param:
        assert not DEVICE_IS_PINNED
        pytest.skip("this lavapipe has no such subgroups")
    return env, module_vkml.write(f"lanes{request.param}.json", listing | {"devices": [lavapipe]})


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_lavapipe(module_vkml, lanes, seed):
    env, profile = lanes
    module_vkml.write("k.slang", Writer(seed).kernel())
    module_vkml.write("x.npy", np.random.default_rng(seed).integers(0, 2**32, 64, "u4"))
    given = {"file": "x.npy"}
    job = {
        "kernel": "k.slang",
        "groups": GROUPS,
        "args": {"x": given, "pointer": given, "y": {"shape": GROUPS * THREADS}},
        "save": {"y": "y.npy"},
    }
    results = []
    for device in ["llvmpipe", f"sim:{profile}"]:
        module_vkml.run_job(job, "--device", device, env=env, code=0)
        results.append(np.load(module_vkml.dir / "y.npy"))
    assert len(np.unique(results[0])) > GROUPS * THREADS
    np.testing.assert_array_equal(*results)
