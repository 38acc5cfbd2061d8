#include "runtime/vulkan/private/physical.h"

/* Mirrors VkCooperativeMatrixPropertiesKHR and VkCooperativeMatrixFlexibleDimensionsPropertiesNV,
 * which older headers lack. The last member is only the second's, and the first's padding. */
typedef struct {
    uint32_t type;
    void *next;
    uint32_t m, n, k;
    uint32_t a, b, c, result;
    VkBool32 saturates;
    uint32_t scope;
    uint32_t workgroup_threads;
} product;

#ifdef VK_NV_cooperative_matrix2
_Static_assert(sizeof(product) == sizeof(VkCooperativeMatrixPropertiesKHR) &&
                   sizeof(product) == sizeof(VkCooperativeMatrixFlexibleDimensionsPropertiesNV) &&
                   offsetof(product, scope) == offsetof(VkCooperativeMatrixPropertiesKHR, scope),
               "the mirror must match Vulkan's structures");
#endif

typedef VkResult(VKAPI_PTR *list_products)(VkPhysicalDevice, uint32_t *, product *);

enum {
    FIXED_TYPE = 1000506001,
    FLEXIBLE_TYPE = 1000593001,
    WORKGROUP_SCOPE = 2
};

/* From a VkComponentTypeKHR. */
static vkml_dtype component_dtype(uint32_t component)
{
    static const vkml_dtype core[] = {VKML_F16, VKML_F32, VKML_F64, VKML_I8,  VKML_I16, VKML_I32,
                                      VKML_I64, VKML_U8,  VKML_U16, VKML_U32, VKML_U64};
    switch (component) {
    case 1000141000:
        return VKML_BF16;
    case 1000491002:
        return VKML_F8E4M3;
    case 1000491003:
        return VKML_F8E5M2;
    default:
        return component < VKML_COUNT(core) ? core[component] : VKML_DTYPE_NONE;
    }
}

static bool is_listed(const vkml_gpu_info *info, const vkml_coopmat *shape)
{
    VKML_EACH(const vkml_coopmat, known, &info->coopmats) {
        if (vkml_coopmats_equal(known, shape)) {
            return true;
        }
    }
    return false;
}

static bool add_products(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         bool flexible, vkml_arena *arena, vkml_error *err)
{
    list_products list = (list_products)instance->vk.GetInstanceProcAddr(
        instance->handle, flexible
                              ? "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"
                              : "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = 0;
    if (!list || list(instance->devices[index], &count, NULL) != VK_SUCCESS) {
        return true;
    }
    product *products = VKML_NEW(arena, product, count, err);
    for (uint32_t i = 0; products && i < count; i++) {
        products[i].type = flexible ? FLEXIBLE_TYPE : FIXED_TYPE;
    }
    bool ok = products && vkml_vk_succeeded(list(instance->devices[index], &count, products),
                                            "list the device's cooperative matrices", err);
    for (uint32_t i = 0; ok && i < count; i++) {
        const product *it = &products[i];
        if (!component_dtype(it->a) || !component_dtype(it->b) || !component_dtype(it->c) ||
            !component_dtype(it->result)) {
            continue;
        }
        vkml_coopmat shape = {.m = it->m,
                              .n = it->n,
                              .k = it->k,
                              .input = component_dtype(it->a),
                              .sum = component_dtype(it->result),
                              .workgroup_scope = it->scope == WORKGROUP_SCOPE,
                              .b = it->b == it->a ? VKML_DTYPE_NONE : component_dtype(it->b),
                              .c = it->c == it->result ? VKML_DTYPE_NONE : component_dtype(it->c),
                              .saturates = it->saturates};
        if (flexible) {
            ok = VKML_APPEND(arena, &physical->info.coopmat_units, shape, err);
        } else if (!is_listed(&physical->info, &shape)) {
            ok = VKML_APPEND(arena, &physical->info.coopmats, shape, err);
        }
    }
    return ok;
}

bool vkml_coopmats_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err)
{
    return (!vkml_gpu_supports(&physical->info, "cooperativeMatrix") ||
            add_products(physical, instance, index, false, arena, err)) &&
           (!vkml_gpu_supports(&physical->info, "cooperativeMatrixFlexibleDimensions") ||
            add_products(physical, instance, index, true, arena, err));
}
