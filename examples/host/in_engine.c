/* Runs the same tuned job on an engine's own device and buffer, inside its frames. */
#include <stdio.h>
#include <stdlib.h>
#include <vkml_vulkan.h>

#include "engine.h"

enum {
    COUNT = 1 << 16
};

static vkml_error err;

static void require(bool succeeded)
{
    if (!succeeded) {
        char text[VKML_ERROR_TEXT_BYTES];
        fprintf(stderr, "%s\n", vkml_error_format(&err, text));
        exit(EXIT_FAILURE);
    }
}

static vkml_device *open_device(engine *host)
{
    vkml_vulkan_desc vulkan = {.get_instance_proc_addr = vkGetInstanceProcAddr,
                               .instance = host->instance,
                               .physical_device = host->physical_device,
                               .queue_family = host->queue_family};
    vkml_vulkan_features *wanted = vkml_vulkan_features_create(&vulkan, &err);
    require(wanted);
    VkDeviceCreateInfo info = {.pNext = wanted->features,
                               .enabledExtensionCount = wanted->extension_count,
                               .ppEnabledExtensionNames = wanted->extensions};
    engine_open_device(host, &info);
    vulkan.device = host->device;
    vulkan.create_info = &info;
    vkml_device *device = vkml_vulkan_device_open(&vulkan, NULL, &err);
    vkml_vulkan_features_destroy(wanted);
    require(device);
    return device;
}

int main(void)
{
    engine host = engine_start();
    vkml_device *device = open_device(&host);
    engine_create_buffer(&host, COUNT * sizeof(float), VKML_VULKAN_BUFFER_USAGE);

    static const float values[COUNT] = {1, 2, 3};
    vkml_buffer_desc list = {.dtype = VKML_F32, .rank = 1, .shape = {COUNT}, .data = values};
    vkml_buffer *x = vkml_buffer_create(device, &list, &err);
    vkml_buffer *y = x ? vkml_vulkan_buffer_wrap(device, host.buffer, 0, &list, &err) : NULL;
    vkml_job *job = y ? vkml_job_load("saxpy.json", &err) : NULL;
    require(job);

    vkml_arg args[] = {{"x", x}, {"y", y}};
    vkml_param a = {"a", .number = 0, .varies = true};
    vkml_program_desc call = {.args = args, .arg_count = 2, .params = &a, .param_count = 1};
    vkml_program *saxpy = vkml_program_create(device, job, &call, &err);
    vkml_vulkan_pool *pool = saxpy ? vkml_vulkan_pool_create(device, &err) : NULL;
    require(pool);

    for (int frame = 1; frame <= 4; frame++) {
        engine_begin_frame(&host);
        vkml_vulkan_pool_reset(pool);
        require(vkml_program_set_param(saxpy, "a", frame, &err) &&
                vkml_vulkan_record(saxpy, pool, host.commands, &err));
        engine_run_frame(&host);
    }
    const float *result = host.mapped;
    printf("%g %g %g\n", result[0], result[1], result[2]); /* 11 22 33 */

    vkml_vulkan_pool_destroy(pool);
    vkml_program_destroy(saxpy);
    vkml_job_destroy(job);
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(y);
    vkml_device_close(device);
    engine_stop(&host);
    return 0;
}
