/* Loops over large arrays, shared among the processor's cores. */
#ifndef VKML_BASE_PARALLEL_H
#define VKML_BASE_PARALLEL_H

#include "base/util.h"

/* How many cores this process may use; at least 1. */
size_t vkml_core_count(void);

/* Calls `work` on ranges that together make up [0, count), from several threads at once if the
 * count is large, and returns when all are done. An item should cost nanoseconds. */
void vkml_parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                       void *context);

#endif
