/* A kernel or a bundle as text, in the forms that `compile` and `init` give. Each form appends to
 * `text`. */
#ifndef VKML_CLI_DESCRIBE_DESCRIBE_H
#define VKML_CLI_DESCRIBE_DESCRIBE_H

#include "cli/common/fields.h"
#include "runtime/bundle/bundle.h"

/* NULL if the SPIR-V has no binding for the slot. */
const vkml_descriptor *vkml_kernel_descriptor(const vkml_kernel *kernel, vkml_slot slot);

/* Whether the type is a matrix that is stored by columns. */
bool vkml_type_is_by_columns(const vkml_type *type);

/* The Vulkan features and SPIR-V extensions that it needs, by name. */
bool vkml_kernel_needs(vkml_arena *arena, const vkml_kernel *kernel, vkml_strings *needs,
                       vkml_error *err);

/* `wanted` with '_' for what an identifier cannot hold, and a number after it if it is in `taken`,
 * to which it is added. */
const char *vkml_unique_name(vkml_arena *arena, vkml_strings *taken, const char *wanted,
                             vkml_error *err);

bool vkml_describe_table(const vkml_kernel *kernel, vkml_text *text, vkml_error *err);

/* The caller owns the result. */
cJSON *vkml_describe_json(vkml_arena *arena, const vkml_kernel *kernel, vkml_error *err);

/* Adds the product to a JSON array. False for a lack of memory. */
bool vkml_describe_coopmat(cJSON *list, const vkml_coopmat *product);

/* What the symbols of the header at `path` start with, as vkml_unique_name makes it. */
const char *vkml_header_prefix(vkml_arena *arena, vkml_strings *taken, const char *path,
                               vkml_error *err);

/* A C header, whose symbols are named after its `path`. */
bool vkml_describe_header(const vkml_kernel *kernel, const char *path, vkml_text *text,
                          vkml_error *err);

/* A job that runs the kernel. The request's paths must be as the job's file sees them. */
bool vkml_describe_job(const vkml_kernel *kernel, const vkml_request *request, vkml_text *text,
                       vkml_error *err);

/* ---- bundle.c */

void vkml_describe_bundle_table(const vkml_entries *entries, vkml_text *text);

/* The caller owns the result, which is NULL for a lack of memory. */
cJSON *vkml_describe_bundle_json(const vkml_entries *entries);

/* A C header with the bytes, in an array that is named after its `path`. */
bool vkml_describe_bundle_header(const vkml_pieces *pieces, const char *path, vkml_text *text,
                                 vkml_error *err);

/* ---- depfile.c. `paths` are those of the outputs, or NULL for one that is not wanted. */

/* Fails if one would replace a source, or another. */
bool vkml_check_outputs(vkml_arena *arena, const char *const *paths, size_t count,
                        const vkml_strings *sources, vkml_error *err);

bool vkml_describe_depfile(const char *const *paths, size_t count, const vkml_strings *sources,
                           vkml_text *text, vkml_error *err);

/* ---- For the header: C structs whose members lie where a kernel has them */

typedef struct {
    const char *wanted, *body; /* equal ones are defined once */
    const char *name;
} vkml_c_struct;

/* Start with the first four members. */
typedef struct {
    vkml_text *text; /* gets the definitions, each after those that it uses */
    const char *prefix;
    vkml_strings *symbols; /* that the header has used */
    vkml_error *err;
    VKML_LIST(vkml_c_struct) defined;
} vkml_c_structs;

/* Defines PREFIX_`name` for a struct's ordinary data, padded to `size_bytes`, with assertions. */
bool vkml_c_define(vkml_c_structs *structs, const vkml_type *type, const char *name,
                   uint64_t size_bytes);

/* Appends a string literal. */
void vkml_c_string(vkml_text *text, const char *content);

/* Appends text that can stand inside a C comment. */
void vkml_c_comment_text(vkml_text *text, const char *content);

#endif
