/* Reads a job from its files (its own, those that it includes, its variants and its example), and
 * declares the names in them. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/syntax/reader.h"

enum {
    JOB_VERSION = 1
};

/* The declarations of one file. */
typedef struct {
    const vkml_expr *params, *let, *matrix, *tune;
    const vkml_json *include, *example, *takes, *buffers, *variants;
    vkml_steps asserts;
    bool is_example;
} source;

typedef struct {
    vkml_reader r;
    vkml_job *job;
    VKML_LIST(source) sources; /* each after those that it includes */
    vkml_map paths;            /* of the files that have been included */
} composer;

#define SOURCE(member) offsetof(source, member)
#define JOB(member) offsetof(vkml_job, member)

static bool read_axes(vkml_reader *r, const vkml_json *json, void *field)
{
    VKML_JSON_EACH(axis, json) {
        VKML_JSON_EACH(value, axis) {
            if (!vkml_check_kind(value, VKML_FLAG | VKML_ARRAY, r->err)) {
                return false;
            }
        }
        if (!axis->count) {
            return vkml_json_fail(r->err, axis, "expected at least one value");
        }
    }
    return vkml_read_text(r, json, field);
}

/* What any file of a job may have. */
#define SHARED_KEYS                                                                                \
    {"$schema", .kinds = VKML_TEXT}, {"version", .kinds = VKML_ANY},                               \
        {"description", VKML_TEXT | VKML_ARRAY, .item_kinds = VKML_TEXT},                          \
        {"include", VKML_TEXT | VKML_ARRAY, VKML_TEXT, vkml_read_json, SOURCE(include)},           \
        {"params", VKML_OBJECT, VKML_FLAG | VKML_ARRAY | 1 << VKML_JSON_NULL, vkml_read_text,      \
         SOURCE(params)},                                                                          \
        {"let", VKML_OBJECT, VKML_FLAG | VKML_ARRAY, vkml_read_number, SOURCE(let)},               \
        {"tune", VKML_OBJECT, VKML_ARRAY, read_axes, SOURCE(tune)},                                \
        {"takes", VKML_ARRAY | VKML_OBJECT, 0, vkml_read_json, SOURCE(takes)},                     \
        {"buffers", VKML_OBJECT, 0, vkml_read_json, SOURCE(buffers)},                              \
        {"variants", VKML_OBJECT, VKML_OBJECT, vkml_read_json, SOURCE(variants)},                  \
    {                                                                                              \
        "asserts", VKML_ARRAY, VKML_OBJECT, vkml_read_asserts, SOURCE(asserts)                     \
    }

static const vkml_key included_keys[] = {SHARED_KEYS, {0}};

static const vkml_key source_keys[] = {
    SHARED_KEYS,
    {"matrix", VKML_OBJECT, VKML_ARRAY, read_axes, SOURCE(matrix)},
    {"example", VKML_TEXT, 0, vkml_read_json, SOURCE(example)},
    {0},
};

/* An example has all but the first three. */
static const vkml_key job_keys[] = {
    {"explicit", VKML_ARRAY, VKML_TEXT, vkml_read_json, JOB(explicit_params)},
    {"requires", VKML_FLAG | VKML_INERT, 0, vkml_read_number, JOB(requirement)},
    {"compile", VKML_OBJECT, 0, vkml_read_compile, JOB(compile)},
    {"reference", VKML_ARRAY | VKML_INERT, 0, vkml_read_steps, JOB(reference)},
    {"expect", VKML_OBJECT | VKML_INERT, 0, vkml_read_expectations, JOB(expect)},
    {"gradcheck", VKML_OBJECT | VKML_INERT, 0, vkml_read_gradcheck, JOB(gradcheck)},
    {"save", VKML_OBJECT | VKML_INERT, VKML_TEXT | VKML_OBJECT, vkml_read_saves, 0},
    {0},
};

const vkml_symbol *vkml_job_find(const vkml_job *job, const char *name)
{
    return vkml_map_get(&job->symbols, name, strlen(name));
}

const vkml_definition *vkml_job_find_param(const vkml_job *job, const char *name)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    return symbol && symbol->definition && symbol->definition->is_param ? symbol->definition : NULL;
}

void vkml_job_suggest_param(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    if (symbol && symbol->definition) {
        vkml_error_append(err, "; the job works that value out for itself");
        return;
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        if ((*it)->is_param) {
            vkml_suggestion_offer(&suggestion, (*it)->symbol->name);
        }
    }
    vkml_suggestion_append(&suggestion, err);
}

const vkml_definition *vkml_job_need_param(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_definition *param = vkml_job_find_param(job, name);
    if (!param) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s has no param '%s'", job->root->path,
                       name);
        vkml_job_suggest_param(job, name, err);
    }
    return param;
}

const vkml_symbol *vkml_job_find_buffer(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    if (symbol && (symbol->take || symbol->buffer)) {
        return symbol;
    }
    if (vkml_job_find_param(job, name)) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                       "'%s' is a param of %s, and goes in 'params'", name, job->root->path);
        return NULL;
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        vkml_suggestion_offer(&suggestion, (*slot)->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s has no buffer '%s'", job->root->path,
                   name);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}

/* The version is read first, since a later one explains any unknown key. */
static bool check_version(const vkml_json *root, vkml_error *err)
{
    const vkml_json *version = vkml_json_get(root, "version");
    return !version ||
           (vkml_json_expect(version, VKML_JSON_NUMBER, err) &&
            (version->number.real == JOB_VERSION ||
             vkml_json_fail(err, version, "this job has version %s, and this vkml reads version %d",
                            vkml_number_format(version->number).text, JOB_VERSION)));
}

const vkml_json *vkml_read_part(vkml_reader *r, const vkml_json *name)
{
    const char *path =
        vkml_bundle_source_path(r->bundle, r->arena, name->path, name->string, r->err);
    if (!path) {
        return NULL;
    }
    vkml_emit(r->events, VKML_EVENT_FILE_READ, "%s", path);
    const vkml_json *root = vkml_bundle_load_job(r->bundle, r->arena, path, r->err);
    if (!root) {
        vkml_json_locate(name, r->err);
    }
    return root && check_version(root, r->err) ? root : NULL;
}

static bool add_source(composer *c, source it);

static bool include(composer *c, const vkml_json *name, bool is_example)
{
    vkml_reader *r = &c->r;
    VKML_JSON_EACH(item, name) {
        if (!include(c, item, is_example)) {
            return false;
        }
    }
    if (!name || name->kind != VKML_JSON_STRING) {
        return true;
    }
    const char *path =
        vkml_bundle_source_path(r->bundle, r->arena, name->path, name->string, r->err);
    path = path ? vkml_bundle_name(r->bundle, r->arena, path, r->err) : NULL;
    bool *seen =
        path ? vkml_map_make(r->arena, &c->paths, path, strlen(path), sizeof *seen, r->err) : NULL;
    if (!seen || *seen) {
        return seen != NULL;
    }
    *seen = true;
    source it = {.is_example = is_example};
    const vkml_json *root = vkml_read_part(r, name);
    return root && vkml_read_object(r, root, VKML_FORMS({included_keys, &it})) && add_source(c, it);
}

static bool add_source(composer *c, source it)
{
    return include(c, it.include, it.is_example) &&
           VKML_APPEND(c->r.arena, &c->sources, it, c->r.err);
}

static bool add_example(composer *c, const vkml_json *name)
{
    source it = {.is_example = true};
    c->r.names.steers = false;
    const vkml_json *root = vkml_read_part(&c->r, name);
    return root &&
           vkml_read_object(&c->r, root, VKML_FORMS({source_keys, &it}, {job_keys + 3, c->job})) &&
           (!it.example || vkml_json_fail(c->r.err, it.example, "an example has no example")) &&
           add_source(c, it);
}

bool vkml_refuse_clash(const vkml_json *json, const char *name, const vkml_json *other,
                       vkml_error *err)
{
    (void)vkml_json_fail(err, json, "'%s' is in '%s' too", name,
                         other->parent->key ? other->parent->key : "takes");
    if (strcmp(json->path, other->path) != 0) {
        vkml_error_append(err, ", at %s:%u", other->path, other->line);
    }
    return false;
}

vkml_definition *vkml_define(vkml_reader *r, vkml_job *job, const char *name, const vkml_json *at)
{
    vkml_symbol *symbol =
        vkml_check_name(name, at, r->err) ? vkml_intern(&r->names, name, r->err) : NULL;
    if (symbol && !symbol->definition) {
        vkml_definition made = {symbol, job->definitions.count, at,
                                .for_example = !r->names.steers};
        symbol->definition = vkml_arena_copy(r->arena, &made, sizeof made, r->err);
        if (!symbol->definition ||
            !VKML_APPEND(r->arena, &job->definitions, symbol->definition, r->err)) {
            return NULL;
        }
    }
    return symbol ? symbol->definition : NULL;
}

typedef enum {
    MATRIX,
    PARAMS,
    TUNE,
    LET
} section;

/* A name may be in both `matrix` and `params`, and an example may give any param a value. */
static bool may_redefine(const vkml_definition *it, section where, bool by_example)
{
    if (where == LET || where == TUNE || it->tune || !(it->is_param || it->take)) {
        return false;
    }
    return (by_example && !it->for_example) ||
           (where == MATRIX ? !it->matrix : it->matrix && !it->value);
}

static bool define_member(composer *c, const vkml_expr *member, section where, bool by_example)
{
    vkml_job *job = c->job;
    const vkml_json *json = member->json;
    vkml_definition *it = vkml_define(&c->r, job, json->key, json);
    if (!it || (it->json != json && !may_redefine(it, where, by_example))) {
        return it && vkml_refuse_clash(json, json->key, it->json, c->r.err);
    }
    it->is_param = where != LET;
    if (where == MATRIX) {
        bool listed = it->matrix != NULL;
        it->matrix = member;
        return listed || VKML_APPEND(c->r.arena, &job->axes, it, c->r.err);
    }
    if (where == TUNE) {
        it->tune = member;
        return VKML_APPEND(c->r.arena, &job->tunables, it, c->r.err);
    }
    it->value = json->kind == VKML_JSON_NULL ? NULL : member;
    return true;
}

static bool declare_values(composer *c, const source *it)
{
    const vkml_expr *sections[] = {
        [MATRIX] = it->matrix, [PARAMS] = it->params, [TUNE] = it->tune, [LET] = it->let};
    for (section where = MATRIX; where <= LET; where++) {
        for (size_t i = 0; sections[where] && i < sections[where]->operands.count; i++) {
            if (!define_member(c, &sections[where]->operands.items[i], where, it->is_example)) {
                return false;
            }
        }
    }
    VKML_EACH(const vkml_step, step, &it->asserts) {
        if (!VKML_APPEND(c->r.arena, &c->job->asserts, *step, c->r.err)) {
            return false;
        }
    }
    return true;
}

vkml_symbol *vkml_declare_buffer(vkml_reader *r, vkml_job *job, const char *name,
                                 const vkml_json *at)
{
    if (!*name || strpbrk(name, "[]$")) {
        (void)vkml_json_fail(r->err, at,
                             "a buffer's name cannot be empty, or hold '[', ']' or '$'");
        return NULL;
    }
    vkml_symbol *symbol = vkml_intern(&r->names, name, r->err);
    if (!symbol || symbol->buffer || symbol->take) {
        return symbol;
    }
    symbol->slot = job->slots.count;
    return VKML_APPEND(r->arena, &job->slots, symbol, r->err) ? symbol : NULL;
}

/* An example's buffer replaces the job's own of that name. */
static bool declare_buffers(composer *c, const source *it)
{
    c->r.names.steers = false;
    VKML_JSON_EACH(member, it->buffers) {
        vkml_symbol *symbol = vkml_declare_buffer(&c->r, c->job, member->key, member);
        if (symbol && symbol->buffer && !it->is_example) {
            return vkml_refuse_clash(member, member->key, symbol->buffer->json, c->r.err);
        }
        if (!symbol || !vkml_read_buffer(&c->r, member, &symbol->buffer)) {
            return false;
        }
    }
    return true;
}

static bool declare_variants(composer *c, const source *it)
{
    return vkml_read_variants(&c->r, c->job, it->variants);
}

static bool declare_takes(composer *c, const source *it)
{
    return vkml_read_takes(&c->r, c->job, it->takes);
}

/* The job's own names come first, so that those of its example may replace them. */
static bool declare_names(composer *c, bool of_example)
{
    static bool (*const rounds[])(composer *, const source *) = {declare_values, declare_variants,
                                                                 declare_takes, declare_buffers};
    for (size_t round = 0; round < VKML_COUNT(rounds); round++) {
        VKML_EACH(const source, it, &c->sources) {
            c->r.names.steers = !of_example;
            if (it->is_example == of_example && !rounds[round](c, it)) {
                return false;
            }
        }
    }
    c->r.names.steers = !of_example;
    return of_example || vkml_bind_patterns(&c->r, c->job);
}

static bool check_steps(const vkml_steps *steps, vkml_error *err)
{
    VKML_EACH(const vkml_step, step, steps) {
        const vkml_symbol *counter = step->kind == VKML_STEP_LOOP ? step->loop.counter : NULL;
        if (counter && (counter->definition || counter->buffer || counter->take)) {
            return vkml_json_fail(err, vkml_json_get(step->json, "as"), "'%s' already names a %s",
                                  counter->name, counter->definition ? "param" : "buffer");
        }
        if (step->kind == VKML_STEP_LOOP && !check_steps(&step->loop.body, err)) {
            return false;
        }
        if (step->kind == VKML_STEP_VARIANT &&
            !(step->variant->definition && step->variant->definition->variants.count)) {
            return vkml_json_fail(err, step->subject, "'%s' is not in 'variants'",
                                  step->variant->name);
        }
    }
    return true;
}

static bool check_names(const vkml_job *job, vkml_error *err)
{
    VKML_JSON_EACH(name, job->explicit_params) {
        if (!vkml_job_need_param(job, name->string, err)) {
            vkml_json_locate(name, err);
            return false;
        }
    }
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        const vkml_symbol *it = *slot;
        if (it->definition) {
            return vkml_json_fail(err, it->buffer ? it->buffer->json : it->take->json,
                                  "'%s' names both a buffer and a param", it->name);
        }
    }
    VKML_EACH(vkml_definition *const, each, &job->definitions) {
        const vkml_definition *it = *each;
        if (!it->value && !it->matrix && !it->tune && !it->take && !it->chooser &&
            !it->variants.count) {
            return vkml_json_fail(err, it->json,
                                  "expected a value, not null, since no shape in 'takes' binds it");
        }
        VKML_EACH(const vkml_variant_expr, variant, &it->variants) {
            if (!check_steps(&variant->steps, err)) {
                return false;
            }
        }
    }
    return check_steps(&job->steps, err) && check_steps(&job->reference, err);
}

/* A job with no work of its own does that of its first variants. */
static bool check_work(composer *c)
{
    vkml_job *job = c->job;
    if (job->steps.count || vkml_json_get(job->root, "steps")) {
        return true;
    }
    if (!job->choosers.count) {
        return vkml_json_fail(c->r.err, job->root,
                              "a job needs one of the keys 'kernel', 'job' and 'steps'");
    }
    const vkml_definition *first = job->choosers.items[0];
    vkml_step step = {VKML_STEP_VARIANT, job->root, first->json, .variant = first->symbol};
    return VKML_APPEND(c->r.arena, &job->steps, step, c->r.err);
}

bool vkml_job_recognize(const vkml_json *root)
{
    return !vkml_json_get(root, "when") &&
           (vkml_json_get(root, "kernel") || vkml_json_get(root, "job") ||
            vkml_json_get(root, "steps") ||
            (vkml_json_get(root, "example") &&
             (vkml_json_get(root, "variants") || vkml_json_get(root, "include"))));
}

static vkml_job *read_job(vkml_arena *arena, vkml_bundle *bundle, const vkml_json *root,
                          vkml_job_role role, const vkml_events *events, vkml_error *err)
{
    vkml_job *job = VKML_NEW(arena, vkml_job, 1, err);
    if (!job) {
        return NULL;
    }
    job->root = root;
    job->bundle = bundle;
    composer c = {{arena, {arena, &job->symbols, .steers = true}, err, events, bundle}, .job = job};
    source own = {0};
    bool read = check_version(root, err) &&
                vkml_read_with_work(&c.r, root, (vkml_form){source_keys, &own},
                                    (vkml_form){job_keys, job}, &job->steps) &&
                add_source(&c, own) && declare_names(&c, false) && check_work(&c) &&
                (role == VKML_JOB_CALLED || !own.example ||
                 (add_example(&c, own.example) && declare_names(&c, true))) &&
                check_names(job, err);
    job->has_spelled_views = c.r.names.has_spelled_views;
    return read ? job : NULL;
}

vkml_job *vkml_job_read(vkml_arena *arena, const vkml_json *root, vkml_job_role role,
                        const vkml_events *events, vkml_error *err)
{
    return read_job(arena, NULL, root, role, events, err);
}

vkml_job *vkml_job_read_bundle(vkml_arena *arena, vkml_bundle *bundle, vkml_job_role role,
                               const vkml_events *events, vkml_error *err)
{
    const vkml_json *root = vkml_bundle_load_job(bundle, arena, bundle->root, err);
    vkml_job *job = root ? read_job(arena, bundle, root, role, events, err) : NULL;
    if (job) {
        job->presets = bundle->params;
    }
    return job;
}

vkml_job *vkml_job_read_file(vkml_arena *arena, const char *path, vkml_job_role role,
                             const vkml_events *events, vkml_error *err)
{
    path = vkml_source_locate(arena, path, err);
    if (path && vkml_path_is_bundle(path)) {
        vkml_bundle *bundle = vkml_bundle_load(arena, path, err);
        return bundle ? vkml_job_read_bundle(arena, bundle, role, events, err) : NULL;
    }
    const vkml_json *root = path ? vkml_json_load(arena, path, err) : NULL;
    return root ? vkml_job_read(arena, root, role, events, err) : NULL;
}

vkml_job *vkml_job_read_callee(vkml_arena *arena, const vkml_job *caller, const char *path,
                               const vkml_events *events, vkml_error *err)
{
    if (!caller->bundle) {
        return vkml_job_read_file(arena, path, VKML_JOB_CALLED, events, err);
    }
    path = vkml_format(arena, err, "%s", path);
    const vkml_json *root = path ? vkml_bundle_load_job(caller->bundle, arena, path, err) : NULL;
    return root ? read_job(arena, caller->bundle, root, VKML_JOB_CALLED, events, err) : NULL;
}
