/* Runs a plan's commands, and decides when to wait. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/plan/private/state.h"

enum {
    PROGRESS_NS = 200 * 1000 * 1000,
    /* A dispatch that runs for the first time is waited for, so that a crash or a hang has a name.
     * On a GPU each wait costs as much as twenty dispatches, so only the first few are. */
    GPU_SOLO_DISPATCHES = 64,
};

/* Progress is that through the loops which the run is in. */
static void report_progress(vkml_plan *plan)
{
    vkml_run *run = &plan->run;
    uint64_t now_ns = run->options.bare ? run->progress_ns : vkml_now_ns(), done = 0, total = 1;
    if (now_ns - run->progress_ns < PROGRESS_NS) {
        return;
    }
    run->progress_ns = now_ns;
    for (unsigned i = 0; i < run->walk.depth; i++) {
        const vkml_walk_level *level = &run->walk.levels[i];
        uint64_t finer = 0;
        if (level->loop && vkml_multiply(total, level->loop->loop.count, &finer)) {
            done = done * level->loop->loop.count + level->pass;
            total = finer;
        }
    }
    if (total > 1 || !run->walk.depth) {
        vkml_emit_progress(plan->events, done, total);
    } else {
        vkml_emit_progress(plan->events, run->walk.levels[0].next, plan->desc->commands.count);
    }
}

static bool finish(vkml_plan *plan, vkml_error *err)
{
    plan->run.oldest[0] = '\0';
    return vkml_plan_blame(plan, vkml_stream_finish(plan->gpu, err), err);
}

static bool record(vkml_plan *plan, vkml_command *command, vkml_error *err)
{
    return vkml_plan_blame(
        plan, vkml_plan_record(plan, command, !plan->run.options.bare || plan->monitor, err), err);
}

/* Names all that may be running once `command`, a dispatch or a loop, is under way too. */
static void announce(vkml_plan *plan, const vkml_command *command)
{
    vkml_run *run = &plan->run;
    char newest[sizeof run->oldest];
    run->loop_is_announced = command->kind == VKML_COMMAND_LOOP;
    if (run->loop_is_announced) {
        snprintf(newest, sizeof newest, "the loop '%.64s' around %s", command->name,
                 run->looped[0] ? run->looped : "its steps");
    } else {
        snprintf(newest, sizeof newest, "step '%s'", command->name);
    }
    if (run->oldest[0]) {
        vkml_plan_announce(plan, "running the steps from %s to %s", run->oldest, newest);
    } else {
        memcpy(run->oldest, newest, sizeof newest);
        vkml_plan_announce(plan, "running %s", newest);
    }
}

static void note_looped(vkml_run *run, const vkml_command *loop, const char *name)
{
    char quoted[sizeof run->looped];
    size_t length = loop == run->named_loop ? strlen(run->looped) : 0;
    run->named_loop = loop;
    run->looped[length] = '\0';
    int added = snprintf(quoted, sizeof quoted, ", '%s'", name);
    if (length + (size_t)added < sizeof run->looped && !strstr(run->looped, quoted + 2)) {
        snprintf(run->looped + length, sizeof run->looped - length, "%s",
                 quoted + (length ? 0 : 2));
    }
}

static bool observe(vkml_plan *plan, const vkml_command *command, const vkml_reaches *reaches,
                    bool after, vkml_error *err)
{
    const vkml_observer *observer = &plan->run.options.observer;
    return !observer->observe || observer->observe(observer->context, command, reaches, after, err);
}

typedef struct {
    vkml_arena *arena;
    vkml_reaches *reaches;
    vkml_error *err;
    bool failed;
} reach_list;

static void add_reach(reach_list *list, vkml_reach reach)
{
    list->failed = list->failed || !VKML_APPEND(list->arena, list->reaches, reach, list->err);
}

static void note_access(void *list, vkml_access it)
{
    if (it.span.size_bytes) {
        add_reach(list, (vkml_reach){it.span.buffer, it.writes});
    }
}

static int compare_reaches(const void *a, const void *b)
{
    uint32_t x = ((const vkml_reach *)a)->buffer, y = ((const vkml_reach *)b)->buffer;
    return (x > y) - (x < y);
}

/* Each buffer once, in their order. */
static bool list_reaches(const vkml_plan *plan, const vkml_command *command, vkml_arena *arena,
                         vkml_reaches *reaches, vkml_error *err)
{
    const vkml_kernel *kernel = plan->desc->kernels.items[command->dispatch.kernel];
    reach_list list = {arena, reaches, .err = err};
    vkml_command_accesses(plan->desc, command, note_access, &list);
    for (uint32_t i = 0; !kernel->pointers_are_traced && i < plan->desc->buffers.count; i++) {
        if (plan->buffers[i].escapes) {
            add_reach(&list, (vkml_reach){i, .writes = true});
        }
    }
    if (reaches->count) {
        qsort(reaches->items, reaches->count, sizeof *reaches->items, compare_reaches);
        vkml_reach *last = reaches->items;
        VKML_EACH(const vkml_reach, it, reaches) {
            if (it->buffer != last->buffer) {
                *++last = *it;
            }
            last->writes |= it->writes;
        }
        reaches->count = (size_t)(last - reaches->items) + 1;
    }
    return !list.failed;
}

static bool run_inspected(vkml_plan *plan, vkml_command *command, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_reaches reaches = {0};
    bool ok = list_reaches(plan, command, &arena, &reaches, err) &&
              observe(plan, command, &reaches, false, err) && record(plan, command, err) &&
              finish(plan, err) && observe(plan, command, &reaches, true, err);
    vkml_arena_release(&arena);
    return ok;
}

/* Counts that are junk would keep the device busy for ever. */
static bool check_counts(vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    uint32_t counts[3];
    if (!finish(plan, err) || !vkml_plan_read(plan, command->dispatch.counts, counts, err)) {
        return false;
    }
    const uint32_t *limits = vkml_gpu_about(plan->gpu)->limits.groups;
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

static bool run_attended(vkml_plan *plan, vkml_command *command, vkml_error *err)
{
    vkml_run *run = &plan->run;
    const vkml_walk_level *at = vkml_walk_place(&run->walk);
    if (at->outermost && (!at->repeated || at->outermost != run->named_loop)) {
        note_looped(run, at->outermost, command->name);
    }
    bool inspected = plan->mode == VKML_PLAN_CHECKED || run->options.observer.observe;
    if (command->dispatch.indirect && (inspected || !at->repeated) &&
        !check_counts(plan, command, err)) {
        return false;
    }
    bool prints = plan->desc->kernels.items[command->dispatch.kernel]->prints;
    if (inspected || prints || (!at->repeated && run->solos_left)) {
        run->solos_left -= run->solos_left > 0;
        announce(plan, command);
        return inspected ? run_inspected(plan, command, err)
                         : record(plan, command, err) && finish(plan, err);
    }
    if (!at->repeated || !run->oldest[0] || !run->loop_is_announced) {
        announce(plan, at->repeated && at->outermost ? at->outermost : command);
    }
    return record(plan, command, err);
}

static bool run_dispatch(vkml_plan *plan, vkml_command *command, vkml_error *err)
{
    return vkml_dispatch_is_empty(&command->dispatch) ||
           ((!plan->run.walk.moved || vkml_plan_check_dispatch(plan, command, err)) &&
            (plan->run.options.bare ? record : run_attended)(plan, command, err));
}

static bool fetch_flag(vkml_plan *plan, vkml_span flag, vkml_error *err)
{
    vkml_gpu_range range;
    plan->run.flag_is_fetched = true;
    return vkml_plan_blame(plan,
                           vkml_plan_use_span(plan, flag, false, &range, err) &&
                               vkml_stream_prefetch(plan->gpu, range, &plan->run.flag, err),
                           err);
}

/* One wait then serves the pass, what the caller reads first, and the flag that ends the loop. */
static bool reach_stop(vkml_plan *plan, vkml_error *err)
{
    const vkml_command *until = vkml_walk_peek_until(&plan->run.walk);
    return (!until || fetch_flag(plan, until->until, err)) &&
           (vkml_walk_place(&plan->run.walk)->repeated || finish(plan, err));
}

static bool test_until(vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    vkml_span flag = command->until;
    if ((!plan->run.flag_is_fetched && !fetch_flag(plan, flag, err)) || !finish(plan, err)) {
        return false;
    }
    plan->run.flag_is_fetched = false;
    uint64_t mask = UINT64_MAX >> (64 - 8 * flag.size_bytes), value = plan->run.flag & mask;
    uint64_t poison = (uint64_t)plan->poison << 32 | plan->poison;
    if (plan->desc->buffers.items[flag.buffer].poisoned &&
        value == (poison >> flag.offset_bytes % 2 * 8 & mask)) {
        return vkml_fail(err, VKML_ERR_CHECK, command->origin,
                         "the loop runs until '%s' is set, and a pass left that unwritten; give it "
                         "\"fill\": 0",
                         plan->desc->buffers.items[flag.buffer].name);
    }
    if (value) {
        vkml_walk_break(&plan->run.walk);
    }
    return true;
}

static void start(vkml_plan *plan, const vkml_run_options *options, vkml_walk_mode mode)
{
    vkml_run *run = &plan->run;
    run->options = *options;
    run->solos_left = vkml_gpu_about(plan->gpu)->software ? UINT64_MAX : GPU_SOLO_DISPATCHES;
    run->progress_ns = options->bare ? 0 : vkml_now_ns();
    run->oldest[0] = '\0';
    run->named_loop = NULL;
    run->flag_is_fetched = false;
    plan->used_bytes = plan->stack.size_bytes;
    vkml_walk_start(&run->walk, plan->desc, mode);
    vkml_gpu_mute(plan->gpu, options->quiet);
}

void vkml_plan_start(vkml_plan *plan, const vkml_run_options *options)
{
    start(plan, options, VKML_WALK_ALL);
}

static bool end(vkml_plan *plan, vkml_error *err)
{
    if (plan->monitor) {
        vkml_monitor_report(plan->monitor);
    }
    bool ok = vkml_plan_share_images(plan, false, err);
    if (ok && !plan->run.options.bare && (ok = finish(plan, err))) {
        vkml_plan_announce(plan, "reading the results");
    }
    return ok;
}

bool vkml_plan_step(vkml_plan *plan, vkml_stop *stop, vkml_error *err)
{
    vkml_walk *walk = &plan->run.walk;
    for (vkml_command *it = NULL; vkml_walk_next(walk, &it, err); report_progress(plan)) {
        bool ok = true;
        if (!it) {
            *stop = (vkml_stop){.ended = true};
            return end(plan, err);
        }
        if (it->kind == VKML_COMMAND_STOP) {
            *stop = (vkml_stop){.index = it->stop.index, .pass = vkml_walk_place(walk)->pass};
            if (it->stop.every <= 1 || (stop->pass + 1) % it->stop.every == 0) {
                return reach_stop(plan, err);
            }
        } else if (it->kind == VKML_COMMAND_UNTIL) {
            ok = test_until(plan, it, err);
        } else {
            ok = (it->kind == VKML_COMMAND_DISPATCH ? run_dispatch : record)(plan, it, err);
        }
        if (!ok) {
            return false;
        }
    }
    return false;
}

bool vkml_plan_run(vkml_plan *plan, const vkml_run_options *options, vkml_error *err)
{
    start(plan, options, VKML_WALK_NO_STOPS);
    return vkml_plan_step(plan, &(vkml_stop){0}, err);
}
