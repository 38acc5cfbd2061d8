"""A texture is a copy of its buffer on the device, and the two must never be seen to differ."""

import pytest

KERNELS = """
    [numthreads(4, 1, 1)]
    void rotate(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> to, Texture1D<float> from)
    {
        to[i] = 10 * from[(i + 1) % 4];
    }

    [numthreads(2, 1, 1)]
    void halves(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> plain,
                RWTexture1D<float> texture)
    {
        plain[i] = 1;
        texture[i + 2] = 2;
    }
"""


@pytest.fixture(scope="module")
def tool(module_vkml):
    module_vkml.write("k.slang", KERNELS)
    return module_vkml


def step(entry, args):
    return {"kernel": "k.slang", "entry": entry, "groups": 1, "args": args}


def test_a_texture_follows_what_its_own_dispatch_wrote(tool):
    job = {
        "buffers": {"x": {"dtype": "f32", "data": [1, 2, 3, 4]}, "y": {"shape": 4}},
        "steps": [step("rotate", {"to": to, "from": "x"}) for to in "xy"],
        "expect": {"y": [300, 400, 100, 200]},
    }
    tool.run_job(job, code=0)


def test_two_ways_to_write_one_texture_are_refused(tool):
    buffers = {name: {"dtype": "f32", "shape": 4, "fill": 0} for name in "xy"}
    apart = step("halves", {"plain": "x", "texture": "y"})
    expect = {"x": [1, 1, 0, 0], "y": [0, 0, 2, 2]}
    tool.run_job(apart | {"buffers": buffers, "expect": expect}, code=0)
    together = step("halves", {"plain": "x", "texture": "x"})
    text = tool.run_job(together | {"buffers": buffers}, code=2).text
    assert "writes 'x' through both the texture 'texture' and 'plain'" in text
