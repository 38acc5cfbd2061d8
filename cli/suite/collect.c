/* From the command line of `vkml test` to its list of tests. */
#include <string.h>

#include "base/map.h"
#include "cli/common/print.h"
#include "cli/suite/private.h"
#include "cli/suite/suite.h"
#include "runtime/directives/directives.h"

/* A comment is not looked for any further into a line. */
enum {
    MAX_LABEL_BYTES = 4096
};

/* What follows the first folder of a path; NULL if it has none. */
static const char *next_tail(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static bool matches_a_tail(const char *glob, const char *path)
{
    const char *tail = path;
    while (tail && !vkml_glob_matches(glob, tail) && strcmp(glob, tail) != 0) {
        tail = next_tail(tail);
    }
    return tail;
}

static bool passes_filters(const vkml_strings *filters, const char *path, const char *label,
                           const char *name)
{
    VKML_EACH(const char *, glob, filters) {
        if (matches_a_tail(*glob, path) || matches_a_tail(*glob, label) ||
            vkml_glob_matches(*glob, name)) {
            return true;
        }
    }
    return !filters->count;
}

static size_t count_keys(const vkml_json *root, const char *const *keys)
{
    size_t count = 0;
    for (; *keys; keys++) {
        count += vkml_json_get(root, *keys) != NULL;
    }
    return count;
}

/* Whether a file that names nothing to run is a job all the same, with that key misspelt or left
 * out. One telling key is not enough: a glTF scene has "buffers", and a launcher's file "args". */
static bool resembles_job(const vkml_json *root)
{
    static const char *const telling[] = {"buffers", "args", "expect", "gradcheck", NULL};
    static const char *const common[] = {"groups", "threads", "entry", "matrix", "save", NULL};
    size_t telling_count = count_keys(root, telling), misspelt_count = 0;
    VKML_JSON_EACH(member, root->kind == VKML_JSON_OBJECT ? root : NULL) {
        vkml_suggestion suggestion = {.wrong = member->key};
        vkml_suggestion_offer(&suggestion, member->kind == VKML_JSON_ARRAY ? "steps" : "kernel");
        vkml_suggestion_offer(&suggestion, "job");
        misspelt_count += suggestion.nearest != NULL;
        telling_count += suggestion.nearest && member->kind == VKML_JSON_STRING &&
                         vkml_path_has_extension(member->string, ".slang");
    }
    return telling_count && telling_count + misspelt_count + count_keys(root, common) > 1;
}

typedef struct {
    vkml_suite *suite;
    vkml_map parts; /* the resolved paths of the files that jobs include, or have as an example */
} collector;

/* Without the memory for this, a part is only reported as a broken job. */
static void note_part(void *context, const vkml_event *event)
{
    collector *c = context;
    vkml_error ignored;
    const char *path = vkml_path_resolve(c->suite->arena, event->text, &ignored);
    if (path) {
        (void)vkml_map_make(c->suite->arena, &c->parts, path, strlen(path), 1, &ignored);
    }
    vkml_emit(&c->suite->files, VKML_EVENT_FILE_READ, "%s", event->text);
}

/* An example looks like a job that lacks its steps. */
static void drop_parts(const collector *c)
{
    vkml_tests *tests = &c->suite->tests;
    size_t kept_count = 0;
    VKML_EACH(const vkml_test, test, tests) {
        vkml_error ignored;
        const char *path =
            test->status ? vkml_path_resolve(c->suite->arena, test->file->path, &ignored) : NULL;
        if (!path || !vkml_map_get(&c->parts, path, strlen(path))) {
            tests->items[kept_count++] = *test;
        }
    }
    tests->count = kept_count;
}

/* Whether it can only be called, and so is tested through its callers. */
static bool is_function(const vkml_job *job)
{
    bool lacks_buffer = false;
    VKML_EACH(vkml_take *const, take, &job->takes) {
        lacks_buffer |= !(*take)->optional && !(*take)->symbol->buffer;
    }
    return lacks_buffer && !job->expect.count && !job->gradcheck.json;
}

/* These two leave `names` empty for a file that holds no tests. */
static bool list_job(collector *c, const char *path, vkml_arena *scratch, vkml_strings *names,
                     vkml_error *err)
{
    if (vkml_path_is_bundle(path)) {
        const vkml_job *job =
            vkml_job_read(scratch, (vkml_job_source){.path = path, .runs_alone = true}, err);
        return job && vkml_job_list_cases(job, &(vkml_settings){0}, scratch, names, err);
    }
    const vkml_json *root = vkml_json_load(scratch, path, err);
    if (!root || !(vkml_job_recognize(root) || resembles_job(root))) {
        return root;
    }
    vkml_job_source source = {root, .runs_alone = true, .events = {note_part, c}};
    const vkml_job *job = vkml_job_read(scratch, source, err);
    return job &&
           (is_function(job) || vkml_job_list_cases(job, &(vkml_settings){0}, scratch, names, err));
}

static bool list_directives(const vkml_options *options, const char *path, vkml_arena *scratch,
                            vkml_strings *names, vkml_error *err)
{
    const vkml_test_file *file = vkml_test_file_load(scratch, path, err);
    if (!file) {
        return false;
    }
    if (passes_filters(&options->filters, path, path, "")) {
        VKML_EACH(const char *, warning, &file->warnings) {
            vkml_print_styled(stderr, VKML_YELLOW, "%s%s\n", vkml_warning_prefix(*warning),
                              *warning);
        }
    }
    VKML_EACH(const vkml_directive, test, &file->tests) {
        if (!VKML_APPEND(scratch, names, test->name, err)) {
            return false;
        }
    }
    return true;
}

static void pass_over(const char *path, const char *reason)
{
    vkml_print_styled(stderr, VKML_YELLOW, "%s: warning: passed over: %s\n", path, reason);
}

static bool add_tests_of(collector *c, const char *path, vkml_arena *scratch, vkml_error *err)
{
    vkml_suite *suite = c->suite;
    vkml_emit(&suite->files, VKML_EVENT_FILE_READ, "%s", path);
    vkml_suite_file *file =
        vkml_suite_add_file(suite, path, vkml_path_is_json(path) || vkml_path_is_bundle(path), err);
    if (!file) {
        return false;
    }
    vkml_strings names = {0};
    if (file->is_job ? !list_job(c, path, scratch, &names, err)
                     : !list_directives(suite->options, path, scratch, &names, err)) {
        return vkml_suite_add_broken(suite, file, err, err);
    }
    if (!names.count && vkml_strings_contain(&suite->options->operands, path)) {
        pass_over(path, file->is_job ? "it has no 'kernel', 'job' or 'steps', or can only be called"
                                     : "it has no COMPARE_COMPUTE directive for Vulkan");
    }
    for (size_t i = 0; i < names.count; i++) {
        if (!vkml_suite_add_test(suite, file, names.items[i], i, err)) {
            return false;
        }
    }
    return true;
}

static bool is_wanted(const vkml_options *options, const vkml_test *test)
{
    /* A file that cannot be read may well have the case that is asked for. */
    bool named = !options->case_name || test->status != VKML_OK ||
                 strcmp(test->name, options->case_name) == 0;
    return named && passes_filters(&options->filters, test->file->path, test->label, test->name);
}

/* Shards take the tests in turn, which spreads the cases of a slow file over all of them. */
static bool narrow(vkml_suite *suite, vkml_error *err)
{
    const vkml_options *options = suite->options;
    size_t found_count = suite->tests.count, wanted_count = 0, kept_count = 0;
    VKML_EACH(const vkml_test, test, &suite->tests) {
        if (is_wanted(options, test)) {
            const vkml_shard *shard = &options->shard;
            if (!shard->count || wanted_count % shard->count == shard->index - 1) {
                suite->tests.items[kept_count++] = *test;
            } else if (options->update && test->file->is_job &&
                       !VKML_APPEND(suite->arena, &suite->foreign, *test, err)) {
                return false;
            }
            wanted_count++;
        }
    }
    suite->tests.count = kept_count;
    if (!found_count) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "no tests found: a test is a .json job, or a .slang file with a "
                         "COMPARE_COMPUTE directive");
    }
    return wanted_count ||
           vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "no tests found: none of the %zu matches %s", found_count,
                     options->filters.count ? "--filter, whose glob must match a whole name"
                                            : "--case");
}

static bool add_comment(vkml_arena *arena, vkml_map *comments, const char *name, size_t length,
                        const char *comment, vkml_error *err)
{
    while (length && strchr(VKML_BLANKS, name[length - 1])) {
        length--;
    }
    const char **slot = vkml_map_make(arena, comments, name, length, sizeof *slot, err);
    if (slot) {
        *slot = vkml_skip_blanks(comment);
    }
    return slot;
}

/* Maps each "path" or "path [case]" of the file to its comment. Since a path or a case may hold a
 * # too, a line stands for each name that it could mean; only that of a test is ever looked up. */
static bool read_comments(vkml_arena *arena, const char *path, vkml_map *comments, vkml_error *err)
{
    const char *text = vkml_file_read_text(arena, path, err);
    vkml_strings lines = {0};
    bool ok = text && vkml_split_lines(arena, text, &lines, err);
    for (size_t i = 0; ok && i < lines.count; i++) {
        const char *name = vkml_skip_blanks(lines.items[i]);
        vkml_skip_prefix(&name, "./");
        size_t length = strlen(name);
        ok = add_comment(arena, comments, name, length, "", err);
        for (size_t at = 1; ok && at < vkml_min(length, MAX_LABEL_BYTES); at++) {
            if (name[at] == '#' && strchr(VKML_BLANKS, name[at - 1])) {
                ok = add_comment(arena, comments, name, at, name + at + 1, err);
            }
        }
    }
    return ok;
}

static const char *find_comment(const vkml_map *comments, const char *name)
{
    for (const char *tail = name; tail; tail = next_tail(tail)) {
        const char *const *slot = vkml_map_get(comments, tail, strlen(tail));
        if (slot) {
            return *slot;
        }
    }
    return NULL;
}

/* The narrowest name wins: that of a case over its file's, and one with a device over both. */
static bool spread_and_excuse(vkml_suite *suite, const char *path, vkml_error *err)
{
    vkml_map comments = {0};
    if (path) {
        vkml_emit(&suite->files, VKML_EVENT_FILE_READ, "%s", path);
        if (!read_comments(suite->arena, path, &comments, err)) {
            return false;
        }
    }
    VKML_EACH(vkml_test, test, &suite->tests) {
        const char *own = find_comment(&comments, test->label);
        test->expected_failure = own ? own : find_comment(&comments, test->file->path);
    }
    bool ok = vkml_suite_spread(suite, err);
    VKML_EACH(vkml_test, test, &suite->tests) {
        const char *own = ok && test->device ? find_comment(&comments, test->label) : NULL;
        test->expected_failure = own ? own : test->expected_failure;
    }
    return ok;
}

bool vkml_suite_collect(vkml_suite *suite, vkml_error *err)
{
    const vkml_options *options = suite->options;
    collector c = {.suite = suite};
    vkml_discovery found;
    vkml_arena scratch = {0};
    bool ok = vkml_discover(&options->operands, suite->arena, &found, err);
    VKML_EACH(const char *, path, &found.unfit) {
        pass_over(*path, vkml_path_is_json(*path) ? "its name is that of a tuning file or a schema"
                                                  : "its name ends in none of .json .jsonc .slang");
    }
    for (size_t i = 0; ok && i < found.files.count; i++) {
        ok = add_tests_of(&c, found.files.items[i], &scratch, err);
        vkml_arena_clear(&scratch);
    }
    vkml_arena_release(&scratch);
    drop_parts(&c);
    return ok && narrow(suite, err) && spread_and_excuse(suite, options->expected_failures, err);
}
