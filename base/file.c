#include "base/file.h"

#include <string.h>

#include "base/text.h"

/* `text` has a zero byte after its `size_bytes`. */
static char *check_text(char *text, size_t size_bytes, const char *path, vkml_error *err)
{
    if (strlen(text) < size_bytes) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "the file has a zero byte at offset %zu, so it is UTF-16 or not text; "
                       "save it as UTF-8",
                       strlen(text));
        return NULL;
    }
    return vkml_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

char *vkml_file_read_text(vkml_arena *arena, const char *path, vkml_error *err)
{
    vkml_bytes file;
    return vkml_file_read(arena, path, &file, err)
               ? check_text((char *)file.data, file.size_bytes, path, err)
               : NULL;
}

char *vkml_text_of(vkml_arena *arena, vkml_bytes file, vkml_error *err)
{
    if (file.size_bytes > VKML_MAX_TEXT_BYTES) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "the file is too large to be text");
        return NULL;
    }
    char *text = vkml_arena_copy(arena, file.data, file.size_bytes, err);
    return text ? check_text(text, file.size_bytes, NULL, err) : NULL;
}

bool vkml_file_exists(const char *path)
{
    return vkml_file_about(path).kind != VKML_FILE_ABSENT;
}

bool vkml_file_is_same(vkml_file_info a, vkml_file_info b)
{
    return a.device == b.device && a.inode == b.inode;
}

bool vkml_file_is_unchanged(vkml_file_info a, vkml_file_info b)
{
    return vkml_file_is_same(a, b) && a.size_bytes == b.size_bytes && a.changed_ns == b.changed_ns;
}

const char *vkml_path_beside(vkml_arena *arena, const char *file, const char *path, vkml_error *err)
{
    int folder_length = path[0] == '/' ? 0 : (int)(vkml_path_name(file) - file);
    return vkml_format(arena, err, "%.*s%s", folder_length, file, path);
}

const char *vkml_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool vkml_path_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    return length >= strlen(extension) &&
           strcasecmp(path + length - strlen(extension), extension) == 0;
}

bool vkml_path_is_json(const char *path)
{
    return vkml_path_has_extension(path, ".json") || vkml_path_has_extension(path, ".jsonc");
}
