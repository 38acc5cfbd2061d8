/* Lowers a loop. A step that does not read the counter is lowered once, and the plan repeats its
 * commands. One that does is deferred, so that memory does not grow with the count. */
#include <inttypes.h>

#include "runtime/job/steps.h"

typedef struct {
    vkml_scope scope; /* of the first pass */
    const vkml_step *step;
} deferred_step;

static bool lower_pass(void *context, uint64_t pass, vkml_arena *scratch, vkml_commands *commands,
                       vkml_error *err)
{
    const deferred_step *deferred = context;
    vkml_counter *counter =
        vkml_arena_copy(scratch, deferred->scope.counters, sizeof *counter, err);
    if (!counter) {
        return false;
    }
    counter->value = pass;
    vkml_scope scope = deferred->scope;
    scope.arena = scratch;
    scope.counters = counter;
    bool lowered = vkml_lower_step(&scope, deferred->step, commands, err);
    if (!lowered) {
        vkml_error_append(err, " (with %s = %" PRIu64 ")", counter->name, pass);
    }
    return lowered;
}

/* Lowers passes for nothing but their errors, and the kernels and buffers that they need. */
static bool rehearse(deferred_step *deferred, uint64_t first, uint64_t count, vkml_error *err)
{
    vkml_arena scratch = {0};
    bool lowered = true;
    for (uint64_t pass = first; lowered && pass < count; pass++) {
        lowered = lower_pass(deferred, pass, &scratch, &(vkml_commands){0}, err);
        vkml_arena_clear(&scratch);
    }
    vkml_arena_release(&scratch);
    return lowered;
}

static bool lower_body_step(vkml_lowering *l, const vkml_scope *scope, const vkml_step *step,
                            vkml_counter_set bit)
{
    vkml_case *owner = scope->owner;
    vkml_commands *body = &l->command.loop.body;
    uint64_t count = l->command.loop.count;
    size_t start = body->count;
    vkml_reads before = vkml_reads_begin(owner);
    bool lowered = vkml_lower_step(scope, step, body, l->err);
    vkml_reads reads = vkml_reads_end(owner, before);
    if (!lowered || !(reads.any & bit) || count == 1) {
        return lowered;
    }
    deferred_step *deferred = VKML_NEW(scope->arena, deferred_step, 1, l->err);
    if (!deferred) {
        return false;
    }
    *deferred = (deferred_step){*scope, step};
    vkml_command command = {VKML_COMMAND_DEFERRED,
                            start < body->count ? body->items[start].name : step->subject->key,
                            step->origin, .deferred = {lower_pass, deferred}};
    body->count = start;
    /* A pass that is not rehearsed may read the counters of the loops around this one. */
    owner->reads.any |= bit - 1;
    return (owner->phase == VKML_PHASE_RUN ||
            rehearse(deferred, reads.shaping & bit ? 1 : count - 1, count, l->err)) &&
           VKML_APPEND(scope->arena, body, command, l->err);
}

bool vkml_lower_loop(vkml_lowering *lowering)
{
    const vkml_step *step = lowering->step;
    vkml_command *command = &lowering->command;
    vkml_error *err = lowering->err;
    vkml_scope scope = lowering->scope;
    command->kind = VKML_COMMAND_LOOP;
    if (!vkml_scope_count(&scope, step->subject, &command->loop.count, err)) {
        return false;
    }
    if (!command->loop.count) {
        return true;
    }
    if (scope.loops == VKML_MAX_NESTING) {
        return vkml_json_fail(err, step->subject, "loops nest more than %d deep", VKML_MAX_NESTING);
    }
    const vkml_json *name = vkml_json_get(step->json, "as");
    vkml_counter_set bit = name ? (vkml_counter_set)1 << scope.loops : 0;
    if (name) {
        vkml_counter counter = {scope.counters, name->string, 0, bit};
        scope.counters = vkml_arena_copy(scope.arena, &counter, sizeof counter, err);
        if (!scope.counters) {
            return false;
        }
    }
    scope.loops++;
    VKML_EACH(const vkml_step, inner, &step->body) {
        if (!lower_body_step(lowering, &scope, inner, bit)) {
            return false;
        }
    }
    return !command->loop.body.count || vkml_lowering_add(lowering);
}
