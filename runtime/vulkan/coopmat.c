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

static bool same_types(const vkml_coopmat *a, const vkml_coopmat *b)
{
    return a->input == b->input && a->sum == b->sum && a->workgroup_scope == b->workgroup_scope;
}

static bool is_listed(const vkml_physical *physical, const vkml_coopmat *wanted)
{
    VKML_EACH(const vkml_coopmat, shape, &physical->info.coopmats) {
        if (same_types(shape, wanted) && shape->m == wanted->m && shape->n == wanted->n &&
            shape->k == wanted->k) {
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
        vkml_coopmat shape = {it->m,
                              it->n,
                              it->k,
                              component_dtype(it->a),
                              component_dtype(it->result),
                              it->scope == WORKGROUP_SCOPE};
        if (flexible) {
            ok = VKML_APPEND(arena, &physical->coopmat_units, shape, err);
        } else if (shape.input && shape.sum && !is_listed(physical, &shape)) {
            ok = VKML_APPEND(arena, &physical->info.coopmats, shape, err);
        }
    }
    return ok;
}

bool vkml_coopmats_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err)
{
    return (!vkml_physical_has(physical, "coopmat") ||
            add_products(physical, instance, index, false, arena, err)) &&
           (!vkml_physical_has(physical, "coopmat_flexible") ||
            add_products(physical, instance, index, true, arena, err));
}

vkml_coopmat vkml_coopmats_prefer(const vkml_physical *physical, vkml_dtype input)
{
    vkml_coopmat best = {.input = input, .sum = VKML_F32};
    VKML_EACH(const vkml_coopmat, shape, &physical->info.coopmats) {
        if (same_types(shape, &best) && shape->m * shape->n * shape->k > best.m * best.n * best.k) {
            best = *shape;
        }
    }
    return best;
}

bool vkml_coopmats_offer(const vkml_physical *physical, const vkml_coopmat *wanted)
{
    VKML_EACH(const vkml_coopmat, unit, &physical->coopmat_units) {
        if (same_types(unit, wanted) && wanted->m % unit->m == 0 && wanted->n % unit->n == 0 &&
            wanted->k % unit->k == 0) {
            return true;
        }
    }
    return is_listed(physical, wanted);
}

bool vkml_coopmats_check(const vkml_physical *physical, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_coopmat, wanted, &kernel->coopmats) {
        if (vkml_coopmats_offer(physical, wanted)) {
            continue;
        }
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "needs %ux%ux%u cooperative matrices of %s with %s sums in a %s; of those "
                       "the device has",
                       wanted->m, wanted->n, wanted->k, vkml_dtype_about(wanted->input)->name,
                       vkml_dtype_about(wanted->sum)->name,
                       wanted->workgroup_scope ? "workgroup" : "subgroup");
        size_t count = 0;
        VKML_EACH(const vkml_coopmat, shape, &physical->info.coopmats) {
            if (same_types(shape, wanted)) {
                vkml_error_append(err, "%s %ux%ux%u", count++ ? "," : "", shape->m, shape->n,
                                  shape->k);
            }
        }
        vkml_error_append(err, "%s", count ? "" : " none");
        return false;
    }
    return true;
}
