/* Holds a kernel against a device. */
#include <inttypes.h>
#include <spirv/unified1/spirv.h>

#include "runtime/device/backend.h"
#include "runtime/device/needs.h"

#define KIND(name) (1U << VKML_DESCRIPTOR_##name)

enum {
    COOPERATIVE_MATRIX_CAPABILITY = 6022
};

static bool declares(const vkml_kernel *kernel, uint32_t capability)
{
    VKML_EACH(const uint32_t, declared, &kernel->capabilities) {
        if (*declared == capability) {
            return true;
        }
    }
    return false;
}

bool vkml_kernel_uses_subgroups(const vkml_kernel *kernel)
{
    bool uses = declares(kernel, COOPERATIVE_MATRIX_CAPABILITY);
    for (uint32_t i = SpvCapabilityGroupNonUniform; i <= SpvCapabilityGroupNonUniformQuad; i++) {
        uses |= declares(kernel, i);
    }
    return uses;
}

static uint64_t group_threads(const vkml_kernel *kernel)
{
    uint64_t threads = 0;
    return vkml_multiply((uint64_t)kernel->group_size[0] * kernel->group_size[1],
                         kernel->group_size[2], &threads)
               ? threads
               : UINT64_MAX;
}

static uint64_t count_descriptors(const vkml_kernel *kernel, uint32_t kinds,
                                  uint32_t unbounded_count)
{
    uint64_t count = 0;
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        if ((kinds >> descriptor->kind) & 1) {
            count += descriptor->count ? descriptor->count : unbounded_count;
        }
    }
    return count;
}

uint64_t vkml_kernel_set_count(const vkml_kernel *kernel)
{
    uint64_t count = 0;
    VKML_EACH(const vkml_descriptor, descriptor, &kernel->descriptors) {
        count = vkml_max(count, (uint64_t)descriptor->set + 1);
    }
    return count;
}

static bool check_limits(const vkml_gpu_limits *limits, const vkml_kernel *kernel,
                         uint32_t unbounded, vkml_error *err)
{
    const struct {
        const char *what;
        uint64_t needed, limit;
    } rows[] = {
        {"threads in a group", group_threads(kernel), limits->threads},
        {"threads along a group's x", kernel->group_size[0], limits->group_size[0]},
        {"threads along a group's y", kernel->group_size[1], limits->group_size[1]},
        {"threads along a group's z", kernel->group_size[2], limits->group_size[2]},
        {"bytes of shared memory", kernel->shared_bytes, limits->shared_bytes},
        {"bytes of push constants", kernel->push_bytes, limits->push_bytes},
        {"descriptor sets", vkml_kernel_set_count(kernel), limits->sets},
        {"uniform buffers", count_descriptors(kernel, KIND(UNIFORM_BUFFER), unbounded),
         limits->uniform_buffers},
        {"storage buffers", count_descriptors(kernel, KIND(STORAGE_BUFFER), unbounded),
         limits->storage_buffers},
        {"sampled images",
         count_descriptors(kernel,
                           KIND(SAMPLED_IMAGE) | KIND(COMBINED_IMAGE) | KIND(UNIFORM_TEXEL_BUFFER),
                           unbounded),
         limits->sampled_images},
        {"storage images",
         count_descriptors(kernel, KIND(STORAGE_IMAGE) | KIND(STORAGE_TEXEL_BUFFER), unbounded),
         limits->storage_images},
        {"samplers", count_descriptors(kernel, KIND(SAMPLER) | KIND(COMBINED_IMAGE), unbounded),
         limits->samplers},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].needed > rows[i].limit) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "needs %" PRIu64 " %s, and the device's limit is %" PRIu64,
                             rows[i].needed, rows[i].what, rows[i].limit);
        }
    }
    return true;
}

bool vkml_gpu_can_require_subgroups(const vkml_gpu_info *info, const vkml_kernel *kernel,
                                    uint32_t size)
{
    const vkml_gpu_limits *limits = &info->limits;
    return size >= limits->min_subgroup_size && size <= limits->max_subgroup_size &&
           group_threads(kernel) <= (uint64_t)size * limits->subgroups;
}

/* A cooperative matrix is spread over all lanes of a subgroup, so none may be missing. */
static bool fills_subgroups(const vkml_kernel *kernel, uint32_t size)
{
    return !declares(kernel, COOPERATIVE_MATRIX_CAPABILITY) || kernel->group_size[0] % size == 0;
}

uint32_t vkml_gpu_subgroup_size(const vkml_gpu_info *info, const vkml_kernel *kernel)
{
    if (kernel->subgroup_size) {
        return kernel->subgroup_size;
    }
    uint32_t usual = info->limits.subgroup_size;
    for (uint32_t size = usual / 2; size && !fills_subgroups(kernel, usual); size /= 2) {
        if (fills_subgroups(kernel, size) && vkml_gpu_can_require_subgroups(info, kernel, size)) {
            return size;
        }
    }
    return usual;
}

bool vkml_gpu_mention_subgroups(const vkml_gpu_info *info, const vkml_kernel *kernel,
                                vkml_error *err)
{
    bool uses = vkml_kernel_uses_subgroups(kernel);
    if (uses) {
        vkml_error_append(err, "\n  note: '%s' runs in subgroups of %u lanes on this device",
                          kernel->entry, vkml_gpu_subgroup_size(info, kernel));
    }
    return uses;
}

static bool check_subgroups(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err)
{
    uint32_t size = vkml_gpu_subgroup_size(info, kernel), usual = info->limits.subgroup_size;
    if (size != usual && !vkml_gpu_can_require_subgroups(info, kernel, size)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "needs a subgroup_size of %u, and the device's is %u", size, usual);
    }
    return fills_subgroups(kernel, size) ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "needs whole subgroups for its cooperative matrices: its %u threads along x "
                     "are no multiple of the subgroup_size, %u",
                     kernel->group_size[0], size);
}

/* A binding of several kinds, as the bindless heap has, is mutable among them. */
static bool check_descriptor_kinds(const vkml_gpu_info *info, const vkml_kernel *kernel,
                                   vkml_error *err)
{
    bool mutable = false;
    VKML_EACH(const vkml_descriptor, a, &kernel->descriptors) {
        VKML_EACH(const vkml_descriptor, b, &kernel->descriptors) {
            mutable |= a->set == b->set && a->binding == b->binding && a->kind != b->kind;
        }
    }
    return (!mutable || vkml_features_require(info, "mutableDescriptorType", err)) &&
           (!count_descriptors(kernel, KIND(ACCELERATION_STRUCTURE), 1) ||
            vkml_features_require(info, "accelerationStructure", err));
}

bool vkml_gpu_check_kernel(const vkml_gpu_info *info, const vkml_kernel *kernel,
                           uint32_t unbounded_count, vkml_error *err)
{
    if (kernel->has_empty_array) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "needs values for its specialization constants, whose defaults give an "
                         "array a length below 1");
    }
    return vkml_features_check(info, kernel, err) && vkml_coopmats_check(info, kernel, err) &&
           check_limits(&info->limits, kernel, unbounded_count, err) &&
           check_subgroups(info, kernel, err) && check_descriptor_kinds(info, kernel, err);
}

void vkml_gpu_mode_add(vkml_gpu_mode *mode, const vkml_kernel *kernel)
{
    mode->prints |= kernel->prints;
    mode->ray_query |= declares(kernel, SpvCapabilityRayQueryKHR) ||
                       declares(kernel, SpvCapabilityRayTracingKHR) ||
                       count_descriptors(kernel, KIND(ACCELERATION_STRUCTURE), 1);
}
