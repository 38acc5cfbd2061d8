/* The file system that Slang is given. */
#include "compiler/slang/library.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static sl_blob *make_blob(const sl_api *api, vkml_bytes bytes)
{
    /* Slang makes no empty blob. */
    return bytes.size_bytes ? api->create_blob(bytes.data, bytes.size_bytes)
                            : api->create_blob("\n", 1);
}

/* In Shift JIS, Big5 and GBK a character's second byte can be a backslash. At the end of a comment
 * it would join the next line to that. */
static void drop_false_splices(char *text)
{
    static const char mark[] = u8"\uFFFD\\";
    for (char *at = text; at && (at = strstr(at, mark));) {
        at += strlen(mark);
        at[-1] = *at == '\n' || *at == '\r' ? ' ' : '\\';
    }
}

/* Slang takes a byte that is not UTF-8 to start a character, and swallows what follows it, even the
 * end of a line. What has zero bytes is no such text: a compiled module, or UTF-16. */
sl_blob *vkml_slang_files_blob(const vkml_slang_files *files, vkml_bytes contents)
{
    if (strlen(contents.data) < contents.size_bytes) {
        return make_blob(files->api, contents);
    }
    vkml_text text = {.arena = files->sources->arena};
    vkml_text_append_utf8(&text, contents.data);
    drop_false_splices(text.data);
    return text.failed ? NULL : make_blob(files->api, (vkml_bytes){text.data, text.length});
}

static sl_result give_path(const vkml_slang_files *files, const char *path, sl_blob **blob)
{
    *blob = path ? make_blob(files->api, (vkml_bytes){path, strlen(path)}) : NULL;
    return *blob ? SL_OK : SL_E_OUT_OF_MEMORY;
}

static bool find(vkml_slang_files *files, const char *path, vkml_source *source)
{
    return vkml_sources_look(files->sources, path, source, &files->error) && source->found;
}

static sl_result load(sl_files *self, const char *path, sl_blob **contents)
{
    vkml_slang_files *files = (vkml_slang_files *)self;
    vkml_source source;
    if (!find(files, path, &source)) {
        return SL_E_NOT_FOUND;
    }
    *contents = vkml_slang_files_blob(files, source.contents);
    return *contents ? SL_OK : SL_E_OUT_OF_MEMORY;
}

/* Slang prefers a compiled module to the source beside it, however stale it is. */
static bool is_hidden_by_source(vkml_slang_files *files, const char *path)
{
    if (!vkml_path_has_extension(path, ".slang-module")) {
        return false;
    }
    const char *source_path = vkml_arena_copy(files->sources->arena, path,
                                              strlen(path) - strlen("-module"), &files->error);
    vkml_source source;
    return source_path && find(files, source_path, &source);
}

static sl_result kind_of(sl_files *self, const char *path, uint32_t *kind)
{
    vkml_slang_files *files = (vkml_slang_files *)self;
    vkml_source source;
    if (is_hidden_by_source(files, path) || !find(files, path, &source)) {
        return SL_E_NOT_FOUND;
    }
    *kind = SL_PATH_FILE;
    return SL_OK;
}

/* Slang itself identifies the main file by its real path, so the others must be too. */
static sl_result identify(sl_files *self, const char *path, sl_blob **identity)
{
    vkml_slang_files *files = (vkml_slang_files *)self;
    return give_path(files, vkml_path_resolve(files->sources->arena, path, &files->error),
                     identity);
}

static sl_result respell(sl_files *self, int32_t spelling, const char *path, sl_blob **result)
{
    return spelling == SL_PATH_CANONICAL ? identify(self, path, result)
                                         : give_path((vkml_slang_files *)self, path, result);
}

static sl_result combine(sl_files *self, uint32_t from_kind, const char *from, const char *path,
                         sl_blob **combined)
{
    vkml_slang_files *files = (vkml_slang_files *)self;
    vkml_arena *arena = files->sources->arena;
    if (from_kind != SL_PATH_FOLDER) {
        return give_path(files, vkml_path_beside(arena, from, path, &files->error), combined);
    }
    if (strcmp(from, files->library) == 0) {
        if (!vkml_starts_with(path, VKML_LIBRARY_PREFIX)) {
            return SL_E_NOT_FOUND;
        }
        path += strlen(VKML_LIBRARY_PREFIX);
    }
    const char *slash = *from && from[strlen(from) - 1] != '/' ? "/" : "";
    return give_path(files, vkml_format(arena, &files->error, "%s%s%s", from, slash, path),
                     combined);
}

static void *cast(sl_files *self, const sl_uuid *interface_id)
{
    return memcmp(interface_id, &sl_files_uuid, sizeof sl_files_uuid) == 0 ? self : NULL;
}

static sl_result query(void *self, const sl_uuid *interface_id, void **object)
{
    *object = cast(self, interface_id);
    return *object ? SL_OK : SL_E_NO_INTERFACE;
}

/* The object outlives every session, so references need no counting. */
static uint32_t count_nothing(void *self)
{
    (void)self;
    return 1;
}

static void forget_nothing(sl_files *self)
{
    (void)self;
}

static sl_result list_nothing(sl_files *self, const char *path, void *callback, void *context)
{
    (void)self, (void)path, (void)callback, (void)context;
    return SL_E_NOT_IMPLEMENTED;
}

/* Tells Slang not to open these paths behind our back. */
static uint8_t no_os_paths(sl_files *self)
{
    (void)self;
    return 0;
}

void vkml_slang_files_init(vkml_slang_files *files, const sl_api *api, vkml_sources *sources,
                           const char *library)
{
    static const sl_files_methods methods = {
        .object = {query, count_nothing, count_nothing},
        .cast = cast,
        .load = load,
        .identify = identify,
        .combine = combine,
        .kind = kind_of,
        .respell = respell,
        .forget = forget_nothing,
        .list = list_nothing,
        .os_paths = no_os_paths,
    };
    *files = (vkml_slang_files){
        .object.methods = &methods, .api = api, .sources = sources, .library = library};
}
