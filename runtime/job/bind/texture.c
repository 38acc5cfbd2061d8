/* Binds a buffer as a texture or a texel buffer, whose format comes from both sides. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

typedef struct {
    const vkml_scope *scope;
    const vkml_cursor *cursor;
    const vkml_slice *slice;
    const vkml_json *json;
    vkml_error *err;
} texturing;

/* The scalar type in which the kernel reads or writes texels. */
static vkml_dtype kernel_dtype(const vkml_type *texture)
{
    const vkml_type *type = texture->element;
    while (type && type->kind != VKML_TYPE_SCALAR) {
        type = type->element;
    }
    return type ? type->dtype : VKML_F32;
}

static bool same_format(vkml_texel_format a, vkml_texel_format b)
{
    return a.dtype == b.dtype && a.channels == b.channels && a.normalized == b.normalized;
}

static bool suits_kernel(const texturing *b, vkml_texel_format format)
{
    const vkml_dtype_info *own = vkml_dtype_about(format.dtype);
    const vkml_dtype_info *kernel = vkml_dtype_about(kernel_dtype(b->cursor->type));
    return kernel->is_float == (own->is_float || format.normalized) &&
           (kernel->is_float || own->is_signed == kernel->is_signed);
}

/* Marking the parameter with such a format would make SPIR-V that is not valid. */
static bool refuse_kind(const texturing *b, vkml_texel_format format, const vkml_json *json)
{
    (void)vkml_json_fail(b->err, json, "%s cannot use the format %s of buffer '%s'",
                         b->cursor->type->name, vkml_texel_format_name(format).text,
                         b->slice->buffer->name);
    format.normalized = !format.normalized;
    if (!vkml_dtype_about(format.dtype)->is_float && vkml_dtype_size(format.dtype) <= 2 &&
        suits_kernel(b, format)) {
        vkml_error_append(b->err, "; did you mean %s?", vkml_texel_format_name(format).text);
    }
    return false;
}

/* The format that the buffer or the SPIR-V states, if either does. */
static bool read_format(const texturing *b, vkml_texel_format *format)
{
    const vkml_job_buffer *buffer = b->slice->buffer;
    const vkml_expr *expr = buffer->declaration->keys.format;
    vkml_texel_format declared = b->cursor->type->format;
    *format = declared;
    const char *name = NULL;
    if (!expr || !vkml_evaluate_text(&buffer->declaration->scope, expr, &name, b->err)) {
        return !expr;
    }
    const vkml_json *key = expr->json;
    if (vkml_texel_format_parse(name, format) && !suits_kernel(b, *format)) {
        return refuse_kind(b, *format, key);
    }
    if (!vkml_texel_format_parse(name, format)) {
        return vkml_json_fail(b->err, key,
                              "unknown format '%s'; formats read like rgba8, r32f or rg16ui", name);
    }
    return !declared.dtype || same_format(declared, *format) ||
           vkml_json_fail(b->err, key,
                          "the kernel has '%s' as %s; to change that, mark it [format(\"%s\")]",
                          b->cursor->name, vkml_texel_format_name(declared).text,
                          vkml_texel_format_name(*format).text);
}

static bool refuse_format(const texturing *b, vkml_texel_format format, vkml_texel_format implied,
                          uint64_t channels)
{
    (void)vkml_json_fail(
        b->err, b->json,
        "'%s' has the format %s, with %u channels of %s, but buffer '%s' has %" PRIu64 " of %s",
        b->cursor->name, vkml_texel_format_name(format).text, format.channels,
        vkml_dtype_about(format.dtype)->name, b->slice->buffer->name, channels,
        vkml_dtype_about(implied.dtype)->name);
    if (b->cursor->type->format.dtype) {
        vkml_error_append(b->err, "; change the buffer's 'dtype' or 'shape'");
    }
    if (b->cursor->type->format.dtype && suits_kernel(b, implied)) {
        vkml_error_append(b->err, ", or mark the parameter [format(\"%s\")]",
                          vkml_texel_format_name(implied).text);
    }
    return false;
}

/* Completes the format from the buffer's dtype and channels, or holds it against them. */
static bool match_format(const texturing *b, uint64_t channels, vkml_texel_format *format)
{
    const vkml_job_buffer *buffer = b->slice->buffer;
    vkml_dtype dtype = buffer->dtype ? buffer->dtype : buffer->layout.dtype;
    bool floats = vkml_dtype_about(dtype)->is_float;
    bool kernel_floats = vkml_dtype_about(kernel_dtype(b->cursor->type))->is_float;
    if (channels < 1 || channels > 4) {
        return vkml_json_fail(b->err, b->json,
                              "an image has 1 to 4 channels, and '%s' has %" PRIu64, buffer->name,
                              channels);
    }
    vkml_texel_format implied = {dtype, channels == 3 ? 4 : (uint8_t)channels,
                                 .normalized = kernel_floats && !floats};
    *format = format->dtype ? *format : implied;
    if (format->dtype != dtype ||
        (format->channels != channels && (channels != 3 || format->channels != 4))) {
        return refuse_format(b, *format, implied, channels);
    }
    return suits_kernel(b, *format) || refuse_kind(b, *format, b->json);
}

/* Lays the buffer out as texels, of which it fills `channels` channels. */
static bool use_as_texels(const texturing *b, vkml_texel_format format, uint64_t channels)
{
    vkml_job_buffer *buffer = b->slice->buffer;
    if (buffer->is_image) {
        return true;
    }
    vkml_layout scalar;
    vkml_type *texel = VKML_NEW(b->scope->binder->lasting, vkml_type, 1, b->err);
    if (!texel || !vkml_layout_of_dtype(b->scope->binder->lasting, format.dtype, &scalar, b->err)) {
        return false;
    }
    *texel = (vkml_type){.kind = VKML_TYPE_VECTOR,
                         .name = "texel",
                         .element = scalar.type,
                         .count = channels,
                         .stride_bytes = scalar.stride_bytes};
    vkml_buffer_use use = {b->cursor->name, texel, format.channels * scalar.stride_bytes, b->json};
    bool used = vkml_buffer_type_by(buffer, use, b->err);
    buffer->is_image = true;
    buffer->opaque_alpha = buffer->layout.type && !buffer->layout.dense;
    buffer->normalized = format.normalized;
    return used;
}

static bool read_levels(const texturing *b, vkml_image_desc *image)
{
    const vkml_job_buffer *buffer = b->slice->buffer;
    const vkml_expr *key = buffer->declaration->keys.mips;
    uint64_t levels = 1, most = 0;
    for (uint64_t side = vkml_max(image->extent[0], vkml_max(image->extent[1], image->extent[2]));
         side; side /= 2) {
        most++;
    }
    if (!vkml_evaluate_whole(&buffer->declaration->scope, key, &levels, b->err)) {
        return false;
    }
    image->levels = (uint32_t)(levels ? levels : most);
    return levels <= most ||
           vkml_json_fail(b->err, key->json, "an image of this size has at most %" PRIu64 " levels",
                          most);
}

/* Reads [layers, depth, height, width, channels], less the axes that the texture lacks. */
static bool read_shape(const texturing *b, vkml_image_desc *image, uint64_t *channels)
{
    static const struct {
        uint32_t rank;
        const char *axes;
    } kinds[] = {[VKML_IMAGE_1D] = {1, "width"},
                 [VKML_IMAGE_2D] = {2, "height, width"},
                 [VKML_IMAGE_3D] = {3, "depth, height, width"},
                 [VKML_IMAGE_CUBE] = {2, "height, width"}};
    const vkml_type *type = b->cursor->type;
    vkml_dims dims = vkml_slice_dims(b->slice);
    vkml_shape shape = vkml_view_tensor_shape(
        &(vkml_view){b->slice->buffer, .shape = vkml_dims_pin(b->scope->binder, &dims)});
    bool cube = type->image_kind == VKML_IMAGE_CUBE, layered = type->arrayed || cube;
    uint32_t rank = layered + kinds[type->image_kind].rank;
    bool fits = (shape.rank == rank || shape.rank == rank + 1) && vkml_shape_count(&shape);
    for (uint32_t axis = 0; axis < rank; axis++) {
        fits &= shape.dims[axis] <= UINT32_MAX;
    }
    if (!fits || (cube && (shape.dims[1] != shape.dims[2] ||
                           (type->arrayed ? shape.dims[0] % 6 : shape.dims[0] != 6)))) {
        return vkml_json_fail(b->err, b->json, "%s takes the shape [%s%s, channels]%s, not %s",
                              type->name, layered ? "layers, " : "", kinds[type->image_kind].axes,
                              cube ? " with six square layers to a cube" : "",
                              vkml_shape_format(&shape).text);
    }
    image->kind = type->image_kind;
    image->arrayed = type->arrayed;
    image->layers = layered ? (uint32_t)shape.dims[0] : 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        image->extent[axis] = axis < rank - layered ? (uint32_t)shape.dims[rank - 1 - axis] : 1;
    }
    *channels = shape.rank > rank ? shape.dims[rank] : 1;
    return !type->multisampled ||
           vkml_json_fail(b->err, b->json, "a job cannot fill %s", type->name);
}

/* The plan's image that is like this one, so that every step sees the same. */
static bool find_image(vkml_binder *binder, const vkml_image_desc *image, uint32_t *index,
                       vkml_error *err)
{
    const uint64_t key[] = {
        image->texels.buffer, image->texels.offset_bytes, image->kind,
        image->arrayed,       image->format.normalized,   image->format.channels,
        image->extent[0],     image->extent[1],           image->extent[2],
        image->layers};
    uint32_t *number =
        vkml_map_make(binder->arena, &binder->images, key, sizeof key, sizeof *number, err);
    if (!number ||
        (!*number && !VKML_APPEND(binder->arena, &binder->bound->desc.images, *image, err))) {
        return false;
    }
    *number = *number ? *number : (uint32_t)binder->bound->desc.images.count;
    *index = *number - 1;
    return true;
}

static bool bind_texels(const texturing *b, vkml_image_desc *image)
{
    vkml_binding *binding = vkml_bind_span(b->cursor, image->texels, b->json, b->err);
    if (!binding) {
        return false;
    }
    binding->format = image->format;
    if (b->cursor->type->kind == VKML_TYPE_TEXEL_BUFFER) {
        return true;
    }
    /* Each place has an image of its own. */
    vkml_pin(b->scope->binder, (vkml_amount){.formula = image->texels.offset_formula});
    image->texels.offset_formula = image->texels.size_formula = 0;
    uint64_t texels =
        (uint64_t)image->extent[0] * image->extent[1] * image->extent[2] * image->layers;
    if (image->texels.size_bytes !=
        texels * image->format.channels * vkml_dtype_size(image->format.dtype)) {
        return vkml_json_fail(b->err, b->json, "buffer '%s' is not laid out in %s texels",
                              b->slice->buffer->name, vkml_texel_format_name(image->format).text);
    }
    return find_image(b->scope->binder, image, &binding->image, b->err);
}

bool vkml_bind_texture(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_slice *slice,
                       const vkml_json *json, vkml_error *err)
{
    texturing b = {scope, cursor, slice, json, err};
    const vkml_type *type = cursor->type;
    vkml_job_buffer *buffer = slice->buffer;
    vkml_image_desc image = {.stored_levels = 1, .samples = 1};
    if (!read_format(&b, &image.format)) {
        return false;
    }
    if (!buffer->dtype && !buffer->layout.type &&
        !vkml_buffer_set_dtype(buffer, image.format.dtype ? image.format.dtype : kernel_dtype(type),
                               err)) {
        return false;
    }
    if (slice->vague) {
        scope->binder->is_draft = true;
        return true;
    }
    uint64_t channels =
        image.format.channels ? image.format.channels : vkml_type_scalars(type->element);
    buffer->declaration->is_texture |= type->kind == VKML_TYPE_TEXTURE;
    if (type->kind == VKML_TYPE_TEXTURE &&
        !(read_shape(&b, &image, &channels) && read_levels(&b, &image))) {
        return false;
    }
    return match_format(&b, channels, &image.format) && use_as_texels(&b, image.format, channels) &&
           vkml_slice_span(scope->binder, slice, json, &image.texels, err) &&
           (!image.texels.size_bytes || !type->slot.live || bind_texels(&b, &image));
}
