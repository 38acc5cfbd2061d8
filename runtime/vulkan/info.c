#include "runtime/vulkan/info.h"

#include <string.h>

const vkml_device_property *vkml_device_find_property(const vkml_device_info *info,
                                                      const char *name)
{
    VKML_EACH(const vkml_device_property, property, &info->properties) {
        if (strcmp(property->name, name) == 0) {
            return property;
        }
    }
    return NULL;
}

const vkml_device_feature *vkml_device_find_feature(const vkml_device_info *info, const char *name)
{
    VKML_EACH(const vkml_device_feature, feature, &info->features) {
        if (strcmp(feature->name, name) == 0) {
            return feature;
        }
    }
    return NULL;
}
