/* Finding a device, and opening it in the way that a piece of work needs. Not thread-safe. */
#ifndef VKML_RUNTIME_VULKAN_DEVICE_H
#define VKML_RUNTIME_VULKAN_DEVICE_H

#include "base/events.h"
#include "runtime/vulkan/info.h"

typedef struct vkml_device vkml_device;
typedef VKML_LIST(vkml_device_info) vkml_device_infos;

/* Every usable device, the default first. Finding none is an error that says what to install. */
bool vkml_device_list(vkml_arena *arena, vkml_device_infos *infos, vkml_error *err);

/* `choice` is an index into that list or part of a name, or NULL for the default. The device is
 * not yet open. `events` must outlive it. */
vkml_device *vkml_device_choose(const char *choice, const vkml_events *events, vkml_error *err);
void vkml_device_destroy(vkml_device *device);

const vkml_device_info *vkml_device_about(const vkml_device *device);

/* The time spent so far in the calls that take any: opening, compiling, allocating and waiting. */
uint64_t vkml_device_driver_ns(const vkml_device *device);

typedef struct {
    uint64_t memory_bytes, buffer_bytes;
    uint64_t storage_range_bytes, storage_alignment;
    uint64_t uniform_range_bytes;
    uint64_t texel_count, texel_alignment;
} vkml_device_limits;

const vkml_device_limits *vkml_device_limits_of(const vkml_device *device);

typedef struct {
    bool robust;     /* an access outside a descriptor's range does nothing */
    bool checked;    /* the validation layer finds accesses out of bounds */
    bool prints;     /* the validation layer serves printf */
    bool ray_query;  /* which some drivers are slow to enable, or cannot in a container */
    bool statistics; /* pipelines keep them */
} vkml_device_mode;

/* Does nothing if the device is open in this mode and not lost. Otherwise all that was made on it
 * must be gone. Without the validation layer it warns of what is lost, and opens all the same. */
bool vkml_device_open(vkml_device *device, vkml_device_mode mode, vkml_error *err);

/* Whether what kernels print is dropped, from now on. */
void vkml_device_mute(vkml_device *device, bool muted);

/* What the validation layer found wrong with a running kernel. Whatever is unknown is zero. */
typedef struct {
    enum {
        VKML_FAULT_DESCRIPTOR, /* an access past the range of `set`, `binding` and `element` */
        VKML_FAULT_RANGE,      /* the same, of some descriptor whose range has `range_bytes` */
        VKML_FAULT_INDEX,      /* `element` is past the end of the array at `set` and `binding` */
        VKML_FAULT_POINTER,    /* an access at `address`, which is in no buffer */
        VKML_FAULT_OTHER,
    } kind;
    const char *verb; /* "reads", "writes" or, if that is unknown, "accesses" */
    uint32_t set, binding, element;
    uint64_t address, range_bytes;
    uint64_t last_byte; /* that was accessed, from the start of the descriptor's range */
    char thread[48];    /* "3, 0, 0" */
    char place[1024];   /* "blur.slang:12:5" */
    char text[512];     /* the layer's own words */
} vkml_fault;

/* Takes the first fault since the last call; false if there was none. */
bool vkml_device_take_fault(vkml_device *device, vkml_fault *fault);

#endif
