/* Binds expectations: finds their buffers, and reads their references and tolerances. */
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

static double read_tolerance(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_number number = vkml_evaluate_number(s, expr, -1);
    if (expr && !(number.real >= 0)) {
        vkml_refuse(s, expr->json, "expected a tolerance of 0 or more, not %s",
                    vkml_number_format(number).text);
    }
    return number.real;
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

static void check_count(const vkml_scope *s, const vkml_expectation *e, uint64_t scalars,
                        const vkml_shape *shape)
{
    vkml_shape own = vkml_view_tensor_shape(&e->view);
    if (scalars != vkml_view_scalars(&e->view)) {
        vkml_refuse(s, e->json,
                    "the reference has %" PRIu64 " values, of shape %s, but '%s' has %" PRIu64
                    ", of shape %s",
                    scalars, vkml_shape_format(shape).text, e->json->key,
                    vkml_view_scalars(&e->view), vkml_shape_format(&e->view.shape).text);
    }
    if (scalars && cut_across(&own, shape)) {
        vkml_warn_weak(s->binder->bound, e->json,
                       "'%s' has the shape %s, and its reference %s; values are compared in "
                       "row-major order, so a transposition could pass",
                       e->json->key, vkml_shape_format(&own).text, vkml_shape_format(shape).text);
    }
}

/* Values in the job itself are rounded to the buffer's type, as its inputs are. */
static void read_written_out(vkml_scope s, const vkml_contents_expr *contents, vkml_expectation *e)
{
    s.skips_pointers = true;
    e->kind = contents->fill ? VKML_EXPECT_FILL : VKML_EXPECT_VALUES;
    e->layout = e->view.buffer->layout;
    e->is_written_out = true;
    if (contents->fill) {
        e->values = vkml_encode_fill(&s, &e->layout, contents->fill);
    } else {
        vkml_literal data = vkml_read_data(&s, contents->data);
        if (vkml_view_scalars(&e->view) != 1) {
            vkml_evaluate_text(&s, data.expr); /* a fault there is why it is no list */
        }
        vkml_shape shape = vkml_data_shape(&s, data.json, &e->layout);
        check_count(&s, e, vkml_shape_count(&shape) * e->layout.leaves.count, &shape);
        e->values = vkml_encode_data(&s, &e->layout, &data, vkml_view_scalars(&e->view));
    }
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

static void load_file(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype,
                      vkml_expectation *e)
{
    vkml_arena *arena = s->binder->arena;
    vkml_tensor tensor;
    if (!vkml_try_load(s, source, dtype, &tensor)) {
        bool is_due = !s->frame->job->bundle && !vkml_file_exists(source->path);
        vkml_error_append(s->err, "%s", is_due ? "; --update writes it" : "");
        vkml_throw_at(s, NULL);
    }
    if (vkml_path_has_extension(source->path, ".png") && is_scaled(e, tensor.dtype)) {
        bind_must(s, vkml_try_load(s, source, VKML_F64, &tensor));
    }
    e->kind = VKML_EXPECT_VALUES;
    e->values.bytes = tensor.data;
    e->shape = tensor.shape;
    if (tensor.dtype) {
        check_count(s, e, vkml_shape_count(&tensor.shape), &tensor.shape);
        bind_must(s, vkml_layout_of_dtype(arena, tensor.dtype, &e->layout, s->err));
        return;
    }
    /* A raw file holds the buffer's own scalars, packed. */
    vkml_tensor own = vkml_view_describe(&e->view);
    bind_must(s, vkml_layout_pack(arena, &e->view.buffer->layout, &e->layout, s->err));
    if (tensor.shape.dims[0] != vkml_tensor_size_bytes(&own)) {
        vkml_refuse(s, e->json, "the file has %" PRIu64 " bytes, but '%s' has %" PRIu64,
                    tensor.shape.dims[0], e->json->key, vkml_tensor_size_bytes(&own));
    }
}

static void read_file(const vkml_scope *s, const vkml_contents_expr *contents, vkml_expectation *e)
{
    vkml_bound *bound = s->binder->bound;
    vkml_data_source source = vkml_find_source(s, contents->file, contents->tensor);
    vkml_dtype dtype = vkml_evaluate_dtype(s, contents->dtype, VKML_DTYPE_NONE);
    source.file->reference = source.json;
    bool picture = vkml_path_has_extension(source.path, ".png");
    e->is_image |= picture;
    const char *name = e->view.buffer->name;
    bool updates = bound->options->update && !s->frame->call && !vkml_source_is_input(&source);
    if (updates && s->frame->job->bundle) {
        vkml_refuse(s, source.json,
                    "--update cannot change a bundle; update its job, and compile again");
    }
    bool ok = (source.tensor || vkml_store_name_golden(source.store, s->binder->arena, source.path,
                                                       name, &source.tensor, s->err)) &&
              (!updates ||
               vkml_store_wants_update(bound->store, source.path, source.tensor, &updates, s->err));
    bind_must(s, vkml_placed_under(ok, source.json, s->err));
    if (!updates) {
        load_file(s, &source, dtype, e);
        return;
    }
    vkml_named_tensor content = {source.tensor ? source.tensor : name,
                                 vkml_view_describe(&e->view)};
    e->kind = VKML_EXPECT_WRITTEN;
    e->update = (vkml_output){source.json, source.path, source.file->resolved_path,
                              content,     e->view,     dtype};
    if (picture) {
        is_scaled(e, dtype ? dtype : VKML_U8);
    }
    vkml_check_output(s, &e->update);
}

static void read_other(const vkml_scope *s, const vkml_slice *own, const vkml_slice *other,
                       vkml_expectation *e)
{
    if (other->buffer == own->buffer && vkml_holds(s, other->first, VKML_OP_EQUAL, own->first)) {
        vkml_refuse(s, e->json, "this holds '%s' against itself, and so cannot fail", e->json->key);
    }
    e->kind = VKML_EXPECT_BUFFER;
    e->layout = other->buffer->layout;
    e->other = vkml_slice_view(s, *other);
    check_count(s, e, vkml_view_scalars(&e->other), &e->other.shape);
}

static void read_bounds(const vkml_scope *s, const vkml_expectation_expr *keys, vkml_expectation *e)
{
    e->kind = VKML_EXPECT_BOUNDS;
    e->min = vkml_evaluate_number(s, keys->min, -INFINITY);
    e->max = vkml_evaluate_number(s, keys->max, INFINITY);
    if (!(e->min.real <= e->max.real)) {
        vkml_refuse(s, e->json, "no value lies from %s to %s", vkml_number_format(e->min).text,
                    vkml_number_format(e->max).text);
    }
}

static vkml_expectation bind_expectation(const vkml_scope *s, const vkml_expectation_expr *keys)
{
    vkml_slice own = vkml_use_slice(s, keys->view);
    vkml_slice other = keys->other ? vkml_use_slice(s, keys->other) : own;
    vkml_expectation e = {.json = own.json, .is_image = own.buffer->is_image};
    if (!vkml_slice_is_ready(s, &own) || !vkml_slice_is_ready(s, &other) || s->binder->is_draft) {
        /* A reference may be of another type or layout, so it only takes one where it has none. */
        if (keys->other && !other.buffer->dtype) {
            vkml_buffers_liken(s, own.buffer, other.buffer);
        }
        return e;
    }
    e.view = vkml_slice_view(s, own);
    e.tolerance.rtol = read_tolerance(s, keys->rtol);
    e.tolerance.atol = read_tolerance(s, keys->atol);
    e.tolerance.ulp = read_tolerance(s, keys->ulp);
    if (!vkml_view_scalars(&e.view) && !s->loops && !s->frame->call) {
        vkml_warn_weak(s->binder->bound, e.json, "'%s' has no values, so this check cannot fail",
                       e.json->key);
    }
    if (keys->other) {
        read_other(s, &own, &other, &e);
    } else if (keys->min || keys->max) {
        read_bounds(s, keys, &e);
    } else if (keys->contents.file) {
        read_file(s, &keys->contents, &e);
    } else {
        read_written_out(*s, &keys->contents, &e);
    }
    return e;
}

vkml_stop_work vkml_bind_expectations(const vkml_scope *s, const vkml_expectation_exprs *all)
{
    vkml_stop_work work = {0};
    VKML_EACH(const vkml_expectation_expr, keys, all) {
        BIND_APPEND(s, &work.expectations, bind_expectation(s, keys));
    }
    s->binder->bound->check_count += all->count;
    return work;
}
