/* Loads, stores, atomics and barriers. */
#include "runtime/simulator/decode/decoder.h"

/* ---- Where the scalars of a value lie */

/* The first of a pointer's two scalars is not kept in memory, and gets a size of 0. */
static sim_leaf *lay_out(sim_decoder *d, sim_pointer at, sim_leaf *next)
{
    const sim_type *type = at.type;
    vkml_sim_spend(d, 1);
    if (type->kind == SIM_TYPE_STRUCT) {
        for (const sim_member *member = type->members; member < type->members + type->count;
             member++) {
            next =
                lay_out(d,
                        (sim_pointer){.type = member->type,
                                      .space = at.space,
                                      .offset = at.offset + member->declared.offset_bytes,
                                      .matrix_stride_bytes = member->declared.matrix_stride_bytes,
                                      .row_major = member->declared.row_major},
                        next);
        }
    } else if (type->kind >= SIM_TYPE_VECTOR && type->kind <= SIM_TYPE_ARRAY) {
        uint64_t stride = vkml_sim_stride(&at);
        at.type = type->element;
        for (uint32_t i = 0; type->scalars && i < type->count; i++, at.offset += stride) {
            next = lay_out(d, at, next);
        }
    } else if (type->kind == SIM_TYPE_SCALAR || type->kind == SIM_TYPE_POINTER) {
        next += type->kind == SIM_TYPE_POINTER;
        *next++ = (sim_leaf){.offset = at.offset, .size_bytes = sim_size(type->dtype)};
    } else {
        vkml_sim_refuse(d, "a cooperative matrix or a texture as part of what is in memory");
    }
    return next;
}

static const sim_leaf *leaves_of(sim_decoder *d, const sim_pointer *pointer)
{
    const sim_leaf *scalars = vkml_sim_scalars(d, pointer->type);
    if (pointer->space == SIM_LOCAL) {
        return scalars;
    }
    sim_leaf *leaves = SIM_NEW(d, sim_leaf, pointer->type->scalars);
    sim_pointer start = *pointer;
    start.offset = 0;
    lay_out(d, start, leaves);
    return leaves;
}

static const sim_leaf *dense_leaves(sim_decoder *d, const sim_pointer *pointer, vkml_dtype dtype,
                                    uint32_t count)
{
    if (pointer->space == SIM_LOCAL) {
        vkml_sim_refuse(d, "a cooperative or atomic access to a local variable");
    }
    sim_leaf *leaves = SIM_NEW(d, sim_leaf, count);
    for (uint32_t i = 0; i < count; i++) {
        leaves[i] =
            (sim_leaf){.offset = (uint64_t)i * sim_size(dtype), .size_bytes = sim_size(dtype)};
    }
    return leaves;
}

static void add_leaves(sim_decoder *d, sim_access *access, const sim_leaf *leaves,
                       const sim_slot *slots, uint32_t count)
{
    access->leaves.items = SIM_KEEP(d, sim_leaf, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = leaves[i].size_bytes;
        if (size) {
            access->leaves.items[access->leaves.count++] =
                (sim_leaf){leaves[i].offset, slots[i], size};
            size = access->space == SIM_LOCAL ? 1 + (size == 8) : size;
            access->extent = vkml_max(access->extent, leaves[i].offset + size);
        }
    }
}

static void emit_access(sim_decoder *d, sim_opcode code, sim_access access)
{
    sim_access *kept = SIM_KEEP(d, sim_access, 1);
    *kept = access;
    d->program->is_ordered |= access.may_poll && access.space != SIM_SHARED;
    d->program->has_coherent |= access.may_poll && access.space != SIM_SHARED;
    d->program->has_atomics |= access.is_volatile;
    d->program->writes_by_address |= code == SIM_OP_STORE && access.space == SIM_PHYSICAL;
    if (access.space == SIM_LOCAL) {
        vkml_sim_pin(d, access.base);
    }
    if (access.leaves.count) {
        vkml_sim_emit(d, (sim_op){.code = code, .detail = kept});
    }
}

/* ---- Loads and stores */

/* Whether every lane accesses one place that is known now. */
static bool is_fixed(const sim_access *access)
{
    return !access->terms.count && access->address == SIM_ZERO &&
           (access->space != SIM_LOCAL || access->base != SIM_ZERO);
}

static sim_slot fixed_local(sim_decoder *d, const sim_access *access, const sim_leaf *leaf)
{
    uint64_t offset = access->offset + leaf->offset;
    sim_expect(d, offset < sim_about(d, access->base)->variable_size);
    return access->base + (sim_slot)offset;
}

/* Slang keeps most values in variables. Within a stretch of code that no other path joins, a load
 * from one takes no op, and constants come through it. */
static void remember_copy(sim_decoder *d, sim_slot variable, sim_slot copy)
{
    sim_slot_info *info = &d->slots.items[variable];

    info->copy = copy;
    info->stretch = d->stretch;
}

static sim_slot load_local(sim_decoder *d, sim_slot variable, bool wide, const sim_step *path)
{
    if (sim_about(d, variable)->stretch == d->stretch) {
        return sim_about(d, variable)->copy;
    }
    sim_slot copy = vkml_sim_reserve(d, 1 + wide);
    vkml_sim_move(d, copy, variable, wide, path);
    remember_copy(d, variable, copy);
    return copy;
}

void vkml_sim_load_leaves(sim_decoder *d, const sim_pointer *pointer, const sim_leaf *leaves,
                          uint32_t count, sim_slot *slots)
{
    sim_expect(d, !pointer->inputs);
    sim_access access = vkml_sim_access(d, pointer);
    bool is_local = is_fixed(&access) && access.space == SIM_LOCAL;
    bool is_preset = is_fixed(&access) && pointer->is_push;
    for (uint32_t i = count; is_preset && i--;) {
        sim_preset preset = {.kind = SIM_PRESET_PUSH,
                             .size_bytes = leaves[i].size_bytes,
                             .value = access.offset + leaves[i].offset};
        slots[i] = preset.size_bytes ? vkml_sim_preset(d, preset) : slots[i + 1];
        if (pointer->type->kind == SIM_TYPE_POINTER) {
            d->slots.items[slots[i]].name = pointer->path->name;
        }
    }
    for (uint32_t i = 0; is_local && i < count; i++) {
        slots[i] = load_local(d, fixed_local(d, &access, &leaves[i]), leaves[i].size_bytes == 8,
                              pointer->path);
    }
    if (is_preset || is_local) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        bool follows_base = i && !leaves[i - 1].size_bytes;
        slots[i] =
            follows_base ? slots[i - 1] : vkml_sim_reserve(d, leaves[i].size_bytes % 8 ? 1 : 2);
    }
    add_leaves(d, &access, leaves, slots, count);
    emit_access(d, SIM_OP_LOAD, access);
}

void vkml_sim_store_leaves(sim_decoder *d, const sim_pointer *pointer, const sim_leaf *leaves,
                           uint32_t count, const sim_slot *slots)
{
    sim_expect(d, !pointer->is_push && !pointer->inputs);
    sim_access access = vkml_sim_access(d, pointer);
    if (is_fixed(&access) && access.space == SIM_LOCAL) {
        for (uint32_t i = 0; i < count; i++) {
            sim_slot variable = fixed_local(d, &access, &leaves[i]);
            vkml_sim_move(d, variable, slots[i], leaves[i].size_bytes == 8, NULL);
            remember_copy(d, variable, slots[i]);
        }
        return;
    }
    d->stretch += access.space == SIM_LOCAL;
    add_leaves(d, &access, leaves, slots, count);
    emit_access(d, SIM_OP_STORE, access);
}

/* Images, samplers and arrays of them. */
static void load_handles(sim_decoder *d, const sim_pointer *pointer, sim_slot *slots)
{
    const sim_type *handle = pointer->type;
    while (handle->kind == SIM_TYPE_ARRAY) {
        handle = handle->element;
    }
    sim_expect(d, handle->kind >= SIM_TYPE_IMAGE && handle->kind <= SIM_TYPE_SAMPLED_IMAGE);
    uint32_t count = pointer->type->scalars / handle->scalars;
    sim_slot first = sim_immediate(d, SIM_MUL, pointer->base, count);
    for (uint32_t i = 0; i < pointer->type->scalars; i++) {
        sim_slot element = sim_immediate(d, SIM_ADD, first, i / handle->scalars);
        slots[i] = vkml_sim_region(d, pointer->resource, element);
    }
}

/* A built-in variable has 32-bit words, of which a few may be indexed at run time. */
static void load_inputs(sim_decoder *d, const sim_pointer *pointer, sim_slot *slots)
{
    sim_access access = vkml_sim_access(d, pointer);
    sim_expect(d, access.offset + pointer->type->scalars <= SIM_INPUT_WORDS &&
                      access.terms.count <= 1);
    for (uint32_t i = 0; i < pointer->type->scalars; i++) {
        slots[i] = pointer->inputs[access.offset + i];
        for (uint32_t k = 1; access.terms.count && k < SIM_INPUT_WORDS; k++) {
            sim_slot is_chosen = sim_immediate(d, SIM_EQUAL, access.terms.items[0].index, k);
            slots[i] = vkml_sim_select(d, is_chosen, false, pointer->inputs[k], slots[i]);
        }
    }
}

sim_value vkml_sim_load(sim_decoder *d, const sim_pointer *pointer)
{
    const sim_type *type = pointer->type;
    (void)vkml_sim_scalars(d, type); /* refuses what is too large */
    sim_slot *slots = SIM_NEW(d, sim_slot, type->scalars);
    if (pointer->resource) {
        load_handles(d, pointer, slots);
    } else if (pointer->inputs) {
        load_inputs(d, pointer, slots);
    } else {
        vkml_sim_load_leaves(d, pointer, leaves_of(d, pointer), type->scalars, slots);
    }
    return (sim_value){.type = type, .slots = slots};
}

void vkml_sim_store(sim_decoder *d, const sim_pointer *pointer, sim_value value)
{
    sim_expect(d, value.slots && value.type->scalars == pointer->type->scalars);
    vkml_sim_store_leaves(d, pointer, leaves_of(d, pointer), value.type->scalars, value.slots);
}

void vkml_sim_load_scalars(sim_decoder *d, const sim_pointer *pointer, vkml_dtype dtype,
                           uint32_t count, sim_slot *slots)
{
    vkml_sim_load_leaves(d, pointer, dense_leaves(d, pointer, dtype, count), count, slots);
}

void vkml_sim_store_scalars(sim_decoder *d, const sim_pointer *pointer, sim_operand scalars)
{
    vkml_sim_store_leaves(d, pointer, dense_leaves(d, pointer, scalars.dtype, scalars.count),
                          scalars.count, scalars.slots);
}

uint32_t vkml_sim_memory_operands(sim_decoder *d, uint32_t word, sim_pointer *pointer)
{
    const uint32_t coherent =
        SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask;
    uint32_t mask = sim_word(d, word);
    if (pointer->space != SIM_LOCAL) {
        pointer->is_volatile |= (mask & SpvMemoryAccessVolatileMask) != 0;
        pointer->is_coherent |= (mask & coherent) != 0;
    }
    return word + 1 + (uint32_t)__builtin_popcount(mask & (coherent | SpvMemoryAccessAlignedMask));
}

static uint32_t alignment_at(const sim_decoder *d, uint32_t word)
{
    return sim_word(d, word) & SpvMemoryAccessAlignedMask ? sim_word(d, word + 1) : 0;
}

/* ---- Atomics and barriers */

static uint8_t order_at(sim_decoder *d, uint32_t word)
{
    static const struct {
        uint32_t semantics;
        uint8_t order;
    } rows[] = {
        {SpvMemorySemanticsAcquireMask, SIM_ACQUIRES},
        {SpvMemorySemanticsReleaseMask, SIM_RELEASES},
        {SpvMemorySemanticsAcquireReleaseMask, SIM_ACQUIRES | SIM_RELEASES},
        {SpvMemorySemanticsSequentiallyConsistentMask, SIM_ACQUIRES | SIM_RELEASES},
        {SpvMemorySemanticsWorkgroupMemoryMask, SIM_ORDERS_SHARED},
        {SpvMemorySemanticsUniformMemoryMask, SIM_ORDERS_BUFFERS},
        {SpvMemorySemanticsImageMemoryMask, SIM_ORDERS_BUFFERS},
    };
    uint64_t semantics = vkml_sim_constant_at(d, word);
    uint8_t order = 0;
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        order |= semantics & rows[i].semantics ? rows[i].order : 0;
    }
    return order;
}

static sim_slot emit_atomic(sim_decoder *d, const sim_pointer *pointer, sim_atomic atomic,
                            sim_op op)
{
    sim_expect(d, atomic.dtype && !pointer->is_push);
    op.code = SIM_OP_ATOMIC;
    op.wide = op.is_result_wide = sim_is_wide(atomic.dtype);
    op.result = vkml_sim_reserve(d, 1 + op.wide);
    atomic.access = vkml_sim_access(d, pointer);
    add_leaves(d, &atomic.access, dense_leaves(d, pointer, atomic.dtype, 1), &op.result, 1);
    sim_atomic *kept = SIM_KEEP(d, sim_atomic, 1);
    *kept = atomic;
    op.detail = kept;
    d->program->is_ordered |= pointer->space != SIM_SHARED;
    d->program->has_atomics = true;
    d->program->writes_by_address |= pointer->space == SIM_PHYSICAL;
    vkml_sim_emit(d, op);
    return op.result;
}

void vkml_sim_atomic_add(sim_decoder *d, const sim_pointer *pointer, vkml_dtype dtype,
                         sim_slot value)
{
    emit_atomic(d, pointer, (sim_atomic){.combiner = SIM_COMBINE_ADD, .dtype = dtype},
                (sim_op){.a = value});
}

typedef struct {
    uint16_t opcode;
    uint8_t combiner;
    uint8_t value_word; /* 0 for the constant 1 */
    bool is_signed, negates;
} atomic_row;

static const atomic_row atomics[] = {
    {SpvOpAtomicLoad, SIM_COMBINE_FIRST, 0, false, false},
    {SpvOpAtomicStore, SIM_COMBINE_SECOND, 4, false, false},
    {SpvOpAtomicExchange, SIM_COMBINE_SECOND, 6, false, false},
    {SpvOpAtomicCompareExchange, SIM_COMBINE_SECOND, 7, false, false},
    {SpvOpAtomicIIncrement, SIM_COMBINE_ADD, 0, false, false},
    {SpvOpAtomicIDecrement, SIM_COMBINE_ADD, 0, false, true},
    {SpvOpAtomicIAdd, SIM_COMBINE_ADD, 6, false, false},
    {SpvOpAtomicISub, SIM_COMBINE_ADD, 6, false, true},
    {SpvOpAtomicSMin, SIM_COMBINE_MIN, 6, true, false},
    {SpvOpAtomicUMin, SIM_COMBINE_MIN, 6, false, false},
    {SpvOpAtomicSMax, SIM_COMBINE_MAX, 6, true, false},
    {SpvOpAtomicUMax, SIM_COMBINE_MAX, 6, false, false},
    {SpvOpAtomicAnd, SIM_COMBINE_AND, 6, false, false},
    {SpvOpAtomicOr, SIM_COMBINE_OR, 6, false, false},
    {SpvOpAtomicXor, SIM_COMBINE_XOR, 6, false, false},
    {SpvOpAtomicFAddEXT, SIM_COMBINE_ADD, 6, false, false},
    {SpvOpAtomicFMinEXT, SIM_COMBINE_MIN, 6, false, false},
    {SpvOpAtomicFMaxEXT, SIM_COMBINE_MAX, 6, false, false},
};

/* On a vector of halves, each is atomic by itself. */
static void decode_atomic(sim_decoder *d, const atomic_row *row)
{
    bool has_result = row->opcode != SpvOpAtomicStore;
    uint32_t pointer_word = has_result ? 3 : 1;
    sim_pointer pointer = vkml_sim_pointer_at(d, pointer_word);
    vkml_dtype dtype = pointer.type->dtype;
    sim_atomic atomic = {
        .combiner = row->combiner,
        .dtype = sim_is_float(dtype) ? dtype : vkml_sim_integer(sim_size(dtype), row->is_signed),
        .compares = row->opcode == SpvOpAtomicCompareExchange,
        .only_stores = !has_result};
    sim_expect(d, pointer.type->scalars <= 4);
    sim_slot unused[4], *slots = has_result ? vkml_sim_result(d) : unused;
    for (uint32_t i = 0; i < pointer.type->scalars; i++, pointer.offset += sim_size(dtype)) {
        sim_op op = {.variant = order_at(d, pointer_word + 2)};
        op.a = row->value_word ? vkml_sim_slot(d, vkml_sim_value_at(d, row->value_word), i)
                               : vkml_sim_constant(d, dtype, 1);
        op.a = row->negates ? sim_apply(d, SIM_SUB, dtype, SIM_ZERO, op.a) : op.a;
        op.b = atomic.compares ? vkml_sim_slot(d, vkml_sim_value_at(d, 8), i) : SIM_ZERO;
        slots[i] = emit_atomic(d, &pointer, atomic, op);
    }
}

bool vkml_sim_decode_memory(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    if (opcode == SpvOpLoad) {
        sim_pointer from = vkml_sim_pointer_at(d, 3);
        vkml_sim_memory_operands(d, 4, &from);
        from.align_bytes = alignment_at(d, 4);
        vkml_sim_define(d, vkml_sim_load(d, &from));
    } else if (opcode == SpvOpStore) {
        sim_pointer to = vkml_sim_pointer_at(d, 1);
        vkml_sim_memory_operands(d, 3, &to);
        to.align_bytes = alignment_at(d, 3);
        vkml_sim_store(d, &to, vkml_sim_value_at(d, 2));
    } else if (opcode == SpvOpCopyMemory) {
        sim_pointer to = vkml_sim_pointer_at(d, 1), from = vkml_sim_pointer_at(d, 2);
        vkml_sim_store(d, &to, vkml_sim_load(d, &from));
    } else if (opcode == SpvOpControlBarrier) {
        bool is_subgroup = vkml_sim_constant_at(d, 1) == SpvScopeSubgroup;
        vkml_sim_emit(d,
                      (sim_op){.code = is_subgroup ? SIM_OP_SUBGROUP_BARRIER : SIM_OP_GROUP_BARRIER,
                               .variant = order_at(d, 3)});
    } else if (opcode == SpvOpMemoryBarrier) {
        vkml_sim_emit(d, (sim_op){.code = SIM_OP_FENCE, .variant = order_at(d, 2)});
    } else {
        for (size_t i = 0; i < VKML_COUNT(atomics); i++) {
            if (atomics[i].opcode == opcode) {
                decode_atomic(d, &atomics[i]);
                return true;
            }
        }
        return false;
    }
    return true;
}
