/* The shapes and types of cooperative matrices. */
#include "runtime/device/needs.h"

static bool same_types(const vkml_coopmat *a, const vkml_coopmat *b)
{
    return a->input == b->input && a->sum == b->sum && a->workgroup_scope == b->workgroup_scope;
}

static bool is_listed(const vkml_gpu_info *info, const vkml_coopmat *wanted)
{
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        if (vkml_coopmats_equal(shape, wanted)) {
            return true;
        }
    }
    return false;
}

vkml_coopmat vkml_coopmats_prefer(const vkml_gpu_info *info, vkml_dtype input)
{
    vkml_coopmat best = {.input = input, .sum = VKML_F32};
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        if (same_types(shape, &best) && shape->m * shape->n * shape->k > best.m * best.n * best.k) {
            best = *shape;
        }
    }
    return best;
}

bool vkml_coopmats_offer(const vkml_gpu_info *info, const vkml_coopmat *wanted)
{
    VKML_EACH(const vkml_coopmat, unit, &info->coopmat_units) {
        if (same_types(unit, wanted) && wanted->m % unit->m == 0 && wanted->n % unit->n == 0 &&
            wanted->k % unit->k == 0) {
            return true;
        }
    }
    return is_listed(info, wanted);
}

bool vkml_coopmats_check(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_coopmat, wanted, &kernel->coopmats) {
        if (vkml_coopmats_offer(info, wanted)) {
            continue;
        }
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "needs %ux%ux%u cooperative matrices of %s with %s sums in a %s; of those "
                       "the device has",
                       wanted->m, wanted->n, wanted->k, vkml_dtype_about(wanted->input)->name,
                       vkml_dtype_about(wanted->sum)->name,
                       wanted->workgroup_scope ? "workgroup" : "subgroup");
        size_t count = 0;
        VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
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
