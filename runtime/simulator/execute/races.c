/* The shadow of memory, and the search for races in it.
 *
 * For each scalar it keeps three stamps: the last plain store, the last other access, and of the
 * other accesses that did not come before that one, the most distant. Barriers nest, so a store
 * that comes after those two comes after all. Atomics count among the others, so that they hide no
 * store. */
#include "runtime/simulator/execute/checks.h"

enum {
    PAGE_SHIFT = 8,
    PAGE_BYTES = 1 << PAGE_SHIFT,
    COARSEST = 2 /* a cell has 4 bytes, unless a page's accesses are smaller */
};

typedef enum {
    STORES,
    LATEST,
    DISTANT,
    PLANES
} plane;

/* A plane is made when its first stamp is. */
struct sim_page {
    sim_stamp *planes[PLANES];
    uint32_t fineness; /* a cell has 4 >> this bytes */
};

/* What one op's accesses have in common. */
typedef struct {
    sim_subgroup *s;
    const sim_op *op;
    sim_storage *storage;
    sim_stamp own;     /* for lane 0 */
    sim_stamp resumed; /* stamps from here on are the group's */
    sim_stamp synced;  /* and those below this are of stores that it sees */
    sim_stamp met;     /* or of other accesses that have ended */
    uint32_t lanes;
} context;

static sim_stamp stamp_at(uint32_t time)
{
    return (sim_stamp)time << SIM_STAMP_TIME_SHIFT;
}

static inline bool begin(context *c, sim_subgroup *s, const sim_op *op, const sim_region *region)
{
    sim_storage *storage = region->storage;
    sim_worker *worker = s->group->worker;
    if (!storage->is_watched) {
        return false;
    }
    if (!storage->shadow) {
        storage->shadow =
            VKML_NEW(&worker->arena, sim_page,
                     vkml_divide_up(storage->buffer->size_bytes, PAGE_BYTES), &worker->err);
    }
    const sim_group_order *order = &s->group->order;
    *c = (context){s,
                   op,
                   storage,
                   stamp_at(s->run->checks->clock) | op->site << SIM_STAMP_SITE_SHIFT |
                       s->first_thread << SIM_STAMP_THREAD_SHIFT,
                   storage->is_shared ? 0 : stamp_at(order->resumed),
                   stamp_at(order->synced[storage->is_shared]),
                   stamp_at(order->met),
                   s->run->program->lanes};
    return storage->shadow || vkml_sim_go_on(worker, false);
}

/* ---- Pages */

static uint32_t cells_of(uint32_t fineness)
{
    return PAGE_BYTES >> COARSEST << fineness;
}

static sim_stamp *make_plane(const context *c, uint32_t fineness)
{
    sim_worker *worker = c->s->group->worker;
    sim_stamp *stamps = VKML_NEW(&worker->arena, sim_stamp, cells_of(fineness), &worker->err);
    vkml_sim_go_on(worker, stamps);
    return stamps;
}

static void refine(const context *c, sim_page *page, uint32_t fineness)
{
    for (plane p = 0; p < PLANES; p++) {
        const sim_stamp *coarse = page->planes[p];
        page->planes[p] = coarse ? make_plane(c, fineness) : NULL;
        for (uint32_t i = 0; page->planes[p] && i < cells_of(fineness); i++) {
            page->planes[p][i] = coarse[i >> (fineness - page->fineness)];
        }
    }
    page->fineness = fineness;
}

typedef struct {
    sim_page *page;
    uint32_t index, size_bytes;
} cell;

/* The cell that starts at `offset`, and is no larger than `size_bytes`. */
static inline cell cell_at(const context *c, uint64_t offset, uint32_t size_bytes)
{
    sim_page *page = &c->storage->shadow[offset >> PAGE_SHIFT];
    uint32_t fineness =
        COARSEST - (uint32_t)__builtin_ctz((uint32_t)offset | size_bytes | 1 << COARSEST);
    if (fineness > page->fineness) {
        refine(c, page, fineness);
    }
    uint32_t shift = COARSEST - page->fineness;
    return (cell){page, (uint32_t)(offset % PAGE_BYTES) >> shift, 1u << shift};
}

static inline sim_stamp get(cell at, plane p)
{
    return at.page->planes[p] ? at.page->planes[p][at.index] : 0;
}

static inline void set(const context *c, cell at, plane p, sim_stamp stamp)
{
    if (at.page->planes[p] || (at.page->planes[p] = make_plane(c, at.page->fineness))) {
        at.page->planes[p][at.index] = stamp;
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define SIM_EACH_CELL(at, c, first, count)                                                         \
    for (cell at = {.size_bytes = 0}, done_ = at;                                                  \
         done_.size_bytes < (count) &&                                                             \
         (at = cell_at(c, (first) + done_.size_bytes, (count)-done_.size_bytes), true);            \
         done_.size_bytes += at.size_bytes)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t offset_of(sim_touch touch)
{
    return touch.part->region->offset_bytes + touch.part->offsets[touch.lane] + touch.leaf->offset;
}

/* ---- Stamps */

static inline sim_stamp own_stamp(const context *c, size_t lane)
{
    return c->own + (lane << SIM_STAMP_THREAD_SHIFT);
}

static inline bool is_before(const context *c, size_t lane, sim_stamp stamp, bool is_store)
{
    if (!stamp || (stamp >= c->resumed && (stamp < (is_store ? c->synced : c->met) ||
                                           sim_stamp_thread(stamp) == c->s->first_thread + lane))) {
        return true;
    }
    return vkml_sim_comes_before(c->s, lane, stamp, c->storage->is_shared, is_store);
}

/* What it would take to order an access that is no store: nothing, a subgroup's barrier, a group's,
 * or more. */
static inline uint32_t distance(const context *c, size_t lane, sim_stamp stamp)
{
    if (stamp < c->resumed) {
        return stamp ? 3 : 0;
    }
    uint32_t other = sim_stamp_thread(stamp) - c->s->first_thread;
    if (stamp < c->met || other == lane) {
        return 0;
    }
    return other >= c->lanes ? 2 : sim_stamp_time(stamp) >= c->s->order.met[lane];
}

static inline void remember(const context *c, cell at, size_t lane, sim_stamp latest,
                            sim_stamp distant, uint32_t flags)
{
    uint32_t far = distance(c, lane, latest);
    if (far && far >= distance(c, lane, distant)) {
        set(c, at, DISTANT, latest);
    }
    set(c, at, LATEST, own_stamp(c, lane) | flags);
}

static uint64_t bloom_bit(const context *c, cell at)
{
    uint64_t key =
        (uint64_t)(at.page - c->storage->shadow) * PAGE_BYTES + (uint64_t)at.index * at.size_bytes;
    return UINT64_C(1) << (key * UINT64_C(0x9E3779B97F4A7C15) >> 58);
}

/* ---- Accesses */

/* A thread that stored the same value itself cannot tell whose it reads. */
static void check_store_before(const context *c, sim_touch touch, cell at, const char *verb)
{
    sim_stamp store = get(at, STORES);
    if (!is_before(c, touch.lane, store, true) &&
        !(store & SIM_STAMP_AGREED && c->s->order.agreed[touch.lane] & bloom_bit(c, at))) {
        vkml_sim_report_race(c->s, c->op, touch, verb, store, true);
    }
}

/* Of the accesses that are no plain stores, those whose flags under `mask` are `flags`. */
static void check_others_before(const context *c, sim_touch touch, cell at, const char *verb,
                                uint32_t mask, uint32_t flags)
{
    for (plane p = LATEST; p <= DISTANT; p++) {
        sim_stamp stamp = get(at, p);
        if ((stamp & mask) == flags && !is_before(c, touch.lane, stamp, false)) {
            vkml_sim_report_race(c->s, c->op, touch, verb, stamp, false);
        }
    }
}

static inline void check_read(const context *c, sim_touch touch, cell at)
{
    sim_stamp store = get(at, STORES), latest = get(at, LATEST), distant = get(at, DISTANT);
    if (store && (store < c->resumed || store >= c->synced)) {
        check_store_before(c, touch, at, "read");
    }
    if ((latest | distant) & SIM_STAMP_UPDATES) {
        check_others_before(c, touch, at, "read", SIM_STAMP_UPDATES, SIM_STAMP_UPDATES);
    }
    remember(c, at, touch.lane, latest, distant, 0);
}

void vkml_sim_check_reads(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    context c;
    if (!begin(&c, s, op, part->region)) {
        return;
    }
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        const uint32_t size_bytes = leaf->size_bytes;
        SIM_EACH_LANE(lane, part) {
            sim_touch touch = {part, lane, leaf};
            uint64_t offset = offset_of(touch);
            SIM_EACH_CELL(at, &c, offset, size_bytes) {
                check_read(&c, touch, at);
            }
        }
    }
}

/* Notes that this lane, and the thread of `store` if it is still there, stored the same. */
static void agree(const context *c, cell at, size_t lane, sim_stamp store)
{
    sim_group *group = c->s->group;
    uint32_t other = sim_stamp_thread(store);
    c->s->order.agreed[lane] |= bloom_bit(c, at);
    if (store >= c->resumed) {
        group->subgroups[other / c->lanes].order.agreed[other % c->lanes] |= bloom_bit(c, at);
    }
    set(c, at, STORES, own_stamp(c, lane) | SIM_STAMP_AGREED);
}

void vkml_sim_check_write(sim_subgroup *s, const sim_op *op, sim_touch touch, bool changes)
{
    context c;
    if (!begin(&c, s, op, touch.part->region)) {
        return;
    }
    uint64_t offset = offset_of(touch);
    SIM_EACH_CELL(at, &c, offset, touch.leaf->size_bytes) {
        sim_stamp store = get(at, STORES);
        bool is_ordered = is_before(&c, touch.lane, store, true);
        bool was_updated = (get(at, LATEST) | get(at, DISTANT)) & SIM_STAMP_UPDATES;
        if (!changes && !was_updated && (!is_ordered || store & SIM_STAMP_AGREED)) {
            agree(&c, at, touch.lane, store);
            continue;
        }
        if (!is_ordered) {
            vkml_sim_report_race(s, op, touch, "written", store, true);
        }
        check_others_before(&c, touch, at, "written", 0, 0);
        set(&c, at, STORES, own_stamp(&c, touch.lane));
        /* What comes after this store comes after those. */
        for (plane p = LATEST; p <= DISTANT; p++) {
            if (get(at, p)) {
                set(&c, at, p, 0);
            }
        }
    }
}

void vkml_sim_check_atomic(sim_subgroup *s, const sim_op *op, sim_touch touch, bool updates)
{
    context c;
    if (!begin(&c, s, op, touch.part->region)) {
        return;
    }
    const char *verb = updates ? "updated atomically" : "read atomically";
    uint64_t offset = offset_of(touch);
    SIM_EACH_CELL(at, &c, offset, touch.leaf->size_bytes) {
        sim_stamp store = get(at, STORES);
        if (updates && !is_before(&c, touch.lane, store, true)) {
            vkml_sim_report_race(s, op, touch, verb, store, true);
        } else {
            check_store_before(&c, touch, at, verb);
        }
        if (updates) {
            check_others_before(&c, touch, at, verb, SIM_STAMP_ATOMIC, 0);
        }
        remember(&c, at, touch.lane, get(at, LATEST), get(at, DISTANT),
                 SIM_STAMP_ATOMIC | (updates ? SIM_STAMP_UPDATES : 0));
    }
}
