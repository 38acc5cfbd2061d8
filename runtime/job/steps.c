#include "runtime/job/steps.h"

#include <inttypes.h>

#include "runtime/job/contents.h"
#include "runtime/job/data.h"
#include "runtime/job/dispatch.h"
#include "runtime/job/expect.h"

static bool lower_dispatch(vkml_lowering *l)
{
    return vkml_lower_dispatch(&l->scope, &l->command, l->err) &&
           (vkml_dispatch_is_empty(&l->command.dispatch) || vkml_lowering_add(l));
}

static bool lower_fill(vkml_lowering *l)
{
    vkml_encoder encoder = {.scope = &l->scope, .err = l->err};
    l->command.kind = VKML_COMMAND_FILL;
    VKML_JSON_EACH(member, l->step->subject) {
        vkml_view view;
        if (!vkml_view_use(&l->scope, member->key, member, &view, l->err) ||
            !vkml_view_span(&view, member, &l->command.fill.span, l->err)) {
            return false;
        }
        /* The survey looks at the value too where it can, since it may name buffers. */
        const vkml_layout *layout = &view.buffer->layout;
        if (layout->type && !vkml_encode_fill(&encoder, layout, member, &l->command.fill.pattern)) {
            return false;
        }
        vkml_contents_set_alpha(view.buffer, &l->command.fill.pattern);
        if (l->command.fill.span.size_bytes && !vkml_lowering_add(l)) {
            return false;
        }
    }
    return true;
}

static bool check_copy(const vkml_lowering *l, const vkml_view *from, const vkml_view *to)
{
    const vkml_json *json = l->step->subject;
    const vkml_job_buffer *source = from->buffer, *target = to->buffer;
    vkml_span a = l->command.copy.from, b = l->command.copy.to;
    if (!source->reinterpret && !target->reinterpret &&
        !vkml_layouts_agree(&source->layout, &target->layout)) {
        return vkml_json_fail(l->err, json,
                              "a copy moves bytes, but '%s' holds %s with a stride of %" PRIu64
                              " and '%s' holds %s with a stride of %" PRIu64,
                              source->name, source->layout.type->name, source->layout.stride_bytes,
                              target->name, target->layout.type->name, target->layout.stride_bytes);
    }
    if (a.size_bytes != b.size_bytes) {
        return vkml_json_fail(l->err, json,
                              "'from' has the shape %s and 'to' has %s, so their sizes differ",
                              vkml_shape_format(vkml_view_shape(from)).text,
                              vkml_shape_format(vkml_view_shape(to)).text);
    }
    return !vkml_spans_overlap(a, b) || vkml_json_fail(l->err, json, "'from' and 'to' overlap");
}

static bool lower_copy(vkml_lowering *l)
{
    const vkml_json *json = l->step->subject;
    const vkml_json *source = vkml_json_get(json, "from"), *target = vkml_json_get(json, "to");
    vkml_view from, to;
    l->command.kind = VKML_COMMAND_COPY;
    if (!vkml_view_use(&l->scope, source->string, source, &from, l->err) ||
        !vkml_view_use(&l->scope, target->string, target, &to, l->err)) {
        return false;
    }
    if (l->scope.owner->phase == VKML_PHASE_SURVEY) {
        return vkml_view_liken(&l->scope, &from, &to, l->err);
    }
    return vkml_view_span(&from, source, &l->command.copy.from, l->err) &&
           vkml_view_span(&to, target, &l->command.copy.to, l->err) && check_copy(l, &from, &to) &&
           (!l->command.copy.from.size_bytes || vkml_lowering_add(l));
}

static bool lower_check(vkml_lowering *l)
{
    return vkml_lower_expectations(&l->scope, l->step->subject, &l->command, l->err) &&
           vkml_lowering_add(l);
}

static bool lower_assert(vkml_lowering *l)
{
    const vkml_json *condition = l->step->subject,
                    *message = vkml_json_get(l->step->json, "message");
    bool holds = false;
    if (!vkml_scope_flag(&l->scope, condition, &holds, l->err)) {
        return false;
    }
    if (holds) {
        return true;
    }
    const char *text = message ? vkml_scope_text(&l->scope, message, l->err) : "this does not hold";
    return text && vkml_json_fail(l->err, condition, "%s", text);
}

static bool (*const lowerers[])(vkml_lowering *) = {
    [VKML_STEP_DISPATCH] = lower_dispatch, [VKML_STEP_CALL] = vkml_lower_call,
    [VKML_STEP_LOOP] = vkml_lower_loop,    [VKML_STEP_FILL] = lower_fill,
    [VKML_STEP_COPY] = lower_copy,         [VKML_STEP_PRINT] = vkml_lower_print,
    [VKML_STEP_CHECK] = lower_check,       [VKML_STEP_ASSERT] = lower_assert,
};

bool vkml_lower_step(const vkml_scope *scope, const vkml_step *step, vkml_commands *commands,
                     vkml_error *err)
{
    vkml_lowering l = {
        *scope, step, {.name = step->subject->key, .origin = step->origin}, commands, err};
    l.scope.step = step->json;
    bool wanted = true;
    if (!vkml_scope_flag(&l.scope, vkml_json_get(step->json, "if"), &wanted, err)) {
        return false;
    }
    if (!wanted) {
        return true;
    }
    const vkml_json *name = vkml_json_get(step->json, "name");
    return (!name || (l.command.name = vkml_scope_text(&l.scope, name, err))) &&
           lowerers[step->kind](&l);
}

bool vkml_lower_steps(const vkml_scope *scope, const vkml_steps *steps, vkml_commands *commands,
                      vkml_error *err)
{
    VKML_EACH(const vkml_step, step, steps) {
        if (!vkml_lower_step(scope, step, commands, err)) {
            return false;
        }
    }
    return true;
}
