/* The parts of holding a kernel against a device. Only runtime/device/ includes this. Each check
 * fails, with "needs ...", on the first thing that the device lacks. */
#ifndef VKML_RUNTIME_DEVICE_NEEDS_H
#define VKML_RUNTIME_DEVICE_NEEDS_H

#include "runtime/device/info.h"

/* Adds each feature that has a name of vkml's to `info`. */
bool vkml_features_list(vkml_gpu_info *info, vkml_arena *arena, vkml_error *err);

bool vkml_features_require(const vkml_gpu_info *info, const char *vulkan_name, vkml_error *err);
bool vkml_features_check(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err);

/* The largest subgroup shape that takes `input` and sums in f32; zero if there is none. */
vkml_coopmat vkml_coopmats_prefer(const vkml_gpu_info *info, vkml_dtype input);

bool vkml_coopmats_offer(const vkml_gpu_info *info, const vkml_coopmat *wanted);
bool vkml_coopmats_check(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err);

#endif
