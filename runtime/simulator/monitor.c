#include "runtime/simulator/monitor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "runtime/simulator/launch.h"

/* How much is simulated of one kernel's dispatches on a real device, in the interpreter's measure
 * of work: a few seconds' worth. A dispatch takes half of what is left, or else its first and last
 * group, until nothing is. Being counts and not times, these give the same sample everywhere. */
#define KERNEL_WORK (UINT64_C(1) << 30)
#define MAX_PASSES (UINT64_C(1) << 24) /* of the loops of one dispatch */

/* What the monitor knows of a buffer. Only during a dispatch does it have the bytes. */
typedef struct {
    vkml_gpu_buffer *buffer;
    vkml_sim_buffer memory;
} twin_buffer;

typedef struct {
    vkml_host_image host;
    vkml_gpu_image *image;
    vkml_gpu_buffer *staging;
} twin_image;

typedef struct {
    vkml_pipeline base;
    vkml_pipeline *pipeline;
    const vkml_kernel *kernel;
    const vkml_sim_program *program; /* NULL if the simulator cannot run it */
    const char *obstacle;            /* why it cannot, or could not go on */

    bool is_listed; /* among those seen */
    uint64_t work, groups, simulated_groups;
} twin_pipeline;

/* What it has seen since it last started afresh. */
typedef struct {
    vkml_arena arena;
    vkml_sim_checker *checker; /* NULL while it is not watching */
    vkml_map buffers_by_handle;
    VKML_LIST(twin_buffer *) buffers;
    VKML_LIST(vkml_sim_buffer *) fetched; /* those that have bytes, for the present dispatch */
    VKML_LIST(twin_pipeline *) pipelines; /* that have been dispatched */
} watch;

struct vkml_monitor {
    vkml_gpu base;
    vkml_gpu *gpu;
    watch seen;
    vkml_arena scratch; /* of one dispatch */
};

/* ---- Buffers and images */

static twin_buffer *find_twin(vkml_monitor *it, vkml_gpu_buffer *buffer, vkml_error *err)
{
    twin_buffer *twin = vkml_map_make(&it->seen.arena, &it->seen.buffers_by_handle, &buffer,
                                      sizeof buffer, sizeof *twin, err);
    if (!twin || twin->buffer) {
        return twin;
    }
    twin->memory =
        (vkml_sim_buffer){"", .size_bytes = buffer->size_bytes, .address = buffer->address};
    twin->memory.undefined = VKML_NEW(&it->seen.arena, uint8_t, buffer->size_bytes, err);
    if (!twin->memory.undefined || !VKML_APPEND(&it->seen.arena, &it->seen.buffers, twin, err)) {
        return NULL;
    }
    twin->buffer = buffer;
    return twin;
}

/* Pages that are only ever read take no memory, so it writes none that are right already. */
static void set_bytes(uint8_t *bytes, uint8_t value, uint64_t size_bytes)
{
    if (size_bytes && (*bytes != value || memcmp(bytes, bytes + 1, size_bytes - 1) != 0)) {
        memset(bytes, value, size_bytes);
    }
}

/* Gives NULL for a null range, and while it is not watching. */
static bool find_undefined(vkml_monitor *it, vkml_gpu_range range, uint8_t **undefined,
                           vkml_error *err)
{
    bool is_kept = it->seen.checker && range.buffer;
    const twin_buffer *twin = is_kept ? find_twin(it, range.buffer, err) : NULL;
    *undefined = twin ? twin->memory.undefined + range.offset_bytes : NULL;
    return twin || !is_kept;
}

static bool mark(vkml_monitor *it, vkml_gpu_range range, uint8_t cause, vkml_error *err)
{
    uint8_t *undefined = NULL;
    bool ok = find_undefined(it, range, &undefined, err);
    set_bytes(undefined, cause, undefined ? range.size_bytes : 0);
    return ok;
}

static void copy_marks(uint8_t *to, const uint8_t *from, uint64_t size_bytes)
{
    if (to && from) {
        memcpy(to, from, size_bytes);
    }
}

static vkml_gpu_buffer *create_buffer(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                      vkml_error *err)
{
    return vkml_gpu_buffer_create(((vkml_monitor *)gpu)->gpu, arena, size_bytes, err);
}

static vkml_gpu_image *create_image(vkml_gpu *gpu, vkml_arena *arena, const vkml_image_shape *shape,
                                    vkml_error *err)
{
    vkml_gpu *device = ((vkml_monitor *)gpu)->gpu;
    twin_image *twin = VKML_NEW(arena, twin_image, 1, err);
    if (!twin || !(twin->image = vkml_gpu_image_create(device, arena, shape, err))) {
        return NULL;
    }
    vkml_host_image_init(&twin->host, gpu, shape);
    vkml_sim_buffer *memory = &twin->host.memory;
    memory->undefined = VKML_NEW(arena, uint8_t, memory->size_bytes, err);
    if (device->info->simulated) {
        memory->bytes = ((vkml_host_image *)twin->image)->memory.bytes;
    } else if ((twin->staging = vkml_gpu_buffer_create(device, arena, memory->size_bytes, err))) {
        memory->bytes = VKML_NEW(arena, uint8_t, memory->size_bytes, err);
    }
    return memory->undefined && memory->bytes ? &twin->host.base : NULL;
}

static uint64_t stored_bytes(const twin_image *twin)
{
    return vkml_sim_image_bytes(&twin->host.image, twin->image->shape.stored_levels);
}

/* ---- Transfers, which leave bytes as defined as their source */

static bool submit(vkml_gpu *gpu, vkml_error *err)
{
    return vkml_stream_submit(((vkml_monitor *)gpu)->gpu, err);
}

static bool finish(vkml_gpu *gpu, vkml_error *err)
{
    return vkml_stream_finish(((vkml_monitor *)gpu)->gpu, err);
}

static bool upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err)
{
    vkml_monitor *it = (vkml_monitor *)gpu;
    return mark(it, to, 0, err) && vkml_stream_upload(it->gpu, to, bytes, err);
}

static bool download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    return vkml_stream_download(((vkml_monitor *)gpu)->gpu, from, bytes, err);
}

static bool fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                 vkml_error *err)
{
    vkml_monitor *it = (vkml_monitor *)gpu;
    return mark(it, to, 0, err) && vkml_stream_fill(it->gpu, to, pattern, pattern_bytes, err);
}

static bool copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err)
{
    vkml_monitor *it = (vkml_monitor *)gpu;
    uint8_t *source = NULL, *target = NULL;
    bool ok = find_undefined(it, from, &source, err) && find_undefined(it, to, &target, err);
    copy_marks(target, source, to.size_bytes);
    return ok && vkml_stream_copy(it->gpu, from, to, err);
}

static bool load_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    const twin_image *twin = (twin_image *)image;
    uint8_t *source = NULL;
    bool ok = find_undefined((vkml_monitor *)image->gpu, texels, &source, err);
    copy_marks(twin->host.memory.undefined, source, stored_bytes(twin));
    return ok && vkml_gpu_image_load(twin->image, texels, err);
}

static bool store_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    const twin_image *twin = (twin_image *)image;
    uint8_t *target = NULL;
    bool ok = find_undefined((vkml_monitor *)image->gpu, texels, &target, err);
    copy_marks(target, twin->host.memory.undefined, stored_bytes(twin));
    return ok && vkml_gpu_image_store(twin->image, texels, err);
}

static bool clear_image(vkml_gpu_image *image, const void *texel, vkml_error *err)
{
    const twin_image *twin = (twin_image *)image;
    const vkml_sim_buffer *memory = &twin->host.memory;
    set_bytes(memory->undefined, 0, memory->size_bytes);
    vkml_sim_fill(memory->bytes, memory->size_bytes, texel,
                  vkml_sim_image_texel_bytes(&twin->host.image));
    return vkml_gpu_image_clear(twin->image, texel, err);
}

/* ---- Copying what a launch can reach */

static const vkml_sim_buffer *fetch_range(void *monitor, vkml_gpu_range range, vkml_error *err)
{
    vkml_monitor *it = monitor;
    twin_buffer *twin = find_twin(it, range.buffer, err);
    if (!twin) {
        return NULL;
    }
    vkml_sim_buffer *memory = &twin->memory;
    bool is_real = !it->gpu->info->simulated;
    if (!memory->bytes) {
        if (!VKML_APPEND(&it->seen.arena, &it->seen.fetched, memory, err)) {
            return NULL;
        }
        memory->bytes = is_real ? VKML_NEW(&it->scratch, uint8_t, memory->size_bytes, err)
                                : ((vkml_host_buffer *)range.buffer)->memory.bytes;
    }
    return !is_real || (memory->bytes &&
                        download(&it->base, range, memory->bytes + range.offset_bytes, err))
               ? memory
               : NULL;
}

/* The samples of a multisampled image cannot be copied, so its twin keeps the simulator's own. */
static bool fetch_image(vkml_monitor *it, const twin_image *twin, vkml_error *err)
{
    if (!twin || !twin->staging || twin->image->shape.samples > 1) {
        return true;
    }
    vkml_gpu_range texels = {twin->staging, 0, stored_bytes(twin)};
    bool ok = vkml_gpu_image_store(twin->image, texels, err) &&
              download(&it->base, texels, twin->host.memory.bytes, err);
    vkml_sim_image_average(&twin->host.image, twin->host.memory.bytes);
    return ok;
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t x = (*(const vkml_sim_buffer *const *)a)->address;
    uint64_t y = (*(const vkml_sim_buffer *const *)b)->address;
    return (x > y) - (x < y);
}

static vkml_gpu_range whole(const twin_buffer *twin)
{
    return (vkml_gpu_range){twin->buffer, 0, twin->memory.size_bytes};
}

static bool reaches_everything(const vkml_launch *launch)
{
    return ((twin_pipeline *)launch->pipeline)->kernel->uses_pointers && !launch->pointees_complete;
}

static bool fetch_pointees(vkml_monitor *it, const vkml_launch *launch, vkml_sim_dispatch *work,
                           vkml_error *err)
{
    vkml_sim_slice *slices = VKML_NEW(&it->scratch, vkml_sim_slice, launch->pointee_count, err);
    bool ok = slices;
    for (size_t i = 0; ok && i < launch->pointee_count; i++) {
        vkml_gpu_range range = launch->pointees[i].range;
        slices[i] = (vkml_sim_slice){NULL, fetch_range(it, range, err), range.offset_bytes,
                                     range.size_bytes};
        ok = slices[i].buffer;
    }
    for (size_t i = 0; ok && reaches_everything(launch) && i < it->seen.buffers.count; i++) {
        ok = fetch_range(it, whole(it->seen.buffers.items[i]), err);
    }
    work->buffers = (const vkml_sim_buffer **)it->seen.fetched.items;
    work->buffer_count = it->seen.fetched.count;
    if (work->buffer_count) {
        qsort(it->seen.fetched.items, work->buffer_count, sizeof *work->buffers, compare_addresses);
    }
    work->slices = slices;
    work->slice_count = launch->pointees_complete ? launch->pointee_count : 0;
    return ok;
}

static bool fetch(vkml_monitor *it, const vkml_launch *launch, vkml_sim_dispatch *work,
                  vkml_error *err)
{
    const vkml_kernel *kernel = ((twin_pipeline *)launch->pipeline)->kernel;
    bool ok = vkml_sim_bind(&it->scratch, kernel, launch, fetch_range, it, work, err);
    for (size_t i = 0; ok && i < launch->binding_count; i++) {
        ok = fetch_image(it, (const twin_image *)launch->bindings[i].image, err);
    }
    return ok && fetch_pointees(it, launch, work, err);
}

/* What groups that are not simulated write is unknown, and must draw no finding later. */
static bool trust_outputs(vkml_monitor *it, const vkml_launch *launch, vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; i < launch->binding_count; i++) {
        const vkml_gpu_binding *binding = &launch->bindings[i];
        const twin_image *twin = (const twin_image *)binding->image;
        if (binding->writes && twin) {
            set_bytes(twin->host.memory.undefined, 0, twin->host.memory.size_bytes);
        }
        ok = ok && (!binding->writes || mark(it, binding->range, 0, err));
    }
    for (size_t i = 0; ok && i < launch->pointee_count; i++) {
        ok = !launch->pointees[i].writes || mark(it, launch->pointees[i].range, 0, err);
    }
    for (size_t i = 0; ok && reaches_everything(launch) && i < it->seen.buffers.count; i++) {
        ok = mark(it, whole(it->seen.buffers.items[i]), 0, err);
    }
    return ok;
}

/* ---- Samples */

/* The first and the last group, and one at random from each of equal stretches between them. */
static bool draw_sample(vkml_monitor *it, uint64_t total, uint64_t count, vkml_sim_dispatch *work,
                        vkml_error *err)
{
    uint64_t *sample = VKML_NEW(&it->scratch, uint64_t, count, err), state = total;
    if (!sample) {
        return false;
    }
    for (uint64_t i = 1, start = 1; i < count - 1; i++) {
        uint64_t stretch = (total - 1 - start) / (count - 1 - i);
        state = state * UINT64_C(6364136223846793005) + 1; /* Knuth's generator for MMIX */
        sample[i] = start + (state >> 24) % stretch;
        start += stretch;
    }
    sample[count - 1] = total - 1;
    work->sample = sample;
    work->sample_count = count;
    return true;
}

/* Runs the first group without checks, to learn how many there is time for. */
static bool choose_groups(vkml_monitor *it, const vkml_launch *launch, uint64_t total,
                          vkml_sim_dispatch *work, vkml_error *err)
{
    const twin_pipeline *code = (twin_pipeline *)launch->pipeline;
    uint64_t group_work = 0;
    vkml_sim_dispatch pilot = *work;
    pilot.sample = &(const uint64_t){0};
    pilot.sample_count = 1;
    pilot.work = &group_work;
    if (!fetch(it, launch, &pilot, err) || !vkml_sim_run(&pilot, err)) {
        return false;
    }
    uint64_t allowance = (KERNEL_WORK - vkml_min(code->work, KERNEL_WORK)) / 2;
    uint64_t count = vkml_max(allowance / vkml_max(group_work, 1), 2);
    return count >= total ||
           (draw_sample(it, total, count, work, err) && trust_outputs(it, launch, err));
}

/* ---- Dispatches */

static vkml_pipeline *create_pipeline(vkml_gpu *gpu, vkml_arena *arena, const vkml_kernel *kernel,
                                      uint32_t unbounded_count, vkml_error *err)
{
    vkml_gpu *device = ((vkml_monitor *)gpu)->gpu;
    twin_pipeline twin = {.base = {gpu}, .kernel = kernel};
    twin.pipeline = device->ops->create_pipeline(device, arena, kernel, unbounded_count, err);
    if (!twin.pipeline) {
        return NULL;
    }
    twin.program = device->info->simulated ? ((vkml_host_pipeline *)twin.pipeline)->program
                                           : vkml_sim_decode_for(arena, device->info, kernel, err);
    if (!twin.program && (err->status != VKML_ERR_UNSUPPORTED ||
                          !(twin.obstacle = vkml_format(arena, err, "%s", err->message)))) {
        return NULL;
    }
    return vkml_arena_copy(arena, &twin, sizeof twin, err);
}

static bool simulate(vkml_monitor *it, const vkml_launch *launch, vkml_sim_output *output,
                     vkml_error *err)
{
    twin_pipeline *code = (twin_pipeline *)launch->pipeline;
    bool real = !it->gpu->info->simulated;
    uint64_t work_done = 0, total = 0;
    vkml_sim_dispatch work = {.program = code->program, .max_passes = real ? MAX_PASSES : 0};
    if (!vkml_sim_count_groups(it->gpu, launch, &work, err)) {
        return false;
    }
    if (!vkml_multiply((uint64_t)work.groups[0] * work.groups[1], work.groups[2], &total)) {
        total = UINT64_MAX;
    }
    code->groups += total;
    if (real && code->work >= KERNEL_WORK) {
        return trust_outputs(it, launch, err);
    }
    if (real && total > 2 && !choose_groups(it, launch, total, &work, err)) {
        return false;
    }
    work.step = launch->name;
    work.checker = it->seen.checker;
    work.work = &work_done;
    work.print = it->base.muted ? NULL : vkml_sim_output_add;
    work.print_context = output;
    bool ok = fetch(it, launch, &work, err) && vkml_sim_run(&work, err);
    code->work += work_done;
    code->simulated_groups += !ok ? 0 : work.sample ? work.sample_count : total;
    return ok;
}

static bool fail_with_findings(const vkml_sim_findings *findings, const char *step, vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_CHECK, VKML_NOWHERE, "%s", "");
    VKML_EACH(const vkml_sim_finding, finding, findings) {
        vkml_error_append(err, "%sstep '%s' %s", finding == findings->items ? "" : "\n", step,
                          finding->message);
    }
    return false;
}

static bool check_launch(vkml_monitor *it, const vkml_launch *launch, vkml_error *err)
{
    twin_pipeline *code = (twin_pipeline *)launch->pipeline;
    if (!code->is_listed && !VKML_APPEND(&it->seen.arena, &it->seen.pipelines, code, err)) {
        return false;
    }
    code->is_listed = true;
    if (code->obstacle) {
        return trust_outputs(it, launch, err);
    }
    uint64_t start_ns = vkml_now_ns();
    vkml_sim_output output = {.text.arena = &it->scratch};
    bool ok = simulate(it, launch, &output, err), real = !it->gpu->info->simulated;
    const vkml_sim_findings *findings = vkml_sim_checker_findings(it->seen.checker);
    if (findings->count || !real) {
        vkml_sim_output_emit(&output, it->gpu->events);
    }
    VKML_EACH(vkml_sim_buffer *, memory, &it->seen.fetched) {
        (*memory)->bytes = NULL;
    }
    it->seen.fetched.count = 0;
    vkml_arena_clear(&it->scratch);
    it->gpu->driver_ns += vkml_now_ns() - start_ns;
    if (findings->count) {
        return fail_with_findings(findings, launch->name, err);
    }
    if (!ok && real && err->status == VKML_ERR_UNSUPPORTED) {
        code->obstacle = vkml_format(&it->seen.arena, err, "%s", err->message);
        return code->obstacle && trust_outputs(it, launch, err);
    }
    return ok;
}

/* The device gets its own pipeline and images. */
static bool pass_on(vkml_monitor *it, const vkml_launch *launch, vkml_error *err)
{
    vkml_launch own = *launch;
    vkml_gpu_binding *bindings = vkml_arena_copy(&it->scratch, launch->bindings,
                                                 launch->binding_count * sizeof *bindings, err);
    for (size_t i = 0; bindings && i < launch->binding_count; i++) {
        bindings[i].image = bindings[i].image ? ((twin_image *)bindings[i].image)->image : NULL;
    }
    own.bindings = bindings;
    own.pipeline = ((twin_pipeline *)launch->pipeline)->pipeline;
    vkml_gpu_mute(it->gpu, it->base.muted);
    bool ok = bindings && vkml_stream_dispatch(it->gpu, &own, err);
    vkml_arena_clear(&it->scratch);
    return ok;
}

static bool dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err)
{
    vkml_monitor *it = (vkml_monitor *)gpu;
    if (!it->seen.checker) {
        return pass_on(it, launch, err);
    }
    return check_launch(it, launch, err) && (gpu->info->simulated || pass_on(it, launch, err));
}

static const vkml_gpu_ops ops = {
    .create_buffer = create_buffer,
    .create_image = create_image,
    .create_pipeline = create_pipeline,
    .submit = submit,
    .finish = finish,
    .upload = upload,
    .download = download,
    .fill = fill,
    .copy = copy,
    .load_image = load_image,
    .store_image = store_image,
    .clear_image = clear_image,
    .dispatch = dispatch,
};

/* ---- The monitor itself */

static void release(void *monitor)
{
    vkml_monitor *it = monitor;
    vkml_arena_release(&it->seen.arena);
    vkml_arena_release(&it->scratch);
}

vkml_monitor *vkml_monitor_create(vkml_gpu *gpu, vkml_arena *arena, vkml_error *err)
{
    vkml_monitor made = {.base = {.ops = &ops, .info = gpu->info, .events = gpu->events},
                         .gpu = gpu};
    vkml_monitor *it = vkml_arena_copy(arena, &made, sizeof made, err);
    return it && vkml_arena_defer(arena, release, it, err) ? it : NULL;
}

vkml_gpu *vkml_monitor_gpu(vkml_monitor *monitor)
{
    return &monitor->base;
}

bool vkml_monitor_restart(vkml_monitor *monitor, bool watching, vkml_error *err)
{
    watch *seen = &monitor->seen;
    VKML_EACH(twin_pipeline *, item, &seen->pipelines) {
        twin_pipeline *code = *item;
        code->is_listed = false;
        code->work = code->groups = code->simulated_groups = 0;
        code->obstacle = code->program ? NULL : code->obstacle;
    }
    vkml_arena_release(&seen->arena);
    *seen = (watch){0};
    return !watching || (seen->checker = vkml_sim_checker_create(&seen->arena, err));
}

bool vkml_monitor_add_buffer(vkml_monitor *monitor, vkml_gpu_buffer *buffer, const char *name,
                             vkml_error *err)
{
    twin_buffer *twin = find_twin(monitor, buffer, err);
    if (twin) {
        twin->memory.name = name;
    }
    return twin;
}

bool vkml_monitor_discard(vkml_monitor *monitor, vkml_gpu_range range, vkml_error *err)
{
    return mark(monitor, range, VKML_SIM_UNWRITTEN, err);
}

const uint8_t *vkml_monitor_undefined(const vkml_monitor *monitor, vkml_gpu_range range)
{
    const twin_buffer *twin =
        vkml_map_get(&monitor->seen.buffers_by_handle, &range.buffer, sizeof range.buffer);
    return twin && twin->buffer ? twin->memory.undefined + range.offset_bytes : NULL;
}

const char *vkml_monitor_cause(const vkml_monitor *monitor, uint8_t undefined)
{
    return undefined == VKML_SIM_UNWRITTEN
               ? NULL
               : vkml_sim_checker_cause(monitor->seen.checker, undefined);
}

void vkml_monitor_report(const vkml_monitor *monitor)
{
    VKML_EACH(twin_pipeline *const, item, &monitor->seen.pipelines) {
        const twin_pipeline *code = *item;
        const vkml_kernel *kernel = code->kernel;
        if (code->obstacle) {
            vkml_emit(monitor->base.events, VKML_EVENT_WARNING,
                      "%s: --check could not simulate '%s', and missed its races and bounds: %s",
                      kernel->path, kernel->entry, code->obstacle);
        } else if (code->simulated_groups < code->groups) {
            vkml_emit(monitor->base.events, VKML_EVENT_WARNING,
                      "%s: --check simulated %" PRIu64 " of the %" PRIu64
                      " groups of '%s'; at a smaller size it takes all",
                      kernel->path, code->simulated_groups, code->groups, kernel->entry);
        }
    }
}
