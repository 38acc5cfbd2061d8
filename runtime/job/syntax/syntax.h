/* A job as read: a typed tree whose form has been checked, and in which nothing has been evaluated.
 * It is constant. A key that the job leaves out is NULL, or an empty list. */
#ifndef VKML_RUNTIME_JOB_SYNTAX_SYNTAX_H
#define VKML_RUNTIME_JOB_SYNTAX_SYNTAX_H

#include "base/events.h"
#include "runtime/bundle/bundle.h"
#include "runtime/job/syntax/expression.h"

#define VKML_MAX_CASES 100000

typedef struct vkml_buffer_expr vkml_buffer_expr;
typedef struct vkml_definition vkml_definition;
typedef struct vkml_step vkml_step;
typedef VKML_LIST(vkml_step) vkml_steps;

/* An argument, or a buffer's contents. A kernel's types decide what it means, so it is read in each
 * way that it could be meant. */
struct vkml_literal {
    const vkml_json *json;
    const vkml_literal *items;      /* see vkml_literal_item */
    const vkml_expr *expr;          /* of a string */
    const vkml_view_expr *view;     /* of a string */
    const vkml_buffer_expr *buffer; /* of an object that would do as one */
};

/* A list of nothing but numbers, which may be very long, has no `items` of its own. */
static inline vkml_literal vkml_literal_item(const vkml_literal *literal, size_t index)
{
    return literal->items ? literal->items[index]
                          : (vkml_literal){.json = &literal->json->items[index]};
}

/* NULL if the key is absent, or if `object` is NULL or no object. */
const vkml_literal *vkml_literal_get(const vkml_literal *object, const char *key);

/* What a buffer and an expectation both have. */
typedef struct {
    const vkml_literal *data, *fill;
    const vkml_expr *file, *tensor, *dtype;
} vkml_contents_expr;

struct vkml_buffer_expr {
    vkml_contents_expr contents;
    const vkml_json *json;
    const vkml_expr *shape, *layers, *range, *reinterpret, *format, *mips;
    struct vkml_random_expr {
        const vkml_expr *uniform, *normal, *seed;
    } random;
};

typedef struct {
    vkml_contents_expr contents;
    const vkml_view_expr *view, *other;
    const vkml_expr *min, *max, *atol, *rtol, *ulp;
} vkml_expectation_expr;

typedef VKML_LIST(vkml_expectation_expr) vkml_expectation_exprs;

typedef struct {
    const vkml_view_expr *view;
    const vkml_expr *file, *tensor, *shape;
} vkml_save_expr;

typedef struct {
    const vkml_expr *include, *defines, *layout, *matrix_layout, *fast_math, *flags;
} vkml_compile_expr;

/* A member of an object whose keys are buffers or slices. */
typedef struct {
    const vkml_view_expr *key;
    const vkml_literal *value;
} vkml_view_member;

typedef VKML_LIST(vkml_view_member) vkml_view_members;

typedef struct {
    const vkml_json *json;
    const vkml_view_expr *loss, *cotangent;
    vkml_view_members wrt;
} vkml_gradcheck_expr;

typedef enum {
    VKML_STEP_DISPATCH,
    VKML_STEP_CALL,
    VKML_STEP_LOOP,
    VKML_STEP_FILL,
    VKML_STEP_COPY,
    VKML_STEP_PRINT,
    VKML_STEP_CHECK,
    VKML_STEP_ASSERT,
    VKML_STEP_VARIANT,
    VKML_STEP_UNTIL, /* the last in the body of a loop that has the key */
} vkml_step_kind;

typedef struct {
    const vkml_expr *label;
    const vkml_view_expr *view;
} vkml_print_expr;

struct vkml_step {
    vkml_step_kind kind;
    const vkml_json *json;
    const vkml_json *subject; /* the member that gives the kind: "kernel", "repeat", ... */
    vkml_loc origin;
    const vkml_expr *condition, *name;
    const vkml_literal *args; /* of a dispatch or a call */
    union {
        struct vkml_dispatch_expr {
            const vkml_expr *path, *entry, *function, *derivative, *specialize, *threads, *flops,
                *bytes;
            struct vkml_groups_expr {
                const vkml_expr *counts, *flat;
                const vkml_view_expr *buffer;
            } groups;
            vkml_compile_expr compile;
        } dispatch;
        struct {
            const vkml_expr *path, *params;
        } call;
        struct {
            const vkml_expr *count;
            const vkml_symbol *counter;
            vkml_steps body;
        } loop;
        vkml_view_members fill;
        struct vkml_copy_expr {
            const vkml_view_expr *from, *to;
        } copy;
        struct {
            VKML_LIST(vkml_print_expr) items;
            const vkml_expr *every;
        } print;
        vkml_expectation_exprs check;
        struct {
            const vkml_expr *holds, *message;
        } assertion;
        const vkml_view_expr *until;
        const vkml_symbol *variant; /* the param that chooses it */
    };
};

/* One item of a shape's pattern. */
typedef struct {
    const vkml_json *json;
    bool is_rest;          /* it stands for any number of axes, and is their product */
    const vkml_expr *expr; /* that it must equal, or a name that it binds; NULL for any length */
} vkml_axis_pattern;

/* A buffer that a caller passes, with what is asked of it. */
typedef struct vkml_take {
    const vkml_symbol *symbol;
    const vkml_json *json, *shape;
    const vkml_expr *dtypes, *size;
    const vkml_symbol *dtype_name;
    const vkml_view_expr *like;
    VKML_LIST(vkml_axis_pattern) pattern;
    bool optional;
} vkml_take;

typedef struct {
    const vkml_json *json; /* whose key is its name */
    const vkml_expr *when, *requirement;
    vkml_steps asserts, steps;
} vkml_variant_expr;

/* A name that stands for a value, from whichever keys declare it. */
struct vkml_definition {
    const vkml_symbol *symbol;
    size_t index; /* among the job's */
    const vkml_json *json;
    unsigned sections; /* the set of keys that declare it */
    bool is_param;     /* a caller or -p may set it */
    bool for_example;  /* the job has it only when it runs alone */

    /* Its value is that of the first of these that it has. */
    const vkml_definition *chooser; /* a param with variants, some of which define it */
    const vkml_expr **by_variant;
    const vkml_expr *value, *matrix, *tune;
    const vkml_take *take;         /* that binds it */
    const vkml_axis_pattern *axis; /* to this; or if NULL to its dtype */

    VKML_LIST(vkml_variant_expr) variants; /* among which it chooses */
};

typedef VKML_LIST(vkml_definition *) vkml_definitions;

struct vkml_job {
    vkml_arena arena; /* owns the job, if a public function made it */
    const vkml_json *root;
    vkml_bundle *bundle;   /* that its files and kernels come through; or NULL */
    vkml_settings presets; /* if it is the bundle's own job: the -p that it was compiled with */
    vkml_map symbols;
    bool has_spelled_views;
    vkml_definitions definitions;
    vkml_definitions axes, tunables, choosers; /* those in `matrix`, `tune` and `variants` */
    VKML_LIST(const vkml_symbol *) slots;      /* the names in `takes` and `buffers` */
    VKML_LIST(vkml_take *) takes;

    const vkml_json *explicit_params; /* a list of names */
    const vkml_expr *requirement;
    vkml_compile_expr compile;
    vkml_steps asserts, steps, reference;
    vkml_expectation_exprs expect;
    VKML_LIST(vkml_save_expr) saves;
    vkml_gradcheck_expr gradcheck;
};

/* Where a job comes from: its JSON, or else a path, or else a bundle whose own job it is. */
typedef struct {
    const vkml_json *root;
    const char *path;    /* of a job or a bundle, as vkml_source_locate takes it */
    vkml_bundle *bundle; /* that the path is in; or NULL */
    bool runs_alone;     /* and so has its `example` */
    vkml_events events;  /* hears of each other file that the job takes */
} vkml_job_source;

/* The job belongs to the arena. Reading needs no compiler or device. */
vkml_job *vkml_job_read(vkml_arena *arena, vkml_job_source source, vkml_error *err);

/* Whether a JSON file means to be a job, rightly written or not. */
bool vkml_job_recognize(const vkml_json *root);

/* Says why an object that has no `buffer` in its literal is no buffer. */
void vkml_job_refuse_buffer(const vkml_json *object, vkml_error *err);

/* NULL if the job never has this name. */
const vkml_symbol *vkml_job_find(const vkml_job *job, const char *name);

/* NULL if it has no such param. */
const vkml_definition *vkml_job_find_param(const vkml_job *job, const char *name);

/* For a caller: the same, and a buffer that may be passed. The error has no place. */
const vkml_definition *vkml_job_need_param(const vkml_job *job, const char *name, vkml_error *err);
const vkml_symbol *vkml_job_find_buffer(const vkml_job *job, const char *name, vkml_error *err);

/* Appends to an error what the job has in place of a param of this name. */
void vkml_job_suggest_param(const vkml_job *job, const char *name, vkml_error *err);

/* ---- cases.c: the combinations of a job's matrix, less what overrides (-p) pin. */

/* Names the cases, as "T=half n=3"; the only case of a job without a matrix is "". An override
 * replaces a param or a tune value, or pins an axis of the matrix; any other is an error. */
bool vkml_job_list_cases(const vkml_job *job, const vkml_settings *overrides, vkml_arena *arena,
                         vkml_strings *names, vkml_error *err);

/* The value that axis `axis`, which is not overridden, has in case `index`. */
const vkml_expr *vkml_job_axis_value(const vkml_job *job, const vkml_settings *overrides,
                                     size_t index, size_t axis);

/* Adds each axis, with its value in case `index` as it was written. */
bool vkml_job_case_point(const vkml_job *job, const vkml_settings *overrides, size_t index,
                         vkml_arena *arena, vkml_settings *point, vkml_error *err);

/* The value that the overrides, or else the job's presets, give a name; or NULL. */
const char *vkml_job_override(const vkml_job *job, const vkml_settings *overrides,
                              const char *name);

#endif
