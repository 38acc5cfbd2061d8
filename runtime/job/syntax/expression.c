#include "runtime/job/syntax/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct {
    vkml_names *names;
    const char *source, *at;
    const vkml_json *json;
    unsigned depth;
    void *result;
} parser;

static const struct {
    const char *name;
    double value;
} constants[] = {{"inf", INFINITY}, {"nan", NAN}, {"true", 1}, {"false", 0}};

/* A symbol comes before any other that it starts with. A higher precedence binds tighter. */
static const struct infix {
    const char *symbol;
    int precedence;
    vkml_operator op;
} infixes[] = {
    {"||", 1, VKML_OP_OR},       {"&&", 2, VKML_OP_AND},     {"==", 3, VKML_OP_EQUAL},
    {"!=", 3, VKML_OP_UNEQUAL},  {"<=", 4, VKML_OP_AT_MOST}, {">=", 4, VKML_OP_AT_LEAST},
    {"<", 4, VKML_OP_LESS},      {">", 4, VKML_OP_GREATER},  {"+", 5, VKML_OP_ADD},
    {"-", 5, VKML_OP_SUBTRACT},  {"*", 6, VKML_OP_MULTIPLY}, {"/", 6, VKML_OP_DIVIDE},
    {"%", 6, VKML_OP_REMAINDER},
};

static const struct function {
    const char *name;
    vkml_expr_kind kind;
    unsigned arity, views; /* of all arguments, or 0 for any; and of the buffers that come first */
    vkml_operator ops[2];  /* of the second operand or the only one, and of any after it */
} functions[] = {
    {"abs", VKML_EXPR_UNARY, 1, 0, {VKML_OP_ABS}},
    {"ceil", VKML_EXPR_UNARY, 1, 0, {VKML_OP_CEIL}},
    {"floor", VKML_EXPR_UNARY, 1, 0, {VKML_OP_FLOOR}},
    {"pow2", VKML_EXPR_UNARY, 1, 0, {VKML_OP_POWER_OF_TWO}},
    {"sqrt", VKML_EXPR_UNARY, 1, 0, {VKML_OP_SQRT}},
    {"cdiv", VKML_EXPR_CHAIN, 2, 0, {VKML_OP_DIVIDE_UP}},
    {"clog", VKML_EXPR_CHAIN, 2, 0, {VKML_OP_CEILING_LOG}},
    {"pow", VKML_EXPR_CHAIN, 2, 0, {VKML_OP_POWER}},
    {"clamp", VKML_EXPR_CHAIN, 3, 0, {VKML_OP_MAX, VKML_OP_MIN}},
    {"max", VKML_EXPR_CHAIN, 0, 0, {VKML_OP_MAX, VKML_OP_MAX}},
    {"min", VKML_EXPR_CHAIN, 0, 0, {VKML_OP_MIN, VKML_OP_MIN}},
    {"len", VKML_EXPR_LENGTH, .arity = 1},
    {"product", VKML_EXPR_PRODUCT, .arity = 1},
    {"varies", VKML_EXPR_VARIES, .arity = 1},
    {"caller_path", VKML_EXPR_CALLER_PATH, .arity = 1},
    {"has", VKML_EXPR_FEATURE, .arity = 1},
    {"dim", VKML_EXPR_DIM, 2, .views = 1},
    {"dtype", VKML_EXPR_DTYPE, 1, .views = 1},
    {"itemsize", VKML_EXPR_ITEM_SIZE, 1, .views = 1},
    {"offset", VKML_EXPR_OFFSET, 1, .views = 1},
    {"overlaps", VKML_EXPR_OVERLAPS, 2, .views = 2},
    {"rank", VKML_EXPR_RANK, 1, .views = 1},
    {"shape", VKML_EXPR_SHAPE, 1, .views = 1},
    {"size", VKML_EXPR_SIZE, 1, .views = 1},
    {"layers", VKML_EXPR_LAYERS, 1, .views = 1},
    {"widest", VKML_EXPR_WIDEST, 1, .views = 1},
    {"width", VKML_EXPR_WIDTH, 2, .views = 1},
    {"widths", VKML_EXPR_WIDTHS, 1, .views = 1},
};

static void parse_choice(parser *p, vkml_expr *expr);
static const vkml_view_expr *view_of(const parser *outer, const char *text);

static bool find_constant(const char *name, vkml_number *number)
{
    for (size_t i = 0; i < VKML_COUNT(constants); i++) {
        if (strcmp(name, constants[i].name) == 0) {
            *number = vkml_number_from_double(constants[i].value);
            return true;
        }
    }
    return false;
}

bool vkml_is_name(const char *text)
{
    return *text && !text[vkml_identifier_length(text)] && !find_constant(text, &(vkml_number){0});
}

vkml_symbol *vkml_intern(vkml_names *names, const char *name)
{
    vkml_symbol *symbol = vkml_map_make(names->arena, names->symbols, name, strlen(name),
                                        sizeof *symbol, names->escape->err);
    vkml_must(names->escape, symbol);
    symbol->name = name;
    return symbol;
}

static const vkml_symbol *mention(const parser *p, const char *name)
{
    const vkml_map *known = p->names->known;
    vkml_symbol *symbol = known ? vkml_map_get(known, name, strlen(name)) : NULL;
    if (!symbol) {
        symbol = vkml_intern(p->names, name);
        symbol->mentioned = true;
        symbol->steers |= p->names->steers;
    }
    return symbol;
}

/* ---- Tokens and nodes */

#define complain(p, ...)                                                                           \
    vkml_error_set((p)->names->escape->err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)
#define IN_SOURCE " in \"%.200s\""

static _Noreturn void refuse_here(const parser *p, const char *wanted)
{
    if (*p->at) {
        complain(p, "expected %s before '%.20s'" IN_SOURCE, wanted, p->at, p->source);
    } else {
        complain(p, "expected %s at the end" IN_SOURCE, wanted, p->source);
    }
    vkml_throw(p->names->escape);
}

static bool is_next(parser *p, const char *symbol)
{
    while (isspace((unsigned char)*p->at)) {
        p->at++;
    }
    return *p->at == *symbol && vkml_starts_with(p->at, symbol);
}

static bool take(parser *p, const char *symbol)
{
    return is_next(p, symbol) && vkml_skip_prefix(&p->at, symbol);
}

static void need(parser *p, char symbol)
{
    if (!take(p, (char[]){symbol, '\0'})) {
        refuse_here(p, (char[]){'\'', symbol, '\'', '\0'});
    }
}

static void *allocate(const parser *p, size_t size_bytes)
{
    vkml_escape *escape = p->names->escape;
    return vkml_must_have(escape, vkml_arena_alloc(p->names->arena, 1, size_bytes, escape->err));
}

static const char *take_text(parser *p, size_t length)
{
    p->at += length;
    return memcpy(allocate(p, length + 1), p->at - length, length);
}

static vkml_expr node(const parser *p, vkml_expr_kind kind)
{
    return (vkml_expr){kind, .depth = p->depth, .source = p->source, .json = p->json};
}

static vkml_expr *new_operand(const parser *p, vkml_expr *expr)
{
    vkml_escape *escape = p->names->escape;
    return vkml_must_have(escape, VKML_PUSH(p->names->arena, &expr->operands, escape->err));
}

/* Puts a node of this kind in the place of `expr`, which becomes its first operand. */
static void wrap(const parser *p, vkml_expr_kind kind, vkml_expr *expr)
{
    vkml_expr inner = *expr;
    *expr = node(p, kind);
    *new_operand(p, expr) = inner;
}

/* ---- Expressions */

/* Runs `parse` one level deeper. Every cycle of the grammar passes through here. */
static void descend(parser *p, void (*parse)(parser *, vkml_expr *), vkml_expr *expr)
{
    if (p->depth++ >= VKML_MAX_EXPRESSION_DEPTH) {
        complain(p, "nested more than %d deep" IN_SOURCE, VKML_MAX_EXPRESSION_DEPTH, p->source);
        vkml_throw(p->names->escape);
    }
    parse(p, expr);
    p->depth--;
}

static const char *parse_quoted(parser *p)
{
    const char *text = take_text(p, strcspn(p->at, "'"));
    need(p, '\'');
    return text;
}

/* A buffer or slice runs up to the comma or bracket that ends the argument. */
static const char *parse_subject(parser *p)
{
    if (take(p, "'")) {
        return parse_quoted(p);
    }
    size_t length = 0;
    for (long depth = 0; p->at[length] && (depth || !strchr(",)", p->at[length])); length++) {
        depth += (strchr("([{", p->at[length]) != NULL) - (strchr(")]}", p->at[length]) != NULL);
    }
    while (length && isspace((unsigned char)p->at[length - 1])) {
        length--;
    }
    return take_text(p, length);
}

static const struct function *find_function(const parser *p, const char *name)
{
    for (size_t i = 0; i < VKML_COUNT(functions); i++) {
        if (strcmp(name, functions[i].name) == 0) {
            return &functions[i];
        }
    }
    vkml_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < VKML_COUNT(functions); i++) {
        vkml_suggestion_offer(&suggestion, functions[i].name);
    }
    complain(p, "unknown function '%s'" IN_SOURCE, name, p->source);
    vkml_suggestion_append(&suggestion, p->names->escape->err);
    vkml_throw(p->names->escape);
}

static void parse_call(parser *p, const struct function *function, vkml_expr *expr)
{
    expr->kind = function->kind;
    expr->op = function->ops[0];
    size_t count = 0;
    do {
        if (function->kind == VKML_EXPR_FEATURE) {
            expr->text = parse_subject(p);
        } else if (count < function->views) {
            expr->views[count] = view_of(p, parse_subject(p));
        } else {
            vkml_expr *operand = new_operand(p, expr);
            parse_choice(p, operand);
            operand->joiner = function->ops[count > 1];
        }
        count++;
    } while (take(p, ","));
    need(p, ')');
    if (function->arity && count != function->arity) {
        complain(p, "%s takes %u argument%s, not %zu" IN_SOURCE, function->name, function->arity,
                 function->arity == 1 ? "" : "s", count, p->source);
        vkml_throw(p->names->escape);
    }
}

static void parse_name(parser *p, vkml_expr *expr)
{
    size_t length = vkml_identifier_length(p->at);
    if (p->at[length] == '.') {
        length += 1 + vkml_identifier_length(p->at + length + 1);
    }
    const char *name = take_text(p, length);
    if (take(p, "(")) {
        parse_call(p, find_function(p, name), expr);
    } else if (vkml_skip_prefix(&name, "device.")) {
        expr->kind = VKML_EXPR_PROPERTY;
        expr->text = name;
    } else if (!find_constant(name, &expr->number)) {
        expr->kind = VKML_EXPR_NAME;
        expr->symbol = mention(p, name);
    }
}

static void parse_atom(parser *p, vkml_expr *expr)
{
    *expr = node(p, VKML_EXPR_NUMBER);
    if (take(p, "(") || take(p, "${")) {
        char closer = p->at[-1] == '(' ? ')' : '}';
        parse_choice(p, expr);
        need(p, closer);
    } else if (take(p, "[")) {
        expr->kind = VKML_EXPR_LIST;
        for (bool more = !is_next(p, "]"); more; more = take(p, ",")) {
            parse_choice(p, new_operand(p, expr));
        }
        need(p, ']');
    } else if (take(p, "'")) {
        expr->kind = VKML_EXPR_TEXT;
        expr->text = parse_quoted(p);
    } else if (vkml_identifier_length(p->at)) {
        parse_name(p, expr);
    } else {
        size_t length = vkml_number_scan(p->at, &expr->number);
        if (!length) {
            refuse_here(p, "a value");
        }
        p->at += length;
    }
}

static void parse_unary(parser *p, vkml_expr *expr)
{
    if (take(p, "-") || take(p, "!") || take(p, "+")) {
        char sign = p->at[-1];
        *expr = node(p, VKML_EXPR_UNARY);
        expr->op = sign == '-' ? VKML_OP_NEGATE : sign == '!' ? VKML_OP_NOT : VKML_OP_PLUS;
        descend(p, parse_unary, new_operand(p, expr));
        return;
    }
    parse_atom(p, expr);
    if (is_next(p, "[")) {
        wrap(p, VKML_EXPR_INDEX, expr);
    }
    while (take(p, "[")) {
        parse_choice(p, new_operand(p, expr));
        need(p, ']');
    }
}

static const struct infix *take_infix(parser *p, int least_precedence)
{
    for (const struct infix *it = infixes; it < infixes + VKML_COUNT(infixes); it++) {
        if (is_next(p, it->symbol)) {
            return it->precedence >= least_precedence && take(p, it->symbol) ? it : NULL;
        }
    }
    return NULL;
}

/* A chain is a list, so that a long sum makes no deep tree. */
static void parse_chain(parser *p, int least_precedence, vkml_expr *expr)
{
    descend(p, parse_unary, expr);
    const struct infix *infix = take_infix(p, least_precedence);
    if (infix) {
        wrap(p, VKML_EXPR_CHAIN, expr);
    }
    for (; infix; infix = take_infix(p, least_precedence)) {
        vkml_expr *right = new_operand(p, expr);
        parse_chain(p, infix->precedence + 1, right);
        right->joiner = infix->op;
    }
}

static void parse_choice(parser *p, vkml_expr *expr)
{
    parse_chain(p, 1, expr);
    if (take(p, "?")) {
        wrap(p, VKML_EXPR_CHOICE, expr);
        descend(p, parse_choice, new_operand(p, expr));
        need(p, ':');
        descend(p, parse_choice, new_operand(p, expr));
    }
}

/* ---- Whole strings. Each of the three kinds has a function that fills in the parser's `result`.
 */

static void parse_expression(void *context)
{
    parser *p = context;
    parse_choice(p, p->result);
    if (*p->at) {
        refuse_here(p, "an operator");
    }
}

/* Text that is exactly one ${...} is that expression, and so keeps the type of its value. */
static void parse_template(void *context)
{
    parser *p = context;
    vkml_expr *expr = p->result;
    *expr = node(p, strstr(p->at, "${") ? VKML_EXPR_TEMPLATE : VKML_EXPR_TEXT);
    expr->text = p->source;
    while (expr->kind == VKML_EXPR_TEMPLATE && *p->at) {
        const char *dollar = strstr(p->at, "${");
        vkml_expr *part = new_operand(p, expr);
        if (dollar == p->at) {
            parse_atom(p, part);
        } else {
            *part = node(p, VKML_EXPR_TEXT);
            part->text = take_text(p, dollar ? (size_t)(dollar - p->at) : strlen(p->at));
        }
    }
    if (expr->operands.count == 1) {
        *expr = expr->operands.items[0];
    }
}

/* Parses another string, at the place and depth of `outer`. Returns its mistake, or NULL. */
static const char *attempt(const parser *outer, const char *text, void (*parse)(void *),
                           void *result)
{
    parser p = {outer->names, text, text, outer->json, outer->depth, result};
    if (vkml_catch(p.names->escape, parse, &p)) {
        return NULL;
    }
    const char *message = p.names->escape->err->message;
    return memcpy(allocate(&p, strlen(message) + 1), message, strlen(message) + 1);
}

static vkml_expr expr_of(const parser *outer, const char *text, void (*parse)(void *))
{
    vkml_expr expr, wrong = {VKML_EXPR_MISTAKE, .source = text, .json = outer->json};
    wrong.text = attempt(outer, text, parse, &expr);
    return wrong.text ? wrong : expr;
}

static const vkml_expr *parse_bound(parser *p)
{
    if (is_next(p, ":") || is_next(p, "]") || is_next(p, ",")) {
        return NULL;
    }
    vkml_expr *bound = allocate(p, sizeof *bound);
    parse_choice(p, bound);
    return bound;
}

static void parse_subscripts(parser *p, vkml_view_expr *view)
{
    vkml_escape *escape = p->names->escape;
    for (bool opens = true; *p->at; opens = p->at[-1] == ']') {
        if (opens && !vkml_skip_prefix(&p->at, "[")) {
            complain(p, "unexpected '%s' after the slice", p->at);
            vkml_throw(p->names->escape);
        }
        vkml_subscript it = {parse_bound(p), .opens = opens};
        it.is_range = take(p, ":");
        it.end = it.is_range ? parse_bound(p) : NULL;
        if ((!it.begin && !it.is_range) || !(take(p, "]") || (take(p, ",") && *p->at))) {
            complain(p,
                     "a slice reads name[begin:end] or name[index], with commas between "
                     "axes and no step, not \"%s\"",
                     p->source);
            vkml_throw(p->names->escape);
        }
        vkml_must(escape, VKML_APPEND(p->names->arena, &view->subscripts, it, escape->err));
    }
}

static void parse_view(void *context)
{
    parser *p = context;
    vkml_view_expr *view = p->result;
    *view = (vkml_view_expr){.text = p->source, .json = p->json};
    const char *dollar = strstr(p->at, "${"), *bracket = p->at + strcspn(p->at, "[");
    if (dollar) {
        vkml_expr *spelling = allocate(p, sizeof *spelling);
        *spelling = expr_of(p, p->source, parse_template);
        view->spelling = spelling;
        p->names->has_spelled_views |= dollar < bracket;
    }
    /* Inside an expression it is read one way only, or each level would double the work. */
    if (!dollar || (dollar > bracket && !p->depth)) {
        view->symbol = mention(p, take_text(p, (size_t)(bracket - p->at)));
        parse_subscripts(p, view);
    }
}

static const vkml_view_expr *view_of(const parser *outer, const char *text)
{
    vkml_view_expr *view = allocate(outer, sizeof *view);
    view->mistake = attempt(outer, text, parse_view, view);
    return view;
}

vkml_expr vkml_parse_expression(vkml_names *names, const char *text, const vkml_json *json)
{
    return expr_of(&(parser){names, .json = json}, text, parse_expression);
}

vkml_expr vkml_parse_template(vkml_names *names, const char *text, const vkml_json *json)
{
    return expr_of(&(parser){names, .json = json}, text, parse_template);
}

const vkml_view_expr *vkml_parse_view(vkml_names *names, const char *text, const vkml_json *json)
{
    return view_of(&(parser){names, .json = json}, text);
}

vkml_expr vkml_parse_typed(vkml_names *names, const char *text)
{
    vkml_expr expr = {VKML_EXPR_NUMBER, .source = text};
    bool negative = text[0] == '-';
    if (find_constant(text + negative, &expr.number)) {
        expr.number.real = negative ? -expr.number.real : expr.number.real;
        return expr;
    }
    size_t length = vkml_number_scan(text, &expr.number);
    if (length && !text[length]) {
        return expr;
    }
    expr = text[0] == '[' ? vkml_parse_expression(names, text, NULL) : expr;
    return expr.kind == VKML_EXPR_LIST ? expr : vkml_parse_template(names, text, NULL);
}
