/* The file beside a job in which `vkml tune` stores its choice for each device and case. */
#ifndef VKML_RUNTIME_JOB_TUNING_H
#define VKML_RUNTIME_JOB_TUNING_H

#include "base/arena.h"

typedef struct {
    const char *job_path;
    const char *device;
    vkml_settings point; /* the case's matrix values and overrides; their order does not matter */
} vkml_tuning_key;

/* "matmul.tuning.json" for "matmul.json". */
const char *vkml_tuning_path(vkml_arena *arena, const char *job_path, vkml_error *err);

/* Leaves `choice` empty if there is no file, or nothing in it for this key. */
bool vkml_tuning_load(vkml_arena *arena, const vkml_tuning_key *key, vkml_settings *choice,
                      vkml_error *err);

/* Replaces this key's choice, atomically, and keeps the others. */
bool vkml_tuning_store(const vkml_tuning_key *key, const vkml_settings *choice, double seconds,
                       vkml_error *err);

#endif
