/* Ops in which the lanes of a subgroup see each other's values. */
#include <math.h>

#include "runtime/simulator/execute/checks.h"
#include "runtime/simulator/floats.h"

enum {
    MASK_WORDS = 4
};

/* A double has so many digits that a narrower float's sum or product is not rounded twice. */
static uint64_t combine_floats(sim_combiner combiner, vkml_dtype dtype, uint64_t a, uint64_t b)
{
    double x = vkml_sim_float_value(dtype, a), y = vkml_sim_float_value(dtype, b);
    switch (combiner) {
    case SIM_COMBINE_ADD:
        return vkml_sim_float_bits(dtype, x + y);
    case SIM_COMBINE_MUL:
        return vkml_sim_float_bits(dtype, x * y);
    case SIM_COMBINE_MIN:
        return y < x || isnan(x) ? b : a;
    default:
        return y > x || isnan(x) ? b : a;
    }
}

uint64_t vkml_sim_combine(sim_combiner combiner, vkml_dtype dtype, uint64_t a, uint64_t b)
{
    if (combiner <= SIM_COMBINE_MAX && sim_is_float(dtype)) {
        return combine_floats(combiner, dtype, a, b);
    }
    uint64_t all = UINT64_MAX >> (64 - 8 * sim_size(dtype));
    uint64_t sign = sim_is_signed(dtype) ? all / 2 + 1 : 0;
    switch (combiner) {
    case SIM_COMBINE_ADD:
        return (a + b) & all;
    case SIM_COMBINE_MUL:
        return a * b & all;
    case SIM_COMBINE_MIN:
        return (b ^ sign) < (a ^ sign) ? b : a;
    case SIM_COMBINE_MAX:
        return (b ^ sign) > (a ^ sign) ? b : a;
    case SIM_COMBINE_AND:
        return a & b;
    case SIM_COMBINE_OR:
        return a | b;
    case SIM_COMBINE_XOR:
        return a ^ b;
    case SIM_COMBINE_FIRST:
        return a;
    default:
        return b;
    }
}

static uint64_t identity(sim_combiner combiner, vkml_dtype dtype)
{
    uint64_t all = UINT64_MAX >> (64 - 8 * sim_size(dtype));
    uint64_t sign = sim_is_signed(dtype) ? all / 2 + 1 : 0;
    bool is_float = sim_is_float(dtype);
    switch (combiner) {
    case SIM_COMBINE_MUL:
        return is_float ? vkml_sim_float_bits(dtype, 1) : 1;
    case SIM_COMBINE_MIN:
        return is_float ? vkml_sim_float_bits(dtype, INFINITY) : all ^ sign;
    case SIM_COMBINE_MAX:
        return is_float ? vkml_sim_float_bits(dtype, -INFINITY) : sign;
    case SIM_COMBINE_AND:
        return all;
    default:
        return 0;
    }
}

static void finish(sim_subgroup *s, const sim_op *op)
{
    if (s->run->checks) {
        vkml_sim_clean(s, op->result, op->is_result_wide);
        vkml_sim_order_meeting(s);
    }
}

/* ---- Shuffles and ballots */

static void shuffle_causes(sim_subgroup *s, const sim_op *op)
{
    SIM_EACH_LANE(lane, s) {
        uint64_t from = sim_get(s, op->b, false, lane);
        uint8_t cause = sim_first_cause(sim_causes(s, op->b, false, lane));
        if (!cause && (from >= s->width || !s->enabled[from])) {
            cause = vkml_sim_cause(
                s, op, lane,
                "a read of a lane that is inactive, or that the subgroup does not have");
        }
        sim_set_causes(s, op->result, op->wide, lane,
                       cause ? sim_all_bytes(cause, 4 << op->wide)
                             : sim_causes(s, op->a, op->wide, from));
    }
}

/* As on NVIDIA's GPUs, a lane whose source is absent gets its own value. */
void vkml_sim_execute_shuffle(sim_subgroup *s, const sim_op *op)
{
    const sim_u32 *values = sim_row(s, op->a), *sources = sim_row(s, op->b);
    sim_u32 *results = sim_row(s, op->result);
    const size_t width = s->width;
    const bool wide = op->wide;
    bool are_all_there = true;
    SIM_EACH_LANE(lane, s) {
        uint32_t from = sources[lane];
        bool is_there = from < width && s->enabled[from];
        sim_row_set(results, wide, lane, sim_row_get(values, wide, is_there ? from : lane));
        are_all_there &= is_there;
    }
    if (s->run->checks && (!are_all_there || s->is_tainted[op->a] || s->is_tainted[op->b] ||
                           s->is_tainted[op->result])) {
        shuffle_causes(s, op);
    }
    finish(s, op);
}

/* The active lanes whose operand is `value`. */
static sim_mask lanes_with(const sim_subgroup *s, const sim_op *op, uint64_t value)
{
    sim_mask lanes = 0;
    SIM_EACH_LANE(lane, s) {
        lanes |= sim_get(s, op->a, op->wide, lane) == value ? sim_bit(lane) : 0;
    }
    return lanes;
}

void vkml_sim_execute_ballot(sim_subgroup *s, const sim_op *op)
{
    sim_mask lanes = s->active & ~lanes_with(s, op, 0);
    uint32_t causes[MASK_WORDS] = {0};
    for (uint32_t i = 0; s->is_tainted[op->a] && i < s->lane_count; i++) {
        uint32_t lane = s->lanes[i];
        uint8_t cause = sim_first_cause(sim_causes(s, op->a, op->wide, lane));
        if (cause) {
            ((uint8_t *)causes)[lane / 8] = cause;
        }
    }
    SIM_EACH_LANE(lane, s) {
        if (op->code == SIM_OP_MATCH) {
            lanes = lanes_with(s, op, sim_get(s, op->a, op->wide, lane));
        }
        for (uint32_t k = 0; k < MASK_WORDS; k++) {
            sim_set(s, op->result + k, false, lane, (uint32_t)(lanes >> 32 * k));
            sim_set_causes(s, op->result + k, false, lane, causes[k]);
        }
    }
    finish(s, op);
}

/* ---- Reductions and scans */

/* In pairs, as GPUs do, which keeps the error of a long sum small. */
static uint64_t reduce(const sim_fold *fold, uint64_t *values, uint32_t count)
{
    for (uint32_t step = 1; step < count && fold->combiner != SIM_COMBINE_FIRST; step *= 2) {
        for (uint32_t i = 0; i + step < count; i += 2 * step) {
            values[i] = vkml_sim_combine(fold->combiner, fold->dtype, values[i], values[i + step]);
        }
    }
    return values[0];
}

static void fold_causes(sim_subgroup *s, const sim_op *op, const uint8_t *lanes, uint32_t count)
{
    const sim_fold *fold = op->detail;
    uint8_t cause = 0;
    for (uint32_t i = 0, seen = 0; i < count; i++) {
        uint32_t reach = fold->combiner == SIM_COMBINE_FIRST ? 1
                         : fold->scan == SIM_REDUCE          ? count
                                                    : i + (fold->scan == SIM_INCLUSIVE_SCAN);
        for (; seen < reach && !cause; seen++) {
            cause = sim_first_cause(sim_causes(s, op->a, op->wide, lanes[seen]));
        }
        sim_set_causes(s, op->result, op->wide, lanes[i],
                       sim_all_bytes(cause, sim_size(fold->dtype)));
    }
}

static void fold_lanes(sim_subgroup *s, const sim_op *op, sim_mask members)
{
    const sim_fold *fold = op->detail;
    uint8_t lanes[SIM_MAX_LANES];
    uint64_t values[SIM_MAX_LANES];
    uint32_t count = 0;
    do {
        lanes[count] = (uint8_t)sim_lowest(members);
        values[count] = sim_get(s, op->a, op->wide, lanes[count]);
        count++;
    } while (members &= members - 1);

    uint64_t sum = fold->scan == SIM_REDUCE ? reduce(fold, values, count)
                                            : identity(fold->combiner, fold->dtype);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t before = sum;
        if (fold->scan != SIM_REDUCE) {
            sum = i ? vkml_sim_combine(fold->combiner, fold->dtype, sum, values[i]) : values[0];
        }
        sim_set(s, op->result, op->wide, lanes[i], fold->scan == SIM_EXCLUSIVE_SCAN ? before : sum);
    }
    if (s->is_tainted[op->a] || s->is_tainted[op->result]) {
        fold_causes(s, op, lanes, count);
    }
}

void vkml_sim_execute_fold(sim_subgroup *s, const sim_op *op)
{
    const sim_fold *fold = op->detail;
    for (sim_mask left = s->active; left;) {
        uint32_t lane = sim_lowest(left);
        sim_mask members = ~(sim_mask)0 >> (SIM_MAX_LANES - fold->cluster)
                                               << (lane & ~(fold->cluster - 1));
        if (fold->partition.count) {
            members = sim_bit(lane);
            for (uint32_t k = 0; k < fold->partition.count; k++) {
                members |= (sim_mask)sim_get(s, fold->partition.slots[k], false, lane) << 32 * k;
            }
        }
        fold_lanes(s, op, members & left);
        left &= ~members;
    }
    finish(s, op);
}
