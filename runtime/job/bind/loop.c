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
    vkml_choice choice; /* first, so that a command's choice leads here */
    vkml_scope scope;
    vkml_bind_fn *bind;
    vkml_levels patched_by;
} step_choice;

typedef struct {
    vkml_job_buffer *buffer;
    vkml_amount count;
} sized_scratch;

/* One binding of a step, with the scratch that must have room for each pass that it serves. */
typedef struct vkml_alternative {
    vkml_commands commands; /* first, so that a leaf's commands lead here */
    VKML_LIST(sized_scratch) scratch;
} alternative;

/* ---- Formulas */

vkml_number vkml_present(const vkml_scope *s, vkml_amount amount)
{
    return vkml_amount_value(s->binder->formulas, amount);
}

vkml_digits vkml_show(const vkml_scope *s, vkml_amount amount)
{
    return vkml_number_format(vkml_present(s, amount));
}

/* Whether this binding had not yet pinned it. */
static bool note_pinned(const vkml_scope *s, vkml_formula formula)
{
    vkml_binder *binder = s->binder;
    uint32_t *by = vkml_draft_entry(s, &binder->pinned, &formula, sizeof formula, sizeof *by);
    bool is_new = *by != binder->binding.serial;
    *by = binder->binding.serial;
    return is_new;
}

static vkml_branch *grow_branch(const vkml_scope *s, vkml_branch *branch, vkml_number answer)
{
    return bind_must_have(s, vkml_branch_grow(s->binder->arena, branch, answer, s->err));
}

vkml_number vkml_pin(const vkml_scope *s, vkml_amount amount)
{
    vkml_binder *binder = s->binder;
    vkml_number value = vkml_present(s, amount);
    if (amount.formula) {
        binder->pin_count++;
        binder->decided |= vkml_formula_levels(binder->formulas, amount.formula);
        if (binder->binding.branch && note_pinned(s, amount.formula)) {
            binder->binding.branch->question = amount.formula;
            binder->binding.branch = grow_branch(s, binder->binding.branch, value);
        }
    }
    return value;
}

static void check_formulas(const vkml_scope *s)
{
    bind_must(s, !s->binder->formulas->failed || vkml_fail(s->err, VKML_ERR_MEMORY, VKML_NOWHERE,
                                                           "out of host memory for a job's loops"));
}

vkml_formula vkml_variable(const vkml_scope *s, unsigned level)
{
    vkml_formula variable = vkml_formula_variable(s->binder->formulas, level);
    check_formulas(s);
    return variable;
}

static vkml_amount shorten(const vkml_scope *s, vkml_amount amount)
{
    return vkml_formula_height(s->binder->formulas, amount.formula) < MAX_FORMULA_HEIGHT
               ? amount
               : (vkml_amount){.number = vkml_pin(s, amount)};
}

vkml_amount vkml_apply(const vkml_scope *s, vkml_operator op, vkml_amount a, vkml_amount b)
{
    if (!a.formula && !b.formula) {
        return (vkml_amount){.number = vkml_operate(op, a.number, b.number)};
    }
    vkml_amount made = vkml_formula_apply(s->binder->formulas, op, shorten(s, a), shorten(s, b));
    check_formulas(s);
    return made;
}

bool vkml_holds(const vkml_scope *s, vkml_amount a, vkml_operator op, vkml_amount b)
{
    return vkml_pin(s, vkml_apply(s, op, a, b)).real != 0;
}

bool vkml_is_true(const vkml_scope *s, vkml_amount amount)
{
    return !vkml_holds(s, amount, VKML_OP_NOT, amount);
}

vkml_validity vkml_validity_since(const vkml_scope *s, uint64_t pin_count)
{
    return s->binder->pin_count == pin_count ? VKML_ALWAYS : s->binder->binding.serial;
}

bool vkml_is_valid(const vkml_scope *s, vkml_validity valid)
{
    /* What reads a value that holds for this binding alone holds for no other either. */
    bool is_own = valid == s->binder->binding.serial;
    s->binder->pin_count += is_own;
    return is_own || valid == VKML_ALWAYS;
}

/* ---- Passes */

static void grow_scratch(const vkml_scope *s, sized_scratch it)
{
    uint64_t *most = &it.buffer->shape.dims[0];
    vkml_number count = vkml_present(s, it.count);
    *most = count.exact ? vkml_max(*most, count.magnitude) : UINT64_MAX;
    s->binder->decided |= vkml_formula_levels(s->binder->formulas, it.count.formula);
}

void vkml_size_by_counter(const vkml_scope *s, const vkml_slice *whole)
{
    sized_scratch it = {whole->buffer, vkml_slice_count(s, whole)};
    grow_scratch(s, it);
    s->binder->pin_count++; /* so that the next binding to name the buffer sizes it too */
    if (s->binder->binding.alternative) {
        BIND_APPEND(s, &s->binder->binding.alternative->scratch, it);
    }
}

static void set_pass(vkml_binder *binder, unsigned level, vkml_formula counter, uint64_t pass)
{
    binder->passes[level] = pass;
    vkml_formula_set(binder->formulas, counter, vkml_amount_of(pass).number);
}

vkml_scope vkml_return_to(const vkml_declaration *declaration)
{
    const vkml_scope *s = &declaration->scope;
    s->binder->binding = (vkml_binding_state){.serial = ++s->binder->serial};
    for (unsigned level = 1; level <= s->loops; level++) {
        set_pass(s->binder, level, vkml_variable(s, level), declaration->passes[level]);
    }
    return *s;
}

/* The place where the tree has no answer for this pass, with the questions on the way pinned. */
static vkml_branch *find_gap(const vkml_scope *s, vkml_branch *branch)
{
    while (branch->question) {
        vkml_number answer = vkml_formula_value(s->binder->formulas, branch->question);
        vkml_branch *next = vkml_branch_follow(branch, answer);
        note_pinned(s, branch->question);
        branch = next ? next : grow_branch(s, branch, answer);
    }
    return branch;
}

static void bind_alternative(step_choice *step)
{
    vkml_scope s = step->scope;
    vkml_binder *binder = s.binder;
    if (++binder->alternative_count > MAX_ALTERNATIVES) {
        vkml_refuse(&s, s.step->json,
                    "the loops' counters choose among more than the limit of %d names, files, "
                    "kernels and branches",
                    MAX_ALTERNATIVES);
    }
    alternative *made = BIND_NEW(&s, alternative, 1);
    vkml_binding_state outer = binder->binding;
    binder->binding = (vkml_binding_state){++binder->serial, .alternative = made};
    binder->binding.branch = find_gap(&s, &step->choice.root);
    s.commands = &made->commands;
    step->bind(&s);
    BIND_APPEND(&s, &step->choice.alternatives, s.commands);
    binder->binding.branch->commands = s.commands;
    binder->binding = outer;
}

static void visit_loop(vkml_command *loop);

/* Loops apart, a scalar that does not fit its type is all that no question rules out. A draft
 * leaves that to the last binding. */
static void revisit(const vkml_scope *s, const vkml_commands *commands)
{
    VKML_EACH(vkml_command, it, commands) {
        if (it->kind == VKML_COMMAND_LOOP || !s->binder->is_draft) {
            bind_must(s, vkml_command_refresh(s->binder->formulas, it, &(bool){false}, s->err));
        }
        if (it->kind == VKML_COMMAND_LOOP && it->loop.counter) {
            visit_loop(it);
        } else if (it->kind == VKML_COMMAND_LOOP) {
            revisit(s, &it->loop.body);
        }
    }
}

static void visit_step(step_choice *step)
{
    vkml_binder *binder = step->scope.binder;
    vkml_levels decided = binder->decided, patched = binder->patched;
    binder->decided = binder->patched = 0;
    const vkml_commands *known = vkml_choice_select(binder->formulas, &step->choice);
    if (known) {
        VKML_EACH(const sized_scratch, it, &((const alternative *)known)->scratch) {
            grow_scratch(&step->scope, *it);
        }
        revisit(&step->scope, known);
    } else {
        bind_alternative(step);
    }
    step->choice.decided_by |= binder->decided;
    step->patched_by |= binder->patched;
    binder->decided = decided | step->choice.decided_by;
    binder->patched = patched | step->patched_by;
}

/* Where the counter only gives scalars their values, the first and last passes stand for all. */
static void visit_passes(void *context)
{
    const vkml_command *command = context;
    uint64_t count = command->loop.count;
    VKML_EACH(const vkml_command, it, &command->loop.body) {
        step_choice *step = (step_choice *)it->choice;
        const vkml_scope *s = &step->scope;
        vkml_levels own = (vkml_levels)1 << s->loops;
        set_pass(s->binder, s->loops, command->loop.counter, 0);
        visit_step(step);
        uint64_t next = step->choice.decided_by & own ? 1
                        : step->patched_by & own      ? count - 1
                                                      : count;
        for (uint64_t pass = vkml_max(next, 1); pass < count; pass++) {
            set_pass(s->binder, s->loops, command->loop.counter, pass);
            visit_step(step);
        }
    }
}

/* For a loop that has a counter, and so a choice for each step. */
static void visit_loop(vkml_command *loop)
{
    const vkml_scope *s = &((step_choice *)loop->loop.body.items->choice)->scope;
    s->binder->decided |= vkml_formula_levels(s->binder->formulas, loop->loop.count_formula);
    if (!vkml_catch(&s->binder->escape, visit_passes, loop)) {
        uint64_t pass = s->binder->passes[s->loops];
        if (pass) {
            vkml_error_append(s->err, " (with %s = %" PRIu64 ")", s->counters->symbol->name, pass);
        }
        vkml_throw_at(s, NULL);
    }
}

static step_choice *add_choice(const vkml_scope *s, vkml_bind_fn *bind)
{
    step_choice *step = BIND_NEW(s, step_choice, 1);
    *step = (step_choice){.scope = *s, .bind = bind};
    s->frame->is_revisited = true;
    BIND_APPEND(s, s->commands, (vkml_command){VKML_COMMAND_CHOICE, .choice = &step->choice});
    return step;
}

void vkml_bind_for_host(const vkml_scope *s, vkml_bind_fn *bind)
{
    visit_step(add_choice(s, bind));
}

void vkml_bind_loop(const vkml_scope *s)
{
    const vkml_step *step = s->step;
    vkml_amount count = vkml_evaluate_count(s, step->loop.count, 0);
    if (!vkml_is_true(s, count)) {
        return;
    }
    if (s->loops == VKML_MAX_NESTING) {
        vkml_refuse(s, step->subject, "loops nest more than %d deep", VKML_MAX_NESTING);
    }
    /* The passes that were looked up must be all that can come, whatever the host changes. */
    if (step->loop.counter && vkml_formula_levels(s->binder->formulas, count.formula) & 1) {
        count = (vkml_amount){.number = vkml_pin(s, count)};
    }
    vkml_command command = {
        VKML_COMMAND_LOOP, "repeat",
        .loop = {vkml_present(s, count).magnitude, .count_formula = count.formula}};
    vkml_counter counter = {s->counters, step->loop.counter, vkml_amount_of(0)};
    vkml_scope inner = *s;
    inner.loops++;
    inner.commands = &command.loop.body;
    if (counter.symbol && step->loop.body.count && (count.formula || command.loop.count > 1)) {
        counter.value.formula = command.loop.counter = vkml_variable(s, inner.loops);
    }
    inner.counters = counter.symbol ? BIND_COPY(s, &counter, 1) : s->counters;
    VKML_EACH(const vkml_step, it, &step->loop.body) {
        inner.step = it;
        if (command.loop.counter) {
            add_choice(&inner, vkml_bind_step);
        } else {
            vkml_bind_step(&inner);
        }
    }
    if (command.loop.counter) {
        visit_loop(&command);
    }
    if (command.loop.body.count) {
        vkml_add_command(s, command);
    }
}
