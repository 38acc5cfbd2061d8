#include "runtime/vulkan/pipeline.h"

#include <inttypes.h>

#include "compiler/spirv/module.h"
#include "runtime/vulkan/private/loops.h"
#include "runtime/vulkan/private/printf.h"

#define KIND(name) (1U << VKML_DESCRIPTOR_##name)

enum {
    KIND_COUNT = VKML_DESCRIPTOR_ACCELERATION_STRUCTURE + 1,
    COOPERATIVE_MATRIX_CAPABILITY = 6022
};

static bool declares(const vkml_kernel *kernel, uint32_t capability)
{
    VKML_EACH(const uint32_t, declared, &kernel->capabilities) {
        if (*declared == capability) {
            return true;
        }
    }
    return false;
}

static bool uses_subgroups(const vkml_kernel *kernel)
{
    bool uses = declares(kernel, COOPERATIVE_MATRIX_CAPABILITY);
    for (uint32_t i = SpvCapabilityGroupNonUniform; i <= SpvCapabilityGroupNonUniformQuad; i++) {
        uses |= declares(kernel, i);
    }
    return uses;
}

static uint64_t group_threads(const vkml_kernel *kernel)
{
    uint64_t threads = 0;
    return vkml_multiply((uint64_t)kernel->group_size[0] * kernel->group_size[1],
                         kernel->group_size[2], &threads)
               ? threads
               : UINT64_MAX;
}

static uint64_t count_descriptors(const vkml_kernel *kernel, uint32_t kinds,
                                  uint32_t unbounded_count)
{
    uint64_t count = 0;
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        if ((kinds >> descriptor->kind) & 1) {
            count += descriptor->count ? descriptor->count : unbounded_count;
        }
    }
    return count;
}

static uint64_t count_sets(const vkml_kernel *kernel)
{
    uint64_t count = 0;
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        count = vkml_max(count, (uint64_t)descriptor->set + 1);
    }
    return count;
}

static bool check_limits(const vkml_device *device, const vkml_kernel *kernel, uint32_t unbounded,
                         vkml_error *err)
{
    const VkPhysicalDeviceLimits *limits = &device->physical.core.limits;
    const struct {
        const char *what;
        uint64_t needed, limit;
    } rows[] = {
        {"threads in a group", group_threads(kernel), limits->maxComputeWorkGroupInvocations},
        {"threads along a group's x", kernel->group_size[0], limits->maxComputeWorkGroupSize[0]},
        {"threads along a group's y", kernel->group_size[1], limits->maxComputeWorkGroupSize[1]},
        {"threads along a group's z", kernel->group_size[2], limits->maxComputeWorkGroupSize[2]},
        {"bytes of shared memory", kernel->shared_bytes, limits->maxComputeSharedMemorySize},
        {"bytes of push constants", kernel->push_bytes, limits->maxPushConstantsSize},
        {"descriptor sets", count_sets(kernel), limits->maxBoundDescriptorSets},
        {"uniform buffers", count_descriptors(kernel, KIND(UNIFORM_BUFFER), unbounded),
         limits->maxPerStageDescriptorUniformBuffers},
        {"storage buffers", count_descriptors(kernel, KIND(STORAGE_BUFFER), unbounded),
         limits->maxPerStageDescriptorStorageBuffers},
        {"sampled images",
         count_descriptors(kernel,
                           KIND(SAMPLED_IMAGE) | KIND(COMBINED_IMAGE) | KIND(UNIFORM_TEXEL_BUFFER),
                           unbounded),
         limits->maxPerStageDescriptorSampledImages},
        {"storage images",
         count_descriptors(kernel, KIND(STORAGE_IMAGE) | KIND(STORAGE_TEXEL_BUFFER), unbounded),
         limits->maxPerStageDescriptorStorageImages},
        {"samplers", count_descriptors(kernel, KIND(SAMPLER) | KIND(COMBINED_IMAGE), unbounded),
         limits->maxPerStageDescriptorSamplers},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].needed > rows[i].limit) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "needs %" PRIu64 " %s, and the device's limit is %" PRIu64,
                             rows[i].needed, rows[i].what, rows[i].limit);
        }
    }
    return true;
}

static bool can_require_subgroups(const vkml_device *device, const vkml_kernel *kernel,
                                  uint32_t size)
{
    const VkPhysicalDeviceVulkan13Properties *v13 = &device->physical.v13;
    return (v13->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
           size >= v13->minSubgroupSize && size <= v13->maxSubgroupSize &&
           group_threads(kernel) <= (uint64_t)size * v13->maxComputeWorkgroupSubgroups;
}

static bool check_subgroups(const vkml_device *device, const vkml_kernel *kernel, vkml_error *err)
{
    uint32_t size = kernel->subgroup_size;
    return !size || size == device->physical.v11.subgroupSize ||
           can_require_subgroups(device, kernel, size) ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "needs a subgroup_size of %u, and the device's is %u", size,
                     device->physical.v11.subgroupSize);
}

static bool check_descriptor_kinds(const vkml_device *device, const vkml_kernel *kernel,
                                   vkml_error *err)
{
    if (count_descriptors(kernel, KIND(ACCELERATION_STRUCTURE), 1) &&
        !vkml_physical_has(&device->physical, "acceleration_structure")) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "needs VK_KHR_acceleration_structure, which the device lacks");
    }
    if (vkml_physical_has(&device->physical, "bindless")) {
        return true;
    }
    VKML_EACH(const vkml_descriptor, a, &kernel->descriptors) {
        VKML_EACH(const vkml_descriptor, b, &kernel->descriptors) {
            if (a->set == b->set && a->binding == b->binding && a->kind != b->kind) {
                return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                                 "needs VK_EXT_mutable_descriptor_type, which the device lacks");
            }
        }
    }
    return true;
}

bool vkml_device_check_kernel(const vkml_device *device, const vkml_kernel *kernel,
                              uint32_t unbounded_count, vkml_error *err)
{
    return vkml_features_check(&device->physical.features, kernel, err) &&
           vkml_coopmats_check(&device->physical, kernel, err) &&
           check_limits(device, kernel, unbounded_count, err) &&
           check_subgroups(device, kernel, err) && check_descriptor_kinds(device, kernel, err);
}

void vkml_device_mode_add(vkml_device_mode *mode, const vkml_kernel *kernel)
{
    mode->prints |= kernel->prints;
    mode->ray_query |= declares(kernel, SpvCapabilityRayQueryKHR) ||
                       declares(kernel, SpvCapabilityRayTracingKHR) ||
                       count_descriptors(kernel, KIND(ACCELERATION_STRUCTURE), 1);
}

vkml_pipeline_slot *vkml_pipeline_find_slot(const vkml_pipeline *pipeline, uint32_t set,
                                            uint32_t binding)
{
    VKML_EACH(vkml_pipeline_slot, slot, &pipeline->slots) {
        if (slot->set == set && slot->binding == binding) {
            return slot;
        }
    }
    return NULL;
}

static bool gather_slots(vkml_pipeline *pipeline, vkml_arena *arena, const vkml_kernel *kernel,
                         uint32_t unbounded_count, vkml_error *err)
{
    VKML_EACH(const vkml_descriptor, it, &kernel->descriptors) {
        vkml_pipeline_slot *slot = vkml_pipeline_find_slot(pipeline, it->set, it->binding);
        slot = slot ? slot : VKML_PUSH(arena, &pipeline->slots, err);
        if (!slot) {
            return false;
        }
        slot->set = it->set;
        slot->binding = it->binding;
        slot->count = (uint32_t)vkml_max(slot->count, it->count ? it->count : unbounded_count);
        slot->kinds |= 1U << it->kind;
        slot->kind = it->kind;
    }
    VKML_EACH(vkml_pipeline_slot, slot, &pipeline->slots) {
        slot->first = pipeline->descriptor_count;
        pipeline->descriptor_count += slot->count;
    }
    return true;
}

/* A binding of several kinds, as the bindless heap has, is mutable among them. */
static bool create_set_layout(vkml_pipeline *pipeline, vkml_arena *arena, uint32_t set,
                              vkml_error *err)
{
    size_t most = pipeline->slots.count;
    VkDescriptorSetLayoutBinding *bindings =
        VKML_NEW(arena, VkDescriptorSetLayoutBinding, most, err);
    VkMutableDescriptorTypeListEXT *lists =
        VKML_NEW(arena, VkMutableDescriptorTypeListEXT, most, err);
    VkDescriptorType *types = VKML_NEW(arena, VkDescriptorType, most * KIND_COUNT, err);
    if (!bindings || !lists || !types) {
        return false;
    }
    uint32_t count = 0;
    bool any_mutable = false;
    VKML_EACH(const vkml_pipeline_slot, slot, &pipeline->slots) {
        if (slot->set != set) {
            continue;
        }
        bool mutable = slot->kinds != 1U << slot->kind;
        lists[count].pDescriptorTypes = types;
        for (vkml_descriptor_kind kind = 0; mutable && slot->kinds >> kind; kind++) {
            if ((slot->kinds >> kind) & 1) {
                *types++ = vkml_vk_descriptor_type(kind);
                lists[count].descriptorTypeCount++;
            }
        }
        bindings[count++] = (VkDescriptorSetLayoutBinding){
            .binding = slot->binding,
            .descriptorType =
                mutable ? VK_DESCRIPTOR_TYPE_MUTABLE_EXT : vkml_vk_descriptor_type(slot->kind),
            .descriptorCount = slot->count,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
        any_mutable |= mutable;
    }
    VkMutableDescriptorTypeCreateInfoEXT mutables = {
        .sType = VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT,
        .mutableDescriptorTypeListCount = count,
        .pMutableDescriptorTypeLists = lists};
    VkDescriptorSetLayoutCreateInfo info = {.sType =
                                                VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .pNext = any_mutable ? &mutables : NULL,
                                            .bindingCount = count,
                                            .pBindings = bindings};
    vkml_device *device = pipeline->device;
    VkResult result = device->vk->CreateDescriptorSetLayout(device->handle, &info, NULL,
                                                            &pipeline->set_layouts[set]);
    return vkml_device_succeeded(device, result, "lay out the descriptors", err);
}

static bool create_layout(vkml_pipeline *pipeline, vkml_arena *arena, vkml_error *err)
{
    for (uint32_t set = 0; set < pipeline->set_count; set++) {
        if (!create_set_layout(pipeline, arena, set, err)) {
            return false;
        }
    }
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, pipeline->push_bytes};
    VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = pipeline->set_count,
                                       .pSetLayouts = pipeline->set_layouts,
                                       .pushConstantRangeCount = push.size ? 1 : 0,
                                       .pPushConstantRanges = &push};
    vkml_device *device = pipeline->device;
    VkResult result =
        device->vk->CreatePipelineLayout(device->handle, &info, NULL, &pipeline->layout);
    return vkml_device_succeeded(device, result, "lay out the descriptors", err);
}

static bool keeps_statistics(const vkml_device *device)
{
    return device->mode.statistics &&
           vkml_features_offer(&device->physical.features, "VK_KHR_pipeline_executable_properties");
}

/* Some drivers pick a subgroup size for each kernel, so one that can tell gets the size that the
 * device reports. */
static VkResult compile(vkml_pipeline *pipeline, const vkml_kernel *kernel, VkShaderModule module)
{
    vkml_device *device = pipeline->device;
    uint32_t size =
        kernel->subgroup_size ? kernel->subgroup_size : device->physical.v11.subgroupSize;
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = size};
    bool can_tell = kernel->subgroup_size || uses_subgroups(kernel);
    bool full = can_tell && kernel->group_size[0] % size == 0;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = keeps_statistics(device) ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext =
                      can_tell && can_require_subgroups(device, kernel, size) ? &required : NULL,
                  .flags = full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = kernel->spirv_entry},
        .layout = pipeline->layout};
    return device->vk->CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL,
                                              &pipeline->handle);
}

/* An outdated layer can neither check a kernel in Slang's name nor let it print. */
static const uint32_t *code_for_layer(const vkml_device *device, const vkml_kernel *kernel,
                                      vkml_arena *arena, vkml_error *err)
{
    if (!device->instance.messenger || !vkml_layer_is_outdated(&device->layer)) {
        return kernel->spirv;
    }
    uint32_t *code = vkml_arena_copy(arena, kernel->spirv, kernel->spirv_words * sizeof *code, err);
    if (code) {
        const vkml_spirv_module module = vkml_spirv_unindexed(code, kernel->spirv_words);
        vkml_spirv_hide_language(&module);
    }
    return code;
}

static bool create_handle(vkml_pipeline *pipeline, vkml_arena *arena, const vkml_kernel *kernel,
                          vkml_error *err)
{
    vkml_device *device = pipeline->device;
    kernel = kernel->prints ? vkml_printf_disguise(kernel, arena, err) : kernel;
    kernel = kernel ? vkml_loops_watch(device, kernel, arena, err) : NULL;
    const uint32_t *code = kernel ? code_for_layer(device, kernel, arena, err) : NULL;
    if (!code) {
        return false;
    }
    uint64_t start_ns = vkml_now_ns();
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = kernel->spirv_words * sizeof *kernel->spirv,
                                     .pCode = code};
    VkShaderModule module = VK_NULL_HANDLE;
    VkResult result = device->vk->CreateShaderModule(device->handle, &info, NULL, &module);
    if (result == VK_SUCCESS) {
        result = compile(pipeline, kernel, module);
        device->vk->DestroyShaderModule(device->handle, module, NULL);
    }
    device->driver_ns += vkml_now_ns() - start_ns;
    /* This is how Mesa's reader refuses a module. That of 22.3 refuses valid ones that copy a
     * struct from one layout to another. */
    if (result == VK_ERROR_UNKNOWN && vkml_physical_is_old_lavapipe(&device->physical)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "needs a newer lavapipe: this one cannot read the kernel's SPIR-V");
    }
    return vkml_device_succeeded(device, result, "build the pipeline", err);
}

static void destroy_pipeline(void *object)
{
    vkml_pipeline *pipeline = object;
    vkml_device *device = pipeline->device;
    uint64_t start_ns = vkml_now_ns();
    device->vk->DestroyPipeline(device->handle, pipeline->handle, NULL);
    device->vk->DestroyPipelineLayout(device->handle, pipeline->layout, NULL);
    for (uint32_t set = 0; set < pipeline->set_count; set++) {
        device->vk->DestroyDescriptorSetLayout(device->handle, pipeline->set_layouts[set], NULL);
    }
    device->driver_ns += vkml_now_ns() - start_ns;
}

vkml_pipeline *vkml_pipeline_create(vkml_device *device, vkml_arena *arena,
                                    const vkml_kernel *kernel, uint32_t unbounded_count,
                                    vkml_error *err)
{
    uint32_t set_count = (uint32_t)count_sets(kernel);
    vkml_pipeline *pipeline = VKML_NEW(arena, vkml_pipeline, 1, err);
    VkDescriptorSetLayout *set_layouts = VKML_NEW(arena, VkDescriptorSetLayout, set_count, err);
    if (!pipeline || !set_layouts) {
        return NULL;
    }
    *pipeline = (vkml_pipeline){.device = device,
                                .set_layouts = set_layouts,
                                .set_count = set_count,
                                .push_bytes = (uint32_t)vkml_round_up(kernel->push_bytes, 4),
                                .uses_pointers = kernel->uses_pointers};
    bool ok = vkml_arena_defer(arena, destroy_pipeline, pipeline, err) &&
              gather_slots(pipeline, arena, kernel, unbounded_count, err) &&
              create_layout(pipeline, arena, err) && create_handle(pipeline, arena, kernel, err);
    return ok ? pipeline : NULL;
}

static double statistic_value(const vkml_device *device,
                              const VkPipelineExecutableStatisticKHR *statistic)
{
    /* NVIDIA's driver leaves junk in the upper half of "Local Memory Size". */
    bool nvidia = device->physical.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    switch (statistic->format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
        return statistic->value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
        return (double)statistic->value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
        return (double)(nvidia ? (uint32_t)statistic->value.u64 : statistic->value.u64);
    default:
        return statistic->value.f64;
    }
}

bool vkml_pipeline_statistics(const vkml_pipeline *pipeline, vkml_arena *arena,
                              vkml_statistics *statistics, vkml_error *err)
{
    const vkml_device *device = pipeline->device;
    if (!keeps_statistics(device)) {
        return true;
    }
    uint32_t count = 64;
    VkPipelineExecutableStatisticKHR *found =
        VKML_NEW(arena, VkPipelineExecutableStatisticKHR, count, err);
    if (!found) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        found[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    }
    VkPipelineExecutableInfoKHR info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                        .pipeline = pipeline->handle};
    VkResult result =
        device->vk->GetPipelineExecutableStatisticsKHR(device->handle, &info, &count, found);
    bool ok = result == VK_INCOMPLETE || vkml_vk_succeeded(result, "read the statistics", err);
    for (uint32_t i = 0; ok && i < count; i++) {
        vkml_statistic statistic = {found[i].name, statistic_value(device, &found[i])};
        ok = VKML_APPEND(arena, statistics, statistic, err);
    }
    return ok;
}
