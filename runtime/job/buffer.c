#include "runtime/job/buffer.h"

#include <inttypes.h>

#include "runtime/job/contents.h"

static bool is_empty(const vkml_job_buffer *buffer)
{
    return buffer->has_shape && vkml_shape_count(&buffer->shape) == 0;
}

static bool refuse_dtype(const vkml_job_buffer *buffer, const vkml_buffer_use *use,
                         const vkml_layout *layout, vkml_error *err)
{
    (void)vkml_json_fail(err, use->json, "buffer '%s' is %s, but parameter '%s' holds %s",
                         buffer->name, vkml_dtype_about(buffer->dtype)->name, use->parameter,
                         use->element->name);
    if (layout->dtype) {
        vkml_error_append(err, "; give the buffer \"dtype\": \"%s\" for values of that type, or",
                          vkml_dtype_about(layout->dtype)->name);
    } else {
        vkml_error_append(err, ", which mixes types; leave the buffer without a dtype, or give it");
    }
    vkml_error_append(err, " \"reinterpret\": true to pass its bytes as they are");
    return false;
}

static bool refuse_layout(const vkml_job_buffer *buffer, const vkml_buffer_use *use,
                          vkml_error *err)
{
    const vkml_buffer_use *first = buffer->uses.items;
    return vkml_json_fail(
        err, use->json,
        "parameter '%s' takes buffer '%s' as %s with a stride of %" PRIu64
        " bytes, but '%s' (line %u) takes it as %s with a stride of %" PRIu64
        "; all uses must agree on the layout, unless the buffer has \"reinterpret\": true",
        use->parameter, buffer->name, use->element->name, use->stride_bytes, first->parameter,
        first->json->line, first->element->name, first->stride_bytes);
}

static bool take_layout(vkml_job_buffer *buffer, const vkml_layout *layout, vkml_error *err)
{
    /* Dense scalars may be sliced anywhere, whatever vectors a kernel reads them in. */
    if (buffer->dtype && layout->dense) {
        return vkml_layout_of_dtype(buffer->scope.arena, buffer->dtype, &buffer->layout, err);
    }
    buffer->layout = *layout;
    return buffer->dtype || vkml_job_buffer_measure(buffer, err);
}

bool vkml_job_buffer_use(vkml_job_buffer *buffer, vkml_buffer_use use, vkml_error *err)
{
    bool has_type = buffer->dtype || buffer->layout.type;
    if (buffer->settled || !use.element || !vkml_type_scalars(use.element) ||
        (has_type && (buffer->reinterpret || is_empty(buffer)))) {
        return true;
    }
    VKML_EACH(const vkml_buffer_use, known, &buffer->uses) {
        if (known->element == use.element && known->stride_bytes == use.stride_bytes) {
            return true;
        }
    }
    vkml_arena *arena = buffer->scope.arena;
    vkml_layout layout;
    if (!vkml_placed(vkml_layout_of_type(arena, use.element, use.stride_bytes, &layout, err),
                     use.json, err)) {
        return false;
    }
    if (buffer->dtype && buffer->dtype != layout.dtype) {
        return refuse_dtype(buffer, &use, &layout, err);
    }
    if (buffer->uses.count && !vkml_layouts_agree(&buffer->layout, &layout)) {
        return refuse_layout(buffer, &use, err);
    }
    return (buffer->uses.count || take_layout(buffer, &layout, err)) &&
           VKML_APPEND(arena, &buffer->uses, use, err);
}

/* Has `to` take after `from`, if only `from` has a type to give. */
static bool pass_type(const vkml_job_buffer *from, vkml_job_buffer *to, bool *changed,
                      vkml_error *err)
{
    if (to->layout.type || (to->dtype && to->reinterpret)) {
        return true;
    }
    if (from->dtype && !to->dtype) {
        *changed = true;
        return vkml_job_buffer_set_dtype(to, from->dtype, err);
    }
    if (!from->uses.count || (to->dtype && (to->dtype != from->layout.dtype || is_empty(to)))) {
        return true;
    }
    *changed = true;
    return vkml_job_buffer_use(to, from->uses.items[0], err);
}

/* One round of spreading types, along pointers in buffers and between buffers that are alike. */
static bool spread_types(vkml_case *owner, bool *changed, vkml_error *err)
{
    for (size_t i = 0; i < owner->buffers.count; i++) {
        vkml_job_buffer *buffer = owner->buffers.items[i];
        vkml_buffer_desc unused = {0};
        if (buffer->layout.has_pointers && !buffer->followed) {
            buffer->followed = *changed = true;
            if (!vkml_contents_encode(buffer, &unused, err)) {
                return false;
            }
        }
    }
    /* From both ends, so that a chain of copies takes one round whichever end has the type. */
    size_t count = owner->likenesses.count;
    for (size_t i = 0; i < 2 * count; i++) {
        const vkml_likeness *like = &owner->likenesses.items[i < count ? i : 2 * count - 1 - i];
        if (!pass_type(like->a, like->b, changed, err) ||
            !pass_type(like->b, like->a, changed, err)) {
            return false;
        }
    }
    return true;
}

static bool default_layout(vkml_job_buffer *buffer, vkml_error *err)
{
    if (!buffer->dtype) {
        if (!vkml_json_get(buffer->json, "file") && !is_empty(buffer)) {
            return vkml_json_fail(err, buffer->json,
                                  "buffer '%s' needs a 'dtype', since no typed parameter takes it",
                                  buffer->name);
        }
        if (!vkml_job_buffer_set_dtype(buffer, VKML_U8, err)) {
            return false;
        }
    }
    return vkml_layout_of_dtype(buffer->scope.arena, buffer->dtype, &buffer->layout, err);
}

static bool settle(vkml_case *owner, vkml_job_buffer *buffer, vkml_error *err)
{
    if (!buffer->layout.type && !default_layout(buffer, err)) {
        return false;
    }
    const vkml_layout *layout = &buffer->layout;
    vkml_shape elements = buffer->shape;
    if (buffer->dtype && !vkml_shape_group(&elements, layout->leaves.count)) {
        return vkml_json_fail(err, buffer->json,
                              "the shape %s does not divide into rows of %s, which has %zu scalars",
                              vkml_shape_format(&buffer->shape).text, layout->type->name,
                              layout->leaves.count);
    }
    vkml_buffer_desc desc = {.name = buffer->name,
                             .origin = vkml_json_loc(&owner->arena, buffer->json),
                             .dtype = layout->dense ? layout->dtype : VKML_DTYPE_NONE};
    if (!vkml_multiply(vkml_shape_count(&elements), layout->stride_bytes, &desc.size_bytes) ||
        desc.size_bytes > VKML_MAX_BUFFER_BYTES) {
        return vkml_json_fail(err, buffer->json,
                              "the shape %s of %s is over the limit of 2^40 bytes for a buffer",
                              vkml_shape_format(&buffer->shape).text, layout->type->name);
    }
    buffer->settled = true;
    buffer->index = (uint32_t)owner->desc.buffers.count;
    return VKML_APPEND(&owner->arena, &owner->desc.buffers, desc, err);
}

bool vkml_case_settle_buffers(vkml_case *owner, vkml_error *err)
{
    for (bool changed = true; changed;) {
        changed = false;
        if (!spread_types(owner, &changed, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < owner->buffers.count; i++) {
        if (owner->buffers.items[i]->used && !settle(owner, owner->buffers.items[i], err)) {
            return false;
        }
    }
    /* Only now can the pointers in one buffer say where in another they lead. */
    owner->phase = VKML_PHASE_EMIT;
    for (size_t i = 0; i < owner->buffers.count; i++) {
        vkml_job_buffer *buffer = owner->buffers.items[i];
        if (buffer->settled &&
            !vkml_contents_encode(buffer, &owner->desc.buffers.items[buffer->index], err)) {
            return false;
        }
    }
    return true;
}
