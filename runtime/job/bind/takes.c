/* Holds the buffers of a call against the job's `takes`, and gives the names there their values. */
#include "runtime/job/bind/binder.h"

typedef struct {
    const vkml_take *take;
    vkml_slice slice;
    vkml_dims dims;
    bool is_absent;
    bool by_size; /* the caller has set a length, so that only the number of elements counts */
} match;

/* Whether the item is a name that a pattern would bind, but which has a value otherwise. */
static bool is_set(const vkml_frame *frame, const vkml_expr *item)
{
    const vkml_definition *it =
        item && item->kind == VKML_EXPR_NAME ? item->symbol->definition : NULL;
    return it && it->take &&
           (frame->values[it->index].given || frame->values[it->index].source || it->value);
}

/* Gives a buffer that has no type yet the only dtype that the job would accept. */
static void lend_dtype(const vkml_scope *s, const vkml_take *take, const vkml_slice *slice)
{
    vkml_declaration *it = slice->buffer->declaration;
    if (slice->buffer->dtype || it->uses.count || slice->sliced || take->dtype_name) {
        return;
    }
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (take->dtypes && take->dtypes->json->kind == VKML_JSON_STRING) {
        dtype = vkml_evaluate_dtype(s, take->dtypes, dtype);
    } else if (!take->dtypes && take->like) {
        const vkml_job_buffer *model = vkml_find_slice(s, take->like).buffer;
        dtype = model ? model->dtype : dtype;
    }
    if (dtype) {
        vkml_buffer_measure(s, slice->buffer, dtype);
        it->dtype_stated = true;
        it->shape_stated = it->has_shape;
    }
}

static match start(const vkml_scope *s, const vkml_take *take)
{
    match m = {take, .slice = vkml_find_slice(s, BIND_VIEW(take->symbol, take->json))};
    if (m.slice.buffer) {
        lend_dtype(s, take, &m.slice);
        m.dims = vkml_stated_dims(s, &m.slice);
    } else if (!take->optional) {
        vkml_refuse(s, take->json, "%s must not be null", take->symbol->name);
    }
    m.is_absent = take->optional && !vkml_is_true(s, vkml_slice_count(s, &m.slice));
    VKML_EACH(const vkml_axis_pattern, axis, &take->pattern) {
        m.by_size |= is_set(s->frame, axis->expr);
    }
    return m;
}

static _Noreturn void refuse_shape(const vkml_scope *s, const match *m, const char *ending)
{
    vkml_complain(s, "%s has the shape %s, and must have [", m->take->symbol->name,
                  vkml_dims_format(s, m->dims).text);
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        const vkml_json *json = axis->json;
        vkml_error_append(s->err, "%s%s", axis > m->take->pattern.items ? ", " : "",
                          json->kind == VKML_JSON_STRING ? json->string
                                                         : vkml_number_format(json->number).text);
    }
    vkml_error_append(s->err, "]%s", ending);
    vkml_throw_at(s, m->take->json);
}

/* The length of the buffer's axes that an item of the pattern stands for. */
static vkml_amount measure(const vkml_scope *s, const match *m, const vkml_axis_pattern *axis)
{
    const vkml_axis_pattern *items = m->take->pattern.items, *rest = NULL;
    size_t count = m->take->pattern.count;
    VKML_EACH(const vkml_axis_pattern, it, &m->take->pattern) {
        rest = it->is_rest ? it : rest;
    }
    if (rest ? m->dims.rank + 1 < count : m->dims.rank != count) {
        refuse_shape(s, m, "");
    }
    uint32_t index = (uint32_t)(axis - items), surplus = m->dims.rank - (uint32_t)count;
    uint32_t from = rest && axis > rest ? index + surplus : index;
    uint32_t to = (rest && axis >= rest ? index + surplus : index) + 1;
    return vkml_dims_count(s, &m->dims, from, to);
}

/* The product of the lengths that the pattern states, but for one item. */
static vkml_amount multiply_others(const vkml_scope *s, const vkml_take *take,
                                   const vkml_axis_pattern *but)
{
    vkml_amount product = vkml_amount_of(1);
    VKML_EACH(const vkml_axis_pattern, axis, &take->pattern) {
        if (axis != but) {
            product =
                vkml_apply(s, VKML_OP_MULTIPLY, product, vkml_evaluate_count(s, axis->expr, 1));
        }
    }
    return product;
}

vkml_value vkml_take_value(const vkml_scope *s, const vkml_definition *name)
{
    match m = start(s, name->take);
    if (!name->axis) {
        vkml_exprs dtypes = vkml_items_of(m.take->dtypes);
        vkml_dtype dtype =
            m.is_absent ? vkml_evaluate_dtype(s, dtypes.count ? dtypes.items : NULL, VKML_F32)
                        : vkml_stated_dtype(s, &m.slice);
        return (vkml_value){.text = vkml_dtype_about(dtype)->slang_name};
    }
    if (m.is_absent || !m.by_size || !name->axis->is_rest) {
        return (vkml_value){.amount = m.is_absent ? vkml_amount_of(0) : measure(s, &m, name->axis)};
    }
    vkml_amount others =
        vkml_apply(s, VKML_OP_MAX, multiply_others(s, m.take, name->axis), vkml_amount_of(1));
    vkml_amount share = vkml_apply(s, VKML_OP_DIVIDE, vkml_slice_count(s, &m.slice), others);
    return (vkml_value){.amount = vkml_apply(s, VKML_OP_FLOOR, share, share)};
}

static void check_pattern_by_size(const vkml_scope *s, const match *m)
{
    vkml_amount count = vkml_slice_count(s, &m->slice), product = multiply_others(s, m->take, NULL);
    bool is_open = false;
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        is_open |= !axis->expr;
    }
    if (is_open && vkml_is_true(s, product) ? vkml_holds(s, count, VKML_OP_REMAINDER, product)
                                            : !vkml_holds(s, count, VKML_OP_EQUAL, product)) {
        refuse_shape(s, m,
                     BIND_FORMAT(s,
                                 " or as many elements, which with the params that are set is %s%s",
                                 is_open ? "a multiple of " : "", vkml_show(s, product).text));
    }
}

static void check_pattern(const vkml_scope *s, const match *m)
{
    if (!m->take->pattern.count && m->dims.rank) {
        refuse_shape(s, m, "");
    }
    VKML_EACH(const vkml_axis_pattern, axis, &m->take->pattern) {
        vkml_amount length = measure(s, m, axis), wanted = vkml_evaluate_count(s, axis->expr, 0);
        if (axis->expr && !vkml_holds(s, length, VKML_OP_EQUAL, wanted)) {
            const char *source = axis->expr->source;
            refuse_shape(s, m,
                         source
                             ? BIND_FORMAT(s, ", where %s is %s", source, vkml_show(s, wanted).text)
                             : "");
        }
    }
}

/* In these two, `model` is the name of what asks for it, or NULL. */
static void check_size(const vkml_scope *s, const match *m, vkml_amount wanted, const char *model)
{
    vkml_amount count = vkml_slice_count(s, &m->slice);
    if (!vkml_holds(s, count, VKML_OP_EQUAL, wanted)) {
        vkml_refuse(s, m->take->json, "%s must have %s elements%s%s, not %s", m->take->symbol->name,
                    vkml_show(s, wanted).text, model ? ", like " : "", model ? model : "",
                    vkml_show(s, count).text);
    }
}

static void check_dtype(const vkml_scope *s, const match *m, const vkml_dtype *allowed,
                        size_t count, const char *model)
{
    vkml_dtype own = vkml_stated_dtype(s, &m->slice);
    for (size_t i = 0; i < count; i++) {
        if (allowed[i] == own) {
            return;
        }
    }
    vkml_complain(s, "%s must be ", m->take->symbol->name);
    for (size_t i = 0; i < count; i++) {
        vkml_error_append(s->err, "%s%s", vkml_separator(i, count),
                          vkml_dtype_about(allowed[i])->name);
    }
    vkml_error_append(s->err, "%s%s, not %s", model ? ", like " : "", model ? model : "",
                      vkml_dtype_about(own)->name);
    vkml_throw_at(s, m->take->json);
}

static void check_dtypes(const vkml_scope *s, const match *m)
{
    vkml_exprs dtypes = vkml_items_of(m->take->dtypes);
    bool listed[VKML_DTYPE_COUNT] = {0};
    vkml_dtype allowed[VKML_DTYPE_COUNT] = {0};
    size_t count = 0;
    VKML_EACH(const vkml_expr, it, &dtypes) {
        vkml_dtype dtype = vkml_evaluate_dtype(s, it, VKML_DTYPE_NONE);
        allowed[count] = dtype;
        count += !listed[dtype];
        listed[dtype] = true;
    }
    check_dtype(s, m, allowed, count, NULL);
}

/* The dtype's name may have its value from another buffer, or from a param. */
static void check_dtype_name(const vkml_scope *s, const match *m)
{
    const vkml_symbol *name = m->take->dtype_name;
    const vkml_take *first = name->definition->take;
    vkml_dtype dtype = vkml_evaluate_dtype(s, BIND_NAME(name, m->take->json), VKML_DTYPE_NONE);
    check_dtype(s, m, &dtype, 1, first && first != m->take ? first->symbol->name : name->name);
}

static void check_likeness(const vkml_scope *s, const match *m)
{
    const vkml_view_expr *like = m->take->like;
    vkml_slice model = vkml_find_slice(s, like);
    if (model.buffer && !m->take->dtypes && !m->take->dtype_name) {
        check_dtype(s, m, &(vkml_dtype){vkml_stated_dtype(s, &model)}, 1, like->text);
    }
    check_size(s, m, vkml_slice_count(s, &model), like->text);
}

void vkml_check_take(const vkml_scope *s, const vkml_take *take)
{
    if (!take->dtypes && !take->dtype_name && !take->shape && !take->like && !take->size) {
        return;
    }
    match m = start(s, take);
    if (m.is_absent) {
        return;
    }
    if (take->dtypes) {
        check_dtypes(s, &m);
    }
    if (take->dtype_name) {
        check_dtype_name(s, &m);
    }
    if (take->shape) {
        (m.by_size ? check_pattern_by_size : check_pattern)(s, &m);
    }
    if (take->like) {
        check_likeness(s, &m);
    }
    if (take->size) {
        check_size(s, &m, vkml_evaluate_count(s, take->size, 0), NULL);
    }
}
