/* Joins the public objects to a host's own Vulkan device, for vkml_vulkan.h. */
#include "runtime/job/program.h"
#include "runtime/plan/buffer.h"
#include "runtime/vulkan/host.h"

vkml_vulkan_features *vkml_vulkan_features_create_sized(const vkml_vulkan_desc *desc,
                                                        size_t desc_bytes, vkml_error *err)
{
    vkml_vulkan_desc host;
    return vkml_desc_read(&host, sizeof host, desc, desc_bytes, err)
               ? vkml_host_features(&host, err)
               : NULL;
}

vkml_device *vkml_vulkan_device_open_sized(const vkml_vulkan_desc *vulkan, size_t vulkan_bytes,
                                           const vkml_device_desc *desc, size_t desc_bytes,
                                           vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_vulkan_desc host;
    vkml_device_desc whole;
    bool ok = vkml_desc_read(&host, sizeof host, vulkan, vulkan_bytes, err) &&
              vkml_desc_read(&whole, sizeof whole, desc, desc_bytes, err);
    vkml_device *device = ok ? vkml_device_create(&whole, NULL, err) : NULL;
    vkml_gpu *gpu = device ? vkml_host_gpu(&host, vkml_device_events(device), err) : NULL;
    if (!gpu) {
        vkml_device_close(device);
        return NULL;
    }
    vkml_device_adopt(device, gpu);
    return device;
}

vkml_buffer *vkml_vulkan_buffer_wrap_sized(vkml_device *device, VkBuffer buffer,
                                           uint64_t offset_bytes, const vkml_buffer_desc *desc,
                                           size_t desc_bytes, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    const void *data = NULL;
    vkml_buffer *it = vkml_buffer_describe(device, desc, desc_bytes, &data, err);
    if (!it) {
        return NULL;
    }
    it->gpu = vkml_host_wrap(vkml_device_gpu(device, err), &it->arena, buffer, offset_bytes,
                             it->size_bytes, err);
    if (!it->gpu || (data && !vkml_buffer_write(it, 0, data, it->size_bytes, err))) {
        vkml_buffer_destroy(it);
        return NULL;
    }
    return it;
}

vkml_vulkan_pool *vkml_vulkan_pool_create(vkml_device *device, vkml_error *err)
{
    return vkml_host_pool(vkml_device_gpu(device, err), err);
}

bool vkml_vulkan_record(vkml_program *program, vkml_vulkan_pool *pool, VkCommandBuffer commands,
                        vkml_error *err)
{
    VKML_IN_C_LOCALE;
    if (program->options.mode == VKML_PLAN_CHECKED) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "a program created with `check` cannot be recorded, because checking "
                         "reads its buffers; use vkml_program_submit");
    }
    if (!vkml_program_update(program, err) ||
        !vkml_host_begin(vkml_device_gpu(program->bound.device, err), pool, commands, err)) {
        return false;
    }
    bool ok = vkml_judge_run(&program->judge, &(vkml_run_options){.bare = true}, err);
    vkml_host_end(pool);
    return ok;
}
