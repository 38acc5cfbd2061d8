/* Walks a kernel's parameters beside the inputs. */
#include <inttypes.h>
#include <string.h>

#include "runtime/directives/inputs/inputs.h"
#include "runtime/directives/inputs/private.h"

enum {
    /* An interface-typed value names its type in a header, and the type's own data follows. */
    WITNESS_OFFSET_BYTES = 8,
    PAYLOAD_OFFSET_BYTES = 16,
    MAX_UNBOUNDED_ITEMS = 1 << 16,
};

static bool assign(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *input,
                   vkml_error *err);

static bool enter_blocks(vkml_cursor *cursor, vkml_error *err)
{
    bool entered = true;
    while (entered && cursor->type->kind == VKML_TYPE_BLOCK) {
        entered = vkml_cursor_enter(cursor, err);
    }
    return entered;
}

static void offer_fields(vkml_suggestion *suggestion, const vkml_type *type)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        vkml_suggestion_offer(suggestion, field->name);
    }
}

static bool step_to_field(vkml_cursor *cursor, const char *name, vkml_loc at, vkml_error *err)
{
    const vkml_field *field = vkml_type_find_field(cursor->type, name);
    if (!field) {
        vkml_suggestion suggestion = {.wrong = name};
        offer_fields(&suggestion, cursor->type);
        vkml_error_set(err, VKML_ERR_INPUT, at, "'%s' (%s) has no field '%s'", cursor->name,
                       cursor->type->name, name);
        vkml_suggestion_append(&suggestion, err);
        return false;
    }
    *cursor = vkml_cursor_field(cursor, field);
    return true;
}

static bool step_to_item(vkml_cursor *cursor, uint64_t index, vkml_loc at, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    uint64_t count = type->kind == VKML_TYPE_STRUCT ? type->fields.count
                     : type->kind != VKML_TYPE_ARRAY && type->kind != VKML_TYPE_VECTOR ? 0
                     : type->count                                                     ? type->count
                                   : MAX_UNBOUNDED_ITEMS;
    if (index >= count) {
        return vkml_fail(err, VKML_ERR_INPUT, at, "'%s' (%s) has no item %" PRIu64 "%s",
                         cursor->name, type->name, index,
                         type->kind == VKML_TYPE_MATRIX ? "; a matrix takes uniform(data=[...])"
                                                        : "");
    }
    *cursor = type->kind == VKML_TYPE_STRUCT ? vkml_cursor_field(cursor, &type->fields.items[index])
                                             : vkml_cursor_item(cursor, index);
    return true;
}

/* Assigns an item of a list, which goes by its path or else by its position. */
static bool assign_item(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *item,
                        size_t position, vkml_error *err)
{
    if (!item->name &&
        !(enter_blocks(&cursor, err) && step_to_item(&cursor, position, item->at, err))) {
        return false;
    }
    VKML_EACH(const vkml_path_step, step, &item->path) {
        if (!enter_blocks(&cursor, err) ||
            !(step->field ? step_to_field(&cursor, step->field, item->at, err)
                          : step_to_item(&cursor, step->index, item->at, err))) {
            return false;
        }
    }
    return assign(b, cursor, item, err);
}

static bool holds_resources(const vkml_type *type)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (holds_resources(field->type)) {
            return true;
        }
    }
    return type->kind == VKML_TYPE_ARRAY ? holds_resources(type->element)
                                         : type->kind >= VKML_TYPE_BLOCK;
}

/* Without the padding at its end, which need not fit in an interface. */
static uint64_t used_bytes(const vkml_type *type)
{
    uint64_t end = type->kind == VKML_TYPE_STRUCT ? 0 : type->size_bytes;
    VKML_EACH(const vkml_field, field, &type->fields) {
        end = vkml_max(end, field->offset_bytes + used_bytes(field->type));
    }
    return end;
}

static bool unbind(const vkml_cursor *cursor, vkml_error *err)
{
    vkml_binding *binding = vkml_cursor_binding(cursor, err);
    if (binding) {
        *binding = cursor->arguments->bindings.items[--cursor->arguments->bindings.count];
    }
    return binding != NULL;
}

/* Takes back all that earlier inputs gave to the blocks and resources at the cursor. */
static bool clear(vkml_cursor cursor, vkml_error *err)
{
    const vkml_type *type = cursor.type;
    if (type->kind == VKML_TYPE_BLOCK) {
        if (!vkml_cursor_enter(&cursor, err)) {
            return false;
        }
        memset(vkml_cursor_bytes(&cursor), 0, cursor.data->size_bytes);
        cursor.data->relocations.count = 0;
        return clear(cursor, err);
    }
    if (type->kind > VKML_TYPE_BLOCK) {
        return !type->slot.live || unbind(&cursor, err);
    }
    bool cleared = true;
    VKML_EACH(const vkml_field, field, &type->fields) {
        cleared = cleared && clear(vkml_cursor_field(&cursor, field), err);
    }
    uint64_t count = type->kind == VKML_TYPE_ARRAY && holds_resources(type) ? type->count : 0;
    for (uint64_t i = 0; cleared && i < count; i++) {
        cleared = clear(vkml_cursor_item(&cursor, i), err);
    }
    return cleared;
}

/* Moves the cursor to an object of this type that is no part of the kernel's arguments. */
static bool detach(vkml_cursor *cursor, const vkml_type *type, vkml_error *err)
{
    const vkml_type block = {.kind = VKML_TYPE_BLOCK, .element = type};
    cursor->type = &block;
    cursor->arguments = VKML_NEW(cursor->arena, vkml_arguments, 1, err);
    bool entered = cursor->arguments && vkml_cursor_enter(cursor, err);
    cursor->type = type;
    return entered;
}

static bool same_conformance(const vkml_conformance *a, const vkml_conformance *b)
{
    return a->interface && strcmp(a->type, b->type) == 0 && strcmp(a->interface, b->interface) == 0;
}

static bool copy_data(const vkml_cursor *to, const vkml_data *from, vkml_error *err)
{
    vkml_slot_write(to, from->bytes, from->size_bytes);
    VKML_EACH(const vkml_relocation, address, &from->relocations) {
        vkml_cursor pointer = *to;
        pointer.offset_bytes += address->offset_bytes;
        if (pointer.offset_bytes + 8 <= to->data->size_bytes &&
            !vkml_cursor_point(&pointer, address->target, err)) {
            return false;
        }
    }
    return true;
}

static bool write_interface(vkml_test_binder *b, vkml_cursor cursor, const vkml_named_type *type,
                            const vkml_input *object, vkml_error *err)
{
    vkml_cursor value = cursor;
    if (!detach(&value, type->type, err) || !assign(b, value, object->content, err)) {
        return false;
    }
    uint32_t header[PAYLOAD_OFFSET_BYTES / 4] = {[WITNESS_OFFSET_BYTES / 4] = type->witness_id};
    vkml_slot_write(&cursor, header, sizeof header);
    if (holds_resources(type->type)) {
        return vkml_slot_warn(b, &cursor, object, "an interface value can hold no resource", err);
    }
    value.data->size_bytes = vkml_min(value.data->size_bytes, used_bytes(type->type));
    if (sizeof header + value.data->size_bytes > cursor.type->size_bytes) {
        return vkml_slot_warn(b, &cursor, object, "the value is too large for it", err);
    }
    cursor.offset_bytes += sizeof header;
    return copy_data(&cursor, value.data, err);
}

static bool assign_interface(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *object,
                             vkml_error *err)
{
    if (!object->type) {
        return vkml_fail(err, VKML_ERR_INPUT, object->at,
                         "'%s' is of the interface type %s, so 'new' must name a type", cursor.name,
                         cursor.type->name);
    }
    vkml_conformance wanted = {.type = object->type, .interface = cursor.type->name, .id = -1};
    for (size_t i = 0; i < b->request->types.count; i++) {
        if (same_conformance(&b->request->types.items[i], &wanted)) {
            return write_interface(b, cursor, &b->kernel->types.items[i], object, err);
        }
    }
    VKML_EACH(const vkml_conformance, missing, &b->result->missing_types) {
        if (same_conformance(missing, &wanted)) {
            return true;
        }
    }
    return VKML_APPEND(b->arena, &b->result->missing_types, wanted, err);
}

/* For a place that is an object of its own: the inside of a block, or a buffer's element. */
static bool fill_object(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *input,
                        vkml_error *err)
{
    bool typed = cursor.type->kind == VKML_TYPE_INTERFACE && input->type;
    return assign(b, cursor, input->kind == VKML_INPUT_OBJECT && !typed ? input->content : input,
                  err);
}

static bool assign_elements(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *object,
                            vkml_error *err)
{
    const vkml_type *type = cursor.type;
    const vkml_input *content = object->content;
    bool listed = content->kind == VKML_INPUT_LIST;
    size_t count = listed ? content->items.count : 1;
    uint32_t buffer = 0;
    vkml_arguments nowhere = {0};
    if (!vkml_slot_new_buffer(b, &cursor, object->at, count * type->stride_bytes, &buffer, err)) {
        return false;
    }
    vkml_data contents = b->result->desc.buffers.items[buffer].contents;
    cursor.type = type->element;
    cursor.data = &contents;
    cursor.arguments = &nowhere;
    for (size_t i = 0; i < count; i++) {
        cursor.offset_bytes = i * type->stride_bytes;
        if (!fill_object(b, cursor, listed ? content->items.items[i] : content, err)) {
            return false;
        }
    }
    b->result->desc.buffers.items[buffer].contents = contents;
    return true;
}

static bool assign_object(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *object,
                          vkml_error *err)
{
    const vkml_type *type = cursor.type;
    if (type->kind == VKML_TYPE_BLOCK) {
        return clear(cursor, err) && vkml_cursor_enter(&cursor, err) &&
               fill_object(b, cursor, object, err);
    }
    if (type->kind == VKML_TYPE_INTERFACE) {
        return assign_interface(b, cursor, object, err);
    }
    if (type->kind == VKML_TYPE_BUFFER && type->element) {
        return assign_elements(b, cursor, object, err);
    }
    /* Slang's runner makes the object and then drops it. Its `out` buffers are still printed. */
    return vkml_slot_warn(b, &cursor, object,
                          "'new' and 'cbuffer' set only blocks, interfaces and structured buffers",
                          err) &&
           detach(&cursor, type, err) && assign(b, cursor, object->content, err);
}

static bool assign(vkml_test_binder *b, vkml_cursor cursor, const vkml_input *input,
                   vkml_error *err)
{
    switch (input->kind) {
    case VKML_INPUT_WORDS:
        if (!enter_blocks(&cursor, err)) {
            return false;
        }
        vkml_slot_write(&cursor, input->words.items, 4 * input->words.count);
        return cursor.type->kind < VKML_TYPE_BLOCK ||
               vkml_slot_warn(b, &cursor, input, "that takes no numbers", err);
    case VKML_INPUT_LIST:
        for (size_t i = 0; i < input->items.count; i++) {
            if (!assign_item(b, cursor, input->items.items[i], i, err)) {
                return false;
            }
        }
        return true;
    case VKML_INPUT_OBJECT:
        return assign_object(b, cursor, input, err);
    default:
        return vkml_slot_bind(b, &cursor, input, err);
    }
}

/* The globals, or else the entry point's parameters, whichever has the input's destination. */
static const vkml_type *find_root(const vkml_kernel *kernel, const vkml_input *input,
                                  size_t position, vkml_error *err)
{
    const vkml_type *globals = kernel->globals->element, *parameters = kernel->parameters->element;
    if (!input->name) {
        if (position < globals->fields.count) {
            return kernel->globals;
        }
        vkml_error_set(err, VKML_ERR_INPUT, input->at,
                       "this input has no name, so it goes to global parameter %zu, counting from "
                       "0; the shader has %zu",
                       position, globals->fields.count);
        return NULL;
    }
    vkml_suggestion suggestion = {.wrong = input->path.items[0].field};
    if (vkml_type_find_field(globals, suggestion.wrong)) {
        return kernel->globals;
    }
    if (vkml_type_find_field(parameters, suggestion.wrong)) {
        return kernel->parameters;
    }
    offer_fields(&suggestion, globals);
    offer_fields(&suggestion, parameters);
    vkml_error_set(err, VKML_ERR_INPUT, input->at, "the shader has no parameter '%s'",
                   suggestion.wrong);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}

bool vkml_test_bind(vkml_arena *arena, const vkml_request *request, const vkml_kernel *kernel,
                    const vkml_input_list *inputs, vkml_test_binding *binding, vkml_error *err)
{
    *binding = (vkml_test_binding){0};
    vkml_test_binder b = {.arena = arena, .request = request, .kernel = kernel, .result = binding};
    vkml_cursor globals = vkml_cursor_root(arena, &binding->arguments, kernel->globals);
    vkml_cursor parameters = vkml_cursor_root(arena, &binding->arguments, kernel->parameters);
    if (!vkml_cursor_enter(&globals, err) || !vkml_cursor_enter(&parameters, err)) {
        return false;
    }
    for (size_t i = 0; i < inputs->count; i++) {
        const vkml_input *input = inputs->items[i];
        const vkml_type *root = find_root(kernel, input, i, err);
        if (!root ||
            !assign_item(&b, root == kernel->globals ? globals : parameters, input, i, err)) {
            return false;
        }
    }
    return true;
}
