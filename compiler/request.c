#include "compiler/request.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

const char *vkml_derivative_name(vkml_derivative derivative)
{
    static const char *const names[VKML_DERIVATIVE_COUNT] = {"none", "forward", "backward"};
    return names[derivative];
}

bool vkml_derivative_parse(const char *name, vkml_derivative *derivative, vkml_error *err)
{
    for (vkml_derivative each = 0; each < VKML_DERIVATIVE_COUNT; each++) {
        if (strcmp(name, vkml_derivative_name(each)) == 0) {
            *derivative = each;
            return true;
        }
    }
    return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "a derivative is 'forward', 'backward' or 'none', not '%s'", name);
}

const char *vkml_source_beside(vkml_arena *arena, const char *file, const char *path,
                               vkml_error *err)
{
    if (!vkml_skip_prefix(&path, VKML_LIBRARY_PREFIX)) {
        return vkml_path_beside(arena, file, path, err);
    }
    const char *name = vkml_format(arena, err, "kernels/%s", path);
    return name ? vkml_path_home(arena, name, err) : NULL;
}

const char *vkml_source_locate(vkml_arena *arena, const char *path, vkml_error *err)
{
    return vkml_file_exists(path) ? vkml_format(arena, err, "%s", path)
                                  : vkml_source_beside(arena, "", path, err);
}
