/* A kernel's layout while it is being made: reflection drafts it, and the SPIR-V settles it. */
#ifndef VKML_COMPILER_SPIRV_LAYOUT_H
#define VKML_COMPILER_SPIRV_LAYOUT_H

#include "compiler/spirv/kernel.h"

/* How deep types may nest, through pointers too. */
#define VKML_MAX_TYPE_DEPTH 200

/* A slot as reflection has it, to be looked for in the SPIR-V. */
typedef struct {
    const char *name; /* what Slang is likely to call the variable */
    vkml_type *type;
    vkml_slot *slot; /* the type's `slot` or `counter` */
} vkml_claim;

typedef VKML_LIST(vkml_claim) vkml_claims;

/* The value that a request gives to a specialization constant. */
typedef struct {
    uint32_t id;
    uint64_t bits; /* a signed integer is extended */
} vkml_constant;

typedef VKML_LIST(vkml_constant) vkml_constants;

#endif
