/* Requests, results and drafts as bytes. The first two are the keys and the entries of the cache,
 * which only the build that wrote them reads. Drafts are for bundles, which every later one does.
 */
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

/* Writes what vkml_compile_drafts gave, less its paths and all that its SPIR-V tells. */
void vkml_draft_store(const vkml_draft *draft, vkml_text *text);

/* Takes any bytes, and gives the kernel for the request's path and specialization constants. That
 * belongs to the arena. */
const vkml_kernel *vkml_draft_load(vkml_arena *arena, vkml_bytes bytes, const vkml_request *request,
                                   vkml_error *err);

#endif
