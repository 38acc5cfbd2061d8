/* Builds many pipelines at once: a driver's compiler takes milliseconds to seconds for each. */
#include <stdatomic.h>

#include "base/parallel.h"
#include "runtime/device/backend.h"

enum {
    MAX_THREADS = 8,
    PROGRESS_NS = 200 * 1000 * 1000,
};

/* What one thread has to itself. It builds nothing after its first failure. */
typedef struct {
    vkml_arena *arena;
    const vkml_pipeline_request *failed;
    vkml_error err;
} builder;

typedef struct {
    vkml_gpu *gpu;
    vkml_pipeline_request *requests;
    size_t count;
    builder *builders;
    atomic_size_t done;
    uint64_t progress_ns;
} build;

static void build_one(void *context, size_t index, size_t thread)
{
    build *all = context;
    builder *self = &all->builders[thread];
    vkml_pipeline_request *request = &all->requests[index];
    if (self->failed) {
        return;
    }
    if (thread == 0) {
        vkml_emit(all->gpu->events, VKML_EVENT_ACTIVITY, "building the pipeline of '%s' in %s%s",
                  request->kernel->entry, request->kernel->path,
                  all->count > 1 ? ", among others" : "");
    }
    request->pipeline = all->gpu->ops->create_pipeline(all->gpu, self->arena, request->kernel,
                                                       request->unbounded_count, &self->err);
    self->failed = request->pipeline ? NULL : request;
    size_t done = atomic_fetch_add(&all->done, 1) + 1;
    if (thread == 0 && vkml_now_ns() - all->progress_ns >= PROGRESS_NS) {
        all->progress_ns = vkml_now_ns();
        vkml_emit_progress(all->gpu->events, done, all->count);
    }
}

static void release_arena(void *arena)
{
    vkml_arena_release(arena);
}

static bool report_first_failure(const builder *builders, size_t count, vkml_error *err)
{
    const builder *first = NULL;
    for (const builder *it = builders; it < builders + count; it++) {
        first = it->failed && (!first || it->failed < first->failed) ? it : first;
    }
    if (!first) {
        return true;
    }
    const vkml_kernel *kernel = first->failed->kernel;
    *err = first->err;
    if (err->status == VKML_ERR_UNSUPPORTED) {
        vkml_error_move(err, (vkml_loc){.path = kernel->path});
    } else {
        vkml_error_append(err, " while building the pipeline of '%s' in %s", kernel->entry,
                          kernel->path);
    }
    return false;
}

bool vkml_pipelines_create(vkml_gpu *gpu, vkml_arena *arena, vkml_pipeline_request *requests,
                           size_t count, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    builder builders[MAX_THREADS];
    size_t threads = vkml_min(vkml_min(count, MAX_THREADS), vkml_core_count());
    for (size_t i = 0; i < threads; i++) {
        builders[i].failed = NULL;
        builders[i].arena = i ? VKML_NEW(arena, vkml_arena, 1, err) : arena;
        if (!builders[i].arena ||
            (i && !vkml_arena_defer(arena, release_arena, builders[i].arena, err))) {
            return false;
        }
    }
    build all = {gpu, requests, count, builders, .progress_ns = start_ns};
    vkml_parallel_each(count, threads, build_one, &all);
    gpu->driver_ns += vkml_now_ns() - start_ns;
    return report_first_failure(builders, threads, err);
}
