/* TEMPORARY: keeps the program linking until runtime/job is there; the real functions win. */
#include "runtime/job/job.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define PENDING vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "jobs are not built yet")
// clang-format off
WEAK bool vkml_job_recognize(const vkml_json *root) { return false; }
WEAK const vkml_job *vkml_job_load(vkml_arena *a, const char *p, vkml_error *err) { PENDING; return NULL; }
WEAK const vkml_job *vkml_job_read(vkml_arena *a, const vkml_json *r, vkml_error *err) { PENDING; return NULL; }
WEAK bool vkml_job_list_cases(const vkml_job *j, const vkml_settings *o, vkml_arena *a, vkml_strings *n, vkml_error *err) { PENDING; return false; }
WEAK vkml_case *vkml_case_create(vkml_context *c, const vkml_job *j, const vkml_case_options *o, vkml_error *err) { PENDING; return NULL; }
WEAK void vkml_case_destroy(vkml_case *c) {}
WEAK bool vkml_case_run(vkml_case *c, vkml_error *err) { PENDING; return false; }
WEAK size_t vkml_case_check_count(const vkml_case *c) { return 0; }
