/* Evaluates expressions, and the names in them. */
#include <string.h>

#include "base/file.h"
#include "base/os.h"
#include "runtime/job/bind/binder.h"

/* ---- Names */

static const vkml_counter *find_counter(const vkml_scope *s, const vkml_symbol *symbol)
{
    const vkml_counter *counter = s->counters;
    while (counter && counter->symbol != symbol) {
        counter = counter->outer;
    }
    return counter;
}

bool vkml_scope_has(const vkml_scope *s, const vkml_symbol *symbol)
{
    return symbol && (symbol->definition || find_counter(s, symbol));
}

bool vkml_scope_is_mentioned(const vkml_scope *s, const char *text)
{
    static const char device[] = "device";
    for (size_t length = 0; *text; text += length ? length : 1) {
        length = vkml_identifier_length(text);
        if (length && (vkml_scope_has(s, vkml_map_get(&s->frame->job->symbols, text, length)) ||
                       (length == strlen(device) && vkml_starts_with(text, device)))) {
            return true;
        }
    }
    return false;
}

static _Noreturn void refuse_name(const vkml_scope *s, const vkml_symbol *symbol)
{
    const char *name = symbol->name;
    if (vkml_has_buffer(s, symbol)) {
        vkml_refuse(s, NULL, "'%s' is a buffer, where a number is wanted; did you mean 'size(%s)'?",
                    name, name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(vkml_definition *const, it, &s->frame->job->definitions) {
        vkml_suggestion_offer(&suggestion, (*it)->symbol->name);
    }
    for (const vkml_counter *counter = s->counters; counter; counter = counter->outer) {
        vkml_suggestion_offer(&suggestion, counter->symbol->name);
    }
    vkml_complain(s, "unknown name '%s'", name);
    vkml_suggestion_append(&suggestion, s->err);
    if (!suggestion.nearest && vkml_dtype_parse(name, &(vkml_dtype){0}, &(vkml_error){0})) {
        vkml_error_append(s->err, "; in an expression, text stands in single quotes");
    }
    vkml_throw_at(s, NULL);
}

static const char *list_variants(const vkml_scope *s, const vkml_definition *chooser)
{
    vkml_text text = {.arena = s->binder->arena};
    for (size_t i = 0; i < chooser->variants.count; i++) {
        vkml_text_printf(&text, "%s%s", vkml_separator(i, chooser->variants.count),
                         chooser->variants.items[i].json->key);
    }
    return bind_must_have(s, vkml_text_finish(&text, s->err));
}

const vkml_variant_expr *vkml_choose_variant(const vkml_scope *s, const vkml_definition *chooser)
{
    const char *name = vkml_evaluate_text(s, BIND_NAME(chooser->symbol, NULL));
    for (size_t i = 0; i < chooser->variants.count; i++) {
        if (strcmp(name, chooser->variants.items[i].json->key) == 0) {
            return &chooser->variants.items[i];
        }
    }
    vkml_refuse(s, chooser->variants.items->json->parent, "%s must be %s, not '%s'",
                chooser->symbol->name, list_variants(s, chooser), name);
}

static vkml_value find_variant(const vkml_scope *s, const vkml_definition *chooser)
{
    for (size_t i = 0; i < chooser->variants.count; i++) {
        if (vkml_evaluate_flag(s, chooser->variants.items[i].when, true)) {
            return (vkml_value){.text = chooser->variants.items[i].json->key};
        }
    }
    vkml_error_set(s->err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "no 'when' holds here, of %s",
                   list_variants(s, chooser));
    vkml_throw_at(s, chooser->variants.items->json->parent);
}

static vkml_value define(const vkml_scope *s, const vkml_definition *it, const vkml_expr *source)
{
    if (it->chooser) {
        const vkml_variant_expr *variant = vkml_choose_variant(s, it->chooser);
        source = it->by_variant[variant - it->chooser->variants.items];
        if (!source && !it->value) {
            vkml_refuse(s, NULL, "'%s' has no value where %s is '%s'", it->symbol->name,
                        it->chooser->symbol->name, variant->json->key);
        }
        return vkml_evaluate(s, source ? source : it->value);
    }
    const vkml_expr *values = it->matrix ? it->matrix : it->tune;
    source = source ? source : it->value ? it->value : values ? values->operands.items : NULL;
    if (!source) {
        return it->take ? vkml_take_value(s, it) : find_variant(s, it);
    }
    vkml_value value = vkml_evaluate(s, source);
    bool is_automatic = it->variants.count && value.text && strcmp(value.text, "auto") == 0;
    return is_automatic ? find_variant(s, it) : value;
}

static vkml_value look_up(const vkml_scope *s, const vkml_symbol *symbol)
{
    if (!symbol->definition) {
        const vkml_counter *counter = find_counter(s, symbol);
        if (!counter) {
            refuse_name(s, symbol);
        }
        return (vkml_value){.amount = counter->value};
    }
    vkml_value_slot *slot = &s->frame->values[symbol->definition->index];
    if (!vkml_is_valid(s, slot->valid)) {
        if (vkml_is_pending(s, slot)) {
            vkml_refuse(s, NULL, "param '%s' depends on itself", symbol->name);
        }
        vkml_scope top = vkml_frame_scope(s, s->frame);
        top.subject = slot;
        top.asker = s;
        uint64_t pin_count = s->binder->pin_count;
        slot->value = define(&top, symbol->definition, slot->source);
        slot->valid = vkml_validity_since(s, pin_count);
    }
    return slot->value;
}

/* ---- Operators */

/* The end of a message about the expression. */
static const char *quote(const vkml_scope *s, const vkml_expr *expr)
{
    return expr->source ? BIND_FORMAT(s, " in \"%.200s\"", expr->source) : "";
}

vkml_amount vkml_need_number(const vkml_scope *s, const vkml_expr *expr, vkml_value value)
{
    if (value.list) {
        vkml_refuse(s, expr->json, "a list stands where a number is wanted%s", quote(s, expr));
    }
    if (value.text) {
        vkml_refuse(s, expr->json,
                    "the text '%.60s' stands where a number is wanted%s; in params and -p, only "
                    "\"${...}\" is evaluated",
                    value.text, quote(s, expr));
    }
    return value.amount;
}

static const vkml_values *need_list(const vkml_scope *s, const vkml_expr *expr, vkml_value value)
{
    if (!value.list) {
        vkml_refuse(s, expr->json, "%s stands where a list is wanted%s%s",
                    value.text ? "text" : "a number", quote(s, expr),
                    value.text ? "; a list reads [2, 3], in -p too" : "");
    }
    return value.list;
}

static vkml_value whole(uint64_t number)
{
    return (vkml_value){.amount = vkml_amount_of(number)};
}

static vkml_value operate(const vkml_scope *s, const vkml_expr *expr, vkml_operator op,
                          vkml_value left, vkml_value right)
{
    if (left.text && right.text && (op == VKML_OP_EQUAL || op == VKML_OP_UNEQUAL)) {
        return whole((strcmp(left.text, right.text) == 0) == (op == VKML_OP_EQUAL));
    }
    vkml_amount a = vkml_need_number(s, expr, left), b = vkml_need_number(s, expr, right);
    vkml_amount result = vkml_apply(s, op, a, b);
    const char *problem = vkml_operator_problem(op);
    bool is_safe = op != VKML_OP_CEILING_LOG && !b.formula && b.number.real != 0;
    if (problem && !is_safe && !vkml_holds(s, result, VKML_OP_IS_DEFINED, result)) {
        vkml_refuse(s, expr->json, "%s%s", problem, quote(s, expr));
    }
    return (vkml_value){.amount = result};
}

static vkml_value evaluate_chain(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_value value = vkml_evaluate(s, expr->operands.items);
    for (size_t i = 1; i < expr->operands.count; i++) {
        const vkml_expr *next = &expr->operands.items[i];
        if (next->joiner == VKML_OP_OR || next->joiner == VKML_OP_AND) {
            bool holds = vkml_is_true(s, vkml_need_number(s, expr, value));
            value = whole(holds);
            if (holds == (next->joiner == VKML_OP_OR)) {
                continue;
            }
        }
        value = operate(s, expr, next->joiner, value, vkml_evaluate(s, next));
    }
    return (vkml_value){.amount = vkml_need_number(s, expr, value)};
}

static vkml_value evaluate_list(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_value value = vkml_list_value(s, expr->operands.count);
    for (size_t i = 0; i < expr->operands.count; i++) {
        value.list->items[i] = vkml_evaluate(s, &expr->operands.items[i]);
    }
    return value;
}

static vkml_value evaluate_index(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_value value = vkml_evaluate(s, expr->operands.items);
    for (size_t i = 1; i < expr->operands.count; i++) {
        const vkml_values *list = need_list(s, expr, value);
        vkml_number written = vkml_evaluate_number(s, &expr->operands.items[i], 0);
        size_t index = vkml_index_among(written, list->count);
        if (index == list->count) {
            vkml_refuse(s, expr->json, "of %zu items, none has the index %s%s", list->count,
                        vkml_number_format(written).text, quote(s, expr));
        }
        value = list->items[index];
    }
    return value;
}

static vkml_value evaluate_product(const vkml_scope *s, const vkml_expr *expr)
{
    const vkml_values *list = need_list(s, expr, vkml_evaluate(s, expr->operands.items));
    vkml_value product = whole(1);
    VKML_EACH(const vkml_value, item, list) {
        product = operate(s, expr, VKML_OP_MULTIPLY, product, *item);
    }
    return product;
}

static vkml_value evaluate_template(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_text text = {.arena = s->binder->arena};
    VKML_EACH(const vkml_expr, part, &expr->operands) {
        vkml_value_append(s, vkml_evaluate(s, part), &text);
        if (text.length > VKML_MAX_INTERPOLATED_BYTES) {
            vkml_refuse(s, expr->json, "the text grows past the limit of %d bytes%s",
                        VKML_MAX_INTERPOLATED_BYTES, quote(s, expr));
        }
    }
    return (vkml_value){.text = bind_must_have(s, vkml_text_finish(&text, s->err))};
}

/* A string that names a param was meant as an expression, and keeps its error. */
static vkml_value evaluate_either(const vkml_scope *s, const vkml_expr *expr)
{
    const vkml_expr *as_expression = &expr->operands.items[0], *as_text = &expr->operands.items[1];
    vkml_value value;
    if (vkml_try_evaluate(s, as_expression, &value)) {
        return value;
    }
    bind_must(s, as_text->kind != VKML_EXPR_TEXT || !vkml_scope_is_mentioned(s, expr->source));
    return vkml_evaluate(s, as_text);
}

/* Makes it absolute, as a path from the caller's folder, or else from the working one. */
static vkml_value locate_from_caller(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_arena *arena = s->binder->arena;
    const char *path = vkml_evaluate_text(s, expr);
    if (s->frame->caller) {
        path = bind_must_have(s, vkml_path_beside(arena, s->frame->caller, path, s->err));
    }
    path = vkml_path_resolve(arena, path, s->err);
    bind_must_at(s, expr->json, path);
    return (vkml_value){.text = path};
}

/* For what leads out of the string, into a param or a buffer's keys. */
static vkml_value evaluate_beyond(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_scope inner = *s;
    inner.depth += expr->depth;
    inner.place = expr->json ? expr->json : s->place;
    if (inner.depth > VKML_MAX_EXPRESSION_DEPTH) {
        vkml_refuse(s, expr->json, "nested more than %d deep%s", VKML_MAX_EXPRESSION_DEPTH,
                    quote(s, expr));
    }
    return expr->kind == VKML_EXPR_NAME ? look_up(&inner, expr->symbol) : vkml_answer(&inner, expr);
}

vkml_value vkml_evaluate(const vkml_scope *s, const vkml_expr *expr)
{
    const vkml_expr *operands = expr->operands.items;
    switch (expr->kind) {
    case VKML_EXPR_MISTAKE:
        vkml_refuse(s, expr->json, "%s", expr->text);
    case VKML_EXPR_NUMBER:
        return (vkml_value){.amount.number = expr->number};
    case VKML_EXPR_TEXT:
        return (vkml_value){.text = expr->text};
    case VKML_EXPR_TEMPLATE:
        return evaluate_template(s, expr);
    case VKML_EXPR_LIST:
        return evaluate_list(s, expr);
    case VKML_EXPR_UNARY:
        return operate(s, expr, expr->op, vkml_evaluate(s, operands), whole(0));
    case VKML_EXPR_CHAIN:
        return evaluate_chain(s, expr);
    case VKML_EXPR_CHOICE:
        return vkml_evaluate(s, &operands[vkml_evaluate_flag(s, operands, false) ? 1 : 2]);
    case VKML_EXPR_EITHER:
        return evaluate_either(s, expr);
    case VKML_EXPR_INDEX:
        return evaluate_index(s, expr);
    case VKML_EXPR_LENGTH:
        return whole(need_list(s, expr, vkml_evaluate(s, operands))->count);
    case VKML_EXPR_PRODUCT:
        return evaluate_product(s, expr);
    case VKML_EXPR_VARIES:
        return whole(vkml_evaluate_amount(s, operands, 0).formula != 0);
    case VKML_EXPR_CALLER_PATH:
        return locate_from_caller(s, operands);
    default:
        return evaluate_beyond(s, expr);
    }
}

typedef struct {
    const vkml_scope *scope;
    const vkml_expr *expr;
    vkml_value *value;
} evaluation;

static void evaluate_into(void *context)
{
    const evaluation *it = context;
    *it->value = vkml_evaluate(it->scope, it->expr);
}

bool vkml_try_evaluate(const vkml_scope *s, const vkml_expr *expr, vkml_value *value)
{
    return vkml_catch(&s->binder->escape, evaluate_into, &(evaluation){s, expr, value});
}
