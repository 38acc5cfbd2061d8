/* Answers what an expression asks: of params, of buffers and of the device. */
#ifndef VKML_RUNTIME_JOB_QUESTIONS_H
#define VKML_RUNTIME_JOB_QUESTIONS_H

#include "runtime/job/expression.h"

/* The `ask` of a vkml_environment whose context is a vkml_scope. */
bool vkml_answer(const void *context, vkml_question question, const char *subject,
                 vkml_value *value, vkml_error *err);

#endif
