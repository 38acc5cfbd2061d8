#include "runtime/vulkan/private/instance.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define LOADER_NAME "libvulkan.so.1"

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

/* The library is never closed: it is cheap to find again, and drivers dislike being unloaded. */
static PFN_vkGetInstanceProcAddr load_loader(vkml_arena *arena, vkml_error *err)
{
    const char *bundled = vkml_path_home(arena, "vulkan/lib/" LOADER_NAME, err);
    if (!bundled) {
        return NULL;
    }
    setenv("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING", "1", false);
    void *library = dlopen(vkml_file_exists(bundled) ? bundled : LOADER_NAME, RTLD_NOW);
    void *symbol = library ? dlsym(library, "vkGetInstanceProcAddr") : NULL;
    if (!symbol) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "cannot load Vulkan: %s\ninstall its loader: the package libvulkan1 on "
                       "Debian and Ubuntu, or vulkan-loader on Fedora",
                       dlerror());
    }
    return (PFN_vkGetInstanceProcAddr)symbol;
}

/* A loader as old as Debian 12's knows no such variable. It would unload the drivers with each
 * instance, lose what they hold, and load them again for the next. */
static void keep_drivers_loaded(PFN_vkGetInstanceProcAddr find)
{
    Dl_info info;
    struct link_map *loader = NULL;
    if (!dladdr1((void *)find, &info, (void **)&loader, RTLD_DL_LINKMAP)) {
        return;
    }
    for (const struct link_map *later = loader->l_next; later; later = later->l_next) {
        (void)dlopen(later->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}

static void unset_variable(void *name)
{
    unsetenv(name);
}

/* The loader takes its orders from the environment. This one holds until the arena is cleared, and
 * only if the user gave none. */
static bool set_variable(vkml_arena *arena, const char *name, const char *value, vkml_error *err)
{
    if (getenv(name)) {
        return true;
    }
    setenv(name, value, false);
    return vkml_arena_defer(arena, unset_variable, (void *)name, err);
}

static bool user_names_drivers(void)
{
    return getenv("VK_DRIVER_FILES") || getenv("VK_ICD_FILENAMES") ||
           getenv("VK_LOADER_DRIVERS_SELECT");
}

static bool select_drivers(vkml_arena *arena, vkml_drivers drivers, vkml_error *err)
{
    if (drivers == VKML_DRIVERS_GPU) {
        return set_variable(arena, "VK_LOADER_DRIVERS_DISABLE", "*lvp*", err);
    }
    const char *bundled = vkml_path_home(arena, "vulkan/share/vulkan/icd.d", err);
    if (!bundled) {
        return false;
    }
    return access(bundled, F_OK) == 0
               ? set_variable(arena, "VK_DRIVER_FILES", bundled, err)
               : set_variable(arena, "VK_LOADER_DRIVERS_SELECT", "*lvp*", err);
}

static bool select_layers(vkml_arena *arena, vkml_error *err)
{
    const char *bundled = vkml_path_home(arena, "vulkan/share/vulkan/explicit_layer.d", err);
    return bundled && set_variable(arena, "VK_ADD_LAYER_PATH", bundled, err);
}

static bool create(vkml_instance *instance, PFN_vkGetInstanceProcAddr find, vkml_layer *layer,
                   vkml_error *err)
{
    PFN_vkCreateInstance create_instance = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vkml",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance handle = VK_NULL_HANDLE;
    layer = layer && vkml_layer_find(layer, find) ? layer : NULL;
    VkResult result = layer ? vkml_layer_create_instance(layer, create_instance, info, &handle)
                            : create_instance(&info, NULL, &handle);
    if (layer && result == VK_ERROR_LAYER_NOT_PRESENT) { /* it has a manifest, but does not load */
        return create(instance, find, NULL, err);
    }
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return true;
    }
    if (!vkml_vk_succeeded(result, "start Vulkan", err)) {
        return false;
    }
    instance->handle = handle;
#define LOAD(name) instance->vk.name = (PFN_vk##name)find(handle, "vk" #name);
    VKML_VK_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    instance->vk.GetInstanceProcAddr = find;
    if (layer) {
        VkDebugUtilsMessengerCreateInfoEXT messenger = vkml_layer_messenger(layer);
        result = instance->vk.CreateDebugUtilsMessengerEXT(handle, &messenger, NULL,
                                                           &instance->messenger);
    }
    return vkml_vk_succeeded(result, "listen to the validation layer", err);
}

static void find_devices(vkml_instance *instance, bool with_software)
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
            if (properties.apiVersion < VK_API_VERSION_1_3) {
                snprintf(instance->too_old, sizeof instance->too_old, "%s", properties.deviceName);
            } else if (properties.deviceType == best_first[rank]) {
                instance->devices[instance->device_count++] = found[i];
            }
        }
    }
}

bool vkml_instance_open(vkml_instance *instance, vkml_drivers drivers, vkml_layer *layer,
                        vkml_error *err)
{
    *instance = (vkml_instance){0};
    bool by_user = user_names_drivers();
    if (by_user && drivers == VKML_DRIVERS_SOFTWARE) {
        return true;
    }
    vkml_arena arena = {0};
    PFN_vkGetInstanceProcAddr find = load_loader(&arena, err);
    bool ok = find && (by_user || select_drivers(&arena, drivers, err)) &&
              (!layer || select_layers(&arena, err)) && create(instance, find, layer, err);
    if (ok && instance->handle) {
        keep_drivers_loaded(find);
        find_devices(instance, by_user || drivers == VKML_DRIVERS_SOFTWARE);
    }
    vkml_arena_release(&arena);
    return ok;
}

void vkml_instance_close(vkml_instance *instance)
{
    if (instance->messenger) {
        instance->vk.DestroyDebugUtilsMessengerEXT(instance->handle, instance->messenger, NULL);
    }
    if (instance->handle) {
        instance->vk.DestroyInstance(instance->handle, NULL);
    }
    *instance = (vkml_instance){0};
}
