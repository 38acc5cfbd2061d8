#include "runtime/plan/cursor.h"

#include <string.h>

vkml_cursor vkml_cursor_root(vkml_arena *arena, vkml_arguments *arguments, const vkml_type *block)
{
    return (vkml_cursor){.arena = arena, .arguments = arguments, .type = block, .name = "uniforms"};
}

vkml_cursor vkml_cursor_field(const vkml_cursor *cursor, const vkml_field *field)
{
    vkml_cursor inner = *cursor;
    inner.type = field->type;
    inner.name = field->name;
    inner.offset_bytes += field->offset_bytes;
    return inner;
}

vkml_cursor vkml_cursor_item(const vkml_cursor *cursor, uint64_t index)
{
    vkml_cursor inner = *cursor;
    inner.type = cursor->type->element;
    inner.offset_bytes += index * cursor->type->stride_bytes;
    inner.element = (uint32_t)(cursor->element * cursor->type->count + index);
    return inner;
}

static vkml_binding *find_binding(const vkml_cursor *cursor, vkml_slot slot,
                                  vkml_descriptor_kind kind, vkml_error *err)
{
    VKML_EACH(vkml_binding, binding, &cursor->arguments->bindings) {
        if (binding->set == slot.set && binding->binding == slot.binding &&
            binding->element == cursor->element && binding->kind == kind) {
            return binding;
        }
    }
    vkml_binding *binding = VKML_PUSH(cursor->arena, &cursor->arguments->bindings, err);
    if (binding) {
        *binding = (vkml_binding){.name = cursor->name,
                                  .set = slot.set,
                                  .binding = slot.binding,
                                  .element = cursor->element,
                                  .kind = kind,
                                  .span.buffer = VKML_NO_BUFFER};
    }
    return binding;
}

static vkml_descriptor_kind descriptor_kind(const vkml_type *type)
{
    switch (type->kind) {
    case VKML_TYPE_BLOCK:
        return VKML_DESCRIPTOR_UNIFORM_BUFFER;
    case VKML_TYPE_TEXEL_BUFFER:
        return type->writable ? VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER
                              : VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER;
    case VKML_TYPE_TEXTURE:
        if (type->has_sampler) {
            return VKML_DESCRIPTOR_COMBINED_IMAGE;
        }
        return type->writable ? VKML_DESCRIPTOR_STORAGE_IMAGE : VKML_DESCRIPTOR_SAMPLED_IMAGE;
    case VKML_TYPE_OPAQUE:
        return VKML_DESCRIPTOR_ACCELERATION_STRUCTURE;
    case VKML_TYPE_SAMPLER:
        return VKML_DESCRIPTOR_SAMPLER;
    default:
        return VKML_DESCRIPTOR_STORAGE_BUFFER;
    }
}

vkml_binding *vkml_cursor_binding(const vkml_cursor *cursor, vkml_error *err)
{
    return find_binding(cursor, cursor->type->slot, descriptor_kind(cursor->type), err);
}

vkml_binding *vkml_cursor_counter(const vkml_cursor *cursor, vkml_error *err)
{
    return find_binding(cursor, cursor->type->counter, VKML_DESCRIPTOR_STORAGE_BUFFER, err);
}

static vkml_data *new_data(vkml_arena *arena, uint64_t size_bytes, vkml_error *err)
{
    vkml_data *data = VKML_NEW(arena, vkml_data, 1, err);
    const void *bytes = data ? vkml_arena_alloc(arena, size_bytes, 1, err) : NULL;
    if (!bytes) {
        return NULL;
    }
    *data = (vkml_data){.bytes = bytes, .size_bytes = size_bytes};
    return data;
}

bool vkml_cursor_enter(vkml_cursor *cursor, vkml_error *err)
{
    const vkml_type *block = cursor->type;
    /* A block that the SPIR-V lacks has no slot of its own, so its data goes nowhere. */
    vkml_data *unbound = NULL;
    vkml_data **data = &unbound;
    if (block->slot.live && block->slot.push_constants) {
        data = &cursor->arguments->push_constants;
    } else if (block->slot.live) {
        vkml_binding *binding = vkml_cursor_binding(cursor, err);
        if (!binding) {
            return false;
        }
        if (binding->block && strcmp(binding->name, cursor->name) != 0) {
            return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                             "the blocks '%s' and '%s' share binding %u of set %u", binding->name,
                             cursor->name, binding->binding, binding->set);
        }
        data = &binding->block;
    }
    if (!*data) {
        *data = new_data(cursor->arena, block->element->size_bytes, err);
    }
    cursor->type = block->element;
    cursor->live = block->slot.live;
    cursor->data = *data;
    cursor->offset_bytes = 0;
    return *data != NULL;
}

unsigned char *vkml_cursor_bytes(const vkml_cursor *cursor)
{
    return (unsigned char *)cursor->data->bytes + cursor->offset_bytes;
}

bool vkml_cursor_point(const vkml_cursor *cursor, vkml_span target, vkml_error *err)
{
    vkml_relocation relocation = {cursor->offset_bytes, .target = target};
    return VKML_APPEND(cursor->arena, &cursor->data->relocations, relocation, err);
}

const vkml_field *vkml_type_find_field(const vkml_type *type, const char *name)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

bool vkml_type_is_live(const vkml_type *type, bool data_live)
{
    switch (type->kind) {
    case VKML_TYPE_BLOCK:
        return vkml_type_is_live(type->element, type->slot.live);
    case VKML_TYPE_ARRAY:
        return vkml_type_is_live(type->element, data_live);
    case VKML_TYPE_STRUCT:
        VKML_EACH(const vkml_field, field, &type->fields) {
            if (vkml_type_is_live(field->type, data_live)) {
                return true;
            }
        }
        return false;
    default:
        return type->size_bytes ? data_live : type->slot.live;
    }
}
