/* Ops on whole cooperative matrices. Each gathers its operands into dense rows, works on those, and
 * deals the result out again. Floats are summed as f32, in order of k. */
#include <math.h>

#include "runtime/simulator/execute/checks.h"
#include "runtime/simulator/floats.h"

typedef float __attribute__((may_alias)) dense_float;

/* The subgroups that hold a matrix. */
typedef struct {
    sim_subgroup *subgroups;
    uint32_t count, lanes;
} team;

/* Where the lanes of a subgroup have their element, and how many of them have one. */
static const uint32_t *places_of(team t, const sim_layout *layout, uint32_t subgroup,
                                 uint32_t element, uint32_t *lanes)
{
    *lanes = (uint32_t)vkml_min(t.lanes, layout->threads - subgroup * t.lanes);
    return layout->places + (size_t)element * layout->threads + (size_t)subgroup * t.lanes;
}

/* Those that make a float of 32 bits from one of this dtype, and back. NULL if it is none. */
static sim_loop *converter(vkml_dtype dtype, bool narrows)
{
    if (!sim_is_float(dtype) || sim_size(dtype) >= 4) {
        return NULL;
    }
    return vkml_sim_operation_about(vkml_sim_small_float(dtype, narrows))->loops[0];
}

/* As floats or as words of 32 bits. */
static void gather(team t, const sim_matrix *matrix, sim_u32 *restrict dense)
{
    vkml_dtype dtype = matrix->elements.dtype;
    sim_loop *widen = converter(dtype, false);
    uint32_t sign = sim_is_signed(dtype) ? 1u << (8 * sim_size(dtype) - 1) : 0, lanes = 0;
    sim_u32 widened[SIM_MAX_LANES];
    for (uint32_t i = 0; i < t.count; i++) {
        for (uint32_t element = 0; element < matrix->elements.count; element++) {
            const sim_u32 *row = sim_row(&t.subgroups[i], matrix->elements.slots[element]);
            const uint32_t *places = places_of(t, matrix->layout, i, element, &lanes);
            if (widen) {
                widen(widened, row, row, row, t.subgroups[i].width);
                row = widened;
            }
            for (uint32_t lane = 0; lane < lanes; lane++) {
                dense[places[lane]] = (row[lane] ^ sign) - sign;
            }
        }
    }
}

static void scatter(team t, const sim_matrix *matrix, const sim_u32 *restrict dense)
{
    vkml_dtype dtype = matrix->elements.dtype;
    sim_loop *narrow = converter(dtype, true);
    uint32_t kept = narrow ? UINT32_MAX : UINT32_MAX >> (32 - 8 * sim_size(dtype)), lanes = 0;
    sim_u32 wide[SIM_MAX_LANES] = {0};
    for (uint32_t i = 0; i < t.count; i++) {
        for (uint32_t element = 0; element < matrix->elements.count; element++) {
            sim_u32 *row = sim_row(&t.subgroups[i], matrix->elements.slots[element]),
                    *to = narrow ? wide : row;
            const uint32_t *places = places_of(t, matrix->layout, i, element, &lanes);
            for (uint32_t lane = 0; lane < lanes; lane++) {
                to[lane] = dense[places[lane]] & kept;
            }
            if (narrow) {
                narrow(row, wide, wide, wide, t.subgroups[i].width);
            }
        }
    }
}

/* ---- Products */

typedef struct {
    size_t m, n, k;
} shape;

SIM_VECTORIZED static void multiply_floats(shape size, const dense_float *restrict a,
                                           const dense_float *restrict b,
                                           dense_float *restrict sums)
{
    enum {
        ROWS = 4
    }; /* whose sums are independent, which keeps the processor busy */
    size_t rows = size.n % SIM_CHUNK ? 0 : size.m - size.m % ROWS;
    for (size_t i = 0; i < rows; i += ROWS) {
        for (size_t j = 0; j < size.n; j += SIM_CHUNK) {
            float __attribute__((vector_size(SIM_CHUNK * sizeof(float)))) tile[ROWS], line;
#pragma GCC unroll 4
            for (size_t r = 0; r < ROWS; r++) {
                memcpy(&tile[r], sums + (i + r) * size.n + j, sizeof line);
            }
            for (size_t k = 0; k < size.k; k++) {
                memcpy(&line, b + k * size.n + j, sizeof line);
#pragma GCC unroll 4
                for (size_t r = 0; r < ROWS; r++) {
                    __typeof__(line) term = a[(i + r) * size.k + k] * line;
                    tile[r] += term;
                }
            }
#pragma GCC unroll 4
            for (size_t r = 0; r < ROWS; r++) {
                memcpy(sums + (i + r) * size.n + j, &tile[r], sizeof line);
            }
        }
    }
    for (size_t at = rows * size.n; at < size.m * size.n; at++) {
        for (size_t k = 0; k < size.k; k++) {
            float term = a[at / size.n * size.k + k] * b[k * size.n + at % size.n];
            sums[at] += term;
        }
    }
}

static int64_t integer_at(const sim_matrix *matrix, const sim_u32 *dense, size_t at)
{
    return sim_is_signed(matrix->elements.dtype) ? (int64_t)(int32_t)dense[at] : (int64_t)dense[at];
}

static void multiply_integers(const sim_collective *product, shape size, const sim_u32 *a,
                              const sim_u32 *b, sim_u32 *sums)
{
    vkml_dtype dtype = product->result.elements.dtype;
    __int128 largest = (__int128)vkml_dtype_about(dtype)->max,
             least = sim_is_signed(dtype) ? -largest - 1 : 0;
    for (size_t at = 0; at < size.m * size.n; at++) {
        __int128 sum = integer_at(&product->c, sums, at);
        for (size_t k = 0; k < size.k; k++) {
            sum += (__int128)integer_at(&product->a, a, at / size.n * size.k + k) *
                   integer_at(&product->b, b, k * size.n + at % size.n);
        }
        if (product->saturates) {
            sum = sum < least ? least : sum > largest ? largest : sum;
        }
        sums[at] = (uint32_t)sum;
    }
}

/* ---- Undefined elements */

static bool is_tainted(team t, const sim_matrix *matrix)
{
    bool any = false;
    for (uint32_t i = 0; i < t.count; i++) {
        for (uint32_t element = 0; element < matrix->elements.count; element++) {
            any |= t.subgroups[i].is_tainted[matrix->elements.slots[element]];
        }
    }
    return any;
}

static void gather_causes(team t, const sim_matrix *matrix, sim_u32 *dense)
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < t.count; i++) {
        for (uint32_t element = 0; element < matrix->elements.count; element++) {
            const uint32_t *places = places_of(t, matrix->layout, i, element, &lanes);
            for (uint32_t lane = 0; lane < lanes; lane++) {
                dense[places[lane]] = sim_first_cause(
                    sim_causes(&t.subgroups[i], matrix->elements.slots[element], false, lane));
            }
        }
    }
}

/* With no `dense`, all elements are defined. */
static void scatter_causes(team t, const sim_matrix *matrix, const sim_u32 *dense)
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < t.count; i++) {
        for (uint32_t element = 0; element < matrix->elements.count; element++) {
            sim_slot slot = matrix->elements.slots[element];
            const uint32_t *places = places_of(t, matrix->layout, i, element, &lanes);
            t.subgroups[i].is_tainted[slot] = false;
            for (uint32_t lane = 0; dense && lane < lanes; lane++) {
                sim_set_causes(
                    &t.subgroups[i], slot, false, lane,
                    sim_all_bytes((uint8_t)dense[places[lane]], sim_size(matrix->elements.dtype)));
            }
        }
    }
}

/* An element of a spoils its row of the result, and one of b its column. */
static void multiply_causes(team t, const sim_collective *product, shape size, sim_u32 *dense[3])
{
    if (!is_tainted(t, &product->a) && !is_tainted(t, &product->b) && !is_tainted(t, &product->c)) {
        scatter_causes(t, &product->result, NULL);
        return;
    }
    gather_causes(t, &product->a, dense[0]);
    gather_causes(t, &product->b, dense[1]);
    gather_causes(t, &product->c, dense[2]);
    for (size_t at = 0; at < size.m * size.n; at++) {
        for (size_t k = 0; !dense[2][at] && k < size.k; k++) {
            dense[2][at] = (uint32_t)vkml_max(dense[0][at / size.n * size.k + k],
                                              dense[1][k * size.n + at % size.n]);
        }
    }
    scatter_causes(t, &product->result, dense[2]);
}

static void multiply(team t, const sim_collective *product, sim_u32 *dense[3])
{
    shape size = {product->a.layout->rows, product->b.layout->columns, product->a.layout->columns};
    gather(t, &product->a, dense[0]);
    gather(t, &product->b, dense[1]);
    gather(t, &product->c, dense[2]);
    if (sim_is_float(product->result.elements.dtype)) {
        multiply_floats(size, (dense_float *)dense[0], (dense_float *)dense[1],
                        (dense_float *)dense[2]);
    } else {
        multiply_integers(product, size, dense[0], dense[1], dense[2]);
    }
    scatter(t, &product->result, dense[2]);
    t.subgroups->group->worker->work += size.m * size.n * size.k;
    if (t.subgroups->run->checks) {
        multiply_causes(t, product, size, dense);
    }
}

static void pick(const sim_collective *move, sim_u32 *dense[3])
{
    for (uint32_t at = 0; at < move->result.layout->rows * move->result.layout->columns; at++) {
        dense[1][at] = dense[0][move->sources[at]];
    }
}

static void rearrange(team t, const sim_collective *move, sim_u32 *dense[3])
{
    gather(t, &move->a, dense[0]);
    pick(move, dense);
    scatter(t, &move->result, dense[1]);
    if (t.subgroups->run->checks) {
        gather_causes(t, &move->a, dense[0]);
        pick(move, dense);
        scatter_causes(t, &move->result, dense[1]);
    }
}

void vkml_sim_execute_collective(sim_subgroup *subgroups, uint32_t count, const sim_op *op)
{
    const sim_collective *collective = op->detail;
    const vkml_sim_program *program = subgroups->run->program;
    sim_u32 *room = subgroups->group->worker->matrices;
    sim_u32 *dense[] = {room, room + program->largest_matrix, room + 2 * program->largest_matrix};
    team t = {subgroups, count, program->lanes};
    if (collective->sources) {
        rearrange(t, collective, dense);
    } else {
        multiply(t, collective, dense);
    }
    for (uint32_t i = 0; subgroups->run->checks && i < count; i++) {
        vkml_sim_order_meeting(&subgroups[i]);
    }
}
