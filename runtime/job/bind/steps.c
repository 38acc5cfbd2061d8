/* Binds steps to a plan's commands: the small kinds here, and the others in files of their own. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

void vkml_add_command(const vkml_scope *s, vkml_command command)
{
    if (s->step) {
        command.origin = s->step->origin;
        command.name = s->step->name ? vkml_evaluate_text(s, s->step->name) : command.name;
    }
    if (*s->frame->label) {
        command.name = BIND_FORMAT(s, "%s%s", s->frame->label, command.name);
    }
    BIND_APPEND(s, s->commands, command);
}

void vkml_add_stop(const vkml_scope *s, vkml_stop_work work, uint64_t every)
{
    uint32_t index = (uint32_t)s->binder->bound->stops.count;
    vkml_add_command(s, (vkml_command){VKML_COMMAND_STOP, "stop", .stop = {index, every}});
    work.in_loop = s->loops > 0;
    BIND_APPEND(s, &s->binder->bound->stops, work);
}

static void bind_fill(const vkml_scope *s)
{
    VKML_EACH(const vkml_view_member, member, &s->step->fill) {
        vkml_slice slice = vkml_use_slice(s, member->key);
        if (vkml_slice_is_ready(s, &slice)) {
            vkml_span span = vkml_slice_span(s, &slice);
            vkml_data pattern = vkml_encode_fill(s, &slice.buffer->layout, member->value);
            vkml_set_alpha(slice.buffer, &pattern);
            vkml_add_command(s, (vkml_command){VKML_COMMAND_FILL, "fill", .fill = {span, pattern}});
        }
    }
}

static void bind_copy(const vkml_scope *s)
{
    const vkml_json *json = s->step->subject;
    vkml_slice from = vkml_use_slice(s, s->step->copy.from);
    vkml_slice to = vkml_use_slice(s, s->step->copy.to);
    vkml_job_buffer *source = from.buffer, *target = to.buffer;
    if (!vkml_slice_is_ready(s, &from) || !vkml_slice_is_ready(s, &to)) {
        vkml_buffers_liken(s, source, target);
        return;
    }
    vkml_span read = vkml_slice_span(s, &from), written = vkml_slice_span(s, &to);
    if (!source->reinterpret && !target->reinterpret &&
        !vkml_layouts_agree(&source->layout, &target->layout)) {
        vkml_refuse(s, json,
                    "a copy moves bytes, but '%s' holds %s with a stride of %" PRIu64
                    " and '%s' holds %s with a stride of %" PRIu64,
                    source->name, source->layout.type->name, source->layout.stride_bytes,
                    target->name, target->layout.type->name, target->layout.stride_bytes);
    }
    if (!vkml_holds(s, vkml_span_size(read), VKML_OP_EQUAL, vkml_span_size(written))) {
        vkml_refuse(s, json, "'from' has the shape %s and 'to' has %s, so their sizes differ",
                    vkml_dims_format(s, vkml_slice_dims(&from)).text,
                    vkml_dims_format(s, vkml_slice_dims(&to)).text);
    }
    if (vkml_is_true(s, vkml_slices_overlap(s, &from, &to))) {
        vkml_refuse(s, json, "'from' and 'to' overlap");
    }
    vkml_add_command(s, (vkml_command){VKML_COMMAND_COPY, "copy", .copy = {read, written}});
}

/* The numbers in a label stay formulas, so that a counter there calls for no other binding. */
static vkml_printed bind_printed(const vkml_scope *s, const vkml_print_expr *item)
{
    vkml_printed printed = {0};
    const vkml_expr *label = item->label;
    bool is_template = label->kind == VKML_EXPR_TEMPLATE;
    for (size_t i = 0; i < (is_template ? label->operands.count : 1); i++) {
        vkml_value value = vkml_evaluate(s, is_template ? &label->operands.items[i] : label);
        const char *text = value.list ? vkml_value_text(s, value, label->json) : value.text;
        BIND_APPEND(s, &printed.label, (vkml_label_part){text, value.amount});
    }
    printed.view = vkml_slice_view(s, vkml_use_slice(s, item->view));
    return printed;
}

static void bind_print(const vkml_scope *s)
{
    vkml_stop_work work = {0};
    VKML_EACH(const vkml_print_expr, item, &s->step->print.items) {
        BIND_APPEND(s, &work.prints, bind_printed(s, item));
    }
    const vkml_expr *key = s->step->print.every;
    uint64_t every = vkml_evaluate_whole(s, key, 1);
    if (key && (!every || (every > 1 && !s->loops))) {
        vkml_refuse(s, key->json, "'every' counts the passes of a loop, from 1");
    }
    vkml_add_stop(s, work, every);
}

static void bind_check(const vkml_scope *s)
{
    vkml_add_stop(s, vkml_bind_expectations(s, &s->step->check), 1);
}

static void bind_assert(const vkml_scope *s)
{
    if (!vkml_evaluate_flag(s, s->step->assertion.holds, false)) {
        const char *message = vkml_evaluate_text(s, s->step->assertion.message);
        const char *source = s->step->assertion.holds->source;
        if (!message && source) {
            vkml_refuse(s, s->step->subject, "\"%s\" does not hold", source);
        }
        vkml_refuse(s, s->step->subject, "%s", message ? message : "this does not hold");
    }
}

static void bind_variant(const vkml_scope *s)
{
    vkml_scope inner = *s;
    if (++inner.variants > VKML_MAX_NESTING) {
        vkml_refuse(s, s->step->subject, "variants nest more than %d deep; does one run itself?",
                    VKML_MAX_NESTING);
    }
    vkml_bind_steps(&inner, &vkml_choose_variant(s, s->step->variant->definition)->steps);
}

static void bind_until(const vkml_scope *s)
{
    vkml_slice slice = vkml_use_slice(s, s->step->until);
    vkml_span span = vkml_slice_span(s, &slice);
    const vkml_layout *layout = &slice.buffer->layout;
    if (!vkml_slice_is_ready(s, &slice)) {
        return;
    }
    if (vkml_pin(s, vkml_slice_count(s, &slice)).magnitude != 1 || layout->leaves.count != 1 ||
        vkml_dtype_about(layout->dtype)->is_float) {
        vkml_refuse(s, slice.json,
                    "'until' takes one integer, which a kernel sets: an int or uint buffer, or a "
                    "slice of one");
    }
    span.size_bytes = layout->leaves.items->size_bytes;
    span.size_formula = 0;
    vkml_add_command(s, (vkml_command){VKML_COMMAND_UNTIL, "until", .until = span});
}

void vkml_bind_step(const vkml_scope *s)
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
    if (vkml_evaluate_flag(s, s->step->condition, true)) {
        by_kind[s->step->kind](s);
    }
}

void vkml_bind_steps(const vkml_scope *s, const vkml_steps *steps)
{
    vkml_scope inner = *s;
    VKML_EACH(const vkml_step, step, steps) {
        inner.step = step;
        vkml_bind_step(&inner);
    }
}
