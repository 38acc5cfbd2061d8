/* A dispatch as it runs: its memory, its workers, and their groups and subgroups. */
#ifndef VKML_RUNTIME_SIMULATOR_EXECUTE_STATE_H
#define VKML_RUNTIME_SIMULATOR_EXECUTE_STATE_H

#include <stdatomic.h>
#include <string.h>

#include "base/map.h"
#include "runtime/simulator/program.h"

/* ---- Memory */

typedef struct sim_page sim_page;

/* A buffer, or a group's shared memory. */
typedef struct {
    const vkml_sim_buffer *buffer;
    size_t index;     /* among the run's */
    bool is_shared;   /* and then it has no index */
    bool is_watched;  /* for races: the kernel may write it */
    bool is_written;  /* by the groups that have run */
    bool is_sliced;   /* the dispatch lists slices of it */
    sim_page *shadow; /* made at the first checked access */
} sim_storage;

/* What an access must stay inside. With no storage, it is a null descriptor. */
typedef struct {
    const char *name;
    sim_storage *storage;
    uint8_t *bytes;
    uint8_t *undefined; /* NULL if that is not tracked */
    uint64_t offset_bytes, size_bytes;
    uint64_t address; /* that stands for its first byte */
} sim_region;

typedef struct sim_checks sim_checks;

/* What all workers share, and only read. */
typedef struct {
    const vkml_sim_dispatch *dispatch;
    const vkml_sim_program *program;
    vkml_arena arena;
    uint64_t group_count; /* that are to run */

    vkml_sim_buffer push_buffer;
    VKML_LIST(sim_storage) storages;
    VKML_LIST(sim_region) bound;
    sim_region locals;           /* only its size counts, in slots */
    sim_region *wholes, *slices; /* for each of the dispatch's `buffers` and `slices` */

    sim_checks *checks; /* NULL for none. With them there is one worker, which may write here */
    atomic_bool stops;
} sim_run;

/* ---- Threads */

typedef unsigned __int128 sim_mask; /* a bit for each lane */
typedef struct sim_group sim_group;
typedef struct sim_worker sim_worker;

/* Lanes that wait for the others to come as far. */
typedef struct {
    sim_mask lanes;
    uint32_t op;
} sim_pending;

typedef enum {
    SIM_READY,
    SIM_WAITING, /* for the rest of the group, at the op before `next` */
    SIM_DONE,
} sim_progress;

enum {
    SIM_POLLS = 8
};

/* Which of a subgroup's past accesses come before its next. Times are those of the run's clock. */
typedef struct {
    uint32_t synced[SIM_MAX_LANES]; /* each lane's last subgroup barrier */
    uint32_t met[SIM_MAX_LANES];    /* or last subgroup operation, if that was later */
    uint64_t agreed[SIM_MAX_LANES]; /* a Bloom filter of where it stored what another thread did */
    uint32_t known, seen, released; /* as ordering.c has them */
} sim_subgroup_order;

typedef struct {
    sim_group *group;
    sim_run *run;
    uint32_t first_thread;
    size_t width;

    /* By slot. A byte of `causes` is 0 if that byte of the register is defined; but they count only
     * if the slot `is_tainted`, which without checks none is. */
    sim_u32 *registers, *causes;
    bool *is_tainted;

    sim_progress progress;
    uint32_t next;                      /* op */
    sim_pending pending[SIM_MAX_LANES]; /* by falling op */
    uint32_t pending_count;

    /* The active lanes, in three forms. */
    sim_mask existing, active;
    uint32_t enabled[SIM_MAX_LANES]; /* all ones or all zeros */
    uint8_t lanes[SIM_MAX_LANES];
    uint32_t lane_count;

    uint64_t polls[SIM_POLLS]; /* hashes of what the latest ops that may be waiting have read */
    uint16_t poll_count;
    bool yields;
    uint64_t clock;
    sim_subgroup_order order;
} sim_subgroup;

typedef struct sim_read sim_read;

/* Times, as above. */
typedef struct {
    uint32_t resumed;   /* when its turn began */
    uint32_t met;       /* the last barrier */
    uint32_t synced[2]; /* the last that ordered buffers, and shared memory */
    uint8_t fenced;     /* what fences have ordered since the last barrier */
    uint32_t stored;    /* the last store or atomic in shared memory */
} sim_group_order;

struct sim_group {
    sim_worker *worker;
    uint64_t index; /* in the dispatch */
    sim_subgroup *subgroups;
    uint32_t subgroup_count;
    vkml_sim_buffer shared_buffer;
    sim_storage shared_storage;
    sim_region *shared; /* a null region, and then each variable */
    sim_group_order order;
    VKML_LIST(sim_read) reads; /* of shared memory since the last barrier, that its shadow lacks */
};

typedef struct sim_footprint sim_footprint;

/* One of the host's threads. */
struct sim_worker {
    sim_run *run;
    vkml_arena arena;
    vkml_error err;
    bool failed;
    uint64_t passes, work;
    VKML_LIST(sim_group *) groups; /* those that are under way come first */
    sim_u32 *matrices;             /* room for three of the program's largest */
    vkml_sim_value *arguments;     /* room for those of any call */
    uint32_t row[SIM_MAX_LANES];   /* room for one slot */
    sim_footprint *footprints;     /* for each storage, while other workers run too */
    struct {
        uint64_t base;
        const sim_region *region;
    } pointers[16]; /* a cache */
};

/* ---- Registers */

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
/* Visits the `lanes` of a subgroup or a part. */
#define SIM_EACH_LANE(lane, of)                                                                    \
    for (size_t at_ = 0, end_ = (of)->lane_count, lane = 0;                                        \
         at_ < end_ && (lane = (of)->lanes[at_], true); at_++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline sim_mask sim_bit(size_t lane)
{
    return (sim_mask)1 << lane;
}

/* Of a mask that has any. */
static inline uint32_t sim_lowest(sim_mask lanes)
{
    return (uint64_t)lanes ? __builtin_ctzll((uint64_t)lanes)
                           : 64 + __builtin_ctzll((uint64_t)(lanes >> 64));
}

static inline sim_u32 *sim_row(const sim_subgroup *s, sim_slot slot)
{
    return s->registers + slot * s->width;
}

static inline sim_u32 *sim_cause_row(const sim_subgroup *s, sim_slot slot)
{
    return s->causes + slot * s->width;
}

static inline uint64_t sim_row_get(const sim_u32 *row, bool wide, size_t lane)
{
    return wide ? ((const sim_u64 *)row)[lane] : row[lane];
}

static inline void sim_row_set(sim_u32 *row, bool wide, size_t lane, uint64_t bits)
{
    if (wide) {
        ((sim_u64 *)row)[lane] = bits;
    } else {
        row[lane] = (uint32_t)bits;
    }
}

static inline uint64_t sim_get(const sim_subgroup *s, sim_slot slot, bool wide, size_t lane)
{
    return sim_row_get(sim_row(s, slot), wide, lane);
}

static inline void sim_set(sim_subgroup *s, sim_slot slot, bool wide, size_t lane, uint64_t bits)
{
    sim_row_set(sim_row(s, slot), wide, lane, bits);
}

/* A cause for each byte of a lane's value. */
static inline uint64_t sim_causes(const sim_subgroup *s, sim_slot slot, bool wide, size_t lane)
{
    return s->is_tainted[slot] ? sim_row_get(sim_cause_row(s, slot), wide, lane) : 0;
}

static inline void sim_set_causes(sim_subgroup *s, sim_slot slot, bool wide, size_t lane,
                                  uint64_t causes)
{
    if (causes && !s->is_tainted[slot]) {
        memset(sim_cause_row(s, slot), 0, s->width * sizeof(uint32_t) << wide);
        s->is_tainted[slot] = true;
    }
    if (s->is_tainted[slot]) {
        sim_row_set(sim_cause_row(s, slot), wide, lane, causes);
    }
}

/* The first of them, or 0. */
static inline uint8_t sim_first_cause(uint64_t causes)
{
    return causes ? (uint8_t)(causes >> (__builtin_ctzll(causes) & ~7)) : 0;
}

static inline uint64_t sim_all_bytes(uint8_t cause, uint32_t size_bytes)
{
    return cause * (UINT64_C(0x0101010101010101) >> (64 - 8 * size_bytes));
}

/* ---- Accesses */

static inline int64_t sim_index(const sim_subgroup *s, const sim_step *step, size_t lane)
{
    uint64_t bits = sim_get(s, step->index, step->wide, lane);
    return step->wide ? (int64_t)bits : (int32_t)bits;
}

/* An index with no count must only not be so far off that its offset could wrap. */
static inline bool sim_is_within(const sim_step *step, int64_t index)
{
    const int64_t far = INT64_C(1) << SIM_REGION_SHIFT;
    return step->count ? (uint64_t)index < step->count : index > -far && index < far;
}

/* Lanes that access one region, each at its own offset. With no region they are out of bounds. */
typedef struct {
    const sim_access *access;
    const sim_region *region;
    const uint8_t *lanes;
    uint32_t lane_count;
    uint64_t start;          /* in the region */
    const uint32_t *offsets; /* from there, by lane */
    uint32_t reach;          /* no offset is greater */
    bool is_whole; /* the lanes are all the active ones, and the others have an offset of 0 */
} sim_part;

static inline uint64_t sim_offset(const sim_part *part, size_t lane)
{
    return part->start + part->offsets[lane];
}

typedef void sim_visitor(sim_subgroup *s, const sim_op *op, const sim_part *part);

/* regions.c */
extern const uint32_t vkml_sim_no_offsets[SIM_MAX_LANES];

bool vkml_sim_map_regions(sim_run *run, vkml_error *err);
uint32_t vkml_sim_find_binding(const sim_run *run, const sim_resource *resource, uint64_t element);
const sim_region *vkml_sim_bound_region(const sim_run *run, uint64_t index);

/* Calls `visit` on parts that together are the active lanes, in order. */
void vkml_sim_visit(sim_subgroup *s, const sim_op *op, const sim_access *access,
                    sim_visitor *visit);

/* parallel.c. These are for a worker that has `footprints`. False if it must not write. */
void vkml_sim_note_read(sim_worker *worker, const sim_part *part);
bool vkml_sim_note_write(sim_worker *worker, const sim_part *part);

/* Runs the groups from `first` on, if the worker's so far show that more cores would pay. */
bool vkml_sim_run_in_parallel(sim_worker *worker, uint64_t first);

/* ---- Groups: groups.c */

/* Runs those from `first` up to `end`, in the order in which the run has them. */
void vkml_sim_run_groups(sim_worker *worker, uint64_t first, uint64_t end);

/* Stops the run if something has failed, and is `succeeded`. The worker's `err` must be set. */
static inline bool sim_go_on(sim_worker *worker, bool succeeded)
{
    if (!succeeded) {
        worker->failed = true;
        atomic_store(&worker->run->stops, true);
    }
    return succeeded;
}

void vkml_sim_group_id(const sim_run *run, uint64_t index, uint32_t id[3]);

/* ---- Ops */

/* step.c. Runs a subgroup until it is done, waits or yields. */
void vkml_sim_step(sim_subgroup *s);
void vkml_sim_activate(sim_subgroup *s, sim_mask lanes);

/* For the active lanes, with their causes. */
void vkml_sim_move_slot(sim_subgroup *s, const sim_op *op, sim_slot to, sim_slot from, bool wide);

typedef void sim_executor(sim_subgroup *s, const sim_op *op);

sim_executor vkml_sim_execute_load, vkml_sim_execute_store, vkml_sim_execute_atomic,
    vkml_sim_execute_resolve, vkml_sim_execute_measure, vkml_sim_execute_image,
    vkml_sim_execute_shuffle, vkml_sim_execute_ballot, vkml_sim_execute_fold, vkml_sim_execute_call;

/* memory.c. One lane's access to a texel, with all the checks. Gives a cause, or 0. */
uint8_t vkml_sim_read_bytes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                            uint8_t *bytes);
void vkml_sim_write_bytes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                          const uint8_t *bytes, uint8_t cause);

/* subgroups.c */
uint64_t vkml_sim_combine(sim_combiner combiner, vkml_dtype dtype, uint64_t a, uint64_t b);

/* matrices.c. The subgroups are neighbours in one group. */
void vkml_sim_execute_collective(sim_subgroup *subgroups, uint32_t count, const sim_op *op);

/* calls.c. Getting gives a cause, or 0, and setting takes one. */
uint8_t vkml_sim_get_value(const sim_subgroup *s, const sim_operand *operand, size_t lane,
                           vkml_sim_value *value);
void vkml_sim_set_value(sim_subgroup *s, const sim_operand *operand, size_t lane,
                        const vkml_sim_value *value, uint8_t cause);

#endif
