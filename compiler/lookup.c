/* Two things that only compiling can tell are kept out of an entry's key. One is the imports: the
 * entry lists them, and they are checked on each hit. The other is the settings that name
 * specialization constants: a second, small entry under the family's key lists those names. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/version.h"
#include "compiler/codec.h"
#include "compiler/state.h"

static bool recall(vkml_lookup *lookup, vkml_digest key, vkml_bytes entry, vkml_error *err)
{
    vkml_bytes *known = vkml_map_make(lookup->sources.arena, &lookup->entries, &key, sizeof key,
                                      sizeof *known, err);
    if (known) {
        *known = entry;
    }
    return known != NULL;
}

static bool get(vkml_lookup *lookup, vkml_digest key, vkml_bytes *entry)
{
    const vkml_cache *cache = &lookup->compiler->cache;
    const vkml_bytes *known = vkml_map_get(&lookup->entries, &key, sizeof key);
    vkml_error ignored;
    *entry = known ? *known : *entry;
    return known || (cache->folder && vkml_cache_get(cache, key, lookup->sources.arena, entry) &&
                     recall(lookup, key, *entry, &ignored));
}

static bool put(vkml_lookup *lookup, vkml_digest key, vkml_bytes entry, vkml_error *err)
{
    const vkml_compiler *compiler = lookup->compiler;
    vkml_error problem;
    if (compiler->cache.folder && !vkml_cache_put(&compiler->cache, key, entry, &problem)) {
        char formatted[VKML_ERROR_TEXT_BYTES];
        vkml_emit(compiler->events, VKML_EVENT_DETAIL, "not cached: %s",
                  vkml_error_format(&problem, formatted));
    }
    entry.data = vkml_arena_copy(lookup->sources.arena, entry.data, entry.size_bytes, err);
    return entry.data && recall(lookup, key, entry, err);
}

/* ---- Lists of names, as lines */

static const char *get_names(vkml_lookup *lookup, vkml_digest family)
{
    vkml_bytes entry = {0};
    return get(lookup, family, &entry) ? entry.data : "";
}

static bool has_name(const char *lines, const char *name)
{
    size_t length = strlen(name);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        if ((size_t)(end - lines) == length && memcmp(lines, name, length) == 0) {
            return true;
        }
    }
    return false;
}

/* Those that name a specialization constant and nothing else. */
static const char *list_names(vkml_lookup *lookup, const vkml_draft *draft, vkml_error *err)
{
    vkml_text lines = {.arena = &lookup->scratch};
    VKML_EACH(const vkml_constant, constant, &draft->kernel.constants) {
        if (vkml_draft_leaves_open(draft, constant->name)) {
            vkml_text_append(&lines, constant->name, strlen(constant->name));
            vkml_text_append(&lines, "\n", 1);
        }
    }
    return vkml_text_finish(&lines, err);
}

/* ---- Keys */

/* By its size and date: its contents are too large to read on every run. */
static void identify_file(vkml_text *text, const char *path)
{
    vkml_file_info file = vkml_file_about(path);
    vkml_text_printf(text, "%" PRIu64 " %" PRIu64 "\n", file.size_bytes, file.modified_ns);
}

/* Tells apart the builds of vkml and of the libraries that it would load, and loads none. */
static bool identify_toolchain(vkml_digest *identity, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_text text = {.arena = &scratch};
    vkml_error missing; /* which only a request for Slang is to hear of */
    const char *slang = vkml_slang_find(&scratch, &missing);
    const char *tools = vkml_path_home(&scratch, VKML_SPIRV_TOOLS_IN_HOME, err);
    if (slang) {
        vkml_text_printf(&text, "%s\n", vkml_path_name(slang));
        identify_file(&text, slang);
    }
    if (tools) { /* its path stands for the home, where the kernel library is too */
        vkml_text_printf(&text, "%s\n", tools);
        identify_file(&text, tools);
    }
    vkml_text_printf(&text, "%s\n", vkml_build_hash);
    bool is_known = tools && vkml_text_finish(&text, err);
    if (is_known) {
        *identity = vkml_digest_of(text.data, text.length);
    }
    vkml_arena_release(&scratch);
    return is_known;
}

static const vkml_digest *real_path_of(vkml_lookup *lookup, const char *path, vkml_error *err)
{
    vkml_digest *digest = vkml_map_make(lookup->sources.arena, &lookup->real_paths, path,
                                        strlen(path), sizeof *digest, err);
    char real[PATH_MAX];
    if (digest && vkml_digest_equal(*digest, (vkml_digest){0}) && realpath(path, real)) {
        *digest = vkml_digest_of(real, strlen(real));
    }
    return digest;
}

static bool digest_request(vkml_lookup *lookup, const vkml_digest *digests, size_t count,
                           const vkml_request *request, vkml_digest *key, vkml_error *err)
{
    vkml_text bytes = {.arena = &lookup->scratch};
    vkml_text_append(&bytes, digests, count * sizeof *digests);
    vkml_request_encode(request, &bytes);
    *key = vkml_digest_of(bytes.data, bytes.length);
    return vkml_text_finish(&bytes, err) != NULL;
}

/* The file's own text is in it, so that going back to an earlier state of that is a hit. */
static bool make_family_key(vkml_lookup *lookup, const vkml_request *request, vkml_digest *key,
                            vkml_error *err)
{
    vkml_digest *identity = &lookup->compiler->identity;
    vkml_source source = {0};
    const vkml_digest *place = real_path_of(lookup, request->path, err);
    if (!place ||
        (!request->text && !vkml_sources_read(&lookup->sources, request->path, &source, err)) ||
        (vkml_digest_equal(*identity, (vkml_digest){0}) && !identify_toolchain(identity, err))) {
        return false;
    }
    vkml_digest digests[] = {*identity, *place, source.digest};
    vkml_request common = *request;
    common.specialize.count = 0;
    return digest_request(lookup, digests, VKML_COUNT(digests), &common, key, err);
}

static bool make_kernel_key(vkml_lookup *lookup, const vkml_request *request, vkml_keys *keys,
                            vkml_error *err)
{
    vkml_request rest = {0};
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (!has_name(keys->constants, setting->name) &&
            !VKML_APPEND(&lookup->scratch, &rest.specialize, *setting, err)) {
            return false;
        }
    }
    return digest_request(lookup, &keys->family, 1, &rest, &keys->kernel, err);
}

bool vkml_lookup_keys(vkml_lookup *lookup, const vkml_request *request, vkml_keys *keys,
                      vkml_error *err)
{
    if (!make_family_key(lookup, request, &keys->family, err)) {
        return false;
    }
    keys->constants = request->specialize.count ? get_names(lookup, keys->family) : "";
    return make_kernel_key(lookup, request, keys, err);
}

/* ---- Entries */

static const vkml_kernel *deliver(vkml_lookup *lookup, const vkml_request *request,
                                  const vkml_result *result, vkml_error *err)
{
    vkml_draft *draft = result->draft;
    if (!draft) {
        *err = *result->error;
        return NULL;
    }
    return lookup->gives_drafts || !draft->kernel.constants.count ||
                   vkml_draft_finish(lookup->arena, draft, &request->specialize, err)
               ? &draft->kernel
               : NULL;
}

/* The list of names that made its key may be from before an import was edited. */
static bool is_current(vkml_lookup *lookup, const vkml_request *request, const char *constants,
                       const vkml_result *result)
{
    vkml_error ignored;
    const char *own = result->draft ? list_names(lookup, result->draft, &ignored) : "";
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (has_name(constants, setting->name) && !(own && has_name(own, setting->name))) {
            return false;
        }
    }
    return vkml_sources_match(&lookup->sources, &result->sources);
}

bool vkml_lookup_find(vkml_lookup *lookup, const vkml_request *request, vkml_keys *keys,
                      const vkml_kernel **kernel, vkml_error *err)
{
    *kernel = NULL;
    vkml_arena_clear(&lookup->scratch);
    if (!vkml_lookup_keys(lookup, request, keys, err)) {
        return false;
    }
    vkml_bytes entry = {0};
    vkml_result result;
    vkml_error damage;
    if (!get(lookup, keys->kernel, &entry) ||
        !vkml_result_decode(lookup->arena, entry, &result, &damage) ||
        !is_current(lookup, request, keys->constants, &result)) {
        return true;
    }
    vkml_emit(lookup->compiler->events, VKML_EVENT_DETAIL, "cache hit: %s%s%s", request->path,
              request->entry ? " " : "", request->entry ? request->entry : "");
    *kernel = deliver(lookup, request, &result, err);
    return *kernel != NULL;
}

/* A fresh result comes through its bytes too, which gives it no way to differ from a cached one. */
const vkml_kernel *vkml_lookup_add(vkml_lookup *lookup, const vkml_request *request,
                                   vkml_bytes entry, vkml_error *err)
{
    vkml_result result;
    vkml_keys keys;
    if (!vkml_result_decode(lookup->arena, entry, &result, err)) {
        return NULL;
    }
    const char *constants = result.draft ? list_names(lookup, result.draft, err) : "";
    keys.constants = constants;
    bool is_kept = constants && make_family_key(lookup, request, &keys.family, err) &&
                   make_kernel_key(lookup, request, &keys, err) &&
                   put(lookup, keys.kernel, entry, err) &&
                   (strcmp(constants, get_names(lookup, keys.family)) == 0 ||
                    put(lookup, keys.family, (vkml_bytes){constants, strlen(constants)}, err));
    return is_kept ? deliver(lookup, request, &result, err) : NULL;
}
