/* Holds a layout from reflection against the SPIR-V, which has the last word. */
#include <string.h>

#include "compiler/spirv/draft.h"

typedef struct {
    const vkml_spirv_id *id;
    bool taken;
} variable;

typedef VKML_LIST(variable) variable_list;

/* Reflection is wrong about some places, such as the set of an entry point's parameter block, and
 * names may be missing or repeated. So slots are matched by the best evidence first. */
typedef enum {
    BY_NAME = 1,
    BY_PLACE = 2,
} evidence;

static bool is_push_block(const vkml_spirv_id *id)
{
    return vkml_spirv_storage(id) == SpvStorageClassPushConstant;
}

static bool is_at(const vkml_spirv_id *id, const vkml_slot *slot)
{
    return is_push_block(id)
               ? slot->push_constants
               : !slot->push_constants && id->set == slot->set && id->binding == slot->binding;
}

static bool matches(const vkml_spirv_id *id, const vkml_resource *resource, evidence needed)
{
    return (!(needed & BY_NAME) || (*id->name && strcmp(id->name, resource->name) == 0)) &&
           (!(needed & BY_PLACE) || is_at(id, resource->slot));
}

static bool reconcile_type(vkml_offsets *offsets, const vkml_resource *resource,
                           const vkml_spirv_id *id)
{
    enum {
        IMAGE_FORMAT = 8
    };
    uint64_t count = 0;
    const vkml_spirv_id *held =
        vkml_spirv_unarray(offsets->module, vkml_spirv_held(offsets->module, id), &count);
    vkml_type *type = resource->type;
    offsets->parameter = resource->name;
    if (held->opcode == SpvOpTypeImage) {
        type->format = vkml_spirv_texel_format(vkml_word(held->definition, IMAGE_FORMAT));
    }
    if (resource->slot != &type->slot || !type->element) {
        return true;
    }
    if (type->kind == VKML_TYPE_BLOCK) {
        return vkml_offsets_of_block(offsets, type, held);
    }
    return type->kind != VKML_TYPE_BUFFER || vkml_offsets_of_buffer(offsets, type, held);
}

static bool take(vkml_offsets *offsets, variable_list *variables, variable *found,
                 const vkml_resource *resource)
{
    *resource->slot = (vkml_slot){.set = found->id->set,
                                  .binding = found->id->binding,
                                  .push_constants = is_push_block(found->id),
                                  .live = true};
    found->taken = true;
    VKML_EACH(variable, view, variables) {
        view->taken |= matches(view->id, resource, BY_NAME | BY_PLACE);
    }
    return reconcile_type(offsets, resource, found->id);
}

static bool match_all(vkml_offsets *offsets, variable_list *variables,
                      const vkml_resources *resources, evidence needed)
{
    VKML_EACH(const vkml_resource, resource, resources) {
        VKML_EACH(variable, candidate, variables) {
            if (!resource->slot->live && !candidate->taken &&
                matches(candidate->id, resource, needed) &&
                !take(offsets, variables, candidate, resource)) {
                return false;
            }
        }
    }
    return true;
}

static bool is_reflected(const vkml_resources *resources, const vkml_spirv_id *id)
{
    VKML_EACH(const vkml_resource, resource, resources) {
        if (resource->slot->live && is_at(id, resource->slot)) {
            return true;
        }
    }
    return false;
}

static bool check_variables(const variable_list *variables, const vkml_resources *resources,
                            const vkml_kernel *kernel, vkml_error *err)
{
    const vkml_spirv_id *push_block = NULL;
    vkml_loc at = {.path = kernel->path};
    VKML_EACH(const variable, v, variables) {
        if (push_block && is_push_block(v->id)) {
            return vkml_fail(err, VKML_ERR_INPUT, at,
                             "'%s' has two blocks of push constants, '%s' and '%s', and Vulkan "
                             "allows one; an entry point's uniform parameters make one, so put "
                             "all the values there or in the [[vk::push_constant]] block",
                             kernel->entry, push_block->name, v->id->name);
        }
        push_block = is_push_block(v->id) ? v->id : push_block;
        bool is_heap = !is_push_block(v->id) && v->id->set == kernel->bindless_set;
        if (!is_heap && !is_reflected(resources, v->id)) {
            return vkml_fail(err, VKML_ERR_COMPILE, at,
                             "the SPIR-V has a parameter '%s', at set %u and binding %u, that "
                             "Slang's reflection lacks, so nothing can be bound to it",
                             v->id->name, v->id->set, v->id->binding);
        }
    }
    return true;
}

bool vkml_spirv_reconcile(vkml_arena *arena, const vkml_spirv_module *module, vkml_draft *draft,
                          vkml_error *err)
{
    vkml_kernel *kernel = &draft->kernel;
    const vkml_resources *resources = &draft->resources;
    variable_list variables = {0};
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (id->opcode == SpvOpVariable && (id->has_binding || is_push_block(id)) &&
            !VKML_APPEND(arena, &variables, (variable){.id = id}, err)) {
            return false;
        }
    }
    vkml_offsets offsets = {.arena = arena, .module = module, .path = kernel->path, .err = err};
    if (!match_all(&offsets, &variables, resources, BY_NAME | BY_PLACE) ||
        !match_all(&offsets, &variables, resources, BY_NAME) ||
        !match_all(&offsets, &variables, resources, BY_PLACE)) {
        return false;
    }
    VKML_EACH(const vkml_resource, resource, resources) {
        if (resource->slot->live && resource->slot->push_constants && resource->type->element) {
            kernel->push_bytes = (uint32_t)vkml_round_up(resource->type->element->size_bytes, 4);
        }
    }
    return check_variables(&variables, resources, kernel, err);
}
