/* Expressions as the kinds of value that a job's keys take. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

vkml_exprs vkml_items_of(const vkml_expr *expr)
{
    return expr && expr->kind == VKML_EXPR_LIST
               ? (vkml_exprs){expr->operands.items, expr->operands.count}
               : (vkml_exprs){expr, expr != NULL};
}

size_t vkml_index_among(vkml_number index, size_t count)
{
    double at = index.real < 0 ? index.real + (double)count : index.real;
    return index.exact && at >= 0 && at < (double)count ? (size_t)at : count;
}

const char *vkml_separator(size_t i, size_t count)
{
    return !i ? "" : i + 1 < count ? ", " : " or ";
}

vkml_value vkml_list_value(const vkml_scope *s, size_t count)
{
    vkml_values list = {BIND_NEW(s, vkml_value, count), count};
    return (vkml_value){.list = BIND_COPY(s, &list, 1)};
}

/* It stops once the text is too long, since lists of lists may be of any size. */
void vkml_value_append(const vkml_scope *s, vkml_value value, vkml_text *text)
{
    if (value.text) {
        vkml_text_append(text, value.text, strlen(value.text));
    } else if (!value.list) {
        vkml_digits digits = vkml_number_format(vkml_pin(s, value.amount));
        vkml_text_append(text, digits.text, strlen(digits.text));
    }
    size_t count = value.list ? value.list->count : 0;
    for (size_t i = 0; i < count && text->length <= VKML_MAX_INTERPOLATED_BYTES; i++) {
        vkml_value item = value.list->items[i];
        vkml_text_printf(text, "%s%s", i ? ", " : "", item.list ? "[" : "");
        vkml_value_append(s, item, text);
        vkml_text_printf(text, "%s", item.list ? "]" : "");
    }
}

const char *vkml_value_text(const vkml_scope *s, vkml_value value, const vkml_json *place)
{
    if (value.text) {
        return value.text;
    }
    vkml_text text = {.arena = s->binder->arena};
    vkml_value_append(s, value, &text);
    if (text.length > VKML_MAX_INTERPOLATED_BYTES) {
        vkml_refuse(s, place, "as text, the list is past the limit of %d bytes",
                    VKML_MAX_INTERPOLATED_BYTES);
    }
    return bind_must_have(s, vkml_text_finish(&text, s->err));
}

const char *vkml_evaluate_text(const vkml_scope *s, const vkml_expr *expr)
{
    return expr ? vkml_value_text(s, vkml_evaluate(s, expr), expr->json) : NULL;
}

vkml_amount vkml_evaluate_amount(const vkml_scope *s, const vkml_expr *expr, double absent)
{
    return expr ? vkml_need_number(s, expr, vkml_evaluate(s, expr))
                : (vkml_amount){.number = vkml_number_from_double(absent)};
}

vkml_number vkml_evaluate_number(const vkml_scope *s, const vkml_expr *expr, double absent)
{
    return vkml_pin(s, vkml_evaluate_amount(s, expr, absent));
}

bool vkml_evaluate_flag(const vkml_scope *s, const vkml_expr *expr, bool absent)
{
    return expr ? vkml_is_true(s, vkml_evaluate_amount(s, expr, 0)) : absent;
}

static vkml_amount need_count(const vkml_scope *s, const vkml_expr *expr, vkml_value value)
{
    vkml_amount count = vkml_need_number(s, expr, value);
    if (!vkml_holds(s, count, VKML_OP_IS_WHOLE, count) ||
        !vkml_holds(s, count, VKML_OP_AT_LEAST, vkml_amount_of(0))) {
        vkml_refuse(s, expr->json, "expected a whole number from 0 to 2^64 - 1, not %s",
                    vkml_show(s, count).text);
    }
    return count;
}

vkml_amount vkml_evaluate_count(const vkml_scope *s, const vkml_expr *expr, uint64_t absent)
{
    return expr ? need_count(s, expr, vkml_evaluate(s, expr)) : vkml_amount_of(absent);
}

uint64_t vkml_evaluate_whole(const vkml_scope *s, const vkml_expr *expr, uint64_t absent)
{
    return vkml_pin(s, vkml_evaluate_count(s, expr, absent)).magnitude;
}

/* An item that is a count is one axis, and one that is a list is as many. */
vkml_dims vkml_evaluate_dims(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_dims dims = {0};
    vkml_exprs items = vkml_items_of(expr);
    VKML_EACH(const vkml_expr, item, &items) {
        vkml_value value = vkml_evaluate(s, item);
        vkml_values axes = value.list ? *value.list : (vkml_values){&value, 1};
        VKML_EACH(const vkml_value, axis, &axes) {
            if (dims.rank == VKML_MAX_RANK) {
                vkml_refuse(s, expr->json, "a shape has at most %d axes", VKML_MAX_RANK);
            }
            dims.items[dims.rank++] = need_count(s, item, *axis);
        }
    }
    return dims;
}

vkml_amount vkml_dims_count(const vkml_scope *s, const vkml_dims *dims, uint32_t from, uint32_t to)
{
    vkml_amount count = vkml_amount_of(1);
    for (uint32_t axis = from; axis < to; axis++) {
        count = vkml_apply(s, VKML_OP_MULTIPLY, count, dims->items[axis]);
    }
    return count;
}

vkml_shape vkml_dims_pin(const vkml_scope *s, vkml_dims dims)
{
    vkml_shape shape = {.rank = dims.rank};
    for (uint32_t axis = 0; axis < dims.rank; axis++) {
        shape.dims[axis] = vkml_pin(s, dims.items[axis]).magnitude;
    }
    return shape;
}

vkml_shape_text vkml_dims_format(const vkml_scope *s, vkml_dims dims)
{
    vkml_shape shape = vkml_dims_pin(s, dims);
    return vkml_shape_format(&shape);
}

vkml_dtype vkml_evaluate_dtype(const vkml_scope *s, const vkml_expr *expr, vkml_dtype absent)
{
    vkml_dtype dtype = absent;
    if (expr) {
        bind_must_at(s, expr->json, vkml_dtype_parse(vkml_evaluate_text(s, expr), &dtype, s->err));
    }
    return dtype;
}

unsigned vkml_evaluate_word(const vkml_scope *s, const vkml_expr *expr, const char *const *words)
{
    if (!expr) {
        return 0;
    }
    const char *text = vkml_evaluate_text(s, expr);
    for (unsigned i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            return i;
        }
    }
    vkml_complain(s, "expected '%s'", words[0]);
    while (*++words) {
        vkml_error_append(s->err, " or '%s'", *words);
    }
    vkml_error_append(s->err, ", not '%s'", text);
    vkml_throw_at(s, expr->json);
}

/* A path may lead nowhere because it was written for Windows or a shell. In JSON, "data\new.npy"
 * holds a newline. */
const char *vkml_evaluate_path(const vkml_scope *s, const vkml_expr *expr, vkml_locate_fn *locate)
{
    const char *text = vkml_evaluate_text(s, expr);
    const char *path = bind_must_have(
        s, locate(s->frame->job->bundle, s->binder->arena, expr->json->path, text, s->err));
    const char *problem = strpbrk(text, "\\\b\f\n\r\t")  ? "write / between folders, not \\"
                          : vkml_starts_with(text, "~/") ? "only a shell knows ~"
                                                         : NULL;
    if (problem && !vkml_file_exists(path)) {
        vkml_refuse(s, expr->json, "%s: %s", text, problem);
    }
    return path;
}
