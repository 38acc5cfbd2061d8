/* Cooperative vectors. Each thread has its own, so all comes down to plain ops. The two layouts
 * that a driver may choose for itself are dense rows here. */
#include <math.h>

#include "runtime/simulator/decode/decoder.h"

enum {
    FIRST_NEWER_COMPONENT = 1000491000, /* the two packed ones, and then those of 8-bit floats */
    MAX_LENGTH = 1 << 12
};

typedef struct {
    vkml_dtype dtype;
    bool is_packed;
} interpretation;

static interpretation interpretation_at(sim_decoder *d, uint32_t word)
{
    static const vkml_dtype older[] = {VKML_F16, VKML_F32, VKML_F64, VKML_I8,  VKML_I16, VKML_I32,
                                       VKML_I64, VKML_U8,  VKML_U16, VKML_U32, VKML_U64};
    static const vkml_dtype newer[] = {VKML_I8, VKML_U8, VKML_F8E4M3, VKML_F8E5M2};
    uint64_t number = vkml_sim_constant_at(d, word), later = number - FIRST_NEWER_COMPONENT;
    if (number < VKML_COUNT(older)) {
        return (interpretation){older[number], false};
    }
    if (later >= VKML_COUNT(newer)) {
        vkml_sim_refuse(d, "cooperative vectors of component type %u", (uint32_t)number);
    }
    return (interpretation){newer[later], later < 2};
}

/* The pointer at `word`, and the offset in bytes that follows it. */
static sim_pointer place_at(sim_decoder *d, uint32_t word)
{
    sim_pointer pointer = vkml_sim_pointer_at(d, word);
    vkml_sim_advance(
        d, &pointer,
        (sim_step){.index = vkml_sim_u32_at(d, word + 1), .stride = 1, .is_hidden = true});
    return pointer;
}

static sim_pointer line_of(sim_decoder *d, sim_pointer matrix, sim_slot stride_bytes, uint32_t line)
{
    vkml_sim_advance(d, &matrix,
                     (sim_step){.index = stride_bytes, .stride = line, .is_hidden = true});
    return matrix;
}

/* Rounds to the nearest, and saturates. */
static sim_slot interpret(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to)
{
    if (from == to || (sim_is_float(to) && sim_size(to) > 1)) {
        return vkml_sim_convert(d, slot, from, to);
    }
    double largest = vkml_dtype_about(to)->max;
    double least = sim_is_float(to) ? -largest : sim_is_signed(to) ? -largest - 1 : 0;
    slot = vkml_sim_convert(d, slot, from, VKML_F64);
    slot = sim_is_float(to) ? slot : sim_compute64(d, SIM_ROUND_EVEN, slot, SIM_ZERO);
    slot = sim_compute64(d, SIM_FMIN, slot, vkml_sim_float(d, VKML_F64, largest));
    slot = sim_compute64(d, SIM_FMAX, slot, vkml_sim_float(d, VKML_F64, least));
    return vkml_sim_convert(d, slot, VKML_F64, to);
}

static const sim_slot *read_input(sim_decoder *d, uint32_t count, bool is_signed,
                                  vkml_dtype working)
{
    sim_value input = vkml_sim_value_at(d, 3);
    interpretation as = interpretation_at(d, 4);
    vkml_dtype own = input.type->dtype;
    own = sim_is_float(own) ? own : vkml_sim_integer(sim_size(own), is_signed);
    sim_slot *slots = SIM_NEW(d, sim_slot, count);
    for (uint32_t k = 0; k < count; k++) {
        sim_slot slot = vkml_sim_slot(d, input, as.is_packed ? k / 4 : k);
        if (as.is_packed) {
            slot =
                sim_immediate(d, SIM_AND, sim_immediate(d, SIM_SHIFT_RIGHT, slot, k % 4 * 8), 0xFF);
        } else {
            slot = interpret(d, slot, own, as.dtype);
        }
        slots[k] = vkml_sim_convert(d, slot, as.dtype, working);
    }
    return slots;
}

static void multiply(sim_decoder *d, bool has_bias)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    uint32_t word = has_bias ? 11 : 8; /* M, K, the layout, whether to transpose, and the stride */
    uint64_t m = vkml_sim_constant_at(d, word), k = vkml_sim_constant_at(d, word + 1);
    uint64_t layout = vkml_sim_constant_at(d, word + 2);
    sim_expect(d, m == type->scalars && m <= MAX_LENGTH && k <= MAX_LENGTH);
    bool by_columns = (layout == SIM_COLUMN_MAJOR) != (vkml_sim_constant_at(d, word + 3) != 0);
    uint32_t lines = (uint32_t)(by_columns ? k : m), length = (uint32_t)(by_columns ? m : k);
    vkml_dtype held = interpretation_at(d, 7).dtype;
    vkml_dtype working = sim_is_float(type->dtype) ? VKML_F32 : VKML_I32;
    sim_slot stride = layout > SIM_COLUMN_MAJOR ? sim_u32_constant(d, length * sim_size(held))
                                                : vkml_sim_u32_at(d, word + 4);
    const sim_slot *input =
        read_input(d, (uint32_t)k, sim_word(d, word + 5) & SIM_SIGNED_B, working);

    sim_slot *loaded = SIM_NEW(d, sim_slot, vkml_max(m, k));
    vkml_dtype bias = has_bias ? interpretation_at(d, 10).dtype : working;
    if (has_bias) {
        sim_pointer pointer = place_at(d, 8);
        vkml_sim_load_scalars(d, &pointer, bias, (uint32_t)m, loaded);
    }
    sim_slot *sums = vkml_sim_result(d);
    for (uint32_t i = 0; i < m; i++) {
        sums[i] = vkml_sim_convert(d, loaded[i], bias, working);
    }
    sim_pointer matrix = place_at(d, 5);
    for (uint32_t line = 0; line < lines; line++) {

        sim_pointer pointer = line_of(d, matrix, stride, line);
        vkml_sim_load_scalars(d, &pointer, held, length, loaded);
        for (uint32_t i = 0; i < length; i++) {
            sim_slot *sum = &sums[by_columns ? i : line], x = input[by_columns ? line : i];
            sim_slot weight = vkml_sim_convert(d, loaded[i], held, working);
            *sum = working == VKML_F32
                       ? vkml_sim_compute(d, SIM_FMA, false, weight, x, *sum)
                       : sim_compute32(d, SIM_ADD, sim_compute32(d, SIM_MUL, weight, x), *sum);
        }
    }
    for (uint32_t i = 0; i < m; i++) {
        sums[i] = vkml_sim_convert(d, sums[i], working, type->dtype);
    }
}

static void add_outer_product(sim_decoder *d)
{
    sim_pointer matrix = place_at(d, 1);
    uint64_t layout = vkml_sim_constant_at(d, 5);
    sim_value down = vkml_sim_value_at(d, layout == SIM_COLUMN_MAJOR ? 4 : 3);
    sim_value across = vkml_sim_value_at(d, layout == SIM_COLUMN_MAJOR ? 3 : 4);
    vkml_dtype held = interpretation_at(d, 6).dtype;
    sim_slot stride = layout > SIM_COLUMN_MAJOR
                          ? sim_u32_constant(d, across.type->scalars * sim_size(held))
                          : vkml_sim_u32_at(d, 7);
    for (uint32_t line = 0; line < down.type->scalars; line++) {

        sim_pointer pointer = line_of(d, matrix, stride, line);
        sim_slot a = vkml_sim_convert(d, down.slots[line], down.type->dtype, held);
        for (uint32_t i = 0; i < across.type->scalars; i++, pointer.offset += sim_size(held)) {
            sim_slot b = vkml_sim_convert(d, across.slots[i], across.type->dtype, held);
            vkml_sim_atomic_add(d, &pointer, held, sim_apply(d, SIM_FMUL, held, a, b));
        }
    }
}

static void add_vector(sim_decoder *d)
{
    sim_pointer pointer = place_at(d, 1);
    sim_value vector = vkml_sim_value_at(d, 3);
    for (uint32_t i = 0; i < vector.type->scalars; i++) {
        vkml_sim_atomic_add(d, &pointer, vector.type->dtype, vector.slots[i]);
        pointer.offset += sim_size(vector.type->dtype);
    }
}

static void load(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_pointer pointer = place_at(d, 3);
    vkml_sim_memory_operands(d, 5, &pointer);
    vkml_sim_load_scalars(d, &pointer, type->dtype, type->scalars, vkml_sim_result(d));
}

static void store(sim_decoder *d)
{
    sim_pointer pointer = place_at(d, 1);
    vkml_sim_memory_operands(d, 4, &pointer);
    vkml_sim_store_scalars(d, &pointer,
                           vkml_sim_operand(d, vkml_sim_value_at(d, 3), SIM_MAX_SCALARS));
}

bool vkml_sim_decode_coopvec(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    switch (opcode) {
    case VKML_OP_COOPVEC_LOAD:
        load(d);
        return true;
    case VKML_OP_COOPVEC_STORE:
        store(d);
        return true;
    case VKML_OP_COOPVEC_MUL:
    case VKML_OP_COOPVEC_MUL_ADD:
        multiply(d, opcode == VKML_OP_COOPVEC_MUL_ADD);
        return true;
    case VKML_OP_COOPVEC_OUTER_PRODUCT:
        add_outer_product(d);
        return true;
    case VKML_OP_COOPVEC_REDUCE_SUM:
        add_vector(d);
        return true;
    default:
        return false;
    }
}
