#include "cli/describe/describe.h"

#include <ctype.h>
#include <string.h>

#include "runtime/device/info.h"

const vkml_descriptor *vkml_kernel_descriptor(const vkml_kernel *kernel, vkml_slot slot)
{
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        if (slot.live && !slot.push_constants && descriptor->set == slot.set &&
            descriptor->binding == slot.binding) {
            return descriptor;
        }
    }
    return NULL;
}

bool vkml_type_is_by_columns(const vkml_type *type)
{
    return type->kind == VKML_TYPE_MATRIX && type->stride_bytes < type->element->stride_bytes;
}

bool vkml_kernel_needs(vkml_arena *arena, const vkml_kernel *kernel, vkml_strings *needs,
                       vkml_error *err)
{
    *needs = (vkml_strings){0};
    if (!vkml_kernel_list_needs(arena, kernel, needs, &(vkml_strings){0}, err)) {
        return false;
    }
    VKML_EACH(const char *const, extension, &kernel->extensions) {
        /* Slang states this one in every module, though it has been core since Vulkan 1.1. */
        if (strcmp(*extension, "SPV_KHR_storage_buffer_storage_class") != 0 &&
            !VKML_APPEND(arena, needs, *extension, err)) {
            return false;
        }
    }
    return true;
}

const char *vkml_unique_name(vkml_arena *arena, vkml_strings *taken, const char *wanted,
                             vkml_error *err)
{
    vkml_text text = {.arena = arena};
    for (const char *c = wanted; *c; c++) {
        bool is_kept = isalnum((unsigned char)*c) || *c == '_';
        /* A run of other characters makes one '_', and only between words. */
        if (is_kept || (text.length && isalnum((unsigned char)c[1]))) {
            vkml_text_append(&text, is_kept ? c : "_", 1);
        }
    }
    const char *plain = vkml_text_finish(&text, err);
    if (plain && (!*plain || isdigit((unsigned char)*plain))) {
        plain = vkml_format(arena, err, "k%s", plain);
    }
    const char *name = plain;
    for (unsigned number = 2; name && vkml_strings_contain(taken, name); number++) {
        name = vkml_format(arena, err, "%s_%u", plain, number);
    }
    return name && VKML_APPEND(arena, taken, name, err) ? name : NULL;
}
