/* From a device's launch to the interpreter's dispatch. The simulated device and the checker share
 * this, and differ in where they keep a buffer's bytes. */
#ifndef VKML_RUNTIME_SIMULATOR_LAUNCH_H
#define VKML_RUNTIME_SIMULATOR_LAUNCH_H

#include "runtime/device/backend.h"
#include "runtime/simulator/image.h"

/* The objects of a simulated device. */
typedef struct {
    vkml_gpu_buffer base;
    vkml_gpu *gpu;
    vkml_sim_buffer memory;
} vkml_host_buffer;

typedef struct {
    vkml_gpu_image base;
    vkml_sim_image image;
    vkml_sim_buffer memory;
} vkml_host_image;

typedef struct {
    vkml_pipeline base;
    const vkml_kernel *kernel;
    const vkml_sim_program *program;
} vkml_host_pipeline;

/* Gives the image the shape that it has for the interpreter, and its size, but no bytes. */
void vkml_host_image_init(vkml_host_image *image, vkml_gpu *gpu, const vkml_image_shape *shape);

/* Repeats a pattern, the last time perhaps in part. */
void vkml_sim_fill(uint8_t *bytes, uint64_t size_bytes, const void *pattern,
                   uint64_t pattern_bytes);

/* Decodes a kernel as a device with these properties would run it. */
const vkml_sim_program *vkml_sim_decode_for(vkml_arena *arena, const vkml_gpu_info *info,
                                            const vkml_kernel *kernel, vkml_error *err);

/* Finds the bytes of a range, whose buffer is not NULL. */
typedef const vkml_sim_buffer *vkml_sim_finder(void *context, vkml_gpu_range range,
                                               vkml_error *err);

/* Fills in the push constants and bindings, in the arena. The images must be vkml_host_images. */
bool vkml_sim_bind(vkml_arena *arena, const vkml_kernel *kernel, const vkml_launch *launch,
                   vkml_sim_finder *find, void *context, vkml_sim_dispatch *dispatch,
                   vkml_error *err);

/* Fills in the group counts, which an indirect launch reads from the device. */
bool vkml_sim_count_groups(vkml_gpu *gpu, const vkml_launch *launch, vkml_sim_dispatch *dispatch,
                           vkml_error *err);

/* Collects what a dispatch prints. Start with `{.text.arena = arena}`. */
typedef struct {
    vkml_text text;
    const char *bad_format; /* the first whose line was left out */
    bool overflowed;
} vkml_sim_output;

/* For `print` of a dispatch, whose `print_context` is a vkml_sim_output. */
void vkml_sim_output_add(void *output, const char *format, const vkml_sim_value *arguments,
                         size_t count);
void vkml_sim_output_emit(const vkml_sim_output *output, const vkml_events *events);

#endif
