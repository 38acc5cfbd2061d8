/* Which accesses come before which.
 *
 * One clock serves the whole run, and moves on at each barrier. So within a group it is enough to
 * compare an access's time with that of the last barrier.
 *
 * Atomics order what barriers cannot. A *release* stands for all that came before some point in
 * one subgroup, and refers to the releases that it had acquired by then. A subgroup has `released`
 * one at its last fence, which its later atomics publish; has `seen` those that its atomics read;
 * and `known` those that it has acquired. An access is ordered if a search from `known` finds a
 * release that covers it. Vector clocks would take memory by the square of the groups. */
#include "runtime/simulator/execute/checks.h"

#define NO_GROUP UINT64_MAX

struct sim_release {
    uint32_t time;       /* it covers the subgroup's accesses from before this, */
    uint32_t group_time; /* and the group's from before this */
    uint64_t group;      /* NO_GROUP for one that only joins two others */
    uint32_t earlier[2];
    uint32_t search; /* the last that came by */
    uint16_t first_thread;
    uint8_t orders; /* the memory that it covers */
};

enum {
    ALL_MEMORY = SIM_ORDERS_SHARED | SIM_ORDERS_BUFFERS
};

static uint32_t tick(sim_worker *worker)
{
    sim_checks *checks = worker->run->checks;
    if (checks->clock == UINT32_MAX) {
        sim_go_on(worker, vkml_fail(&worker->err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                                    "runs too long to be checked for races"));
        return checks->clock;
    }
    return ++checks->clock;
}

void vkml_sim_order_turn(sim_group *group, bool is_first)
{
    sim_worker *worker = group->worker;
    sim_checks *checks = worker->run->checks;
    sim_turn turn = {tick(worker), group->index};
    sim_go_on(worker, VKML_APPEND(&worker->arena, &checks->turns, turn, &worker->err));
    if (is_first) {
        group->reads.count = 0;
        group->order = (sim_group_order){.met = turn.time, .synced = {turn.time, turn.time}};
        for (sim_subgroup *s = group->subgroups; s < group->subgroups + group->subgroup_count;
             s++) {
            s->order.known = s->order.seen = s->order.released = 0;
            memset(s->order.agreed, 0, s->width * sizeof *s->order.agreed);
        }
    }
    group->order.resumed = turn.time;
}

uint64_t vkml_sim_group_at(const sim_checks *checks, uint32_t time)
{
    size_t low = 0, high = checks->turns.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(checks->turns.items[middle].time <= time ? &low : &high) = middle;
    }
    return high ? checks->turns.items[low].group : NO_GROUP;
}

/* ---- Releases */

static uint32_t add_release(sim_worker *worker, sim_release release)
{
    sim_checks *checks = worker->run->checks;
    bool ok =
        (checks->releases.count || VKML_PUSH(&worker->arena, &checks->releases, &worker->err)) &&
        VKML_APPEND(&worker->arena, &checks->releases, release, &worker->err);
    return sim_go_on(worker, ok) ? (uint32_t)checks->releases.count - 1 : 0;
}

static uint32_t join(sim_worker *worker, uint32_t a, uint32_t b)
{
    uint32_t older = (uint32_t)vkml_min(a, b), newer = (uint32_t)vkml_max(a, b);
    const sim_release *releases = worker->run->checks->releases.items;
    if (!older || older == newer || releases[newer].earlier[0] == older ||
        releases[newer].earlier[1] == older) {
        return newer;
    }
    uint32_t time = (uint32_t)vkml_max(releases[a].time, releases[b].time);
    return add_release(worker,
                       (sim_release){.time = time, .group = NO_GROUP, .earlier = {older, newer}});
}

static uint32_t release(sim_subgroup *s, uint8_t orders)
{
    sim_worker *worker = s->group->worker;
    return add_release(worker, (sim_release){.time = tick(worker),
                                             .group_time = s->group->order.met,
                                             .group = s->group->index,
                                             .earlier = {s->order.released, s->order.known},
                                             .first_thread = (uint16_t)s->first_thread,
                                             .orders = orders & ALL_MEMORY});
}

static void acquire(sim_subgroup *s)
{
    s->order.known = join(s->group->worker, s->order.known, s->order.seen);
    s->order.seen = 0;
}

static bool covers(const sim_release *it, const vkml_sim_program *program, uint64_t group,
                   sim_stamp stamp, uint8_t memory)
{
    bool is_own = sim_stamp_thread(stamp) - it->first_thread < program->lanes;
    return it->group == group && it->orders & memory &&
           sim_stamp_time(stamp) < (is_own ? it->time : it->group_time);
}

/* No release from before the access can lead to one that covers it, which keeps searches short. */
static bool is_acquired(const sim_subgroup *s, uint64_t group, sim_stamp stamp, uint8_t memory)
{
    sim_checks *checks = s->run->checks;
    sim_worker *worker = s->group->worker;
    sim_release *releases = checks->releases.items;
    if (checks->found_from == s->order.known &&
        covers(&releases[checks->found], s->run->program, group, stamp, memory)) {
        return true;
    }
    checks->search++;
    checks->stack.count = 0;
    for (uint32_t at = s->order.known; at;) {
        sim_release *it = &releases[at];
        if (it->search != checks->search && it->time > sim_stamp_time(stamp)) {
            it->search = checks->search;
            if (covers(it, s->run->program, group, stamp, memory)) {
                checks->found_from = s->order.known;
                checks->found = at;
                return true;
            }
            for (size_t i = 0; i < 2; i++) {
                sim_go_on(worker, !it->earlier[i] || VKML_APPEND(&worker->arena, &checks->stack,
                                                                 it->earlier[i], &worker->err));
            }
        }
        at = checks->stack.count ? checks->stack.items[--checks->stack.count] : 0;
    }
    return false;
}

bool vkml_sim_comes_before(const sim_subgroup *s, size_t lane, sim_stamp stamp, bool is_shared,
                           bool is_store)
{
    const sim_group *group = s->group;
    uint32_t time = sim_stamp_time(stamp), other = sim_stamp_thread(stamp) - s->first_thread;
    uint64_t its_group = is_shared || time >= group->order.resumed
                             ? group->index
                             : vkml_sim_group_at(s->run->checks, time);
    if (its_group == group->index) {
        const uint32_t *together = is_store ? s->order.synced : s->order.met;
        if (other == lane ||
            time < (is_store ? group->order.synced[is_shared] : group->order.met) ||
            (other < s->run->program->lanes && time < together[lane] && time < together[other])) {
            return true;
        }
    }
    return s->order.known &&
           is_acquired(s, its_group, stamp, is_shared ? SIM_ORDERS_SHARED : SIM_ORDERS_BUFFERS);
}

/* ---- Barriers and fences */

void vkml_sim_order_fence(sim_subgroup *s, uint8_t orders)
{
    s->group->order.fenced |= orders & ALL_MEMORY;
    if (orders & SIM_ACQUIRES) {
        acquire(s);
    }
    if (orders & SIM_RELEASES && s->run->program->has_atomics) {
        s->order.released = release(s, orders);
    }
}

SIM_VECTORIZED static void note_time(uint32_t *restrict times, const uint32_t *restrict enabled,
                                     size_t width, uint32_t now)
{
    SIM_EACH_OF_WIDTH(lane, width) {
        times[lane] ^= (times[lane] ^ now) & enabled[lane];
    }
}

void vkml_sim_order_meeting(sim_subgroup *s)
{
    note_time(s->order.met, s->enabled, s->width, tick(s->group->worker));
}

void vkml_sim_order_subgroup_barrier(sim_subgroup *s, uint8_t orders)
{
    vkml_sim_order_meeting(s);
    if ((orders | s->group->order.fenced) & ALL_MEMORY) {
        note_time(s->order.synced, s->enabled, s->width, s->run->checks->clock);
    }
    uint64_t agreed = 0;
    SIM_EACH_LANE(lane, s) {
        agreed |= s->order.agreed[lane];
    }
    for (uint32_t i = 0; agreed && i < s->lane_count; i++) {
        s->order.agreed[s->lanes[i]] = agreed;
    }
    uint8_t fenced = s->group->order.fenced;
    vkml_sim_order_fence(s, orders);
    s->group->order.fenced = fenced; /* its scope is too small to serve a group's barrier */
}

void vkml_sim_order_group_barrier(sim_group *group, uint8_t orders)
{
    sim_group_order *order = &group->order;
    sim_subgroup *first = group->subgroups, *end = first + group->subgroup_count;
    orders |= order->fenced;
    order->fenced = 0;
    group->reads.count = 0;
    order->met = tick(group->worker);
    order->synced[0] = orders & SIM_ORDERS_BUFFERS ? order->met : order->synced[0];
    order->synced[1] = orders & SIM_ORDERS_SHARED ? order->met : order->synced[1];
    if (!first->run->program->has_atomics) {
        return;
    }
    for (sim_subgroup *s = first; s < end; s++) {
        acquire(s);
        first->order.known = join(group->worker, first->order.known, s->order.known);
    }
    uint32_t released = orders & SIM_ORDERS_BUFFERS ? release(first, orders) : 0;
    for (sim_subgroup *s = first; s < end; s++) {
        s->order.known = first->order.known;
        s->order.released = released ? released : s->order.released;
    }
}

/* ---- Atomics */

typedef struct {
    uint64_t storage, offset;
} place;

static place place_of(const sim_subgroup *s, const sim_region *region, uint64_t offset)
{
    const sim_storage *storage = region->storage;
    return (place){storage->is_shared ? ~s->group->index : storage->index,
                   region->offset_bytes + offset};
}

void vkml_sim_order_read(sim_subgroup *s, const sim_region *region, uint64_t offset, uint8_t orders)
{
    place key = place_of(s, region, offset);
    const uint32_t *released = vkml_map_get(&s->run->checks->released, &key, sizeof key);
    if (released) {
        s->order.seen = join(s->group->worker, s->order.seen, *released);
    }
    if (orders & SIM_ACQUIRES || s->run->program->has_coherent) {
        acquire(s);
    }
}

void vkml_sim_order_write(sim_subgroup *s, const sim_region *region, uint64_t offset,
                          uint8_t orders, bool keeps_earlier)
{
    sim_worker *worker = s->group->worker;
    vkml_map *places = &s->run->checks->released;
    place key = place_of(s, region, offset);
    uint32_t own = orders & SIM_RELEASES ? release(s, ALL_MEMORY) : s->order.released;
    uint32_t *released = own ? vkml_map_make(&worker->arena, places, &key, sizeof key,
                                             sizeof *released, &worker->err)
                             : vkml_map_get(places, &key, sizeof key);
    if (sim_go_on(worker, released || !own) && released) {
        *released = keeps_earlier ? join(worker, *released, own) : own;
    }
}
