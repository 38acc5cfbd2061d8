/* How a texture is sampled, as plain data. */
#ifndef VKML_RUNTIME_VULKAN_SAMPLER_H
#define VKML_RUNTIME_VULKAN_SAMPLER_H

#include "base/util.h"

typedef enum {
    VKML_ADDRESS_REPEAT,
    VKML_ADDRESS_MIRROR,
    VKML_ADDRESS_CLAMP,
    VKML_ADDRESS_BORDER, /* zeros */
} vkml_address_mode;

typedef struct {
    bool nearest;
    vkml_address_mode address;
    bool compare_less;
} vkml_sampler_desc;

#endif
