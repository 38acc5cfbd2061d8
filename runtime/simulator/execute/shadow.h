/* Where races.c keeps its stamps: three for each cell of memory, in pages that are made as they are
 * touched. A cell has 4 bytes, or as few as the smallest access to its page. */
#ifndef VKML_RUNTIME_SIMULATOR_EXECUTE_SHADOW_H
#define VKML_RUNTIME_SIMULATOR_EXECUTE_SHADOW_H

#include "runtime/simulator/execute/checks.h"

enum {
    SIM_PAGE_BYTES = 256,
    SIM_COARSEST = 2 /* the logarithm of the largest cell */
};

typedef enum {
    SIM_STORES,
    SIM_LATEST,
    SIM_DISTANT,
    SIM_PLANES
} sim_plane;

typedef struct sim_packed_page sim_packed_page;

struct sim_page {
    sim_stamp *planes[SIM_PLANES]; /* each is made with its first stamp */
    sim_packed_page *packed;       /* in their place, where a cell is one byte */
    uint32_t fineness;             /* a cell has 4 >> this bytes */
};

typedef struct {
    sim_page *page;
    uint32_t index, size_bytes;
} sim_cell;

/* For the functions below. A lack of memory stops the run, and loses stamps until it has. */
void vkml_sim_refine_page(sim_worker *worker, sim_page *page, uint32_t fineness);
sim_stamp vkml_sim_unpack_stamp(sim_cell at, sim_plane plane);
void vkml_sim_add_stamp(sim_worker *worker, sim_cell at, sim_plane plane, sim_stamp stamp);

/* The cell that starts at `offset`, and is no larger than `size_bytes`. */
static inline sim_cell sim_cell_at(sim_worker *worker, sim_page *pages, uint64_t offset,
                                   uint32_t size_bytes)
{
    sim_page *page = &pages[offset / SIM_PAGE_BYTES];
    uint32_t fineness =
        SIM_COARSEST - (uint32_t)__builtin_ctz((uint32_t)offset | size_bytes | 1 << SIM_COARSEST);
    if (fineness > page->fineness) {
        vkml_sim_refine_page(worker, page, fineness);
    }
    uint32_t shift = SIM_COARSEST - page->fineness;
    return (sim_cell){page, (uint32_t)(offset % SIM_PAGE_BYTES) >> shift, 1u << shift};
}

static inline sim_stamp sim_stamp_of(sim_cell at, sim_plane plane)
{
    return at.page->planes[plane] ? at.page->planes[plane][at.index]
           : at.page->packed      ? vkml_sim_unpack_stamp(at, plane)
                                  : 0;
}

static inline void sim_set_stamp(sim_worker *worker, sim_cell at, sim_plane plane, sim_stamp stamp)
{
    if (at.page->planes[plane]) {
        at.page->planes[plane][at.index] = stamp;
    } else {
        vkml_sim_add_stamp(worker, at, plane, stamp);
    }
}

#endif
