/* Holds a view on the device against what is expected of it, a piece at a time. */
#include <math.h>
#include <string.h>

#include "runtime/job/judge/private.h"

/* A piece is read from the device at once. A block is judged at once where it plainly holds, and
 * fits the first-level cache as doubles. */
enum {
    PIECE_BYTES = 8 << 20,
    BLOCK_SCALARS = 1024
};

typedef struct {
    const vkml_expectation *expectation;
    const vkml_job_buffer *buffer;
    vkml_judge *judge;
    bool resolves; /* whether an integer that passes and equals the poison is worth a second run */
    vkml_mismatches mismatches;
    double largest_error;
    bool wants_only_nan, wants_near_zero, wants_only_zero; /* the reference, so far */
    vkml_error *err;

    uint64_t first;         /* of the piece, in the view */
    vkml_scalars got, want; /* the second has no bytes if there is no reference */
} comparison;

vkml_tolerance vkml_tolerance_for(vkml_tolerance tolerance, vkml_dtype dtype)
{
    const vkml_dtype_info *about = vkml_dtype_about(dtype);
    return (vkml_tolerance){tolerance.rtol < 0 ? about->rtol : tolerance.rtol,
                            tolerance.atol < 0 ? about->atol : tolerance.atol, tolerance.ulp};
}

double vkml_tolerance_allowance(vkml_tolerance tolerance, vkml_dtype dtype, double want)
{
    if (tolerance.ulp >= 0) {
        return tolerance.ulp * vkml_dtype_ulp(dtype, want);
    }
    tolerance = vkml_tolerance_for(tolerance, dtype);
    return tolerance.atol + tolerance.rtol * fabs(want);
}

static bool holds_value(const comparison *c, vkml_mismatch *m)
{
    if (!isfinite(m->got.real) || !isfinite(m->want.real)) {
        return m->got.real == m->want.real || (isnan(m->got.real) && isnan(m->want.real));
    }
    double allowed = vkml_tolerance_allowance(c->expectation->tolerance, m->dtype, m->want.real);
    m->error = fabs(vkml_number_subtract(m->got, m->want).real);
    m->severity = m->error / allowed;
    return m->error <= allowed;
}

/* A bound of 0.1 admits the float that is written 0.1, though that lies a little beyond it. */
static bool is_written_as(const vkml_mismatch *m, vkml_number bound)
{
    uint64_t rounded = 0;
    return m->got.real != 0 && vkml_dtype_store(m->dtype, bound, &rounded) &&
           vkml_number_compare(vkml_dtype_load(m->dtype, &rounded), m->got) == 0;
}

static bool holds_bounds(const comparison *c, vkml_mismatch *m)
{
    if (isnan(m->got.real)) {
        return false;
    }
    bool low = vkml_number_compare(m->got, c->expectation->min) < 0;
    if (!low && vkml_number_compare(m->got, c->expectation->max) <= 0) {
        return true;
    }
    m->want = low ? c->expectation->min : c->expectation->max;
    m->severity = m->error = fabs(vkml_number_subtract(m->got, m->want).real);
    return is_written_as(m, m->want);
}

static bool holds(const comparison *c, uint64_t index, vkml_mismatch *m)
{
    if (!c->want.bytes) {
        return c->expectation->kind == VKML_EXPECT_WRITTEN || holds_bounds(c, m);
    }
    vkml_scalar want = vkml_scalar_at(&c->want, index);
    m->want = want.number;
    m->want_dtype = want.leaf->dtype;
    m->want_unwritten = want.equals_poison && c->expectation->kind == VKML_EXPECT_BUFFER &&
                        vkml_poison_is_reserved(want.leaf);
    return !m->want_unwritten && holds_value(c, m);
}

/* For an integer that equals the poison, which a kernel might have written. It was not written if
 * it equals the other poison on a second run too. */
static bool judge_suspect(comparison *c, bool holding, vkml_mismatch *m)
{
    vkml_judge *judge = c->judge;
    const uint32_t *key = &c->buffer->index;
    uint64_t scalar = vkml_view_first(&c->expectation->view) + m->scalar;
    if (judge->run.second) {
        const unsigned char *suspects = vkml_map_get(&judge->suspects, key, sizeof *key);
        m->unwritten = suspects && suspects[scalar / 8] >> scalar % 8 & 1;
        return true;
    }
    m->unwritten = !holding;
    if (!holding || !c->resolves) {
        return true;
    }
    vkml_view whole = vkml_view_whole(c->buffer);
    unsigned char *suspects =
        vkml_map_make(&judge->bound->arena, &judge->suspects, key, sizeof *key,
                      vkml_divide_up(vkml_view_scalars(&whole), 8), c->err);
    if (suspects) {
        suspects[scalar / 8] |= 1U << scalar % 8;
        judge->run.doubtful = true;
    }
    return suspects != NULL;
}

static bool judge_scalar(comparison *c, uint64_t index)
{
    vkml_scalar got = vkml_scalar_at(&c->got, index);
    if (got.leaf->type->kind == VKML_TYPE_POINTER) {
        return true;
    }
    vkml_mismatch m = {c->first + index, got.number, .dtype = got.leaf->dtype, .error = INFINITY,
                       .severity = INFINITY};
    bool holding = holds(c, index, &m);
    m.unwritten = got.equals_poison && vkml_poison_is_reserved(got.leaf);
    if (got.equals_poison && !m.unwritten && c->buffer->poisoned &&
        !judge_suspect(c, holding, &m)) {
        return false;
    }
    if (m.unwritten) {
        m.error = m.severity = INFINITY;
    }
    if (c->want.bytes && isfinite(m.error)) {
        c->largest_error = fmax(c->largest_error, m.error);
    }
    return (holding && !m.unwritten) || vkml_mismatches_add(&c->mismatches, &m, c->err);
}

/* Errs towards yes: it looks at 16 bits at a time, which every compiler makes quick. */
static bool might_have_poison(const comparison *c, const unsigned char *bytes, size_t size_bytes)
{
    enum {
        RUN = 64
    };
    uint16_t found = size_bytes % (RUN * sizeof found) != 0;
    for (size_t at = 0; !found && at < size_bytes; at += RUN * sizeof found) {
        uint16_t halves[RUN];
        memcpy(halves, bytes + at, sizeof halves);
        for (size_t i = 0; i < RUN; i++) {
            found |= halves[i] == (uint16_t)c->got.poison;
        }
    }
    return found;
}

/* True only if every scalar of a block of dense values holds. If not, each is judged alone. */
static bool plainly_holds(comparison *c, uint64_t index, size_t count)
{
    const vkml_expectation *expectation = c->expectation;
    const vkml_layout *layout = &c->buffer->layout;
    if (!c->want.bytes || !layout->dense || !expectation->layout.dense) {
        return false;
    }
    const vkml_dtype_info *about = vkml_dtype_about(layout->dtype);
    const unsigned char *got = c->got.bytes + index * about->size_bytes;
    const unsigned char *want = c->want.bytes + index * vkml_dtype_size(expectation->layout.dtype);
    size_t size_bytes = count * about->size_bytes;
    if (layout->dtype == expectation->layout.dtype && memcmp(got, want, size_bytes) == 0) {
        bool poison_matters = c->resolves || vkml_poison_is_reserved(layout->leaves.items);
        if (!poison_matters || (about->size_bytes > 1 && !might_have_poison(c, got, size_bytes))) {
            return true;
        }
    }
    if (!vkml_poison_is_reserved(layout->leaves.items) || expectation->tolerance.ulp >= 0) {
        return false;
    }
    double gots[BLOCK_SCALARS], wants[BLOCK_SCALARS];
    vkml_dtype_widen(layout->dtype, got, count, gots);
    vkml_dtype_widen(expectation->layout.dtype, want, count, wants);
    vkml_tolerance tolerance = vkml_tolerance_for(expectation->tolerance, layout->dtype);
    size_t holding = 0;
    double largest = c->largest_error;
    for (size_t i = 0; i < count; i++) {
        double allowed = tolerance.atol + tolerance.rtol * fabs(wants[i]);
        double error = fabs(gots[i] - wants[i]);
        holding += error <= allowed && allowed < INFINITY;
        largest = error > largest ? error : largest;
    }
    c->largest_error = holding == count ? largest : c->largest_error;
    return holding == count;
}

/* Most references end this at their first value. */
static void look_at_reference(comparison *c, uint64_t count)
{
    const vkml_expectation *e = c->expectation;
    count = e->kind == VKML_EXPECT_FILL ? e->layout.leaves.count : count;
    for (uint64_t i = 0; c->want.bytes && i < count && (c->wants_only_nan || c->wants_near_zero);
         i++) {
        const vkml_leaf *own = vkml_layout_leaf(&c->buffer->layout, i);
        double want = vkml_scalar_at(&c->want, i).number.real;
        if (own->type->kind != VKML_TYPE_POINTER) {
            c->wants_only_nan &= isnan(want) != 0;
            c->wants_only_zero &= want == 0;
            c->wants_near_zero &=
                isfinite(want) &&
                fabs(want) <= vkml_tolerance_allowance(e->tolerance, own->dtype, want);
        }
    }
}

static bool judge_piece(comparison *c, uint64_t count)
{
    look_at_reference(c, count);
    for (uint64_t block = 0; block < count; block += BLOCK_SCALARS) {
        uint64_t end = vkml_min(count, block + BLOCK_SCALARS);
        if (plainly_holds(c, block, end - block)) {
            continue;
        }
        for (uint64_t index = block; index < end; index++) {
            if (!judge_scalar(c, index)) {
                return false;
            }
        }
    }
    return true;
}

/* A piece holds whole elements of both sides. */
static uint64_t piece_scalars(const comparison *c)
{
    const vkml_layout *layout = &c->buffer->layout;
    uint64_t width = layout->leaves.count,
             other_width = vkml_max(1, c->expectation->layout.leaves.count);
    uint64_t step = width == other_width ? width : width * other_width;
    return vkml_min(vkml_view_scalars(&c->expectation->view),
                    vkml_round_up(vkml_divide_up(PIECE_BYTES, layout->stride_bytes) * width, step));
}

static bool judge_pieces(comparison *c)
{
    const vkml_expectation *e = c->expectation;
    vkml_arena *arena = &c->judge->scratch;
    uint64_t total = vkml_view_scalars(&e->view), most = piece_scalars(c);
    /* A reference that is not on the host in full needs room for a piece too. */
    bool needs_room = e->kind == VKML_EXPECT_FILL || e->kind == VKML_EXPECT_BUFFER;
    uint64_t room_bytes = needs_room ? vkml_layout_size(&e->layout, most) : 0;
    unsigned char *got = vkml_arena_alloc(arena, vkml_layout_size(c->got.layout, most), 1, c->err);
    unsigned char *room = vkml_arena_alloc(arena, room_bytes, 1, c->err);
    bool ok = got && room;
    for (uint64_t at = 0; ok && e->kind == VKML_EXPECT_FILL && at < room_bytes;
         at += e->layout.stride_bytes) {
        memcpy(room + at, e->values.bytes, e->layout.stride_bytes);
    }
    c->got.bytes = got;
    c->want.bytes = needs_room ? room : NULL;
    for (c->first = 0; ok && c->first < total; c->first += most) {
        uint64_t count = vkml_min(most, total - c->first);
        vkml_span span = vkml_view_span(&e->view, c->first, count);
        c->got.offset_bytes = span.offset_bytes;
        if (e->kind == VKML_EXPECT_VALUES) {
            c->want.bytes =
                (const unsigned char *)e->values.bytes + vkml_layout_size(&e->layout, c->first);
        } else if (e->kind == VKML_EXPECT_BUFFER) {
            ok = vkml_plan_read(c->judge->plan, vkml_view_span(&e->other, c->first, count), room,
                                c->err);
        }
        ok = ok && vkml_plan_read(c->judge->plan, span, got, c->err) && judge_piece(c, count);
    }
    return ok;
}

/* Small integers often equal the poison by chance. If one is also the very value that was wanted,
 * only --check and --update pay for a second run. */
static bool resolves_doubts(const vkml_judge *judge, const vkml_expectation *expectation)
{
    const vkml_job_buffer *buffer = expectation->view.buffer;
    const vkml_tolerance *tolerance = &expectation->tolerance;
    bool exact =
        (expectation->kind == VKML_EXPECT_VALUES || expectation->kind == VKML_EXPECT_FILL) &&
        tolerance->rtol <= 0 && tolerance->atol <= 0 && tolerance->ulp <= 0;
    bool small = buffer->layout.dtype && vkml_dtype_size(buffer->layout.dtype) < 4;
    return !exact || !small || judge->bound->options->mode == VKML_PLAN_CHECKED;
}

/* For a comparison that has passed. */
static void report_pass(const comparison *c)
{
    const vkml_expectation *e = c->expectation;
    const vkml_json *json = e->json;
    vkml_bound *bound = c->judge->bound;
    c->judge->largest_error = fmax(c->judge->largest_error, c->largest_error);
    if (!vkml_has_reference(e) || !vkml_view_scalars(&e->view)) {
        return;
    }
    if (!c->judge->run.second) {
        vkml_emit(vkml_device_events(bound->device), VKML_EVENT_DETAIL,
                  "%s:%u:%u: '%s' is off by at most %.3g", json->path, json->line, json->column,
                  json->key, c->largest_error);
    }
    if (c->wants_only_nan) {
        vkml_warn_weak(bound, json,
                       "'%s' and its reference are NaN throughout, which proves little", json->key);
    } else if (c->wants_near_zero && !(e->is_written_out && c->wants_only_zero)) {
        vkml_warn_weak(bound, json,
                       c->wants_only_zero
                           ? "the reference of '%s' is all zeros, so a kernel that wrote only "
                             "zeros would pass"
                           : "all of the reference of '%s' is within the tolerance of zero, so a "
                             "kernel that wrote only zeros would pass; give a smaller \"atol\"",
                       json->key);
    }
}

bool vkml_compare(vkml_judge *judge, const vkml_expectation *expectation, vkml_error *err)
{
    /* A check in a loop or a callee sees one state of many, which may well be zero. */
    bool is_final = judge->run.finished && !expectation->update.path;
    comparison c = {expectation,
                    expectation->view.buffer,
                    judge,
                    resolves_doubts(judge, expectation),
                    .mismatches = {judge, .expectation = expectation},
                    .wants_only_nan = is_final,
                    .wants_near_zero = is_final,
                    .wants_only_zero = true,
                    .err = err,
                    .got = {&expectation->view.buffer->layout, .poison = judge->run.poison},
                    .want = {&expectation->layout, .poison = judge->run.poison}};
    bool judged = judge_pieces(&c);
    if (judged && c.mismatches.count) {
        vkml_mismatches_report(&c.mismatches, err);
    } else if (judged) {
        report_pass(&c);
    }
    return judged && !c.mismatches.count;
}
