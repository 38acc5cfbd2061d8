/* Binds steps to a plan's commands: the small kinds here, and the others in files of their own. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

vkml_command *vkml_add_command(const vkml_scope *scope, vkml_command_kind kind, const char *name,
                               vkml_commands *commands, vkml_error *err)
{
    vkml_arena *arena = scope->binder->arena;
    const vkml_step *step = scope->step;
    const char *label = scope->frame->label;
    if (step && !vkml_evaluate_text(scope, step->name, &name, err)) {
        return NULL;
    }
    name = label ? vkml_format(arena, err, "%s%s", label, name) : name;
    vkml_command *command = name ? VKML_PUSH(arena, commands, err) : NULL;
    if (command) {
        *command = (vkml_command){kind, name, .origin = step ? step->origin : VKML_NOWHERE};
    }
    return command;
}

bool vkml_add_stop(const vkml_scope *scope, vkml_stop_work work, uint64_t every,
                   vkml_commands *commands, vkml_error *err)
{
    vkml_bound *bound = scope->binder->bound;
    vkml_command *command = vkml_add_command(scope, VKML_COMMAND_STOP, "stop", commands, err);
    if (!command) {
        return false;
    }
    command->stop.index = (uint32_t)bound->stops.count;
    command->stop.every = every;
    work.in_loop = scope->loops > 0;
    return VKML_APPEND(scope->binder->arena, &bound->stops, work, err);
}

static bool bind_one_fill(const vkml_scope *scope, const vkml_view_member *member,
                          vkml_commands *commands, vkml_error *err)
{
    vkml_encoder encoder = {.scope = scope, .err = err};
    vkml_slice slice;
    vkml_span span;
    vkml_data pattern;
    if (!vkml_use_slice(scope, member->key, &slice, err)) {
        return false;
    }
    if (!vkml_slice_is_ready(scope->binder, &slice)) {
        return true;
    }
    if (!vkml_slice_span(scope->binder, &slice, member->key->json, &span, err) ||
        !vkml_encode_fill(&encoder, &slice.buffer->layout, member->value, &pattern)) {
        return false;
    }
    vkml_set_alpha(slice.buffer, &pattern);
    vkml_command *command = vkml_add_command(scope, VKML_COMMAND_FILL, "fill", commands, err);
    if (command) {
        command->fill.span = span;
        command->fill.pattern = pattern;
    }
    return command != NULL;
}

static bool bind_fill(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    VKML_EACH(const vkml_view_member, member, &scope->step->fill) {
        if (!bind_one_fill(scope, member, commands, err)) {
            return false;
        }
    }
    return true;
}

/* Whether `a` starts before `b` ends. */
static bool starts_before(vkml_binder *binder, const vkml_slice *a, const vkml_slice *b)
{
    return vkml_holds(binder, a->first, VKML_OP_LESS,
                      vkml_apply(binder, VKML_OP_ADD, b->first, vkml_slice_count(binder, b)));
}

static bool check_copy(const vkml_scope *scope, const vkml_slice *from, const vkml_slice *to,
                       const vkml_command *copy, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_json *json = scope->step->subject;
    const vkml_job_buffer *source = from->buffer, *target = to->buffer;
    if (!source->reinterpret && !target->reinterpret &&
        !vkml_layouts_agree(&source->layout, &target->layout)) {
        return vkml_json_fail(err, json,
                              "a copy moves bytes, but '%s' holds %s with a stride of %" PRIu64
                              " and '%s' holds %s with a stride of %" PRIu64,
                              source->name, source->layout.type->name, source->layout.stride_bytes,
                              target->name, target->layout.type->name, target->layout.stride_bytes);
    }
    if (!vkml_holds(binder, vkml_span_size(copy->copy.from), VKML_OP_EQUAL,
                    vkml_span_size(copy->copy.to))) {
        vkml_dims from_dims = vkml_slice_dims(from), to_dims = vkml_slice_dims(to);
        return vkml_json_fail(
            err, json, "'from' has the shape %s and 'to' has %s, so their sizes differ",
            vkml_dims_format(binder, &from_dims).text, vkml_dims_format(binder, &to_dims).text);
    }
    return source != target || !starts_before(binder, from, to) ||
           !starts_before(binder, to, from) || vkml_json_fail(err, json, "'from' and 'to' overlap");
}

static bool bind_copy(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const struct vkml_copy_expr *step = &scope->step->copy;
    vkml_slice from, to;
    if (!vkml_use_slice(scope, step->from, &from, err) ||
        !vkml_use_slice(scope, step->to, &to, err)) {
        return false;
    }
    if (!vkml_slice_is_ready(binder, &from) || !vkml_slice_is_ready(binder, &to)) {
        return vkml_buffers_liken(binder, from.buffer, to.buffer, err);
    }
    vkml_command *copy = vkml_add_command(scope, VKML_COMMAND_COPY, "copy", commands, err);
    return copy && vkml_slice_span(binder, &from, step->from->json, &copy->copy.from, err) &&
           vkml_slice_span(binder, &to, step->to->json, &copy->copy.to, err) &&
           check_copy(scope, &from, &to, copy, err);
}

/* The numbers in it stay formulas, so that a counter there calls for no other binding. */
static bool read_label(const vkml_scope *scope, const vkml_expr *label, vkml_printed *printed,
                       vkml_error *err)
{
    bool is_template = label->kind == VKML_EXPR_TEMPLATE;
    for (size_t i = 0; i < (is_template ? label->operands.count : 1); i++) {
        vkml_value value;
        if (!vkml_evaluate(scope, is_template ? &label->operands.items[i] : label, &value, err) ||
            (value.list && !(value.text = vkml_value_text(scope->binder, &value, err))) ||
            !VKML_APPEND(scope->binder->arena, &printed->label,
                         ((vkml_label_part){value.text, value.amount}), err)) {
            return false;
        }
    }
    return true;
}

static bool bind_print(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_stop_work work = {0};
    VKML_EACH(const vkml_print_expr, item, &scope->step->print.items) {
        vkml_printed *printed = VKML_PUSH(binder->arena, &work.prints, err);
        vkml_slice slice;
        if (!printed || !read_label(scope, item->label, printed, err) ||
            !vkml_use_slice(scope, item->view, &slice, err) ||
            (vkml_slice_is_ready(binder, &slice) &&
             !vkml_slice_view(binder, &slice, item->view->json, &printed->view, err))) {
            return false;
        }
    }
    const vkml_expr *expr = scope->step->print.every;
    uint64_t every = 1;
    if (!vkml_evaluate_whole(scope, expr, &every, err)) {
        return false;
    }
    if (!every || (every > 1 && !scope->loops)) {
        return vkml_json_fail(err, expr->json, "'every' counts the passes of a loop, from 1");
    }
    return vkml_add_stop(scope, work, every, commands, err);
}

static bool bind_check(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_stop_work work = {0};
    return vkml_bind_expectations(scope, &scope->step->check, &work, err) &&
           vkml_add_stop(scope, work, 1, commands, err);
}

static bool bind_assert(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    (void)commands;
    const char *text = "this does not hold";
    bool holds = false;
    return vkml_evaluate_flag(scope, scope->step->assertion.holds, &holds, err) &&
           (holds || (vkml_evaluate_text(scope, scope->step->assertion.message, &text, err) &&
                      vkml_json_fail(err, scope->step->subject, "%s", text)));
}

static bool bind_variant(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_definition *chooser = scope->step->variant->definition;
    size_t index = 0;
    if (binder->variant_depth == VKML_MAX_NESTING) {
        return vkml_json_fail(err, scope->step->subject,
                              "variants nest more than %d deep; does one run itself?",
                              VKML_MAX_NESTING);
    }
    binder->variant_depth++;
    bool ok = vkml_choose_variant(scope, chooser, &index, err) &&
              vkml_bind_steps(scope, &chooser->variants.items[index].steps, commands, err);
    binder->variant_depth--;
    return ok;
}

static bool bind_until(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_view_expr *view = scope->step->until;
    vkml_command *command = vkml_add_command(scope, VKML_COMMAND_UNTIL, "until", commands, err);
    vkml_slice slice;
    if (!command || !vkml_use_slice(scope, view, &slice, err) ||
        !vkml_slice_span(binder, &slice, view->json, &command->until, err)) {
        return false;
    }
    const vkml_layout *layout = &slice.buffer->layout;
    if (!vkml_slice_is_ready(binder, &slice)) {
        return true;
    }
    command->until.size_bytes = layout->leaves.items->size_bytes;
    command->until.size_formula = 0;
    return (vkml_pin(binder, vkml_slice_count(binder, &slice)).magnitude == 1 &&
            layout->leaves.count == 1 && !vkml_dtype_about(layout->dtype)->is_float) ||
           vkml_json_fail(err, view->json, "'until' takes one integer; slice a longer buffer");
}

bool vkml_bind_step(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    static vkml_bind_fn *const by_kind[] = {
        [VKML_STEP_DISPATCH] = vkml_bind_dispatch,
        [VKML_STEP_CALL] = vkml_bind_call,
        [VKML_STEP_LOOP] = vkml_bind_loop,
        [VKML_STEP_FILL] = bind_fill,
        [VKML_STEP_COPY] = bind_copy,
        [VKML_STEP_PRINT] = bind_print,
        [VKML_STEP_CHECK] = bind_check,
        [VKML_STEP_ASSERT] = bind_assert,
        [VKML_STEP_VARIANT] = bind_variant,
        [VKML_STEP_UNTIL] = bind_until,
    };
    bool wanted = true;
    return vkml_evaluate_flag(scope, scope->step->condition, &wanted, err) &&
           (!wanted || by_kind[scope->step->kind](scope, commands, err));
}

bool vkml_bind_steps(const vkml_scope *scope, const vkml_steps *steps, vkml_commands *commands,
                     vkml_error *err)
{
    vkml_scope inner = *scope;
    VKML_EACH(const vkml_step, step, steps) {
        inner.step = step;
        if (!vkml_bind_step(&inner, commands, err)) {
            return false;
        }
    }
    return true;
}
