/* The verdicts in this table are those of LLVM's FileCheck, but for the rows marked as limits. */
#include "runtime/directives/match/match.h"

#include <regex.h>

#include "runtime/directives/match/pattern.h"
#include "tests/unit/check.h"

#define HOLDS VKML_OK
#define FAILS VKML_ERR_CHECK
#define WRONG VKML_ERR_INPUT

static const struct {
    const char *checks, *text;
    vkml_status status;
    uint32_t line;
} cases[] = {
    /* What is a check. */
    {"x = 1; // P: a", "a\n", HOLDS, 0},
    {"P: a\nXP: b\n_P: b\n-P: b\nP2: b\nP_X: b\nP-HLSL: b\nP : b", "a\n", HOLDS, 0},
    {"P: a\nCOM: P: b\nRUN: P: b", "a\n", HOLDS, 0},
    {"P: a\nXCOM: P: b", "a\n", FAILS, 2},
    {"P: a\r\nP-NEXT:  b \t c \r\n", "a\nb   c\n", HOLDS, 0},
    {"P:", "a\n", WRONG, 1},
    {"P-NEXT: a", "a\n", WRONG, 1},
    {"P-DAG: a\nP-NEXT: b", "a\nb\n", WRONG, 2},
    {"P: a\nP-DAG-NOT: b", "a\n", WRONG, 2},
    {"P{LITERAL}: [[a]]{{", "[[a]]{{\n", HOLDS, 0},

    /* Order and lines. */
    {"P: 1.5", "21.500000\n", HOLDS, 0},
    {"P: 1\nP: 2", "12\n", HOLDS, 0},
    {"P: b\nP: a", "a\nb\n", FAILS, 2},
    {"P: a\nP-NEXT: c", "a\nb\nc\n", FAILS, 2},
    {"P: a\nP-NEXT: b", "ab\nb\n", FAILS, 2},
    {"P: a\nP-SAME: b", "a b\n", HOLDS, 0},
    {"P: a\nP-SAME: b", "a\nb\n", FAILS, 2},
    {"P: a\nP-EMPTY:\nP-NEXT: b", "a\n\nb\n", HOLDS, 0},
    {"P: a\nP-EMPTY:", "a\n", HOLDS, 0},
    {"P: a\nP-EMPTY:", "a\nb\n", FAILS, 2},
    {"P: a\nP-EMPTY: b", "a\n\n", WRONG, 2},
    {"P-COUNT-2: a\nP-NEXT: a", "a\nb\na\na\n", HOLDS, 0},
    {"P-COUNT-3: a", "a\na\n", FAILS, 1},
    {"P-COUNT-0: a", "a\n", WRONG, 1},
    {"P-COUNT-99999999999999999999: a", "a\n", WRONG, 1},
    {"P-COUNT-2000000000: {{x*}}", "a\n", HOLDS, 0},

    /* NOT, DAG and LABEL. */
    {"P: a\nP-NOT: x\nP: b", "x\na\nb\nx\n", HOLDS, 0},
    {"P: a\nP-NOT: y\nP-NOT: x\nP: b", "a\nx\nb\n", FAILS, 3},
    {"P: a\nP-NOT: x", "a\nx\n", FAILS, 2},
    {"P-DAG: b\nP-DAG: a\nP: c", "a\nb\nc\n", HOLDS, 0},
    {"P-DAG: b\nP-DAG: a\nP: c", "a\nc\nb\n", FAILS, 3},
    {"P-DAG: a\nP-DAG: a", "a\n", FAILS, 2},
    {"P-DAG: ab\nP-DAG: b", "ab\nb\n", HOLDS, 0},
    {"P-DAG: b\nP-NOT: x\nP-DAG: a", "a\nb\n", FAILS, 3},
    {"P-DAG: a\nP-NOT: x\nP-DAG: c\nP-DAG: b", "a\nb\nx\nc\n", HOLDS, 0},
    {"P-LABEL: f\nP: b\nP-LABEL: g", "f\na\ng\nb\n", FAILS, 2},
    {"P-LABEL: f\nP: a\nP-LABEL: g\nP-NEXT: b", "f\na\ng\nb\n", HOLDS, 0},
    {"P-LABEL: [[V:f]]", "f\n", WRONG, 1},

    /* Regular expressions. */
    {"P: {{^}}1{{$}}\nP-NEXT: c", "11\nb\n1\nc\n", HOLDS, 0},
    {"P: a.{{[0-9]*}}(b)", "a.12(b)\n", HOLDS, 0},
    {"P: a.{{[0-9]}}", "ax1\n", FAILS, 1},
    {"P: a{{b|c}}d", "cd\n", FAILS, 1},
    {"P: a{{.*}}b", "a\nb\n", FAILS, 1},
    {"P: {{\\w\\{[[:digit:]]{2,3}x}}", "w{12x\n", HOLDS, 0},
    {"P: {{a", "a\n", WRONG, 1},
    {"P: {{(a}}", "a\n", WRONG, 1},
    {"P: {{[a}}", "a\n", WRONG, 1},
    {"P: {{a**}}", "a\n", WRONG, 1},
    {"P: {{[z-a]}}", "a\n", WRONG, 1},
    {"P: {{((a{200}){200}){200}b}}", "a\n", WRONG, 1}, /* a limit */
    {"P: x{{(a*)*}}y", "xaay\n", HOLDS, 0},
    {"P: {{^*a}}", "a\n", WRONG, 1},
    {"P: {{a|ab}}\nP-SAME: b", "ab\n", FAILS, 2},
    {"P: a{{[[:space:]]}}b", "a\nb\n", HOLDS, 0},
    {"P: a{{[^x]}}b", "a\nb\n", FAILS, 1},

    /* Text variables. */
    {"P: [[V:[a-c]+]]\nP-NEXT: x[[V]]", "ab\nxab\n", HOLDS, 0},
    {"P: [[V:[a-c]+]]\nP-NEXT: x[[V]]", "ab\nxac\n", FAILS, 2},
    {"P: [[V:a.b]]\nP-NEXT: [[V]]", "a.b\naxb\n", FAILS, 2},
    {"P: {{(x)}}[[V:[0-9]]]=[[V]]", "x1=2\nx3=3\n", HOLDS, 0},
    {"P: [[V:[0-9]]]=[[V]]", "1=2\n", FAILS, 1},
    {"P: [[V:a]]\nP: [[V:b]]\nP: [[V]]", "a\nb\na\n", FAILS, 3},
    {"P: [[V:a|ab]]{{.*}}\nP-NEXT: <[[V]]>", "abc\n<ab>\n", HOLDS, 0},
    {"P: [[V:a*]][[W:a*b]]\nP-NEXT: <[[V]],[[W]]>", "aab\n<aa,b>\n", HOLDS, 0},
    {"P: [[V:.+]][[V]][[V]][[V]]\nP-NEXT: <[[V]]>", "xabababab\n<ab>\n", HOLDS, 0},
    {"P: [[V]]", "a\n", WRONG, 1},
    {"P: [[1]]", "a\n", WRONG, 1},

    /* Numbers. */
    {"P: [[#N:]]\nP-NEXT: [[#N+1]]\nP-NEXT: [[#mul(N, 2) - (N - 1)]]", "41\n42\n42\n", HOLDS, 0},
    {"P: [[#N:]]\nP-NEXT: [[#N + 1]]", "41\n43\n", FAILS, 2},
    {"P: [[#%X,N:]]\nP-NEXT: [[#N+1]]\nP-NEXT: [[#%u,N]]", "FE\nFF\n254\n", HOLDS, 0},
    {"P: [[#%d,N:]]\nP-NEXT: [[#div(N, 2)]] [[#max(N, 0)]] [[#min(N, 0)]]", "-7\n-3 0 -7\n", HOLDS,
     0},
    {"P: [[#%#.4x,N:]]\nP-NEXT: [[#M:== N+0x10]]\nP-NEXT: [[#%d,M]]", "0x000a\n0x001a\n26\n", HOLDS,
     0},
    {"P: a[[#]]b", "a12b\n", HOLDS, 0},
    {"\nP: [[@LINE]] [[#@LINE+3]]", "2 5\n", HOLDS, 0},
    {"P: [[#N:]]\nP: [[#N]]", "18446744073709551615\n18446744073709551615\n", HOLDS, 0},
    {"P: [[#N:]]\nP: [[#N+1]]", "18446744073709551615\n0\n", WRONG, 2},
    {"P: [[#N:]]\nP: [[#mul(N,N)]]", "18446744073709551615\n1\n", WRONG, 2},
    {"P: [[#N:]]\nP: [[#N-2]]", "1\n-1\n", WRONG, 2},
    {"P: [[#div(1,0)]]", "1\n", WRONG, 1},
    {"P: [[#N:]] [[#N]]", "1 1\n", WRONG, 1},
    {"P: [[#%x,A:]] [[#B:]]\nP: [[#A+B]]", "1 1\n2\n", WRONG, 2},
    {"P: [[N:1]]\nP: [[#N:]]", "1\n1\n", WRONG, 2},
};

static vkml_arena arena;
static vkml_error err;
static int warnings;

static void count_warning(void *context, const vkml_event *event)
{
    (void)context;
    warnings += event->kind == VKML_EVENT_WARNING;
}

static vkml_listing listing_of(const char *text)
{
    vkml_listing listing = {.text.arena = &arena};
    vkml_text_append(&listing.text, text, strlen(text));
    return listing;
}

static vkml_status filecheck(const char *file, vkml_listing listing)
{
    vkml_checks checks = {0};
    err = (vkml_error){0};
    warnings = 0;
    bool held = vkml_checks_parse(&arena, file, "a.slang", "P", &checks, &err) &&
                CHECK(checks.count > 0) &&
                vkml_filecheck(&checks, &listing, &(vkml_events){.receive = count_warning}, &err);
    return held ? VKML_OK : err.status;
}

static void test_verdicts(void)
{
    for (size_t i = 0; i < VKML_COUNT(cases); i++) {
        if (!CHECK_INT(filecheck(cases[i].checks, listing_of(cases[i].text)), cases[i].status) ||
            !CHECK_UINT(err.line, cases[i].line)) {
            fprintf(stderr, "for %s\n%s\n", cases[i].checks, err.message);
        }
    }
}

static size_t draw(size_t count)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 16) % count;
}

static void append_random_expression(vkml_text *text, int depth)
{
    static const char *const atoms[] = {"a", "b", "c", ".", "[ab]", "[^a]", "[[:space:]]"};
    static const char *const repetitions[] = {"",    "",    "",     "*",     "+",    "?",
                                              "{0}", "{2}", "{2,}", "{0,2}", "{1,3}"};
    for (size_t i = 0, count = 1 + draw(3); i < count; i++) {
        vkml_text_printf(text, "%s", i && !draw(3) ? "|" : "");
        if (depth && !draw(3)) {
            vkml_text_printf(text, "(");
            append_random_expression(text, depth - 1);
            vkml_text_printf(text, ")");
        } else {
            vkml_text_printf(text, "%s", atoms[draw(VKML_COUNT(atoms))]);
        }
        vkml_text_printf(text, "%s", repetitions[draw(VKML_COUNT(repetitions))]);
    }
}

static void test_matches_agree_with_libc(void)
{
    for (int i = 0; i < 2000; i++) {
        vkml_text source = {.arena = &arena};
        vkml_text_printf(&source, "%s", draw(4) ? "" : "^");
        append_random_expression(&source, 1);
        vkml_text_printf(&source, "%s", draw(4) ? "" : "$");
        char text[12] = "";
        for (size_t j = draw(sizeof text); j-- > 0;) {
            text[j] = "aaabbc\n"[draw(7)];
        }
        vkml_ere ere = {.arena = &arena};
        const size_t *bounds = NULL;
        REQUIRE(vkml_text_finish(&source, &err) &&
                vkml_ere_add_expression(&ere, source.data, &err) &&
                vkml_ere_search(&ere, text, strlen(text), i % 2, &bounds, &err));
        regex_t regex;
        regmatch_t match;
        REQUIRE(regcomp(&regex, source.data, REG_EXTENDED | REG_NEWLINE) == 0);
        bool found = regexec(&regex, text, 1, &match, 0) == 0;
        regfree(&regex);
        if (!CHECK(found ? bounds && bounds[0] == (size_t)match.rm_so &&
                               bounds[1] == (size_t)match.rm_eo
                         : !bounds)) {
            fprintf(stderr, "for %s in '%s'\n", source.data, text);
        }
    }
}

/* Neither of these may take time that grows with a power of the length. */
static void test_long_lines(void)
{
    vkml_listing listing = {.text.arena = &arena};
    for (int i = 0; i < 20000; i++) {
        vkml_text_append(&listing.text, &"ab"[draw(2)], 1);
    }
    CHECK_INT(filecheck("P: {{.*a.{200}x}}", listing), FAILS);
    CHECK_INT(filecheck("P: [[V:.*]][[W:.*]][[V]][[W]]x", listing), WRONG);
    CHECK_CONTAINS(err.message, "too many ways");
}

static void test_report(void)
{
    vkml_listing listing = {.text.arena = &arena};
    int32_t values[] = {50, 60};
    REQUIRE(vkml_listing_add(&listing, "y", VKML_I32, "int", (vkml_bytes){values, 8}, &err));
    CHECK_INT(filecheck("P: [[#N:]]{{$}}\nP-NEXT: [[#N+11]]", listing), FAILS);
    CHECK_STR(err.message, "P-NEXT does not match\n"
                           "expected: [[#N+11]]\n"
                           "where:    N is 50\n"
                           "actual:   60\n"
                           "     1 | type: int32_t\n"
                           "     2 | 50              y[0]\n"
                           ">    3 | 60              y[1]");
    CHECK_INT(filecheck("P: 3", listing), HOLDS);
    CHECK_INT(warnings, 1);
    CHECK_INT(filecheck("P: 5", listing), HOLDS);
    CHECK_INT(warnings, 0);
}

static const char *printed(vkml_dtype dtype, const char *name, const void *data, size_t size_bytes)
{
    vkml_listing listing = {.text.arena = &arena};
    REQUIRE(vkml_listing_add(&listing, "y", dtype, name, (vkml_bytes){data, size_bytes}, &err));
    return vkml_text_finish(&listing.text, &err);
}

static void test_printing(void)
{
    const uint32_t words[] = {0x80000000, 0xFF800000};
    CHECK_STR(printed(VKML_DTYPE_NONE, "", words, 7), "80000000\n");
    CHECK_STR(printed(VKML_BOOL, "bool", words, 8), "type: bool\n80000000\nFF800000\n");
    CHECK_STR(printed(VKML_F32, "float", words, 8), "type: float\n-0.000000\n-inf\n");
    CHECK_STR(printed(VKML_I16, "int16_t", words, 8), "type: int16_t\n0\n-32768\n0\n-128\n");
    CHECK_STR(printed(VKML_U64, "uintptr_t", words, 8), "type: uintptr_t\n18410715278838071296\n");
    CHECK_STR(printed(VKML_F16, "half", (uint16_t[]){0x3E00}, 2), "type: half\n1.500000\n");
    CHECK_STR(printed(VKML_F8E4M3, "", (uint8_t[]){0x3C}, 1), "type: float_e4m3\n1.500000\n");
}

/* The golden's first line that differs; 0 if none does. */
static uint32_t first_difference(const char *expected, const char *actual)
{
    vkml_golden golden;
    vkml_listing listing = listing_of(actual);
    REQUIRE(vkml_golden_parse(&arena, expected, "a.txt", &golden, &err));
    return vkml_golden_match_buffers(&golden, &listing, &err) ? 0 : err.line;
}

static void test_goldens(void)
{
    CHECK_UINT(first_difference(" 1F \r\n2\r\n\r\n \n", "1F\n2\n3\n"), 0);
    CHECK_UINT(first_difference("1f\n", "1F\n"), 1);
    CHECK_UINT(first_difference("12\n", "1\n"), 1);
    CHECK_UINT(first_difference("1\n\n2\n", "1\n2\n"), 2);
    CHECK_UINT(first_difference("1\n2\n", "1\n"), 2);
    CHECK_CONTAINS(err.message, "expected: 2\nactual:   the end of the output");
    CHECK_UINT(first_difference("type: half\n1\n", "type: float\n1.000000\n"), 1);
    CHECK_UINT(first_difference("type: float\n1.0001\n-0\ninf", "type: float\n1.0\n0.0\ninf\n"), 0);
    CHECK_UINT(first_difference("type: float\n1.0003\n", "type: float\n1.000000\n"), 2);
    CHECK_UINT(first_difference("type: float\n0\n", "type: float\n0.000001\n"), 2);
    CHECK_UINT(first_difference("type: float\n\n1\n", "type: float\n0.0\n1.0\n"), 2);
    CHECK_UINT(
        first_difference("type: float\n1\ntype: int32_t\n0\n", "type: float\n1.0\n0.0\n0.0\n"), 3);
    CHECK_UINT(first_difference("type: float\nnan\n", "type: float\nnan\n"), 2);
    CHECK_UINT(first_difference("type: float\n1\ntype: int32_t\n100000\n",
                                "type: float\n1.0\ntype: int32_t\n100001\n"),
               4);
}

int main(void)
{
    test_verdicts();
    test_matches_agree_with_libc();
    test_long_lines();
    test_report();
    test_printing();
    test_goldens();
    vkml_arena_release(&arena);
    return check_status();
}
