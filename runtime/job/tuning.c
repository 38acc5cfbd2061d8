#include "runtime/job/tuning.h"

#include <string.h>

#include "base/file.h"
#include "base/json.h"

enum {
    VERSION = 1
};

typedef struct {
    const char *device;
    vkml_settings point, choice;
    double seconds;
} entry;

typedef VKML_LIST(entry) entries;

const char *vkml_tuning_path(vkml_arena *arena, const char *job_path, vkml_error *err)
{
    size_t length = strlen(job_path);
    length -= vkml_path_has_extension(job_path, ".json") ? strlen(".json") : 0;
    return vkml_format(arena, err, "%.*s.tuning.json", (int)length, job_path);
}

static const vkml_json *require(const vkml_json *object, const char *key, vkml_json_kind kind,
                                vkml_error *err)
{
    const vkml_json *value = vkml_json_get(object, key);
    bool ok = value ? vkml_json_expect(value, kind, err)
                    : vkml_json_fail(err, object, "the key '%s' is missing", key);
    return ok ? value : NULL;
}

static bool read_settings(vkml_arena *arena, const vkml_json *parent, const char *key,
                          vkml_settings *settings, vkml_error *err)
{
    const vkml_json *object = require(parent, key, VKML_JSON_OBJECT, err);
    VKML_JSON_EACH(member, object) {
        vkml_setting setting = {.name = member->key};
        if (member->kind == VKML_JSON_NUMBER) {
            setting.value = vkml_format(arena, err, "%s", vkml_number_format(member->number).text);
        } else if (vkml_json_expect(member, VKML_JSON_STRING, err)) {
            setting.value = member->string;
        }
        if (!setting.value || !VKML_APPEND(arena, settings, setting, err)) {
            return false;
        }
    }
    return object != NULL;
}

static bool read_entry(vkml_arena *arena, const vkml_json *object, entry *e, vkml_error *err)
{
    const vkml_json *device = require(object, "device", VKML_JSON_STRING, err);
    const vkml_json *seconds = device ? require(object, "seconds", VKML_JSON_NUMBER, err) : NULL;
    if (!seconds) {
        return false;
    }
    *e = (entry){.device = device->string, .seconds = seconds->number.real};
    return read_settings(arena, object, "case", &e->point, err) &&
           read_settings(arena, object, "choice", &e->choice, err);
}

static bool read_entries(vkml_arena *arena, const char *path, entries *all, vkml_error *err)
{
    if (!vkml_file_exists(path)) {
        return true;
    }
    const vkml_json *root = vkml_json_load(arena, path, err);
    const vkml_json *version = root ? require(root, "version", VKML_JSON_NUMBER, err) : NULL;
    if (version && version->number.real != VERSION) {
        return vkml_json_fail(err, version,
                              "this tuning file has version %s, and this vkml reads version %d",
                              vkml_number_format(version->number).text, VERSION);
    }
    const vkml_json *list = version ? require(root, "choices", VKML_JSON_ARRAY, err) : NULL;
    bool ok = list != NULL;
    VKML_JSON_EACH(object, list) {
        entry *e = ok ? VKML_PUSH(arena, all, err) : NULL;
        ok = e && read_entry(arena, object, e, err);
    }
    if (!ok && err->status == VKML_ERR_INPUT) {
        vkml_error_append(err, "; mend this tuning file, or delete it and tune again");
    }
    return ok;
}

static bool has_setting(const vkml_settings *settings, const vkml_setting *wanted)
{
    VKML_EACH(const vkml_setting, setting, settings) {
        if (strcmp(setting->name, wanted->name) == 0 &&
            strcmp(setting->value, wanted->value) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_all(const vkml_settings *settings, const vkml_settings *wanted)
{
    VKML_EACH(const vkml_setting, setting, wanted) {
        if (!has_setting(settings, setting)) {
            return false;
        }
    }
    return true;
}

static entry *find(const entries *all, const vkml_tuning_key *key)
{
    VKML_EACH(entry, e, all) {
        if (strcmp(e->device, key->device) == 0 && has_all(&e->point, &key->point) &&
            has_all(&key->point, &e->point)) {
            return e;
        }
    }
    return NULL;
}

bool vkml_tuning_load(vkml_arena *arena, const vkml_tuning_key *key, vkml_settings *choice,
                      vkml_error *err)
{
    entries all = {0};
    const char *path = vkml_tuning_path(arena, key->job_path, err);
    bool ok = path && read_entries(arena, path, &all, err);
    const entry *found = ok ? find(&all, key) : NULL;
    *choice = found ? found->choice : (vkml_settings){0};
    return ok;
}

static bool reads_back_as_number(const char *value)
{
    vkml_number number;
    return vkml_number_scan(value, &number) && strcmp(vkml_number_format(number).text, value) == 0;
}

static void print_settings(vkml_text *text, const vkml_settings *settings)
{
    vkml_text_printf(text, "{");
    VKML_EACH(const vkml_setting, setting, settings) {
        if (setting > settings->items) {
            vkml_text_printf(text, ", ");
        }
        vkml_json_quote(text, setting->name);
        vkml_text_printf(text, ": ");
        if (reads_back_as_number(setting->value)) {
            vkml_text_printf(text, "%s", setting->value);
        } else {
            vkml_json_quote(text, setting->value);
        }
    }
    vkml_text_printf(text, "}");
}

/* One line for each choice, since the file is meant for version control. */
static bool write_entries(vkml_arena *arena, const char *path, const entries *all, vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "{\n  \"version\": %d,\n  \"choices\": [", VERSION);
    VKML_EACH(const entry, e, all) {
        vkml_text_printf(&text, "%s\n    {\"device\": ", e > all->items ? "," : "");
        vkml_json_quote(&text, e->device);
        vkml_text_printf(&text, ", \"case\": ");
        print_settings(&text, &e->point);
        vkml_text_printf(&text, ", \"choice\": ");
        print_settings(&text, &e->choice);
        vkml_text_printf(&text, ", \"seconds\": %.4g}", e->seconds);
    }
    vkml_text_printf(&text, "\n  ]\n}\n");
    return vkml_text_finish(&text, err) &&
           vkml_file_write(path, &(vkml_bytes){text.data, text.length}, 1, err);
}

static bool store(vkml_arena *arena, const vkml_tuning_key *key, entry made, vkml_error *err)
{
    entries all = {0};
    const char *path = vkml_tuning_path(arena, key->job_path, err);
    if (!path || !vkml_file_lock(arena, path, err) || !read_entries(arena, path, &all, err)) {
        return false;
    }
    entry *slot = find(&all, key);
    slot = slot ? slot : VKML_PUSH(arena, &all, err);
    if (!slot) {
        return false;
    }
    *slot = made;
    return write_entries(arena, path, &all, err);
}

bool vkml_tuning_store(const vkml_tuning_key *key, const vkml_settings *choice, double seconds,
                       vkml_error *err)
{
    vkml_arena arena = {0};
    bool ok = store(&arena, key, (entry){key->device, key->point, *choice, seconds}, err);
    vkml_arena_release(&arena);
    return ok;
}
