/* Views of bound buffers, as scalars, bytes and tensors. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/bound.h"

uint64_t vkml_view_first(const vkml_view *view)
{
    return view->first * vkml_job_buffer_unit(view->buffer);
}

uint64_t vkml_view_scalars(const vkml_view *view)
{
    return vkml_shape_count(&view->shape) * vkml_job_buffer_unit(view->buffer);
}

vkml_span vkml_view_span(const vkml_view *view, uint64_t first, uint64_t count)
{
    const vkml_layout *layout = &view->buffer->layout;
    return (vkml_span){view->buffer->index, vkml_layout_size(layout, vkml_view_first(view) + first),
                       .size_bytes = vkml_layout_size(layout, count)};
}

vkml_shape vkml_view_tensor_shape(const vkml_view *view)
{
    vkml_shape shape = view->shape;
    const vkml_type *type = view->buffer->layout.type;
    for (uint64_t left = vkml_job_buffer_unit(view->buffer); left > 1; type = type->element) {
        uint64_t length = type->count ? type->count : left;
        if (shape.rank < VKML_MAX_RANK) {
            shape.dims[shape.rank++] = 1;
        }
        shape.dims[shape.rank - 1] *= length;
        left /= length;
    }
    return shape;
}

vkml_tensor vkml_view_describe(const vkml_view *view)
{
    const vkml_layout *layout = &view->buffer->layout;
    if (layout->dtype) {
        return (vkml_tensor){layout->dtype, vkml_view_tensor_shape(view), NULL};
    }
    uint64_t element_bytes = 0;
    VKML_EACH(const vkml_leaf, leaf, &layout->leaves) {
        element_bytes += vkml_dtype_size(leaf->dtype);
    }
    return (vkml_tensor){.shape = {1, {vkml_shape_count(&view->shape) * element_bytes}}};
}

void vkml_view_describe_scalar(const vkml_view *view, uint64_t scalar, vkml_text *text)
{
    const vkml_job_buffer *buffer = view->buffer;
    uint64_t unit = vkml_job_buffer_unit(buffer), index = (vkml_view_first(view) + scalar) / unit;
    uint64_t below = vkml_shape_count(&buffer->shape);
    vkml_text_printf(text, "%s", buffer->name);
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        below /= buffer->shape.dims[axis];
        vkml_text_printf(text, "%s%" PRIu64 "%s", axis ? ", " : "[", index / below,
                         axis + 1 == buffer->shape.rank ? "]" : "");
        index %= below;
    }
    if (!buffer->dtype) {
        vkml_type_describe_scalar(buffer->layout.type, scalar % unit, text);
    }
}

bool vkml_outputs_add(vkml_arena *arena, vkml_outputs *outputs, const vkml_output *output,
                      vkml_error *err)
{
    const char *target =
        vkml_tensor_path_holds_several(output->path)
            ? vkml_format(arena, err, "%s\n%s", output->resolved_path, output->content.name)
            : output->resolved_path;
    const vkml_json **writer = target ? vkml_map_make(arena, &outputs->targets, target,
                                                      strlen(target), sizeof *writer, err)
                                      : NULL;
    if (!writer) {
        return false;
    }
    if (*writer == output->json) {
        return vkml_json_fail(err, output->json,
                              "each pass would write %s; put ${...} of the counter in its name",
                              output->path);
    }
    if (*writer) {
        return vkml_json_fail(err, output->json, "line %u writes to the same place, in %s",
                              (*writer)->line, output->path);
    }
    *writer = output->json;
    return VKML_APPEND(arena, outputs, *output, err);
}
