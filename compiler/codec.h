/* Requests and results as bytes: the keys and the entries of the cache. Only the build that wrote
 * them reads them, so they are in the machine's own byte order and have no version. */
#ifndef VKML_COMPILER_CODEC_H
#define VKML_COMPILER_CODEC_H

#include "compiler/request.h"
#include "compiler/sources.h"
#include "compiler/spirv/draft.h"

/* What a request came to, and what that depended on. */
typedef struct {
    vkml_source_list sources;
    vkml_draft *draft;       /* finished already, unless it has specialization constants */
    const vkml_error *error; /* if there is no draft */
} vkml_result;

/* Requests that differ give different bytes. */
void vkml_request_encode(const vkml_request *request, vkml_text *text);

void vkml_result_encode(const vkml_result *result, vkml_text *text);

/* Takes any bytes: what it accepts is a result that can be walked. That belongs to the arena. */
bool vkml_result_decode(vkml_arena *arena, vkml_bytes bytes, vkml_result *result, vkml_error *err);

#endif
