"""Simulated devices: choosing one, what its profile allows, and profiles from files."""

import numpy as np
import pytest

PROFILES = [f"sim:{name}" for name in ["nvidia", "amd", "intel", "apple", "mali", "minimal"]]
KERNELS = """
    [shader("compute")] [numthreads(128, 1, 1)]
    void lanes(uint i: SV_GroupIndex, RWStructuredBuffer<uint> y)
    {
        if (i == 0)
            y[0] = WaveGetLaneCount();
    }

    [shader("compute")] [numthreads(128, 1, 1)] [WaveSize(32)]
    void lanes32(uint i: SV_GroupIndex, RWStructuredBuffer<uint> y)
    {
        if (i == 0)
            y[0] = WaveGetLaneCount();
    }

    groupshared uint tile[10000];

    [shader("compute")] [numthreads(1, 1, 1)]
    void wide(uniform uint at, RWStructuredBuffer<uint> y)
    {
        tile[at] = 32;
        GroupMemoryBarrierWithGroupSync();
        y[0] = tile[9999];
    }

    [shader("compute")] [numthreads(1, 1, 1)]
    void precise(uniform double x, RWStructuredBuffer<uint> y) { y[0] = uint(x * x); }

    [shader("compute")] [numthreads(1, 1, 1)]
    void endless(RWStructuredBuffer<uint> y)
    {
        y[0] = 1;
        while (y[0] != 0)
            y[0] += 2;
    }
"""


@pytest.fixture(scope="module")
def tool(module_vkml):
    module_vkml.write("k.slang", KERNELS)
    return module_vkml


def job(entry="lanes", y=32, **args):
    step = {"kernel": "k.slang", "entry": entry, "groups": 1}
    return step | {"args": {"y": {"shape": 1}, **args}, "expect": {"y": [y]}}


def describe(tool, choice):
    return tool("devices", "--json", "--device", choice, code=0).json()["devices"]


def test_the_listing_has_each_profile_after_the_real_devices(tool):
    listing = tool("devices", "--json", code=0).json()
    assert [each["name"] for each in listing["simulated"]] == PROFILES
    assert not any(each["name"] in PROFILES for each in listing["devices"])
    assert describe(tool, "sim:all") == listing["simulated"]
    assert [line.split()[0] for line in tool("devices").out.splitlines()[-6:]] == PROFILES


def test_no_driver_is_needed(tool):
    env = {"VK_DRIVER_FILES": tool.dir / "absent.json", "VKML_DEVICE": "sim:nvidia"}
    assert "device: sim:nvidia" in tool.run_job(job(), "--check", env=env, code=0).out
    assert "sim:nvidia" in tool.run_job(job(), env=env | {"VKML_DEVICE": None}, code=3).err


def test_all_runs_each_case_on_each_profile(tool):
    tool.write("all/job.json", job() | {"kernel": "../k.slang"})
    report = tool("test", "all", "--device", "sim:all", "--json", code=1).json()
    verdicts = {test["device"]: test["status"] for test in report["tests"]}
    assert list(verdicts) == PROFILES
    assert list(verdicts.values()) == ["pass", "fail", "pass", "pass", "fail", "fail"]

    known = [f"all/job.json on sim:{name}" for name in ["amd", "mali", "minimal"]]
    tool.write("known.txt", "\n".join(known))
    flags = ["--expected-failures", "known.txt"]
    assert "3 passed" in tool("test", "all", *flags, env={"VKML_DEVICE": "sim:all"}, code=0).out


def test_all_saves_what_the_first_profile_gives(tool):
    sized = job(y="device.subgroup_size") | {"save": {"y": "lanes.npy"}}
    assert "6 passed" in tool.run_job(sized, "--device", "sim:all", code=0).out
    assert np.load(tool.dir / "lanes.npy").tolist() == [32]


def test_a_mismatch_names_the_size_of_subgroups(tool):
    assert "subgroups of 64" in tool.run_job(job(), "--device", "sim:amd", code=1).text
    wrong = job("wide", y=1, at=9999)
    assert "subgroup" not in tool.run_job(wrong, "--device", "sim:amd", code=1).text


@pytest.mark.parametrize(
    ("work", "able", "unable", "words"),
    [
        (job("wide", at=9999), "nvidia", "mali", "40000 bytes of shared memory"),
        (job("precise", y=9, x=3), "amd", "intel", "needs shaderFloat64"),
        (job("lanes32"), "amd", "mali", "subgroup_size of 32"),
        (job() | {"requires": "has('coopmat')"}, "intel", "apple", "coopmat"),
    ],
)
def test_limits_and_features_are_the_profile_s(tool, work, able, unable, words):
    tool.run_job(work, "--device", f"sim:{able}", code=0)
    assert words in tool.run_job(work, "--device", f"sim:{unable}", code=77).text


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_timing_is_refused(tool, command):
    tool.write("job.json", job())
    assert "is simulated" in tool(command, "job.json", "--device", "sim:nvidia", code=2).err
    assert "is simulated" in tool(command, "job.json", env={"VKML_DEVICE": "sim:all"}, code=2).err


def test_a_kernel_without_end_times_out(tool):
    tool.write("job.json", job("endless"))
    tool("compile", "k.slang", "--entry", "endless", code=0)
    result = tool("run", "job.json", "--device", "sim:mali", "--timeout", 1.5, code=3)
    assert "time" in result.err


def test_an_unknown_profile_lists_the_known(tool):
    text = tool.run_job(job(), "--device", "sim:abacus", code=3).err
    assert all(name in text for name in PROFILES)


@pytest.mark.parametrize("choice", ["0", *PROFILES])
def test_a_listed_device_reads_back_the_same(tool, choice):
    (original,) = describe(tool, choice)
    tool.write("listed.json", {"devices": [original]})
    (copy,) = describe(tool, "sim:listed.json")
    assert copy["name"] == f"sim:{original['name']}"
    for each in [original, copy]:
        each["supported"] = set(each["supported"])
        each |= {"index": None, "name": None, "driver": None, "caveat": None}
    assert copy == original


def test_a_listing_may_be_edited(tool):
    devices = describe(tool, "sim:all")
    devices[1] |= {"subgroup_size": 128, "features": {"f64": False}}
    tool.write("edited.json", {"devices": devices})
    tool.run_job(job(), "--device", "sim:edited.json", code=0)
    tool.run_job(job(y=128), "--device", "sim:edited.json#amd", code=0)
    tool.run_job(job("precise", y=9, x=3), "--device", "sim:edited.json#amd", code=77)


def test_a_vulkan_profile_is_laid_over_the_least_device(tool):
    limits = {"maxComputeSharedMemorySize": 40000, "maxComputeWorkGroupCount": [7, 8, 9]}
    subgroups = {"subgroupSize": 8, "subgroupSupportedOperations": ["VK_SUBGROUP_FEATURE_QUAD_BIT"]}
    profile = {
        "profiles": {
            "VP_TEST_tablet": {"profiles": ["VP_TEST_phone"], "capabilities": [["wide", "base"]]},
            "VP_TEST_phone": {"api-version": "1.3.250", "capabilities": ["base"]},
        },
        "capabilities": {
            "base": {
                "extensions": {"VK_KHR_shader_maximal_reconvergence": 1},
                "features": {
                    "VkPhysicalDeviceFeatures": {"shaderInt64": True, "shaderFloat64": False}
                },
                "properties": {"VkPhysicalDeviceVulkan11Properties": subgroups},
            },
            "wide": {
                "properties": {"VkPhysicalDeviceProperties": {"vendorID": 0x5143, "limits": limits}}
            },
        },
    }
    tool.write("vp.json", profile)
    (tablet,) = describe(tool, "sim:vp.json")
    wanted = {"vendor": "qualcomm", "vulkan": "1.3.250", "max_groups_y": 8, "max_threads": 128}
    assert wanted.items() <= tablet.items()
    assert [tablet["features"][name] for name in ["i64", "f64", "subgroup_quad"]] == [1, 0, 1]
    assert "VK_KHR_shader_maximal_reconvergence" in tablet["supported"]
    tool.run_job(job(y=8), "--device", "sim:vp.json", code=0)
    tool.run_job(job("wide", at=9999), "--device", "sim:vp.json", code=0)
    tool.run_job(job("wide", at=9999), "--device", "sim:vp.json#phone", code=77)


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ([], "expected a Vulkan profile"),
        ({"devices": []}, "lists no device"),
        ({"subgroup_size": 24}, "subgroup_size: expected a power of two"),
        ({"subgroup_size": 256}, "from 0 to 128"),
        ({"subgroup_size": 8, "shared_byte": 1}, "did you mean 'shared_bytes'"),
        ({"subgroup_size": 8, "binding_alignment": 0}, "power of two"),
        ({"subgroup_size": 8, "features": {"f17": True}}, "unknown feature 'f17'"),
        ({"subgroup_size": 8, "coopmats": [{"m": 8}]}, "needs 'n'"),
        ({"profiles": {"a": {"profiles": ["a"]}}}, "themselves"),
        ({"profiles": {"a": {"capabilities": ["b"]}}}, "no capabilities named 'b'"),
    ],
)
def test_a_bad_profile_is_named(tool, profile, words):
    tool.write("bad.json", profile)
    text = tool("devices", "--device", "sim:bad.json", code=2).err
    assert "bad.json:" in text
    assert words in text
