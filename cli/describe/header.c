/* The C header of --header: constants, structs, the table of bindings, and the SPIR-V. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "cli/describe/describe.h"
#include "runtime/device/info.h"

/* By value, so that the header needs no Vulkan. */
static const struct {
    uint32_t value;
    const char *name;
} descriptor_types[] = {
    [VKML_DESCRIPTOR_SAMPLER] = {0, "SAMPLER"},
    [VKML_DESCRIPTOR_COMBINED_IMAGE] = {1, "COMBINED_IMAGE_SAMPLER"},
    [VKML_DESCRIPTOR_SAMPLED_IMAGE] = {2, "SAMPLED_IMAGE"},
    [VKML_DESCRIPTOR_STORAGE_IMAGE] = {3, "STORAGE_IMAGE"},
    [VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = {4, "UNIFORM_TEXEL_BUFFER"},
    [VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = {5, "STORAGE_TEXEL_BUFFER"},
    [VKML_DESCRIPTOR_UNIFORM_BUFFER] = {6, "UNIFORM_BUFFER"},
    [VKML_DESCRIPTOR_STORAGE_BUFFER] = {7, "STORAGE_BUFFER"},
    [VKML_DESCRIPTOR_ACCELERATION_STRUCTURE] = {1000150000, "ACCELERATION_STRUCTURE_KHR"},
};

typedef struct {
    vkml_arena *arena;
    const char *prefix;
    vkml_strings symbols;
    vkml_text constants;
    vkml_c_structs structs;
    VKML_LIST(const vkml_type *) pointers; /* whose targets are written already */
    vkml_strings enums;                    /* likewise */
    vkml_error *err;
} writer;

/* PREFIX_`name`_`suffix` in capitals. */
static const char *macro_name(writer *w, const char *name, const char *suffix)
{
    char *wanted = (char *)vkml_format(w->arena, w->err, "%s_%s%s%s", w->prefix, name,
                                       *suffix ? "_" : "", suffix);
    for (char *c = wanted; c && *c; c++) {
        *c = (char)toupper((unsigned char)*c);
    }
    return wanted ? vkml_unique_name(w->arena, &w->symbols, wanted, w->err) : NULL;
}

static bool define(writer *w, const char *name, const char *suffix, vkml_number value)
{
    const char *macro = macro_name(w, name, suffix);
    if (!macro) {
        return false;
    }
    if (value.real < 0 && value.magnitude > INT64_MAX) { /* has no literal */
        vkml_text_printf(&w->constants, "#define %s INT64_MIN\n", macro);
    } else if (value.real < 0) {
        vkml_text_printf(&w->constants, "#define %s (-%" PRIu64 ")\n", macro, value.magnitude);
    } else {
        vkml_text_printf(&w->constants, "#define %s %" PRIu64 "%s\n", macro, value.magnitude,
                         value.magnitude > INT64_MAX ? "u" : "");
    }
    return true;
}

static bool define_count(writer *w, const char *name, const char *suffix, uint64_t value)
{
    return define(w, name, suffix, vkml_number_from_uint(value));
}

static bool write_enum(writer *w, const vkml_type *type)
{
    if (!type->enumerators.count || vkml_strings_contain(&w->enums, type->name)) {
        return true;
    }
    VKML_EACH(const vkml_enumerator, known, &type->enumerators) {
        if (!define(w, type->name, known->name, known->value)) {
            return false;
        }
    }
    return VKML_APPEND(w->arena, &w->enums, type->name, w->err);
}

static bool write_slots(writer *w, const vkml_type *type, const char *name)
{
    if (!type->slot.live || type->slot.push_constants) {
        return true;
    }
    return define_count(w, name, "set", type->slot.set) &&
           define_count(w, name, "binding", type->slot.binding) &&
           (!type->counter.live || define_count(w, name, "counter_binding", type->counter.binding));
}

/* The struct for what a block or buffer holds or a pointer leads to, as large as its stride. */
static bool write_element(writer *w, const vkml_type *type, const char *name)
{
    const vkml_type *element = type->element;
    bool is_strided = type->kind == VKML_TYPE_BUFFER || type->kind == VKML_TYPE_POINTER;
    if (is_strided && !define_count(w, name, "stride", type->stride_bytes)) {
        return false;
    }
    if (element->kind != VKML_TYPE_STRUCT || (!is_strided && type->kind != VKML_TYPE_BLOCK)) {
        return true;
    }
    /* A cbuffer and a scope have no type name of the user's. */
    bool is_nameless = !type->size_bytes && (vkml_starts_with(element->name, "SLANG_") ||
                                             strcmp(type->name, "uniforms") == 0);
    return vkml_c_define(&w->structs, element, is_nameless ? name : element->name,
                         is_strided ? type->stride_bytes : vkml_round_up(element->size_bytes, 4));
}

static bool write_type(writer *w, const vkml_type *type, const char *name);

/* `name` is NULL for the fields of a scope. */
static bool write_fields(writer *w, const vkml_type *type, const char *name)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        const char *inner =
            name ? vkml_format(w->arena, w->err, "%s_%s", name, field->name) : field->name;
        if (!inner || !write_type(w, field->type, inner)) {
            return false;
        }
    }
    return true;
}

/* A block's first members as a struct, and where the items of its array then lie. */
static bool write_members(writer *w, const vkml_type *members, const char *name)
{
    const vkml_field *array = &members->fields.items[members->fields.count - 1];
    const vkml_type *item = array->type->element;
    const char *path = vkml_format(w->arena, w->err, "%s_%s", name, array->name);
    return path && define_count(w, path, "offset", array->offset_bytes) &&
           define_count(w, path, "stride", array->type->stride_bytes) &&
           vkml_c_define(&w->structs, members, members->name, array->offset_bytes) &&
           vkml_c_define(&w->structs, item, item->name, array->type->stride_bytes) &&
           write_fields(w, members, name);
}

static bool write_type(writer *w, const vkml_type *type, const char *name)
{
    VKML_EACH(const vkml_type *const, written, &w->pointers) {
        if (*written == type) {
            return !type->element || define_count(w, name, "stride", type->stride_bytes);
        }
    }
    if (type->kind == VKML_TYPE_POINTER && !VKML_APPEND(w->arena, &w->pointers, type, w->err)) {
        return false;
    }
    return write_enum(w, type) && write_slots(w, type, name) && write_fields(w, type, name) &&
           (!type->members || write_members(w, type->members, name)) &&
           (!type->element || (write_element(w, type, name) && write_type(w, type->element, name)));
}

static bool write_scope(writer *w, const vkml_type *block, const char *name)
{
    return write_slots(w, block, name) && write_element(w, block, name) &&
           write_fields(w, block->element, NULL);
}

static bool write_constants(writer *w, const vkml_kernel *kernel)
{
    const char *entry = macro_name(w, "entry", "");
    if (!entry) {
        return false;
    }
    vkml_text_printf(&w->constants, "#define %s ", entry);
    vkml_c_string(&w->constants, kernel->spirv_entry);
    vkml_text_printf(&w->constants, "\n");
    return define_count(w, "group_size", "x", kernel->group_size[0]) &&
           define_count(w, "group_size", "y", kernel->group_size[1]) &&
           define_count(w, "group_size", "z", kernel->group_size[2]) &&
           (!kernel->subgroup_size ||
            define_count(w, "subgroup_size", "", kernel->subgroup_size)) &&
           define_count(w, "push_bytes", "", kernel->push_bytes) &&
           define_count(w, "binding_count", "", kernel->descriptors.count);
}

static void write_bindings(const writer *w, const vkml_kernel *kernel, vkml_text *text)
{
    if (kernel->descriptors.count == 0) {
        return;
    }
    vkml_text_printf(text,
                     "\n/* `type` is a VkDescriptorType. A count of 0 is unbounded. */\n"
                     "static const struct %s_binding {\n"
                     "    uint32_t set, binding, type, count;\n"
                     "} %s_bindings[] = {\n",
                     w->prefix, w->prefix);
    VKML_EACH(const vkml_descriptor, d, &kernel->descriptors) {
        vkml_text_printf(text, "    {%u, %u, %u, %u}, /* VK_DESCRIPTOR_TYPE_%s */\n", d->set,
                         d->binding, descriptor_types[d->kind].value, d->count,
                         descriptor_types[d->kind].name);
    }
    vkml_text_printf(text, "};\n");
}

/* PREFIX_`name`, and a macro PREFIX_`count_name`_COUNT for its length. */
static const char *declare_table(writer *w, const char *name, const char *count_name, size_t count)
{
    const char *wanted = vkml_format(w->arena, w->err, "%s_%s", w->prefix, name);
    return wanted && define_count(w, count_name, "count", count)
               ? vkml_unique_name(w->arena, &w->symbols, wanted, w->err)
               : NULL;
}

static bool write_names(writer *w, const vkml_strings *names, const char *name,
                        const char *count_name, const char *comment, vkml_text *text)
{
    const char *symbol = declare_table(w, name, count_name, names->count);
    if (!symbol) {
        return false;
    }
    vkml_text_printf(text, "\n/* %s */\nstatic const char *const %s[] = {\n", comment, symbol);
    VKML_EACH(const char *const, each, names) {
        vkml_text_printf(text, "    \"%s\",\n", *each);
    }
    vkml_text_printf(text, "    NULL,\n};\n");
    return true;
}

static bool write_needs(writer *w, const vkml_kernel *kernel, vkml_text *text)
{
    vkml_strings features = {0}, extensions = {0};
    return vkml_kernel_list_needs(w->arena, kernel, &features, &extensions, w->err) &&
           write_names(w, &features, "features", "feature",
                       "What the device must have, and have enabled, by Vulkan's names.", text) &&
           write_names(w, &extensions, "extensions", "extension",
                       "The extensions to enable beyond Vulkan 1.3.", text);
}

static bool write_specialization(writer *w, const vkml_kernel *kernel, vkml_text *text)
{
    size_t count = 0;
    VKML_EACH(const vkml_constant, constant, &kernel->constants) {
        count += constant->live && constant->type->dtype;
        if (constant->live && !define_count(w, constant->name, "constant_id", constant->id)) {
            return false;
        }
    }
    const char *symbol = declare_table(w, "constants", "constant", count);
    if (!symbol || !count) {
        return symbol != NULL;
    }
    vkml_text_printf(text,
                     "\n/* The specialization constants, with the values that the SPIR-V has. */\n"
                     "static const struct %s {\n    const char *name;\n"
                     "    uint32_t id, size_bytes;\n    uint64_t bits;\n} %s[] = {\n",
                     symbol, symbol);
    VKML_EACH(const vkml_constant, constant, &kernel->constants) {
        vkml_dtype dtype = constant->type->dtype;
        uint64_t bits = 0;
        if (constant->live && dtype && vkml_dtype_store(dtype, constant->value, &bits)) {
            vkml_text_printf(text, "    {");
            vkml_c_string(text, constant->name);
            vkml_text_printf(text, ", %u, %zu, 0x%" PRIx64 "u},\n", constant->id,
                             dtype == VKML_BOOL ? sizeof(uint32_t) : vkml_dtype_size(dtype), bits);
        }
    }
    vkml_text_printf(text, "};\n");
    return true;
}

static void write_spirv(const writer *w, const vkml_kernel *kernel, vkml_text *text)
{
    vkml_text_printf(text, "\nstatic const uint32_t %s_spirv[] = {", w->prefix);
    for (size_t i = 0; i < kernel->spirv_words; i++) {
        vkml_text_printf(text, "%s0x%08x,", i % 8 ? " " : "\n    ", kernel->spirv[i]);
    }
    vkml_text_printf(text, "\n};\n");
}

static bool write_preamble(writer *w, const vkml_kernel *kernel, vkml_text *text)
{
    vkml_strings needs;
    const char *guard = macro_name(w, "vkml_h", "");
    if (!guard || !vkml_kernel_needs(w->arena, kernel, &needs, w->err)) {
        return false;
    }
    vkml_text_printf(text, "/* Made by vkml from the entry point ");
    vkml_c_comment_text(text, kernel->entry);
    vkml_text_printf(text, " of ");
    vkml_c_comment_text(text, vkml_path_name(kernel->path));
    vkml_text_printf(text, ". Edits will be lost.");
    for (size_t i = 0; i < needs.count; i++) {
        vkml_text_printf(text, "%s", i ? "\n *   " : "\n * The device needs:\n *   ");
        vkml_c_comment_text(text, needs.items[i]);
    }
    vkml_text_printf(text,
                     " */\n#ifndef %s\n#define %s\n\n"
                     "#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>\n\n",
                     guard, guard);
    return true;
}

const char *vkml_header_prefix(vkml_arena *arena, vkml_strings *taken, const char *path,
                               vkml_error *err)
{
    const char *file = vkml_path_name(path);
    const char *dot = strrchr(file, '.');
    const char *stem = vkml_arena_copy(arena, file, dot ? (size_t)(dot - file) : strlen(file), err);
    return stem ? vkml_unique_name(arena, taken, stem, err) : NULL;
}

static bool choose_prefix(writer *w, const char *path)
{
    static const char *const own_names[] = {"spirv", "binding", "bindings"};
    w->prefix = vkml_header_prefix(w->arena, &w->symbols, path, w->err);
    for (size_t i = 0; w->prefix && i < VKML_COUNT(own_names); i++) {
        const char *symbol = vkml_format(w->arena, w->err, "%s_%s", w->prefix, own_names[i]);
        if (!symbol || !VKML_APPEND(w->arena, &w->symbols, symbol, w->err)) {
            return false;
        }
    }
    return w->prefix != NULL;
}

bool vkml_describe_header(const vkml_kernel *kernel, const char *path, vkml_text *text,
                          vkml_error *err)
{
    writer w = {.arena = text->arena, .constants.arena = text->arena, .err = err};
    vkml_text structs = {.arena = text->arena};
    if (!choose_prefix(&w, path)) {
        return false;
    }
    w.structs =
        (vkml_c_structs){.text = &structs, .prefix = w.prefix, .symbols = &w.symbols, .err = err};
    if (!write_preamble(&w, kernel, text) || !write_constants(&w, kernel) ||
        !write_scope(&w, kernel->globals, "globals") ||
        !write_scope(&w, kernel->parameters, "parameters") ||
        !write_specialization(&w, kernel, &structs) || !write_needs(&w, kernel, &structs) ||
        !vkml_text_finish(&w.constants, err) || !vkml_text_finish(&structs, err)) {
        return false;
    }
    vkml_text_append(text, w.constants.data, w.constants.length);
    vkml_text_append(text, structs.data, structs.length);
    write_bindings(&w, kernel, text);
    write_spirv(&w, kernel, text);
    vkml_text_printf(text, "\n#endif\n");
    return true;
}
