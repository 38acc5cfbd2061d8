/* Control flow: the order of a function's blocks, its branches, and calls, which are inlined. */
#include "runtime/simulator/decode/decoder.h"

typedef struct {
    vkml_instruction label, merge, end; /* `end` is the terminator; `merge` may be NULL */
    bool is_seen;
    uint32_t next_successor;
} block;

struct sim_function {
    VKML_LIST(vkml_instruction) parameters;
    VKML_LIST(block) blocks;   /* as the module has them */
    VKML_LIST(uint32_t) order; /* of those that can be reached, the last first */
};

/* One call of a function, as it is being inlined. */
typedef struct {
    const sim_function *function;
    uint32_t first_label, exit; /* each block has a label, in the module's order */
    const block *current;
    sim_value result;
} call;

/* ---- Blocks */

static bool ends_block(uint32_t opcode)
{
    return opcode >= SpvOpBranch && opcode <= SpvOpUnreachable;
}

static uint32_t block_index(sim_decoder *d, const sim_function *function, uint32_t label)
{
    uint32_t index = vkml_sim_id(d, label)->block;
    sim_expect(d, index < function->blocks.count &&
                      vkml_word(function->blocks.items[index].label, 1) == label);
    return index;
}

/* The words that each literal of a switch takes. */
static uint32_t case_words(sim_decoder *d, vkml_instruction instruction)
{
    uint32_t type = vkml_spirv_get(&d->module, vkml_word(instruction, 1))->type_id;
    return vkml_spirv_get(&d->module, type)->size_bytes == 8 ? 2 : 1;
}

/* The merge block comes first and the continue target next, so that a search finishes them first.
 * Gives 0 after the last. */
static uint32_t successor(sim_decoder *d, const block *from, uint32_t index)
{
    uint32_t structural = !from->merge ? 0 : vkml_opcode(from->merge) == SpvOpLoopMerge ? 2 : 1;
    if (index < structural) {
        return vkml_word(from->merge, 1 + index);
    }
    index -= structural;
    switch (vkml_opcode(from->end)) {
    case SpvOpBranch:
        return index ? 0 : vkml_word(from->end, 1);
    case SpvOpBranchConditional:
        return index < 2 ? vkml_word(from->end, 3 - index) : 0;
    case SpvOpSwitch:
        return vkml_word(from->end, 2 + index * (1 + case_words(d, from->end)));
    default:
        return 0;
    }
}

static void order_blocks(sim_decoder *d, sim_function *function)
{
    block *blocks = function->blocks.items;
    uint32_t *stack = SIM_NEW(d, uint32_t, function->blocks.count);
    function->order.items = SIM_NEW(d, uint32_t, function->blocks.count);
    blocks[0].is_seen = true;
    for (size_t depth = 1; depth;) {
        block *top = &blocks[stack[depth - 1]];
        uint32_t label = successor(d, top, top->next_successor++);
        if (!label) {
            function->order.items[function->order.count++] = stack[--depth];
            continue;
        }
        uint32_t index = block_index(d, function, label);
        if (!blocks[index].is_seen) {
            blocks[index].is_seen = true;
            stack[depth++] = index;
        }
    }
}

static const sim_function *find_function(sim_decoder *d, uint32_t id)
{
    sim_id *entry = vkml_sim_id(d, id);
    if (entry->function) {
        return entry->function;
    }
    sim_expect(d, entry->definition && vkml_opcode(entry->definition) == SpvOpFunction);
    sim_function *function = SIM_NEW(d, sim_function, 1);
    block next = {0};
    vkml_spirv_module body = {.first = entry->definition, .end = d->module.end};
    VKML_EACH_INSTRUCTION(instruction, &body) {
        uint32_t opcode = vkml_opcode(instruction);
        vkml_sim_spend(d, 1);
        if (opcode == SpvOpFunctionEnd) {
            break;
        }
        if (opcode == SpvOpFunctionParameter) {
            vkml_must(&d->escape,
                      VKML_APPEND(&d->scratch, &function->parameters, instruction, d->escape.err));
        } else if (opcode == SpvOpLabel) {
            next = (block){.label = instruction};
        } else if (opcode == SpvOpLoopMerge || opcode == SpvOpSelectionMerge) {
            next.merge = instruction;
        } else if (ends_block(opcode)) {
            sim_expect(d, next.label);
            next.end = instruction;
            vkml_sim_id(d, vkml_word(next.label, 1))->block = (uint32_t)function->blocks.count;
            vkml_must(&d->escape, VKML_APPEND(&d->scratch, &function->blocks, next, d->escape.err));
            next.label = NULL;
        }
    }
    sim_expect(d, function->blocks.count);
    order_blocks(d, function);
    return entry->function = function;
}

const sim_type *vkml_sim_parameter_type(sim_decoder *d, uint32_t id, uint32_t index)
{
    const sim_function *function = find_function(d, id);
    sim_expect(d, index < function->parameters.count);
    const sim_type *type = vkml_sim_id(d, vkml_word(function->parameters.items[index], 1))->type;
    sim_expect(d, type);
    return type;
}

/* The next OpPhi of a block after `from`, or NULL. Only lines may come between them. */
static vkml_instruction next_phi(const block *within, vkml_instruction from)
{
    for (from += vkml_word_count(from); from < within->end; from += vkml_word_count(from)) {
        uint32_t opcode = vkml_opcode(from);
        if (opcode == SpvOpPhi) {
            return from;
        }
        if (opcode != SpvOpLine && opcode != SpvOpNoLine && opcode != SpvOpExtInst) {
            break;
        }
    }
    return NULL;
}

/* ---- Branches */

static sim_value incoming(sim_decoder *d, const call *c, vkml_instruction phi)
{
    uint32_t word = 3;
    d->instruction = phi;
    while (sim_has_word(d, word) && sim_word(d, word + 1) != vkml_word(c->current->label, 1)) {
        word += 2;
    }
    vkml_sim_spend(d, word);
    return vkml_sim_value_at(d, word);
}

/* A block's phis get their values at once, so one that is another's value is copied first. */
static void set_phis(sim_decoder *d, const call *c, const block *to)
{
    VKML_LIST(sim_value) values = {0}; /* in pairs: a phi, and what it gets */
    sim_slot low = UINT32_MAX, high = 0;
    for (vkml_instruction phi = to->label; (phi = next_phi(to, phi));) {
        sim_value from = incoming(d, c, phi), own = vkml_sim_symbol_at(d, 2);
        bool is_overwritten = false;
        for (uint32_t i = 0; i < from.type->scalars; i++) {
            low = (sim_slot)vkml_min(low, vkml_sim_slot(d, own, i));
            high = (sim_slot)vkml_max(high, vkml_sim_slot(d, own, i));
        }
        for (uint32_t i = 0; i < from.type->scalars; i++) {
            is_overwritten |= from.slots[i] >= low && from.slots[i] <= high;
        }
        if (is_overwritten) {
            sim_value copy = vkml_sim_fresh(d, own.type);
            vkml_sim_move_value(d, copy, from);
            from = copy;
        }
        vkml_must(&d->escape, VKML_APPEND(&d->scratch, &values, own, d->escape.err) &&
                                  VKML_APPEND(&d->scratch, &values, from, d->escape.err));
    }
    for (size_t i = 0; i < values.count; i += 2) {
        vkml_sim_move_value(d, values.items[i], values.items[i + 1]);
    }
    d->instruction = c->current->end;
}

static void go_to(sim_decoder *d, const call *c, uint32_t label)
{
    uint32_t index = block_index(d, c->function, label);
    set_phis(d, c, &c->function->blocks.items[index]);
    vkml_sim_jump(d, c->first_label + index);
}

/* A target of 0 is the next op. An edge to a block with phis gets ops of its own. */
static void branch(sim_decoder *d, const call *c, sim_slot condition, const uint32_t targets[2])
{
    uint32_t labels[2];
    bool is_direct[2];
    for (size_t i = 0; i < 2; i++) {
        uint32_t index = targets[i] ? block_index(d, c->function, targets[i]) : 0;
        const block *to = &c->function->blocks.items[index];
        is_direct[i] = targets[i] && !next_phi(to, to->label);
        labels[i] = is_direct[i] ? c->first_label + index : vkml_sim_label(d);
    }
    vkml_sim_branch(d, condition, labels[0], labels[1]);
    for (size_t i = 0; i < 2; i++) {
        if (!is_direct[i]) {
            vkml_sim_place(d, labels[i], false);
        }
        if (!is_direct[i] && targets[i]) {
            go_to(d, c, targets[i]);
        }
    }
}

static void decode_switch(sim_decoder *d, const call *c)
{
    sim_value selector = vkml_sim_value_at(d, 1);
    vkml_dtype dtype = selector.type->dtype;
    uint32_t words = case_words(d, d->instruction);
    for (uint32_t word = 3; sim_has_word(d, word + words); word += words + 1) {
        uint64_t literal = sim_word(d, word) | (uint64_t)(words > 1 ? sim_word(d, word + 1) : 0)
                                                   << 32;
        sim_slot matches = sim_apply(d, SIM_EQUAL, dtype, vkml_sim_slot(d, selector, 0),
                                     vkml_sim_constant(d, dtype, literal));
        sim_expect(d, sim_word(d, word + words));
        branch(d, c, matches, (uint32_t[]){sim_word(d, word + words), 0});
    }
    go_to(d, c, sim_word(d, 2));
}

static void end_block(sim_decoder *d, const call *c)
{
    d->instruction = c->current->end;
    switch (vkml_opcode(d->instruction)) {
    case SpvOpBranch:
        go_to(d, c, sim_word(d, 1));
        break;
    case SpvOpBranchConditional: {
        sim_slot condition = vkml_sim_u32_at(d, 1);
        sim_expect(d, sim_word(d, 2) && sim_word(d, 3));
        if (sim_about(d, condition)->is_constant) {
            go_to(d, c, sim_word(d, sim_about(d, condition)->value ? 2 : 3));
        } else {
            branch(d, c, condition, (uint32_t[]){sim_word(d, 2), sim_word(d, 3)});
        }
        break;
    }
    case SpvOpSwitch:
        decode_switch(d, c);
        break;
    case SpvOpReturnValue:
        vkml_sim_move_value(d, c->result, vkml_sim_value_at(d, 1));
        vkml_sim_jump(d, c->exit);
        break;
    case SpvOpReturn:
        vkml_sim_jump(d, c->exit);
        break;
    default:
        vkml_sim_emit(d, (sim_op){.code = SIM_OP_UNREACHABLE});
        break;
    }
}

/* ---- Calls */

static void decode_block(sim_decoder *d, call *c, uint32_t index)
{
    const block *it = c->current = &c->function->blocks.items[index];
    sim_expect(d, it);
    if (!d->labels.items[c->first_label + index].uses) {
        return;
    }
    vkml_sim_place(d, c->first_label + index,
                   it->merge && vkml_opcode(it->merge) == SpvOpLoopMerge);
    vkml_spirv_module body = {.first = it->label, .end = it->end};
    VKML_EACH_INSTRUCTION(instruction, &body) {
        vkml_sim_decode_instruction(d, instruction);
    }
    end_block(d, c);
}

sim_value vkml_sim_call(sim_decoder *d, uint32_t id, const sim_value *arguments, uint32_t count)
{
    vkml_instruction caller = d->instruction;
    uint32_t site = d->site;
    const sim_function *function = find_function(d, id);
    sim_expect(d, count == function->parameters.count);
    for (uint32_t i = 0; i < count; i++) {
        vkml_sim_id(d, vkml_word(function->parameters.items[i], 2))->value = arguments[i];
    }
    d->instruction = vkml_sim_id(d, id)->definition;
    call c = {.function = function,
              .result = vkml_sim_fresh(d, vkml_sim_type_at(d, 1)),
              .exit = vkml_sim_label(d)};
    c.first_label = c.exit + 1;
    if (++d->depth > SIM_MAX_DEPTH) {
        vkml_sim_refuse(d, "recursion, or calls over %d deep", SIM_MAX_DEPTH);
    }
    VKML_EACH(const block, it, &function->blocks) {
        vkml_sim_label(d);
        for (d->instruction = it->label; (d->instruction = next_phi(it, d->instruction));) {
            vkml_sim_define(d, vkml_sim_fresh(d, vkml_sim_type_at(d, 1)));
        }
    }
    d->instruction = caller;
    vkml_sim_jump(d, c.first_label);
    for (size_t i = function->order.count; i--;) {
        decode_block(d, &c, function->order.items[i]);
    }
    vkml_sim_place(d, c.exit, false);
    d->depth--;
    d->instruction = caller;
    d->site = site;
    return c.result;
}
