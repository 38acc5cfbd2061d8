/* The device features of -render-feature. */
#include <string.h>

#include "runtime/directives/private.h"

typedef enum {
    WITH_ALL,      /* of its needs, so always if it has none */
    WITH_ANY,      /* so never if it has none */
    WITH_PREVIOUS, /* all, and the row before it too */
    ON_HARDWARE,
    ON_SOFTWARE,
} presence;

typedef struct {
    const char *name;
    presence present;
    const char *needs[2]; /* by the names of `vkml devices` */
} feature;

static const feature features[] = {
    {"half", WITH_ALL, {"f16"}},
    {"double", WITH_ALL, {"f64"}},
    {"int16", WITH_ALL, {"i16"}},
    {"int64", WITH_ALL, {"i64"}},
    {"fp8", WITH_ALL, {"fp8"}},
    {"bfloat16", WITH_ALL, {"bf16"}},
    {"hardware-device", ON_HARDWARE, {0}},
    {"software-device", ON_SOFTWARE, {0}},
    {"atomic-int64", WITH_ALL, {"atomic_i64"}},
    {"atomic-float", WITH_ANY, {"atomic_f32", "atomic_f16"}},
    {"wave-ops", WITH_ALL, {"subgroup_ops"}},
    {"realtime-clock", WITH_ALL, {"device_clock"}},
    {"cooperative-vector", WITH_ALL, {"coopvec"}},
    {"cooperative-matrix", WITH_ALL, {"coopmat"}},
    {"cooperative-matrix-2", WITH_ALL, {"coopmat2"}},
    {"acceleration-structure", WITH_ALL, {"acceleration_structure"}},
    {"ray-query", WITH_ALL, {"acceleration_structure", "ray_query"}},
    {"ray-tracing", WITH_ALL, {"acceleration_structure", "ray_tracing"}},
    {"mesh-shader", WITH_ALL, {"mesh_shader"}},
    {"bindless", WITH_ALL, {"bindless"}},
    {"sm_6_0", WITH_ALL, {"i64", "subgroup_ops"}},
    {"sm_6_1", WITH_PREVIOUS, {"barycentrics", "multiview"}},
    {"sm_6_2", WITH_PREVIOUS, {"f16"}},
    {"sm_6_3", WITH_PREVIOUS, {"acceleration_structure", "ray_tracing"}},
    {"sm_6_4", WITH_PREVIOUS, {"shading_rate"}},
    {"sm_6_5", WITH_PREVIOUS, {"ray_query", "mesh_shader"}},
    {"sm_6_6", WITH_PREVIOUS, {"atomic_i64", "atomic_f32"}},
    {"parameter-block", WITH_ALL, {0}},
    {"combined-texture-sampler", WITH_ALL, {0}},
    {"rasterization", WITH_ALL, {0}},
    {"surface", WITH_ALL, {0}},
    {"timestamp-query", WITH_ALL, {0}},
    {"has-ptr", WITH_ANY, {0}},
    {"atomic-half", WITH_ANY, {0}},
    {"atomic-bfloat16", WITH_ANY, {0}},
    {"sm_5_1", WITH_ANY, {0}},
};

/* Any other name that starts like this is known, and never present on Vulkan. */
static const char *const absent_families[] = {"cooperative-matrix-", "sm_6_"};

static bool is_present(const vkml_gpu_info *device, const feature *f)
{
    size_t needed = 0, met = 0;
    for (; needed < VKML_COUNT(f->needs) && f->needs[needed]; needed++) {
        const vkml_gpu_feature *need = vkml_gpu_find_feature(device, f->needs[needed]);
        met += need && need->present;
    }
    switch (f->present) {
    case WITH_ALL:
        return met == needed;
    case WITH_ANY:
        return met > 0;
    case WITH_PREVIOUS:
        return met == needed && is_present(device, f - 1);
    default:
        return device->software == (f->present == ON_SOFTWARE);
    }
}

static const feature *find_feature(const char *name, vkml_loc at, vkml_error *err)
{
    static const feature absent = {.present = WITH_ANY};
    vkml_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < VKML_COUNT(features); i++) {
        if (strcmp(features[i].name, name) == 0) {
            return &features[i];
        }
        vkml_suggestion_offer(&suggestion, features[i].name);
    }
    for (size_t i = 0; i < VKML_COUNT(absent_families); i++) {
        if (vkml_starts_with(name, absent_families[i])) {
            return &absent;
        }
    }
    vkml_error_set(err, VKML_ERR_INPUT, at, "unknown feature '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}

bool vkml_require_features(const vkml_gpu_info *device, const vkml_strings *names, vkml_loc at,
                           vkml_error *err)
{
    const char *lacking = NULL;
    for (size_t i = 0; i < names->count; i++) {
        const feature *f = find_feature(names->items[i], at, err);
        if (!f) {
            return false;
        }
        if (!lacking && !is_present(device, f)) {
            lacking = names->items[i];
        }
    }
    return !lacking || vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                                 "the device lacks the feature '%s'", lacking);
}
