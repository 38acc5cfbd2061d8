"""Choosing a device, listing them, and holding a job against one's features and limits."""

import pytest
from conftest import DEVICE_IS_PINNED

KERNELS = """
    using namespace linalg;
    extern static const uint threads = 1;
    extern static const uint words = 1;
    groupshared uint scratch[words];

    [shader("compute")] [numthreads(threads, 1, 1)]
    void sized(uint i: SV_GroupIndex, RWStructuredBuffer<uint> y)
    {
        scratch[y[0]] = WaveGetLaneCount();
        GroupMemoryBarrierWithGroupSync();
        y[0] = scratch[i];
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void halves(RWByteAddressBuffer y)
    {
        half old;
        y.InterlockedAddF16Emulated(0, 1.0h, old);
    }

    [shader("compute")] [numthreads(32, 1, 1)]
    void matrices(RWStructuredBuffer<float> y)
    {
        let a = CoopMat<half, MemoryScope.Subgroup, 3, 5, CoopMatMatrixUse.MatrixA>(1.0h);
        let b = CoopMat<half, MemoryScope.Subgroup, 5, 7, CoopMatMatrixUse.MatrixB>(1.0h);
        let c = CoopMat<float, MemoryScope.Subgroup, 3, 7, CoopMatMatrixUse.MatrixAccumulator>(0);
        y[0] = coopMatMulAdd<float, false>(a, b, c)[0];
    }
"""


@pytest.fixture(scope="module")
def tool(module_vkml):
    module_vkml.write("k.slang", KERNELS)
    return module_vkml


def job(entry="sized", y="y", shape=4, **keys):
    buffers = {"y": {"shape": shape, "fill": 0} | ({"dtype": "u32"} if entry == "halves" else {})}
    step = {"kernel": "k.slang", "entry": entry, "groups": 1, "args": {"y": y}}
    return {"buffers": buffers} | step | keys


def test_the_listing_shows_what_a_job_sees(tool, device):
    text = tool("devices", code=0).out
    mark = "" if device["index"] else "  (default)"
    assert f"{device['index']}  {device['name']}{mark}" in text.splitlines()
    assert all(feature in text.split() for feature in device["features"])
    requires = f"device.vendor == '{device['vendor']}' && has('pointers')"
    checked = job(requires=requires, expect={"y[:1]": [device["subgroup_size"]]})
    assert device["name"] in tool.run_job(checked, code=0).text


def test_the_first_device_is_the_default(tool):
    first = tool("devices", "--json", code=0).json()["devices"][0]
    assert first["name"] in tool.run_job(job(), env={"VKML_DEVICE": None}, code=0).text


def test_a_device_is_chosen_by_index_or_name(tool, device):
    for choice in [device["index"], device["name"][1:6].swapcase()]:
        assert device["name"] in tool.run_job(job(), "--device", choice, code=0).text
    for result in [
        tool.run_job(job(), "--device", "abacus", code=3),
        tool.run_job(job(), env={"VKML_DEVICE": "abacus"}, code=3),
    ]:
        assert "no device matches 'abacus'" in result.text
        assert f"{device['index']}  {device['name']}" in result.text


def test_no_device_says_what_to_install(tool):
    result = tool("devices", env={"VK_DRIVER_FILES": tool.dir / "absent.json"}, code=3)
    assert "mesa-vulkan-drivers" in result.err


def test_validation_needs_its_layer(tool):
    result = tool.run_job(job(), env={"VKML_VALIDATE": 1, "VK_LAYER_PATH": tool.dir}, code=3)
    assert "VKML_VALIDATE needs the Vulkan validation layer" in result.text


def invalid_job(vkml):
    """Its kernel breaks a rule of SPIR-V that no driver minds."""
    source = """
        [numthreads(1, 1, 1)]
        void main(RWStructuredBuffer<uint> y)
        {
            y[0] = spirv_asm {
                %sum:$$uint = OpIAdd $(y[0]) $(1u);
                OpDecorate %sum Location 0;
                result:$$uint = OpCopyObject %sum
            };
        }
    """
    vkml.write("invalid.slang", source)
    step = {"kernel": "invalid.slang", "compile": {"flags": ["-skip-spirv-validation"]}}
    return step | {"groups": 1, "args": {"y": [1]}, "expect": {"y": [2]}}


def test_a_current_layers_complaint_fails_the_run(tool):
    if not DEVICE_IS_PINNED:
        pytest.skip("the system's validation layer may be old")
    err = tool.run_job(invalid_job(tool), env={"VKML_VALIDATE": 1}, code=3).err
    assert "the validation layer reports VUID-VkShaderModuleCreateInfo" in err


def test_an_old_layers_complaint_is_a_warning(tool, layer_posing_as_old):
    env = layer_posing_as_old | {"VKML_VALIDATE": 1}
    err = tool.run_job(invalid_job(tool), env=env, code=0).err
    assert "1.3.239 is old, and may be wrong: it reports VUID-VkShaderModuleCreateInfo" in err


def test_a_layer_without_settings_still_prints(tool, layer_posing_as_old):
    """As when an archive for GPUs meets the layer of an older system."""
    path = layer_posing_as_old["VK_LAYER_PATH"] / "layer.json"
    path.write_text(path.read_text().replace("VK_EXT_layer_settings", "VK_EXT_other"))
    source = """
        [numthreads(1, 1, 1)]
        void main(RWStructuredBuffer<uint> y) { printf("at %u\\n", y[0]); y[y[0]] = 1; }
    """
    tool.write("stray.slang", source)
    stray = {"kernel": "stray.slang", "groups": 1, "args": {"y": [100]}}
    assert "at 100\n" in tool.run_job(stray, env=layer_posing_as_old, code=0).out


def test_limits_are_named_with_their_numbers(tool, device):
    def refusal(changed):
        return tool.run_job(changed, code=77).text

    limit = device["max_groups_y"]
    assert f"{limit + 1} groups along y, and the device's limit is {limit}" in refusal(
        job(groups=[1, limit + 1])
    )
    limit = device["max_threads"]
    assert f"{limit + 1} threads in a group, and the device's limit is {limit}" in refusal(
        job(specialize={"threads": limit + 1})
    )
    limit = device["shared_bytes"]
    assert f"{limit + 4} bytes of shared memory, and the device's limit is {limit}" in refusal(
        job(specialize={"words": limit // 4 + 1})
    )
    if device["binding_alignment"] > 4:
        assert f"alignment of {device['binding_alignment']} bytes" in refusal(job(y="y[1:]"))
    limit = device["max_binding_bytes"]
    if limit + 4 < min(device["max_buffer_bytes"], device["memory_bytes"]):
        assert f"the device's limit is {limit}" in refusal(job(shape=limit // 4 + 1))


def test_too_much_memory_is_refused_before_allocating(tool, device):
    text = tool.run_job(job(shape=device["memory_bytes"] // 4 + 1), code=3).text
    assert "out of device memory" in text
    assert str(device["memory_bytes"]) in text


def test_a_missing_extension_is_named(tool, device):
    if device["features"]["atomic_f16_vector"]:
        pytest.skip("the device has it")
    assert "VK_NV_shader_atomic_float16_vector" in tool.run_job(job("halves"), code=77).text


def test_a_missing_matrix_shape_is_named(tool, device):
    words = "3x7x5 cooperative matrices" if device["features"]["coopmat"] else "cooperative_matrix"
    assert words in tool.run_job(job("matrices"), code=77).text


LOOPS = """
    [numthreads(16, 1, 1)]
    void main(uint i: SV_DispatchThreadID, uniform uint outer, uniform uint inner,
              RWStructuredBuffer<uint> y)
    {
        if (i != 11)
            return;
        for (uint a = 0; a < outer; a++)
            for (uint b = 0; b < inner; b++)
                y[0]++;
    }
"""


def test_a_long_loop_is_right_or_refused(vkml, device):
    """The short loops follow the long ones in the same worker, and must not inherit their fate."""
    vkml.write("loops.slang", LOOPS)
    sizes = {"a_long": (1, 70_000), "b_nested": (300, 300), "c_short": (1, 65_000)}
    for name, (outer, inner) in sizes.items():
        args = {"outer": outer, "inner": inner, "y": [0]}
        content = {"kernel": "loops.slang", "groups": 1, "args": args}
        vkml.write(f"{name}.json", content | {"expect": {"y": [outer * inner]}})
    text = vkml("test", ".", "-j", 1, code=0).text
    if "caveat" not in device:
        assert "3 passed, 0 failed, 0 skipped" in text
        return
    assert "1 passed, 0 failed, 2 skipped" in text
    unjudged = content | {"args": args | {"inner": 70_000}, "save": {"y": "y.npy"}}
    assert "65,535 iterations" in vkml.run_job(unjudged, code=77).text
    assert not (vkml.dir / "y.npy").exists()
    assert "65,535 iterations" in vkml("run", "a_long.json", "--check", code=77).text
