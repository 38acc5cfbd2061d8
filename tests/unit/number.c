#include "base/number.h"

#include "base/tensor/random.h"
#include "tests/unit/check.h"

static vkml_number scanned(const char *text)
{
    vkml_number number = {0};
    CHECK_UINT(vkml_number_scan(text, &number), strlen(text));
    return number;
}

static void test_literals(void)
{
    static const struct {
        const char *text;
        bool exact;
        const char *formatted;
    } cases[] = {
        {"12.0", true, "12"},
        {"+1.25e2", true, "125"},
        {"-0", true, "-0"},
        {"0e-99999999999999999999999", true, "0"},
        {"1200e-2", true, "12"},
        {"9007199254740993.0", true, "9007199254740993"},
        {"1e19", true, "10000000000000000000"},
        {"-18446744073709551615", true, "-18446744073709551615"},
        {"0xFFFFffffFFFFffff", true, "18446744073709551615"},
        {"18446744073709551616", false, "1.8446744073709552e+19"},
        {"0x10000000000000801", false, "1.8446744073709556e+19"},
        {"9007199254740992.5", false, "9007199254740992"},
        {"1.00000000000000000001", false, "1"},
        {".1", false, "0.1"},
        {"5e-324", false, "5e-324"},
        {"1e-400", false, "0"},
        {"-1e400", false, "-inf"},
    };
    for (size_t i = 0; i < VKML_COUNT(cases); i++) {
        vkml_number number = scanned(cases[i].text);
        CHECK_INT(number.exact, cases[i].exact);
        CHECK_STR(vkml_number_format(number).text, cases[i].formatted);
        CHECK_NEAR(number.real, strtod(cases[i].text, NULL), 0);
    }
}

static void test_where_a_number_ends(void)
{
    vkml_number number;
    CHECK_UINT(vkml_number_scan("1e+", &number), 1);
    CHECK_UINT(vkml_number_scan("0x", &number), 1);
    CHECK_UINT(vkml_number_scan("1.5.2", &number), 3);
    CHECK_UINT(vkml_number_scan("0x1p3", &number), 3);
    CHECK_UINT(vkml_number_scan("-.", &number), 0);
    CHECK_UINT(vkml_number_scan("inf", &number), 0);
}

static void test_against_strtod(void)
{
    for (uint64_t i = 0; i < 50000; i++) {
        char text[64];
        uint64_t bits = vkml_random_bits(1, i);
        snprintf(text, sizeof text, "%u.%" PRIu64 "e%d", (unsigned)(i % 1000), bits >> bits % 64,
                 (int)(i % 61) - 30);
        vkml_number number = scanned(text);
        CHECK_NEAR(number.real, strtod(text, NULL), 0);
        CHECK_NEAR(scanned(vkml_number_format(number).text).real, number.real, 0);
    }
}

static void test_order(void)
{
    static const char *const rising[] = {
        "-18446744073709551616",
        "-18446744073709551615",
        "-9007199254740993",
        "-9007199254740992",
        "-0.5",
        "0",
        "9007199254740992",
        "9007199254740993",
        "18446744073709551615",
        "2e19",
    };
    for (size_t i = 0; i < VKML_COUNT(rising); i++) {
        for (size_t j = 0; j < VKML_COUNT(rising); j++) {
            CHECK_INT(vkml_number_compare(scanned(rising[i]), scanned(rising[j])),
                      (i > j) - (i < j));
        }
    }
    CHECK_INT(vkml_number_compare(scanned("-0"), scanned("0")), 0);
}

int main(void)
{
    test_literals();
    test_where_a_number_ends();
    test_against_strtod();
    test_order();
    CHECK_STR(vkml_number_format(vkml_number_from_int(INT64_MIN)).text, "-9223372036854775808");
    CHECK_STR(vkml_number_format(vkml_number_from_double(-NAN)).text, "nan");
    CHECK(!vkml_number_from_double(0x1p64).exact);
    return check_status();
}
