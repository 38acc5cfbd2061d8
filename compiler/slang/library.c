#include "compiler/slang/library.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define OLDEST_RELEASE "2026.5"
#define PARALLEL_RELEASE "2026.12"

/* The library's name since 2025.21, and before. */
static const char *const library_names[] = {"libslang-compiler.so", "libslang.so"};

/* Where an installation keeps it: a wheel's folder, a release, or the folder around a wheel's. */
static const char *const library_folders[] = {"", "/lib", "/lib64", "/slangpy"};

/* The file in `folder` with the highest version after `name`; "" if there is none. */
static const char *find_in(vkml_arena *arena, const char *folder, const char *name, vkml_error *err)
{
    vkml_folder_entries entries = {0};
    vkml_error unreadable;
    if (!vkml_folder_list(arena, folder, &entries, &unreadable)) {
        return "";
    }
    const char *best = "";
    VKML_EACH(const vkml_folder_entry, entry, &entries) {
        if (best && vkml_starts_with(entry->name, name) &&
            !vkml_path_has_extension(entry->name, ".dwarf") &&
            strverscmp(entry->name, vkml_path_name(best)) > 0) {
            best = vkml_format(arena, err, "%s/%s", folder, entry->name);
        }
    }
    return best;
}

const char *vkml_slang_find(vkml_arena *arena, vkml_error *err)
{
    const char *named = getenv("VKML_SLANG_DIR");
    bool is_named = named && *named;
    const char *root = is_named ? named : vkml_path_home(arena, "slang", err);
    if (!root) {
        return NULL;
    }
    for (size_t n = 0; n < VKML_COUNT(library_names); n++) {
        for (size_t f = 0; f < VKML_COUNT(library_folders); f++) {
            const char *folder = vkml_format(arena, err, "%s%s", root, library_folders[f]);
            const char *path = folder ? find_in(arena, folder, library_names[n], err) : NULL;
            if (!path || *path) {
                return path;
            }
        }
    }
    vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "found no %s in '%s' or its lib/; %s",
                   library_names[0], root,
                   is_named ? "VKML_SLANG_DIR must name a Slang of " OLDEST_RELEASE " or later"
                            : "install vkml again, or name a Slang with VKML_SLANG_DIR");
    return NULL;
}

const char *vkml_slang_find_glslang(vkml_arena *arena, vkml_error *err)
{
    static const char name[] = "libslang-glslang";
    const char *slang = vkml_slang_find(arena, err);
    const char *folder = slang ? vkml_path_beside(arena, slang, ".", err) : NULL;
    const char *path = folder ? find_in(arena, folder, name, err) : NULL;
    if (path && !*path) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "GLSL needs %s, and there is none beside '%s'", name, slang);
        return NULL;
    }
    return path;
}

/* Negative if the tag is of an earlier release, positive if of that or a later one, and otherwise
 * zero. */
static int compare_release(const char *tag, const char *release)
{
    tag += *tag == 'v';
    if (!vkml_starts_with(tag, "20")) {
        return 0;
    }
    return strverscmp(tag, release) < 0 ? -1 : 1;
}

/* A build from an untagged tree states no release, and gets the benefit of the doubt. */
static bool check_release(vkml_library *library, const char *path, vkml_error *err)
{
    const char *(*version)(void) =
        (const char *(*)(void))vkml_library_find(library, "spGetBuildTagString");
    if (!version) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "'%s' is not the Slang shader compiler", path);
    }
    if (compare_release(version(), OLDEST_RELEASE) < 0) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "'%s' is Slang %s, and vkml needs " OLDEST_RELEASE " or later", path,
                         version());
    }
    return true;
}

static bool find_functions(vkml_library *library, const char *path, sl_api *api, vkml_error *err)
{
    static const struct {
        const char *symbol;
        size_t offset_bytes;
    } functions[] = {
#define ROW(name, symbol, ...) {#symbol, offsetof(sl_api, name)},
        SL_FUNCTIONS(ROW)
#undef ROW
    };
    for (size_t i = 0; i < VKML_COUNT(functions); i++) {
        void *function = vkml_library_find(library, functions[i].symbol);
        if (!function) {
            return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                             "the Slang in '%s' lacks the function %s", path, functions[i].symbol);
        }
        memcpy((char *)api + functions[i].offset_bytes, &function, sizeof function);
    }
    return true;
}

static bool load_functions(sl_api *api, vkml_error *err)
{
    vkml_arena scratch = {0};
    const char *path = vkml_slang_find(&scratch, err);
    vkml_library *library = path ? vkml_library_open(path, "Slang", err) : NULL;
    bool loaded =
        library && check_release(library, path, err) && find_functions(library, path, api, err);
    vkml_arena_release(&scratch);
    return loaded;
}

static void stop(void *object)
{
    vkml_slang *slang = object;
    vkml_slang_release(slang->global);
    slang->global = NULL;
}

vkml_slang *vkml_slang_load(vkml_slang_slot *slot, vkml_error *err)
{
    vkml_slang loaded = {0};
    if (slot->loaded || !load_functions(&loaded.api, err)) {
        return slot->loaded;
    }
    loaded.generates_in_parallel = compare_release(loaded.api.version(), PARALLEL_RELEASE) > 0;
    vkml_slang *slang = vkml_arena_copy(&slot->arena, &loaded, sizeof loaded, err);
    slot->loaded = slang && vkml_arena_defer(&slot->arena, stop, slang, err) ? slang : NULL;
    return slot->loaded;
}

bool vkml_slang_start(vkml_slang *slang, bool with_glsl, vkml_error *err)
{
    if (with_glsl && !slang->has_glsl) {
        stop(slang);
        slang->has_glsl = true;
    }
    sl_global_desc desc = {.size_bytes = sizeof desc,
                           .language_version = SL_LANGUAGE_2025,
                           .enable_glsl = slang->has_glsl};
    if (!slang->global && slang->api.create_global(&desc, &slang->global) < 0) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "Slang %s failed to start",
                         slang->api.version());
    }
    return true;
}

const char *vkml_slang_version(vkml_slang_slot *slot, vkml_error *err)
{
    const vkml_slang *slang = vkml_slang_load(slot, err);
    return slang ? slang->api.version() : NULL;
}

bool vkml_slang_warm(vkml_slang_slot *slot, vkml_error *err)
{
    vkml_slang *slang = vkml_slang_load(slot, err);
    return slang && vkml_slang_start(slang, false, err);
}

void vkml_slang_release(void *object)
{
    if (object) {
        ((sl_object *)object)->methods->release(object);
    }
}
