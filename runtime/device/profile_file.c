/* Profiles from files: Vulkan's own format, and the output of `vkml devices --json`. */
#include <inttypes.h>
#include <string.h>

#include "runtime/device/profile.h"

enum {
    MIN_LANES = 4,
    MAX_LANES = 128,
    MAX_THREADS = 4096,
    MAX_MATRIX_SIDE = 1024,
    MAX_PROFILES = 64, /* that one may require, at any depth */
};

/* ---- Limits */

typedef struct {
    const char *name, *vulkan_name;
    size_t offset_bytes, size_bytes;
    size_t axis; /* where Vulkan has an array */
} limit;

/* clang-format off */
#define AXIS(name, vulkan_name, member, axis)                                                      \
    {name, vulkan_name, offsetof(vkml_gpu_limits, member), sizeof((vkml_gpu_limits){0}.member), axis}
#define LIMIT(name, vulkan_name, member) AXIS(name, vulkan_name, member, 0)
/* clang-format on */

static const limit limits[] = {
    LIMIT("memory_bytes", "", memory_bytes),
    LIMIT("max_buffer_bytes", "maxBufferSize", buffer_bytes),
    LIMIT("max_binding_bytes", "maxStorageBufferRange", storage_range_bytes),
    LIMIT("binding_alignment", "minStorageBufferOffsetAlignment", storage_alignment),
    LIMIT("max_uniform_bytes", "maxUniformBufferRange", uniform_range_bytes),
    LIMIT("max_texels", "maxTexelBufferElements", texel_count),
    LIMIT("texel_alignment", "minTexelBufferOffsetAlignment", texel_alignment),
    LIMIT("shared_bytes", "maxComputeSharedMemorySize", shared_bytes),
    LIMIT("push_bytes", "maxPushConstantsSize", push_bytes),
    LIMIT("max_threads", "maxComputeWorkGroupInvocations", threads),
    AXIS("max_threads_x", "maxComputeWorkGroupSize", group_size[0], 0),
    AXIS("max_threads_y", "maxComputeWorkGroupSize", group_size[1], 1),
    AXIS("max_threads_z", "maxComputeWorkGroupSize", group_size[2], 2),
    AXIS("max_groups_x", "maxComputeWorkGroupCount", groups[0], 0),
    AXIS("max_groups_y", "maxComputeWorkGroupCount", groups[1], 1),
    AXIS("max_groups_z", "maxComputeWorkGroupCount", groups[2], 2),
    LIMIT("subgroup_size", "subgroupSize", subgroup_size),
    LIMIT("min_subgroup_size", "minSubgroupSize", min_subgroup_size),
    LIMIT("max_subgroup_size", "maxSubgroupSize", max_subgroup_size),
    LIMIT("max_subgroups", "maxComputeWorkgroupSubgroups", subgroups),
    LIMIT("max_sets", "maxBoundDescriptorSets", sets),
    LIMIT("max_uniform_buffers", "maxPerStageDescriptorUniformBuffers", uniform_buffers),
    LIMIT("max_storage_buffers", "maxPerStageDescriptorStorageBuffers", storage_buffers),
    LIMIT("max_sampled_images", "maxPerStageDescriptorSampledImages", sampled_images),
    LIMIT("max_storage_images", "maxPerStageDescriptorStorageImages", storage_images),
    LIMIT("max_samplers", "maxPerStageDescriptorSamplers", samplers),
    LIMIT("max_extent_1d", "maxImageDimension1D", image_extent[VKML_IMAGE_1D]),
    LIMIT("max_extent_2d", "maxImageDimension2D", image_extent[VKML_IMAGE_2D]),
    LIMIT("max_extent_3d", "maxImageDimension3D", image_extent[VKML_IMAGE_3D]),
    LIMIT("max_extent_cube", "maxImageDimensionCube", image_extent[VKML_IMAGE_CUBE]),
    LIMIT("max_layers", "maxImageArrayLayers", image_layers),
};

const char *vkml_profile_limit(const vkml_gpu_limits *all, size_t index, uint64_t *value)
{
    if (index >= VKML_COUNT(limits)) {
        return NULL;
    }
    *value = 0;
    memcpy(value, (const char *)all + limits[index].offset_bytes, limits[index].size_bytes);
    return limits[index].name;
}

static bool read_count(const vkml_json *json, uint64_t least, uint64_t most, uint64_t *count,
                       vkml_error *err)
{
    if (!vkml_json_expect(json, VKML_JSON_NUMBER, err)) {
        return false;
    }
    *count = json->number.magnitude;
    return (json->number.exact && json->number.real >= 0 && *count >= least && *count <= most) ||
           vkml_json_fail(err, json, "expected a whole number from %" PRIu64 " to %" PRIu64, least,
                          most);
}

static bool read_word(const vkml_json *json, uint32_t least, uint32_t most, uint32_t *word,
                      vkml_error *err)
{
    uint64_t count = 0;
    bool ok = read_count(json, least, most, &count, err);
    *word = (uint32_t)count;
    return ok;
}

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static bool read_limit(const vkml_json *json, const limit *row, vkml_gpu_limits *all,
                       vkml_error *err)
{
    bool lanes = strstr(row->name, "subgroup_size"), threads = strstr(row->name, "threads");
    uint64_t value = 0, most = lanes     ? MAX_LANES
                               : threads ? MAX_THREADS
                                         : UINT64_MAX >> (64 - 8 * row->size_bytes);
    if (!read_count(json, 0, most, &value, err)) {
        return false;
    }
    if ((lanes || strstr(row->name, "alignment")) && !is_power_of_two(value)) {
        return vkml_json_fail(err, json, "expected a power of two, not %" PRIu64, value);
    }
    value = lanes ? vkml_max(value, MIN_LANES) : value;
    memcpy((char *)all + row->offset_bytes, &value, row->size_bytes);
    return true;
}

/* ---- What both formats have */

typedef struct {
    vkml_arena *arena;
    vkml_gpu_info *info;
    const vkml_json *root;
    size_t profile_count;
} reader;

static bool set_supported(reader *it, const char *name, bool supported, vkml_error *err)
{
    vkml_strings *names = &it->info->supported;
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0) {
            names->items[i] = supported ? name : names->items[--names->count];
            return true;
        }
    }
    return !supported || VKML_APPEND(it->arena, names, name, err);
}

static bool read_names(reader *it, const vkml_json *list, vkml_error *err)
{
    if (!vkml_json_expect(list, VKML_JSON_ARRAY, err)) {
        return false;
    }
    VKML_JSON_EACH(name, list) {
        if (!vkml_json_expect(name, VKML_JSON_STRING, err) ||
            !set_supported(it, name->string, true, err)) {
            return false;
        }
    }
    return true;
}

/* Leaves `text` alone if the key is absent. */
static bool read_text(const vkml_json *object, const char *key, const char **text, vkml_error *err)
{
    const vkml_json *json = vkml_json_get(object, key);
    if (json && !vkml_json_expect(json, VKML_JSON_STRING, err)) {
        return false;
    }
    *text = json ? json->string : *text;
    return true;
}

static const char *name_of(const vkml_json *item)
{
    const vkml_json *name = vkml_json_get(item, "name");
    return item->key ? item->key : name && name->kind == VKML_JSON_STRING ? name->string : "";
}

static const vkml_json *pick(const vkml_json *all, const char *part, vkml_error *err)
{
    VKML_JSON_EACH(item, all) {
        if (!part || strstr(name_of(item), part)) {
            return vkml_json_expect(item, VKML_JSON_OBJECT, err) ? item : NULL;
        }
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "the file lists no device or profile%s%s",
                   part ? " whose name holds " : "", part ? part : "");
    VKML_JSON_EACH(item, all) {
        vkml_error_append(err, "\n  %s", name_of(item));
    }
    vkml_json_locate(all, err);
    return NULL;
}

/* ---- `vkml devices --json` */

static bool read_dtype(const vkml_json *json, vkml_dtype *dtype, vkml_error *err)
{
    if (!vkml_json_expect(json, VKML_JSON_STRING, err)) {
        return false;
    }
    bool ok = vkml_dtype_parse(json->string, dtype, err);
    if (!ok) {
        vkml_json_locate(json, err);
    }
    return ok;
}

static bool read_shape(const vkml_json *json, vkml_coopmat *shape, vkml_error *err)
{
    static const char *const keys[] = {"m", "n", "k", "input", "sum"};
    const vkml_json *members[VKML_COUNT(keys)];
    for (size_t i = 0; i < VKML_COUNT(keys); i++) {
        members[i] = vkml_json_get(json, keys[i]);
        if (!members[i]) {
            return vkml_json_fail(err, json, "a cooperative matrix needs '%s'", keys[i]);
        }
    }
    const vkml_json *b = vkml_json_get(json, "b"), *c = vkml_json_get(json, "c");
    const vkml_json *saturates = vkml_json_get(json, "saturates");
    const char *scope = "";
    bool ok = read_word(members[0], 1, MAX_MATRIX_SIDE, &shape->m, err) &&
              read_word(members[1], 1, MAX_MATRIX_SIDE, &shape->n, err) &&
              read_word(members[2], 1, MAX_MATRIX_SIDE, &shape->k, err) &&
              read_dtype(members[3], &shape->input, err) &&
              read_dtype(members[4], &shape->sum, err) && read_text(json, "scope", &scope, err) &&
              (!b || read_dtype(b, &shape->b, err)) && (!c || read_dtype(c, &shape->c, err)) &&
              (!saturates || vkml_json_expect(saturates, VKML_JSON_BOOL, err));
    shape->saturates = ok && saturates && saturates->number.magnitude;
    shape->workgroup_scope = strcmp(scope, "workgroup") == 0;
    return ok;
}

static bool read_shapes(reader *it, const vkml_json *list, bool units, vkml_error *err)
{
    if (list && !vkml_json_expect(list, VKML_JSON_ARRAY, err)) {
        return false;
    }
    VKML_JSON_EACH(item, list) {
        vkml_coopmat *shape = units ? VKML_PUSH(it->arena, &it->info->coopmat_units, err)
                                    : VKML_PUSH(it->arena, &it->info->coopmats, err);
        if (!shape || !read_shape(item, shape, err)) {
            return false;
        }
    }
    return true;
}

static bool read_features(reader *it, const vkml_gpu_info *known, const vkml_json *features,
                          vkml_error *err)
{
    if (features && !vkml_json_expect(features, VKML_JSON_OBJECT, err)) {
        return false;
    }
    VKML_JSON_EACH(member, features) {
        const vkml_gpu_feature *feature = vkml_gpu_find_feature(known, member->key);
        if (!feature) {
            return vkml_json_fail(err, member, "unknown feature '%s'", member->key);
        }
        if (!vkml_json_expect(member, VKML_JSON_BOOL, err) ||
            !set_supported(it, feature->vulkan_name, member->number.magnitude, err)) {
            return false;
        }
    }
    return true;
}

static bool read_limits(reader *it, const vkml_json *device, vkml_error *err)
{
    vkml_gpu_limits *all = &it->info->limits;
    /* What a file leaves out should not undercut what it states. */
    all->group_size[0] = all->group_size[1] = MAX_THREADS;
    for (const limit *row = limits; row < limits + VKML_COUNT(limits); row++) {
        const vkml_json *json = vkml_json_get(device, row->name);
        json = json ? json : vkml_json_get(vkml_json_get(device, "limits"), row->name);
        if (json && !read_limit(json, row, all, err)) {
            return false;
        }
    }
    const vkml_json *count = vkml_json_get(device, "multiprocessors");
    return !count || read_word(count, 1, UINT16_MAX, &it->info->multiprocessors, err);
}

/* What vkml works out from the rest, such as `coopmat_m`, is known but not read. */
static bool check_keys(const vkml_gpu_info *known, const vkml_json *device, vkml_error *err)
{
    static const char *const others[] = {"index",     "caveat",   "limits",       "features",
                                         "supported", "coopmats", "coopmat_units"};
    VKML_JSON_EACH(member, device) {
        vkml_suggestion nearest = {.wrong = member->key};
        VKML_EACH(const vkml_gpu_property, property, &known->properties) {
            vkml_suggestion_offer(&nearest, property->name);
        }
        for (size_t i = 0; i < VKML_COUNT(limits); i++) {
            vkml_suggestion_offer(&nearest, limits[i].name);
        }
        for (size_t i = 0; i < VKML_COUNT(others); i++) {
            vkml_suggestion_offer(&nearest, others[i]);
        }
        if (!nearest.nearest || strcmp(nearest.nearest, member->key) != 0) {
            vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown property '%s'", member->key);
            vkml_suggestion_append(&nearest, err);
            vkml_json_locate(member, err);
            return false;
        }
    }
    return true;
}

static bool read_device(reader *it, const vkml_json *device, vkml_error *err)
{
    vkml_gpu_info *info = it->info;
    const vkml_json *supported = vkml_json_get(device, "supported");
    const char *vendor = "", *type = "integrated";
    vkml_gpu_info known = *info;
    bool ok = vkml_gpu_info_derive(&known, it->arena, err) && check_keys(&known, device, err) &&
              read_text(device, "name", &info->name, err) &&
              read_text(device, "vulkan", &info->vulkan, err) &&
              read_text(device, "vendor", &vendor, err) && read_text(device, "type", &type, err) &&
              read_limits(it, device, err) && (!supported || read_names(it, supported, err)) &&
              read_features(it, &known, vkml_json_get(device, "features"), err) &&
              read_shapes(it, vkml_json_get(device, "coopmats"), false, err) &&
              read_shapes(it, vkml_json_get(device, "coopmat_units"), true, err);
    info->vendor_id = vkml_gpu_vendor_id(vendor);
    info->type = strcmp(type, "discrete") == 0   ? VKML_GPU_DISCRETE
                 : strcmp(type, "software") == 0 ? VKML_GPU_SOFTWARE
                 : strcmp(type, "virtual") == 0  ? VKML_GPU_VIRTUAL
                                                 : VKML_GPU_INTEGRATED;
    return ok;
}

/* ---- Vulkan profiles */

static bool read_vulkan_limit(reader *it, const vkml_json *member, vkml_error *err)
{
    for (const limit *row = limits; row < limits + VKML_COUNT(limits); row++) {
        if (strcmp(row->vulkan_name, member->key) != 0) {
            continue;
        }
        bool listed = member->kind == VKML_JSON_ARRAY && row->axis < member->count;
        if (!read_limit(listed ? &member->items[row->axis] : member, row, &it->info->limits, err)) {
            return false;
        }
    }
    return true;
}

/* Goes by members' names alone, since Vulkan has each in several structures. */
static bool read_member(reader *it, const vkml_json *member, vkml_error *err)
{
    vkml_gpu_info *info = it->info;
    if (member->kind == VKML_JSON_OBJECT) {
        VKML_JSON_EACH(inner, member) {
            if (!read_member(it, inner, err)) {
                return false;
            }
        }
        return true;
    }
    if (member->kind == VKML_JSON_BOOL) {
        return !member->number.magnitude || set_supported(it, member->key, true, err);
    }
    if (vkml_starts_with(member->key, "VK_")) { /* an extension, with its version */
        return set_supported(it, member->key, true, err);
    }
    if (strcmp(member->key, "subgroupSupportedOperations") == 0) {
        return read_names(it, member, err);
    }
    if (strcmp(member->key, "vendorID") == 0) {
        return read_word(member, 0, UINT32_MAX, &info->vendor_id, err);
    }
    if (strcmp(member->key, "shaderSMCount") == 0) {
        return read_word(member, 1, UINT16_MAX, &info->multiprocessors, err);
    }
    return read_vulkan_limit(it, member, err);
}

/* Of a list of alternatives, the first is taken. */
static bool read_capability(reader *it, const vkml_json *name, vkml_error *err)
{
    name = name->kind == VKML_JSON_ARRAY && name->count ? name->items : name;
    if (!vkml_json_expect(name, VKML_JSON_STRING, err)) {
        return false;
    }
    const vkml_json *block = vkml_json_get(vkml_json_get(it->root, "capabilities"), name->string);
    if (!block) {
        return vkml_json_fail(err, name, "the file has no capabilities named '%s'", name->string);
    }
    static const char *const parts[] = {"extensions", "features", "properties"};
    for (size_t i = 0; i < VKML_COUNT(parts); i++) {
        const vkml_json *part = vkml_json_get(block, parts[i]);
        if (part &&
            !(vkml_json_expect(part, VKML_JSON_OBJECT, err) && read_member(it, part, err))) {
            return false;
        }
    }
    return true;
}

/* A profile that it requires from another file adds nothing. */
static bool read_profile(reader *it, const vkml_json *profile, vkml_error *err)
{
    if (++it->profile_count > MAX_PROFILES) {
        return vkml_json_fail(err, profile, "profiles require more than %d others, or themselves",
                              MAX_PROFILES);
    }
    const vkml_json *required = vkml_json_get(profile, "profiles");
    VKML_JSON_EACH(name, required) {
        if (!vkml_json_expect(name, VKML_JSON_STRING, err)) {
            return false;
        }
        const vkml_json *other = vkml_json_get(profile->parent, name->string);
        if (other && !read_profile(it, other, err)) {
            return false;
        }
    }
    const vkml_json *capabilities = vkml_json_get(profile, "capabilities");
    VKML_JSON_EACH(name, capabilities) {
        if (!read_capability(it, name, err)) {
            return false;
        }
    }
    it->info->name = profile->key;
    return read_text(profile, "api-version", &it->info->vulkan, err);
}

static bool read_either(reader *it, const char *part, vkml_error *err)
{
    const vkml_json *profiles = vkml_json_get(it->root, "profiles");
    const vkml_json *devices = vkml_json_get(it->root, "devices");
    if (profiles) {
        const vkml_json *profile =
            vkml_json_expect(profiles, VKML_JSON_OBJECT, err) ? pick(profiles, part, err) : NULL;
        return profile && read_profile(it, profile, err);
    }
    if (devices) {
        const vkml_json *device = pick(devices, part, err);
        return device && read_device(it, device, err);
    }
    return it->root->kind == VKML_JSON_OBJECT
               ? read_device(it, it->root, err)
               : vkml_json_fail(err, it->root,
                                "expected a Vulkan profile, the output of "
                                "'vkml devices --json', or one device of that");
}

bool vkml_profile_read(vkml_arena *arena, const vkml_json *root, const char *part,
                       vkml_gpu_info *info, vkml_error *err)
{
    vkml_gpu_limits *all = &info->limits;
    all->min_subgroup_size = MAX_LANES;
    info->name = root->path;
    if (!read_either(&(reader){arena, info, root, 0}, part, err)) {
        return false;
    }
    all->min_subgroup_size = (uint32_t)vkml_min(all->min_subgroup_size, all->subgroup_size);
    all->max_subgroup_size = (uint32_t)vkml_max(all->max_subgroup_size, all->subgroup_size);
    info->name = vkml_format(arena, err, VKML_SIMULATED "%s", info->name);
    info->driver = vkml_format(arena, err, "simulator, from %s", root->path);
    return info->name && info->driver;
}
