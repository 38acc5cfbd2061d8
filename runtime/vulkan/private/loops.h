/* An old lavapipe gives the loops of a thread 65,535 iterations in all. From then on it leaves each
 * loop after one pass, and says nothing. So there a kernel ends with a short loop of vkml's own,
 * and raises an alarm if that one is left early. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_LOOPS_H
#define VKML_RUNTIME_VULKAN_PRIVATE_LOOPS_H

#include "runtime/vulkan/private/objects.h"

/* Makes the alarm, if the device needs one. */
bool vkml_loops_prepare(vkml_vk_device *device, vkml_error *err);

/* The kernel itself if it needs no watching on this device; else a copy in the arena. */
const vkml_kernel *vkml_loops_watch(vkml_vk_device *device, const vkml_kernel *kernel,
                                    vkml_arena *arena, vkml_error *err);

/* Fails, as unsupported, if the alarm was raised since the last call. */
bool vkml_loops_ran_whole(vkml_vk_device *device, vkml_error *err);

#endif
