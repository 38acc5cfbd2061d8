"""Starting beside the drivers that a system has, whatever state they are in."""

import subprocess

import pytest
from conftest import DEVICE_IS_PINNED, PROGRAM, ROOT

pytestmark = pytest.mark.skipif(not DEVICE_IS_PINNED, reason="no lavapipe is bundled")

VULKAN = PROGRAM.resolve().parent / "vulkan"
JOB = ROOT / "testdata/saxpy.json"

# A driver with one GPU, of which the loader and vkml get to know only the name and the version.
OLD_GPU = """
    #include <stdlib.h>
    #include <string.h>
    #include <vulkan/vk_icd.h>

    static VK_LOADER_DATA instance = {ICD_LOADER_MAGIC}, gpu = {ICD_LOADER_MAGIC};

    static VkResult create(const void *info, const void *allocator, void **made)
    {
        *made = &instance;
        return VK_SUCCESS;
    }

    static VkResult list_gpus(void *owner, uint32_t *count, void **gpus)
    {
        *count = 1;
        if (gpus)
            *gpus = &gpu;
        return VK_SUCCESS;
    }

    static VkResult list_none(const char *layer, uint32_t *count) { return *count = 0; }
    static VkResult list_none_of(void *gpu, char *layer, uint32_t *count) { return *count = 0; }
    static VkResult do_nothing(void) { return VK_SUCCESS; }

    static void describe(void *gpu, VkPhysicalDeviceProperties *it)
    {
        *it = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_1,
            .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, .deviceName = "Relic 9"};
    }

    PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance owner, const char *name)
    {
    #define SERVE(wanted, function) if (!strcmp(name, wanted)) return (PFN_vkVoidFunction)function
        SERVE("vkCreateInstance", create);
        SERVE("vkEnumeratePhysicalDevices", list_gpus);
        SERVE("vkEnumerateInstanceExtensionProperties", list_none);
        SERVE("vkEnumerateDeviceExtensionProperties", list_none_of);
        SERVE("vkGetPhysicalDeviceProperties", describe);
        if (strstr(name, "vk_icd") || strstr(name, "Version"))
            return NULL;
        return (PFN_vkVoidFunction)do_nothing;
    }
"""


def build(vkml, name, source, *flags):
    command = ["cc", "-shared", "-fPIC", f"-I{VULKAN}/include", "-o", name]
    subprocess.run([*command, vkml.write("source.c", source), *flags], cwd=vkml.dir, check=True)
    return vkml.dir / name


def installed(vkml, library, **keys):
    """An environment in which the system has only this driver, and no device is chosen."""
    driver = {"api_version": "1.3.0", "library_path": str(library)} | keys
    manifest = vkml.write("driver.json", {"file_format_version": "1.0.1", "ICD": driver})
    return {"VK_ADD_DRIVER_FILES": manifest, "XDG_DATA_DIRS": vkml.dir, "VKML_DEVICE": None}


@pytest.mark.parametrize("name", ["libxcb-dri3.so.0", "libdrm.so.2", "libSPIRV-Tools.so"])
def test_lavapipe_loads_after_an_older_library_of_the_same_name(vkml, name):
    older = build(vkml, name, "int unrelated;", f"-Wl,-soname,{name}")
    driver = build(vkml, "driver.so", OLD_GPU, "-Wl,--no-as-needed", older, "-Wl,-rpath,$ORIGIN")
    result = vkml("run", JOB, "--device", "llvmpipe", env=installed(vkml, driver), code=0)
    assert result.err == ""


@pytest.mark.parametrize("portable", [False, True])
def test_a_gpu_that_is_too_old_is_named(vkml, portable):
    env = installed(vkml, build(vkml, "driver.so", OLD_GPU), is_portability_driver=portable)
    reason = "the driver of 'Relic 9' has Vulkan 1.1, and vkml needs 1.3"
    assert reason in vkml("devices", env=env, code=0).err
    alone = {"VK_DRIVER_FILES": env["VK_ADD_DRIVER_FILES"]}
    assert reason in vkml("run", JOB, env=alone, code=3).err


def test_falling_back_to_software_says_why(vkml):
    env = installed(vkml, build(vkml, "driver.so", OLD_GPU))
    result = vkml("run", JOB, env=env, code=0)
    assert ("Relic 9" in result.err) == ("llvmpipe" in result.out)


def test_a_driver_that_does_not_load_gives_the_loaders_reason(vkml):
    missing = build(vkml, "libgone.so.7", "int gone;", "-Wl,-soname,libgone.so.7")
    env = installed(vkml, build(vkml, "driver.so", OLD_GPU, "-Wl,--no-as-needed", missing))
    missing.unlink()
    reason = "libgone.so.7: cannot open shared object file"
    assert reason in vkml("devices", env=env, code=0).err
    alone = {"VK_DRIVER_FILES": env["VK_ADD_DRIVER_FILES"]}
    assert reason in vkml("devices", env=alone, code=3).err
