/* Access chains, and pointers as values. */
#include "runtime/simulator/decode/decoder.h"

static sim_space space_of(uint32_t storage)
{
    switch (storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassInput:
        return SIM_LOCAL;
    case SpvStorageClassWorkgroup:
        return SIM_SHARED;
    case SpvStorageClassPhysicalStorageBuffer:
        return SIM_PHYSICAL;
    default:
        return SIM_BOUND;
    }
}

static sim_slot constant64(sim_decoder *d, uint64_t value)
{
    return vkml_sim_constant(d, VKML_U64, value);
}

sim_value vkml_sim_with_slots(sim_decoder *d, sim_value value)
{
    if (!value.pointer) {
        return value;
    }
    if (value.pointer->resource || value.pointer->inputs) {
        vkml_sim_refuse(d, "a variable pointer to descriptors or to a built-in variable");
    }
    if (value.pointer->space != space_of(value.type->storage)) {
        vkml_sim_refuse(d, "a device address for a buffer that is bound by a descriptor");
    }
    sim_access access = vkml_sim_access(d, value.pointer);
    sim_slot base = access.base, address = access.address;
    if (access.space == SIM_SHARED || access.space == SIM_BOUND) {
        base = sim_compute32(d, SIM_JOIN_HALVES, SIM_ZERO,
                             sim_immediate(d, SIM_SHIFT_LEFT, base, SIM_REGION_SHIFT - 32));
        address = sim_compute64(d, SIM_ADD, address, base);
    }
    if (access.space == SIM_LOCAL && base != SIM_ZERO) {
        vkml_sim_pin(d, base);
        d->slots.items[base].is_permanent = true; /* its uses can no longer be seen */
        address = vkml_sim_preset(
            d, (sim_preset){.kind = SIM_PRESET_SLOT, .size_bytes = 8, .value = base});
        base = SIM_ZERO;
    }
    if (access.offset) {
        address = sim_compute64(d, SIM_ADD, address, constant64(d, access.offset));
    }
    VKML_EACH(const sim_step, term, &access.terms) {
        sim_slot index =
            vkml_sim_convert(d, term->index, term->wide ? VKML_I64 : VKML_I32, VKML_I64);
        address = sim_compute64(d, SIM_ADD, address,
                                sim_compute64(d, SIM_MUL, index, constant64(d, term->stride)));
    }
    sim_slot *slots = SIM_NEW(d, sim_slot, 2);
    slots[0] = base;
    slots[1] = address;
    return (sim_value){.type = value.type, .slots = slots};
}

sim_value vkml_sim_value_at(sim_decoder *d, uint32_t word)
{
    return vkml_sim_with_slots(d, vkml_sim_symbol_at(d, word));
}

sim_slot vkml_sim_u32_at(sim_decoder *d, uint32_t word)
{
    sim_value value = vkml_sim_value_at(d, word);
    return vkml_sim_convert(d, vkml_sim_slot(d, value, 0), value.type->dtype, VKML_U32);
}

sim_pointer vkml_sim_pointer_at(sim_decoder *d, uint32_t word)
{
    sim_value value = vkml_sim_symbol_at(d, word);
    if (value.pointer) {
        return *value.pointer;
    }
    sim_expect(d, value.type->kind == SIM_TYPE_POINTER && value.type->element);
    sim_pointer pointer = {.type = value.type->element,
                           .space = space_of(value.type->storage),
                           .base = space_of(value.type->storage) == SIM_LOCAL ? SIM_ZERO
                                                                              : value.slots[0],
                           .address = value.slots[1]};
    if (sim_about(d, pointer.base)->name) {
        sim_step *root = SIM_KEEP(d, sim_step, 1);
        root->name = sim_about(d, pointer.base)->name;
        pointer.path = root;
    }
    if (pointer.space == SIM_SHARED || pointer.space == SIM_BOUND) {
        sim_slot start =
            sim_compute64(d, SIM_AND, pointer.base, constant64(d, UINT64_MAX << SIM_REGION_SHIFT));
        pointer.address = sim_compute64(d, SIM_SUB, pointer.address, start);
        pointer.base =
            sim_immediate(d, SIM_SHIFT_RIGHT, sim_compute32(d, SIM_HIGH_HALF, start, SIM_ZERO),
                          SIM_REGION_SHIFT - 32);
    }
    return pointer;
}

void vkml_sim_define_pointer(sim_decoder *d, sim_pointer pointer)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->kind == SIM_TYPE_POINTER);
    sim_pointer *kept = SIM_NEW(d, sim_pointer, 1);
    *kept = pointer;
    vkml_sim_define(d, (sim_value){.type = type, .pointer = kept});
}

/* ---- Steps */

/* Whether the step is an index that the pointer's offset has taken in. */
static bool is_folded(const sim_decoder *d, const sim_step *step)
{
    const sim_slot_info *index = sim_about(d, step->index);
    return index->is_constant && index->value < (step->count ? step->count : INT32_MAX);
}

static void extend_path(sim_decoder *d, sim_pointer *pointer, sim_step step)
{
    sim_step *kept = SIM_KEEP(d, sim_step, 1);
    *kept = step;
    kept->before = pointer->path;
    pointer->path = kept;
}

void vkml_sim_advance(sim_decoder *d, sim_pointer *pointer, sim_step step)
{
    if (is_folded(d, &step)) {
        pointer->offset += sim_about(d, step.index)->value * step.stride;
    }
    extend_path(d, pointer, step);
}

sim_access vkml_sim_access(sim_decoder *d, const sim_pointer *pointer)
{
    sim_expect(d, !pointer->resource);
    sim_access access = {.space = pointer->space,
                         .base = pointer->base,

                         .address = pointer->address,
                         .offset = pointer->offset,
                         .path = pointer->path,
                         .is_volatile = pointer->is_volatile,
                         .align_bytes = pointer->space == SIM_PHYSICAL ? pointer->align_bytes : 0,
                         .may_poll = pointer->is_volatile ||
                                     (pointer->is_coherent && pointer->space != SIM_SHARED)};
    size_t count = 0;
    for (const sim_step *step = pointer->path; step; step = step->before) {
        vkml_sim_spend(d, 1);
        count += !step->name && step->stride && !is_folded(d, step);
    }
    access.terms.items = SIM_KEEP(d, sim_step, count);
    for (const sim_step *step = pointer->path; step; step = step->before) {
        if (!step->name && step->stride && !is_folded(d, step)) {
            access.terms.items[access.terms.count++] = *step;
        }
    }
    return access;
}

sim_slot vkml_sim_region(sim_decoder *d, const sim_resource *resource, sim_slot element)
{
    const sim_slot_info *known = sim_about(d, element);
    if (known->is_constant && (!resource->count || known->value < resource->count)) {
        return vkml_sim_preset(d, (sim_preset){.kind = SIM_PRESET_REGION,
                                               .size_bytes = 4,
                                               .value = known->value,
                                               .detail = resource});
    }
    return vkml_sim_emit_value(d,
                               (sim_op){.code = SIM_OP_RESOLVE, .a = element, .detail = resource});
}

void vkml_sim_resolve(sim_decoder *d, sim_pointer *pointer)
{
    if (pointer->resource && pointer->type->kind == SIM_TYPE_STRUCT) {
        pointer->base = vkml_sim_region(d, pointer->resource, pointer->base);
        pointer->resource = NULL;
    }
}

static sim_step index_at(sim_decoder *d, uint32_t word)
{
    sim_value index = vkml_sim_value_at(d, word);
    bool wide = sim_is_wide(index.type->dtype);
    return (sim_step){.index = wide ? vkml_sim_slot(d, index, 0) : vkml_sim_u32_at(d, word),
                      .wide = wide};
}

static void enter_member(sim_decoder *d, sim_pointer *pointer, uint64_t index)
{
    const sim_type *type = pointer->type;
    sim_expect(d, index < type->count);
    const sim_member *member = &type->members[index];
    pointer->type = member->type;
    pointer->offset +=
        pointer->space == SIM_LOCAL ? member->first_slot : member->declared.offset_bytes;
    pointer->matrix_stride_bytes = member->declared.matrix_stride_bytes;
    pointer->row_major = member->declared.row_major;
    pointer->is_volatile |= type->is_volatile;
    pointer->is_coherent |= type->is_coherent;
    extend_path(d, pointer, (sim_step){.name = member->declared.name ? member->declared.name : ""});
}

uint64_t vkml_sim_stride(const sim_pointer *pointer)
{
    const sim_type *type = pointer->type;
    if (pointer->space == SIM_LOCAL) {
        return type->element->slots;
    }
    if (!pointer->matrix_stride_bytes || type->kind == SIM_TYPE_ARRAY) {
        return type->stride_bytes;
    }
    bool crosses_lines = (type->kind == SIM_TYPE_MATRIX) != pointer->row_major;
    return crosses_lines ? pointer->matrix_stride_bytes : sim_size(type->dtype);
}

static void enter(sim_decoder *d, sim_pointer *pointer, uint32_t word)
{
    const sim_type *type = pointer->type;
    if (type->kind == SIM_TYPE_STRUCT) {
        enter_member(d, pointer, vkml_sim_constant_at(d, word));
        return;
    }
    sim_expect(d, type->kind >= SIM_TYPE_VECTOR && type->kind <= SIM_TYPE_COOPMAT);
    sim_step step = index_at(d, word);
    if (pointer->resource) {
        sim_slot before = sim_immediate(d, SIM_MUL, pointer->base, type->count);
        pointer->base = sim_compute32(d, SIM_ADD, before, vkml_sim_u32_at(d, word));
    } else {
        step.stride = vkml_sim_stride(pointer);
        step.count = type->count;
    }
    vkml_sim_advance(d, pointer, step);
    pointer->type = type->element;
    vkml_sim_resolve(d, pointer);
}

/* Between the objects that a pointer of this type counts. */
static uint64_t pointer_stride(sim_decoder *d, const sim_type *type)
{
    sim_expect(d, type->kind == SIM_TYPE_POINTER && type->element);
    if (space_of(type->storage) == SIM_LOCAL) {
        return type->element->slots;
    }
    return type->stride_bytes ? type->stride_bytes : type->element->size_bytes;
}

static void chain(sim_decoder *d, bool has_element)
{
    sim_pointer pointer = vkml_sim_pointer_at(d, 3);
    if (has_element) {
        sim_step step = index_at(d, 4);
        step.stride = pointer_stride(d, vkml_sim_symbol_at(d, 3).type);
        vkml_sim_advance(d, &pointer, step);
    }
    for (uint32_t word = 4 + has_element; sim_has_word(d, word); word++) {
        enter(d, &pointer, word);
    }
    vkml_sim_define_pointer(d, pointer);
}

static void compare(sim_decoder *d, sim_operation operation)
{
    sim_value a = vkml_sim_value_at(d, 3), b = vkml_sim_value_at(d, 4);
    sim_slot result = sim_compute64(d, operation, vkml_sim_slot(d, a, 1), vkml_sim_slot(d, b, 1));
    if (operation == SIM_SUB) {
        result = sim_compute64(d, SIM_SDIV, result, constant64(d, pointer_stride(d, a.type)));
        result = vkml_sim_convert(d, result, VKML_I64, vkml_sim_type_at(d, 1)->dtype);
    }
    *vkml_sim_result(d) = result;
}

static void array_length(sim_decoder *d)
{
    sim_pointer pointer = vkml_sim_pointer_at(d, 3);
    sim_expect(d, pointer.type->kind == SIM_TYPE_STRUCT && pointer.space == SIM_BOUND);
    enter_member(d, &pointer, sim_word(d, 4));
    sim_slot bytes = vkml_sim_emit_value(d, (sim_op){.code = SIM_OP_MEASURE, .a = pointer.base});
    bytes = sim_immediate(d, SIM_UMAX, bytes, (uint32_t)pointer.offset);
    bytes = sim_immediate(d, SIM_SUB, bytes, (uint32_t)pointer.offset);
    sim_slot count = sim_immediate(d, SIM_UDIV, bytes, (uint32_t)pointer.type->stride_bytes);
    *vkml_sim_result(d) = vkml_sim_convert(d, count, VKML_U32, vkml_sim_type_at(d, 1)->dtype);
}

bool vkml_sim_decode_pointer(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        chain(d, false);
        return true;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        chain(d, true);
        return true;
    case SpvOpPtrEqual:
        compare(d, SIM_EQUAL);
        return true;
    case SpvOpPtrNotEqual:
        compare(d, SIM_UNEQUAL);
        return true;
    case SpvOpPtrDiff:
        compare(d, SIM_SUB);
        return true;
    case SpvOpArrayLength:
        array_length(d);
        return true;
    default:
        return false;
    }
}
