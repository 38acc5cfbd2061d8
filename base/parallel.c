#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    RANGE_ITEMS = 1 << 19, /* about a millisecond, against tens of microseconds to start a thread */
    MAX_THREADS = 32       /* more would only wait for memory */
};

typedef struct {
    void (*work)(void *context, uint64_t begin, uint64_t end);
    void *context;
    uint64_t count;
    _Atomic uint64_t next;
} loop;

size_t vkml_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void *take_ranges(void *shared)
{
    loop *l = shared;
    for (uint64_t begin; (begin = atomic_fetch_add(&l->next, RANGE_ITEMS)) < l->count;) {
        l->work(l->context, begin, vkml_min(begin + RANGE_ITEMS, l->count));
    }
    return NULL;
}

void vkml_parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                       void *context)
{
    loop l = {.work = work, .context = context, .count = count};
    uint64_t ranges = vkml_divide_up(count, RANGE_ITEMS);
    size_t wanted = ranges > 1 ? vkml_min(vkml_min(ranges, MAX_THREADS), vkml_core_count()) - 1 : 0;

    /* The ranges of a thread that cannot start fall to the others. */
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, take_ranges, &l) == 0) {
        started++;
    }
    take_ranges(&l);
    while (started) {
        pthread_join(threads[--started], NULL);
    }
}
