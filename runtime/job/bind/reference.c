/* Keeps a job's `reference` and its `steps` from standing in for each other. */
#include "runtime/job/bind/binder.h"

typedef struct {
    vkml_binder *binder;
    vkml_footprint *of_steps, *of_reference;
    vkml_commands before, after; /* the reference */
} guard;

static bool overlaps(vkml_span hull, vkml_span span)
{
    return hull.size_bytes && vkml_spans_overlap(hull, span);
}

static bool touches(const vkml_footprint *footprint, vkml_span span)
{
    return footprint->escapes || overlaps(footprint->read, span) ||
           overlaps(footprint->written, span);
}

/* Has what the steps left copied aside, and back once the reference has run. */
static bool set_aside(guard *it, const vkml_expectation *e, vkml_span span, vkml_error *err)
{
    vkml_arena *arena = it->binder->arena;
    vkml_plan_desc *desc = &it->binder->bound->desc;
    vkml_plan_buffer_desc shelf = {e->view.buffer->name, vkml_json_loc(arena, e->json),
                                   .size_bytes = span.size_bytes};
    vkml_span aside = {(uint32_t)desc->buffers.count, .size_bytes = span.size_bytes};
    vkml_command out = {VKML_COMMAND_COPY, "reference", shelf.origin, .copy = {span, aside}};
    vkml_command back = {VKML_COMMAND_COPY, "reference", shelf.origin, .copy = {aside, span}};
    return VKML_APPEND(arena, &desc->buffers, shelf, err) &&
           VKML_APPEND(arena, &it->before, out, err) && VKML_APPEND(arena, &it->after, back, err);
}

/* A job may also hold what its reference computes against a buffer that its steps do. */
static bool guard_expectation(guard *it, const vkml_expectation *e, vkml_error *err)
{
    const vkml_job_buffer *buffer = e->view.buffer;
    vkml_span span = vkml_view_span(&e->view, 0, vkml_view_scalars(&e->view));
    const vkml_footprint *steps = &it->of_steps[buffer->index];
    const vkml_footprint *reference = &it->of_reference[buffer->index];
    if (!span.size_bytes || !(reference->escapes || overlaps(reference->written, span))) {
        return true;
    }
    bool is_bound_in_vain =
        buffer->declaration->used_by_steps && e->kind != VKML_EXPECT_BUFFER &&
        !touches(steps, vkml_span_whole(&it->binder->bound->desc, buffer->index));
    return !(touches(steps, span) || is_bound_in_vain) || set_aside(it, e, span, err);
}

static void find_overwritten_inputs(const guard *it)
{
    vkml_bound *bound = it->binder->bound;
    VKML_EACH(vkml_job_buffer *const, each, &bound->buffers) {
        const vkml_job_buffer *buffer = *each;
        vkml_span read = it->of_reference[buffer->index].read;
        if (buffer->is_own && !buffer->poisoned && read.size_bytes &&
            overlaps(it->of_steps[buffer->index].written, read)) {
            vkml_warn_weak(bound, buffer->json,
                           "the reference reads '%s' after the steps have overwritten it, and so "
                           "may share their fault; give it a copy of its own",
                           buffer->name);
        }
    }
}

bool vkml_guard_reference(vkml_binder *binder, vkml_error *err)
{
    vkml_bound *bound = binder->bound;
    vkml_commands steps = bound->desc.commands;
    steps.count -= 2;
    vkml_commands *reference = &steps.items[steps.count].loop.body;
    guard it = {binder, vkml_commands_footprints(&bound->desc, &steps, binder->arena, err),
                .of_reference =
                    vkml_commands_footprints(&bound->desc, reference, binder->arena, err)};
    bool ok = it.of_steps && it.of_reference;
    for (size_t i = 0; ok && i < bound->buffers.count; i++) {
        bound->reads_outputs |= bound->buffers.items[i]->poisoned &&
                                (it.of_steps[i].escapes || it.of_steps[i].read.size_bytes ||
                                 it.of_reference[i].escapes || it.of_reference[i].read.size_bytes);
    }
    if (!ok || !reference->count) {
        return ok;
    }
    find_overwritten_inputs(&it);
    VKML_EACH(const vkml_expectation, e, &bound->stops.items[bound->stops.count - 1].expectations) {
        ok = ok && guard_expectation(&it, e, err);
    }
    const vkml_commands *parts[] = {reference, &it.after};
    for (size_t i = 0; i < VKML_COUNT(parts); i++) {
        VKML_EACH(const vkml_command, command, parts[i]) {
            ok = ok && VKML_APPEND(binder->arena, &it.before, *command, err);
        }
    }
    *reference = it.before;
    return ok;
}
