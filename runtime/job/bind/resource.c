/* Binds the parameters that take a buffer or a sampler: pointers, buffers and textures. */
#include "runtime/job/bind/binder.h"

vkml_binding *vkml_bind_span(const vkml_cursor *cursor, vkml_span span, const vkml_json *json,
                             vkml_error *err)
{
    vkml_binding *binding = vkml_cursor_binding(cursor, err);
    if (!binding) {
        return NULL;
    }
    vkml_span earlier = binding->span;
    if (earlier.buffer != VKML_NO_BUFFER && span.buffer != VKML_NO_BUFFER &&
        (earlier.buffer != span.buffer || earlier.offset_bytes != span.offset_bytes ||
         earlier.size_bytes != span.size_bytes || earlier.offset_formula != span.offset_formula ||
         earlier.size_formula != span.size_formula)) {
        (void)vkml_json_fail(
            err, json, "'%s' and '%s' share binding %u of set %u, so they take the same buffer",
            binding->name, cursor->name, binding->binding, binding->set);
        return NULL;
    }
    binding->span = span;
    return binding;
}

static bool bind_buffer(vkml_binder *binder, const vkml_cursor *cursor, const vkml_slice *slice,
                        vkml_span span, const vkml_json *json, vkml_error *err)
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
    if (type->element && type->stride_bytes && !slice->buffer->reinterpret &&
        vkml_holds(binder, vkml_span_size(span), VKML_OP_REMAINDER,
                   vkml_amount_of(type->stride_bytes))) {
        vkml_number count = vkml_present(binder, vkml_slice_count(binder, slice));
        count.magnitude *= vkml_job_buffer_unit(slice->buffer);
        return vkml_json_fail(err, json, "the %s scalars of '%s' are no whole number of %s",
                              vkml_number_format(vkml_number_from_uint(count.magnitude)).text,
                              slice->buffer->name, type->element->name);
    }
    return vkml_bind_span(cursor, span, json, err) != NULL;
}

bool vkml_bind_slice(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_slice *slice,
                     const vkml_json *json, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    if (!slice->buffer) {
        /* An empty binding, so that --check can name it. */
        return type->kind != VKML_TYPE_BUFFER || !type->slot.live ||
               vkml_cursor_binding(cursor, err);
    }
    if (type->kind == VKML_TYPE_TEXTURE || type->kind == VKML_TYPE_TEXEL_BUFFER) {
        return vkml_bind_texture(scope, cursor, slice, json, err);
    }
    vkml_buffer_use use = {cursor->name, type->element, type->stride_bytes, json};
    vkml_span span;
    if (!vkml_buffer_type_by(slice->buffer, use, err) ||
        !vkml_slice_span(scope->binder, slice, json, &span, err)) {
        return false;
    }
    if (type->kind == VKML_TYPE_POINTER) {
        return span.buffer == VKML_NO_BUFFER || vkml_cursor_point(cursor, span, err);
    }
    return bind_buffer(scope->binder, cursor, slice, span, json, err);
}

static bool bind_argument(const vkml_scope *scope, const vkml_cursor *cursor,
                          const vkml_literal *argument, vkml_error *err)
{
    vkml_slice slice;
    return vkml_read_slice(scope, argument, &slice, err) &&
           vkml_bind_slice(scope, cursor, &slice, argument->json, err);
}

/* Binds the two halves of an append or consume buffer, each as a plain buffer. */
static bool bind_counted(const vkml_scope *scope, const vkml_cursor *cursor,
                         const vkml_literal *argument, vkml_error *err)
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
    return bind_argument(scope, &items, vkml_literal_get(argument, "buffer"), err) &&
           bind_argument(scope, &counter, vkml_literal_get(argument, "counter"), err);
}

/* A member of a sampler's object, whose keys no table knows. A string is text if `is_text`. */
static bool read_option(const vkml_scope *scope, const vkml_literal *object, const char *key,
                        bool is_text, const vkml_expr **expr, vkml_error *err)
{
    const vkml_literal *member = vkml_literal_get(object, key);
    if (!member || (member->expr && !is_text)) {
        *expr = member ? member->expr : NULL;
        return true;
    }
    const vkml_json *json = member->json;
    vkml_names names = vkml_scope_names(scope, &(vkml_map){0});
    vkml_expr *made = VKML_NEW(names.arena, vkml_expr, 1, err);
    *expr = made;
    if (!made || member->expr) {
        return made && vkml_parse_template(&names, json->string, json, made, err);
    }
    *made = (vkml_expr){VKML_EXPR_NUMBER, .json = json, .number = json->number};
    return json->kind == VKML_JSON_NUMBER || json->kind == VKML_JSON_BOOL ||
           vkml_json_fail(err, json, "expected a number, not %s", vkml_json_kind_name(json->kind));
}

static bool bind_sampler(const vkml_scope *scope, const vkml_cursor *cursor,
                         const vkml_literal *argument, vkml_error *err)
{
    static const char *const filters[] = {"linear", "nearest", NULL};
    static const char *const addresses[] = {[VKML_ADDRESS_REPEAT] = "repeat",
                                            [VKML_ADDRESS_MIRROR] = "mirror",
                                            [VKML_ADDRESS_CLAMP] = "clamp",
                                            [VKML_ADDRESS_BORDER] = "border",
                                            NULL};
    unsigned filter = 0, address = 0;
    bool compare = false;
    const vkml_expr *expr = NULL;
    if (!read_option(scope, argument, "filter", true, &expr, err) ||
        !vkml_evaluate_word(scope, expr, filters, &filter, err) ||
        !read_option(scope, argument, "address", true, &expr, err) ||
        !vkml_evaluate_word(scope, expr, addresses, &address, err) ||
        !read_option(scope, argument, "compare", false, &expr, err) ||
        !vkml_evaluate_flag(scope, expr, &compare, err)) {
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

bool vkml_bind_resource(const vkml_scope *scope, const vkml_cursor *cursor,
                        const vkml_literal *argument, vkml_error *err)
{
    /* A sampler takes these keys but the first. */
    static const char *const combined_keys[] = {"texture", "filter", "address", "compare", NULL};
    static const char *const counted_keys[] = {"buffer", "counter", NULL};
    const vkml_type *type = cursor->type;
    const vkml_json *json = argument->json;
    const vkml_literal *texture = vkml_literal_get(argument, "texture");
    switch (type->kind) {
    case VKML_TYPE_SAMPLER:
        return vkml_json_check_keys(json, combined_keys + 1, err) &&
               bind_sampler(scope, cursor, argument, err);
    case VKML_TYPE_TEXTURE:
        if (type->has_sampler && texture) {
            return vkml_json_check_keys(json, combined_keys, err) &&
                   bind_argument(scope, cursor, texture, err) &&
                   bind_sampler(scope, cursor, argument, err);
        }
        return bind_argument(scope, cursor, argument, err);
    case VKML_TYPE_BUFFER:
        if (vkml_json_get(json, "buffer") && vkml_json_get(json, "counter")) {
            return vkml_json_check_keys(json, counted_keys, err) &&
                   bind_counted(scope, cursor, argument, err);
        }
        return bind_argument(scope, cursor, argument, err);
    case VKML_TYPE_POINTER:
    case VKML_TYPE_TEXEL_BUFFER:
        return bind_argument(scope, cursor, argument, err);
    default:
        return json->kind == VKML_JSON_NULL ||
               vkml_json_fail(
                   err, json,
                   "a job can only pass null for %s; a COMPARE_COMPUTE file can pass more",
                   type->name);
    }
}
