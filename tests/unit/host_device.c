/* vkml_vulkan.h, for a host whose device runs under the validation layer, where there is one. The
 * layer then finds a missing barrier, a feature that is used but not enabled, and a leak. */
#include "include/vkml_vulkan.h"
#include "runtime/vulkan/private/instance.h"
#include "tests/unit/check.h"
#include "tests/unit/scratch.h"

static const char source[] =
    "uniform uint addend;\n"
    "[numthreads(4, 1, 1)] void add(uint i : SV_DispatchThreadID, StructuredBuffer<uint> from,\n"
    "    RWStructuredBuffer<uint> to) { to[i] += from[i] + addend; }\n"
    "[numthreads(4, 1, 1)] void twice(uint i : SV_DispatchThreadID, uniform uint *y) { y[i] *= 2; "
    "}\n"
    "[numthreads(1, 1, 1)] void wide(uniform uint *y) { *y = uint(sqrt(double(*y))); }\n";

/* y = 2 * (y + the sum over the passes of (offsets + pass)), where `offsets` is written afresh. */
static const char job_text[] =
    "{\"params\": {\"passes\": 1}, \"takes\": [\"y\"],"
    " \"buffers\": {\"offsets\": {\"dtype\": \"u32\", \"data\": [5, 10, 15, 20]}},"
    " \"steps\": [{\"kernel\": \"host.slang\", \"entry\": \"twice\", \"groups\": 1, \"args\": "
    "{\"y\": \"offsets\"}},"
    " {\"repeat\": \"passes\", \"as\": \"pass\", \"steps\": [{\"kernel\": \"host.slang\", "
    "\"entry\": \"add\","
    " \"groups\": 1, \"args\": {\"from\": \"offsets\", \"to\": \"y\", \"addend\": \"pass\"}}]},"
    " {\"kernel\": \"host.slang\", \"entry\": \"twice\", \"groups\": 1}]}";

enum {
    BUFFER_BYTES = 1024,
    OFFSET_BYTES = 512,
    FIRST_VALUE = 7,
};

static vkml_error err;
static vkml_instance instance;
static const vkml_vk *const vk = &instance.vk;
static VkDeviceCreateInfo created;
static vkml_vulkan_desc host;

static VkQueue queue;
static VkCommandPool command_pool;
static VkCommandBuffer commands;
static VkBuffer buffer;
static VkDeviceMemory memory;
static uint32_t *words;

#define MUST(call) REQUIRE((call) || (fprintf(stderr, "%s\n", err.message), false))
#define VULKAN(call) REQUIRE(vk->call == VK_SUCCESS)

static void create_buffer(void)
{
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = BUFFER_BYTES,
                               .usage = VKML_VULKAN_BUFFER_USAGE};
    VULKAN(CreateBuffer(host.device, &info, NULL, &buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vk->GetBufferMemoryRequirements(host.device, buffer, &needs);
    vk->GetPhysicalDeviceMemoryProperties(host.physical_device, &kinds);
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo wanted = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                   .allocationSize = needs.size};
    while (!(needs.memoryTypeBits >> wanted.memoryTypeIndex & 1) ||
           !(kinds.memoryTypes[wanted.memoryTypeIndex].propertyFlags &
             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
        wanted.memoryTypeIndex++;
    }
    VULKAN(AllocateMemory(host.device, &wanted, NULL, &memory));
    VULKAN(BindBufferMemory(host.device, buffer, memory, 0));
    VULKAN(MapMemory(host.device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&words));
}

/* Without doubles, so that there is a feature which the device has and the host does not. */
static void open_host(vkml_vulkan_features *wanted)
{
    static const float priority = 1;
    static const VkDeviceQueueCreateInfo first = {.sType =
                                                      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                  .queueCount = 1,
                                                  .pQueuePriorities = &priority};
    wanted->features->features.shaderFloat64 = VK_FALSE;
    created = (VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   wanted->features,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &first,
                                   .enabledExtensionCount = wanted->extension_count,
                                   .ppEnabledExtensionNames = wanted->extensions};
    host.create_info = &created;
    REQUIRE(vkml_instance_create_device(&instance, host.physical_device, created, &host.device) ==
            VK_SUCCESS);
    vk->GetDeviceQueue(host.device, 0, 0, &queue);
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VULKAN(CreateCommandPool(host.device, &pool, NULL, &command_pool));
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = command_pool,
                                       .commandBufferCount = 1};
    VULKAN(AllocateCommandBuffers(host.device, &one, &commands));
    create_buffer();
}

static void close_host(void)
{
    vk->DestroyBuffer(host.device, buffer, NULL);
    vk->FreeMemory(host.device, memory, NULL);
    vk->DestroyCommandPool(host.device, command_pool, NULL);
    vk->DestroyDevice(host.device, NULL);
}

/* The host's own work comes first, with no barrier of its own after it. */
static void begin_frame(vkml_vulkan_pool *pool)
{
    VULKAN(ResetCommandPool(host.device, command_pool, 0));
    vkml_vulkan_pool_reset(pool);
    VULKAN(BeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){
                                            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vk->CmdFillBuffer(commands, buffer, 0, BUFFER_BYTES, FIRST_VALUE);
}

static void run_frame(void)
{
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    VULKAN(QueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    VULKAN(QueueWaitIdle(queue));
}

static void check_words(uint32_t passes, unsigned calls)
{
    uint32_t expected[BUFFER_BYTES / sizeof *words], *y = expected + OFFSET_BYTES / sizeof *words;
    for (size_t i = 0; i < VKML_COUNT(expected); i++) {
        expected[i] = FIRST_VALUE;
    }
    for (uint32_t i = 0; i < 4 * calls; i++) {
        y[i % 4] = 2 * (y[i % 4] + passes * 10 * (i % 4 + 1) + passes * (passes - 1) / 2);
    }
    CHECK_BYTES(words, expected, sizeof expected);
}

static vkml_program *bind(vkml_device *device, const vkml_job *job, vkml_buffer *y, uint32_t passes)
{
    vkml_program_desc desc = {.args = &(vkml_arg){"y", y},
                              .arg_count = 1,
                              .params = &(vkml_param){"passes", .number = passes},
                              .param_count = passes > 0};
    return vkml_program_create(device, job, &desc, &err);
}

/* The longest loop needs more descriptor sets than a batch has. */
static void test_recording(vkml_device *device, vkml_vulkan_pool *pool, vkml_buffer *y)
{
    vkml_job *job = vkml_job_parse(job_text, "host.json", &err);
    MUST(job);
    for (uint32_t passes = 1; passes < 2000; passes *= 35) {
        vkml_program *program = bind(device, job, y, passes);
        begin_frame(pool);
        MUST(program && vkml_vulkan_record(program, pool, commands, &err) &&
             vkml_vulkan_record(program, pool, commands, &err));
        VULKAN(EndCommandBuffer(commands));
        for (int frame = 0; frame < 2; frame++) {
            run_frame();
            check_words(passes, 2);
        }
        MUST(vkml_program_submit(program, &err) && vkml_device_wait(device, &err));
        check_words(passes, 3);
        vkml_program_destroy(program);
    }
    uint32_t second = 0;
    MUST(vkml_buffer_write(y, 4, &(uint32_t){99}, 4, &err) &&
         vkml_buffer_read(y, 4, &second, 4, &err));
    CHECK(second == 99 && words[OFFSET_BYTES / sizeof *words + 1] == 99);
    vkml_job_destroy(job);
}

static void test_the_first_dispatch_follows_the_hosts_work(vkml_device *device,
                                                           vkml_vulkan_pool *pool, vkml_buffer *y)
{
    vkml_job *job =
        vkml_job_parse("{\"takes\": [\"y\"], \"kernel\": \"host.slang\", \"entry\": \"add\", "
                       "\"groups\": 1, \"args\": {\"from\": \"y\", \"to\": \"y\", \"addend\": 0}}",
                       "host.json", &err);
    vkml_program *program = job ? bind(device, job, y, 0) : NULL;
    begin_frame(pool);
    MUST(program && vkml_vulkan_record(program, pool, commands, &err));
    VULKAN(EndCommandBuffer(commands));
    run_frame();
    check_words(0, 1);
    vkml_program_destroy(program);
    vkml_job_destroy(job);
}

/* Such a change binds the job again, which waits, and so must come before the recording. */
static void test_recording_after_a_change(vkml_device *device, vkml_vulkan_pool *pool,
                                          vkml_buffer *y)
{
    vkml_job *job = vkml_job_parse(job_text, "host.json", &err);
    vkml_program *program = job ? bind(device, job, y, 2) : NULL;
    begin_frame(pool);
    MUST(program && vkml_program_set_param(program, "passes", 3, &err) &&
         vkml_vulkan_record(program, pool, commands, &err));
    VULKAN(EndCommandBuffer(commands));
    run_frame();
    check_words(3, 1);
    vkml_program_destroy(program);
    vkml_job_destroy(job);
}

static void test_jobs_that_are_refused(vkml_device *device, vkml_vulkan_pool *pool, vkml_buffer *y)
{
    vkml_job *wide = vkml_job_parse(
        "{\"takes\": [\"y\"], \"kernel\": \"host.slang\", \"entry\": \"wide\", \"groups\": 1}",
        "host.json", &err);
    MUST(wide);
    CHECK(!bind(device, wide, y, 0));
    CHECK_CONTAINS(err.message, "needs shaderFloat64");
    vkml_job_destroy(wide);

    vkml_job *waits = vkml_job_parse(
        "{\"takes\": [\"y\"], \"steps\": [{\"repeat\": 3, \"until\": \"y[:1]\", \"steps\": "
        "[{\"kernel\": \"host.slang\", \"entry\": \"twice\", \"groups\": 1}]}]}",
        "host.json", &err);
    vkml_program *program = waits ? bind(device, waits, y, 0) : NULL;
    MUST(program);
    begin_frame(pool);
    CHECK(!vkml_vulkan_record(program, pool, commands, &err) && err.status == VKML_ERR_UNSUPPORTED);
    CHECK_CONTAINS(err.message, "cannot be recorded");
    VULKAN(ResetCommandPool(host.device, command_pool, 0));
    MUST(vkml_program_submit(program, &err));
    vkml_program_destroy(program);
    vkml_job_destroy(waits);
}

static void test_mistakes(vkml_device *device)
{
    vkml_buffer_desc desc = {.dtype = VKML_U32, .rank = 1, .shape = {200}};
    CHECK(!vkml_vulkan_buffer_wrap(device, buffer, 16, &desc, &err));
    CHECK_CONTAINS(err.message, "no multiple of 256");
    CHECK(!vkml_vulkan_buffer_wrap(device, buffer, OFFSET_BYTES, &desc, &err));
    CHECK_CONTAINS(err.message, "800 bytes from offset 512 do not fit");

    vkml_vulkan_desc wrong = host;
    wrong.queue_index = 1;
    CHECK(!vkml_vulkan_device_open(&wrong, NULL, &err));
    CHECK_CONTAINS(err.message, "no queue 1 in family 0");
    wrong.create_info = &(VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    CHECK(!vkml_vulkan_device_open(&wrong, NULL, &err) && err.status == VKML_ERR_UNSUPPORTED);
    CHECK_CONTAINS(err.message, "bufferDeviceAddress of VkPhysicalDeviceVulkan12Features");
    wrong.device = VK_NULL_HANDLE;
    CHECK(!vkml_vulkan_device_open(&wrong, NULL, &err));
    CHECK_CONTAINS(err.message, "lacks its `device`");

    vkml_device *own = vkml_device_open(&(vkml_device_desc){0}, &err);
    MUST(own);
    CHECK(!vkml_vulkan_pool_create(own, &err));
    CHECK_CONTAINS(err.message, "not from vkml_vulkan_device_open");
    vkml_device_close(own);
}

int main(void)
{
    vkml_arena arena = {0};
    scratch_enter();
    scratch_write("host.slang", source);
    vkml_layer layer = {.tasks.validate = true};
    vkml_text troubles = {.arena = &arena};
    for (int drivers = VKML_DRIVERS_BUNDLED; drivers >= 0 && !instance.device_count; drivers--) {
        vkml_instance_close(&instance);
        MUST(vkml_instance_open(&instance, drivers, &layer, &troubles, &err));
    }
    REQUIRE(instance.device_count);
    host = (vkml_vulkan_desc){vk->GetInstanceProcAddr, instance.handle,
                              .physical_device = instance.devices[0]};
    vkml_vulkan_features *features = vkml_vulkan_features_create(&host, &err);
    MUST(features);
    open_host(features);

    vkml_device *device = vkml_vulkan_device_open(&host, NULL, &err);
    vkml_vulkan_pool *pool = device ? vkml_vulkan_pool_create(device, &err) : NULL;
    vkml_buffer_desc four = {.dtype = VKML_U32, .rank = 1, .shape = {4}};
    vkml_buffer *y =
        pool ? vkml_vulkan_buffer_wrap(device, buffer, OFFSET_BYTES, &four, &err) : NULL;
    MUST(y);
    test_recording(device, pool, y);
    test_the_first_dispatch_follows_the_hosts_work(device, pool, y);
    test_recording_after_a_change(device, pool, y);
    test_jobs_that_are_refused(device, pool, y);
    test_mistakes(device);
    vkml_buffer_destroy(y);
    vkml_vulkan_pool_destroy(pool);
    vkml_device_close(device);

    close_host();
    vkml_vulkan_features_destroy(features);
    vkml_instance_close(&instance);
    MUST(vkml_layer_drain(&layer, &(vkml_events){0}, true, &err));
    vkml_arena_release(&layer.arena);
    vkml_arena_release(&arena);
    scratch_leave();
    return check_status();
}
