#include "runtime/plan/formula.h"

#include <math.h>
#include <string.h>

typedef vkml_formula_line line;
typedef vkml_formula_node node;

static node *node_of(const vkml_formulas *formulas, vkml_formula formula)
{
    return &formulas->nodes.items[formula - 1];
}

vkml_levels vkml_formula_levels(const vkml_formulas *formulas, vkml_formula formula)
{
    return formula ? node_of(formulas, formula)->levels : 0;
}

unsigned vkml_formula_height(const vkml_formulas *formulas, vkml_formula formula)
{
    return formula ? node_of(formulas, formula)->height : 0;
}

static line line_through(vkml_formula base)
{
    return (line){base, vkml_number_from_int(1), vkml_number_from_int(0), true};
}

/* The formula with this key, which is `made` if there is none yet. */
static vkml_formula intern(vkml_formulas *formulas, const void *key, size_t key_bytes, node made)
{
    vkml_error ignored;
    vkml_formula *formula =
        vkml_map_make(formulas->arena, &formulas->index, key, key_bytes, sizeof *formula, &ignored);
    if (formula && !*formula && VKML_APPEND(formulas->arena, &formulas->nodes, made, &ignored)) {
        *formula = (vkml_formula)formulas->nodes.count;
        if (made.line.known && !made.line.base) {
            node_of(formulas, *formula)->line = line_through(*formula);
        }
    }
    formulas->failed |= !formula || !*formula;
    return formula ? *formula : 0;
}

vkml_formula vkml_formula_variable(vkml_formulas *formulas, unsigned level)
{
    const uint64_t key[] = {level, level ? 0 : formulas->nodes.count};
    formulas->deepest = (unsigned)vkml_max(formulas->deepest, level);
    return intern(formulas, key, sizeof key,
                  (node){.computed_at = UINT64_MAX,
                         .level = level,
                         .levels = (vkml_levels)1 << level,
                         .line.known = level > 0});
}

void vkml_formula_set(vkml_formulas *formulas, vkml_formula variable, vkml_number value)
{
    node *it = node_of(formulas, variable);
    it->value = value;
    formulas->clock++;
    for (unsigned level = it->level; level <= formulas->deepest; level++) {
        formulas->set_at[level] = formulas->clock;
    }
}

void vkml_formula_compute(vkml_formulas *formulas, vkml_formula_node *it)
{
    it->value = vkml_operate(it->op, vkml_amount_value(formulas, it->a),
                             vkml_amount_value(formulas, it->b));
    it->computed_at = formulas->clock;
}

static line line_of(const vkml_formulas *formulas, vkml_amount amount)
{
    return amount.formula ? node_of(formulas, amount.formula)->line
                          : (line){0, vkml_number_from_int(0), amount.number, amount.number.exact};
}

/* A line that is known but has no base stands for a whole number that lies on no other line. */
static line combine(vkml_operator op, line a, line b)
{
    bool adds = op == VKML_OP_ADD || op == VKML_OP_SUBTRACT;
    line made = {.known = a.known && b.known && (adds || op == VKML_OP_MULTIPLY)};
    if (!made.known || (a.base && b.base && !(adds && a.base == b.base))) {
        return made;
    }
    made.base = a.base ? a.base : b.base;
    made.scale =
        adds ? vkml_operate(op, a.scale, b.scale)
             : vkml_number_multiply(a.base ? a.scale : b.scale, a.base ? b.offset : a.offset);
    made.offset = vkml_operate(op, a.offset, b.offset);
    made.known = made.scale.exact && made.offset.exact;
    return made;
}

static void describe(vkml_amount amount, uint64_t key[static 3])
{
    if (!amount.formula) {
        memcpy(&key[1], &amount.number.real, sizeof key[1]);
        key[2] = amount.number.magnitude;
    }
    key[0] = (uint64_t)amount.formula << 1 | (!amount.formula && amount.number.exact);
}

vkml_amount vkml_formula_apply(vkml_formulas *formulas, vkml_operator op, vkml_amount a,
                               vkml_amount b)
{
    b = op >= VKML_OP_PLUS ? vkml_amount_of(0) : b;
    if (!a.formula && !b.formula) {
        return (vkml_amount){.number = vkml_operate(op, a.number, b.number)};
    }
    line made = combine(op, line_of(formulas, a), line_of(formulas, b));
    if (made.known && made.base && made.scale.real == 0) {
        return (vkml_amount){.number = made.offset};
    }
    if (made.known && made.base && made.scale.real == 1 && made.offset.real == 0) {
        return (vkml_amount){.formula = made.base};
    }
    vkml_levels levels =
        vkml_formula_levels(formulas, a.formula) | vkml_formula_levels(formulas, b.formula);
    uint64_t key[7] = {op};
    describe(a, key + 1);
    describe(b, key + 4);
    node fresh = {.level = (unsigned)ilogb((double)levels),
                  .op = op,
                  .a = a,
                  .b = b,
                  .levels = levels,
                  .height = 1 + (unsigned)vkml_max(vkml_formula_height(formulas, a.formula),
                                                   vkml_formula_height(formulas, b.formula)),
                  .line = made};
    return (vkml_amount){.formula = intern(formulas, key, sizeof key, fresh)};
}
