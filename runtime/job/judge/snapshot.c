/* Keeps the results of runs on the host, and holds them against each other. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/job/judge/private.h"

typedef struct {
    const vkml_json *json;
    vkml_view view;
    vkml_tolerance tolerance;
    bool has_reference;
    bool incidental; /* the job does not ask for it, so it need not be written */
    unsigned char *bytes;
    uint64_t capacity_bytes;
} result;

struct vkml_snapshot {
    vkml_arena *arena;
    vkml_plan *plan;
    uint32_t poison;
    VKML_LIST(result) results;
    vkml_map places; /* in `results` plus one, by `json` and buffer */
    vkml_undefined undefined;
};

const uint32_t vkml_harsh_poisons[3] = {VKML_POISON, 0x47024702, 0xC703C703};

static const vkml_tolerance default_tolerance = {-1, -1, -1};

static bool is_poison(const vkml_snapshot *snapshot, const result *kept, uint64_t scalar)
{
    const vkml_layout *layout = &kept->view.buffer->layout;
    return vkml_poison_equals(snapshot->poison, vkml_layout_leaf(layout, scalar),
                              kept->bytes + vkml_layout_offset(layout, scalar),
                              vkml_layout_offset(layout, vkml_view_first(&kept->view) + scalar));
}

static vkml_number load(const result *kept, uint64_t scalar)
{
    const vkml_layout *layout = &kept->view.buffer->layout;
    return vkml_leaf_load(vkml_layout_leaf(layout, scalar),
                          kept->bytes + vkml_layout_offset(layout, scalar));
}

/* Zero if the scalar is defined. */
static uint8_t find_undefined(const result *kept, const uint8_t *undefined, uint64_t scalar)
{
    const vkml_layout *layout = &kept->view.buffer->layout;
    const uint8_t *bytes = undefined + vkml_layout_offset(layout, scalar);
    uint8_t found = 0;
    for (size_t i = 0; i < vkml_layout_leaf(layout, scalar)->size_bytes; i++) {
        found = found ? found : bytes[i];
    }
    return found;
}

static bool note_undefined(vkml_snapshot *snapshot, const result *kept, vkml_span span,
                           vkml_error *err)
{
    const uint8_t *undefined = vkml_plan_undefined(snapshot->plan, span);
    vkml_undefined *known = &snapshot->undefined;
    vkml_undefined found = {.total = vkml_view_scalars(&kept->view), .may_be_meant = true};
    uint64_t first = 0;
    for (uint64_t scalar = 0; undefined && scalar < found.total; scalar++) {
        if (!find_undefined(kept, undefined, scalar) ||
            (kept->incidental && is_poison(snapshot, kept, scalar))) {
            continue;
        }
        bool meant = kept->has_reference && !isfinite(load(kept, scalar).real);
        first = !found.count++ || (found.may_be_meant && !meant) ? scalar : first;
        found.may_be_meant &= meant;
    }
    if (!found.count || (known->count && (!known->may_be_meant || found.may_be_meant))) {
        return true;
    }
    const char *cause = vkml_plan_cause(snapshot->plan, find_undefined(kept, undefined, first));
    found.origin = vkml_json_loc(snapshot->arena, kept->json);
    found.place = vkml_view_name_scalar(&kept->view, first, snapshot->arena, err);
    found.cause = cause ? vkml_format(snapshot->arena, err, "%s", cause) : NULL;
    *known = found;
    return found.place && (found.cause || !cause);
}

static bool keep(vkml_snapshot *snapshot, result fresh, vkml_error *err)
{
    const void *key[] = {fresh.json, fresh.view.buffer};
    size_t *place =
        vkml_map_make(snapshot->arena, &snapshot->places, key, sizeof key, sizeof *place, err);
    if (!place || (!*place && !VKML_PUSH(snapshot->arena, &snapshot->results, err))) {
        return false;
    }
    *place = *place ? *place : snapshot->results.count;
    result *kept = &snapshot->results.items[*place - 1];
    uint64_t scalars = vkml_view_scalars(&fresh.view);
    uint64_t size_bytes = vkml_layout_size(&fresh.view.buffer->layout, scalars);
    bool fits = kept->bytes && size_bytes <= kept->capacity_bytes;
    fresh.capacity_bytes = fits ? kept->capacity_bytes : 2 * size_bytes;
    fresh.bytes =
        fits ? kept->bytes : vkml_arena_alloc(snapshot->arena, fresh.capacity_bytes, 1, err);
    *kept = fresh;
    vkml_span span = vkml_view_span(&fresh.view, 0, scalars);
    return fresh.bytes && vkml_plan_read(snapshot->plan, span, fresh.bytes, err) &&
           note_undefined(snapshot, kept, span, err);
}

bool vkml_snapshot_keep(vkml_snapshot *snapshot, const vkml_expectation *expectation,
                        vkml_error *err)
{
    return keep(snapshot,
                (result){.json = expectation->json,
                         .view = expectation->view,
                         .tolerance = expectation->tolerance,
                         .has_reference = expectation->kind != VKML_EXPECT_WRITTEN &&
                                          expectation->kind != VKML_EXPECT_BOUNDS},
                err);
}

static bool is_judged(const vkml_snapshot *snapshot, const vkml_view *view)
{
    VKML_EACH(const result, kept, &snapshot->results) {
        if (kept->view.buffer == view->buffer &&
            vkml_view_first(&kept->view) == vkml_view_first(view) &&
            vkml_view_scalars(&kept->view) == vkml_view_scalars(view)) {
            return true;
        }
    }
    return false;
}

static bool keep_the_rest(vkml_snapshot *snapshot, const vkml_bound *bound, vkml_error *err)
{
    VKML_EACH(const vkml_output, save, &bound->saves) {
        result saved = {.json = save->json, .view = save->view, .tolerance = default_tolerance};
        if (!is_judged(snapshot, &save->view) && !keep(snapshot, saved, err)) {
            return false;
        }
    }
    bool wanted = !snapshot->results.count;
    for (size_t i = 0; wanted && i < bound->buffers.count; i++) {
        const vkml_job_buffer *buffer = bound->buffers.items[i];
        result own = {buffer->json, vkml_view_whole(buffer), default_tolerance, .incidental = true};
        if (buffer->is_own && !keep(snapshot, own, err)) {
            return false;
        }
    }
    return true;
}

vkml_snapshot *vkml_snapshot_take(vkml_judge *judge, uint32_t poison, vkml_run_options options,
                                  vkml_arena *arena, vkml_error *err)
{
    vkml_snapshot *snapshot = VKML_NEW(arena, vkml_snapshot, 1, err);
    if (!snapshot) {
        return NULL;
    }
    *snapshot = (vkml_snapshot){arena, judge->plan, .poison = poison};
    options.quiet = true;
    judge->run.snapshot = snapshot;
    bool ok = vkml_plan_reset(judge->plan, poison, err) && vkml_judge_run(judge, &options, err) &&
              keep_the_rest(snapshot, judge->bound, err);
    judge->run.snapshot = NULL;
    return ok ? snapshot : NULL;
}

const vkml_undefined *vkml_snapshot_undefined(const vkml_snapshot *snapshot)
{
    return &snapshot->undefined;
}

static bool agree(const result *a, const result *b, uint64_t scalar, bool all_floats)
{
    const vkml_leaf *leaf = vkml_layout_leaf(&a->view.buffer->layout, scalar);
    vkml_number x = load(a, scalar), y = load(b, scalar);
    if (!isfinite(x.real) || !isfinite(y.real)) {
        return x.real == y.real || (isnan(x.real) && isnan(y.real));
    }
    if (vkml_dtype_about(leaf->dtype)->is_float && !a->has_reference && !all_floats) {
        return true;
    }
    return fabs(vkml_number_subtract(x, y).real) <=
           vkml_tolerance_allowance(a->tolerance, leaf->dtype, x.real) +
               vkml_tolerance_allowance(a->tolerance, leaf->dtype, y.real);
}

const char *vkml_view_name_scalar(const vkml_view *view, uint64_t scalar, vkml_arena *arena,
                                  vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_view_describe_scalar(view, scalar, &text);
    return vkml_text_finish(&text, err);
}

bool vkml_snapshots_compare(const vkml_snapshot *a, const vkml_snapshot *b, bool all_floats,
                            vkml_arena *arena, vkml_difference *difference, vkml_error *err)
{
    *difference = (vkml_difference){0};
    for (size_t i = 0; !difference->count && i < a->results.count; i++) {
        const result *left = &a->results.items[i], *right = &b->results.items[i];
        const vkml_layout *layout = &left->view.buffer->layout;
        uint64_t total = vkml_view_scalars(&left->view);
        if (memcmp(left->bytes, right->bytes, vkml_layout_size(layout, total)) == 0) {
            continue;
        }
        for (uint64_t scalar = 0; scalar < total; scalar++) {
            bool unwritten =
                a->poison != b->poison && is_poison(a, left, scalar) && is_poison(b, right, scalar);
            bool differs = unwritten ? !left->incidental : !agree(left, right, scalar, all_floats);
            if (!differs || difference->count++) {
                continue;
            }
            vkml_dtype dtype = vkml_layout_leaf(layout, scalar)->dtype;
            *difference = (vkml_difference){vkml_json_loc(arena, left->json),
                                            1,
                                            total,
                                            vkml_view_name_scalar(&left->view, scalar, arena, err),
                                            {vkml_dtype_format(dtype, load(left, scalar)),
                                             vkml_dtype_format(dtype, load(right, scalar))},
                                            unwritten};
        }
    }
    return !difference->count || difference->place;
}

bool vkml_fail_unstable(const vkml_difference *difference, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_CHECK, difference->origin,
                     "%" PRIu64 " of %" PRIu64 " values differ between repeated runs by more than "
                     "the tolerance\n  %s: %s in one run, and %s in another",
                     difference->count, difference->total, difference->place,
                     difference->values[0].text, difference->values[1].text);
}

bool vkml_fail_unwritten(const vkml_difference *difference, vkml_error *err)
{
    vkml_error_set(
        err, VKML_ERR_CHECK, difference->origin,
        "%" PRIu64 " of %" PRIu64 " values depend%s on memory that nothing wrote\n  %s: ",
        difference->count, difference->total, difference->count == 1 ? "s" : "", difference->place);
    if (difference->unwritten) {
        vkml_error_append(err, "never written, or copied from where nothing was");
    } else {
        vkml_error_append(err, "%s or %s, by what that memory holds", difference->values[0].text,
                          difference->values[1].text);
    }
    return false;
}

/* Runs again, and holds the results against those of the first run. */
static bool rerun(vkml_judge *judge, const vkml_snapshot *first, uint32_t poison,
                  vkml_difference *difference, vkml_error *err)
{
    vkml_arena arena = {0};
    const vkml_snapshot *again =
        vkml_snapshot_take(judge, poison, (vkml_run_options){0}, &arena, err);
    bool ok = again && vkml_snapshots_compare(first, again, true, first->arena, difference, err);
    vkml_arena_release(&arena);
    return ok;
}

bool vkml_check_poisons(vkml_judge *judge, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_difference by_poison = {0}, by_chance = {0};
    const vkml_snapshot *first =
        vkml_snapshot_take(judge, VKML_MILD_POISON, (vkml_run_options){0}, &arena, err);
    bool ok = first != NULL;
    for (size_t i = 0; ok && !by_poison.count && i < VKML_COUNT(vkml_harsh_poisons); i++) {
        ok = rerun(judge, first, vkml_harsh_poisons[i], &by_poison, err);
    }
    if (ok && by_poison.count) {
        ok = rerun(judge, first, VKML_MILD_POISON, &by_chance, err) &&
             (by_chance.count ? vkml_fail_unstable(&by_chance, err)
                              : vkml_fail_unwritten(&by_poison, err));
    }
    vkml_arena_release(&arena);
    return ok;
}

static void note_special(vkml_specials *specials, double value, uint64_t scalar)
{
    int kind = isnan(value) ? VKML_NAN : VKML_INFINITY;
    if (!isfinite(value) && !specials->found[kind]) {
        specials->found[kind] = true;
        specials->scalar[kind] = scalar;
    }
}

static void find_specials(const vkml_view *view, const unsigned char *bytes,
                          vkml_specials *specials)
{
    const vkml_layout *layout = &view->buffer->layout;
    uint64_t total = vkml_view_scalars(view);
    if (layout->dtype && !vkml_dtype_about(layout->dtype)->is_float) {
        return;
    }
    double values[1024];
    for (uint64_t first = 0; first < total; first += VKML_COUNT(values)) {
        uint64_t count = vkml_min(total - first, VKML_COUNT(values));
        if (layout->dense) {
            vkml_dtype_widen(layout->dtype, bytes + vkml_layout_offset(layout, first), count,
                             values);
        }
        for (uint64_t i = 0; i < count; i++) {
            double value = layout->dense
                               ? values[i]
                               : vkml_leaf_load(vkml_layout_leaf(layout, first + i),
                                                bytes + vkml_layout_offset(layout, first + i))
                                     .real;
            note_special(specials, value, first + i);
        }
    }
}

vkml_specials vkml_snapshot_specials(const vkml_snapshot *snapshot, bool with_reference)
{
    vkml_specials specials = {0};
    VKML_EACH(const result, kept, &snapshot->results) {
        if (kept->has_reference || !with_reference) {
            find_specials(&kept->view, kept->bytes, &specials);
        }
    }
    return specials;
}

vkml_specials vkml_buffer_specials(const vkml_job_buffer *buffer, const void *bytes)
{
    vkml_view view = vkml_view_whole(buffer);
    vkml_specials specials = {0};
    if (!buffer->reinterpret) {
        find_specials(&view, bytes, &specials);
    }
    return specials;
}
