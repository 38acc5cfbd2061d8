/* Reads a buffer's keys, and decides whether it is one that an earlier pass or draft has made. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_BUFFERS = 100000 /* of one case */
};

/* That of a raw file counts bytes, and so depends on the buffer's type. */
static vkml_shape file_shape(const vkml_scope *s, const vkml_job_buffer *buffer)
{
    vkml_shape shape = buffer->recipe.file.shape;
    if (!buffer->recipe.file.dtype) {
        vkml_layout layout;
        bind_must(s, vkml_buffer_host_layout(s->binder->arena, buffer, &layout, s->err));
        if (shape.dims[0] % layout.stride_bytes) {
            vkml_refuse(s, buffer->recipe.json,
                        "the file has %" PRIu64 " bytes, and each %s takes %" PRIu64, shape.dims[0],
                        layout.type->name, layout.stride_bytes);
        }
        shape.dims[0] /= layout.stride_bytes;
    }
    return shape;
}

void vkml_buffer_measure(const vkml_scope *s, vkml_job_buffer *buffer, vkml_dtype dtype)
{
    vkml_declaration *it = buffer->declaration;
    const vkml_literal *data = it->keys.contents.data;
    buffer->dtype = dtype;
    if (!data && !it->keys.contents.file) {
        return;
    }
    vkml_shape shape = data ? vkml_data_shape(s, data->json, dtype ? NULL : &buffer->layout)
                            : file_shape(s, buffer);
    if (!it->has_shape) {
        buffer->shape = shape;
        it->has_shape = true;
    } else if (vkml_shape_count(&shape) != vkml_shape_count(&buffer->shape)) {
        vkml_evaluate_text(s, data ? data->expr : NULL); /* a fault there is the cause */
        vkml_refuse(s, (it->keys.layers ? it->keys.layers : it->keys.shape)->json,
                    "the shape is %s, but the contents have the shape %s",
                    vkml_shape_format(&buffer->shape).text, vkml_shape_format(&shape).text);
    }
}

/* Whether its contents are the same at any size: poison, or a fill. */
static bool is_uniform(const vkml_buffer_expr *keys)
{
    return !keys->contents.data && !keys->contents.file && !keys->range && !keys->random.uniform &&
           !keys->random.normal;
}

static void read_keys(const vkml_scope *s, vkml_job_buffer *buffer)
{
    vkml_declaration *it = buffer->declaration;
    const vkml_buffer_expr *keys = &it->keys;
    vkml_dtype dtype =
        vkml_evaluate_dtype(s, keys->contents.dtype, keys->layers ? VKML_F32 : VKML_DTYPE_NONE);
    buffer->reinterpret = vkml_evaluate_flag(s, keys->reinterpret, false);
    buffer->poisoned = is_uniform(keys) && !keys->contents.fill;
    it->has_shape = keys->layers || keys->shape;
    if (keys->layers) {
        buffer->shape = vkml_layers_read(s, keys->layers, &it->widths);
    } else if (it->sized_by_counter) {
        buffer->shape.rank = 1;
    } else if (keys->shape) {
        buffer->shape = vkml_dims_pin(s, vkml_evaluate_dims(s, keys->shape));
        if (vkml_shape_count(&buffer->shape) > VKML_MAX_BUFFER_BYTES) {
            vkml_refuse(s, keys->shape->json,
                        "the shape %s is over the limit of 2^40 bytes for a buffer",
                        vkml_shape_format(&buffer->shape).text);
        }
    }
    if (keys->contents.file) {
        buffer->recipe = vkml_load_recipe(s, it, dtype);
        dtype = buffer->recipe.file.dtype;
    }
    if (dtype) {
        vkml_buffer_measure(s, buffer, dtype);
    }
    it->dtype_stated = dtype != VKML_DTYPE_NONE;
    it->shape_stated = it->has_shape;
}

/* An item of a list goes by the list's key. */
static const char *buffer_name(const vkml_scope *s, const vkml_json *json)
{
    if (json->key) {
        return json->key;
    }
    const char *list = buffer_name(s, json->parent);
    return bind_must_have(
        s, vkml_format(s->binder->kept.arena, s->err, "%s.%td", list, json - json->parent->items));
}

static vkml_job_buffer create(const vkml_scope *s, const vkml_buffer_expr *keys,
                              bool sized_by_counter)
{
    if (s->binder->kept.buffer_count == MAX_BUFFERS) {
        vkml_refuse(s, keys->json,
                    "the case has more than the limit of %d buffers; in a loop, take slices of one",
                    MAX_BUFFERS);
    }
    vkml_declaration declaration = {*keys, .sized_by_counter = sized_by_counter};
    vkml_declaration *it = BIND_KEEP(s, &declaration);
    if (keys->contents.data) {
        it->data = vkml_read_data(s, keys->contents.data);
        it->keys.contents.data = &it->data;
    }
    vkml_job_buffer buffer = {buffer_name(s, keys->json), keys->json, .is_own = !s->frame->call,
                              .declaration = it};
    read_keys(s, &buffer);
    s->binder->kept.buffer_count++;
    return buffer;
}

void vkml_note_naming(const vkml_scope *s, vkml_declaration *it)
{
    it->scope = (vkml_scope){s->binder, s->err, s->frame, s->counters, s->step, .loops = s->loops};
    memcpy(it->passes, s->binder->passes, sizeof it->passes);
    it->draft = s->binder->kept.draft_count;
    s->frame->is_revisited = true;
}

/* The host's variables must not size scratch, since their values to come are not known. */
static bool follows_counters(const vkml_scope *s, const vkml_dims *dims)
{
    vkml_levels levels = 0;
    for (uint32_t axis = 0; axis < dims->rank; axis++) {
        levels |= vkml_formula_levels(s->binder->formulas, dims->items[axis].formula);
    }
    return levels && !(levels & 1);
}

static vkml_job_buffer *find_or_create(const vkml_scope *s, const vkml_buffer_expr *keys,
                                       bool sized_by_counter, vkml_memo *memo)
{
    vkml_text signature = {.arena = s->binder->arena};
    const uintptr_t identity[] = {(uintptr_t)memo, sized_by_counter};
    vkml_text_append(&signature, identity, sizeof identity);
    if (s->loops || s->binder->has_variables) {
        vkml_buffer_sign(s, keys, !sized_by_counter, &signature);
    }
    bind_must(s, vkml_text_finish(&signature, s->err));
    vkml_job_buffer *buffer = vkml_kept_entry(s, &s->binder->kept.buffers, signature.data,
                                              signature.length, sizeof *buffer);
    if (!buffer->json) {
        *buffer = create(s, keys, sized_by_counter);
        memo->buffer_count++;
    }
    vkml_note_naming(s, buffer->declaration);
    return buffer;
}

vkml_slice vkml_declare(const vkml_scope *s, const vkml_buffer_expr *keys, bool is_scratch)
{
    vkml_memo *memo = vkml_memo_of(s, keys->json);
    if (vkml_is_pending(s, memo)) {
        vkml_refuse(s, keys->json, "this buffer's keys depend on the buffer itself%s",
                    s->frame->job->takes.count ? "; a name that 'takes' binds needs a value in "
                                                 "'params' or 'matrix' to be used here"
                                               : "");
    }
    vkml_scope inner = *s;
    inner.subject = memo;
    inner.asker = s;
    vkml_slice slice = vkml_slice_whole(NULL, keys->json);
    if (is_scratch && s->loops && is_uniform(keys)) {
        slice.dims = vkml_evaluate_dims(&inner, keys->shape);
        slice.has_dims = follows_counters(s, &slice.dims);
    }
    slice.buffer = memo->buffer = find_or_create(&inner, keys, slice.has_dims, memo);
    if (slice.has_dims) {
        vkml_size_by_counter(s, &slice);
    }
    return slice;
}

vkml_job_buffer *vkml_declare_external(const vkml_scope *s, const vkml_host_buffer *given,
                                       const vkml_json *json)
{
    vkml_job_buffer *buffer = vkml_kept_entry(s, &s->binder->kept.buffers, &given->gpu,
                                              sizeof given->gpu, sizeof *buffer);
    if (!buffer->json) {
        vkml_declaration it = {
            .external = given->gpu, .has_shape = true, .dtype_stated = true, .shape_stated = true};
        *buffer = (vkml_job_buffer){given->name,
                                    json,
                                    .dtype = given->dtype ? given->dtype : VKML_U8,
                                    .shape = given->shape,
                                    .reinterpret = !given->dtype,
                                    .declaration = BIND_KEEP(s, &it)};
    }
    vkml_note_naming(s, buffer->declaration);
    return buffer;
}
