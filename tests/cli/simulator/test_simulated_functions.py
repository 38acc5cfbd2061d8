"""The simulator's GLSL.std.450 against NumPy, and its textures and printf against lavapipe."""

import numpy as np
import pytest

SIMULATED = ["--device", "sim:nvidia"]
THREADS = 64


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def dot(a, b):
    return (a * b).sum(-1, keepdims=True)


def unit(a):
    return a / np.sqrt(dot(a, a))


def refract(incident, normal, ratio):
    k = 1 - ratio**2 * (1 - dot(normal, incident) ** 2)
    bent = ratio * incident - (ratio * dot(normal, incident) + np.sqrt(abs(k))) * normal
    return np.where(k < 0, 0, bent)


def cross(a, b):
    return np.pad(np.cross(a[:, :3], b[:, :3]), [(0, 0), (0, 1)])


def matrices(a, b):
    return np.stack([a, b, a * b + 1, a * a], 1)


def quantized(x, least, steps):
    return np.rint(np.clip(x, least, 1).astype("f4") * np.float32(steps)) / steps


def highest_bit(x):
    return np.frexp(x.astype("f8"))[1] - 1


def whole(x):
    return (x.astype("f4") * np.float32(1000)).astype("i4")


# Each of `a` and `b` has four numbers from -1 to 1.
FUNCTIONS = {
    "round(a * 9)": lambda a, b: np.rint(a * 9),
    "sign(a)": lambda a, b: np.sign(a),
    "frac(a * 4)": lambda a, b: a * 4 % 1,
    "radians(a) + degrees(b)": lambda a, b: np.radians(a) + np.degrees(b),
    "sin(a) + cos(b) * tan(a)": lambda a, b: np.sin(a) + np.cos(b) * np.tan(a),
    "asin(a) + acos(b) * atan(a)": lambda a, b: np.arcsin(a) + np.arccos(b) * np.arctan(a),
    "sinh(a) * cosh(b)": lambda a, b: np.sinh(a) * np.cosh(b),
    "asinh(a) + acosh(b + 3) * atanh(a)": lambda a, b: (
        np.arcsinh(a) + np.arccosh(b + 3) * np.arctanh(a)
    ),
    "atan2(a, b)": np.arctan2,
    "pow(a + 2, b)": lambda a, b: (a + 2) ** b,
    "lerp(a, b, a.wzyx)": lambda a, b: a + (b - a) * a[:, ::-1],
    "step(a, b)": lambda a, b: b >= a,
    "smoothstep(a - 1, a + 1, b)": lambda a, b: smoothstep(a - 1, a + 1, b),
    "parts(a * 8)": lambda a, b: np.modf(a * 8)[0] + 10 * np.modf(a * 8)[1],
    "exponents(a)": lambda a, b: np.frexp(a)[0] + 10 * np.frexp(a)[1],
    "ldexp(a, int4(b * 4))": lambda a, b: np.ldexp(a, (b * 4).astype(int)),
    "length(a) + distance(a, b)": lambda a, b: np.sqrt(dot(a, a)) + np.sqrt(dot(a - b, a - b)),
    "float4(cross(a.xyz, b.xyz), 0)": cross,
    "faceforward(a, b, a.wzyx)": lambda a, b: np.where(dot(a[:, ::-1], b) < 0, a, -a),
    "reflect(a, normalize(b))": lambda a, b: a - 2 * dot(unit(b), a) * unit(b),
    "refract(normalize(a), normalize(b), 1.2)": lambda a, b: refract(unit(a), unit(b), 1.2),
    "determinant(float4x4(a, b, a * b + 1, a * a))": lambda a, b: np.linalg.det(matrices(a, b))[
        :, None
    ],
    "inverseRow(float2x2(a) + float2x2(3, 0, 0, 3))": lambda a, b: np.linalg.inv(
        a.reshape(-1, 2, 2) + 3 * np.eye(2)
    ).reshape(-1, 4),
    "unpackSnorm4x8ToFloat(packSnorm4x8(a * 2))": lambda a, b: quantized(a * 2, -1, 127),
    "unpackUnorm4x8ToFloat(packUnorm4x8(a * 2))": lambda a, b: quantized(a * 2, 0, 255),
    "unpackSnorm2x16ToFloat(packSnorm2x16(a.xy)).xyxy": lambda a, b: quantized(
        a[:, [0, 1, 0, 1]], -1, 32767
    ),
    "unpackUnorm2x16ToFloat(packUnorm2x16(a.xy)).xyxy": lambda a, b: quantized(
        a[:, [0, 1, 0, 1]], 0, 65535
    ),
    "f16tof32(f32tof16(a))": lambda a, b: a.astype("f2"),
    "sign(int4(a * 1000))": lambda a, b: np.sign(whole(a)),
    "int4(firstbitlow(int4(a * 1000)))": lambda a, b: highest_bit(whole(a) & -whole(a)),
    "int4(firstbithigh(int4(a * 1000)))": lambda a, b: highest_bit(np.maximum(whole(a), ~whole(a))),
    "int4(firstbithigh(uint4(int4(a * 1000))))": lambda a, b: highest_bit(whole(a).view("u4")),
}

MATHS = """
    float4 parts(float4 x) { float4 whole; let rest = modf(x, whole); return rest + 10 * whole; }
    float4 exponents(float4 x) { int4 e; let rest = frexp(x, e); return rest + 10 * e; }
    float4 inverseRow(float2x2 m)
    {
        let inverse = spirv_asm { result:$$float2x2 = OpExtInst glsl450 MatrixInverse $m };
        return float4(inverse[0], inverse[1]);
    }

    [shader("compute")] [numthreads(%d, 1, 1)]
    void main(uint i: SV_GroupIndex, StructuredBuffer<float4> x, RWStructuredBuffer<float4> y)
    {
        float4 a = x[i], b = x[i + %d];
        %s
    }
"""


def test_functions_agree_with_numpy(vkml):
    lines = [f"y[{n * THREADS} + i] = {formula};" for n, formula in enumerate(FUNCTIONS)]
    vkml.write("k.slang", MATHS % (THREADS, THREADS, "\n        ".join(lines)))
    x = np.random.default_rng(1).uniform(-0.99, 0.99, (2, THREADS, 4)).astype("f4")
    args = {"x": {"data": x}, "y": {"shape": [len(FUNCTIONS), THREADS]}}
    job = {"kernel": "k.slang", "groups": 1, "args": args, "save": {"y": "y.npy"}}
    vkml.run_job(job, *SIMULATED, "--check", code=0)
    for got, (formula, reference) in zip(
        np.load(vkml.dir / "y.npy"), FUNCTIONS.items(), strict=True
    ):
        wanted = np.broadcast_to(reference(*x.astype("f8")), got.shape)
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=2e-6, err_msg=formula)


DOMAINS = [
    ("asin(x)", 1, 1.5),
    ("acos(x)", -1, -1.5),
    ("acosh(x)", 1, 0.5),
    ("atanh(x)", 0.5, 1),
    ("atan2(x, x)", 1, 0),
    ("pow(x, x + 3)", 0, -1),
    ("smoothstep(x, 1, 0.5)", 0, 1),
]


@pytest.mark.parametrize("index", range(len(DOMAINS)))
def test_a_result_from_outside_a_function_s_domain_is_a_finding(module_vkml, index):
    cases = "".join(f"case {n}: y[0] = {row[0]}; break;\n" for n, row in enumerate(DOMAINS))
    module_vkml.write(
        "domains.slang",
        "[numthreads(1, 1, 1)] "
        "void main(uniform int f, uniform float x, RWStructuredBuffer<float> y)"
        f" {{ switch (f) {{\n{cases}}} }}",
    )
    _, inside, outside = DOMAINS[index]
    for x, code in [(inside, 0), (outside, 1)]:
        args = {"f": index, "x": x, "y": {"shape": 1}}
        job = {"kernel": "domains.slang", "groups": 1, "args": args, "expect": {"y": {"min": -9}}}
        text = module_vkml.run_job(job, *SIMULATED, "--check", code=code).text
        assert (f"domains.slang:{index + 2}" in text) == bool(code)


LOOKUPS = [
    "line.SampleLevel(s, p.x, 0)",
    "flat.SampleLevel(s, p.xy, 0)",
    "flat.SampleLevel(s, p.xy, p.z + 1)",
    "flat.SampleLevel(s, p.xy, 1, int2(1, -2))",
    "flat.SampleGrad(s, p.xy, float2(0.25, 0), float2(0, 0.1))",
    "flat.GatherGreen(s, p.xy)",
    "flat.GatherRed(s, p.xy, int2(-1, 2))",
    "flat.GatherBlue(s, p.xy, int2(0, 1), int2(2, 0), int2(-1, -1), int2(3, 1))",
    "flat.Load(int3(i % 2, i / 2 % 2, 2))",
    "layers.SampleLevel(s, float3(p.xy, p.z * 2), 0)",
    "volume.SampleLevel(s, p.xyz, 0)",
    "volume.SampleLevel(s, p.xyz, 1)",
    "cube.SampleLevel(s, p.xyz, 0)",
    "cube.SampleLevel(s, p.xyz, 1)",
    "bytes.SampleLevel(s, p.xy, 0)",
    "row[i % 5]",
]

TEXTURES = """
    [shader("compute")] [numthreads(256, 1, 1)]
    void main(uint i: SV_GroupIndex, StructuredBuffer<float4> places, SamplerState s,
              Texture1D<float4> line, Texture2D<float4> flat, Texture2DArray<float4> layers,
              Texture3D<float4> volume, TextureCube<float4> cube, Texture2D<float4> bytes,
              Buffer<float4> row, RWStructuredBuffer<float4> y,
              [format("rgba8")] RWTexture1D<float4> packed)
    {
        let p = places[i];
        packed[i] = p;
        %s
    }
"""


@pytest.mark.parametrize("address", ["repeat", "mirror", "clamp", "border"])
@pytest.mark.parametrize("how", ["linear", "nearest"])
def test_textures_agree_with_lavapipe(module_vkml, how, address):
    lines = [f"y[{n * 256} + i] = {lookup};" for n, lookup in enumerate(LOOKUPS)]
    module_vkml.write("textures.slang", TEXTURES % "\n        ".join(lines))
    random = np.random.default_rng(2)

    def texture(*shape, **keys):
        return {"dtype": "f32", "data": random.uniform(0, 1, (*shape, 4)), **keys}

    args = {
        "places": {"data": random.uniform(-1.5, 1.5, (256, 4))},
        "s": {"filter": how, "address": address},
        "line": texture(5),
        "flat": texture(8, 8, mips=0),
        "layers": texture(3, 2, 5),
        "volume": texture(4, 2, 6, mips=2),
        "cube": texture(6, 4, 4, mips=2),
        "bytes": {"dtype": "i8", "data": random.integers(-128, 128, (3, 4, 2))},
        "row": texture(5),
        "y": {"shape": [len(LOOKUPS), 256]},
        "packed": {"shape": [256, 4]},
    }
    job = {"kernel": "textures.slang", "groups": 1, "args": args}
    results = []
    for device in ["llvmpipe", "sim:nvidia"]:
        saves = {"y": "y.npy", "packed": "packed.npy"}
        module_vkml.run_job(job | {"save": saves}, "--device", device, code=0)
        results.append([np.load(module_vkml.dir / name) for name in saves.values()])
    (wanted, wanted_texels), (got, texels) = results
    np.testing.assert_array_equal(texels, wanted_texels)
    for n, lookup in enumerate(LOOKUPS):
        # Vulkan lets a device keep as few as four bits of a weight; lavapipe keeps at least eight.
        np.testing.assert_allclose(got[n], wanted[n], atol=2 / 256, equal_nan=False, err_msg=lookup)


def test_printf_agrees_with_the_validation_layer(vkml):
    vkml.write(
        "k.slang",
        r"""
        [numthreads(1, 1, 1)]
        void main(uniform int n, uniform float f, uniform uint64_t wide)
        {
            printf("|%-5d|%05i|%u|%x|%X|%o|100%%\n", n, n, n, n, 255, 8);
            printf("|%f|%8.2f|%-9.1e|%g|%G|\n", f, f, f, f * 1e-7, f * 1e9);
            printf("|%lu|%lx|%ld|\n", wide, wide, -int64_t(wide));
            printf("|%v3f|%v2d|%.1v4f|\n", float3(f, 2, 3), int2(n, 1), float4(f));
            printf("%c\n", n);
        }
        """,
    )
    job = {"kernel": "k.slang", "groups": 1, "args": {"n": -12, "f": 1.5, "wide": 2**40 + 10}}
    wanted = vkml.run_job(job, "-q", "--device", "llvmpipe", code=0)
    got = vkml.run_job(job, "-q", *SIMULATED, code=0)
    assert got.out.startswith("|-12  |-0012|4294967284|fffffff4|FF|10|100%\n")
    assert got.out == wanted.out
    assert "printf leaves out a line" in got.err
