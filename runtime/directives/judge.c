/* Finds a test's checks or goldens, and judges it by them. */
#include <string.h>

#include "base/text.h"
#include "runtime/directives/match/match.h"
#include "runtime/directives/private.h"

#define BUFFER_SUFFIX ".expected.txt"
#define CONSOLE_SUFFIX ".expected"

/* The two files that may hold a test's expected text. They are the same for test 0. */
typedef struct {
    const char *own, *shared;
    const char *found; /* the first of them that exists; or NULL */
} golden_paths;

static vkml_loc place_of(const vkml_test_run *run)
{
    return (vkml_loc){.path = run->file->path, .line = run->test->line};
}

static bool find_golden(const vkml_test_run *run, const char *suffix, golden_paths *paths,
                        vkml_error *err)
{
    const char *path = run->file->path;
    uint32_t number = run->test->number;
    paths->shared = vkml_format(run->arena, err, "%s%s", path, suffix);
    paths->own =
        number ? vkml_format(run->arena, err, "%s.%u%s", path, number, suffix) : paths->shared;
    if (!paths->shared || !paths->own) {
        return false;
    }
    vkml_emit(run->events, VKML_EVENT_FILE_READ, "%s", paths->own);
    vkml_emit(run->events, VKML_EVENT_FILE_READ, "%s", paths->shared);
    paths->found = vkml_file_exists(paths->own)      ? paths->own
                   : vkml_file_exists(paths->shared) ? paths->shared
                                                     : NULL;
    return true;
}

static bool load_golden(const vkml_test_run *run, const char *path, vkml_golden *golden,
                        vkml_error *err)
{
    const char *text = vkml_file_read_text(run->arena, path, err);
    return text && vkml_golden_parse(run->arena, text, path, golden, err);
}

static bool run_checks(const vkml_test_run *run, const char *prefix, vkml_listing *listing,
                       vkml_error *err)
{
    vkml_checks checks = {0};
    if (!vkml_checks_parse(run->arena, run->file->text, run->file->path, prefix, &checks, err)) {
        return false;
    }
    if (checks.count == 0) {
        return vkml_fail(err, VKML_ERR_INPUT, place_of(run), "the file has no '%s:' line", prefix);
    }
    return vkml_filecheck(&checks, listing, run->events, err);
}

/* Writes each warning's place from the suite's folder, so that the text is the same from any
 * working folder and in any checkout. */
static bool append_warnings(const vkml_test_run *run, const char *warnings, vkml_text *text,
                            vkml_error *err)
{
    const char *path = run->file->path;
    const char *given =
        vkml_arena_copy(run->arena, path, (size_t)(vkml_path_name(path) - path), err);
    const char *folder = given ? vkml_suite_folder(run->arena, path, err) : NULL;
    vkml_strings lines = {0};
    if (!folder || !vkml_split_lines(run->arena, warnings, &lines, err)) {
        return false;
    }
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *rest = vkml_skip_blanks(line);
        int indent = (int)(rest - line);
        if (vkml_skip_prefix(&rest, "--> ") && vkml_skip_prefix(&rest, given) && *rest != '/') {
            vkml_text_printf(text, "%*s--> %s%s\n", indent, "", folder, rest);
        } else {
            vkml_text_printf(text, "%s\n", line);
        }
    }
    return true;
}

bool vkml_judge_console(const vkml_test_run *run, const char *warnings, vkml_error *err)
{
    vkml_listing console = {.text.arena = run->arena};
    vkml_text_printf(&console.text, "result code = 0\nstandard error = {\n");
    if (*warnings && !append_warnings(run, warnings, &console.text, err)) {
        return false;
    }
    vkml_text_printf(&console.text, "}\nstandard output = {\n}\n");
    if (run->test->console_prefix) {
        return run_checks(run, run->test->console_prefix, &console, err);
    }
    golden_paths paths;
    vkml_golden golden;
    if (!find_golden(run, CONSOLE_SUFFIX, &paths, err)) {
        return false;
    }
    if (paths.found) {
        return load_golden(run, paths.found, &golden, err) &&
               vkml_golden_match_exactly(&golden, &console, err);
    }
    const char *trimmed = vkml_trim(run->arena, warnings, strlen(warnings), err);
    if (trimmed && *trimmed) {
        return vkml_fail(err, VKML_ERR_CHECK, place_of(run),
                         "a warning fails a test; mend it, turn it off with '-xslang -Wno-NUMBER', "
                         "or expect it with filecheck=PREFIX\n%s",
                         trimmed);
    }
    return trimmed != NULL;
}

/* Only the file's first test writes the golden that all share, so that tests whose results differ
 * do not take turns at overwriting it. */
static const char *path_to_update(const vkml_test_run *run, const golden_paths *paths)
{
    VKML_EACH(const vkml_directive, test, &run->file->tests) {
        if (test->number < run->test->number && !test->disabled && !test->buffer_prefix) {
            return paths->own;
        }
    }
    return paths->found ? paths->found : paths->shared;
}

static bool update_golden(const vkml_test_run *run, const golden_paths *paths,
                          vkml_listing *listing, vkml_error *err)
{
    const char *path = path_to_update(run, paths);
    const char *text = vkml_text_finish(&listing->text, err);
    vkml_golden golden;
    if (!text || !vkml_golden_parse(run->arena, text, path, &golden, err)) {
        return false;
    }
    if (vkml_golden_is_empty(&golden)) {
        return vkml_fail(err, VKML_ERR_INPUT, place_of(run),
                         "the test prints no value to expect; mark a ubuffer as 'out'");
    }
    if (!vkml_golden_match_buffers(&golden, listing, err)) {
        vkml_error_append(err, "\na NaN matches nothing, so the file was not written");
        return false;
    }
    if (!vkml_file_write(path, &(vkml_bytes){text, listing->text.length}, 1, err)) {
        return false;
    }
    vkml_emit(run->events, VKML_EVENT_NOTICE, "updated %s", path);
    return true;
}

bool vkml_judge_buffers(const vkml_test_run *run, vkml_listing *listing, bool update,
                        vkml_error *err)
{
    if (run->test->buffer_prefix) {
        return run_checks(run, run->test->buffer_prefix, listing, err);
    }
    golden_paths paths;
    vkml_golden golden = {0};
    if (!find_golden(run, BUFFER_SUFFIX, &paths, err) ||
        (paths.found && !load_golden(run, paths.found, &golden, err))) {
        return false;
    }
    bool held = paths.found && vkml_golden_match_buffers(&golden, listing, err);
    if (update && (!held || golden.lines.count < vkml_listing_line_count(listing))) {
        return update_golden(run, &paths, listing, err);
    }
    if (!paths.found) {
        return vkml_fail(err, VKML_ERR_INPUT, place_of(run),
                         "nothing says what to expect: add filecheck-buffer=CHECK and CHECK lines, "
                         "or have --update write %s",
                         path_to_update(run, &paths));
    }
    if (held && vkml_golden_is_empty(&golden)) {
        vkml_emit(run->events, VKML_EVENT_WARNING,
                  "%s: warning: this file holds no value, so the test checks nothing", paths.found);
    }
    return held;
}
