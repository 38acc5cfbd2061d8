#include "runtime/job/judge/judge.h"

#include "runtime/job/judge/private.h"

static void refresh_view(vkml_formulas *formulas, vkml_view *view)
{
    if (view->first_formula) {
        view->first = vkml_formula_value(formulas, view->first_formula).magnitude;
    }
}

static bool judge_one(vkml_judge *judge, vkml_expectation *e, vkml_error *err)
{
    vkml_formulas *formulas = judge->bound->desc.formulas;
    refresh_view(formulas, &e->view);
    refresh_view(formulas, &e->other);
    if (judge->run.snapshot) {
        return vkml_snapshot_keep(judge->run.snapshot, e, err);
    }
    bool held = vkml_data_refresh(formulas, &e->values, err) && vkml_compare(judge, e, err) &&
                (!e->update.path || vkml_stage_update(judge, e, err));
    vkml_arena_clear(&judge->scratch);
    return held;
}

void vkml_verdict_add(vkml_error *verdict, const vkml_error *more)
{
    char text[VKML_ERROR_TEXT_BYTES];
    if (more->status == VKML_ERR_CHECK) {
        vkml_error_append(verdict, "\n%s", vkml_error_format(more, text));
    } else {
        *verdict = *more;
    }
}

/* The error lists each expectation that fails. */
static bool judge_all(vkml_judge *judge, const vkml_stop_work *work, vkml_error *err)
{
    bool held = true;
    VKML_EACH(vkml_expectation, e, &work->expectations) {
        vkml_error later;
        if (held) {
            held = judge_one(judge, e, err);
        } else if (err->status == VKML_ERR_CHECK && !judge_one(judge, e, &later)) {
            vkml_verdict_add(err, &later);
        }
    }
    const vkml_plan_desc *desc = &judge->bound->desc;
    bool wants_hint = !held && err->status == VKML_ERR_CHECK;
    for (size_t i = 0; wants_hint && i < desc->kernels.count; i++) {
        wants_hint =
            !vkml_gpu_mention_subgroups(vkml_plan_info(judge->plan), desc->kernels.items[i], err);
    }
    return held;
}

bool vkml_judge_run(vkml_judge *judge, const vkml_run_options *options, vkml_error *err)
{
    vkml_plan_start(judge->plan, options);
    for (vkml_stop stop; vkml_plan_step(judge->plan, &stop, err);) {
        if (stop.ended) {
            return true;
        }
        const vkml_stop_work *work = &judge->bound->stops.items[stop.index];
        judge->run.finished = work->is_last;
        VKML_EACH(vkml_printed, printed, &work->prints) {
            refresh_view(judge->bound->desc.formulas, &printed->view);
        }
        if ((work->prints.count && !options->quiet &&
             !vkml_print_views(judge, work, stop.pass, err)) ||
            !judge_all(judge, work, err)) {
            break;
        }
    }
    return false;
}

static bool run_afresh(vkml_judge *judge, bool second, vkml_error *err)
{
    vkml_arena_release(&judge->run.arena);
    judge->run = (struct vkml_judged_run){.poison = second ? VKML_OTHER_POISON : VKML_POISON,
                                          .second = second};
    return vkml_plan_reset(judge->plan, judge->run.poison, err) &&
           vkml_judge_run(judge, &(vkml_run_options){.quiet = second}, err);
}

static bool has_updates(const vkml_bound *bound)
{
    VKML_EACH(const vkml_stop_work, work, &bound->stops) {
        VKML_EACH(const vkml_expectation, e, &work->expectations) {
            if (e->update.path) {
                return true;
            }
        }
    }
    return false;
}

bool vkml_judge_job(vkml_judge *judge, vkml_error *err)
{
    vkml_bound *bound = judge->bound;
    if (bound->reads_outputs && has_updates(bound) && !vkml_check_poisons(judge, err)) {
        return false;
    }
    bool passed =
        run_afresh(judge, false, err) && (!judge->run.doubtful || run_afresh(judge, true, err));
    /* Results that fail their final expectations are saved too: those are the ones to look at. */
    bool has_results = passed || (judge->run.finished && err->status == VKML_ERR_CHECK);
    if (has_results && bound->options->save && !vkml_write_saves(judge, err)) {
        return false;
    }
    if (passed && bound->weak.status) {
        *err = bound->weak;
        return false;
    }
    return passed && vkml_write_updates(judge, err);
}

void vkml_judge_finish(vkml_judge *judge)
{
    vkml_arena_release(&judge->run.arena);
    vkml_arena_release(&judge->scratch);
}
