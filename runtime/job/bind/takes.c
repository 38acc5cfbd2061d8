/* Holds the buffers of a call against the job's `takes`, and gives the names there their values. */
#include "runtime/job/bind/binder.h"

typedef struct {
    const vkml_scope *scope;
    const vkml_take *take;
    vkml_slice slice;
    vkml_dims dims;
    bool is_absent;
    bool by_size; /* the caller has set a length, so that only the number of elements counts */
    vkml_error *err;
} matcher;

/* The definition of the item's name, if a pattern would bind it. */
static const vkml_definition *bindable(const vkml_axis_pattern *axis)
{
    const vkml_definition *it =
        axis->expr && axis->expr->kind == VKML_EXPR_NAME ? axis->expr->symbol->definition : NULL;
    return it && it->take ? it : NULL;
}

static bool is_set(const vkml_frame *frame, const vkml_definition *it)
{
    const vkml_value_slot *slot = &frame->values[it->index];
    return slot->state.given || slot->source || it->value;
}

/* Gives a buffer that has no type yet the only dtype that the job would accept. */
static bool lend_dtype(const matcher *m)
{
    vkml_job_buffer *buffer = m->slice.buffer;
    const vkml_take *take = m->take;
    vkml_declaration *it = buffer->declaration;
    vkml_dtype dtype = VKML_DTYPE_NONE;
    vkml_slice model = {0};
    if (buffer->dtype || it->uses.count || it->external || m->slice.sliced || take->dtype_name) {
        return true;
    }
    if (take->dtypes ? take->dtypes->json->kind == VKML_JSON_STRING &&
                           !vkml_evaluate_dtype(m->scope, take->dtypes, &dtype, m->err)
                     : take->like && !vkml_find_slice(m->scope, take->like, &model, m->err)) {
        return false;
    }
    dtype = model.buffer ? model.buffer->dtype : dtype;
    if (dtype && !vkml_buffer_set_dtype(buffer, dtype, m->err)) {
        return false;
    }
    it->dtype_stated = dtype != VKML_DTYPE_NONE;
    it->shape_stated |= it->dtype_stated && it->has_shape;
    return true;
}

static bool start(const vkml_scope *scope, const vkml_take *take, matcher *m, vkml_error *err)
{
    *m = (matcher){scope, take, .err = err};
    if (!vkml_placed(vkml_find_buffer(scope, take->symbol, &m->slice, err), take->json, err) ||
        (m->slice.buffer && !(lend_dtype(m) && vkml_need_shape(m->slice.buffer, err)))) {
        return false;
    }
    m->is_absent =
        take->optional && !vkml_is_true(scope->binder, vkml_slice_count(scope->binder, &m->slice));
    if (m->slice.buffer) {
        m->dims = vkml_slice_dims(&m->slice);
    }
    VKML_EACH(const vkml_axis_pattern, axis, &take->pattern) {
        m->by_size |= bindable(axis) && is_set(scope->frame, bindable(axis));
    }
    return m->slice.buffer || m->is_absent ||
           vkml_json_fail(err, take->json, "%s must not be null", take->symbol->name);
}

/* Starts a message that the caller may add to. */
static bool refuse_shape(const matcher *m)
{
    (void)vkml_json_fail(m->err, m->take->json, "%s has the shape %s, and must have [",
                         m->take->symbol->name, vkml_dims_format(m->scope->binder, &m->dims).text);
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        const vkml_json *json = axis->json;
        vkml_error_append(m->err, "%s%s", axis > m->take->pattern.items ? ", " : "",
                          json->kind == VKML_JSON_STRING ? json->string
                                                         : vkml_number_format(json->number).text);
    }
    vkml_error_append(m->err, "]");
    return false;
}

/* The length of the buffer's axes that an item of the pattern stands for. */
static bool measure(const matcher *m, const vkml_axis_pattern *axis, vkml_amount *length)
{
    const vkml_axis_pattern *items = m->take->pattern.items, *rest = NULL;
    size_t count = m->take->pattern.count;
    VKML_EACH(const vkml_axis_pattern, it, &m->take->pattern) {
        rest = it->is_rest ? it : rest;
    }
    if (rest ? m->dims.rank + 1 < count : m->dims.rank != count) {
        return refuse_shape(m);
    }
    uint32_t index = (uint32_t)(axis - items), surplus = m->dims.rank - (uint32_t)count;
    uint32_t from = rest && axis > rest ? index + surplus : index;
    uint32_t to = (rest && axis >= rest ? index + surplus : index) + 1;
    *length = vkml_dims_count(m->scope->binder, &m->dims, from, to);
    return true;
}

/* The product of the pattern's lengths, but for one item. `*is_open` tells of any that has none. */
static bool multiply_others(const matcher *m, const vkml_axis_pattern *but, vkml_amount *product,
                            bool *is_open)
{
    *product = vkml_amount_of(1);
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        vkml_amount length = vkml_amount_of(1);
        if (axis != but && !vkml_evaluate_count(m->scope, axis->expr, &length, m->err)) {
            return false;
        }
        *is_open |= !axis->expr;
        *product = vkml_apply(m->scope->binder, VKML_OP_MULTIPLY, *product, length);
    }
    return true;
}

static bool bind_dtype(const matcher *m, vkml_value *value)
{
    const vkml_expr *dtypes = m->take->dtypes;
    vkml_dtype dtype = m->is_absent ? VKML_F32 : m->slice.buffer->dtype;
    bool is_list = dtypes && dtypes->kind == VKML_EXPR_LIST && dtypes->operands.count;
    bool ok = m->is_absent
                  ? vkml_evaluate_dtype(m->scope, is_list ? dtypes->operands.items : dtypes, &dtype,
                                        m->err)
                  : vkml_need_dtype(m->slice.buffer, m->err);
    value->text = vkml_dtype_about(dtype)->slang_name;
    return ok;
}

bool vkml_take_value(const vkml_scope *scope, const vkml_definition *name, vkml_value *value,
                     vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    matcher m;
    *value = (vkml_value){.amount = vkml_amount_of(0)};
    if (!start(scope, name->take, &m, err)) {
        return false;
    }
    if (!name->axis || m.is_absent) {
        return name->axis || bind_dtype(&m, value);
    }
    if (!m.by_size || !name->axis->is_rest) {
        return measure(&m, name->axis, &value->amount);
    }
    vkml_amount others;
    if (!multiply_others(&m, name->axis, &others, &(bool){false})) {
        return false;
    }
    others = vkml_apply(binder, VKML_OP_MAX, others, vkml_amount_of(1));
    vkml_amount share =
        vkml_apply(binder, VKML_OP_DIVIDE, vkml_slice_count(binder, &m.slice), others);
    value->amount = vkml_apply(binder, VKML_OP_FLOOR, share, share);
    return true;
}

static bool check_size(const matcher *m, vkml_amount wanted, const char *reason)
{
    vkml_binder *binder = m->scope->binder;
    vkml_amount count = vkml_slice_count(binder, &m->slice);
    return vkml_holds(binder, count, VKML_OP_EQUAL, wanted) ||
           vkml_json_fail(
               m->err, m->take->json, "%s must have %s elements%s%s, not %s", m->take->symbol->name,
               vkml_number_format(vkml_present(binder, wanted)).text, reason ? ", like " : "",
               reason ? reason : "", vkml_number_format(vkml_present(binder, count)).text);
}

static bool check_pattern_by_size(const matcher *m)
{
    vkml_binder *binder = m->scope->binder;
    vkml_amount product, count = vkml_slice_count(binder, &m->slice);
    bool is_open = false;
    if (!multiply_others(m, NULL, &product, &is_open)) {
        return false;
    }
    if (is_open && vkml_is_true(binder, product)
            ? !vkml_holds(binder, count, VKML_OP_REMAINDER, product)
            : vkml_holds(binder, count, VKML_OP_EQUAL, product)) {
        return true;
    }
    refuse_shape(m);
    vkml_error_append(m->err, " or as many elements, which with the params that are set is %s%s",
                      is_open ? "a multiple of " : "",
                      vkml_number_format(vkml_present(binder, product)).text);
    return false;
}

static bool check_pattern(const matcher *m)
{
    vkml_binder *binder = m->scope->binder;
    if (!m->take->pattern.count && m->dims.rank) {
        return refuse_shape(m);
    }
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        vkml_amount length = {0}, wanted = {0};
        if (!measure(m, axis, &length) ||
            !vkml_evaluate_count(m->scope, axis->expr, &wanted, m->err)) {
            return false;
        }
        if (axis->expr && !vkml_holds(binder, length, VKML_OP_EQUAL, wanted)) {
            refuse_shape(m);
            if (axis->expr->source) {
                vkml_error_append(m->err, ", where %s is %s", axis->expr->source,
                                  vkml_number_format(vkml_present(binder, wanted)).text);
            }
            return false;
        }
    }
    return true;
}

static bool check_dtype(const matcher *m, const vkml_dtype *allowed, size_t count,
                        const char *reason)
{
    if (!vkml_need_dtype(m->slice.buffer, m->err)) {
        return false;
    }
    vkml_dtype own = m->slice.buffer->dtype;
    for (size_t i = 0; i < count; i++) {
        if (allowed[i] == own) {
            return true;
        }
    }
    (void)vkml_json_fail(m->err, m->take->json, "%s must be ", m->take->symbol->name);
    for (size_t i = 0; i < count; i++) {
        vkml_error_append(m->err, "%s%s",
                          !i              ? ""
                          : i + 1 < count ? ", "
                                          : " or ",
                          vkml_dtype_about(allowed[i])->name);
    }
    vkml_error_append(m->err, "%s%s, not %s", reason ? ", like " : "", reason ? reason : "",
                      vkml_dtype_about(own)->name);
    return false;
}

static bool check_dtypes(const matcher *m)
{
    const vkml_expr *dtypes = m->take->dtypes;
    bool is_list = dtypes->json->kind == VKML_JSON_ARRAY, listed[VKML_DTYPE_COUNT] = {0};
    vkml_dtype allowed[VKML_DTYPE_COUNT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < (is_list ? dtypes->operands.count : 1); i++) {
        vkml_dtype dtype = VKML_DTYPE_NONE;
        if (!vkml_evaluate_dtype(m->scope, is_list ? &dtypes->operands.items[i] : dtypes, &dtype,
                                 m->err)) {
            return false;
        }
        allowed[count] = dtype;
        count += !listed[dtype];
        listed[dtype] = true;
    }
    return check_dtype(m, allowed, count, NULL);
}

/* The dtype's name may have its value from another buffer, or from a param. */
static bool check_dtype_name(const matcher *m)
{
    const vkml_symbol *name = m->take->dtype_name;
    const vkml_take *binder = name->definition->take;
    vkml_expr expr = {VKML_EXPR_NAME, .json = m->take->json, .symbol = name};
    vkml_dtype dtype = VKML_DTYPE_NONE;
    return vkml_evaluate_dtype(m->scope, &expr, &dtype, m->err) &&
           check_dtype(m, &dtype, 1,
                       binder && binder != m->take ? binder->symbol->name : name->name);
}

static bool check_likeness(const matcher *m)
{
    const vkml_view_expr *like = m->take->like;
    vkml_slice model;
    if (!vkml_find_slice(m->scope, like, &model, m->err)) {
        return false;
    }
    return (!model.buffer || m->take->dtypes || m->take->dtype_name ||
            (vkml_need_dtype(model.buffer, m->err) &&
             check_dtype(m, &model.buffer->dtype, 1, like->text))) &&
           check_size(m, vkml_slice_count(m->scope->binder, &model), like->text);
}

static bool check_take(const vkml_scope *scope, const vkml_take *take, vkml_error *err)
{
    matcher m;
    vkml_amount size = {0};
    if (!take->dtypes && !take->dtype_name && !take->shape && !take->like && !take->size) {
        return true;
    }
    return start(scope, take, &m, err) &&
           (m.is_absent ||
            ((!take->dtypes || check_dtypes(&m)) && (!take->dtype_name || check_dtype_name(&m)) &&
             (!take->shape || (m.by_size ? check_pattern_by_size : check_pattern)(&m)) &&
             (!take->like || check_likeness(&m)) &&
             (!take->size ||
              (vkml_evaluate_count(scope, take->size, &size, err) && check_size(&m, size, NULL)))));
}

bool vkml_check_takes(const vkml_scope *scope, vkml_error *err)
{
    VKML_EACH(vkml_take *const, take, &scope->frame->job->takes) {
        if (!check_take(scope, *take, err)) {
            return false;
        }
    }
    return true;
}
