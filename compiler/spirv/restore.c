/* Makes a kernel of a draft that comes from a user's file. All that the SPIR-V can tell is read
 * from it anew. The layout cannot be, so it is held to what its users count on: that no value lies
 * outside the memory that is made for it. */
#include "compiler/spirv/draft.h"

/* Past any buffer's size, and low enough that sums of such cannot wrap. */
#define MOST_BYTES (UINT64_C(1) << 48)

/* Far past what any device takes. */
#define MOST_BLOCK_BYTES (UINT64_C(1) << 28)

static bool has_kind(const vkml_type *type, vkml_type_kind kind)
{
    return type && type->kind == kind;
}

static bool is_well_formed(const vkml_type *type)
{
    bool has_items = type->kind >= VKML_TYPE_VECTOR && type->kind <= VKML_TYPE_ARRAY;
    if ((type->count && !has_items) || type->size_bytes > MOST_BYTES ||
        type->stride_bytes > MOST_BYTES || (type->fields.count && type->kind != VKML_TYPE_STRUCT) ||
        (type->members && !has_kind(type->members, VKML_TYPE_STRUCT))) {
        return false;
    }
    switch (type->kind) {
    case VKML_TYPE_SCALAR: /* which has no size as a specialization constant */
        return !type->size_bytes || type->size_bytes == vkml_dtype_size(type->dtype) ||
               (type->dtype == VKML_BOOL && type->size_bytes == sizeof(uint32_t));
    case VKML_TYPE_VECTOR:
        return type->count && has_kind(type->element, VKML_TYPE_SCALAR);
    case VKML_TYPE_MATRIX:
        return type->count && has_kind(type->element, VKML_TYPE_VECTOR);
    case VKML_TYPE_POINTER:
    case VKML_TYPE_HANDLE:
        return type->size_bytes == sizeof(uint64_t);
    default:
        return true;
    }
}

bool vkml_type_fits(const vkml_type *type, uint64_t room_bytes)
{
    uint64_t last_bytes = 0;
    switch (type->kind) {
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        if (!type->count) { /* a job may give any number of items that have no size */
            return type->element->size_bytes || vkml_type_fits(type->element, 0);
        }
        return (vkml_multiply(type->count - 1, type->stride_bytes, &last_bytes) &&
                vkml_type_fits(type->element, room_bytes - vkml_min(last_bytes, room_bytes)));
    case VKML_TYPE_STRUCT:
        VKML_EACH(const vkml_field, field, &type->fields) {
            if (field->offset_bytes > MOST_BYTES ||
                !vkml_type_fits(field->type,
                                room_bytes - vkml_min(field->offset_bytes, room_bytes))) {
                return false;
            }
        }
        return true;
    default:
        return type->size_bytes <= room_bytes &&
               (type->size_bytes || type->kind != VKML_TYPE_SCALAR);
    }
}

/* The elements of a buffer are checked only if a job lays one out, since Slang's own sizes for some
 * are wrong. */
static bool is_sound_block(const vkml_kernel *kernel, const vkml_type *block)
{
    uint64_t size_bytes = block->element->size_bytes;
    bool is_pushed = block->slot.live && block->slot.push_constants;
    return size_bytes <= MOST_BLOCK_BYTES && vkml_type_fits(block->element, size_bytes) &&
           (!is_pushed || vkml_round_up(size_bytes, 4) == kernel->push_bytes);
}

bool vkml_draft_refuse(const char *path, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                     "the compiled kernel is damaged");
}

static bool read_spirv(vkml_arena *arena, vkml_arena *scratch, vkml_draft *draft,
                       const vkml_settings *settings, vkml_error *err)
{
    vkml_kernel *kernel = &draft->kernel;
    vkml_spirv_module module;
    if (!vkml_spirv_index(scratch, kernel->spirv, kernel->spirv_words, &module, err) ||
        !vkml_spirv_trace_pointers(arena, &module, kernel, err)) {
        return false;
    }
    if (kernel->constants.count) {
        return vkml_draft_finish(arena, draft, settings, err);
    }
    return (!draft->is_bare || vkml_spirv_mark_unused(scratch, &module, kernel->entry, err)) &&
           vkml_spirv_scan(arena, &module, kernel, err);
}

bool vkml_draft_restore(vkml_arena *arena, vkml_draft *draft, const vkml_types *types,
                        const vkml_settings *settings, vkml_error *err)
{
    const vkml_kernel *kernel = &draft->kernel;
    VKML_EACH(vkml_type *const, type, types) {
        if (!is_well_formed(*type)) {
            return vkml_draft_refuse(kernel->path, err);
        }
    }
    vkml_arena scratch = {0};
    bool ok = read_spirv(arena, &scratch, draft, settings, err);
    vkml_arena_release(&scratch);
    VKML_EACH(vkml_type *const, type, types) {
        ok = ok && ((is_well_formed(*type) &&
                     ((*type)->kind != VKML_TYPE_BLOCK || is_sound_block(kernel, *type))) ||
                    vkml_draft_refuse(kernel->path, err));
    }
    return ok;
}
