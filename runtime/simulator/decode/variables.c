/* Variables of every storage class, the built-in ones included. */
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

enum {
    MAX_SHARED_BYTES = 1 << 24
};

/* ---- Built-in variables */

static sim_slot number_each(sim_decoder *d, uint32_t count)
{
    uint32_t *numbers = SIM_KEEP(d, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = i;
    }
    return vkml_sim_table(d, numbers, count);
}

void vkml_sim_number_threads(sim_decoder *d)
{
    vkml_sim_program *program = d->program;
    const uint32_t *size = program->kernel->group_size;
    uint32_t *ids = SIM_KEEP(d, uint32_t, 3 * program->threads);
    for (uint32_t thread = 0; thread < program->threads; thread++) {
        uint32_t x = thread % size[0], y = thread / size[0] % size[1];
        if (d->has_quad_groups) {
            uint32_t within_pair = thread % (2 * size[0]);
            x = within_pair / 4 * 2 + thread % 2;
            y = y / 2 * 2 + thread / 2 % 2;
        }
        ids[thread] = x;
        ids[program->threads + thread] = y;
        ids[2 * program->threads + thread] = thread / size[0] / size[1];
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        program->thread_ids[axis] = ids + (size_t)axis * program->threads;
    }
    d->thread_index = number_each(d, program->threads);
    d->lane_index = number_each(d, program->lanes);
    program->group_id = vkml_sim_reserve(d, 3);
    d->slots.items[program->group_id].is_permanent = true;
}

sim_slot vkml_sim_lane_mask(sim_decoder *d, int first, int end, uint32_t word)
{
    uint32_t lanes = d->program->lanes;
    uint32_t *masks = SIM_KEEP(d, uint32_t, lanes);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        uint32_t from = first < 0 ? 0 : lane + (uint32_t)first;
        uint32_t to = end < 0 ? lanes : lane + (uint32_t)end;
        for (uint32_t bit = 0; bit < 32; bit++) {
            masks[lane] |= (uint32_t)(32 * word + bit >= from && 32 * word + bit < to) << bit;
        }
    }
    return 32 * word < lanes ? vkml_sim_table(d, masks, lanes) : SIM_ZERO;
}

static sim_slot thread_id(sim_decoder *d, uint32_t axis)
{
    return vkml_sim_table(d, d->program->thread_ids[axis], d->program->threads);
}

static sim_slot local_index(sim_decoder *d)
{
    const uint32_t *size = d->program->kernel->group_size;
    if (!d->has_quad_groups) {
        return d->thread_index;
    }
    sim_slot row = sim_compute32(d, SIM_ADD, sim_immediate(d, SIM_MUL, thread_id(d, 2), size[1]),
                                 thread_id(d, 1));
    return sim_compute32(d, SIM_ADD, sim_immediate(d, SIM_MUL, row, size[0]), thread_id(d, 0));
}

static sim_slot subgroup_built_in(sim_decoder *d, uint32_t built_in, uint32_t word)
{
    vkml_sim_program *program = d->program;
    switch (built_in) {
    case SpvBuiltInSubgroupSize:
        return sim_u32_constant(d, program->lanes);
    case SpvBuiltInNumSubgroups:
        return sim_u32_constant(d, (uint32_t)vkml_divide_up(program->threads, program->lanes));
    case SpvBuiltInSubgroupId:
        return sim_immediate(d, SIM_UDIV, d->thread_index, program->lanes);
    case SpvBuiltInSubgroupLocalInvocationId:
        return d->lane_index;
    case SpvBuiltInSubgroupEqMask:
        return vkml_sim_lane_mask(d, 0, 1, word);
    case SpvBuiltInSubgroupGeMask:
        return vkml_sim_lane_mask(d, 0, -1, word);
    case SpvBuiltInSubgroupGtMask:
        return vkml_sim_lane_mask(d, 1, -1, word);
    case SpvBuiltInSubgroupLeMask:
        return vkml_sim_lane_mask(d, -1, 1, word);
    case SpvBuiltInSubgroupLtMask:
        return vkml_sim_lane_mask(d, -1, 0, word);
    default:
        vkml_sim_refuse(d, "SPIR-V's built-in variable %u", built_in);
    }
}

static sim_slot built_in_word(sim_decoder *d, uint32_t built_in, uint32_t word)
{
    uint32_t axis = word % 3, size = d->program->kernel->group_size[axis];
    sim_slot group = d->program->group_id + axis;
    switch (built_in) {
    case SpvBuiltInNumWorkgroups:
        return vkml_sim_preset(
            d, (sim_preset){.kind = SIM_PRESET_GROUP_COUNT, .size_bytes = 4, .value = axis});
    case SpvBuiltInWorkgroupSize:
        return sim_u32_constant(d, size);
    case SpvBuiltInWorkgroupId:
        return group;
    case SpvBuiltInLocalInvocationId:
        return thread_id(d, axis);
    case SpvBuiltInGlobalInvocationId:
        return sim_compute32(d, SIM_ADD, sim_immediate(d, SIM_MUL, group, size),
                             thread_id(d, axis));
    case SpvBuiltInLocalInvocationIndex:
        return local_index(d);
    case SpvBuiltInDeviceIndex:
        return SIM_ZERO;
    default:
        return subgroup_built_in(d, built_in, word);
    }
}

static void declare_input(sim_decoder *d, const sim_id *id, sim_pointer *pointer)
{
    sim_expect(d, id->is_built_in && pointer->type->slots <= SIM_INPUT_WORDS);
    if (sim_size(pointer->type->dtype) != 4) {
        vkml_sim_refuse(d, "built-in variables that do not have 32 bits");
    }
    sim_slot *inputs = SIM_NEW(d, sim_slot, SIM_INPUT_WORDS);
    for (uint32_t i = 0; i < pointer->type->scalars; i++) {
        inputs[i] = built_in_word(d, id->built_in, i);
    }
    pointer->inputs = inputs;
}

/* ---- The others */

static void declare_local(sim_decoder *d, sim_pointer *pointer)
{
    sim_value scalars = vkml_sim_fresh(d, pointer->type);
    pointer->base = pointer->type->scalars ? scalars.slots[0] : vkml_sim_reserve(d, 1);
    d->slots.items[pointer->base].variable_size = pointer->type->slots;
    if (sim_has_word(d, 4)) {
        vkml_sim_store(d, pointer, vkml_sim_value_at(d, 4));
        return;
    }
    for (uint32_t i = 0; i < pointer->type->scalars; i++) {

        vkml_sim_emit(d, (sim_op){.code = SIM_OP_DECLARE,
                                  .wide = sim_about(d, scalars.slots[i])->size == 2,
                                  .result = scalars.slots[i]});
    }
}

/* Blocks, which have a layout of their own, all start at the same byte. */
static void declare_shared(sim_decoder *d, sim_pointer *pointer)
{
    vkml_sim_program *program = d->program;
    sim_shared_variable variable = {
        pointer->path->name, pointer->type->is_block ? 0 : vkml_round_up(program->shared_bytes, 16),
        pointer->type->size_bytes, sim_has_word(d, 4)};
    program->shared_bytes =
        vkml_max(program->shared_bytes, variable.offset_bytes + variable.size_bytes);
    if (program->shared_bytes > MAX_SHARED_BYTES) {
        vkml_sim_refuse(d, "over %d bytes of shared memory", MAX_SHARED_BYTES);
    }
    vkml_must(&d->escape, VKML_APPEND(d->arena, &program->shared, variable, d->escape.err));
    pointer->space = SIM_SHARED;
    pointer->base = sim_u32_constant(d, (uint32_t)program->shared.count);
}

static void declare_resource(sim_decoder *d, const char *name, sim_pointer *pointer)
{
    const vkml_spirv_id *declared = vkml_spirv_get(&d->module, sim_word(d, 2));
    sim_resource *resource = SIM_KEEP(d, sim_resource, 1);
    *resource = (sim_resource){name, declared->set, declared->binding, .count = 1};
    const sim_type *type = pointer->type;
    for (; type->kind == SIM_TYPE_ARRAY; type = type->element) {
        resource->count *= type->count;
    }
    resource->wants = type->kind == SIM_TYPE_STRUCT    ? SIM_WANTS_BUFFER
                      : type->kind == SIM_TYPE_SAMPLER ? SIM_WANTS_SAMPLER
                                                       : SIM_WANTS_IMAGE;
    pointer->space = SIM_BOUND;
    pointer->resource = resource;
    vkml_sim_resolve(d, pointer);
}

/* As the source has it, without what Slang puts before a parameter. */
static const char *variable_name(const sim_decoder *d)
{
    static const char *const scopes[] = {"entryPointParams", "globalParams"};
    const char *name = vkml_spirv_get(&d->module, sim_word(d, 2))->name;
    for (size_t i = 0; i < VKML_COUNT(scopes); i++) {
        if (vkml_starts_with(name, scopes[i])) {
            name += strlen(scopes[i]);
            return name + (*name == '.');
        }
    }
    return name;
}

bool vkml_sim_decode_variable(sim_decoder *d)
{
    if (vkml_opcode(d->instruction) != SpvOpVariable) {
        return false;
    }
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->kind == SIM_TYPE_POINTER && type->element);
    const sim_id *id = vkml_sim_id(d, sim_word(d, 2));
    sim_step *root = SIM_KEEP(d, sim_step, 1);
    root->name = variable_name(d);
    sim_pointer pointer = {.type = type->element,
                           .path = root,
                           .is_volatile = id->is_volatile,
                           .is_coherent = id->is_coherent};
    switch (sim_word(d, 3)) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
        declare_local(d, &pointer);
        break;
    case SpvStorageClassInput:
        declare_input(d, id, &pointer);
        break;
    case SpvStorageClassWorkgroup:
        declare_shared(d, &pointer);
        break;
    case SpvStorageClassPushConstant:
        pointer.space = SIM_BOUND;
        pointer.base = sim_u32_constant(d, SIM_PUSH_REGION);
        pointer.is_push = true;
        break;
    case SpvStorageClassUniform:
    case SpvStorageClassUniformConstant:
    case SpvStorageClassStorageBuffer:
        declare_resource(d, root->name, &pointer);
        break;
    default:
        vkml_sim_refuse(d, "SPIR-V's storage class %u", sim_word(d, 3));
    }
    vkml_sim_define_pointer(d, pointer);
    return true;
}
