/* Holds a listing against a golden file. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/directives/match/match.h"

bool vkml_golden_parse(vkml_arena *arena, const char *text, const char *path, vkml_golden *golden,
                       vkml_error *err)
{
    *golden = (vkml_golden){.path = path};
    vkml_strings *lines = &golden->lines;
    if (!vkml_split_lines(arena, text, lines, err)) {
        return false;
    }
    while (lines->count && !*vkml_skip_blanks(lines->items[lines->count - 1])) {
        lines->count--;
    }
    return true;
}

bool vkml_golden_is_empty(const vkml_golden *golden)
{
    return golden->lines.count == 0 ||
           (golden->lines.count == 1 && vkml_starts_with(golden->lines.items[0], VKML_TYPE_HEADER));
}

static bool split_listing(vkml_listing *listing, vkml_strings *lines, vkml_error *err)
{
    const char *text = vkml_text_finish(&listing->text, err);
    return text && vkml_split_lines(listing->text.arena, text, lines, err);
}

static bool floats_match(const char *expected, const char *actual)
{
    char *end = NULL;
    double a = strtod(expected, &end), b = strtod(actual, NULL);
    return end != expected &&
           (a == b || (a != 0 && b != 0 && fabs(a - b) < 1e-4 * (fabs(a) + fabs(b))));
}

static bool words_match(const char *expected, const char *actual)
{
    expected = vkml_skip_blanks(expected);
    return vkml_skip_prefix(&expected, actual) && !*vkml_skip_blanks(expected);
}

static bool differ(const vkml_golden *golden, const vkml_listing *listing, size_t line,
                   const char *summary, vkml_error *err)
{
    vkml_loc at = {.path = golden->path, .line = (uint32_t)line + 1};
    vkml_error_set(err, VKML_ERR_CHECK, at, "%s\nexpected: %.200s", summary,
                   line < golden->lines.count ? golden->lines.items[line] : "nothing more");
    vkml_listing_quote(listing, line, err);
    return false;
}

bool vkml_golden_match_buffers(const vkml_golden *golden, vkml_listing *listing, vkml_error *err)
{
    vkml_strings lines = {0};
    if (!split_listing(listing, &lines, err)) {
        return false;
    }
    size_t count = golden->lines.count, differing = 0, first = 0;
    bool floats = false;
    for (size_t i = 0; i < count; i++) {
        const char *expected = golden->lines.items[i];
        const char *actual = i < lines.count ? lines.items[i] : NULL;
        bool same = false;
        if (actual && vkml_starts_with(actual, VKML_TYPE_HEADER)) {
            floats = vkml_listing_heads_floats(actual);
            same = strcmp(expected, actual) == 0;
        } else if (actual) {
            same = floats ? floats_match(expected, actual) : words_match(expected, actual);
        }
        if (!same && differing++ == 0) {
            first = i;
        }
    }
    if (differing == 0) {
        return true;
    }
    const char *summary = vkml_format(listing->text.arena, err, "%zu of %zu lines %s", differing,
                                      count, differing == 1 ? "differs" : "differ, starting here");
    return summary && differ(golden, listing, first, summary, err);
}

bool vkml_golden_match_exactly(const vkml_golden *golden, vkml_listing *listing, vkml_error *err)
{
    vkml_strings lines = {0};
    if (!split_listing(listing, &lines, err)) {
        return false;
    }
    for (size_t i = 0; i < vkml_max(lines.count, golden->lines.count); i++) {
        if (i == vkml_min(lines.count, golden->lines.count) ||
            strcmp(lines.items[i], golden->lines.items[i]) != 0) {
            return differ(golden, listing, i, "the console text differs", err);
        }
    }
    return true;
}
