#include "runtime/simulator/execute/shadow.h"

enum {
    LANE_BITS = 6,
    LANE_MASK = (1 << LANE_BITS) - 1,
    FIRST_CAPACITY = 16,
    MAX_CAPACITY = 1 << (16 - LANE_BITS), /* more than a page has cells */
    RECENT = 4,                           /* entries that a new stamp is compared with */
};

/* Three whole stamps for each byte would be too much. But those of one op differ only in their
 * lanes, so a cell has the low bits of its thread, and above them the index of the rest. */
struct sim_packed_page {
    uint16_t cells[SIM_PLANES * SIM_PAGE_BYTES];
    sim_stamp *entries; /* the first is 0 */
    uint32_t count, capacity;
};

sim_stamp vkml_sim_unpack_stamp(sim_cell at, sim_plane plane)
{
    const sim_packed_page *page = at.page->packed;
    uint32_t cell = page->cells[plane * SIM_PAGE_BYTES + at.index];
    return cell ? page->entries[cell >> LANE_BITS] | (cell & LANE_MASK) << SIM_STAMP_THREAD_SHIFT
                : 0;
}

static void drop_unused_entries(sim_packed_page *page)
{
    uint16_t places[MAX_CAPACITY] = {0};
    for (size_t i = 0; i < VKML_COUNT(page->cells); i++) {
        places[page->cells[i] >> LANE_BITS] = true;
    }
    uint32_t count = 1;
    for (uint32_t i = 1; i < page->count; i++) {
        page->entries[count] = page->entries[i];
        places[i] = places[i] ? (uint16_t)count++ : 0;
    }
    places[0] = 0;
    page->count = count;
    for (size_t i = 0; i < VKML_COUNT(page->cells); i++) {
        page->cells[i] = (uint16_t)(places[page->cells[i] >> LANE_BITS] << LANE_BITS |
                                    (page->cells[i] & LANE_MASK));
    }
}

static bool make_room(sim_worker *worker, sim_packed_page *page)
{
    drop_unused_entries(page);
    if (2 * page->count <= page->capacity || page->capacity == MAX_CAPACITY) {
        return true;
    }
    uint32_t capacity = (uint32_t)vkml_max(2 * page->capacity, FIRST_CAPACITY);
    sim_stamp *entries = VKML_NEW(&worker->arena, sim_stamp, capacity, &worker->err);
    for (uint32_t i = 1; entries && i < page->count; i++) {
        entries[i] = page->entries[i];
    }
    if (entries) {
        page->entries = entries;
        page->capacity = capacity;
    }
    return sim_go_on(worker, entries);
}

/* 0 if there is no room for it. */
static uint32_t entry_of(sim_worker *worker, sim_packed_page *page, sim_stamp entry)
{
    for (uint32_t i = page->count; i > 1 && i + RECENT > page->count; i--) {
        if (page->entries[i - 1] == entry) {
            return i - 1;
        }
    }
    if (page->count >= page->capacity && !make_room(worker, page)) {
        return 0;
    }
    page->entries[page->count] = entry;
    return page->count++;
}

static uint32_t cells_of(uint32_t fineness)
{
    return SIM_PAGE_BYTES >> SIM_COARSEST << fineness;
}

void vkml_sim_add_stamp(sim_worker *worker, sim_cell at, sim_plane plane, sim_stamp stamp)
{
    sim_page *page = at.page;
    if (page->packed) {
        uint32_t lane = sim_stamp_thread(stamp) & LANE_MASK;
        uint32_t entry =
            stamp ? entry_of(worker, page->packed, stamp ^ lane << SIM_STAMP_THREAD_SHIFT) : 0;
        page->packed->cells[plane * SIM_PAGE_BYTES + at.index] =
            (uint16_t)(entry ? entry << LANE_BITS | lane : 0);
        return;
    }
    page->planes[plane] =
        VKML_NEW(&worker->arena, sim_stamp, cells_of(page->fineness), &worker->err);
    if (sim_go_on(worker, page->planes[plane])) {
        page->planes[plane][at.index] = stamp;
    }
}

void vkml_sim_refine_page(sim_worker *worker, sim_page *page, uint32_t fineness)
{
    sim_page coarse = *page;
    *page = (sim_page){.fineness = fineness};
    if (fineness == SIM_COARSEST) {
        page->packed = VKML_NEW(&worker->arena, sim_packed_page, 1, &worker->err);
        sim_go_on(worker, page->packed);
    }
    for (sim_plane plane = 0; plane < SIM_PLANES; plane++) {
        for (uint32_t i = 0; coarse.planes[plane] && i < cells_of(fineness); i++) {
            sim_set_stamp(worker, (sim_cell){.page = page, .index = i}, plane,
                          coarse.planes[plane][i >> (fineness - coarse.fineness)]);
        }
    }
}
