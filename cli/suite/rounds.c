/* Runs a suite once or, under --watch, after each change. */
#include "cli/common/print.h"
#include "cli/suite/private.h"
#include "cli/suite/suite.h"

static bool warm_compiler(vkml_task *task, vkml_error *err)
{
    return vkml_compiler_warm(vkml_device_compiler(task->device), err);
}

/* A round that found all its kernels in the cache has not loaded Slang, which the next will need.
 */
static void warm_workers(vkml_pool *pool, size_t count)
{
    vkml_outcome outcome;
    size_t submitted = 0;
    while (submitted < count && vkml_pool_submit(pool, warm_compiler, NULL, 0, &outcome.error)) {
        submitted++;
    }
    while (vkml_pool_next(pool, &outcome)) {
        /* What fails here fails again in the round that needs it, which says why. */
    }
}

static int run_one(const vkml_pool_desc *desc, vkml_pool *pool, vkml_round *round, uint64_t number,
                   vkml_watch *watch)
{
    vkml_arena arena = {0};
    vkml_suite suite = {
        .options = desc->options,
        .arena = &arena,
        .pool = pool,
        .store = desc->store,
        .files = desc->files,
        .round = number,
        .start_ns = vkml_now_ns(),
    };
    int code = round(&suite);
    if (watch) {
        vkml_watch_accept(watch, &suite.written);
    }
    vkml_arena_release(&arena);
    return code;
}

static int run_on_changes(const vkml_pool_desc *desc, vkml_pool *pool, vkml_round *round,
                          vkml_watch *watch)
{
    const vkml_options *options = desc->options;
    vkml_error err;
    for (uint64_t number = 0;; number++) {
        vkml_watch_begin(watch);
        run_one(desc, pool, round, number, watch);
        if (!vkml_print_flush(&err)) {
            return VKML_EXIT_ENVIRONMENT; /* which main explains */
        }
        vkml_watch_end(watch);
        warm_workers(pool, vkml_max(desc->size, 1));
        if (!options->quiet) {
            vkml_print_styled(stderr, VKML_DIM, "watching for changes; Ctrl-C ends\n");
        }
        const char *changed = vkml_watch_wait(watch, &err);
        if (!changed) {
            return vkml_print_error(&err);
        }
        if (!options->quiet) {
            vkml_print_styled(stderr, VKML_BOLD, "\n%s changed\n", changed);
        }
    }
}

int vkml_run_rounds(const vkml_pool_desc *desc, vkml_round *round, const vkml_strings *roots)
{
    vkml_error err;
    vkml_pool_desc own = *desc;
    own.brief = desc->options->quiet;
    vkml_watch *watch = NULL;
    if (desc->options->watch) {
        watch = vkml_watch_create(roots, &err);
        if (!watch) {
            return vkml_print_error(&err);
        }
        own.files = (vkml_events){vkml_watch_receive, watch};
        own.is_obsolete = vkml_watch_is_obsolete;
    }
    vkml_arena arena = {0};
    own.store = vkml_store_create(&arena, true, &err);
    vkml_pool *pool = own.store ? vkml_pool_create(&own, &err) : NULL;
    int code = 0;
    if (!pool) {
        code = vkml_print_error(&err);
    } else if (watch) {
        code = run_on_changes(&own, pool, round, watch);
    } else {
        code = run_one(&own, pool, round, 0, NULL);
    }
    vkml_pool_destroy(pool);
    vkml_watch_destroy(watch);
    vkml_arena_release(&arena);
    return code;
}
