/* The loop over a subgroup's ops, and its control flow. */
#include "runtime/simulator/execute/checks.h"

enum {
    PASSES_BETWEEN_LOOKS = 1 << 10 /* at whether the run stops */
};

SIM_VECTORIZED static void expand(uint32_t *enabled, uint32_t word)
{
    for (uint32_t bit = 0; bit < 32; bit++) {
        enabled[bit] = -(word >> bit & 1);
    }
}

void vkml_sim_activate(sim_subgroup *s, sim_mask lanes)
{
    if (lanes == s->active) {
        return;
    }
    s->active = lanes;
    const uint32_t words[] = {(uint32_t)lanes, (uint32_t)(lanes >> 32), (uint32_t)(lanes >> 64),
                              (uint32_t)(lanes >> 96)};
    uint32_t count = 0;
    for (uint32_t first = 0; first < s->width; first += 32) {
        expand(s->enabled + first, words[first / 32]);
        for (uint32_t bits = words[first / 32]; bits; bits &= bits - 1) {
            s->lanes[count++] = (uint8_t)(first + (uint32_t)__builtin_ctz(bits));
        }
    }
    s->lane_count = count;
}

/* ---- Control flow */

/* There is room, since each pending entry has lanes of its own. */
static void postpone(sim_subgroup *s, uint32_t op, sim_mask lanes)
{
    uint32_t at = s->pending_count;
    while (at && s->pending[at - 1].op < op) {
        at--;
    }
    if (at && s->pending[at - 1].op == op) {
        s->pending[at - 1].lanes |= lanes;
        return;
    }
    for (uint32_t i = s->pending_count++; i > at; i--) {
        s->pending[i] = s->pending[i - 1];
    }
    s->pending[at] = (sim_pending){lanes, op};
}

/* Turns to the lanes that are furthest behind, and gives their op. */
static uint32_t resume(sim_subgroup *s)
{
    const sim_pending *next = &s->pending[--s->pending_count];
    vkml_sim_activate(s, next->lanes);
    return next->op;
}

static inline uint32_t go_to(sim_subgroup *s, uint32_t op)
{
    if (!s->pending_count || op < s->pending[s->pending_count - 1].op) {
        return op;
    }
    postpone(s, op, s->active);
    return resume(s);
}

/* A bit for each of up to 32 values that is not zero. */
SIM_VECTORIZED static uint32_t compress(const sim_u32 *values, size_t count)
{
    uint32_t word = 0, bit = 0;
    SIM_EACH_OF_WIDTH(lane, count) {
        word |= (uint32_t)(values[lane] != 0) << bit++;
    }
    return word;
}

static uint32_t branch(sim_subgroup *s, const sim_op *op)
{
    if (s->is_tainted[op->a]) {
        vkml_sim_require_defined(s, op, op->a, false, "branches on");
    }
    const sim_u32 *condition = sim_row(s, op->a);
    sim_mask taken = compress(condition, vkml_min(s->width, 32));
    for (size_t first = 32; first < s->width; first += 32) {
        taken |= (sim_mask)compress(condition + first, 32) << first;
    }
    taken &= s->active;
    if (!taken || taken == s->active) {
        return go_to(s, taken ? op->b : op->c);
    }
    postpone(s, op->b, taken);
    postpone(s, op->c, s->active & ~taken);
    return resume(s);
}

/* After each jump back. */
static bool may_loop(sim_worker *worker)
{
    uint64_t limit = worker->run->dispatch->max_passes;
    if (++worker->passes == limit) {
        return sim_go_on(worker, vkml_fail(&worker->err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                                           "needs more passes of its loops than are simulated"));
    }
    return worker->passes % PASSES_BETWEEN_LOOKS || !atomic_load(&worker->run->stops);
}

/* ---- Moves */

SIM_VECTORIZED static void blend(sim_u32 *restrict to, const sim_u32 *restrict from,
                                 const uint32_t *restrict enabled, size_t width)
{
    SIM_EACH_OF_WIDTH(lane, width) {
        to[lane] ^= (to[lane] ^ from[lane]) & enabled[lane];
    }
}

SIM_VECTORIZED static void blend_wide(sim_u64 *restrict to, const sim_u64 *restrict from,
                                      const uint32_t *restrict enabled, size_t width)
{
    SIM_EACH_OF_WIDTH(lane, width) {
        to[lane] ^= (to[lane] ^ from[lane]) & (uint64_t)(int64_t)(int32_t)enabled[lane];
    }
}

void vkml_sim_move_slot(sim_subgroup *s, const sim_op *op, sim_slot to, sim_slot from, bool wide)
{
    if (to == from) {
        return;
    }
    if (wide) {
        blend_wide((sim_u64 *)sim_row(s, to), (const sim_u64 *)sim_row(s, from), s->enabled,
                   s->width);
    } else {
        blend(sim_row(s, to), sim_row(s, from), s->enabled, s->width);
    }
    if (s->is_tainted[from] | s->is_tainted[to]) {
        vkml_sim_move_causes(s, op, to, from, wide);
    }
}

static void declare(sim_subgroup *s, const sim_op *op)
{
    size_t size_bytes = s->width * sizeof(uint32_t) << op->wide;
    memset(sim_row(s, op->result), 0, size_bytes);
    if (s->run->checks) {
        memset(sim_cause_row(s, op->result), VKML_SIM_UNWRITTEN, size_bytes);
        s->is_tainted[op->result] = true;
    }
}

/* ---- The rest */

static void read_clock(sim_subgroup *s, const sim_op *op)
{
    s->clock++;
    SIM_EACH_LANE(lane, s) {
        sim_set(s, op->result, true, lane, s->clock);
        sim_set_causes(s, op->result, true, lane, 0);
    }
}

static void order(sim_subgroup *s, const sim_op *op)
{
    if (s->run->checks && op->code == SIM_OP_FENCE) {
        vkml_sim_order_fence(s, op->variant);
    } else if (s->run->checks) {
        vkml_sim_order_subgroup_barrier(s, op->variant);
    }
}

static void wait_for_group(sim_subgroup *s, const sim_op *op)
{
    (void)op;
    s->progress = SIM_WAITING;
    s->yields = true;
}

static void cooperate(sim_subgroup *s, const sim_op *op)
{
    bool is_collective = op->code == SIM_OP_COLLECTIVE;
    const sim_layout *layout =
        is_collective ? ((const sim_collective *)op->detail)->a.layout : op->detail;
    if (layout->spans_group) {
        wait_for_group(s, op);
        return;
    }
    if (s->run->checks && s->lane_count != s->run->program->lanes) {
        vkml_sim_report_divergence(s, op, s, 1);
    }
    if (is_collective) {
        vkml_sim_execute_collective(s, 1, op);
    }
}

static sim_executor *const executors[] = {
    [SIM_OP_DECLARE] = declare,
    [SIM_OP_GROUP_BARRIER] = wait_for_group,
    [SIM_OP_SUBGROUP_BARRIER] = order,
    [SIM_OP_FENCE] = order,
    [SIM_OP_LOAD] = vkml_sim_execute_load,
    [SIM_OP_STORE] = vkml_sim_execute_store,
    [SIM_OP_ATOMIC] = vkml_sim_execute_atomic,
    [SIM_OP_RESOLVE] = vkml_sim_execute_resolve,
    [SIM_OP_MEASURE] = vkml_sim_execute_measure,
    [SIM_OP_IMAGE] = vkml_sim_execute_image,
    [SIM_OP_SHUFFLE] = vkml_sim_execute_shuffle,
    [SIM_OP_BALLOT] = vkml_sim_execute_ballot,
    [SIM_OP_MATCH] = vkml_sim_execute_ballot,
    [SIM_OP_FOLD] = vkml_sim_execute_fold,
    [SIM_OP_CONVERGE] = cooperate,
    [SIM_OP_COLLECTIVE] = cooperate,
    [SIM_OP_CALL] = vkml_sim_execute_call,
    [SIM_OP_CLOCK] = read_clock,
};

static inline void compute(sim_subgroup *s, const sim_op *op, bool is_checked)
{
    op->loop(sim_row(s, op->result), sim_row(s, op->a), sim_row(s, op->b), sim_row(s, op->c),
             s->width);
    if (!is_checked) {
        return;
    }
    if (s->is_tainted[op->a] | s->is_tainted[op->b] | s->is_tainted[op->c]) {
        vkml_sim_spread_causes(s, op);
    } else {
        s->is_tainted[op->result] = false;
    }
}

static uint32_t finish_lanes(sim_subgroup *s, const sim_op *op)
{
    if (op->code == SIM_OP_UNREACHABLE && s->run->checks) {
        vkml_sim_report(s, op, s->lanes[0], VKML_SIM_UNDEFINED_VALUE,
                        "reaches code that is marked unreachable, such as the end of a function "
                        "with no return");
    }
    if (s->pending_count) {
        return resume(s);
    }
    s->progress = SIM_DONE;
    s->yields = true;
    return 0;
}

void vkml_sim_step(sim_subgroup *s)
{
    sim_worker *worker = s->group->worker;
    const sim_op *ops = s->run->program->ops.items, *next = ops + s->next;
    const bool is_checked = s->run->checks;
    uint64_t count = 0;
    for (s->yields = false; !s->yields; count++) {
        const sim_op *op = next++;
        if (op->code == SIM_OP_COMPUTE) {
            compute(s, op, is_checked);
            continue;
        }
        switch (op->code) {
        case SIM_OP_MOVE:
            vkml_sim_move_slot(s, op, op->result, op->a, op->wide);
            break;
        case SIM_OP_HAZARD:
            if (is_checked) {
                vkml_sim_execute_hazard(s, op);
            }
            break;
        case SIM_OP_JUMP:
        case SIM_OP_BRANCH:
            next = ops + (op->code == SIM_OP_JUMP ? go_to(s, op->b) : branch(s, op));
            s->yields = next <= op && !may_loop(worker);
            break;
        case SIM_OP_EXIT:
        case SIM_OP_UNREACHABLE:
            next = ops + finish_lanes(s, op);
            break;
        default:
            executors[op->code](s, op);
            break;
        }
    }
    s->next = (uint32_t)(next - ops);
    worker->work += count * s->width;
}
