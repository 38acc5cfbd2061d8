/* The shapes and types of cooperative matrices. */
#include "runtime/device/needs.h"

static bool same_types(const vkml_coopmat *a, const vkml_coopmat *b)
{
    return a->input == b->input && a->sum == b->sum && a->workgroup_scope == b->workgroup_scope &&
           a->b == b->b && a->c == b->c && a->saturates == b->saturates;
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

static const char *name_of(vkml_dtype dtype)
{
    return vkml_dtype_about(dtype)->name;
}

static bool fail_product(const vkml_gpu_info *info, const vkml_coopmat *wanted, vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                   "needs %ux%ux%u cooperative matrices of %s%s%s with %s%s%s%s sums in a %s; of "
                   "those the device has",
                   wanted->m, wanted->n, wanted->k, name_of(wanted->input),
                   wanted->b ? " times " : "", wanted->b ? name_of(wanted->b) : "",
                   wanted->c ? name_of(wanted->c) : "", wanted->c ? " added into " : "",
                   wanted->saturates ? "saturating " : "", name_of(wanted->sum),
                   wanted->workgroup_scope ? "workgroup" : "subgroup");
    size_t count = 0;
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        if (same_types(shape, wanted)) {
            vkml_error_append(err, "%s %ux%ux%u", count++ ? "," : "", shape->m, shape->n, shape->k);
        }
    }
    vkml_error_append(err, "%s", count ? "" : " none");
    return false;
}

/* Only a product says whether its integers are signed. */
static bool is_like(vkml_dtype a, vkml_dtype b)
{
    const vkml_dtype_info *one = vkml_dtype_about(a), *other = vkml_dtype_about(b);
    return a == b || (!one->is_float && !other->is_float && one->size_bytes == other->size_bytes);
}

/* Whether the product has a matrix of that type, or with `multiples` one that tiles it. */
static bool involves(const vkml_coopmat *product, const vkml_coopmat_type *type, bool multiples)
{
    uint32_t rows = type->use == VKML_MATRIX_B ? product->k : product->m;
    uint32_t columns = type->use == VKML_MATRIX_A ? product->k : product->n;
    bool fits = multiples ? type->rows % rows == 0 && type->columns % columns == 0
                          : type->rows == rows && type->columns == columns;
    bool holds =
        type->use == VKML_MATRIX_ACCUMULATOR
            ? is_like(type->dtype, product->sum) || (product->c && is_like(type->dtype, product->c))
            : is_like(type->dtype,
                      type->use == VKML_MATRIX_B && product->b ? product->b : product->input);
    return fits && holds && type->workgroup_scope == product->workgroup_scope;
}

static bool check_type(const vkml_gpu_info *info, const vkml_coopmat_type *type, vkml_error *err)
{
    static const char *const uses[] = {"A", "B", "accumulator"};
    bool known = false;
    VKML_EACH(const vkml_coopmat, shape, &info->coopmats) {
        known |= involves(shape, type, false);
    }
    VKML_EACH(const vkml_coopmat, unit, &info->coopmat_units) {
        known |= involves(unit, type, true);
    }
    return known ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "needs a %ux%u cooperative matrix of %s in a %s, and no product of the "
                     "device has one as its %s",
                     type->rows, type->columns, name_of(type->dtype),
                     type->workgroup_scope ? "workgroup" : "subgroup", uses[type->use]);
}

bool vkml_coopmats_check(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_coopmat, wanted, &kernel->coopmats) {
        if (!vkml_coopmats_offer(info, wanted)) {
            return fail_product(info, wanted, err);
        }
    }
    VKML_EACH(const vkml_coopmat_type, type, &kernel->coopmat_types) {
        if (!check_type(info, type, err)) {
            return false;
        }
    }
    return true;
}
