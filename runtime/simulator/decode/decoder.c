#include "runtime/simulator/decode/decoder.h"

#include <stdio.h>

/* In units of about one op. It bounds the time and the memory that inlining can take. */
enum {
    MAX_WORK = 1 << 25,
    BYTES_PER_WORK = 16
};

void vkml_sim_refuse(sim_decoder *d, const char *format, ...)
{
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    vkml_error_set(d->escape.err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                   "needs %s, which the simulator lacks", what);
    vkml_throw(&d->escape);
}

void vkml_sim_malformed(sim_decoder *d)
{
    vkml_error_set(d->escape.err, VKML_ERR_COMPILE, VKML_NOWHERE,
                   "the SPIR-V is not valid, at an instruction with opcode %u",
                   vkml_opcode(d->instruction));
    vkml_throw(&d->escape);
}

void vkml_sim_spend(sim_decoder *d, uint64_t work)
{
    if (work > MAX_WORK - d->work) {
        vkml_sim_refuse(d, "room for so large a kernel with all its calls inlined");
    }
    d->work += work;
}

void *vkml_sim_allocate(sim_decoder *d, vkml_arena *arena, uint64_t count, size_t item_bytes)
{
    vkml_sim_spend(d, vkml_min(count, UINT32_MAX) * item_bytes / BYTES_PER_WORK);
    void *memory = vkml_arena_alloc(arena, count, item_bytes, d->escape.err);
    vkml_must(&d->escape, memory);
    return memory;
}

sim_id *vkml_sim_id(sim_decoder *d, uint32_t id)
{
    sim_expect(d, id && id < d->module.bound);
    if (!d->ids[id]) {
        d->ids[id] = SIM_NEW(d, sim_id, 1);
    }
    return d->ids[id];
}

const sim_type *vkml_sim_type_at(sim_decoder *d, uint32_t word)
{
    const sim_type *type = vkml_sim_id(d, sim_word(d, word))->type;
    sim_expect(d, type);
    return type;
}

sim_value vkml_sim_symbol_at(sim_decoder *d, uint32_t word)
{
    sim_value value = vkml_sim_id(d, sim_word(d, word))->value;
    sim_expect(d, value.type);
    return value;
}

uint64_t vkml_sim_constant_at(sim_decoder *d, uint32_t word)
{
    const sim_slot_info *info = sim_about(d, vkml_sim_slot(d, vkml_sim_symbol_at(d, word), 0));
    sim_expect(d, info->is_constant);
    return info->value;
}

const char *vkml_sim_string_at(sim_decoder *d, uint32_t word)
{
    vkml_instruction string = vkml_sim_id(d, sim_word(d, word))->definition;
    sim_expect(d, string);
    return vkml_string_at(string, 2);
}

sim_slot vkml_sim_slot(sim_decoder *d, sim_value value, uint32_t index)
{
    index = value.type->scalars == 1 ? 0 : index;
    sim_expect(d, value.slots && index < value.type->scalars);
    return value.slots[index];
}

void vkml_sim_define(sim_decoder *d, sim_value value)
{
    vkml_sim_id(d, sim_word(d, 2))->value = value;
}

sim_slot *vkml_sim_result(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->scalars <= SIM_MAX_SCALARS);
    /* Callers may fill in a few scalars without asking how many there are. */
    sim_slot *slots = SIM_NEW(d, sim_slot, vkml_max(type->scalars, 4));
    vkml_sim_define(d, (sim_value){.type = type, .slots = slots});
    return slots;
}

sim_operand vkml_sim_operand(sim_decoder *d, sim_value value, uint32_t limit)
{
    uint32_t count = value.type->scalars;
    sim_expect(d, value.slots && value.type->dtype && count <= limit);
    sim_slot *slots = SIM_KEEP(d, sim_slot, count);
    for (uint32_t i = 0; i < count; i++) {
        slots[i] = value.slots[i];
    }
    return (sim_operand){value.type->dtype, count, slots};
}
