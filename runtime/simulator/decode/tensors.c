/* Tensor layouts and views, and the loads and stores of cooperative matrices through them. Each
 * element's address is worked out with plain ops, as SPV_NV_cooperative_matrix2 defines it. */
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

/* The words of a layout or a view: each field has one for every dimension. */
typedef struct {
    sim_slot size[SIM_TENSOR_MAX_DIMENSIONS], stride[SIM_TENSOR_MAX_DIMENSIONS];
    sim_slot offset[SIM_TENSOR_MAX_DIMENSIONS], span[SIM_TENSOR_MAX_DIMENSIONS]; /* a view's clip */
    sim_slot block[SIM_TENSOR_MAX_DIMENSIONS];
    sim_slot clamp_value;
} fields;

_Static_assert(sizeof(fields) == SIM_TENSOR_WORDS * sizeof(sim_slot), "a tensor is its fields");

typedef struct {
    fields is;
    uint32_t dimensions;
    uint32_t mode; /* how a layout clamps; whether a view has sizes of its own */
    uint32_t order[SIM_TENSOR_MAX_DIMENSIONS];
} tensor;

enum {
    CLAMP_UNDEFINED,
    CLAMP_CONSTANT,
    CLAMP_TO_EDGE,
    CLAMP_REPEAT,
    CLAMP_MIRROR,

    HAS_VIEW = 1,
    HAS_DECODER = 2,
};

static tensor tensor_of(sim_decoder *d, const sim_type *type)
{
    sim_expect(d, type->kind == SIM_TYPE_TENSOR);
    vkml_instruction current = d->instruction;
    d->instruction = type->definition;
    tensor t = {.dimensions = (uint32_t)vkml_sim_constant_at(d, 2),
                .mode = (uint32_t)vkml_sim_constant_at(d, 3)};
    sim_expect(d, t.dimensions && t.dimensions <= SIM_TENSOR_MAX_DIMENSIONS);
    for (uint32_t i = 0; i < t.dimensions && sim_has_word(d, 4 + i); i++) {
        t.order[i] = (uint32_t)vkml_sim_constant_at(d, 4 + i);
        sim_expect(d, t.order[i] < t.dimensions);
    }
    d->instruction = current;
    return t;
}

static tensor tensor_at(sim_decoder *d, uint32_t word)
{
    sim_value value = vkml_sim_value_at(d, word);
    tensor t = tensor_of(d, value.type);
    memcpy(&t.is, value.slots, sizeof t.is);
    return t;
}

/* ---- Making them */

static void pack_strides(sim_decoder *d, tensor *t)
{
    t->is.stride[t->dimensions - 1] = sim_u32_constant(d, 1);
    for (uint32_t i = t->dimensions - 1; i > 0; i--) {
        sim_slot last =
            sim_immediate(d, SIM_SUB, sim_compute32(d, SIM_ADD, t->is.size[i], t->is.block[i]), 1);
        sim_slot blocks = sim_compute32(d, SIM_UDIV, last, t->is.block[i]);
        t->is.stride[i - 1] = sim_compute32(d, SIM_MUL, t->is.stride[i], blocks);
    }
}

static tensor create(sim_decoder *d, bool is_view)
{
    tensor t = tensor_of(d, vkml_sim_type_at(d, 1));
    for (uint32_t i = 0; i < SIM_TENSOR_MAX_DIMENSIONS; i++) {
        t.is.block[i] = sim_u32_constant(d, 1);
        t.is.span[i] = sim_u32_constant(d, is_view ? UINT32_MAX : 0);
    }
    return t;
}

static tensor update(sim_decoder *d, uint32_t opcode)
{
    tensor t = tensor_at(d, 3);
    bool sets_size = opcode == VKML_OP_TENSOR_LAYOUT_SET_DIMENSION ||
                     opcode == VKML_OP_TENSOR_VIEW_SET_DIMENSION;
    for (uint32_t i = 0; i < (opcode == VKML_OP_TENSOR_VIEW_SET_CLIP ? 2 : t.dimensions); i++) {
        if (opcode == VKML_OP_TENSOR_LAYOUT_SET_CLAMP_VALUE) {
            t.is.clamp_value = vkml_sim_u32_at(d, 4);
        } else if (opcode == VKML_OP_TENSOR_LAYOUT_SLICE ||
                   opcode == VKML_OP_TENSOR_VIEW_SET_CLIP) {
            sim_slot before = opcode == VKML_OP_TENSOR_LAYOUT_SLICE ? t.is.offset[i] : SIM_ZERO;
            t.is.offset[i] = sim_compute32(d, SIM_ADD, before, vkml_sim_u32_at(d, 4 + 2 * i));
            t.is.span[i] = vkml_sim_u32_at(d, 5 + 2 * i);
        } else {
            sim_slot *field =
                opcode == VKML_OP_TENSOR_LAYOUT_SET_BLOCK_SIZE ? t.is.block : t.is.stride;
            (sets_size ? t.is.size : field)[i] = vkml_sim_u32_at(d, 4 + i);
        }
        if (opcode == VKML_OP_TENSOR_LAYOUT_SET_DIMENSION) {
            t.is.span[i] = t.is.size[i];
            t.is.offset[i] = SIM_ZERO;
        }
    }
    if (sets_size) {
        pack_strides(d, &t);
    }
    return t;
}

static void define(sim_decoder *d, tensor t)
{
    sim_expect(d, vkml_sim_type_at(d, 1)->kind == SIM_TYPE_TENSOR);
    memcpy(vkml_sim_result(d), &t.is, sizeof t.is);
}

/* ---- Addresses */

/* Where one element of a matrix is. */
typedef struct {
    sim_slot index, block[SIM_TENSOR_MAX_DIMENSIONS], within[SIM_TENSOR_MAX_DIMENSIONS];
    sim_slot is_unclipped, is_inside;
} element_place;

static sim_slot multiply_add(sim_decoder *d, sim_slot a, sim_slot b, sim_slot c)
{
    return sim_compute32(d, SIM_ADD, sim_compute32(d, SIM_MUL, a, b), c);
}

static sim_slot through_view(sim_decoder *d, const tensor *layout, tensor view,
                             const sim_slot at[2], uint32_t columns, element_place *place)
{
    sim_slot clipped[2];
    for (uint32_t axis = 0; axis < 2; axis++) {
        clipped[axis] = sim_compute32(d, SIM_SUB, at[axis], view.is.offset[axis]);
        sim_slot holds = sim_compute32(
            d, SIM_AND, sim_compute32(d, SIM_ULESS_EQUAL, view.is.offset[axis], at[axis]),
            sim_compute32(d, SIM_ULESS, clipped[axis], view.is.span[axis]));
        place->is_unclipped = sim_compute32(d, SIM_AND, place->is_unclipped, holds);
    }
    sim_slot rest = multiply_add(d, clipped[0],
                                 sim_immediate(d, SIM_UMIN, view.is.span[1], columns), clipped[1]);
    if (!view.mode) {
        memcpy(view.is.size, layout->is.span, sizeof view.is.size);
        pack_strides(d, &view);
    }
    sim_slot index = SIM_ZERO;
    for (uint32_t i = view.dimensions; i--;) {
        uint32_t axis = view.order[i];
        index = multiply_add(d, sim_compute32(d, SIM_UMOD, rest, view.is.size[axis]),
                             view.is.stride[axis], index);
        rest = sim_compute32(d, SIM_UDIV, rest, view.is.size[axis]);
    }
    return index;
}

static sim_slot clamp(sim_decoder *d, uint32_t mode, sim_slot at, sim_slot size)
{
    sim_slot last = sim_immediate(d, SIM_SUB, size, 1);
    if (mode == CLAMP_TO_EDGE) {
        return sim_compute32(d, SIM_SMIN, sim_compute32(d, SIM_SMAX, at, SIM_ZERO), last);
    }
    if (mode == CLAMP_REPEAT) {
        return sim_compute32(d, SIM_SMOD, at, size);
    }
    if (mode != CLAMP_MIRROR) {
        return at;
    }
    sim_slot period = sim_immediate(d, SIM_UMAX, sim_compute32(d, SIM_ADD, last, last), 1);
    at = sim_compute32(d, SIM_SMOD, at, period);
    return sim_compute32(d, SIM_UMIN, at, sim_compute32(d, SIM_SUB, period, at));
}

static element_place locate(sim_decoder *d, const tensor *layout, const tensor *view,
                            const sim_layout *matrix, uint32_t element)
{
    sim_slot yes = sim_u32_constant(d, UINT32_MAX);
    element_place place = {.is_unclipped = yes, .is_inside = yes};
    const sim_slot at[] = {vkml_sim_coordinate(d, matrix, element, 0),
                           vkml_sim_coordinate(d, matrix, element, 1)};
    sim_slot rest = view ? through_view(d, layout, *view, at, matrix->columns, &place)
                         : multiply_add(d, at[0], sim_u32_constant(d, matrix->columns), at[1]);
    const fields *is = &layout->is;
    for (uint32_t i = layout->dimensions; i--;) {
        sim_slot c =
            sim_compute32(d, SIM_ADD, sim_compute32(d, SIM_UMOD, rest, is->span[i]), is->offset[i]);
        rest = sim_compute32(d, SIM_UDIV, rest, is->span[i]);
        if (layout->mode == CLAMP_CONSTANT) {
            place.is_inside = sim_compute32(d, SIM_AND, place.is_inside,
                                            sim_compute32(d, SIM_ULESS, c, is->size[i]));
        }
        c = clamp(d, layout->mode, c, is->size[i]);
        place.block[i] = sim_compute32(d, SIM_UDIV, c, is->block[i]);
        place.within[i] = sim_compute32(d, SIM_UMOD, c, is->block[i]);
        place.index = multiply_add(d, place.block[i], is->stride[i], place.index);
    }
    return place;
}

/* ---- Loads and stores */

/* The function gets a pointer to the block, and the coordinates of that and within it. */
static sim_slot decode_element(sim_decoder *d, uint32_t function, sim_pointer start,
                               element_place place)
{
    sim_pointer *block = SIM_NEW(d, sim_pointer, 1);
    element_place *kept = SIM_NEW(d, element_place, 1);
    *block = start;
    *kept = place;
    sim_value arguments[] = {
        {.type = vkml_sim_parameter_type(d, function, 0), .pointer = block},
        {.type = vkml_sim_parameter_type(d, function, 1), .slots = kept->block},
        {.type = vkml_sim_parameter_type(d, function, 2), .slots = kept->within}};
    sim_expect(d, arguments[0].type->kind == SIM_TYPE_POINTER && arguments[0].type->element &&
                      vkml_max(arguments[1].type->scalars, arguments[2].type->scalars) <=
                          SIM_TENSOR_MAX_DIMENSIONS);
    block->type = arguments[0].type->element;
    vkml_sim_advance(
        d, block,
        (sim_step){.index = place.index, .stride = block->type->size_bytes, .is_hidden = true});
    return vkml_sim_slot(d, vkml_sim_call(d, function, arguments, VKML_COUNT(arguments)), 0);
}

static void transfer(sim_decoder *d, bool stores)
{
    uint32_t word = stores ? 1 : 3;
    sim_pointer start = vkml_sim_pointer_at(d, word);
    sim_value given = vkml_sim_value_at(d, word + 1);
    tensor layout = tensor_at(d, word + 2), view;
    word = vkml_sim_memory_operands(d, word + 3, &start);
    uint32_t flags = sim_word(d, word++);
    if (flags & HAS_VIEW) {
        view = tensor_at(d, word++);
    }
    layout.mode = stores && layout.mode != CLAMP_UNDEFINED ? CLAMP_CONSTANT : layout.mode;
    const sim_type *type = given.type;
    sim_expect(d, type->layout);
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_CONVERGE, .detail = type->layout});

    bool wide = sim_is_wide(type->dtype);
    sim_value result = stores ? given : vkml_sim_fresh(d, type);
    sim_slot outside = vkml_sim_convert(d, layout.is.clamp_value, VKML_U32,
                                        vkml_sim_integer(sim_size(type->dtype), false));
    for (uint32_t i = 0; i < type->scalars; i++) {

        element_place place = locate(d, &layout, flags & HAS_VIEW ? &view : NULL, type->layout, i);
        if (!stores) {
            vkml_sim_move(d, result.slots[i],
                          vkml_sim_select(d, place.is_unclipped, wide, outside, given.slots[i]),
                          wide, NULL);
        }
        uint32_t access = vkml_sim_label(d), done = vkml_sim_label(d);
        vkml_sim_branch(d, sim_compute32(d, SIM_AND, place.is_unclipped, place.is_inside), access,
                        done);
        vkml_sim_place(d, access, false);
        sim_pointer pointer = start;
        vkml_sim_advance(
            d, &pointer,
            (sim_step){.index = place.index, .stride = sim_size(type->dtype), .is_hidden = true});
        sim_slot element = given.slots[i];
        if (stores) {
            vkml_sim_store_scalars(d, &pointer, (sim_operand){type->dtype, 1, &element});
        } else {
            if (flags & HAS_DECODER) {
                element = decode_element(d, sim_word(d, word), start, place);
            } else {
                vkml_sim_load_scalars(d, &pointer, type->dtype, 1, &element);
            }
            vkml_sim_move(d, result.slots[i], element, wide, NULL);
        }
        vkml_sim_jump(d, done);
        vkml_sim_place(d, done, false);
    }
    if (!stores) {
        vkml_sim_define(d, result);
    }
}

bool vkml_sim_decode_tensor(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    switch (opcode) {
    case VKML_OP_CREATE_TENSOR_LAYOUT:
    case VKML_OP_CREATE_TENSOR_VIEW:
        define(d, create(d, opcode == VKML_OP_CREATE_TENSOR_VIEW));
        return true;
    case VKML_OP_TENSOR_LAYOUT_SET_DIMENSION:
    case VKML_OP_TENSOR_LAYOUT_SET_STRIDE:
    case VKML_OP_TENSOR_LAYOUT_SLICE:
    case VKML_OP_TENSOR_LAYOUT_SET_CLAMP_VALUE:
    case VKML_OP_TENSOR_LAYOUT_SET_BLOCK_SIZE:
    case VKML_OP_TENSOR_VIEW_SET_DIMENSION:
    case VKML_OP_TENSOR_VIEW_SET_STRIDE:
    case VKML_OP_TENSOR_VIEW_SET_CLIP:
        define(d, update(d, opcode));
        return true;
    case VKML_OP_COOPMAT_LOAD_TENSOR:
    case VKML_OP_COOPMAT_STORE_TENSOR:
        transfer(d, opcode == VKML_OP_COOPMAT_STORE_TENSOR);
        return true;
    default:
        return false;
    }
}
