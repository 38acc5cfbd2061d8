#include "runtime/job/form.h"

#include <string.h>

enum {
    JOB_VERSION = 1
};

/* The kinds of value that a key takes, as a set. */
enum {
    FLAG = 1 << VKML_JSON_BOOL | 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    NUMBER = 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    TEXT = 1 << VKML_JSON_STRING,
    LIST = 1 << VKML_JSON_ARRAY,
    OBJECT = 1 << VKML_JSON_OBJECT,
    ANY = FLAG | LIST | OBJECT,
};

typedef bool check_fn(const vkml_json *value, vkml_error *err);

/* A table of these ends with a row of zeros. */
typedef struct {
    const char *key;
    unsigned kinds;
    check_fn *check;      /* of the value; or NULL */
    check_fn *check_each; /* of its items or members; or NULL */
} key_rule;

static bool check_kind(const vkml_json *value, unsigned kinds, vkml_error *err)
{
    if (kinds & 1U << value->kind) {
        return true;
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "expected ");
    const char *separator = "";
    for (vkml_json_kind kind = VKML_JSON_BOOL; kind <= VKML_JSON_OBJECT; kind++) {
        if (kinds & 1U << kind) {
            vkml_error_append(err, "%s%s", separator, vkml_json_kind_name(kind));
            separator = " or ";
        }
    }
    vkml_error_append(err, ", not %s", vkml_json_kind_name(value->kind));
    vkml_json_locate(value, err);
    return false;
}

static bool check_member(const vkml_json *member, const key_rule *rule, vkml_error *err)
{
    if (!check_kind(member, rule->kinds, err) || (rule->check && !rule->check(member, err))) {
        return false;
    }
    VKML_JSON_EACH(item, member) {
        if (rule->check_each && !rule->check_each(item, err)) {
            return false;
        }
    }
    return true;
}

static const key_rule *find_rule(const key_rule *rules, const char *key)
{
    for (const key_rule *rule = rules; rule && rule->key; rule++) {
        if (strcmp(rule->key, key) == 0) {
            return rule;
        }
    }
    return NULL;
}

static void offer_keys(const key_rule *rules, vkml_suggestion *suggestion)
{
    for (const key_rule *rule = rules; rule && rule->key; rule++) {
        vkml_suggestion_offer(suggestion, rule->key);
    }
}

/* Holds each member against `rules`, or else against `more`, which may be NULL. */
static bool check_members(const vkml_json *object, const key_rule *rules, const key_rule *more,
                          vkml_error *err)
{
    if (!check_kind(object, OBJECT, err)) {
        return false;
    }
    VKML_JSON_EACH(member, object) {
        const key_rule *rule = find_rule(rules, member->key);
        rule = rule ? rule : find_rule(more, member->key);
        if (!rule) {
            vkml_suggestion suggestion = {.wrong = member->key};
            offer_keys(rules, &suggestion);
            offer_keys(more, &suggestion);
            (void)vkml_json_fail(err, member, "unknown key '%s'", member->key);
            vkml_suggestion_append(&suggestion, err);
            return false;
        }
        if (!check_member(member, rule, err)) {
            return false;
        }
    }
    return true;
}

/* The only one of `keys`, which end with NULL, that the object has; NULL if it has none. */
static bool one_of(const vkml_json *object, const char *const *keys, const vkml_json **found,
                   vkml_error *err)
{
    *found = NULL;
    for (; *keys; keys++) {
        const vkml_json *member = vkml_json_get(object, *keys);
        if (member && *found) {
            return vkml_json_fail(err, member, "'%s' and '%s' exclude each other", (*found)->key,
                                  member->key);
        }
        *found = member ? member : *found;
    }
    return true;
}

static bool need_one_of(const vkml_json *object, const char *const *keys, vkml_error *err)
{
    const vkml_json *found = NULL;
    if (!one_of(object, keys, &found, err)) {
        return false;
    }
    if (!found) {
        (void)vkml_json_fail(err, object, "missing key '%s'", keys[0]);
        while (*++keys) {
            vkml_error_append(err, " or '%s'", *keys);
        }
    }
    return found != NULL;
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fails if the object has `key` but not `partner`. */
static bool check_partner(const vkml_json *object, const char *key, const char *partner,
                          vkml_error *err)
{
    const vkml_json *member = vkml_json_get(object, key);
    return !member || vkml_json_get(object, partner) ||
           vkml_json_fail(err, member, "'%s' needs '%s' beside it", key, partner);
}

static bool check_text(const vkml_json *value, vkml_error *err)
{
    return check_kind(value, TEXT, err);
}

static bool check_scalar(const vkml_json *value, vkml_error *err)
{
    return check_kind(value, FLAG, err);
}

static bool check_pair(const vkml_json *value, vkml_error *err)
{
    return value->count == 2 ||
           vkml_json_fail(err, value, "expected two numbers, not %zu", value->count);
}

static bool check_axis(const vkml_json *values, vkml_error *err)
{
    static const key_rule rule = {"", LIST, .check_each = check_scalar};
    return check_member(values, &rule, err) &&
           (values->count || vkml_json_fail(err, values, "expected at least one value"));
}

static bool check_random(const vkml_json *random, vkml_error *err)
{
    static const key_rule rules[] = {
        {"uniform", LIST, .check = check_pair},
        {"normal", LIST, .check = check_pair},
        {"seed", .kinds = NUMBER},
        {0},
    };
    return check_members(random, rules, NULL, err) &&
           need_one_of(random, KEYS("uniform", "normal"), err);
}

/* What a buffer and an expectation both take. */
static const key_rule value_rules[] = {
    {"data", .kinds = ANY},    {"fill", .kinds = ANY},   {"file", .kinds = TEXT},
    {"tensor", .kinds = TEXT}, {"dtype", .kinds = TEXT}, {0},
};

static const key_rule buffer_rules[] = {
    {"shape", .kinds = NUMBER | LIST},
    {"layers", .kinds = TEXT | LIST},
    {"range", LIST, .check = check_pair},
    {"random", OBJECT, .check = check_random},
    {"reinterpret", .kinds = FLAG},
    {"format", .kinds = TEXT},
    {"mips", .kinds = NUMBER},
    {0},
};

/* For a buffer or an expectation that is no object. A bare name or number is a likely slip. */
static bool check_short_form(const vkml_json *value, const char *name_key, const char *number_key,
                             vkml_error *err)
{
    if (check_kind(value, LIST | OBJECT, err)) {
        return true;
    }
    if (value->kind == VKML_JSON_STRING) {
        vkml_error_append(err, "; did you mean {\"%s\": \"%s\"}?",
                          strchr(value->string, '.') ? "file" : name_key, value->string);
    } else if (value->kind == VKML_JSON_NUMBER) {
        vkml_error_append(err, "; did you mean {\"%s\": %s}?", number_key,
                          vkml_number_format(value->number).text);
    }
    return false;
}

bool vkml_form_check_buffer(const vkml_json *buffer, vkml_error *err)
{
    const vkml_json *source = NULL, *shape = NULL;
    if (buffer->kind != VKML_JSON_OBJECT) {
        return check_short_form(buffer, "shape", "shape", err);
    }
    if (!check_members(buffer, buffer_rules, value_rules, err) ||
        !one_of(buffer, KEYS("data", "fill", "range", "random", "file"), &source, err) ||
        !one_of(buffer, KEYS("shape", "layers"), &shape, err) ||
        !check_partner(buffer, "tensor", "file", err)) {
        return false;
    }
    return shape || vkml_json_get(buffer, "data") || vkml_json_get(buffer, "file") ||
           need_one_of(buffer, KEYS("shape"), err);
}

bool vkml_form_resembles_buffer(const vkml_json *value)
{
    return value->kind == VKML_JSON_ARRAY || vkml_json_get(value, "shape") ||
           vkml_json_get(value, "layers") || vkml_json_get(value, "data") ||
           vkml_json_get(value, "file");
}

static bool check_expectation(const vkml_json *expectation, vkml_error *err)
{
    static const key_rule rules[] = {
        {"buffer", .kinds = TEXT},
        {"min", .kinds = NUMBER},
        {"max", .kinds = NUMBER},
        {"atol", .kinds = NUMBER},
        {"rtol", .kinds = NUMBER},
        {"ulp", .kinds = NUMBER},
        {0},
    };
    if (expectation->kind != VKML_JSON_OBJECT) {
        return check_short_form(expectation, "buffer", "fill", err);
    }
    const vkml_json *found = NULL;
    const char *bound = vkml_json_get(expectation, "max") ? "max" : "min";
    return check_members(expectation, rules, value_rules, err) &&
           need_one_of(expectation, KEYS("data", "fill", "file", "buffer", bound), err) &&
           one_of(expectation, KEYS("ulp", "atol", bound), &found, err) &&
           one_of(expectation, KEYS("ulp", "rtol", bound), &found, err) &&
           check_partner(expectation, "tensor", "file", err) &&
           check_partner(expectation, "dtype", "file", err);
}

static bool check_save(const vkml_json *target, vkml_error *err)
{
    static const key_rule rules[] = {
        {"file", .kinds = TEXT}, {"tensor", .kinds = TEXT}, {"shape", .kinds = NUMBER | LIST}, {0}};
    if (target->kind != VKML_JSON_OBJECT) {
        return check_kind(target, TEXT | OBJECT, err);
    }
    return check_members(target, rules, NULL, err) && need_one_of(target, KEYS("file"), err);
}

static bool check_compile(const vkml_json *compile, vkml_error *err)
{
    static const key_rule rules[] = {
        {"include", TEXT | LIST, .check_each = check_text},
        {"defines", OBJECT, .check_each = check_scalar},
        {"layout", .kinds = TEXT},
        {"matrix_layout", .kinds = TEXT},
        {"fast_math", .kinds = FLAG},
        {"flags", LIST, .check_each = check_text},
        {0},
    };
    return check_members(compile, rules, NULL, err);
}

static bool check_gradcheck(const vkml_json *gradcheck, vkml_error *err)
{
    static const key_rule rules[] = {
        {"loss", .kinds = TEXT},
        {"wrt", OBJECT, .check_each = check_text},
        {"cotangent", .kinds = TEXT},
        {0},
    };
    return check_members(gradcheck, rules, NULL, err) &&
           need_one_of(gradcheck, KEYS("loss"), err) && need_one_of(gradcheck, KEYS("wrt"), err);
}

static bool check_groups(const vkml_json *groups, vkml_error *err)
{
    static const key_rule rules[] = {{"buffer", .kinds = TEXT}, {0}};
    if (groups->kind == VKML_JSON_OBJECT) {
        return check_members(groups, rules, NULL, err) && need_one_of(groups, KEYS("buffer"), err);
    }
    return groups->kind != VKML_JSON_ARRAY || (groups->count >= 1 && groups->count <= 3) ||
           vkml_json_fail(err, groups, "expected one to three numbers, not %zu", groups->count);
}

static bool check_copy(const vkml_json *copy, vkml_error *err)
{
    static const key_rule rules[] = {{"from", .kinds = TEXT}, {"to", .kinds = TEXT}, {0}};
    return check_members(copy, rules, NULL, err) && need_one_of(copy, KEYS("from"), err) &&
           need_one_of(copy, KEYS("to"), err);
}

static const key_rule job_rules[] = {
    {"$schema", .kinds = TEXT},
    {"version", .kinds = ANY},
    {"description", TEXT | LIST, .check_each = check_text},
    {"params", OBJECT, .check_each = check_scalar},
    {"requires", .kinds = FLAG},
    {"takes", LIST, .check_each = check_text},
    {"matrix", OBJECT, .check_each = check_axis},
    {"tune", OBJECT, .check_each = check_axis},
    {"compile", OBJECT, .check = check_compile},
    {"buffers", OBJECT, .check_each = vkml_form_check_buffer},
    {"steps", .kinds = LIST},
    {"reference", .kinds = LIST},
    {"expect", OBJECT, .check_each = check_expectation},
    {"gradcheck", OBJECT, .check = check_gradcheck},
    {"save", OBJECT, .check_each = check_save},
    {0},
};

static const key_rule any_step_rules[] = {
    {"if", .kinds = FLAG}, {"name", .kinds = TEXT}, {"description", .kinds = TEXT}, {0}};

/* A step's first key gives its kind. */
static const key_rule *const step_rules[] = {
    [VKML_STEP_DISPATCH] =
        (const key_rule[]){
            {"kernel", .kinds = TEXT},
            {"entry", .kinds = TEXT},
            {"specialize", OBJECT, .check_each = check_scalar},
            {"args", .kinds = OBJECT},
            {"threads", NUMBER | LIST, .check = check_groups},
            {"groups", NUMBER | LIST | OBJECT, .check = check_groups},
            {"compile", OBJECT, .check = check_compile},
            {"name", .kinds = TEXT},
            {"flops", .kinds = NUMBER},
            {"bytes", .kinds = NUMBER},
            {0},
        },
    [VKML_STEP_CALL] =
        (const key_rule[]){
            {"job", .kinds = TEXT},
            {"params", OBJECT, .check_each = check_scalar},
            {"args", .kinds = OBJECT},
            {0},
        },
    [VKML_STEP_LOOP] =
        (const key_rule[]){
            {"repeat", .kinds = NUMBER},
            {"as", .kinds = TEXT},
            {"steps", .kinds = LIST},
            {0},
        },
    [VKML_STEP_FILL] = (const key_rule[]){{"fill", .kinds = OBJECT}, {0}},
    [VKML_STEP_COPY] = (const key_rule[]){{"copy", OBJECT, .check = check_copy}, {0}},
    [VKML_STEP_PRINT] =
        (const key_rule[]){
            {"print", TEXT | LIST, .check_each = check_text},
            {"every", .kinds = NUMBER},
            {0},
        },
    [VKML_STEP_CHECK] =
        (const key_rule[]){{"expect", OBJECT, .check_each = check_expectation}, {0}},
    [VKML_STEP_ASSERT] =
        (const key_rule[]){{"assert", .kinds = FLAG}, {"message", .kinds = TEXT}, {0}},
};

/* For an object that has none of the keys that give a kind: one of its own may be a misspelling. */
static bool refuse_kindless(const vkml_json *object, const char *wanted, vkml_error *err)
{
    VKML_JSON_EACH(member, object) {
        vkml_suggestion suggestion = {.wrong = member->key};
        bool known = find_rule(any_step_rules, member->key) || find_rule(job_rules, member->key);
        for (size_t kind = 0; kind < VKML_COUNT(step_rules); kind++) {
            vkml_suggestion_offer(&suggestion, step_rules[kind][0].key);
            known |= find_rule(step_rules[kind], member->key) != NULL;
        }
        vkml_suggestion_offer(&suggestion, "steps");
        if (!known && suggestion.nearest) {
            (void)vkml_json_fail(err, member, "unknown key '%s'", member->key);
            vkml_suggestion_append(&suggestion, err);
            return false;
        }
    }
    return vkml_json_fail(err, object, "%s", wanted);
}

bool vkml_form_check_step(vkml_step *step, vkml_error *err)
{
    const vkml_json *json = step->json;
    if (!check_kind(json, OBJECT, err)) {
        return false;
    }
    for (size_t kind = 0; kind < VKML_COUNT(step_rules); kind++) {
        const vkml_json *subject = vkml_json_get(json, step_rules[kind][0].key);
        if (subject && !step->subject) {
            step->kind = (vkml_step_kind)kind;
            step->subject = subject;
        } else if (subject && json->parent) {
            return vkml_json_fail(err, subject, "'%s' and '%s' need a step each",
                                  step->subject->key, subject->key);
        }
    }
    if (!step->subject) {
        return refuse_kindless(json,
                               "a step needs one of the keys 'kernel', 'job', 'repeat', 'fill', "
                               "'copy', 'print', 'expect' and 'assert'",
                               err);
    }
    return check_members(json, step_rules[step->kind], json->parent ? any_step_rules : job_rules,
                         err) &&
           (step->kind != VKML_STEP_DISPATCH ||
            need_one_of(json, KEYS("threads", "groups"), err)) &&
           (step->kind != VKML_STEP_LOOP || need_one_of(json, KEYS("steps"), err));
}

static bool check_version(const vkml_json *version, vkml_error *err)
{
    if (!version) {
        return true;
    }
    return vkml_json_expect(version, VKML_JSON_NUMBER, err) &&
           (version->number.real == JOB_VERSION ||
            vkml_json_fail(err, version, "this job has version %s, and this vkml reads version %d",
                           vkml_number_format(version->number).text, JOB_VERSION));
}

bool vkml_form_check_job(const vkml_json *root, vkml_error *err)
{
    /* The version comes first: a later one explains any unknown key. */
    const vkml_json *work = NULL;
    if (!check_kind(root, OBJECT, err) || !check_version(vkml_json_get(root, "version"), err) ||
        !one_of(root, KEYS("kernel", "job", "steps"), &work, err)) {
        return false;
    }
    if (!work) {
        return refuse_kindless(root, "a job needs one of the keys 'kernel', 'job' and 'steps'",
                               err);
    }
    return vkml_json_get(root, "steps") ? check_members(root, job_rules, NULL, err)
                                        : vkml_form_check_step(&(vkml_step){.json = root}, err);
}
