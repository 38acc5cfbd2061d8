/* What a device is and can do, as plain data. */
#ifndef VKML_RUNTIME_VULKAN_INFO_H
#define VKML_RUNTIME_VULKAN_INFO_H

#include "compiler/spirv/kernel.h"

/* A line of `vkml devices`, and `device.NAME` in a job. */
typedef struct {
    const char *name; /* "subgroup_size", "coopmat_m", "vendor" */
    const char *text; /* NULL for a number */
    uint64_t number;
} vkml_device_property;

/* `has('NAME')` in a job. */
typedef struct {
    const char *name; /* "f16", "coopmat", "atomic_f32_add" */
    bool present;
} vkml_device_feature;

typedef struct {
    const char *name;
    bool software;
    const char *caveat; /* a known fault of this driver; or NULL */
    uint32_t max_groups[3];
    VKML_LIST(vkml_device_property) properties;
    VKML_LIST(vkml_device_feature) features; /* all that vkml knows of, present or not */
    VKML_LIST(vkml_coopmat) coopmats;
} vkml_device_info;

/* A figure that a driver gives of a pipeline, such as "Register Count". */
typedef struct {
    const char *name;
    double value;
} vkml_statistic;

typedef VKML_LIST(vkml_statistic) vkml_statistics;

/* Each is NULL for a name that vkml does not know. */
const vkml_device_property *vkml_device_find_property(const vkml_device_info *info,
                                                      const char *name);
const vkml_device_feature *vkml_device_find_feature(const vkml_device_info *info, const char *name);

/* The Vulkan feature that a SPIR-V capability needs, as "shaderFloat16"; NULL if there is none to
 * name. Needs no device. */
const char *vkml_capability_feature(uint32_t capability);

#endif
