/* Lowers steps to a plan's commands, in the scope's arena. */
#ifndef VKML_RUNTIME_JOB_STEPS_H
#define VKML_RUNTIME_JOB_STEPS_H

#include "runtime/job/case.h"

/* Of loops, and likewise of calls. */
#define VKML_MAX_NESTING 32

/* What every kind of step is lowered with. */
typedef struct {
    vkml_scope scope;
    const vkml_step *step;
    vkml_command command; /* with its name and origin, to be completed and added */
    vkml_commands *commands;
    vkml_error *err;
} vkml_lowering;

bool vkml_lower_step(const vkml_scope *scope, const vkml_step *step, vkml_commands *commands,
                     vkml_error *err);
bool vkml_lower_steps(const vkml_scope *scope, const vkml_steps *steps, vkml_commands *commands,
                      vkml_error *err);

bool vkml_lower_loop(vkml_lowering *lowering);
bool vkml_lower_call(vkml_lowering *lowering);
bool vkml_lower_print(vkml_lowering *lowering);

/* Adds `lowering->command`. */
static inline bool vkml_lowering_add(const vkml_lowering *lowering)
{
    return VKML_APPEND(lowering->scope.arena, lowering->commands, lowering->command, lowering->err);
}

#endif
