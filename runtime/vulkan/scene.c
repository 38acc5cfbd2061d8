/* Acceleration structures for ray queries: a few triangles, in one instance. */
#include "runtime/vulkan/private/batch.h"

#define SCENE_USAGE                                                                                \
    (VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |                        \
     VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | \
     VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)

enum {
    VERTEX_BYTES = 3 * sizeof(float)
};

typedef struct {
    vkml_vk_device *device;
    VkAccelerationStructureKHR handle;
} structure;

static void destroy_structure(void *object)
{
    structure *it = object;
    it->device->vk->DestroyAccelerationStructureKHR(it->device->handle, it->handle, NULL);
}

/* The stream's own barriers know nothing of these buffers or of the stage that builds. */
static void order_everything(vkml_vk_device *device, VkCommandBuffer commands)
{
    vkml_barrier_side before = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT};
    vkml_barrier_side after = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT};
    vkml_record_barrier(device, commands, before, after);
}

static vkml_vk_buffer *create_buffer(vkml_vk_device *device, vkml_batch *batch, uint64_t size_bytes,
                                     vkml_error *err)
{
    return vkml_vk_buffer_create(device, &batch->sets.arena, size_bytes, SCENE_USAGE,
                                 VKML_MEMORY_DEVICE, err);
}

static bool upload(vkml_vk_device *device, vkml_batch *batch, const void *bytes,
                   uint64_t size_bytes, VkDeviceAddress *address, vkml_error *err)
{
    vkml_vk_buffer *buffer = create_buffer(device, batch, size_bytes, err);
    if (buffer) {
        device->vk->CmdUpdateBuffer(batch->commands, buffer->handle, 0, size_bytes, bytes);
        order_everything(device, batch->commands);
        *address = buffer->base.address;
    }
    return buffer;
}

static bool build(vkml_vk_device *device, vkml_batch *batch,
                  const VkAccelerationStructureGeometryKHR *geometry, uint32_t count,
                  VkAccelerationStructureKHR *handle, vkml_error *err)
{
    VkAccelerationStructureBuildGeometryInfoKHR work = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
        .type = geometry->geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR
                    ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR
                    : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
        .geometryCount = 1,
        .pGeometries = geometry};
    VkAccelerationStructureBuildSizesInfoKHR sizes = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
    device->vk->GetAccelerationStructureBuildSizesKHR(
        device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &work, &count, &sizes);
    vkml_vk_buffer *storage = create_buffer(device, batch, sizes.accelerationStructureSize, err);
    vkml_vk_buffer *scratch =
        storage ? create_buffer(device, batch, sizes.buildScratchSize, err) : NULL;
    structure *made = scratch ? VKML_NEW(&batch->sets.arena, structure, 1, err) : NULL;
    if (!made) {
        return false;
    }
    VkAccelerationStructureCreateInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
        .buffer = storage->handle,
        .size = storage->base.size_bytes,
        .type = work.type};
    VkResult result =
        device->vk->CreateAccelerationStructureKHR(device->handle, &info, NULL, handle);
    *made = (structure){device, *handle};
    if (!vkml_vk_device_succeeded(device, result, "make an acceleration structure", err) ||
        !vkml_arena_defer(&batch->sets.arena, destroy_structure, made, err)) {
        return false;
    }
    work.dstAccelerationStructure = *handle;
    work.scratchData.deviceAddress = scratch->base.address;
    const VkAccelerationStructureBuildRangeInfoKHR range = {.primitiveCount = count};
    const VkAccelerationStructureBuildRangeInfoKHR *ranges = &range;
    device->vk->CmdBuildAccelerationStructuresKHR(batch->commands, 1, &work, &ranges);
    order_everything(device, batch->commands);
    return true;
}

static bool build_triangles(vkml_vk_device *device, vkml_batch *batch, const void *vertices,
                            uint64_t size_bytes, VkAccelerationStructureKHR *handle,
                            vkml_error *err)
{
    uint32_t vertex_count = (uint32_t)(size_bytes / VERTEX_BYTES);
    VkAccelerationStructureGeometryKHR mesh = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
        .geometryType = VK_GEOMETRY_TYPE_TRIANGLES_KHR,
        .geometry.triangles =
            {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
             .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
             .vertexStride = VERTEX_BYTES,
             .maxVertex = vertex_count - 1,
             .indexType = VK_INDEX_TYPE_NONE_KHR},
        .flags = VK_GEOMETRY_OPAQUE_BIT_KHR};
    return upload(device, batch, vertices, size_bytes,
                  &mesh.geometry.triangles.vertexData.deviceAddress, err) &&
           build(device, batch, &mesh, vertex_count / 3, handle, err);
}

bool vkml_batch_build_scene(vkml_vk_device *device, vkml_batch *batch, const void *vertices,
                            uint64_t size_bytes, VkAccelerationStructureKHR *scene, vkml_error *err)
{
    VkAccelerationStructureDeviceAddressInfoKHR mesh = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR};
    if (!build_triangles(device, batch, vertices, size_bytes, &mesh.accelerationStructure, err)) {
        return false;
    }
    VkAccelerationStructureInstanceKHR instance = {
        .transform.matrix = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
        .mask = 0xFF,
        .flags = VK_GEOMETRY_INSTANCE_TRIANGLE_FACING_CULL_DISABLE_BIT_KHR,
        .accelerationStructureReference =
            device->vk->GetAccelerationStructureDeviceAddressKHR(device->handle, &mesh)};
    VkAccelerationStructureGeometryKHR instances = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
        .geometryType = VK_GEOMETRY_TYPE_INSTANCES_KHR,
        .geometry.instances.sType =
            VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR};
    return upload(device, batch, &instance, sizeof instance,
                  &instances.geometry.instances.data.deviceAddress, err) &&
           build(device, batch, &instances, 1, scene, err);
}
