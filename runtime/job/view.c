#include "runtime/job/view.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/job/arithmetic.h"

#define refuse(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

bool vkml_view_exists(const vkml_scope *scope, const char *name)
{
    const vkml_name *found = vkml_job_find(scope->frame->job, name);
    return found && (found->buffer || found->inlined.count || vkml_scope_passed(scope, name));
}

/* Of several arguments with one name: the step's own, or else the only one that is a buffer. */
static const vkml_json *choose_inline(const vkml_scope *scope, const vkml_name *name,
                                      vkml_error *err)
{
    const void *key[] = {scope->step};
    const vkml_inlined *own = vkml_map_get(&name->inlined_by_step, key, sizeof key);
    if (own && own->count == 1) {
        return own->items[0];
    }
    const vkml_json *const *all = name->inlined.items;
    const vkml_json *bound = NULL;
    size_t bound_count = 0;
    for (size_t i = 0; i < name->inlined.count; i++) {
        const vkml_memo *memo = vkml_scope_memo(scope, all[i], err);
        if (!memo) {
            return NULL;
        }
        if (memo->bound || name->inlined.count == 1) {
            bound = all[i];
            bound_count++;
        }
    }
    if (bound_count == 1) {
        return bound;
    }
    (void)refuse(err,
                 "'%s' could be the argument at %u:%u or the one at %u:%u; declare it in 'buffers'",
                 all[0]->key, all[0]->line, all[0]->column, all[1]->line, all[1]->column);
    return NULL;
}

static void offer_arguments(const vkml_steps *steps, vkml_suggestion *suggestion)
{
    VKML_EACH(const vkml_step, step, steps) {
        VKML_JSON_EACH(member, vkml_json_get(step->json, "args")) {
            if (member->kind == VKML_JSON_ARRAY || member->kind == VKML_JSON_OBJECT) {
                vkml_suggestion_offer(suggestion, member->key);
            }
        }
        offer_arguments(&step->body, suggestion);
    }
}

static bool refuse_buffer(const vkml_scope *scope, const char *name, vkml_error *err)
{
    const vkml_job *job = scope->frame->job;
    const vkml_name *found = vkml_job_find(job, name);
    if (found && found->taken) {
        return refuse(
            err, "'%s' is for a caller to pass; to run this job alone, give it in 'buffers' too",
            name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_JSON_EACH(member, vkml_json_get(job->root, "buffers")) {
        vkml_suggestion_offer(&suggestion, member->key);
    }
    VKML_JSON_EACH(item, vkml_json_get(job->root, "takes")) {
        vkml_suggestion_offer(&suggestion, item->string);
    }
    offer_arguments(&job->steps, &suggestion);
    (void)refuse(err, "unknown buffer '%s'", name);
    if (strchr(name, '.')) {
        vkml_error_append(err, "; a file is given as {\"file\": \"%s\"}", name);
    } else {
        vkml_suggestion_append(&suggestion, err);
    }
    return false;
}

static vkml_job_buffer *find_inline(const vkml_scope *scope, const vkml_name *name, vkml_error *err)
{
    const vkml_json *json = choose_inline(scope, name, err);
    const vkml_memo *memo = json ? vkml_scope_memo(scope, json, err) : NULL;
    if (memo && memo->bound && !memo->buffer && !memo->declaring && !scope->loops) {
        (void)refuse(err,
                     "'%s' at %u:%u is another buffer for each value of a loop's counter; declare "
                     "one in 'buffers', and pass slices",
                     json->key, json->line, json->column);
        return NULL;
    }
    return memo ? vkml_job_buffer_declare(scope, json, err) : NULL;
}

static bool find_whole(const vkml_scope *scope, const char *name, vkml_view *view, vkml_error *err)
{
    const vkml_passed *passed = vkml_scope_passed(scope, name);
    const vkml_name *found = passed ? NULL : vkml_job_find(scope->frame->job, name);
    *view = passed ? passed->view : (vkml_view){0};
    if (found && found->buffer) {
        vkml_scope top = vkml_frame_scope(scope->owner, scope->frame);
        top.arena = scope->arena;
        view->buffer = vkml_job_buffer_declare(&top, found->buffer, err);
    } else if (found && found->inlined.count) {
        view->buffer = find_inline(scope, found, err);
    } else {
        return passed || refuse_buffer(scope, name, err);
    }
    return view->buffer != NULL;
}

const vkml_shape *vkml_view_shape(const vkml_view *view)
{
    return view->sliced ? &view->shape : &view->buffer->shape;
}

/* Reads a bound, unless the slice leaves it out. One below zero counts from the end. */
static bool read_bound(const vkml_scope *scope, const char **at, vkml_number length,
                       vkml_number *bound, vkml_error *err)
{
    *at += strspn(*at, " ");
    if (**at == ':' || **at == ']') {
        return true;
    }
    vkml_environment environment = vkml_scope_environment(scope);
    vkml_value value;
    if (!vkml_evaluate_start(&environment, at, &value, err)) {
        return false;
    }
    *bound = value.number.real < 0 ? vkml_number_add(length, value.number) : value.number;
    return (!value.text && value.number.exact) ||
           refuse(err, "a slice needs whole numbers, not %s",
                  value.text ? value.text : vkml_number_format(value.number).text);
}

/* Applies the "[a:b]" or "[i]" that `*at` starts with. */
static bool apply_slice(const vkml_scope *scope, const char *text, const char **at, vkml_view *view,
                        vkml_error *err)
{
    vkml_shape shape = *vkml_view_shape(view);
    vkml_number length = vkml_number_from_uint(shape.dims[0]);
    vkml_number begin = vkml_number_from_int(0), end = length;
    const char *start = ++*at;
    if (!read_bound(scope, at, length, &begin, err)) {
        return false;
    }
    bool ranged = **at == ':';
    *at += ranged;
    if (ranged && !read_bound(scope, at, length, &end, err)) {
        return false;
    }
    if (**at != ']' || *at == start) {
        return refuse(
            err,
            "a slice reads name[begin:end] or name[index], over the first axis only, not \"%s\"",
            text);
    }
    ++*at;
    view->vague |= !view->buffer->has_shape;
    if (view->vague) {
        return true;
    }
    end = ranged ? end : vkml_number_add(begin, vkml_number_from_int(1));
    if (!shape.rank || begin.real < 0 || begin.real > end.real || end.real > length.real) {
        return refuse(err, "\"%s\" takes %s:%s, which is not within the shape %s", text,
                      vkml_number_format(begin).text, vkml_number_format(end).text,
                      vkml_shape_format(&shape).text);
    }
    vkml_shape row = {.rank = shape.rank - 1};
    memcpy(row.dims, shape.dims + 1, row.rank * sizeof *row.dims);
    shape.dims[0] = end.magnitude - begin.magnitude;
    view->sliced = true;
    view->first += begin.magnitude * vkml_shape_count(&row);
    view->shape = ranged ? shape : row;
    return true;
}

bool vkml_view_find(const vkml_scope *scope, const char *text, vkml_view *view, vkml_error *err)
{
    vkml_environment environment = vkml_scope_environment(scope);
    vkml_value value;
    if (!vkml_interpolate(&environment, text, &value, err) ||
        !(text = vkml_value_text(scope->arena, value, err))) {
        return false;
    }
    const char *at = text + strcspn(text, "[");
    const char *name = *at ? vkml_arena_copy(scope->arena, text, (size_t)(at - text), err) : text;
    if (!name || !find_whole(scope, name, view, err)) {
        return false;
    }
    while (*at) {
        if (*at != '[' || !view->buffer) {
            return view->buffer ? refuse(err, "unexpected '%s' after the slice", at)
                                : refuse(err, "'%s' is null, and cannot be sliced", name);
        }
        if (!apply_slice(scope, text, &at, view, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_view_read(const vkml_scope *scope, const vkml_json *json, vkml_view *view,
                    vkml_error *err)
{
    *view = (vkml_view){0};
    switch (json->kind) {
    case VKML_JSON_NULL:
        return true;
    case VKML_JSON_STRING:
        return vkml_placed(vkml_view_find(scope, json->string, view, err), json, err);
    case VKML_JSON_ARRAY:
    case VKML_JSON_OBJECT: {
        vkml_memo *memo = vkml_scope_memo(scope, json, err);
        if (memo) {
            memo->bound = true;
            view->buffer = vkml_job_buffer_declare(scope, json, err);
        }
        return view->buffer != NULL;
    }
    default:
        return vkml_json_fail(err, json,
                              "expected a buffer (a name, a list, an object or null), not %s",
                              vkml_json_kind_name(json->kind));
    }
}

bool vkml_view_use(const vkml_scope *scope, const char *text, const vkml_json *json,
                   vkml_view *view, vkml_error *err)
{
    if (!vkml_placed(vkml_view_find(scope, text, view, err), json, err)) {
        return false;
    }
    if (!view->buffer) {
        return vkml_json_fail(err, json, "'%s' is null", text);
    }
    vkml_span unused;
    return vkml_view_span(view, json, &unused, err);
}

bool vkml_view_liken(const vkml_scope *scope, const vkml_view *a, const vkml_view *b,
                     vkml_error *err)
{
    vkml_case *owner = scope->owner;
    /* A loop may say the same on every pass. */
    const void *key[] = {a->buffer, b->buffer};
    bool *noted =
        vkml_map_make(&owner->arena, &owner->likened, key, sizeof key, sizeof *noted, err);
    if (!noted || *noted) {
        return noted != NULL;
    }
    *noted = true;
    vkml_likeness likeness = {a->buffer, b->buffer};
    return VKML_APPEND(&owner->arena, &owner->likenesses, likeness, err);
}

uint64_t vkml_view_first(const vkml_view *view)
{
    return view->first * vkml_job_buffer_unit(view->buffer);
}

uint64_t vkml_view_scalars(const vkml_view *view)
{
    return vkml_shape_count(vkml_view_shape(view)) * vkml_job_buffer_unit(view->buffer);
}

vkml_shape vkml_view_tensor_shape(const vkml_view *view)
{
    vkml_shape shape = *vkml_view_shape(view);
    const vkml_type *type = view->buffer->layout.type;
    for (uint64_t left = vkml_job_buffer_unit(view->buffer); left > 1; type = type->element) {
        uint64_t length = type->count ? type->count : left;
        if (shape.rank < VKML_MAX_RANK) {
            shape.dims[shape.rank++] = 1;
        }
        shape.dims[shape.rank - 1] *= length;
        left /= length;
    }
    return shape;
}

void vkml_view_describe_scalar(const vkml_view *view, uint64_t scalar, vkml_text *text)
{
    const vkml_job_buffer *buffer = view->buffer;
    uint64_t unit = vkml_job_buffer_unit(buffer), index = (vkml_view_first(view) + scalar) / unit;
    uint64_t below = vkml_shape_count(&buffer->shape);
    vkml_text_printf(text, "%s", buffer->name);
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        below /= buffer->shape.dims[axis];
        vkml_text_printf(text, "%s%" PRIu64 "%s", axis ? ", " : "[", index / below,
                         axis + 1 == buffer->shape.rank ? "]" : "");
        index %= below;
    }
    if (!buffer->dtype) {
        vkml_type_describe_scalar(buffer->layout.type, scalar % unit, text);
    }
}

bool vkml_view_check_sliced(const vkml_view *view, const vkml_json *json, vkml_error *err)
{
    return !view->vague ||
           vkml_json_fail(err, json, "buffer '%s' needs a 'dtype' or a 'shape' to be sliced here",
                          view->buffer->name);
}

bool vkml_view_span(const vkml_view *view, const vkml_json *json, vkml_span *span, vkml_error *err)
{
    vkml_job_buffer *buffer = view->buffer;
    *span = (vkml_span){.buffer = VKML_NO_BUFFER};
    if (!buffer) {
        return true;
    }
    buffer->used = true;
    if (buffer->scope.owner->phase == VKML_PHASE_SURVEY) {
        return true;
    }
    if (!buffer->settled) {
        return vkml_json_fail(err, json, "no step uses buffer '%s'", buffer->name);
    }
    if (!vkml_view_check_sliced(view, json, err)) {
        return false;
    }
    const vkml_layout *layout = &buffer->layout;
    uint64_t first = vkml_view_first(view), count = vkml_view_scalars(view);
    if (first % layout->leaves.count || count % layout->leaves.count) {
        return vkml_json_fail(err, json, "this slice of '%s' cuts through a %s", buffer->name,
                              layout->type->name);
    }
    if (vkml_shape_count(&buffer->shape)) {
        *span = (vkml_span){buffer->index, vkml_layout_size(layout, first),
                            vkml_layout_size(layout, count)};
    }
    return true;
}
