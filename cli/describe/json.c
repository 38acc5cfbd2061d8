/* A kernel's layout and needs as JSON, for --reflect. */
#include <cjson/cJSON.h>
#include <math.h>

#include "cli/describe/describe.h"

static const char *const kind_names[] = {
    [VKML_TYPE_SCALAR] = "scalar",
    [VKML_TYPE_VECTOR] = "vector",
    [VKML_TYPE_MATRIX] = "matrix",
    [VKML_TYPE_ARRAY] = "array",
    [VKML_TYPE_STRUCT] = "struct",
    [VKML_TYPE_POINTER] = "pointer",
    [VKML_TYPE_INTERFACE] = "interface",
    [VKML_TYPE_HANDLE] = "handle",
    [VKML_TYPE_BLOCK] = "block",
    [VKML_TYPE_BUFFER] = "buffer",
    [VKML_TYPE_TEXEL_BUFFER] = "texel_buffer",
    [VKML_TYPE_TEXTURE] = "texture",
    [VKML_TYPE_SAMPLER] = "sampler",
    [VKML_TYPE_OPAQUE] = "opaque",
};

static const char *const descriptor_names[] = {
    [VKML_DESCRIPTOR_UNIFORM_BUFFER] = "uniform_buffer",
    [VKML_DESCRIPTOR_STORAGE_BUFFER] = "storage_buffer",
    [VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = "uniform_texel_buffer",
    [VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = "storage_texel_buffer",
    [VKML_DESCRIPTOR_SAMPLED_IMAGE] = "sampled_image",
    [VKML_DESCRIPTOR_STORAGE_IMAGE] = "storage_image",
    [VKML_DESCRIPTOR_SAMPLER] = "sampler",
    [VKML_DESCRIPTOR_COMBINED_IMAGE] = "combined_image_sampler",
    [VKML_DESCRIPTOR_ACCELERATION_STRUCTURE] = "acceleration_structure",
};

typedef struct {
    vkml_arena *arena;
    VKML_LIST(const vkml_type *) pointers; /* whose targets come last, since they may recur */
    bool failed;                           /* for a lack of memory */
    vkml_error *err;
} builder;

/* Adds `value` to an object, or without a key to an array, and returns it. */
static cJSON *add(builder *b, cJSON *parent, const char *key, cJSON *value)
{
    if (key ? cJSON_AddItemToObject(parent, key, value) : cJSON_AddItemToArray(parent, value)) {
        return value;
    }
    cJSON_Delete(value);
    b->failed = true;
    return NULL;
}

static void add_number(builder *b, cJSON *parent, const char *key, uint64_t value)
{
    add(b, parent, key, cJSON_CreateNumber((double)value));
}

static void add_string(builder *b, cJSON *parent, const char *key, const char *value)
{
    add(b, parent, key, cJSON_CreateString(value));
}

static void add_strings(builder *b, cJSON *parent, const char *key, const vkml_strings *values)
{
    cJSON *array = add(b, parent, key, cJSON_CreateArray());
    VKML_EACH(const char *const, value, values) {
        add_string(b, array, NULL, *value);
    }
}

static void add_place(builder *b, cJSON *object, vkml_slot slot)
{
    if (slot.push_constants) {
        add(b, object, "push_constants", cJSON_CreateTrue());
    } else {
        add_number(b, object, "set", slot.set);
        add_number(b, object, "binding", slot.binding);
    }
}

/* Of a slot that the SPIR-V lacks, reflection's place means nothing. */
static void add_slot(builder *b, cJSON *object, vkml_slot slot)
{
    add(b, object, "used", cJSON_CreateBool(slot.live));
    if (slot.live) {
        add_place(b, object, slot);
    }
}

static void add_resource(builder *b, cJSON *object, const vkml_type *type)
{
    static const char *const dimensions[] = {[VKML_IMAGE_1D] = "1d",
                                             [VKML_IMAGE_2D] = "2d",
                                             [VKML_IMAGE_3D] = "3d",
                                             [VKML_IMAGE_CUBE] = "cube"};
    add_slot(b, object, type->slot);
    if (type->writable) {
        add(b, object, "writable", cJSON_CreateTrue());
    }
    if (type->counter.live) {
        add_slot(b, add(b, object, "counter", cJSON_CreateObject()), type->counter);
    }
    if (type->format.dtype) {
        add_string(b, object, "format", vkml_texel_format_name(type->format).text);
    }
    if (type->kind == VKML_TYPE_TEXTURE) {
        add_string(b, object, "dimensions", dimensions[type->image_kind]);
        add(b, object, "arrayed", cJSON_CreateBool(type->arrayed));
    }
}

static size_t target_index(builder *b, const vkml_type *pointer)
{
    size_t index = 0;
    while (index < b->pointers.count && b->pointers.items[index] != pointer) {
        index++;
    }
    b->failed |=
        index == b->pointers.count && !VKML_APPEND(b->arena, &b->pointers, pointer, b->err);
    return index;
}

static void add_type(builder *b, cJSON *parent, const char *key, const vkml_type *type);

static void add_members(builder *b, cJSON *object, const vkml_type *type)
{
    cJSON *fields =
        type->kind == VKML_TYPE_STRUCT ? add(b, object, "fields", cJSON_CreateArray()) : NULL;
    VKML_EACH(const vkml_field, field, &type->fields) {
        cJSON *item = add(b, fields, NULL, cJSON_CreateObject());
        add_string(b, item, "name", field->name);
        if (field->type->size_bytes) {
            add_number(b, item, "offset", field->offset_bytes);
        }
        add_type(b, item, "type", field->type);
    }
    cJSON *cases = type->enumerators.count ? add(b, object, "enum", cJSON_CreateObject()) : NULL;
    VKML_EACH(const vkml_enumerator, known, &type->enumerators) {
        add(b, cases, known->name, cJSON_CreateNumber(known->value.real));
    }
}

static void add_type(builder *b, cJSON *parent, const char *key, const vkml_type *type)
{
    cJSON *object = add(b, parent, key, cJSON_CreateObject());
    add_string(b, object, "kind", kind_names[type->kind]);
    add_string(b, object, "name", type->name);
    if (type->kind == VKML_TYPE_SCALAR) {
        add_string(b, object, "dtype", vkml_dtype_about(type->dtype)->name);
    }
    if (type->kind >= VKML_TYPE_BLOCK) {
        add_resource(b, object, type);
    } else {
        add_number(b, object, "size", type->size_bytes);
    }
    if (type->count) {
        add_number(b, object, "count", type->count);
    }
    if (type->stride_bytes) {
        add_number(b, object, "stride", type->stride_bytes);
    }
    if (type->element && type->kind == VKML_TYPE_POINTER) {
        add_number(b, object, "target", target_index(b, type));
    } else if (type->element) {
        add_type(b, object, "element", type->element);
    }
    if (type->members) {
        add_type(b, object, "members", type->members);
    }
    add_members(b, object, type);
}

bool vkml_describe_coopmat(cJSON *list, const vkml_coopmat *product)
{
    builder b = {0};
    cJSON *item = add(&b, list, NULL, cJSON_CreateObject());
    add_number(&b, item, "m", product->m);
    add_number(&b, item, "n", product->n);
    add_number(&b, item, "k", product->k);
    add_string(&b, item, "input", vkml_dtype_about(product->input)->name);
    add_string(&b, item, "sum", vkml_dtype_about(product->sum)->name);
    add_string(&b, item, "scope", product->workgroup_scope ? "workgroup" : "subgroup");
    if (product->b) {
        add_string(&b, item, "b", vkml_dtype_about(product->b)->name);
    }
    if (product->c) {
        add_string(&b, item, "c", vkml_dtype_about(product->c)->name);
    }
    if (product->saturates) {
        add(&b, item, "saturates", cJSON_CreateTrue());
    }
    return !b.failed;
}

static void add_needs(builder *b, cJSON *root, const vkml_kernel *kernel)
{
    cJSON *size = add(b, root, "group_size", cJSON_CreateArray());
    for (size_t axis = 0; axis < 3; axis++) {
        add_number(b, size, NULL, kernel->group_size[axis]);
    }
    add_number(b, root, "subgroup_size", kernel->subgroup_size);
    add_number(b, root, "push_bytes", kernel->push_bytes);
    add_number(b, root, "shared_bytes", kernel->shared_bytes);
    vkml_strings needs;
    b->failed |= !vkml_kernel_needs(b->arena, kernel, &needs, b->err);
    add_strings(b, root, "needs", &needs);
    cJSON *products = add(b, root, "cooperative_matrices", cJSON_CreateArray());
    VKML_EACH(const vkml_coopmat, product, &kernel->coopmats) {
        b->failed |= !vkml_describe_coopmat(products, product);
    }
    cJSON *descriptors = add(b, root, "descriptors", cJSON_CreateArray());
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        cJSON *item = add(b, descriptors, NULL, cJSON_CreateObject());
        add_number(b, item, "set", descriptor->set);
        add_number(b, item, "binding", descriptor->binding);
        add_number(b, item, "count", descriptor->count);
        add_string(b, item, "kind", descriptor_names[descriptor->kind]);
        add(b, item, "written", cJSON_CreateBool(descriptor->writes));
    }
}

static void add_pointers(builder *b, cJSON *root, const vkml_kernel *kernel)
{
    cJSON *pointers = add(b, root, "pointers", cJSON_CreateArray());
    VKML_EACH(const vkml_pointer, pointer, &kernel->pointers) {
        cJSON *item = add(b, pointers, NULL, cJSON_CreateObject());
        add_place(b, item, pointer->block);
        add_number(b, item, "offset", pointer->offset_bytes);
        add(b, item, "read", cJSON_CreateBool(pointer->reads));
        add(b, item, "written", cJSON_CreateBool(pointer->writes));
    }
    add(b, root, "pointers_traced", cJSON_CreateBool(kernel->pointers_are_traced));
}

static void add_arguments(builder *b, cJSON *root, const vkml_kernel *kernel)
{
    cJSON *arguments = add(b, root, "arguments", cJSON_CreateArray());
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        cJSON *item = add(b, arguments, NULL, cJSON_CreateObject());
        add_string(b, item, "name", argument->name);
        add_number(b, item, "parameter", argument->parameter);
        add(b, item, "differential", cJSON_CreateBool(argument->is_differential));
        add(b, item, "in", cJSON_CreateBool(argument->in));
        add(b, item, "out", cJSON_CreateBool(argument->out));
        add(b, item, "mapped", cJSON_CreateBool(argument->is_mapped));
    }
}

static void add_constants(builder *b, cJSON *root, const vkml_kernel *kernel)
{
    cJSON *constants = add(b, root, "constants", cJSON_CreateArray());
    VKML_EACH(const vkml_constant, constant, &kernel->constants) {
        cJSON *item = add(b, constants, NULL, cJSON_CreateObject());
        add_string(b, item, "name", constant->name);
        add_number(b, item, "id", constant->id);
        add_string(b, item, "type", constant->type->name);
        add(b, item, "used", cJSON_CreateBool(constant->live));
        if (constant->live && isfinite(constant->value.real)) {
            add(b, item, "value", cJSON_CreateRaw(vkml_number_format(constant->value).text));
        }
    }
}

cJSON *vkml_describe_json(vkml_arena *arena, const vkml_kernel *kernel, vkml_error *err)
{
    builder b = {.arena = arena, .err = err};
    cJSON *root = cJSON_CreateObject();
    add_string(&b, root, "entry", kernel->entry);
    add_string(&b, root, "spirv_entry", kernel->spirv_entry);
    add_strings(&b, root, "files", &kernel->files);
    add_strings(&b, root, "specializable", &kernel->specializable);
    add_constants(&b, root, kernel);
    add_needs(&b, root, kernel);
    add_pointers(&b, root, kernel);
    if (kernel->is_function) {
        add_arguments(&b, root, kernel);
    }
    add_type(&b, root, "globals", kernel->globals);
    add_type(&b, root, "parameters", kernel->parameters);
    cJSON *targets = add(&b, root, "targets", cJSON_CreateArray());
    for (size_t i = 0; i < b.pointers.count; i++) {
        add_type(&b, targets, NULL, b.pointers.items[i]->element);
    }
    if (b.failed) {
        cJSON_Delete(root);
        (void)vkml_fail_memory(err);
        return NULL;
    }
    return root;
}
