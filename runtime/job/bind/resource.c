/* Binds the parameters that take a buffer or a sampler: pointers, buffers and textures. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

static vkml_binding *binding_at(const vkml_scope *s, const vkml_cursor *cursor)
{
    return bind_must_have(s, vkml_cursor_binding(cursor, s->err));
}

/* Any other parameter that has the same binding must have the same span. */
static vkml_binding *bind_span(const vkml_scope *s, const vkml_cursor *cursor, vkml_span span,
                               const vkml_json *json)
{
    vkml_binding *binding = binding_at(s, cursor);
    vkml_span earlier = binding->span;
    if (earlier.buffer != VKML_NO_BUFFER && span.buffer != VKML_NO_BUFFER &&
        (earlier.buffer != span.buffer || earlier.offset_bytes != span.offset_bytes ||
         earlier.size_bytes != span.size_bytes || earlier.offset_formula != span.offset_formula ||
         earlier.size_formula != span.size_formula)) {
        vkml_refuse(s, json,
                    "'%s' and '%s' share binding %u of set %u, so they take the same buffer",
                    binding->name, cursor->name, binding->binding, binding->set);
    }
    binding->span = span;
    return binding;
}

/* ---- Textures and texel buffers, whose format comes from both the kernel and the buffer */

/* The scalar type in which the kernel reads or writes texels. */
static vkml_dtype kernel_dtype(const vkml_type *texture)
{
    const vkml_type *type = texture->element;
    while (type && type->kind != VKML_TYPE_SCALAR) {
        type = type->element;
    }
    return type ? type->dtype : VKML_F32;
}

static bool suits_kernel(const vkml_type *texture, vkml_texel_format format)
{
    const vkml_dtype_info *own = vkml_dtype_about(format.dtype);
    const vkml_dtype_info *kernel = vkml_dtype_about(kernel_dtype(texture));
    return kernel->is_float == (own->is_float || format.normalized) &&
           (kernel->is_float || own->is_signed == kernel->is_signed);
}

/* Marking the parameter with a format of another kind would make SPIR-V that is not valid. */
static void check_kind(const vkml_scope *s, const vkml_type *texture, const vkml_job_buffer *buffer,
                       vkml_texel_format format, const vkml_json *json)
{
    if (suits_kernel(texture, format)) {
        return;
    }
    vkml_complain(s, "%s cannot use the format %s of buffer '%s'", texture->name,
                  vkml_texel_format_name(format).text, buffer->name);
    format.normalized = !format.normalized;
    if (!vkml_dtype_about(format.dtype)->is_float && vkml_dtype_size(format.dtype) <= 2 &&
        suits_kernel(texture, format)) {
        vkml_error_append(s->err, "; did you mean %s?", vkml_texel_format_name(format).text);
    }
    vkml_throw_at(s, json);
}

/* The format that the buffer or the SPIR-V states, if either does. */
static vkml_texel_format read_format(const vkml_scope *s, const vkml_cursor *cursor,
                                     const vkml_job_buffer *buffer)
{
    const vkml_expr *key = buffer->declaration->keys.format;
    vkml_texel_format declared = cursor->type->format, format;
    if (!key) {
        return declared;
    }
    const char *name = vkml_evaluate_text(&buffer->declaration->scope, key);
    if (!vkml_texel_format_parse(name, &format)) {
        vkml_refuse(s, key->json, "unknown format '%s'; formats read like rgba8, r32f or rg16ui",
                    name);
    }
    check_kind(s, cursor->type, buffer, format, key->json);
    if (declared.dtype && (declared.dtype != format.dtype || declared.channels != format.channels ||
                           declared.normalized != format.normalized)) {
        vkml_refuse(s, key->json,
                    "the kernel has '%s' as %s; to change that, mark it [format(\"%s\")]",
                    cursor->name, vkml_texel_format_name(declared).text,
                    vkml_texel_format_name(format).text);
    }
    return format;
}

/* Completes the format from the buffer's dtype and channels, or holds it against them. */
static vkml_texel_format match_format(const vkml_scope *s, const vkml_cursor *cursor,
                                      const vkml_slice *slice, uint64_t channels,
                                      vkml_texel_format stated)
{
    const vkml_type *type = cursor->type;
    const vkml_job_buffer *buffer = slice->buffer;
    if (channels < 1 || channels > 4) {
        vkml_refuse(s, slice->json, "an image has 1 to 4 channels, and '%s' has %" PRIu64,
                    buffer->name, channels);
    }
    vkml_dtype dtype = buffer->dtype ? buffer->dtype : buffer->layout.dtype;
    vkml_texel_format implied = {dtype, channels == 3 ? 4 : (uint8_t)channels,
                                 .normalized = vkml_dtype_about(kernel_dtype(type))->is_float &&
                                               !vkml_dtype_about(dtype)->is_float};
    vkml_texel_format format = stated.dtype ? stated : implied;
    if (format.dtype == dtype &&
        (format.channels == channels || format.channels == implied.channels)) {
        check_kind(s, type, buffer, format, slice->json);
        return format;
    }
    vkml_complain(
        s, "'%s' has the format %s, with %u channels of %s, but buffer '%s' has %" PRIu64 " of %s",
        cursor->name, vkml_texel_format_name(format).text, format.channels,
        vkml_dtype_about(format.dtype)->name, buffer->name, channels,
        vkml_dtype_about(dtype)->name);
    if (type->format.dtype) {
        vkml_error_append(s->err, "; change the buffer's 'dtype' or 'shape'");
    }
    if (type->format.dtype && suits_kernel(type, implied)) {
        vkml_error_append(s->err, ", or mark the parameter [format(\"%s\")]",
                          vkml_texel_format_name(implied).text);
    }
    vkml_throw_at(s, slice->json);
}

/* Lays the buffer out as texels, of which it fills `channels` channels. */
static void use_as_texels(const vkml_scope *s, const char *parameter, const vkml_slice *slice,
                          vkml_texel_format format, uint64_t channels)
{
    vkml_job_buffer *buffer = slice->buffer;
    vkml_layout scalar;
    bind_must(s, vkml_layout_of_dtype(s->binder->kept.arena, format.dtype, &scalar, s->err));
    vkml_type texel = {.kind = VKML_TYPE_VECTOR,
                       .name = "texel",
                       .element = scalar.type,
                       .count = channels,
                       .stride_bytes = scalar.stride_bytes};
    vkml_buffer_use use = {parameter, BIND_KEEP(s, &texel), format.channels * scalar.stride_bytes,
                           slice->json};
    vkml_buffer_type_by(s, buffer, use);
    buffer->is_image = true;
    buffer->opaque_alpha = buffer->layout.type && !buffer->layout.dense;
    buffer->normalized = format.normalized;
}

static uint32_t read_levels(const vkml_declaration *it, const uint32_t extent[static 3])
{
    uint32_t most = 0;
    for (uint64_t side = vkml_max(extent[0], vkml_max(extent[1], extent[2])); side; side /= 2) {
        most++;
    }
    uint64_t levels = vkml_evaluate_whole(&it->scope, it->keys.mips, 1);
    if (levels > most) {
        vkml_refuse(&it->scope, it->keys.mips->json, "an image of this size has at most %u levels",
                    most);
    }
    return levels ? (uint32_t)levels : most;
}

/* Reads [layers, depth, height, width, channels], less the axes that the texture lacks. Gives the
 * channels. */
static uint64_t read_shape(const vkml_scope *s, const vkml_type *type, const vkml_slice *slice,
                           vkml_image_desc *image)
{
    static const struct {
        uint32_t rank;
        const char *axes;
    } kinds[] = {[VKML_IMAGE_1D] = {1, "width"},
                 [VKML_IMAGE_2D] = {2, "height, width"},
                 [VKML_IMAGE_3D] = {3, "depth, height, width"},
                 [VKML_IMAGE_CUBE] = {2, "height, width"}};
    vkml_view view = {slice->buffer, .shape = vkml_dims_pin(s, vkml_slice_dims(slice))};
    vkml_shape shape = vkml_view_tensor_shape(&view);
    bool cube = type->image_kind == VKML_IMAGE_CUBE, layered = type->arrayed || cube;
    uint32_t rank = layered + kinds[type->image_kind].rank;
    bool fits = (shape.rank == rank || shape.rank == rank + 1) && vkml_shape_count(&shape);
    for (uint32_t axis = 0; axis < rank; axis++) {
        fits &= shape.dims[axis] <= UINT32_MAX;
    }
    if (!fits || (cube && (shape.dims[1] != shape.dims[2] ||
                           (type->arrayed ? shape.dims[0] % 6 : shape.dims[0] != 6)))) {
        vkml_refuse(s, slice->json, "%s takes the shape [%s%s, channels]%s, not %s", type->name,
                    layered ? "layers, " : "", kinds[type->image_kind].axes,
                    cube ? " with six square layers to a cube" : "",
                    vkml_shape_format(&shape).text);
    }
    if (type->multisampled) {
        vkml_refuse(s, slice->json, "a job cannot fill %s", type->name);
    }
    image->kind = type->image_kind;
    image->arrayed = type->arrayed;
    image->layers = layered ? (uint32_t)shape.dims[0] : 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        image->extent[axis] = axis < rank - layered ? (uint32_t)shape.dims[rank - 1 - axis] : 1;
    }
    image->levels = read_levels(slice->buffer->declaration, image->extent);
    return shape.rank > rank ? shape.dims[rank] : 1;
}

/* The index of the plan's image that is like this one, so that every step sees the same. */
static uint32_t find_image(const vkml_scope *s, const vkml_slice *slice, vkml_image_desc image)
{
    /* Each place has an image of its own. */
    vkml_pin(s, (vkml_amount){.formula = image.texels.offset_formula});
    image.texels.offset_formula = image.texels.size_formula = 0;
    uint64_t texels = (uint64_t)image.extent[0] * image.extent[1] * image.extent[2] * image.layers;
    if (image.texels.size_bytes !=
        texels * image.format.channels * vkml_dtype_size(image.format.dtype)) {
        vkml_refuse(s, slice->json, "buffer '%s' is not laid out in %s texels", slice->buffer->name,
                    vkml_texel_format_name(image.format).text);
    }
    const uint64_t key[] = {image.texels.buffer, image.texels.offset_bytes, image.kind,
                            image.arrayed,       image.format.normalized,   image.format.channels,
                            image.extent[0],     image.extent[1],           image.extent[2],
                            image.layers};
    vkml_plan_desc *desc = &s->binder->bound->desc;
    uint32_t *index = vkml_draft_entry(s, &s->binder->images, key, sizeof key, sizeof *index);
    if (s->binder->images.count > desc->images.count) {
        *index = (uint32_t)desc->images.count;
        BIND_APPEND(s, &desc->images, image);
    }
    return *index;
}

static void bind_texture(const vkml_scope *s, const vkml_cursor *cursor, const vkml_slice *slice)
{
    const vkml_type *type = cursor->type;
    vkml_job_buffer *buffer = slice->buffer;
    vkml_texel_format stated = read_format(s, cursor, buffer);
    if (!buffer->dtype && !buffer->layout.type) {
        vkml_buffer_measure(s, buffer, stated.dtype ? stated.dtype : kernel_dtype(type));
    }
    if (slice->vague) {
        s->binder->is_draft = true;
        return;
    }
    vkml_image_desc image = {.stored_levels = 1, .samples = 1};
    bool is_texture = type->kind == VKML_TYPE_TEXTURE;
    uint64_t channels = is_texture        ? read_shape(s, type, slice, &image)
                        : stated.channels ? stated.channels
                                          : vkml_type_scalars(type->element);
    image.format = match_format(s, cursor, slice, channels, stated);
    buffer->declaration->is_texture |= is_texture;
    if (!buffer->is_image) {
        use_as_texels(s, cursor->name, slice, image.format, channels);
    }
    image.texels = vkml_slice_span(s, slice);
    if (image.texels.size_bytes && type->slot.live) {
        vkml_binding *binding = bind_span(s, cursor, image.texels, slice->json);
        binding->format = image.format;
        binding->image = is_texture ? find_image(s, slice, image) : 0;
    }
}

/* ---- Arguments */

void vkml_bind_slice(const vkml_scope *s, const vkml_cursor *cursor, const vkml_slice *slice)
{
    const vkml_type *type = cursor->type;
    vkml_job_buffer *buffer = slice->buffer;
    if (!buffer) {
        if (type->kind == VKML_TYPE_BUFFER && type->slot.live) {
            binding_at(s, cursor); /* an empty one, so that --check can name it */
        }
        return;
    }
    if (type->kind == VKML_TYPE_TEXTURE || type->kind == VKML_TYPE_TEXEL_BUFFER) {
        bind_texture(s, cursor, slice);
        return;
    }
    vkml_buffer_use use = {cursor->name, type->element, type->stride_bytes, slice->json};
    vkml_buffer_type_by(s, buffer, use);
    vkml_span span = vkml_slice_span(s, slice);
    if (type->kind == VKML_TYPE_POINTER) {
        bind_must(s, span.buffer == VKML_NO_BUFFER || vkml_cursor_point(cursor, span, s->err));
    } else if (type->counter.live) {
        vkml_refuse(s, slice->json,
                    "'%s' has a counter, so it takes {\"buffer\": ..., \"counter\": ...}",
                    cursor->name);
    } else if (type->slot.live) {
        if (type->element && type->stride_bytes && !buffer->reinterpret &&
            vkml_holds(s, vkml_span_size(span), VKML_OP_REMAINDER,
                       vkml_amount_of(type->stride_bytes))) {
            uint64_t count = vkml_present(s, vkml_slice_count(s, slice)).magnitude;
            vkml_refuse(s, slice->json, "the %" PRIu64 " scalars of '%s' are no whole number of %s",
                        count * vkml_job_buffer_unit(buffer), buffer->name, type->element->name);
        }
        bind_span(s, cursor, span, slice->json);
    }
}

static void bind_argument(const vkml_scope *s, const vkml_cursor *cursor,
                          const vkml_literal *argument)
{
    vkml_slice slice = vkml_read_slice(s, argument);
    vkml_bind_slice(s, cursor, &slice);
}

/* Binds the two halves of an append or consume buffer, each as a plain buffer. */
static void bind_counted(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *argument)
{
    static const vkml_type count = {
        .kind = VKML_TYPE_SCALAR, .name = "uint", .size_bytes = 4, .dtype = VKML_U32};
    vkml_type items = *cursor.type;
    vkml_type counter = {
        .kind = VKML_TYPE_BUFFER, .element = &count, .stride_bytes = 4, .slot = items.counter};
    items.counter.live = false;
    cursor.type = &items;
    bind_argument(s, &cursor, vkml_literal_get(argument, "buffer"));
    cursor.type = &counter;
    bind_argument(s, &cursor, vkml_literal_get(argument, "counter"));
}

/* A member of a sampler's object, whose keys no table knows. A string is text if `is_text`. */
static const vkml_expr *read_option(const vkml_scope *s, const vkml_literal *object,
                                    const char *key, bool is_text)
{
    const vkml_literal *member = vkml_literal_get(object, key);
    if (!member || (member->expr && !is_text)) {
        return member ? member->expr : NULL;
    }
    const vkml_json *json = member->json;
    vkml_names names = vkml_scope_names(s);
    vkml_expr made = {VKML_EXPR_NUMBER, .json = json, .number = json->number};
    if (member->expr) {
        made = vkml_parse_template(&names, json->string, json);
    } else if (json->kind != VKML_JSON_BOOL) {
        bind_must(s, vkml_json_expect(json, VKML_JSON_NUMBER, s->err));
    }
    return BIND_COPY(s, &made, 1);
}

static void bind_sampler(const vkml_scope *s, const vkml_cursor *cursor, const vkml_literal *object)
{
    static const char *const filters[] = {"linear", "nearest", NULL};
    static const char *const addresses[] = {[VKML_ADDRESS_REPEAT] = "repeat",
                                            [VKML_ADDRESS_MIRROR] = "mirror",
                                            [VKML_ADDRESS_CLAMP] = "clamp",
                                            [VKML_ADDRESS_BORDER] = "border",
                                            NULL};
    unsigned filter = vkml_evaluate_word(s, read_option(s, object, "filter", true), filters);
    unsigned address = vkml_evaluate_word(s, read_option(s, object, "address", true), addresses);
    bool compare = vkml_evaluate_flag(s, read_option(s, object, "compare", false), false);
    if (cursor->type->slot.live) {
        binding_at(s, cursor)->sampler =
            (vkml_sampler_desc){filter == 1, (vkml_address_mode)address, compare};
    }
}

void vkml_bind_resource(const vkml_scope *s, const vkml_cursor *cursor,
                        const vkml_literal *argument)
{
    /* A sampler takes these keys but the first. */
    static const char *const combined_keys[] = {"texture", "filter", "address", "compare", NULL};
    static const char *const counted_keys[] = {"buffer", "counter", NULL};
    const vkml_type *type = cursor->type;
    const vkml_json *json = argument->json;
    if (type->kind == VKML_TYPE_SAMPLER) {
        bind_must(s, vkml_json_check_keys(json, combined_keys + 1, s->err));
        bind_sampler(s, cursor, argument);
    } else if (type->has_sampler && vkml_json_get(json, "texture")) {
        bind_must(s, vkml_json_check_keys(json, combined_keys, s->err));
        bind_argument(s, cursor, vkml_literal_get(argument, "texture"));
        bind_sampler(s, cursor, argument);
    } else if (type->kind == VKML_TYPE_BUFFER && vkml_json_get(json, "buffer") &&
               vkml_json_get(json, "counter")) {
        bind_must(s, vkml_json_check_keys(json, counted_keys, s->err));
        bind_counted(s, *cursor, argument);
    } else if (vkml_takes_buffer(type)) {
        bind_argument(s, cursor, argument);
    } else if (json->kind != VKML_JSON_NULL) {
        vkml_refuse(s, json,
                    "a job can only pass null for %s; a COMPARE_COMPUTE file can pass more",
                    type->name);
    }
}
