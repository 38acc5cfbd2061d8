/* Tells the poison that outputs start with from the values that steps wrote. */
#include <string.h>

#include "runtime/job/judge/private.h"

static uint64_t widen(uint32_t poison)
{
    return (uint64_t)poison << 32 | poison;
}

bool vkml_poison_equals(uint32_t poison, const vkml_leaf *leaf, const void *address,
                        uint64_t offset_bytes)
{
    /* Every poison repeats after two bytes, so only the parity of the offset counts. */
    uint64_t pattern = widen(poison) >> offset_bytes % 2 * 8;
    return memcmp(address, &pattern, leaf->size_bytes) == 0;
}

bool vkml_poison_is_reserved(const vkml_leaf *leaf)
{
    return leaf->size_bytes > 1 &&
           (leaf->dtype == VKML_BOOL || vkml_dtype_about(leaf->dtype)->is_float);
}

bool vkml_poison_is_possible(const vkml_job_buffer *buffer, const vkml_leaf *leaf)
{
    return vkml_poison_is_reserved(leaf) || buffer->poisoned;
}

uint64_t vkml_poison_find(uint32_t poison, const vkml_job_buffer *buffer, const vkml_tensor *values)
{
    if (!values->dtype) {
        return UINT64_MAX;
    }
    vkml_leaf leaf = {.dtype = values->dtype,
                      .size_bytes = (uint8_t)vkml_dtype_size(values->dtype)};
    if (!vkml_poison_is_possible(buffer, &leaf) ||
        (!vkml_poison_is_reserved(&leaf) && leaf.size_bytes < 4)) {
        return UINT64_MAX;
    }
    uint64_t pattern = widen(poison);
    const char *start = values->data, *end = start + vkml_tensor_size_bytes(values);
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), &pattern, leaf.size_bytes));
         at++) {
        if ((at - start) % leaf.size_bytes == 0) {
            return (uint64_t)(at - start) / leaf.size_bytes;
        }
    }
    return UINT64_MAX;
}
