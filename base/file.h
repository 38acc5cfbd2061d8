/* Text files and paths, on top of the operating system's calls. Results belong to the arena. */
#ifndef VKML_BASE_FILE_H
#define VKML_BASE_FILE_H

#include "base/os.h"

/* A UTF-8 file as a string, without its byte-order mark. A zero byte in it is an error. */
char *vkml_file_read_text(vkml_arena *arena, const char *path, vkml_error *err);

/* Likewise of a file's bytes, which are copied. The error has no place. */
char *vkml_text_of(vkml_arena *arena, vkml_bytes file, vkml_error *err);

bool vkml_file_exists(const char *path);

/* Whether two looks found one file, and whether they also found it with the same contents. */
bool vkml_file_is_same(vkml_file_info a, vkml_file_info b);
bool vkml_file_is_unchanged(vkml_file_info a, vkml_file_info b);

/* `path` as seen from the folder that holds `file`. */
const char *vkml_path_beside(vkml_arena *arena, const char *file, const char *path,
                             vkml_error *err);

/* What follows the last slash. */
const char *vkml_path_name(const char *path);

/* In any letter case; `extension` includes its dot. */
bool vkml_path_has_extension(const char *path, const char *extension);

/* Whether the name ends in .json or .jsonc. */
bool vkml_path_is_json(const char *path);

#endif
