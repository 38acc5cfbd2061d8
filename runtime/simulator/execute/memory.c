/* Loads, stores and atomics, for lanes whose places are known to be within bounds. */
#include "runtime/simulator/execute/checks.h"

/* Each case is one instruction, where a copy of a size that is not known would be a call. */
static inline uint64_t get_bytes(const uint8_t *at, uint32_t size_bytes)
{
    uint64_t bits = 0;
    switch (size_bytes) {
    case 4:
        memcpy(&bits, at, 4);
        return bits;
    case 2:
        memcpy(&bits, at, 2);
        return bits;
    case 8:
        memcpy(&bits, at, 8);
        return bits;
    default:
        return *at;
    }
}

static inline void set_bytes(uint8_t *at, uint32_t size_bytes, uint64_t bits)
{
    switch (size_bytes) {
    case 4:
        memcpy(at, &bits, 4);
        break;
    case 2:
        memcpy(at, &bits, 2);
        break;
    case 8:
        memcpy(at, &bits, 8);
        break;
    default:
        *at = (uint8_t)bits;
        break;
    }
}

/* Has a subgroup yield if it has read the same as when it last came to this op. */
static void poll(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    const sim_leaf *leaf = part->access->leaves.items;
    uint64_t index = (uint64_t)(op - s->run->program->ops.items), hash = index + 1;
    SIM_EACH_LANE(lane, part) {
        hash = (hash ^ sim_offset(part, lane)) * UINT64_C(0x9E3779B97F4A7C15);
        hash = (hash ^ sim_get(s, leaf->slot, leaf->size_bytes == 8, lane)) *
               UINT64_C(0x9E3779B97F4A7C15);
    }
    /* The count, which wraps, serves for the waits that the hashes miss. */
    s->yields |= s->polls[index % SIM_POLLS] == hash || !++s->poll_count;
    s->polls[index % SIM_POLLS] = hash;
}

static void begin_read(const sim_subgroup *s, const sim_part *part)
{
    if (s->group->worker->footprints) {
        vkml_sim_note_read(s->group->worker, part);
    }
}

/* False if the write must be dropped. */
static bool begin_write(const sim_subgroup *s, const sim_part *part)
{
    if (s->group->worker->footprints) {
        return vkml_sim_note_write(s->group->worker, part);
    }
    return part->region->storage->is_written = true;
}

/* lavapipe lets this pass, where a GPU may round the address down or lose the device. */
static void check_alignment(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    const uint32_t align_bytes = part->access->align_bytes;
    for (uint32_t i = 0; align_bytes > 1 && i < part->lane_count; i++) {
        if ((part->region->address + sim_offset(part, part->lanes[i])) & (align_bytes - 1)) {
            vkml_sim_report_misalignment(s, op, (sim_touch){part, part->lanes[i], NULL});
        }
    }
}

/* ---- Loads */

static void load_zeros(sim_subgroup *s, const sim_part *part)
{
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        SIM_EACH_LANE(lane, part) {
            sim_set(s, leaf->slot, leaf->size_bytes == 8, lane, 0);
            sim_set_causes(s, leaf->slot, leaf->size_bytes == 8, lane, 0);
        }
    }
}

static inline void gather_sized(const sim_subgroup *s, sim_u32 *restrict row,
                                const uint8_t *restrict bytes, const sim_part *part,
                                uint32_t size_bytes)
{
    const uint32_t *restrict offsets = part->offsets;
    if (!part->is_whole || s->pending_count) {
        SIM_EACH_LANE(lane, part) {
            sim_row_set(row, size_bytes == 8, lane, get_bytes(bytes + offsets[lane], size_bytes));
        }
    } else if (!part->reach) {
        uint64_t bits = get_bytes(bytes, size_bytes);
        SIM_EACH_OF_WIDTH(lane, s->width) {
            sim_row_set(row, size_bytes == 8, lane, bits);
        }
    } else {
#pragma GCC unroll 8
        SIM_EACH_OF_WIDTH(lane, s->width) {
            sim_row_set(row, size_bytes == 8, lane, get_bytes(bytes + offsets[lane], size_bytes));
        }
    }
}

/* One leaf of each lane, from the region's `bytes` or from its `undefined`. */
SIM_VECTORIZED static void gather(const sim_subgroup *s, sim_u32 *row, const uint8_t *bytes,
                                  const sim_part *part, const sim_leaf *leaf)
{
    bytes += part->start + leaf->offset;
    switch (leaf->size_bytes) {
    case 4:
        gather_sized(s, row, bytes, part, 4);
        break;
    case 2:
        gather_sized(s, row, bytes, part, 2);
        break;
    case 8:
        gather_sized(s, row, bytes, part, 8);
        break;
    default:
        gather_sized(s, row, bytes, part, 1);
        break;
    }
}

static bool has_undefined(const sim_part *part, const sim_leaf *leaf)
{
    const uint8_t *undefined = part->region->undefined + part->start + leaf->offset;
    const uint32_t size_bytes = leaf->size_bytes;
    /* A short stretch is quicker to scan whole. */
    uint64_t span = (uint64_t)part->reach + size_bytes, any = 0;
    if (span <= 16 * part->lane_count && !undefined[0] &&
        memcmp(undefined, undefined + 1, span - 1) == 0) {
        return false;
    }
    SIM_EACH_LANE(lane, part) {
        any |= get_bytes(undefined + part->offsets[lane], size_bytes);
    }
    return any;
}

static void load_causes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                        const sim_leaf *leaf)
{
    bool wide = leaf->size_bytes == 8;
    const uint8_t *undefined = part->region->undefined;
    bool has_any = undefined && has_undefined(part, leaf);
    if (!has_any && (!s->is_tainted[leaf->slot] || (!s->pending_count && part->is_whole))) {
        s->is_tainted[leaf->slot] = false;
        return;
    }
    SIM_EACH_LANE(lane, part) {
        uint64_t own =
            has_any ? get_bytes(undefined + sim_offset(part, lane) + leaf->offset, leaf->size_bytes)
                    : 0;
        sim_set_causes(s, leaf->slot, wide, lane,
                       vkml_sim_name_unwritten(s, op, (sim_touch){part, lane, leaf}, own));
    }
    vkml_sim_clean(s, leaf->slot, wide);
}

static void check_volatile(sim_subgroup *s, const sim_op *op, sim_touch touch, bool writes)
{
    uint64_t offset = sim_offset(touch.part, touch.lane) + touch.leaf->offset;
    vkml_sim_check_atomic(s, op, touch, writes);
    if (writes) {
        vkml_sim_order_write(s, touch.part->region, offset, 0, false);
    } else {
        vkml_sim_order_read(s, touch.part->region, offset, 0);
    }
}

static void check_load(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    check_alignment(s, op, part);
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        load_causes(s, op, part, leaf);
        for (uint32_t i = 0; part->access->is_volatile && i < part->lane_count; i++) {
            check_volatile(s, op, (sim_touch){part, part->lanes[i], leaf}, false);
        }
    }
    if (!part->access->is_volatile) {
        vkml_sim_check_reads(s, op, part);
    }
}

static void load(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    if (!part->region) {
        load_zeros(s, part);
    } else {
        begin_read(s, part);
        VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
            gather(s, sim_row(s, leaf->slot), part->region->bytes, part, leaf);
        }
        if (s->run->checks) {
            check_load(s, op, part);
        }
    }
    if (part->access->may_poll) {
        poll(s, op, part);
    }
}

static void load_local(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    if (!part->region) {
        load_zeros(s, part);
        return;
    }
    if (part->is_whole && !part->reach) {
        VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
            vkml_sim_move_slot(s, op, leaf->slot, (sim_slot)(part->start + leaf->offset),
                               leaf->size_bytes == 8);
        }
        return;
    }
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        bool wide = leaf->size_bytes == 8, is_tainted = s->is_tainted[leaf->slot];
        SIM_EACH_LANE(lane, part) {
            sim_slot from = (sim_slot)(sim_offset(part, lane) + leaf->offset);
            sim_set(s, leaf->slot, wide, lane, sim_get(s, from, wide, lane));
            is_tainted |= s->is_tainted[from];
        }
        for (uint32_t i = 0; is_tainted && i < part->lane_count; i++) {
            size_t lane = part->lanes[i];
            uint64_t causes =
                sim_causes(s, (sim_slot)(sim_offset(part, lane) + leaf->offset), wide, lane);
            sim_set_causes(s, leaf->slot, wide, lane,
                           vkml_sim_name_unwritten(s, op, (sim_touch){part, lane, leaf}, causes));
        }
        vkml_sim_clean(s, leaf->slot, wide);
    }
}

void vkml_sim_execute_load(sim_subgroup *s, const sim_op *op)
{
    const sim_access *access = op->detail;
    vkml_sim_visit(s, op, access, access->space == SIM_LOCAL ? load_local : load);
}

/* ---- Stores */

static inline void scatter(const sim_u32 *row, uint8_t *bytes, sim_part part, uint32_t size_bytes)
{
    SIM_EACH_LANE(lane, &part) {
        set_bytes(bytes + part.offsets[lane], size_bytes, sim_row_get(row, size_bytes == 8, lane));
    }
}

static void store_checked(sim_subgroup *s, const sim_op *op, const sim_part *part,
                          const sim_leaf *leaf)
{
    const sim_region *region = part->region;
    uint32_t size_bytes = leaf->size_bytes;
    bool changes[SIM_MAX_LANES];
    SIM_EACH_LANE(lane, part) {
        uint64_t offset = sim_offset(part, lane) + leaf->offset;
        uint64_t old = get_bytes(region->bytes + offset, size_bytes);
        set_bytes(region->bytes + offset, size_bytes,
                  sim_get(s, leaf->slot, size_bytes == 8, lane));
        if (region->undefined) {
            set_bytes(region->undefined + offset, size_bytes,
                      sim_causes(s, leaf->slot, size_bytes == 8, lane));
        }
        changes[lane] = old != get_bytes(region->bytes + offset, size_bytes);
        if (part->access->is_volatile) {
            check_volatile(s, op, (sim_touch){part, lane, leaf}, true);
        }
    }
    if (!part->access->is_volatile) {
        vkml_sim_check_writes(s, op, part, leaf, changes);
    }
}

static void store(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    if (!part->region || !begin_write(s, part)) {
        return;
    }
    if (s->run->checks) {
        check_alignment(s, op, part);
    }
    VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
        const sim_u32 *row = sim_row(s, leaf->slot);
        uint8_t *bytes = part->region->bytes + part->start + leaf->offset;
        if (s->run->checks) {
            store_checked(s, op, part, leaf);
        } else if (leaf->size_bytes == 4) {
            scatter(row, bytes, *part, 4);
        } else {
            scatter(row, bytes, *part, leaf->size_bytes);
        }
    }
}

static void store_local(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    for (size_t i = 0; part->region && i < part->access->leaves.count; i++) {
        const sim_leaf *leaf = &part->access->leaves.items[i];
        bool wide = leaf->size_bytes == 8;
        if (part->is_whole && !part->reach) {
            vkml_sim_move_slot(s, op, (sim_slot)(part->start + leaf->offset), leaf->slot, wide);
            continue;
        }
        SIM_EACH_LANE(lane, part) {
            sim_slot to = (sim_slot)(sim_offset(part, lane) + leaf->offset);
            sim_set(s, to, wide, lane, sim_get(s, leaf->slot, wide, lane));
            sim_set_causes(s, to, wide, lane, sim_causes(s, leaf->slot, wide, lane));
        }
        vkml_sim_clean(s, (sim_slot)(sim_offset(part, part->lanes[0]) + leaf->offset), wide);
    }
}

void vkml_sim_execute_store(sim_subgroup *s, const sim_op *op)
{
    const sim_access *access = op->detail;
    vkml_sim_visit(s, op, access, access->space == SIM_LOCAL ? store_local : store);
}

/* ---- Atomics */

static void check_atomic(sim_subgroup *s, const sim_op *op, sim_touch touch, bool updates)
{
    const sim_atomic *atomic = op->detail;
    const sim_region *region = touch.part->region;
    uint64_t offset = sim_offset(touch.part, touch.lane);
    uint32_t size_bytes = touch.leaf->size_bytes;
    if (!atomic->only_stores) {
        vkml_sim_order_read(s, region, offset, op->variant);
    }
    vkml_sim_check_atomic(s, op, touch, updates);
    if (updates) {
        vkml_sim_order_write(s, region, offset, op->variant, !atomic->only_stores);
    }

    uint64_t old = region->undefined ? get_bytes(region->undefined + offset, size_bytes) : 0;
    old = atomic->only_stores ? 0 : vkml_sim_name_unwritten(s, op, touch, old);
    sim_set_causes(s, op->result, op->wide, touch.lane, old);
    uint64_t causes = sim_causes(s, op->a, op->wide, touch.lane);
    if (!causes && (atomic->compares || atomic->combiner != SIM_COMBINE_SECOND)) {
        causes = old ? old : sim_causes(s, op->b, op->wide, touch.lane);
    }
    if (updates && region->undefined) {
        set_bytes(region->undefined + offset, size_bytes,
                  sim_all_bytes(sim_first_cause(causes), size_bytes));
    }
}

static void update(sim_subgroup *s, const sim_op *op, const sim_part *part)
{
    const sim_atomic *atomic = op->detail;
    const sim_leaf *leaf = part->access->leaves.items;
    if (!part->region) {
        load_zeros(s, part);
        return;
    }
    SIM_EACH_LANE(lane, part) {
        uint8_t *at = part->region->bytes + sim_offset(part, lane);
        uint64_t old = get_bytes(at, leaf->size_bytes), value = sim_get(s, op->a, op->wide, lane);
        bool updates = atomic->compares ? old == sim_get(s, op->b, op->wide, lane)
                                        : atomic->combiner != SIM_COMBINE_FIRST;
        if (updates) {
            set_bytes(at, leaf->size_bytes,
                      vkml_sim_combine(atomic->combiner, atomic->dtype, old, value));
        }
        sim_set(s, op->result, op->wide, lane, old);
        if (s->run->checks) {
            check_atomic(s, op, (sim_touch){part, lane, leaf}, updates);
        }
    }
    vkml_sim_clean(s, op->result, op->wide);
    if (!atomic->only_stores) {
        poll(s, op, part);
    }
}

void vkml_sim_execute_atomic(sim_subgroup *s, const sim_op *op)
{
    vkml_sim_visit(s, op, &((const sim_atomic *)op->detail)->access, update);
}

/* ---- Texels */

uint8_t vkml_sim_read_bytes(sim_subgroup *s, const sim_op *op, const sim_part *part, uint8_t *bytes)
{
    const sim_region *region = part->region;
    sim_touch touch = {part, part->lanes[0], part->access->leaves.items};
    uint64_t offset = sim_offset(part, touch.lane), cause = 0;
    begin_read(s, part);
    memcpy(bytes, region->bytes + offset, touch.leaf->size_bytes);
    if (s->run->checks) {
        vkml_sim_check_reads(s, op, part);
    }
    for (uint32_t i = 0; region->undefined && !cause && i < touch.leaf->size_bytes; i++) {
        cause = vkml_sim_name_unwritten(s, op, touch, region->undefined[offset + i]);
    }
    return (uint8_t)cause;
}

void vkml_sim_write_bytes(sim_subgroup *s, const sim_op *op, const sim_part *part,
                          const uint8_t *bytes, uint8_t cause)
{
    const sim_region *region = part->region;
    sim_touch touch = {part, part->lanes[0], part->access->leaves.items};
    uint64_t offset = sim_offset(part, touch.lane);
    if (!begin_write(s, part)) {
        return;
    }
    if (s->run->checks) {
        bool changes[SIM_MAX_LANES];
        changes[touch.lane] = memcmp(region->bytes + offset, bytes, touch.leaf->size_bytes) != 0;
        vkml_sim_check_writes(s, op, part, touch.leaf, changes);
    }
    memcpy(region->bytes + offset, bytes, touch.leaf->size_bytes);
    if (region->undefined) {
        memset(region->undefined + offset, cause, touch.leaf->size_bytes);
    }
}
