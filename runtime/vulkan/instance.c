#include "runtime/vulkan/private/instance.h"

#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#include "base/file.h"

/* In vkml's home. The last leads to lavapipe: see scripts/bundle-lavapipe. */
#define BUNDLED_LOADER "vulkan/lib/libvulkan.so.1"
#define BUNDLED_LAYER "vulkan/lib/libVkLayer_khronos_validation.so"
#define BUNDLED_LAVAPIPE "vulkan/lib/libvulkan_lvp.so"
#define LAVAPIPE_BUNDLE "libvulkan_lvp_bundle.so"

#define FIND(find, instance, name) ((PFN_vk##name)(find)(instance, "vk" #name))

bool vkml_vk_succeeded(VkResult result, const char *action, vkml_error *err)
{
    static const struct {
        VkResult result;
        vkml_status status;
        const char *cause;
    } causes[] = {
        {VK_ERROR_OUT_OF_HOST_MEMORY, VKML_ERR_MEMORY, "out of host memory"},
        {VK_ERROR_OUT_OF_DEVICE_MEMORY, VKML_ERR_MEMORY, "out of device memory"},
        {VK_ERROR_MEMORY_MAP_FAILED, VKML_ERR_MEMORY, "out of address space"},
        {VK_ERROR_TOO_MANY_OBJECTS, VKML_ERR_MEMORY, "the driver has too many objects"},
        {VK_ERROR_DEVICE_LOST, VKML_ERR_ENVIRONMENT, "the device was lost"},
        {VK_ERROR_INITIALIZATION_FAILED, VKML_ERR_ENVIRONMENT, "the driver failed to start it"},
        {VK_ERROR_UNKNOWN, VKML_ERR_ENVIRONMENT, "the driver failed, and does not say why"},
    };
    if (result == VK_SUCCESS) {
        return true;
    }
    for (size_t i = 0; i < VKML_COUNT(causes); i++) {
        if (causes[i].result == result) {
            return vkml_fail(err, causes[i].status, VKML_NOWHERE, "cannot %s: %s", action,
                             causes[i].cause);
        }
    }
    return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "cannot %s: VkResult %d", action,
                     result);
}

/* What is known while an instance is being made. */
typedef struct {
    vkml_arena arena;
    vkml_text *troubles;
    PFN_vkGetInstanceProcAddr loader;
    PFN_vkGetInstanceProcAddr driver; /* the only one to use; NULL for all of the system's */
    vkml_layer *layer;                /* NULL for none */
    PFN_vkGetInstanceProcAddr on_top; /* the layer's, if it is the bundled one */
} setup;

static bool is_bundled(setup *it, const char *name)
{
    const char *path = vkml_path_home(&it->arena, name, &(vkml_error){0});
    return path && vkml_file_exists(path);
}

static vkml_library *open_bundled(setup *it, const char *name, const char *what, vkml_error *err)
{
    const char *path = vkml_path_home(&it->arena, name, err);
    return path ? vkml_library_open(path, what, err) : NULL;
}

static bool load_loader(setup *it, vkml_error *err)
{
    vkml_library *library = is_bundled(it, BUNDLED_LOADER)
                                ? open_bundled(it, BUNDLED_LOADER, "Vulkan", err)
                                : vkml_library_open("libvulkan.so.1", "Vulkan", err);
    if (!library) {
        vkml_error_append(err, "\ninstall its loader: the package libvulkan1 on Debian and Ubuntu, "
                               "or vulkan-loader on Fedora");
        return false;
    }
    it->loader = (PFN_vkGetInstanceProcAddr)vkml_library_find(library, "vkGetInstanceProcAddr");
    return it->loader || vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                                   "cannot load Vulkan: libvulkan.so.1 is no loader");
}

static _Atomic(PFN_vkGetInstanceProcAddr) lavapipe; /* the same for every instance */

static VKAPI_ATTR VkResult VKAPI_CALL accept_interface(uint32_t *version)
{
    *version = 7;
    return VK_SUCCESS;
}

/* Lavapipe sticks to the oldest interface that anyone in the process has agreed with it, such as a
 * driver that wraps it. The loader would then refuse it, though it serves as well as before. */
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_lavapipe(VkInstance instance,
                                                                 const char *name)
{
    return strcmp(name, "vk_icdNegotiateLoaderICDInterfaceVersion") == 0
               ? (PFN_vkVoidFunction)accept_interface
               : lavapipe(instance, name);
}

static bool load_lavapipe(setup *it)
{
    vkml_error err;
    vkml_library *library = open_bundled(it, LAVAPIPE_BUNDLE, "the bundled lavapipe", &err);
    if (!library) {
        vkml_text_printf(it->troubles, "\n%s", err.message);
        return false;
    }
    lavapipe = (PFN_vkGetInstanceProcAddr)vkml_library_find(library, "vk_icdGetInstanceProcAddr");
    it->driver = find_in_lavapipe;
    return true;
}

/* The loader learns of a layer outside the system's folders only from the environment, which a
 * library may not change. So vkml calls the bundled one itself, and has it call the loader. */
static bool load_layer(setup *it)
{
    bool by_user = getenv("VK_LAYER_PATH") || getenv("VK_ADD_LAYER_PATH");
    vkml_error err;
    vkml_library *library = NULL;
    if (!by_user && is_bundled(it, BUNDLED_LAYER) &&
        !(library = open_bundled(it, BUNDLED_LAYER, "the bundled one", &err))) {
        snprintf(it->layer->trouble, sizeof it->layer->trouble, "; %.500s", err.message);
    }
    if (!library) {
        return vkml_layer_find(it->layer, FIND(it->loader, NULL, EnumerateInstanceLayerProperties),
                               FIND(it->loader, NULL, EnumerateInstanceExtensionProperties));
    }
    it->on_top = FIND(vkml_library_find, library, GetInstanceProcAddr);
    return vkml_layer_find(it->layer,
                           FIND(vkml_library_find, library, EnumerateInstanceLayerProperties),
                           FIND(vkml_library_find, library, EnumerateInstanceExtensionProperties));
}

/* What a layer asks of its loader for an object that it makes: the dispatch table of the parent. */
static VKAPI_ATTR VkResult VKAPI_CALL adopt_for_instance(VkInstance parent, void *object)
{
    memcpy(object, parent, sizeof(void *));
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL adopt_for_device(VkDevice parent, void *object)
{
    memcpy(object, parent, sizeof(void *));
    return VK_SUCCESS;
}

static VkResult create_with_layer(const setup *it, VkInstanceCreateInfo info, VkInstance *handle)
{
    if (!it->on_top) {
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = (const char *const[]){VKML_LAYER_NAME};
        return vkml_layer_create_instance(it->layer, FIND(it->loader, NULL, CreateInstance), info,
                                          handle);
    }
    VkLayerInstanceCreateInfo adoption = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, info.pNext,
                                          VK_LOADER_DATA_CALLBACK,
                                          .u.pfnSetInstanceLoaderData = adopt_for_instance};
    VkLayerInstanceLink next = {.pfnNextGetInstanceProcAddr = it->loader};
    VkLayerInstanceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, &adoption,
                                      VK_LAYER_LINK_INFO, .u.pLayerInfo = &next};
    info.pNext = &link;
    return vkml_layer_create_instance(it->layer, FIND(it->on_top, NULL, CreateInstance), info,
                                      handle);
}

/* The loader gives each reason in one message, and its consequence in another. */
static VKAPI_ATTR VkBool32 VKAPI_CALL note_trouble(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT types,
                                                   const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                   void *troubles)
{
    (void)severity;
    (void)types;
    if (data->pMessage && !strstr(data->pMessage, "Found no drivers")) {
        vkml_text_printf(troubles, "\nthe Vulkan loader reports: %s", data->pMessage);
    }
    return VK_FALSE;
}

/* Such as MoltenVK, which a newer loader lists only on request. */
static bool hides_portability_drivers(const setup *it)
{
    PFN_vkEnumerateInstanceVersion ask = FIND(it->loader, NULL, EnumerateInstanceVersion);
    uint32_t version = 0;
    return ask && ask(&version) == VK_SUCCESS && version >= VK_MAKE_API_VERSION(0, 1, 3, 216);
}

static VkResult create_handle(const setup *it, VkInstance *handle)
{
    const char *extensions[2] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vkml",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .enabledExtensionCount = 1,
                                 .ppEnabledExtensionNames = extensions};
    VkDirectDriverLoadingInfoLUNARG driver = {
        .sType = VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_INFO_LUNARG,
        .pfnGetInstanceProcAddr = it->driver};
    VkDirectDriverLoadingListLUNARG drivers = {
        .sType = VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_LIST_LUNARG,
        .mode = VK_DIRECT_DRIVER_LOADING_MODE_EXCLUSIVE_LUNARG,
        .driverCount = 1,
        .pDrivers = &driver};
    if (it->driver) {
        extensions[info.enabledExtensionCount++] = VK_LUNARG_DIRECT_DRIVER_LOADING_EXTENSION_NAME;
        info.pNext = &drivers;
    } else if (hides_portability_drivers(it)) {
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    if (it->layer) {
        return create_with_layer(it, info, handle);
    }
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .pNext = info.pNext,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        .pfnUserCallback = note_trouble,
        .pUserData = it->troubles};
    info.pNext = &listener;
    return FIND(it->loader, NULL, CreateInstance)(&info, NULL, handle);
}

static void load_instance_functions(vkml_instance *instance, PFN_vkGetInstanceProcAddr find)
{
#define LOAD(name) instance->vk.name = (PFN_vk##name)find(instance->handle, "vk" #name);
    VKML_VK_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    instance->vk.GetInstanceProcAddr = find;
}

static void load_device_functions(vkml_vk *vk, VkDevice device)
{
#define LOAD(name) vk->name = (PFN_vk##name)vk->GetDeviceProcAddr(device, "vk" #name);
    VKML_VK_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}

static bool create(vkml_instance *instance, setup *it, vkml_error *err)
{
    it->layer = it->layer && load_layer(it) ? it->layer : NULL;
    VkInstance handle = VK_NULL_HANDLE;
    size_t libraries = vkml_libraries_count();
    VkResult result = create_handle(it, &handle);
    if (it->layer &&
        result == VK_ERROR_LAYER_NOT_PRESENT) { /* it has a manifest, but does not load */
        it->layer = NULL;
        result = create_handle(it, &handle);
    }
    /* The loader would unload its drivers with the instance, and lose what they hold. */
    vkml_libraries_keep(libraries);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return true;
    }
    if (!vkml_vk_succeeded(result, "start Vulkan", err)) {
        return false;
    }
    PFN_vkGetInstanceProcAddr find = it->layer && it->on_top ? it->on_top : it->loader;
    instance->handle = handle;
    instance->beneath = find == it->loader ? NULL : it->loader;
    load_instance_functions(instance, find);
    if (it->layer) {
        VkDebugUtilsMessengerCreateInfoEXT messenger = vkml_layer_messenger(it->layer);
        result = instance->vk.CreateDebugUtilsMessengerEXT(handle, &messenger, NULL,
                                                           &instance->messenger);
    }
    return vkml_vk_succeeded(result, "listen to the validation layer", err);
}

static void find_devices(vkml_instance *instance, bool with_software, vkml_text *troubles)
{
    static const VkPhysicalDeviceType best_first[] = {
        VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER,
        VK_PHYSICAL_DEVICE_TYPE_CPU};
    VkPhysicalDevice found[VKML_COUNT(instance->devices)];
    uint32_t count = VKML_COUNT(found);
    /* Drivers that are installed without their hardware make this fail. */
    if (instance->vk.EnumeratePhysicalDevices(instance->handle, &count, found) < 0) {
        return;
    }
    for (size_t rank = 0; rank < VKML_COUNT(best_first) - !with_software; rank++) {
        for (uint32_t i = 0; i < count; i++) {
            VkPhysicalDeviceProperties properties;
            instance->vk.GetPhysicalDeviceProperties(found[i], &properties);
            if (properties.deviceType != best_first[rank]) {
                continue;
            }
            if (properties.apiVersion >= VK_API_VERSION_1_3) {
                instance->devices[instance->device_count++] = found[i];
            } else {
                vkml_text_printf(troubles,
                                 "\nthe driver of '%s' has Vulkan %u.%u, and vkml needs 1.3",
                                 properties.deviceName, VK_API_VERSION_MAJOR(properties.apiVersion),
                                 VK_API_VERSION_MINOR(properties.apiVersion));
            }
        }
    }
}

bool vkml_instance_open(vkml_instance *instance, vkml_drivers drivers, vkml_layer *layer,
                        vkml_text *troubles, vkml_error *err)
{
    *instance = (vkml_instance){0};
    setup it = {.troubles = troubles, .layer = layer};
    bool by_user = getenv("VK_DRIVER_FILES") || getenv("VK_ICD_FILENAMES") ||
                   getenv("VK_LOADER_DRIVERS_SELECT");
    bool bundle_serves = !by_user && is_bundled(&it, BUNDLED_LAVAPIPE);
    bool bundled = drivers == VKML_DRIVERS_BUNDLED;
    bool ok = load_loader(&it, err);
    if (ok && (!bundled || (bundle_serves && load_lavapipe(&it)))) {
        ok = create(instance, &it, err);
    }
    if (ok && instance->handle) {
        find_devices(instance, bundled || !bundle_serves, troubles);
    }
    vkml_arena_release(&it.arena);
    return ok;
}

void vkml_instance_borrow(vkml_instance *instance, const vkml_vulkan_desc *host)
{
    *instance = (vkml_instance){.handle = host->instance,
                                .borrowed = true,
                                .devices = {host->physical_device},
                                .device_count = 1};
    load_instance_functions(instance, host->get_instance_proc_addr);
    if (host->device) {
        load_device_functions(&instance->vk, host->device);
    }
}

VkResult vkml_instance_create_device(vkml_instance *instance, VkPhysicalDevice physical,
                                     VkDeviceCreateInfo info, VkDevice *device)
{
    vkml_vk *vk = &instance->vk;
    VkLayerDeviceCreateInfo adoption = {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, info.pNext,
                                        VK_LOADER_DATA_CALLBACK,
                                        .u.pfnSetDeviceLoaderData = adopt_for_device};
    VkLayerDeviceLink next = {.pfnNextGetInstanceProcAddr = instance->beneath};
    VkLayerDeviceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, &adoption,
                                    VK_LAYER_LINK_INFO, .u.pLayerInfo = &next};
    if (instance->beneath) {
        next.pfnNextGetDeviceProcAddr =
            FIND(instance->beneath, instance->handle, GetDeviceProcAddr);
        info.pNext = &link;
    }
    VkResult result = vk->CreateDevice(physical, &info, NULL, device);
    if (result == VK_SUCCESS) {
        load_device_functions(vk, *device);
    }
    return result;
}

void vkml_instance_close(vkml_instance *instance)
{
    if (instance->messenger) {
        instance->vk.DestroyDebugUtilsMessengerEXT(instance->handle, instance->messenger, NULL);
    }
    if (instance->handle && !instance->borrowed) {
        instance->vk.DestroyInstance(instance->handle, NULL);
    }
    *instance = (vkml_instance){0};
}
