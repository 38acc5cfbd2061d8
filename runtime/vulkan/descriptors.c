/* Descriptor sets. Equal launches share them, for as long as their batch keeps them. */
#include <string.h>

#include "runtime/vulkan/private/batch.h"

VkDescriptorType vkml_vk_descriptor_type(vkml_descriptor_kind kind)
{
    static const VkDescriptorType types[] = {
        [VKML_DESCRIPTOR_UNIFORM_BUFFER] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
        [VKML_DESCRIPTOR_STORAGE_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        [VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
        [VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
        [VKML_DESCRIPTOR_SAMPLED_IMAGE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
        [VKML_DESCRIPTOR_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
        [VKML_DESCRIPTOR_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER,
        [VKML_DESCRIPTOR_COMBINED_IMAGE] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
        [VKML_DESCRIPTOR_ACCELERATION_STRUCTURE] = VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR,
    };
    return types[kind];
}

bool vkml_batch_create_descriptor_pool(vkml_vk_device *device, vkml_batch *batch, uint32_t capacity,
                                       vkml_error *err)
{
    VkDescriptorPoolSize sizes[VKML_DESCRIPTOR_ACCELERATION_STRUCTURE + 2];
    uint32_t count = 0;
    for (vkml_descriptor_kind kind = 0; kind <= VKML_DESCRIPTOR_ACCELERATION_STRUCTURE; kind++) {
        if (kind != VKML_DESCRIPTOR_ACCELERATION_STRUCTURE || device->mode.ray_query) {
            sizes[count++] = (VkDescriptorPoolSize){vkml_vk_descriptor_type(kind), capacity};
        }
    }
    if (vkml_gpu_supports(device->gpu.info, "mutableDescriptorType")) {
        sizes[count++] = (VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_MUTABLE_EXT, capacity};
    }
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = capacity,
                                       .poolSizeCount = count,
                                       .pPoolSizes = sizes};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    VkResult result = device->vk->CreateDescriptorPool(device->handle, &info, NULL, &pool);
    if (!vkml_vk_device_succeeded(device, result, "make room for descriptors", err)) {
        return false;
    }
    device->vk->DestroyDescriptorPool(device->handle, batch->sets.pool, NULL);
    batch->sets.pool = pool;
    batch->sets.capacity = capacity;
    return true;
}

static size_t sampler_index(vkml_sampler_desc sampler)
{
    return ((size_t)sampler.address * 2 + sampler.nearest) * 2 + sampler.compare_less;
}

static bool find_sampler(vkml_vk_device *device, vkml_sampler_desc desc, VkSampler *sampler,
                         vkml_error *err)
{
    static const VkSamplerAddressMode modes[] = {
        [VKML_ADDRESS_REPEAT] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
        [VKML_ADDRESS_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
        [VKML_ADDRESS_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
        [VKML_ADDRESS_BORDER] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    };
    VkSampler *kept = &device->samplers[sampler_index(desc)];
    VkResult result = VK_SUCCESS;
    if (!*kept) {
        VkFilter filter = desc.nearest ? VK_FILTER_NEAREST : VK_FILTER_LINEAR;
        VkSamplerCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                    .magFilter = filter,
                                    .minFilter = filter,
                                    .mipmapMode = desc.nearest ? VK_SAMPLER_MIPMAP_MODE_NEAREST
                                                               : VK_SAMPLER_MIPMAP_MODE_LINEAR,
                                    .addressModeU = modes[desc.address],
                                    .addressModeV = modes[desc.address],
                                    .addressModeW = modes[desc.address],
                                    .compareEnable = desc.compare_less,
                                    .compareOp = VK_COMPARE_OP_LESS,
                                    .maxLod = VK_LOD_CLAMP_NONE};
        result = device->vk->CreateSampler(device->handle, &info, NULL, kept);
    }
    *sampler = *kept;
    return vkml_vk_device_succeeded(device, result, "make a sampler", err);
}

typedef struct {
    vkml_vk_device *device;
    VkBufferView handle;
} texel_view;

static void destroy_view(void *object)
{
    texel_view *view = object;
    view->device->vk->DestroyBufferView(view->device->handle, view->handle, NULL);
}

static bool create_view(vkml_vk_device *device, vkml_batch *batch, const vkml_gpu_binding *binding,
                        VkBufferView *handle, vkml_error *err)
{
    uint64_t texel_bytes = binding->format.channels * vkml_dtype_size(binding->format.dtype);
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = vkml_vk_handle(binding->range),
                                   .format = vkml_vk_format(binding->format),
                                   .offset = vkml_vk_offset(binding->range),
                                   .range = binding->range.size_bytes / texel_bytes * texel_bytes};
    texel_view *view = VKML_NEW(&batch->sets.arena, texel_view, 1, err);
    if (!view || !vkml_vk_device_succeeded(
                     device, device->vk->CreateBufferView(device->handle, &info, NULL, handle),
                     "make a texel buffer", err)) {
        return false;
    }
    *view = (texel_view){device, *handle};
    return vkml_arena_defer(&batch->sets.arena, destroy_view, view, err);
}

/* A block's range covers the padding that std140 adds to its end. */
static VkDescriptorBufferInfo place_block(vkml_batch *batch, const vkml_gpu_binding *binding)
{
    uint64_t size_bytes = binding->range.size_bytes, padded_bytes = vkml_round_up(size_bytes, 16);
    uint64_t offset_bytes = batch->sets.uniforms.used_bytes;
    unsigned char *bytes = batch->sets.uniforms.buffer->mapped + offset_bytes;
    memcpy(bytes, binding->block, size_bytes);
    memset(bytes + size_bytes, 0, padded_bytes - size_bytes);
    batch->sets.uniforms.used_bytes += vkml_round_up(size_bytes, VKML_UNIFORM_ALIGNMENT);
    const vkml_region *seen =
        batch->sets.device_uniforms.buffer ? &batch->sets.device_uniforms : &batch->sets.uniforms;
    return (VkDescriptorBufferInfo){seen->buffer->handle, offset_bytes, padded_bytes};
}

/* What one VkWriteDescriptorSet points to. */
typedef struct {
    const vkml_gpu_binding *binding; /* NULL if the launch has none for it */
    VkDescriptorBufferInfo buffer;
    VkDescriptorImageInfo image;
    VkBufferView view;
    VkAccelerationStructureKHR scene;
    VkWriteDescriptorSetAccelerationStructureKHR scenes;
} content;

static bool describe(vkml_vk_device *device, vkml_batch *batch, const vkml_gpu_binding *binding,
                     content *it, vkml_error *err)
{
    const vkml_gpu_range *range = &binding->range;
    it->buffer.range = VK_WHOLE_SIZE;
    it->image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    it->image.imageView = binding->image ? vkml_vk_image_of(binding->image)->view : VK_NULL_HANDLE;
    bool samples =
        binding->kind == VKML_DESCRIPTOR_SAMPLER || binding->kind == VKML_DESCRIPTOR_COMBINED_IMAGE;
    it->scenes = (VkWriteDescriptorSetAccelerationStructureKHR){
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR,
        .accelerationStructureCount = 1,
        .pAccelerationStructures = &it->scene};
    if (binding->block && binding->kind == VKML_DESCRIPTOR_ACCELERATION_STRUCTURE) {
        return vkml_batch_build_scene(device, batch, binding->block, range->size_bytes, &it->scene,
                                      err);
    }
    if (binding->block) {
        it->buffer = place_block(batch, binding);
    } else if (range->buffer && binding->kind == VKML_DESCRIPTOR_STORAGE_BUFFER) {
        it->buffer = (VkDescriptorBufferInfo){vkml_vk_handle(*range), vkml_vk_offset(*range),
                                              range->size_bytes};
    } else if (range->buffer) {
        return create_view(device, batch, binding, &it->view, err);
    } else if (!binding->image && binding->kind != VKML_DESCRIPTOR_SAMPLER &&
               !vkml_gpu_supports(device->gpu.info, "nullDescriptor")) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "an empty or null argument needs nullDescriptor of VK_EXT_robustness2, "
                         "which the device lacks");
    }
    return !samples || find_sampler(device, binding->sampler, &it->image.sampler, err);
}

static bool update_sets(vkml_vk_device *device, vkml_batch *batch, const vkml_launch *launch,
                        const VkDescriptorSet *sets, vkml_error *err)
{
    const vkml_vk_pipeline *pipeline = vkml_vk_pipeline_of(launch->pipeline);
    vkml_arena *scratch = &device->stream->scratch;
    vkml_arena_clear(scratch);
    content *contents = VKML_NEW(scratch, content, pipeline->descriptor_count, err);
    VkWriteDescriptorSet *writes =
        VKML_NEW(scratch, VkWriteDescriptorSet, pipeline->descriptor_count, err);
    if (!contents || !writes) {
        return false;
    }
    for (size_t i = 0; i < launch->binding_count; i++) {
        const vkml_gpu_binding *binding = &launch->bindings[i];
        uint32_t first = vkml_pipeline_find_slot(pipeline, binding->set, binding->binding)->first;
        contents[first + binding->element].binding = binding;
    }
    VKML_EACH(const vkml_pipeline_slot, slot, &pipeline->slots) {
        const vkml_gpu_binding null = {.kind = slot->kind};
        for (uint32_t element = 0; element < slot->count; element++) {
            content *it = &contents[slot->first + element];
            const vkml_gpu_binding *binding = it->binding ? it->binding : &null;
            if (!describe(device, batch, binding, it, err)) {
                return false;
            }
            bool structure = binding->kind == VKML_DESCRIPTOR_ACCELERATION_STRUCTURE;
            writes[slot->first + element] =
                (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       .pNext = structure ? &it->scenes : NULL,
                                       .dstSet = sets[slot->set],
                                       .dstBinding = slot->binding,
                                       .dstArrayElement = element,
                                       .descriptorCount = 1,
                                       .descriptorType = vkml_vk_descriptor_type(binding->kind),
                                       .pImageInfo = &it->image,
                                       .pBufferInfo = &it->buffer,
                                       .pTexelBufferView = &it->view};
        }
    }
    device->vk->UpdateDescriptorSets(device->handle, pipeline->descriptor_count, writes, 0, NULL);
    return true;
}

/* Hashes a few bindings at a time, since a call costs more than their bytes do. */
static XXH128_hash_t hash_launch(const vkml_launch *launch)
{
    struct {
        XXH128_hash_t key;
        uint64_t bindings[6][5];
    } chunk;
    chunk.key = (XXH128_hash_t){.low64 = vkml_vk_pipeline_of(launch->pipeline)->id};
    size_t done = 0;
    do {
        size_t count = vkml_min(launch->binding_count - done, VKML_COUNT(chunk.bindings));
        for (size_t i = 0; i < count; i++) {
            const vkml_gpu_binding *it = &launch->bindings[done++];
            XXH128_hash_t object = {.high64 = it->range.offset_bytes};
            if (it->block) {
                object = XXH3_128bits(it->block, it->range.size_bytes);
            } else if (it->image) {
                object.low64 = vkml_vk_image_of(it->image)->id;
            } else if (it->range.buffer) {
                object.low64 = vkml_vk_buffer_of(it->range.buffer)->id;
            }
            uint64_t *words = chunk.bindings[i];
            words[0] = object.low64;
            words[1] = object.high64;
            words[2] = it->range.size_bytes;
            words[3] = (uint64_t)it->set << 32 | it->binding;
            words[4] = (uint64_t)it->element << 32 | it->kind << 24 |
                       sampler_index(it->sampler) << 16 |
                       (it->format.channels ? vkml_vk_format(it->format) : 0);
        }
        chunk.key = XXH3_128bits(&chunk, sizeof chunk.key + count * sizeof *chunk.bindings);
    } while (done < launch->binding_count);
    return chunk.key;
}

/* The entry that has the key, or else the free one that would. */
static vkml_written_sets *look_up(vkml_set_cache *cache, XXH128_hash_t key)
{
    for (uint64_t place = key.low64;; place++) {
        vkml_written_sets *it = &cache->written[place % VKML_COUNT(cache->written)];
        if (!it->sets || (it->key.low64 == key.low64 && it->key.high64 == key.high64)) {
            return it;
        }
    }
}

static const VkDescriptorSet *create_sets(vkml_vk_device *device, vkml_batch *batch,
                                          const vkml_launch *launch, vkml_error *err)
{
    const vkml_vk_pipeline *pipeline = vkml_vk_pipeline_of(launch->pipeline);
    VkDescriptorSet *sets = VKML_NEW(&batch->sets.arena, VkDescriptorSet, pipeline->set_count, err);
    if (!sets) {
        return NULL;
    }
    batch->sets.used += pipeline->descriptor_count + pipeline->set_count;
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = batch->sets.pool,
                                        .descriptorSetCount = pipeline->set_count,
                                        .pSetLayouts = pipeline->set_layouts};
    VkResult result = device->vk->AllocateDescriptorSets(device->handle, &info, sets);
    bool ok = vkml_vk_device_succeeded(device, result, "allocate descriptors", err) &&
              update_sets(device, batch, launch, sets, err);
    return ok ? sets : NULL;
}

static void add_needs(const vkml_launch *launch, vkml_batch_needs *needs)
{
    const vkml_vk_pipeline *pipeline = vkml_vk_pipeline_of(launch->pipeline);
    needs->descriptors = pipeline->descriptor_count + pipeline->set_count;
    for (size_t i = 0; i < launch->binding_count; i++) {
        if (launch->bindings[i].block) {
            needs->uniform_bytes +=
                vkml_round_up(launch->bindings[i].range.size_bytes, VKML_UNIFORM_ALIGNMENT);
        }
    }
}

vkml_batch *vkml_stream_write_sets(vkml_vk_device *device, const vkml_launch *launch,
                                   const VkDescriptorSet **sets, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    vkml_batch_needs needs = {.load = vkml_pace_estimate(stream, launch)};
    if (!vkml_vk_pipeline_of(launch->pipeline)->set_count) {
        return vkml_stream_batch(device, needs, err);
    }
    XXH128_hash_t key = hash_launch(launch);
    vkml_batch *batch = vkml_stream_current(stream);
    if (!look_up(&batch->sets, key)->sets || !vkml_pace_admits(stream, needs.load)) {
        add_needs(launch, &needs);
    }
    batch = vkml_stream_batch(device, needs, err);
    vkml_written_sets *written = batch ? look_up(&batch->sets, key) : NULL;
    if (written && !written->sets) {
        *written = (vkml_written_sets){key, create_sets(device, batch, launch, err)};
    }
    *sets = written ? written->sets : NULL;
    return *sets ? batch : NULL;
}
