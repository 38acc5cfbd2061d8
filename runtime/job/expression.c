#include "runtime/job/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/job/arithmetic.h"
#include "runtime/job/functions.h"

typedef struct {
    const vkml_environment *environment;
    const char *source, *at;
    bool skipping; /* in a branch that is not taken, which is read but asks and computes nothing */
    vkml_error *err;
} parser;

static const struct {
    const char *name;
    double value;
} constants[] = {{"inf", INFINITY}, {"nan", NAN}, {"true", 1}, {"false", 0}};

static const struct {
    const char *name;
    vkml_question question;
} questions[] = {
    {"has", VKML_ASK_FEATURE},   {"dim", VKML_ASK_DIM},           {"dtype", VKML_ASK_DTYPE},
    {"offset", VKML_ASK_OFFSET}, {"overlaps", VKML_ASK_OVERLAPS}, {"rank", VKML_ASK_RANK},
    {"size", VKML_ASK_SIZE},     {"layers", VKML_ASK_LAYERS},     {"widest", VKML_ASK_WIDEST},
    {"width", VKML_ASK_WIDTH},   {"widths", VKML_ASK_WIDTHS},
};

static bool parse_choice(parser *p, vkml_value *value);

static void quote_source(const parser *p)
{
    vkml_error_append(p->err, " in \"%.200s\"", p->source);
}

#define refuse(p, ...)                                                                             \
    (vkml_error_set((p)->err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__), quote_source(p), false)

static void skip_blanks(parser *p)
{
    while (isspace((unsigned char)*p->at)) {
        p->at++;
    }
}

static bool take(parser *p, const char *symbol)
{
    skip_blanks(p);
    bool found = *p->at == *symbol && vkml_starts_with(p->at, symbol);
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

static bool need_number(const parser *p, const vkml_value *value)
{
    return p->skipping || !value->text ||
           refuse(p, "the text '%.60s' stands where a number is wanted", value->text);
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length]))) {
        length++;
    }
    return length;
}

static const char *take_text(parser *p, size_t length)
{
    p->at += length;
    return vkml_arena_copy(p->environment->arena, p->at - length, length, p->err);
}

static bool ask(const parser *p, vkml_question question, const char *subject, vkml_value *value)
{
    const vkml_environment *environment = p->environment;
    return (p->skipping && !environment->dry) ||
           environment->ask(environment->context, question, subject, value, p->err);
}

static bool apply(const parser *p, const vkml_function *function, vkml_value *a, vkml_value b)
{
    if (p->skipping) {
        return true;
    }
    if (a->text && b.text && strchr("=!", function->name[0])) {
        *a = (vkml_value){.number = vkml_number_from_int(strcmp(a->text, b.text))};
        b = (vkml_value){.number = vkml_number_from_int(0)};
    }
    if (!need_number(p, a) || !need_number(p, &b)) {
        return false;
    }
    const char *problem = function->apply(a->number, b.number, &a->number);
    return !problem || refuse(p, "%s", problem);
}

static bool parse_quoted(parser *p, vkml_value *value)
{
    size_t length = strcspn(p->at, "'");
    value->text = take_text(p, length);
    return value->text && need(p, '\'');
}

/* A buffer or slice runs up to the comma or bracket that ends the argument. */
static bool parse_subject(parser *p, vkml_value *subject)
{
    if (take(p, "'")) {
        return parse_quoted(p, subject);
    }
    size_t length = 0;
    for (long depth = 0; p->at[length] && (depth || !strchr(",)", p->at[length])); length++) {
        depth += (strchr("([{", p->at[length]) != NULL) - (strchr(")]}", p->at[length]) != NULL);
    }
    while (length && isspace((unsigned char)p->at[length - 1])) {
        length--;
    }
    subject->text = take_text(p, length);
    return subject->text != NULL;
}

static bool parse_question(parser *p, vkml_question question, vkml_value *value)
{
    vkml_value subject = {0};
    if (!parse_subject(p, &subject)) {
        return false;
    }
    if ((question == VKML_ASK_DIM || question == VKML_ASK_WIDTH) &&
        !(need(p, ',') && parse_choice(p, value) && need_number(p, value))) {
        return false;
    }
    if (question == VKML_ASK_OVERLAPS && !(need(p, ',') && parse_subject(p, value))) {
        return false;
    }
    return need(p, ')') && ask(p, question, subject.text, value);
}

static bool parse_operands(parser *p, const vkml_function *function, vkml_value *value)
{
    int count = 1;
    if (!parse_choice(p, value) || !need_number(p, value)) {
        return false;
    }
    for (; take(p, ","); count++) {
        vkml_value next = {0};
        if (!parse_choice(p, &next) || !apply(p, function, value, next)) {
            return false;
        }
    }
    if (function->operands && count != function->operands) {
        return refuse(p, "%s takes %d arguments, not %d", function->name, function->operands,
                      count);
    }
    return need(p, ')') && (function->operands != 1 || apply(p, function, value, *value));
}

static bool parse_call(parser *p, const char *name, vkml_value *value)
{
    for (const vkml_function *function = vkml_functions; function->name; function++) {
        if (strcmp(name, function->name) == 0) {
            return parse_operands(p, function, value);
        }
    }
    vkml_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < VKML_COUNT(questions); i++) {
        if (strcmp(name, questions[i].name) == 0) {
            return parse_question(p, questions[i].question, value);
        }
    }
    for (size_t i = 0; i < VKML_COUNT(questions); i++) {
        vkml_suggestion_offer(&suggestion, questions[i].name);
    }
    for (const vkml_function *function = vkml_functions; function->name; function++) {
        if (!function->precedence) {
            vkml_suggestion_offer(&suggestion, function->name);
        }
    }
    (void)refuse(p, "unknown function '%s'", name);
    vkml_suggestion_append(&suggestion, p->err);
    return false;
}

static bool find_constant(const char *name, vkml_value *value)
{
    for (size_t i = 0; i < VKML_COUNT(constants); i++) {
        if (strcmp(name, constants[i].name) == 0) {
            *value = (vkml_value){.number = vkml_number_from_double(constants[i].value)};
            return true;
        }
    }
    return false;
}

static bool parse_name(parser *p, size_t length, vkml_value *value)
{
    if (p->at[length] == '.') {
        length += 1 + name_length(p->at + length + 1);
    }
    const char *name = take_text(p, length);
    if (!name) {
        return false;
    }
    if (take(p, "(")) {
        return parse_call(p, name, value);
    }
    return find_constant(name, value) || ask(p, VKML_ASK_NAME, name, value);
}

static bool parse_atom(parser *p, vkml_value *value)
{
    if (take(p, "(")) {
        return parse_choice(p, value) && need(p, ')');
    }
    if (take(p, "${")) {
        return parse_choice(p, value) && need(p, '}');
    }
    if (take(p, "'")) {
        return parse_quoted(p, value);
    }
    size_t length = name_length(p->at);
    if (length) {
        return parse_name(p, length, value);
    }
    length = vkml_number_scan(p->at, &value->number);
    p->at += length;
    return length || refuse_here(p, "a value");
}

/* Runs `parse` one level deeper. Every cycle of the grammar passes through here. */
static bool descend(parser *p, bool (*parse)(parser *, vkml_value *), vkml_value *value)
{
    unsigned *depth = p->environment->depth;
    if (*depth >= VKML_MAX_EXPRESSION_DEPTH) {
        return refuse(p, "nested more than %d deep", VKML_MAX_EXPRESSION_DEPTH);
    }
    *value = (vkml_value){0};
    ++*depth;
    bool parsed = parse(p, value);
    --*depth;
    return parsed;
}

static bool parse_unary(parser *p, vkml_value *value)
{
    skip_blanks(p);
    char sign = *p->at;
    if (sign != '-' && sign != '+' && sign != '!') {
        return parse_atom(p, value);
    }
    p->at++;
    if (!descend(p, parse_unary, value) || !need_number(p, value)) {
        return false;
    }
    if (sign == '-') {
        value->number = vkml_number_negate(value->number);
    } else if (sign == '!') {
        value->number = vkml_number_from_int(value->number.real == 0);
    }
    return true;
}

static const vkml_function *peek_operator(parser *p)
{
    skip_blanks(p);
    for (const vkml_function *function = vkml_functions; function->precedence; function++) {
        if (*p->at == function->name[0] && vkml_starts_with(p->at, function->name)) {
            return function;
        }
    }
    return NULL;
}

static bool decides_alone(const vkml_function *function, const vkml_value *left)
{
    return !left->text && function->name[0] == (left->number.real != 0 ? '|' : '&');
}

static bool parse_binary(parser *p, int least_precedence, vkml_value *value)
{
    if (!descend(p, parse_unary, value)) {
        return false;
    }
    for (;;) {
        const vkml_function *function = peek_operator(p);
        if (!function || function->precedence < least_precedence) {
            return true;
        }
        p->at += strlen(function->name);
        bool was_skipping = p->skipping, decided = decides_alone(function, value);
        vkml_value right = {0};
        p->skipping |= decided;
        bool parsed = parse_binary(p, function->precedence + 1, &right);
        p->skipping = was_skipping;
        if (!parsed || !apply(p, function, value, decided ? *value : right)) {
            return false;
        }
    }
}

static bool parse_branch(parser *p, bool taken, vkml_value *value)
{
    bool was_skipping = p->skipping;
    vkml_value unused;
    p->skipping |= !taken;
    bool parsed = descend(p, parse_choice, taken ? value : &unused);
    p->skipping = was_skipping;
    return parsed;
}

static bool parse_choice(parser *p, vkml_value *value)
{
    if (!parse_binary(p, 1, value)) {
        return false;
    }
    if (!take(p, "?")) {
        return true;
    }
    bool holds = value->number.real != 0;
    return need_number(p, value) && parse_branch(p, holds, value) && need(p, ':') &&
           parse_branch(p, !holds, value);
}

static parser begin(const vkml_environment *environment, const char *source, vkml_error *err)
{
    return (parser){environment, source, source, environment->dry, err};
}

bool vkml_evaluate(const vkml_environment *environment, const char *source, vkml_value *value,
                   vkml_error *err)
{
    parser p = begin(environment, source, err);
    return parse_choice(&p, value) && (!*p.at || refuse_here(&p, "an operator"));
}

bool vkml_evaluate_start(const vkml_environment *environment, const char **source,
                         vkml_value *value, vkml_error *err)
{
    parser p = begin(environment, *source, err);
    bool parsed = parse_choice(&p, value);
    *source = p.at;
    return parsed;
}

bool vkml_interpolate(const vkml_environment *environment, const char *source, vkml_value *value,
                      vkml_error *err)
{
    parser p = begin(environment, source, err);
    vkml_text text = {.arena = environment->arena};
    for (const char *start = NULL; (start = strstr(p.at, "${"));) {
        vkml_text_append(&text, p.at, (size_t)(start - p.at));
        p.at = start;
        if (!parse_atom(&p, value)) {
            return false;
        }
        if (start == source && !*p.at) {
            return true;
        }
        const char *part = vkml_value_text(environment->arena, *value, err);
        if (!part) {
            return false;
        }
        vkml_text_append(&text, part, strlen(part));
        if (text.length > VKML_MAX_INTERPOLATED_BYTES) {
            return refuse(&p, "the text grows past the limit of %d bytes",
                          VKML_MAX_INTERPOLATED_BYTES);
        }
    }
    *value = (vkml_value){.text = source};
    if (p.at != source) {
        vkml_text_append(&text, p.at, strlen(p.at));
        value->text = vkml_text_finish(&text, err);
    }
    return value->text != NULL;
}

const char *vkml_value_text(vkml_arena *arena, vkml_value value, vkml_error *err)
{
    if (value.text) {
        return value.text;
    }
    vkml_digits digits = vkml_number_format(value.number);
    return vkml_arena_copy(arena, digits.text, strlen(digits.text), err);
}

vkml_value vkml_value_read(const char *text)
{
    vkml_value value = {0};
    bool negative = text[0] == '-';
    if (find_constant(text + negative, &value)) {
        value.number = negative ? vkml_number_negate(value.number) : value.number;
        return value;
    }
    size_t length = vkml_number_scan(text, &value.number);
    return length && !text[length] ? value : (vkml_value){.text = text};
}

bool vkml_next_name(const char **text, const char **name, size_t *length)
{
    while (**text && !name_length(*text)) {
        ++*text;
    }
    *name = *text;
    *length = name_length(*text);
    *text += *length;
    return *length != 0;
}

bool vkml_is_name(const char *text)
{
    vkml_value unused;
    return *text && !text[name_length(text)] && !find_constant(text, &unused);
}
