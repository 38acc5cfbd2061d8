/* Binds a loop. With no counter its body is bound once. With one, each step becomes a choice: a
 * tree of the formulas that its bindings have pinned, whose values lead to commands. Every pass is
 * then looked up in the tree, and bound only if it leads nowhere. That finds the errors of all
 * passes before any runs, and takes no memory for a pass that is like an earlier one. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_ALTERNATIVES = 1000000,
    MAX_FORMULA_HEIGHT = 200, /* a taller one is pinned, so that computing one takes little stack */
};

typedef struct {
    vkml_choice choice;
    vkml_scope scope;
    vkml_bind_fn *bind;
    vkml_levels patched_by;
} step_choice;

typedef struct {
    vkml_amount count;
    const vkml_counter *counter;
    unsigned level;
    VKML_LIST(step_choice *) steps;
} counted_loop;

typedef struct {
    vkml_job_buffer *buffer;
    vkml_amount count;
} sized_scratch;

/* One binding of a step, with what must be gone through again for each pass that it serves. */
typedef struct vkml_alternative {
    vkml_commands commands; /* first, so that a leaf's commands lead here */
    VKML_LIST(counted_loop *) loops;
    VKML_LIST(sized_scratch) scratch;
} alternative;

vkml_number vkml_present(const vkml_binder *binder, vkml_amount amount)
{
    return vkml_amount_value(binder->formulas, amount);
}

/* Whether this binding had not yet pinned it. */
static bool note_pinned(vkml_binder *binder, vkml_formula formula)
{
    vkml_error ignored;
    uint64_t *serial = vkml_map_make(binder->arena, &binder->pinned, &formula, sizeof formula,
                                     sizeof *serial, &ignored);
    binder->out_of_memory |= !serial;
    if (!serial || *serial == binder->binding.serial) {
        return false;
    }
    *serial = binder->binding.serial;
    return true;
}

static void ask(vkml_binder *binder, vkml_formula question, vkml_number answer)
{
    vkml_error ignored;
    vkml_branch *branch = binder->binding.branch;
    branch->question = question;
    binder->binding.branch = vkml_branch_grow(binder->arena, branch, answer, &ignored);
    binder->out_of_memory |= !binder->binding.branch;
}

vkml_number vkml_pin(vkml_binder *binder, vkml_amount amount)
{
    vkml_number value = vkml_present(binder, amount);
    if (amount.formula) {
        binder->pin_count++;
        binder->decided |= vkml_formula_levels(binder->formulas, amount.formula);
        if (binder->binding.branch && note_pinned(binder, amount.formula)) {
            ask(binder, amount.formula, value);
        }
    }
    return value;
}

static vkml_amount shorten(vkml_binder *binder, vkml_amount amount)
{
    return vkml_formula_height(binder->formulas, amount.formula) < MAX_FORMULA_HEIGHT
               ? amount
               : (vkml_amount){.number = vkml_pin(binder, amount)};
}

vkml_amount vkml_apply(vkml_binder *binder, vkml_operator op, vkml_amount a, vkml_amount b)
{
    if (!a.formula && !b.formula) {
        return (vkml_amount){.number = vkml_operate(op, a.number, b.number)};
    }
    return vkml_formula_apply(binder->formulas, op, shorten(binder, a), shorten(binder, b));
}

bool vkml_holds(vkml_binder *binder, vkml_amount a, vkml_operator op, vkml_amount b)
{
    return vkml_pin(binder, vkml_apply(binder, op, a, b)).real != 0;
}

bool vkml_is_true(vkml_binder *binder, vkml_amount amount)
{
    return !vkml_holds(binder, amount, VKML_OP_NOT, amount);
}

static void grow(vkml_binder *binder, sized_scratch it)
{
    uint64_t *most = &it.buffer->shape.dims[0];
    vkml_number count = vkml_present(binder, it.count);
    *most = count.exact ? vkml_max(*most, count.magnitude) : UINT64_MAX;
    binder->decided |= vkml_formula_levels(binder->formulas, it.count.formula);
}

bool vkml_size_by_counter(vkml_binder *binder, vkml_job_buffer *buffer, vkml_amount count,
                          vkml_error *err)
{
    sized_scratch it = {buffer, count};
    alternative *present = binder->binding.alternative;
    grow(binder, it);
    binder->pin_count++; /* so that the next binding to name the buffer sizes it too */
    return !present || VKML_APPEND(binder->arena, &present->scratch, it, err);
}

static void set_pass(vkml_binder *binder, unsigned level, uint64_t pass)
{
    vkml_formula counter = vkml_formula_variable(binder->formulas, level);
    binder->passes[level] = pass;
    if (counter) {
        vkml_formula_set(binder->formulas, counter, vkml_amount_of(pass).number);
    }
}

void vkml_return_to(vkml_binder *binder, const vkml_declaration *declaration)
{
    binder->binding = (vkml_binding_state){.serial = ++binder->serial};
    for (unsigned level = 1; level <= declaration->scope.loops; level++) {
        set_pass(binder, level, declaration->passes[level]);
    }
}

/* Starts a binding at the place where the tree has no answer for this pass. */
static void find_gap(vkml_binder *binder, vkml_branch *branch)
{
    for (binder->binding.branch = branch; branch && branch->question;) {
        vkml_formula question = branch->question;
        vkml_number answer = vkml_formula_value(binder->formulas, question);
        note_pinned(binder, question);
        branch = vkml_branch_follow(branch, answer);
        if (branch) {
            binder->binding.branch = branch;
        } else {
            ask(binder, question, answer);
        }
    }
}

static bool bind_alternative(vkml_binder *binder, step_choice *step, vkml_error *err)
{
    if (++binder->alternative_count > MAX_ALTERNATIVES) {
        return vkml_json_fail(err, step->scope.step->json,
                              "the loops' counters choose among more than the limit of %d names, "
                              "files, kernels and branches",
                              MAX_ALTERNATIVES);
    }
    alternative *made = VKML_NEW(binder->arena, alternative, 1, err);
    if (!made) {
        return false;
    }
    vkml_binding_state outer = binder->binding;
    binder->binding = (vkml_binding_state){++binder->serial, .alternative = made};
    find_gap(binder, &step->choice.root);
    bool ok = step->bind(&step->scope, &made->commands, err) &&
              VKML_APPEND(binder->arena, &step->choice.alternatives, &made->commands, err);
    if (ok && binder->binding.branch) {
        binder->binding.branch->commands = &made->commands;
    }
    binder->binding = outer;
    return ok;
}

/* A scalar that does not fit its type is all that no question rules out. */
static bool check_patches(vkml_binder *binder, const vkml_commands *commands, vkml_error *err)
{
    VKML_EACH(vkml_command, it, commands) {
        if (!vkml_command_refresh(binder->formulas, it, &(bool){false}, err) ||
            (it->kind == VKML_COMMAND_LOOP && !check_patches(binder, &it->loop.body, err))) {
            return false;
        }
    }
    return true;
}

static bool visit_loop(vkml_binder *binder, const counted_loop *loop, vkml_error *err);

static bool revisit(vkml_binder *binder, const alternative *known, vkml_error *err)
{
    VKML_EACH(const sized_scratch, it, &known->scratch) {
        grow(binder, *it);
    }
    bool ok = check_patches(binder, &known->commands, err);
    VKML_EACH(counted_loop *const, loop, &known->loops) {
        ok = ok && visit_loop(binder, *loop, err);
    }
    return ok;
}

static bool visit_step(vkml_binder *binder, step_choice *step, vkml_error *err)
{
    vkml_levels decided = binder->decided, patched = binder->patched;
    binder->decided = binder->patched = 0;
    const vkml_commands *known = vkml_choice_select(binder->formulas, &step->choice);
    bool ok = known ? revisit(binder, (const alternative *)known, err)
                    : bind_alternative(binder, step, err);
    step->choice.decided_by |= binder->decided;
    step->patched_by |= binder->patched;
    binder->decided = decided | step->choice.decided_by;
    binder->patched = patched | step->patched_by;
    return ok;
}

static bool visit_pass(vkml_binder *binder, const counted_loop *loop, step_choice *step,
                       uint64_t pass, vkml_error *err)
{
    binder->passes[loop->level] = pass;
    vkml_formula_set(binder->formulas, loop->counter->value.formula, vkml_amount_of(pass).number);
    bool ok = visit_step(binder, step, err);
    if (!ok && pass) {
        vkml_error_append(err, " (with %s = %" PRIu64 ")", loop->counter->symbol->name, pass);
    }
    return ok;
}

/* Where the counter only gives scalars their values, the first and last passes stand for all. */
static bool visit_loop(vkml_binder *binder, const counted_loop *loop, vkml_error *err)
{
    uint64_t count = vkml_present(binder, loop->count).magnitude;
    vkml_levels own = (vkml_levels)1 << loop->level;
    binder->decided |= vkml_formula_levels(binder->formulas, loop->count.formula);
    bool ok = true;
    VKML_EACH(step_choice *const, each, &loop->steps) {
        step_choice *step = *each;
        ok = ok && visit_pass(binder, loop, step, 0, err);
        uint64_t next = step->choice.decided_by & own ? 1
                        : step->patched_by & own      ? count - 1
                                                      : count;
        for (uint64_t pass = vkml_max(next, 1); ok && pass < count; pass++) {
            ok = visit_pass(binder, loop, step, pass, err);
        }
    }
    return ok;
}

static step_choice *add_choice(const vkml_scope *scope, vkml_bind_fn *bind, vkml_commands *commands,
                               vkml_error *err)
{
    vkml_arena *arena = scope->binder->arena;
    step_choice *step =
        vkml_arena_copy(arena, &(step_choice){.scope = *scope, .bind = bind}, sizeof *step, err);
    vkml_command command = {VKML_COMMAND_CHOICE, .choice = step ? &step->choice : NULL};
    return step && VKML_APPEND(arena, commands, command, err) ? step : NULL;
}

bool vkml_bind_for_host(const vkml_scope *scope, vkml_bind_fn *bind, vkml_commands *commands,
                        vkml_error *err)
{
    step_choice *step = add_choice(scope, bind, commands, err);
    return step && visit_step(scope->binder, step, err);
}

static bool bind_counted(vkml_scope scope, vkml_amount count, vkml_commands *body, vkml_error *err)
{
    vkml_binder *binder = scope.binder;
    const vkml_steps *steps = &scope.step->loop.body;
    counted_loop *loop = VKML_NEW(binder->arena, counted_loop, 1, err);
    if (!loop) {
        return false;
    }
    *loop = (counted_loop){count, scope.counters, .level = scope.loops};
    VKML_EACH(const vkml_step, it, steps) {
        scope.step = it;
        step_choice *step = add_choice(&scope, vkml_bind_step, body, err);
        if (!step || !VKML_APPEND(binder->arena, &loop->steps, step, err)) {
            return false;
        }
    }
    alternative *around = binder->binding.alternative;
    return visit_loop(binder, loop, err) &&
           (!around || VKML_APPEND(binder->arena, &around->loops, loop, err));
}

bool vkml_bind_loop(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_step *step = scope->step;
    vkml_amount count = {0};
    if (!vkml_evaluate_count(scope, step->loop.count, &count, err)) {
        return false;
    }
    if (!vkml_is_true(binder, count)) {
        return true;
    }
    if (scope->loops == VKML_MAX_NESTING) {
        return vkml_json_fail(err, step->subject, "loops nest more than %d deep", VKML_MAX_NESTING);
    }
    vkml_scope inner = *scope;
    vkml_counter counter = {scope->counters, step->loop.counter, vkml_amount_of(0)};
    inner.loops++;
    /* The passes that were looked up must be all that can come, whatever the host changes. */
    if (counter.symbol && vkml_formula_levels(binder->formulas, count.formula) & 1) {
        count = (vkml_amount){.number = vkml_pin(binder, count)};
    }
    if (counter.symbol && (count.formula || count.number.magnitude > 1)) {
        counter.value.formula = vkml_formula_variable(binder->formulas, inner.loops);
    }
    if (counter.symbol &&
        !(inner.counters = vkml_arena_copy(binder->arena, &counter, sizeof counter, err))) {
        return false;
    }
    vkml_commands body = {0};
    if (!(counter.value.formula ? bind_counted(inner, count, &body, err)
                                : vkml_bind_steps(&inner, &step->loop.body, &body, err))) {
        return false;
    }
    vkml_command *loop =
        body.count ? vkml_add_command(scope, VKML_COMMAND_LOOP, "repeat", commands, err) : NULL;
    if (loop) {
        loop->loop.count = vkml_present(binder, count).magnitude;
        loop->loop.count_formula = count.formula;
        loop->loop.counter = counter.value.formula;
        loop->loop.body = body;
    }
    return loop || !body.count;
}
