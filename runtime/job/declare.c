/* Reads a buffer's keys, and decides whether it is one that an earlier pass has made. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/buffer.h"
#include "runtime/job/data.h"
#include "runtime/job/files.h"
#include "runtime/job/form.h"

enum {
    MAX_BUFFERS = 100000 /* of one case */
};

static void sign_value(vkml_text *signature, vkml_value value)
{
    vkml_text_printf(signature, "%s\n",
                     value.text ? value.text : vkml_number_format(value.number).text);
}

/* For a string that is no expression, such as a slice: the values of the names in it. */
static void sign_names(const vkml_scope *scope, const char *text, vkml_text *signature,
                       vkml_error *ignored)
{
    const char *start = NULL;
    for (size_t length = 0; vkml_next_name(&text, &start, &length);) {
        const char *name = vkml_arena_copy(scope->arena, start, length, ignored);
        const vkml_passed *passed = name ? vkml_scope_passed(scope, name) : NULL;
        vkml_value value;
        signature->failed |= !name;
        if (passed) {
            vkml_text_printf(signature, "%p %" PRIu64 " %s\n", (void *)passed->view.buffer,
                             passed->view.first, vkml_shape_format(&passed->view.shape).text);
        } else if (name && vkml_scope_has(scope, name) &&
                   vkml_scope_lookup(scope, name, &value, ignored)) {
            sign_value(signature, value);
        }
    }
}

/* What a string means waits for the buffer's type, so each is signed by whatever it can be. A
 * wrong one is reported when it is read in earnest. */
static void sign(const vkml_scope *scope, const vkml_json *json, vkml_text *signature,
                 vkml_error *ignored)
{
    VKML_JSON_EACH(item, json) {
        sign(scope, item, signature, ignored);
    }
    vkml_value value, evaluated;
    if (json->kind != VKML_JSON_STRING || !vkml_scope_value(scope, json, &value, ignored)) {
        return;
    }
    vkml_environment environment = vkml_scope_environment(scope);
    sign_value(signature, value);
    if (value.text && vkml_evaluate(&environment, value.text, &evaluated, ignored)) {
        sign_value(signature, evaluated);
    } else if (value.text) {
        sign_names(scope, value.text, signature, ignored);
    }
}

/* The key that states the shape, or NULL. */
static const vkml_json *shape_key(const vkml_job_buffer *buffer)
{
    const vkml_json *layers = vkml_json_get(buffer->json, "layers");
    return layers ? layers : vkml_json_get(buffer->json, "shape");
}

/* Takes the shape of the contents, or holds it against the one that is stated. */
static bool take_shape(vkml_job_buffer *buffer, const vkml_shape *shape, vkml_error *err)
{
    if (!buffer->has_shape) {
        buffer->shape = *shape;
        buffer->has_shape = true;
    }
    return vkml_shape_count(shape) == vkml_shape_count(&buffer->shape) ||
           vkml_json_fail(err, shape_key(buffer),
                          "the shape is %s, but the contents have the shape %s",
                          vkml_shape_format(&buffer->shape).text, vkml_shape_format(shape).text);
}

bool vkml_job_buffer_measure(vkml_job_buffer *buffer, vkml_error *err)
{
    vkml_shape shape = buffer->file.shape;
    if (buffer->data) {
        return vkml_data_shape(buffer->data, buffer->dtype ? NULL : &buffer->layout, &shape, err) &&
               take_shape(buffer, &shape, err);
    }
    const vkml_json *file = vkml_json_get(buffer->json, "file");
    if (file && !buffer->file.dtype) {
        vkml_layout layout;
        if (!vkml_job_buffer_host_layout(buffer, &layout, err)) {
            return false;
        }
        if (shape.dims[0] % layout.stride_bytes) {
            return vkml_json_fail(err, file,
                                  "the file has %" PRIu64 " bytes, and each %s takes %" PRIu64,
                                  shape.dims[0], layout.type->name, layout.stride_bytes);
        }
        shape.dims[0] /= layout.stride_bytes;
    }
    return !file || take_shape(buffer, &shape, err);
}

bool vkml_job_buffer_host_layout(const vkml_job_buffer *buffer, vkml_layout *layout,
                                 vkml_error *err)
{
    if (buffer->dtype) {
        return vkml_layout_of_dtype(buffer->scope.arena, buffer->dtype, layout, err);
    }
    *layout = buffer->layout;
    return buffer->reinterpret ||
           vkml_layout_pack(buffer->scope.arena, &buffer->layout, layout, err);
}

bool vkml_job_buffer_set_dtype(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err)
{
    buffer->dtype = dtype;
    return vkml_job_buffer_measure(buffer, err);
}

static bool load_file(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err)
{
    const vkml_scope *scope = &buffer->scope;
    vkml_file_source source;
    if (!vkml_source_read(scope, buffer->json, &source, err)) {
        return false;
    }
    if (vkml_layers_apply(&buffer->widths, source.path)) {
        return vkml_layers_load(scope, &source, &buffer->widths, dtype, &buffer->file, err);
    }
    return vkml_source_load(scope, &source, dtype, &buffer->file, err) &&
           vkml_source_note_input(scope->owner, &source, err);
}

static bool read_keys(vkml_job_buffer *buffer, vkml_error *err)
{
    const vkml_scope *scope = &buffer->scope;
    const vkml_json *json = buffer->json, *shape = shape_key(buffer);
    bool layered = vkml_json_get(json, "layers") != NULL;
    vkml_dtype dtype = layered ? VKML_F32 : VKML_DTYPE_NONE;
    buffer->data = json->kind == VKML_JSON_ARRAY ? json : vkml_json_get(json, "data");
    buffer->has_shape = shape != NULL;
    if (!vkml_form_check_buffer(json, err) ||
        !vkml_scope_dtype(scope, vkml_json_get(json, "dtype"), &dtype, err) ||
        !vkml_scope_flag(scope, vkml_json_get(json, "reinterpret"), &buffer->reinterpret, err) ||
        (layered && !vkml_layers_read(scope, shape, &buffer->widths, &buffer->shape, err)) ||
        (shape && !layered && !vkml_scope_shape(scope, shape, &buffer->shape, err))) {
        return false;
    }
    if (vkml_shape_count(&buffer->shape) > VKML_MAX_BUFFER_BYTES) {
        return vkml_json_fail(err, shape,
                              "the shape %s is over the limit of 2^40 bytes for a buffer",
                              vkml_shape_format(&buffer->shape).text);
    }
    if (vkml_json_get(json, "file")) {
        if (!load_file(buffer, dtype, err)) {
            return false;
        }
        dtype = buffer->file.dtype;
    }
    if (dtype && !vkml_job_buffer_set_dtype(buffer, dtype, err)) {
        return false;
    }
    buffer->dtype_stated = dtype != VKML_DTYPE_NONE;
    buffer->shape_stated = buffer->has_shape;
    return true;
}

/* An item of a list goes by the list's key. */
static const char *buffer_name(vkml_arena *arena, const vkml_json *json, vkml_error *err)
{
    if (json->key) {
        return json->key;
    }
    const char *list = buffer_name(arena, json->parent, err);
    return list ? vkml_format(arena, err, "%s.%td", list, json - json->parent->items) : NULL;
}

static bool create(const vkml_scope *scope, const vkml_json *json, vkml_job_buffer *buffer,
                   vkml_error *err)
{
    vkml_case *owner = scope->owner;
    if (owner->buffers.count == MAX_BUFFERS) {
        return vkml_json_fail(err, json,
                              "the case has more than the limit of %d buffers; in a loop, take "
                              "slices of one",
                              MAX_BUFFERS);
    }
    vkml_job_buffer made = {.name = buffer_name(&owner->arena, json, err), .json = json};
    if (!made.name || !vkml_scope_keep(scope, &made.scope, err) || !read_keys(&made, err)) {
        return false;
    }
    *buffer = made;
    return VKML_APPEND(&owner->arena, &owner->buffers, buffer, err) &&
           VKML_APPEND(&owner->arena, &scope->frame->site->buffers, buffer, err);
}

static vkml_job_buffer *find_or_create(const vkml_scope *scope, const vkml_json *json,
                                       const vkml_memo *memo, vkml_error *err)
{
    vkml_case *owner = scope->owner;
    vkml_text signature = {.arena = scope->arena};
    vkml_text_printf(&signature, "%p\n", (const void *)memo);
    if (scope->loops) {
        sign(scope, json, &signature, err);
    }
    if (!vkml_text_finish(&signature, err)) {
        return NULL;
    }
    vkml_job_buffer *buffer = vkml_map_make(&owner->arena, &owner->buffers_by_signature,
                                            signature.data, signature.length, sizeof *buffer, err);
    return buffer && (buffer->json || create(scope, json, buffer, err)) ? buffer : NULL;
}

vkml_job_buffer *vkml_job_buffer_declare(const vkml_scope *scope, const vkml_json *json,
                                         vkml_error *err)
{
    vkml_memo *memo = vkml_scope_memo(scope, json, err);
    if (!memo || memo->buffer) {
        return memo ? memo->buffer : NULL;
    }
    if (memo->declaring) {
        (void)vkml_json_fail(err, json, "this buffer's keys depend on the buffer itself");
        return NULL;
    }
    vkml_reads before = vkml_reads_begin(scope->owner);
    memo->declaring = true;
    vkml_job_buffer *buffer = find_or_create(scope, json, memo, err);
    memo->declaring = false;
    if (!vkml_reads_end(scope->owner, before).any) {
        memo->buffer = buffer;
    }
    return buffer;
}
