/* Makes buffers, textures and samplers, and puts them in place. */
#include <inttypes.h>
#include <string.h>

#include "runtime/directives/inputs/private.h"

enum {
    FIRST_HEAP_TEXTURE = 1024,
    MAX_OUTPUT_BYTES = 64 << 20, /* printed, they take ten times as much or more */
};

static const char *name_of(const vkml_cursor *cursor, const vkml_input *input)
{
    return input->name ? input->name : cursor->name;
}

bool vkml_slot_warn(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    const char *reason, vkml_error *err)
{
    const char *warning =
        vkml_format(binder->arena, err, "%s:%u: warning: this input leaves '%s' (%s) unset, as %s",
                    input->at.path, input->at.line, cursor->name, cursor->type->name, reason);
    return warning && VKML_APPEND(binder->arena, &binder->result->warnings, warning, err);
}

void vkml_slot_write(const vkml_cursor *cursor, const void *bytes, uint64_t size_bytes)
{
    vkml_data *data = cursor->data;
    uint64_t start = cursor->offset_bytes;
    if (start >= data->size_bytes || size_bytes == 0) {
        return;
    }
    size_bytes = vkml_min(size_bytes, data->size_bytes - start);
    memcpy(vkml_cursor_bytes(cursor), bytes, size_bytes);
    /* Later writes win, over addresses too. */
    size_t kept = 0;
    VKML_EACH(const vkml_relocation, address, &data->relocations) {
        if (address->offset_bytes + 8 <= start || address->offset_bytes >= start + size_bytes) {
            data->relocations.items[kept++] = *address;
        }
    }
    data->relocations.count = kept;
}

static vkml_plan_buffer_desc *add_buffer(vkml_test_binder *binder, const char *name, vkml_loc at,
                                         uint64_t size_bytes, vkml_span *span, vkml_error *err)
{
    if (size_bytes > VKML_MAX_INPUT_BYTES - binder->total_bytes) {
        vkml_error_set(err, VKML_ERR_INPUT, at,
                       "'%s' is too large: a test's inputs may take %" PRIu64 " MiB in all", name,
                       VKML_MAX_INPUT_BYTES >> 20);
        return NULL;
    }
    binder->total_bytes += size_bytes;
    vkml_plan_desc *desc = &binder->result->desc;
    *span = (vkml_span){.buffer = (uint32_t)desc->buffers.count, .size_bytes = size_bytes};
    vkml_plan_buffer_desc *buffer = VKML_PUSH(binder->arena, &desc->buffers, err);
    if (buffer) {
        *buffer = (vkml_plan_buffer_desc){.name = name, .origin = at, .size_bytes = size_bytes};
    }
    return buffer;
}

/* Gives a buffer zeroed contents of its whole size, to be written. */
static unsigned char *add_contents(vkml_test_binder *binder, vkml_plan_buffer_desc *buffer,
                                   vkml_error *err)
{
    unsigned char *bytes = VKML_NEW(binder->arena, unsigned char, buffer->size_bytes, err);
    buffer->contents = (vkml_data){.bytes = bytes, .size_bytes = buffer->size_bytes};
    return bytes;
}

/* Gives what the cursor's descriptor gets. `resource` needs no name, place or kind. */
static bool fill_slot(const vkml_cursor *cursor, vkml_binding resource, vkml_error *err)
{
    if (!cursor->type->slot.live) {
        return true;
    }
    vkml_binding *binding = vkml_cursor_binding(cursor, err);
    if (binding) {
        binding->block = resource.block;
        binding->span = resource.span;
        binding->format = resource.format.channels ? resource.format : cursor->type->format;
        binding->image = resource.image;
        binding->sampler = resource.sampler;
    }
    return binding != NULL;
}

bool vkml_slot_new_buffer(vkml_test_binder *binder, const vkml_cursor *cursor, vkml_loc at,
                          uint64_t size_bytes, uint32_t *buffer, vkml_error *err)
{
    vkml_binding resource = {0};
    vkml_plan_buffer_desc *desc =
        add_buffer(binder, cursor->name, at, size_bytes, &resource.span, err);
    *buffer = resource.span.buffer;
    return desc && add_contents(binder, desc, err) && fill_slot(cursor, resource, err);
}

static bool is_handle(const vkml_type *type)
{
    return type->kind == VKML_TYPE_HANDLE ||
           (type->kind == VKML_TYPE_VECTOR && type->count == 2 && type->element->dtype == VKML_U32);
}

/* Puts a resource in the bindless heap, and its index at the cursor. */
static bool fill_handle(vkml_test_binder *binder, const vkml_cursor *cursor, vkml_binding resource,
                        vkml_descriptor_kind kind, vkml_error *err)
{
    resource.name = cursor->name;
    resource.kind = kind;
    resource.set = binder->kernel->bindless_set;
    resource.binding = kind == VKML_DESCRIPTOR_SAMPLER          ? VKML_HEAP_SAMPLERS
                       : kind == VKML_DESCRIPTOR_COMBINED_IMAGE ? VKML_HEAP_COMBINED
                                                                : VKML_HEAP_RESOURCES;
    bool texture = kind == VKML_DESCRIPTOR_SAMPLED_IMAGE || kind == VKML_DESCRIPTOR_STORAGE_IMAGE;
    resource.element = texture ? FIRST_HEAP_TEXTURE + binder->heap_textures++
                               : binder->heap_counts[resource.binding]++;
    uint32_t handle[2] = {resource.element, 0};
    vkml_slot_write(cursor, handle, sizeof handle);
    return VKML_APPEND(binder->arena, &binder->result->arguments.bindings, resource, err);
}

static bool add_addresses(vkml_test_binder *binder, const vkml_input *input, vkml_data *contents,
                          vkml_error *err)
{
    if (input->addresses.count && input->stride_bytes > 0 && input->stride_bytes < 4) {
        return vkml_fail(err, VKML_ERR_INPUT, input->at,
                         "a buffer that holds addresses needs a stride of 4 or more");
    }
    const vkml_plan_desc *desc = &binder->result->desc;
    VKML_EACH(const vkml_address_word, address, &input->addresses) {
        vkml_relocation relocation = {4 * address->word, .target = {.buffer = VKML_NO_BUFFER}};
        /* The last buffer is this input's own. */
        for (uint32_t i = 0; i + 1 < desc->buffers.count; i++) {
            if (strcmp(desc->buffers.items[i].name, address->name) == 0) {
                relocation.target = vkml_span_whole(desc, i);
            }
        }
        if (relocation.target.buffer == VKML_NO_BUFFER) {
            return vkml_fail(err, VKML_ERR_INPUT, input->at,
                             "'%s' is no number, and no earlier input made a buffer of that name",
                             address->name);
        }
        if (!VKML_APPEND(binder->arena, &contents->relocations, relocation, err)) {
            return false;
        }
    }
    return true;
}

static bool make_buffer(vkml_test_binder *binder, const char *name, const vkml_input *input,
                        vkml_span *span, vkml_error *err)
{
    size_t value_bytes =
        input->stride_bytes == 1 || input->stride_bytes == 2 ? input->stride_bytes : 4;
    uint64_t size_bytes = vkml_max(vkml_round_up(input->words.count * value_bytes, 4),
                                   (uint64_t)input->count * input->stride_bytes);
    vkml_plan_buffer_desc *buffer = add_buffer(binder, name, input->at, size_bytes, span, err);
    if (!buffer || input->words.count == 0) {
        return buffer != NULL;
    }
    unsigned char *bytes = add_contents(binder, buffer, err);
    for (size_t i = 0; bytes && i < input->words.count; i++) {
        memcpy(bytes + i * value_bytes, &input->words.items[i], value_bytes);
    }
    return bytes && add_addresses(binder, input, &buffer->contents, err);
}

static bool add_output(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                       vkml_span span, vkml_error *err)
{
    binder->output_bytes += span.size_bytes;
    if (binder->output_bytes > MAX_OUTPUT_BYTES) {
        return vkml_fail(err, VKML_ERR_INPUT, input->at,
                         "a test may print %d MiB of buffers at most", MAX_OUTPUT_BYTES >> 20);
    }
    vkml_test_output output = {.name = name_of(cursor, input), .span = span, .type_name = ""};
    const vkml_type *type = cursor->type;
    type = type->kind == VKML_TYPE_BUFFER ? type->element : type;
    while (type && (type->kind == VKML_TYPE_VECTOR || type->kind == VKML_TYPE_MATRIX)) {
        type = type->element;
    }
    if (type && type->kind == VKML_TYPE_SCALAR) {
        output.dtype = type->dtype;
        output.type_name = type->name;
    } else if (type && type->kind == VKML_TYPE_HANDLE) {
        output.dtype = VKML_U32;
    }
    return VKML_APPEND(binder->arena, &binder->result->outputs, output, err);
}

static bool bind_counter(vkml_test_binder *binder, const vkml_cursor *cursor,
                         const vkml_input *input, vkml_error *err)
{
    if (!input->has_counter) {
        return vkml_fail(err, VKML_ERR_INPUT, input->at, "'%s' (%s) needs a counter=N",
                         cursor->name, cursor->type->name);
    }
    vkml_binding *binding = vkml_cursor_counter(cursor, err);
    vkml_plan_buffer_desc *buffer =
        binding ? add_buffer(binder, "a counter", input->at, 4, &binding->span, err) : NULL;
    if (buffer) {
        buffer->contents = (vkml_data){.bytes = &input->counter, .size_bytes = 4};
    }
    return buffer != NULL;
}

static bool bind_address(const vkml_cursor *cursor, vkml_span span, vkml_error *err)
{
    const uint64_t zero = 0;
    vkml_slot_write(cursor, &zero, sizeof zero);
    return cursor->offset_bytes + sizeof zero > cursor->data->size_bytes ||
           vkml_cursor_point(cursor, span, err);
}

static bool bind_buffer_handle(vkml_test_binder *binder, const vkml_cursor *cursor,
                               vkml_binding resource, vkml_error *err)
{
    const vkml_type *target = cursor->type->element;
    vkml_descriptor_kind kind = VKML_DESCRIPTOR_STORAGE_BUFFER;
    if (target && target->kind == VKML_TYPE_TEXEL_BUFFER) {
        kind = target->writable ? VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER
                                : VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER;
    }
    return fill_handle(binder, cursor, resource, kind, err);
}

static bool bind_buffer(vkml_test_binder *binder, const vkml_cursor *cursor,
                        const vkml_input *input, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    vkml_binding resource = {.format = input->format};
    if (!make_buffer(binder, name_of(cursor, input), input, &resource.span, err) ||
        (input->out && !add_output(binder, cursor, input, resource.span, err))) {
        return false;
    }
    if (type->kind == VKML_TYPE_POINTER ||
        (type->kind == VKML_TYPE_SCALAR && type->dtype == VKML_U64)) {
        return bind_address(cursor, resource.span, err);
    }
    if (is_handle(type)) {
        return bind_buffer_handle(binder, cursor, resource, err);
    }
    if (type->kind != VKML_TYPE_BUFFER && type->kind != VKML_TYPE_TEXEL_BUFFER) {
        return vkml_slot_warn(binder, cursor, input, "that takes no buffer", err);
    }
    return fill_slot(cursor, resource, err) &&
           (!type->counter.live || bind_counter(binder, cursor, input, err));
}

static bool make_image(vkml_test_binder *binder, const char *name, const vkml_input *input,
                       uint32_t *index, vkml_error *err)
{
    if (input->texture.size == 0) {
        return vkml_fail(err, VKML_ERR_INPUT, input->at, "a texture's size must be 1 or more");
    }
    vkml_image_desc image = vkml_texture_describe(&input->texture, input->format);
    vkml_plan_buffer_desc *buffer =
        add_buffer(binder, name, input->at, image.texels.size_bytes, &image.texels, err);
    unsigned char *texels = buffer ? add_contents(binder, buffer, err) : NULL;
    if (!texels) {
        return false;
    }
    vkml_texture_fill(&image, input->texture.content, texels);
    *index = (uint32_t)binder->result->desc.images.count;
    return VKML_APPEND(binder->arena, &binder->result->desc.images, image, err);
}

static bool bind_texture(vkml_test_binder *binder, const vkml_cursor *cursor,
                         const vkml_input *input, vkml_error *err)
{
    const vkml_type *type = cursor->type;
    if (type->kind != VKML_TYPE_TEXTURE && !is_handle(type)) {
        return vkml_slot_warn(binder, cursor, input, "that takes no texture", err);
    }
    vkml_binding resource = {.sampler = input->sampler};
    if (!make_image(binder, name_of(cursor, input), input, &resource.image, err)) {
        return false;
    }
    resource.span = binder->result->desc.images.items[resource.image].texels;
    if (type->kind == VKML_TYPE_TEXTURE) {
        return fill_slot(cursor, resource, err);
    }
    bool writable = type->element && type->element->writable;
    return fill_handle(binder, cursor, resource,
                       input->has_sampler ? VKML_DESCRIPTOR_COMBINED_IMAGE
                       : writable         ? VKML_DESCRIPTOR_STORAGE_IMAGE
                                          : VKML_DESCRIPTOR_SAMPLED_IMAGE,
                       err);
}

static bool bind_sampler(vkml_test_binder *binder, const vkml_cursor *cursor,
                         const vkml_input *input, vkml_error *err)
{
    vkml_binding resource = {.span.buffer = VKML_NO_BUFFER, .sampler = input->sampler};
    if (is_handle(cursor->type)) {
        return fill_handle(binder, cursor, resource, VKML_DESCRIPTOR_SAMPLER, err);
    }
    return cursor->type->kind == VKML_TYPE_SAMPLER
               ? fill_slot(cursor, resource, err)
               : vkml_slot_warn(binder, cursor, input, "that takes no sampler", err);
}

static bool bind_scene(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                       vkml_error *err)
{
    static const float triangle[] = {0, 0, 0.5f, 0, 1, 0.5f, 1, 0, 0.5f};
    if (is_handle(cursor->type)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, input->at,
                         "vkml makes no handles to acceleration structures");
    }
    if (cursor->type->kind != VKML_TYPE_OPAQUE) {
        return vkml_slot_warn(binder, cursor, input, "that takes no acceleration structure", err);
    }
    const vkml_data data = {.bytes = triangle, .size_bytes = sizeof triangle};
    vkml_binding resource = {.block = vkml_arena_copy(binder->arena, &data, sizeof data, err),
                             .span.buffer = VKML_NO_BUFFER};
    return resource.block && fill_slot(cursor, resource, err);
}

bool vkml_slot_bind(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    vkml_error *err)
{
    switch (input->kind) {
    case VKML_INPUT_BUFFER:
        return bind_buffer(binder, cursor, input, err);
    case VKML_INPUT_TEXTURE:
        return bind_texture(binder, cursor, input, err);
    case VKML_INPUT_SAMPLER:
        return bind_sampler(binder, cursor, input, err);
    default:
        return bind_scene(binder, cursor, input, err);
    }
}
