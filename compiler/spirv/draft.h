/* A kernel while it is being made. A front end drafts it: the SPIR-V, and the layout as its
 * reflection has it. What the SPIR-V itself says then finishes it, once for each set of values that
 * its specialization constants are given. */
#ifndef VKML_COMPILER_SPIRV_DRAFT_H
#define VKML_COMPILER_SPIRV_DRAFT_H

#include "compiler/spirv/kernel.h"
#include "compiler/spirv/module.h"

/* How deep types may nest, through pointers too. */
#define VKML_MAX_TYPE_DEPTH 200

/* The one feature that is not read from the SPIR-V. */
#define VKML_SCALAR_LAYOUT "scalarBlockLayout"

/* A slot as reflection has it, to be looked for in the SPIR-V. */
typedef struct {
    const char *name; /* what the SPIR-V is likely to call the variable */
    vkml_type *type;
    vkml_slot *slot; /* the type's `slot` or `counter` */
} vkml_resource;

typedef VKML_LIST(vkml_resource) vkml_resources;

/* Unlike a finished kernel's, its words and types are writable. */
typedef struct {
    vkml_kernel kernel;
    vkml_resources resources;
    bool is_bare; /* it has no reflection, and empty scopes that the SPIR-V's own names will fill */
} vkml_draft;

/* Makes `draft->kernel` whole, in place, with the settings that name its specialization constants.
 * The other settings are passed over. */
bool vkml_draft_finish(vkml_arena *arena, vkml_draft *draft, const vkml_settings *settings,
                       vkml_error *err);

/* Whether a setting of this name is for a specialization constant and nothing else. */
bool vkml_draft_leaves_open(const vkml_draft *draft, const char *name);

typedef VKML_LIST(vkml_type *) vkml_types;

/* For a draft from a file that anyone may have written, which has all of `types` and no other:
 * gives it all that is read from the SPIR-V, finishes it if it has constants, and checks its
 * layout. */
bool vkml_draft_restore(vkml_arena *arena, vkml_draft *draft, const vkml_types *types,
                        const vkml_settings *settings, vkml_error *err);

/* Fails, for such a draft that is damaged. */
bool vkml_draft_refuse(const char *path, vkml_error *err);

/* Reads a setting's number, "true", "false", or the name of a case of `scalar`. */
bool vkml_setting_number(const vkml_type *scalar, const char *text, vkml_number *number);

/* Fills in the kernel's `pointers` and `pointers_are_traced`, which hold whatever values the
 * specialization constants get. */
bool vkml_spirv_trace_pointers(vkml_arena *arena, const vkml_spirv_module *module,
                               vkml_kernel *kernel, vkml_error *err);

/* Where a module only moves bfloat16 values and casts their bits, makes their type a 16-bit
 * integer, and drops its capability and extension. Works in place, and lowers `count`. Any other
 * module stays as it is, as does one that already has both kinds of 16-bit integer. */
bool vkml_spirv_lower_bfloat16(vkml_arena *arena, uint32_t *words, size_t *count, vkml_error *err);

/* ---- For a bare draft */

/* Adds the names of the compute entry points, which point into the module's words. */
bool vkml_spirv_list_entries(vkml_arena *arena, const vkml_spirv_module *module,
                             vkml_strings *names, vkml_error *err);

/* Gives the kernel, whose words are the module's, new ones that have no entry point but its own. */
bool vkml_spirv_select_entry(vkml_arena *arena, vkml_spirv_module *module, vkml_kernel *kernel,
                             vkml_error *err);

/* Fills in `constants` and `specializable`. */
bool vkml_spirv_list_constants(vkml_arena *arena, const vkml_spirv_module *module,
                               vkml_kernel *kernel, vkml_error *err);

const vkml_type *vkml_empty_scope(vkml_arena *arena, vkml_error *err);

/* ---- The steps of vkml_draft_finish */

/* Sets `is_unused` on the variables and functions that the entry point never reaches. */
bool vkml_spirv_mark_unused(vkml_arena *arena, vkml_spirv_module *module, const char *entry,
                            vkml_error *err);

/* Fills in the kernel's `spirv_entry` and its members from `group_size` to `prints`, but for
 * `push_bytes`. Strings point into the module's words. */
bool vkml_spirv_scan(vkml_arena *arena, const vkml_spirv_module *module, vkml_kernel *kernel,
                     vkml_error *err);

/* The part of that which fills in `features`, `coopmats` and `coopmat_types`. */
bool vkml_spirv_scan_features(vkml_arena *arena, const vkml_spirv_module *module,
                              vkml_kernel *kernel, vkml_error *err);

/* Gives each slot its `live` flag and true place, each type under a live slot the offsets, strides
 * and formats that the module states, and the kernel its `push_bytes`. Refuses what cannot be made
 * to agree. */
bool vkml_spirv_reconcile(vkml_arena *arena, const vkml_spirv_module *module, vkml_draft *draft,
                          vkml_error *err);

/* In place of that for a bare draft: fills its scopes, `push_bytes` and `bindless_set`. */
bool vkml_spirv_reflect(vkml_arena *arena, const vkml_spirv_module *module, vkml_kernel *kernel,
                        vkml_error *err);

/* For giving ordinary data the offsets and strides that the SPIR-V states for it. Slang works those
 * out twice, for reflection and for the code, and the two differ: behind pointers above all. */
typedef struct {
    vkml_arena *arena;
    const vkml_spirv_module *module;
    const char *path, *parameter; /* for errors */
    vkml_error *err;
    VKML_LIST(const vkml_type *) pointers; /* that have been visited */
} vkml_offsets;

/* These change the types under `block` or `buffer`, which the SPIR-V declares as `spirv`. */
bool vkml_offsets_of_block(vkml_offsets *offsets, vkml_type *block, const vkml_spirv_id *spirv);
bool vkml_offsets_of_buffer(vkml_offsets *offsets, vkml_type *buffer, const vkml_spirv_id *spirv);

#endif
