/* Each pass_ function both writes and reads its type, so the two cannot drift apart. Writing stores
 * nothing through the pointers that it is given.
 *
 * What pass_stored reaches is part of the format of bundles. To change it, give that a new version,
 * and go on reading the old. */
#include "compiler/codec.h"

#include <assert.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
              "numbers are stored as they lie in memory");
static_assert(VKML_TYPE_BLOCK == 8 && VKML_TYPE_OPAQUE == 13 && VKML_BOOL == 15 &&
                  VKML_IMAGE_CUBE == 3,
              "these enums are stored, so a new case goes at the end");

typedef struct {
    vkml_text *output; /* NULL when reading */
    const unsigned char *input;
    size_t left_bytes;
    vkml_arena *arena;
    vkml_error *err;
    bool failed;                           /* from then on, everything reads as zero */
    VKML_LIST(const vkml_type *) pointers; /* so far; only these can be met a second time */
    vkml_types types;                      /* so far, for a draft's resources to refer to */
} codec;

static void require(codec *c, bool condition)
{
    if (!condition && !c->failed && !c->output) {
        c->failed = true;
        vkml_error_set(c->err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the entry is damaged");
    }
}

/* Only for data that is valid whatever its bits. */
static void pass_bytes(codec *c, void *bytes, size_t size_bytes)
{
    if (c->output) {
        vkml_text_append(c->output, bytes, size_bytes);
        return;
    }
    require(c, size_bytes <= c->left_bytes);
    if (!c->failed && size_bytes) {
        memcpy(bytes, c->input, size_bytes);
        c->input += size_bytes;
        c->left_bytes -= size_bytes;
    }
}

#define PASS(c, member) pass_bytes(c, &(member), sizeof(member))

/* An enum or a bool of at most `max`. */
static void pass_small(codec *c, void *value, size_t size_bytes, uint8_t max)
{
    uint8_t low = *(const uint8_t *)value;
    PASS(c, low);
    require(c, low <= max);
    if (!c->output && !c->failed) {
        memset(value, 0, size_bytes);
        *(uint8_t *)value = low;
    }
}

#define PASS_SMALL(c, member, max) pass_small(c, &(member), sizeof(member), max)

/* Passes a count, and when reading makes room for the items. Returns how many there are to pass:
 * each takes at least `least_bytes`, which bounds the memory that damage can ask for. */
static size_t pass_items(codec *c, void *items_address, size_t *count, size_t item_bytes,
                         size_t least_bytes)
{
    size_t passed = *count;
    PASS(c, passed);
    require(c, passed <= c->left_bytes / least_bytes);
    if (c->output || c->failed) {
        return c->output ? passed : 0;
    }
    void *items = vkml_arena_alloc(c->arena, passed + 1, item_bytes, c->err);
    c->failed = !items;
    *count = items ? passed : 0;
    memcpy(items_address, &items, sizeof items);
    return *count;
}

/* Visits each item of `*list`, having passed its length. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define PASS_EACH(c, type, item, list)                                                             \
    pass_items(c, &(list)->items, &(list)->count, sizeof(type), sizeof(uint32_t));                 \
    for (type *item = (type *)(list)->items;                                                       \
         item && !(c)->failed && item < (list)->items + (list)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void pass_string(codec *c, const char **string)
{
    size_t length = c->output ? strlen(*string) : 0;
    length = pass_items(c, (void *)string, &length, 1, 1);
    pass_bytes(c, (char *)*string, length);
}

static void pass_strings(codec *c, vkml_strings *strings)
{
    PASS_EACH(c, const char *, string, strings) {
        pass_string(c, string);
    }
}

/* Passes whether there is an object, and when reading makes room for it. */
static void *pass_optional(codec *c, const void *address, size_t size_bytes)
{
    void *object = NULL;
    memcpy(&object, address, sizeof object);
    bool present = object != NULL;
    PASS_SMALL(c, present, true);
    if (!c->output && !c->failed && present) {
        object = vkml_arena_alloc(c->arena, 1, size_bytes, c->err);
        c->failed = !object;
        memcpy((void *)address, &object, sizeof object);
    }
    return c->failed ? NULL : object;
}

static void pass_number(codec *c, vkml_number *number)
{
    PASS(c, number->real);
    PASS(c, number->magnitude);
    PASS_SMALL(c, number->exact, true);
}

static void pass_slot(codec *c, vkml_slot *slot)
{
    PASS(c, slot->set);
    PASS(c, slot->binding);
    PASS_SMALL(c, slot->push_constants, true);
    PASS_SMALL(c, slot->live, true);
}

static void pass_binding(codec *c, vkml_type *type)
{
    pass_slot(c, &type->slot);
    pass_slot(c, &type->counter);
    PASS_SMALL(c, type->writable, true);
    PASS_SMALL(c, type->format.dtype, VKML_DTYPE_COUNT - 1);
    PASS_SMALL(c, type->format.channels, 4);
    PASS_SMALL(c, type->format.normalized, true);
    PASS_SMALL(c, type->format.depth, true);
    PASS_SMALL(c, type->image_kind, VKML_IMAGE_CUBE);
    PASS_SMALL(c, type->arrayed, true);
    PASS_SMALL(c, type->multisampled, true);
    PASS_SMALL(c, type->has_sampler, true);
}

static bool is_whole(const vkml_type *type)
{
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        return type->dtype != VKML_DTYPE_NONE;
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
    case VKML_TYPE_BLOCK:
        return type->element != NULL;
    default:
        return true;
    }
}

/* Passes which earlier pointer the type is, from 1, or 0; and returns whether it is one. */
static bool pass_repeat(codec *c, const vkml_type **address)
{
    uint32_t number = 0;
    for (size_t i = 0; c->output && i < c->pointers.count; i++) {
        number = c->pointers.items[i] == *address ? (uint32_t)i + 1 : number;
    }
    PASS(c, number);
    require(c, number <= c->pointers.count);
    if (!c->output && !c->failed && number) {
        *address = c->pointers.items[number - 1];
    }
    return number != 0;
}

static void pass_type(codec *c, const vkml_type **address, unsigned depth)
{
    /* A matrix adds two levels that reflection does not count, and a scope one. */
    require(c, depth <= VKML_MAX_TYPE_DEPTH + 3);
    vkml_type *type = pass_repeat(c, address) ? NULL : pass_optional(c, address, sizeof *type);
    if (!type) {
        return;
    }
    PASS_SMALL(c, type->kind, VKML_TYPE_OPAQUE);
    if (type->kind == VKML_TYPE_POINTER && !VKML_APPEND(c->arena, &c->pointers, type, c->err)) {
        c->failed = true;
    }
    if (!VKML_APPEND(c->arena, &c->types, type, c->err)) {
        c->failed = true;
    }
    pass_string(c, &type->name);
    PASS(c, type->size_bytes);
    PASS_SMALL(c, type->dtype, VKML_DTYPE_COUNT - 1);
    PASS(c, type->count);
    PASS(c, type->stride_bytes);
    pass_binding(c, type);
    pass_type(c, &type->element, depth + 1);
    pass_type(c, &type->members, depth + 1);
    PASS_EACH(c, vkml_field, field, &type->fields) {
        pass_string(c, &field->name);
        PASS(c, field->offset_bytes);
        pass_type(c, &field->type, depth + 1);
        require(c, field->type != NULL);
    }
    PASS_EACH(c, vkml_enumerator, enumerator, &type->enumerators) {
        pass_string(c, &enumerator->name);
        pass_number(c, &enumerator->value);
    }
    require(c, is_whole(type));
}

static void pass_scope(codec *c, const vkml_type **scope)
{
    pass_type(c, scope, 0);
    require(c, !c->failed && *scope && (*scope)->kind == VKML_TYPE_BLOCK &&
                   (*scope)->element->kind == VKML_TYPE_STRUCT);
}

static void pass_needs(codec *c, vkml_kernel *kernel)
{
    PASS(c, kernel->group_size);
    PASS(c, kernel->subgroup_size);
    PASS(c, kernel->push_bytes);
    PASS(c, kernel->shared_bytes);
    PASS_EACH(c, vkml_descriptor, descriptor, &kernel->descriptors) {
        PASS(c, descriptor->set);
        PASS(c, descriptor->binding);
        PASS(c, descriptor->count);
        PASS_SMALL(c, descriptor->kind, VKML_DESCRIPTOR_ACCELERATION_STRUCTURE);
        PASS_SMALL(c, descriptor->writes, true);
        PASS_SMALL(c, descriptor->reads, true);
        PASS(c, descriptor->image_uses);
    }
    PASS_EACH(c, uint32_t, capability, &kernel->capabilities) {
        PASS(c, *capability);
    }
    pass_strings(c, &kernel->extensions);
    pass_strings(c, &kernel->features);
    PASS_EACH(c, vkml_coopmat, coopmat, &kernel->coopmats) {
        PASS(c, coopmat->m);
        PASS(c, coopmat->n);
        PASS(c, coopmat->k);
        PASS_SMALL(c, coopmat->input, VKML_DTYPE_COUNT - 1);
        PASS_SMALL(c, coopmat->sum, VKML_DTYPE_COUNT - 1);
        PASS_SMALL(c, coopmat->workgroup_scope, true);
        PASS_SMALL(c, coopmat->b, VKML_DTYPE_COUNT - 1);
        PASS_SMALL(c, coopmat->c, VKML_DTYPE_COUNT - 1);
        PASS_SMALL(c, coopmat->saturates, true);
    }
    PASS_EACH(c, vkml_coopmat_type, type, &kernel->coopmat_types) {
        PASS(c, type->rows);
        PASS(c, type->columns);
        PASS_SMALL(c, type->dtype, VKML_DTYPE_COUNT - 1);
        PASS_SMALL(c, type->use, VKML_MATRIX_ACCUMULATOR);
        PASS_SMALL(c, type->workgroup_scope, true);
    }
    PASS_SMALL(c, kernel->uses_pointers, true);
    PASS_SMALL(c, kernel->prints, true);
}

static void pass_constants(codec *c, vkml_kernel *kernel)
{
    PASS_SMALL(c, kernel->has_empty_array, true);
    PASS_EACH(c, vkml_constant, constant, &kernel->constants) {
        pass_string(c, &constant->name);
        PASS(c, constant->id);
        pass_type(c, &constant->type, 0);
        require(c, constant->type != NULL);
        PASS_SMALL(c, constant->live, true);
        pass_number(c, &constant->value);
    }
}

static void pass_pointers(codec *c, vkml_kernel *kernel)
{
    PASS_EACH(c, vkml_pointer, pointer, &kernel->pointers) {
        pass_slot(c, &pointer->block);
        PASS(c, pointer->offset_bytes);
        PASS_SMALL(c, pointer->reads, true);
        PASS_SMALL(c, pointer->writes, true);
    }
    PASS_SMALL(c, kernel->pointers_are_traced, true);
}

/* The arguments must be the kernel's parameters, and those that are mapped be in its map. */
static void pass_function(codec *c, vkml_kernel *kernel)
{
    size_t mapped = 0;
    PASS_SMALL(c, kernel->is_function, true);
    PASS_EACH(c, vkml_function_argument, argument, &kernel->arguments) {
        pass_string(c, &argument->name);
        PASS(c, argument->parameter);
        PASS_SMALL(c, argument->is_differential, true);
        PASS_SMALL(c, argument->in, true);
        PASS_SMALL(c, argument->out, true);
        PASS_SMALL(c, argument->is_mapped, true);
        mapped += argument->is_mapped;
    }
    require(c, kernel->is_function || !kernel->arguments.count);
    if (kernel->is_function && !c->failed) {
        const vkml_type *parameters = kernel->parameters->element;
        const vkml_type *map = parameters->fields.count == 1 + kernel->arguments.count
                                   ? parameters->fields.items->type->element
                                   : NULL;
        require(c, map && map->fields.count == 1 + mapped);
    }
}

static void pass_code(codec *c, vkml_kernel *kernel)
{
    pass_string(c, &kernel->entry);
    size_t words = pass_items(c, (void *)&kernel->spirv, &kernel->spirv_words,
                              sizeof *kernel->spirv, sizeof *kernel->spirv);
    pass_bytes(c, (void *)kernel->spirv, words * sizeof *kernel->spirv);
}

static void pass_reflection(codec *c, vkml_kernel *kernel)
{
    pass_scope(c, &kernel->globals);
    pass_scope(c, &kernel->parameters);
    PASS_EACH(c, vkml_named_type, named, &kernel->types) {
        pass_string(c, &named->name);
        PASS(c, named->witness_id);
        pass_type(c, &named->type, 0);
        require(c, named->type != NULL);
    }
    PASS(c, kernel->bindless_set);
    pass_constants(c, kernel);
    pass_function(c, kernel);
}

static void pass_kernel(codec *c, vkml_kernel *kernel)
{
    pass_string(c, &kernel->path);
    pass_code(c, kernel);
    pass_string(c, &kernel->spirv_entry);
    pass_reflection(c, kernel);
    pass_pointers(c, kernel);
    pass_needs(c, kernel);
    pass_string(c, &kernel->warnings);
    pass_string(c, &kernel->link_warnings);
    pass_strings(c, &kernel->files);
    pass_strings(c, &kernel->specializable);
}

static void pass_resource(codec *c, vkml_resource *resource)
{
    size_t number = 0;
    while (c->output && number < c->types.count && c->types.items[number] != resource->type) {
        number++;
    }
    bool is_counter = c->output && resource->slot == &resource->type->counter;
    pass_string(c, &resource->name);
    PASS(c, number);
    PASS_SMALL(c, is_counter, true);
    require(c, number < c->types.count);
    if (!c->output && !c->failed) {
        resource->type = c->types.items[number];
        resource->slot = is_counter ? &resource->type->counter : &resource->type->slot;
    }
}

static void pass_resources(codec *c, vkml_draft *draft)
{
    PASS_SMALL(c, draft->is_bare, true);
    PASS_EACH(c, vkml_resource, resource, &draft->resources) {
        pass_resource(c, resource);
    }
}

static void pass_error(codec *c, vkml_error *error)
{
    vkml_loc at = {.path = error->path, .line = error->line, .column = error->column};
    const char *message = error->message;
    PASS_SMALL(c, error->status, VKML_ERR_UNSUPPORTED);
    PASS(c, at.line);
    PASS(c, at.column);
    pass_string(c, &at.path);
    pass_string(c, &message);
    require(c, error->status != VKML_OK);
    if (!c->output && !c->failed) {
        vkml_error_set(error, error->status, at, "%s", message);
    }
}

static void pass_result(codec *c, vkml_result *result)
{
    PASS_EACH(c, vkml_source, source, &result->sources) {
        pass_string(c, &source->path);
        PASS_SMALL(c, source->found, true);
        PASS(c, source->digest);
    }
    vkml_draft *draft = pass_optional(c, (const void *)&result->draft, sizeof *draft);
    vkml_error *error =
        draft ? NULL : pass_optional(c, (const void *)&result->error, sizeof *error);
    if (draft) {
        pass_kernel(c, &draft->kernel);
        pass_resources(c, draft);
    } else if (error) {
        pass_error(c, error);
    }
    require(c, (draft || error) && c->left_bytes == 0);
}

void vkml_result_encode(const vkml_result *result, vkml_text *text)
{
    vkml_error ignored;
    codec c = {.output = text, .arena = text->arena, .err = &ignored};
    pass_result(&c, (vkml_result *)result);
    text->failed |= c.failed;
}

bool vkml_result_decode(vkml_arena *arena, vkml_bytes bytes, vkml_result *result, vkml_error *err)
{
    codec c = {.input = bytes.data, .left_bytes = bytes.size_bytes, .arena = arena, .err = err};
    *result = (vkml_result){0};
    pass_result(&c, result);
    return !c.failed;
}

/* Only the validator can tell that a kernel needs scalar layout. */
static void pass_stored(codec *c, vkml_draft *draft)
{
    vkml_kernel *kernel = &draft->kernel;
    bool is_scalar = vkml_strings_contain(&kernel->features, VKML_SCALAR_LAYOUT);
    pass_code(c, kernel);
    pass_reflection(c, kernel);
    pass_resources(c, draft);
    PASS(c, kernel->push_bytes);
    PASS_SMALL(c, is_scalar, true);
    require(c, c->left_bytes == 0);
    if (!c->output && is_scalar &&
        !VKML_APPEND(c->arena, &kernel->features, VKML_SCALAR_LAYOUT, c->err)) {
        c->failed = true;
    }
}

void vkml_draft_store(const vkml_draft *draft, vkml_text *text)
{
    vkml_error ignored;
    codec c = {.output = text, .arena = text->arena, .err = &ignored};
    pass_stored(&c, (vkml_draft *)draft);
    text->failed |= c.failed;
}

const vkml_kernel *vkml_draft_load(vkml_arena *arena, vkml_bytes bytes, const vkml_request *request,
                                   vkml_error *err)
{
    codec c = {.input = bytes.data, .left_bytes = bytes.size_bytes, .arena = arena, .err = err};
    const char *path = vkml_format(arena, err, "%s", request->path);
    vkml_draft *draft = path ? VKML_NEW(arena, vkml_draft, 1, err) : NULL;
    if (!draft) {
        return NULL;
    }
    draft->kernel =
        (vkml_kernel){.path = path, .spirv_entry = "", .warnings = "", .link_warnings = ""};
    pass_stored(&c, draft);
    if (c.failed && err->status != VKML_ERR_MEMORY) {
        vkml_draft_refuse(path, err);
    }
    return !c.failed && vkml_draft_restore(arena, draft, &c.types, &request->specialize, err)
               ? &draft->kernel
               : NULL;
}

/* From here on, things are only ever written. */

static void write_optional(codec *c, const char *string)
{
    if (pass_optional(c, (const void *)&string, 0)) {
        pass_string(c, &string);
    }
}

static void write_settings(codec *c, vkml_settings *settings)
{
    PASS_EACH(c, vkml_setting, setting, settings) {
        write_optional(c, setting->name);
        write_optional(c, setting->value);
    }
}

static void write_conformances(codec *c, const vkml_conformance *items, size_t count)
{
    PASS(c, count);
    for (size_t i = 0; i < count; i++) {
        int64_t id = items[i].id;
        write_optional(c, items[i].type);
        write_optional(c, items[i].interface);
        PASS(c, id);
    }
}

void vkml_request_encode(const vkml_request *request, vkml_text *text)
{
    codec c = {.output = text};
    vkml_request r = *request;
    bool switches[] = {r.scalar_layout, r.column_major, r.fast_math,  r.line_info,
                       r.as_slang_test, r.via_glsl,     r.allow_glsl, r.skip_validation};
    PASS(&c, switches);
    write_optional(&c, r.path);
    write_optional(&c, r.text);
    write_optional(&c, r.entry);
    write_optional(&c, r.function);
    PASS(&c, r.derivative);
    write_optional(&c, r.profile);
    write_settings(&c, &r.specialize);
    write_settings(&c, &r.defines);
    pass_strings(&c, &r.include);
    pass_strings(&c, &r.flags);
    pass_strings(&c, &r.capabilities);
    pass_strings(&c, &r.module_arguments);
    pass_strings(&c, &r.entry_arguments);
    write_conformances(&c, r.conformances.items, r.conformances.count);
    write_conformances(&c, r.types.items, r.types.count);
}
