/* Takes one test from its directive to its verdict. */
#include "runtime/directives/inputs/inputs.h"
#include "runtime/directives/private.h"

static bool skip(const char *reason, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "%s", reason);
}

static bool check_device(vkml_device *device, const vkml_test_settings *settings, vkml_loc at,
                         vkml_error *err)
{
    if (settings->features.count == 0) {
        return true;
    }
    const vkml_gpu_info *info = vkml_device_info(device, err);
    return info && vkml_require_features(info, &settings->features, at, err);
}

/* Only the kernel's layout tells which interface a `new` is for, and only the compiler how that
 * value is laid out. So each level of interface-typed values takes one more compilation. */
static const vkml_kernel *compile_and_bind(vkml_device *device, vkml_arena *arena,
                                           vkml_request *request, const vkml_input_list *inputs,
                                           vkml_test_binding *binding, vkml_error *err)
{
    for (;;) {
        const vkml_kernel *kernel = vkml_compile(vkml_device_compiler(device), request, arena, err);
        if (!kernel || !vkml_test_bind(arena, request, kernel, inputs, binding, err)) {
            return NULL;
        }
        if (binding->missing_types.count == 0) {
            return kernel;
        }
        VKML_EACH(const vkml_conformance, type, &binding->missing_types) {
            if (!VKML_APPEND(arena, &request->types, *type, err)) {
                return NULL;
            }
        }
    }
}

static bool add_dispatch(vkml_arena *arena, const vkml_kernel *kernel, const uint64_t groups[3],
                         vkml_loc at, vkml_test_binding *binding, vkml_error *err)
{
    vkml_command command = {
        .kind = VKML_COMMAND_DISPATCH,
        .name = kernel->entry,
        .origin = at,
        .dispatch = {.arguments = binding->arguments, .groups = {groups[0], groups[1], groups[2]}},
    };
    return VKML_APPEND(arena, &binding->desc.kernels, kernel, err) &&
           VKML_APPEND(arena, &binding->desc.commands, command, err);
}

static bool check_defined(const vkml_plan *plan, const vkml_test_output *output, vkml_loc at,
                          vkml_error *err)
{
    const uint8_t *undefined = vkml_plan_undefined(plan, output->span);
    for (size_t i = 0; undefined && i < output->span.size_bytes; i++) {
        const char *cause = undefined[i] ? vkml_plan_cause(plan, undefined[i]) : NULL;
        if (cause) {
            return vkml_fail(err, VKML_ERR_CHECK, at, "byte %zu of '%s' depends on %s", i,
                             output->name, cause);
        }
    }
    return true;
}

static bool print_output(vkml_plan *plan, const vkml_test_output *output, bool typed,
                         vkml_listing *listing, vkml_error *err)
{
    size_t size_bytes = output->span.size_bytes;
    void *bytes = vkml_arena_alloc(listing->text.arena, size_bytes, 1, err);
    return bytes && vkml_plan_read(plan, output->span, bytes, err) &&
           vkml_listing_add(listing, output->name, typed ? output->dtype : VKML_DTYPE_NONE,
                            output->type_name, (vkml_bytes){bytes, size_bytes}, err);
}

static bool execute(vkml_device *device, const vkml_test_binding *binding, vkml_plan_mode mode,
                    bool typed, vkml_listing *listing, vkml_error *err)
{
    vkml_plan *plan = vkml_plan_create(device, &binding->desc, mode, err);
    bool ran = plan && vkml_plan_reset(plan, VKML_POISON, err) &&
               vkml_plan_run(plan, &(vkml_run_options){0}, err);
    VKML_EACH(const vkml_test_output, output, &binding->outputs) {
        ran = ran && print_output(plan, output, typed, listing, err) &&
              check_defined(plan, output, binding->desc.commands.items->origin, err);
    }
    vkml_plan_destroy(plan);
    return ran;
}

static bool run_test(vkml_device *device, const vkml_test_run *run,
                     const vkml_directive_options *options, vkml_error *err)
{
    vkml_arena *arena = run->arena;
    vkml_loc at = {.path = run->file->path, .line = run->test->line};
    vkml_test_settings settings;
    vkml_input_list inputs;
    if (!vkml_test_settings_parse(arena, run->file, run->test, run->events, &settings, err)) {
        return false;
    }
    if (!settings.compute) {
        return skip("it is no compute test, as it lacks -compute", err);
    }
    if (!check_device(device, &settings, at, err) ||
        !vkml_inputs_parse(arena, &settings.request, run->events, &inputs, err)) {
        return false;
    }

    settings.request.line_info = options->mode == VKML_PLAN_CHECKED;
    vkml_test_binding binding;
    const vkml_kernel *kernel =
        compile_and_bind(device, arena, &settings.request, &inputs, &binding, err);
    if (!kernel) {
        return false;
    }
    for (size_t i = 0; i < binding.warnings.count; i++) {
        vkml_emit(run->events, VKML_EVENT_WARNING, "%s", binding.warnings.items[i]);
    }

    vkml_listing listing = {.text.arena = arena};
    bool ran = settings.compile_only ||
               (add_dispatch(arena, kernel, settings.groups, at, &binding, err) &&
                execute(device, &binding, options->mode, settings.typed_output, &listing, err));
    if (!ran || !vkml_judge_console(run, kernel->warnings, err)) {
        return false;
    }
    bool passed = settings.compile_only || vkml_judge_buffers(run, &listing, options->update, err);
    if (!passed && err->status == VKML_ERR_CHECK) {
        vkml_gpu_mention_subgroups(vkml_device_info(device, err), kernel, err);
    }
    return passed;
}

bool vkml_directive_run(vkml_device *device, const vkml_test_file *file, const vkml_directive *test,
                        const vkml_directive_options *options, vkml_error *err)
{
    if (test->disabled) {
        return skip(test->disabled, err);
    }
    vkml_arena arena = {0};
    vkml_test_run run = {&arena, vkml_device_events(device), file, test};
    bool passed = run_test(device, &run, options, err);
    vkml_arena_release(&arena);
    return passed;
}
