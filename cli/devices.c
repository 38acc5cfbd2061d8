/* `vkml devices`. */
#include <string.h>

#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/describe/describe.h"
#include "cli/worker/worker.h"
#include "runtime/device/gpu.h"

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

static bool add_device(cJSON *list, const vkml_gpu_info *info, size_t index)
{
    cJSON *device = vkml_field_add_item(list);
    bool ok = cJSON_AddNumberToObject(device, "index", (double)index);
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
    return ok && coopmats &&
           (!info->caveat || cJSON_AddStringToObject(device, "caveat", info->caveat));
}

static bool list_devices(vkml_task *task, vkml_error *err)
{
    vkml_gpu_infos infos = {0};
    vkml_emit(vkml_context_events(task->context), VKML_EVENT_ACTIVITY, "listing the devices");
    const vkml_gpu_info *chosen = NULL;
    if (!vkml_gpu_list(task->arena, vkml_context_events(task->context), &infos, err) ||
        (task->options->device && !(chosen = vkml_context_device_info(task->context, err)))) {
        return false;
    }
    cJSON *list = cJSON_AddArrayToObject(task->result, "devices");
    for (size_t i = 0; i < infos.count; i++) {
        if ((!chosen || strcmp(chosen->name, infos.items[i].name) == 0) &&
            !add_device(list, &infos.items[i], i)) {
            return vkml_fail_memory(err);
        }
    }
    return true;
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
        int index = (int)vkml_field_number(device, "index");
        vkml_print("%s", device == devices->child || options->quiet ? "" : "\n");
        vkml_print_styled(stdout, VKML_BOLD, "%d  %s", index, vkml_field_text(device, "name"));
        vkml_print("%s\n", index == 0 ? "  (default)" : "");
        if (!options->quiet) {
            print_details(device);
        }
    }
    return VKML_EXIT_OK;
}
