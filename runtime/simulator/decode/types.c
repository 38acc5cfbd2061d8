/* Types, with their layout in slots and in memory; and constants. */
#include "runtime/simulator/decode/decoder.h"

#define MAX_BYTES (UINT64_C(1) << SIM_REGION_SHIFT)

const sim_type vkml_sim_word_type = {.kind = SIM_TYPE_SCALAR,
                                     .dtype = VKML_U32,
                                     .scalars = 1,
                                     .slots = 1,
                                     .size_bytes = 4,
                                     .align_bytes = 4};

static uint32_t capped_scalars(uint64_t count)
{
    return (uint32_t)vkml_min(count, 2 * SIM_MAX_SCALARS + 1);
}

static sim_type scalar_type(vkml_dtype dtype)
{
    return (sim_type){.kind = SIM_TYPE_SCALAR,
                      .dtype = dtype,
                      .scalars = 1,
                      .slots = 1 + sim_is_wide(dtype),
                      .size_bytes = sim_size(dtype),
                      .align_bytes = sim_size(dtype)};
}

static vkml_dtype integer_dtype(sim_decoder *d)
{
    uint32_t bits = sim_word(d, 2);
    if (bits != 8 && bits != 16 && bits != 32 && bits != 64) {
        vkml_sim_refuse(d, "integers of %u bits", bits);
    }
    return vkml_sim_integer(bits / 8, sim_word(d, 3));
}

static vkml_dtype float_dtype(sim_decoder *d)
{
    static const struct {
        uint32_t bits, encoding;
        vkml_dtype dtype;
    } rows[] = {
        {16, UINT32_MAX, VKML_F16},          {32, UINT32_MAX, VKML_F32},
        {64, UINT32_MAX, VKML_F64},          {16, SIM_ENCODING_BF16, VKML_BF16},
        {8, SIM_ENCODING_E4M3, VKML_F8E4M3}, {8, SIM_ENCODING_E5M2, VKML_F8E5M2},
    };
    uint32_t encoding = sim_has_word(d, 3) ? sim_word(d, 3) : UINT32_MAX;
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].bits == sim_word(d, 2) && rows[i].encoding == encoding) {
            return rows[i].dtype;
        }
    }
    vkml_sim_refuse(d, "floats of %u bits in encoding %u", sim_word(d, 2), sim_word(d, 3));
}

static sim_type sequence_type(sim_decoder *d, sim_type_kind kind, const sim_type *element,
                              uint64_t count)
{
    sim_expect(d, count <= UINT32_MAX && element->kind != SIM_TYPE_VOID);
    sim_expect(d, kind == SIM_TYPE_ARRAY ||
                      (count && element->kind ==
                                    (kind == SIM_TYPE_MATRIX ? SIM_TYPE_VECTOR : SIM_TYPE_SCALAR)));
    uint32_t declared = vkml_spirv_get(&d->module, sim_word(d, 1))->stride_bytes;
    sim_type type = {.kind = kind,
                     .dtype = element->dtype,
                     .element = element,
                     .count = (uint32_t)count,
                     .depth = element->depth + 1,
                     .scalars = capped_scalars(count ? count * element->scalars : UINT64_MAX),
                     .slots = capped_scalars(count ? count * element->slots : UINT64_MAX),
                     .stride_bytes = declared ? declared : element->size_bytes,
                     .align_bytes = element->align_bytes};
    sim_expect(d, vkml_multiply(count, type.stride_bytes, &type.size_bytes));
    return type;
}

static sim_type struct_type(sim_decoder *d)
{
    const vkml_spirv_id *declared = vkml_spirv_get(&d->module, sim_word(d, 1));
    uint32_t count = vkml_word_count(d->instruction) - 2;
    sim_expect(d, declared->members.count == count);
    sim_member *members = SIM_NEW(d, sim_member, count);
    sim_type type = {.kind = SIM_TYPE_STRUCT, .count = count, .members = members, .align_bytes = 1};
    for (uint32_t i = 0; i < count; i++) {
        const sim_type *held = vkml_sim_type_at(d, 2 + i);
        sim_expect(d, held->kind != SIM_TYPE_VOID);
        members[i] = (sim_member){held, declared->members.items[i], type.scalars, type.slots};
        if (!members[i].declared.has_offset) {
            members[i].declared.offset_bytes =
                (uint32_t)vkml_round_up(type.size_bytes, held->align_bytes);
        }
        type.size_bytes =
            vkml_max(type.size_bytes, members[i].declared.offset_bytes + held->size_bytes);
        type.align_bytes = (uint32_t)vkml_max(type.align_bytes, held->align_bytes);
        type.depth = (uint32_t)vkml_max(type.depth, held->depth + 1);
        type.scalars = capped_scalars((uint64_t)type.scalars + held->scalars);
        type.slots = capped_scalars((uint64_t)type.slots + held->slots);
    }
    type.size_bytes = vkml_round_up(type.size_bytes, type.align_bytes);
    return type;
}

static sim_type pointer_type(sim_decoder *d, const sim_type *pointee)
{
    return (sim_type){.kind = SIM_TYPE_POINTER,
                      .dtype = VKML_U64,
                      .element = pointee,
                      .scalars = 2,
                      .slots = 4,
                      .size_bytes = 8,
                      .stride_bytes = vkml_spirv_get(&d->module, sim_word(d, 1))->stride_bytes,
                      .align_bytes = 8,
                      .storage = sim_word(d, 2)};
}

static sim_type handle_type(sim_type_kind kind, uint32_t regions)
{
    sim_type type = vkml_sim_word_type;
    type.kind = kind;
    type.scalars = type.slots = regions;
    type.size_bytes *= regions;
    return type;
}

static sim_type coopmat_type(sim_decoder *d)
{
    const sim_type *element = vkml_sim_type_at(d, 2);
    const sim_layout *layout =
        vkml_sim_layout(d, (uint32_t)vkml_sim_constant_at(d, 4),
                        (uint32_t)vkml_sim_constant_at(d, 5), (uint32_t)vkml_sim_constant_at(d, 6),
                        element->dtype, vkml_sim_constant_at(d, 3) == SpvScopeWorkgroup);
    sim_type type = sequence_type(d, SIM_TYPE_COOPMAT, element, layout->elements);
    type.layout = layout;
    return type;
}

static bool read_type(sim_decoder *d, sim_type *type)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpTypeVoid:
    case SpvOpTypeFunction:
        *type = (sim_type){.kind = SIM_TYPE_VOID, .align_bytes = 1};
        return true;
    case SpvOpTypeBool:
        *type = scalar_type(VKML_BOOL);
        return true;
    case SpvOpTypeInt:
        *type = scalar_type(integer_dtype(d));
        return true;
    case SpvOpTypeFloat:
        *type = scalar_type(float_dtype(d));
        return true;
    case SpvOpTypeVector:
        *type = sequence_type(d, SIM_TYPE_VECTOR, vkml_sim_type_at(d, 2), sim_word(d, 3));
        return true;
    case VKML_OP_TYPE_COOPVEC:
        *type =
            sequence_type(d, SIM_TYPE_VECTOR, vkml_sim_type_at(d, 2), vkml_sim_constant_at(d, 3));
        return true;
    case SpvOpTypeMatrix:
        *type = sequence_type(d, SIM_TYPE_MATRIX, vkml_sim_type_at(d, 2), sim_word(d, 3));
        return true;
    case SpvOpTypeArray:
        *type =
            sequence_type(d, SIM_TYPE_ARRAY, vkml_sim_type_at(d, 2), vkml_sim_constant_at(d, 3));
        return true;
    case SpvOpTypeRuntimeArray:
        *type = sequence_type(d, SIM_TYPE_ARRAY, vkml_sim_type_at(d, 2), 0);
        return true;
    case SpvOpTypeStruct:
        sim_expect(d, sim_has_word(d, 1));
        *type = struct_type(d);
        return true;
    case SpvOpTypeForwardPointer:
        *type = pointer_type(d, NULL);
        return true;
    case SpvOpTypePointer:
        *type = pointer_type(d, vkml_sim_type_at(d, 3));
        return true;
    case SpvOpTypeImage:
        *type = handle_type(SIM_TYPE_IMAGE, 1);
        return true;
    case SpvOpTypeSampler:
        *type = handle_type(SIM_TYPE_SAMPLER, 1);
        return true;
    case SpvOpTypeSampledImage:
        *type = handle_type(SIM_TYPE_SAMPLED_IMAGE, 2);
        type->element = vkml_sim_type_at(d, 2);
        return true;
    case VKML_OP_TYPE_COOPMAT:
        *type = coopmat_type(d);
        return true;
    case VKML_OP_TYPE_TENSOR_LAYOUT:
    case VKML_OP_TYPE_TENSOR_VIEW:
        *type = sequence_type(d, SIM_TYPE_TENSOR, &vkml_sim_word_type, SIM_TENSOR_WORDS);
        return true;
    default:
        return false;
    }
}

bool vkml_sim_decode_type(sim_decoder *d)
{
    sim_type type;
    if (!read_type(d, &type)) {
        return false;
    }
    sim_expect(d, type.depth < SIM_MAX_DEPTH && type.size_bytes < MAX_BYTES);
    sim_id *id = vkml_sim_id(d, sim_word(d, 1));
    /* Only a pointer may have been announced, and the types that hold it then see it change. */
    sim_expect(d, !id->type || (id->type->kind == SIM_TYPE_POINTER && type.kind == id->type->kind));
    if (id->type && !type.element) {
        return true;
    }
    if (!id->type) {
        id->type = SIM_NEW(d, sim_type, 1);
    }
    type.definition = d->instruction;
    type.is_block = id->is_block;
    type.is_volatile = id->is_volatile;
    type.is_coherent = id->is_coherent;
    *id->type = type;
    return true;
}

/* ---- Values */

static sim_leaf *list_scalars(sim_decoder *d, const sim_type *type, uint32_t slot, sim_leaf *next)
{
    vkml_sim_spend(d, 1);
    if (type->kind == SIM_TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->count; i++) {
            next = list_scalars(d, type->members[i].type, slot + type->members[i].first_slot, next);
        }
    } else if (type->dtype) {
        for (uint32_t i = 0; i < type->scalars; i++) {
            *next++ = (sim_leaf){.offset = slot + (i << sim_is_wide(type->dtype)),
                                 .size_bytes = sim_size(type->dtype)};
        }
    } else {
        for (uint32_t i = 0; type->scalars && i < type->count; i++) {
            next = list_scalars(d, type->element, slot + i * type->element->slots, next);
        }
    }
    return next;
}

const sim_leaf *vkml_sim_scalars(sim_decoder *d, const sim_type *type)
{
    if (type->scalars > SIM_MAX_SCALARS) {
        vkml_sim_refuse(d, "a value or a local variable of over %d scalars", SIM_MAX_SCALARS);
    }
    sim_leaf *leaves = SIM_NEW(d, sim_leaf, type->scalars);
    list_scalars(d, type, 0, leaves);
    return leaves;
}

sim_value vkml_sim_fresh(sim_decoder *d, const sim_type *type)
{
    const sim_leaf *scalars = vkml_sim_scalars(d, type);
    sim_slot *slots = SIM_NEW(d, sim_slot, type->scalars);

    for (uint32_t i = 0; i < type->scalars; i++) {
        slots[i] = vkml_sim_reserve(d, 1 + (scalars[i].size_bytes == 8));
    }
    return (sim_value){.type = type, .slots = slots};
}

sim_value vkml_sim_filled(sim_decoder *d, const sim_type *type, sim_preset_kind kind)
{
    const sim_leaf *scalars = vkml_sim_scalars(d, type);
    sim_slot *slots = SIM_NEW(d, sim_slot, type->scalars);
    for (uint32_t i = 0; kind != SIM_PRESET_CONSTANT && i < type->scalars; i++) {
        slots[i] =
            vkml_sim_preset(d, (sim_preset){.kind = kind, .size_bytes = scalars[i].size_bytes});
    }
    return (sim_value){.type = type, .slots = slots};
}

void vkml_sim_move_value(sim_decoder *d, sim_value to, sim_value from)
{
    sim_expect(d, to.slots && from.slots && to.type->scalars == from.type->scalars);
    const sim_leaf *scalars = vkml_sim_scalars(d, to.type);
    for (uint32_t i = 0; i < to.type->scalars; i++) {
        vkml_sim_move(d, to.slots[i], from.slots[i], scalars[i].size_bytes == 8, NULL);
    }
}

/* A specialization constant's operation is the ordinary one, whose result is then folded. */
static void decode_operation(sim_decoder *d)
{
    uint32_t count = vkml_word_count(d->instruction) - 1;
    sim_expect(d, count >= 3 && (sim_word(d, 3) & SpvOpCodeMask) != SpvOpSpecConstantOp);
    uint32_t *words = SIM_NEW(d, uint32_t, count);
    words[0] = count << SpvWordCountShift | (sim_word(d, 3) & SpvOpCodeMask);
    for (uint32_t i = 1; i < count; i++) {
        words[i] = sim_word(d, i < 3 ? i : i + 1);
    }
    vkml_sim_decode_instruction(d, words);
}

bool vkml_sim_decode_constant(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
        *vkml_sim_result(d) = sim_u32_constant(d, UINT32_MAX);
        return true;
    case SpvOpConstant:
    case SpvOpSpecConstant:
        *vkml_sim_result(d) = vkml_sim_constant(d, vkml_sim_type_at(d, 1)->dtype,
                                                sim_word(d, 3) | (uint64_t)sim_word(d, 4) << 32);
        return true;
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
    case SpvOpConstantNull:
        vkml_sim_define(d, vkml_sim_filled(d, vkml_sim_type_at(d, 1), SIM_PRESET_CONSTANT));
        return true;
    case SpvOpUndef:
        vkml_sim_define(d, vkml_sim_filled(d, vkml_sim_type_at(d, 1), SIM_PRESET_UNDEFINED));
        return true;
    case SpvOpSpecConstantOp:
        decode_operation(d);
        return true;
    default:
        return false;
    }
}
