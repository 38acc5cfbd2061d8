/* The simulator as a device. Its memory is the host's, and a command has run by the time that the
 * call which records it returns. */
#include <string.h>

#include "runtime/device/profile.h"
#include "runtime/simulator/launch.h"

/* Buffers lie this far apart, so that no index of 32 bits leads from one into another. */
#define GAP_BYTES (UINT64_C(1) << 40)

typedef struct {
    vkml_gpu base;
    vkml_arena arena; /* owns the device */
    vkml_arena scratch;
    vkml_gpu_info info;
    bool prints;
    VKML_LIST(const vkml_sim_buffer *) buffers; /* in rising order of address */
} simulator;

static void destroy(vkml_gpu *gpu)
{
    simulator *it = (simulator *)gpu;
    vkml_arena arena = it->arena;
    vkml_arena_release(&it->scratch);
    vkml_arena_release(&arena);
}

static bool open_device(vkml_gpu *gpu, vkml_gpu_mode mode, vkml_error *err)
{
    (void)err;
    ((simulator *)gpu)->prints = mode.prints;
    return true;
}

static void forget_buffer(void *object)
{
    const vkml_host_buffer *buffer = object;
    simulator *it = (simulator *)buffer->gpu;
    const vkml_sim_buffer **end = it->buffers.items + --it->buffers.count, **at = end;
    while (*at != &buffer->memory) {
        at--;
    }
    memmove(at, at + 1, (size_t)(end - at) * sizeof *at);
}

static vkml_gpu_buffer *create_buffer(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                      vkml_error *err)
{
    simulator *it = (simulator *)gpu;
    vkml_host_buffer *buffer = VKML_NEW(arena, vkml_host_buffer, 1, err);
    uint8_t *bytes = buffer ? VKML_NEW(arena, uint8_t, size_bytes, err) : NULL;
    if (!bytes) {
        return NULL;
    }
    const vkml_sim_buffer *last =
        it->buffers.count ? it->buffers.items[it->buffers.count - 1] : &(vkml_sim_buffer){0};
    uint64_t address = vkml_round_up(last->address + last->size_bytes, GAP_BYTES) + GAP_BYTES;
    *buffer = (vkml_host_buffer){.base = {.size_bytes = size_bytes, .address = address},
                                 .gpu = gpu,
                                 .memory = {"", bytes, size_bytes, .address = address}};
    return VKML_APPEND(&it->arena, &it->buffers, &buffer->memory, err) &&
                   vkml_arena_defer(arena, forget_buffer, buffer, err)
               ? &buffer->base
               : NULL;
}

static vkml_gpu_image *create_image(vkml_gpu *gpu, vkml_arena *arena, const vkml_image_shape *shape,
                                    vkml_error *err)
{
    vkml_host_image *image = VKML_NEW(arena, vkml_host_image, 1, err);
    if (!image) {
        return NULL;
    }
    vkml_host_image_init(image, gpu, shape);
    image->memory.bytes = VKML_NEW(arena, uint8_t, image->memory.size_bytes, err);
    return image->memory.bytes ? &image->base : NULL;
}

static vkml_pipeline *create_pipeline(vkml_gpu *gpu, vkml_arena *arena, const vkml_kernel *kernel,
                                      uint32_t unbounded_count, vkml_error *err)
{
    (void)unbounded_count;
    vkml_host_pipeline made = {{gpu}, kernel, vkml_sim_decode_for(arena, gpu->info, kernel, err)};
    return made.program ? vkml_arena_copy(arena, &made, sizeof made, err) : NULL;
}

static bool have_finished(vkml_gpu *gpu, vkml_error *err)
{
    (void)gpu, (void)err;
    return true;
}

static uint8_t *bytes_of(vkml_gpu_range range)
{
    return ((vkml_host_buffer *)range.buffer)->memory.bytes + range.offset_bytes;
}

static bool fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                 vkml_error *err)
{
    if (to.size_bytes) {
        vkml_sim_fill(bytes_of(to), to.size_bytes, pattern, pattern_bytes);
    }
    return have_finished(gpu, err);
}

static bool upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err)
{
    return fill(gpu, to, bytes, to.size_bytes, err);
}

static bool copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err)
{
    return upload(gpu, to, bytes_of(from), err);
}

static bool download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    if (from.size_bytes) {
        memcpy(bytes, bytes_of(from), from.size_bytes);
    }
    return have_finished(gpu, err);
}

static bool load_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    const vkml_host_image *it = (vkml_host_image *)image;
    texels.size_bytes = vkml_sim_image_bytes(&it->image, image->shape.stored_levels);
    bool ok = download(image->gpu, texels, it->memory.bytes, err);
    vkml_sim_image_average(&it->image, it->memory.bytes);
    return ok;
}

static bool store_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    const vkml_host_image *it = (vkml_host_image *)image;
    texels.size_bytes = vkml_sim_image_bytes(&it->image, image->shape.stored_levels);
    return upload(image->gpu, texels, it->memory.bytes, err);
}

static bool clear_image(vkml_gpu_image *image, const void *texel, vkml_error *err)
{
    const vkml_host_image *it = (vkml_host_image *)image;
    vkml_sim_fill(it->memory.bytes, it->memory.size_bytes, texel,
                  vkml_sim_image_texel_bytes(&it->image));
    return have_finished(image->gpu, err);
}

static const vkml_sim_buffer *find_memory(void *context, vkml_gpu_range range, vkml_error *err)
{
    (void)context, (void)err;
    return &((vkml_host_buffer *)range.buffer)->memory;
}

static bool dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err)
{
    simulator *it = (simulator *)gpu;
    const vkml_host_pipeline *code = (const vkml_host_pipeline *)launch->pipeline;
    uint64_t start_ns = vkml_now_ns();
    vkml_sim_output output = {.text.arena = &it->scratch};
    vkml_sim_dispatch work = {.program = code->program,
                              .buffers = it->buffers.items,
                              .buffer_count = it->buffers.count,
                              .print = it->prints && !gpu->muted ? vkml_sim_output_add : NULL,
                              .print_context = &output};
    bool ok = vkml_sim_count_groups(gpu, launch, &work, err) &&
              vkml_sim_bind(&it->scratch, code->kernel, launch, find_memory, NULL, &work, err) &&
              vkml_sim_run(&work, err);
    vkml_sim_output_emit(&output, gpu->events);
    vkml_arena_clear(&it->scratch);
    gpu->driver_ns += vkml_now_ns() - start_ns;
    return ok;
}

static const vkml_gpu_ops ops = {
    .destroy = destroy,
    .open = open_device,
    .create_buffer = create_buffer,
    .create_image = create_image,
    .create_pipeline = create_pipeline,
    .submit = have_finished,
    .finish = have_finished,
    .upload = upload,
    .download = download,
    .fill = fill,
    .copy = copy,
    .load_image = load_image,
    .store_image = store_image,
    .clear_image = clear_image,
    .dispatch = dispatch,
};

vkml_gpu *vkml_simulator_choose(const char *choice, const vkml_events *events, vkml_error *err)
{
    vkml_arena arena = {0};
    simulator *it = VKML_NEW(&arena, simulator, 1, err);
    if (!it) {
        return NULL;
    }
    *it = (simulator){.base = {.ops = &ops, .info = &it->info, .events = events}, .arena = arena};
    if (!vkml_profile_load(&it->arena, choice, &it->info, err)) {
        destroy(&it->base);
        return NULL;
    }
    return &it->base;
}
