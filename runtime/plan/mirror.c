/* Keeps each image and the span that it mirrors alike. */
#include "runtime/plan/private/state.h"

vkml_image_shape vkml_image_desc_shape(const vkml_image_desc *desc)
{
    return (vkml_image_shape){.kind = desc->kind,
                              .arrayed = desc->arrayed,
                              .format = desc->format,
                              .extent = {desc->extent[0], desc->extent[1], desc->extent[2]},
                              .layers = desc->layers,
                              .levels = desc->levels,
                              .samples = desc->samples,
                              .stored_levels = desc->stored_levels};
}

bool vkml_plan_use_span(vkml_plan *plan, vkml_span span, bool writes, vkml_gpu_range *range,
                        vkml_error *err)
{
    *range = vkml_plan_locate(plan, span);
    vkml_plan_buffer *buffer = &plan->buffers[span.buffer];
    for (vkml_mirror *mirror = buffer->mirrors; mirror; mirror = mirror->next) {
        if (!vkml_spans_overlap(mirror->desc->texels, span)) {
            continue;
        }
        if (mirror->ahead &&
            !vkml_gpu_image_store(mirror->gpu, vkml_plan_locate(plan, mirror->desc->texels), err)) {
            return false;
        }
        mirror->ahead = false;
        mirror->stale |= writes;
    }
    return true;
}

bool vkml_plan_use_image(vkml_plan *plan, vkml_mirror *mirror, vkml_error *err)
{
    if (!mirror->stale) {
        return true;
    }
    vkml_gpu_range texels;
    if (!vkml_plan_use_span(plan, mirror->desc->texels, false, &texels, err)) {
        return false;
    }
    mirror->stale = false;
    if (mirror->desc->samples <= 1) {
        return vkml_gpu_image_load(mirror->gpu, texels, err);
    }
    uint64_t first[4] = {0};
    texels.size_bytes = vkml_min(texels.size_bytes, sizeof first);
    return vkml_stream_download(plan->gpu, texels, first, err) &&
           vkml_gpu_image_clear(mirror->gpu, first, err);
}

void vkml_plan_wrote_span(vkml_plan *plan, vkml_span span)
{
    vkml_plan_buffer *buffer = &plan->buffers[span.buffer];
    for (vkml_mirror *mirror = buffer->mirrors; mirror; mirror = mirror->next) {
        mirror->stale |= vkml_spans_overlap(mirror->desc->texels, span);
    }
}

void vkml_plan_wrote_image(vkml_plan *plan, vkml_mirror *mirror)
{
    const vkml_image_desc *desc = mirror->desc;
    if (desc->samples > 1) { /* its samples have no place in the span */
        return;
    }
    vkml_plan_wrote_span(plan, desc->texels);
    mirror->ahead = true;
    mirror->stale = desc->stored_levels < desc->levels;
}

bool vkml_plan_share_images(vkml_plan *plan, bool escaped, vkml_error *err)
{
    VKML_EACH(const vkml_image_desc, image, &plan->desc->images) {
        uint32_t buffer = image->texels.buffer;
        bool shared = escaped ? plan->buffers[buffer].escapes
                              : plan->desc->buffers.items[buffer].external != NULL;
        if (shared && !vkml_plan_use_span(plan, image->texels, true, &(vkml_gpu_range){0}, err)) {
            return false;
        }
    }
    return true;
}
