/* Subgroup and quad operations, and derivatives. All come down to a shuffle, a ballot or a fold. */
#include "runtime/simulator/decode/decoder.h"

enum {
    MASK_WORDS = 4,
    QUAD = 4
};

static sim_slot shuffle(sim_decoder *d, sim_slot slot, vkml_dtype dtype, sim_slot lane)
{
    bool wide = sim_is_wide(dtype);
    return vkml_sim_emit_value(
        d, (sim_op){
               .code = SIM_OP_SHUFFLE, .wide = wide, .is_result_wide = wide, .a = slot, .b = lane});
}

static void shuffle_value(sim_decoder *d, uint32_t word, sim_slot lane)
{
    sim_value value = vkml_sim_value_at(d, word);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        slots[i] = shuffle(d, vkml_sim_slot(d, value, i), value.type->dtype, lane);
    }
}

static sim_slot fold(sim_decoder *d, sim_slot slot, sim_fold how)
{
    sim_fold *kept = SIM_KEEP(d, sim_fold, 1);
    *kept = how;
    kept->cluster = how.cluster ? how.cluster : d->program->lanes;
    bool wide = sim_is_wide(how.dtype);
    return vkml_sim_emit_value(
        d,
        (sim_op){
            .code = SIM_OP_FOLD, .wide = wide, .is_result_wide = wide, .a = slot, .detail = kept});
}

static sim_slot vote(sim_decoder *d, sim_combiner combiner, sim_slot slot, uint32_t cluster)
{
    return fold(d, slot, (sim_fold){.combiner = combiner, .dtype = VKML_U32, .cluster = cluster});
}

static sim_slot first_lane(sim_decoder *d)
{
    return vote(d, SIM_COMBINE_FIRST, d->lane_index, 0);
}

static sim_slot all_equal(sim_decoder *d, sim_value value)
{
    vkml_dtype dtype = value.type->dtype;
    sim_slot first = first_lane(d), same = sim_u32_constant(d, UINT32_MAX);
    for (uint32_t i = 0; i < value.type->scalars; i++) {
        sim_slot equal = sim_apply(d, sim_is_float(dtype) ? SIM_FEQUAL : SIM_EQUAL, dtype,
                                   value.slots[i], shuffle(d, value.slots[i], dtype, first));
        same = sim_compute32(d, SIM_AND, same, equal);
    }
    return vote(d, SIM_COMBINE_AND, same, 0);
}

/* The lane `index` of this lane's cluster. */
static sim_slot within_cluster(sim_decoder *d, sim_slot index, uint32_t cluster)
{
    return sim_compute32(d, SIM_OR, sim_immediate(d, SIM_AND, d->lane_index, ~(cluster - 1)),
                         sim_immediate(d, SIM_AND, index, cluster - 1));
}

static uint32_t cluster_at(sim_decoder *d, uint32_t word)
{
    uint64_t cluster = sim_has_word(d, word) ? vkml_sim_constant_at(d, word) : d->program->lanes;
    sim_expect(d, __builtin_popcountll(cluster) == 1);
    if (cluster > d->program->lanes) {
        vkml_error_set(d->escape.err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "needs clusters of %u lanes, and a subgroup has %u", (uint32_t)cluster,
                       d->program->lanes);
        vkml_must(&d->escape, false);
    }
    return (uint32_t)cluster;
}

static sim_slot source_lane(sim_decoder *d)
{
    sim_slot operand = vkml_sim_u32_at(d, 5);
    switch (vkml_opcode(d->instruction)) {
    case SpvOpGroupNonUniformShuffleXor:
        return sim_compute32(d, SIM_XOR, d->lane_index, operand);
    case SpvOpGroupNonUniformShuffleUp:
        return sim_compute32(d, SIM_SUB, d->lane_index, operand);
    case SpvOpGroupNonUniformShuffleDown:
        return sim_compute32(d, SIM_ADD, d->lane_index, operand);
    case SpvOpGroupNonUniformQuadBroadcast:
        return vkml_sim_guard(d, within_cluster(d, operand, QUAD), false,
                              (sim_hazard){SIM_ULESS_EQUAL, VKML_U32, sim_u32_constant(d, QUAD),
                                           operand, SIM_ZERO, "a lane beyond the quad"});
    case SpvOpGroupNonUniformQuadSwap:
        return sim_compute32(d, SIM_XOR, d->lane_index, sim_immediate(d, SIM_ADD, operand, 1));
    case SpvOpGroupNonUniformRotateKHR:
        return within_cluster(d, sim_compute32(d, SIM_ADD, d->lane_index, operand),
                              cluster_at(d, 6));
    default:
        return operand;
    }
}

/* ---- Masks */

static void ballot(sim_decoder *d, sim_opcode code, uint32_t word)
{
    sim_value value = vkml_sim_value_at(d, word);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < value.type->scalars; i++) {
        sim_slot first = vkml_sim_reserve(d, MASK_WORDS);
        vkml_sim_emit(d, (sim_op){.code = code,
                                  .wide = sim_is_wide(value.type->dtype),
                                  .result = first,
                                  .a = value.slots[i]});
        for (uint32_t k = 0; k < MASK_WORDS; k++) {
            slots[k] = i ? sim_compute32(d, SIM_AND, slots[k], first + k) : first + k;
        }
    }
}

static uint32_t mask_words(const sim_decoder *d)
{
    return (uint32_t)vkml_divide_up(d->program->lanes, 32);
}

static sim_slot mask_bit(sim_decoder *d, sim_value mask, sim_slot lane)
{
    sim_slot word = vkml_sim_slot(d, mask, 0), which = sim_immediate(d, SIM_UDIV, lane, 32);
    for (uint32_t k = 1; k < MASK_WORDS; k++) {
        word = vkml_sim_select(d, sim_immediate(d, SIM_EQUAL, which, k), false,
                               vkml_sim_slot(d, mask, k), word);
    }
    sim_slot bit = sim_immediate(d, SIM_AND, sim_compute32(d, SIM_SHIFT_RIGHT, word, lane), 1);
    return vkml_sim_guard(d, sim_compute32(d, SIM_UNEQUAL, bit, SIM_ZERO), false,
                          (sim_hazard){SIM_ULESS_EQUAL, VKML_U32,
                                       sim_u32_constant(d, d->program->lanes), lane, SIM_ZERO,
                                       "a ballot's bit beyond the subgroup"});
}

static sim_slot count_bits(sim_decoder *d)
{
    sim_value mask = vkml_sim_value_at(d, 5);
    uint32_t operation = sim_word(d, 4);
    int end =
        operation == SpvGroupOperationReduce ? -1 : operation == SpvGroupOperationInclusiveScan;
    sim_slot count = SIM_ZERO;
    for (uint32_t k = 0; k < mask_words(d); k++) {
        sim_slot bits =
            sim_compute32(d, SIM_AND, vkml_sim_slot(d, mask, k), vkml_sim_lane_mask(d, -1, end, k));
        count = sim_compute32(d, SIM_ADD, count, sim_compute32(d, SIM_BIT_COUNT, bits, SIM_ZERO));
    }
    return count;
}

static sim_slot find_bit(sim_decoder *d, sim_operation operation)
{
    sim_value mask = vkml_sim_value_at(d, 4);
    sim_slot none = sim_u32_constant(d, UINT32_MAX), found = none;
    for (uint32_t i = 0; i < mask_words(d); i++) {
        uint32_t k = operation == SIM_HIGHEST_BIT ? i : mask_words(d) - 1 - i;
        sim_slot bits =
            sim_compute32(d, SIM_AND, vkml_sim_slot(d, mask, k), vkml_sim_lane_mask(d, -1, -1, k));
        sim_slot place =
            sim_immediate(d, SIM_ADD, sim_compute32(d, operation, bits, SIM_ZERO), 32 * k);
        found =
            vkml_sim_select(d, sim_compute32(d, SIM_EQUAL, bits, SIM_ZERO), false, found, place);
    }
    return vkml_sim_guard(
        d, found, false,
        (sim_hazard){SIM_EQUAL, VKML_U32, found, none, SIM_ZERO, "a search in an empty ballot"});
}

static void define_count(sim_decoder *d, sim_slot count)
{
    *vkml_sim_result(d) = vkml_sim_convert(d, count, VKML_U32, vkml_sim_type_at(d, 1)->dtype);
}

/* ---- Reductions and scans */

static void arithmetic(sim_decoder *d)
{
    /* In the order of the opcodes. */
    static const struct {
        sim_combiner combiner;
        bool is_signed;
    } rows[] = {
        {SIM_COMBINE_ADD, false}, {SIM_COMBINE_ADD, false}, {SIM_COMBINE_MUL, false},
        {SIM_COMBINE_MUL, false}, {SIM_COMBINE_MIN, true},  {SIM_COMBINE_MIN, false},
        {SIM_COMBINE_MIN, false}, {SIM_COMBINE_MAX, true},  {SIM_COMBINE_MAX, false},
        {SIM_COMBINE_MAX, false}, {SIM_COMBINE_AND, false}, {SIM_COMBINE_OR, false},
        {SIM_COMBINE_XOR, false}, {SIM_COMBINE_AND, false}, {SIM_COMBINE_OR, false},
        {SIM_COMBINE_XOR, false},
    };
    uint32_t row = vkml_opcode(d->instruction) - SpvOpGroupNonUniformIAdd,
             operation = sim_word(d, 4);
    sim_value value = vkml_sim_value_at(d, 5);
    vkml_dtype dtype = value.type->dtype;
    sim_fold how = {.combiner = rows[row].combiner,
                    .dtype = sim_is_float(dtype)
                                 ? dtype
                                 : vkml_sim_integer(sim_size(dtype), rows[row].is_signed)};
    if (operation == SpvGroupOperationClusteredReduce) {
        how.cluster = cluster_at(d, 6);
    } else if (operation >= SpvGroupOperationPartitionedReduceNV) {
        how.partition = vkml_sim_operand(d, vkml_sim_value_at(d, 6), MASK_WORDS);
        how.scan = operation - SpvGroupOperationPartitionedReduceNV;
    } else {
        how.scan = operation;
    }
    sim_expect(d, how.scan <= SIM_EXCLUSIVE_SCAN);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        slots[i] = fold(d, vkml_sim_slot(d, value, i), how);
    }
}

/* ---- Derivatives */

sim_slot vkml_sim_derivative(sim_decoder *d, sim_slot slot, vkml_dtype dtype, uint32_t axis,
                             bool is_fine)
{
    uint32_t step = 1u << axis;
    sim_slot before = sim_immediate(d, SIM_AND, d->lane_index, is_fine ? ~step : ~(QUAD - 1u));
    sim_slot after = shuffle(d, slot, dtype, sim_immediate(d, SIM_OR, before, step));
    return sim_apply(d, SIM_FSUB, dtype, after, shuffle(d, slot, dtype, before));
}

/* The opcodes come in threes, of x, y and the width: plain, fine and coarse. */
static void derive(sim_decoder *d)
{
    uint32_t which = vkml_opcode(d->instruction) - SpvOpDPdx;
    bool is_fine = which / 3 == 1;
    sim_value value = vkml_sim_value_at(d, 3);
    vkml_dtype dtype = value.type->dtype;
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        sim_slot slot = vkml_sim_slot(d, value, i);
        slots[i] = vkml_sim_derivative(d, slot, dtype, which % 3 == 1, is_fine);
        if (which % 3 == 2) {
            sim_slot dy = vkml_sim_derivative(d, slot, dtype, 1, is_fine);
            slots[i] =
                sim_apply(d, SIM_FADD, dtype, sim_apply(d, SIM_FABS, dtype, slots[i], SIM_ZERO),
                          sim_apply(d, SIM_FABS, dtype, dy, SIM_ZERO));
        }
    }
}

static bool decode_vote(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    uint32_t last = vkml_word_count(d->instruction) - 1;
    uint32_t cluster = opcode == VKML_OP_QUAD_ALL || opcode == VKML_OP_QUAD_ANY ? QUAD : 0;
    switch (opcode) {
    case SpvOpGroupNonUniformElect:
        *vkml_sim_result(d) = sim_compute32(d, SIM_EQUAL, d->lane_index, first_lane(d));
        return true;
    case SpvOpGroupNonUniformAll:
    case SpvOpSubgroupAllKHR:
    case VKML_OP_QUAD_ALL:
        *vkml_sim_result(d) = vote(d, SIM_COMBINE_AND, vkml_sim_u32_at(d, last), cluster);
        return true;
    case SpvOpGroupNonUniformAny:
    case SpvOpSubgroupAnyKHR:
    case VKML_OP_QUAD_ANY:
        *vkml_sim_result(d) = vote(d, SIM_COMBINE_OR, vkml_sim_u32_at(d, last), cluster);
        return true;
    case SpvOpGroupNonUniformAllEqual:
    case SpvOpSubgroupAllEqualKHR:
        *vkml_sim_result(d) = all_equal(d, vkml_sim_value_at(d, last));
        return true;
    case SpvOpGroupNonUniformBallot:
    case SpvOpSubgroupBallotKHR:
        ballot(d, SIM_OP_BALLOT, last);
        return true;
    case SpvOpGroupNonUniformPartitionNV:
        ballot(d, SIM_OP_MATCH, last);
        return true;
    case SpvOpGroupNonUniformInverseBallot:
        *vkml_sim_result(d) = mask_bit(d, vkml_sim_value_at(d, 4), d->lane_index);
        return true;
    case SpvOpGroupNonUniformBallotBitExtract:
        *vkml_sim_result(d) = mask_bit(d, vkml_sim_value_at(d, 4), vkml_sim_u32_at(d, 5));
        return true;
    case SpvOpGroupNonUniformBallotBitCount:
        define_count(d, count_bits(d));
        return true;
    case SpvOpGroupNonUniformBallotFindLSB:
        define_count(d, find_bit(d, SIM_LOWEST_BIT));
        return true;
    case SpvOpGroupNonUniformBallotFindMSB:
        define_count(d, find_bit(d, SIM_HIGHEST_BIT));
        return true;
    default:
        return false;
    }
}

static bool decode_shuffle(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpGroupNonUniformBroadcast:
    case SpvOpGroupNonUniformShuffle:
    case SpvOpGroupNonUniformShuffleXor:
    case SpvOpGroupNonUniformShuffleUp:
    case SpvOpGroupNonUniformShuffleDown:
    case SpvOpGroupNonUniformQuadBroadcast:
    case SpvOpGroupNonUniformQuadSwap:
    case SpvOpGroupNonUniformRotateKHR:
        shuffle_value(d, 4, source_lane(d));
        return true;
    case SpvOpSubgroupReadInvocationKHR:
        shuffle_value(d, 3, vkml_sim_u32_at(d, 4));
        return true;
    case SpvOpGroupNonUniformBroadcastFirst:
    case SpvOpSubgroupFirstInvocationKHR:
        shuffle_value(d, vkml_word_count(d->instruction) - 1, first_lane(d));
        return true;
    default:
        return false;
    }
}

bool vkml_sim_decode_subgroup(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    if (opcode >= SpvOpDPdx && opcode <= SpvOpFwidthCoarse) {
        derive(d);
        return true;
    }
    if (opcode >= SpvOpGroupNonUniformIAdd && opcode <= SpvOpGroupNonUniformLogicalXor) {
        arithmetic(d);
        return true;
    }
    return decode_vote(d) || decode_shuffle(d);
}
