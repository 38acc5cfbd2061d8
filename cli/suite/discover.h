/* Finding the files that may hold tests. */
#ifndef VKML_CLI_SUITE_DISCOVER_H
#define VKML_CLI_SUITE_DISCOVER_H

#include "base/arena.h"

typedef struct {
    vkml_strings files, folders;
    vkml_strings unfit; /* the paths given that are files of another kind */
} vkml_discovery;

/* Whether the name ends in .json or .jsonc. */
bool vkml_path_is_json(const char *path);

/* Lists the JSON and .slang files under the paths: each once, and in an order that is the same on
 * every machine. It follows links, and passes over hidden files and folders, tuning files and
 * schemas. A path that does not exist, or a folder that cannot be read, is an error. */
bool vkml_discover(const vkml_strings *paths, vkml_arena *arena, vkml_discovery *found,
                   vkml_error *err);

#endif
