#include "runtime/simulator/execute/checks.h"

static bool prepare_checks(sim_run *run, vkml_error *err)
{
    size_t ops = run->program->ops.count;
    sim_checks *checks = run->checks = VKML_NEW(&run->arena, sim_checks, 1, err);
    return checks &&
           (checks->checker = run->dispatch->checker,
            checks->causes = VKML_NEW(&run->arena, uint8_t, ops, err)) &&
           (checks->reported = VKML_NEW(&run->arena, uint8_t, ops, err));
}

static bool prepare(sim_run *run, vkml_error *err)
{
    const vkml_sim_dispatch *dispatch = run->dispatch;
    if (!vkml_multiply((uint64_t)dispatch->groups[0] * dispatch->groups[1], dispatch->groups[2],
                       &run->group_count)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "needs over 2^64 groups");
    }
    if (dispatch->sample && run->group_count) {
        run->group_count = dispatch->sample_count;
    }
    return (!dispatch->checker || prepare_checks(run, err)) && vkml_sim_map_regions(run, err);
}

static void run_all(sim_worker *worker)
{
    const sim_run *run = worker->run;
    uint64_t done = 0;
    if (run->group_count > 2 && !run->checks && !run->program->is_ordered &&
        !run->dispatch->max_passes) {
        /* The first group shows how long each takes, and which buffers they write. */
        vkml_sim_run_groups(worker, 0, ++done);
        if (worker->failed || vkml_sim_run_in_parallel(worker, done)) {
            return;
        }
    }
    vkml_sim_run_groups(worker, done, run->group_count);
}

bool vkml_sim_run(const vkml_sim_dispatch *dispatch, vkml_error *err)
{
    sim_run run = {.dispatch = dispatch, .program = dispatch->program};
    sim_worker *worker = VKML_NEW(&run.arena, sim_worker, 1, err);
    bool ok = worker && prepare(&run, err);
    if (ok) {
        worker->run = &run;
        run_all(worker);
        ok = !worker->failed;
        if (!ok) {
            *err = worker->err;
        }
        if (dispatch->work) {
            *dispatch->work = worker->work;
        }
        vkml_arena_release(&worker->arena);
    }
    vkml_arena_release(&run.arena);
    return ok;
}
