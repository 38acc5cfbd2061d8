#include "runtime/vulkan/private/layer.h"

#include <stdio.h>
#include <string.h>

#include "runtime/vulkan/private/printf.h"

enum {
    PRINT_BYTES = 4 << 20 /* for each dispatch, in the layer's packed form */
};

#ifdef VK_EXT_layer_settings
static VkResult create_with_settings(vkml_layer_tasks tasks, PFN_vkCreateInstance create,
                                     VkInstanceCreateInfo info, VkInstance *instance)
{
    bool core = tasks.validate;
    const struct {
        const char *name;
        VkBool32 value;
    } switches[] = {
        {"validate_core", core},
        {"validate_sync", core},
        {"syncval_shader_accesses_heuristic", core},
        {"stateless_param", core},
        {"object_lifetime", core},
        {"thread_safety", false},
        {"check_shaders_caching", false},
        {"enable_message_limit", false},
        {"printf_enable", tasks.prints},
        {"printf_to_stdout", false},
    };
    const char *name = VKML_LAYER_NAME;
    const char *const silence = "VK_DBG_LAYER_ACTION_IGNORE"; /* or it writes to standard output */
    const uint32_t print_bytes = PRINT_BYTES;
    VkLayerSettingEXT settings[2 + VKML_COUNT(switches)] = {
        {name, "debug_action", VK_LAYER_SETTING_TYPE_STRING_EXT, 1, &silence},
        {name, "printf_buffer_size", VK_LAYER_SETTING_TYPE_UINT32_EXT, 1, &print_bytes}};
    for (size_t i = 0; i < VKML_COUNT(switches); i++) {
        settings[2 + i] = (VkLayerSettingEXT){
            name, switches[i].name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &switches[i].value};
    }
    info.pNext =
        &(VkLayerSettingsCreateInfoEXT){.sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                        .pNext = info.pNext,
                                        .settingCount = VKML_COUNT(settings),
                                        .pSettings = settings};
    return create(&info, NULL, instance);
}
#endif

/* The way from before layers had settings, in which one either checks synchronization or lets
 * kernels print.
 */
static VkResult create_with_features(vkml_layer_tasks tasks, PFN_vkCreateInstance create,
                                     VkInstanceCreateInfo info, VkInstance *instance)
{
    VkValidationFeatureEnableEXT enable =
        tasks.prints ? VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT
                     : VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    /* Its validator of SPIR-V rejects what Slang writes; the others judge only vkml's own calls. */
    const VkValidationFeatureDisableEXT disable[] = {
        VK_VALIDATION_FEATURE_DISABLE_SHADERS_EXT, VK_VALIDATION_FEATURE_DISABLE_CORE_CHECKS_EXT,
        VK_VALIDATION_FEATURE_DISABLE_API_PARAMETERS_EXT};
    info.pNext = &(VkValidationFeaturesEXT){.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                            .pNext = info.pNext,
                                            .enabledValidationFeatureCount = 1,
                                            .pEnabledValidationFeatures = &enable,
                                            .disabledValidationFeatureCount =
                                                tasks.validate ? 1 : VKML_COUNT(disable),
                                            .pDisabledValidationFeatures = disable};
    return create(&info, NULL, instance);
}

static uint32_t find_version(PFN_vkEnumerateInstanceLayerProperties list)
{
    VkLayerProperties layers[64];
    uint32_t count = VKML_COUNT(layers);
    if (list(&count, layers) < 0) {
        return 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(layers[i].layerName, VKML_LAYER_NAME) == 0) {
            return layers[i].specVersion;
        }
    }
    return 0;
}

static bool offers_settings(PFN_vkEnumerateInstanceExtensionProperties list)
{
    VkExtensionProperties extensions[16];
    uint32_t count = VKML_COUNT(extensions);
    if (list(VKML_LAYER_NAME, &count, extensions) < 0) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(extensions[i].extensionName, "VK_EXT_layer_settings") == 0) {
            return true;
        }
    }
    return false;
}

bool vkml_layer_find(vkml_layer *layer, PFN_vkEnumerateInstanceLayerProperties list_layers,
                     PFN_vkEnumerateInstanceExtensionProperties list_extensions)
{
    layer->version = find_version(list_layers);
    layer->takes_settings = layer->version && offers_settings(list_extensions);
    return layer->version != 0;
}

bool vkml_layer_is_outdated(const vkml_layer *layer)
{
    return layer->version < VK_MAKE_API_VERSION(0, 1, 4, 0);
}

VkResult vkml_layer_create_instance(const vkml_layer *layer, PFN_vkCreateInstance create,
                                    VkInstanceCreateInfo info, VkInstance *instance)
{
#ifdef VK_EXT_layer_settings
    if (layer->takes_settings) {
        return create_with_settings(layer->tasks, create, info, instance);
    }
#endif
    return create_with_features(layer->tasks, create, info, instance);
}

/* The layer reports in prose alone, so what follows reads its sentences. */

static const char *after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

static void keep_print(vkml_layer *layer, const char *text)
{
    const char *own = after(text, "DebugPrintf:\n");
    /* Older layers start with the message's number. */
    const char *number = own ? NULL : after(text, "| MessageID = ");
    own = number ? after(number, "| ") : own;
    layer->printed.arena = &layer->arena;
    vkml_printf_restore(&layer->printed, own ? own : text);
}

static void keep_print_trouble(vkml_layer *layer, const char *text)
{
    const char *format = after(text, "OpString ");
    layer->print_troubles.arena = &layer->arena;
    if (strstr(text, "message was truncated")) {
        text = "a dispatch printed more than there is room for, and the rest is lost";
    }
    vkml_text_printf(&layer->print_troubles, "%s%s%s", layer->print_troubles.length ? "\n" : "",
                     format ? "printf leaves out a line, as " : "", format ? format : text);
}

static void keep_complaint(vkml_layer *layer, const char *id, const char *text)
{
    if (!layer->complaint[0]) {
        snprintf(layer->complaint, sizeof layer->complaint, "%s: %s", id, text);
    }
}

static void keep_message(vkml_layer *layer, VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                         const char *id, const char *text)
{
    bool informs = severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT;
    if (strstr(id, "DEBUG-PRINTF") && informs) {
        keep_print(layer, text);
    } else if (strstr(id, "DEBUG-PRINTF")) {
        keep_print_trouble(layer, text);
    } else if (layer->tasks.validate && !informs) {
        keep_complaint(layer, id, text);
    }
}

static VKAPI_ATTR VkBool32 VKAPI_CALL receive(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                              VkDebugUtilsMessageTypeFlagsEXT types,
                                              const VkDebugUtilsMessengerCallbackDataEXT *data,
                                              void *context)
{
    (void)types;
    vkml_layer *layer = context;
    vkml_mutex_lock(&layer->lock);
    keep_message(layer, severity, data->pMessageIdName ? data->pMessageIdName : "",
                 data->pMessage ? data->pMessage : "");
    vkml_mutex_unlock(&layer->lock);
    return VK_FALSE;
}

VkDebugUtilsMessengerCreateInfoEXT vkml_layer_messenger(vkml_layer *layer)
{
    return (VkDebugUtilsMessengerCreateInfoEXT){
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = receive,
        .pUserData = layer,
    };
}

static bool emit_text(vkml_text *text, const vkml_events *events, vkml_event_kind kind,
                      vkml_error *err)
{
    const char *whole = text->length ? vkml_text_finish(text, err) : NULL;
    if (whole) {
        vkml_emit(events, kind, "%s", whole);
    }
    return whole || !text->length;
}

/* A loop draws the same complaint from each of its batches. */
static void warn_of_complaint(vkml_layer *layer, const vkml_events *events)
{
    char name[sizeof layer->last_warned];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(layer->complaint, ":"), layer->complaint);
    if (strcmp(name, layer->last_warned) != 0) {
        memcpy(layer->last_warned, name, sizeof name);
        vkml_emit(events, VKML_EVENT_WARNING,
                  "the Vulkan validation layer %u.%u.%u is old, and may be wrong: it reports %s",
                  VK_API_VERSION_MAJOR(layer->version), VK_API_VERSION_MINOR(layer->version),
                  VK_API_VERSION_PATCH(layer->version), layer->complaint);
    }
}

bool vkml_layer_drain(vkml_layer *layer, const vkml_events *events, bool muted, vkml_error *err)
{
    vkml_mutex_lock(&layer->lock);
    bool ok = (muted || emit_text(&layer->printed, events, VKML_EVENT_PRINT, err)) &&
              emit_text(&layer->print_troubles, events, VKML_EVENT_WARNING, err);
    if (layer->complaint[0] && vkml_layer_is_outdated(layer)) {
        warn_of_complaint(layer, events);
    } else if (layer->complaint[0]) {
        ok = vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the validation layer reports %s",
                       layer->complaint);
    }
    vkml_arena_clear(&layer->arena);
    layer->printed = (vkml_text){0};
    layer->print_troubles = (vkml_text){0};
    layer->complaint[0] = '\0';
    vkml_mutex_unlock(&layer->lock);
    return ok;
}
