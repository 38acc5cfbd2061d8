/* Finds accesses out of bounds in a checked plan, and tells them in the job's terms. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "runtime/plan/private/state.h"

typedef enum {
    UNREACHED,
    READS,
    WRITES
} access;

static void note_access(void *context, vkml_access it)
{
    access *by_buffer = context;
    if (it.span.size_bytes && by_buffer[it.span.buffer] != WRITES) {
        by_buffer[it.span.buffer] = it.writes ? WRITES : READS;
    }
}

bool vkml_plan_list_reaches(const vkml_plan *plan, const vkml_command *command, vkml_arena *arena,
                            vkml_reaches *reaches, vkml_error *err)
{
    const vkml_kernel *kernel = plan->desc->kernels.items[command->dispatch.kernel];
    access *by_buffer = VKML_NEW(arena, access, plan->desc->buffers.count, err);
    if (!by_buffer) {
        return false;
    }
    vkml_command_accesses(plan->desc, command, note_access, by_buffer);
    for (uint32_t i = 0; i < plan->desc->buffers.count; i++) {
        bool unseen = !kernel->pointers_are_traced && plan->buffers[i].escapes;
        vkml_reach reach = {i, by_buffer[i] == WRITES || unseen};
        if ((by_buffer[i] || unseen) && !VKML_APPEND(arena, reaches, reach, err)) {
            return false;
        }
    }
    return true;
}

static vkml_gpu_range guard(const vkml_enclosure *enclosure, bool after)
{
    return (vkml_gpu_range){enclosure->surround,
                            after ? VKML_GUARD_BYTES + enclosure->span.size_bytes : 0,
                            VKML_GUARD_BYTES};
}

bool vkml_plan_fill_guards(vkml_plan *plan, const vkml_enclosure *enclosure, vkml_error *err)
{
    const uint32_t *poison = &plan->poison;
    return vkml_stream_fill(plan->gpu, guard(enclosure, false), poison, sizeof *poison, err) &&
           vkml_stream_fill(plan->gpu, guard(enclosure, true), poison, sizeof *poison, err);
}

static const char *name_of(const vkml_plan *plan, vkml_span span)
{
    return plan->desc->buffers.items[span.buffer].name;
}

static void tell_size(const vkml_plan *plan, vkml_span span, vkml_error *err)
{
    bool whole = span.size_bytes == plan->desc->buffers.items[span.buffer].size_bytes;
    vkml_error_append(err, " of %s %" PRIu64 " bytes", whole ? "its" : "a slice of",
                      span.size_bytes);
}

static bool check_guard(vkml_plan *plan, const vkml_command *command,
                        const vkml_enclosure *enclosure, bool after, vkml_error *err)
{
    uint32_t words[VKML_GUARD_BYTES / sizeof(uint32_t)];
    if (!vkml_stream_download(plan->gpu, guard(enclosure, after), words, err)) {
        return false;
    }
    for (size_t i = 0; i < VKML_COUNT(words); i++) {
        if (words[i] != plan->poison) {
            vkml_error_set(err, VKML_ERR_CHECK, command->origin,
                           "step '%s' writes '%s' out of bounds: %s", command->name,
                           name_of(plan, enclosure->span),
                           after ? "past the end" : "before the start");
            tell_size(plan, enclosure->span, err);
            return false;
        }
    }
    return true;
}

static bool check_guards(vkml_plan *plan, const vkml_command *command, vkml_enclosure enclosure,
                         vkml_error *err)
{
    return check_guard(plan, command, &enclosure, true, err) &&
           check_guard(plan, command, &enclosure, false, err);
}

static bool is_suspect(const vkml_binding *binding, const vkml_fault *fault)
{
    if (fault->kind == VKML_FAULT_RANGE) {
        return vkml_descriptor_is_span(binding->kind) &&
               vkml_max(binding->span.size_bytes, 1) == fault->range_bytes;
    }
    return binding->set == fault->set && binding->binding == fault->binding &&
           (binding->element == fault->element || fault->kind == VKML_FAULT_INDEX);
}

static void tell_binding(const vkml_plan *plan, const vkml_binding *binding, bool writable,
                         const vkml_fault *fault, vkml_error *err)
{
    vkml_span span = vkml_binding_span(plan->desc, binding, binding->kind);
    vkml_error_append(err, "%s ", writable ? fault->verb : "reads");
    if (vkml_span_is_null(span)) {
        vkml_error_append(err, "'%s' out of bounds%s", binding->name,
                          binding->block ? "" : ": it is null or empty");
        return;
    }
    vkml_error_append(err, "'%s' out of bounds: up to byte %" PRIu64, name_of(plan, span),
                      fault->last_byte);
    tell_size(plan, span, err);
    if (strcmp(name_of(plan, span), binding->name) != 0) {
        vkml_error_append(err, ", through '%s'", binding->name);
    }
}

static void tell_descriptor(const vkml_plan *plan, const vkml_dispatch *dispatch,
                            const vkml_fault *fault, vkml_error *err)
{
    size_t told = 0;
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor =
            vkml_binding_descriptor(binding, plan->desc->kernels.items[dispatch->kernel]);
        if (!descriptor || !is_suspect(binding, fault)) {
            continue;
        }
        if (fault->kind == VKML_FAULT_INDEX) {
            vkml_error_append(err, "indexes the array '%s' out of bounds, with %u", binding->name,
                              fault->element);
            return;
        }
        vkml_error_append(err, "%s", told++ ? "\n  or " : "");
        tell_binding(plan, binding, descriptor->writes, fault, err);
    }
    if (!told) {
        vkml_error_append(err, "goes out of bounds of a parameter that has no argument");
    }
}

/* The buffer or slice whose end an address follows, or whose start it is just short of. */
typedef struct {
    uint64_t address, distance;
    vkml_enclosure nearest;
} neighbourhood;

static void offer(neighbourhood *around, vkml_enclosure enclosure)
{
    uint64_t address = around->address, start = vkml_gpu_buffer_address(enclosure.gpu);
    uint64_t end = start + enclosure.span.size_bytes;
    uint64_t distance = address < start ? start - address : vkml_max(address, end) - end;
    if (distance < around->distance) {
        *around = (neighbourhood){address, distance, enclosure};
    }
}

static void tell_pointer(const vkml_plan *plan, const vkml_reaches *reaches, uint64_t address,
                         vkml_error *err)
{
    neighbourhood around = {address, .distance = UINT32_MAX};
    VKML_EACH(const vkml_reach, reach, reaches) {
        offer(&around, vkml_plan_enclosure(plan, reach->buffer));
    }
    VKML_EACH(const vkml_enclosure, moved, &plan->isolated.slices) {
        offer(&around, *moved);
    }
    if (around.nearest.gpu) {
        vkml_error_append(err, "'%s' out of bounds: at byte %" PRId64,
                          name_of(plan, around.nearest.span),
                          (int64_t)(address - vkml_gpu_buffer_address(around.nearest.gpu)));
        tell_size(plan, around.nearest.span, err);
        vkml_error_append(err, ", through a pointer");
    } else {
        vkml_error_append(err, "out of bounds: at 0x%" PRIx64 ", through a %s pointer", address,
                          address < UINT32_MAX ? "null" : "wild");
    }
}

static bool tell_fault(const vkml_plan *plan, const vkml_command *command,
                       const vkml_reaches *reaches, const vkml_fault *fault, vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_CHECK, command->origin, "step '%s' ", command->name);
    if (fault->kind == VKML_FAULT_POINTER) {
        vkml_error_append(err, "%s ", fault->verb);
        tell_pointer(plan, reaches, fault->address, err);
    } else if (fault->kind != VKML_FAULT_OTHER) {
        tell_descriptor(plan, &command->dispatch, fault, err);
    } else {
        vkml_error_append(err, "breaks a rule of Vulkan: %s", fault->text);
    }
    if (fault->place[0]) {
        vkml_error_append(err, "\n  at %s", vkml_path_shorten(fault->place));
    }
    if (fault->thread[0]) {
        vkml_error_append(err, "%s in thread (%s)", fault->place[0] ? "," : "\n ", fault->thread);
    }
    return false;
}

bool vkml_plan_check_bounds(vkml_plan *plan, const vkml_command *command,
                            const vkml_reaches *reaches, vkml_error *err)
{
    vkml_fault fault;
    if (vkml_gpu_take_fault(plan->gpu, &fault)) {
        return tell_fault(plan, command, reaches, &fault, err);
    }
    VKML_EACH(const vkml_reach, reach, reaches) {
        if (reach->writes &&
            !check_guards(plan, command, vkml_plan_enclosure(plan, reach->buffer), err)) {
            return false;
        }
    }
    VKML_EACH(const vkml_enclosure, moved, &plan->isolated.slices) {
        if (!check_guards(plan, command, *moved, err)) {
            return false;
        }
    }
    return true;
}
