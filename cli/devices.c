/* `vkml devices`. */
#include <string.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/worker.h"
#include "runtime/vulkan/device.h"

enum {
    LABEL_COLUMNS = 22,
    LINE_COLUMNS = 100
};

static bool add_coopmat(cJSON *list, const vkml_coopmat *shape)
{
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(list, item) && cJSON_AddNumberToObject(item, "m", shape->m) &&
           cJSON_AddNumberToObject(item, "n", shape->n) &&
           cJSON_AddNumberToObject(item, "k", shape->k) &&
           cJSON_AddStringToObject(item, "input", vkml_dtype_about(shape->input)->name) &&
           cJSON_AddStringToObject(item, "sum", vkml_dtype_about(shape->sum)->name) &&
           cJSON_AddStringToObject(item, "scope",
                                   shape->workgroup_scope ? "workgroup" : "subgroup");
}

/* A double cannot hold the limits that stand for "none". */
static bool add_property(cJSON *device, const vkml_device_property *property)
{
    double number = (double)vkml_min(property->number, UINT64_C(1) << 49);
    return property->text ? cJSON_AddStringToObject(device, property->name, property->text)
                          : cJSON_AddNumberToObject(device, property->name, number);
}

static bool add_device(cJSON *list, const vkml_device_info *info, size_t index)
{
    cJSON *device = cJSON_CreateObject();
    bool ok = cJSON_AddItemToArray(list, device) &&
              cJSON_AddNumberToObject(device, "index", (double)index);
    VKML_EACH(const vkml_device_property, property, &info->properties) {
        ok = ok && add_property(device, property);
    }
    cJSON *features = cJSON_AddObjectToObject(device, "features");
    VKML_EACH(const vkml_device_feature, feature, &info->features) {
        ok = ok && cJSON_AddBoolToObject(features, feature->name, feature->present);
    }
    cJSON *coopmats = cJSON_AddArrayToObject(device, "coopmats");
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        ok = ok && add_coopmat(coopmats, shape);
    }
    return ok && coopmats &&
           (!info->caveat || cJSON_AddStringToObject(device, "caveat", info->caveat));
}

static bool list_devices(vkml_task *task, vkml_error *err)
{
    vkml_device_infos infos = {0};
    vkml_emit(vkml_context_events(task->context), VKML_EVENT_ACTIVITY, "listing the devices");
    const vkml_device_info *chosen = NULL;
    if (!vkml_device_list(task->arena, &infos, err) ||
        (task->options->device && !(chosen = vkml_context_device_info(task->context, err)))) {
        return false;
    }
    cJSON *list = cJSON_AddArrayToObject(task->result, "devices");
    for (size_t i = 0; i < infos.count; i++) {
        if ((!chosen || strcmp(chosen->name, infos.items[i].name) == 0) &&
            !add_device(list, &infos.items[i], i)) {
            return vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory");
        }
    }
    return true;
}

static void print_features(const char *label, const cJSON *features, bool present)
{
    size_t column = 0;
    for (const cJSON *feature = features->child; feature; feature = feature->next) {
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

static int number_of(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItem(object, key)->valueint;
}

static const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItem(object, key)->valuestring;
}

static void print_details(const cJSON *device)
{
    const cJSON *name = cJSON_GetObjectItem(device, "name");
    for (const cJSON *item = name->next; item; item = item->next) {
        if (cJSON_IsString(item)) {
            vkml_print("   %-*s%s\n", LABEL_COLUMNS - 3, item->string, item->valuestring);
        } else if (cJSON_IsNumber(item)) {
            vkml_print("   %-*s%.0f\n", LABEL_COLUMNS - 3, item->string, item->valuedouble);
        }
    }
    const cJSON *first = cJSON_GetObjectItem(device, "coopmats")->child;
    for (const cJSON *shape = first; shape; shape = shape->next) {
        vkml_print("   %-*s%dx%dx%d of %s, with %s sums, in a %s\n", LABEL_COLUMNS - 3,
                   shape == first ? "matrices" : "", number_of(shape, "m"), number_of(shape, "n"),
                   number_of(shape, "k"), text_of(shape, "input"), text_of(shape, "sum"),
                   text_of(shape, "scope"));
    }
    print_features("has", cJSON_GetObjectItem(device, "features"), true);
    print_features("lacks", cJSON_GetObjectItem(device, "features"), false);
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
    const cJSON *first = cJSON_GetObjectItem(outcome.result, "devices")->child;
    for (const cJSON *device = first; device; device = device->next) {
        int index = number_of(device, "index");
        vkml_print("%s", device == first || options->quiet ? "" : "\n");
        vkml_print_styled(stdout, VKML_BOLD, "%d  %s", index, text_of(device, "name"));
        vkml_print("%s\n", index == 0 ? "  (default)" : "");
        if (!options->quiet) {
            print_details(device);
        }
    }
    return VKML_EXIT_OK;
}
