#include "runtime/job/expectation.h"

#include <math.h>

vkml_tolerance vkml_tolerance_for(vkml_tolerance tolerance, vkml_dtype dtype)
{
    const vkml_dtype_info *about = vkml_dtype_about(dtype);
    return (vkml_tolerance){tolerance.rtol < 0 ? about->rtol : tolerance.rtol,
                            tolerance.atol < 0 ? about->atol : tolerance.atol, tolerance.ulp};
}

double vkml_tolerance_allowance(vkml_tolerance tolerance, vkml_dtype dtype, double want)
{
    if (tolerance.ulp >= 0) {
        return tolerance.ulp * vkml_dtype_ulp(dtype, want);
    }
    tolerance = vkml_tolerance_for(tolerance, dtype);
    return tolerance.atol + tolerance.rtol * fabs(want);
}
