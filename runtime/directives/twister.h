/* The numbers behind `random(...)`: MT19937 as Slang's runner has it, which differs from the
 * standard one in a tempering mask and in using the seeded state without a first twist. */
#ifndef VKML_RUNTIME_DIRECTIVES_TWISTER_H
#define VKML_RUNTIME_DIRECTIVES_TWISTER_H

#include "base/util.h"

#define VKML_TWISTER_WORDS 624

/* Zero is a generator at its start. */
typedef struct {
    uint32_t state[VKML_TWISTER_WORDS];
    uint64_t drawn;
    uint64_t asked; /* values that inputs have asked for, some of which take no draw */
} vkml_twister;

uint32_t vkml_twister_next(vkml_twister *twister);

#endif
