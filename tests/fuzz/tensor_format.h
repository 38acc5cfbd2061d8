/* Whatever a format decodes lies within memory, and survives being encoded and decoded again. */
#ifndef VKML_TESTS_FUZZ_TENSOR_FORMAT_H
#define VKML_TESTS_FUZZ_TENSOR_FORMAT_H

#include <stdlib.h>
#include <string.h>

#include "base/tensor/format.h"
#include "base/text.h"

static inline bool decodes(vkml_arena *arena, const vkml_tensor_format *format, vkml_bytes file,
                           const char *name, vkml_tensor *tensor, vkml_error *err)
{
    const vkml_tensor_entry whole = {.bytes = file}, *entry = &whole;
    vkml_tensor_index index = {0};
    if (format->read_index) {
        entry = format->read_index(arena, file, &index, err) ? vkml_index_find(&index, name, err)
                                                             : NULL;
    }
    return entry && !entry->shard && format->decode(arena, entry, VKML_DTYPE_NONE, tensor, err);
}

static inline bool survives(vkml_arena *arena, const vkml_tensor_format *format,
                            vkml_bytes old_file, const vkml_named_tensor *named)
{
    vkml_error err;
    vkml_encoding encoding = {.tensors = named, .count = 1, .old_file = old_file};
    if (!format->encode || !format->encode(arena, &encoding, &err)) {
        return false;
    }
    vkml_text file = {.arena = arena};
    VKML_EACH(const vkml_bytes, piece, &encoding.pieces) {
        vkml_text_append(&file, piece->data, piece->size_bytes);
    }
    vkml_tensor again;
    if (!decodes(arena, format, (vkml_bytes){file.data, file.length}, named->name, &again, &err)) {
        return strstr(err.message, "repeated key") != NULL; /* names that differ in bad UTF-8 */
    }
    return again.dtype == named->tensor.dtype &&
           vkml_shape_count(&again.shape) == vkml_shape_count(&named->tensor.shape) &&
           memcmp(again.data, named->tensor.data, vkml_tensor_size_bytes(&again)) == 0;
}

static inline void fuzz_format(const vkml_tensor_format *format, vkml_bytes file, const char *name)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_named_tensor named = {.name = name};
    if (decodes(&arena, format, file, name, &named.tensor, &err)) {
        if (!survives(&arena, format->encode ? format : &vkml_npy_format, file, &named)) {
            abort();
        }
        vkml_tensor_convert(&arena, &named.tensor, VKML_I16, &err);
    }
    vkml_arena_release(&arena);
}

#endif
