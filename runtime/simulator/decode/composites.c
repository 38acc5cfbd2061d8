/* Making composites and taking them apart. A value is a list of slots, so few of these take an op.
 */
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

static void construct(sim_decoder *d, bool replicates)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_slot *slots = vkml_sim_result(d);
    replicates |= type->kind == SIM_TYPE_COOPMAT;
    for (uint32_t filled = 0, word = 3; filled < type->scalars; word += !replicates) {
        sim_value part = vkml_sim_value_at(d, word);
        uint32_t count = part.type->scalars;
        sim_expect(d, count <= type->scalars - filled && (count || !replicates));
        memcpy(slots + filled, part.slots, count * sizeof *slots);
        filled += count;
    }
}

/* The part that the literal indices from `word` on lead to, and its first scalar. */
static const sim_type *find_part(sim_decoder *d, const sim_type *type, uint32_t word,
                                 uint32_t *first)
{
    for (*first = 0; sim_has_word(d, word); word++) {
        uint32_t index = sim_word(d, word);
        if (type->kind == SIM_TYPE_COOPMAT && index >= type->count) {
            return NULL; /* valid, since only the device knows the length */
        }
        sim_expect(d, index < type->count);
        *first +=
            type->members ? type->members[index].first_scalar : index * type->element->scalars;
        type = type->members ? type->members[index].type : type->element;
    }
    return type;
}

static void extract(sim_decoder *d)
{
    sim_value whole = vkml_sim_value_at(d, 3);
    uint32_t first = 0;
    const sim_type *part = find_part(d, whole.type, 4, &first);
    vkml_sim_define(d, part ? (sim_value){.type = part, .slots = whole.slots + first}
                            : vkml_sim_filled(d, vkml_sim_type_at(d, 1), SIM_PRESET_UNDEFINED));
}

static void insert(sim_decoder *d)
{
    sim_value part = vkml_sim_value_at(d, 3), whole = vkml_sim_value_at(d, 4);
    uint32_t first = 0;
    const sim_type *type = find_part(d, whole.type, 5, &first);
    sim_slot *slots = SIM_NEW(d, sim_slot, whole.type->scalars);
    memcpy(slots, whole.slots, whole.type->scalars * sizeof *slots);
    if (type) {
        sim_expect(d, type->scalars == part.type->scalars);
        memcpy(slots + first, part.slots, type->scalars * sizeof *slots);
    }
    vkml_sim_define(d, (sim_value){.type = whole.type, .slots = slots});
}

static void shuffle(sim_decoder *d)
{
    sim_value a = vkml_sim_value_at(d, 3), b = vkml_sim_value_at(d, 4);
    sim_value undefined = vkml_sim_filled(d, vkml_sim_type_at(d, 1), SIM_PRESET_UNDEFINED);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < undefined.type->scalars; i++) {
        uint32_t index = sim_word(d, 5 + i);
        slots[i] = index == UINT32_MAX       ? undefined.slots[i]
                   : index < a.type->scalars ? a.slots[index]
                                             : vkml_sim_slot(d, b, index - a.type->scalars);
    }
}

static sim_hazard beyond(sim_decoder *d, sim_value vector, sim_slot index)
{
    return (sim_hazard){SIM_ULESS_EQUAL, VKML_U32, sim_u32_constant(d, vector.type->scalars),
                        index,           SIM_ZERO, "an index out of a vector's bounds"};
}

static void extract_dynamic(sim_decoder *d)
{
    sim_value vector = vkml_sim_value_at(d, 3);
    sim_slot index = vkml_sim_u32_at(d, 4), chosen = vkml_sim_slot(d, vector, 0);
    bool wide = sim_is_wide(vector.type->dtype);
    for (uint32_t i = 1; i < vector.type->scalars; i++) {
        chosen = vkml_sim_select(d, sim_immediate(d, SIM_EQUAL, index, i), wide, vector.slots[i],
                                 chosen);
    }
    *vkml_sim_result(d) = vkml_sim_guard(d, chosen, wide, beyond(d, vector, index));
}

static void insert_dynamic(sim_decoder *d)
{
    sim_value vector = vkml_sim_value_at(d, 3);
    sim_slot scalar = vkml_sim_slot(d, vkml_sim_value_at(d, 4), 0), index = vkml_sim_u32_at(d, 5);
    bool wide = sim_is_wide(vector.type->dtype);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        sim_slot chosen = vkml_sim_select(d, sim_immediate(d, SIM_EQUAL, index, i), wide, scalar,
                                          vkml_sim_slot(d, vector, i));
        slots[i] = vkml_sim_guard(d, chosen, wide, beyond(d, vector, index));
    }
}

static void select_parts(sim_decoder *d)
{
    sim_value condition = vkml_sim_value_at(d, 3);
    sim_value a = vkml_sim_value_at(d, 4), b = vkml_sim_value_at(d, 5);
    const sim_type *type = vkml_sim_type_at(d, 1);
    const sim_leaf *scalars = vkml_sim_scalars(d, type);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        slots[i] = vkml_sim_select(d, vkml_sim_slot(d, condition, i), scalars[i].size_bytes == 8,
                                   vkml_sim_slot(d, a, i), vkml_sim_slot(d, b, i));
    }
}

static void copy(sim_decoder *d)
{
    sim_value value = vkml_sim_symbol_at(d, 3);
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->scalars == value.type->scalars);
    value.type = value.pointer ? value.type : type;
    vkml_sim_define(d, value);
}

bool vkml_sim_decode_composite(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpCompositeConstruct:
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
        construct(d, false);
        return true;
    case VKML_OP_CONSTRUCT_REPLICATE:
    case VKML_OP_CONSTANT_REPLICATE:
    case VKML_OP_SPEC_CONSTANT_REPLICATE:
        construct(d, true);
        return true;
    case SpvOpCompositeExtract:
        extract(d);
        return true;
    case SpvOpCompositeInsert:
        insert(d);
        return true;
    case SpvOpVectorShuffle:
        shuffle(d);
        return true;
    case SpvOpVectorExtractDynamic:
        extract_dynamic(d);
        return true;
    case SpvOpVectorInsertDynamic:
        insert_dynamic(d);
        return true;
    case SpvOpSelect:
        select_parts(d);
        return true;
    case SpvOpCopyObject:
    case SpvOpCopyLogical:
    case SpvOpExpectKHR:
        copy(d);
        return true;
    default:
        return false;
    }
}
