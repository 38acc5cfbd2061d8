/* Where an access lands: in which region, at which offset, and whether within its bounds. */
#include "runtime/simulator/execute/checks.h"

const uint32_t vkml_sim_no_offsets[SIM_MAX_LANES];

/* ---- The regions of a dispatch */

static sim_storage *storage_of(sim_run *run, vkml_map *known, const vkml_sim_buffer *buffer,
                               vkml_error *err)
{
    sim_storage **storage =
        vkml_map_make(&run->arena, known, &buffer, sizeof buffer, sizeof *storage, err);
    if (storage && !*storage) {
        *storage = &run->storages.items[run->storages.count];
        **storage = (sim_storage){.buffer = buffer, .index = run->storages.count++};
    }
    return storage ? *storage : NULL;
}

static bool map_slice(sim_run *run, vkml_map *known, vkml_sim_slice slice, sim_region *region,
                      vkml_error *err)
{
    const vkml_sim_buffer *buffer = slice.buffer;
    *region = (sim_region){.name = slice.name};
    if (!buffer) {
        return true;
    }
    region->name = slice.name ? slice.name : buffer->name;
    region->offset_bytes = vkml_min(slice.offset_bytes, buffer->size_bytes);
    region->size_bytes = vkml_min(slice.size_bytes, buffer->size_bytes - region->offset_bytes);
    region->bytes = buffer->bytes ? buffer->bytes + region->offset_bytes : NULL;
    region->undefined =
        run->checks && buffer->undefined ? buffer->undefined + region->offset_bytes : NULL;
    return (region->storage = storage_of(run, known, buffer, err));
}

static bool map_pointee(sim_run *run, vkml_map *known, vkml_sim_slice slice, sim_region *region,
                        vkml_error *err)
{
    if (!map_slice(run, known, slice, region, err)) {
        return false;
    }
    if (slice.buffer) {
        region->address = slice.buffer->address + region->offset_bytes;
        region->storage->is_watched |= run->program->writes_by_address;
    }
    return true;
}

static bool may_write(vkml_descriptor_kind kind)
{
    return kind == VKML_DESCRIPTOR_STORAGE_BUFFER || kind == VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER ||
           kind == VKML_DESCRIPTOR_STORAGE_IMAGE;
}

bool vkml_sim_map_regions(sim_run *run, vkml_error *err)
{
    const vkml_sim_dispatch *dispatch = run->dispatch;
    vkml_arena *arena = &run->arena;
    run->push_buffer =
        (vkml_sim_buffer){.name = "the push constants",
                          .size_bytes = dispatch->push_constants ? dispatch->push_bytes : 0};
    run->push_buffer.bytes =
        vkml_arena_copy(arena, dispatch->push_constants, run->push_buffer.size_bytes, err);
    run->locals.size_bytes = run->program->slot_count - 1;
    run->bound.count = SIM_FIRST_BINDING + dispatch->binding_count;
    run->bound.items = VKML_NEW(arena, sim_region, run->bound.count, err);
    run->wholes = VKML_NEW(arena, sim_region, dispatch->buffer_count, err);
    run->slices = VKML_NEW(arena, sim_region, dispatch->slice_count, err);
    run->storages.items = VKML_NEW(
        arena, sim_storage, run->bound.count + dispatch->buffer_count + dispatch->slice_count, err);
    vkml_map known = {0};
    bool ok = run->push_buffer.bytes && run->bound.items && run->wholes && run->slices &&
              run->storages.items &&
              map_slice(run, &known, (vkml_sim_slice){NULL, &run->push_buffer, 0, UINT64_MAX},
                        &run->bound.items[SIM_PUSH_REGION], err);
    for (size_t i = 0; ok && i < dispatch->buffer_count; i++) {
        ok = map_pointee(run, &known, (vkml_sim_slice){NULL, dispatch->buffers[i], 0, UINT64_MAX},
                         &run->wholes[i], err);
    }
    for (size_t i = 0; ok && i < dispatch->slice_count; i++) {
        ok = map_pointee(run, &known, dispatch->slices[i], &run->slices[i], err);
        if (ok && run->slices[i].storage) {
            run->slices[i].storage->is_sliced = run->checks;
        }
    }
    for (size_t i = 0; ok && i < dispatch->binding_count; i++) {
        sim_region *region = &run->bound.items[SIM_FIRST_BINDING + i];
        ok = map_slice(run, &known, dispatch->bindings[i].slice, region, err);
        if (ok && region->storage) {
            region->storage->is_watched |= may_write(dispatch->bindings[i].kind);
        }
    }
    return ok;
}

static bool serves(vkml_descriptor_kind kind, sim_wants wants)
{
    bool is_buffer =
        kind == VKML_DESCRIPTOR_UNIFORM_BUFFER || kind == VKML_DESCRIPTOR_STORAGE_BUFFER;
    if (wants == SIM_WANTS_SAMPLER) {
        return kind == VKML_DESCRIPTOR_SAMPLER || kind == VKML_DESCRIPTOR_COMBINED_IMAGE;
    }
    return kind != VKML_DESCRIPTOR_SAMPLER && is_buffer == (wants == SIM_WANTS_BUFFER);
}

uint32_t vkml_sim_find_binding(const sim_run *run, const sim_resource *resource, uint64_t element)
{
    for (size_t i = run->dispatch->binding_count; i--;) {
        const vkml_sim_binding *it = &run->dispatch->bindings[i];
        if (it->binding == resource->binding && it->set == resource->set &&
            it->element == element && serves(it->kind, resource->wants)) {
            return SIM_FIRST_BINDING + (uint32_t)i;
        }
    }
    return SIM_NULL_REGION;
}

const sim_region *vkml_sim_bound_region(const sim_run *run, uint64_t index)
{
    return &run->bound.items[index < run->bound.count ? index : SIM_NULL_REGION];
}

/* ---- Device addresses */

/* How well a pointer suits a region: it is the start of it, is inside, or has just left it. */
static int suitability(const sim_region *region, uint64_t address)
{
    uint64_t offset = address - region->address;
    return offset > region->size_bytes ? 0 : offset == 0 ? 3 : offset < region->size_bytes ? 2 : 1;
}

/* NULL if the address is in no buffer. If it is in none of its buffer's slices, the nearest. */
static const sim_region *region_at(const sim_run *run, uint64_t address)
{
    size_t low = 0, high = run->dispatch->buffer_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(run->wholes[middle].address <= address ? &low : &high) = middle;
    }
    if (!high || !suitability(&run->wholes[low], address)) {
        return NULL;
    }
    const sim_region *whole = &run->wholes[low], *best = NULL;
    for (size_t i = 0; whole->storage->is_sliced && i < run->dispatch->slice_count; i++) {
        const sim_region *it = &run->slices[i];
        int gain = best ? suitability(it, address) - suitability(best, address) : 1;
        if (it->storage == whole->storage &&
            (gain > 0 || (gain == 0 && it->offset_bytes + it->size_bytes >
                                           best->offset_bytes + best->size_bytes))) {
            best = it;
        }
    }
    return best ? best : whole;
}

/* The region that a pointer came from, or NULL. */
static const sim_region *origin_of(sim_worker *worker, uint64_t base)
{
    size_t entry = base * UINT64_C(0x9E3779B97F4A7C15) >> 60;
    if (worker->pointers[entry].base != base) {
        const sim_region *region = region_at(worker->run, base);
        worker->pointers[entry].base = base;
        worker->pointers[entry].region =
            base && region && suitability(region, base) ? region : NULL;
    }
    return worker->pointers[entry].region;
}

/* NULL for a pointer that came from nowhere. */
static const sim_region *region_of(const sim_subgroup *s, const sim_access *access, size_t lane)
{
    uint64_t base = sim_get(s, access->base, access->space == SIM_PHYSICAL, lane);
    switch (access->space) {
    case SIM_SHARED:
        return &s->group->shared[base <= s->run->program->shared.count ? base : 0];
    case SIM_BOUND:
        return vkml_sim_bound_region(s->run, base);
    default:
        return origin_of(s->group->worker, base);
    }
}

/* ---- Offsets */

/* The least and the greatest of the active lanes' values. */
typedef struct {
    int32_t low, high;
} range;

static inline range range_of(const sim_subgroup *s, const sim_u32 *restrict values)
{
    const uint32_t first = values[s->lanes[0]], *restrict enabled = s->enabled;
    int32_t low = (int32_t)first, high = low;
    SIM_EACH_OF_WIDTH(lane, s->width) {
        int32_t value = (int32_t)(first ^ ((values[lane] ^ first) & enabled[lane]));
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    return (range){low, high};
}

/* Adds the least index to the part's start, and the rest to its offsets. False if that is too much.
 */
static inline bool add_term(const sim_subgroup *s, const sim_u32 *restrict indices, uint64_t stride,
                            uint64_t count, sim_part *part, uint32_t *offsets)
{
    const range span = range_of(s, indices);
    const uint32_t *restrict enabled = s->enabled;
    uint64_t reach = part->reach + (uint64_t)((int64_t)span.high - span.low) * stride;
    if ((count && (span.low < 0 || (uint64_t)span.high >= count)) ||
        (reach | stride) > UINT32_MAX) {
        return false;
    }
    part->start += (uint64_t)(int64_t)span.low * stride;
    part->reach = (uint32_t)reach;
    if (span.high != span.low) {
        const uint32_t *before = part->offsets;
        SIM_EACH_OF_WIDTH(lane, s->width) {
            offsets[lane] =
                before[lane] +
                ((indices[lane] - (uint32_t)span.low) * (uint32_t)stride & enabled[lane]);
        }
        part->offsets = offsets;
    }
    return true;
}

/* Each value less `origin`, if all that are active then have 32 bits. */
static inline bool narrow(const sim_subgroup *s, const sim_u64 *restrict values, uint64_t origin,
                          sim_u32 *restrict narrowed)
{
    const uint32_t *restrict enabled = s->enabled;
    uint32_t lost = 0;
    SIM_EACH_OF_WIDTH(lane, s->width) {
        narrowed[lane] = (uint32_t)(values[lane] - origin);
        lost |= (uint32_t)((values[lane] - origin + (UINT64_C(1) << 31)) >> 32) & enabled[lane];
    }
    return !lost;
}

/* The usual case, in vectors of 32 bits: the lanes are near each other, and no index is beyond its
 * count. Their bounds can then be checked at once. */
SIM_VECTORIZED static bool place_together(const sim_subgroup *s, sim_part *part, uint32_t *offsets)
{
    const sim_access *access = part->access;
    const sim_u64 *addresses = (const sim_u64 *)sim_row(s, access->address);
    sim_u32 *narrowed = s->group->worker->row;

    part->start += addresses[s->lanes[0]];
    if (!access->is_address_uniform && !(narrow(s, addresses, addresses[s->lanes[0]], narrowed) &&
                                         add_term(s, narrowed, 1, 0, part, offsets))) {
        return false;
    }
    for (size_t i = 0; i < access->terms.count; i++) {
        const sim_step *term = &access->terms.items[i];
        const sim_u32 *indices = sim_row(s, term->index);
        if ((term->wide && !narrow(s, (const sim_u64 *)indices, 0, narrowed)) ||
            !add_term(s, term->wide ? narrowed : indices, term->stride, term->count, part,
                      offsets)) {
            return false;
        }
    }
    return true;
}

static uint64_t address_of(const sim_subgroup *s, const sim_access *access, size_t lane)
{
    uint64_t address = access->offset + sim_get(s, access->address, true, lane);
    VKML_EACH(const sim_step, term, &access->terms) {
        address += (uint64_t)sim_index(s, term, lane) * term->stride;
    }
    return address;
}

static bool is_base_uniform(const sim_subgroup *s, const sim_access *access)
{
    bool wide = access->space == SIM_PHYSICAL;
    const sim_u32 *row = sim_row(s, access->base);
    uint64_t first = sim_row_get(row, wide, s->lanes[0]), differences = 0;
    SIM_EACH_LANE(lane, s) {
        differences |= sim_row_get(row, wide, lane) ^ first;
    }
    return !differences;
}

static const sim_step *term_beyond(const sim_subgroup *s, const sim_access *access, size_t lane)
{
    VKML_EACH(const sim_step, term, &access->terms) {
        if (!sim_is_within(term, sim_index(s, term, lane))) {
            return term;
        }
    }
    return NULL;
}

static bool fits(const sim_region *region, uint64_t address, uint64_t extent)
{
    return region && region->size_bytes >= extent &&
           address - region->address <= region->size_bytes - extent;
}

/* As with robust access, the scalars that are within bounds are loaded or stored all the same. */
static void visit_leaves(sim_subgroup *s, const sim_op *op, sim_part part, sim_visitor *visit)
{
    const sim_access *whole = part.access;
    const sim_region *region = part.region;
    sim_access one = *whole;
    one.leaves.count = 1;
    part.access = &one;
    for (; one.leaves.items < whole->leaves.items + whole->leaves.count; one.leaves.items++) {
        uint64_t extent = one.leaves.items->offset + one.leaves.items->size_bytes;
        part.region = fits(region, region->address + part.start, extent) ? region : NULL;
        visit(s, op, &part);
    }
}

/* Without checks, an index or a pointer may stray as far as it could on a GPU. */
static void visit_lane(sim_subgroup *s, const sim_op *op, sim_part part, sim_visitor *visit)
{
    const sim_access *access = part.access;
    const sim_region *region = part.region;
    size_t lane = part.lanes[0];
    uint64_t address = part.start + address_of(s, access, lane);
    bool is_checked = s->run->checks;
    if (access->space == SIM_PHYSICAL && (!region || !is_checked) &&
        !fits(region, address, access->extent)) {
        region = region_at(s->run, address);
    }
    const sim_step *term =
        is_checked || access->space == SIM_LOCAL ? term_beyond(s, access, lane) : NULL;
    bool is_inside = !term && fits(region, address, access->extent);
    bool is_unbound = access->space == SIM_BOUND && !region->storage && !region->name;
    part.start = address - (region ? region->address : 0);
    part.region = region;
    if (is_checked && !is_inside && !is_unbound) {
        vkml_sim_report_bounds(s, op, (sim_touch){&part, lane, access->leaves.items}, term);
    }
    if (!is_checked && !is_inside && region && access->space != SIM_LOCAL) {
        visit_leaves(s, op, part, visit);
        return;
    }
    part.region = is_inside ? region : NULL;
    visit(s, op, &part);
}

static void require_defined(sim_subgroup *s, const sim_op *op, const sim_access *access)
{
    if (s->is_tainted[access->address]) {
        vkml_sim_require_defined(s, op, access->address, true, "follows a pointer from");
    }
    VKML_EACH(const sim_step, term, &access->terms) {
        if (s->is_tainted[term->index]) {
            vkml_sim_require_defined(s, op, term->index, term->wide, "takes an index from");
        }
    }
}

void vkml_sim_visit(sim_subgroup *s, const sim_op *op, const sim_access *access, sim_visitor *visit)
{
    if (s->run->checks) {
        require_defined(s, op, access);
    }
    bool is_local = access->space == SIM_LOCAL;
    const sim_region *region = is_local ? &s->run->locals : region_of(s, access, s->lanes[0]);
    uint64_t origin = is_local ? access->base : 0;
    _Alignas(32) uint32_t offsets[SIM_MAX_LANES];
    sim_part part = {access,
                     region,
                     s->lanes,
                     s->lane_count,
                     origin + access->offset,
                     vkml_sim_no_offsets,
                     .is_whole = true};
    if (place_together(s, &part, offsets) &&
        fits(region, part.start, part.reach + access->extent) &&
        (access->is_base_uniform || is_base_uniform(s, access))) {
        part.start -= region->address;
        visit(s, op, &part);
        return;
    }

    for (const uint8_t *lane = s->lanes; lane < s->lanes + s->lane_count; lane++) {
        region = is_local ? region : region_of(s, access, *lane);
        visit_lane(s, op,
                   (sim_part){access, region, lane, 1, origin, .offsets = vkml_sim_no_offsets},
                   visit);
    }
}

/* ---- Descriptors */

void vkml_sim_execute_resolve(sim_subgroup *s, const sim_op *op)
{
    const sim_resource *resource = op->detail;
    if (s->is_tainted[op->a]) {
        vkml_sim_require_defined(s, op, op->a, false, "takes an index from");
    }
    uint64_t last = UINT64_MAX, region = SIM_NULL_REGION;
    SIM_EACH_LANE(lane, s) {
        uint64_t element = sim_get(s, op->a, false, lane);
        region = element == last ? region : vkml_sim_find_binding(s->run, resource, element);
        last = element;
        sim_set(s, op->result, false, lane, region);
        sim_set_causes(s, op->result, false, lane, 0);
        if (s->run->checks && resource->count && element >= resource->count) {
            vkml_sim_report(s, op, lane, VKML_SIM_OUT_OF_BOUNDS,
                            "indexes '%s' out of bounds: descriptor %u of its %u", resource->name,
                            (uint32_t)element, (uint32_t)resource->count);
        }
    }
}

void vkml_sim_execute_measure(sim_subgroup *s, const sim_op *op)
{
    SIM_EACH_LANE(lane, s) {
        const sim_region *region = vkml_sim_bound_region(s->run, sim_get(s, op->a, false, lane));
        sim_set(s, op->result, false, lane, vkml_min(region->size_bytes, UINT32_MAX));
        sim_set_causes(s, op->result, false, lane, 0);
    }
}
