/* Slots, ops and labels. Constants are folded as they come. */
#include "runtime/simulator/decode/decoder.h"
#include "runtime/simulator/floats.h"

vkml_dtype vkml_sim_integer(uint32_t size_bytes, bool is_signed)
{
    return (is_signed ? VKML_I8 : VKML_U8) + __builtin_ctz(size_bytes);
}

/* ---- Slots */

static sim_slot add_slots(sim_decoder *d, uint32_t count, sim_slot_info info)
{
    vkml_sim_spend(d, 4 * (uint64_t)count);
    info.unit = (sim_slot)d->slots.count;
    info.size = count;
    for (uint32_t i = 0; i < count; i++) {
        vkml_must(&d->escape, VKML_APPEND(&d->scratch, &d->slots, info, d->escape.err));
    }
    return info.unit;
}

sim_slot vkml_sim_reserve(sim_decoder *d, uint32_t count)
{
    return add_slots(d, count, (sim_slot_info){.is_pinned = count > 2});
}

void vkml_sim_pin(sim_decoder *d, sim_slot variable)
{
    sim_slot_info *first = &d->slots.items[variable];
    for (uint32_t i = first->is_pinned ? 0 : first->variable_size; i--;) {
        first[i].unit = variable;
        first[i].size = first->variable_size;
        first[i].is_pinned = true;
    }
}

sim_slot vkml_sim_preset(sim_decoder *d, sim_preset preset)
{
    const uint64_t key[] = {preset.kind, preset.size_bytes, preset.value, (uintptr_t)preset.detail};
    struct {
        sim_slot slot;
        bool exists;
    } *entry =
        vkml_map_make(&d->scratch, &d->presets, key, sizeof key, sizeof *entry, d->escape.err);
    vkml_must(&d->escape, entry);
    if (!entry->exists) {
        sim_slot_info info = {.value = preset.value,
                              .is_constant = preset.kind == SIM_PRESET_CONSTANT,
                              .is_uniform = preset.kind != SIM_PRESET_TABLE,
                              .is_preset = true,
                              .is_permanent = true};
        preset.slot = entry->slot = add_slots(d, preset.size_bytes == 8 ? 2 : 1, info);
        entry->exists = true;
        vkml_must(&d->escape, VKML_APPEND(&d->scratch, &d->preset_list, preset, d->escape.err));
    }
    return entry->slot;
}

sim_slot vkml_sim_constant(sim_decoder *d, vkml_dtype dtype, uint64_t bits)
{
    uint32_t size_bytes = sim_size(dtype);
    bits &= UINT64_MAX >> (64 - 8 * size_bytes);
    return vkml_sim_preset(d, (sim_preset){.kind = SIM_PRESET_CONSTANT,
                                           .size_bytes = size_bytes == 8 || !bits ? 8 : 4,
                                           .value = bits});
}

sim_slot vkml_sim_float(sim_decoder *d, vkml_dtype dtype, double value)
{
    sim_expect(d, sim_is_float(dtype));
    return vkml_sim_constant(d, dtype, vkml_sim_float_bits(dtype, value));
}

sim_slot vkml_sim_table(sim_decoder *d, const uint32_t *values, uint32_t count)
{
    return vkml_sim_preset(
        d,
        (sim_preset){.kind = SIM_PRESET_TABLE, .size_bytes = 4, .value = count, .detail = values});
}

/* ---- Ops */

void vkml_sim_set_site(sim_decoder *d, const char *file, uint32_t line, uint32_t column)
{
    const uint64_t key[] = {(uintptr_t)file, line, column};
    uint32_t *site =
        vkml_map_make(&d->scratch, &d->sites, key, sizeof key, sizeof *site, d->escape.err);
    vkml_must(&d->escape, site);
    if (!*site && line && d->program->sites.count < SIM_MAX_SITES) {
        *site = (uint32_t)d->program->sites.count;
        vkml_must(&d->escape, VKML_APPEND(d->arena, &d->program->sites,
                                          ((sim_site){file, line, column}), d->escape.err));
    }
    d->site =
        line ? *site : d->site; /* code that the compiler made up belongs to what it follows */
}

void vkml_sim_emit(sim_decoder *d, sim_op op)
{
    vkml_sim_spend(d, 2);
    op.site = d->site;
    vkml_must(&d->escape, VKML_APPEND(&d->scratch, &d->ops, op, d->escape.err));
}

sim_slot vkml_sim_emit_value(sim_decoder *d, sim_op op)
{
    op.result = vkml_sim_reserve(d, 1 + op.is_result_wide);
    vkml_sim_emit(d, op);
    return op.result;
}

static bool fold(const sim_decoder *d, sim_operation operation, bool wide,
                 const sim_slot operands[3], uint64_t *result)
{
    const sim_operation_info *info = vkml_sim_operation_about(operation);
    uint64_t lanes[4][SIM_CHUNK] = {0};
    for (size_t i = 0; i < 3; i++) {
        if (!sim_about(d, operands[i])->is_constant) {
            return false;
        }
        lanes[i][0] = sim_about(d, operands[i])->value;
    }
    info->loops[wide](lanes[3], lanes[0], lanes[1], lanes[2], SIM_CHUNK);
    *result = sim_class_is_wide(info->result, wide) ? lanes[3][0] : (uint32_t)lanes[3][0];
    return true;
}

bool vkml_sim_never(sim_decoder *d, sim_operation test, bool wide, sim_slot a, sim_slot b,
                    sim_slot c)
{
    uint64_t holds = 0;
    return fold(d, test, wide, (sim_slot[]){a, b, c}, &holds) && !holds;
}

/* Whether the result is the first operand. Index arithmetic has many of these. */
static bool spares_op(const sim_decoder *d, sim_operation operation, sim_slot b)
{
    bool adds = operation == SIM_ADD || operation == SIM_SUB || operation == SIM_OR;
    return sim_about(d, b)->is_constant &&
           (adds ? b == SIM_ZERO : operation == SIM_MUL && sim_about(d, b)->value == 1);
}

sim_slot vkml_sim_compute(sim_decoder *d, sim_operation operation, bool wide, sim_slot a,
                          sim_slot b, sim_slot c)
{
    const sim_operation_info *info = vkml_sim_operation_about(operation);
    bool is_result_wide = sim_class_is_wide(info->result, wide);
    vkml_dtype dtype = is_result_wide ? VKML_U64 : VKML_U32;
    uint64_t bits = 0;
    if (fold(d, operation, wide, (sim_slot[]){a, b, c}, &bits)) {
        return vkml_sim_constant(d, dtype, bits);
    }
    if (spares_op(d, operation, b)) {
        return a;
    }
    /* Processors have no vector division of integers. */
    uint64_t divisor = sim_about(d, b)->is_constant ? sim_about(d, b)->value : 0;
    if ((operation == SIM_UDIV || operation == SIM_UMOD) && __builtin_popcountll(divisor) == 1) {
        bool divides = operation == SIM_UDIV;
        b = vkml_sim_constant(d, dtype, divides ? (uint64_t)__builtin_ctzll(divisor) : divisor - 1);
        return vkml_sim_compute(d, divides ? SIM_SHIFT_RIGHT : SIM_AND, wide, a, b, SIM_ZERO);
    }
    return vkml_sim_emit_value(d, (sim_op){.code = SIM_OP_COMPUTE,
                                           .wide = wide,
                                           .is_result_wide = is_result_wide,
                                           .variant = operation,
                                           .a = a,
                                           .b = b,
                                           .c = c,
                                           .loop = info->loops[wide]});
}

void vkml_sim_move(sim_decoder *d, sim_slot to, sim_slot from, bool wide, const sim_step *path)
{
    vkml_sim_emit(
        d, (sim_op){.code = SIM_OP_MOVE, .wide = wide, .result = to, .a = from, .detail = path});
}

/* ---- Labels */

uint32_t vkml_sim_label(sim_decoder *d)
{
    vkml_sim_spend(d, 1);
    vkml_must(&d->escape,
              VKML_APPEND(&d->scratch, &d->labels, ((sim_label){.op = UINT32_MAX}), d->escape.err));
    return (uint32_t)d->labels.count - 1;
}

void vkml_sim_jump(sim_decoder *d, uint32_t label)
{
    d->labels.items[label].uses++;
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_JUMP, .b = label, .c = label});
}

void vkml_sim_branch(sim_decoder *d, sim_slot condition, uint32_t if_true, uint32_t if_false)
{
    d->labels.items[if_true].uses++;
    d->labels.items[if_false].uses++;
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_BRANCH, .a = condition, .b = if_true, .c = if_false});
}

void vkml_sim_place(sim_decoder *d, uint32_t label, bool starts_loop)
{
    const sim_op *last = d->ops.count > d->labelled ? &d->ops.items[d->ops.count - 1] : NULL;
    bool follows = last && sim_has_targets(last) && (last->b == label || last->c == label) &&
                   d->labels.items[label].uses == 1;
    if (follows && last->code == SIM_OP_JUMP) {
        d->ops.count--; /* no lanes wait here to be joined */
    }
    d->stretch += !follows || starts_loop;
    d->labelled = d->ops.count;
    d->labels.items[label].op = (uint32_t)d->labelled;
}

void vkml_sim_resolve_labels(sim_decoder *d)
{
    VKML_EACH(sim_op, op, &d->ops) {
        if (sim_has_targets(op)) {
            op->b = d->labels.items[op->b].op;
            op->c = d->labels.items[op->c].op;
            sim_expect(d, vkml_max(op->b, op->c) < d->ops.count);
        }
    }
}
