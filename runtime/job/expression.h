/* The expressions of job files. They are evaluated as they are read, with no tree in between.
 * Errors have no place of their own, and quote the expression. */
#ifndef VKML_RUNTIME_JOB_EXPRESSION_H
#define VKML_RUNTIME_JOB_EXPRESSION_H

#include "base/number.h"
#include "base/text.h"

/* Of brackets, and of params that stand on other params, together. */
#define VKML_MAX_EXPRESSION_DEPTH 400

/* Of what ${...} makes: params that each repeat the last would double it without end. */
#define VKML_MAX_INTERPOLATED_BYTES 65536

typedef struct {
    const char *text; /* NULL for a number */
    vkml_number number;
} vkml_value;

/* What an expression may ask of the job around it. */
typedef enum {
    VKML_ASK_NAME, /* a param, or "device.NAME" */
    VKML_ASK_FEATURE,
    /* Of a buffer or slice. */
    VKML_ASK_DIM,
    VKML_ASK_DTYPE,
    VKML_ASK_OFFSET,
    VKML_ASK_OVERLAPS,
    VKML_ASK_RANK,
    VKML_ASK_SIZE,
    /* Of a whole buffer that has `layers`. */
    VKML_ASK_LAYERS,
    VKML_ASK_WIDEST,
    VKML_ASK_WIDTH,
    VKML_ASK_WIDTHS,
} vkml_question;

typedef struct {
    /* `value` comes in as the index of VKML_ASK_DIM or _WIDTH, or the other buffer of
     * VKML_ASK_OVERLAPS. */
    bool (*ask)(const void *context, vkml_question question, const char *subject, vkml_value *value,
                vkml_error *err);
    const void *context;
    vkml_arena *arena; /* for any text that is made */
    unsigned *depth;   /* shared with the evaluations that `ask` starts */
    bool dry;          /* asks all that any branch would, and computes nothing */
} vkml_environment;

bool vkml_evaluate(const vkml_environment *environment, const char *source, vkml_value *value,
                   vkml_error *err);

/* Evaluates the expression that `*source` starts with, and moves past it and any blanks. */
bool vkml_evaluate_start(const vkml_environment *environment, const char **source,
                         vkml_value *value, vkml_error *err);

/* Replaces each ${...} in `source`. If it is exactly one, the value keeps its type. */
bool vkml_interpolate(const vkml_environment *environment, const char *source, vkml_value *value,
                      vkml_error *err);

/* The value as text. */
const char *vkml_value_text(vkml_arena *arena, vkml_value value, vkml_error *err);

/* A value as typed on a command line: a number if it reads as one, else text. */
vkml_value vkml_value_read(const char *text);

/* Finds the next word in `*text` that could be a name, and moves past it. False at the end. */
bool vkml_next_name(const char **text, const char **name, size_t *length);

/* Whether an expression could refer to this name. */
bool vkml_is_name(const char *text);

#endif
