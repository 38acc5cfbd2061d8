/* Kernels made ready to run. */
#include "compiler/spirv/module.h"
#include "runtime/vulkan/private/loops.h"
#include "runtime/vulkan/private/printf.h"

enum {
    KIND_COUNT = VKML_DESCRIPTOR_ACCELERATION_STRUCTURE + 1
};

vkml_pipeline_slot *vkml_pipeline_find_slot(const vkml_vk_pipeline *pipeline, uint32_t set,
                                            uint32_t binding)
{
    VKML_EACH(vkml_pipeline_slot, slot, &pipeline->slots) {
        if (slot->set == set && slot->binding == binding) {
            return slot;
        }
    }
    return NULL;
}

static bool gather_slots(vkml_vk_pipeline *pipeline, vkml_arena *arena, const vkml_kernel *kernel,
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
static bool create_set_layout(vkml_vk_pipeline *pipeline, vkml_arena *arena, uint32_t set,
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
    vkml_vk_device *device = vkml_vk_device_of(pipeline->base.gpu);
    VkResult result = device->vk->CreateDescriptorSetLayout(device->handle, &info, NULL,
                                                            &pipeline->set_layouts[set]);
    return vkml_vk_succeeded(result, "lay out the descriptors", err);
}

static bool create_layout(vkml_vk_pipeline *pipeline, vkml_arena *arena, vkml_error *err)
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
    vkml_vk_device *device = vkml_vk_device_of(pipeline->base.gpu);
    VkResult result =
        device->vk->CreatePipelineLayout(device->handle, &info, NULL, &pipeline->layout);
    return vkml_vk_succeeded(result, "lay out the descriptors", err);
}

static bool keeps_statistics(const vkml_vk_device *device)
{
    return device->mode.statistics &&
           vkml_gpu_supports(&device->physical.info, "pipelineExecutableInfo");
}

/* Some drivers pick a subgroup size for each kernel, so one that can tell gets the size that was
 * promised. */
static VkResult compile(vkml_vk_pipeline *pipeline, const vkml_kernel *kernel,
                        VkShaderModule module)
{
    vkml_vk_device *device = vkml_vk_device_of(pipeline->base.gpu);
    const vkml_gpu_info *about = &device->physical.info;
    uint32_t size = vkml_gpu_subgroup_size(about, kernel);
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = size};
    bool can_tell = kernel->subgroup_size || vkml_kernel_uses_subgroups(kernel);
    bool full = can_tell && kernel->group_size[0] % size == 0;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = keeps_statistics(device) ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext = can_tell && vkml_gpu_can_require_subgroups(about, kernel, size)
                               ? &required
                               : NULL,
                  .flags = full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = kernel->spirv_entry},
        .layout = pipeline->layout};
    return device->vk->CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL,
                                              &pipeline->handle);
}

/* An outdated layer can neither check a kernel in Slang's name nor let it print. */
static const uint32_t *code_for_layer(const vkml_vk_device *device, const vkml_kernel *kernel,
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

static bool create_handle(vkml_vk_pipeline *pipeline, vkml_arena *arena, const vkml_kernel *kernel,
                          vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(pipeline->base.gpu);
    kernel = kernel->prints ? vkml_printf_disguise(kernel, arena, err) : kernel;
    kernel = kernel ? vkml_loops_watch(device, kernel, arena, err) : NULL;
    const uint32_t *code = kernel ? code_for_layer(device, kernel, arena, err) : NULL;
    if (!code) {
        return false;
    }
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = kernel->spirv_words * sizeof *kernel->spirv,
                                     .pCode = code};
    VkShaderModule module = VK_NULL_HANDLE;
    VkResult result = device->vk->CreateShaderModule(device->handle, &info, NULL, &module);
    if (result == VK_SUCCESS) {
        result = compile(pipeline, kernel, module);
        device->vk->DestroyShaderModule(device->handle, module, NULL);
    }
    /* This is how Mesa's reader refuses a module. That of 22.3 refuses valid ones that copy a
     * struct from one layout to another. */
    if (result == VK_ERROR_UNKNOWN && vkml_physical_is_old_lavapipe(&device->physical)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "needs a newer lavapipe: this one cannot read the kernel's SPIR-V");
    }
    return vkml_vk_succeeded(result, "build the pipeline", err);
}

static void destroy_pipeline(void *object)
{
    vkml_vk_pipeline *pipeline = object;
    vkml_vk_device *device = vkml_vk_device_of(pipeline->base.gpu);
    uint64_t start_ns = vkml_now_ns();
    device->vk->DestroyPipeline(device->handle, pipeline->handle, NULL);
    device->vk->DestroyPipelineLayout(device->handle, pipeline->layout, NULL);
    for (uint32_t set = 0; set < pipeline->set_count; set++) {
        device->vk->DestroyDescriptorSetLayout(device->handle, pipeline->set_layouts[set], NULL);
    }
    device->gpu.driver_ns += vkml_now_ns() - start_ns;
}

vkml_pipeline *vkml_vk_create_pipeline(vkml_gpu *gpu, vkml_arena *arena, const vkml_kernel *kernel,
                                       uint32_t unbounded_count, vkml_error *err)
{
    uint32_t set_count = (uint32_t)vkml_kernel_set_count(kernel);
    vkml_vk_pipeline *pipeline = VKML_NEW(arena, vkml_vk_pipeline, 1, err);
    VkDescriptorSetLayout *set_layouts = VKML_NEW(arena, VkDescriptorSetLayout, set_count, err);
    if (!pipeline || !set_layouts) {
        return NULL;
    }
    *pipeline = (vkml_vk_pipeline){.base.gpu = gpu,
                                   .id = vkml_vk_next_id(vkml_vk_device_of(gpu)),
                                   .set_layouts = set_layouts,
                                   .set_count = set_count,
                                   .push_bytes = (uint32_t)vkml_round_up(kernel->push_bytes, 4),
                                   .uses_pointers = kernel->uses_pointers};
    bool ok = vkml_arena_defer(arena, destroy_pipeline, pipeline, err) &&
              gather_slots(pipeline, arena, kernel, unbounded_count, err) &&
              create_layout(pipeline, arena, err) && create_handle(pipeline, arena, kernel, err);
    return ok ? &pipeline->base : NULL;
}

static double statistic_value(const vkml_vk_device *device,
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

bool vkml_vk_statistics(const vkml_pipeline *base, vkml_arena *arena, vkml_statistics *statistics,
                        vkml_error *err)
{
    const vkml_vk_pipeline *pipeline = (const vkml_vk_pipeline *)base;
    const vkml_vk_device *device = vkml_vk_device_of(base->gpu);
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
