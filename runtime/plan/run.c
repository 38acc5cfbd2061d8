/* Walks a plan's commands, and decides when to wait. */
#include <stdio.h>
#include <string.h>

#include "runtime/plan/private/state.h"

enum {
    PROGRESS_NS = 200 * 1000 * 1000,
    /* A dispatch that runs for the first time is waited for, so that a crash or a hang has a name.
     * On a GPU each wait costs as much as twenty dispatches, so only the first few are. */
    GPU_SOLO_DISPATCHES = 64,
};

typedef struct {
    vkml_plan *plan;
    const vkml_run_options *options;
    bool timing;
    uint64_t solos_left;
    uint64_t done, total, progress_ns;
    char looped[160]; /* as many dispatches of the outermost loop as there is room to name */
    char oldest[256]; /* the first dispatch or loop that may still be running; or empty */
    vkml_arena spare; /* saves a deferred command the cost of a fresh arena */
} runner;

typedef struct {
    const vkml_command *loop; /* the outermost; NULL outside any */
    uint64_t pass;            /* of the innermost */
    bool repeated;            /* some loop is past its first pass */
    bool deferred;
} place;

/* The measure of progress: a deferred command counts as one, whatever it turns into. */
static uint64_t count_commands(const vkml_commands *commands)
{
    uint64_t total = 0;
    VKML_EACH(const vkml_command, command, commands) {
        uint64_t count = 1;
        if ((command->kind == VKML_COMMAND_LOOP &&
             !vkml_multiply(command->loop.count, count_commands(&command->loop.body), &count)) ||
            !vkml_add(total, count, &total)) {
            return UINT64_MAX;
        }
    }
    return total;
}

static void report_progress(runner *run)
{
    uint64_t now_ns = vkml_now_ns();
    if (!run->timing && now_ns - run->progress_ns >= PROGRESS_NS) {
        run->progress_ns = now_ns;
        vkml_emit_progress(run->plan->events, run->done, run->total);
    }
}

static bool finish(runner *run, vkml_error *err)
{
    run->oldest[0] = '\0';
    bool ok = vkml_stream_finish(run->plan->device, err);
    report_progress(run);
    return vkml_plan_blame(run->plan, ok, err);
}

static bool record(runner *run, const vkml_command *command, vkml_error *err)
{
    bool ok = vkml_plan_record(run->plan, command, err);
    report_progress(run);
    return vkml_plan_blame(run->plan, ok, err);
}

/* Names all that may be running once `command`, a dispatch or a loop, is under way too. */
static void announce(runner *run, const vkml_command *command)
{
    if (run->timing) {
        return;
    }
    char newest[sizeof run->oldest];
    if (command->kind == VKML_COMMAND_LOOP) {
        snprintf(newest, sizeof newest, "the loop '%.64s' around %s", command->name,
                 run->looped[0] ? run->looped : "its steps");
    } else {
        snprintf(newest, sizeof newest, "step '%s'", command->name);
    }
    if (run->oldest[0]) {
        vkml_plan_announce(run->plan, "running the steps from %s to %s", run->oldest, newest);
    } else {
        memcpy(run->oldest, newest, sizeof newest);
        vkml_plan_announce(run->plan, "running %s", newest);
    }
}

static void note_looped(runner *run, const char *name)
{
    char quoted[sizeof run->looped];
    size_t length = strlen(run->looped);
    int added = snprintf(quoted, sizeof quoted, ", '%s'", name);
    if (length + (size_t)added < sizeof run->looped && !strstr(run->looped, quoted + 2)) {
        snprintf(run->looped + length, sizeof run->looped - length, "%s",
                 quoted + (length ? 0 : 2));
    }
}

static bool observe(runner *run, const vkml_command *command, const vkml_reaches *reaches,
                    bool after, vkml_error *err)
{
    const vkml_observer *observer = &run->options->observer;
    return !observer->observe || observer->observe(observer->context, command, reaches, after, err);
}

static bool run_checked(runner *run, const vkml_command *command, const vkml_reaches *reaches,
                        vkml_error *err)
{
    vkml_plan *plan = run->plan;
    bool ok = (!run->options->isolate || vkml_plan_isolate_slices(plan, &command->dispatch, err)) &&
              vkml_plan_record(plan, command, err) && finish(run, err) &&
              vkml_plan_check_bounds(plan, command, reaches, err) &&
              vkml_plan_return_slices(plan, err) && finish(run, err);
    vkml_plan_end_isolation(plan);
    return ok;
}

static bool run_inspected(runner *run, const vkml_command *command, vkml_error *err)
{
    vkml_plan *plan = run->plan;
    vkml_arena arena = {0};
    vkml_reaches reaches = {0};
    bool ok = vkml_plan_list_reaches(plan, &command->dispatch, &arena, &reaches, err) &&
              observe(run, command, &reaches, false, err) &&
              (plan->mode == VKML_PLAN_CHECKED
                   ? run_checked(run, command, &reaches, err)
                   : vkml_plan_record(plan, command, err) && finish(run, err)) &&
              observe(run, command, &reaches, true, err);
    vkml_arena_release(&arena);
    return ok;
}

/* Counts that are junk would keep the device busy for ever. */
static bool check_counts(runner *run, const vkml_command *command, vkml_error *err)
{
    uint32_t counts[3];
    if (!finish(run, err) || !vkml_plan_read(run->plan, command->dispatch.counts, counts, err)) {
        return false;
    }
    const uint32_t *limits = vkml_gpu_about(run->plan->device)->limits.groups;
    for (int axis = 0; axis < 3; axis++) {
        if (counts[axis] == VKML_POISON) {
            return vkml_fail(err, VKML_ERR_CHECK, command->origin,
                             "the group count of step '%s' along %c was never written",
                             command->name, "xyz"[axis]);
        }
        if (counts[axis] > limits[axis]) {
            return vkml_fail(err, VKML_ERR_CHECK, command->origin,
                             "step '%s' is given %u groups along %c, and the device's limit is %u",
                             command->name, counts[axis], "xyz"[axis], limits[axis]);
        }
    }
    return true;
}

static bool run_dispatch(runner *run, const vkml_command *command, place at, vkml_error *err)
{
    vkml_plan *plan = run->plan;
    if (vkml_dispatch_is_empty(&command->dispatch)) {
        return true;
    }
    if (at.deferred && !vkml_plan_check_dispatch(plan, command, err)) {
        return false;
    }
    if (at.loop && !at.repeated) {
        note_looped(run, command->name);
    }
    bool inspected = plan->mode == VKML_PLAN_CHECKED || run->options->observer.observe;
    if (command->dispatch.indirect && !run->timing && (inspected || !at.repeated) &&
        !check_counts(run, command, err)) {
        return false;
    }
    bool prints = plan->desc->kernels.items[command->dispatch.kernel]->prints;
    if (!run->timing && (inspected || prints || (!at.repeated && run->solos_left))) {
        run->solos_left -= run->solos_left > 0;
        announce(run, command);
        return inspected ? run_inspected(run, command, err)
                         : vkml_plan_record(plan, command, err) && finish(run, err);
    }
    if (!at.repeated || !run->oldest[0]) {
        announce(run, at.repeated ? at.loop : command);
    }
    return record(run, command, err);
}

static bool run_commands(runner *run, const vkml_commands *commands, place at, vkml_error *err);

static bool run_loop(runner *run, const vkml_command *command, place at, vkml_error *err)
{
    bool ok = true;
    if (command->loop.for_host && (run->timing || run->options->skip_host)) {
        return true;
    }
    if (!at.loop && command->loop.count > 1) {
        at.loop = command;
        run->looped[0] = '\0';
    }
    for (at.pass = 0; ok && command->loop.body.count && at.pass < command->loop.count; at.pass++) {
        if (at.pass && !at.repeated && run->oldest[0]) {
            announce(run, at.loop);
        }
        at.repeated |= at.pass > 0;
        ok = run_commands(run, &command->loop.body, at, err);
    }
    return ok;
}

static bool run_deferred(runner *run, const vkml_command *command, place at, vkml_error *err)
{
    vkml_arena scratch = run->spare;
    run->spare = (vkml_arena){0};
    vkml_commands commands = {0};
    at.deferred = true;
    bool ok =
        command->deferred.expand(command->deferred.context, at.pass, &scratch, &commands, err) &&
        run_commands(run, &commands, at, err);
    vkml_arena_clear(&scratch);
    vkml_arena_release(&run->spare);
    run->spare = scratch;
    return ok;
}

static bool run_host(runner *run, const vkml_command *command, uint64_t pass, vkml_error *err)
{
    if (run->options->skip_host || (command->host.every > 1 && (pass + 1) % command->host.every)) {
        return true;
    }
    return finish(run, err) && command->host.call(command->host.context, run->plan, pass, err);
}

bool vkml_plan_is_untimed(const vkml_plan *plan, const vkml_command *command)
{
    return command->kind == VKML_COMMAND_HOST ||
           (command->kind == VKML_COMMAND_RESET &&
            plan->desc->buffers.items[command->reset.buffer].poisoned);
}

static bool run_command(runner *run, const vkml_command *command, place at, vkml_error *err)
{
    if (run->timing && vkml_plan_is_untimed(run->plan, command)) {
        return true;
    }
    switch (command->kind) {
    case VKML_COMMAND_DISPATCH:
        return run_dispatch(run, command, at, err);
    case VKML_COMMAND_LOOP:
        return run_loop(run, command, at, err);
    case VKML_COMMAND_DEFERRED:
        return run_deferred(run, command, at, err);
    case VKML_COMMAND_HOST:
        return run_host(run, command, at.pass, err);
    default:
        return record(run, command, err);
    }
}

static bool run_commands(runner *run, const vkml_commands *commands, place at, vkml_error *err)
{
    VKML_EACH(const vkml_command, command, commands) {
        if (!run_command(run, command, at, err)) {
            return false;
        }
        run->done += !at.deferred && command->kind != VKML_COMMAND_LOOP;
    }
    return true;
}

bool vkml_plan_run(vkml_plan *plan, const vkml_run_options *options, vkml_error *err)
{
    runner run = {.plan = plan,
                  .options = options,
                  .solos_left =
                      vkml_gpu_about(plan->device)->software ? UINT64_MAX : GPU_SOLO_DISPATCHES,
                  .total = count_commands(&plan->desc->commands),
                  .progress_ns = vkml_now_ns()};
    vkml_gpu_mute(plan->device, options->quiet);
    bool ok = run_commands(&run, &plan->desc->commands, (place){0}, err) && finish(&run, err);
    vkml_arena_release(&run.spare);
    if (ok) {
        vkml_plan_announce(plan, "reading the results");
    }
    return vkml_plan_blame(plan, ok, err);
}

bool vkml_plan_record_for_timing(vkml_plan *plan, vkml_error *err)
{
    runner run = {.plan = plan, .options = &(vkml_run_options){0}, .timing = true};
    bool ok = run_commands(&run, &plan->desc->commands, (place){0}, err);
    vkml_arena_release(&run.spare);
    return ok;
}
