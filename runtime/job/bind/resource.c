/* Binds the parameters that take a buffer or a sampler: pointers, buffers and textures. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

static vkml_binding *binding_at(const vkml_scope *s, const vkml_cursor *cursor)
{
    return bind_must_have(s, vkml_cursor_binding(cursor, s->err));
}

vkml_binding *vkml_bind_span(const vkml_scope *s, const vkml_cursor *cursor, vkml_span span,
                             const vkml_json *json)
{
    vkml_binding *binding = binding_at(s, cursor);
    vkml_span earlier = binding->span;
    if (earlier.buffer != VKML_NO_BUFFER && span.buffer != VKML_NO_BUFFER &&
        (earlier.buffer != span.buffer || earlier.offset_bytes != span.offset_bytes ||
         earlier.size_bytes != span.size_bytes || earlier.offset_formula != span.offset_formula ||
         earlier.size_formula != span.size_formula)) {
        vkml_refuse(s, json,
                    "'%s' and '%s' share binding %u of set %u, so they take the same buffer",
                    binding->name, cursor->name, binding->binding, binding->set);
    }
    binding->span = span;
    return binding;
}

void vkml_bind_slice(const vkml_scope *s, const vkml_cursor *cursor, const vkml_slice *slice)
{
    const vkml_type *type = cursor->type;
    vkml_job_buffer *buffer = slice->buffer;
    if (!buffer) {
        if (type->kind == VKML_TYPE_BUFFER && type->slot.live) {
            binding_at(s, cursor); /* an empty one, so that --check can name it */
        }
        return;
    }
    if (type->kind == VKML_TYPE_TEXTURE || type->kind == VKML_TYPE_TEXEL_BUFFER) {
        vkml_bind_texture(s, cursor, slice);
        return;
    }
    vkml_buffer_use use = {cursor->name, type->element, type->stride_bytes, slice->json};
    vkml_buffer_type_by(s, buffer, use);
    vkml_span span = vkml_slice_span(s, slice);
    if (type->kind == VKML_TYPE_POINTER) {
        bind_must(s, span.buffer == VKML_NO_BUFFER || vkml_cursor_point(cursor, span, s->err));
    } else if (type->counter.live) {
        vkml_refuse(s, slice->json,
                    "'%s' has a counter, so it takes {\"buffer\": ..., \"counter\": ...}",
                    cursor->name);
    } else if (type->slot.live) {
        if (type->element && type->stride_bytes && !buffer->reinterpret &&
            vkml_holds(s, vkml_span_size(span), VKML_OP_REMAINDER,
                       vkml_amount_of(type->stride_bytes))) {
            uint64_t count = vkml_present(s, vkml_slice_count(s, slice)).magnitude;
            vkml_refuse(s, slice->json, "the %" PRIu64 " scalars of '%s' are no whole number of %s",
                        count * vkml_job_buffer_unit(buffer), buffer->name, type->element->name);
        }
        vkml_bind_span(s, cursor, span, slice->json);
    }
}

static void bind_argument(const vkml_scope *s, const vkml_cursor *cursor,
                          const vkml_literal *argument)
{
    vkml_slice slice = vkml_read_slice(s, argument);
    vkml_bind_slice(s, cursor, &slice);
}

/* Binds the two halves of an append or consume buffer, each as a plain buffer. */
static void bind_counted(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *argument)
{
    static const vkml_type count = {
        .kind = VKML_TYPE_SCALAR, .name = "uint", .size_bytes = 4, .dtype = VKML_U32};
    vkml_type items = *cursor.type;
    vkml_type counter = {
        .kind = VKML_TYPE_BUFFER, .element = &count, .stride_bytes = 4, .slot = items.counter};
    items.counter.live = false;
    cursor.type = &items;
    bind_argument(s, &cursor, vkml_literal_get(argument, "buffer"));
    cursor.type = &counter;
    bind_argument(s, &cursor, vkml_literal_get(argument, "counter"));
}

/* A member of a sampler's object, whose keys no table knows. A string is text if `is_text`. */
static const vkml_expr *read_option(const vkml_scope *s, const vkml_literal *object,
                                    const char *key, bool is_text)
{
    const vkml_literal *member = vkml_literal_get(object, key);
    if (!member || (member->expr && !is_text)) {
        return member ? member->expr : NULL;
    }
    const vkml_json *json = member->json;
    vkml_names names = vkml_scope_names(s);
    vkml_expr made = {VKML_EXPR_NUMBER, .json = json, .number = json->number};
    if (member->expr) {
        made = vkml_parse_template(&names, json->string, json);
    } else if (json->kind != VKML_JSON_BOOL) {
        bind_must(s, vkml_json_expect(json, VKML_JSON_NUMBER, s->err));
    }
    return BIND_COPY(s, &made, 1);
}

static void bind_sampler(const vkml_scope *s, const vkml_cursor *cursor, const vkml_literal *object)
{
    static const char *const filters[] = {"linear", "nearest", NULL};
    static const char *const addresses[] = {[VKML_ADDRESS_REPEAT] = "repeat",
                                            [VKML_ADDRESS_MIRROR] = "mirror",
                                            [VKML_ADDRESS_CLAMP] = "clamp",
                                            [VKML_ADDRESS_BORDER] = "border",
                                            NULL};
    unsigned filter = vkml_evaluate_word(s, read_option(s, object, "filter", true), filters);
    unsigned address = vkml_evaluate_word(s, read_option(s, object, "address", true), addresses);
    bool compare = vkml_evaluate_flag(s, read_option(s, object, "compare", false), false);
    if (cursor->type->slot.live) {
        binding_at(s, cursor)->sampler =
            (vkml_sampler_desc){filter == 1, (vkml_address_mode)address, compare};
    }
}

void vkml_bind_resource(const vkml_scope *s, const vkml_cursor *cursor,
                        const vkml_literal *argument)
{
    /* A sampler takes these keys but the first. */
    static const char *const combined_keys[] = {"texture", "filter", "address", "compare", NULL};
    static const char *const counted_keys[] = {"buffer", "counter", NULL};
    const vkml_type *type = cursor->type;
    const vkml_json *json = argument->json;
    if (type->kind == VKML_TYPE_SAMPLER) {
        bind_must(s, vkml_json_check_keys(json, combined_keys + 1, s->err));
        bind_sampler(s, cursor, argument);
    } else if (type->has_sampler && vkml_json_get(json, "texture")) {
        bind_must(s, vkml_json_check_keys(json, combined_keys, s->err));
        bind_argument(s, cursor, vkml_literal_get(argument, "texture"));
        bind_sampler(s, cursor, argument);
    } else if (type->kind == VKML_TYPE_BUFFER && vkml_json_get(json, "buffer") &&
               vkml_json_get(json, "counter")) {
        bind_must(s, vkml_json_check_keys(json, counted_keys, s->err));
        bind_counted(s, *cursor, argument);
    } else if (vkml_takes_buffer(type)) {
        bind_argument(s, cursor, argument);
    } else if (json->kind != VKML_JSON_NULL) {
        vkml_refuse(s, json,
                    "a job can only pass null for %s; a COMPARE_COMPUTE file can pass more",
                    type->name);
    }
}
