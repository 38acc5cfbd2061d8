/* Binds expectations: finds their buffers, and reads their references and tolerances. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

static bool read_tolerance(const vkml_scope *scope, const vkml_expr *expr, double *amount,
                           vkml_error *err)
{
    vkml_number number = {.real = -1};
    if (!vkml_evaluate_number(scope, expr, &number, err)) {
        return false;
    }
    *amount = number.real;
    return !expr || number.real >= 0 ||
           vkml_json_fail(err, expr->json, "expected a tolerance of 0 or more, not %s",
                          vkml_number_format(number).text);
}

static vkml_shape squeeze(const vkml_shape *shape)
{
    vkml_shape squeezed = {0};
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        squeezed.dims[squeezed.rank] = shape->dims[axis] == 1 ? 0 : shape->dims[axis];
        squeezed.rank += shape->dims[axis] != 1;
    }
    return squeezed;
}

/* Whether each is more than the other with axes joined or split, as [2, 3] is to [3, 2]. */
static bool cut_across(const vkml_shape *first, const vkml_shape *second)
{
    vkml_shape a = squeeze(first), b = squeeze(second);
    const vkml_shape *coarse = a.rank < b.rank ? &a : &b, *fine = a.rank < b.rank ? &b : &a;
    uint64_t wanted = 1, reached = 1;
    for (uint32_t axis = 0, next = 0; axis + 1 < coarse->rank; axis++) {
        for (wanted *= coarse->dims[axis]; reached < wanted && next < fine->rank;) {
            reached *= fine->dims[next++];
        }
        if (reached != wanted) {
            return true;
        }
    }
    return false;
}

static bool check_count(const vkml_scope *scope, const vkml_expectation *e, uint64_t scalars,
                        const vkml_shape *shape, vkml_error *err)
{
    vkml_shape own = vkml_view_tensor_shape(&e->view);
    if (scalars != vkml_view_scalars(&e->view)) {
        return vkml_json_fail(err, e->json,
                              "the reference has %" PRIu64
                              " values, of shape %s, but '%s' has %" PRIu64 ", of shape %s",
                              scalars, vkml_shape_format(shape).text, e->json->key,
                              vkml_view_scalars(&e->view), vkml_shape_format(&e->view.shape).text);
    }
    if (scalars && cut_across(&own, shape)) {
        vkml_warn_weak(scope->binder->bound, e->json,
                       "'%s' has the shape %s, and its reference %s; values are compared in "
                       "row-major order, so a transposition could pass",
                       e->json->key, vkml_shape_format(&own).text, vkml_shape_format(shape).text);
    }
    return true;
}

/* Values in the job itself are rounded to the buffer's type, as its inputs are. */
static bool read_written_out(const vkml_scope *scope, const vkml_contents_expr *contents,
                             vkml_expectation *e, vkml_error *err)
{
    vkml_encoder encoder = {.scope = scope, .skip_pointers = true, .err = err};
    vkml_shape shape;
    e->kind = contents->fill ? VKML_EXPECT_FILL : VKML_EXPECT_VALUES;
    e->layout = e->view.buffer->layout;
    e->is_written_out = true;
    if (contents->fill) {
        return vkml_encode_fill(&encoder, &e->layout, contents->fill, &e->values);
    }
    return vkml_data_shape(contents->data->json, &e->layout, &shape, err) &&
           check_count(scope, e, vkml_shape_count(&shape) * e->layout.leaves.count, &shape, err) &&
           vkml_encode_data(&encoder, &e->layout, contents->data, vkml_view_scalars(&e->view),
                            &e->values);
}

/* A raw file holds the buffer's own scalars, packed. */
static bool read_raw_file(vkml_arena *arena, vkml_expectation *e, uint64_t size_bytes,
                          vkml_error *err)
{
    vkml_tensor own = vkml_view_describe(&e->view);
    return vkml_layout_pack(arena, &e->view.buffer->layout, &e->layout, err) &&
           (size_bytes == vkml_tensor_size_bytes(&own) ||
            vkml_json_fail(err, e->json, "the file has %" PRIu64 " bytes, but '%s' has %" PRIu64,
                           size_bytes, e->json->key, vkml_tensor_size_bytes(&own)));
}

/* Floats are held against a PNG on the scale 0..1, by default to within its rounding. */
static bool is_scaled(vkml_expectation *e, vkml_dtype stored)
{
    bool scaled = !vkml_dtype_about(stored)->is_float &&
                  vkml_dtype_about(e->view.buffer->layout.dtype)->is_float;
    if (scaled && e->tolerance.atol < 0) {
        e->tolerance.atol = 0.5 / (stored == VKML_U8 ? UINT8_MAX : UINT16_MAX) + 1e-7;
    }
    return scaled;
}

static bool load_file(const vkml_scope *scope, const vkml_data_source *source, vkml_dtype dtype,
                      vkml_expectation *e, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_tensor tensor;
    if (!vkml_data_source_load(binder, source, dtype, binder->arena, &tensor, err)) {
        bool is_due = !scope->frame->job->bundle && !vkml_file_exists(source->path);
        vkml_error_append(err, "%s", is_due ? "; --update writes it" : "");
        return false;
    }
    if (vkml_path_has_extension(source->path, ".png") && is_scaled(e, tensor.dtype) &&
        !vkml_data_source_load(binder, source, VKML_F64, binder->arena, &tensor, err)) {
        return false;
    }
    e->kind = VKML_EXPECT_VALUES;
    e->values.bytes = tensor.data;
    e->shape = tensor.shape;
    if (!tensor.dtype) {
        return read_raw_file(binder->arena, e, tensor.shape.dims[0], err);
    }
    return check_count(scope, e, vkml_shape_count(&tensor.shape), &tensor.shape, err) &&
           vkml_layout_of_dtype(binder->arena, tensor.dtype, &e->layout, err);
}

static bool read_file(const vkml_scope *scope, const vkml_contents_expr *contents,
                      vkml_expectation *e, vkml_error *err)
{
    vkml_bound *bound = scope->binder->bound;
    vkml_data_source source;
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (!vkml_data_source_read(scope, contents->file, contents->tensor, &source, err) ||
        !vkml_evaluate_dtype(scope, contents->dtype, &dtype, err)) {
        return false;
    }
    source.file->reference = source.json;
    bool picture = vkml_path_has_extension(source.path, ".png");
    e->is_image |= picture;
    const char *name = e->view.buffer->name;
    bool updates =
        bound->options->update && !scope->frame->site->depth && !vkml_data_source_is_input(&source);
    if (updates && scope->frame->job->bundle) {
        return vkml_json_fail(err, source.json,
                              "--update cannot change a bundle; update its job, and compile again");
    }
    bool ok = (source.tensor || vkml_store_name_golden(source.store, scope->binder->arena,
                                                       source.path, name, &source.tensor, err)) &&
              (!updates ||
               vkml_store_wants_update(bound->store, source.path, source.tensor, &updates, err));
    if (!vkml_placed_under(ok, source.json, err) || !updates) {
        return ok && load_file(scope, &source, dtype, e, err);
    }
    e->kind = VKML_EXPECT_WRITTEN;
    e->update = (vkml_output){source.json,
                              source.path,
                              source.file->resolved_path,
                              {source.tensor ? source.tensor : name, vkml_view_describe(&e->view)},
                              e->view,
                              dtype};
    if (picture) {
        is_scaled(e, dtype ? dtype : VKML_U8);
    }
    return vkml_output_check(&e->update, err);
}

static bool read_other(const vkml_scope *scope, const vkml_slice *own, const vkml_slice *other,
                       vkml_expectation *e, vkml_error *err)
{
    e->kind = VKML_EXPECT_BUFFER;
    e->layout = other->buffer->layout;
    if (other->buffer == own->buffer &&
        vkml_holds(scope->binder, other->first, VKML_OP_EQUAL, own->first)) {
        return vkml_json_fail(err, e->json, "this holds '%s' against itself, and so cannot fail",
                              e->json->key);
    }
    return vkml_slice_view(scope->binder, other, e->json, &e->other, err) &&
           check_count(scope, e, vkml_view_scalars(&e->other), &e->other.shape, err);
}

static bool read_bounds(const vkml_scope *scope, const vkml_expectation_expr *keys,
                        vkml_expectation *e, vkml_error *err)
{
    e->kind = VKML_EXPECT_BOUNDS;
    e->min = vkml_number_from_double(-INFINITY);
    e->max = vkml_number_from_double(INFINITY);
    return vkml_evaluate_number(scope, keys->min, &e->min, err) &&
           vkml_evaluate_number(scope, keys->max, &e->max, err) &&
           (e->min.real <= e->max.real ||
            vkml_json_fail(err, e->json, "no value lies from %s to %s",
                           vkml_number_format(e->min).text, vkml_number_format(e->max).text));
}

static bool bind_expectation(const vkml_scope *scope, const vkml_expectation_expr *keys,
                             vkml_expectation *e, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_slice own, other;
    e->json = keys->view->json;
    if (!vkml_use_slice(scope, keys->view, &own, err) ||
        (keys->other && !vkml_use_slice(scope, keys->other, &other, err))) {
        return false;
    }
    if (!vkml_slice_is_ready(binder, &own) ||
        (keys->other && !vkml_slice_is_ready(binder, &other)) || binder->is_draft) {
        /* A reference may be of another type or layout, so it only takes one where it has none. */
        return !keys->other || other.buffer->dtype ||
               vkml_buffers_liken(binder, own.buffer, other.buffer, err);
    }
    e->is_image = own.buffer->is_image;
    if (!vkml_slice_view(binder, &own, e->json, &e->view, err) ||
        !read_tolerance(scope, keys->rtol, &e->tolerance.rtol, err) ||
        !read_tolerance(scope, keys->atol, &e->tolerance.atol, err) ||
        !read_tolerance(scope, keys->ulp, &e->tolerance.ulp, err)) {
        return false;
    }
    if (!vkml_view_scalars(&e->view) && !scope->loops && !scope->frame->site->depth) {
        vkml_warn_weak(binder->bound, e->json, "'%s' has no values, so this check cannot fail",
                       e->json->key);
    }
    if (keys->other) {
        return read_other(scope, &own, &other, e, err);
    }
    if (keys->min || keys->max) {
        return read_bounds(scope, keys, e, err);
    }
    return (keys->contents.file ? read_file : read_written_out)(scope, &keys->contents, e, err);
}

bool vkml_bind_expectations(const vkml_scope *scope, const vkml_expectation_exprs *expectations,
                            vkml_stop_work *work, vkml_error *err)
{
    VKML_EACH(const vkml_expectation_expr, keys, expectations) {
        vkml_expectation *e = VKML_PUSH(scope->binder->arena, &work->expectations, err);
        if (!e || !bind_expectation(scope, keys, e, err)) {
            return false;
        }
        scope->binder->bound->check_count++;
    }
    return true;
}
