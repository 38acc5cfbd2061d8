#include "runtime/job/expression.h"

#include "tests/unit/check.h"

/* Knows n = 10 and T = 'half', and answers a question about a buffer with the text that it got. */
static bool ask(const void *context, vkml_question question, const char *subject, vkml_value *value,
                vkml_error *err)
{
    (void)context;
    if (question == VKML_ASK_DIM) {
        return true;
    }
    if (question != VKML_ASK_NAME) {
        *value = (vkml_value){.text = subject};
    } else if (strcmp(subject, "n") == 0) {
        *value = (vkml_value){.number = vkml_number_from_int(10)};
    } else if (strcmp(subject, "T") == 0) {
        *value = (vkml_value){.text = "half"};
    } else {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "no %s", subject);
    }
    return true;
}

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
    {"size( w[min(1, 2):n] )", "'w[min(1, 2):n]'"},
    {"has('f16')", "'f16'"},
    {"dim(x, n - 11)", "-1"},
    {"device.subgroup_size", "!no device.subgroup_size"},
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
    {"${n", "!expected '}'"},
};

typedef bool evaluate_fn(const vkml_environment *, const char *, vkml_value *, vkml_error *);

static void check_example(evaluate_fn *evaluate, example wanted)
{
    vkml_arena arena = {0};
    unsigned depth = 0;
    vkml_environment environment = {ask, NULL, &arena, .depth = &depth};
    vkml_value value;
    vkml_error err = {0};
    bool evaluated = evaluate(&environment, wanted.source, &value, &err);
    if (wanted.result[0] == '!') {
        CHECK_CONTAINS(evaluated ? wanted.source : err.message, wanted.result + 1);
    } else if (CHECK_STR(err.message, "")) {
        CHECK_STR(value.text ? vkml_format(&arena, &err, "'%s'", value.text)
                             : vkml_number_format(value.number).text,
                  wanted.result);
    }
    CHECK_UINT(depth, 0);
    vkml_arena_release(&arena);
}

static void test_lost_digits_are_not_exact(void)
{
    static const char *const sources[] = {"18446744073709551615 + 1", "4294967296 * 4294967296",
                                          "9007199254740993 / 2", "9007199254740993 + 0.5"};
    for (size_t i = 0; i < VKML_COUNT(sources); i++) {
        unsigned depth = 0;
        vkml_value value;
        vkml_error err;
        CHECK(vkml_evaluate(&(vkml_environment){.depth = &depth}, sources[i], &value, &err) &&
              !value.number.exact);
    }
}

static void test_depth_is_limited(void)
{
    static char source[100000];
    for (const char *symbol = "(-!"; *symbol; symbol++) {
        memset(source, *symbol, sizeof source - 1);
        check_example(vkml_evaluate, (example){source, "!nested more than"});
    }
}

int main(void)
{
    for (size_t i = 0; i < VKML_COUNT(expressions); i++) {
        check_example(vkml_evaluate, expressions[i]);
    }
    for (size_t i = 0; i < VKML_COUNT(texts); i++) {
        check_example(vkml_interpolate, texts[i]);
    }
    test_lost_digits_are_not_exact();
    test_depth_is_limited();
    return check_status();
}
