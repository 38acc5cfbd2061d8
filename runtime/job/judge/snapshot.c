/* Keeps the results of runs on the host, and holds them against each other. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/job/judge/private.h"

const uint32_t vkml_harsh_poisons[3] = {VKML_POISON, 0x47024702, 0xC703C703};

/* Zero if the scalar is defined. */
static uint8_t find_undefined(const vkml_layout *layout, const uint8_t *undefined, uint64_t scalar)
{
    const uint8_t *bytes = undefined + vkml_layout_offset(layout, scalar);
    uint8_t found = 0;
    for (size_t i = 0; !found && i < vkml_layout_leaf(layout, scalar)->size_bytes; i++) {
        found = bytes[i];
    }
    return found;
}

static bool note_undefined(vkml_snapshot *snapshot, const vkml_result *result, vkml_span span,
                           vkml_error *err)
{
    const vkml_plan *plan = snapshot->judge->plan;
    const vkml_expectation *e = &result->expectation;
    const uint8_t *undefined = vkml_plan_undefined(plan, span);
    struct vkml_undefined *known = &snapshot->undefined;
    struct vkml_undefined found = {.total = vkml_view_scalars(&e->view), .may_be_meant = true};
    uint64_t first = 0;
    for (uint64_t scalar = 0; undefined && scalar < found.total; scalar++) {
        if (!find_undefined(result->values.layout, undefined, scalar)) {
            continue;
        }
        vkml_scalar it = vkml_scalar_at(&result->values, scalar);
        if (!snapshot->is_incidental || !it.equals_poison) {
            bool meant = vkml_has_reference(e) && !isfinite(it.number.real);
            first = !found.count++ || (found.may_be_meant && !meant) ? scalar : first;
            found.may_be_meant &= meant;
        }
    }
    if (!found.count || (known->count && (!known->may_be_meant || found.may_be_meant))) {
        return true;
    }
    const char *cause =
        vkml_plan_cause(plan, find_undefined(result->values.layout, undefined, first));
    found.origin = vkml_json_loc(snapshot->arena, e->json);
    found.place = vkml_view_name_scalar(&e->view, first, snapshot->arena, err);
    found.cause = cause ? vkml_format(snapshot->arena, err, "%s", cause) : NULL;
    *known = found;
    return found.place && (found.cause || !cause);
}

bool vkml_snapshot_keep(vkml_snapshot *snapshot, const vkml_expectation *expectation,
                        vkml_error *err)
{
    vkml_arena *arena = snapshot->arena;
    const vkml_view *view = &expectation->view;
    const void *key[] = {expectation->json, view->buffer};
    vkml_result *it = vkml_map_make(arena, &snapshot->by_place, key, sizeof key, sizeof *it, err);
    if (!it || (!it->values.bytes && !VKML_APPEND(arena, &snapshot->results, it, err))) {
        return false;
    }
    vkml_span span = vkml_view_span(view, 0, vkml_view_scalars(view));
    unsigned char *bytes = (unsigned char *)it->values.bytes;
    if (!bytes || span.size_bytes > it->capacity_bytes) {
        it->capacity_bytes = vkml_max(span.size_bytes, 2 * it->capacity_bytes);
        bytes = vkml_arena_alloc(arena, it->capacity_bytes, 1, err);
    }
    it->expectation = *expectation;
    it->values = (vkml_scalars){&view->buffer->layout, bytes, span.offset_bytes, snapshot->poison};
    return bytes && vkml_plan_read(snapshot->judge->plan, span, bytes, err) &&
           note_undefined(snapshot, it, span, err);
}

/* Keeps a view of which nothing is expected, unless it is a result already. */
static bool keep_view(vkml_snapshot *snapshot, const vkml_json *json, vkml_view view,
                      vkml_error *err)
{
    for (size_t i = 0; !snapshot->is_incidental && i < snapshot->results.count; i++) {
        const vkml_view *kept = &snapshot->results.items[i]->expectation.view;
        if (kept->buffer == view.buffer && kept->first == view.first &&
            vkml_view_scalars(kept) == vkml_view_scalars(&view)) {
            return true;
        }
    }
    vkml_expectation any = {VKML_EXPECT_WRITTEN, json, view, .tolerance = {-1, -1, -1}};
    return vkml_snapshot_keep(snapshot, &any, err);
}

vkml_snapshot *vkml_snapshot_take(vkml_judge *judge, uint32_t poison, vkml_run_options options,
                                  vkml_arena *arena, vkml_error *err)
{
    vkml_snapshot *snapshot = VKML_NEW(arena, vkml_snapshot, 1, err);
    if (!snapshot) {
        return NULL;
    }
    options.quiet = true;
    *snapshot = (vkml_snapshot){judge, arena, poison, .options = options};
    judge->run.snapshot = snapshot;
    bool ok = vkml_plan_reset(judge->plan, poison, err) && vkml_judge_run(judge, &options, err);
    judge->run.snapshot = NULL;
    VKML_EACH(const vkml_output, save, &judge->bound->saves) {
        ok = ok && keep_view(snapshot, save->json, save->view, err);
    }
    snapshot->is_incidental = !snapshot->results.count;
    for (size_t i = 0; ok && snapshot->is_incidental && i < judge->bound->buffers.count; i++) {
        const vkml_job_buffer *buffer = judge->bound->buffers.items[i];
        ok = !buffer->is_own || keep_view(snapshot, buffer->json, vkml_view_whole(buffer), err);
    }
    return ok ? snapshot : NULL;
}

static bool agree(const vkml_expectation *e, vkml_scalar a, vkml_scalar b, bool all_floats)
{
    vkml_dtype dtype = a.leaf->dtype;
    double x = a.number.real, y = b.number.real;
    if (!isfinite(x) || !isfinite(y)) {
        return x == y || (isnan(x) && isnan(y));
    }
    return (vkml_dtype_about(dtype)->is_float && !vkml_has_reference(e) && !all_floats) ||
           fabs(vkml_number_subtract(a.number, b.number).real) <=
               vkml_tolerance_allowance(e->tolerance, dtype, x) +
                   vkml_tolerance_allowance(e->tolerance, dtype, y);
}

/* Of `count` values that differ, `scalar` is the first. */
static vkml_difference report(const vkml_result *a, const vkml_result *b, uint64_t count,
                              uint64_t scalar, vkml_arena *arena, vkml_error *err)
{
    const vkml_view *view = &a->expectation.view;
    const char *place = vkml_view_name_scalar(view, scalar, arena, err);
    if (!place) {
        return VKML_DIFFERENCE_NONE;
    }
    vkml_scalar x = vkml_scalar_at(&a->values, scalar), y = vkml_scalar_at(&b->values, scalar);
    vkml_digits one = vkml_dtype_format(x.leaf->dtype, x.number);
    vkml_digits other = vkml_dtype_format(x.leaf->dtype, y.number);
    vkml_error_set(err, VKML_ERR_CHECK, vkml_json_loc(arena, a->expectation.json),
                   "%" PRIu64 " of %" PRIu64 " values ", count, vkml_view_scalars(view));
    if (a->values.poison == b->values.poison) {
        vkml_error_append(err,
                          "differ between repeated runs by more than the tolerance\n"
                          "  %s: %s in one run, and %s in another",
                          place, one.text, other.text);
        return VKML_DIFFERENCE_VALUES;
    }
    vkml_error_append(err, "depend%s on memory that nothing wrote\n  %s: ", count == 1 ? "s" : "",
                      place);
    if (x.equals_poison && y.equals_poison) {
        vkml_error_append(err, "never written, or copied from where nothing was");
        return VKML_DIFFERENCE_UNWRITTEN;
    }
    vkml_error_append(err, "%s or %s, by what that memory holds", one.text, other.text);
    return VKML_DIFFERENCE_VALUES;
}

/* Returns how many values differ, and the first of them. */
static uint64_t count_differences(const vkml_result *a, const vkml_result *b, bool is_incidental,
                                  bool all_floats, uint64_t *first)
{
    uint64_t total = vkml_view_scalars(&a->expectation.view), count = 0;
    if (memcmp(a->values.bytes, b->values.bytes, vkml_layout_size(a->values.layout, total)) == 0) {
        return 0;
    }
    for (uint64_t i = 0; i < total; i++) {
        vkml_scalar x = vkml_scalar_at(&a->values, i), y = vkml_scalar_at(&b->values, i);
        bool unwritten = a->values.poison != b->values.poison && x.equals_poison && y.equals_poison;
        if (unwritten ? !is_incidental : !agree(&a->expectation, x, y, all_floats)) {
            *first = count++ ? *first : i;
        }
    }
    return count;
}

bool vkml_snapshot_repeat(const vkml_snapshot *first, uint32_t poison, bool all_floats,
                          vkml_difference *difference, vkml_error *err)
{
    vkml_arena arena = {0};
    const vkml_snapshot *again =
        vkml_snapshot_take(first->judge, poison, first->options, &arena, err);
    uint64_t count = 0, scalar = 0;
    *difference = VKML_DIFFERENCE_NONE;
    for (size_t i = 0; again && !count && i < first->results.count; i++) {
        const vkml_result *a = first->results.items[i], *b = again->results.items[i];
        count = count_differences(a, b, first->is_incidental, all_floats, &scalar);
        *difference = count ? report(a, b, count, scalar, &arena, err) : VKML_DIFFERENCE_NONE;
    }
    vkml_arena_release(&arena);
    return again && !count;
}

bool vkml_check_poisons(vkml_judge *judge, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_difference difference = VKML_DIFFERENCE_NONE;
    const vkml_snapshot *first =
        vkml_snapshot_take(judge, VKML_MILD_POISON, (vkml_run_options){0}, &arena, err);
    bool ok = first != NULL;
    for (size_t i = 0; ok && i < VKML_COUNT(vkml_harsh_poisons); i++) {
        ok = vkml_snapshot_repeat(first, vkml_harsh_poisons[i], true, &difference, err);
    }
    /* The poison is not to blame, if the results vary without it. */
    vkml_error by_chance;
    if (difference &&
        !vkml_snapshot_repeat(first, VKML_MILD_POISON, true, &difference, &by_chance)) {
        *err = by_chance;
    }
    vkml_arena_release(&arena);
    return ok;
}
