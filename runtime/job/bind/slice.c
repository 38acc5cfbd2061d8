/* Finds buffers and slices as steps name them: "w", "w[64:]", "p${i % 2}[i, :n]". */
#include <string.h>

#include "runtime/job/bind/binder.h"

static bool is_declared(const vkml_symbol *symbol)
{
    return symbol->buffer || symbol->take;
}

bool vkml_has_buffer(const vkml_scope *scope, const vkml_symbol *symbol)
{
    return symbol && (symbol->buffer || symbol->in_place.count ||
                      (symbol->take && (symbol->take->optional ||
                                        scope->frame->buffers[symbol->slot].state.given)));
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
static const vkml_literal *choose_in_place(const vkml_scope *scope, const vkml_symbol *symbol,
                                           vkml_error *err)
{
    const vkml_literal *const *all = symbol->in_place.items, *found = all[0];
    if (symbol->in_place.count == 1 ||
        count_own(scope->step ? scope->step->args : NULL, symbol->name, &found) == 1) {
        return found;
    }
    size_t count = 0;
    for (size_t i = 0; i < symbol->in_place.count; i++) {
        const vkml_memo *memo = vkml_memo_of(scope, all[i]->json, err);
        if (!memo) {
            return NULL;
        }
        found = memo->is_buffer ? all[i] : found;
        count += memo->is_buffer;
    }
    if (count == 1) {
        return found;
    }
    const vkml_json *first = all[0]->json, *second = all[1]->json;
    (void)vkml_refuse(
        err, "'%s' could be the argument at %u:%u or the one at %u:%u; declare it in 'buffers'",
        first->key, first->line, first->column, second->line, second->column);
    return NULL;
}

static bool declare_in_place(const vkml_scope *scope, const vkml_literal *argument,
                             vkml_slice *slice, vkml_error *err)
{
    vkml_buffer_expr list = {.contents.data = argument, .json = argument->json};
    if (argument->json->kind == VKML_JSON_OBJECT && !argument->buffer) {
        vkml_job_refuse_buffer(argument->json, err);
        return false;
    }
    return vkml_declare(scope, argument->buffer ? argument->buffer : &list, false, slice, err);
}

/* Outside the loop that has it, a buffer written in place has a name only if it is always one. */
static bool find_in_place(const vkml_scope *scope, const vkml_symbol *symbol, vkml_slice *slice,
                          vkml_error *err)
{
    const vkml_literal *argument = choose_in_place(scope, symbol, err);
    const vkml_memo *memo = argument ? vkml_memo_of(scope, argument->json, err) : NULL;
    if (!memo) {
        return false;
    }
    const vkml_json *json = argument->json;
    if (!memo->buffer || memo->declaring || (scope->counters && memo->buffer_count > 1) ||
        (scope->step && is_inside(json, scope->step->json))) {
        return declare_in_place(scope, argument, slice, err);
    }
    if (memo->buffer_count > 1) {
        return vkml_refuse(err,
                           "'%s' at %u:%u is another buffer for each value of a loop's counter; "
                           "declare one in 'buffers', and pass slices",
                           json->key, json->line, json->column);
    }
    slice->buffer = memo->buffer;
    return true;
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

static bool refuse_buffer(const vkml_scope *scope, const vkml_symbol *symbol, vkml_error *err)
{
    const vkml_job *job = scope->frame->job;
    const char *name = symbol->name;
    if (symbol->take) {
        return vkml_refuse(
            err, "'%s' is for a caller to pass; to run this job alone, give it in 'buffers' too",
            name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        vkml_suggestion_offer(&suggestion, (*slot)->name);
    }
    offer_arguments(&job->steps, &suggestion);
    (void)vkml_refuse(err, "unknown buffer '%s'", name);
    if (strchr(name, '.')) {
        vkml_error_append(err, "; a file is given as {\"file\": \"%s\"}", name);
    } else {
        vkml_suggestion_append(&suggestion, err);
    }
    return false;
}

static bool find_declared(const vkml_scope *scope, const vkml_symbol *symbol, vkml_slice *slice,
                          vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_buffer_slot *slot = &scope->frame->buffers[symbol->slot];
    if (!vkml_lazy_is_due(binder, &slot->state)) {
        *slice = *slot->slice;
        return true;
    }
    vkml_scope top = vkml_frame_scope(binder, scope->frame);
    uint64_t begun = vkml_lazy_begin(binder, &slot->state);
    bool known = vkml_declare(&top, symbol->buffer, top.frame->site->depth > 0, slice, err) &&
                 (slot->slice = vkml_arena_copy(binder->arena, slice, sizeof *slice, err));
    vkml_lazy_end(binder, &slot->state, begun, known);
    return known;
}

bool vkml_find_buffer(const vkml_scope *scope, const vkml_symbol *symbol, vkml_slice *slice,
                      vkml_error *err)
{
    *slice = (vkml_slice){.first = vkml_amount_of(0)};
    if (symbol->buffer ||
        (is_declared(symbol) && scope->frame->buffers[symbol->slot].state.given)) {
        return find_declared(scope, symbol, slice, err);
    }
    if (symbol->in_place.count) {
        return find_in_place(scope, symbol, slice, err);
    }
    return (symbol->take && symbol->take->optional) ||
           (vkml_find_output(scope, symbol->name, &slice->buffer, err) &&
            (slice->buffer || vkml_find_in_call(scope, symbol->name, &slice->buffer, err)) &&
            (slice->buffer || refuse_buffer(scope, symbol, err)));
}

vkml_dims vkml_slice_dims(const vkml_slice *slice)
{
    if (slice->has_dims) {
        return slice->dims;
    }
    vkml_dims dims = {.rank = slice->buffer->shape.rank};
    for (uint32_t axis = 0; axis < dims.rank; axis++) {
        dims.items[axis] = vkml_amount_of(slice->buffer->shape.dims[axis]);
    }
    return dims;
}

vkml_amount vkml_slice_count(vkml_binder *binder, const vkml_slice *slice)
{
    if (!slice->has_dims) {
        return vkml_amount_of(slice->buffer ? vkml_shape_count(&slice->buffer->shape) : 0);
    }
    return vkml_dims_count(binder, &slice->dims, 0, slice->dims.rank);
}

/* Reads a bound, unless the slice leaves it out. One below zero counts from the end. */
static bool read_bound(const vkml_scope *scope, const vkml_expr *expr, vkml_amount length,
                       vkml_amount *bound, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_value value = {.amount = *bound};
    if (expr && !vkml_evaluate(scope, expr, &value, err)) {
        return false;
    }
    if (expr && (value.text || value.list ||
                 !vkml_holds(binder, value.amount, VKML_OP_IS_WHOLE, value.amount))) {
        const char *text = vkml_value_text(binder, &value, err);
        return text && vkml_refuse(err, "a slice needs whole numbers, not %s", text);
    }
    bool from_end = expr && vkml_holds(binder, value.amount, VKML_OP_LESS, vkml_amount_of(0));
    *bound = from_end ? vkml_apply(binder, VKML_OP_ADD, length, value.amount) : value.amount;
    return true;
}

/* Whether the axes before `axis` leave one row, so that any part of it is contiguous. */
static bool is_one_row(vkml_binder *binder, const vkml_dims *dims, uint32_t axis)
{
    return vkml_holds(binder, vkml_dims_count(binder, dims, 0, axis), VKML_OP_AT_MOST,
                      vkml_amount_of(1));
}

/* Applies one subscript along `*axis`, and moves that on to where the next would apply. */
static bool narrow(const vkml_scope *scope, const char *text, const vkml_subscript *it,
                   uint32_t *axis, vkml_slice *slice, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_dims dims = vkml_slice_dims(slice);
    bool has_axis = *axis < dims.rank;
    vkml_amount begin = vkml_amount_of(0), length = has_axis ? dims.items[*axis] : begin;
    vkml_amount end = length;
    if (!read_bound(scope, it->begin, length, &begin, err) ||
        !read_bound(scope, it->end, length, &end, err)) {
        return false;
    }
    end = it->is_range ? end : vkml_apply(binder, VKML_OP_ADD, begin, vkml_amount_of(1));
    if (!has_axis || vkml_holds(binder, begin, VKML_OP_LESS, vkml_amount_of(0)) ||
        (it->is_range && vkml_holds(binder, begin, VKML_OP_GREATER, end)) ||
        vkml_holds(binder, end, VKML_OP_GREATER, length)) {
        return vkml_refuse(err, "\"%s\" takes %s:%s, which is not within the shape %s", text,
                           vkml_number_format(vkml_present(binder, begin)).text,
                           vkml_number_format(vkml_present(binder, end)).text,
                           vkml_dims_format(binder, &dims).text);
    }
    vkml_amount taken = vkml_apply(binder, VKML_OP_SUBTRACT, end, begin);
    if (!is_one_row(binder, &dims, *axis) && !vkml_holds(binder, taken, VKML_OP_EQUAL, length)) {
        return vkml_refuse(err,
                           "\"%s\" takes a part of each of several rows, so it is not contiguous; "
                           "pass the whole, and give the kernel an offset and a stride",
                           text);
    }
    vkml_amount row = vkml_dims_count(binder, &dims, *axis + 1, dims.rank);
    slice->first = vkml_apply(binder, VKML_OP_ADD, slice->first,
                              vkml_apply(binder, VKML_OP_MULTIPLY, begin, row));
    if (it->is_range) {
        dims.items[(*axis)++] = taken;
    } else {
        dims.rank--;
        memmove(dims.items + *axis, dims.items + *axis + 1, (dims.rank - *axis) * sizeof row);
    }
    slice->dims = dims;
    slice->has_dims = slice->sliced = true;
    return true;
}

static bool find_parsed(const vkml_scope *scope, const vkml_view_expr *view, vkml_slice *slice,
                        vkml_error *err)
{
    if (!vkml_find_buffer(scope, view->symbol, slice, err)) {
        return false;
    }
    if (view->mistake || (view->subscripts.count && !slice->buffer)) {
        return view->mistake
                   ? vkml_refuse(err, "%s", view->mistake)
                   : vkml_refuse(err, "'%s' is null, and cannot be sliced", view->symbol->name);
    }
    uint32_t axis = 0;
    VKML_EACH(const vkml_subscript, it, &view->subscripts) {
        axis = it->opens ? 0 : axis;
        slice->vague |= !slice->buffer->declaration->has_shape;
        if (!slice->vague && !narrow(scope, view->text, it, &axis, slice, err)) {
            return false;
        }
    }
    return true;
}

/* A ${...} inside the brackets is most often a number, and then need not be pinned. */
bool vkml_find_slice(const vkml_scope *scope, const vkml_view_expr *view, vkml_slice *slice,
                     vkml_error *err)
{
    if (view->symbol && find_parsed(scope, view, slice, err)) {
        return true;
    }
    const char *text = NULL;
    if (!view->spelling || !vkml_evaluate_text(scope, view->spelling, &text, err)) {
        return vkml_placed(false, view->json, err);
    }
    vkml_names names = vkml_scope_names(scope, &(vkml_map){0});
    const vkml_view_expr *spelled = vkml_parse_view(&names, text, view->json, err);
    return vkml_placed(spelled && (spelled->symbol ? find_parsed(scope, spelled, slice, err)
                                                   : vkml_refuse(err, "unknown buffer '%s'", text)),
                       view->json, err);
}

bool vkml_read_slice(const vkml_scope *scope, const vkml_literal *argument, vkml_slice *slice,
                     vkml_error *err)
{
    const vkml_json *json = argument->json;
    *slice = (vkml_slice){.first = vkml_amount_of(0)};
    if (json->kind == VKML_JSON_ARRAY || json->kind == VKML_JSON_OBJECT) {
        vkml_memo *memo = vkml_memo_of(scope, json, err);
        if (memo) {
            memo->is_buffer = true;
        }
        return memo && declare_in_place(scope, argument, slice, err);
    }
    return json->kind == VKML_JSON_STRING
               ? vkml_find_slice(scope, argument->view, slice, err)
               : json->kind == VKML_JSON_NULL ||
                     vkml_json_fail(err, json,
                                    "expected a buffer (a name, a list, an object or null), not %s",
                                    vkml_json_kind_name(json->kind));
}

bool vkml_use_slice(const vkml_scope *scope, const vkml_view_expr *view, vkml_slice *slice,
                    vkml_error *err)
{
    return vkml_find_slice(scope, view, slice, err) &&
           (slice->buffer ? vkml_buffer_enlist(scope->binder, slice->buffer, err)
                          : vkml_json_fail(err, view->json, "'%s' is null", view->text));
}

bool vkml_slice_is_ready(vkml_binder *binder, const vkml_slice *slice)
{
    bool ready = slice->buffer->layout.type && !slice->vague;
    binder->is_draft |= !ready;
    return ready;
}

/* From what its buffer's shape counts. False if that cuts through an element. */
static bool to_bytes(vkml_binder *binder, const vkml_job_buffer *buffer, vkml_amount *amount)
{
    vkml_amount width = vkml_amount_of(buffer->layout.leaves.count);
    if (buffer->dtype && buffer->layout.leaves.count > 1) {
        *amount = vkml_apply(binder, VKML_OP_DIVIDE, *amount, width);
        if (!vkml_holds(binder, *amount, VKML_OP_IS_WHOLE, *amount)) {
            return false;
        }
    }
    *amount =
        vkml_apply(binder, VKML_OP_MULTIPLY, *amount, vkml_amount_of(buffer->layout.stride_bytes));
    return true;
}

bool vkml_slice_span(vkml_binder *binder, const vkml_slice *slice, const vkml_json *json,
                     vkml_span *span, vkml_error *err)
{
    vkml_job_buffer *buffer = slice->buffer;
    *span = (vkml_span){.buffer = VKML_NO_BUFFER};
    if (!buffer || !vkml_buffer_enlist(binder, buffer, err) ||
        !vkml_slice_is_ready(binder, slice)) {
        return !buffer || buffer->declaration->used;
    }
    vkml_amount first = slice->first, size = vkml_slice_count(binder, slice);
    bool is_empty = buffer->declaration->sized_by_counter && !slice->sliced
                        ? !vkml_is_true(binder, size)
                        : !vkml_shape_count(&buffer->shape);
    /* A whole buffer that does not divide is refused, in better words, when it gets its size. */
    if (!(to_bytes(binder, buffer, &first) && to_bytes(binder, buffer, &size)) && slice->has_dims) {
        return vkml_json_fail(err, json, "this slice of '%s' cuts through a %s", buffer->name,
                              buffer->layout.type->name);
    }
    if (!is_empty) {
        *span = (vkml_span){buffer->index, vkml_present(binder, first).magnitude,
                            vkml_present(binder, size).magnitude, first.formula, size.formula};
    }
    return true;
}

bool vkml_slice_view(vkml_binder *binder, const vkml_slice *slice, const vkml_json *json,
                     vkml_view *view, vkml_error *err)
{
    vkml_dims dims = vkml_slice_dims(slice);
    *view = (vkml_view){slice->buffer, vkml_present(binder, slice->first).magnitude,
                        slice->first.formula, vkml_dims_pin(binder, &dims)};
    return vkml_slice_span(binder, slice, json, &(vkml_span){0}, err);
}
