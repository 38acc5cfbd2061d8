/* Gives a frame the values that come from outside its job: those of -p, of the case, and of the
 * choice that `vkml tune` has stored. */
#include <string.h>

#include "runtime/job/bind/binder.h"

/* The entries of a job's tuning files for this device, and where each is from. */
typedef struct {
    bool loaded;
    const char *home; /* the file that gets new ones */
    vkml_tunings entries;
    vkml_strings paths;
} stored;

static bool set_typed(const vkml_scope *scope, const vkml_definition *param, const char *text,
                      vkml_error *err)
{
    vkml_names names = vkml_scope_names(scope, &(vkml_map){0});
    vkml_expr *source = VKML_NEW(names.arena, vkml_expr, 1, err);
    scope->frame->values[param->index] = (vkml_value_slot){.source = source};
    return source && vkml_parse_typed(&names, text, source, err);
}

/* The caller's own values, and those of -p, come before a choice. */
static bool apply_choice(const vkml_scope *scope, const vkml_settings *choice, vkml_error *err)
{
    VKML_EACH(vkml_definition *const, axis, &scope->frame->job->tunables) {
        const char *text = vkml_settings_find(choice, (*axis)->symbol->name);
        if (text && !scope->frame->values[(*axis)->index].state.given &&
            !set_typed(scope, *axis, text, err)) {
            return false;
        }
    }
    return true;
}

/* A copy of a frame in which nothing has been evaluated, for looking at it before it is tuned. */
static bool copy_frame(const vkml_scope *scope, vkml_scope *copy, vkml_error *err)
{
    const vkml_frame *frame = scope->frame;
    const vkml_job *job = frame->job;
    *copy = *scope;
    copy->frame = vkml_frame_create(scope->binder, job, frame->site, frame->loops, err);
    if (copy->frame) {
        copy->frame->caller = frame->caller;
        memcpy(copy->frame->values, frame->values, job->definitions.count * sizeof *frame->values);
        memcpy(copy->frame->buffers, frame->buffers, job->slots.count * sizeof *frame->buffers);
    }
    return copy->frame != NULL;
}

static bool load_file(vkml_binder *binder, const vkml_job *job, vkml_entry_kind kind,
                      const char *path, stored *it, vkml_error *err)
{
    const char *device = binder->bound->options->tuned_for;
    const vkml_json *root = NULL;
    vkml_tunings all = {0};
    vkml_tell(binder->bound, VKML_EVENT_FILE_READ, "%s", path);
    bool ok = vkml_bundle_load_tuning(job->bundle, binder->lasting, kind, job->root->path, path,
                                      &root, err);
    ok = (ok && !root) || vkml_tuning_read(binder->lasting, root, &all, err);
    VKML_EACH(const vkml_tuning, entry, &all) {
        const vkml_gpu_info *info = ok ? vkml_device_info(binder->bound->device, err) : NULL;
        ok = info && (strcmp(entry->device, device ? device : info->name) != 0 ||
                      (VKML_APPEND(binder->lasting, &it->entries, *entry, err) &&
                       VKML_APPEND(binder->lasting, &it->paths, path, err)));
    }
    return ok;
}

/* The user's choices for a job of the library come before any that lie beside it. */
static const stored *load(vkml_binder *binder, const vkml_job *job, vkml_error *err)
{
    const char *path = job->root->path;
    stored *it =
        vkml_map_make(binder->lasting, &binder->tunings, path, strlen(path), sizeof *it, err);
    if (!it || it->loaded) {
        return it;
    }
    const char *beside = vkml_tuning_path(binder->lasting, path, err);
    bool is_sealed = vkml_bundle_is_loaded(job->bundle);
    *it = (stored){.home = is_sealed ? beside
                                     : vkml_tuning_home(binder->lasting, path,
                                                        binder->bound->job->root->path, err)};
    it->loaded = beside && it->home &&
                 ((!is_sealed && strcmp(beside, it->home) == 0) ||
                  load_file(binder, job, VKML_ENTRY_USER_TUNING, it->home, it, err)) &&
                 load_file(binder, job, VKML_ENTRY_TUNING, beside, it, err);
    return it->loaded ? it : NULL;
}

/* As the name of a variant, where it is "auto". */
static bool read_axis_value(const vkml_scope *scope, const vkml_definition *param,
                            const vkml_expr *item, const char **text, vkml_error *err)
{
    vkml_scope copy;
    if (!param->variants.count) {
        return vkml_evaluate_text(scope, item, text, err);
    }
    if (!copy_frame(scope, &copy, err)) {
        return false;
    }
    copy.frame->values[param->index] = (vkml_value_slot){.source = item};
    return vkml_evaluate_text(&copy, &(vkml_expr){VKML_EXPR_NAME, .symbol = param->symbol}, text,
                              err);
}

static bool read_axis(const vkml_scope *scope, const vkml_definition *param, vkml_tune_axis *axis,
                      vkml_error *err)
{
    const vkml_expr own = {VKML_EXPR_NAME, .symbol = param->symbol};
    bool given = scope->frame->values[param->index].state.given;
    axis->name = param->symbol->name;
    for (size_t i = 0; i < (given ? 1 : param->tune->operands.count); i++) {
        const char *text = NULL;
        if (!(given ? vkml_evaluate_text(scope, &own, &text, err)
                    : read_axis_value(scope, param, &param->tune->operands.items[i], &text, err)) ||
            (!vkml_strings_contain(&axis->values, text) &&
             !VKML_APPEND(scope->binder->arena, &axis->values, text, err))) {
            return false;
        }
    }
    return true;
}

static bool read_axes(const vkml_scope *scope, vkml_tune_space *space, vkml_error *err)
{
    bool ok = vkml_check_requirement(scope, scope->frame->job->requirement, err);
    VKML_EACH(vkml_definition *const, param, &scope->frame->job->tunables) {
        vkml_tune_axis *axis = ok ? VKML_PUSH(scope->binder->arena, &space->axes, err) : NULL;
        ok = axis && read_axis(scope, *param, axis, err);
    }
    return ok;
}

/* "f16[37, 1000]", less any leading 1s; NULL if it is empty, or changes from pass to pass. */
static const char *describe_buffer(vkml_binder *binder, const vkml_slice *slice, bool *varies,
                                   vkml_error *err)
{
    vkml_amount count = vkml_slice_count(binder, slice);
    *varies |= count.formula != 0;
    if (!slice->buffer || !slice->buffer->declaration->shape_stated || count.formula ||
        !count.number.magnitude) {
        return NULL;
    }
    vkml_dims dims = vkml_slice_dims(slice);
    vkml_shape shape = vkml_dims_pin(binder, &dims);
    while (shape.rank > 1 && shape.dims[0] == 1) {
        memmove(shape.dims, shape.dims + 1, --shape.rank * sizeof *shape.dims);
    }
    bool typed = slice->buffer->declaration->dtype_stated;
    return vkml_format(binder->arena, err, "%s%s",
                       typed ? vkml_dtype_about(slice->buffer->dtype)->name : "",
                       vkml_shape_format(&shape).text);
}

/* What decides a choice: the buffers that the job takes, and the params that may steer its kernels.
 * What cannot be evaluated decides nothing. There is none to use if `*varies`. */
static bool describe_call(const vkml_scope *scope, vkml_settings *call, bool *varies,
                          vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    bool ok = true;
    VKML_EACH(vkml_take *const, take, &scope->frame->job->takes) {
        vkml_setting it = {.name = (*take)->symbol->name};
        vkml_slice slice;
        if (ok && vkml_find_buffer(scope, (*take)->symbol, &slice, err) &&
            (it.value = describe_buffer(binder, &slice, varies, err))) {
            ok = VKML_APPEND(binder->arena, call, it, err);
        }
    }
    VKML_EACH(vkml_definition *const, each, &scope->frame->job->definitions) {
        const vkml_definition *param = *each;
        vkml_value value;
        if (!ok || !param->is_param || param->for_example || param->tune ||
            !(param->symbol->steers || param->variants.count) ||
            !vkml_look_up(scope, param->symbol, &value, err)) {
            continue;
        }
        *varies |= value.amount.formula != 0;
        vkml_setting it = {param->symbol->name,
                           value.amount.formula ? "" : vkml_value_text(binder, &value, err)};
        ok = it.value && VKML_APPEND(binder->arena, call, it, err);
    }
    return ok;
}

static bool is_in_space(const vkml_settings *choice, const vkml_tune_space *space)
{
    VKML_EACH(const vkml_tune_axis, axis, &space->axes) {
        const char *value = vkml_settings_find(choice, axis->name);
        if (!value || !vkml_strings_contain(&axis->values, value)) {
            return false;
        }
    }
    return true;
}

/* `untuned` is a copy of the scope's frame. */
static bool use_entry(const vkml_scope *scope, const vkml_scope *untuned, const stored *all,
                      const vkml_tuning *entry, vkml_error *err)
{
    vkml_bound *bound = scope->binder->bound;
    const char *path = all->paths.items[entry - all->entries.items];
    vkml_tune_space space = {0};
    if (!read_axes(untuned, &space, err)) {
        return false;
    }
    bool is_set_otherwise = false;
    VKML_EACH(vkml_definition *const, axis, &scope->frame->job->tunables) {
        is_set_otherwise |=
            scope->frame->site->depth && scope->frame->values[(*axis)->index].state.given;
    }
    if (!is_in_space(&entry->choice, &space)) {
        if (!is_set_otherwise) {
            vkml_tell(bound, VKML_EVENT_WARNING,
                      "%s: the stored choice is no longer among the job's 'tune' values, so the "
                      "first are used; run `vkml tune` again",
                      path);
        }
        return true;
    }
    VKML_EACH(const vkml_setting, it, &entry->choice) {
        vkml_tell(bound, VKML_EVENT_DETAIL, "%s = %s, from %s", it->name, it->value, path);
    }
    bound->stored_choice = scope->frame->site->depth ? bound->stored_choice : entry->choice;
    return apply_choice(scope, &entry->choice, err);
}

static bool override(const vkml_scope *scope, const vkml_definition *param, const char *text,
                     vkml_error *err)
{
    bool ok = set_typed(scope, param, text, err);
    scope->frame->values[param->index].state.given = ok;
    return ok;
}

/* A name that `takes` binds was set for the example's sake, and a caller's buffers set it anew. */
static bool apply_presets(const vkml_scope *callee, vkml_error *err)
{
    VKML_EACH(const vkml_setting, it, &callee->frame->job->presets) {
        const vkml_definition *param = vkml_job_find_param(callee->frame->job, it->name);
        const vkml_value_slot *slot = param ? &callee->frame->values[param->index] : NULL;
        if (slot && !param->take && !slot->state.given && !slot->source &&
            !override(callee, param, it->value, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_tune_callee(const vkml_scope *callee, vkml_error *err)
{
    const vkml_job *job = callee->frame->job;
    if (!apply_presets(callee, err)) {
        return false;
    }
    const stored *all = job->tunables.count ? load(callee->binder, job, err) : NULL;
    if (!all || !all->entries.count) {
        return all || !job->tunables.count;
    }
    vkml_scope untuned;
    vkml_settings call = {0};
    bool varies = false;
    if (!copy_frame(callee, &untuned, err) || !describe_call(&untuned, &call, &varies, err)) {
        return false;
    }
    VKML_EACH(const vkml_tuning, entry, &all->entries) {
        if (!varies && entry->serves_calls && vkml_settings_equal(&entry->call, &call)) {
            return use_entry(callee, &untuned, all, entry, err);
        }
    }
    return true;
}

static bool enter_untuned(vkml_binder *binder, vkml_scope *scope, vkml_error *err)
{
    static const vkml_site top = {0};
    const vkml_job *job = binder->bound->job;
    const vkml_program_options *options = binder->bound->options;
    *scope = (vkml_scope){binder, .frame = vkml_frame_create(binder, job, &top, 0, err)};
    for (size_t axis = 0; scope->frame && axis < job->axes.count; axis++) {
        scope->frame->values[job->axes.items[axis]->index].source =
            vkml_job_axis_value(job, &options->overrides, options->index, axis);
    }
    bool ok = scope->frame != NULL;
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        const char *text = vkml_job_override(job, &options->overrides, (*it)->symbol->name);
        ok = ok && (!text || !(*it)->is_param || override(scope, *it, text, err));
    }
    return ok;
}

/* The case's matrix values, and its other overrides. */
static bool read_point(vkml_binder *binder, vkml_settings *point, vkml_error *err)
{
    const vkml_job *job = binder->bound->job;
    const vkml_program_options *options = binder->bound->options;
    VKML_EACH(vkml_definition *const, param, &job->definitions) {
        const char *name = (*param)->symbol->name;
        vkml_setting setting = {name, vkml_job_override(job, &options->overrides, name)};
        if (setting.value && !(*param)->matrix &&
            !VKML_APPEND(binder->arena, point, setting, err)) {
            return false;
        }
    }
    return vkml_job_case_point(job, &options->overrides, options->index, binder->arena, point, err);
}

static bool tune_alone(const vkml_scope *scope, vkml_error *err)
{
    const stored *all = load(scope->binder, scope->frame->job, err);
    vkml_settings point = {0};
    if (!all || !read_point(scope->binder, &point, err)) {
        return false;
    }
    VKML_EACH(const vkml_tuning, entry, &all->entries) {
        vkml_scope untuned;
        if (vkml_settings_equal(&entry->point, &point)) {
            return copy_frame(scope, &untuned, err) && use_entry(scope, &untuned, all, entry, err);
        }
    }
    return true;
}

vkml_frame *vkml_enter_alone(vkml_binder *binder, vkml_error *err)
{
    const vkml_settings *given = &binder->bound->options->tuning;
    vkml_scope scope;
    bool ok =
        enter_untuned(binder, &scope, err) &&
        (given->count || !binder->bound->job->tunables.count ? apply_choice(&scope, given, err)
                                                             : tune_alone(&scope, err));
    return ok ? scope.frame : NULL;
}

bool vkml_read_tune_space(vkml_binder *binder, vkml_tune_space *space, vkml_error *err)
{
    const vkml_bundle *bundle = binder->bound->job->bundle;
    if (bundle) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = bundle->path},
                         "a bundle cannot be tuned; tune its job, and compile again");
    }
    vkml_scope scope;
    const vkml_gpu_info *info = NULL;
    /* The files are read now, so that one that cannot take the choice costs no search. */
    const stored *all = NULL;
    if (!enter_untuned(binder, &scope, err) || !read_axes(&scope, space, err) ||
        !(info = vkml_device_info(binder->bound->device, err)) ||
        !(all = load(binder, scope.frame->job, err))) {
        return false;
    }
    space->path = all->home;
    space->tuning = (vkml_tuning){info->name, .serves_calls = true};
    return read_point(binder, &space->tuning.point, err) &&
           describe_call(&scope, &space->tuning.call, &(bool){false}, err);
}
