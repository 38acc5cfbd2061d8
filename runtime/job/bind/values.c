/* Expressions as the kinds of value that a job's keys take. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

/* It stops once the text is too long, since lists of lists may be of any size. */
void vkml_value_append(vkml_binder *binder, const vkml_value *value, vkml_text *text)
{
    if (!value->list) {
        vkml_digits digits = {""};
        digits = value->text ? digits : vkml_number_format(vkml_pin(binder, value->amount));
        const char *part = value->text ? value->text : digits.text;
        vkml_text_append(text, part, strlen(part));
        return;
    }
    for (size_t i = 0; i < value->list->count && text->length <= VKML_MAX_INTERPOLATED_BYTES; i++) {
        const vkml_value *item = &value->list->items[i];
        vkml_text_printf(text, "%s%s", i ? ", " : "", item->list ? "[" : "");
        vkml_value_append(binder, item, text);
        vkml_text_printf(text, "%s", item->list ? "]" : "");
    }
}

const char *vkml_value_text(vkml_binder *binder, const vkml_value *value, vkml_error *err)
{
    if (value->text) {
        return value->text;
    }
    vkml_text text = {.arena = binder->arena};
    vkml_value_append(binder, value, &text);
    if (text.length > VKML_MAX_INTERPOLATED_BYTES) {
        (void)vkml_refuse(err, "as text, the list is past the limit of %d bytes",
                          VKML_MAX_INTERPOLATED_BYTES);
        return NULL;
    }
    return vkml_text_finish(&text, err);
}

bool vkml_evaluate_text(const vkml_scope *scope, const vkml_expr *expr, const char **text,
                        vkml_error *err)
{
    vkml_value value;
    return !expr ||
           (vkml_evaluate(scope, expr, &value, err) &&
            vkml_placed((*text = vkml_value_text(scope->binder, &value, err)), expr->json, err));
}

bool vkml_evaluate_amount(const vkml_scope *scope, const vkml_expr *expr, vkml_amount *amount,
                          vkml_error *err)
{
    vkml_value value = {.amount = *amount};
    bool ok = !expr || (vkml_evaluate(scope, expr, &value, err) &&
                        vkml_placed(vkml_need_number(expr, &value, err), expr->json, err));
    *amount = value.amount;
    return ok;
}

bool vkml_evaluate_number(const vkml_scope *scope, const vkml_expr *expr, vkml_number *number,
                          vkml_error *err)
{
    vkml_amount amount = {.number = *number};
    bool ok = vkml_evaluate_amount(scope, expr, &amount, err);
    *number = vkml_pin(scope->binder, amount);
    return ok;
}

bool vkml_evaluate_flag(const vkml_scope *scope, const vkml_expr *expr, bool *flag, vkml_error *err)
{
    vkml_amount amount = vkml_amount_of(*flag);
    bool ok = vkml_evaluate_amount(scope, expr, &amount, err);
    *flag = vkml_is_true(scope->binder, amount);
    return ok;
}

static bool need_count(vkml_binder *binder, const vkml_expr *expr, const vkml_value *value,
                       vkml_error *err)
{
    vkml_amount count = value->amount;
    return vkml_placed(vkml_need_number(expr, value, err) &&
                           ((vkml_holds(binder, count, VKML_OP_IS_WHOLE, count) &&
                             vkml_holds(binder, count, VKML_OP_AT_LEAST, vkml_amount_of(0))) ||
                            vkml_refuse(err, "expected a whole number from 0 to 2^64 - 1, not %s",
                                        vkml_number_format(vkml_present(binder, count)).text)),
                       expr->json, err);
}

bool vkml_evaluate_count(const vkml_scope *scope, const vkml_expr *expr, vkml_amount *count,
                         vkml_error *err)
{
    vkml_value value = {.amount = *count};
    bool ok = !expr || (vkml_evaluate(scope, expr, &value, err) &&
                        need_count(scope->binder, expr, &value, err));
    *count = value.amount;
    return ok;
}

bool vkml_evaluate_whole(const vkml_scope *scope, const vkml_expr *expr, uint64_t *count,
                         vkml_error *err)
{
    vkml_amount amount = vkml_amount_of(*count);
    bool ok = vkml_evaluate_count(scope, expr, &amount, err);
    *count = vkml_pin(scope->binder, amount).magnitude;
    return ok;
}

/* A count is one axis, and a list is as many. */
static bool add_axes(const vkml_scope *scope, const vkml_expr *expr, vkml_dims *dims,
                     vkml_error *err)
{
    vkml_value value;
    if (!vkml_evaluate(scope, expr, &value, err)) {
        return false;
    }
    const vkml_values *axes = value.list ? value.list : &(vkml_values){&value, 1};
    VKML_EACH(const vkml_value, axis, axes) {
        if (dims->rank == VKML_MAX_RANK) {
            const vkml_json *json = expr->json->key ? expr->json : expr->json->parent;
            return vkml_json_fail(err, json, "a shape has at most %d axes", VKML_MAX_RANK);
        }
        if (!need_count(scope->binder, expr, axis, err)) {
            return false;
        }
        dims->items[dims->rank++] = axis->amount;
    }
    return true;
}

bool vkml_evaluate_dims(const vkml_scope *scope, const vkml_expr *expr, vkml_dims *dims,
                        vkml_error *err)
{
    dims->rank = 0;
    if (expr->kind != VKML_EXPR_LIST) {
        return add_axes(scope, expr, dims, err);
    }
    VKML_EACH(const vkml_expr, item, &expr->operands) {
        if (!add_axes(scope, item, dims, err)) {
            return false;
        }
    }
    return true;
}

vkml_amount vkml_dims_count(vkml_binder *binder, const vkml_dims *dims, uint32_t from, uint32_t to)
{
    vkml_amount count = vkml_amount_of(1);
    for (uint32_t axis = from; axis < to; axis++) {
        count = vkml_apply(binder, VKML_OP_MULTIPLY, count, dims->items[axis]);
    }
    return count;
}

vkml_shape vkml_dims_pin(vkml_binder *binder, const vkml_dims *dims)
{
    vkml_shape shape = {.rank = dims->rank};
    for (uint32_t axis = 0; axis < dims->rank; axis++) {
        shape.dims[axis] = vkml_pin(binder, dims->items[axis]).magnitude;
    }
    return shape;
}

vkml_shape_text vkml_dims_format(const vkml_binder *binder, const vkml_dims *dims)
{
    vkml_shape shape = {.rank = dims->rank};
    for (uint32_t axis = 0; axis < dims->rank; axis++) {
        shape.dims[axis] = vkml_present(binder, dims->items[axis]).magnitude;
    }
    return vkml_shape_format(&shape);
}

bool vkml_evaluate_dtype(const vkml_scope *scope, const vkml_expr *expr, vkml_dtype *dtype,
                         vkml_error *err)
{
    const char *name = NULL;
    return vkml_evaluate_text(scope, expr, &name, err) &&
           (!name || vkml_placed(vkml_dtype_parse(name, dtype, err), expr->json, err));
}

bool vkml_evaluate_word(const vkml_scope *scope, const vkml_expr *expr, const char *const *words,
                        unsigned *index, vkml_error *err)
{
    const char *text = NULL;
    if (!vkml_evaluate_text(scope, expr, &text, err) || !text) {
        return !expr;
    }
    for (*index = 0; words[*index]; ++*index) {
        if (strcasecmp(text, words[*index]) == 0) {
            return true;
        }
    }
    (void)vkml_json_fail(err, expr->json, "expected '%s'", words[0]);
    while (*++words) {
        vkml_error_append(err, " or '%s'", *words);
    }
    vkml_error_append(err, ", not '%s'", text);
    return false;
}

typedef const char *locate_fn(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                              const char *path, vkml_error *err);

/* A path may lead nowhere because it was written for Windows or a shell. In JSON, "data\new.npy"
 * holds a newline. */
static bool evaluate_path(const vkml_scope *scope, const vkml_expr *expr, locate_fn *locate,
                          const char **path, vkml_error *err)
{
    const char *text = NULL;
    if (!vkml_evaluate_text(scope, expr, &text, err) || !text) {
        return !expr;
    }
    *path = locate(scope->frame->job->bundle, scope->binder->arena, expr->json->path, text, err);
    const char *problem = strpbrk(text, "\\\b\f\n\r\t")  ? "write / between folders, not \\"
                          : vkml_starts_with(text, "~/") ? "only a shell knows ~"
                                                         : NULL;
    return *path && (!problem || vkml_file_exists(*path) ||
                     vkml_json_fail(err, expr->json, "%s: %s", text, problem));
}

bool vkml_evaluate_path(const vkml_scope *scope, const vkml_expr *expr, const char **path,
                        vkml_error *err)
{
    return evaluate_path(scope, expr, vkml_bundle_path, path, err);
}

bool vkml_evaluate_source_path(const vkml_scope *scope, const vkml_expr *expr, const char **path,
                               vkml_error *err)
{
    return evaluate_path(scope, expr, vkml_bundle_source_path, path, err);
}
