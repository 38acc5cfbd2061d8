/* What commands read and write, as their kernels' SPIR-V shows it. */
#include "runtime/plan/commands.h"

typedef struct {
    void (*tell)(void *context, vkml_access access);
    void *context;
} listener;

bool vkml_commands_visit(const vkml_commands *commands,
                         bool (*visit)(void *context, vkml_command *command, vkml_error *err),
                         void *context, vkml_error *err)
{
    VKML_EACH(vkml_command, it, commands) {
        bool ok =
            visit(context, it, err) && (it->kind != VKML_COMMAND_LOOP ||
                                        vkml_commands_visit(&it->loop.body, visit, context, err));
        for (size_t i = 0;
             ok && it->kind == VKML_COMMAND_CHOICE && i < it->choice->alternatives.count; i++) {
            ok = vkml_commands_visit(it->choice->alternatives.items[i], visit, context, err);
        }
        if (!ok) {
            return false;
        }
    }
    return true;
}

/* The bindless heap takes only the kinds that the kernel fetches from it. Any other descriptor has
 * one kind, which overrules the binding's. */
const vkml_descriptor *vkml_binding_descriptor(const vkml_binding *binding,
                                               const vkml_kernel *kernel)
{
    const vkml_descriptor *found = NULL;
    VKML_EACH(const vkml_descriptor, it, &kernel->descriptors) {
        if (it->set != binding->set || it->binding != binding->binding ||
            (it->count && binding->element >= it->count)) {
            continue;
        }
        if (it->kind == binding->kind) {
            return it;
        }
        found = it->count ? it : found;
    }
    return found;
}

vkml_span vkml_binding_span(const vkml_plan_desc *desc, const vkml_binding *binding,
                            vkml_descriptor_kind kind)
{
    if (vkml_descriptor_is_image(kind) && binding->image < desc->images.count) {
        return desc->images.items[binding->image].texels;
    }
    return vkml_descriptor_is_span(kind) ? binding->span : (vkml_span){.buffer = VKML_NO_BUFFER};
}

static void tell_of(listener to, vkml_access access)
{
    if (access.span.buffer != VKML_NO_BUFFER) {
        to.tell(to.context, access);
    }
}

/* With no kernel, the data is that of a buffer. */
static void tell_of_pointers(listener to, const vkml_data *data, const vkml_kernel *kernel,
                             vkml_slot block)
{
    for (size_t i = 0; data && i < data->relocations.count; i++) {
        vkml_relocation *it = &data->relocations.items[i];
        vkml_pointer use =
            kernel ? vkml_kernel_pointer(kernel, block, it->offset_bytes) : (vkml_pointer){0};
        tell_of(to, (vkml_access){it->target, use.reads, use.writes,
                                  !kernel || !kernel->pointers_are_traced, it});
    }
}

static void tell_of_dispatch(listener to, const vkml_plan_desc *desc, const vkml_dispatch *dispatch)
{
    const vkml_kernel *kernel = desc->kernels.items[dispatch->kernel];
    tell_of_pointers(to, dispatch->arguments.push_constants, kernel,
                     (vkml_slot){.push_constants = true, .live = true});
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        if (descriptor) {
            tell_of(to, (vkml_access){vkml_binding_span(desc, binding, descriptor->kind),
                                      descriptor->reads, .writes = descriptor->writes});
        }
        tell_of_pointers(to, binding->block, kernel,
                         (vkml_slot){binding->set, binding->binding, .live = true});
    }
    if (dispatch->indirect) {
        tell_of(to, (vkml_access){dispatch->counts, .reads = true});
    }
}

void vkml_command_accesses(const vkml_plan_desc *desc, const vkml_command *command,
                           void (*tell)(void *context, vkml_access access), void *context)
{
    listener to = {tell, context};
    if (command->kind == VKML_COMMAND_DISPATCH) {
        tell_of_dispatch(to, desc, &command->dispatch);
    } else if (command->kind == VKML_COMMAND_FILL) {
        tell_of(to, (vkml_access){command->fill.span, .writes = true});
        tell_of_pointers(to, &command->fill.pattern, NULL, (vkml_slot){0});
    } else if (command->kind == VKML_COMMAND_COPY) {
        tell_of(to, (vkml_access){command->copy.from, .reads = true});
        tell_of(to, (vkml_access){command->copy.to, .writes = true});
    }
}

typedef struct {
    const vkml_plan_desc *desc;
    vkml_footprint *footprints;
} tracker;

static void cover(vkml_span *hull, vkml_span span)
{
    uint64_t end = span.offset_bytes + span.size_bytes;
    if (hull->size_bytes) {
        end = vkml_max(end, hull->offset_bytes + hull->size_bytes);
        span.offset_bytes = vkml_min(span.offset_bytes, hull->offset_bytes);
    }
    *hull = (vkml_span){span.buffer, span.offset_bytes, .size_bytes = end - span.offset_bytes};
}

static void track_access(void *context, vkml_access access)
{
    const tracker *it = context;
    vkml_footprint *footprint = &it->footprints[access.span.buffer];
    bool moves = access.span.offset_formula || access.span.size_formula;
    vkml_span span = moves ? vkml_span_whole(it->desc, access.span.buffer) : access.span;
    footprint->escapes |= access.escapes;
    if (access.reads && span.size_bytes) {
        cover(&footprint->read, span);
    }
    if (access.writes && span.size_bytes) {
        cover(&footprint->written, span);
    }
}

static bool track_command(void *context, vkml_command *command, vkml_error *err)
{
    (void)err;
    vkml_command_accesses(((const tracker *)context)->desc, command, track_access, context);
    return true;
}

vkml_footprint *vkml_commands_footprints(const vkml_plan_desc *desc, const vkml_commands *commands,
                                         vkml_arena *arena, vkml_error *err)
{
    tracker it = {desc, VKML_NEW(arena, vkml_footprint, desc->buffers.count, err)};
    if (!it.footprints) {
        return NULL;
    }
    VKML_EACH(const vkml_plan_buffer_desc, buffer, &desc->buffers) {
        tell_of_pointers((listener){track_access, &it}, &buffer->contents, NULL, (vkml_slot){0});
    }
    return vkml_commands_visit(commands, track_command, &it, err) ? it.footprints : NULL;
}
