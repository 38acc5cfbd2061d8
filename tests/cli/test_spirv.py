"""SPIR-V files as kernels."""

import shutil
import struct
import subprocess

import numpy as np
import pytest

SOURCE = """
struct Item { float2x3 turn; half scale; int3 steps[2]; };
struct Scene { float gain; StructuredBuffer<Item> items; };
ParameterBlock<Scene> scene;
uniform float bias;
[SpecializationConstant] const int EXTRA = 0;
[numthreads(1, 1, 1)]
void main(uniform float2x2 pushed, uniform float* x, ByteAddressBuffer raw,
          RWStructuredBuffer<float> y)
{
    let item = scene.items[1];
    y[0] = item.turn[1][2] * scene.gain + item.turn[0][1];
    y[1] = item.scale + item.steps[1].z + bias;
    y[2] = pushed[1][0] + x[1] + raw.Load<float>(4) + EXTRA;
}
"""

TWO_ENTRIES = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %store "store"
OpEntryPoint GLCompute %rest "rest\\" */"
OpExecutionMode %store LocalSize 1 1 1
OpExecutionMode %rest LocalSize 5 1 1
OpDecorate %array ArrayStride 4
OpDecorate %out_type BufferBlock
OpMemberDecorate %out_type 0 Offset 0
OpDecorate %push_type Block
OpMemberDecorate %push_type 0 Offset 4
OpDecorate %out DescriptorSet 1
OpDecorate %out Binding 2
OpDecorate %factor SpecId 9
%void = OpTypeVoid
%function = OpTypeFunction %void
%int = OpTypeInt 32 1
%zero = OpConstant %int 0
%factor = OpSpecConstant %int 1
%array = OpTypeRuntimeArray %int
%out_type = OpTypeStruct %array
%push_type = OpTypeStruct %int
%out_pointer = OpTypePointer Uniform %out_type
%push_pointer = OpTypePointer PushConstant %push_type
%out_int = OpTypePointer Uniform %int
%push_int = OpTypePointer PushConstant %int
%out = OpVariable %out_pointer Uniform
%push = OpVariable %push_pointer PushConstant
%store = OpFunction %void None %function
%first = OpLabel
%from = OpAccessChain %push_int %push %zero
%to = OpAccessChain %out_int %out %zero %zero
%value = OpLoad %int %from
%product = OpIMul %int %value %factor
OpStore %to %product
OpReturn
OpFunctionEnd
%rest = OpFunction %void None %function
%second = OpLabel
OpReturn
OpFunctionEnd
"""


@pytest.fixture
def stripped(vkml):
    assembler = shutil.which("spirv-as", path=vkml.program.resolve().parent / "vulkan/bin")
    assembler = assembler or shutil.which("spirv-as") or pytest.skip("needs spirv-as")
    command = [assembler, "--target-env", "vulkan1.0", "-o", vkml.dir / "k.spv", "-"]
    subprocess.run(command, input=TWO_ENTRIES.encode(), check=True)
    return vkml


@pytest.mark.parametrize("flags", [[], ["--column-major", "--scalar-layout"]])
def test_what_compile_wrote_takes_the_job_of_its_source(vkml, flags):
    vkml.write("k.slang", SOURCE)
    vkml("compile", "k.slang", "-o", "k.spv", *flags, code=0)
    (vkml.dir / "k.slang").unlink()
    item = {"turn": [[1, 2, 3], [4, 5, 6]], "scale": 0.5, "steps": [[0, 0, 0], [7, 8, 9]]}
    job = {
        "kernel": "k.spv",
        "specialize": {"EXTRA": -1000},
        "groups": 1,
        "args": {
            "scene": {"gain": 10, "items": [item, item]},
            "bias": 100,
            "pushed": [[1, 2], [3, 4]],
            "x": [0, 20],
            "raw": {"dtype": "f32", "data": [0, 0.25]},
            "y": {"shape": 3},
        },
        "expect": {"y": [6 * 10 + 2, 0.5 + 9 + 100, 3 + 20 + 0.25 - 1000]},
    }
    without_slang = {"VKML_SLANG_DIR": vkml.dir}
    vkml.run_job(job, env=without_slang, code=0)
    vkml.run_job(vkml("init", "k.spv", env=without_slang, code=0).json(), code=0)


@pytest.mark.parametrize("order", ["<u4", ">u4"])
def test_a_stripped_module_is_bound_by_place(stripped, order):
    path = stripped.dir / "k.spv"
    np.fromfile(path, "<u4").astype(order).tofile(path)
    job = {
        "kernel": "k.spv",
        "entry": "store",
        "specialize": {"constant_9": -3},
        "groups": 1,
        "args": {"push_constants": {"_0": 7}, "set_1_binding_2": {"shape": 1}},
        "expect": {"set_1_binding_2": [-21]},
    }
    stripped.run_job(job, code=0)


def test_each_entry_point_has_only_its_own(stripped):
    store, rest = stripped("compile", "k.spv", "--json", code=0).json()["kernels"]
    assert (store["group_size"][0], store["push_bytes"], len(store["descriptors"])) == (1, 8, 1)
    assert (rest["group_size"][0], rest["push_bytes"], len(rest["descriptors"])) == (5, 0, 0)
    stripped.run_job({"kernel": "k.spv", "entry": rest["entry"], "groups": 1}, code=0)
    assert "did you mean 'store'" in stripped("compile", "k.spv", "-estor", code=2).err
    stripped("compile", "k.spv", "-e", rest["entry"], "--header", "k.h", code=0)
    subprocess.run(["cc", "-fsyntax-only", stripped.dir / "k.h"], check=True)


def test_damage_is_named(stripped):
    whole = (stripped.dir / "k.spv").read_bytes()
    store = struct.pack("<HH", 62, 3)
    for damaged, complaint in [
        (b"", "magic number"),
        (b"#version 450\n", "magic number"),
        (whole[:-1], "cut short"),
        (whole[:46], "cut short"),
        (whole[:-4], "rejects the SPIR-V"),
        (whole.replace(store, struct.pack("<HH", 999, 3)), "rejects the SPIR-V"),
    ]:
        stripped.write("bad.spv", damaged)
        err = stripped("compile", "bad.spv", "-estore", code=2).err
        assert err.startswith("bad.spv: ") and complaint in err
