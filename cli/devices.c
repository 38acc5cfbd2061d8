/* `vkml devices`. */
#include <string.h>

#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/describe/describe.h"
#include "cli/worker/worker.h"
#include "runtime/device/gpu.h"
#include "runtime/device/profile.h"

enum {
    LABEL_COLUMNS = 22,
    LINE_COLUMNS = 100
};

/* A double cannot hold the limits that stand for "none". */
static bool add_property(cJSON *device, const vkml_gpu_property *property)
{
    double number = (double)vkml_min(property->number, UINT64_C(1) << 49);
    return property->text ? cJSON_AddStringToObject(device, property->name, property->text)
                          : cJSON_AddNumberToObject(device, property->name, number);
}

/* What no job can ask about, and yet the simulator needs in order to stand for the device. */
static bool add_rest(cJSON *device, const vkml_gpu_info *info)
{
    cJSON *units = cJSON_AddArrayToObject(device, "coopmat_units");
    cJSON *limits = cJSON_AddObjectToObject(device, "limits");
    cJSON *supported = cJSON_AddArrayToObject(device, "supported");
    bool ok = units && limits && supported;
    VKML_EACH(const vkml_coopmat, unit, &info->coopmat_units) {
        ok = ok && vkml_describe_coopmat(units, unit);
    }
    vkml_gpu_property limit = {0};
    for (size_t i = 0; (limit.name = vkml_profile_limit(&info->limits, i, &limit.number)); i++) {
        ok = ok && (vkml_gpu_find_property(info, limit.name) || add_property(limits, &limit));
    }
    VKML_EACH(const char *, name, &info->supported) {
        ok = ok && cJSON_AddItemToArray(supported, cJSON_CreateString(*name));
    }
    return ok;
}

/* A simulated device has no index. */
static bool add_device(cJSON *list, const vkml_gpu_info *info, size_t index, vkml_error *err)
{
    cJSON *device = vkml_field_add_item(list);
    bool ok = info->simulated || cJSON_AddNumberToObject(device, "index", (double)index);
    VKML_EACH(const vkml_gpu_property, property, &info->properties) {
        ok = ok && add_property(device, property);
    }
    cJSON *features = cJSON_AddObjectToObject(device, "features");
    VKML_EACH(const vkml_gpu_feature, feature, &info->features) {
        ok = ok && cJSON_AddBoolToObject(features, feature->name, feature->present);
    }
    cJSON *coopmats = cJSON_AddArrayToObject(device, "coopmats");
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        ok = ok && vkml_describe_coopmat(coopmats, shape);
    }
    return (ok && coopmats && add_rest(device, info) &&
            (!info->caveat || cJSON_AddStringToObject(device, "caveat", info->caveat))) ||
           vkml_fail_memory(err);
}

static bool add_profile(vkml_task *task, cJSON *list, const char *choice, vkml_error *err)
{
    vkml_gpu_info info;
    return vkml_profile_load(task->arena, choice, &info, err) && add_device(list, &info, 0, err);
}

static bool add_built_in(vkml_task *task, cJSON *list, vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && vkml_profile_name(i); i++) {
        ok = add_profile(task, list, vkml_profile_name(i), err);
    }
    return ok;
}

static bool list_devices(vkml_task *task, vkml_error *err)
{
    const char *choice = task->options->device;
    cJSON *list = cJSON_AddArrayToObject(task->result, "devices");
    if (vkml_profile_is_meant(choice)) {
        return strcmp(choice, VKML_ALL_PROFILES) == 0 ? add_built_in(task, list, err)
                                                      : add_profile(task, list, choice, err);
    }
    vkml_gpu_infos infos = {0};
    vkml_emit(vkml_device_events(task->device), VKML_EVENT_ACTIVITY, "listing the devices");
    const vkml_gpu_info *chosen = NULL;
    bool ok = vkml_gpu_list(task->arena, vkml_device_events(task->device), &infos, err) &&
              (!choice || (chosen = vkml_device_info(task->device, err)));
    for (size_t i = 0; ok && i < infos.count; i++) {
        if (!chosen || strcmp(chosen->name, infos.items[i].name) == 0) {
            ok = add_device(list, &infos.items[i], i, err);
        }
    }
    return ok &&
           (choice || add_built_in(task, cJSON_AddArrayToObject(task->result, "simulated"), err));
}

static void print_features(const char *label, const cJSON *features, bool present)
{
    size_t column = 0;
    VKML_FIELD_EACH(feature, features) {
        if ((bool)cJSON_IsTrue(feature) != present) {
            continue;
        }
        if (!column || column + 1 + strlen(feature->string) > LINE_COLUMNS) {
            vkml_print("%s   %-*s", column ? "\n" : "", LABEL_COLUMNS - 4, column ? "" : label);
            column = LABEL_COLUMNS - 1;
        }
        vkml_print(" %s", feature->string);
        column += 1 + strlen(feature->string);
    }
    vkml_print_end_line();
}

static void print_details(const cJSON *device)
{
    const cJSON *name = vkml_field_get(device, "name");
    for (const cJSON *item = name->next; item; item = item->next) {
        if (cJSON_IsString(item)) {
            vkml_print("   %-*s%s\n", LABEL_COLUMNS - 3, item->string, item->valuestring);
        } else if (cJSON_IsNumber(item)) {
            vkml_print("   %-*s%.0f\n", LABEL_COLUMNS - 3, item->string, item->valuedouble);
        }
    }
    const cJSON *shapes = vkml_field_get(device, "coopmats");
    VKML_FIELD_EACH(shape, shapes) {
        vkml_print("   %-*s%.0fx%.0fx%.0f of %s, with %s sums, in a %s\n", LABEL_COLUMNS - 3,
                   shape == shapes->child ? "matrices" : "", vkml_field_number(shape, "m"),
                   vkml_field_number(shape, "n"), vkml_field_number(shape, "k"),
                   vkml_field_text(shape, "input"), vkml_field_text(shape, "sum"),
                   vkml_field_text(shape, "scope"));
    }
    print_features("has", vkml_field_get(device, "features"), true);
    print_features("lacks", vkml_field_get(device, "features"), false);
}

static void print_heading(const cJSON *device)
{
    const cJSON *index = vkml_field_get(device, "index");
    if (index) {
        vkml_print_styled(stdout, VKML_BOLD, "%d  ", index->valueint);
    }
    vkml_print_styled(stdout, VKML_BOLD, "%s", vkml_field_text(device, "name"));
    vkml_print("%s\n", index && index->valueint == 0 ? "  (default)" : "");
}

static void print_simulated(const cJSON *devices)
{
    VKML_FIELD_EACH(device, devices) {
        vkml_print("%s", device == devices->child ? "\n" : "");
        vkml_print_styled(stdout, VKML_BOLD, "%-*s", LABEL_COLUMNS,
                          vkml_field_text(device, "name"));
        vkml_print("%s\n", vkml_field_text(device, "driver"));
    }
}

int vkml_devices_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_outcome outcome;
    vkml_work_once(options, list_devices, arena, &outcome);
    if (outcome.error.status != VKML_OK) {
        return vkml_print_error(&outcome.error);
    }
    if (options->json) {
        vkml_print_json(cJSON_Duplicate(outcome.result, true));
        return VKML_EXIT_OK;
    }
    const cJSON *devices = vkml_field_get(outcome.result, "devices");
    VKML_FIELD_EACH(device, devices) {
        vkml_print("%s", device == devices->child || options->quiet ? "" : "\n");
        print_heading(device);
        if (!options->quiet) {
            print_details(device);
        }
    }
    print_simulated(options->quiet ? NULL : vkml_field_get(outcome.result, "simulated"));
    return VKML_EXIT_OK;
}
