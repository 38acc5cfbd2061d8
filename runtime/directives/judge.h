/* Holds what a test printed against its check lines or its golden files. */
#ifndef VKML_RUNTIME_DIRECTIVES_JUDGE_H
#define VKML_RUNTIME_DIRECTIVES_JUDGE_H

#include "runtime/directives/directives.h"
#include "runtime/directives/listing.h"

typedef struct {
    vkml_arena *arena;
    const vkml_events *events;
    const vkml_test_file *file;
    const vkml_directive *test;
} vkml_trial;

/* The console text holds the compiler's warnings. By default there must be none. */
bool vkml_judge_console(const vkml_trial *trial, const char *warnings, vkml_error *err);

bool vkml_judge_buffers(const vkml_trial *trial, vkml_listing *listing, bool update,
                        vkml_error *err);

#endif
