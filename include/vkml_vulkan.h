/* vkml inside a program that has a Vulkan device of its own, such as a renderer.
 *
 * OVERVIEW
 *
 * Jobs, buffers and programs are as in vkml.h. This header adds four things:
 *
 *     vkml_vulkan_features_create   what to enable when you create your VkDevice
 *     vkml_vulkan_device_open       a vkml_device on that VkDevice
 *     vkml_vulkan_buffer_wrap       a vkml_buffer on a part of your VkBuffer
 *     vkml_vulkan_record            a program's commands, into your VkCommandBuffer
 *
 * vkml calls Vulkan only through the vkGetInstanceProcAddr that it is given, so it works with any
 * loader and with VK_NO_PROTOTYPES. The instance and the device need Vulkan 1.3.
 *
 * THE QUEUE
 *
 * vkml submits to the queue that it is given, to load a program's data and for the functions of
 * vkml.h. No other thread may use that queue during a call to vkml with this device, and command
 * buffers that vkml has recorded into must go to a queue of the same family.
 *
 * ORDER
 *
 * vkml orders its work after the compute and transfer commands that come before it in a command
 * buffer or on its queue, and before those that come after. Barriers for other stages, such as a
 * vertex shader's, are yours to place: vkml works in the compute and transfer stages.
 *
 * It does not know when your command buffers have run. Wait for them yourself before you read,
 * write or destroy a buffer that they use, destroy the program, or make a change to it that binds
 * its job again. */
#ifndef VKML_VULKAN_H
#define VKML_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "vkml.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance;
    VkPhysicalDevice physical_device;

    /* The rest is not needed to ask for features. */
    VkDevice device;

    /* What `device` was created with. vkml uses only the features and extensions that this enables,
     * and looks for core features in the VkPhysicalDeviceVulkan1xFeatures structures. A kernel that
     * needs another is refused by name, and has('...') in a job is false for it. */
    const VkDeviceCreateInfo *create_info;

    /* The queue is the one of this index in this family, which must be able to compute. */
    uint32_t queue_family, queue_index;
} vkml_vulkan_desc;

/* ---- Features -------------------------------------------------------------------------------- */

/* All that the physical device has and a kernel could use, but for robust access and ray queries.
 * Put `features` in the pNext of your VkDeviceCreateInfo, and `extensions` among its extensions.
 * You may change any flag in the chain, and add structures to it. */
typedef struct {
    VkPhysicalDeviceFeatures2 *features;
    const char *const *extensions;
    uint32_t extension_count;
} vkml_vulkan_features;

VKML_API vkml_vulkan_features *
vkml_vulkan_features_create_sized(const vkml_vulkan_desc *desc, size_t desc_bytes, vkml_error *err);

static inline vkml_vulkan_features *vkml_vulkan_features_create(const vkml_vulkan_desc *desc,
                                                                vkml_error *err)
{
    return vkml_vulkan_features_create_sized(desc, sizeof *desc, err);
}

VKML_API void vkml_vulkan_features_destroy(vkml_vulkan_features *features);

/* ---- Devices and buffers --------------------------------------------------------------------- */

VKML_API vkml_device *vkml_vulkan_device_open_sized(const vkml_vulkan_desc *vulkan,
                                                    size_t vulkan_bytes,
                                                    const vkml_device_desc *desc, size_t desc_bytes,
                                                    vkml_error *err);

/* Close it with vkml_device_close, before you destroy the VkDevice. `desc` may be NULL; of it only
 * the log and `no_cache` count, since the rest was settled with your instance and device.
 *
 * A few features must be enabled whatever the kernels, bufferDeviceAddress among them. Without one
 * this fails with VKML_ERR_UNSUPPORTED, and names it. */
static inline vkml_device *vkml_vulkan_device_open(const vkml_vulkan_desc *vulkan,
                                                   const vkml_device_desc *desc, vkml_error *err)
{
    return vkml_vulkan_device_open_sized(vulkan, sizeof *vulkan, desc, sizeof *desc, err);
}

/* What a buffer to be wrapped must have been created with. A job that takes it as a texel buffer,
 * or as the group counts of a step, needs that usage too. */
#define VKML_VULKAN_BUFFER_USAGE                                                                   \
    (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |              \
     VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

VKML_API vkml_buffer *vkml_vulkan_buffer_wrap_sized(vkml_device *device, VkBuffer buffer,
                                                    uint64_t offset_bytes,
                                                    const vkml_buffer_desc *desc, size_t desc_bytes,
                                                    vkml_error *err);

/* The array that `desc` describes, from `offset_bytes` on, which is a multiple of 256. It keeps its
 * contents, unless `desc` has data. `buffer` is bound to memory, stays yours, and must outlive the
 * result; two wrapped parts that one program takes may not overlap. */
static inline vkml_buffer *vkml_vulkan_buffer_wrap(vkml_device *device, VkBuffer buffer,
                                                   uint64_t offset_bytes,
                                                   const vkml_buffer_desc *desc, vkml_error *err)
{
    return vkml_vulkan_buffer_wrap_sized(device, buffer, offset_bytes, desc, sizeof *desc, err);
}

/* ---- Recording ------------------------------------------------------------------------------- */

/* Holds what recorded commands refer to: descriptor sets, uniforms and small data. Keep one beside
 * each of your command pools, and reset or destroy it when you do that one. */
typedef struct vkml_vulkan_pool vkml_vulkan_pool;

/* `device` is from vkml_vulkan_device_open, and must outlive the pool. */
VKML_API vkml_vulkan_pool *vkml_vulkan_pool_create(vkml_device *device, vkml_error *err);
VKML_API void vkml_vulkan_pool_reset(vkml_vulkan_pool *pool);
VKML_API void vkml_vulkan_pool_destroy(vkml_vulkan_pool *pool);

/* Records what vkml_program_submit would submit, with the program's present buffers and params.
 * `commands` is being recorded, outside a render pass, and may then be submitted any number of
 * times. Its compute pipeline, descriptor sets and push constants are left undefined.
 *
 * This first waits for any work that vkml itself has submitted. A job that has to wait for the
 * device, as one with `until`, a print step or `check` does, is VKML_ERR_UNSUPPORTED. After any
 * failure `commands` may hold a part of the program. Keeping a submission short of the driver's
 * watchdog is then up to you. */
VKML_API bool vkml_vulkan_record(vkml_program *program, vkml_vulkan_pool *pool,
                                 VkCommandBuffer commands, vkml_error *err);

#ifdef __cplusplus
}
#endif

#endif
