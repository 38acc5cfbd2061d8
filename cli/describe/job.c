/* The job that `vkml init` makes. It launches one group, with values that are unlikely to send the
 * kernel astray, and prints what may have been written. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "cli/describe/describe.h"

enum {
    /* Nothing guards a pointer, so its buffer leaves room for more than an element a thread. */
    POINTED_ELEMENTS = 4096,
    POINTED_BYTES = 16 << 20,
    MAX_BUFFERS = 256,
    IMAGE_SIDE = 8,
};

/* A pointer whose buffer is being written, and the one that leads to it. */
typedef struct trail {
    const vkml_type *pointer;
    const struct trail *outer;
} trail;

typedef struct {
    vkml_arena *arena;
    const vkml_kernel *kernel;
    vkml_strings names; /* of buffers and params */
    vkml_text buffers;
    vkml_strings outputs;
    vkml_slot block; /* where the value that is being written lies, unless that is in a buffer */
    uint64_t offset_bytes;
    vkml_error *err;
} writer;

static bool write_value(writer *w, vkml_text *text, const vkml_type *type, const char *name,
                        const trail *way);

/* Whether the type is, or anywhere holds, one for which `is_sought` is true. */
static bool holds(const vkml_type *type, bool (*is_sought)(const vkml_type *type))
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (holds(field->type, is_sought)) {
            return true;
        }
    }
    return type->count ? holds(type->element, is_sought) : is_sought(type);
}

static bool is_pointer(const vkml_type *type)
{
    return type->kind == VKML_TYPE_POINTER;
}

static bool is_whole_number(const vkml_type *type)
{
    return type->kind == VKML_TYPE_SCALAR && !vkml_dtype_about(type->dtype)->is_float;
}

static bool is_beyond_jobs(const vkml_type *type)
{
    return type->kind > VKML_TYPE_POINTER || (type->kind == VKML_TYPE_ARRAY && !type->count);
}

static bool is_typed(const vkml_type *buffer)
{
    return buffer->element && buffer->element->size_bytes &&
           !holds(buffer->element, is_beyond_jobs);
}

static bool is_written(const writer *w, const vkml_type *type)
{
    const vkml_descriptor *descriptor = vkml_kernel_descriptor(w->kernel, type->slot);
    return descriptor && descriptor->writes;
}

/* Such a buffer gets no contents, so that an element which the kernel misses shows as unwritten. */
static bool is_pure_output(const writer *w, const vkml_type *type, const trail *way)
{
    if (is_pointer(type)) {
        vkml_pointer use = vkml_kernel_pointer(w->kernel, w->block, w->offset_bytes);
        return !way && use.writes && !use.reads;
    }
    const vkml_descriptor *descriptor = vkml_kernel_descriptor(w->kernel, type->slot);
    return descriptor && !descriptor->reads;
}

static void write_image_shape(vkml_text *text, const vkml_type *type)
{
    static const int ranks[] = {
        [VKML_IMAGE_1D] = 1, [VKML_IMAGE_2D] = 2, [VKML_IMAGE_3D] = 3, [VKML_IMAGE_CUBE] = 2};
    uint64_t channels =
        type->format.channels ? type->format.channels : vkml_max(type->element->count, 1);
    vkml_text_printf(text, "\"shape\": [%s",
                     type->image_kind == VKML_IMAGE_CUBE ? "6, "
                     : type->arrayed                     ? "2, "
                                                         : "");
    for (int axis = 0; axis < ranks[type->image_kind]; axis++) {
        vkml_text_printf(text, "%d, ", IMAGE_SIDE);
    }
    vkml_text_printf(text, "%" PRIu64 "]", channels == 3 ? 4 : channels);
}

/* In scalars, with room for the members before the array. */
static void write_block_shape(vkml_text *text, const vkml_type *type, uint64_t pointed)
{
    const vkml_field *array = &type->members->fields.items[type->members->fields.count - 1];
    uint64_t scalar_bytes = type->element ? type->stride_bytes : sizeof(uint32_t);
    vkml_text_printf(text, "%s\"shape\": \"%" PRIu64 " + %" PRIu64 " * %s\"",
                     type->element ? "" : "\"dtype\": \"u32\", ",
                     vkml_divide_up(array->offset_bytes, scalar_bytes),
                     vkml_divide_up(array->type->stride_bytes, scalar_bytes),
                     is_pointer(type) ? vkml_number_format(vkml_number_from_uint(pointed)).text
                                      : "n");
}

static void write_shape(vkml_text *text, const vkml_type *type)
{
    uint64_t stride_bytes = vkml_max(type->stride_bytes, 16);
    uint64_t pointed = vkml_max(vkml_min(POINTED_ELEMENTS, POINTED_BYTES / stride_bytes), 1);
    if (type->kind == VKML_TYPE_TEXTURE || type->kind == VKML_TYPE_TEXEL_BUFFER) {
        write_image_shape(text, type);
    } else if (type->members) {
        write_block_shape(text, type, pointed);
    } else if (!is_typed(type)) {
        vkml_text_printf(
            text, "\"dtype\": \"u32\", %s\"shape\": \"%" PRIu64 " * %s\"",
            type->element ? "\"reinterpret\": true, " : "", vkml_divide_up(stride_bytes, 4),
            is_pointer(type) ? vkml_number_format(vkml_number_from_uint(pointed)).text : "n");
    } else if (is_pointer(type)) {
        vkml_text_printf(text, "\"shape\": %" PRIu64, pointed);
    } else {
        vkml_text_printf(text, "\"shape\": \"n\"");
    }
}

/* Integers start at zero, since they may be indices. */
static bool write_contents(writer *w, vkml_text *text, const vkml_type *type, const char *name,
                           const trail *way)
{
    if (is_typed(type) && holds(type->element, is_pointer)) {
        vkml_text_printf(text, is_pointer(type->element) ? "\"data\": [" : "\"fill\": ");
        bool written = write_value(w, text, type->element, name, &(trail){type, way});
        vkml_text_printf(text, "%s", is_pointer(type->element) ? "]" : "");
        return written;
    }
    bool is_float = is_typed(type) && !holds(type->element, is_whole_number) &&
                    (!type->format.dtype || vkml_dtype_about(type->format.dtype)->is_float);
    if (is_float && !is_written(w, type)) {
        vkml_text_printf(text, "\"random\": {\"uniform\": [0, 1], \"seed\": %zu}",
                         w->names.count - 1);
    } else {
        vkml_text_printf(text, "\"fill\": 0");
    }
    return true;
}

static bool is_on(const trail *way, const vkml_type *pointer)
{
    return way && (way->pointer == pointer || is_on(way->outer, pointer));
}

static void add_buffer(writer *w, const char *name, const char *keys)
{
    vkml_text_printf(&w->buffers, "%s\n    \"%s\": {%s}", w->buffers.length ? "," : "", name, keys);
}

static bool note_output(writer *w, const vkml_type *type, const char *name, const trail *way)
{
    bool is_shown = is_pointer(type)
                        ? !way && is_typed(type) && !holds(type->element, is_pointer) &&
                              vkml_kernel_pointer(w->kernel, w->block, w->offset_bytes).writes
                        : is_written(w, type);
    const char *output = is_pointer(type) ? vkml_format(w->arena, w->err, "%s[:%d]", name,
                                                        type->stride_bytes > 64 ? 1 : 8)
                                          : name;
    return output && (!is_shown || VKML_APPEND(w->arena, &w->outputs, output, w->err));
}

/* Declares a buffer for the type, and writes its name. A linked type ends in null. */
static bool write_buffer(writer *w, vkml_text *text, const vkml_type *type, const char *wanted,
                         const trail *way)
{
    if (is_on(way, type) || type->multisampled || w->names.count > MAX_BUFFERS) {
        vkml_text_printf(text, "null");
        return true;
    }
    const char *name = vkml_unique_name(w->arena, &w->names, wanted, w->err);
    vkml_text keys = {.arena = w->arena};
    bool has_contents = !is_pure_output(w, type, way);
    if (!has_contents || !is_typed(type) || !is_pointer(type->element)) {
        write_shape(&keys, type);
        vkml_text_printf(&keys, "%s", has_contents ? ", " : "");
    }
    if (!name || (has_contents && !write_contents(w, &keys, type, name, way)) ||
        !vkml_text_finish(&keys, w->err)) {
        return false;
    }
    add_buffer(w, name, keys.data);
    vkml_text_printf(text, "\"%s\"", name);
    return note_output(w, type, name, way);
}

static bool write_counted_buffer(writer *w, vkml_text *text, const vkml_type *type,
                                 const char *name)
{
    const char *wanted = vkml_format(w->arena, w->err, "%s_counter", name);
    const char *counter = wanted ? vkml_unique_name(w->arena, &w->names, wanted, w->err) : NULL;
    vkml_text_printf(text, "{\"buffer\": ");
    if (!counter || !write_buffer(w, text, type, name, NULL)) {
        return false;
    }
    add_buffer(w, counter, "\"dtype\": \"u32\", \"data\": [0]");
    vkml_text_printf(text, ", \"counter\": \"%s\"}", counter);
    return true;
}

static bool can_count(const vkml_type *type)
{
    return type->size_bytes >= 4 && is_whole_number(type);
}

static bool is_a_count(const vkml_type *type, const char *name)
{
    static const char *const words[] = {"n", "count", "size", "length", "len", "total", "elements"};
    for (size_t i = 0; can_count(type) && i < VKML_COUNT(words); i++) {
        if (strcasecmp(name, words[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* So that a kernel which keeps within a width and a height uses its whole group. Else 1. */
static uint32_t extent_of(const writer *w, const vkml_type *type, const char *name)
{
    static const char *const axes[] = {"width", "height", "depth"};
    for (size_t axis = 0; can_count(type) && axis < VKML_COUNT(axes); axis++) {
        if (strcasecmp(name, axes[axis]) == 0) {
            return w->kernel->group_size[axis];
        }
    }
    return 1;
}

static void write_scalar(const writer *w, vkml_text *text, const vkml_type *type, const char *name)
{
    if (type->enumerators.count) {
        vkml_json_quote(text, type->enumerators.items[0].name);
    } else if (type->dtype == VKML_BOOL) {
        vkml_text_printf(text, "false");
    } else if (is_a_count(type, name)) {
        vkml_text_printf(text, "\"n\"");
    } else {
        vkml_text_printf(text, "%u", extent_of(w, type, name));
    }
}

/* The items are all alike, and so share any buffer. An unbounded array gets one. */
static bool write_items(writer *w, vkml_text *text, const vkml_type *type, const char *name,
                        const trail *way)
{
    vkml_text item = {.arena = w->arena};
    if (!write_value(w, &item, type->element, name, way) || !vkml_text_finish(&item, w->err)) {
        return false;
    }
    uint64_t count = type->count ? type->count : !type->element->size_bytes;
    vkml_text_printf(text, "[");
    for (uint64_t i = 0; i < count; i++) {
        vkml_text_printf(text, "%s%s", i ? ", " : "", item.data);
    }
    vkml_text_printf(text, "]");
    return true;
}

/* A global and a parameter of the entry point can share a name; they then share a value. */
static bool write_fields(writer *w, vkml_text *text, const vkml_type *type, const char *indent,
                         vkml_strings *keys, const trail *way)
{
    vkml_slot block = w->block;
    uint64_t offset_bytes = w->offset_bytes;
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (vkml_strings_contain(keys, field->name)) {
            continue;
        }
        vkml_text_printf(text, "%s%s", !keys->count ? "" : *indent ? "," : ", ", indent);
        vkml_json_quote(text, field->name);
        vkml_text_printf(text, ": ");
        w->block = block;
        w->offset_bytes = offset_bytes + field->offset_bytes;
        if (!VKML_APPEND(w->arena, keys, field->name, w->err) ||
            !write_value(w, text, field->type, field->name, way)) {
            return false;
        }
    }
    return true;
}

static bool write_value(writer *w, vkml_text *text, const vkml_type *type, const char *name,
                        const trail *way)
{
    static const char sampling[] = "\"filter\": \"nearest\", \"address\": \"clamp\"";
    bool written = true;
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        write_scalar(w, text, type, name);
        return true;
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        return write_items(w, text, type, name, way);
    case VKML_TYPE_STRUCT:
        vkml_text_printf(text, "{");
        written = write_fields(w, text, type, "", &(vkml_strings){0}, way);
        vkml_text_printf(text, "}");
        return written;
    case VKML_TYPE_BLOCK:
        w->block = type->slot;
        w->offset_bytes = 0;
        return write_value(w, text, type->element, name, way);
    case VKML_TYPE_TEXTURE:
        vkml_text_printf(text, "%s", type->has_sampler ? "{\"texture\": " : "");
        written = write_buffer(w, text, type, name, way);
        if (type->has_sampler) {
            vkml_text_printf(text, ", %s}", sampling);
        }
        return written;
    case VKML_TYPE_POINTER:
    case VKML_TYPE_BUFFER:
    case VKML_TYPE_TEXEL_BUFFER:
        return type->counter.live ? write_counted_buffer(w, text, type, name)
                                  : write_buffer(w, text, type, name, way);
    case VKML_TYPE_SAMPLER:
        vkml_text_printf(text, "{%s}", sampling);
        return true;
    default:
        vkml_text_printf(text, "null");
        return true;
    }
}

static bool write_scope(writer *w, vkml_text *text, const vkml_type *block, vkml_strings *keys)
{
    w->block = block->slot;
    w->offset_bytes = 0;
    return write_fields(w, text, block->element, "\n        ", keys, NULL);
}

/* A job gives a function's arguments by their own names, and vkml fills in the kernel's map. */
static bool write_parameters(writer *w, vkml_text *text, vkml_strings *keys)
{
    const vkml_kernel *kernel = w->kernel;
    vkml_type block = *kernel->parameters, arguments = {0};
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        vkml_field field = *vkml_function_field(kernel, argument);
        field.name = argument->name;
        if (!VKML_APPEND(w->arena, &arguments.fields, field, w->err)) {
            return false;
        }
    }
    block.element = kernel->is_function ? &arguments : block.element;
    return write_scope(w, text, &block, keys);
}

static void write_settings(vkml_text *text, const vkml_settings *settings, bool has_numbers)
{
    vkml_text_printf(text, "{");
    for (size_t i = 0; i < settings->count; i++) {
        const vkml_setting *setting = &settings->items[i];
        vkml_text_printf(text, "%s", i ? ", " : "");
        vkml_json_quote(text, setting->name);
        vkml_text_printf(text, ": ");
        vkml_number number;
        if (has_numbers && *setting->value &&
            vkml_number_scan(setting->value, &number) == strlen(setting->value)) {
            vkml_text_printf(text, "%s", vkml_number_format(number).text);
        } else {
            vkml_json_quote(text, setting->value);
        }
    }
    vkml_text_printf(text, "}");
}

static void write_strings(vkml_text *text, const vkml_strings *strings)
{
    vkml_text_printf(text, "[");
    for (size_t i = 0; i < strings->count; i++) {
        vkml_text_printf(text, "%s", i ? ", " : "");
        vkml_json_quote(text, strings->items[i]);
    }
    vkml_text_printf(text, "]");
}

static void write_compile(vkml_text *text, const vkml_request *request)
{
    if (!request->include.count && !request->defines.count && !request->flags.count &&
        !request->scalar_layout && !request->column_major && !request->fast_math) {
        return;
    }
    vkml_text_printf(text, "  \"compile\": {\"include\": ");
    write_strings(text, &request->include);
    vkml_text_printf(text, ", \"defines\": ");
    write_settings(text, &request->defines, false);
    if (request->flags.count) {
        vkml_text_printf(text, ", \"flags\": ");
        write_strings(text, &request->flags);
    }
    vkml_text_printf(text, "%s%s%s},\n", request->scalar_layout ? ", \"layout\": \"scalar\"" : "",
                     request->column_major ? ", \"matrix_layout\": \"column\"" : "",
                     request->fast_math ? ", \"fast_math\": true" : "");
}

static void write_dispatch(vkml_text *text, const vkml_kernel *kernel, const vkml_request *request)
{
    const uint32_t *size = kernel->group_size;
    vkml_text_printf(text, "      \"kernel\": ");
    vkml_json_quote(text, request->path);
    if (request->entry || request->function || strcmp(kernel->entry, "main") != 0) {
        vkml_text_printf(text, ",\n      \"%s\": ", request->function ? "function" : "entry");
        vkml_json_quote(text, kernel->entry);
    }
    if (request->derivative) {
        vkml_text_printf(text, ",\n      \"derivative\": \"%s\"",
                         vkml_derivative_name(request->derivative));
    }
    if (request->specialize.count) {
        vkml_text_printf(text, ",\n      \"specialize\": ");
        write_settings(text, &request->specialize, true);
    }
    if (size[1] == 1 && size[2] == 1) {
        vkml_text_printf(text, ",\n      \"threads\": \"n\"");
    } else {
        vkml_text_printf(text, ",\n      \"threads\": [%u, %u, %u]", size[0], size[1], size[2]);
    }
}

bool vkml_describe_job(const vkml_kernel *kernel, const vkml_request *request, vkml_text *text,
                       vkml_error *err)
{
    writer w = {.arena = text->arena, .kernel = kernel, .buffers.arena = text->arena, .err = err};
    vkml_text args = {.arena = text->arena};
    vkml_strings keys = {0};
    if (!VKML_APPEND(w.arena, &w.names, "n", err) ||
        !write_scope(&w, &args, kernel->globals, &keys) || !write_parameters(&w, &args, &keys)) {
        return false;
    }
    const char *arguments = vkml_text_finish(&args, err);
    const char *buffers = vkml_text_finish(&w.buffers, err);
    if (!arguments || !buffers) {
        return false;
    }
    const uint32_t *size = kernel->group_size;
    vkml_text_printf(text, "{\n  \"params\": {\"n\": %" PRIu64 "},\n",
                     (uint64_t)size[0] * size[1] * size[2]);
    write_compile(text, request);
    vkml_text_printf(text, "  \"buffers\": {%s\n  },\n  \"steps\": [\n    {\n", buffers);
    write_dispatch(text, kernel, request);
    vkml_text_printf(text, ",\n      \"args\": {%s\n      }\n    }", arguments);
    VKML_EACH(const char *const, output, &w.outputs) {
        vkml_text_printf(text, ",\n    {\"print\": \"%s\"}", *output);
    }
    vkml_text_printf(text, "\n  ],\n  \"expect\": {}\n}\n");
    return true;
}
