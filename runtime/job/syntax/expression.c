#include "runtime/job/syntax/expression.h"

#include <math.h>
#include <string.h>

typedef struct {
    vkml_names *names;
    const char *source, *at;
    const vkml_json *json;
    unsigned depth;
    vkml_error *err; /* VKML_ERR_INPUT for wrong syntax */
} parser;

static const char blanks[] = " \t\n\v\f\r";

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
    unsigned views, operands; /* a chain with no count of operands takes any */
    vkml_operator ops[2];     /* of the second operand or the only one, and of any after it */
} functions[] = {
    {"abs", VKML_EXPR_UNARY, 0, 1, {VKML_OP_ABS}},
    {"ceil", VKML_EXPR_UNARY, 0, 1, {VKML_OP_CEIL}},
    {"floor", VKML_EXPR_UNARY, 0, 1, {VKML_OP_FLOOR}},
    {"pow2", VKML_EXPR_UNARY, 0, 1, {VKML_OP_POWER_OF_TWO}},
    {"sqrt", VKML_EXPR_UNARY, 0, 1, {VKML_OP_SQRT}},
    {"cdiv", VKML_EXPR_CHAIN, 0, 2, {VKML_OP_DIVIDE_UP}},
    {"clog", VKML_EXPR_CHAIN, 0, 2, {VKML_OP_CEILING_LOG}},
    {"pow", VKML_EXPR_CHAIN, 0, 2, {VKML_OP_POWER}},
    {"clamp", VKML_EXPR_CHAIN, 0, 3, {VKML_OP_MAX, VKML_OP_MIN}},
    {"max", VKML_EXPR_CHAIN, 0, 0, {VKML_OP_MAX, VKML_OP_MAX}},
    {"min", VKML_EXPR_CHAIN, 0, 0, {VKML_OP_MIN, VKML_OP_MIN}},
    {"len", VKML_EXPR_LENGTH, .operands = 1},
    {"product", VKML_EXPR_PRODUCT, .operands = 1},
    {"varies", VKML_EXPR_VARIES, .operands = 1},
    {"caller_path", VKML_EXPR_CALLER_PATH, .operands = 1},
    {"has", VKML_EXPR_FEATURE, .views = 1},
    {"dim", VKML_EXPR_DIM, .views = 1, .operands = 1},
    {"dtype", VKML_EXPR_DTYPE, .views = 1},
    {"itemsize", VKML_EXPR_ITEM_SIZE, .views = 1},
    {"offset", VKML_EXPR_OFFSET, .views = 1},
    {"overlaps", VKML_EXPR_OVERLAPS, .views = 2},
    {"rank", VKML_EXPR_RANK, .views = 1},
    {"shape", VKML_EXPR_SHAPE, .views = 1},
    {"size", VKML_EXPR_SIZE, .views = 1},
    {"layers", VKML_EXPR_LAYERS, .views = 1},
    {"widest", VKML_EXPR_WIDEST, .views = 1},
    {"width", VKML_EXPR_WIDTH, .views = 1, .operands = 1},
    {"widths", VKML_EXPR_WIDTHS, .views = 1},
};

static bool parse_choice(parser *p, vkml_expr *expr);
static const vkml_view_expr *parse_view(const parser *outer, const char *text);

size_t vkml_name_length(const char *text)
{
    static const char characters[] =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return *text >= '0' && *text <= '9' ? 0 : strspn(text, characters);
}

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
    return *text && !text[vkml_name_length(text)] && !find_constant(text, &(vkml_number){0});
}

vkml_symbol *vkml_intern(vkml_names *names, const char *name, vkml_error *err)
{
    vkml_symbol *symbol =
        vkml_map_make(names->arena, names->symbols, name, strlen(name), sizeof *symbol, err);
    if (symbol) {
        symbol->name = name;
    }
    return symbol;
}

static const vkml_symbol *mention(const parser *p, const char *name)
{
    const vkml_map *known = p->names->known;
    const vkml_symbol *found = known ? vkml_map_get(known, name, strlen(name)) : NULL;
    vkml_symbol *own = found ? NULL : vkml_intern(p->names, name, p->err);
    if (own) {
        own->mentioned = true;
        own->steers |= p->names->steers;
    }
    return found ? found : own;
}

#define refuse(p, ...)                                                                             \
    (vkml_error_set((p)->err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__),                          \
     vkml_error_append((p)->err, " in \"%.200s\"", (p)->source), false)

static bool is_next(parser *p, const char *symbol)
{
    p->at += strspn(p->at, blanks);
    return *p->at == *symbol && vkml_starts_with(p->at, symbol);
}

static bool take(parser *p, const char *symbol)
{
    bool found = is_next(p, symbol);
    p->at += found ? strlen(symbol) : 0;
    return found;
}

static bool refuse_here(const parser *p, const char *wanted)
{
    return *p->at ? refuse(p, "expected %s before '%.20s'", wanted, p->at)
                  : refuse(p, "expected %s at the end", wanted);
}

static bool need(parser *p, char symbol)
{
    return take(p, (char[]){symbol, '\0'}) || refuse_here(p, (char[]){'\'', symbol, '\'', '\0'});
}

static const char *take_text(parser *p, size_t length)
{
    p->at += length;
    return vkml_arena_copy(p->names->arena, p->at - length, length, p->err);
}

static vkml_expr node(const parser *p, vkml_expr_kind kind)
{
    return (vkml_expr){kind, .depth = p->depth, .source = p->source, .json = p->json};
}

static bool add_operand(const parser *p, vkml_expr *expr, vkml_expr operand)
{
    return VKML_APPEND(p->names->arena, &expr->operands, operand, p->err);
}

/* Puts a node of this kind in the place of `expr`, which becomes its first operand. */
static bool wrap(const parser *p, vkml_expr_kind kind, vkml_expr *expr)
{
    vkml_expr inner = *expr;
    *expr = node(p, kind);
    return add_operand(p, expr, inner);
}

typedef bool parse_fn(parser *p, vkml_expr *expr);

/* Runs `parse` one level deeper. Every cycle of the grammar passes through here. */
static bool descend(parser *p, parse_fn *parse, vkml_expr *expr)
{
    if (p->depth >= VKML_MAX_EXPRESSION_DEPTH) {
        return refuse(p, "nested more than %d deep", VKML_MAX_EXPRESSION_DEPTH);
    }
    p->depth++;
    bool parsed = parse(p, expr);
    p->depth--;
    return parsed;
}

static bool parse_operand(parser *p, vkml_expr *expr)
{
    vkml_expr operand;
    return parse_choice(p, &operand) && add_operand(p, expr, operand);
}

static bool parse_operands(parser *p, vkml_expr *expr)
{
    bool parsed = parse_operand(p, expr);
    while (parsed && take(p, ",")) {
        parsed = parse_operand(p, expr);
    }
    return parsed;
}

static const char *parse_quoted(parser *p)
{
    const char *text = take_text(p, strcspn(p->at, "'"));
    return text && need(p, '\'') ? text : NULL;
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
    while (length && strchr(blanks, p->at[length - 1])) {
        length--;
    }
    return take_text(p, length);
}

static bool parse_question(parser *p, const struct function *function, vkml_expr *expr)
{
    for (unsigned i = 0; i < function->views; i++) {
        const char *subject = !i || need(p, ',') ? parse_subject(p) : NULL;
        if (subject && function->kind == VKML_EXPR_FEATURE) {
            expr->text = subject;
        } else if (!subject || !(expr->views[i] = parse_view(p, subject))) {
            return false;
        }
    }
    return !function->operands || (need(p, ',') && parse_operand(p, expr));
}

static bool parse_arguments(parser *p, const struct function *function, vkml_expr *expr)
{
    expr->op = function->ops[0];
    if (!parse_operands(p, expr)) {
        return false;
    }
    for (size_t i = 1; i < expr->operands.count; i++) {
        expr->operands.items[i].joiner = function->ops[i > 1];
    }
    return !function->operands || expr->operands.count == function->operands ||
           refuse(p, "%s takes %u arguments, not %zu", function->name, function->operands,
                  expr->operands.count);
}

static bool parse_call(parser *p, const char *name, vkml_expr *expr)
{
    for (const struct function *it = functions; it < functions + VKML_COUNT(functions); it++) {
        if (strcmp(name, it->name) == 0) {
            *expr = node(p, it->kind);
            return (it->views ? parse_question : parse_arguments)(p, it, expr) && need(p, ')');
        }
    }
    vkml_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < VKML_COUNT(functions); i++) {
        vkml_suggestion_offer(&suggestion, functions[i].name);
    }
    (void)refuse(p, "unknown function '%s'", name);
    vkml_suggestion_append(&suggestion, p->err);
    return false;
}

static bool parse_name(parser *p, size_t length, vkml_expr *expr)
{
    static const char device[] = "device.";
    if (p->at[length] == '.') {
        length += 1 + vkml_name_length(p->at + length + 1);
    }
    const char *name = take_text(p, length);
    if (!name || take(p, "(")) {
        return name && parse_call(p, name, expr);
    }
    if (find_constant(name, &expr->number)) {
        return true;
    }
    if (vkml_starts_with(name, device)) {
        expr->kind = VKML_EXPR_PROPERTY;
        expr->text = name + strlen(device);
        return true;
    }
    expr->kind = VKML_EXPR_NAME;
    expr->symbol = mention(p, name);
    return expr->symbol != NULL;
}

static bool parse_atom(parser *p, vkml_expr *expr)
{
    *expr = node(p, VKML_EXPR_NUMBER);
    if (take(p, "(")) {
        return parse_choice(p, expr) && need(p, ')');
    }
    if (take(p, "${")) {
        return parse_choice(p, expr) && need(p, '}');
    }
    if (take(p, "[")) {
        expr->kind = VKML_EXPR_LIST;
        return take(p, "]") || (parse_operands(p, expr) && need(p, ']'));
    }
    if (take(p, "'")) {
        expr->kind = VKML_EXPR_TEXT;
        expr->text = parse_quoted(p);
        return expr->text != NULL;
    }
    size_t length = vkml_name_length(p->at);
    if (length) {
        return parse_name(p, length, expr);
    }
    length = vkml_number_scan(p->at, &expr->number);
    p->at += length;
    return length || refuse_here(p, "a value");
}

static bool parse_indexed(parser *p, vkml_expr *expr)
{
    bool parsed = parse_atom(p, expr) && (!is_next(p, "[") || wrap(p, VKML_EXPR_INDEX, expr));
    while (parsed && take(p, "[")) {
        parsed = parse_operand(p, expr) && need(p, ']');
    }
    return parsed;
}

static bool parse_unary(parser *p, vkml_expr *expr)
{
    bool negates = take(p, "-"), denies = !negates && take(p, "!");
    if (!negates && !denies && !take(p, "+")) {
        return parse_indexed(p, expr);
    }
    bool parsed = descend(p, parse_unary, expr) && wrap(p, VKML_EXPR_UNARY, expr);
    expr->op = negates ? VKML_OP_NEGATE : denies ? VKML_OP_NOT : VKML_OP_PLUS;
    return parsed;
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
static bool parse_chain(parser *p, int least_precedence, vkml_expr *expr)
{
    if (!descend(p, parse_unary, expr)) {
        return false;
    }
    const struct infix *infix = take_infix(p, least_precedence);
    if (infix && !wrap(p, VKML_EXPR_CHAIN, expr)) {
        return false;
    }
    for (vkml_expr right; infix; infix = take_infix(p, least_precedence)) {
        if (!parse_chain(p, infix->precedence + 1, &right)) {
            return false;
        }
        right.joiner = infix->op;
        if (!add_operand(p, expr, right)) {
            return false;
        }
    }
    return true;
}

static bool parse_choice(parser *p, vkml_expr *expr)
{
    return parse_chain(p, 1, expr) &&
           (!take(p, "?") || (wrap(p, VKML_EXPR_CHOICE, expr) && descend(p, parse_operand, expr) &&
                              need(p, ':') && descend(p, parse_operand, expr)));
}

static bool parse_whole(parser *p, vkml_expr *expr)
{
    return parse_choice(p, expr) && (!*p->at || refuse_here(p, "an operator"));
}

static bool add_text(parser *p, size_t length, vkml_expr *template)
{
    vkml_expr part = node(p, VKML_EXPR_TEXT);
    return !length || ((part.text = take_text(p, length)) && add_operand(p, template, part));
}

/* Text that is exactly one ${...} is that expression, and so keeps the type of its value. */
static bool parse_template(parser *p, vkml_expr *expr)
{
    *expr = node(p, strstr(p->at, "${") ? VKML_EXPR_TEMPLATE : VKML_EXPR_TEXT);
    expr->text = p->source;
    for (const char *start = NULL; (start = strstr(p->at, "${"));) {
        vkml_expr part;
        if (!add_text(p, (size_t)(start - p->at), expr) || !parse_atom(p, &part)) {
            return false;
        }
        if (start == p->source && !*p->at) {
            *expr = part;
            return true;
        }
        if (!add_operand(p, expr, part)) {
            return false;
        }
    }
    return expr->kind == VKML_EXPR_TEXT || add_text(p, strlen(p->at), expr);
}

/* For a parser that has failed: its message, unless memory ran out. */
static const char *keep_mistake(const parser *p)
{
    const char *message = p->err->message;
    return p->err->status == VKML_ERR_INPUT
               ? vkml_arena_copy(p->names->arena, message, strlen(message), p->err)
               : NULL;
}

static bool parse_string(parser p, parse_fn *parse, vkml_expr *expr)
{
    if (parse(&p, expr)) {
        return true;
    }
    *expr = node(&p, VKML_EXPR_MISTAKE);
    expr->text = keep_mistake(&p);
    return expr->text != NULL;
}

bool vkml_parse_expression(vkml_names *names, const char *text, const vkml_json *json,
                           vkml_expr *expr, vkml_error *err)
{
    return parse_string((parser){names, text, text, json, 0, err}, parse_whole, expr);
}

bool vkml_parse_template(vkml_names *names, const char *text, const vkml_json *json,
                         vkml_expr *expr, vkml_error *err)
{
    return parse_string((parser){names, text, text, json, 0, err}, parse_template, expr);
}

bool vkml_parse_typed(vkml_names *names, const char *text, vkml_expr *expr, vkml_error *err)
{
    *expr = (vkml_expr){VKML_EXPR_NUMBER, .source = text};
    bool negative = text[0] == '-';
    if (find_constant(text + negative, &expr->number)) {
        expr->number.real = negative ? -expr->number.real : expr->number.real;
        return true;
    }
    size_t length = vkml_number_scan(text, &expr->number);
    if (length && !text[length]) {
        return true;
    }
    if (text[0] == '[' && !vkml_parse_expression(names, text, NULL, expr, err)) {
        return false;
    }
    return expr->kind == VKML_EXPR_LIST || vkml_parse_template(names, text, NULL, expr, err);
}

static bool parse_bound(parser *p, const vkml_expr **bound)
{
    if (is_next(p, ":") || is_next(p, "]") || is_next(p, ",")) {
        return true;
    }
    vkml_expr *made = VKML_NEW(p->names->arena, vkml_expr, 1, p->err);
    *bound = made;
    return made && parse_choice(p, made);
}

static bool parse_subscripts(parser *p, vkml_view_expr *view)
{
    for (bool opens = true; *p->at; opens = p->at[-1] == ']') {
        vkml_subscript it = {.opens = opens};
        if (opens && *p->at != '[') {
            return vkml_fail(p->err, VKML_ERR_INPUT, VKML_NOWHERE,
                             "unexpected '%s' after the slice", p->at);
        }
        p->at += opens;
        if (!parse_bound(p, &it.begin) ||
            ((it.is_range = take(p, ":")) && !parse_bound(p, &it.end))) {
            return false;
        }
        if ((!it.begin && !it.is_range) || !(take(p, "]") || (take(p, ",") && *p->at))) {
            return vkml_fail(p->err, VKML_ERR_INPUT, VKML_NOWHERE,
                             "a slice reads name[begin:end] or name[index], with commas between "
                             "axes and no step, not \"%s\"",
                             view->text);
        }
        if (!VKML_APPEND(p->names->arena, &view->subscripts, it, p->err)) {
            return false;
        }
    }
    return true;
}

static const vkml_view_expr *parse_view(const parser *outer, const char *text)
{
    parser p = {outer->names, text, text, outer->json, outer->depth, outer->err};
    vkml_view_expr *view = VKML_NEW(p.names->arena, vkml_view_expr, 1, p.err);
    if (!view) {
        return NULL;
    }
    *view = (vkml_view_expr){.text = text, .json = p.json};
    const char *dollar = strstr(text, "${"), *bracket = text + strcspn(text, "[");
    if (dollar) {
        vkml_expr *spelling = VKML_NEW(p.names->arena, vkml_expr, 1, p.err);
        if (!spelling || !parse_string(p, parse_template, spelling)) {
            return NULL;
        }
        view->spelling = spelling;
        p.names->has_spelled_views |= dollar < bracket;
    }
    /* Inside an expression it is read one way only, or each level would double the work. */
    if (dollar && (dollar < bracket || p.depth)) {
        return view;
    }
    const char *name = *bracket ? take_text(&p, (size_t)(bracket - text)) : text;
    p.at = bracket;
    view->symbol = name ? mention(&p, name) : NULL;
    return view->symbol && (parse_subscripts(&p, view) || (view->mistake = keep_mistake(&p)))
               ? view
               : NULL;
}

const vkml_view_expr *vkml_parse_view(vkml_names *names, const char *text, const vkml_json *json,
                                      vkml_error *err)
{
    return parse_view(&(parser){.names = names, .json = json, .err = err}, text);
}
