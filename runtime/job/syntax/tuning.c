#include "runtime/job/syntax/tuning.h"

#include <string.h>

#include "base/file.h"

enum {
    VERSION = 1
};

const char *vkml_tuning_path(vkml_arena *arena, const char *job_path, vkml_error *err)
{
    size_t length = strlen(job_path);
    length -= vkml_path_has_extension(job_path, ".json") ? strlen(".json") : 0;
    return vkml_format(arena, err, "%.*s.tuning.json", (int)length, job_path);
}

const char *vkml_tuning_home(vkml_arena *arena, const char *job_path, const char *user_path,
                             vkml_error *err)
{
    static const char folder[] = "vkml-tuning";
    const char *library = vkml_path_home(arena, "kernels/", err);
    if (!library || !vkml_starts_with(job_path, library)) {
        return library ? vkml_tuning_path(arena, job_path, err) : NULL;
    }
    const char *beside = vkml_starts_with(user_path, library) ? "" : user_path;
    const char *nearest = vkml_path_beside(arena, beside, folder, err);
    const char *start = nearest ? vkml_path_resolve(arena, nearest, err) : NULL;
    const char *found = start;
    for (int length = start ? (int)(vkml_path_name(start) - start) : 0;
         found && length && !vkml_file_exists(found); length--) {
        if (start[length - 1] == '/') {
            found = vkml_format(arena, err, "%.*s%s", length, start, folder);
        }
    }
    const char *path =
        found ? vkml_format(arena, err, "%s/%s",
                            vkml_file_exists(found) ? vkml_path_shorten(found) : nearest,
                            job_path + strlen(library))
              : NULL;
    return path ? vkml_tuning_path(arena, path, err) : NULL;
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

static bool read_entry(vkml_arena *arena, const vkml_json *object, vkml_tuning *e, vkml_error *err)
{
    const vkml_json *device = require(object, "device", VKML_JSON_STRING, err);
    const vkml_json *seconds = device ? require(object, "seconds", VKML_JSON_NUMBER, err) : NULL;
    if (!seconds) {
        return false;
    }
    *e = (vkml_tuning){.device = device->string,
                       .serves_calls = vkml_json_get(object, "call") != NULL,
                       .seconds = seconds->number.real};
    return read_settings(arena, object, "case", &e->point, err) &&
           (!e->serves_calls || read_settings(arena, object, "call", &e->call, err)) &&
           read_settings(arena, object, "choice", &e->choice, err);
}

bool vkml_tuning_read(vkml_arena *arena, const vkml_json *root, vkml_tunings *all, vkml_error *err)
{
    const vkml_json *version = root ? require(root, "version", VKML_JSON_NUMBER, err) : NULL;
    if (version && version->number.real != VERSION) {
        return vkml_json_fail(err, version,
                              "this tuning file has version %s, and this vkml reads version %d",
                              vkml_number_format(version->number).text, VERSION);
    }
    const vkml_json *list = version ? require(root, "choices", VKML_JSON_ARRAY, err) : NULL;
    bool ok = list != NULL;
    VKML_JSON_EACH(object, list) {
        vkml_tuning *e = ok ? VKML_PUSH(arena, all, err) : NULL;
        ok = e && read_entry(arena, object, e, err);
    }
    if (!ok && err->status == VKML_ERR_INPUT) {
        vkml_error_append(err, "; mend this tuning file, or delete it and tune again");
    }
    return ok;
}

bool vkml_tuning_load(vkml_arena *arena, const char *path, vkml_tunings *all, vkml_error *err)
{
    return !vkml_file_exists(path) ||
           vkml_tuning_read(arena, vkml_json_load(arena, path, err), all, err);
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
static bool write_entries(vkml_arena *arena, const char *path, const vkml_tunings *all,
                          vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "{\n  \"version\": %d,\n  \"choices\": [", VERSION);
    VKML_EACH(const vkml_tuning, e, all) {
        vkml_text_printf(&text, "%s\n    {\"device\": ", e > all->items ? "," : "");
        vkml_json_quote(&text, e->device);
        vkml_text_printf(&text, ", \"case\": ");
        print_settings(&text, &e->point);
        if (e->serves_calls) {
            vkml_text_printf(&text, ", \"call\": ");
            print_settings(&text, &e->call);
        }
        vkml_text_printf(&text, ", \"choice\": ");
        print_settings(&text, &e->choice);
        vkml_text_printf(&text, ", \"seconds\": %.4g}", e->seconds);
    }
    vkml_text_printf(&text, "\n  ]\n}\n");
    return vkml_text_finish(&text, err) &&
           vkml_file_write(path, &(vkml_bytes){text.data, text.length}, 1, err);
}

static bool store(vkml_arena *arena, const char *path, const vkml_tuning *made, vkml_error *err)
{
    vkml_tunings all = {0};
    if (!vkml_file_lock(arena, path, err) || !vkml_tuning_load(arena, path, &all, err)) {
        return false;
    }
    vkml_tuning *slot = NULL;
    VKML_EACH(vkml_tuning, e, &all) {
        bool same = strcmp(e->device, made->device) == 0;
        slot = !slot && same && vkml_settings_equal(&e->point, &made->point) ? e : slot;
        /* Of two cases that make the same call, the one tuned last serves it. */
        e->serves_calls &= !same || !vkml_settings_equal(&e->call, &made->call);
    }
    slot = slot ? slot : VKML_PUSH(arena, &all, err);
    if (!slot) {
        return false;
    }
    *slot = *made;
    return write_entries(arena, path, &all, err);
}

bool vkml_tuning_store(const char *path, const vkml_tuning *tuning, vkml_error *err)
{
    vkml_arena arena = {0};
    bool ok = store(&arena, path, tuning, err);
    vkml_arena_release(&arena);
    return ok;
}
