/* Loops that are shared among the processor's cores. */
#ifndef VKML_BASE_PARALLEL_H
#define VKML_BASE_PARALLEL_H

#include "base/os.h"

/* Calls `work` on ranges that together make up [0, count), from several threads at once if the
 * count is large, and returns when all are done. An item should cost nanoseconds. */
void vkml_parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                       void *context);

/* Calls `work` for each index below `count`, taken in order by at most `threads` threads, and
 * returns when all are done. `thread` numbers them, and the caller's own is 0. */
void vkml_parallel_each(size_t count, size_t threads,
                        void (*work)(void *context, size_t index, size_t thread), void *context);

#endif
