#include "cli/commands.h"

#include <string.h>

#include "base/text.h"

enum {
    RUN = 1 << 0,
    TEST = 1 << 1,
    COMPILE = 1 << 2,
    INIT = 1 << 3,
    GRADCHECK = 1 << 4,
    BENCH = 1 << 5,
    TUNE = 1 << 6,
    DEVICES = 1 << 7,
    CACHE = 1 << 8,
    HELP = 1 << 9,

    TAKE_JOBS = RUN | GRADCHECK | BENCH | TUNE,
    TAKE_KERNELS = COMPILE | INIT | GRADCHECK,
    USE_DEVICE = TAKE_JOBS | TEST,
    USE_COMPILER = USE_DEVICE | TAKE_KERNELS,
    USE_WORKERS = USE_COMPILER | DEVICES,
    ALL = USE_WORKERS | CACHE | HELP,
};

const char vkml_cli_purpose[] = "compile, run, test and time Slang compute kernels on Vulkan";

const vkml_cli_command vkml_cli_commands[] = {
    {
        .bit = RUN,
        .name = "run",
        .main = vkml_run_main,
        .operands = "JOB.json",
        .min_operands = 1,
        .max_operands = 1,
        .extensions = "json",
        .summary = "run a job and check its expectations",
        .description = "Compiles the job's kernels, runs its steps, holds the buffers against what "
                       "it expects, and writes the files that it saves. A job with a matrix runs "
                       "once for each case.",
        .examples = {{"vkml run saxpy.json", "Run a job"},
                     {"vkml run matmul.json -p T=half -p n=512", "Override params, or pin an axis"},
                     {"vkml run blur.json --update", "Record the results as the new references"},
                     {"vkml run blur.json --check --watch", "Look for hidden faults on each save"}},
    },
    {
        .bit = TEST,
        .name = "test",
        .main = vkml_test_main,
        .operands = "PATH...",
        .min_operands = 1,
        .max_operands = SIZE_MAX,
        .extensions = "json slang",
        .summary = "run all jobs and COMPARE_COMPUTE files under the paths",
        .description = "Finds jobs, and .slang files with test directives, and runs each case in a "
                       "pool of worker processes. A crash or a time-out fails that test alone. No "
                       "job's files are saved.",
        .examples = {{"vkml test tests", "Run every test in a folder"},
                     {"vkml test tests --filter '*softmax*' --watch", "Rerun a few on each save"},
                     {"vkml test tests --shard 2/4 --junit report.xml", "Run a quarter, for CI"}},
    },
    {
        .bit = COMPILE,
        .name = "compile",
        .main = vkml_compile_main,
        .operands = "FILE.slang | JOB.json",
        .min_operands = 1,
        .max_operands = 1,
        .extensions = "slang json",
        .summary = "compile a kernel to validated SPIR-V, or a job to a bundle",
        .description =
            "A kernel needs no Vulkan device. With no output option it prints a table of the "
            "entry points, their parameters, and the features that they need. A job becomes a "
            ".vkml file, which runs without a compiler; with no output option, or given such a "
            "file, it lists what that holds.",
        .examples = {{"vkml compile blur.slang", "See how the parameters are laid out"},
                     {"vkml compile matmul.slang -s T=half -o matmul.spv", "Specialize a generic"},
                     {"vkml compile blur.slang --header blur.h", "Embed a kernel in a C program"},
                     {"vkml compile blur.json --device sim:all -o blur.vkml", "Ship a job"}},
    },
    {
        .bit = INIT,
        .name = "init",
        .main = vkml_init_main,
        .operands = "FILE.slang",
        .min_operands = 1,
        .max_operands = 1,
        .extensions = "slang",
        .summary = "make a job for a kernel",
        .description = "Prints a job that runs as written, with every parameter of the entry point "
                       "filled in from reflection.",
        .examples = {{"vkml init blur.slang -o blur.json", "Start a job"}},
    },
    {
        .bit = GRADCHECK,
        .name = "gradcheck",
        .main = vkml_gradcheck_main,
        .operands = "FILE.slang FUNCTION | JOB.json",
        .min_operands = 1,
        .max_operands = 2,
        .extensions = "slang json",
        .summary = "hold derivatives against finite differences",
        .description = "Checks the forward and backward derivatives of a function, with no harness "
                       "to write; or those of whole kernels, by a job's gradcheck key.",
        .examples = {{"vkml gradcheck shading.slang shade", "Check a function"},
                     {"vkml gradcheck loss.slang entropy --range p=0.01:1", "Stay in its domain"},
                     {"vkml gradcheck backward.json", "Check a hand-written backward kernel"}},
    },
    {
        .bit = BENCH,
        .name = "bench",
        .main = vkml_bench_main,
        .operands = "JOB.json",
        .min_operands = 1,
        .max_operands = 1,
        .extensions = "json",
        .summary = "check a job, then time its steps",
        .description = "Checks each case, and then times each dispatch and the whole sequence "
                       "with device timestamps. A step's \"bytes\" and \"flops\" give its rates.",
        .examples = {{"vkml bench softmax.json --json > old.json", "Save a baseline"},
                     {"vkml bench softmax.json --baseline old.json", "Fail on a slowdown"},
                     {"vkml bench softmax.json --plot rates.svg", "Draw the cases of a matrix"}},
    },
    {
        .bit = TUNE,
        .name = "tune",
        .main = vkml_tune_main,
        .operands = "JOB.json",
        .min_operands = 1,
        .max_operands = 1,
        .extensions = "json",
        .summary = "find the fastest correct point of a job's tune space",
        .description = "Checks and times each variant, and stores the choice for this device "
                       "beside the job, where the other commands find it.",
        .examples = {{"vkml tune matmul.json", "Tune each case of a job"},
                     {"vkml tune matmul.json -p tile=32", "Pin one axis, and search the others"}},
    },
    {
        .bit = DEVICES,
        .name = "devices",
        .operands = "",
        .summary = "list the devices, with their features and limits",
        .description = "Lists each Vulkan device with what matters to compute, under the names "
                       "that a job's expressions use.",
        .examples = {{"vkml devices", "See what --device can choose"},
                     {"vkml devices -q", "List only the indices and names"}},
        .main = vkml_devices_main,
    },
    {
        .bit = CACHE,
        .name = "cache",
        .main = vkml_cache_main,
        .operands = "[clear]",
        .max_operands = 1,
        .words = "clear",
        .summary = "show or clear the cache of compiled kernels",
        .description = "Shows where the cache is and how much it holds, or empties it.",
        .examples = {{"vkml cache clear", "Have every kernel compiled anew"}},
    },
    {
        .bit = HELP,
        .name = "help",
        .main = vkml_help_main,
        .operands = "[COMMAND]",
        .max_operands = 1,
        .summary = "describe a command, or print the man page or shell completions",
        .description = "Lists the commands, or describes one with its options and examples.",
        .examples = {{"vkml help test", "Describe a command"},
                     {"vkml help --man | man -l -", "Read the man page"},
                     {"source <(vkml help --completions bash)", "Complete commands in this shell"}},
    },
    {0},
};

#define IN(member, kind) VKML_OPTION_##kind, offsetof(vkml_options, member)

const vkml_cli_option vkml_cli_options[] = {
    {TAKE_JOBS | COMPILE, 'p', "param", "NAME=VALUE", IN(params, SETTINGS),
     "override a param, or pin an axis of the matrix"},
    {TAKE_JOBS | TEST, 0, "case", "NAME", IN(case_name, TEXT), "run only the case of this name"},
    {RUN | TEST, 0, "update", NULL, IN(update, FLAG),
     "rewrite the reference files from the results"},
    {RUN | TEST, 0, "check", NULL, IN(check, FLAG),
     "find races, accesses out of bounds, undefined values and NaNs"},
    {RUN | TEST, 0, "watch", NULL, IN(watch, FLAG), "run again whenever a file changes"},
    {RUN | TEST, 0, "strict", NULL, IN(strict, FLAG),
     "fail a check that proves little, in place of a warning"},
    {RUN | TEST, 0, "diff", "DIR", IN(diff_folder, TEXT),
     "leave a picture of each failed image comparison here"},

    {TEST | TUNE, 'j', "jobs", "N", IN(workers, COUNT),
     "use N workers (default: one for each processor, up to 16)"},
    {TEST, 0, "filter", "GLOB", IN(filters, TEXTS),
     "run only the tests whose file or case matches"},
    {TEST, 0, "shard", "I/N", IN(shard, SHARD), "run only part I of N, counting from 1"},
    {TEST, 0, "list", NULL, IN(list, FLAG), "name the tests, and run none"},
    {TEST, 0, "fail-fast", NULL, IN(fail_fast, FLAG), "stop at the first failure"},
    {TEST, 0, "expected-failures", "FILE", IN(expected_failures, TEXT),
     "count the failures that this file lists as skips"},
    {TEST, 0, "junit", "FILE", IN(junit, TEXT), "write a report in JUnit XML"},

    {COMPILE | INIT, 'e', "entry", "NAME", IN(entry, TEXT),
     "the entry point, where the file has several"},
    {COMPILE | INIT, 'f', "function", "NAME", IN(function, TEXT),
     "a plain function to call on each thread, in place of an entry point"},
    {COMPILE | INIT, 0, "derivative", "MODE", IN(derivative, DERIVATIVE),
     "call the function's forward or backward derivative"},
    {TAKE_KERNELS, 's', "specialize", "NAME=VALUE", IN(specialize, SETTINGS),
     "set a generic parameter, a link-time constant or type, or a specialization constant"},
    {TAKE_KERNELS, 'D', "define", "NAME[=VALUE]", IN(defines, DEFINES), "define a macro"},
    {TAKE_KERNELS, 'I', "include", "DIR", IN(include, TEXTS), "look for imports and includes here"},
    {TAKE_KERNELS, 0, "scalar-layout", NULL, IN(scalar_layout, FLAG),
     "lay buffers out as C would, in place of std140 and std430"},
    {TAKE_KERNELS, 0, "column-major", NULL, IN(column_major, FLAG), "store matrices by columns"},
    {TAKE_KERNELS, 0, "fast-math", NULL, IN(fast_math, FLAG), "allow floating-point short cuts"},
    {TAKE_KERNELS, 'X', "slang-flag", "ARGUMENT", IN(slang_flags, TEXTS),
     "pass on one of slangc's arguments"},
    {COMPILE, 'o', "output", "FILE", IN(output, TEXT), "write the SPIR-V, or a job's bundle"},
    {COMPILE, 0, "asm", NULL, IN(assembly, FLAG), "print the SPIR-V as text"},
    {COMPILE, 0, "reflect", "FILE", IN(reflect, TEXT), "write the layout as JSON"},
    {COMPILE, 0, "header", "FILE", IN(header, TEXT),
     "write a C header with the SPIR-V, the bindings and the structs; or with a job's bundle"},
    {COMPILE, 0, "depfile", "FILE", IN(depfile, TEXT),
     "list every file that was read, for Make and Ninja"},
    {COMPILE, 0, "device", "DEVICE", IN(devices, TEXTS),
     "compile a job for this device, real or simulated"},
    {COMPILE, 0, "embed-data", NULL, IN(embed_data, FLAG),
     "put a job's data files in its bundle, however large"},
    {INIT, 'o', "output", "FILE", IN(output, TEXT), "write the job to a file"},

    {GRADCHECK, 0, "range", "[ARG=]LO:HI", IN(ranges, TEXTS),
     "draw the inputs, or one argument, from this range (default: -2:2)"},
    {GRADCHECK, 0, "samples", "N", IN(samples, COUNT), "check at N points"},
    {GRADCHECK, 0, "seed", "N", IN(seed, INTEGER), "draw other points"},

    {BENCH, 0, "baseline", "FILE", IN(baseline, TEXT),
     "fail on a slowdown against this earlier output of --json"},
    {BENCH, 0, "threshold", "PERCENT", IN(threshold, REAL),
     "how much of a slowdown to allow beyond the noise (default: 5)"},
    {BENCH, 0, "plot", "FILE", IN(plot, TEXT), "draw the cases as an SVG plot"},
    {BENCH | TUNE, 0, "seconds", "SECONDS", IN(seconds, REAL),
     "the most time to spend on one measurement (default: 1, or 0.25 for tune)"},
    {BENCH | TUNE, 0, "no-flush", NULL, IN(no_flush, FLAG),
     "leave the device's caches warm between samples"},
    {BENCH | TUNE, 0, "robust", NULL, IN(robust, FLAG),
     "keep the guards against accesses out of bounds that 'run' has"},

    {HELP, 0, "man", NULL, IN(man, FLAG), "print the man page"},
    {HELP, 0, "markdown", NULL, IN(markdown, FLAG), "print the same reference in Markdown"},
    {HELP, 0, "completions", "bash|zsh|fish", IN(completions, TEXT),
     "print the completions for a shell"},

    {USE_DEVICE | DEVICES, 0, "device", "DEVICE", IN(device, TEXT),
     "use the device of this index, or whose name holds this text; or a simulated one: sim:nvidia, "
     "sim:FILE.json, sim:all"},
    {USE_WORKERS & ~TEST, 0, "timeout", "SECONDS", IN(timeout_seconds, REAL),
     "give up on a case or a compilation after this long"},
    {TEST, 0, "timeout", "SECONDS", IN(timeout_seconds, REAL),
     "fail a test after this long (default: 300)"},
    {USE_COMPILER, 0, "no-cache", NULL, IN(no_cache, FLAG),
     "neither read nor write the cache of compiled kernels"},
    {USE_WORKERS, 0, "no-fork", NULL, IN(no_fork, FLAG), "work in one process, for a debugger"},
    {ALL & ~HELP, 0, "json", NULL, IN(json, FLAG), "print the results as JSON"},
    {ALL & ~HELP, 'q', "quiet", NULL, IN(quiet, FLAG), "say little unless something is wrong"},
    {ALL & ~HELP, 'v', "verbose", NULL, IN(verbose, FLAG), "say more of what is done"},
    {ALL, 'h', "help", NULL, IN(help, FLAG), "describe the command"},
    {0},
};

const vkml_cli_command *vkml_cli_find_command(const char *name, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = name};
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        if (strcmp(command->name, name) == 0) {
            return command;
        }
        vkml_suggestion_offer(&suggestion, command->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown command '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}

const vkml_cli_option *vkml_cli_next_option(const vkml_cli_command *command,
                                            const vkml_cli_option *option)
{
    for (option = option ? option + 1 : vkml_cli_options; option->name; option++) {
        if (option->commands & command->bit) {
            return option;
        }
    }
    return NULL;
}
