/* Ranks the variants of a case, and reports them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/print.h"
#include "cli/suite/report.h"
#include "cli/timing/table.h"
#include "cli/timing/timing.h"

enum {
    REASON_LINES = 2 /* without -v: enough for a compiler's message and its place */
};

double vkml_variant_seconds(const vkml_variant *variant)
{
    return variant ? vkml_field_number(variant->measurement, "seconds") : 0;
}

static int by_time(const void *a, const void *b)
{
    const vkml_variant *first = *(const vkml_variant *const *)a;
    const vkml_variant *second = *(const vkml_variant *const *)b;
    double x = first->measurement ? vkml_variant_seconds(first) : INFINITY;
    double y = second->measurement ? vkml_variant_seconds(second) : INFINITY;
    return x != y ? (x > y) - (x < y) : (first > second) - (first < second);
}

static bool add_variant(cJSON *list, const vkml_variant *variant)
{
    cJSON *item = vkml_field_add_item(list);
    if (!vkml_field_add_settings(item, "values", &variant->values)) {
        return false;
    }
    if (variant->twin) {
        return vkml_field_add_text(item, "status", "same") &&
               vkml_field_add_settings(item, "same_as", &variant->twin->values);
    }
    if (variant->reason) {
        return vkml_field_add_text(item, "status", "dropped") &&
               vkml_field_add_text(item, "reason", variant->reason);
    }
    return vkml_field_add_all(item, variant->measurement);
}

static bool describe(const vkml_ranking *ranking, vkml_arena *arena, cJSON *details,
                     vkml_error *err)
{
    size_t count = ranking->variants.count;
    const vkml_variant **sorted = VKML_NEW(arena, const vkml_variant *, count, err);
    if (!sorted) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &ranking->variants.items[i];
    }
    qsort(sorted, count, sizeof *sorted, by_time);
    bool ok = !ranking->best ||
              (vkml_field_add_settings(details, "choice", &ranking->best->values) &&
               vkml_field_add_figure(details, "seconds", vkml_variant_seconds(ranking->best)) &&
               cJSON_AddBoolToObject(details, "within_noise", ranking->within_noise));
    cJSON *list = cJSON_AddArrayToObject(details, "variants");
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_variant(list, sorted[i]);
    }
    return ok || vkml_fail_memory(err);
}

static bool has_status(const cJSON *variant, const char *status)
{
    return strcmp(vkml_field_text(variant, "status"), status) == 0;
}

static bool print_timed(const cJSON *details, vkml_arena *arena, vkml_error *err)
{
    vkml_table table = {.arena = arena};
    const cJSON *variants = vkml_field_get(details, "variants");
    VKML_FIELD_EACH(variant, variants) {
        if (!has_status(variant, "timed") && !has_status(variant, "slow")) {
            break;
        }
        vkml_table_start_row(&table);
        VKML_FIELD_EACH(value, vkml_field_get(variant, "values")) {
            vkml_table_add_words(&table, value->string, "%s", value->valuestring);
        }
        vkml_table_add_figure(&table, "of best", "%.2f×",
                              vkml_field_number(variant, "seconds") /
                                  vkml_field_number(variants->child, "seconds"));
        vkml_table_add_measurement(&table, variant);
        vkml_table_add_words(&table, "", "%s", has_status(variant, "slow") ? "(few samples)" : "");
    }
    return vkml_table_print(&table, err);
}

/* A heading, and then the values. */
static bool print_values(const char *heading, vkml_style style, const cJSON *values,
                         vkml_arena *arena, vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_values_append(&text, values);
    if (!vkml_text_finish(&text, err)) {
        return false;
    }
    vkml_print_styled(stdout, style, "%s", heading);
    vkml_print(" %s\n", text.data);
    return true;
}

static void print_reason(const char *reason, bool whole)
{
    char shown[VKML_ERROR_TEXT_BYTES];
    const char *end = reason;
    for (int line = 0; *end && (whole || line < REASON_LINES); line++) {
        end = strchrnul(end + 1, '\n');
    }
    snprintf(shown, sizeof shown, "%.*s", (int)(end - reason), reason);
    vkml_report_indented(stdout, shown);
}

static bool print_untimed(const cJSON *details, const vkml_series *series, vkml_error *err)
{
    size_t twins = 0;
    VKML_FIELD_EACH(variant, vkml_field_get(details, "variants")) {
        twins += has_status(variant, "same");
        if (!has_status(variant, "dropped")) {
            continue;
        }
        if (!print_values("dropped", VKML_YELLOW, vkml_field_get(variant, "values"), series->arena,
                          err)) {
            return false;
        }
        print_reason(vkml_field_text(variant, "reason"), series->options->verbose);
    }
    if (twins) {
        vkml_print("%zu more %s the same work as one of these\n", twins,
                   twins == 1 ? "does" : "do");
    }
    return true;
}

static bool print_ranking(const vkml_ranking *ranking, const cJSON *details,
                          const vkml_series *series, size_t index, vkml_error *err)
{
    const char *name = series->names.items[index];
    vkml_print("%s%s%s%s\n", series->path, *name ? " [" : "", name, *name ? "]" : "");
    bool is_brief = series->options->quiet && ranking->best;
    if (!is_brief &&
        !(print_timed(details, series->arena, err) && print_untimed(details, series, err))) {
        return false;
    }
    if (ranking->within_noise) {
        vkml_print("no variant beats the default by more than the noise\n");
    }
    return ranking->verdict.status ||
           print_values("chose", VKML_GREEN, vkml_field_get(details, "choice"), series->arena, err);
}

bool vkml_ranking_report(const vkml_ranking *ranking, vkml_series *series, size_t index,
                         vkml_error *err)
{
    cJSON *details = cJSON_CreateObject();
    bool prints = ranking->variants.count && !series->options->json;
    bool ok = describe(ranking, series->arena, details, err) &&
              (!prints || print_ranking(ranking, details, series, index, err)) &&
              vkml_series_add_case(series, index, &ranking->verdict, details, err);
    cJSON_Delete(details);
    return ok;
}
