#include "runtime/simulator/launch.h"

#include <string.h>

#include "runtime/simulator/printf.h"

enum {
    MAX_PRINT_BYTES = 16 << 20 /* of one dispatch */
};

void vkml_host_image_init(vkml_host_image *image, vkml_gpu *gpu, const vkml_image_shape *shape)
{
    *image = (vkml_host_image){.base = {gpu, *shape}, .image = {*shape}};
    image->image.shape.samples = (uint32_t)vkml_max(shape->samples, 1);
    image->memory.size_bytes = vkml_sim_image_bytes(&image->image, shape->levels);
}

void vkml_sim_fill(uint8_t *bytes, uint64_t size_bytes, const void *pattern, uint64_t pattern_bytes)
{
    uint64_t done = vkml_min(pattern_bytes, size_bytes);
    memcpy(bytes, pattern, done);
    for (; done < size_bytes; done *= 2) {
        memcpy(bytes + done, bytes, vkml_min(done, size_bytes - done));
    }
}

const vkml_sim_program *vkml_sim_decode_for(vkml_arena *arena, const vkml_gpu_info *info,
                                            const vkml_kernel *kernel, vkml_error *err)
{
    vkml_sim_target target = {.lanes = vkml_gpu_subgroup_size(info, kernel),
                              .has_signed_remainders =
                                  vkml_gpu_supports(info, "VK_KHR_maintenance8")};
    if (info->vendor_id == vkml_gpu_vendor_id("nvidia") && target.lanes == 32) {
        target.matrix_layout = VKML_SIM_MATRIX_NVIDIA;
    }
    return vkml_sim_decode(arena, kernel, target, err);
}

static bool bind_block(vkml_arena *arena, const vkml_gpu_binding *from, vkml_sim_binding *to,
                       vkml_error *err)
{
    uint64_t size_bytes = from->range.size_bytes;
    vkml_sim_buffer block = {.name = from->name,
                             .bytes = vkml_arena_copy(arena, from->block, size_bytes, err),
                             .size_bytes = size_bytes};
    to->slice.size_bytes = size_bytes;
    to->slice.buffer = block.bytes ? vkml_arena_copy(arena, &block, sizeof block, err) : NULL;
    return to->slice.buffer;
}

/* A texel buffer is an image of one row. */
static bool bind_texels(vkml_arena *arena, const vkml_gpu_binding *from, vkml_sim_binding *to,
                        vkml_error *err)
{
    vkml_sim_image row = {{.kind = VKML_IMAGE_1D,
                           .format = from->format,
                           .extent = {1, 1, 1},
                           .layers = 1,
                           .levels = 1,
                           .samples = 1}};
    row.shape.extent[0] = (uint32_t)(from->range.size_bytes / vkml_sim_image_texel_bytes(&row));
    to->image = vkml_arena_copy(arena, &row, sizeof row, err);
    return to->image;
}

static bool bind_one(vkml_arena *arena, const vkml_gpu_binding *from, vkml_sim_finder *find,
                     void *context, vkml_sim_binding *to, vkml_error *err)
{
    *to = (vkml_sim_binding){from->set, from->binding, from->element, from->kind,
                             .slice.name = from->name};
    if (from->kind == VKML_DESCRIPTOR_SAMPLER || from->kind == VKML_DESCRIPTOR_COMBINED_IMAGE) {
        to->sampler =
            vkml_arena_copy(arena, &(vkml_sim_sampler){from->sampler}, sizeof *to->sampler, err);
        if (!to->sampler) {
            return false;
        }
    }
    if (from->block) {
        return bind_block(arena, from, to, err);
    }
    if (from->image) {
        const vkml_host_image *image = (const vkml_host_image *)from->image;
        to->image = &image->image;
        to->slice.buffer = &image->memory;
        to->slice.size_bytes = image->memory.size_bytes;
        return true;
    }
    if (!from->range.buffer) {
        return true;
    }
    to->slice.name = NULL; /* a finding names the buffer */
    to->slice.buffer = find(context, from->range, err);
    to->slice.offset_bytes = from->range.offset_bytes;
    to->slice.size_bytes = from->range.size_bytes;
    bool texels = from->kind == VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER ||
                  from->kind == VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER;
    return to->slice.buffer && (!texels || bind_texels(arena, from, to, err));
}

bool vkml_sim_bind(vkml_arena *arena, const vkml_kernel *kernel, const vkml_launch *launch,
                   vkml_sim_finder *find, void *context, vkml_sim_dispatch *dispatch,
                   vkml_error *err)
{
    vkml_sim_binding *bindings = VKML_NEW(arena, vkml_sim_binding, launch->binding_count, err);
    bool ok = bindings;
    for (size_t i = 0; ok && i < launch->binding_count; i++) {
        ok = bind_one(arena, &launch->bindings[i], find, context, &bindings[i], err);
    }
    dispatch->bindings = bindings;
    dispatch->binding_count = launch->binding_count;
    dispatch->push_constants = launch->push_constants;
    dispatch->push_bytes = kernel->push_bytes;
    return ok;
}

bool vkml_sim_count_groups(vkml_gpu *gpu, const vkml_launch *launch, vkml_sim_dispatch *dispatch,
                           vkml_error *err)
{
    memcpy(dispatch->groups, launch->groups, sizeof dispatch->groups);
    vkml_gpu_range counts = {launch->counts.buffer, launch->counts.offset_bytes,
                             sizeof dispatch->groups};
    if (counts.buffer && !vkml_stream_download(gpu, counts, dispatch->groups, err)) {
        return false;
    }
    for (size_t axis = 0; axis < 3; axis++) {
        if (dispatch->groups[axis] > gpu->info->limits.groups[axis]) {
            return vkml_fail(err, VKML_ERR_CHECK, VKML_NOWHERE,
                             "step '%s' is given %u groups along %c, and the device's limit is %u",
                             launch->name, dispatch->groups[axis], "xyz"[axis],
                             gpu -> info -> limits.groups[axis]);
        }
    }
    return true;
}

void vkml_sim_output_add(void *output, const char *format, const vkml_sim_value *arguments,
                         size_t count)
{
    vkml_sim_output *it = output;
    it->overflowed |= it->text.length > MAX_PRINT_BYTES || it->text.failed;
    if (!it->overflowed && !vkml_sim_printf(&it->text, format, arguments, count) &&
        !it->bad_format) {
        it->bad_format = format;
    }
}

void vkml_sim_output_emit(const vkml_sim_output *output, const vkml_events *events)
{
    if (output->text.length) {
        vkml_emit(events, VKML_EVENT_PRINT, "%.*s", (int)output->text.length, output->text.data);
    }
    if (output->bad_format) {
        vkml_emit(events, VKML_EVENT_WARNING,
                  "printf leaves out a line, as \"%.*s\" has a conversion that Vulkan lacks, or "
                  "too few arguments",
                  (int)strcspn(output->bad_format, "\n"), output->bad_format);
    }
    if (output->overflowed) {
        vkml_emit(events, VKML_EVENT_WARNING,
                  "a dispatch printed more than there is room for, and the rest is lost");
    }
}
