/* Brings commands up to date with the counters, and finds those that a pass is to run. */
#include <math.h>
#include <string.h>

#include "runtime/plan/commands.h"

bool vkml_store_number(vkml_dtype dtype, vkml_number value, void *address, vkml_error *err)
{
    if (vkml_dtype_store(dtype, value, address)) {
        return true;
    }
    const vkml_dtype_info *about = vkml_dtype_about(dtype);
    bool fraction = !about->is_float && floor(value.real) != value.real;
    return vkml_fail(
        err, VKML_ERR_INPUT, VKML_NOWHERE, "%s is %s %s", vkml_number_format(value).text,
        fraction ? "not a whole number, as needed for" : "out of the range of", about->name);
}

/* Whether it has a formula. */
static bool refresh_count(vkml_formulas *formulas, vkml_formula formula, uint64_t *count)
{
    if (formula) {
        *count = vkml_formula_value(formulas, formula).magnitude;
    }
    return formula;
}

bool vkml_span_refresh(vkml_formulas *formulas, vkml_span *span)
{
    bool moved = refresh_count(formulas, span->offset_formula, &span->offset_bytes);
    return refresh_count(formulas, span->size_formula, &span->size_bytes) || moved;
}

bool vkml_data_refresh(vkml_formulas *formulas, const vkml_data *data, vkml_error *err)
{
    VKML_EACH(vkml_relocation, relocation, &data->relocations) {
        vkml_span_refresh(formulas, &relocation->target);
    }
    VKML_EACH(const vkml_patch, patch, &data->patches) {
        if (!vkml_store_number(patch->dtype, vkml_formula_value(formulas, patch->formula),
                               (unsigned char *)data->bytes + patch->offset_bytes, err)) {
            vkml_error_move(err, patch->origin);
            return false;
        }
    }
    return true;
}

static bool refresh_dispatch(vkml_formulas *formulas, vkml_dispatch *dispatch, bool *moved,
                             vkml_error *err)
{
    const vkml_data *push = dispatch->arguments.push_constants;
    for (size_t axis = 0; axis < VKML_COUNT(dispatch->groups); axis++) {
        *moved |= refresh_count(formulas, dispatch->group_formulas[axis], &dispatch->groups[axis]);
    }
    *moved |= vkml_span_refresh(formulas, &dispatch->counts);
    VKML_EACH(vkml_binding, binding, &dispatch->arguments.bindings) {
        *moved |= vkml_span_refresh(formulas, &binding->span);
        if (binding->block && !vkml_data_refresh(formulas, binding->block, err)) {
            return false;
        }
    }
    return !push || vkml_data_refresh(formulas, push, err);
}

bool vkml_command_refresh(vkml_formulas *formulas, vkml_command *command, bool *moved,
                          vkml_error *err)
{
    switch (command->kind) {
    case VKML_COMMAND_DISPATCH:
        return refresh_dispatch(formulas, &command->dispatch, moved, err);
    case VKML_COMMAND_FILL:
        vkml_span_refresh(formulas, &command->fill.span);
        return vkml_data_refresh(formulas, &command->fill.pattern, err);
    case VKML_COMMAND_COPY:
        vkml_span_refresh(formulas, &command->copy.from);
        vkml_span_refresh(formulas, &command->copy.to);
        return true;
    case VKML_COMMAND_LOOP:
        refresh_count(formulas, command->loop.count_formula, &command->loop.count);
        return true;
    case VKML_COMMAND_UNTIL:
        vkml_span_refresh(formulas, &command->until);
        return true;
    default:
        return true;
    }
}

/* A number with no padding, and in which a NaN equals itself. */
typedef struct {
    uint64_t real, magnitude, exact;
} answer_key;

static answer_key key_of(vkml_number answer)
{
    answer_key key = {0, answer.magnitude, answer.exact};
    memcpy(&key.real, &answer.real, sizeof key.real);
    return key;
}

static bool is_first(const vkml_branch *branch, vkml_number answer)
{
    answer_key a = key_of(answer), b = key_of(branch->first_answer);
    return a.real == b.real && a.magnitude == b.magnitude && a.exact == b.exact;
}

vkml_branch *vkml_branch_follow(const vkml_branch *branch, vkml_number answer)
{
    if (is_first(branch, answer)) {
        return branch->first;
    }
    answer_key key = key_of(answer);
    return vkml_map_get(&branch->others, &key, sizeof key);
}

vkml_branch *vkml_branch_grow(vkml_arena *arena, vkml_branch *branch, vkml_number answer,
                              vkml_error *err)
{
    answer_key key = key_of(answer);
    if (branch->first) {
        return vkml_map_make(arena, &branch->others, &key, sizeof key, sizeof *branch, err);
    }
    branch->first_answer = answer;
    branch->first = VKML_NEW(arena, vkml_branch, 1, err);
    return branch->first;
}

vkml_commands *vkml_choice_select(vkml_formulas *formulas, const vkml_choice *choice)
{
    const vkml_branch *branch = &choice->root;
    while (branch && branch->question) {
        branch = vkml_branch_follow(branch, vkml_formula_value(formulas, branch->question));
    }
    return branch ? branch->commands : NULL;
}

static bool is_loop_bound(vkml_formulas *formulas, const vkml_command *loop)
{
    vkml_levels own = vkml_formula_levels(formulas, loop->loop.counter), deciding = 0;
    VKML_EACH(const vkml_command, it, &loop->loop.body) {
        deciding |= it->kind == VKML_COMMAND_CHOICE ? it->choice->decided_by : 0;
    }
    uint64_t count = loop->loop.count;
    refresh_count(formulas, loop->loop.count_formula, &count);
    for (uint64_t pass = 0; pass < (deciding & own && deciding & 1 ? count : 1); pass++) {
        if (own) {
            vkml_formula_set(formulas, loop->loop.counter, vkml_number_from_uint(pass));
        }
        if (!vkml_commands_are_bound(formulas, &loop->loop.body)) {
            return false;
        }
    }
    return true;
}

bool vkml_commands_are_bound(vkml_formulas *formulas, const vkml_commands *commands)
{
    VKML_EACH(const vkml_command, it, commands) {
        if (it->kind == VKML_COMMAND_LOOP && !is_loop_bound(formulas, it)) {
            return false;
        }
        if (it->kind == VKML_COMMAND_CHOICE && it->choice->decided_by & 1) {
            const vkml_commands *chosen = vkml_choice_select(formulas, it->choice);
            if (!chosen || !vkml_commands_are_bound(formulas, chosen)) {
                return false;
            }
        }
    }
    return true;
}
