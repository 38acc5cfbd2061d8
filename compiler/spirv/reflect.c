/* A kernel's parameters and constants from its SPIR-V alone, by the names that it has kept. What
 * Slang made gets back the shape that it had in the source. */
#include "compiler/spirv/reflect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_SCOPE "entryPointParams"
#define GLOBAL_SCOPE "globalParams"
#define BINDLESS_HEAP "__slang_resource_heap"

enum {
    MAX_PARAMETERS = 4096, /* and as many constants */
    MAX_NAME_PARTS = 16,
    UNIFORM_ALIGNMENT_BYTES = 16,
};

/* Operands of OpTypeImage. */
enum {
    IMAGE_DIM = 3,
    IMAGE_ARRAYED = 5,
    IMAGE_MULTISAMPLED = 6,
    IMAGE_SAMPLED = 7,
    IMAGE_FORMAT = 8,
    IMAGE_IS_STORAGE = 2,
};

/* ---- Specialization constants */

/* GLSL's local_size_x_id and its like make constants without a name. */
static const char *name_axis(const vkml_spirv_module *module, uint32_t constant_id)
{
    static const char *const names[] = {"local_size_x", "local_size_y", "local_size_z"};
    VKML_EACH_INSTRUCTION(it, module) {
        bool is_mode = vkml_opcode(it) == SpvOpExecutionModeId &&
                       vkml_word(it, 2) == SpvExecutionModeLocalSizeId;
        bool is_size = is_mode || (vkml_opcode(it) == SpvOpSpecConstantComposite &&
                                   vkml_spirv_get(module, vkml_word(it, 2))->is_group_size);
        for (uint32_t axis = 0; is_size && axis < VKML_COUNT(names); axis++) {
            const vkml_spirv_id *size = vkml_spirv_get(module, vkml_word(it, 3 + axis));
            if (size->has_constant_id && size->constant_id == constant_id) {
                return names[axis];
            }
        }
        if (vkml_opcode(it) == SpvOpFunction) {
            break;
        }
    }
    return NULL;
}

static bool add_constant(vkml_reflector *r, const vkml_spirv_id *id, vkml_kernel *kernel)
{
    VKML_EACH(const vkml_constant, known, &kernel->constants) {
        if (known->id == id->constant_id) {
            return true;
        }
    }
    if (kernel->constants.count == MAX_PARAMETERS) {
        return vkml_fail(r->err, VKML_ERR_INPUT, (vkml_loc){.path = r->path},
                         "the module has more than %d specialization constants", MAX_PARAMETERS);
    }
    vkml_constant constant = {
        .name = *id->name ? vkml_reflect_name(r, id->name) : name_axis(r->module, id->constant_id),
        .id = id->constant_id,
        .type = vkml_reflect_scalar(r, vkml_spirv_dtype(vkml_spirv_get(r->module, id->type_id)))};
    if (!constant.name || !*constant.name) {
        constant.name = vkml_format(r->arena, r->err, "constant_%u", constant.id);
    }
    return constant.name && constant.type &&
           VKML_APPEND(r->arena, &kernel->constants, constant, r->err);
}

static int compare_constants(const void *first, const void *second)
{
    const vkml_constant *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

bool vkml_spirv_list_constants(vkml_arena *arena, const vkml_spirv_module *module,
                               vkml_kernel *kernel, vkml_error *err)
{
    vkml_reflector r = {.arena = arena, .module = module, .path = kernel->path, .err = err};
    for (int named = 1; named >= 0; named--) {
        VKML_EACH(const vkml_spirv_id, id, &module->ids) {
            if (id->has_constant_id && (*id->name != '\0') == named &&
                !add_constant(&r, id, kernel)) {
                return false;
            }
        }
    }
    if (kernel->constants.count) {
        qsort(kernel->constants.items, kernel->constants.count, sizeof(vkml_constant),
              compare_constants);
    }
    VKML_EACH(const vkml_constant, constant, &kernel->constants) {
        if (!VKML_APPEND(arena, &kernel->specializable, constant->name, err)) {
            return false;
        }
    }
    return true;
}

/* ---- Resources */

static const vkml_spirv_id *item_of(const vkml_spirv_module *module, const vkml_spirv_id *variable)
{
    uint64_t count = 0;
    return vkml_spirv_unarray(module, vkml_spirv_held(module, variable), &count);
}

static vkml_type *reflect_image(vkml_reflector *r, const vkml_spirv_id *image, bool has_sampler)
{
    static const struct {
        const char *name;
        vkml_image_kind kind;
    } shapes[] = {
        [SpvDim1D] = {"1D", VKML_IMAGE_1D},   [SpvDim2D] = {"2D", VKML_IMAGE_2D},
        [SpvDim3D] = {"3D", VKML_IMAGE_3D},   [SpvDimCube] = {"Cube", VKML_IMAGE_CUBE},
        [SpvDimRect] = {"2D", VKML_IMAGE_2D}, [SpvDimBuffer] = {"", VKML_IMAGE_1D},
    };
    vkml_instruction words = image->definition;
    uint32_t dim = vkml_word(words, IMAGE_DIM);
    if (image->opcode != SpvOpTypeImage || dim >= VKML_COUNT(shapes)) {
        return vkml_reflect_scalar(r, VKML_DTYPE_NONE);
    }
    vkml_type type = {.kind = dim == SpvDimBuffer ? VKML_TYPE_TEXEL_BUFFER : VKML_TYPE_TEXTURE,
                      .writable = vkml_word(words, IMAGE_SAMPLED) == IMAGE_IS_STORAGE,
                      .format = vkml_spirv_texel_format(vkml_word(words, IMAGE_FORMAT)),
                      .image_kind = shapes[dim].kind,
                      .arrayed = vkml_word(words, IMAGE_ARRAYED) != 0,
                      .multisampled = vkml_word(words, IMAGE_MULTISAMPLED) != 0,
                      .has_sampler = has_sampler && dim != SpvDimBuffer};
    const vkml_spirv_id *scalar = vkml_spirv_operand(r->module, image, 2);
    type.element =
        type.format.channels == 1
            ? vkml_reflect_type(r, scalar)
            : vkml_reflect_vector(r, scalar, type.format.channels ? type.format.channels : 4);
    if (!type.element) {
        return NULL;
    }
    const char *family = dim == SpvDimBuffer ? "Buffer" : has_sampler ? "Sampler" : "Texture";
    type.name = vkml_format(r->arena, r->err, "%s%s%s%s%s<%s>", type.writable ? "RW" : "", family,
                            shapes[dim].name, type.multisampled ? "MS" : "",
                            type.arrayed ? "Array" : "", type.element->name);
    return vkml_reflect_new(r, type);
}

static vkml_type *reflect_block(vkml_reflector *r, const vkml_spirv_id *id, bool is_push_block)
{
    vkml_type *contents = vkml_reflect_type(r, id);
    if (!contents) {
        return NULL;
    }
    contents->size_bytes = vkml_round_up(
        contents->size_bytes, is_push_block ? sizeof(uint32_t) : UNIFORM_ALIGNMENT_BYTES);
    const char *name = vkml_format(r->arena, r->err, "ConstantBuffer<%s>", contents->name);
    return vkml_reflect_new(
        r, (vkml_type){.kind = VKML_TYPE_BLOCK, .name = name, .element = contents});
}

static vkml_type *reflect_buffer(vkml_reflector *r, const vkml_spirv_id *id, bool is_read_only)
{
    bool all_read_only = true;
    VKML_EACH(const vkml_spirv_member, member, &id->members) {
        all_read_only &= member->is_read_only;
    }
    vkml_type *type = vkml_reflect_new(r, (vkml_type){.kind = VKML_TYPE_BUFFER,
                                                      .name = "",
                                                      .writable = !is_read_only && !all_read_only});
    if (!type || (!strstr(id->name, "ByteAddressBuffer") && !vkml_reflect_contents(r, type, id))) {
        return NULL;
    }
    const char *access = type->writable ? "RW" : "";
    type->name = type->element ? vkml_format(r->arena, r->err, "%sStructuredBuffer<%s>", access,
                                             type->element->name)
                               : vkml_format(r->arena, r->err, "%sByteAddressBuffer", access);
    return type->name ? type : NULL;
}

static bool is_storage_buffer(const vkml_spirv_module *module, const vkml_spirv_id *variable)
{
    return vkml_spirv_storage(variable) == SpvStorageClassStorageBuffer ||
           item_of(module, variable)->is_buffer_block;
}

static vkml_type *reflect_resource(vkml_reflector *r, const vkml_spirv_id *variable,
                                   const vkml_spirv_id *id)
{
    uint32_t storage = vkml_spirv_storage(variable);
    switch (id->opcode) {
    case SpvOpTypeStruct:
        return is_storage_buffer(r->module, variable)
                   ? reflect_buffer(r, id, variable->is_read_only)
                   : reflect_block(r, id, storage == SpvStorageClassPushConstant);
    case SpvOpTypeImage:
        return reflect_image(r, id, false);
    case SpvOpTypeSampledImage:
        return reflect_image(r, vkml_spirv_operand(r->module, id, 2), true);
    case SpvOpTypeSampler:
        return vkml_reflect_new(r, (vkml_type){.kind = VKML_TYPE_SAMPLER, .name = "SamplerState"});
    default:
        return vkml_reflect_scalar(r, VKML_DTYPE_NONE);
    }
}

/* ---- Parameters */

/* A binding or a block of push constants, and the variable that it is known by. */
typedef struct {
    const vkml_spirv_id *variable;
    const char *name; /* "" if the module has none for it */
    vkml_slot slot;
} parameter;

typedef VKML_LIST(parameter) parameter_list;

/* A GLSL block with no name of its own goes by that of its type. */
static const char *name_variable(const vkml_reflector *r, const vkml_spirv_id *variable)
{
    return vkml_reflect_name(r,
                             *variable->name ? variable->name : item_of(r->module, variable)->name);
}

/* Of the views of one buffer, the one with the shortest name stands for all. Variables of other
 * kinds share a binding only where no entry point uses both. */
static void merge_view(const vkml_spirv_module *module, parameter *known, const parameter *view)
{
    size_t known_length = strlen(known->name), length = strlen(view->name);
    bool is_better = length && (!known_length || length < known_length ||
                                (length == known_length && strcmp(view->name, known->name) < 0));
    bool are_views =
        is_storage_buffer(module, known->variable) && is_storage_buffer(module, view->variable);
    bool live = known->slot.live || view->slot.live;
    if (are_views || known->slot.live == view->slot.live ? is_better : view->slot.live) {
        *known = *view;
    }
    known->slot.live = live;
}

static bool add_variable(const vkml_reflector *r, const vkml_spirv_id *variable,
                         parameter_list *parameters)
{
    parameter added = {
        .variable = variable,
        .name = name_variable(r, variable),
        .slot = {.set = variable->set,
                 .binding = variable->binding,
                 .push_constants = vkml_spirv_storage(variable) == SpvStorageClassPushConstant,
                 .live = !variable->is_unused}};
    if (!added.name) {
        return false;
    }
    VKML_EACH(parameter, known, parameters) {
        if (!known->slot.push_constants && !added.slot.push_constants &&
            known->slot.set == added.slot.set && known->slot.binding == added.slot.binding) {
            merge_view(r->module, known, &added);
            return true;
        }
    }
    return parameters->count < MAX_PARAMETERS
               ? VKML_APPEND(r->arena, parameters, added, r->err)
               : vkml_fail(r->err, VKML_ERR_INPUT, (vkml_loc){.path = r->path},
                           "the module has more than %d bindings", MAX_PARAMETERS);
}

static const vkml_type *reflect_parameter(vkml_reflector *r, const parameter *p)
{
    const vkml_spirv_id *held = vkml_spirv_held(r->module, p->variable);
    uint64_t count = 0;
    const vkml_spirv_id *item = vkml_spirv_unarray(r->module, held, &count);
    vkml_type *type = reflect_resource(r, p->variable, item);
    if (!type) {
        return NULL;
    }
    type->slot = p->slot;
    if (p->slot.push_constants && p->slot.live && type->element) {
        r->push_bytes = (uint32_t)vkml_min(type->element->size_bytes, UINT32_MAX);
    }
    if (item == held) {
        return type;
    }
    const char *name = count ? vkml_format(r->arena, r->err, "%s[%" PRIu64 "]", type->name, count)
                             : vkml_format(r->arena, r->err, "%s[]", type->name);
    return vkml_reflect_new(
        r, (vkml_type){.kind = VKML_TYPE_ARRAY, .name = name, .element = type, .count = count});
}

static vkml_type *new_struct(vkml_reflector *r)
{
    return vkml_reflect_new(r, (vkml_type){.kind = VKML_TYPE_STRUCT, .name = "struct"});
}

/* Slang names a resource in a struct or a block by its path. Moves `*scope` to the struct that is
 * to hold it, and `*name` to the last part; or as far as it gets. */
static bool descend(vkml_reflector *r, vkml_type **scope, const char **name)
{
    const char *dot = strchr(*name, '.');
    for (int parts = 0; dot && dot > *name && dot[1] && parts < MAX_NAME_PARTS; parts++) {
        vkml_field added = {.name =
                                vkml_arena_copy(r->arena, *name, (size_t)(dot - *name), r->err)};
        const vkml_field *field = added.name ? vkml_reflect_find(*scope, added.name) : NULL;
        if (!field) {
            added.type = added.name ? new_struct(r) : NULL;
            if (!added.type || !VKML_APPEND(r->arena, &(*scope)->fields, added, r->err)) {
                return false;
            }
            field = &added;
        }
        const vkml_type *inner =
            field->type->kind == VKML_TYPE_BLOCK ? field->type->element : field->type;
        if (inner->kind != VKML_TYPE_STRUCT) {
            break;
        }
        *scope = (vkml_type *)inner;
        *name = dot + 1;
        dot = strchr(*name, '.');
    }
    return true;
}

static const char *name_place(const vkml_reflector *r, vkml_slot slot)
{
    return slot.push_constants ? "push_constants"
           : slot.set ? vkml_format(r->arena, r->err, "set_%u_binding_%u", slot.set, slot.binding)
                      : vkml_format(r->arena, r->err, "binding_%u", slot.binding);
}

static bool add_parameter(vkml_reflector *r, const parameter *p, vkml_kernel *kernel)
{
    vkml_field field = {.name = p->name, .type = reflect_parameter(r, p)};
    bool is_of_entry = vkml_starts_with(p->name, ENTRY_SCOPE);
    const vkml_type **block = is_of_entry ? &kernel->parameters : &kernel->globals;
    if (!field.type) {
        return false;
    }
    if ((strcmp(p->name, ENTRY_SCOPE) == 0 || strcmp(p->name, GLOBAL_SCOPE) == 0) &&
        field.type->kind == VKML_TYPE_BLOCK && field.type->element->kind == VKML_TYPE_STRUCT &&
        !(*block)->element->fields.count) {
        ((vkml_type *)field.type)->name = (*block)->name;
        *block = field.type;
        return true;
    }
    vkml_type *scope = (vkml_type *)(*block)->element;
    field.name += vkml_starts_with(p->name, ENTRY_SCOPE ".") ? strlen(ENTRY_SCOPE ".") : 0;
    if (!descend(r, &scope, &field.name)) {
        return false;
    }
    if (!*field.name || vkml_reflect_find(scope, field.name)) {
        field.name = name_place(r, p->slot);
    }
    return field.name && VKML_APPEND(r->arena, &scope->fields, field, r->err);
}

/* Slang's scopes come first, and then what may hold others; the rest are in the order of their
 * places. */
static int compare_parameters(const void *first, const void *second)
{
    uint64_t keys[2][3];
    for (int i = 0; i < 2; i++) {
        const parameter *p = i ? second : first;
        bool is_scope = strcmp(p->name, ENTRY_SCOPE) == 0 || strcmp(p->name, GLOBAL_SCOPE) == 0;
        keys[i][0] = is_scope ? 0 : 1;
        for (const char *c = p->name; *c; c++) {
            keys[i][0] += *c == '.';
        }
        keys[i][1] = p->slot.push_constants ? 0 : p->slot.set + UINT64_C(1);
        keys[i][2] = p->slot.binding;
    }
    for (int k = 0; k < 3; k++) {
        if (keys[0][k] != keys[1][k]) {
            return keys[0][k] < keys[1][k] ? -1 : 1;
        }
    }
    return 0;
}

/* What only another entry point of Slang's has must not take a place or a name from this one. */
static bool is_parameter(const vkml_spirv_id *id)
{
    return id->opcode == SpvOpVariable &&
           (id->has_binding || vkml_spirv_storage(id) == SpvStorageClassPushConstant) &&
           !(id->is_unused && vkml_starts_with(id->name, ENTRY_SCOPE));
}

const vkml_type *vkml_empty_scope(vkml_arena *arena, vkml_error *err)
{
    vkml_reflector r = {.arena = arena, .err = err};
    const vkml_type *contents = new_struct(&r);
    return contents ? vkml_reflect_new(&r, (vkml_type){.kind = VKML_TYPE_BLOCK,
                                                       .name = "uniforms",
                                                       .element = contents})
                    : NULL;
}

bool vkml_spirv_reflect(vkml_arena *arena, const vkml_spirv_module *module, vkml_kernel *kernel,
                        vkml_error *err)
{
    vkml_reflector r = {.arena = arena, .module = module, .path = kernel->path, .err = err};
    parameter_list parameters = {0};
    kernel->bindless_set = UINT32_MAX;
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (is_parameter(id) && strcmp(id->name, BINDLESS_HEAP) == 0) {
            kernel->bindless_set = id->set;
        } else if (is_parameter(id) && !add_variable(&r, id, &parameters)) {
            return false;
        }
    }
    if (parameters.count) {
        qsort(parameters.items, parameters.count, sizeof *parameters.items, compare_parameters);
    }
    VKML_EACH(const parameter, p, &parameters) {
        if (!add_parameter(&r, p, kernel)) {
            return false;
        }
    }
    kernel->push_bytes = r.push_bytes;
    return true;
}
