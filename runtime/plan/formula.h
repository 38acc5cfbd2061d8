/* What is left of a job's expressions once all that is constant has been folded: arithmetic on the
 * counters of loops, and on the params that the host changes. Equal formulas are one, and each
 * keeps its value until a variable that it reads is set, so a pass computes only what differs. */
#ifndef VKML_RUNTIME_PLAN_FORMULA_H
#define VKML_RUNTIME_PLAN_FORMULA_H

#include "base/arithmetic.h"
#include "base/map.h"

/* Of loops, and likewise of calls. */
#define VKML_MAX_NESTING 32

/* An index into a vkml_formulas. 0 is no formula. */
typedef uint32_t vkml_formula;

/* The value of `formula`; or if there is none, the constant `number`. */
typedef struct {
    vkml_number number;
    vkml_formula formula;
} vkml_amount;

/* A set of levels. Level 0 is the host's variables, and level n the counter of a loop n deep. */
typedef uint64_t vkml_levels;

/* `scale * base + offset`, where all three are whole. Knowing this of two bounds shows that a slice
 * such as w[i * n:(i + 1) * n] has a constant length. */
typedef struct {
    vkml_formula base; /* 0 for a constant */
    vkml_number scale, offset;
    bool known;
} vkml_formula_line;

typedef struct {
    vkml_number value;
    uint64_t computed_at; /* UINT64_MAX for a variable */
    unsigned level;       /* the innermost that it reads */
    vkml_operator op;
    vkml_amount a, b;
    vkml_levels levels;
    unsigned height;
    vkml_formula_line line;
} vkml_formula_node;

/* Start with `{.arena = arena}`. A lack of memory is remembered in `failed`, and yields constants.
 */
typedef struct {
    vkml_arena *arena;
    VKML_LIST(vkml_formula_node) nodes;
    vkml_map index;
    uint64_t clock, set_at[VKML_MAX_NESTING + 1]; /* when each level, or one around it, was set */
    unsigned deepest;
    bool failed;
} vkml_formulas;

static inline vkml_amount vkml_amount_of(uint64_t count)
{
    return (vkml_amount){.number = {(double)count, count, true}};
}

/* Loops of one depth share their counter. At level 0 each call makes a new variable. */
vkml_formula vkml_formula_variable(vkml_formulas *formulas, unsigned level);

void vkml_formula_set(vkml_formulas *formulas, vkml_formula variable, vkml_number value);

/* Folds what it can. An operator of one operand ignores `b`. */
vkml_amount vkml_formula_apply(vkml_formulas *formulas, vkml_operator op, vkml_amount a,
                               vkml_amount b);

void vkml_formula_compute(vkml_formulas *formulas, vkml_formula_node *it);

/* For the values that the variables have now. A pass asks this thousands of times. */
static inline vkml_number vkml_formula_value(vkml_formulas *formulas, vkml_formula formula)
{
    vkml_formula_node *it = &formulas->nodes.items[formula - 1];
    if (it->computed_at < formulas->set_at[it->level]) {
        vkml_formula_compute(formulas, it);
    }
    return it->value;
}

static inline vkml_number vkml_amount_value(vkml_formulas *formulas, vkml_amount amount)
{
    return amount.formula ? vkml_formula_value(formulas, amount.formula) : amount.number;
}

/* These two take 0 too. The height is that of its tree, and so of the recursion that computes it.
 */
vkml_levels vkml_formula_levels(const vkml_formulas *formulas, vkml_formula formula);
unsigned vkml_formula_height(const vkml_formulas *formulas, vkml_formula formula);

#endif
