/* What a checked run does besides: it follows undefined values, keeps a shadow of each access to
 * find races, and words its findings. All of these may be called only if the run has `checks`. */
#ifndef VKML_RUNTIME_SIMULATOR_EXECUTE_CHECKS_H
#define VKML_RUNTIME_SIMULATOR_EXECUTE_CHECKS_H

#include "runtime/simulator/execute/state.h"

enum {
    SIM_CAUSE_UNDEF = VKML_SIM_UNWRITTEN + 1, /* SPIR-V's OpUndef */
};

/* When the clock showed `time`, this group began to run. */
typedef struct {
    uint32_t time;
    uint64_t group;
} sim_turn;

typedef struct sim_release sim_release;

struct sim_checks {
    vkml_sim_checker *checker;
    uint8_t *causes;   /* for each op: the cause of the undefined values that start there, or 0 */
    uint8_t *reported; /* for each op: a bit for each kind of finding that it has had */

    uint32_t clock; /* moves on wherever the order of accesses may change */
    VKML_LIST(sim_turn) turns;
    VKML_LIST(sim_release) releases; /* item 0 stands for none */
    vkml_map released; /* by the place of an atomic: what a reader of it may acquire */

    /* For searches among the releases. */
    VKML_LIST(uint32_t) stack;
    uint32_t search, found, found_from;
};

/* An access, as the shadow remembers it: time, site, thread and two flags, from the top. 0 is none.
 */
typedef uint64_t sim_stamp;

enum {
    SIM_STAMP_ATOMIC = 1,
    SIM_STAMP_UPDATES = 2, /* of an atomic: it is no mere load */
    SIM_STAMP_AGREED = 2,  /* of a plain store: another thread stored the same, in no order */
    SIM_STAMP_THREAD_SHIFT = 2,
    SIM_STAMP_SITE_SHIFT = 13,
    SIM_STAMP_TIME_SHIFT = 32,
};

static inline uint32_t sim_stamp_thread(sim_stamp stamp)
{
    return (uint32_t)stamp >> SIM_STAMP_THREAD_SHIFT & (SIM_MAX_THREADS - 1);
}

static inline uint32_t sim_stamp_time(sim_stamp stamp)
{
    return (uint32_t)(stamp >> SIM_STAMP_TIME_SHIFT);
}

/* ---- undefined.c */

/* After a SIM_OP_COMPUTE that has a tainted operand. */
sim_executor vkml_sim_spread_causes;

/* After a move with either side tainted. */
void vkml_sim_move_causes(sim_subgroup *s, const sim_op *op, sim_slot to, sim_slot from, bool wide);

sim_executor vkml_sim_execute_hazard;

/* Takes the taint off a slot, if none of its lanes is undefined any longer. */
void vkml_sim_clean(sim_subgroup *s, sim_slot slot, bool wide);

/* A finding if an active lane's value is undefined. `use` is as "branches on". */
void vkml_sim_require_defined(sim_subgroup *s, const sim_op *op, sim_slot slot, bool wide,
                              const char *use);

/* ---- ordering.c: which accesses come before which */

/* The group is about to run, for the first time or after others have. */
void vkml_sim_order_turn(sim_group *group, bool is_first);

void vkml_sim_order_group_barrier(sim_group *group, uint8_t orders);
void vkml_sim_order_subgroup_barrier(sim_subgroup *s, uint8_t orders);
void vkml_sim_order_fence(sim_subgroup *s, uint8_t orders);

/* The active lanes have all come to one op, which orders no memory. */
void vkml_sim_order_meeting(sim_subgroup *s);

/* An atomic acquires before its access is checked, and releases after. */
void vkml_sim_order_read(sim_subgroup *s, const sim_region *region, uint64_t offset,
                         uint8_t orders);
void vkml_sim_order_write(sim_subgroup *s, const sim_region *region, uint64_t offset,
                          uint8_t orders, bool keeps_earlier);

/* Whether an access comes before what the lane does now. A plain store must also have been made
 * visible; for any other it is enough to have ended. */
bool vkml_sim_comes_before(const sim_subgroup *s, size_t lane, sim_stamp stamp, bool is_shared,
                           bool is_store);

uint64_t vkml_sim_group_at(const sim_checks *checks, uint32_t time);

/* ---- races.c */

/* For each lane of the part, and each leaf of its access. */
void vkml_sim_check_reads(sim_subgroup *s, const sim_op *op, const sim_part *part);

/* One scalar of one lane. */
typedef struct {
    const sim_part *part;
    size_t lane;
    const sim_leaf *leaf;
} sim_touch;

/* `changes` says of each lane whether it stored something new. */
void vkml_sim_check_writes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                           const sim_leaf *leaf, const bool *changes);
void vkml_sim_check_atomic(sim_subgroup *s, const sim_op *op, sim_touch touch, bool updates);

/* ---- findings.c */

void vkml_sim_report_race(sim_subgroup *s, const sim_op *op, sim_touch touch, const char *verb,
                          sim_stamp other, bool is_other_store);

/* `term` is the index that is beyond its count, if one is. The part's region may be NULL. */
void vkml_sim_report_bounds(sim_subgroup *s, const sim_op *op, sim_touch touch,
                            const sim_step *term);

void vkml_sim_report_misalignment(sim_subgroup *s, const sim_op *op, sim_touch touch);

void vkml_sim_report_texel(sim_subgroup *s, const sim_op *op, size_t lane, const sim_region *region,
                           const vkml_sim_image *image, const int32_t at[4], int32_t level);

/* The rest of the message, for what has no sim_access. */
void vkml_sim_report(sim_subgroup *s, const sim_op *op, size_t lane, vkml_sim_finding_kind kind,
                     const char *format, ...) VKML_PRINTF(5, 6);

void vkml_sim_report_use(sim_subgroup *s, const sim_op *op, size_t lane, const char *use,
                         uint8_t cause);

/* Only some threads of these neighbouring subgroups are at the op that `s` is at. */
void vkml_sim_report_divergence(sim_subgroup *s, const sim_op *op, const sim_subgroup *subgroups,
                                uint32_t count);

/* The cause for a value that `op` leaves undefined, which is `what`. */
uint8_t vkml_sim_cause(sim_subgroup *s, const sim_op *op, size_t lane, const char *what);

/* Replaces each VKML_SIM_UNWRITTEN among the causes of what was read with one that says where. */
uint64_t vkml_sim_name_unwritten(sim_subgroup *s, const sim_op *op, sim_touch touch,
                                 uint64_t causes);

#endif
