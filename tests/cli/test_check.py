"""--check, printf, and naming the step of a fault."""

import re

import pytest

KERNELS = """\
    [shader("compute")] [numthreads(8, 1, 1)]
    void shift(uint i: SV_DispatchThreadID, StructuredBuffer<float> x, RWStructuredBuffer<float> y,
               uniform int from, uniform int to)
    {
        float value = x[i + from];
        y[i + to] = value;
    }

    [shader("compute")] [numthreads(8, 1, 1)]
    void shiftPointer(int i: SV_DispatchThreadID, uniform float* x, uniform float* y,
                      uniform int from, uniform int to)
    {
        float value = x[i + from];
        y[i + to] = value;
    }

    struct Pair { float* x; float* y; }

    [shader("compute")] [numthreads(1, 1, 1)]
    void ripple(ConstantBuffer<Pair> pair, uniform int n)
    {
        for (int i = 0; i < n && pair.x != nullptr; i++)
            pair.y[i] = pair.x[i] + 1;
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void twoWays(uniform float* x, RWStructuredBuffer<float> y) { x[0] = 5; y[1] = 6; }

    [shader("compute")] [numthreads(1, 1, 1)]
    void between(uniform float* x, uniform float* y)
    {
        for (float* at = x; at != y; at++)
            *at = 3;
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void remember(uniform float* x, RWStructuredBuffer<Pair> pairs) { pairs[0] = { x, x + 1 }; }

    [shader("compute")] [numthreads(1, 1, 1)]
    void recall(StructuredBuffer<Pair> pairs) { *pairs[0].y = 9; }

    [shader("compute")] [numthreads(8, 1, 1)]
    void count(uint i: SV_DispatchThreadID, RWStructuredBuffer<Atomic<uint>> bins)
    {
        bins[i].add(1);
    }

    [shader("compute")] [numthreads(8, 1, 1)]
    void combine(uint i: SV_DispatchThreadID, StructuredBuffer<float> a, StructuredBuffer<float> b,
                 RWStructuredBuffer<float> y, uniform uint how)
    {
        float p = a[i], q = b[i];
        y[i] = how == 0 ? p / q : how == 1 ? p * q : how == 2 ? max(p, q) : min(p, q);
    }

    [shader("compute")] [numthreads(8, 1, 1)]
    void spread(uint i: SV_DispatchThreadID, RWStructuredBuffer<float3> y) { y[i] = i; }

    [shader("compute")] [numthreads(1, 1, 1)]
    void unstable(RWStructuredBuffer<uint> y) { y[0] = getRealtimeClock().x; }

    [shader("compute")] [numthreads(8, 1, 1)]
    void speak(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> y, uniform uint pass)
    {
        y[i] = 1;
        if (i == 3)
            printf("pass %u, %.1f%%\\n", pass, 2.5);
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void tabulate(uniform int n, uniform float f)
    {
        printf("|%-5d|%5d|%-07.2f|%-1d|%%-3d|%-4x\\n", n, n, f, n, 255);
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void root(uniform float x, RWStructuredBuffer<float> y) { y[0] = sqrt(x); }

    [shader("compute")] [numthreads(1, 1, 1)]
    void rest(uniform int a, uniform int b, RWStructuredBuffer<int> y) { y[0] = a % b; }

    [shader("compute")] [numthreads(4, 1, 1)]
    void paint(uint i: SV_GroupIndex, RWTexture1D<float> image) { image[i] = 2 * i; }

    [shader("compute")] [numthreads(4, 1, 1)]
    void lookUp(uint i: SV_GroupIndex, Texture1D<float> image, RWStructuredBuffer<float> y)
    {
        y[uint(image[i])] = 1;
    }

    // The first group, by which the sample is sized, has nearly all of the work.
    [shader("compute")] [numthreads(64, 1, 1)]
    void toil(uint i: SV_DispatchThreadID, RWStructuredBuffer<uint> y, uniform uint rounds)
    {
        uint x = i;
        for (uint n = 0; i < 64 && n < rounds; n++)
            x = x * 3 + n;
        y[i] = x | 1;
    }
"""
DIVIDE, MULTIPLY, LARGER, SMALLER = range(4)
INF, NAN = float("inf"), float("nan")


@pytest.fixture(scope="module")
def tool(module_vkml):
    module_vkml.write("k.slang", KERNELS)
    return module_vkml


def floats(value=None, count=8):
    return {"dtype": "f32", "shape": count} | ({} if value is None else {"fill": value})


def step(entry, name=None, **args):
    return {"kernel": "k.slang", "entry": entry, "name": name or entry, "groups": 1, "args": args}


def combine(name, how, a, b, y):
    return step("combine", name, how=how, a=a, b=b, y=y)


def shift(entry, x="source", y="target", start=0, to=0):
    return {
        "buffers": {"source": floats(1, 16), "target": floats(0, 16)},
        "steps": [step(entry, "mover", x=x, y=y, to=to, **{"from": start})],
    }


def on_w(*steps, **buffers):
    return {"buffers": {"w": floats(0, 6), **buffers}, "steps": steps}


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (shift("shift", start=9), ["reads 'source' out of bounds", "byte 67 of its 64", "g:5:"]),
        (shift("shift", to=9), ["'target' out of bounds", "at k.slang:6:", "thread (7, 0, 0)"]),
        (shift("shift", y="target[4:11]"), ["'target' out of bounds", "a slice of 28 bytes"]),
        (shift("shift", x=None), ["reads 'x' out of bounds: it is null or empty"]),
        (shift("shiftPointer", start=9), ["reads 'source' out of bounds: at byte 64", "g:13:"]),
        (shift("shiftPointer", to=-1), ["writes 'target' out of bounds: at byte -4", "g:14:"]),
        (
            shift("shiftPointer", y="target[3:10]"),
            ["writes 'target' out of bounds: at byte 28 of a slice of 28 bytes", "g:14:"],
        ),
        (
            shift("shiftPointer", x="source[1:9]", start=-1),
            ["reads 'source' out of bounds: at byte -4 of a slice of 32 bytes", "g:13:"],
        ),
        (shift("shiftPointer", x="target[:7]", y="target[7:]"), ["reads", "a slice of 28 bytes"]),
        (shift("shiftPointer", y="target[4:4]"), ["writes 'target'", "a slice of 0 bytes"]),
        (
            on_w(step("ripple", "mover", pair={"x": "w[:3]", "y": "w[1:4]"}, n=4)),
            ["reads 'w' out of bounds: at byte 12 of a slice of 12 bytes"],
        ),
        (shift("shiftPointer", y=None), ["writes out of bounds", "null"]),
    ],
)
def test_out_of_bounds_is_named(tool, job, words):
    text = tool.run_job(job, "--check", code=1).text
    for word in ["step 'mover'", *words]:
        assert word in text


@pytest.mark.parametrize("entry", ["shift", "shiftPointer"])
def test_the_last_element_is_in_bounds(tool, entry):
    job = shift(entry, start=8, to=8) | {"expect": {"target": [0] * 8 + [1] * 8}}
    tool.run_job(job, "--check", code=0)


def ripple(x, y, n):
    return step("ripple", pair={"x": x, "y": y}, n=n)


@pytest.mark.parametrize(
    ("job", "w"),
    [
        (
            on_w({"repeat": 5, "as": "i", "steps": [ripple("w[i]", "w[i + 1]", 1)]}),
            [0, 1, 2, 3, 4, 5],
        ),
        (on_w(ripple("w[1:4]", "w[2:5]", 3)), [0, 0, 1, 2, 3, 0]),
        (on_w(ripple("w", "w[1:3]", 2)), [0, 1, 2, 0, 0, 0]),
        (on_w(step("twoWays", x="w[:2]", y="w")), [5, 6, 0, 0, 0, 0]),
        (on_w(step("between", x="w[1:3]", y="w[3:]")), [0, 3, 3, 0, 0, 0]),
        (
            on_w(step("remember", x="w[2:4]"), step("recall"), pairs={"shape": 1, "fill": 0}),
            [0, 0, 0, 9, 0, 0],
        ),
    ],
    ids=["apart", "overlapping", "in the whole", "in a descriptor", "compared", "kept"],
)
def test_pointers_within_their_slices_are_no_finding(tool, job, w):
    tool.run_job(job | {"expect": {"w": w}}, "--check", code=0)


@pytest.mark.parametrize(("bins", "code"), [(7, 1), (8, 0)])
def test_atomics_are_checked(tool, bins, code):
    job = step("count", bins={"shape": bins, "fill": 0}) | {"expect": {"bins": {"fill": 1}}}
    assert ("'bins' out of bounds" in tool.run_job(job, "--check", code=code).text) == bool(code)


def test_no_validation_layer_is_needed(tool):
    env = {"VK_LAYER_PATH": tool.dir, "VKML_VALIDATE": None}
    result = tool.run_job(shift("shiftPointer", to=9), "--check", env=env, code=1)
    assert "writes 'target' out of bounds: at byte 64" in result.out
    assert "layer" not in result.err


@pytest.mark.parametrize(("how", "value"), [(MULTIPLY, 0), (LARGER, 1), (SMALLER, -1)])
def test_unwritten_memory_shows_through(tool, how, value):
    job = {
        "buffers": {"known": floats(value), "forgotten": floats(), "y": floats()},
        "steps": [combine("reader", how, "known", "forgotten", "y")],
        "save": {"y": "y.npy"},
    }
    text = tool.run_job(job, "--check", code=1).text
    assert "8 of 8 values depend on memory that nothing wrote" in text
    assert "step 'reader'" in text
    assert "'forgotten'" in text


@pytest.mark.parametrize("where", [[], ["--device", "sim:mali"]])
@pytest.mark.parametrize(
    ("x", "expect", "code"), [(4, [2], 0), (-4, [NAN], 0), (-4, [2], 1), (-4, {"min": 0}, 1)]
)
def test_an_undefined_result_is_traced_unless_a_reference_holds_it(tool, where, x, expect, code):
    job = step("root", x=x, y={"shape": 1}) | {"expect": {"y": expect}}
    text = tool.run_job(job, "--check", *where, code=code).text
    assert ("y[0] depends on the square root of a negative number" in text) == bool(code)


@pytest.mark.parametrize(
    ("profile", "a", "b", "code"),
    [("minimal", 7, 3, 0), ("minimal", -7, 3, 1), ("minimal", 7, -3, 1), ("amd", -7, 3, 0)],
)
def test_the_remainder_of_a_negative_number_needs_its_extension(tool, profile, a, b, code):
    job = step("rest", a=a, b=b, y={"shape": 1}) | {"expect": {"y": [1 if a > 0 else -1]}}
    text = tool.run_job(job, "--check", "--device", f"sim:{profile}", code=code).text
    assert ("VK_KHR_maintenance8" in text) == bool(code)


def test_a_directive_s_outputs_must_be_defined(vkml):
    source = """
        //TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk
        //TEST_INPUT:ubuffer(data=[7 0], stride=4):out,name=result
        //CHECK: 7
        RWStructuredBuffer<uint> result;
        [numthreads(1, 1, 1)] void computeMain() { result[1] = result[0] / result[1]; }
    """
    vkml.write("quotient.slang", source)
    text = vkml("test", "quotient.slang", "--check", code=1).text
    assert "byte 4 of 'result' depends on a division by zero" in text


@pytest.mark.parametrize("where", [[], ["--device", "sim:mali"]])
def test_the_simulation_sees_what_the_device_left_in_a_texture(tool, where):
    def run(painted, size, code):
        steps = [step("paint")] * painted + [step("lookUp", y={"shape": size, "fill": 0})]
        job = {"buffers": {"image": floats(count=4)}, "steps": steps}
        return tool.run_job(job, "--check", *where, code=code).text

    run(True, 7, code=0)
    assert "up to byte 27 of its 24 bytes" in run(True, 6, code=1)
    assert "which nothing wrote" in run(False, 7, code=1)


def test_a_large_dispatch_is_sampled(tool):
    """What the other groups write counts as written, and the last group is always among them."""
    groups = 4000

    def run(size, code):
        job = step("toil", rounds=1000, y={"shape": size}) | {"groups": groups}
        return tool.run_job(job | {"expect": {"y": {"min": 1}}}, "--check", code=code).text

    assert re.search(rf"simulated \d+ of the {groups} groups of 'toil'", run(64 * groups, code=0))
    assert f"in thread ({64 * groups - 1}, 0, 0)" in run(64 * groups - 1, code=1)


def test_a_kernel_that_cannot_be_simulated_runs_with_a_warning(vkml, device):
    if not device["features"]["ray_query"]:
        pytest.skip("the device has no ray queries")
    source = """
        //TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk
        //TEST_INPUT:ubuffer(data=[0], stride=4):out,name=result
        //TEST_INPUT:set scene = AccelerationStructure
        //CHECK: 7
        RWStructuredBuffer<uint> result;
        RaytracingAccelerationStructure scene;
        [numthreads(1, 1, 1)] void computeMain()
        {
            RayDesc ray = { float3(100), 0, float3(1), 1 };
            RayQuery<RAY_FLAG_NONE> query;
            query.TraceRayInline(scene, RAY_FLAG_NONE, 0xFF, ray);
            result[0] = query.Proceed() ? 0 : 7;
        }
    """
    vkml.write("ray.slang", source)
    text = vkml("test", "ray.slang", "--check", code=0).text
    assert "1 passed" in text
    assert "--check could not simulate 'computeMain'" in text
    assert "rayQuery" in vkml("test", "ray.slang", "--device", "sim:nvidia").text


def test_a_finding_keeps_update_from_writing(tool):
    job = {
        "buffers": {"known": floats(1), "forgotten": floats(), "y": floats()},
        "steps": [combine("reader", LARGER, "known", "forgotten", "y")],
        "expect": {"y": {"file": "golden.npy"}},
    }
    tool.run_job(job, "--check", "--update", code=1)
    assert not (tool.dir / "golden.npy").exists()


def test_padding_is_no_result(tool):
    job = step("spread", y={"shape": 8}) | {"expect": {"y": [[i] * 3 for i in range(8)]}}
    tool.run_job(job, "--check", code=0)


def divide_then(how, top, expect):
    return {
        "buffers": {
            "top": floats(top),
            "bottom": {"dtype": "f32", "data": [1, 1, 0, 1, 1, 1, 1, 1]},
            "ratio": floats(),
            "y": floats(),
        },
        "steps": [
            combine("divider", DIVIDE, "top", "bottom", "ratio"),
            combine("follower", how, "ratio", "top", "y"),
        ],
        "expect": {"y": expect},
    }


@pytest.mark.parametrize(
    ("job", "finding"),
    [
        (divide_then(MULTIPLY, 0, {"fill": 0}), "a NaN"),
        (divide_then(LARGER, 0, {"fill": 0}), "a NaN"),
        (divide_then(MULTIPLY, 1, {"fill": 1}), "an infinity"),
        (divide_then(MULTIPLY, 1, {"min": 0}), "an infinity"),
    ],
)
def test_the_first_special_value_is_traced(tool, job, finding):
    text = tool.run_job(job, "--check", code=1).text
    assert f"step 'divider' is the first to make {finding}, in ratio[2]" in text
    assert "follower" not in text


@pytest.mark.parametrize(
    "job",
    [
        divide_then(MULTIPLY, 0, [0, 0, NAN, 0, 0, 0, 0, 0]),
        divide_then(MULTIPLY, 1, [1, 1, INF, 1, 1, 1, 1, 1]),
        divide_then(SMALLER, 1, {"fill": 1}),
        divide_then(LARGER, -INF, {"max": 0}),
    ],
    ids=["expected NaN", "expected infinity", "infinity on the way", "infinite input"],
)
def test_intended_special_values_pass(tool, job):
    tool.run_job(job, "--check", code=0)


def test_results_that_vary_are_found(tool):
    job = step("unstable", y={"shape": 1}) | {"expect": {"y": {"min": 0}}}
    if tool.run_job(job).code == 77:
        pytest.skip("the device has no clock")
    text = tool.run_job(job, "--check", code=1).text
    assert "differ between repeated runs" in text
    assert "step 'unstable'" in text


SPEECH = {
    "buffers": {"y": floats()},
    "steps": [{"repeat": 3, "as": "pass", "steps": [step("speak")]}],
    "expect": {"y": {"fill": 1}},
}


@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_printf_prints_once_and_in_order(tool, flags):
    out = tool.run_job(SPEECH, *flags, code=0).out
    assert out.startswith("pass 0, 2.5%\npass 1, 2.5%\npass 2, 2.5%\n")
    assert out.count("2.5%") == 3


def test_printf_aligns_to_the_left(tool):
    out = tool.run_job(step("tabulate", n=-12, f=1.5), code=0).out
    assert out.startswith("|-12  |  -12|1.50   |-12|%-3d|ff  \n")


def test_printf_without_the_layer_warns(tool):
    result = tool.run_job(SPEECH, env={"VK_LAYER_PATH": tool.dir, "VKML_VALIDATE": None}, code=0)
    assert "printf prints nothing without" in result.err


@pytest.mark.parametrize(
    ("offset", "words"),
    [("i == 0 ? 2000000000 : 0", "step 'mover'"), ("i == 50 ? 2000000000 : 0", "around 'mover'")],
)
def test_a_crash_names_its_step(tool, offset, words):
    if not tool("devices", "--json").json()["devices"][0]["software"]:
        pytest.skip("a wild pointer would upset a real GPU")
    job = shift("shiftPointer", to=offset)
    job["steps"] = [{"repeat": 100, "as": "i", "steps": job["steps"]}]
    env = {"ASAN_OPTIONS": "handle_segv=0:handle_sigbus=0"}
    assert words in tool.run_job(job, env=env, code=3).text
