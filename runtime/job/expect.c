#include "runtime/job/expect.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/job/compare.h"
#include "runtime/job/data.h"
#include "runtime/job/fetch.h"
#include "runtime/job/files.h"
#include "runtime/job/output.h"
#include "runtime/job/snapshot.h"

typedef VKML_LIST(vkml_expectation) expectations;

static bool read_amount(const vkml_scope *scope, const vkml_json *json, double *amount,
                        vkml_error *err)
{
    vkml_number number = {.real = -1};
    if (!vkml_scope_number(scope, json, &number, err)) {
        return false;
    }
    *amount = number.real;
    return !json || number.real >= 0 ||
           vkml_json_fail(err, json, "expected a tolerance of 0 or more, not %s",
                          vkml_number_format(number).text);
}

static bool check_count(const vkml_expectation *e, uint64_t scalars, const vkml_shape *shape,
                        vkml_error *err)
{
    return scalars == vkml_view_scalars(&e->view) ||
           vkml_json_fail(err, e->json,
                          "the reference has %" PRIu64 " values, of shape %s, but '%s' has %" PRIu64
                          ", of shape %s",
                          scalars, vkml_shape_format(shape).text, e->json->key,
                          vkml_view_scalars(&e->view),
                          vkml_shape_format(vkml_view_shape(&e->view)).text);
}

/* Values in the job itself are rounded to the buffer's type, as its inputs are. */
static bool read_inline(const vkml_scope *scope, vkml_expectation *e, vkml_error *err)
{
    const vkml_json *fill = vkml_json_get(e->json, "fill");
    const vkml_json *data =
        e->json->kind == VKML_JSON_ARRAY ? e->json : vkml_json_get(e->json, "data");
    vkml_encoder encoder = {.scope = scope, .skip_pointers = true, .err = err};
    vkml_data encoded = {0};
    vkml_shape shape;
    e->kind = fill ? VKML_EXPECT_FILL : VKML_EXPECT_VALUES;
    e->layout = e->view.buffer->layout;
    bool read =
        fill ? vkml_encode_fill(&encoder, &e->layout, fill, &encoded)
             : vkml_data_shape(data, &e->layout, &shape, err) &&
                   check_count(e, vkml_shape_count(&shape) * e->layout.leaves.count, &shape, err) &&
                   vkml_encode_data(&encoder, &e->layout, data, vkml_view_scalars(&e->view),
                                    &encoded);
    e->bytes = encoded.bytes;
    return read;
}

/* A raw file holds the buffer's own scalars, packed. */
static bool read_raw_file(const vkml_scope *scope, vkml_expectation *e, uint64_t size_bytes,
                          vkml_error *err)
{
    vkml_tensor own = vkml_view_describe(&e->view);
    return vkml_layout_pack(scope->arena, &e->view.buffer->layout, &e->layout, err) &&
           (size_bytes == vkml_tensor_size_bytes(&own) ||
            vkml_json_fail(err, e->json, "the file has %" PRIu64 " bytes, but '%s' has %" PRIu64,
                           size_bytes, e->json->key, vkml_tensor_size_bytes(&own)));
}

/* Floats are held against a PNG on the scale 0..1, by default to within its rounding. */
static bool scale_picture(const vkml_scope *scope, const vkml_file_source *source,
                          vkml_expectation *e, vkml_tensor *tensor, vkml_error *err)
{
    if (vkml_dtype_about(tensor->dtype)->is_float ||
        !vkml_dtype_about(e->view.buffer->layout.dtype)->is_float) {
        return true;
    }
    if (e->tolerance.atol < 0) {
        e->tolerance.atol = 0.5 / (tensor->dtype == VKML_U8 ? UINT8_MAX : UINT16_MAX) + 1e-7;
    }
    return vkml_source_load(scope, source, VKML_F64, tensor, err);
}

static bool read_file(const vkml_scope *scope, vkml_expectation *e, vkml_error *err)
{
    vkml_file_source source;
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (!vkml_source_read(scope, e->json, &source, err) ||
        !vkml_scope_dtype(scope, vkml_json_get(e->json, "dtype"), &dtype, err)) {
        return false;
    }
    source.file->reference = source.json;
    bool picture = vkml_path_has_extension(source.path, ".png");
    e->is_image |= picture;
    vkml_store *store = scope->owner->store;
    const char *buffer = e->view.buffer->name;
    bool updates = scope->owner->options->update && !scope->frame->site->depth &&
                   !vkml_source_is_input(&source);
    bool ok =
        (source.tensor ||
         vkml_store_name_golden(store, scope->arena, source.path, buffer, &source.tensor, err)) &&
        (!updates || vkml_store_wants_update(store, source.path, source.tensor, &updates, err));
    if (!vkml_placed_under(ok, source.json, err)) {
        return false;
    }
    vkml_output update = {
        source.json, source.path,
        source.file, {source.tensor ? source.tensor : buffer, vkml_view_describe(&e->view)},
        e->view,     dtype};
    if (updates) {
        e->kind = VKML_EXPECT_WRITTEN;
        e->update = update;
        return vkml_output_check(&e->update, err);
    }
    vkml_tensor tensor;
    if (!vkml_source_load(scope, &source, dtype, &tensor, err)) {
        vkml_error_append(err, "%s", vkml_file_exists(source.path) ? "" : "; --update writes it");
        return false;
    }
    if (picture && !scale_picture(scope, &source, e, &tensor, err)) {
        return false;
    }
    e->kind = VKML_EXPECT_VALUES;
    e->bytes = tensor.data;
    e->shape = tensor.shape;
    if (!tensor.dtype) {
        return read_raw_file(scope, e, tensor.shape.dims[0], err);
    }
    return check_count(e, vkml_shape_count(&tensor.shape), &tensor.shape, err) &&
           vkml_layout_of_dtype(scope->arena, tensor.dtype, &e->layout, err);
}

static bool read_other(vkml_expectation *e, vkml_error *err)
{
    e->kind = VKML_EXPECT_BUFFER;
    e->layout = e->other.buffer->layout;
    if (e->other.buffer == e->view.buffer && e->other.first == e->view.first) {
        return vkml_json_fail(err, e->json, "this holds '%s' against itself, and so cannot fail",
                              e->json->key);
    }
    return check_count(e, vkml_view_scalars(&e->other), vkml_view_shape(&e->other), err);
}

static bool read_bounds(const vkml_scope *scope, vkml_expectation *e, vkml_error *err)
{
    e->kind = VKML_EXPECT_BOUNDS;
    e->min = vkml_number_from_double(-INFINITY);
    e->max = vkml_number_from_double(INFINITY);
    return vkml_scope_number(scope, vkml_json_get(e->json, "min"), &e->min, err) &&
           vkml_scope_number(scope, vkml_json_get(e->json, "max"), &e->max, err) &&
           (e->min.real <= e->max.real ||
            vkml_json_fail(err, e->json, "no value lies from %s to %s",
                           vkml_number_format(e->min).text, vkml_number_format(e->max).text));
}

static bool read_expectation(const vkml_scope *scope, const vkml_json *json, vkml_expectation *e,
                             vkml_error *err)
{
    const vkml_json *other = vkml_json_get(json, "buffer");
    e->json = json;
    if (!vkml_view_use(scope, json->key, json, &e->view, err) ||
        (other && !vkml_view_use(scope, other->string, other, &e->other, err))) {
        return false;
    }
    if (scope->owner->phase == VKML_PHASE_SURVEY) {
        /* A reference may be of another type or layout, so it only takes one where it has none. */
        return !other || e->other.buffer->dtype || vkml_view_liken(scope, &e->view, &e->other, err);
    }
    e->is_image = e->view.buffer->is_image;
    if (!read_amount(scope, vkml_json_get(json, "rtol"), &e->tolerance.rtol, err) ||
        !read_amount(scope, vkml_json_get(json, "atol"), &e->tolerance.atol, err) ||
        !read_amount(scope, vkml_json_get(json, "ulp"), &e->tolerance.ulp, err)) {
        return false;
    }
    if (other) {
        return read_other(e, err);
    }
    if (vkml_json_get(json, "min") || vkml_json_get(json, "max")) {
        return read_bounds(scope, e, err);
    }
    return vkml_json_get(json, "file") ? read_file(scope, e, err) : read_inline(scope, e, err);
}

static bool judge_one(const vkml_expectation *e, vkml_error *err)
{
    vkml_snapshot *snapshot = e->view.buffer->scope.owner->run.snapshot;
    if (snapshot) {
        return vkml_snapshot_keep(snapshot, e, err);
    }
    return vkml_compare(e, err) && (!e->update.path || vkml_output_stage_update(&e->update, err));
}

static bool judge(void *context, vkml_plan *plan, uint64_t pass, vkml_error *err)
{
    (void)plan;
    (void)pass;
    const expectations *all = context;
    bool held = true;
    VKML_EACH(const vkml_expectation, e, all) {
        vkml_error problem;
        if (judge_one(e, &problem)) {
            continue;
        }
        if (held || problem.status != VKML_ERR_CHECK) {
            *err = problem;
        } else {
            char text[VKML_ERROR_TEXT_BYTES];
            vkml_error_append(err, "\n%s", vkml_error_format(&problem, text));
        }
        held = false;
        if (problem.status != VKML_ERR_CHECK) {
            break;
        }
    }
    return held;
}

bool vkml_lower_expectations(const vkml_scope *scope, const vkml_json *object,
                             vkml_command *command, vkml_error *err)
{
    vkml_case *owner = scope->owner;
    expectations *all = VKML_NEW(scope->arena, expectations, 1, err);
    if (!all) {
        return false;
    }
    VKML_JSON_EACH(member, object) {
        vkml_expectation *e = VKML_PUSH(scope->arena, all, err);
        if (!e || !read_expectation(scope, member, e, err)) {
            return false;
        }
        owner->check_count += owner->phase == VKML_PHASE_EMIT;
    }
    command->kind = VKML_COMMAND_HOST;
    command->host.call = judge;
    command->host.context = all;
    return true;
}
