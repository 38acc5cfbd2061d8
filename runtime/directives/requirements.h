/* The device features that a directive can ask for, by the names of -render-feature. */
#ifndef VKML_RUNTIME_DIRECTIVES_REQUIREMENTS_H
#define VKML_RUNTIME_DIRECTIVES_REQUIREMENTS_H

#include "runtime/device/info.h"

/* An unknown name is VKML_ERR_INPUT at `at`, even after a feature that the device lacks, which is
 * VKML_ERR_UNSUPPORTED. */
bool vkml_require_features(const vkml_gpu_info *device, const vkml_strings *names, vkml_loc at,
                           vkml_error *err);

#endif
