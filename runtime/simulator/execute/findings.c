/* The words of findings, and of the causes of undefined values. */
#include <inttypes.h>

#include "base/os.h"
#include "runtime/simulator/execute/checks.h"
#include "runtime/simulator/image.h"

enum {
    MAX_FINDINGS = 16,

    CAUSES = 256,
    LAST_CAUSE = CAUSES - 1, /* stands for all that there is no room for */
};

struct vkml_sim_checker {
    vkml_arena *arena;
    vkml_sim_findings findings;
    const char *causes[CAUSES];
    uint32_t cause_count;
    vkml_map known; /* the cause or the finding of each kind at each source line */
};

vkml_sim_checker *vkml_sim_checker_create(vkml_arena *arena, vkml_error *err)
{
    vkml_sim_checker *checker = VKML_NEW(arena, vkml_sim_checker, 1, err);
    if (checker) {
        checker->arena = arena;
        checker->causes[VKML_SIM_UNWRITTEN] = "memory that nothing wrote";
        checker->causes[SIM_CAUSE_UNDEF] = "a variable that nothing wrote";
        checker->causes[LAST_CAUSE] = "memory that nothing wrote, or another undefined value";
        checker->cause_count = SIM_CAUSE_UNDEF + 1;
    }
    return checker;
}

const vkml_sim_findings *vkml_sim_checker_findings(const vkml_sim_checker *checker)
{
    return &checker->findings;
}

const char *vkml_sim_checker_cause(const vkml_sim_checker *checker, uint8_t undefined)
{
    return checker->causes[checker->causes[undefined] ? undefined : LAST_CAUSE];
}

/* ---- Parts of messages */

static size_t index_of(const sim_subgroup *s, const sim_op *op)
{
    return (size_t)(op - s->run->program->ops.items);
}

static void append_thread(vkml_text *text, const sim_run *run, uint64_t group, uint32_t thread)
{
    uint32_t id[3];
    vkml_sim_group_id(run, group, id);
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t first = (uint64_t)id[axis] * run->program->kernel->group_size[axis];
        vkml_text_printf(text, "%s%" PRIu64, axis ? ", " : "thread (",
                         first + run->program->thread_ids[axis][thread]);
    }
    vkml_text_printf(text, ")");
}

static void append_place(vkml_text *text, const sim_run *run, uint32_t site, uint64_t group,
                         uint32_t thread)
{
    const sim_site *at = &run->program->sites.items[site];
    if (site) {
        vkml_text_printf(text, "at %s:%u:%u, ", vkml_path_shorten(at->file), at->line, at->column);
    }
    vkml_text_printf(text, "in ");
    append_thread(text, run, group, thread);
}

static void append_own_place(vkml_text *text, const sim_subgroup *s, const sim_op *op, size_t lane)
{
    append_place(text, s->run, op->site, s->group->index, s->first_thread + (uint32_t)lane);
}

/* The steps of a path from its start, or 0 if it does not say all. */
static size_t list_steps(const sim_access *access, const sim_step *steps[SIM_MAX_PATH_STEPS])
{
    size_t count = 0;
    for (const sim_step *step = access->path; step; step = step->before) {
        if (count == SIM_MAX_PATH_STEPS || step->is_hidden) {
            return 0;
        }
        memmove(steps + 1, steps, count++ * sizeof *steps);
        steps[0] = step;
    }
    return count;
}

/* What the kernel calls the variable or the pointer that an access starts from, or "". */
static const char *own_name(const sim_access *access)
{
    const sim_step *root = access->path;
    while (root && root->before) {
        root = root->before;
    }
    return root && root->name ? root->name : "";
}

/* What the job calls it, if that is known. */
static const char *variable_of(const sim_part *part)
{
    const char *own = own_name(part->access);
    const char *given = part->region && part->region->name ? part->region->name : "";
    return *given ? given : *own ? own : "(unnamed)";
}

/* As the source writes it, with the values that the lane's indices have. False if it cannot tell.
 */
static bool append_path(vkml_text *text, const sim_subgroup *s, sim_touch touch)
{
    const sim_step *steps[SIM_MAX_PATH_STEPS];
    size_t count = list_steps(touch.part->access, steps), start = text->length;
    if (!count || !steps[0]->name || touch.part->access->address != SIM_ZERO) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = steps[i]->name;
        if (!name) {
            vkml_text_printf(text, "%s[%" PRId64 "]",
                             text->length > start ? "" : variable_of(touch.part),
                             sim_index(s, steps[i], touch.lane));
        } else if (*name && !vkml_starts_with(name, "__")) { /* Slang's own wrappers */
            vkml_text_printf(text, "%s%s", text->length > start ? "." : "", name);
        }
    }
    return text->length > start;
}

/* The stride of the last index with no count, as a pointer's own is; or else the scalar's size. */
static uint64_t element_bytes(sim_touch touch)
{
    const sim_step *step = touch.part->access->path;
    while (step && (step->name || step->count || step->is_hidden || !step->stride)) {
        step = step->before;
    }
    return step ? step->stride : touch.leaf->size_bytes;
}

/* Where there is no path, it counts elements: from the parameter, or else from the buffer's start.
 */
static void append_element(vkml_text *text, const sim_subgroup *s, sim_touch touch)
{
    const sim_access *access = touch.part->access;
    const sim_region *region = touch.part->region;
    if (append_path(text, s, touch)) {
        return;
    }
    const char *own = own_name(access);
    vkml_text_printf(text, "%s", *own ? own : variable_of(touch.part));
    if (access->space == SIM_LOCAL || !region) {
        return;
    }
    uint64_t offset = sim_offset(touch.part, touch.lane) + touch.leaf->offset;
    if (access->space == SIM_PHYSICAL) {
        offset += *own ? region->address - sim_get(s, access->base, true, touch.lane)
                       : region->offset_bytes;
    }
    int64_t unit = (int64_t)element_bytes(touch);
    vkml_text_printf(text, "[%" PRId64 "]", (int64_t)offset / unit - ((int64_t)offset % unit < 0));
}

/* ---- Keeping them */

/* The entry for one kind of thing at the op's source line. NULL if memory is lacking. */
static uint8_t *entry_for(sim_subgroup *s, const sim_op *op, const char *kind, const char *name)
{
    vkml_sim_checker *checker = s->run->checks->checker;
    sim_worker *worker = s->group->worker;
    const vkml_sim_program *program = s->run->program;
    const sim_site *site = &program->sites.items[op->site];
    const char *key = op->site ? vkml_format(&worker->arena, &worker->err, "%s %s %s:%u", kind,
                                             name, site->file, site->line)
                               : vkml_format(&worker->arena, &worker->err, "%s %s %p", kind, name,
                                             (const void *)program);
    uint8_t *entry =
        key ? vkml_map_make(checker->arena, &checker->known, key, strlen(key), 1, &worker->err)
            : NULL;
    sim_go_on(worker, entry);
    return entry;
}

/* Starts a finding's text, unless the line has had one of this kind. */
static bool begin(sim_subgroup *s, const sim_op *op, vkml_sim_finding_kind kind, vkml_text *text)
{
    static const char *const kinds[] = {"race", "bounds", "undefined", "divergence"};
    sim_checks *checks = s->run->checks;
    uint8_t *reported = &checks->reported[index_of(s, op)];
    if (*reported >> kind & 1 || checks->checker->findings.count == MAX_FINDINGS) {
        return false;
    }
    *reported |= 1 << kind;
    *text = (vkml_text){.arena = checks->checker->arena};
    uint8_t *entry = entry_for(s, op, kinds[kind], "");
    return entry && !*entry && (*entry = true);
}

static void finish(sim_subgroup *s, vkml_sim_finding_kind kind, vkml_text *text)
{
    vkml_sim_checker *checker = s->run->checks->checker;
    sim_worker *worker = s->group->worker;
    vkml_sim_finding finding = {kind, vkml_text_finish(text, &worker->err)};
    sim_go_on(worker, finding.message &&
                          VKML_APPEND(checker->arena, &checker->findings, finding, &worker->err));
}

static void finish_here(sim_subgroup *s, const sim_op *op, size_t lane, vkml_sim_finding_kind kind,
                        vkml_text *text)
{
    vkml_text_printf(text, "\n  ");
    append_own_place(text, s, op, lane);
    finish(s, kind, text);
}

/* ---- Findings */

void vkml_sim_report(sim_subgroup *s, const sim_op *op, size_t lane, vkml_sim_finding_kind kind,
                     const char *format, ...)
{
    vkml_text text;
    if (begin(s, op, kind, &text)) {
        va_list arguments;
        va_start(arguments, format);
        vkml_text_vprintf(&text, format, arguments);
        va_end(arguments);
        finish_here(s, op, lane, kind, &text);
    }
}

void vkml_sim_report_use(sim_subgroup *s, const sim_op *op, size_t lane, const char *use,
                         uint8_t cause)
{
    vkml_text text;
    if (begin(s, op, VKML_SIM_UNDEFINED_VALUE, &text)) {
        vkml_text_printf(&text, "%s %s\n  used ", use,
                         vkml_sim_checker_cause(s->run->checks->checker, cause));
        append_own_place(&text, s, op, lane);
        finish(s, VKML_SIM_UNDEFINED_VALUE, &text);
    }
}

static const char *race_scope(const sim_subgroup *s, uint64_t group, sim_stamp other)
{
    if (group != s->group->index) {
        return "between groups";
    }
    if (sim_stamp_time(other) < s->group->order.met) {
        return "across a barrier that does not order this kind of memory";
    }
    return sim_stamp_thread(other) - s->first_thread < s->run->program->lanes ? "within a subgroup"
                                                                              : "within a group";
}

void vkml_sim_report_race(sim_subgroup *s, const sim_op *op, sim_touch touch, const char *verb,
                          sim_stamp other, bool is_other_store)
{
    vkml_text text;
    if (!begin(s, op, VKML_SIM_RACE, &text)) {
        return;
    }
    uint64_t group = vkml_sim_group_at(s->run->checks, sim_stamp_time(other));
    vkml_text_printf(&text, "has a race on '");
    append_element(&text, s, touch);
    vkml_text_printf(&text, "', %s\n  %s ", race_scope(s, group, other),
                     is_other_store                ? "written"
                     : !(other & SIM_STAMP_ATOMIC) ? "read"
                     : other & SIM_STAMP_UPDATES   ? "updated atomically"
                                                   : "read atomically");
    append_place(&text, s->run, (uint32_t)other >> SIM_STAMP_SITE_SHIFT, group,
                 sim_stamp_thread(other));
    vkml_text_printf(&text, "\n  %s ", verb);
    append_own_place(&text, s, op, touch.lane);
    finish(s, VKML_SIM_RACE, &text);
}

static void append_stray_bytes(vkml_text *text, const sim_part *part, int64_t offset)
{
    const sim_region *region = part->region;
    bool is_slice =
        !region->storage->is_shared && region->size_bytes < region->storage->buffer->size_bytes;
    bool tells_start = offset < 0 || (part->access->space == SIM_PHYSICAL &&
                                      (uint64_t)offset >= region->size_bytes);
    vkml_text_printf(text, "%s byte %" PRId64 " of %s %" PRIu64 " bytes",
                     tells_start ? "at" : "up to",
                     (int64_t)((uint64_t)offset + (tells_start ? 0 : part->access->extent - 1)),
                     is_slice ? "a slice of" : "its", region->size_bytes);
}

void vkml_sim_report_bounds(sim_subgroup *s, const sim_op *op, sim_touch touch,
                            const sim_step *term)
{
    vkml_text text;
    if (!begin(s, op, VKML_SIM_OUT_OF_BOUNDS, &text)) {
        return;
    }
    const sim_part *part = touch.part;
    const char *verb = op->code == SIM_OP_LOAD    ? "reads"
                       : op->code == SIM_OP_STORE ? "writes"
                                                  : "updates";
    uint64_t offset = sim_offset(part, touch.lane);
    if (!part->region) {
        vkml_text_printf(&text, "%s out of bounds: at 0x%" PRIx64 ", through a %s pointer", verb,
                         offset, offset < UINT32_MAX ? "null" : "wild");
        finish_here(s, op, touch.lane, VKML_SIM_OUT_OF_BOUNDS, &text);
        return;
    }
    vkml_text_printf(&text, "%s '%s' out of bounds: ", verb, variable_of(part));
    if (term && term->count) {
        vkml_text_printf(&text, "index %" PRId64 " of %" PRIu64, sim_index(s, term, touch.lane),
                         term->count);
    } else if (term || part->access->space == SIM_LOCAL) {
        vkml_text_printf(&text, "far outside it");
    } else if (!part->region->storage) {
        vkml_text_printf(&text, "it is null or empty");
    } else {
        append_stray_bytes(&text, part, (int64_t)offset);
    }
    vkml_text_printf(&text, ", as ");
    append_element(&text, s, touch);
    finish_here(s, op, touch.lane, VKML_SIM_OUT_OF_BOUNDS, &text);
}

void vkml_sim_report_misalignment(sim_subgroup *s, const sim_op *op, sim_touch touch)
{
    vkml_text text;
    if (begin(s, op, VKML_SIM_OUT_OF_BOUNDS, &text)) {
        const sim_part *part = touch.part;
        vkml_text_printf(&text,
                         "%s '%s' at byte %" PRIu64
                         ", whose address is no multiple of the %u that it promises",
                         op->code == SIM_OP_LOAD ? "reads" : "writes", variable_of(part),
                         sim_offset(part, touch.lane), part->access->align_bytes);
        finish_here(s, op, touch.lane, VKML_SIM_OUT_OF_BOUNDS, &text);
    }
}

static void append_tuple(vkml_text *text, const int32_t *numbers, size_t count, const char *between)
{
    for (size_t i = 0; i < count; i++) {
        vkml_text_printf(text, "%s%d", i ? between : "", numbers[i]);
    }
}

void vkml_sim_report_texel(sim_subgroup *s, const sim_op *op, size_t lane, const sim_region *region,
                           const vkml_sim_image *image, const int32_t at[4], int32_t level)
{
    vkml_text text;
    if (!begin(s, op, VKML_SIM_OUT_OF_BOUNDS, &text)) {
        return;
    }
    const sim_image_access *access = op->detail;
    vkml_sim_image_extent extent = vkml_sim_image_measure(image, level);
    size_t axes = 1;
    while (axes < 4 && extent.size[axes]) {
        axes++;
    }
    vkml_text_printf(&text, "%s '%s' out of bounds: texel (",
                     access->action == SIM_TEXEL_READ    ? "reads"
                     : access->action == SIM_TEXEL_WRITE ? "writes"
                                                         : "updates",
                     region->name ? region->name : "(unnamed)");
    append_tuple(&text, at, vkml_min(access->at.count, 4), ", ");
    vkml_text_printf(&text, ") of its ");
    append_tuple(&text, (const int32_t *)extent.size, vkml_min(axes, access->at.count), "x");
    if (level) {
        vkml_text_printf(&text, ", at level %d of %u", level, extent.levels);
    }
    finish_here(s, op, lane, VKML_SIM_OUT_OF_BOUNDS, &text);
}

/* The lanes of `other` that are where `s` is. */
static sim_mask lanes_beside(const sim_subgroup *s, const sim_subgroup *other)
{
    return other == s || (other->progress == SIM_WAITING && other->next == s->next) ? other->active
                                                                                    : 0;
}

static void append_absent(vkml_text *text, const sim_subgroup *s, const sim_subgroup *other)
{
    sim_mask absent = other->existing & ~lanes_beside(s, other);
    if (!absent) {
        vkml_text_printf(text, "\n  the group's last subgroup is not full");
        return;
    }
    uint32_t lane = sim_lowest(absent);
    vkml_text_printf(text, "\n  not by ");
    append_thread(text, s->run, s->group->index, other->first_thread + lane);
    const sim_site *site =
        other->progress == SIM_WAITING && other->active >> lane & 1
            ? &s->run->program->sites.items[s->run->program->ops.items[other->next - 1].site]
            : NULL;
    if (site && site->line) {
        vkml_text_printf(text, ", which waits at %s:%u:%u", vkml_path_shorten(site->file),
                         site->line, site->column);
    }
}

void vkml_sim_report_divergence(sim_subgroup *s, const sim_op *op, const sim_subgroup *subgroups,
                                uint32_t count)
{
    vkml_text text;
    if (!begin(s, op, VKML_SIM_DIVERGENCE, &text)) {
        return;
    }
    const vkml_sim_program *program = s->run->program;
    const sim_subgroup *lacking = s;
    uint32_t present = 0;
    for (const sim_subgroup *other = subgroups + count; other-- > subgroups;) {
        present += lanes_beside(s, other) ? other->lane_count : 0;
        lacking = lanes_beside(s, other) != other->existing ? other : lacking;
    }
    bool is_group = s->progress == SIM_WAITING;
    vkml_text_printf(&text, "has %s that only %u of a %s's %u threads reach\n  ",
                     op->code == SIM_OP_GROUP_BARRIER ? "a barrier" : "a cooperative operation",
                     present, is_group ? "group" : "subgroup",
                     is_group ? program->threads : program->lanes);
    append_own_place(&text, s, op, s->lanes[0]);
    append_absent(&text, s, lacking);
    finish(s, VKML_SIM_DIVERGENCE, &text);
}

/* ---- Causes */

/* It is `what`, or else the unwritten memory of `touch`. */
static uint8_t make_cause(sim_subgroup *s, const sim_op *op, size_t lane, const char *what,
                          const sim_touch *touch)
{
    vkml_sim_checker *checker = s->run->checks->checker;
    uint8_t *entry =
        entry_for(s, op, what ? what : "unwritten", touch ? variable_of(touch->part) : "");
    if (!entry || *entry || checker->cause_count == LAST_CAUSE) {
        return entry && *entry ? *entry : LAST_CAUSE;
    }
    vkml_text text = {.arena = checker->arena};
    if (touch) {
        vkml_text_printf(&text, "'");
        append_element(&text, s, *touch);
    }
    vkml_text_printf(&text, "%s\n  %s ", touch ? "', which nothing wrote" : what,
                     touch ? "read" : "made");
    if (s->run->dispatch->step) {
        vkml_text_printf(&text, "by step '%s' ", s->run->dispatch->step);
    }
    append_own_place(&text, s, op, lane);
    checker->causes[checker->cause_count] = vkml_text_finish(&text, &s->group->worker->err);
    sim_go_on(s->group->worker, checker->causes[checker->cause_count]);
    return *entry = (uint8_t)checker->cause_count++;
}

uint8_t vkml_sim_cause(sim_subgroup *s, const sim_op *op, size_t lane, const char *what)
{
    uint8_t *cause = &s->run->checks->causes[index_of(s, op)];
    return *cause ? *cause : (*cause = make_cause(s, op, lane, what, NULL));
}

uint64_t vkml_sim_name_unwritten(sim_subgroup *s, const sim_op *op, sim_touch touch,
                                 uint64_t causes)
{
    uint8_t *cause = &s->run->checks->causes[index_of(s, op)];
    for (uint32_t shift = 0; shift < 64 && causes >> shift; shift += 8) {
        if ((uint8_t)(causes >> shift) == VKML_SIM_UNWRITTEN) {
            *cause = *cause ? *cause : make_cause(s, op, touch.lane, NULL, &touch);
            causes ^= (uint64_t)(VKML_SIM_UNWRITTEN ^ *cause) << shift;
        }
    }
    return causes;
}
