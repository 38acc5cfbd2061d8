#include "runtime/tools/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "compiler/spirv/module.h"

enum {
    /* A race may show only now and then, so a quick case is repeated more often. */
    MOST_REPEATS = 8,
    REPEAT_NS = 500 * 1000 * 1000,
};

enum {
    SPECIAL_NAN,
    SPECIAL_INFINITY,
    SPECIAL_COUNT
};

/* The first NaN and the first infinity among some values. */
typedef struct {
    bool found[SPECIAL_COUNT];
    uint64_t scalar[SPECIAL_COUNT];
} specials;

/* One dispatch of the first run. */
typedef struct {
    uint64_t hash;      /* of all that it may write, with every poison taken for the mild one */
    uint32_t unwritten; /* a buffer in its reach that held poison; or VKML_NO_BUFFER */
} mark;

typedef struct {
    vkml_program *program;
    vkml_plan *plan;
    vkml_arena arena;
    bool deterministic; /* no kernel has atomics, whose order is free */

    bool first_run;
    VKML_LIST(mark) marks;
    size_t position;
    specials had; /* before the present dispatch */
    struct {
        const vkml_command *step;
        const char *place; /* NULL while no step has made one */
    } made[SPECIAL_COUNT];

    const vkml_command *diverging; /* the first of this run whose output is not the first run's */
    uint32_t diverging_unwritten;
} checker;

static void find_specials(const vkml_view *view, const void *bytes, specials *first)
{
    const vkml_layout *layout = &view->buffer->layout;
    vkml_scalars scalars = {layout, .bytes = bytes};
    bool has_floats = !layout->dtype || vkml_dtype_about(layout->dtype)->is_float;
    uint64_t total = has_floats ? vkml_view_scalars(view) : 0;
    double values[1024];
    for (uint64_t start = 0; start < total; start += VKML_COUNT(values)) {
        uint64_t count = vkml_min(total - start, VKML_COUNT(values));
        if (layout->dense) {
            vkml_dtype_widen(layout->dtype, scalars.bytes + vkml_layout_offset(layout, start),
                             count, values);
        } else {
            for (uint64_t i = 0; i < count; i++) {
                values[i] = vkml_scalar_at(&scalars, start + i).number.real;
            }
        }
        for (uint64_t i = 0; i < count; i++) {
            int kind = isnan(values[i]) ? SPECIAL_NAN : SPECIAL_INFINITY;
            if (!isfinite(values[i]) && !first->found[kind]) {
                first->found[kind] = true;
                first->scalar[kind] = start + i;
            }
        }
    }
}

/* There are none if kernels may take the bytes for another type. */
static void find_in_buffer(const vkml_job_buffer *buffer, const void *bytes, specials *first)
{
    vkml_view whole = vkml_view_whole(buffer);
    if (!buffer->reinterpret) {
        find_specials(&whole, bytes, first);
    }
}

static uint16_t *read_buffer(checker *it, uint32_t buffer, vkml_arena *arena, size_t *halves,
                             vkml_error *err)
{
    uint64_t size_bytes = it->program->bound.desc.buffers.items[buffer].size_bytes;
    *halves = vkml_divide_up(size_bytes, sizeof(uint16_t));
    uint16_t *values = VKML_NEW(arena, uint16_t, *halves, err);
    return values && vkml_plan_read(it->plan, (vkml_span){buffer, .size_bytes = size_bytes}, values,
                                    err)
               ? values
               : NULL;
}

static bool holds_poison(const uint16_t *values, size_t halves)
{
    const uint32_t poison = VKML_MILD_POISON;
    return memmem(values, halves * sizeof *values, &poison, vkml_min(halves, 2) * sizeof *values);
}

static void level_poisons(uint16_t *values, size_t halves)
{
    for (size_t i = 0; i < halves; i++) {
        for (size_t j = 0; j < VKML_COUNT(vkml_harsh_poisons); j++) {
            values[i] = values[i] == (uint16_t)vkml_harsh_poisons[j] ? (uint16_t)VKML_MILD_POISON
                                                                     : values[i];
        }
    }
}

/* Of the buffers that hold poison, one that is only read is the likeliest culprit. */
static bool look_before(checker *it, const vkml_reaches *reaches, vkml_error *err)
{
    mark *fresh = VKML_PUSH(&it->arena, &it->marks, err);
    if (!fresh) {
        return false;
    }
    fresh->unwritten = VKML_NO_BUFFER;
    it->had = (specials){0};
    VKML_EACH(const vkml_reach, reach, reaches) {
        vkml_arena scratch = {0};
        size_t halves = 0;
        const uint16_t *values = read_buffer(it, reach->buffer, &scratch, &halves, err);
        if (!values) {
            vkml_arena_release(&scratch);
            return false;
        }
        find_in_buffer(it->program->bound.buffers.items[reach->buffer], values, &it->had);
        if (it->program->bound.desc.buffers.items[reach->buffer].poisoned &&
            (fresh->unwritten == VKML_NO_BUFFER || !reach->writes) &&
            holds_poison(values, halves)) {
            fresh->unwritten = reach->buffer;
        }
        vkml_arena_release(&scratch);
    }
    return true;
}

static bool note_specials(checker *it, const vkml_command *command, uint32_t buffer,
                          const void *bytes, vkml_error *err)
{
    vkml_view whole = vkml_view_whole(it->program->bound.buffers.items[buffer]);
    specials now = {0};
    find_in_buffer(whole.buffer, bytes, &now);
    for (int kind = 0; kind < SPECIAL_COUNT; kind++) {
        if (!now.found[kind] || it->had.found[kind] || it->made[kind].place) {
            continue;
        }
        it->made[kind].place = vkml_view_name_scalar(&whole, now.scalar[kind], &it->arena, err);
        it->made[kind].step = command;
        if (!it->made[kind].place) {
            return false;
        }
    }
    return true;
}

static bool look_after(checker *it, const vkml_command *command, const vkml_reaches *reaches,
                       vkml_error *err)
{
    uint64_t hash = 0;
    VKML_EACH(const vkml_reach, reach, reaches) {
        if (!reach->writes) {
            continue;
        }
        vkml_arena scratch = {0};
        size_t halves = 0;
        uint16_t *values = read_buffer(it, reach->buffer, &scratch, &halves, err);
        bool ok =
            values && (!it->first_run || note_specials(it, command, reach->buffer, values, err));
        if (ok) {
            level_poisons(values, halves);
            hash ^= XXH3_64bits_withSeed(values, halves * sizeof *values, reach->buffer);
        }
        vkml_arena_release(&scratch);
        if (!ok) {
            return false;
        }
    }
    mark *known = &it->marks.items[it->position++];
    if (it->first_run) {
        known->hash = hash;
    }
    it->diverging_unwritten = known->unwritten;
    it->diverging = known->hash == hash ? NULL : command;
    return true;
}

static bool observe(void *context, const vkml_command *command, const vkml_reaches *reaches,
                    bool after, vkml_error *err)
{
    checker *it = context;
    if (!after) {
        return !it->first_run || look_before(it, reaches, err);
    }
    return it->diverging || look_after(it, command, reaches, err);
}

/* Runs again, and adds to a difference what the first run has shown of its cause. */
static bool repeat(checker *it, const vkml_snapshot *first, uint32_t poison, vkml_error *err)
{
    it->position = 0;
    it->diverging = NULL;
    vkml_difference difference;
    if (vkml_snapshot_repeat(first, poison, it->deterministic, &difference, err)) {
        return true;
    }
    if (difference && poison == first->poison && it->diverging) {
        vkml_error_append(err, "\n  step '%s' is the first whose output varies: look for a race",
                          it->diverging->name);
    } else if (difference == VKML_DIFFERENCE_VALUES && it->diverging &&
               it->diverging_unwritten != VKML_NO_BUFFER) {
        vkml_error_append(err,
                          "\n  step '%s' is the first that it affects; part of '%s' was never "
                          "written before it",
                          it->diverging->name,
                          it->program->bound.desc.buffers.items[it->diverging_unwritten].name);
    }
    if (difference && poison != first->poison && first->undefined.cause) {
        vkml_error_append(err, "\n  %s depends on %s", first->undefined.place,
                          first->undefined.cause);
    }
    return false;
}

static bool check_repeats(checker *it, const vkml_snapshot *first, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    /* The simulator never varies, and an undefined value is the better account of one that does. */
    const struct vkml_undefined *undefined = &first->undefined;
    bool is_needless =
        vkml_plan_info(it->plan)->simulated || (undefined->count && !undefined->may_be_meant);
    int most = is_needless ? 0 : MOST_REPEATS;
    for (int i = 0; i < most && (!i || vkml_now_ns() - start_ns < REPEAT_NS); i++) {
        if (!repeat(it, first, VKML_MILD_POISON, err)) {
            return false;
        }
    }
    return true;
}

static bool has_outputs(const vkml_plan_desc *desc)
{
    VKML_EACH(const vkml_plan_buffer_desc, buffer, &desc->buffers) {
        if (buffer->poisoned && buffer->size_bytes) {
            return true;
        }
    }
    return false;
}

/* This serves for the groups that were not simulated, and shows what difference the memory makes.
 */
static bool check_poisons(checker *it, const vkml_snapshot *first, vkml_error *err)
{
    bool is_cleared = vkml_plan_info(it->plan)->simulated && !first->undefined.count;
    size_t count =
        has_outputs(&it->program->bound.desc) && !is_cleared ? VKML_COUNT(vkml_harsh_poisons) : 0;
    for (size_t i = 0; i < count; i++) {
        if (!repeat(it, first, vkml_harsh_poisons[i], err)) {
            return false;
        }
    }
    return true;
}

static bool check_defined(const vkml_snapshot *first, bool references_hold, vkml_error *err)
{
    const struct vkml_undefined *it = &first->undefined;
    return !it->count || (it->may_be_meant && references_hold) ||
           vkml_fail(err, VKML_ERR_CHECK, it->origin,
                     "%" PRIu64 " of %" PRIu64 " values %s undefined\n  %s %s%s", it->count,
                     it->total, it->count == 1 ? "is" : "are", it->place,
                     it->cause ? "depends on " : "was never written", it->cause ? it->cause : "");
}

/* A NaN is a finding wherever it is made; an infinity, which masks and running maxima use, only if
 * a result is left without a finite value. Neither is, where a reference may hold the like. */
static bool check_specials(const checker *it, const vkml_snapshot *first, bool references_hold,
                           vkml_error *err)
{
    static const char *const names[] = {
        [SPECIAL_NAN] = "a NaN", [SPECIAL_INFINITY] = "an infinity"};
    specials all = {0}, expected = {0};
    VKML_EACH(vkml_result *const, each, &first->results) {
        const vkml_expectation *e = &(*each)->expectation;
        find_specials(&e->view, (*each)->values.bytes, &all);
        if (references_hold && vkml_has_reference(e)) {
            find_specials(&e->view, (*each)->values.bytes, &expected);
        }
    }
    bool unexpected_nan = all.found[SPECIAL_NAN] && !expected.found[SPECIAL_NAN];
    bool matters[] = {[SPECIAL_NAN] = !expected.found[SPECIAL_NAN],
                      [SPECIAL_INFINITY] = unexpected_nan || (all.found[SPECIAL_INFINITY] &&
                                                              !expected.found[SPECIAL_INFINITY])};
    bool clean = true;
    for (int kind = 0; kind < SPECIAL_COUNT; kind++) {
        if (!it->made[kind].place || !matters[kind]) {
            continue;
        }
        if (clean) {
            vkml_error_set(err, VKML_ERR_CHECK, it->made[kind].step->origin, "%s", "");
        }
        vkml_error_append(err, "%sstep '%s' is the first to make %s, in %s", clean ? "" : "\n  ",
                          it->made[kind].step->name, names[kind], it->made[kind].place);
        clean = false;
    }
    return clean;
}

static bool check_values(const checker *it, const vkml_snapshot *first, bool references_hold,
                         vkml_error *err)
{
    return check_defined(first, references_hold, err) &&
           check_specials(it, first, references_hold, err);
}

static bool check(checker *it, vkml_error *err)
{
    const vkml_program_options *options = &it->program->options;
    it->first_run = true;
    const vkml_snapshot *first =
        vkml_snapshot_take(&it->program->judge, VKML_MILD_POISON,
                           (vkml_run_options){.observer = {observe, it}}, &it->arena, err);
    it->first_run = false;
    /* After a finding the run that the user sees is simulated too, and stops at the same step. */
    if (first) {
        vkml_plan_stop_watching(it->plan);
    }
    bool clean = first && check_repeats(it, first, err) && check_poisons(it, first, err) &&
                 (!options->update || check_values(it, first, true, err));
    if (!clean && (err->status != VKML_ERR_CHECK || options->update)) {
        return false;
    }
    /* The run that the user sees: it prints, judges and saves. */
    vkml_error verdict;
    bool passed = vkml_program_run(it->program, &verdict);
    if (!passed && verdict.status != VKML_ERR_CHECK) {
        *err = verdict;
        return false;
    }
    clean = clean && check_values(it, first, passed, err);
    if (!passed && clean) {
        *err = verdict;
    } else if (!passed && first) {
        vkml_verdict_add(err, &verdict);
    }
    return clean && passed;
}

static bool has_atomics(const vkml_kernel *kernel)
{
    const vkml_spirv_module words = vkml_spirv_unindexed(kernel->spirv, kernel->spirv_words);
    VKML_EACH_INSTRUCTION(instruction, &words) {
        uint32_t opcode = vkml_opcode(instruction);
        if ((opcode >= SpvOpAtomicExchange && opcode <= SpvOpAtomicXor) ||
            opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT ||
            opcode == SpvOpAtomicFMaxEXT) {
            return true;
        }
    }
    return false;
}

bool vkml_check_program(vkml_program *program, vkml_error *err)
{
    checker it = {
        .program = program, .plan = vkml_program_load(program, err), .deterministic = true};
    const vkml_plan_desc *desc = &program->bound.desc;
    for (size_t i = 0; i < desc->kernels.count; i++) {
        it.deterministic &= !has_atomics(desc->kernels.items[i]);
    }
    bool ok = it.plan && check(&it, err);
    vkml_arena_release(&it.arena);
    return ok;
}
