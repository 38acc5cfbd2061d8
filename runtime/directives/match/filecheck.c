/* Holds a listing against check lines. */
#include <string.h>

#include "runtime/directives/match/match.h"
#include "runtime/directives/match/pattern.h"

typedef struct {
    vkml_matcher matcher;
    const vkml_listing *listing;
    vkml_range left; /* from the last match to the end of the current label's block */
    /* The NOT checks that wait for the next match to close their range. */
    const vkml_check *nots;
    size_t not_count;
} checker;

static size_t count_newlines(const checker *c, size_t start, size_t end)
{
    size_t count = 0;
    for (size_t i = start; i < end; i++) {
        count += c->matcher.text[i] == '\n';
    }
    return count;
}

/* Fails a check, and points at the output's line. */
static bool mismatch(const checker *c, const vkml_check *check, const char *summary, size_t line,
                     vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_CHECK, check->at, "%s %s\nexpected: %s%.200s", check->label,
                   summary, check->kind == VKML_CHECK_NOT ? "no " : "",
                   *check->pattern ? check->pattern : "an empty line");
    vkml_pattern_explain(&c->matcher, check, err);
    vkml_listing_quote(c->listing, line, err);
    return false;
}

/* The line on which a check would first be expected to match. */
static size_t expected_line(const checker *c, const vkml_check *check)
{
    const char *text = c->matcher.text;
    size_t at = c->left.start;
    if (at == 0) {
        return vkml_starts_with(text, VKML_TYPE_HEADER) && !strstr(check->pattern, "type");
    }
    return count_newlines(c, 0, at) + (check->kind != VKML_CHECK_SAME);
}

static bool find(checker *c, const vkml_check *check, size_t from, vkml_range *match,
                 vkml_error *err)
{
    bool found = false;
    vkml_range range = {from, c->left.end};
    if (!vkml_pattern_find(&c->matcher, check, range, &found, match, err)) {
        return false;
    }
    bool one_line = check->kind == VKML_CHECK_NEXT || check->kind == VKML_CHECK_SAME ||
                    check->kind == VKML_CHECK_EMPTY;
    if (found && one_line) {
        found = count_newlines(c, from, match->start) == (check->kind != VKML_CHECK_SAME);
    }
    return found || mismatch(c, check, one_line ? "does not match" : "matches nothing from here on",
                             expected_line(c, check), err);
}

/* Moves past `matched`, once the waiting NOT checks hold in what lies before it. */
static bool advance(checker *c, vkml_range matched, vkml_error *err)
{
    vkml_range skipped = {c->left.start, matched.start};
    for (; c->not_count; c->nots++, c->not_count--) {
        bool found = false;
        vkml_range match;
        if (!vkml_pattern_find(&c->matcher, c->nots, skipped, &found, &match, err)) {
            return false;
        }
        if (found) {
            return mismatch(c, c->nots, "matches", count_newlines(c, 0, match.start), err);
        }
    }
    c->left.start = matched.end;
    return true;
}

static bool match_in_order(checker *c, const vkml_check *check, vkml_error *err)
{
    for (uint32_t i = 0; i < check->count; i++) {
        size_t from = c->left.start;
        vkml_range match;
        if (!find(c, check, from, &match, err)) {
            if (i > 0 && err->status == VKML_ERR_CHECK) {
                vkml_error_append(err, "\nit matched %u of %u times", i, check->count);
            }
            return false;
        }
        if (!advance(c, match, err)) {
            return false;
        }
        /* An empty match would only repeat itself. */
        if (match.end == from) {
            break;
        }
    }
    return true;
}

/* Finds a match that overlaps none of the `count` in `taken`, and adds it to them, in order. */
static bool take_match(checker *c, const vkml_check *check, vkml_range *taken, size_t count,
                       vkml_error *err)
{
    size_t from = c->left.start;
    for (size_t i = 0;; i++) {
        vkml_range match;
        if (!find(c, check, from, &match, err)) {
            return false;
        }
        while (i < count && taken[i].end <= match.start) {
            i++;
        }
        if (i == count || match.end <= taken[i].start) {
            memmove(&taken[i + 1], &taken[i], (count - i) * sizeof *taken);
            taken[i] = match;
            return true;
        }
        from = taken[i].end;
    }
}

static bool match_in_any_order(checker *c, const vkml_check *checks, size_t count, vkml_error *err)
{
    vkml_range *taken = VKML_NEW(c->matcher.arena, vkml_range, count, err);
    if (!taken) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!take_match(c, &checks[i], taken, i, err)) {
            return false;
        }
    }
    return advance(c, (vkml_range){taken[0].start, taken[count - 1].end}, err);
}

static bool match_block(checker *c, const vkml_check *checks, size_t count, vkml_error *err)
{
    for (size_t i = 0, run = 1; i < count; i += run, run = 1) {
        vkml_check_kind kind = checks[i].kind;
        while ((kind == VKML_CHECK_DAG || kind == VKML_CHECK_NOT) && i + run < count &&
               checks[i + run].kind == kind) {
            run++;
        }
        if (kind == VKML_CHECK_NOT) {
            c->nots = &checks[i];
            c->not_count = run;
        } else if (!(kind == VKML_CHECK_DAG ? match_in_any_order(c, &checks[i], run, err)
                                            : match_in_order(c, &checks[i], err))) {
            return false;
        }
    }
    return true;
}

/* Labels are found first, and each ends the block in which the checks up to it must match. */
static bool match_all(checker *c, const vkml_checks *checks, vkml_error *err)
{
    size_t length = strlen(c->matcher.text), first = 0;
    c->left.end = length;
    for (size_t i = 0; i < checks->count; i++) {
        vkml_range label;
        if (checks->items[i].kind != VKML_CHECK_LABEL) {
            continue;
        }
        if (!find(c, &checks->items[i], c->left.start, &label, err)) {
            return false;
        }
        c->left.end = label.end;
        if (!match_block(c, &checks->items[first], i + 1 - first, err)) {
            return false;
        }
        c->left = (vkml_range){label.end, length};
        first = i + 1;
    }
    return match_block(c, &checks->items[first], checks->count - first, err);
}

static bool saw_only_header(const checker *c)
{
    return vkml_starts_with(c->matcher.text, VKML_TYPE_HEADER) && c->not_count == 0 &&
           count_newlines(c, 0, c->left.start) == 0;
}

bool vkml_filecheck(const vkml_checks *checks, vkml_listing *listing, const vkml_events *events,
                    vkml_error *err)
{
    vkml_arena *arena = listing->text.arena;
    const char *text = vkml_text_finish(&listing->text, err);
    text = text ? vkml_squeeze_blanks(arena, text, err) : NULL;
    if (!text || checks->count == 0) {
        return text != NULL;
    }
    checker c = {.matcher = {.arena = arena, .text = text}, .listing = listing};
    bool held = match_all(&c, checks, err);
    if (held && (!*text || saw_only_header(&c))) {
        vkml_loc at = checks->items[0].at;
        vkml_emit(events, VKML_EVENT_WARNING, "%s:%u: warning: this test checks no value, as %s",
                  at.path, at.line,
                  *text ? "its checks all match in the 'type:' line" : "it prints none");
    }
    held = held && advance(&c, (vkml_range){c.left.end, c.left.end}, err);
    vkml_arena_release(&c.matcher.scratch);
    return held;
}
