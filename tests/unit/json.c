#include "base/json.h"

#include <cjson/cJSON.h>

#include "base/json_scan.h"
#include "tests/unit/check.h"

static vkml_arena arena;
static vkml_error err;

static const char *error_text(void)
{
    static char text[VKML_ERROR_TEXT_BYTES];
    return vkml_error_format(&err, text);
}

static void test_values_and_places(void)
{
    const vkml_json *root = vkml_json_parse(
        &arena,
        "// a comment\r\n"
        "{ \"é\": \"a//b\\n\\ud83d\\ude00\", /* more,\n */ \"big\": 18446744073709551615,\r\n"
        "  \"list\": [NaN, -Infinity, true, null, {\"k\": 0x10,},], }",
        "job.json", &err);
    REQUIRE(root);
    CHECK_UINT(root->count, 3);
    CHECK_STR(vkml_json_get(root, "é")->string, "a//b\n😀");
    CHECK_UINT(vkml_json_get(root, "big")->number.magnitude, UINT64_MAX);
    CHECK(!vkml_json_get(root, "BIG"));
    const vkml_json *list = vkml_json_get(root, "list");
    REQUIRE(list && list->count == 5);
    CHECK_NEAR(list->items[0].number.real, NAN, 0);
    CHECK_NEAR(list->items[1].number.real, -INFINITY, 0);
    CHECK(list->items[2].kind == VKML_JSON_BOOL && list->items[2].number.magnitude == 1);
    CHECK_INT(list->items[3].kind, VKML_JSON_NULL);

    CHECK(!vkml_json_expect(list->items[4].items, VKML_JSON_STRING, &err));
    CHECK_STR(error_text(), "job.json:4:41: list[4].k: expected a string, not a number");
    CHECK(!vkml_json_check_keys(root, (const char *[]){"é", "bag", "list", NULL}, &err));
    CHECK_STR(error_text(), "job.json:3:5: big: unknown key 'big'; did you mean 'bag'?");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"{'a': 1}", ":1:2: strings take plain double quotes, not single"},
        {"[“a”]", ":1:2: strings take plain double quotes, not curly"},
        {"[\"é\", True]", ":1:7: JSON spells 'True' as 'true'"},
        {"{\"a\": None}", ":1:7: JSON spells 'None' as 'null'"},
        {"{\n a: 1}", ":2:2: expected a key in double quotes, not 'a'"},
        {"{\"a\": 1\n \"b\": 2}", ":2:2: expected a comma or '}'"},
        {"{\"a\" 1}", ":1:6: expected ':'"},
        {"{\"a\":}", ":1:6: expected a value"},
        {"[1,,2]", ":1:4: expected a value"},
        {"[,]", ":1:2: expected a value"},
        {"[1}", ":1:3: expected a comma or ']'"},
        {"{} x", ":1:4: expected the end of the file"},
        {"{\"a\": 1,\n\"\\u0061\": 2}", ":2:1: a: repeated key 'a', first given on line 1"},
        {"\"a\\u0000\"", ":1:3: a string cannot hold \\u0000"},
        {"\"C:\\users\"", ":1:4: this backslash starts no escape"},
        {"\"\\ud800\"", ":1:2: \\ud800 is half of a surrogate pair"},
        {"[\"a\n\"]", ":1:2: this string is not closed"},
        {"[1 /* a", ":1:4: this comment is never closed"},
        {"{\"a\":\n[1,\n", ":3:1: the file ends before the '[' of line 2 is closed"},
        {"[1.0f]", ":1:2: '1.0f' is not a number"},
        {"010", ":1:1: '010' has a leading zero"},
        {"1e999", ":1:1: '1e999' is too large"},
        {" ", ":1:2: the file is empty"},
    };
    for (size_t i = 0; i < VKML_COUNT(cases); i++) {
        CHECK(!vkml_json_parse(&arena, cases[i][0], "f", &err));
        CHECK_INT(err.status, VKML_ERR_INPUT);
        CHECK_CONTAINS(error_text(), cases[i][1]);
    }
}

static bool parses_nested(size_t depth)
{
    char text[2 * VKML_MAX_JSON_DEPTH + 3] = "";
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    return vkml_json_parse(&arena, text, "f", &err) != NULL;
}

static void test_many_keys(void)
{
    vkml_text text = {.arena = &arena};
    for (int i = 0; i < 50000; i++) {
        vkml_text_printf(&text, "%c\"k%d\": %d\n", i ? ',' : '{', i, i);
    }
    vkml_text_printf(&text, ",\"k777\": 0}");
    CHECK(!vkml_json_parse(&arena, vkml_text_finish(&text, &err), "f", &err));
    CHECK_STR(error_text(), "f:50001:2: k777: repeated key 'k777', first given on line 778");
}

static void test_output(void)
{
    vkml_text text = {.arena = &arena};
    vkml_json_print(&text, cJSON_CreateString("é\"\xff\xed\xa0\x80😀\xe2\x82"));
    CHECK_STR(vkml_text_finish(&text, &err), "\"é\\\"����😀��\"\n");
    vkml_json_print(&text, NULL);
    CHECK(!vkml_text_finish(&text, &err));
}

int main(void)
{
    test_values_and_places();
    test_mistakes();
    CHECK(parses_nested(VKML_MAX_JSON_DEPTH));
    CHECK(!parses_nested(VKML_MAX_JSON_DEPTH + 1));
    CHECK_CONTAINS(err.message, "nested too deeply");
    test_many_keys();
    test_output();
    vkml_arena_release(&arena);
    return check_status();
}
