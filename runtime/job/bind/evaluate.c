/* Evaluates expressions, and the names in them. */
#include <string.h>

#include "base/file.h"
#include "base/os.h"
#include "runtime/job/bind/binder.h"

static const char automatic[] = "auto";

vkml_scope vkml_frame_scope(vkml_binder *binder, vkml_frame *frame)
{
    return (vkml_scope){binder, frame, .loops = frame->loops};
}

vkml_names vkml_scope_names(const vkml_scope *scope, vkml_map *others)
{
    return (vkml_names){scope->binder->arena, others, .known = &scope->frame->job->symbols};
}

bool vkml_lazy_is_due(vkml_binder *binder, const vkml_laziness *state)
{
    /* What reads a value that holds for this binding alone holds for no other either. */
    binder->pin_count += state->known && state->binding == binder->binding.serial;
    return !state->known || (state->binding && state->binding != binder->binding.serial);
}

uint64_t vkml_lazy_begin(const vkml_binder *binder, vkml_laziness *state)
{
    state->busy = true;
    state->known = false;
    return binder->pin_count;
}

void vkml_lazy_end(const vkml_binder *binder, vkml_laziness *state, uint64_t begun, bool known)
{
    state->busy = false;
    state->known = known;
    state->binding = binder->pin_count == begun ? 0 : binder->binding.serial;
}

static const vkml_counter *find_counter(const vkml_scope *scope, const vkml_symbol *symbol)
{
    const vkml_counter *counter = scope->counters;
    while (counter && counter->symbol != symbol) {
        counter = counter->outer;
    }
    return counter;
}

bool vkml_scope_has(const vkml_scope *scope, const vkml_symbol *symbol)
{
    return symbol && (symbol->definition || find_counter(scope, symbol));
}

bool vkml_scope_is_mentioned(const vkml_scope *scope, const char *text)
{
    static const char device[] = "device";
    for (size_t length = 0; *text; text += length ? length : 1) {
        length = vkml_identifier_length(text);
        if (length &&
            (vkml_scope_has(scope, vkml_map_get(&scope->frame->job->symbols, text, length)) ||
             (length == strlen(device) && vkml_starts_with(text, device)))) {
            return true;
        }
    }
    return false;
}

bool vkml_refuse_name(const vkml_scope *scope, const vkml_symbol *symbol, vkml_error *err)
{
    const char *name = symbol->name;
    if (vkml_has_buffer(scope, symbol)) {
        return vkml_refuse(err,
                           "'%s' is a buffer, where a number is wanted; did you mean 'size(%s)'?",
                           name, name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(vkml_definition *const, it, &scope->frame->job->definitions) {
        vkml_suggestion_offer(&suggestion, (*it)->symbol->name);
    }
    for (const vkml_counter *counter = scope->counters; counter; counter = counter->outer) {
        vkml_suggestion_offer(&suggestion, counter->symbol->name);
    }
    (void)vkml_refuse(err, "unknown name '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

static void list_variants(const vkml_definition *chooser, vkml_error *err)
{
    for (size_t i = 0; i < chooser->variants.count; i++) {
        vkml_error_append(err, "%s%s",
                          !i                                ? ""
                          : i + 1 < chooser->variants.count ? ", "
                                                            : " or ",
                          chooser->variants.items[i].json->key);
    }
}

bool vkml_choose_variant(const vkml_scope *scope, const vkml_definition *chooser, size_t *index,
                         vkml_error *err)
{
    vkml_value value;
    const char *name = vkml_look_up(scope, chooser->symbol, &value, err)
                           ? vkml_value_text(scope->binder, &value, err)
                           : NULL;
    for (*index = 0; name && *index < chooser->variants.count; ++*index) {
        if (strcmp(name, chooser->variants.items[*index].json->key) == 0) {
            return true;
        }
    }
    if (name) {
        (void)vkml_json_fail(err, chooser->variants.items->json->parent, "%s must be ",
                             chooser->symbol->name);
        list_variants(chooser, err);
        vkml_error_append(err, ", not '%s'", name);
    }
    return false;
}

static bool find_variant(const vkml_scope *scope, const vkml_definition *chooser, vkml_value *value,
                         vkml_error *err)
{
    VKML_EACH(const vkml_variant_expr, variant, &chooser->variants) {
        bool holds = true;
        if (!vkml_evaluate_flag(scope, variant->when, &holds, err)) {
            return false;
        }
        if (holds) {
            *value = (vkml_value){.text = variant->json->key};
            return true;
        }
    }
    (void)vkml_json_fail(err, chooser->variants.items->json->parent, "no 'when' holds here, of ");
    list_variants(chooser, err);
    err->status = VKML_ERR_UNSUPPORTED;
    return false;
}

static bool define_by_variant(const vkml_scope *scope, const vkml_definition *it, vkml_value *value,
                              vkml_error *err)
{
    size_t index = 0;
    if (!vkml_choose_variant(scope, it->chooser, &index, err)) {
        return false;
    }
    const vkml_expr *expr = it->by_variant[index] ? it->by_variant[index] : it->value;
    return expr ? vkml_evaluate(scope, expr, value, err)
                : vkml_refuse(err, "'%s' has no value where %s is '%s'", it->symbol->name,
                              it->chooser->symbol->name,
                              it->chooser->variants.items[index].json->key);
}

static bool define(const vkml_scope *scope, const vkml_definition *it, const vkml_expr *source,
                   vkml_value *value, vkml_error *err)
{
    if (it->chooser) {
        return define_by_variant(scope, it, value, err);
    }
    const vkml_expr *values = it->matrix ? it->matrix : it->tune;
    source = source ? source : it->value ? it->value : values ? values->operands.items : NULL;
    if (!source && it->take) {
        return vkml_take_value(scope, it, value, err);
    }
    *value = (vkml_value){.text = automatic};
    return (!source || vkml_evaluate(scope, source, value, err)) &&
           (!it->variants.count || !value->text || strcmp(value->text, automatic) != 0 ||
            find_variant(scope, it, value, err));
}

bool vkml_look_up(const vkml_scope *scope, const vkml_symbol *symbol, vkml_value *value,
                  vkml_error *err)
{
    const vkml_definition *definition = symbol->definition;
    if (!definition) {
        const vkml_counter *counter = find_counter(scope, symbol);
        *value = (vkml_value){.amount = counter ? counter->value : vkml_amount_of(0)};
        return counter || vkml_refuse_name(scope, symbol, err);
    }
    vkml_binder *binder = scope->binder;
    vkml_value_slot *slot = &scope->frame->values[definition->index];
    if (slot->state.busy) {
        return vkml_refuse(err, "param '%s' depends on itself", symbol->name);
    }
    if (vkml_lazy_is_due(binder, &slot->state)) {
        vkml_scope top = vkml_frame_scope(binder, scope->frame);
        uint64_t begun = vkml_lazy_begin(binder, &slot->state);
        bool known = define(&top, definition, slot->source, value, err);
        vkml_lazy_end(binder, &slot->state, begun, known);
        slot->value = *value;
        return known;
    }
    *value = slot->value;
    return true;
}

static bool quote(const vkml_expr *expr, vkml_error *err)
{
    if (expr->source) {
        vkml_error_append(err, " in \"%.200s\"", expr->source);
    }
    return false;
}

bool vkml_need_number(const vkml_expr *expr, const vkml_value *value, vkml_error *err)
{
    if (!value->text && !value->list) {
        return true;
    }
    if (value->list) {
        (void)vkml_refuse(err, "a list stands where a number is wanted");
        return quote(expr, err);
    }
    (void)vkml_refuse(err, "the text '%.60s' stands where a number is wanted", value->text);
    quote(expr, err);
    vkml_error_append(err, "; in params and -p, only \"${...}\" is evaluated");
    return false;
}

static bool operate(vkml_binder *binder, const vkml_expr *expr, vkml_operator op, vkml_value *a,
                    const vkml_value *b, vkml_error *err)
{
    if (a->text && b->text && (op == VKML_OP_EQUAL || op == VKML_OP_UNEQUAL)) {
        bool same = strcmp(a->text, b->text) == 0;
        *a = (vkml_value){.amount = vkml_amount_of(same == (op == VKML_OP_EQUAL))};
        return true;
    }
    if (!vkml_need_number(expr, a, err) || !vkml_need_number(expr, b, err)) {
        return false;
    }
    const char *problem = vkml_operator_problem(op);
    bool is_safe = op != VKML_OP_CEILING_LOG && !b->amount.formula && b->amount.number.real != 0;
    a->amount = vkml_apply(binder, op, a->amount, b->amount);
    return !problem || is_safe || vkml_holds(binder, a->amount, VKML_OP_IS_DEFINED, a->amount) ||
           vkml_refuse(err, "%s", problem) || quote(expr, err);
}

static bool evaluate_chain(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                           vkml_error *err)
{
    bool ok = vkml_evaluate(scope, expr->operands.items, value, err);
    for (size_t i = 1; ok && i < expr->operands.count; i++) {
        const vkml_expr *next = &expr->operands.items[i];
        bool is_or = next->joiner == VKML_OP_OR, is_logic = is_or || next->joiner == VKML_OP_AND;
        if (is_logic && !vkml_need_number(expr, value, err)) {
            return false;
        }
        if (is_logic) {
            value->amount = vkml_amount_of(vkml_is_true(scope->binder, value->amount));
        }
        vkml_value right;
        ok = (is_logic && value->amount.number.magnitude == is_or) ||
             (vkml_evaluate(scope, next, &right, err) &&
              operate(scope->binder, expr, next->joiner, value, &right, err));
    }
    return ok && vkml_need_number(expr, value, err);
}

static bool evaluate_list(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                          vkml_error *err)
{
    vkml_arena *arena = scope->binder->arena;
    vkml_values list = {VKML_NEW(arena, vkml_value, expr->operands.count, err), 0};
    for (; list.items && list.count < expr->operands.count; list.count++) {
        if (!vkml_evaluate(scope, &expr->operands.items[list.count], &list.items[list.count],
                           err)) {
            return false;
        }
    }
    value->list = list.items ? vkml_arena_copy(arena, &list, sizeof list, err) : NULL;
    return value->list != NULL;
}

static bool evaluate_template(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                              vkml_error *err)
{
    vkml_text text = {.arena = scope->binder->arena};
    VKML_EACH(const vkml_expr, part, &expr->operands) {
        if (!vkml_evaluate(scope, part, value, err)) {
            return false;
        }
        vkml_value_append(scope->binder, value, &text);
        if (text.length > VKML_MAX_INTERPOLATED_BYTES) {
            return vkml_refuse(err, "the text grows past the limit of %d bytes",
                               VKML_MAX_INTERPOLATED_BYTES) ||
                   quote(expr, err);
        }
    }
    *value = (vkml_value){.text = vkml_text_finish(&text, err)};
    return value->text != NULL;
}

/* A string that names a param was meant as an expression, and keeps its error. */
static bool evaluate_either(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                            vkml_error *err)
{
    const vkml_expr *as_expression = &expr->operands.items[0], *as_text = &expr->operands.items[1];
    bool may_be_text =
        as_text->kind != VKML_EXPR_TEXT || !vkml_scope_is_mentioned(scope, expr->source);
    if (vkml_evaluate(scope, as_expression, value, err)) {
        return true;
    }
    return may_be_text && vkml_evaluate(scope, as_text, value, err);
}

static bool index_list(const vkml_scope *scope, const vkml_expr *expr, const vkml_values *list,
                       vkml_value *value, vkml_error *err)
{
    vkml_number index = {0};
    if (!vkml_evaluate_number(scope, expr, &index, err)) {
        return false;
    }
    double at = index.real < 0 ? index.real + (double)list->count : index.real;
    if (!index.exact || at < 0 || at >= (double)list->count) {
        return vkml_refuse(err, "of %zu items, none has the index %s", list->count,
                           vkml_number_format(index).text) ||
               quote(expr, err);
    }
    *value = list->items[(size_t)at];
    return true;
}

static bool need_list(const vkml_expr *expr, const vkml_value *value, vkml_error *err)
{
    return value->list ||
           vkml_refuse(err, "%s stands where a list is wanted",
                       value->text ? "text" : "a number") ||
           quote(expr, err);
}

static bool multiply_items(vkml_binder *binder, const vkml_expr *expr, vkml_value *value,
                           vkml_error *err)
{
    const vkml_values *list = value->list;
    *value = (vkml_value){.amount = vkml_amount_of(1)};
    VKML_EACH(const vkml_value, item, list) {
        if (!operate(binder, expr, VKML_OP_MULTIPLY, value, item, err)) {
            return false;
        }
    }
    return true;
}

/* Makes `value` absolute, as a path from the caller's folder, or else from the working one. */
static bool locate_from_caller(const vkml_scope *scope, vkml_value *value, vkml_error *err)
{
    vkml_arena *arena = scope->binder->arena;
    const char *path = vkml_value_text(scope->binder, value, err);
    if (path && scope->frame->caller) {
        path = vkml_path_beside(arena, scope->frame->caller, path, err);
    }
    *value = (vkml_value){.text = path ? vkml_path_resolve(arena, path, err) : NULL};
    return value->text != NULL;
}

/* For the kinds that start from the value of their first operand, which `value` comes in as. */
static bool continue_from(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                          vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_expr *operands = expr->operands.items;
    bool ok = true;
    switch (expr->kind) {
    case VKML_EXPR_UNARY:
        return operate(binder, expr, expr->op, value, value, err);
    case VKML_EXPR_CHOICE:
        return vkml_need_number(expr, value, err) &&
               vkml_evaluate(scope, &operands[vkml_is_true(binder, value->amount) ? 1 : 2], value,
                             err);
    case VKML_EXPR_INDEX:
        for (size_t i = 1; ok && i < expr->operands.count; i++) {
            ok = need_list(expr, value, err) &&
                 index_list(scope, &operands[i], value->list, value, err);
        }
        return ok;
    case VKML_EXPR_LENGTH:
        ok = need_list(expr, value, err);
        *value = (vkml_value){.amount = vkml_amount_of(ok ? value->list->count : 0)};
        return ok;
    case VKML_EXPR_PRODUCT:
        return need_list(expr, value, err) && multiply_items(binder, expr, value, err);
    case VKML_EXPR_CALLER_PATH:
        return locate_from_caller(scope, value, err);
    default:
        ok = vkml_need_number(expr, value, err);
        value->amount = vkml_amount_of(value->amount.formula != 0);
        return ok;
    }
}

/* For what leads out of the string, into a param or a buffer's keys. */
static bool evaluate_beyond(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                            vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    if (binder->depth + expr->depth > VKML_MAX_EXPRESSION_DEPTH) {
        return vkml_refuse(err, "nested more than %d deep", VKML_MAX_EXPRESSION_DEPTH) ||
               quote(expr, err);
    }
    binder->depth += expr->depth;
    bool ok = expr->kind == VKML_EXPR_NAME ? vkml_look_up(scope, expr->symbol, value, err)
                                           : vkml_answer(scope, expr, value, err);
    binder->depth -= expr->depth;
    return ok;
}

static bool evaluate(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                     vkml_error *err)
{
    *value = (vkml_value){0};
    switch (expr->kind) {
    case VKML_EXPR_MISTAKE:
        return vkml_refuse(err, "%s", expr->text);
    case VKML_EXPR_NUMBER:
        value->amount.number = expr->number;
        return true;
    case VKML_EXPR_TEXT:
        value->text = expr->text;
        return true;
    case VKML_EXPR_TEMPLATE:
        return evaluate_template(scope, expr, value, err);
    case VKML_EXPR_LIST:
        return evaluate_list(scope, expr, value, err);
    case VKML_EXPR_CHAIN:
        return evaluate_chain(scope, expr, value, err);
    case VKML_EXPR_EITHER:
        return evaluate_either(scope, expr, value, err);
    case VKML_EXPR_UNARY:
    case VKML_EXPR_CHOICE:
    case VKML_EXPR_INDEX:
    case VKML_EXPR_LENGTH:
    case VKML_EXPR_PRODUCT:
    case VKML_EXPR_VARIES:
    case VKML_EXPR_CALLER_PATH:
        return vkml_evaluate(scope, expr->operands.items, value, err) &&
               continue_from(scope, expr, value, err);
    default:
        return evaluate_beyond(scope, expr, value, err);
    }
}

bool vkml_evaluate(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                   vkml_error *err)
{
    return vkml_placed(evaluate(scope, expr, value, err), expr->json, err);
}
