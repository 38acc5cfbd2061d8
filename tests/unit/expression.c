#include "tests/unit/check.h"
#include "tests/unit/evaluate.h"

typedef struct {
    const char *source, *result; /* text is in quotes; "!..." is part of an error's message */
} example;

static const example expressions[] = {
    {"1 + 2 * 3 - 4", "3"},
    {"(1 + 2) * -3", "-9"},
    {"10 - 3 - 2", "5"},
    {"7 / 2", "3.5"},
    {"-7 % 3", "2"},
    {"7 % -3", "-2"},
    {"5.5 % 2", "1.5"},
    {"0x10 + 1e2", "116"},
    {"9007199254740993 + 2", "9007199254740995"},
    {"18446744073709551615 - 1", "18446744073709551614"},
    {"18446744073709551614 / 2", "9223372036854775807"},
    {"9007199254740993 > 9007199254740992", "1"},
    {"pow(3, 39)", "4052555153018976267"},
    {"pow(2, -2) + pow(4, 0.5)", "2.25"},
    {"cdiv(n, 3) * 100 + cdiv(9, 3) * 10 + cdiv(-7, 2)", "427"},
    {"clog(1, 2) + clog(125, 5) * 10 + clog(126, 5) * 100", "430"},
    {"floor(-2.5) * 10 + ceil(2.1)", "-27"},
    {"min(3, n, 2) + max(1, n) + sqrt(16) + abs(-100)", "116"},
    {"max(1, nan)", "nan"},
    {"-inf", "-inf"},
    {"nan == nan || nan < 1 || nan >= 1", "0"},
    {"1 < 2 == 2 <= 2 && !0 && true", "1"},
    {"0 || 1 && 0", "0"},
    {"0 ? 1 : n > 5 ? 2 : 3", "2"},
    {"0 && missing / 0 || 1 || missing", "1"},
    {"1 ? T : missing(", "!unknown function 'missing'"},
    {"T == 'half' ? 'yes' : 1 / 0", "'yes'"},
    {"T != 'half'", "0"},
    {"${n} * 2", "20"},
    {"size( w[min(1, 2):2] )", "12"},
    {"size(w[1, 1:3]) * 100 + offset(w[1, i - 1])", "840"},
    {"has('f16')", "1"},
    {"dim(w, n - 11) * itemsize(w)", "8"},
    {"device.subgroup_size", "32"},
    {"dims[-1] * 100 + len(dims) * 10 + [5, 6][i % 2]", "436"},
    {"product(shape(w[1])) + product([])", "13"},
    {"pow2(1) + pow2(i) * 10 + pow2(64) * 100", "6441"},
    {"clamp(i, 5, 9) * 10 + clamp(n, 5, 9)", "59"},
    {"i * (i + 1) / 2 + (i > 2 ? 100 : 1 / 0)", "106"},
    {"varies(n)", "0"},
    {"dims[i]", "!"},
    {"1 / (i - 3)", "!division by zero"},
    {"1 / 0", "!division by zero"},
    {"cdiv(1, 0)", "!division by zero"},
    {"clog(8, 1)", "!base of at least 2"},
    {"T + 1", "!the text 'half'"},
    {"T == 1", "!the text 'half'"},
    {"cdvi(1, 2)", "!did you mean 'cdiv'"},
    {"pow(2)", "!takes 2 arguments"},
    {"(1", "!expected ')' at the end"},
    {"1 2", "!expected an operator before '2'"},
    {"2 ** 3", "!expected a value"},
    {"'open", "!expected '''"},
    {"", "!expected a value"},
};

static const example texts[] = {
    {"plain $ text", "'plain $ text'"},
    {"${n / 4}", "2.5"},
    {"${T}", "'half'"},
    {"a_${T}_${n % 3}.npy", "'a_half_1.npy'"},
    {"${n}${n}", "'1010'"},
    {"${n} ", "'10 '"},
    {"${n ? '}' : ''}", "'}'"},
    {"p${i % 2}: ${dims}", "'p1: 2, 3, 4'"},
    {"${n", "!expected '}'"},
};

/* A counter gives the same whether it is folded at once, or left to a formula. */
static void check_example(parse_fn *parse, example wanted)
{
    for (counter_form form = COUNTER_IS_CONSTANT; form <= COUNTER_IS_FORMULA; form++) {
        vkml_arena arena = {0};
        vkml_value value = {0};
        vkml_error err = {0};
        bool evaluated = evaluate(&arena, parse, wanted.source, form, &value, &err);
        if (wanted.result[0] == '!') {
            CHECK_CONTAINS(evaluated ? wanted.source : err.message, wanted.result + 1);
        } else if (CHECK_STR(err.message, "")) {
            CHECK_STR(value.text ? vkml_format(&arena, &err, "'%s'", value.text)
                                 : vkml_number_format(value.amount.number).text,
                      wanted.result);
        }
        vkml_arena_release(&arena);
    }
}

static void test_lost_digits_are_not_exact(void)
{
    static const char *const sources[] = {"18446744073709551615 + 1", "4294967296 * 4294967296",
                                          "9007199254740993 / 2", "9007199254740993 + 0.5"};
    for (size_t i = 0; i < VKML_COUNT(sources); i++) {
        vkml_arena arena = {0};
        vkml_value value;
        vkml_error err;
        CHECK(evaluate(&arena, vkml_parse_expression, sources[i], COUNTER_IS_CONSTANT, &value,
                       &err) &&
              !value.amount.number.exact);
        vkml_arena_release(&arena);
    }
}

static void test_depth_is_limited(void)
{
    static char source[100000];
    for (const char *symbol = "(-!"; *symbol; symbol++) {
        memset(source, *symbol, sizeof source - 1);
        check_example(vkml_parse_expression, (example){source, "!nested more than"});
    }
}

int main(void)
{
    for (size_t i = 0; i < VKML_COUNT(expressions); i++) {
        check_example(vkml_parse_expression, expressions[i]);
    }
    for (size_t i = 0; i < VKML_COUNT(texts); i++) {
        check_example(vkml_parse_template, texts[i]);
    }
    test_lost_digits_are_not_exact();
    test_depth_is_limited();
    return check_status();
}
