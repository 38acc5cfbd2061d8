#include "runtime/tools/pack.h"

#include <string.h>

#include "runtime/device/profile.h"
#include "runtime/job/program.h"

typedef struct {
    vkml_arena *arena;
    const vkml_pack_desc *desc;
    const vkml_events *events;
    vkml_bundle *bundle;
    const vkml_job *job;
    vkml_strings cases;
    vkml_strings saved;     /* the names of the files that the job writes */
    vkml_strings tuned_for; /* the devices in its tuning files, after "" for none */
    size_t seen_count;      /* of the bundle's entries that have been searched for those */
    bool is_quiet;
} packer;

static void pass_on(void *context, const vkml_event *event)
{
    const packer *p = context;
    if (p->events->receive && !(p->is_quiet && event->kind == VKML_EVENT_WARNING)) {
        p->events->receive(p->events->context, event);
    }
}

static bool add_once(packer *p, vkml_strings *names, const char *name, vkml_error *err)
{
    return name && (vkml_strings_contain(names, name) || VKML_APPEND(p->arena, names, name, err));
}

static bool add_tuned_devices(packer *p, const vkml_entry *file, vkml_error *err)
{
    const char *text = vkml_text_of(p->arena, file->data, err);
    vkml_tunings all = {0};
    bool ok =
        text &&
        vkml_tuning_read(p->arena, vkml_json_parse(p->arena, text, file->name, err), &all, err) &&
        add_once(p, &p->tuned_for, "", err);
    VKML_EACH(const vkml_tuning, tuning, &all) {
        ok = ok && add_once(p, &p->tuned_for, tuning->device, err);
    }
    return ok;
}

static bool note_tunings(packer *p, vkml_error *err)
{
    for (; p->seen_count < p->bundle->entries.count; p->seen_count++) {
        const vkml_entry *entry = &p->bundle->entries.items[p->seen_count];
        if ((entry->kind == VKML_ENTRY_TUNING || entry->kind == VKML_ENTRY_USER_TUNING) &&
            !add_tuned_devices(p, entry, err)) {
            return false;
        }
    }
    return true;
}

static bool bind_case(packer *p, vkml_device *device, size_t index, const char *tuned_for,
                      vkml_error *err)
{
    vkml_program_options options = {.index = index, .tuned_for = tuned_for};
    p->is_quiet = tuned_for != NULL;
    vkml_program *program = vkml_program_bind(device, p->job, &options, err);
    if (!program) {
        return false;
    }
    bool ok = true;
    VKML_EACH(const vkml_kernel *const, kernel, &program->bound.desc.kernels) {
        ok = ok && vkml_gpu_check_kernel(vkml_device_info(device, err), *kernel, 1, err);
    }
    VKML_EACH(const vkml_output, save, &program->bound.saves) {
        ok = ok &&
             add_once(p, &p->saved, vkml_bundle_name(p->bundle, p->arena, save->path, err), err);
    }
    vkml_program_destroy(program);
    return ok;
}

/* A profile stands for real devices, which may have been tuned, and a caller's buffers may be ones
 * that were not. So the case is also bound with each other device's choices, and with none. Those
 * need not suit this device. */
static bool bind_other_choices(packer *p, vkml_device *device, size_t index, vkml_error *err)
{
    bool ok = note_tunings(p, err);
    for (size_t i = 0; ok && i < p->tuned_for.count; i++) {
        const char *other = p->tuned_for.items[i];
        ok = strcmp(other, vkml_device_name(device)) == 0 ||
             ((bind_case(p, device, index, other, err) ||
               (err->status != VKML_ERR_MEMORY && err->status != VKML_ERR_ENVIRONMENT)) &&
              note_tunings(p, err));
    }
    return ok;
}

static bool bind_cases(packer *p, vkml_device *device, vkml_error *err)
{
    size_t bound_count = 0;
    for (size_t i = 0; i < p->cases.count; i++) {
        if (bind_case(p, device, i, NULL, err)) {
            bound_count++;
            if (!bind_other_choices(p, device, i, err)) {
                return false;
            }
            continue;
        }
        const char *name = p->cases.items[i];
        if (err->status != VKML_ERR_UNSUPPORTED || (!bound_count && i + 1 == p->cases.count)) {
            vkml_error_append(err, "\n(while compiling %s%sfor %s)", name, *name ? " " : "",
                              vkml_device_name(device));
            return false;
        }
        vkml_emit(p->events, VKML_EVENT_NOTICE, "left out %s for %s: %s", name,
                  vkml_device_name(device), err->message);
    }
    return true;
}

static bool add_device(packer *p, const char *choice, vkml_error *err)
{
    const char *file = choice, *end = strstr(choice, ".json#");
    if (vkml_skip_prefix(&file, VKML_SIMULATED) && (end || vkml_path_is_json(file))) {
        size_t length = end ? (size_t)(end - file) + strlen(".json") : strlen(file);
        vkml_emit(p->events, VKML_EVENT_FILE_READ, "%.*s", (int)length, file);
    }
    vkml_device_desc desc = {choice, .no_cache = p->desc->no_cache};
    vkml_device *device = vkml_device_create(&desc, &(vkml_events){pass_on, p}, err);
    const vkml_gpu_info *info = device ? vkml_device_info(device, err) : NULL;
    bool ok = info && bind_cases(p, device, err) &&
              vkml_bundle_add(p->bundle, (vkml_entry){VKML_ENTRY_DEVICE, .name = info->name}, err);
    vkml_device_close(device);
    return ok;
}

static bool add_devices(packer *p, const char *choice, vkml_error *err)
{
    if (strcmp(choice, VKML_ALL_PROFILES) != 0) {
        return add_device(p, choice, err);
    }
    bool ok = true;
    for (size_t i = 0; ok && vkml_profile_name(i); i++) {
        ok = add_device(p, vkml_profile_name(i), err);
    }
    return ok;
}

/* A job that reads what it saves is to get what it saved last. */
static bool list_entries(const packer *p, vkml_entries *entries, vkml_error *err)
{
    *entries = (vkml_entries){0};
    VKML_EACH(const vkml_entry, known, &p->bundle->entries) {
        vkml_entry entry = *known;
        bool is_large = entry.data.size_bytes > VKML_MAX_EMBEDDED_BYTES && !p->desc->embeds_data;
        if (entry.kind == VKML_ENTRY_DATA &&
            (is_large || vkml_strings_contain(&p->saved, entry.name))) {
            entry = (vkml_entry){VKML_ENTRY_OUTSIDE, .name = entry.name};
            vkml_emit(p->events, VKML_EVENT_NOTICE, "%s stays outside: keep it %s", entry.name,
                      *entry.name == '/' ? "there" : "at that path from the bundle's folder");
        }
        if (!VKML_APPEND(p->arena, entries, entry, err)) {
            return false;
        }
    }
    return true;
}

static bool check_runs_alone(const vkml_job *job, vkml_error *err)
{
    VKML_EACH(vkml_take *const, take, &job->takes) {
        if (!(*take)->optional && !(*take)->symbol->buffer) {
            return vkml_json_fail(err, (*take)->json,
                                  "the kernels may depend on the buffer '%s'; give the job an "
                                  "'example' whose 'buffers' have one like those that it will get",
                                  (*take)->symbol->name);
        }
    }
    return true;
}

bool vkml_pack_job(vkml_arena *arena, const vkml_pack_desc *desc, const vkml_events *events,
                   vkml_entries *entries, vkml_error *err)
{
    packer p = {arena, desc, .events = events};
    const char *path = vkml_source_locate(arena, desc->path, err);
    if (!path) {
        return false;
    }
    vkml_emit(events, VKML_EVENT_FILE_READ, "%s", path);
    p.bundle = vkml_bundle_begin(arena, path, &desc->params, err);
    vkml_job_source source = {.bundle = p.bundle, .runs_alone = true, .events = *events};
    p.job = p.bundle ? vkml_job_read(arena, source, err) : NULL;
    bool ok = p.job && check_runs_alone(p.job, err) &&
              vkml_job_list_cases(p.job, &desc->params, arena, &p.cases, err);
    VKML_EACH(const char *const, choice, &desc->devices) {
        ok = ok && add_devices(&p, *choice, err);
    }
    return ok && list_entries(&p, entries, err);
}
