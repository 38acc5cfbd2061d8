/* The files in which `vkml tune` stores its choice for each device and case. */
#ifndef VKML_RUNTIME_JOB_SYNTAX_TUNING_H
#define VKML_RUNTIME_JOB_SYNTAX_TUNING_H

#include "base/json.h"

/* The order of the settings does not matter. */
typedef struct {
    const char *device;
    vkml_settings point; /* the case's matrix values and overrides, by which it finds the choice */
    vkml_settings call;  /* the buffers and params that decided it, by which a caller does */
    bool serves_calls;   /* false in an entry that has no `call` */
    vkml_settings choice;
    double seconds;
} vkml_tuning;

typedef VKML_LIST(vkml_tuning) vkml_tunings;

/* "matmul.tuning.json" for "matmul.json". */
const char *vkml_tuning_path(vkml_arena *arena, const char *job_path, vkml_error *err);

/* Where new choices for a job go. The library is not the user's to write, so those for its jobs go
 * into the nearest folder named vkml-tuning, from that of the file `user_path` upwards; or with
 * none, into one beside that file. */
const char *vkml_tuning_home(vkml_arena *arena, const char *job_path, const char *user_path,
                             vkml_error *err);

/* Adds the file's entries, if there is such a file. */
bool vkml_tuning_load(vkml_arena *arena, const char *path, vkml_tunings *all, vkml_error *err);

/* The same of a file that has been parsed; `root` is NULL if that failed, as `err` says. */
bool vkml_tuning_read(vkml_arena *arena, const vkml_json *root, vkml_tunings *all, vkml_error *err);

/* Replaces the entry for this device and point, atomically, and keeps the others. */
bool vkml_tuning_store(const char *path, const vkml_tuning *tuning, vkml_error *err);

#endif
