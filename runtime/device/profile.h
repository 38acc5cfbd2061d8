/* What the simulator stands for: a real device's properties, built in or from a file. */
#ifndef VKML_RUNTIME_DEVICE_PROFILE_H
#define VKML_RUNTIME_DEVICE_PROFILE_H

#include "base/json.h"
#include "runtime/device/info.h"

/* What each simulated device's name starts with, and the name that stands for all built-in ones. */
#define VKML_SIMULATED "sim:"
#define VKML_ALL_PROFILES VKML_SIMULATED "all"

/* Whether a choice of device, which may be NULL, asks for the simulator. */
bool vkml_profile_is_meant(const char *choice);

/* The name of each built-in profile in turn, as "sim:nvidia"; NULL past the last. */
const char *vkml_profile_name(size_t index);

/* `choice` is such a name, "sim:FILE.json", or "sim:FILE.json#NAME" for one of several devices or
 * profiles in a file. What `info` points to belongs to the arena. */
bool vkml_profile_load(vkml_arena *arena, const char *choice, vkml_gpu_info *info, vkml_error *err);

/* Lays a Vulkan profile, or a device as `vkml devices --json` gives it, over `info`, which is not
 * yet derived. `part` is part of the name of the one to take, or NULL for the first. */
bool vkml_profile_read(vkml_arena *arena, const vkml_json *root, const char *part,
                       vkml_gpu_info *info, vkml_error *err);

/* Each limit in turn, under the name that `vkml devices --json` gives it; NULL past the last. */
const char *vkml_profile_limit(const vkml_gpu_limits *all, size_t index, uint64_t *value);

#endif
