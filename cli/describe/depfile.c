/* How the files that `vkml compile` writes stand to those that it reads. */
#include <string.h>

#include "cli/describe/describe.h"

/* Fails with the complaint if `path` leads to the file that `at` names. Neither need exist. */
static bool check_apart(vkml_arena *arena, vkml_loc at, const char *path, const char *complaint,
                        vkml_error *err)
{
    const char *first = vkml_path_resolve(arena, at.path, err);
    const char *second = vkml_path_resolve(arena, path, err);
    return first && second &&
           (strcmp(first, second) != 0 || vkml_fail(err, VKML_ERR_INPUT, at, "%s", complaint));
}

/* Any number of outputs may go to a device or a pipe, as to /dev/null. */
bool vkml_check_outputs(vkml_arena *arena, const char *const *paths, size_t count,
                        const vkml_strings *sources, vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        vkml_loc at = {.path = paths[i]};
        vkml_file_kind found = at.path ? vkml_file_about(at.path).kind : VKML_FILE_OTHER;
        if (found != VKML_FILE_ABSENT && found != VKML_FILE_REGULAR) {
            continue;
        }
        VKML_EACH(const char *const, source, sources) {
            ok = ok && check_apart(arena, at, *source, "will not write over a source", err);
        }
        for (size_t j = 0; ok && j < i; j++) {
            ok = !paths[j] || check_apart(arena, at, paths[j], "two outputs name this file", err);
        }
    }
    return ok;
}

/* As both Make and Ninja read it. */
static bool write_make_word(vkml_text *text, const char *path, vkml_error *err)
{
    vkml_loc at = {.path = path};
    const char *special = strpbrk(path, "=;|");
    if (strpbrk(path, "\n\r\t")) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "a depfile cannot name a path with a tab or a line break");
    }
    if (special) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "a depfile cannot name a path with '%c', which Make and Ninja have no "
                         "common way to quote; reach the file by another path, or through a link",
                         *special);
    }
    for (const char *c = path; *c; c++) {
        vkml_text_printf(text, "%s%c", strchr(" #:", *c) ? "\\" : *c == '$' ? "$" : "", *c);
    }
    return true;
}

/* Each source but the first is a target too, so that Make goes on when one is deleted. */
bool vkml_describe_depfile(const char *const *paths, size_t count, const vkml_strings *sources,
                           vkml_text *text, vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (paths[i]) {
            vkml_text_printf(text, "%s", text->length ? " " : "");
            ok = ok && write_make_word(text, paths[i], err);
        }
    }
    vkml_text_printf(text, ":");
    VKML_EACH(const char *const, source, sources) {
        vkml_text_printf(text, " \\\n  ");
        ok = ok && write_make_word(text, *source, err);
    }
    vkml_text_printf(text, "\n");
    for (size_t i = 1; ok && i < sources->count; i++) {
        ok = write_make_word(text, sources->items[i], err);
        vkml_text_printf(text, ":\n");
    }
    return ok;
}
