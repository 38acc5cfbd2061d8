/* Warns of lines that look like directives or checks, and are not. */
#include <string.h>

#include "base/text.h"
#include "runtime/directives/inputs/inputs.h"
#include "runtime/directives/match/match.h"
#include "runtime/directives/private.h"

/* More would bury the results, and finding each takes a pass over the file. */
enum {
    MOST_WARNINGS = 20
};

const char *vkml_comment_text(const char *line)
{
    line = vkml_skip_blanks(line);
    size_t slashes = strspn(line, "/");
    return slashes >= 2 ? vkml_skip_blanks(line + slashes) : NULL;
}

bool vkml_test_file_warn(vkml_arena *arena, vkml_test_file *file, uint32_t line, vkml_error *err,
                         const char *format, ...)
{
    if (file->warnings.count == MOST_WARNINGS) {
        return true;
    }
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "%s:%u: warning: ", file->path, line);
    va_list args;
    va_start(args, format);
    vkml_text_vprintf(&text, format, args);
    va_end(args);
    const char *warning = vkml_text_finish(&text, err);
    return warning && VKML_APPEND(arena, &file->warnings, warning, err);
}

static bool is_near(const char *wrong, const char *right)
{
    vkml_suggestion suggestion = {.wrong = wrong};
    vkml_suggestion_offer(&suggestion, right);
    return suggestion.nearest && suggestion.distance <= 1;
}

bool vkml_typos_in_comment(vkml_arena *arena, vkml_test_file *file, const char *text, uint32_t line,
                           vkml_error *err)
{
    const char *comment = vkml_comment_text(text);
    size_t length = strcspn(comment, "(:");
    if (!comment[length] || vkml_input_text(text)) {
        return true;
    }
    const char *word = vkml_trim(arena, comment, length, err);
    if (!word) {
        return false;
    }
    if (is_near(word, "TEST") && strcasestr(comment, "COMPARE_COMPUTE")) {
        return vkml_test_file_warn(arena, file, line, err,
                                   "this line is a comment; a directive starts with '//TEST:' or "
                                   "'//TEST('");
    }
    return !is_near(word, "TEST_INPUT") ||
           vkml_test_file_warn(arena, file, line, err,
                               "this line is a comment; an input starts with '//TEST_INPUT:' in "
                               "the first column");
}

/* Whether any line has the key "...=PREFIX", even one that is commented out or for another API. */
static bool is_declared(const char *text, const char *prefix)
{
    for (const char *at = strchr(text, '='); at; at = strchr(at + 1, '=')) {
        const char *value = vkml_skip_blanks(at + 1);
        if (vkml_skip_prefix(&value, prefix) && strspn(vkml_skip_blanks(value), ",)")) {
            return true;
        }
    }
    return false;
}

/* The suffix that `label` was meant to have after `prefix`; NULL if it is right, or far off. */
static const char *meant_suffix(const char *label, const char *prefix)
{
    if (!vkml_skip_prefix(&label, prefix) || vkml_starts_with(label, VKML_COUNT_SUFFIX)) {
        return NULL;
    }
    for (const vkml_check_suffix *suffix = vkml_check_suffixes; suffix->text; suffix++) {
        if (strcmp(label, suffix->text) == 0) {
            return NULL;
        }
    }
    for (const vkml_check_suffix *suffix = vkml_check_suffixes; suffix->text; suffix++) {
        if (*suffix->text ? is_near(label, suffix->text) : !*vkml_skip_blanks(label)) {
            return suffix->text;
        }
    }
    return NULL;
}

/* The length of the prefix in a label that is plainly a check's; else 0. */
static size_t prefix_length(const char *label)
{
    size_t length = strcspn(label, VKML_BLANKS);
    for (const vkml_check_suffix *suffix = vkml_check_suffixes; suffix->text; suffix++) {
        const char *at = *suffix->text ? strstr(label, suffix->text) : NULL;
        if (at && !label[length]) {
            return (size_t)(at - label);
        }
    }
    return strcmp(label, "CHECK") == 0 ? length : 0;
}

static bool inspect_label(vkml_arena *arena, vkml_test_file *file, const char *label, uint32_t line,
                          vkml_strings *seen, vkml_error *err)
{
    VKML_EACH(const vkml_directive, test, &file->tests) {
        const char *prefix = test->buffer_prefix ? test->buffer_prefix : test->console_prefix;
        const char *suffix = prefix ? meant_suffix(label, prefix) : NULL;
        if (suffix && !is_declared(file->text, label)) {
            return vkml_test_file_warn(arena, file, line, err,
                                       "'%s:' is no check; did you mean '%s%s:'?", label, prefix,
                                       suffix);
        }
    }
    const char *prefix = vkml_arena_copy(arena, label, prefix_length(label), err);
    if (!prefix || !*prefix || vkml_strings_contain(seen, prefix)) {
        return prefix != NULL;
    }
    return VKML_APPEND(arena, seen, prefix, err) &&
           (is_declared(file->text, prefix) ||
            vkml_test_file_warn(arena, file, line, err,
                                "the '%s' lines check nothing, as no directive has "
                                "filecheck-buffer=%s",
                                prefix, prefix));
}

bool vkml_typos_in_checks(vkml_arena *arena, vkml_test_file *file, const vkml_strings *lines,
                          vkml_error *err)
{
    vkml_strings seen = {0};
    for (size_t i = 0; i < lines->count && file->warnings.count < MOST_WARNINGS; i++) {
        const char *slashes = strstr(lines->items[i], "//");
        const char *comment = slashes ? vkml_comment_text(slashes) : "";
        const char *colon = strchr(comment, ':');
        if (!colon) {
            continue;
        }
        const char *label = vkml_arena_copy(arena, comment, (size_t)(colon - comment), err);
        if (!label || !inspect_label(arena, file, label, (uint32_t)i + 1, &seen, err)) {
            return false;
        }
    }
    return true;
}
