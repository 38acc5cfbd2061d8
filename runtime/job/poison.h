/* Tells the poison that outputs start with from the values that steps wrote. */
#ifndef VKML_RUNTIME_JOB_POISON_H
#define VKML_RUNTIME_JOB_POISON_H

#include "runtime/job/buffer.h"

static inline uint32_t vkml_run_poison(const vkml_run *run)
{
    return run->second ? VKML_OTHER_POISON : VKML_POISON;
}

/* For a scalar that lay at `offset_bytes` in its buffer. */
bool vkml_poison_equals(uint32_t poison, const vkml_leaf *leaf, const void *address,
                        uint64_t offset_bytes);

/* Whether a scalar of this type that equals the poison cannot be a result. */
bool vkml_poison_is_reserved(const vkml_leaf *leaf);

/* Whether one that equals it in this buffer may be one that nothing wrote. */
bool vkml_poison_is_possible(const vkml_job_buffer *buffer, const vkml_leaf *leaf);

/* The index of the first of these values from the buffer that is plainly still the poison, or
 * UINT64_MAX. Small integers too often equal it by chance to count. */
uint64_t vkml_poison_find(const vkml_job_buffer *buffer, const vkml_tensor *values);

#endif
