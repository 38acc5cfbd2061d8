/* From an open session to SPIR-V and a draft of its layout. */
#ifndef VKML_COMPILER_SLANG_PROGRAM_H
#define VKML_COMPILER_SLANG_PROGRAM_H

#include "compiler/slang/session.h"
#include "compiler/spirv/layout.h"

/* A kernel as far as Slang knows it. It belongs to the session's arena. */
typedef struct {
    vkml_kernel kernel;
    vkml_claims claims;
    vkml_constants constants; /* not yet in the SPIR-V */
} vkml_draft;

bool vkml_program_build(vkml_session *session, vkml_draft *draft, vkml_error *err);

/* The outline belongs to the session's arena. */
bool vkml_program_outline(vkml_session *session, vkml_outline *outline, vkml_error *err);

#endif
