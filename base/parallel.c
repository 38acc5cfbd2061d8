#include "base/parallel.h"

#include <stdatomic.h>

enum {
    RANGE_ITEMS = 1 << 19, /* about a millisecond, against tens of microseconds to start a thread */
    MAX_THREADS = 32       /* more would only wait for memory */
};

typedef struct {
    void (*work)(void *context, size_t index, size_t thread);
    void *context;
    size_t count;
    atomic_size_t next, helpers;
} tasks;

typedef struct {
    void (*work)(void *context, uint64_t begin, uint64_t end);
    void *context;
    uint64_t count;
} loop;

static void take_tasks(tasks *t, size_t thread)
{
    for (size_t index; (index = atomic_fetch_add(&t->next, 1)) < t->count;) {
        t->work(t->context, index, thread);
    }
}

static void help(void *shared)
{
    tasks *t = shared;
    take_tasks(t, atomic_fetch_add(&t->helpers, 1) + 1);
}

void vkml_parallel_each(size_t count, size_t threads,
                        void (*work)(void *context, size_t index, size_t thread), void *context)
{
    tasks t = {.work = work, .context = context, .count = count};
    size_t wanted = vkml_min(vkml_min(count, threads), MAX_THREADS);

    /* The tasks of a thread that cannot start fall to the others. */
    vkml_thread *helpers[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && (helpers[started] = vkml_thread_start(help, &t))) {
        started++;
    }
    take_tasks(&t, 0);
    while (started) {
        vkml_thread_join(helpers[--started]);
    }
}

static void take_range(void *context, size_t index, size_t thread)
{
    (void)thread;
    const loop *l = context;
    uint64_t begin = (uint64_t)index * RANGE_ITEMS;
    l->work(l->context, begin, vkml_min(begin + RANGE_ITEMS, l->count));
}

void vkml_parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                       void *context)
{
    uint64_t ranges = vkml_divide_up(count, RANGE_ITEMS);
    vkml_parallel_each(ranges, ranges > 1 ? vkml_core_count() : 1, take_range,
                       &(loop){work, context, count});
}
