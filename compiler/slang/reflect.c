#include "compiler/slang/reflect.h"

#include <string.h>

typedef struct {
    sl_type *key;
    vkml_type *type;
} known_pointer;

typedef struct {
    vkml_session *session;
    const sl_api *api;
    sl_program *program;
    vkml_resources *resources;
    VKML_LIST(known_pointer) pointers; /* shared, which ends the recursion of linked types */
    vkml_error *err;
} reflector;

/* A type in its place. Slang states each offset from the enclosing variable, so these are sums. */
typedef struct {
    sl_layout *layout;
    sl_type *declared; /* the layout has lost enums, atomics and handles; NULL if unknown */
    const char *name;  /* its path, as the SPIR-V has it; NULL for the scope of the globals */
    uint32_t set, binding;
    uint32_t block_set; /* that a parameter block here would take */
    unsigned depth;
    bool is_entry_scope;
} place;

static vkml_type *reflect_type(reflector *r, place at);

static uint64_t size_in(const reflector *r, sl_layout *layout, unsigned unit)
{
    size_t size = r->api->layout_size(layout, unit);
    return size >= SL_NO_SIZE ? 0 : size;
}

static uint64_t stride_of(const reflector *r, sl_layout *layout)
{
    size_t stride = r->api->layout_stride(layout, SL_UNIT_BYTES);
    return stride >= SL_NO_SIZE ? 0 : stride;
}

/* Where registers are shifted, a resource counts in the unit of its register's class. */
static unsigned binding_unit(const reflector *r, sl_layout *layout)
{
    static const unsigned units[] = {SL_UNIT_BINDING, SL_UNIT_B_REGISTER, SL_UNIT_T_REGISTER,
                                     SL_UNIT_U_REGISTER, SL_UNIT_S_REGISTER};
    for (size_t i = 0; i < VKML_COUNT(units); i++) {
        if (r->api->layout_size(layout, units[i])) {
            return units[i];
        }
    }
    return SL_UNIT_BINDING;
}

static place enter_variable(const reflector *r, place at, sl_var_layout *variable)
{
    at.layout = r->api->placed_layout(variable);
    unsigned unit = binding_unit(r, at.layout);
    at.set += (uint32_t)r->api->placed_set(variable, unit);
    at.binding += (uint32_t)r->api->placed_offset(variable, unit);
    at.block_set += (uint32_t)r->api->placed_offset(variable, SL_UNIT_SET);
    return at;
}

static bool reflect_element(reflector *r, vkml_type *type, place at, sl_layout *layout,
                            sl_type *declared)
{
    at.layout = layout;
    at.declared = declared;
    type->element = reflect_type(r, at);
    return type->element != NULL;
}

static bool add_resource(reflector *r, vkml_type *type, vkml_slot *slot, place at)
{
    slot->set = at.set;
    slot->binding = at.binding;
    return VKML_APPEND(r->session->arena, r->resources, ((vkml_resource){at.name, type, slot}),
                       r->err);
}

static vkml_type *new_type(reflector *r, vkml_type value)
{
    return value.name ? vkml_arena_copy(r->session->arena, &value, sizeof value, r->err) : NULL;
}

/* A scalar of the type that `type` is or holds. */
static vkml_type *new_scalar(reflector *r, sl_type *type)
{
    vkml_type scalar = {.kind = VKML_TYPE_SCALAR};
    if (!vkml_slang_type_scalar(r->session, type, &scalar, r->err)) {
        return NULL;
    }
    if (scalar.dtype == VKML_DTYPE_NONE) {
        return new_type(r, (vkml_type){.kind = VKML_TYPE_OPAQUE,
                                       .name = vkml_slang_type_name(r->session, type, r->err)});
    }
    scalar.name = vkml_dtype_about(scalar.dtype)->slang_name;
    scalar.size_bytes = scalar.dtype == VKML_BOOL ? 4 : vkml_dtype_size(scalar.dtype);
    return new_type(r, scalar);
}

/* Its items are `stride_bytes` apart, or dense for 0. */
static vkml_type *new_vector(reflector *r, sl_type *holder, uint64_t count, uint64_t stride_bytes)
{
    const vkml_type *scalar = new_scalar(r, holder);
    if (!scalar) {
        return NULL;
    }
    stride_bytes = stride_bytes ? stride_bytes : scalar->size_bytes;
    return new_type(r, (vkml_type){.kind = VKML_TYPE_VECTOR,
                                   .name = vkml_format(r->session->arena, r->err, "%s%u",
                                                       scalar->name, (unsigned)count),
                                   .size_bytes = (count - 1) * stride_bytes + scalar->size_bytes,
                                   .element = scalar,
                                   .count = count,
                                   .stride_bytes = stride_bytes});
}

/* What a texture holds has a type but no layout. */
static vkml_type *new_texel(reflector *r, sl_type *type)
{
    return r->api->type_kind(type) == SL_TYPE_VECTOR
               ? new_vector(r, type, r->api->type_count(type, r->program), 0)
               : new_scalar(r, type);
}

static bool reflect_scalar(reflector *r, vkml_type *type, place at)
{
    sl_type *declared = at.declared;
    if (vkml_slang_type_is(r->session, declared, "Atomic")) {
        declared = vkml_slang_type_argument(r->session, declared);
    }
    bool is_enum = declared && r->api->type_kind(declared) == SL_TYPE_ENUM;
    const vkml_type *scalar = new_scalar(r, is_enum ? declared : r->api->layout_type(at.layout));
    if (!scalar) {
        return false;
    }
    type->kind = scalar->kind;
    type->dtype = scalar->dtype;
    type->enumerators = scalar->enumerators;
    type->name = is_enum ? vkml_slang_type_name(r->session, declared, r->err) : type->name;
    return type->name != NULL;
}

static bool reflect_vector(reflector *r, vkml_type *type, sl_type *own)
{
    uint64_t count = r->api->type_count(own, r->program);
    vkml_type *vector = new_vector(r, own, count, 0);
    if (vector) {
        vector->name = type->name;
        *type = *vector;
    }
    return vector != NULL;
}

static bool reflect_matrix(reflector *r, vkml_type *type, place at, sl_type *own)
{
    uint64_t rows = vkml_max(r->api->type_rows(own), 1);
    uint64_t columns = vkml_max(r->api->type_columns(own), 1);
    bool by_columns = r->api->layout_matrix_mode(at.layout) == SL_COLUMN_MAJOR;
    uint64_t major_stride_bytes = stride_of(r, at.layout) / (by_columns ? columns : rows);
    type->kind = VKML_TYPE_MATRIX;
    type->count = rows;
    type->element = new_vector(r, own, columns, by_columns ? major_stride_bytes : 0);
    if (!type->element) {
        return false;
    }
    type->stride_bytes = by_columns ? type->element->element->size_bytes : major_stride_bytes;
    return true;
}

static bool reflect_array(reflector *r, vkml_type *type, place at, sl_type *own)
{
    size_t count = r->api->type_count(own, r->program);
    type->kind = VKML_TYPE_ARRAY;
    type->count = count >= SL_NO_SIZE ? 0 : count;
    type->stride_bytes = r->api->layout_element_stride(at.layout, SL_UNIT_BYTES);
    return reflect_element(r, type, at, r->api->layout_element(at.layout),
                           r->api->type_element(own));
}

/* Leaves out system values and specialization constants. The former take no room of any kind, so
 * among an entry point's parameters they look like empty structs. */
static bool takes_argument(const reflector *r, place at, sl_layout *layout)
{
    static const unsigned foreign_units[] = {SL_UNIT_INPUT, SL_UNIT_OUTPUT, SL_UNIT_CONSTANT_ID};
    unsigned own_units = layout ? r->api->layout_unit_count(layout) : 0;
    if (own_units == 0) {
        return layout && !at.is_entry_scope && r->api->layout_kind(layout) != SL_TYPE_VECTOR &&
               r->api->layout_kind(layout) != SL_TYPE_SCALAR;
    }
    for (size_t i = 0; i < VKML_COUNT(foreign_units); i++) {
        own_units -= r->api->layout_size(layout, foreign_units[i]) != 0;
    }
    return own_units > 0;
}

static bool has_namesake(const reflector *r, sl_layout *parent, unsigned index, const char *name)
{
    for (unsigned i = 0; i < r->api->layout_field_count(parent); i++) {
        sl_var *other = r->api->placed_var(r->api->layout_field(parent, i));
        const char *other_name = other && i != index ? r->api->var_name(other) : NULL;
        if (other_name && strcmp(other_name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Globals of several namespaces and modules may have one name, and must not get one argument.
 * Slang's runner knows them by that name alone. */
static const char *name_global(const reflector *r, const vkml_type *scope, place at, unsigned index,
                               const char *name)
{
    if (r->session->request->as_slang_test || !has_namesake(r, at.layout, index, name)) {
        return name;
    }
    name = vkml_qualify_global(r->session,
                               r->api->placed_var(r->api->layout_field(at.layout, index)), r->err);
    VKML_EACH(const vkml_field, field, &scope->fields) {
        if (name && strcmp(field->name, name) == 0) {
            vkml_error_set(r->err, VKML_ERR_INPUT, vkml_session_loc(r->session),
                           "two global parameters are called '%s'; rename one", name);
            return NULL;
        }
    }
    return name;
}

static bool reflect_field(reflector *r, vkml_type *type, place at, unsigned index)
{
    vkml_arena *arena = r->session->arena;
    sl_var_layout *placed = r->api->layout_field(at.layout, index);
    if (!takes_argument(r, at, r->api->placed_layout(placed))) {
        return true;
    }
    /* The items of a tuple have no variables. */
    sl_var *variable = r->api->placed_var(placed);
    const char *name = variable ? r->api->var_name(variable) : NULL;
    name = name ? name : vkml_format(arena, r->err, "_%u", index);
    place inner = enter_variable(r, at, placed);
    inner.declared = variable ? r->api->var_type(variable) : NULL;
    inner.is_entry_scope = false;
    inner.name = name && at.name ? vkml_format(arena, r->err, "%s.%s", at.name, name) : name;
    name = name && variable && !at.name ? name_global(r, type, at, index, name) : name;
    vkml_field field = {.name = name,
                        .type = name && inner.name ? reflect_type(r, inner) : NULL,
                        .offset_bytes = r->api->placed_offset(placed, SL_UNIT_BYTES)};
    /* A struct that ends in an unbounded array has no size of its own. */
    if (field.type && field.type->size_bytes) {
        type->size_bytes = vkml_max(type->size_bytes, field.offset_bytes + field.type->size_bytes);
    }
    return field.type && VKML_APPEND(arena, &type->fields, field, r->err);
}

static bool reflect_struct(reflector *r, vkml_type *type, place at)
{
    type->kind = VKML_TYPE_STRUCT;
    for (unsigned i = 0; i < r->api->layout_field_count(at.layout); i++) {
        if (!reflect_field(r, type, at, i)) {
            return false;
        }
    }
    return true;
}

static bool reflect_pointer(reflector *r, vkml_type *type, place at, sl_type *own)
{
    type->kind = VKML_TYPE_POINTER;
    if (!VKML_APPEND(r->session->arena, &r->pointers, ((known_pointer){own, type}), r->err)) {
        return false;
    }
    sl_layout *target = r->api->layout_element(at.layout);
    sl_type *declared = vkml_slang_type_argument(r->session, own);
    if (!target || vkml_slang_type_is(r->session, declared, "void")) {
        return true;
    }
    type->stride_bytes = stride_of(r, target);
    return reflect_element(r, type, at, target, declared);
}

static bool reflect_handle(reflector *r, vkml_type *type, place at)
{
    sl_type *target = vkml_slang_type_argument(r->session, at.declared);
    sl_layout *layout = target ? r->api->program_lay_out(r->program, target, 0) : NULL;
    type->kind = VKML_TYPE_HANDLE;
    type->name = vkml_slang_type_name(r->session, at.declared, r->err);
    /* What it leads to is in the heap, and has no slot. */
    size_t resource_count = r->resources->count;
    bool reflected = type->name && (!layout || reflect_element(r, type, at, layout, target));
    r->resources->count = resource_count;
    return reflected;
}

/* `contents_name` is what the SPIR-V's names of the resources inside it start with. */
static bool reflect_block(reflector *r, vkml_type *type, place at, const char *contents_name)
{
    sl_var_layout *container = r->api->layout_container(at.layout);
    sl_layout *container_layout = r->api->placed_layout(container);
    sl_type *own = r->api->layout_type(at.layout);
    if (size_in(r, container_layout, SL_UNIT_SET)) {
        at.set = at.block_set;
        at.binding = 0;
    }
    type->kind = VKML_TYPE_BLOCK;
    type->size_bytes = 0;
    type->slot.push_constants = size_in(r, container_layout, SL_UNIT_PUSH_BLOCK) != 0;
    place contents = enter_variable(r, at, r->api->layout_contents(at.layout));
    contents.name = contents_name;
    if (!reflect_element(r, type, contents, contents.layout, r->api->type_element(own))) {
        return false;
    }
    /* Without data it has no binding, and must not take that of its first resource. */
    return r->api->layout_size(contents.layout, SL_UNIT_BYTES) == 0 ||
           add_resource(r, type, &type->slot, enter_variable(r, at, container));
}

static bool reflect_buffer(reflector *r, vkml_type *type, place at, sl_type *own)
{
    sl_layout *element = r->api->layout_element(at.layout);
    sl_var_layout *counter = r->api->layout_counter(at.layout);
    type->kind = VKML_TYPE_BUFFER;
    type->stride_bytes = stride_of(r, element);
    if (!reflect_element(r, type, at, element, r->api->type_result(own))) {
        return false;
    }
    place counter_at = counter ? enter_variable(r, at, counter) : at;
    counter_at.name = "";
    return !counter || add_resource(r, type, &type->counter, counter_at);
}

static bool reflect_texture(reflector *r, vkml_type *type, sl_type *own)
{
    static const vkml_image_kind kinds[] = {[SL_SHAPE_1D] = VKML_IMAGE_1D,
                                            [SL_SHAPE_2D] = VKML_IMAGE_2D,
                                            [SL_SHAPE_3D] = VKML_IMAGE_3D,
                                            [SL_SHAPE_CUBE] = VKML_IMAGE_CUBE,
                                            [SL_SHAPE_TEXEL_BUFFER] = VKML_IMAGE_1D};
    unsigned shape = r->api->type_shape(own);
    bool is_buffer = (shape & SL_SHAPE_MASK) == SL_SHAPE_TEXEL_BUFFER;
    type->kind = is_buffer ? VKML_TYPE_TEXEL_BUFFER : VKML_TYPE_TEXTURE;
    type->image_kind = kinds[shape & SL_SHAPE_MASK];
    type->arrayed = (shape & SL_SHAPE_ARRAYED) != 0;
    type->multisampled = (shape & SL_SHAPE_MULTISAMPLED) != 0;
    type->has_sampler = (shape & SL_SHAPE_COMBINED) != 0;
    type->element = new_texel(r, r->api->type_result(own));
    return type->element != NULL;
}

static bool reflect_resource(reflector *r, vkml_type *type, place at, sl_type *own)
{
    unsigned shape = r->api->type_shape(own) & SL_SHAPE_MASK;
    type->writable = r->api->type_access(own) > SL_ACCESS_READ;
    type->kind = shape == SL_SHAPE_BYTE_BUFFER ? VKML_TYPE_BUFFER : VKML_TYPE_OPAQUE;
    if (!add_resource(r, type, &type->slot, at)) {
        return false;
    }
    if (shape == SL_SHAPE_STRUCTURED_BUFFER) {
        return reflect_buffer(r, type, at, own);
    }
    return shape < SL_SHAPE_1D || shape > SL_SHAPE_TEXEL_BUFFER || reflect_texture(r, type, own);
}

static bool reflect_other(reflector *r, vkml_type *type, place at, unsigned kind)
{
    if (kind == SL_TYPE_SAMPLER) {
        type->kind = VKML_TYPE_SAMPLER;
    } else if (kind == SL_TYPE_STORAGE_BLOCK ||
               vkml_slang_type_is(r->session, at.declared, "atomic_uint")) {
        type->kind = VKML_TYPE_BUFFER;
        type->writable = true;
    } else {
        type->kind = VKML_TYPE_OPAQUE;
    }
    if (!r->api->layout_size(at.layout, binding_unit(r, at.layout))) {
        return true;
    }
    type->size_bytes = 0;
    return add_resource(r, type, &type->slot, at);
}

static bool fill_type(reflector *r, vkml_type *type, place at, sl_type *own)
{
    if (vkml_slang_type_is(r->session, at.declared, "DescriptorHandle")) {
        return reflect_handle(r, type, at);
    }
    unsigned kind =
        vkml_slang_narrow_float(r->api, own) ? SL_TYPE_SCALAR : r->api->layout_kind(at.layout);
    switch (kind) {
    case SL_TYPE_SCALAR:
        return reflect_scalar(r, type, at);
    case SL_TYPE_VECTOR:
        return reflect_vector(r, type, own);
    case SL_TYPE_MATRIX:
        return reflect_matrix(r, type, at, own);
    case SL_TYPE_ARRAY:
        return reflect_array(r, type, at, own);
    case SL_TYPE_STRUCT:
        /* A struct that takes a binding and has no field to show for it is built in. */
        return r->api->layout_field_count(at.layout) == 0 && size_in(r, at.layout, SL_UNIT_BINDING)
                   ? reflect_other(r, type, at, kind)
                   : reflect_struct(r, type, at);
    case SL_TYPE_POINTER:
        return reflect_pointer(r, type, at, own);
    case SL_TYPE_INTERFACE:
    case SL_TYPE_SPECIALIZED:
        type->kind = VKML_TYPE_INTERFACE;
        return true;
    case SL_TYPE_CONSTANT_BUFFER:
    case SL_TYPE_PARAMETER_BLOCK:
        return reflect_block(r, type, at, at.name);
    case SL_TYPE_RESOURCE:
        return reflect_resource(r, type, at, own);
    default:
        return reflect_other(r, type, at, kind);
    }
}

static vkml_type *reflect_type(reflector *r, place at)
{
    if (++at.depth > VKML_MAX_TYPE_DEPTH) {
        vkml_error_set(r->err, VKML_ERR_INPUT, vkml_session_loc(r->session),
                       "the kernel's parameters nest more than %d types deep", VKML_MAX_TYPE_DEPTH);
        return NULL;
    }
    sl_type *own = r->api->layout_type(at.layout);
    VKML_EACH(const known_pointer, known, &r->pointers) {
        if (known->key == own) {
            return known->type;
        }
    }
    vkml_type *type = new_type(r, (vkml_type){.name = vkml_slang_type_name(r->session, own, r->err),
                                              .size_bytes = size_in(r, at.layout, SL_UNIT_BYTES)});
    return type && fill_type(r, type, at, own) ? type : NULL;
}

/* Slang wraps a scope in a block only if it has ordinary data; a kernel's always are. */
static const vkml_type *reflect_scope(reflector *r, sl_var_layout *scope, bool is_entry_scope)
{
    place at = enter_variable(r, (place){.is_entry_scope = is_entry_scope}, scope);
    const char *name = is_entry_scope ? "entryPointParams" : "globalParams";
    const char *contents_name = is_entry_scope ? name : NULL;
    vkml_type *block = new_type(r, (vkml_type){.kind = VKML_TYPE_BLOCK, .name = "uniforms"});
    if (!block) {
        return NULL;
    }
    bool is_bare = r->api->layout_kind(at.layout) == SL_TYPE_STRUCT;
    at.name = is_bare ? contents_name : name;
    bool reflected = is_bare ? reflect_element(r, block, at, at.layout, NULL)
                             : reflect_block(r, block, at, contents_name);
    return reflected ? block : NULL;
}

static bool reflect_named_type(reflector *r, const vkml_conformance *asked, vkml_named_type *named)
{
    vkml_session *session = r->session;
    sl_type *type = vkml_session_find_type(session, asked->type, r->err);
    if (!type) {
        return false;
    }
    place at = {.layout = r->api->program_lay_out(r->program, type, 0), .declared = type};
    *named = (vkml_named_type){.name = asked->type, .type = reflect_type(r, at)};
    if (!named->type || !asked->interface) {
        return named->type != NULL;
    }
    sl_type *interface = vkml_session_find_type(session, asked->interface, r->err);
    return interface && (session->handle->methods->witness_id(session->handle, type, interface,
                                                              &named->witness_id) >= 0 ||
                         vkml_fail(r->err, VKML_ERR_INPUT, vkml_session_loc(session),
                                   "'%s' does not implement '%s'", asked->type, asked->interface));
}

bool vkml_reflect(vkml_session *session, sl_program *program, vkml_kernel *kernel,
                  vkml_resources *resources, vkml_error *err)
{
    const sl_api *api = session->api;
    reflector r = {
        .session = session, .api = api, .program = program, .resources = resources, .err = err};
    sl_entry_layout *entry = api->program_entry(program, 0);
    uint64_t wave_size = 0;
    api->entry_wave_size(entry, &wave_size);
    kernel->subgroup_size = (uint32_t)wave_size;
    kernel->bindless_set = (uint32_t)api->program_bindless_set(program);
    kernel->globals = reflect_scope(&r, api->program_globals(program), false);
    kernel->parameters =
        kernel->globals ? reflect_scope(&r, api->entry_parameters(entry), true) : NULL;
    if (!kernel->parameters) {
        return false;
    }
    /* A type that is only asked about is bound nowhere. */
    vkml_resources unbound = {0};
    r.resources = &unbound;
    VKML_EACH(const vkml_conformance, asked, &session->request->types) {
        vkml_named_type *named = VKML_PUSH(session->arena, &kernel->types, err);
        if (!named || !reflect_named_type(&r, asked, named)) {
            return false;
        }
    }
    return true;
}
