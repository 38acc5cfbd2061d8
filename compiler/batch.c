/* Compiles a list of requests. The calling thread keeps the cache and the events to itself, and
 * lends other threads nothing but a unit each, with a toolchain that no one else is using.
 *
 * Threads that share a Slang work in rounds, since none can start on a unit while another generates
 * code: they parse and link in turn, and then generate side by side. */
#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "compiler/state.h"

enum {
    PROGRESS_INTERVAL_NS = 250 * 1000 * 1000,
};

typedef struct {
    size_t index; /* of its request */
    vkml_arena arena;
    vkml_unit unit; /* has no request while the task is idle */
    vkml_thread *thread;
    vkml_semaphore *endings; /* to post when it has ended; NULL on the calling thread */
    atomic_bool has_ended;
    uint64_t elapsed_ns;
    bool succeeded;
    vkml_bytes entry;
    vkml_error err;
} task;

typedef struct {
    vkml_compiler *compiler;
    const vkml_request *requests;
    const vkml_kernel **kernels;
    vkml_lookup lookup;
    VKML_LIST(size_t) misses; /* that are not started yet */
    size_t failed;            /* the first request that is known to fail, or their count */
    vkml_error *err;

    task *tasks;
    size_t task_count, running;
    vkml_semaphore endings;
    uint64_t done, total, reported_ns;
} batch;

static void fail(batch *b, size_t index, const vkml_error *err)
{
    if (index < b->failed) {
        b->failed = index;
        *b->err = *err;
    }
}

static bool is_miss(batch *b, size_t index, vkml_keys *keys)
{
    vkml_error err;
    if (!vkml_lookup_find(&b->lookup, &b->requests[index], keys, &b->kernels[index], &err)) {
        fail(b, index, &err);
    }
    return index < b->failed && !b->kernels[index];
}

static void count_done(batch *b)
{
    uint64_t now_ns = vkml_now_ns();
    b->done++;
    if (b->total > 1 && (b->done == b->total || now_ns - b->reported_ns >= PROGRESS_INTERVAL_NS)) {
        b->reported_ns = now_ns;
        vkml_emit_progress(b->compiler->events, b->done, b->total);
    }
}

/* Any of them may be the one that crashes or hangs. */
static void announce(batch *b)
{
    vkml_text paths = {.arena = &b->lookup.scratch};
    for (const task *t = b->tasks; t < b->tasks + b->task_count; t++) {
        if (t->unit.request) {
            vkml_text_printf(&paths, "%s%s", paths.length ? " and " : "", t->unit.request->path);
        }
    }
    if (paths.length && !paths.failed) {
        vkml_emit(b->compiler->events, VKML_EVENT_ACTIVITY, "compiling %s", paths.data);
    }
}

static void run(void *context)
{
    task *t = context;
    vkml_semaphore *endings = t->endings;
    uint64_t start_ns = vkml_now_ns();
    t->succeeded = vkml_unit_build(&t->unit, &t->entry, &t->err);
    t->elapsed_ns = vkml_now_ns() - start_ns;
    if (endings) {
        t->has_ended = true;
        vkml_semaphore_post(endings);
    }
}

static void collect(batch *b, task *t)
{
    VKML_EACH(const vkml_source, source, &t->unit.sources.seen) {
        if (t->endings) {
            vkml_emit(b->compiler->events, VKML_EVENT_FILE_READ, "%s", source->path);
        }
    }
    if (t->succeeded) {
        b->kernels[t->index] = vkml_lookup_add(&b->lookup, t->unit.request, t->entry, &t->err);
    }
    if (!b->kernels[t->index]) {
        fail(b, t->index, &t->err);
    }
    uint64_t start_ns = vkml_now_ns();
    vkml_rwlock_lock(&t->unit.slang->lock);
    vkml_arena_release(&t->arena); /* which ends the front end's session */
    vkml_rwlock_unlock(&t->unit.slang->lock);
    b->compiler->compiled_count++;
    b->compiler->busy_ns += t->elapsed_ns + vkml_now_ns() - start_ns;
    t->unit.request = NULL;
    b->running--;
    count_done(b);
    announce(b);
}

static void wait_for_one(batch *b)
{
    vkml_semaphore_wait(&b->endings);
    task *t = b->tasks;
    while (!t->has_ended) {
        t++;
    }
    vkml_thread_join(t->thread);
    t->has_ended = false;
    collect(b, t);
}

static void wait_for_room(batch *b)
{
    do {
        wait_for_one(b);
    } while (b->running && !b->compiler->favors_speed);
}

static bool start_thread(batch *b, task *t)
{
    static const vkml_events unheard = {0};
    t->endings = &b->endings;
    t->unit.sources.events = &unheard;
    t->thread = vkml_thread_start(run, t);
    return t->thread;
}

/* The first idle task is taken, so that no more toolchains start than are ever busy at once. */
static void start(batch *b, size_t index)
{
    const vkml_request *request = &b->requests[index];
    task *t = b->tasks;
    while (t->unit.request) {
        t++;
    }
    t->index = index;
    t->endings = NULL;
    bool has_own_slang = b->compiler->favors_speed;
    t->unit = (vkml_unit){.request = request,
                          .toolchain = &b->compiler->toolchains[t - b->tasks],
                          .slang = &b->compiler->slangs[has_own_slang ? t - b->tasks : 0],
                          .shares_slang = !has_own_slang && b->task_count > 1,
                          .sources.arena = &t->arena};
    b->running++;
    if (b->compiler->cache.folder) {
        vkml_emit(b->compiler->events, VKML_EVENT_DETAIL, "cache miss: %s%s%s", request->path,
                  request->entry ? " " : "", request->entry ? request->entry : "");
    }
    announce(b);
    t->succeeded = vkml_unit_read(&t->unit, &b->lookup.sources, &t->err);
    if (t->succeeded && b->task_count > 1 && start_thread(b, t)) {
        return;
    }
    t->endings = NULL;
    t->unit.sources.events = b->compiler->events;
    if (t->succeeded) {
        run(t);
    }
    collect(b, t);
}

static bool must_wait(batch *b, vkml_keys keys, bool for_family)
{
    for (const task *t = b->tasks; t < b->tasks + b->task_count; t++) {
        vkml_keys its;
        vkml_error ignored;
        if (t->unit.request && vkml_lookup_keys(&b->lookup, t->unit.request, &its, &ignored) &&
            (for_family ? vkml_digest_equal(its.family, keys.family)
                        : vkml_digest_equal(its.kernel, keys.kernel))) {
            return true;
        }
    }
    return false;
}

/* Starts each miss that is still one, unless a running task is about to serve it. */
static void start_misses(batch *b, bool wait_for_family)
{
    size_t waiting = 0;
    VKML_EACH(const size_t, index, &b->misses) {
        if (b->running == b->task_count) {
            wait_for_room(b);
        }
        vkml_keys keys;
        if (*index > b->failed || !is_miss(b, *index, &keys)) {
            count_done(b);
        } else if (must_wait(b, keys, wait_for_family)) {
            b->misses.items[waiting++] = *index;
        } else {
            start(b, *index);
        }
    }
    b->misses.count = waiting;
}

/* Other families go first, since a family's first kernel may turn out to serve all of it. */
static void compile_misses(batch *b)
{
    b->total = b->misses.count;
    b->task_count = vkml_min(b->total, vkml_min(b->compiler->thread_limit, vkml_core_count()));
    vkml_error err;
    b->tasks = VKML_NEW(b->lookup.sources.arena, task, b->task_count, &err);
    if (!b->tasks) {
        fail(b, b->misses.items[0], &err);
        return;
    }
    start_misses(b, true);
    while (b->misses.count || b->running) {
        start_misses(b, false);
        if (b->running) {
            wait_for_room(b);
        }
    }
}

static bool compile_all(vkml_lookup lookup, const vkml_request *requests, size_t count,
                        const vkml_kernel **kernels, size_t *failed, vkml_error *err)
{
    vkml_arena own = {0};
    lookup.sources = (vkml_sources){.arena = &own, .events = lookup.compiler->events};
    batch b = {lookup.compiler, requests, kernels, lookup, .failed = count, .err = err};
    for (size_t i = 0; i < b.failed; i++) {
        vkml_keys keys;
        if (is_miss(&b, i, &keys) && !VKML_APPEND(&own, &b.misses, i, err)) {
            b.failed = i;
        }
    }
    if (b.misses.count) {
        compile_misses(&b);
    }
    vkml_arena_release(&b.lookup.scratch);
    vkml_arena_release(&own);
    *failed = b.failed;
    return b.failed == count;
}

bool vkml_compile_many(vkml_compiler *compiler, const vkml_request *requests, size_t count,
                       vkml_arena *arena, const vkml_kernel **kernels, size_t *failed,
                       vkml_error *err)
{
    vkml_lookup lookup = {.compiler = compiler, .arena = arena};
    return compile_all(lookup, requests, count, kernels, failed, err);
}

bool vkml_compile_drafts(vkml_compiler *compiler, const vkml_request *requests, size_t count,
                         vkml_arena *arena, const vkml_draft **drafts, size_t *failed,
                         vkml_error *err)
{
    vkml_lookup lookup = {compiler, arena, .gives_drafts = true};
    const vkml_kernel **kernels = VKML_NEW(arena, const vkml_kernel *, count, err);
    *failed = 0;
    bool ok = kernels && compile_all(lookup, requests, count, kernels, failed, err);
    for (size_t i = 0; i < *failed; i++) {
        drafts[i] = (const vkml_draft *)kernels[i]; /* whose first member that is */
    }
    return ok;
}

const vkml_kernel *vkml_compile(vkml_compiler *compiler, const vkml_request *request,
                                vkml_arena *arena, vkml_error *err)
{
    const vkml_kernel *kernel = NULL;
    size_t failed = 0;
    return vkml_compile_many(compiler, request, 1, arena, &kernel, &failed, err) ? kernel : NULL;
}
