/* Groups: their registers, their barriers, and the order in which they run.
 *
 * They run one after the other. One that polls memory in vain yields, and more are then started
 * beside it, so that groups may wait on each other as they can on a GPU. */
#include "runtime/simulator/execute/checks.h"

enum {
    ROUNDS_BEFORE_YIELDING = 4,   /* in which a group's subgroups may be waiting for each other */
    ROUNDS_BEFORE_GIVING_UP = 64, /* in which no group of a sample has finished */
    MAX_RESIDENT_GROUPS = 4096,
};

#define MAX_RESIDENT_BYTES (UINT64_C(2) << 30)

void vkml_sim_group_id(const sim_run *run, uint64_t index, uint32_t id[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        id[axis] = (uint32_t)(index % run->dispatch->groups[axis]);
        index /= run->dispatch->groups[axis];
    }
}

/* ---- Making them */

static uint64_t preset_value(const sim_run *run, const sim_preset *preset)
{
    const vkml_sim_dispatch *dispatch = run->dispatch;
    uint64_t bits = 0;
    switch (preset->kind) {
    case SIM_PRESET_CONSTANT:
        return preset->value;
    case SIM_PRESET_PUSH:
        if (preset->value < run->push_buffer.size_bytes &&
            preset->size_bytes <= run->push_buffer.size_bytes - preset->value) {
            memcpy(&bits, run->push_buffer.bytes + preset->value, preset->size_bytes);
        }
        return bits;
    case SIM_PRESET_REGION:
        return vkml_sim_find_binding(run, preset->detail, preset->value);
    case SIM_PRESET_GROUP_COUNT:
        return dispatch->groups[preset->value];
    default:
        return 0;
    }
}

SIM_VECTORIZED static void fill_row(sim_u32 *row, size_t width, bool wide, uint64_t bits)
{
    if (wide) {
        SIM_EACH_OF_WIDTH(lane, width) {
            ((sim_u64 *)row)[lane] = bits;
        }
    } else {
        SIM_EACH_OF_WIDTH(lane, width) {
            row[lane] = (uint32_t)bits;
        }
    }
}

static void fill_preset(sim_subgroup *s, const sim_preset *preset, uint64_t bits)
{
    bool wide = preset->size_bytes == 8;
    if (preset->kind == SIM_PRESET_TABLE) {
        uint64_t first = s->first_thread % preset->value;
        memcpy(sim_row(s, preset->slot), (const uint32_t *)preset->detail + first,
               vkml_min(preset->value - first, s->run->program->lanes) * sizeof(uint32_t));
    } else {
        fill_row(sim_row(s, preset->slot), s->width, wide, bits);
    }
    if (preset->kind == SIM_PRESET_UNDEFINED && s->run->checks) {
        fill_row(sim_cause_row(s, preset->slot), s->width, wide,
                 sim_all_bytes(SIM_CAUSE_UNDEF, preset->size_bytes));
        s->is_tainted[preset->slot] = true;
    }
}

static bool make_subgroup(sim_group *group, uint32_t index)
{
    sim_worker *worker = group->worker;
    const vkml_sim_program *program = worker->run->program;
    sim_subgroup *s = &group->subgroups[index];
    s->group = group;
    s->run = worker->run;
    s->first_thread = index * program->lanes;
    s->width = program->width;
    s->existing = ~(sim_mask)0 >>
                  (SIM_MAX_LANES - vkml_min(program->lanes, program->threads - s->first_thread));

    /* Aligned to a cache line, so that no vector straddles two. */
    const size_t line = 64, words = (size_t)program->slot_count * program->width;
    uint8_t *rows =
        VKML_NEW(&worker->arena, uint8_t,
                 line + (words * sizeof(uint32_t) << (s->run->checks != NULL)), &worker->err);
    if (!rows) {
        return false;
    }
    s->registers = (sim_u32 *)(rows + -(uintptr_t)rows % line);
    s->causes = s->registers + words;
    s->is_tainted = VKML_NEW(&worker->arena, bool, program->slot_count, &worker->err);
    return s->is_tainted;
}

static bool make_shared(sim_group *group)
{
    sim_worker *worker = group->worker;
    const vkml_sim_program *program = worker->run->program;
    vkml_sim_buffer *buffer = &group->shared_buffer;
    buffer->size_bytes = program->shared_bytes;
    buffer->bytes = VKML_NEW(&worker->arena, uint8_t, 2 * buffer->size_bytes, &worker->err);
    group->shared = VKML_NEW(&worker->arena, sim_region, program->shared.count + 1, &worker->err);
    if (!buffer->bytes || !group->shared) {
        return false;
    }
    buffer->undefined = worker->run->checks ? buffer->bytes + buffer->size_bytes : NULL;
    group->shared_storage = (sim_storage){.buffer = buffer, .is_shared = true, .is_watched = true};
    for (size_t i = 0; i < program->shared.count; i++) {
        const sim_shared_variable *variable = &program->shared.items[i];
        group->shared[i + 1] = (sim_region){
            .name = variable->name,
            .storage = &group->shared_storage,
            .bytes = buffer->bytes + variable->offset_bytes,
            .undefined = buffer->undefined ? buffer->undefined + variable->offset_bytes : NULL,
            .offset_bytes = variable->offset_bytes,
            .size_bytes = variable->size_bytes};
    }
    return true;
}

static bool make_scratch(sim_worker *worker)
{
    const vkml_sim_program *program = worker->run->program;
    worker->matrices =
        VKML_NEW(&worker->arena, uint32_t, 3 * program->largest_matrix, &worker->err);
    worker->arguments = VKML_NEW(&worker->arena, vkml_sim_value,
                                 vkml_max(program->most_arguments, 3), &worker->err);
    return worker->matrices && worker->arguments;
}

static bool add_group(sim_worker *worker)
{
    const vkml_sim_program *program = worker->run->program;
    sim_group *group = VKML_NEW(&worker->arena, sim_group, 1, &worker->err);
    if (!group || (!worker->groups.count && !make_scratch(worker))) {
        return false;
    }
    group->worker = worker;
    group->subgroup_count = (uint32_t)vkml_divide_up(program->threads, program->lanes);
    group->subgroups = VKML_NEW(&worker->arena, sim_subgroup, group->subgroup_count, &worker->err);
    bool ok = group->subgroups && make_shared(group);
    for (uint32_t i = 0; ok && i < group->subgroup_count; i++) {
        ok = make_subgroup(group, i);
    }
    VKML_EACH(const sim_preset, preset, &program->presets) {
        uint64_t bits = preset_value(worker->run, preset);
        for (uint32_t i = 0; ok && i < group->subgroup_count; i++) {
            fill_preset(&group->subgroups[i], preset, bits);
        }
    }
    return ok && VKML_APPEND(&worker->arena, &worker->groups, group, &worker->err);
}

static void start(sim_group *group, uint64_t position)
{
    const sim_run *run = group->worker->run;
    const vkml_sim_program *program = run->program;
    group->index = run->dispatch->sample ? run->dispatch->sample[position] : position;
    uint32_t id[3];
    vkml_sim_group_id(run, group->index, id);
    for (sim_subgroup *s = group->subgroups; s < group->subgroups + group->subgroup_count; s++) {
        s->progress = SIM_READY;
        s->next = s->pending_count = s->poll_count = 0;
        s->clock = 0;
        memset(s->polls, 0, sizeof s->polls);
        vkml_sim_activate(s, s->existing);
        for (uint32_t axis = 0; axis < 3; axis++) {
            fill_row(sim_row(s, program->group_id + axis), s->width, false, id[axis]);
        }
    }
    memset(group->shared_buffer.bytes, 0, program->shared_bytes);
    for (size_t i = 0; run->checks && i < program->shared.count; i++) {
        memset(group->shared[i + 1].undefined,
               program->shared.items[i].is_zeroed ? 0 : VKML_SIM_UNWRITTEN,
               group->shared[i + 1].size_bytes);
    }
    if (run->checks) {
        vkml_sim_order_turn(group, true);
    }
}

/* ---- Running one */

/* No subgroup is ready, and `first` is waiting. All that wait go on, even if they are not together.
 */
static void release(sim_group *group, sim_subgroup *first)
{
    const sim_run *run = first->run;
    const sim_op *op = &run->program->ops.items[first->next - 1];
    bool are_together = true;
    for (sim_subgroup *s = group->subgroups; s < group->subgroups + group->subgroup_count; s++) {
        are_together &=
            s->progress == SIM_WAITING && s->next == first->next && s->active == s->existing;
    }
    if (run->checks && !are_together) {
        vkml_sim_report_divergence(first, op, group->subgroups, group->subgroup_count);
    }
    if (op->code == SIM_OP_COLLECTIVE) {
        vkml_sim_execute_collective(group->subgroups, group->subgroup_count, op);
    } else if (run->checks && op->code == SIM_OP_GROUP_BARRIER) {
        vkml_sim_order_group_barrier(group, op->variant);
    }
    for (sim_subgroup *s = first; s < group->subgroups + group->subgroup_count; s++) {
        s->progress = s->progress == SIM_DONE ? SIM_DONE : SIM_READY;
    }
}

/* False if it yields before it is done. */
static bool run_group(sim_group *group)
{
    sim_run *run = group->worker->run;
    for (uint32_t idle = 0; idle < ROUNDS_BEFORE_YIELDING && !atomic_load(&run->stops);) {
        sim_subgroup *waiting = NULL;
        bool has_yielded = false;
        for (sim_subgroup *s = group->subgroups; s < group->subgroups + group->subgroup_count;
             s++) {
            if (s->progress == SIM_READY) {
                vkml_sim_step(s);
            }
            has_yielded |= s->progress == SIM_READY;
            waiting = !waiting && s->progress == SIM_WAITING ? s : waiting;
        }
        if (has_yielded) {
            idle++;
        } else if (waiting) {
            release(group, waiting);
        } else {
            return true;
        }
    }
    return false;
}

/* ---- Running many */

/* Gives each of the first `count` groups a turn, and moves those that finish behind the others. */
static size_t run_round(sim_worker *worker, size_t count, bool is_alone)
{
    sim_group **groups = worker->groups.items;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        sim_group *group = groups[i];
        if (worker->run->checks && !is_alone) {
            vkml_sim_order_turn(group, false);
        }
        if (!run_group(group)) {
            groups[i] = groups[left];
            groups[left++] = group;
        }
    }
    return left;
}

static uint64_t most_resident(const sim_run *run)
{
    const vkml_sim_program *program = run->program;
    uint64_t subgroup_bytes =
        sizeof(sim_subgroup) + (uint64_t)program->slot_count * program->width * 8;
    uint64_t group_bytes = vkml_divide_up(program->threads, program->lanes) * subgroup_bytes +
                           8 * program->shared_bytes;
    return vkml_max(vkml_min(MAX_RESIDENT_BYTES / group_bytes, MAX_RESIDENT_GROUPS), 1);
}

void vkml_sim_run_groups(sim_worker *worker, uint64_t first, uint64_t end)
{
    sim_run *run = worker->run;
    const vkml_sim_dispatch *dispatch = run->dispatch;
    size_t resident = 0;
    for (uint32_t idle = 0; (first < end || resident) && !atomic_load(&run->stops);) {
        size_t wanted = idle ? vkml_min(2 * resident, most_resident(run)) : 1;
        bool is_alone = !resident;
        for (; resident < wanted && first < end; resident++, idle = 0) {
            if (resident == worker->groups.count && !sim_go_on(worker, add_group(worker))) {
                return;
            }
            start(worker->groups.items[resident], first++);
        }
        size_t left = run_round(worker, resident, is_alone);
        idle = left < resident ? 0 : idle + 1;
        resident = left;
        if (dispatch->sample && idle == ROUNDS_BEFORE_GIVING_UP) {
            resident = idle = 0;
            if (dispatch->gave_up) {
                *dispatch->gave_up = true;
            }
        }
    }
}
