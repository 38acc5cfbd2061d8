/* Cooperative matrices. Each thread loads and stores the elements that it holds, as plain accesses;
 * only products, and moves of elements between threads, are ops of their own. */
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

enum {
    MAX_ELEMENTS = 1 << 18,
    REDUCE_ROW = 1,
    REDUCE_COLUMN = 2,
    REDUCE_2X2 = 4,
};

/* ---- Layouts */

/* On NVIDIA's cards a matrix is lines of k: rows, or the columns of a B. Four lanes share a line,
 * and take turns at its k, `run` at a time. A lane has all its k of one line, and then of the line
 * eight further on. */
static bool deal_as_nvidia(const sim_layout *layout, uint32_t *places, bool by_columns,
                           uint32_t run)
{
    uint32_t lines = by_columns ? layout->columns : layout->rows;
    uint32_t depth = by_columns ? layout->rows : layout->columns;
    if (layout->spans_group || layout->threads != 32 || lines % 8 || depth % (4 * run)) {
        return false;
    }
    for (uint32_t i = 0; i < lines * depth; i++) {
        uint32_t element = i / 32, lane = i % 32, own = element % (depth / 4);
        uint32_t line = lane / 4 + element / (depth / 4) * 8;
        uint32_t k = lane % 4 * run + own % run + own / run * 4 * run;
        places[i] = by_columns ? k * layout->columns + line : line * layout->columns + k;
    }
    return true;
}

const sim_layout *vkml_sim_layout(sim_decoder *d, uint32_t rows, uint32_t columns, uint32_t use,
                                  vkml_dtype dtype, bool spans_group)
{
    uint32_t threads = spans_group ? d->program->threads : d->program->lanes;
    uint64_t count = (uint64_t)rows * columns;
    if (!count || count > MAX_ELEMENTS || count % threads) {
        vkml_sim_refuse(d, "a cooperative matrix of %ux%u among %u threads", rows, columns,
                        threads);
    }
    uint32_t run = use != SIM_USE_SUM && sim_size(dtype) == 1 ? 4 : 2;
    const uint32_t key[] = {rows, columns, use == SIM_USE_B, run, spans_group};
    sim_layout *layout =
        vkml_map_make(d->arena, &d->layouts, key, sizeof key, sizeof *layout, d->escape.err);
    vkml_must(&d->escape, layout);
    if (layout->places) {
        return layout;
    }
    uint32_t *places = SIM_KEEP(d, uint32_t, count);
    uint32_t *coordinates = SIM_KEEP(d, uint32_t, 2 * count);
    *layout = (sim_layout){rows,
                           columns,
                           threads,
                           (uint32_t)count / threads,
                           spans_group,
                           places,
                           .coordinates = {coordinates, coordinates + count}};
    bool is_dealt = d->target.matrix_layout == VKML_SIM_MATRIX_NVIDIA &&
                    deal_as_nvidia(layout, places, use == SIM_USE_B, run);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = is_dealt ? places[i] : i;
        coordinates[i] = places[i] / columns;
        coordinates[count + i] = places[i] % columns;
    }
    d->program->largest_matrix = vkml_max(d->program->largest_matrix, count);
    return layout;
}

sim_slot vkml_sim_coordinate(sim_decoder *d, const sim_layout *layout, uint32_t element,
                             uint32_t axis)
{
    return vkml_sim_table(d, layout->coordinates[axis] + (size_t)element * layout->threads,
                          layout->threads);
}

/* ---- Ops of all threads together */

static sim_matrix matrix_of(sim_decoder *d, sim_value value)
{
    sim_expect(d, value.type->layout);
    if (sim_is_wide(value.type->dtype)) {
        vkml_sim_refuse(d, "operations on whole cooperative matrices of 64 bits");
    }
    return (sim_matrix){value.type->layout, vkml_sim_operand(d, value, SIM_MAX_SCALARS)};
}

static sim_value emit_collective(sim_decoder *d, const sim_type *type, sim_collective collective)
{
    sim_value result = vkml_sim_fresh(d, type);
    vkml_dtype dtype = collective.result.elements.dtype;
    collective.result = matrix_of(d, result);
    collective.result.elements.dtype = dtype;
    sim_expect(d, collective.a.layout->threads == type->layout->threads &&
                      collective.a.layout->spans_group == type->layout->spans_group);
    sim_collective *kept = SIM_KEEP(d, sim_collective, 1);
    *kept = collective;
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_COLLECTIVE, .detail = kept});
    return result;
}

typedef struct {
    uint32_t row, column;
} cell;

/* Element (row, column) of the result is that of `matrix` at first + row * down + column * across,
 * where each is a row and a column. */
static sim_value rearrange(sim_decoder *d, sim_value matrix, const sim_layout *layout, cell first,
                           cell down, cell across)
{
    sim_matrix from = matrix_of(d, matrix);
    uint32_t *sources = SIM_KEEP(d, uint32_t, layout->rows * layout->columns);
    for (uint32_t place = 0; place < layout->rows * layout->columns; place++) {
        uint32_t i = place / layout->columns, j = place % layout->columns;
        uint32_t row = first.row + i * down.row + j * across.row;
        uint32_t column = first.column + i * down.column + j * across.column;
        sim_expect(d, row < from.layout->rows && column < from.layout->columns);
        sources[place] = row * from.layout->columns + column;
    }
    sim_type *type = SIM_NEW(d, sim_type, 1);
    *type = *matrix.type;
    type->layout = layout;
    type->count = type->scalars = layout->elements;
    type->slots = layout->elements * type->element->slots;
    return emit_collective(
        d, type,
        (sim_collective){.result.elements.dtype = type->dtype, .a = from, .sources = sources});
}

sim_value vkml_sim_relayout(sim_decoder *d, sim_value matrix, const sim_layout *layout)
{
    const sim_layout *own = matrix.type->layout;
    sim_expect(d, own && own->rows == layout->rows && own->columns == layout->columns);
    vkml_sim_spend(d, own->rows * own->columns / 64);
    if (memcmp(own->places, layout->places, sizeof *own->places * own->rows * own->columns) == 0) {
        return matrix;
    }
    return rearrange(d, matrix, layout, (cell){0, 0}, (cell){1, 0}, (cell){0, 1});
}

static vkml_dtype stated_dtype(vkml_dtype dtype, bool is_signed)
{
    return sim_is_float(dtype) ? dtype : vkml_sim_integer(sim_size(dtype), is_signed);
}

static sim_matrix factor_at(sim_decoder *d, uint32_t word, bool is_signed)
{
    sim_matrix matrix = matrix_of(d, vkml_sim_value_at(d, word));
    matrix.elements.dtype = stated_dtype(matrix.elements.dtype, is_signed);
    return matrix;
}

static void multiply(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    uint32_t flags = sim_word(d, 6);
    sim_collective product = {.result.elements.dtype =
                                  stated_dtype(type->dtype, flags & SIM_SIGNED_RESULT),
                              .a = factor_at(d, 3, flags & SIM_SIGNED_A),
                              .b = factor_at(d, 4, flags & SIM_SIGNED_B),
                              .c = factor_at(d, 5, flags & SIM_SIGNED_C),
                              .saturates = flags & SIM_SATURATING};
    const sim_layout *a = product.a.layout, *b = product.b.layout, *c = product.c.layout;
    sim_expect(d, type->layout == c && a->rows == c->rows && b->columns == c->columns &&
                      a->columns == b->rows && b->spans_group == c->spans_group);
    bool is_float = sim_is_float(type->dtype);
    sim_expect(d, sim_is_float(product.a.elements.dtype) == is_float &&
                      sim_is_float(product.b.elements.dtype) == is_float &&
                      sim_is_float(product.c.elements.dtype) == is_float);
    vkml_sim_define(d, emit_collective(d, type, product));
}

static void transpose(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->layout);
    vkml_sim_define(d, rearrange(d, vkml_sim_value_at(d, 3), type->layout, (cell){0, 0},
                                 (cell){0, 1}, (cell){1, 0}));
}

/* ---- Functions of elements */

static sim_value element_of(sim_value matrix, uint32_t index)
{
    return (sim_value){.type = matrix.type->element, .slots = matrix.slots + index};
}

static void map_elements(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    uint32_t count = vkml_word_count(d->instruction) - 2, function = sim_word(d, 4);
    sim_expect(d, type->layout && sim_has_word(d, 4));
    sim_value *operands = SIM_NEW(d, sim_value, count), *arguments = SIM_NEW(d, sim_value, count);
    for (uint32_t k = 2; k < count; k++) {
        operands[k] = vkml_sim_symbol_at(d, k == 2 ? 3 : k + 2);
        if (operands[k].type->layout) {
            operands[k] = vkml_sim_relayout(d, operands[k], type->layout);
        }
    }
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        sim_slot *place = SIM_NEW(d, sim_slot, 2);
        for (uint32_t axis = 0; axis < 2; axis++) {
            place[axis] = vkml_sim_coordinate(d, type->layout, i, axis);
            arguments[axis] = (sim_value){.type = &vkml_sim_word_type, .slots = &place[axis]};
        }
        for (uint32_t k = 2; k < count; k++) {
            arguments[k] = operands[k].type->layout ? element_of(operands[k], i) : operands[k];
        }
        slots[i] = vkml_sim_slot(d, vkml_sim_call(d, function, arguments, count), 0);
    }
}

static sim_value combine(sim_decoder *d, uint32_t function, sim_value a, sim_value b)
{
    sim_slot *slots = SIM_NEW(d, sim_slot, a.type->scalars);
    for (uint32_t i = 0; i < a.type->scalars; i++) {
        sim_value pair[] = {element_of(a, i), element_of(b, i)};
        slots[i] = vkml_sim_slot(d, vkml_sim_call(d, function, pair, 2), 0);
    }
    return (sim_value){.type = a.type, .slots = slots};
}

/* Each element of the result is a tree of calls over a block of the matrix, `size` from `first`. */
static sim_value reduce_block(sim_decoder *d, sim_value matrix, cell first, cell size, cell scale)
{
    if (size.row * size.column == 1) {
        return rearrange(d, matrix, vkml_sim_type_at(d, 1)->layout, first, (cell){scale.row, 0},
                         (cell){0, scale.column});
    }
    cell half = size.row > 1 ? (cell){size.row / 2, 0} : (cell){0, size.column / 2};
    cell early = {half.row ? half.row : size.row, half.column ? half.column : size.column};
    cell late = {size.row - half.row, size.column - half.column};
    sim_value a = reduce_block(d, matrix, first, early, scale);
    sim_value b = reduce_block(d, matrix, (cell){first.row + half.row, first.column + half.column},
                               late, scale);
    return combine(d, sim_word(d, 5), a, b);
}

static void reduce(sim_decoder *d)
{
    sim_value matrix = vkml_sim_value_at(d, 3);
    const sim_layout *layout = matrix.type->layout;
    uint32_t mode = sim_word(d, 4);
    sim_expect(d, layout && vkml_sim_type_at(d, 1)->layout);
    cell size = {mode & REDUCE_COLUMN ? layout->rows : 1, mode & REDUCE_ROW ? layout->columns : 1};
    cell scale = {!(mode & REDUCE_COLUMN), !(mode & REDUCE_ROW)};
    if (mode & REDUCE_2X2) {
        size = scale = (cell){2, 2};
    }
    vkml_sim_define(d, reduce_block(d, matrix, (cell){0, 0}, size, scale));
}

/* ---- Loads and stores */

/* The word of the layout is `word`, and that of the stride the next. */
static void transfer(sim_decoder *d, sim_pointer start, uint32_t word, sim_value matrix,
                     sim_slot *loaded)
{
    const sim_layout *layout = matrix.type->layout;
    uint64_t order = vkml_sim_constant_at(d, word);
    sim_expect(d, layout);
    if (order != SIM_ROW_MAJOR && order != SIM_COLUMN_MAJOR) {
        vkml_sim_refuse(d, "cooperative matrices in memory layout %u", (uint32_t)order);
    }
    sim_slot stride = sim_has_word(d, word + 1) ? vkml_sim_u32_at(d, word + 1) : SIM_ZERO;
    vkml_sim_memory_operands(d, word + 2, &start);
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_CONVERGE, .detail = layout});

    /* Elements that lie at one distance from an earlier one, in every thread, go with that. */
    vkml_dtype dtype = matrix.type->dtype;
    const uint32_t *lines = layout->coordinates[order], *within = layout->coordinates[!order];
    uint32_t threads = layout->threads, count = layout->elements;
    sim_leaf *leaves = SIM_NEW(d, sim_leaf, count);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        for (bool follows = true; follows && end < count; end += follows) {
            uint32_t distance = within[end * threads] - within[first * threads];
            for (uint32_t t = 0; t < threads; t++) {
                follows &= lines[end * threads + t] == lines[first * threads + t] &&
                           within[end * threads + t] == within[first * threads + t] + distance;
            }
            follows &= distance < MAX_ELEMENTS;
            leaves[end] = (sim_leaf){.offset = (uint64_t)distance * sim_size(dtype),
                                     .size_bytes = sim_size(dtype)};
        }
        sim_pointer pointer = start;
        sim_slot line =
            sim_compute32(d, SIM_MUL, vkml_sim_coordinate(d, layout, first, order), stride);
        vkml_sim_advance(
            d, &pointer,
            (sim_step){.index = line, .stride = start.type->size_bytes, .is_hidden = true});
        vkml_sim_advance(d, &pointer,
                         (sim_step){.index = vkml_sim_coordinate(d, layout, first, !order),
                                    .stride = sim_size(dtype),
                                    .is_hidden = true});
        if (loaded) {
            vkml_sim_load_leaves(d, &pointer, leaves + first, end - first, loaded + first);
        } else {
            vkml_sim_store_leaves(d, &pointer, leaves + first, end - first, matrix.slots + first);
        }
    }
}

bool vkml_sim_decode_coopmat(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case VKML_OP_COOPMAT_LOAD:
        transfer(d, vkml_sim_pointer_at(d, 3), 4, (sim_value){.type = vkml_sim_type_at(d, 1)},
                 vkml_sim_result(d));
        return true;
    case VKML_OP_COOPMAT_STORE:
        transfer(d, vkml_sim_pointer_at(d, 1), 3, vkml_sim_value_at(d, 2), NULL);
        return true;
    case VKML_OP_COOPMAT_MUL_ADD:
        multiply(d);
        return true;
    case VKML_OP_COOPMAT_LENGTH:
        *vkml_sim_result(d) = sim_u32_constant(d, vkml_sim_type_at(d, 3)->count);
        return true;
    case VKML_OP_COOPMAT_TRANSPOSE:
        transpose(d);
        return true;
    case VKML_OP_COOPMAT_PER_ELEMENT:
        map_elements(d);
        return true;
    case VKML_OP_COOPMAT_REDUCE:
        reduce(d);
        return true;
    default:
        return false;
    }
}
