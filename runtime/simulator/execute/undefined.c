/* Undefined values, followed byte by byte. As in Memcheck, one may be copied and computed with; it
 * is a finding only once it decides a branch or an address. A byte with some defined bits counts as
 * defined, so that bit fields raise no false alarm. */
#include "runtime/simulator/execute/checks.h"

#define EVERY_BYTE UINT64_C(0x0101010101010101)

/* 0xFF for each byte that is not zero. */
static uint64_t nonzero_bytes(uint64_t bytes)
{
    uint64_t tops = ((bytes & 0x7F * EVERY_BYTE) + 0x7F * EVERY_BYTE) | bytes;
    return (tops >> 7 & EVERY_BYTE) * 0xFF;
}

static uint64_t either(uint64_t a, uint64_t b)
{
    return a | (b & ~nonzero_bytes(a));
}

SIM_VECTORIZED static uint32_t any_in_row(const sim_u32 *row, size_t width)
{
    uint32_t any = 0;
    SIM_EACH_OF_WIDTH(lane, width) {
        any |= row[lane];
    }
    return any;
}

void vkml_sim_clean(sim_subgroup *s, sim_slot slot, bool wide)
{
    s->is_tainted[slot] =
        s->is_tainted[slot] && any_in_row(sim_cause_row(s, slot), s->width << wide);
}

void vkml_sim_require_defined(sim_subgroup *s, const sim_op *op, sim_slot slot, bool wide,
                              const char *use)
{
    SIM_EACH_LANE(lane, s) {
        uint8_t cause = sim_first_cause(sim_causes(s, slot, wide, lane));
        if (cause) {
            vkml_sim_report_use(s, op, lane, use, cause);
            return;
        }
    }
}

/* ---- Arithmetic */

typedef struct {
    uint64_t value, causes;
} operand;

/* The bytes of an AND's result that `mask` decides alone. One with its top bit set is taken to
 * clear a field for a new value, which then defines the bytes that it touches. */
static uint64_t cleared_by(operand mask, uint32_t size_bytes)
{
    bool clears_field =
        mask.value >> (8 * size_bytes - 1) && mask.value >> (8 * size_bytes - 8) == 0xFF;
    return ~nonzero_bytes(mask.causes) &
           (clears_field ? nonzero_bytes(~mask.value) : ~nonzero_bytes(mask.value));
}

static uint64_t shifted(const sim_op *op, uint64_t causes, uint64_t amount, uint32_t size_bytes)
{
    uint32_t bits = (uint32_t)(amount % (8 * size_bytes)), whole = bits & ~7u;
    uint64_t top = op->variant == SIM_SHIFT_SIGNED
                       ? sim_all_bytes((uint8_t)(causes >> (8 * size_bytes - 8)), size_bytes)
                       : 0;
    if (op->variant == SIM_SHIFT_LEFT) {
        return causes << whole & (bits % 8 ? nonzero_bytes(causes << whole << 8) : UINT64_MAX);
    }
    uint64_t kept = UINT64_MAX >> (64 - 8 * size_bytes) >> whole;
    uint64_t near = causes >> whole | (top & ~kept),
             far = causes >> whole >> 8 | (top & ~(kept >> 8));
    return near & (bits % 8 ? nonzero_bytes(far) : UINT64_MAX);
}

static uint64_t moved(const sim_op *op, operand a, operand b)
{
    return op->variant == SIM_JOIN_HALVES ? a.causes | b.causes << 32
           : op->variant == SIM_HIGH_HALF ? a.causes >> 32
                                          : a.causes;
}

static uint64_t spread(const sim_op *op, sim_spread rule, operand a, operand b, operand c)
{
    uint32_t size_bytes = 4 << op->is_result_wide;
    uint8_t first = sim_first_cause(a.causes ? a.causes : b.causes ? b.causes : c.causes);
    uint64_t all = sim_all_bytes(first, size_bytes), both = either(a.causes, b.causes);
    switch (rule) {
    case SIM_LOW_1:
    case SIM_LOW_2:
        return sim_all_bytes(first, rule == SIM_LOW_1 ? 1 : 2);
    case SIM_MOVED:
        return moved(op, a, b);
    case SIM_SHIFT:
        return b.causes ? all : shifted(op, a.causes, b.value, size_bytes);
    case SIM_BYTES:
        return both;
    case SIM_ZEROS:
        return both & ~cleared_by(a, size_bytes) & ~cleared_by(b, size_bytes);
    case SIM_ONES:
        return both & nonzero_bytes(~a.value | a.causes) & nonzero_bytes(~b.value | b.causes);
    case SIM_FACTOR:
        return (a.value | a.causes) && (b.value | b.causes) ? all : 0;
    case SIM_CHOSEN:
        return a.causes && (b.value != c.value || b.causes || c.causes) ? all
               : a.value                                                ? b.causes
                                                                        : c.causes;
    default:
        return all;
    }
}

void vkml_sim_spread_causes(sim_subgroup *s, const sim_op *op)
{
    const sim_operation_info *info = vkml_sim_operation_about(op->variant);
    bool wide = sim_class_is_wide(info->operands, op->wide);
    const sim_slot slots[] = {op->a, op->b, op->c};
    sim_u32 *causes = sim_cause_row(s, op->result);
    for (size_t lane = 0; lane < s->width; lane++) {
        operand in[3];
        for (size_t i = 0; i < 3; i++) {
            in[i] =
                (operand){sim_get(s, slots[i], wide, lane), sim_causes(s, slots[i], wide, lane)};
        }
        bool is_defined = !(in[0].causes | in[1].causes | in[2].causes);
        sim_row_set(causes, op->is_result_wide, lane,
                    is_defined ? 0 : spread(op, info->spread, in[0], in[1], in[2]));
    }
    s->is_tainted[op->result] = any_in_row(causes, s->width << op->is_result_wide);
}

void vkml_sim_execute_hazard(sim_subgroup *s, const sim_op *op)
{
    sim_u32 holds[SIM_MAX_LANES];
    vkml_sim_operation_about(op->variant)
        ->loops[op->wide](holds, sim_row(s, op->a), sim_row(s, op->b), sim_row(s, op->c), s->width);
    if (!any_in_row(holds, s->width)) {
        return;
    }
    SIM_EACH_LANE(lane, s) {
        if (holds[lane] && !sim_causes(s, op->result, op->is_result_wide, lane)) {
            uint8_t cause = vkml_sim_cause(s, op, lane, op->detail);
            sim_set_causes(s, op->result, op->is_result_wide, lane,
                           sim_all_bytes(cause, 4 << op->is_result_wide));
        }
    }
}

/* ---- Moves */

void vkml_sim_move_causes(sim_subgroup *s, const sim_op *op, sim_slot to, sim_slot from, bool wide)
{
    if (!s->is_tainted[from] && !s->pending_count) {
        s->is_tainted[to] = false;
        return;
    }
    const sim_access named = {.space = SIM_LOCAL, .path = op->detail};
    const sim_part part = {.access = op->code == SIM_OP_MOVE ? &named : op->detail};
    SIM_EACH_LANE(lane, s) {
        uint64_t causes = sim_causes(s, from, wide, lane);
        sim_set_causes(
            s, to, wide, lane,
            causes ? vkml_sim_name_unwritten(s, op, (sim_touch){&part, lane, NULL}, causes) : 0);
    }
    vkml_sim_clean(s, to, wide);
}
