#include "base/json_scan.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum {
    LONGEST_QUOTED = 40
};

typedef enum {
    WANT_VALUE,
    WANT_KEY,
    WANT_COLON,
    WANT_COMMA,
    WANT_END
} expectation;

typedef struct {
    vkml_arena *arena;
    vkml_json_scan *scan;
    vkml_error *err;
    const char *text;
    char *at;            /* in the strict copy */
    vkml_loc place;      /* of `counted` */
    const char *counted; /* in the text */
    expectation want;
    vkml_loc key_place; /* of the member being read */
    char *comma;        /* if it was the last token */
    size_t depth;
    struct {
        char closer;
        uint32_t line;
    } open[VKML_MAX_JSON_DEPTH];
} scanner;

static const struct {
    const char *wrong, *right;
} foreign_words[] = {
    {"True", "true"},    {"False", "false"},    {"None", "null"},      {"nan", "NaN"},
    {"inf", "Infinity"}, {"-inf", "-Infinity"}, {"undefined", "null"},
};

/* Columns count characters, as editors do. */
static vkml_loc here(scanner *s)
{
    for (const char *end = s->text + (s->at - s->scan->strict); s->counted < end; s->counted++) {
        if (*s->counted == '\n' || (*s->counted == '\r' && s->counted[1] != '\n')) {
            s->place.line++;
            s->place.column = 1;
        } else {
            s->place.column += (*s->counted & 0xc0) != 0x80;
        }
    }
    return s->place;
}

#define FAIL(s, ...) vkml_fail((s)->err, VKML_ERR_INPUT, here(s), __VA_ARGS__)

static char closer(const scanner *s)
{
    return (char)(s->depth ? s->open[s->depth - 1].closer : '\0');
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (text[length] && strchr("_+-.$", text[length]))) {
        length++;
    }
    return length;
}

static bool is_word(const char *text, const char *word)
{
    return vkml_starts_with(text, word) && word_length(text) == strlen(word);
}

static bool fail_expecting(scanner *s, const char *wanted)
{
    unsigned char first = (unsigned char)*s->at;
    if (first == '\'' || vkml_starts_with(s->at, "“") || vkml_starts_with(s->at, "”")) {
        return FAIL(s, "strings take plain double quotes, not %s quotes",
                    first == '\'' ? "single" : "curly");
    }
    if (first == '#') {
        return FAIL(s, "comments start with // or /*, not with #");
    }
    if (!isprint(first)) {
        return FAIL(s, "expected %s, not the byte 0x%02x", wanted, first);
    }
    int length = (int)vkml_min(vkml_max(word_length(s->at), 1), LONGEST_QUOTED);
    return FAIL(s, "expected %s, not '%.*s'", wanted, length, s->at);
}

static void blank(scanner *s, size_t length)
{
    memset(s->at, ' ', length);
    s->at += length;
}

static bool skip_space(scanner *s)
{
    for (;;) {
        if (*s->at == ' ' || *s->at == '\n' || *s->at == '\t' || *s->at == '\r') {
            s->at++;
        } else if (s->at[0] == '/' && s->at[1] == '/') {
            blank(s, strcspn(s->at, "\r\n"));
        } else if (s->at[0] == '/' && s->at[1] == '*') {
            const char *end = strstr(s->at + 2, "*/");
            if (!end) {
                return FAIL(s, "this comment is never closed");
            }
            blank(s, (size_t)(end + 2 - s->at));
        } else {
            return true;
        }
    }
}

/* The value of a \uXXXX escape, or -1 if there is none here. */
static long code_unit(const char *at)
{
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    for (size_t i = 0; i < 4; i++) {
        digits[i] = at[2 + i];
        if (!isxdigit((unsigned char)digits[i])) {
            return -1;
        }
    }
    return strtol(digits, NULL, 16);
}

static bool skip_escape(scanner *s)
{
    if (s->at[1] && strchr("\"\\/bfnrt", s->at[1])) {
        s->at += 2;
        return true;
    }
    long unit = code_unit(s->at);
    if (unit < 0) {
        return FAIL(s, "this backslash starts no escape; write \\\\ for one, or / in a path");
    }
    if (unit == 0) {
        return FAIL(s, "a string cannot hold \\u0000");
    }
    bool is_surrogate = unit >> 11 == 0xd800 >> 11;
    if (is_surrogate && (unit >= 0xdc00 || (code_unit(s->at + 6) | 0x3ff) != 0xdfff)) {
        return FAIL(s, "%.6s is half of a surrogate pair", s->at);
    }
    s->at += is_surrogate ? 12 : 6;
    return true;
}

static bool skip_string(scanner *s)
{
    char *start = s->at++;
    for (;;) {
        s->at += strcspn(s->at, "\"\\\n");
        if (*s->at == '"') {
            s->at++;
            return true;
        }
        if (*s->at != '\\') {
            s->at = start;
            return FAIL(s, "this string is not closed on its line");
        }
        if (!skip_escape(s)) {
            return false;
        }
    }
}

size_t vkml_json_scan_number(const char *text, vkml_number *number)
{
    size_t length = vkml_number_scan(text, number);
    if (length) {
        return length;
    }
    const char *word = text + (*text == '-' || *text == '+');
    if (!is_word(word, "NaN") && !is_word(word, "Infinity")) {
        return 0;
    }
    *number =
        vkml_number_from_double(copysign(*word == 'N' ? NAN : INFINITY, *text == '-' ? -1 : 1));
    return word_length(text);
}

static bool skip_word(scanner *s)
{
    if (is_word(s->at, "true") || is_word(s->at, "false") || is_word(s->at, "null")) {
        s->at += word_length(s->at);
        return true;
    }
    for (size_t i = 0; i < VKML_COUNT(foreign_words); i++) {
        if (is_word(s->at, foreign_words[i].wrong)) {
            return FAIL(s, "JSON spells '%s' as '%s'", foreign_words[i].wrong,
                        foreign_words[i].right);
        }
    }
    return fail_expecting(s, isalpha((unsigned char)*s->at) ? "a value (text takes double quotes)"
                                                            : "a value");
}

static bool skip_literal(scanner *s)
{
    vkml_number number;
    size_t length = vkml_json_scan_number(s->at, &number);
    if (!length) {
        return skip_word(s);
    }
    int quoted = (int)vkml_min(length + word_length(s->at + length), LONGEST_QUOTED);
    const char *digits = s->at + (*s->at == '-' || *s->at == '+');
    if (word_length(s->at + length)) {
        return FAIL(s, "'%.*s' is not a number; an expression takes double quotes", quoted, s->at);
    }
    if (digits[0] == '0' && isdigit((unsigned char)digits[1])) {
        return FAIL(s, "'%.*s' has a leading zero, which could mean octal", quoted, s->at);
    }
    if (isinf(number.real) && *digits != 'I') {
        return FAIL(s, "'%.*s' is too large for a double", quoted, s->at);
    }
    *s->at++ = '0';
    blank(s, length - 1);
    return true;
}

static void end_value(scanner *s)
{
    s->want = s->depth ? WANT_COMMA : WANT_END;
}

static bool scan_value(scanner *s)
{
    if (s->scan->marks.count == VKML_MAX_JSON_VALUES) {
        return FAIL(s, "the file has more than %d values; large arrays belong in a .npy file",
                    VKML_MAX_JSON_VALUES);
    }
    vkml_loc place = closer(s) == '}' ? s->key_place : here(s);
    vkml_json_mark mark = {place.line, place.column, (uint32_t)(s->at - s->scan->strict)};
    if (!VKML_APPEND(s->arena, &s->scan->marks, mark, s->err)) {
        return false;
    }
    if (*s->at != '[' && *s->at != '{') {
        end_value(s);
        return *s->at == '"' ? skip_string(s) : skip_literal(s);
    }
    if (s->depth == VKML_MAX_JSON_DEPTH) {
        return FAIL(s, "nested too deeply: the limit is %d levels", VKML_MAX_JSON_DEPTH);
    }
    s->want = *s->at == '[' ? WANT_VALUE : WANT_KEY;
    s->open[s->depth].closer = *s->at == '[' ? ']' : '}';
    s->open[s->depth++].line = here(s).line;
    s->at++;
    return true;
}

static bool scan_key(scanner *s)
{
    s->key_place = here(s);
    s->want = WANT_COLON;
    return *s->at == '"' ? skip_string(s) : fail_expecting(s, "a key in double quotes");
}

static bool scan_separator(scanner *s)
{
    if (*s->at != (s->want == WANT_COLON ? ':' : ',')) {
        return fail_expecting(s, s->want == WANT_COLON ? "':' after the key"
                                 : closer(s) == ']'    ? "a comma or ']'"
                                                       : "a comma or '}'");
    }
    s->comma = s->want == WANT_COMMA ? s->at : NULL;
    s->want = s->comma && closer(s) == '}' ? WANT_KEY : WANT_VALUE;
    s->at++;
    return true;
}

static bool scan_token(scanner *s)
{
    char *comma = s->comma;
    s->comma = NULL;
    bool inside_member = closer(s) == '}' && (s->want == WANT_COLON || s->want == WANT_VALUE);
    if (*s->at == closer(s) && !inside_member) {
        if (comma) {
            *comma = ' ';
        }
        s->at++;
        s->depth--;
        end_value(s);
        return true;
    }
    switch (s->want) {
    case WANT_VALUE:
        return scan_value(s);
    case WANT_KEY:
        return scan_key(s);
    case WANT_COLON:
    case WANT_COMMA:
        return scan_separator(s);
    case WANT_END:
        break;
    }
    return fail_expecting(s, "the end of the file after its one value");
}

bool vkml_json_scan_text(vkml_arena *arena, const char *text, const char *path,
                         vkml_json_scan *scan, vkml_error *err)
{
    size_t length = strlen(text);
    if (length > VKML_MAX_TEXT_BYTES) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path}, "the text is too long");
    }
    *scan = (vkml_json_scan){.strict = vkml_arena_copy(arena, text, length, err)};
    scanner s = {.arena = arena,
                 .scan = scan,
                 .err = err,
                 .text = text,
                 .at = scan->strict,
                 .place = {.path = path, .line = 1, .column = 1},
                 .counted = text};
    bool ok = scan->strict && skip_space(&s);
    while (ok && *s.at) {
        ok = scan_token(&s) && skip_space(&s);
    }
    if (ok && s.depth) {
        return FAIL(&s, "the file ends before the '%c' of line %u is closed",
                    closer(&s) == ']' ? '[' : '{', s.open[s.depth - 1].line);
    }
    return ok && (s.want == WANT_END || FAIL(&s, "the file is empty: it holds no JSON value"));
}
