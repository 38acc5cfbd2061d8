/* The command line, parsed. What was not given is zero, unless a comment names its default. */
#ifndef VKML_CLI_COMMON_OPTIONS_H
#define VKML_CLI_COMMON_OPTIONS_H

#include "compiler/compiler.h"

typedef struct {
    uint64_t index, count; /* index from 1 */
} vkml_shard;

/* A whole number for which zero is a value like any other. */
typedef struct {
    uint64_t value;
    bool given;
} vkml_integer;

typedef struct {
    const struct vkml_cli_command *command;
    vkml_strings operands; /* as many as the command's row allows */

    const char *device;
    double timeout_seconds; /* for each task of a worker */
    bool no_cache, no_fork, json, quiet, verbose, help;

    /* Jobs. */
    vkml_settings params;
    const char *case_name;
    bool update, check, watch;
    bool strict;
    const char *diff_folder;

    /* Kernels. */
    const char *entry, *function;
    vkml_derivative derivative;
    vkml_settings specialize;
    vkml_settings defines; /* -DNAME has the value "1" */
    vkml_strings include, slang_flags;
    bool scalar_layout, column_major, fast_math;
    const char *output, *reflect, *header, *depfile;
    bool assembly;

    /* compile, for a job */
    vkml_strings devices;
    bool embed_data;

    /* test */
    uint64_t workers; /* -j, of tune too; by default one for each processor, up to 16 */
    const char *junit, *expected_failures;
    vkml_strings filters;
    vkml_shard shard;
    bool list, fail_fast;

    /* gradcheck */
    vkml_strings ranges; /* each as typed: "[ARG=]LO:HI" */
    uint64_t samples;
    vkml_integer seed;

    /* bench, and the last three of tune too */
    const char *baseline, *plot;
    double threshold, seconds;
    bool no_flush, robust;

    /* help */
    bool man, markdown;
    const char *completions;
} vkml_options;

/* The request that the command line spells. It points into the options. */
vkml_request vkml_options_request(const vkml_options *options);

/* What --device or else VKML_DEVICE asks for; "" if neither does. */
const char *vkml_options_device(const vkml_options *options);

/* Which of a job's cases to run, as the range from `first` up to `end`: the one that --case names,
 * or else all. */
bool vkml_options_pick_cases(const vkml_options *options, const vkml_strings *names, size_t *first,
                             size_t *end, vkml_error *err);

#endif
