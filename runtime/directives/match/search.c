/* Runs the automaton of a regular expression over a text. */
#include <string.h>

#include "runtime/directives/match/pattern.h"

enum {
    FREE_STEPS = 10000000,
    STEPS_PER_CHARACTER = 1000,
};

/* One way through the automaton so far. */
typedef struct {
    size_t state, start;
} thread;

/* In the order of their starts. Of several in one state, only the first is kept. */
typedef struct {
    thread *items;
    size_t count;
} threads;

typedef struct {
    const vkml_ere *ere;
    const char *text;
    size_t length;
    vkml_error *err;

    threads now, next;
    size_t goal;       /* the state at which a scan has matched */
    uint64_t *entered; /* the round in which each state last was */
    uint64_t round, steps;
    size_t start;           /* of the latest match that a scan has found */
    VKML_LIST(size_t) ends; /* of all that are yet to be tried */

    size_t *current, *best; /* bounds of the pieces */
    bool found;
    size_t furthest; /* no match ends later */
} searcher;

/* Adds a thread for each state that `way` leads to without taking a character. */
static void enter(searcher *s, threads *list, thread way, size_t at)
{
    while (s->entered[way.state] != s->round) {
        s->entered[way.state] = s->round;
        s->steps++;
        if (way.state == s->goal || s->ere->states.items[way.state].kind == VKML_ERE_TAKE) {
            list->items[list->count++] = way;
            return;
        }
        const vkml_ere_state *state = &s->ere->states.items[way.state];
        if ((state->kind == VKML_ERE_LINE_START && at > 0 && s->text[at - 1] != '\n') ||
            (state->kind == VKML_ERE_LINE_END && at < s->length && s->text[at] != '\n')) {
            return;
        }
        if (state->kind == VKML_ERE_FORK) {
            enter(s, list, (thread){way.state + (size_t)state->skip, way.start}, at);
        }
        way.state += state->kind == VKML_ERE_JUMP ? (size_t)state->skip : 1;
    }
}

static bool takes(const searcher *s, size_t state, size_t at)
{
    if (at == s->length) {
        return false;
    }
    unsigned char c = (unsigned char)s->text[at];
    return s->ere->states.items[state].set[c / 8] >> c % 8 & 1;
}

/* Follows all ways through the states of `part` at once, from each start up to `last_start`, and
 * adds the ends of the matches. The last one added is the longest of those that start first. */
static bool scan(searcher *s, vkml_ere_piece part, size_t at, size_t last_start)
{
    s->goal = part.end;
    s->now.count = 0;
    for (s->round++; at <= last_start || s->now.count; at++) {
        if (at <= last_start) {
            enter(s, &s->now, (thread){part.first, at}, at);
        }
        s->round++;
        s->next.count = 0;
        for (size_t i = 0; i < s->now.count && s->now.items[i].start <= last_start; i++) {
            thread way = s->now.items[i];
            if (way.state == s->goal) {
                s->start = last_start = way.start;
                if (!VKML_APPEND(s->ere->arena, &s->ends, at, s->err)) {
                    return false;
                }
            } else if (takes(s, way.state, at)) {
                enter(s, &s->next, (thread){way.state + 1, way.start}, at + 1);
            }
        }
        threads done = s->now;
        s->now = s->next;
        s->next = done;
    }
    return true;
}

/* Adds each end that a piece can have if it starts `at`, the furthest last. */
static bool add_ends(searcher *s, vkml_ere_piece piece, size_t at)
{
    if (!piece.repeats) {
        return scan(s, piece, at, at);
    }
    size_t from = s->current[piece.repeats - 1], length = s->current[piece.repeats] - from;
    s->steps += 1 + length / 32;
    return length > s->length - at || memcmp(s->text + from, s->text + at, length) != 0 ||
           VKML_APPEND(s->ere->arena, &s->ends, at + length, s->err);
}

/* Tries the ways to share the text from `at` on among the pieces from `index` on. */
static bool divide(searcher *s, size_t index, size_t at)
{
    size_t count = s->ere->pieces.count, pending = s->ends.count;
    s->current[index] = at;
    if (index == count) {
        if (!s->found || at > s->best[count]) {
            memcpy(s->best, s->current, (count + 1) * sizeof *s->best);
            s->found = true;
        }
        return true;
    }
    if (s->steps > FREE_STEPS + STEPS_PER_CHARACTER * (uint64_t)s->length) {
        return vkml_fail(s->err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "the pattern's captures can be placed in too many ways; make its regular "
                         "expressions narrower");
    }
    bool ok = add_ends(s, s->ere->pieces.items[index], at);
    while (ok && s->ends.count > pending && !(s->found && s->best[count] == s->furthest)) {
        ok = divide(s, index + 1, s->ends.items[--s->ends.count]);
    }
    return ok;
}

static bool has_repeats(const vkml_ere *ere)
{
    VKML_EACH(const vkml_ere_piece, piece, &ere->pieces) {
        if (piece->repeats) {
            return true;
        }
    }
    return false;
}

static bool search(searcher *s, bool divided)
{
    /* No automaton can match the same text twice, so each start is tried by itself. */
    if (has_repeats(s->ere)) {
        bool ok = true;
        for (size_t start = 0; ok && !s->found && start <= s->length; start++) {
            ok = divide(s, 0, start);
        }
        return ok;
    }
    if (!scan(s, (vkml_ere_piece){.end = s->ere->states.count}, 0, s->length)) {
        return false;
    }
    if (!s->ends.count) {
        return true;
    }
    s->best[0] = s->start;
    s->best[s->ere->pieces.count] = s->furthest = s->ends.items[s->ends.count - 1];
    s->found = !divided;
    s->steps = 0;
    return !divided || divide(s, 0, s->start);
}

bool vkml_ere_search(const vkml_ere *ere, const char *text, size_t length, bool divided,
                     const size_t **bounds, vkml_error *err)
{
    size_t states = ere->states.count + 1, places = ere->pieces.count + 1;
    searcher s = {ere,
                  text,
                  length,
                  err,
                  .now.items = VKML_NEW(ere->arena, thread, states, err),
                  .next.items = VKML_NEW(ere->arena, thread, states, err),
                  .entered = VKML_NEW(ere->arena, uint64_t, states, err),
                  .current = VKML_NEW(ere->arena, size_t, places, err),
                  .best = VKML_NEW(ere->arena, size_t, places, err),
                  .furthest = length};
    bool ok =
        s.now.items && s.next.items && s.entered && s.current && s.best && search(&s, divided);
    *bounds = s.found ? s.best : NULL;
    return ok;
}
