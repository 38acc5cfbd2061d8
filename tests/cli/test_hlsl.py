"""HLSL's registers, and parameters that share a binding."""

REGISTERS = """
cbuffer Scale : register(b0) { float gain; };
StructuredBuffer<float> first : register(t0);
StructuredBuffer<float> second : register(t1);
Texture2D<float> picture : register(t120);
SamplerState nearest : register(s0);
RWStructuredBuffer<float> sums : register(u0);
RWStructuredBuffer<float> spare : register(u1);
StructuredBuffer<float> apart : register(t0, space1);
RWStructuredBuffer<float> copies : register(u0, space1);

[numthreads(2, 1, 1)] void blend(uint i : SV_DispatchThreadID)
{
    sums[i] = gain * first[i] + second[i] + picture.SampleLevel(nearest, 0.5, 0);
    copies[i] = apart[i];
}
[numthreads(2, 1, 1)] void clear(uint i : SV_DispatchThreadID) { spare[i] = 0; }
"""


def places(vkml, *args):
    found = {}
    for kernel in vkml("compile", *args, "--json", code=0).json()["kernels"]:
        for field in kernel["globals"]["element"]["fields"]:
            if field["type"]["used"]:
                found[field["name"]] = (field["type"]["set"], field["type"]["binding"])
    return found


def test_registers_of_different_classes_stay_apart(vkml):
    vkml.write("k.hlsl", REGISTERS)
    assert places(vkml, "k.hlsl") == {
        "Scale": (0, 0),
        "first": (0, 200),
        "second": (0, 201),
        "picture": (0, 320),
        "sums": (0, 400),
        "spare": (0, 401),
        "nearest": (0, 600),
        "apart": (1, 200),
        "copies": (1, 400),
    }
    inputs = {"first": [1, 2], "second": [10, 20], "apart": [7, 8], "nearest": {}}
    job = {
        "kernel": "k.hlsl",
        "entry": "blend",
        "threads": 2,
        "buffers": {
            "picture": {"dtype": "f32", "shape": [1, 1], "fill": 100},
            "sums": {"shape": 2},
            "copies": {"shape": 2},
        },
        "args": {"Scale": {"gain": 3}} | inputs,
        "expect": {"sums": [113, 126], "copies": [7, 8]},
    }
    vkml.run_job(job, code=0)


def test_registers_that_do_not_meet_keep_their_numbers(vkml):
    source = """StructuredBuffer<int> x : register(t1); RWStructuredBuffer<int> y : register(u2);
        [numthreads(1, 1, 1)] void main() { y[0] = x[0]; }"""
    vkml.write("k.hlsl", source)
    assert places(vkml, "k.hlsl") == {"x": (0, 1), "y": (0, 2)}
    shifts = [f"-X{word}" for word in ["-fvk-t-shift", "10", "0", "-fvk-u-shift", "20", "all"]]
    assert places(vkml, "k.hlsl", *shifts) == {"x": (0, 11), "y": (0, 22)}


def test_only_parameters_of_one_kind_share_a_binding(vkml):
    source = """[[vk::binding(3)]] {} x; [[vk::binding(3)]] RWStructuredBuffer<int> y;
        [numthreads(1, 1, 1)] void main() {{ y[1] = x[0]; }}"""
    vkml.write("k.slang", source.format("StructuredBuffer<int>"))
    assert places(vkml, "k.slang") == {"x": (0, 3), "y": (0, 3)}
    vkml.write("k.slang", source.format("Buffer<int>"))
    assert "two kinds at set 0, binding 3" in vkml("compile", "k.slang", code=2).err
