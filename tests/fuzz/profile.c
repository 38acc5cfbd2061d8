/* Any profile either gives a device whose subgroups the simulator can run, or is refused with its
 * place. */
#include "runtime/device/profile.h"

#include <stdlib.h>

static bool is_sound(const vkml_gpu_limits *limits)
{
    return limits->min_subgroup_size >= 4 && limits->min_subgroup_size <= limits->subgroup_size &&
           limits->subgroup_size <= limits->max_subgroup_size && limits->max_subgroup_size <= 128 &&
           limits->storage_alignment && limits->texel_alignment;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_gpu_info info;
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    const vkml_json *root = text ? vkml_json_parse(&arena, text, "fuzz.json", &err) : NULL;
    if (root && vkml_profile_load(&arena, "sim:minimal", &info, &err)) {
        bool sound = vkml_profile_read(&arena, root, NULL, &info, &err)
                         ? vkml_gpu_info_derive(&info, &arena, &err) && is_sound(&info.limits)
                         : err.status == VKML_ERR_INPUT && err.line;
        if (!sound) {
            abort();
        }
    }
    vkml_arena_release(&arena);
    return 0;
}
