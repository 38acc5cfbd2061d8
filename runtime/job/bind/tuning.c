/* Gives a frame the values that come from outside its job: those of -p, of the case, and of the
 * choice that `vkml tune` has stored. */
#include <string.h>

#include "runtime/job/bind/binder.h"

typedef struct {
    vkml_tuning tuning;
    const char *path;
} stored_entry;

/* The entries of a job's tuning files for this device. */
typedef struct {
    const char *home; /* the file that gets new ones */
    VKML_LIST(stored_entry) entries;
} stored;

static void load_file(const vkml_scope *s, vkml_entry_kind kind, const char *path, stored *into)
{
    const vkml_job *job = s->frame->job;
    vkml_arena *arena = s->binder->kept.arena;
    const char *device = s->binder->bound->options->tuned_for;
    const vkml_json *root = NULL;
    vkml_tunings all = {0};
    vkml_tell(s->binder->bound, VKML_EVENT_FILE_READ, path);
    bind_must(s, vkml_bundle_load_tuning(job->bundle, arena, kind, job->root->path, path, &root,
                                         s->err) &&
                     (!root || vkml_tuning_read(arena, root, &all, s->err)));
    VKML_EACH(const vkml_tuning, entry, &all) {
        if (strcmp(entry->device, device ? device : vkml_scope_device(s)->name) == 0) {
            BIND_KEEP_IN(s, &into->entries, (stored_entry){*entry, path});
        }
    }
}

/* The user's choices for a job of the library come before any that lie beside it. */
static const stored *load(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    vkml_arena *arena = binder->kept.arena;
    const char *path = s->frame->job->root->path, *user = binder->bound->job->root->path;
    stored *known = vkml_kept_entry(s, &binder->kept.tunings, path, strlen(path), sizeof *known);
    if (!known->home) {
        const char *beside = bind_must_have(s, vkml_tuning_path(arena, path, s->err));
        bool is_sealed = vkml_bundle_is_loaded(s->frame->job->bundle);
        stored it = {.home = is_sealed
                                 ? beside
                                 : bind_must_have(s, vkml_tuning_home(arena, path, user, s->err))};
        if (is_sealed || strcmp(beside, it.home) != 0) {
            load_file(s, VKML_ENTRY_USER_TUNING, it.home, &it);
        }
        load_file(s, VKML_ENTRY_TUNING, beside, &it);
        *known = it;
    }
    return known;
}

/* A copy of a frame in which nothing has been evaluated, for looking at it before it is tuned. */
static vkml_scope copy_frame(const vkml_scope *s)
{
    vkml_frame *copy = BIND_COPY(s, s->frame, 1);
    copy->values = BIND_COPY(s, copy->values, copy->job->definitions.count);
    copy->buffers = BIND_COPY(s, copy->buffers, copy->job->slots.count);
    return vkml_frame_scope(s, copy);
}

/* As the name of a variant, where it is "auto". */
static const char *read_axis_value(const vkml_scope *s, const vkml_definition *param,
                                   const vkml_expr *item)
{
    if (!param->variants.count) {
        return vkml_evaluate_text(s, item);
    }
    vkml_scope copy = copy_frame(s);
    copy.frame->values[param->index] = (vkml_value_slot){.source = item};
    return vkml_evaluate_text(&copy, BIND_NAME(param->symbol, NULL));
}

static vkml_tune_axis read_axis(const vkml_scope *s, const vkml_definition *param)
{
    vkml_tune_axis axis = {.name = param->symbol->name};
    if (s->frame->values[param->index].given) {
        BIND_APPEND(s, &axis.values, vkml_evaluate_text(s, BIND_NAME(param->symbol, NULL)));
        return axis;
    }
    VKML_EACH(const vkml_expr, item, &param->tune->operands) {
        const char *text = read_axis_value(s, param, item);
        if (!vkml_strings_contain(&axis.values, text)) {
            BIND_APPEND(s, &axis.values, text);
        }
    }
    return axis;
}

static vkml_tune_space read_axes(const vkml_scope *s)
{
    vkml_tune_space space = {0};
    vkml_check_requirement(s, s->frame->job->requirement);
    VKML_EACH(vkml_definition *const, param, &s->frame->job->tunables) {
        BIND_APPEND(s, &space.axes, read_axis(s, *param));
    }
    return space;
}

/* The case's matrix values, and its other overrides. */
static vkml_settings describe_case(const vkml_scope *s)
{
    const vkml_job *job = s->frame->job;
    const vkml_program_options *options = s->binder->bound->options;
    vkml_settings point = {0};
    VKML_EACH(vkml_definition *const, param, &job->definitions) {
        const char *name = (*param)->symbol->name;
        vkml_setting setting = {name, vkml_job_override(job, &options->overrides, name)};
        if (setting.value && !(*param)->matrix) {
            BIND_APPEND(s, &point, setting);
        }
    }
    bind_must(s, vkml_job_case_point(job, &options->overrides, options->index, s->binder->arena,
                                     &point, s->err));
    return point;
}

/* "f16[37, 1000]", less any leading 1s. */
static const char *describe_buffer(const vkml_scope *s, const vkml_slice *slice)
{
    vkml_shape shape = vkml_dims_pin(s, vkml_slice_dims(slice));
    while (shape.rank > 1 && shape.dims[0] == 1) {
        memmove(shape.dims, shape.dims + 1, --shape.rank * sizeof *shape.dims);
    }
    bool typed = slice->buffer->declaration->dtype_stated;
    return BIND_FORMAT(s, "%s%s", typed ? vkml_dtype_about(slice->buffer->dtype)->name : "",
                       vkml_shape_format(&shape).text);
}

/* What decides a choice: the buffers that the job takes, and the params that may steer its kernels.
 * What is empty or cannot be evaluated decides nothing. False if any of it changes from pass to
 * pass, so that there is no choice to use. */
static bool describe_call(const vkml_scope *s, vkml_settings *call)
{
    bool is_fixed = true;
    VKML_EACH(vkml_take *const, take, &s->frame->job->takes) {
        const vkml_symbol *symbol = (*take)->symbol;
        vkml_slice slice;
        if (!vkml_try_find(s, BIND_VIEW(symbol, NULL), &slice) || !slice.buffer) {
            continue;
        }
        vkml_amount count = vkml_slice_count(s, &slice);
        is_fixed &= !count.formula;
        if (slice.buffer->declaration->shape_stated && !count.formula && count.number.magnitude) {
            BIND_APPEND(s, call, (vkml_setting){symbol->name, describe_buffer(s, &slice)});
        }
    }
    VKML_EACH(vkml_definition *const, each, &s->frame->job->definitions) {
        const vkml_definition *param = *each;
        vkml_value value;
        if (param->is_param && !param->for_example && !param->tune &&
            (param->symbol->steers || param->variants.count) &&
            vkml_try_evaluate(s, BIND_NAME(param->symbol, NULL), &value)) {
            const char *text = value.amount.formula ? "" : vkml_value_text(s, value, NULL);
            is_fixed &= !value.amount.formula;
            BIND_APPEND(s, call, (vkml_setting){param->symbol->name, text});
        }
    }
    return is_fixed;
}

static void set_typed(const vkml_scope *s, const vkml_definition *param, const char *text,
                      bool given)
{
    s->frame->values[param->index] =
        (vkml_value_slot){.given = given, .source = vkml_read_typed(s, text)};
}

/* The caller's own values, and those of -p, come before a choice. */
static void apply_choice(const vkml_scope *s, const vkml_settings *choice)
{
    VKML_EACH(vkml_definition *const, axis, &s->frame->job->tunables) {
        const char *text = vkml_settings_find(choice, (*axis)->symbol->name);
        if (text && !s->frame->values[(*axis)->index].given) {
            set_typed(s, *axis, text, false);
        }
    }
}

/* `untuned` is a copy of the scope's frame. */
static void use_entry(const vkml_scope *s, const vkml_scope *untuned, const stored_entry *entry)
{
    vkml_bound *bound = s->binder->bound;
    const vkml_settings *choice = &entry->tuning.choice;
    vkml_tune_space space = read_axes(untuned);
    bool is_in_space = true, is_set_by_caller = false;
    VKML_EACH(const vkml_tune_axis, axis, &space.axes) {
        const char *value = vkml_settings_find(choice, axis->name);
        is_in_space &= value && vkml_strings_contain(&axis->values, value);
    }
    VKML_EACH(vkml_definition *const, axis, &s->frame->job->tunables) {
        is_set_by_caller |= s->frame->call && s->frame->values[(*axis)->index].given;
    }
    if (is_in_space) {
        VKML_EACH(const vkml_setting, it, choice) {
            vkml_tell(bound, VKML_EVENT_DETAIL,
                      BIND_FORMAT(s, "%s = %s, from %s", it->name, it->value, entry->path));
        }
        bound->stored_choice = s->frame->call ? bound->stored_choice : *choice;
        apply_choice(s, choice);
    } else if (!is_set_by_caller) {
        vkml_tell(
            bound, VKML_EVENT_WARNING,
            BIND_FORMAT(
                s,
                "%s: the stored choice is no longer among the job's 'tune' values, so the first "
                "are used; run `vkml tune` again",
                entry->path));
    }
}

/* A job that runs alone finds its entry by its case, and a callee by what it was passed. */
static void apply_stored(const vkml_scope *s)
{
    const stored *all = s->frame->job->tunables.count ? load(s) : NULL;
    if (!all || !all->entries.count) {
        return;
    }
    vkml_scope untuned = copy_frame(s);
    vkml_settings key = s->frame->call ? (vkml_settings){0} : describe_case(s);
    if (s->frame->call && !describe_call(&untuned, &key)) {
        return;
    }
    VKML_EACH(const stored_entry, entry, &all->entries) {
        const vkml_tuning *it = &entry->tuning;
        if (s->frame->call ? it->serves_calls && vkml_settings_equal(&it->call, &key)
                           : vkml_settings_equal(&it->point, &key)) {
            use_entry(s, &untuned, entry);
            return;
        }
    }
}

/* A name that `takes` binds was set for the example's sake, and a caller's buffers set it anew. */
void vkml_tune_callee(const vkml_scope *s)
{
    VKML_EACH(const vkml_setting, it, &s->frame->job->presets) {
        const vkml_definition *param = vkml_job_find_param(s->frame->job, it->name);
        const vkml_value_slot *slot = param ? &s->frame->values[param->index] : NULL;
        if (slot && !param->take && !slot->given && !slot->source) {
            set_typed(s, param, it->value, true);
        }
    }
    apply_stored(s);
}

static void apply_case(const vkml_scope *s)
{
    const vkml_job *job = s->frame->job;
    const vkml_program_options *options = s->binder->bound->options;
    for (size_t axis = 0; axis < job->axes.count; axis++) {
        s->frame->values[job->axes.items[axis]->index].source =
            vkml_job_axis_value(job, &options->overrides, options->index, axis);
    }
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        const char *text = vkml_job_override(job, &options->overrides, (*it)->symbol->name);
        if (text && (*it)->is_param) {
            set_typed(s, *it, text, true);
        }
    }
}

void vkml_tune_alone(const vkml_scope *s)
{
    const vkml_settings *given = &s->binder->bound->options->tuning;
    apply_case(s);
    if (given->count) {
        apply_choice(s, given);
    } else {
        apply_stored(s);
    }
}

vkml_tune_space vkml_read_tune_space(const vkml_scope *s)
{
    const vkml_bundle *bundle = s->frame->job->bundle;
    if (bundle) {
        vkml_error_set(s->err, VKML_ERR_INPUT, (vkml_loc){.path = bundle->path},
                       "a bundle cannot be tuned; tune its job, and compile again");
        vkml_throw_at(s, NULL);
    }
    apply_case(s);
    vkml_tune_space space = read_axes(s);
    space.tuning = (vkml_tuning){vkml_scope_device(s)->name, .serves_calls = true};
    /* The files are read now, so that one that cannot take the choice costs no search. */
    space.path = load(s)->home;
    space.tuning.point = describe_case(s);
    describe_call(s, &space.tuning.call);
    return space;
}
