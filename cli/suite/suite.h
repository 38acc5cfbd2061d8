/* What `vkml run` and `vkml test` share: a list of tests, run on a pool and reported in order. */
#ifndef VKML_CLI_SUITE_SUITE_H
#define VKML_CLI_SUITE_SUITE_H

#include "cli/worker/worker.h"
#include "runtime/job/program.h"

typedef enum {
    VKML_PENDING,
    VKML_PASSED,
    VKML_FAILED,
    VKML_SKIPPED,
    VKML_VERDICT_COUNT,
} vkml_verdict;

/* A job, or a Slang file with directives. */
typedef struct {
    const char *path;
    bool is_job;
} vkml_suite_file;

/* A case of a job or a directive; or a whole file that could not be read. */
typedef struct {
    vkml_suite_file *file;
    const char *name;             /* "" for a file's only case */
    const char *label;            /* "path [name]"; under sim:all, "path [name] on sim:amd" */
    const char *device;           /* under sim:all, the one that it runs on; else NULL */
    size_t index;                 /* among the file's cases */
    const char *expected_failure; /* why it is expected to fail, perhaps ""; or NULL */

    bool waits; /* for every earlier test to end */
    vkml_verdict verdict;
    vkml_status status; /* with `at` and `message`, the error that it ended in */
    vkml_loc at;
    const char *message, *output, *diagnostics;
    size_t check_count; /* of a job */
    double max_error;   /* of its comparisons, if it passed; else below zero */
    double seconds;
    uint64_t peak_bytes;
} vkml_test;

typedef VKML_LIST(vkml_test) vkml_tests;

typedef struct {
    size_t worker, test_count;
    uint64_t peak_bytes;
} vkml_worker_record;

/* One round of tests. All that it points to belongs to its arena. */
typedef struct vkml_suite vkml_suite;
struct vkml_suite {
    const vkml_options *options;
    vkml_arena *arena;
    vkml_pool *pool;
    vkml_store *store; /* which the workers share */
    vkml_events files; /* gets each file that the parent reads */
    uint64_t round;    /* counts the reruns of --watch */

    /* As `vkml run`: the cases run one by one, save their files, and need not check anything. */
    bool as_run;
    bool gradients_only; /* as `vkml gradcheck`, which otherwise is like that but saves nothing */
    bool goldens_only;   /* the tests are another shard's: they only name their goldens */
    vkml_tests tests;
    vkml_tests foreign; /* under --update, the jobs' cases that other shards run */

    /* Called for each test that has a verdict, in the order of the list. */
    void (*report)(const vkml_suite *suite, const vkml_test *test);

    size_t counts[VKML_VERDICT_COUNT];
    vkml_strings written; /* the data files */
    const char *device;   /* or NULL */
    uint64_t start_ns, slang_ns, driver_ns;
    VKML_LIST(vkml_worker_record) workers;
};

vkml_suite_file *vkml_suite_add_file(vkml_suite *suite, const char *path, bool is_job,
                                     vkml_error *err);
bool vkml_suite_add_test(vkml_suite *suite, vkml_suite_file *file, const char *name, size_t index,
                         vkml_error *err);

/* Adds a test that has already ended in `cause`, which may be `err` itself. */
bool vkml_suite_add_broken(vkml_suite *suite, vkml_suite_file *file, const vkml_error *cause,
                           vkml_error *err);

/* Under sim:all, repeats the tests for each built-in profile. */
bool vkml_suite_spread(vkml_suite *suite, vkml_error *err);

/* Runs the tests. Under --fail-fast or --watch some may stay pending.
 *
 * Under --update the files come out as if the tests ran one by one. All start side by side, and one
 * that then needs a data file stops, with its kernels compiled, to run again in its turn. */
bool vkml_suite_run(vkml_suite *suite, vkml_error *err);

/* The error that a test ended in. */
void vkml_test_error(const vkml_test *test, vkml_error *err);

/* ---- From the command line of `vkml test` to its list of tests. */

/* Adds the tests under the operands that --filter, --case and --shard leave, each with its comment
 * from --expected-failures. Finding none is an error; a shard that gets none is not. */
bool vkml_suite_collect(vkml_suite *suite, vkml_error *err);

/* ---- The cases of one file, in order, with their prints and progress shown as they come. */

/* A vkml_round for the command's operands: a job, or a Slang file and a function in it. */
int vkml_run_single_file(vkml_suite *suite);

/* ---- Running a suite once or, under --watch, again after each change. */

/* Fills, runs and reports an empty suite, and returns the exit code. */
typedef int vkml_round(vkml_suite *suite);

/* Returns the exit code. `roots` are the paths under which a new file may be a new test.
 * Under --watch it ends only by a signal or an error. */
int vkml_run_rounds(const vkml_pool_desc *desc, vkml_round *round, const vkml_strings *roots);

#endif
