/* The last pass. Until now every value has had slots of its own, and Slang's many variables have
 * each taken their moves. This drops the ops that nothing needs and the moves that a new name can
 * stand for, and then lets values that never live at one time share slots, by linear scan.
 *
 * A value lives from the first op that mentions it to the last, and through the whole of any loop
 * that it enters or leaves: lanes that have left a loop keep their values while others go round. */
#include "runtime/simulator/decode/decoder.h"

enum {
    DROPPED = UINT8_MAX,          /* an op's code */
    MAX_REGISTER_BYTES = 1 << 30, /* of a whole group */
};

#define NONE UINT32_MAX
#define RENAMED (UINT32_C(1) << 31) /* marks a slot, since ops share some of their details */

/* What is known of a unit, at its first slot. */
typedef struct {
    uint32_t reads, writes;
    uint32_t first, last, next_write; /* ops */
    uint32_t first_use, last_use;     /* likewise, without declarations and loops */
    bool is_declared, starts_written;
    sim_slot source; /* that stands for it, or NONE */
    sim_slot place;
    sim_slot next_starting, next_ending, next_free; /* in lists, which end with SIM_ZERO */
} unit;

typedef struct {
    uint32_t first, last, outer; /* loop 0 is none */
} loop;

typedef struct allocator allocator;
typedef void slot_visitor(allocator *a, sim_slot *slot, bool writes);

struct allocator {
    sim_decoder *d;
    sim_op *ops;
    uint32_t op_count, at;
    unit *units;
    loop *loops;
    uint32_t *innermost; /* the loop of each op */
};

static unit *unit_of(const allocator *a, sim_slot slot)
{
    return &a->units[sim_about(a->d, slot)->unit];
}

/* ---- The slots of an op */

static void visit_operand(allocator *a, const sim_operand *operand, bool writes,
                          slot_visitor *visit)
{
    for (uint32_t i = 0; i < operand->count; i++) {
        visit(a, (sim_slot *)&operand->slots[i], writes);
    }
}

/* A finding shows the indices of a path. */
static void visit_path(allocator *a, const sim_step *path, slot_visitor *visit)
{
    for (uint32_t i = 0; path && i < SIM_MAX_PATH_STEPS; i++, path = path->before) {
        visit(a, (sim_slot *)&path->index, false);
    }
}

static void visit_access(allocator *a, sim_access *access, bool loads, slot_visitor *visit)
{
    visit(a, &access->base, access->space == SIM_LOCAL && !loads && access->base != SIM_ZERO);
    visit(a, &access->address, false);
    visit_path(a, access->path, visit);
    VKML_EACH(sim_step, term, &access->terms) {
        visit(a, &term->index, false);
    }
    VKML_EACH(sim_leaf, leaf, &access->leaves) {
        visit(a, &leaf->slot, loads);
    }
}

static void visit_image(allocator *a, sim_image_access *access, slot_visitor *visit)
{
    const sim_operand *operands[] = {&access->at,        &access->level,   &access->sample,
                                     &access->dx,        &access->dy,      &access->min_level,
                                     &access->reference, &access->offsets, &access->component};
    visit(a, &access->image, false);
    visit(a, &access->sampler, false);
    visit_operand(a, &access->texel, access->action != SIM_TEXEL_WRITE, visit);
    for (size_t i = 0; i < VKML_COUNT(operands); i++) {
        visit_operand(a, operands[i], false, visit);
    }
}

static void visit_detail(allocator *a, const sim_op *op, slot_visitor *visit)
{
    void *detail = (void *)op->detail;
    const sim_fold *fold = detail;
    const sim_collective *collective = detail;
    const sim_call *call = detail;
    switch (op->code) {
    case SIM_OP_MOVE:
        visit_path(a, detail, visit);
        break;
    case SIM_OP_LOAD:
    case SIM_OP_STORE:
    case SIM_OP_ATOMIC:
        visit_access(a, detail, op->code != SIM_OP_STORE, visit);
        break;
    case SIM_OP_IMAGE:
        visit_image(a, detail, visit);
        break;
    case SIM_OP_FOLD:
        visit_operand(a, &fold->partition, false, visit);
        break;
    case SIM_OP_COLLECTIVE:
        visit_operand(a, &collective->a.elements, false, visit);
        visit_operand(a, &collective->b.elements, false, visit);
        visit_operand(a, &collective->c.elements, false, visit);
        visit_operand(a, &collective->result.elements, true, visit);
        break;
    case SIM_OP_CALL:
        VKML_EACH(const sim_operand, argument, &call->arguments) {
            visit_operand(a, argument, false, visit);
        }
        visit_operand(a, &call->results[0], true, visit);
        visit_operand(a, &call->results[1], true, visit);
        break;
    default:
        break;
    }
}

static void visit_op(allocator *a, uint32_t at, slot_visitor *visit)
{
    sim_op *op = &a->ops[a->at = at];
    if (op->code == DROPPED) {
        return;
    }

    visit(a, &op->a, false);
    if (!sim_has_targets(op)) {
        visit(a, &op->b, false);
        visit(a, &op->c, false);
    }
    visit_detail(a, op, visit);
    visit(a, &op->result, op->result != SIM_ZERO);
}

static void visit_all(allocator *a, slot_visitor *visit)
{
    for (uint32_t at = 0; at < a->op_count; at++) {
        visit_op(a, at, visit);
    }
}

/* ---- Lifetimes */

static void find_loops(allocator *a)
{
    a->loops = SIM_NEW(a->d, loop, a->op_count + 1);
    a->innermost = SIM_NEW(a->d, uint32_t, a->op_count);
    for (uint32_t at = a->op_count, count = 0, current = 0; at--;) {
        const sim_op *op = &a->ops[at];
        if (sim_has_targets(op) && vkml_min(op->b, op->c) <= at) {
            a->loops[++count] = (loop){(uint32_t)vkml_min(op->b, op->c), at, current};
            current = count;
        }
        a->innermost[at] = current;
        while (current && a->loops[current].first >= at) {
            current = a->loops[current].outer;
        }
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors change it. */
static void count_mention(allocator *a, sim_slot *slot, bool writes)
{
    unit *it = unit_of(a, *slot);
    it->reads += !writes;
    it->writes += writes;
    if (writes && a->ops[a->at].code == SIM_OP_DECLARE) {
        it->is_declared = true;
    } else if (it->first_use == NONE) {
        it->first_use = a->at;
        it->starts_written = writes;
    }
    it->first = (uint32_t)vkml_min(it->first, a->at);
    it->last = it->last_use = a->at;
}

static void find_lifetimes(allocator *a)
{
    for (size_t slot = 0; slot < a->d->slots.count; slot++) {
        a->units[slot] =
            (unit){.first = NONE, .first_use = NONE, .next_write = NONE, .source = NONE};
    }
    visit_all(a, count_mention);
    for (unit *it = a->units; it < a->units + a->d->slots.count; it++) {
        if (it->first == NONE) {
            continue;
        }
        uint32_t first = it->first, last = it->last;
        for (uint32_t i = a->innermost[last]; i && a->loops[i].first > first;
             i = a->loops[i].outer) {
            vkml_sim_spend(a->d, it->last != last);
            it->last = a->loops[i].last;
        }
        for (uint32_t i = a->innermost[first]; i && a->loops[i].last < last;
             i = a->loops[i].outer) {
            vkml_sim_spend(a->d, it->first != first);
            it->first = a->loops[i].first;
        }
    }
}

/* ---- Dropping ops */

/* NOLINTNEXTLINE(readability-non-const-parameter): as above. */
static void uncount_mention(allocator *a, sim_slot *slot, bool writes)
{
    unit_of(a, *slot)->reads -= !writes;
}

/* For each op, the first after it that can be reached without passing it. */
static const uint32_t *find_bypasses(const allocator *a)
{
    uint32_t *bypasses = SIM_NEW(a->d, uint32_t, a->op_count);
    uint32_t *targets = SIM_NEW(a->d, uint32_t, 2 * (uint64_t)a->op_count), count = 0; /* falling */
    for (uint32_t at = 0; at < a->op_count; at++) {
        while (count && targets[count - 1] <= at) {
            count--;
        }
        bypasses[at] = count ? targets[count - 1] : NONE;
        for (size_t k = 0; sim_has_targets(&a->ops[at]) && k < 2; k++) {
            uint32_t target = k ? a->ops[at].c : a->ops[at].b, i = count++;
            for (; i && targets[i - 1] < target; i--) {
                vkml_sim_spend(a->d, 1);
                targets[i] = targets[i - 1];
            }
            targets[i] = target;
        }
    }
    return bypasses;
}

/* A declaration is idle if every lane writes the variable before it can read it. */
static void drop_unneeded(allocator *a)
{
    const uint32_t *bypasses = find_bypasses(a);
    for (uint32_t at = a->op_count; at--;) {
        sim_op *op = &a->ops[at];
        const sim_slot_info *result = sim_about(a->d, op->result);
        const unit *it = unit_of(a, op->result);
        bool is_idle = op->code == SIM_OP_DECLARE && !result->is_pinned && it->starts_written &&
                       it->last_use < bypasses[it->first_use];
        if (op->code <= SIM_OP_DECLARE &&
            (is_idle || (!it->reads && !sim_about(a->d, result->unit)->is_permanent))) {
            visit_op(a, at, uncount_mention);
            op->code = DROPPED;
        }
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as above. */
static void note_write(allocator *a, sim_slot *slot, bool writes)
{
    if (writes) {
        unit_of(a, *slot)->next_write = a->at;
    }
}

/* The result has no other value, and the source keeps its own for as long as the result lives. A
 * variable that may be unwritten keeps its move, which is where that is noticed. */
static bool is_alias(const allocator *a, uint32_t at)
{
    const sim_op *op = &a->ops[at];
    const unit *to = unit_of(a, op->result), *from = unit_of(a, op->a);
    return op->code == SIM_OP_MOVE && to != from && to->writes == 1 && to->first == at &&
           to->last <= from->next_write && !from->is_declared &&
           !sim_about(a->d, op->result)->is_pinned && !sim_about(a->d, op->a)->is_pinned;
}

static void use_source(allocator *a, sim_slot *slot, bool writes)
{
    (void)writes;
    sim_slot source = unit_of(a, *slot)->source;
    *slot = source == NONE ? *slot : source;
}

static void drop_moves(allocator *a)
{
    for (uint32_t at = a->op_count; at--;) {
        sim_op *op = &a->ops[at];
        if (!is_alias(a, at)) {
            visit_op(a, at, note_write);
            continue;
        }
        unit *to = unit_of(a, op->result), *from = unit_of(a, op->a);
        from->last = (uint32_t)vkml_max(from->last, to->last);
        to->source = op->a;
        op->code = DROPPED;
    }
    for (uint32_t at = 0; at < a->op_count; at++) {
        unit *to = unit_of(a, a->ops[at].result);
        if (a->ops[at].code == DROPPED && to->source != NONE) {
            use_source(a, &to->source, false);
        }
    }
    visit_all(a, use_source);
}

/* ---- Sharing slots */

static sim_slot take_slots(allocator *a, uint32_t count)
{
    vkml_sim_program *program = a->d->program;
    uint64_t lanes = vkml_divide_up(program->threads, program->lanes) * program->width;
    if (((uint64_t)program->slot_count + count) * lanes * sizeof(uint32_t) > MAX_REGISTER_BYTES) {
        vkml_sim_refuse(a->d, "over 1 GiB for the variables of a group's threads");
    }
    program->slot_count += count;
    return program->slot_count - count;
}

/* Units of one or two slots have a list each, and all larger ones share the third. */
static sim_slot *free_list(sim_slot lists[3], uint32_t size)
{
    return &lists[vkml_min(vkml_max(size, 1), 3) - 1];
}

static sim_slot reuse_slots(allocator *a, sim_slot *link, uint32_t size)
{
    for (; *link != SIM_ZERO; link = &a->units[*link].next_free) {
        const unit *dead = &a->units[*link];
        if (sim_about(a->d, *link)->size == size) {
            *link = dead->next_free;
            return dead->place;
        }
        vkml_sim_spend(a->d, 1);
    }
    return take_slots(a, size);
}

static void place_units(allocator *a)
{
    sim_slot *starting = SIM_NEW(a->d, sim_slot, a->op_count),
             *ending = SIM_NEW(a->d, sim_slot, a->op_count);
    for (sim_slot slot = 0; slot < a->d->slots.count; slot++) {
        const sim_slot_info *info = sim_about(a->d, slot);
        unit *it = &a->units[slot];
        if (info->unit == slot && info->is_permanent) {
            it->place = it->first != NONE || !info->is_preset || slot == SIM_ZERO
                            ? take_slots(a, info->size)
                            : NONE;
        } else if (it->first != NONE) {
            it->next_starting = starting[it->first];
            it->next_ending = ending[it->last];
            starting[it->first] = ending[it->last] = slot;
        }
    }
    sim_slot lists[3] = {SIM_ZERO, SIM_ZERO, SIM_ZERO};
    for (uint32_t at = 0; at < a->op_count; at++) {
        for (sim_slot slot = starting[at]; slot != SIM_ZERO; slot = a->units[slot].next_starting) {
            uint32_t size = sim_about(a->d, slot)->size;
            a->units[slot].place = reuse_slots(a, free_list(lists, size), size);
        }
        for (sim_slot slot = ending[at]; slot != SIM_ZERO; slot = a->units[slot].next_ending) {
            sim_slot *list = free_list(lists, sim_about(a->d, slot)->size);
            a->units[slot].next_free = *list;
            *list = slot;
        }
    }
}

static sim_slot place_of(const allocator *a, sim_slot slot)
{
    return unit_of(a, slot)->place + (slot - sim_about(a->d, slot)->unit);
}

static void rename_slot(allocator *a, sim_slot *slot, bool writes)
{
    (void)writes;
    *slot = *slot & RENAMED ? *slot : place_of(a, *slot) | RENAMED;
}

static void unmark_slot(allocator *a, sim_slot *slot, bool writes)
{
    (void)a, (void)writes;
    *slot &= ~RENAMED;
}

static void place_presets(const allocator *a)
{
    vkml_sim_program *program = a->d->program;
    VKML_EACH(const sim_preset, preset, &a->d->preset_list) {
        sim_preset placed = *preset;
        placed.slot = a->units[preset->slot].place;
        if (preset->kind == SIM_PRESET_SLOT) {
            placed.kind = SIM_PRESET_CONSTANT;
            placed.value = place_of(a, (sim_slot)preset->value);
        }
        vkml_must(&a->d->escape, placed.slot == NONE || VKML_APPEND(a->d->arena, &program->presets,
                                                                    placed, a->d->escape.err));
    }
    program->group_id = place_of(a, program->group_id);
}

/* ---- The ops that are left */

/* A SIM_OP_COMPUTE writes every lane, which would spoil its result for those that have left a loop.
 */
static bool needs_mask(const allocator *a, uint32_t at)
{
    const sim_op *op = &a->ops[at];
    const loop *around = &a->loops[a->innermost[at]];
    return op->code == SIM_OP_COMPUTE && a->innermost[at] &&
           unit_of(a, op->result)->last > around->last;
}

static void finish_op(allocator *a, sim_op *op)
{
    if (op->code == SIM_OP_LOAD || op->code == SIM_OP_STORE || op->code == SIM_OP_ATOMIC) {
        sim_access *access = (sim_access *)op->detail;
        access->is_base_uniform =
            access->space == SIM_LOCAL || sim_about(a->d, access->base)->is_uniform;
        access->is_address_uniform = sim_about(a->d, access->address)->is_uniform;
    }
}

static void keep_ops(allocator *a)
{
    vkml_sim_program *program = a->d->program;
    uint32_t *places = SIM_NEW(a->d, uint32_t, a->op_count + 1);
    for (uint32_t at = 0; at < a->op_count; at++) {
        places[at + 1] = places[at] + (a->ops[at].code != DROPPED) + needs_mask(a, at);
        finish_op(a, &a->ops[at]);
    }
    visit_all(a, rename_slot);
    visit_all(a, unmark_slot);

    sim_slot spare = take_slots(a, 2);
    program->ops.count = places[a->op_count];
    program->ops.items = SIM_KEEP(a->d, sim_op, program->ops.count);
    for (uint32_t at = 0; at < a->op_count; at++) {
        sim_op op = a->ops[at], *kept = &program->ops.items[places[at]];
        if (sim_has_targets(&op)) {
            op.b = places[op.b];
            op.c = places[op.c];
        }
        if (places[at + 1] - places[at] == 2) {
            kept[1] = (sim_op){
                .code = SIM_OP_MOVE, .wide = op.is_result_wide, .result = op.result, .a = spare};
            op.result = spare;
        }
        if (op.code != DROPPED) {
            *kept = op;
        }
    }
}

void vkml_sim_allocate_slots(sim_decoder *d)
{
    allocator a = {d, d->ops.items, (uint32_t)d->ops.count,
                   .units = SIM_NEW(d, unit, d->slots.count)};
    find_loops(&a);
    find_lifetimes(&a);
    drop_unneeded(&a);
    find_lifetimes(&a);
    drop_moves(&a);
    find_lifetimes(&a);
    place_units(&a);
    place_presets(&a);
    keep_ops(&a);
}
