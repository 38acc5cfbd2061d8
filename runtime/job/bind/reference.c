/* Keeps a job's `reference` and its `steps` from standing in for each other. */
#include "runtime/job/bind/binder.h"

static bool overlaps(vkml_span hull, vkml_span span)
{
    return hull.size_bytes && vkml_spans_overlap(hull, span);
}

static bool touches(const vkml_footprint *footprint, vkml_span span)
{
    return footprint->escapes || overlaps(footprint->read, span) ||
           overlaps(footprint->written, span);
}

/* Whether the reference would replace what is there to judge the steps by. A job may also hold what
 * its reference computes against a buffer that its steps do. */
static bool is_at_risk(const vkml_plan_desc *desc, const vkml_expectation *e, vkml_span span,
                       const vkml_footprint *steps, const vkml_footprint *reference)
{
    bool is_bound_in_vain = e->view.buffer->declaration->used_by_steps &&
                            e->kind != VKML_EXPECT_BUFFER &&
                            !touches(steps, vkml_span_whole(desc, span.buffer));
    return span.size_bytes && (reference->escapes || overlaps(reference->written, span)) &&
           (touches(steps, span) || is_bound_in_vain);
}

static const vkml_footprint *find_footprints(const vkml_scope *s, const vkml_commands *commands)
{
    const vkml_plan_desc *desc = &s->binder->bound->desc;
    return bind_must_have(s, vkml_commands_footprints(desc, commands, s->binder->arena, s->err));
}

void vkml_guard_reference(const vkml_scope *s)
{
    vkml_bound *bound = s->binder->bound;
    vkml_plan_desc *desc = &bound->desc;
    vkml_commands steps = desc->commands;
    steps.count -= 2;
    vkml_commands *reference = &steps.items[steps.count].loop.body;
    const vkml_footprint *of_steps = find_footprints(s, &steps);
    const vkml_footprint *of_reference = find_footprints(s, reference);
    for (size_t i = 0; i < bound->buffers.count; i++) {
        const vkml_job_buffer *buffer = bound->buffers.items[i];
        vkml_span read = of_reference[i].read;
        if (buffer->poisoned) {
            bound->reads_outputs |= of_steps[i].escapes || of_steps[i].read.size_bytes ||
                                    of_reference[i].escapes || read.size_bytes;
        } else if (buffer->is_own && read.size_bytes && overlaps(of_steps[i].written, read)) {
            vkml_warn_weak(bound, buffer->json,
                           "the reference reads '%s' after the steps have overwritten it, and so "
                           "may share their fault; give it a copy of its own",
                           buffer->name);
        }
    }

    /* What the steps left is copied aside, and back once the reference has run. */
    vkml_commands guarded = {0};
    VKML_EACH(const vkml_expectation, e, &bound->stops.items[bound->stops.count - 1].expectations) {
        vkml_span span = vkml_view_span(&e->view, 0, vkml_view_scalars(&e->view));
        if (reference->count &&
            is_at_risk(desc, e, span, &of_steps[span.buffer], &of_reference[span.buffer])) {
            vkml_loc origin = vkml_json_loc(s->binder->arena, e->json);
            vkml_span aside = {(uint32_t)desc->buffers.count, .size_bytes = span.size_bytes};
            vkml_plan_buffer_desc shelf = {e->view.buffer->name, origin,
                                           .size_bytes = span.size_bytes};
            vkml_command out = {VKML_COMMAND_COPY, "reference", origin, .copy = {span, aside}};
            vkml_command back = {VKML_COMMAND_COPY, "reference", origin, .copy = {aside, span}};
            BIND_APPEND(s, &desc->buffers, shelf);
            BIND_APPEND(s, &guarded, out);
            BIND_APPEND(s, reference, back);
        }
    }
    VKML_EACH(const vkml_command, command, reference) {
        BIND_APPEND(s, &guarded, *command);
    }
    *reference = guarded;
}
