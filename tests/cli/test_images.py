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
                RWTexture1D<float> texture, uniform float* pointer)
    {
        plain[i] = 1;
        pointer[i] = 1;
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
    def run(plain, pointer, code):
        job = step("halves", {"texture": "t", "plain": plain, "pointer": pointer}) | {
            "buffers": {name: {"dtype": "f32", "shape": 4, "fill": 0} for name in "tx"},
            "expect": {"x": [1, 1, 0, 0], "t": [0, 0, 2, 2]},
        }
        return tool.run_job(job, code=code).text

    run("x", "x", code=0)
    assert "write 't' through both the texture 'texture' and 'plain'" in run("t", "x", code=2)
    assert "write 't' through both the texture 'texture' and a pointer" in run("x", "t", code=2)
