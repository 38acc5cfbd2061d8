/* The stream's command that runs a kernel. */
#include "runtime/vulkan/private/batch.h"

static vkml_access binding_access(const vkml_gpu_binding *binding)
{
    return binding->image ? vkml_access_image(vkml_vk_image_of(binding->image), binding->writes)
                          : vkml_access_range(binding->range, binding->writes);
}

static void order(vkml_vk_device *device, const vkml_batch *batch, const vkml_launch *launch)
{
    vkml_barriers *barriers = &device->stream->barriers;
    vkml_access counts = vkml_access_range(launch->counts, false);
    bool unbounded =
        vkml_vk_pipeline_of(launch->pipeline)->uses_pointers && !launch->pointees_complete;
    const vkml_pointee *pointees = launch->pointees;
    barriers->wanted |= unbounded && barriers->busy;
    vkml_barriers_foresee(barriers, counts);
    for (size_t i = 0; i < launch->binding_count; i++) {
        vkml_barriers_foresee(barriers, binding_access(&launch->bindings[i]));
    }
    for (size_t i = 0; i < launch->pointee_count; i++) {
        vkml_barriers_foresee(barriers, vkml_access_range(pointees[i].range, pointees[i].writes));
    }
    vkml_barriers_place(device, batch->commands, !launch->counts.buffer);
    barriers->unbounded = unbounded;
    vkml_barriers_note(barriers, counts);
    for (size_t i = 0; i < launch->binding_count; i++) {
        vkml_barriers_note(barriers, binding_access(&launch->bindings[i]));
    }
    for (size_t i = 0; i < launch->pointee_count; i++) {
        vkml_barriers_note(barriers, vkml_access_range(pointees[i].range, pointees[i].writes));
    }
}

bool vkml_vk_dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    const vkml_vk *vk = device->vk;
    const vkml_vk_pipeline *pipeline = vkml_vk_pipeline_of(launch->pipeline);
    const VkDescriptorSet *sets = NULL;
    vkml_batch *batch = vkml_stream_write_sets(device, launch, &sets, err);
    if (!batch) {
        return false;
    }
    if (!device->stream->guest) {
        vkml_pace_note(batch, launch);
    }
    order(device, batch, launch);
    if (batch->bound_pipeline != pipeline) {
        vk->CmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    }
    if (sets && batch->bound_sets != sets) {
        vk->CmdBindDescriptorSets(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout,
                                  0, pipeline->set_count, sets, 0, NULL);
    }
    batch->bound_pipeline = pipeline;
    batch->bound_sets = sets;
    if (pipeline->push_bytes) {
        vk->CmdPushConstants(batch->commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             pipeline->push_bytes, launch->push_constants);
    }
    if (launch->counts.buffer) {
        vk->CmdDispatchIndirect(batch->commands, vkml_vk_handle(launch->counts),
                                vkml_vk_offset(launch->counts));
    } else {
        vk->CmdDispatch(batch->commands, launch->groups[0], launch->groups[1], launch->groups[2]);
    }
    return true;
}
