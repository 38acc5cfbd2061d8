#include "runtime/job/resource.h"

#include <inttypes.h>

#include "runtime/job/texture.h"

static bool bind_buffer(const vkml_cursor *cursor, const vkml_view *view, vkml_span span,
                        const vkml_json *json, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    if (type->counter.live) {
        return vkml_json_fail(err, json,
                              "'%s' has a counter, so it takes {\"buffer\": ..., \"counter\": ...}",
                              cursor->name);
    }
    if (!type->slot.live) {
        return true;
    }
    if (type->element && type->stride_bytes && span.size_bytes % type->stride_bytes &&
        !view->buffer->reinterpret) {
        return vkml_json_fail(err, json,
                              "the %" PRIu64 " scalars of '%s' are no whole number of %s",
                              vkml_view_scalars(view), view->buffer->name, type->element->name);
    }
    vkml_binding *binding = vkml_cursor_binding(cursor, err);
    if (binding) {
        binding->span = span;
    }
    return binding != NULL;
}

bool vkml_bind_view(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_view *view,
                    const vkml_json *json, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    if (!view->buffer) {
        /* An empty binding, so that --check can name it. */
        return type->kind != VKML_TYPE_BUFFER || !type->slot.live ||
               vkml_cursor_binding(cursor, err);
    }
    if (type->kind == VKML_TYPE_TEXTURE || type->kind == VKML_TYPE_TEXEL_BUFFER) {
        return vkml_bind_texture(scope, cursor, view, json, err);
    }
    vkml_buffer_use use = {cursor->name, type->element, type->stride_bytes, json};
    vkml_span span;
    if (!vkml_job_buffer_use(view->buffer, use, err) || !vkml_view_span(view, json, &span, err)) {
        return false;
    }
    if (type->kind == VKML_TYPE_POINTER) {
        return span.buffer == VKML_NO_BUFFER || vkml_cursor_point(cursor, span, err);
    }
    return bind_buffer(cursor, view, span, json, err);
}

static bool bind_argument(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_json *json,
                          vkml_error *err)
{
    vkml_view view;
    return vkml_view_read(scope, json, &view, err) &&
           vkml_bind_view(scope, cursor, &view, json, err);
}

/* Binds the two halves of an append or consume buffer, each as a plain buffer. */
static bool bind_counted(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_json *json,
                         vkml_error *err)
{
    static const vkml_type count = {
        .kind = VKML_TYPE_SCALAR, .name = "uint", .size_bytes = 4, .dtype = VKML_U32};
    vkml_type items_type = *cursor->type;
    vkml_type counter_type = {
        .kind = VKML_TYPE_BUFFER, .element = &count, .stride_bytes = 4, .slot = items_type.counter};
    items_type.counter.live = false;
    vkml_cursor items = *cursor, counter = *cursor;
    items.type = &items_type;
    counter.type = &counter_type;
    return bind_argument(scope, &items, vkml_json_get(json, "buffer"), err) &&
           bind_argument(scope, &counter, vkml_json_get(json, "counter"), err);
}

static bool bind_sampler(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_json *json,
                         vkml_error *err)
{
    static const char *const filters[] = {"linear", "nearest", NULL};
    static const char *const addresses[] = {[VKML_ADDRESS_REPEAT] = "repeat",
                                            [VKML_ADDRESS_MIRROR] = "mirror",
                                            [VKML_ADDRESS_CLAMP] = "clamp",
                                            [VKML_ADDRESS_BORDER] = "border",
                                            NULL};
    unsigned filter = 0, address = 0;
    bool compare = false;
    if (!vkml_scope_choice(scope, vkml_json_get(json, "filter"), filters, &filter, err) ||
        !vkml_scope_choice(scope, vkml_json_get(json, "address"), addresses, &address, err) ||
        !vkml_scope_flag(scope, vkml_json_get(json, "compare"), &compare, err)) {
        return false;
    }
    if (!cursor->type->slot.live) {
        return true;
    }
    vkml_binding *binding = vkml_cursor_binding(cursor, err);
    if (binding) {
        binding->sampler = (vkml_sampler_desc){filter == 1, (vkml_address_mode)address, compare};
    }
    return binding != NULL;
}

bool vkml_bind_resource(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_json *json,
                        vkml_error *err)
{
    /* A sampler takes these keys but the first. */
    static const char *const combined_keys[] = {"texture", "filter", "address", "compare", NULL};
    static const char *const counted_keys[] = {"buffer", "counter", NULL};
    const vkml_type *type = cursor->type;
    const vkml_json *texture = vkml_json_get(json, "texture");
    switch (type->kind) {
    case VKML_TYPE_SAMPLER:
        return vkml_json_check_keys(json, combined_keys + 1, err) &&
               bind_sampler(scope, cursor, json, err);
    case VKML_TYPE_TEXTURE:
        if (type->has_sampler && texture) {
            return vkml_json_check_keys(json, combined_keys, err) &&
                   bind_argument(scope, cursor, texture, err) &&
                   bind_sampler(scope, cursor, json, err);
        }
        return bind_argument(scope, cursor, json, err);
    case VKML_TYPE_BUFFER:
        if (vkml_json_get(json, "buffer") && vkml_json_get(json, "counter")) {
            return vkml_json_check_keys(json, counted_keys, err) &&
                   bind_counted(scope, cursor, json, err);
        }
        return bind_argument(scope, cursor, json, err);
    case VKML_TYPE_POINTER:
    case VKML_TYPE_TEXEL_BUFFER:
        return bind_argument(scope, cursor, json, err);
    default:
        return json->kind == VKML_JSON_NULL ||
               vkml_json_fail(
                   err, json,
                   "a job can only pass null for %s; a COMPARE_COMPUTE file can pass more",
                   type->name);
    }
}
