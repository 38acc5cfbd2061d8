/* Finds buffers and slices as steps name them: "w", "w[64:]", "p${i % 2}[i, :n]". */
#include <string.h>

#include "runtime/job/bind/binder.h"

static bool is_given(const vkml_scope *s, const vkml_symbol *symbol)
{
    return symbol->take && s->frame->buffers[symbol->slot].given;
}

bool vkml_has_buffer(const vkml_scope *s, const vkml_symbol *symbol)
{
    return symbol && (symbol->buffer || symbol->in_place.count || is_given(s, symbol) ||
                      (symbol->take && symbol->take->optional));
}

static bool is_inside(const vkml_json *json, const vkml_json *outer)
{
    while (json && json != outer) {
        json = json->parent;
    }
    return json != NULL;
}

/* How many arguments of this name the step has; `*found` is one of them. */
static size_t count_own(const vkml_literal *object, const char *name, const vkml_literal **found)
{
    size_t count = 0;
    for (size_t i = 0; object && i < object->json->count; i++) {
        const vkml_literal *member = &object->items[i];
        if (!member->buffer && member->json->kind != VKML_JSON_ARRAY) {
            count += count_own(member, name, found);
        } else if (strcmp(member->json->key, name) == 0) {
            *found = member;
            count++;
        }
    }
    return count;
}

/* Of several arguments with one name: the step's own, or else the only one that is a buffer. */
static const vkml_literal *choose_in_place(const vkml_scope *s, const vkml_symbol *symbol)
{
    const vkml_literal *const *all = symbol->in_place.items, *found = all[0];
    if (symbol->in_place.count == 1 ||
        count_own(s->step ? s->step->args : NULL, symbol->name, &found) == 1) {
        return found;
    }
    size_t count = 0;
    for (size_t i = 0; i < symbol->in_place.count; i++) {
        if (vkml_memo_of(s, all[i]->json)->is_buffer) {
            found = all[i];
            count++;
        }
    }
    if (count != 1) {
        const vkml_json *first = all[0]->json, *second = all[1]->json;
        vkml_refuse(
            s, NULL,
            "'%s' could be the argument at %u:%u or the one at %u:%u; declare it in 'buffers'",
            first->key, first->line, first->column, second->line, second->column);
    }
    return found;
}

static vkml_slice declare_in_place(const vkml_scope *s, const vkml_literal *argument)
{
    vkml_buffer_expr list = {.contents.data = argument, .json = argument->json};
    if (argument->json->kind == VKML_JSON_OBJECT && !argument->buffer) {
        vkml_job_refuse_buffer(argument->json, s->err);
        vkml_throw_at(s, NULL);
    }
    return vkml_declare(s, argument->buffer ? argument->buffer : &list, false);
}

/* Outside the loop that has it, a buffer written in place has a name only if it is always one. */
static vkml_slice find_in_place(const vkml_scope *s, const vkml_symbol *symbol)
{
    const vkml_literal *argument = choose_in_place(s, symbol);
    const vkml_json *json = argument->json;
    const vkml_memo *memo = vkml_memo_of(s, json);
    if (!memo->buffer || vkml_is_pending(s, memo) || (s->counters && memo->buffer_count > 1) ||
        (s->step && is_inside(json, s->step->json))) {
        return declare_in_place(s, argument);
    }
    if (memo->buffer_count > 1) {
        vkml_refuse(s, NULL,
                    "'%s' at %u:%u is another buffer for each value of a loop's counter; declare "
                    "one in 'buffers', and pass slices",
                    json->key, json->line, json->column);
    }
    if (memo->buffer->declaration->draft != s->binder->kept.draft_count) {
        vkml_note_naming(s, memo->buffer->declaration);
    }
    return vkml_slice_whole(memo->buffer, json);
}

static void offer_arguments(const vkml_steps *steps, vkml_suggestion *suggestion)
{
    VKML_EACH(const vkml_step, step, steps) {
        VKML_JSON_EACH(member, step->args ? step->args->json : NULL) {
            if (member->kind == VKML_JSON_ARRAY || member->kind == VKML_JSON_OBJECT) {
                vkml_suggestion_offer(suggestion, member->key);
            }
        }
        if (step->kind == VKML_STEP_LOOP) {
            offer_arguments(&step->loop.body, suggestion);
        }
    }
}

static _Noreturn void refuse_buffer(const vkml_scope *s, const vkml_symbol *symbol)
{
    const char *name = symbol->name;
    if (symbol->take) {
        vkml_refuse(s, NULL,
                    "'%s' is for a caller to pass; to run this job alone, give it in 'buffers' too",
                    name);
    }
    if (symbol->definition) {
        vkml_refuse(s, NULL,
                    "'%s' is a value, where a buffer is wanted; did you mean {\"data\": \"%s\"}?",
                    name, name);
    }
    if (strchr(name, '.')) {
        vkml_refuse(s, NULL,
                    "unknown buffer '%s', and no earlier call is named '%.*s'; a file is given as "
                    "{\"file\": \"%s\"}",
                    name, (int)strcspn(name, "."), name, name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const vkml_symbol *const, slot, &s->frame->job->slots) {
        vkml_suggestion_offer(&suggestion, (*slot)->name);
    }
    offer_arguments(&s->frame->job->steps, &suggestion);
    vkml_complain(s, "unknown buffer '%s'", name);
    vkml_suggestion_append(&suggestion, s->err);
    vkml_throw_at(s, NULL);
}

static vkml_slice find_declared(const vkml_scope *s, const vkml_symbol *symbol)
{
    vkml_buffer_slot *slot = &s->frame->buffers[symbol->slot];
    if (!vkml_is_valid(s, slot->valid)) {
        vkml_scope top = vkml_frame_scope(s, s->frame);
        uint64_t pin_count = s->binder->pin_count;
        vkml_slice slice = vkml_declare(&top, symbol->buffer, s->frame->call != 0);
        slot->slice = BIND_COPY(s, &slice, 1);
        slot->valid = vkml_validity_since(s, pin_count);
    }
    return *slot->slice;
}

static vkml_slice find_buffer(const vkml_scope *s, const vkml_symbol *symbol)
{
    if (symbol->buffer || is_given(s, symbol)) {
        return find_declared(s, symbol);
    }
    if (symbol->in_place.count) {
        return find_in_place(s, symbol);
    }
    if (symbol->take && symbol->take->optional) {
        return vkml_slice_whole(NULL, NULL);
    }
    vkml_job_buffer *buffer = vkml_find_output(s, symbol->name);
    buffer = buffer ? buffer : vkml_find_in_call(s, symbol->name);
    if (!buffer) {
        refuse_buffer(s, symbol);
    }
    return vkml_slice_whole(buffer, NULL);
}

static vkml_slice find_parsed(const vkml_scope *s, const vkml_view_expr *view)
{
    vkml_scope here = *s;
    here.place = view->json ? view->json : s->place;
    vkml_slice slice = find_buffer(&here, view->symbol);
    slice.json = here.place;
    vkml_slice_narrow(&here, &slice, view);
    return slice;
}

/* A ${...} inside the brackets is most often a number, and then need not be pinned. */
vkml_slice vkml_find_slice(const vkml_scope *s, const vkml_view_expr *view)
{
    if (!view->spelling) {
        return find_parsed(s, view);
    }
    vkml_view_expr as_written = *view;
    as_written.spelling = NULL;
    vkml_slice slice;
    if (view->symbol && vkml_try_find(s, &as_written, &slice)) {
        return slice;
    }
    vkml_names names = vkml_scope_names(s);
    const char *text = vkml_evaluate_text(s, view->spelling);
    const vkml_view_expr *spelled = vkml_parse_view(&names, text, view->json);
    if (!spelled->symbol) {
        vkml_refuse(s, view->json, "unknown buffer '%s'", text);
    }
    return find_parsed(s, spelled);
}

typedef struct {
    const vkml_scope *scope;
    const vkml_view_expr *view;
    vkml_slice *slice;
} search;

static void find_into(void *context)
{
    const search *it = context;
    *it->slice = vkml_find_slice(it->scope, it->view);
}

bool vkml_try_find(const vkml_scope *s, const vkml_view_expr *view, vkml_slice *slice)
{
    return vkml_catch(&s->binder->escape, find_into, &(search){s, view, slice});
}

vkml_slice vkml_use_slice(const vkml_scope *s, const vkml_view_expr *view)
{
    vkml_slice slice = vkml_find_slice(s, view);
    if (!slice.buffer) {
        vkml_refuse(s, view->json, "'%s' is null", view->text);
    }
    vkml_buffer_enlist(s, slice.buffer);
    return slice;
}

vkml_slice vkml_read_slice(const vkml_scope *s, const vkml_literal *argument)
{
    const vkml_json *json = argument->json;
    if (argument->view) {
        return vkml_find_slice(s, argument->view);
    }
    if (json->kind == VKML_JSON_ARRAY || json->kind == VKML_JSON_OBJECT) {
        vkml_memo_of(s, json)->is_buffer = true;
        return declare_in_place(s, argument);
    }
    if (json->kind != VKML_JSON_NULL) {
        vkml_refuse(s, json, "expected a buffer (a name, a list, an object or null), not %s",
                    vkml_json_kind_name(json->kind));
    }
    return vkml_slice_whole(NULL, json);
}
