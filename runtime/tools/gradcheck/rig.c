#include "runtime/tools/gradcheck/rig.h"

#include <string.h>

#include "base/file.h"
#include "runtime/plan/cursor.h"

enum {
    ROWS,
    RESULTS,
    MOST_NUMBERS = 1 << 21
};

static const char job_form[] = "a job's 'gradcheck' key can check it inside a kernel";

/* Slang's codes for a derivative that a function does not have. */
static bool lacks_derivative(const vkml_error *err)
{
    return err->status == VKML_ERR_COMPILE &&
           (strstr(err->message, "[E30027]") || strstr(err->message, "[E30098]"));
}

static bool compile(vkml_context *context, const vkml_request *given,
                    const vkml_signature *signature, const char *source, vkml_harness_kind kind,
                    vkml_arena *arena, const vkml_kernel **kernel, vkml_error *err)
{
    /* As a part of the function's own file, it sees what is not public, and lines keep their
     * numbers. */
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "%s", source);
    vkml_harness_write(signature, kind, &text);
    vkml_request request = *given;
    request.entry = VKML_HARNESS_ENTRY;
    request.specialize = signature->specialize;
    request.text = vkml_text_finish(&text, err);
    *kernel =
        request.text ? vkml_compile(vkml_context_compiler(context), &request, arena, err) : NULL;
    if (*kernel || (kind != VKML_HARNESS_PRIMAL && lacks_derivative(err))) {
        return true;
    }
    if (err->status == VKML_ERR_COMPILE) {
        vkml_error_append(err, "\nvkml cannot call '%s' from a kernel of its own; %s",
                          signature->callee, job_form);
    }
    return false;
}

static bool check_kernels(const vkml_rig *rig, const vkml_request *request, vkml_error *err)
{
    vkml_loc at = {.path = request->path};
    if (!rig->kernels[VKML_HARNESS_FORWARD] && !rig->kernels[VKML_HARNESS_BACKWARD]) {
        return vkml_fail(
            err, VKML_ERR_INPUT, at,
            "'%s' has no derivative; mark it [Differentiable], or give it a custom one",
            request->entry);
    }
    VKML_EACH(const vkml_kernel *const, kernel, &rig->desc.kernels) {
        VKML_EACH(const vkml_field, field, &(*kernel)->globals->element->fields) {
            if (vkml_type_is_live(field->type, (*kernel)->globals->slot.live)) {
                return vkml_fail(err, VKML_ERR_INPUT, at,
                                 "'%s' uses global parameters such as '%s', for which no values "
                                 "can be made up; %s",
                                 request->entry, field->name, job_form);
            }
        }
    }
    return true;
}

static bool dispatch(void *context, uint64_t pass, vkml_arena *scratch, vkml_commands *commands,
                     vkml_error *err)
{
    static const char *const names[] = {"the function", "fwd_diff", "bwd_diff"};
    (void)pass;
    const vkml_rig *rig = context;
    const vkml_kernel *kernel = rig->kernels[rig->kind];
    vkml_command command = {
        VKML_COMMAND_DISPATCH,
        names[rig->kind],
        {.path = kernel->path},
        .dispatch.groups = {vkml_divide_up(rig->count, kernel->group_size[0]), 1, 1}};
    while (rig->desc.kernels.items[command.dispatch.kernel] != kernel) {
        command.dispatch.kernel++;
    }
    vkml_cursor root = vkml_cursor_root(scratch, &command.dispatch.arguments, kernel->parameters);
    if (!vkml_cursor_enter(&root, err)) {
        return false;
    }
    const vkml_field *fields = root.type->fields.items;
    vkml_cursor count = vkml_cursor_field(&root, &fields[0]);
    memcpy(vkml_cursor_bytes(&count), &rig->count, sizeof rig->count);
    for (uint32_t buffer = ROWS; buffer <= RESULTS; buffer++) {
        vkml_cursor cursor = vkml_cursor_field(&root, &fields[1 + buffer]);
        vkml_binding *binding = vkml_cursor_binding(&cursor, err);
        if (!binding) {
            return false;
        }
        binding->span = vkml_span_whole(&rig->desc, buffer);
    }
    return VKML_APPEND(scratch, commands, command, err);
}

static void destroy_plan(void *plan)
{
    vkml_plan_destroy(plan);
}

static bool make_plan(vkml_context *context, vkml_rig *rig, vkml_arena *arena, vkml_error *err)
{
    size_t size_bytes = MOST_NUMBERS * vkml_dtype_size(rig->format.dtype);
    vkml_buffer_desc rows = {"inputs", .size_bytes = size_bytes},
                     results = {"outputs", .size_bytes = size_bytes};
    vkml_command deferred = {VKML_COMMAND_DEFERRED, "gradcheck", .deferred = {dispatch, rig}};
    rig->capacity =
        MOST_NUMBERS / vkml_max(rig->format.scalars + VKML_ROW_TAIL,
                                vkml_harness_results(&rig->format, VKML_HARNESS_FORWARD));
    rig->count = 1;
    rig->rows = VKML_NEW(arena, double, MOST_NUMBERS, err);
    rig->results = VKML_NEW(arena, double, MOST_NUMBERS, err);
    rig->narrow = vkml_arena_alloc(arena, size_bytes, 1, err);
    return rig->rows && rig->results && rig->narrow &&
           VKML_APPEND(arena, &rig->desc.buffers, rows, err) &&
           VKML_APPEND(arena, &rig->desc.buffers, results, err) &&
           VKML_APPEND(arena, &rig->desc.commands, deferred, err) &&
           (rig->plan = vkml_plan_create(context, &rig->desc, VKML_PLAN_SAFE, err)) &&
           vkml_arena_defer(arena, destroy_plan, rig->plan, err) &&
           vkml_plan_reset(rig->plan, VKML_POISON, err);
}

vkml_rig *vkml_rig_create(vkml_context *context, const vkml_request *request,
                          const vkml_signature *signature, vkml_arena *arena, vkml_error *err)
{
    vkml_rig *rig = VKML_NEW(arena, vkml_rig, 1, err);
    const char *source = rig ? vkml_file_read_text(arena, request->path, err) : NULL;
    if (!source) {
        return NULL;
    }
    rig->format = vkml_row_format_of(signature);
    for (vkml_harness_kind kind = 0; kind < VKML_HARNESS_KIND_COUNT; kind++) {
        const vkml_kernel **kernel = &rig->kernels[kind];
        if (!compile(context, request, signature, source, kind, arena, kernel, err) ||
            (*kernel && !VKML_APPEND(arena, &rig->desc.kernels, *kernel, err))) {
            return NULL;
        }
    }
    return check_kernels(rig, request, err) && make_plan(context, rig, arena, err) ? rig : NULL;
}

bool vkml_rig_run(vkml_rig *rig, vkml_harness_kind kind, size_t count, vkml_error *err)
{
    vkml_dtype dtype = rig->format.dtype;
    size_t given = count * (rig->format.scalars + VKML_ROW_TAIL),
           wanted = count * vkml_harness_results(&rig->format, kind);
    rig->kind = kind;
    rig->count = (uint32_t)count;
    vkml_dtype_narrow(dtype, rig->rows, given, rig->narrow);
    if (!vkml_plan_write(rig->plan, (vkml_span){ROWS, 0, given * vkml_dtype_size(dtype)},
                         rig->narrow, err) ||
        !vkml_plan_run(rig->plan, &(vkml_run_options){.quiet = true}, err) ||
        !vkml_plan_read(rig->plan, (vkml_span){RESULTS, 0, wanted * vkml_dtype_size(dtype)},
                        rig->narrow, err)) {
        return false;
    }
    vkml_dtype_widen(dtype, rig->narrow, wanted, rig->results);
    return true;
}
