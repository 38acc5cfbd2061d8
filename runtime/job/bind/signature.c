/* Signs a buffer with bytes that differ wherever the values of its keys do. What a string means
 * waits for the buffer's type, so each is signed by whatever it can be; a wrong one is reported
 * when it is read in earnest. One that names a buffer may be a pointer, and brings in that one's
 * keys too. */
#include <string.h>

#include "runtime/job/bind/binder.h"

typedef struct {
    vkml_text *bytes;
    VKML_LIST(const vkml_symbol *) named; /* the job's own buffers that strings lead to */
    vkml_map seen;                        /* the same, as a set */
} signature;

vkml_key_exprs vkml_buffer_exprs(const vkml_buffer_expr *keys)
{
    return (vkml_key_exprs){{keys->shape, keys->range, keys->random.uniform, keys->random.normal,
                             keys->random.seed, keys->reinterpret, keys->mips, keys->contents.dtype,
                             keys->contents.file, keys->contents.tensor, keys->format,
                             keys->layers}};
}

/* Gives its value as text; NULL if it has none. */
static const char *sign_expr(const vkml_scope *s, const vkml_expr *expr, signature *it);

static void sign_name(const vkml_scope *s, const vkml_symbol *symbol, signature *it)
{
    const vkml_buffer_slot *slot =
        symbol->buffer || symbol->take ? &s->frame->buffers[symbol->slot] : NULL;
    if (slot && slot->given) {
        const vkml_slice *slice = slot->slice;
        vkml_shape shape = slice->has_dims ? vkml_dims_pin(s, slice->dims) : (vkml_shape){0};
        const uint64_t place[] = {(uintptr_t)slice->buffer, vkml_pin(s, slice->first).magnitude};
        vkml_text_append(it->bytes, place, sizeof place);
        vkml_text_append(it->bytes, shape.dims, sizeof shape.dims);
    } else if (vkml_has_buffer(s, symbol) && !vkml_scope_has(s, symbol)) {
        vkml_draft_entry(s, &it->seen, &symbol, sizeof symbol, 1);
        if (it->seen.count > it->named.count) {
            BIND_APPEND(s, &it->named, symbol);
        }
    }
}

static void sign_view(const vkml_scope *s, const vkml_view_expr *view, signature *it)
{
    const char *spelled = sign_expr(s, view->spelling, it);
    if (spelled && !view->symbol) {
        vkml_names names = vkml_scope_names(s);
        view = vkml_parse_view(&names, spelled, view->json);
    }
    if (view->symbol) {
        sign_name(s, view->symbol, it);
    }
    VKML_EACH(const vkml_subscript, subscript, &view->subscripts) {
        sign_expr(s, subscript->begin, it);
        sign_expr(s, subscript->end, it);
    }
}

static const char *sign_expr(const vkml_scope *s, const vkml_expr *expr, signature *it)
{
    vkml_value value;
    if (!expr || expr->kind == VKML_EXPR_MISTAKE) {
        return NULL;
    }
    if (vkml_try_evaluate(s, expr, &value)) {
        const char *text = vkml_value_text(s, value, expr->json);
        vkml_text_append(it->bytes, text, strlen(text) + 1);
        return text;
    }
    VKML_EACH(const vkml_expr, operand, &expr->operands) {
        sign_expr(s, operand, it);
    }
    for (size_t i = 0; expr->kind >= VKML_EXPR_DIM && i < 2 && expr->views[i]; i++) {
        sign_view(s, expr->views[i], it);
    }
    return NULL;
}

static void sign_literal(const vkml_scope *s, const vkml_literal *literal, signature *it)
{
    for (size_t i = 0; literal && literal->items && i < literal->json->count; i++) {
        sign_literal(s, &literal->items[i], it);
    }
    if (literal && literal->expr) {
        sign_expr(s, literal->expr, it);
    }
    if (literal && literal->view) {
        sign_view(s, literal->view, it);
    }
}

static void sign_keys(const vkml_scope *s, const vkml_buffer_expr *keys, bool with_shape,
                      signature *it)
{
    vkml_key_exprs exprs = vkml_buffer_exprs(keys);
    for (size_t i = 0; i < VKML_COUNT(exprs.items); i++) {
        sign_expr(s, with_shape || exprs.items[i] != keys->shape ? exprs.items[i] : NULL, it);
    }
    sign_literal(s, keys->contents.data, it);
    sign_literal(s, keys->contents.fill, it);
}

static vkml_levels levels_of(const vkml_scope *s, vkml_value value)
{
    vkml_levels levels = vkml_formula_levels(s->binder->formulas, value.amount.formula);
    for (size_t i = 0; value.list && i < value.list->count; i++) {
        levels |= levels_of(s, value.list->items[i]);
    }
    return levels;
}

/* Scratch that a counter sizes is another buffer than that of the same fixed shape. */
static void sign_declared(const vkml_scope *s, const vkml_buffer_expr *keys, signature *it)
{
    sign_keys(s, keys, true, it);
    vkml_value shape;
    if (keys->shape && vkml_try_evaluate(s, keys->shape, &shape)) {
        vkml_levels levels = levels_of(s, shape);
        vkml_text_append(it->bytes, &levels, sizeof levels);
    }
}

void vkml_buffer_sign(const vkml_scope *s, const vkml_buffer_expr *keys, bool with_shape,
                      vkml_text *bytes)
{
    signature it = {.bytes = bytes};
    sign_keys(s, keys, with_shape, &it);
    vkml_scope top = vkml_frame_scope(s, s->frame);
    for (size_t i = 0; i < it.named.count; i++) {
        const vkml_symbol *symbol = it.named.items[i];
        if (symbol->buffer) {
            sign_declared(&top, symbol->buffer, &it);
        }
        for (size_t j = 0; !symbol->buffer && j < symbol->in_place.count; j++) {
            sign_literal(s, symbol->in_place.items[j], &it);
        }
    }
}
