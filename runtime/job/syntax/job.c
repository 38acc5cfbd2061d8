/* Reads a job from its files: its own, those that it includes, and its example. */
#include <string.h>

#include "runtime/job/syntax/reader.h"
#include "runtime/plan/formula.h"

enum {
    JOB_VERSION = 1
};

#define JOB(member) VKML_FIELD(vkml_job, member)

static const vkml_key job_keys[] = {
    {"$schema", .kinds = VKML_TEXT},
    {"version", .kinds = VKML_ANY},
    {"description", VKML_TEXT | VKML_ARRAY, .item_kinds = VKML_TEXT},
    {"include", .kinds = VKML_TEXT | VKML_OBJECT | VKML_ARRAY},
    {"example", .kinds = VKML_TEXT},
    {"explicit", VKML_ARRAY, .item_kinds = VKML_TEXT},
    {"params", VKML_SECTION, VKML_FLAG | VKML_ARRAY | 1 << VKML_JSON_NULL,
     .read = vkml_declare_param},
    {"let", VKML_SECTION, VKML_FLAG | VKML_ARRAY, .read = vkml_declare_let},
    {"matrix", VKML_SECTION, VKML_ARRAY, vkml_declare_axis, JOB(axes)},
    {"tune", VKML_SECTION, VKML_ARRAY, vkml_declare_tunable, JOB(tunables)},
    {"variants", VKML_SECTION, VKML_OBJECT, vkml_declare_variants, JOB(choosers)},
    {"takes", VKML_SECTION | VKML_ARRAY, .read = vkml_declare_take},
    {"buffers", VKML_SECTION | VKML_INERT, .read = vkml_declare_buffer},
    {"asserts", VKML_SEQUENCE, VKML_OBJECT, vkml_read_assert, JOB(asserts)},
    {"requires", VKML_FLAG | VKML_INERT, 0, vkml_read_number, JOB(requirement)},
    {"compile", VKML_OBJECT, JOB(compile), .keys = vkml_compile_keys},
    {"reference", VKML_SEQUENCE | VKML_INERT, 0, vkml_read_step, JOB(reference)},
    {"expect", VKML_SECTION | VKML_INERT, 0, vkml_read_expectation, JOB(expect)},
    {"gradcheck", VKML_OBJECT | VKML_INERT, 0, vkml_read_gradcheck, JOB(gradcheck)},
    {"save", VKML_SECTION | VKML_INERT, VKML_TEXT | VKML_OBJECT, .read = vkml_read_save},
    {0},
};

/* The version is read first, since a later one explains any unknown key. */
static void check_version(vkml_reader *r, const vkml_json *root)
{
    const vkml_json *version = vkml_json_get(root, "version");
    vkml_must(&r->escape, !version || vkml_json_expect(version, VKML_JSON_NUMBER, r->escape.err));
    if (version && version->number.real != JOB_VERSION) {
        vkml_reject(r, version, "this job has version %s, and this vkml reads version %d",
                    vkml_number_format(version->number).text, JOB_VERSION);
    }
}

static const char *part_path(vkml_reader *r, const vkml_json *name)
{
    const char *path = vkml_bundle_source_path(r->job->bundle, r->names.arena, name->path,
                                               name->string, r->escape.err);
    vkml_must(&r->escape, path);
    return path;
}

const vkml_json *vkml_load_part(vkml_reader *r, const vkml_json *name)
{
    const char *path = part_path(r, name);
    vkml_emit(&r->source.events, VKML_EVENT_FILE_READ, "%s", path);
    const vkml_json *root =
        vkml_bundle_load_job(r->job->bundle, r->names.arena, path, r->escape.err);
    if (!root) {
        vkml_json_locate(name, r->escape.err);
        vkml_throw(&r->escape);
    }
    check_version(r, root);
    return root;
}

/* True only the first time for this name, however the path is spelt. */
static bool reach(vkml_reader *r, const char *path, const char *name)
{
    vkml_arena *arena = r->names.arena;
    path = vkml_bundle_name(r->job->bundle, arena, path, r->escape.err);
    const char *key = path ? vkml_format(arena, r->escape.err, "%s@%s", name, path) : NULL;
    size_t count = r->files.count;
    vkml_must(&r->escape,
              key && vkml_map_make(arena, &r->files, key, strlen(key), 1, r->escape.err));
    return r->files.count > count;
}

static void forbid(vkml_reader *r, const vkml_json *root, const char *what, const char *const *keys)
{
    for (; *keys; keys++) {
        const vkml_json *member = vkml_json_get(root, *keys);
        if (member) {
            vkml_reject(r, member, "%s cannot have '%s'; put it in the job itself", what, *keys);
        }
    }
}

static void read_part(vkml_reader *r, const vkml_json *root, const char *what);

/* Once for each of `names`; or if that is NULL, once as it is. */
static void include_file(vkml_reader *r, const vkml_json *file, const vkml_json *names)
{
    reach(r, file->path, "");
    const char *path = part_path(r, file);
    const vkml_json *root = NULL;
    for (size_t i = 0; i < (names ? names->count : 1); i++) {
        const vkml_json *name = names ? &names->items[i] : NULL;
        if (!reach(r, path, name ? name->string : "")) {
            continue;
        }
        root = root ? root : vkml_load_part(r, file);
        forbid(r, root, "an included file",
               VKML_KEYS("matrix", "reference", "expect", "gradcheck", "save"));
        if (++r->include_depth > VKML_MAX_NESTING) {
            vkml_reject(r, file, "includes nest more than %d deep", VKML_MAX_NESTING);
        }
        read_part(r, name ? vkml_substitute(r, root, name) : root, "an included file");
        r->include_depth--;
    }
}

static void include_item(vkml_reader *r, const vkml_json *item)
{
    static const vkml_key keys[] = {
        {"file", .kinds = VKML_TEXT | VKML_NEEDED},
        {"for", VKML_ARRAY | VKML_NEEDED, .item_kinds = VKML_TEXT},
        {0},
    };
    vkml_must(&r->escape, vkml_check_kind(item, VKML_TEXT | VKML_OBJECT, r->escape.err));
    if (item->kind == VKML_JSON_STRING) {
        include_file(r, item, NULL);
        return;
    }
    vkml_read_object(r, item, VKML_FORMS({keys, r}));
    const vkml_json *names = vkml_json_get(item, "for");
    VKML_JSON_EACH(name, names) {
        if (!vkml_is_name(name->string)) {
            vkml_reject(r, name, "expected a name of letters, digits and '_', not '%s'",
                        name->string);
        }
    }
    include_file(r, vkml_json_get(item, "file"), names);
}

/* A file's declarations come after those that it includes, wherever it has the key. */
static void include(vkml_reader *r, const vkml_json *root)
{
    const vkml_json *value = vkml_json_get(root, "include");
    if (value && value->kind != VKML_JSON_ARRAY) {
        include_item(r, value);
        return;
    }
    VKML_JSON_EACH(item, value) {
        include_item(r, item);
    }
}

static void read_part(vkml_reader *r, const vkml_json *root, const char *what)
{
    forbid(r, root, what,
           VKML_KEYS("kernel", "job", "steps", "requires", "compile", "explicit", "example"));
    include(r, root);
    vkml_read_object(r, root, VKML_FORMS({job_keys, r->job}));
}

static const vkml_json *load_root(vkml_reader *r)
{
    vkml_arena *arena = r->names.arena;
    vkml_error *err = r->escape.err;
    vkml_job *job = r->job;
    const char *path = r->source.path;
    if (path) {
        path = job->bundle ? vkml_format(arena, err, "%s", path)
                           : vkml_source_locate(arena, path, err);
        vkml_must(&r->escape, path);
        if (job->bundle || !vkml_path_is_bundle(path)) {
            return vkml_bundle_load_job(job->bundle, arena, path, err);
        }
        job->bundle = vkml_must_have(&r->escape, vkml_bundle_load(arena, path, err));
    }
    job->presets = job->bundle->params;
    return vkml_bundle_load_job(job->bundle, arena, job->bundle->root, err);
}

static bool has_steps(const vkml_definition *chooser)
{
    VKML_EACH(const vkml_variant_expr, variant, &chooser->variants) {
        if (variant->steps.count) {
            return true;
        }
    }
    return false;
}

/* A job with no work of its own does that of its first variants that have any. Its own file's come
 * before the `included_count` of others, and a single variant is most often only shared steps. */
static void imply_work(vkml_reader *r, size_t included_count)
{
    vkml_job *job = r->job;
    const vkml_definition *first = NULL;
    for (size_t i = 0; i < job->choosers.count; i++) {
        const vkml_definition *it = job->choosers.items[(included_count + i) % job->choosers.count];
        if (has_steps(it) && (!first || (it->is_param && !first->is_param))) {
            first = it;
        }
    }
    if (!first) {
        vkml_reject(r, job->root,
                    "a job needs one of the keys 'kernel', 'job' and 'steps', or variants with "
                    "steps; an example or an included file runs through its job");
    }
    vkml_step step = {VKML_STEP_VARIANT, job->root, first->json, .variant = first->symbol};
    VKML_ADD(r, &job->steps, step);
}

static void read_job(void *context)
{
    vkml_reader *r = context;
    vkml_job *job = r->job = VKML_MAKE(r, vkml_job, 1);
    r->names.symbols = &job->symbols;
    job->bundle = r->source.bundle;
    job->root = r->source.root ? r->source.root : load_root(r);
    vkml_must(&r->escape, job->root);
    check_version(r, job->root);
    include(r, job->root);
    size_t included_count = job->choosers.count;
    vkml_read_with_work(r, job->root, (vkml_form){job_keys, job}, &job->steps);
    vkml_bind_patterns(r);
    if (!job->steps.count && !vkml_json_get(job->root, "steps")) {
        imply_work(r, included_count);
    }
    /* The example comes last, since it may replace the job's own values and buffers. */
    const vkml_json *example = vkml_json_get(job->root, "example");
    if (example && r->source.runs_alone) {
        r->in_example = true;
        r->names.steers = false;
        read_part(r, vkml_load_part(r, example), "an example");
    }
    job->explicit_params = vkml_json_get(job->root, "explicit");
    job->has_spelled_views = r->names.has_spelled_views;
    vkml_check_names(r);
}

vkml_job *vkml_job_read(vkml_arena *arena, vkml_job_source source, vkml_error *err)
{
    vkml_reader r = {{.err = err}, {&r.escape, arena, .steers = true}, .source = source};
    return vkml_try(&r.escape, read_job, &r) ? r.job : NULL;
}

bool vkml_job_recognize(const vkml_json *root)
{
    return !vkml_json_get(root, "when") &&
           (vkml_json_get(root, "kernel") || vkml_json_get(root, "job") ||
            vkml_json_get(root, "steps") ||
            (vkml_json_get(root, "example") &&
             (vkml_json_get(root, "variants") || vkml_json_get(root, "include"))));
}
