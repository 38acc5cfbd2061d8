/* The shadow of memory, and the search for races in it.
 *
 * For each scalar it keeps three stamps: the last plain store, the last other access, and of the
 * other accesses that did not come before that one, the most distant. Barriers nest, so a store
 * that comes after those two comes after all. Atomics count among the others, so that they hide no
 * store.
 *
 * Most reads of shared memory lie between two barriers with no store. Until there is one they are
 * only listed, and the next barrier drops the list. */
#include "runtime/simulator/execute/shadow.h"

enum {
    MAX_LISTED_READS = 1 << 12
};

/* What one op's accesses have in common. */
typedef struct {
    sim_worker *worker;
    sim_subgroup *s;
    const sim_op *op;
    sim_storage *storage;
    sim_stamp own;     /* for lane 0 */
    sim_stamp resumed; /* stamps from here on are the group's */
    sim_stamp synced;  /* and those below this are of stores that it sees */
    sim_stamp met;     /* or of other accesses that have ended */
    uint32_t lanes, first_thread;
} context;

struct sim_read {
    context c;
    sim_part part;
    uint8_t lanes[SIM_MAX_LANES];
    uint32_t offsets[SIM_MAX_LANES];
};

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
                     vkml_divide_up(storage->buffer->size_bytes, SIM_PAGE_BYTES), &worker->err);
    }
    const sim_group_order *order = &s->group->order;
    *c = (context){worker,
                   s,
                   op,
                   storage,
                   stamp_at(s->run->checks->clock) | op->site << SIM_STAMP_SITE_SHIFT |
                       s->first_thread << SIM_STAMP_THREAD_SHIFT,
                   storage->is_shared ? 0 : stamp_at(order->resumed),
                   stamp_at(order->synced[storage->is_shared]),
                   stamp_at(order->met),
                   s->run->program->lanes,
                   s->first_thread};
    return storage->shadow || sim_go_on(worker, false);
}

/* ---- Cells */

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define SIM_EACH_CELL(at, c, first, count)                                                         \
    for (sim_cell at = {.size_bytes = 0}, done_ = at;                                              \
         done_.size_bytes < (count) &&                                                             \
         (at = sim_cell_at((c)->worker, (c)->storage->shadow, (first) + done_.size_bytes,          \
                           (count)-done_.size_bytes),                                              \
         true);                                                                                    \
         done_.size_bytes += at.size_bytes)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t offset_of(sim_touch touch)
{
    return touch.part->region->offset_bytes + sim_offset(touch.part, touch.lane) +
           touch.leaf->offset;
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
    uint32_t other = sim_stamp_thread(stamp) - c->first_thread;
    uint32_t within_subgroup = (other != lane) & (sim_stamp_time(stamp) >= c->s->order.met[lane]);
    uint32_t within_group = other >= c->lanes ? 2 : within_subgroup;
    return stamp < c->resumed ? (stamp ? 3 : 0) : stamp < c->met ? 0 : within_group;
}

static inline void remember(const context *c, sim_cell at, size_t lane, sim_stamp latest,
                            sim_stamp distant, uint32_t flags)
{
    uint32_t far = distance(c, lane, latest);
    if (far && far >= distance(c, lane, distant)) {
        sim_set_stamp(c->worker, at, SIM_DISTANT, latest);
    }
    sim_set_stamp(c->worker, at, SIM_LATEST, own_stamp(c, lane) | flags);
}

static uint64_t bloom_bit(const context *c, sim_cell at)
{
    uint64_t key = (uint64_t)(at.page - c->storage->shadow) * SIM_PAGE_BYTES +
                   (uint64_t)at.index * at.size_bytes;
    return UINT64_C(1) << (key * UINT64_C(0x9E3779B97F4A7C15) >> 58);
}

/* ---- Accesses */

/* A thread that stored the same value itself cannot tell whose it reads. */
static void check_store_before(const context *c, sim_touch touch, sim_cell at, const char *verb)
{
    sim_stamp store = sim_stamp_of(at, SIM_STORES);
    if (!is_before(c, touch.lane, store, true) &&
        !(store & SIM_STAMP_AGREED && c->s->order.agreed[touch.lane] & bloom_bit(c, at))) {
        vkml_sim_report_race(c->s, c->op, touch, verb, store, true);
    }
}

/* Of the accesses that are no plain stores, those whose flags under `mask` are `flags`. */
static void check_others_before(const context *c, sim_touch touch, sim_cell at, const char *verb,
                                uint32_t mask, uint32_t flags)
{
    for (sim_plane p = SIM_LATEST; p <= SIM_DISTANT; p++) {
        sim_stamp stamp = sim_stamp_of(at, p);
        if ((stamp & mask) == flags && !is_before(c, touch.lane, stamp, false)) {
            vkml_sim_report_race(c->s, c->op, touch, verb, stamp, false);
        }
    }
}

static inline void check_read(const context *c, sim_touch touch, sim_cell at)
{
    sim_stamp store = sim_stamp_of(at, SIM_STORES), latest = sim_stamp_of(at, SIM_LATEST),
              distant = sim_stamp_of(at, SIM_DISTANT);
    if (store && (store < c->resumed || store >= c->synced)) {
        check_store_before(c, touch, at, "read");
    }
    if ((latest | distant) & SIM_STAMP_UPDATES) {
        check_others_before(c, touch, at, "read", SIM_STAMP_UPDATES, SIM_STAMP_UPDATES);
    }
    remember(c, at, touch.lane, latest, distant, 0);
}

/* The usual case: the leaf is one cell, whose store is long past and which no atomic has updated.
 * `c` comes by value, so that no stamp can be taken to overwrite it. Gives the lanes that it did.
 */
static uint32_t check_plain_reads(context c, const sim_part *part, const sim_leaf *leaf,
                                  uint32_t done)
{
    const uint32_t size_bytes = leaf->size_bytes, count = part->lane_count,
                   shift = (uint32_t)__builtin_ctz(size_bytes);
    const uint64_t start = part->region->offset_bytes + part->start + leaf->offset;
    const sim_page *const pages = c.storage->shadow;
    const uint8_t *const lanes = part->lanes;
    const uint32_t *const offsets = part->offsets;
    for (uint64_t previous = UINT64_MAX, repeats = 0; done < count; done++) {
        size_t lane = lanes[done];
        uint64_t offset = start + offsets[lane];
        repeats = offset == previous ? repeats + 1 : 0;
        previous = offset;
        if (repeats > 1) {
            continue; /* two readers of one subgroup stand for all */
        }
        const sim_page *page = &pages[offset / SIM_PAGE_BYTES];
        size_t index = offset % SIM_PAGE_BYTES >> shift;
        if (page->fineness + shift != SIM_COARSEST || size_bytes != 1u << shift ||
            offset & (size_bytes - 1) || !page->planes[SIM_LATEST]) {
            break;
        }
        sim_stamp store = page->planes[SIM_STORES] ? page->planes[SIM_STORES][index] : 0;
        sim_stamp latest = page->planes[SIM_LATEST][index];
        sim_stamp distant = page->planes[SIM_DISTANT] ? page->planes[SIM_DISTANT][index] : 0;
        uint32_t far = distance(&c, lane, latest);
        if ((store && (store < c.resumed || store >= c.synced) &&
             (store < c.resumed || sim_stamp_thread(store) != c.first_thread + lane)) ||
            (latest | distant) & SIM_STAMP_UPDATES || (far && !page->planes[SIM_DISTANT])) {
            break;
        }
        if (far) {
            page->planes[SIM_DISTANT][index] =
                far >= distance(&c, lane, distant) ? latest : distant;
        }
        page->planes[SIM_LATEST][index] = own_stamp(&c, lane);
    }
    return done;
}

static void check_reads(const context *c, const sim_part *part)
{
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        for (uint32_t i = 0; (i = check_plain_reads(*c, part, leaf, i)) < part->lane_count; i++) {
            sim_touch touch = {part, part->lanes[i], leaf};
            SIM_EACH_CELL(at, c, offset_of(touch), leaf->size_bytes) {
                check_read(c, touch, at);
            }
        }
    }
}

static void list_read(const context *c, const sim_part *part)
{
    sim_group *group = c->s->group;
    /* An item that has been used before needs no clearing. */
    sim_read *read = group->reads.count < group->reads.capacity
                         ? &group->reads.items[group->reads.count++]
                         : VKML_PUSH(&group->worker->arena, &group->reads, &group->worker->err);
    if (sim_go_on(group->worker, read)) {
        read->c = *c;
        read->part = *part;
        memcpy(read->lanes, part->lanes, part->lane_count);
        memcpy(read->offsets, part->offsets, c->s->width * sizeof *read->offsets);
    }
}

static void check_listed_reads(sim_group *group)
{
    VKML_EACH(sim_read, read, &group->reads) {
        read->part.lanes = read->lanes;
        read->part.offsets = read->offsets;
        check_reads(&read->c, &read->part);
    }
    group->reads.count = 0;
}

void vkml_sim_check_reads(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    context c;
    sim_group *group = s->group;
    if (!begin(&c, s, op, part->region)) {
        return;
    }
    if (!c.storage->is_shared || group->order.stored >= group->order.synced[true]) {
        check_reads(&c, part);
        return;
    }
    if (group->reads.count == MAX_LISTED_READS) {
        check_listed_reads(group);
    }
    list_read(&c, part);
}

static inline bool begin_change(context *c, sim_subgroup *s, const sim_op *op,
                                const sim_region *region)
{
    if (region->storage->is_shared) {
        s->group->order.stored = s->run->checks->clock;
        check_listed_reads(s->group);
    }
    return begin(c, s, op, region);
}

/* Notes that this lane, and the thread of `store` if it is still there, stored the same. */
static void agree(const context *c, sim_cell at, size_t lane, sim_stamp store)
{
    sim_group *group = c->s->group;
    uint32_t other = sim_stamp_thread(store);
    c->s->order.agreed[lane] |= bloom_bit(c, at);
    if (store >= c->resumed) {
        group->subgroups[other / c->lanes].order.agreed[other % c->lanes] |= bloom_bit(c, at);
    }
    sim_set_stamp(c->worker, at, SIM_STORES, own_stamp(c, lane) | SIM_STAMP_AGREED);
}

static void check_write(const context *c, sim_touch touch, sim_cell at, bool changes)
{
    sim_stamp store = sim_stamp_of(at, SIM_STORES), latest = sim_stamp_of(at, SIM_LATEST),
              distant = sim_stamp_of(at, SIM_DISTANT);
    bool is_ordered = is_before(c, touch.lane, store, true);
    if (!changes && !((latest | distant) & SIM_STAMP_UPDATES) &&
        (!is_ordered || store & SIM_STAMP_AGREED)) {
        agree(c, at, touch.lane, store);
        return;
    }
    if (!is_ordered) {
        vkml_sim_report_race(c->s, c->op, touch, "written", store, true);
    }
    sim_set_stamp(c->worker, at, SIM_STORES, own_stamp(c, touch.lane));
    if (latest) {
        check_others_before(c, touch, at, "written", 0, 0);
        sim_set_stamp(c->worker, at, SIM_LATEST,
                      0); /* what comes after this store comes after those */
    }
    if (distant) {
        sim_set_stamp(c->worker, at, SIM_DISTANT, 0);
    }
}

void vkml_sim_check_writes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                           const sim_leaf *leaf, const bool *changes)
{
    context c;
    if (!begin_change(&c, s, op, part->region)) {
        return;
    }
    SIM_EACH_LANE(lane, part) {
        sim_touch touch = {part, lane, leaf};
        SIM_EACH_CELL(at, &c, offset_of(touch), leaf->size_bytes) {
            check_write(&c, touch, at, changes[lane]);
        }
    }
}

void vkml_sim_check_atomic(sim_subgroup *s, const sim_op *op, sim_touch touch, bool updates)
{
    context c;
    if (!begin_change(&c, s, op, touch.part->region)) {
        return;
    }
    const char *verb = updates ? "updated atomically" : "read atomically";
    uint64_t offset = offset_of(touch);
    SIM_EACH_CELL(at, &c, offset, touch.leaf->size_bytes) {
        sim_stamp store = sim_stamp_of(at, SIM_STORES);
        if (updates && !is_before(&c, touch.lane, store, true)) {
            vkml_sim_report_race(s, op, touch, verb, store, true);
        } else {
            check_store_before(&c, touch, at, verb);
        }
        if (updates) {
            check_others_before(&c, touch, at, verb, SIM_STAMP_ATOMIC, 0);
        }
        remember(&c, at, touch.lane, sim_stamp_of(at, SIM_LATEST), sim_stamp_of(at, SIM_DISTANT),
                 SIM_STAMP_ATOMIC | (updates ? SIM_STAMP_UPDATES : 0));
    }
}
