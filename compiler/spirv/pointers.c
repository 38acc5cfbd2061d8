/* Follows the pointers in a kernel's blocks to the loads and stores that go through them.
 *
 * Each value has cells, one for each of its scalars and pointers; the items of an array or vector
 * share theirs. A cell holds the set of pointers that it may derive from. A pointer to a local
 * variable or a block has no cells of its own, but those of what it points to. The sets grow, in
 * passes over the code and without regard to its order, until none changes. */
#include <string.h>

#include "compiler/spirv/draft.h"

typedef uint64_t origins;

/* The cell may also hold something else: a number, or a pointer from nobody knows where. */
#define OTHER (UINT64_C(1) << 63)
#define POINTERS (~OTHER)

enum {
    ORIGIN_BITS = 63, /* further pointers share them, and so each other's uses */
    /* A kernel beyond these counts as untraced. */
    MAX_CELLS = 1 << 20,
    MAX_PASSES = 64,
    MAX_BLOCK_ITEMS = 1 << 16,
};

typedef struct {
    uint32_t first, count;
} cells;

typedef struct {
    vkml_arena *arena;
    const vkml_spirv_module *module;
    cells *of; /* by place; a type has only a count */
    origins *sets;
    uint32_t set_count;
    VKML_LIST(origins) listed; /* of each of the kernel's pointers */
    uint32_t origin_count, block_items;

    cells returned; /* by the function that the pass is in */
    origins read, written;
    bool changed, lost;
} tracer;

static bool is_address(const vkml_spirv_id *type)
{
    return type->opcode == SpvOpTypePointer &&
           vkml_word(type->definition, 2) == SpvStorageClassPhysicalStorageBuffer;
}

static bool is_local(const vkml_spirv_id *type)
{
    uint32_t storage = vkml_word(type->definition, 2);
    return type->opcode == SpvOpTypePointer &&
           (storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate);
}

/* Whether a value of the type has the cells of what it points to. */
static bool is_reference(const vkml_spirv_id *type)
{
    uint32_t storage = vkml_word(type->definition, 2);
    return is_local(type) ||
           (type->opcode == SpvOpTypePointer &&
            (storage == SpvStorageClassUniform || storage == SpvStorageClassPushConstant));
}

static const vkml_spirv_id *type_of(const tracer *t, uint32_t id)
{
    return vkml_spirv_get(t->module, vkml_spirv_get(t->module, id)->type_id);
}

static cells cells_of(const tracer *t, uint32_t id)
{
    return t->of[vkml_spirv_place(t->module, id)];
}

static uint32_t width_of(const tracer *t, const vkml_spirv_id *type)
{
    return (uint32_t)vkml_max(t->of[type - t->module->ids.items].count, 1);
}

static bool is_array(const vkml_spirv_id *type)
{
    return type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray;
}

static uint64_t measure_type(const tracer *t, const vkml_spirv_id *type)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < type->members.count; i++) {
        count += width_of(t, vkml_spirv_operand(t->module, type, 2 + i));
    }
    if (is_array(type) || is_reference(type)) {
        count = width_of(t, vkml_spirv_operand(t->module, type, is_array(type) ? 2 : 3));
    }
    return count;
}

/* The part of `whole` that the instruction's words from `first` on select: as ids or as numbers. */
static cells part_of(tracer *t, cells whole, const vkml_spirv_id *type, vkml_instruction path,
                     uint32_t first, bool by_ids)
{
    cells part = whole;
    for (uint32_t i = first; i < vkml_word_count(path); i++) {
        uint64_t index = by_ids ? vkml_spirv_get(t->module, path[i])->value : path[i];
        index = index < type->members.count ? index : 0;
        for (uint32_t before = 0; before < index; before++) {
            part.first += width_of(t, vkml_spirv_operand(t->module, type, 2 + before));
        }
        type = vkml_spirv_operand(t->module, type, 2 + (uint32_t)index);
        part.count = width_of(t, type);
    }
    bool is_inside = part.first >= whole.first &&
                     (uint64_t)part.first + part.count <= (uint64_t)whole.first + whole.count;
    t->lost |= !is_inside;
    return is_inside ? part : whole;
}

static bool is_chain(uint32_t opcode)
{
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain;
}

/* Cell 0 is that of the undefined id, and of whatever has no type. */
static void place_cells(tracer *t, const vkml_spirv_id *id, cells *placed)
{
    const vkml_spirv_id *type = vkml_spirv_get(t->module, id->type_id);
    uint32_t base = vkml_word(id->definition, 3);
    uint64_t count = id->type_id ? width_of(t, type) : measure_type(t, id);
    if (t->set_count + count > MAX_CELLS || id->opcode == VKML_OP_TYPE_UNTYPED_POINTER) {
        t->lost = true;
    } else if (!id->type_id) {
        placed->count = (uint32_t)count;
    } else if (is_reference(type) && (is_chain(id->opcode) || id->opcode == SpvOpCopyObject)) {
        const vkml_spirv_id *whole = vkml_spirv_operand(t->module, type_of(t, base), 3);
        *placed = part_of(t, cells_of(t, base), whole, id->definition, 4, true);
    } else {
        t->lost |= is_reference(type) && id->opcode != SpvOpVariable &&
                   id->opcode != SpvOpFunctionParameter;
        *placed = (cells){t->set_count, (uint32_t)count};
        t->set_count += (uint32_t)count;
    }
}

/* ---- The blocks */

static bool list_pointers(tracer *t, const vkml_spirv_id *type, uint32_t cell, vkml_pointer at,
                          unsigned depth, vkml_kernel *kernel, vkml_error *err)
{
    t->lost |=
        ++t->block_items > MAX_BLOCK_ITEMS || depth > VKML_MAX_TYPE_DEPTH || cell >= t->set_count;
    if (t->lost) {
        return true;
    }
    if (is_address(type)) {
        if (t->sets[cell] == OTHER) {
            t->sets[cell] = UINT64_C(1) << t->origin_count++ % ORIGIN_BITS;
        }
        return VKML_APPEND(t->arena, &t->listed, t->sets[cell], err) &&
               VKML_APPEND(t->arena, &kernel->pointers, at, err);
    }
    uint64_t count = type->members.count;
    if (type->opcode == SpvOpTypeArray) {
        const vkml_spirv_id *length = vkml_spirv_operand(t->module, type, 3);
        count = length->opcode == SpvOpConstant ? length->value : 1;
    }
    size_t listed_before = t->listed.count;
    for (uint32_t i = 0; i < count && !t->lost; i++) {
        const vkml_spirv_id *part = vkml_spirv_operand(t->module, type, is_array(type) ? 2 : 2 + i);
        vkml_pointer inner = at;
        inner.offset_bytes +=
            is_array(type) ? (uint64_t)i * type->stride_bytes : type->members.items[i].offset_bytes;
        if (!list_pointers(t, part, cell, inner, depth + 1, kernel, err)) {
            return false;
        }
        if (!is_array(type)) {
            cell += width_of(t, part);
        } else if (t->listed.count == listed_before) {
            break;
        } else { /* no list is right for every length */
            t->lost |= vkml_spirv_operand(t->module, type, 3)->opcode != SpvOpConstant;
        }
    }
    return true;
}

static bool seed_block(tracer *t, const vkml_spirv_id *variable, cells block, vkml_kernel *kernel,
                       vkml_error *err)
{
    for (uint32_t i = 0; i < block.count; i++) {
        t->sets[block.first + i] = OTHER;
    }
    uint64_t count = 0;
    const vkml_spirv_id *type =
        vkml_spirv_unarray(t->module, vkml_spirv_held(t->module, variable), &count);
    vkml_slot slot = {.set = variable->set,
                      .binding = variable->binding,
                      .push_constants = vkml_spirv_storage(variable) == SpvStorageClassPushConstant,
                      .live = true};
    return type->is_buffer_block ||
           list_pointers(t, type, block.first, (vkml_pointer){.block = slot}, 0, kernel, err);
}

/* ---- The code */

static origins all_in(const tracer *t, cells value)
{
    origins found = value.first ? 0 : OTHER;
    for (uint32_t i = 0; value.first && i < value.count; i++) {
        found |= t->sets[value.first + i];
    }
    return found;
}

static origins origins_of(const tracer *t, uint32_t id)
{
    return all_in(t, cells_of(t, id));
}

static void add(tracer *t, cells to, origins added)
{
    t->lost |= !to.first && (added & POINTERS);
    for (uint32_t i = 0; to.first && i < to.count; i++) {
        t->changed |= (added & ~t->sets[to.first + i]) != 0;
        t->sets[to.first + i] |= added;
    }
}

static void copy(tracer *t, cells to, cells from)
{
    if (to.count != from.count || !to.first || !from.first) {
        add(t, to, all_in(t, from));
        return;
    }
    for (uint32_t i = 0; i < to.count; i++) {
        add(t, (cells){to.first + i, 1}, t->sets[from.first + i]);
    }
}

static void touch(tracer *t, uint32_t pointer, bool reads, bool writes)
{
    if (is_address(type_of(t, pointer))) {
        origins through = origins_of(t, pointer);
        t->lost |= !through || (through & OTHER);
        t->read |= reads ? through : 0;
        t->written |= writes ? through : 0;
    }
}

/* Gives the cells that are loaded, which are none where the memory is not followed. */
static cells load(tracer *t, uint32_t pointer)
{
    touch(t, pointer, true, false);
    return is_reference(type_of(t, pointer)) ? cells_of(t, pointer) : (cells){0};
}

static void store(tracer *t, uint32_t pointer, cells value)
{
    touch(t, pointer, false, true);
    copy(t, is_local(type_of(t, pointer)) ? cells_of(t, pointer) : (cells){0}, value);
}

static void construct(tracer *t, vkml_instruction instruction, cells result)
{
    bool is_struct = vkml_spirv_get(t->module, vkml_word(instruction, 1))->members.count > 0;
    uint32_t end = result.first + result.count;
    for (uint32_t i = 3; i < vkml_word_count(instruction); i++) {
        cells part = cells_of(t, instruction[i]);
        if (is_struct) {
            result.count = (uint32_t)vkml_min(vkml_max(part.count, 1), end - result.first);
        }
        copy(t, result, part);
        result.first += is_struct ? result.count : 0;
    }
}

static void call(tracer *t, vkml_instruction instruction, cells result)
{
    size_t function = vkml_spirv_place(t->module, vkml_word(instruction, 3));
    copy(t, result, t->of[function]);
    for (uint32_t i = 4; i < vkml_word_count(instruction); i++) {
        size_t place = function + i - 3;
        cells parameter = place < t->module->ids.count ? t->of[place] : (cells){0};
        copy(t, parameter, cells_of(t, instruction[i]));
        if (is_local(type_of(t, instruction[i]))) {
            copy(t, cells_of(t, instruction[i]), parameter);
        }
    }
}

/* An index that derives from an address can lead from one pointer's memory to another's. */
static void offset(tracer *t, vkml_instruction instruction, cells result)
{
    origins indices = 0;
    for (uint32_t i = 4; i < vkml_word_count(instruction); i++) {
        indices |= origins_of(t, instruction[i]);
    }
    t->lost |= (indices & POINTERS) != 0;
    if (!is_reference(type_of(t, vkml_word(instruction, 2)))) {
        copy(t, result, cells_of(t, vkml_word(instruction, 3)));
    }
}

static bool is_constant(const tracer *t, uint32_t id, uint64_t least, uint64_t most)
{
    const vkml_spirv_id *constant = vkml_spirv_get(t->module, id);
    return (constant->opcode == SpvOpConstant || constant->opcode == SpvOpConstantNull) &&
           constant->is_known && constant->value >= least && constant->value <= most;
}

/* An address stays one through adding a number to it, and through rounding it for alignment. */
static origins calculate(tracer *t, vkml_instruction instruction)
{
    enum {
        MAX_ALIGNMENT = 4096
    };
    uint32_t opcode = vkml_opcode(instruction);
    uint32_t left = vkml_word(instruction, 3), right = vkml_word(instruction, 4);
    origins a = origins_of(t, left), b = origins_of(t, right);
    if (opcode == SpvOpIAdd || opcode == SpvOpISub) {
        bool is_sound = !(b & POINTERS) || (opcode == SpvOpIAdd && !(a & POINTERS));
        return ((a | b) & POINTERS) | (is_sound ? a & b & OTHER : OTHER);
    }
    bool is_comparison = opcode >= SpvOpIEqual && opcode <= SpvOpSLessThanEqual;
    if (opcode == SpvOpBitwiseAnd && is_constant(t, right, -(uint64_t)MAX_ALIGNMENT, UINT64_MAX)) {
        return a;
    }
    return is_comparison || is_constant(t, right, 0, MAX_ALIGNMENT) ? OTHER : a | b | OTHER;
}

/* Whatever has no rule of its own. A literal may be mistaken for an id here, which errs towards
 * caution. */
static void operate(tracer *t, vkml_instruction instruction, uint32_t first, cells result)
{
    uint32_t opcode = vkml_opcode(instruction);
    bool only_reads = opcode == SpvOpAtomicLoad || opcode == VKML_OP_COOPMAT_LOAD ||
                      opcode == VKML_OP_COOPMAT_LOAD_TENSOR || opcode == VKML_OP_COOPVEC_LOAD ||
                      opcode == VKML_OP_COOPVEC_MUL || opcode == VKML_OP_COOPVEC_MUL_ADD;
    bool only_writes = opcode == SpvOpAtomicStore || opcode == VKML_OP_COOPMAT_STORE ||
                       opcode == VKML_OP_COOPMAT_STORE_TENSOR || opcode == VKML_OP_COOPVEC_STORE;
    bool is_arithmetic = (opcode >= SpvOpUConvert && opcode <= SpvOpSConvert) ||
                         (opcode >= SpvOpSNegate && opcode <= SpvOpBitCount);
    origins operands = 0;
    for (uint32_t i = first; i < vkml_word_count(instruction); i++) {
        const vkml_spirv_id *type = type_of(t, instruction[i]);
        touch(t, instruction[i], !only_writes, !only_reads);
        if (is_local(type) && !only_reads) {
            add(t, cells_of(t, instruction[i]), OTHER);
        }
        operands |= is_address(type) ? 0 : origins_of(t, instruction[i]) & POINTERS;
    }
    t->lost |= operands && !is_arithmetic;
    add(t, result, operands | OTHER);
}

static void operate_in_set(tracer *t, vkml_instruction instruction, cells result)
{
    const vkml_spirv_id *set = vkml_spirv_get(t->module, vkml_word(instruction, 3));
    const char *name = vkml_string_at(set->definition, 2);
    if (!vkml_starts_with(name, "NonSemantic.")) {
        operate(t, instruction, 5, result);
    }
}

/* The result is one of the operands from `first` to `last`, or is made of their items. */
static void merge(tracer *t, vkml_instruction instruction, uint32_t first, uint32_t last,
                  uint32_t step, cells result)
{
    for (uint32_t i = first; i <= last && i < vkml_word_count(instruction); i += step) {
        copy(t, result, cells_of(t, instruction[i]));
    }
}

/* The instructions that make a value of others. */
static void derive(tracer *t, vkml_instruction instruction, cells result)
{
    uint32_t second = vkml_word(instruction, 2), third = vkml_word(instruction, 3);
    switch (vkml_opcode(instruction)) {
    case SpvOpConvertUToPtr:
    case SpvOpBitcast:
        if (!is_address(type_of(t, second)) || !is_constant(t, third, 0, 0)) {
            copy(t, result, cells_of(t, third));
        }
        break;
    case SpvOpConvertPtrToU:
        add(t, result, origins_of(t, third) | (type_of(t, second)->size_bytes == 8 ? 0 : OTHER));
        break;
    case SpvOpCopyObject:
    case SpvOpCopyLogical:
        copy(t, result, cells_of(t, third));
        break;
    case SpvOpPhi:
        merge(t, instruction, 3, UINT16_MAX, 2, result);
        break;
    case SpvOpSelect:
        merge(t, instruction, 4, 5, 1, result);
        break;
    case SpvOpVectorShuffle:
        merge(t, instruction, 3, 4, 1, result);
        break;
    case SpvOpCompositeConstruct:
    case SpvOpConstantComposite:
        construct(t, instruction, result);
        break;
    case SpvOpCompositeExtract:
        copy(t, result, part_of(t, cells_of(t, third), type_of(t, third), instruction, 4, false));
        break;
    case SpvOpCompositeInsert:
        merge(t, instruction, 4, 4, 1, result);
        copy(t, part_of(t, result, type_of(t, second), instruction, 5, false), cells_of(t, third));
        break;
    case SpvOpIAdd:
    case SpvOpISub:
    case SpvOpBitwiseAnd:
    case SpvOpUMod:
    case SpvOpIEqual:
    case SpvOpINotEqual:
    case SpvOpULessThan:
    case SpvOpULessThanEqual:
    case SpvOpUGreaterThan:
    case SpvOpUGreaterThanEqual:
        add(t, result, calculate(t, instruction));
        break;
    case SpvOpUndef:
    case SpvOpConstantNull:
        add(t, result, is_address(type_of(t, second)) ? 0 : OTHER);
        break;
    default:
        if (t->returned.first) {
            operate(t, instruction, result.first ? 3 : 1, result);
        } else { /* a declaration */
            add(t, result, OTHER);
        }
        break;
    }
}

static void follow(tracer *t, vkml_instruction instruction)
{
    uint32_t second = vkml_word(instruction, 2), third = vkml_word(instruction, 3);
    bool has_result = vkml_spirv_get(t->module, second)->definition == instruction;
    cells result = has_result ? cells_of(t, second) : (cells){0};
    switch (vkml_opcode(instruction)) {
    case SpvOpFunction:
        t->returned = result;
        break;
    case SpvOpReturnValue:
        copy(t, t->returned, cells_of(t, vkml_word(instruction, 1)));
        break;
    case SpvOpFunctionCall:
        call(t, instruction, result);
        break;
    case SpvOpVariable:
        merge(t, instruction, 4, 4, 1, result);
        break;
    case SpvOpLoad:
        copy(t, result, load(t, third));
        break;
    case SpvOpStore:
        store(t, vkml_word(instruction, 1), cells_of(t, second));
        break;
    case SpvOpCopyMemory:
        store(t, vkml_word(instruction, 1), load(t, second));
        break;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
        offset(t, instruction, result);
        break;
    case SpvOpExtInst:
        operate_in_set(t, instruction, result);
        break;
    case SpvOpFunctionParameter:
    case SpvOpLabel:
    case SpvOpLine:
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
    case SpvOpSwitch:
        break;
    default:
        derive(t, instruction, result);
        break;
    }
}

/* Early passes see sets that are still empty, so only the last one's findings count. */
static void run_passes(tracer *t)
{
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        t->changed = t->lost = false;
        t->returned = (cells){0};
        VKML_EACH_INSTRUCTION(instruction, t->module) {
            follow(t, instruction);
        }
        if (!t->changed) {
            return;
        }
    }
    t->lost = true;
}

static bool trace(tracer *t, vkml_kernel *kernel, vkml_error *err)
{
    const vkml_spirv_id *ids = t->module->ids.items;
    for (size_t place = 1; place < t->module->ids.count && !t->lost; place++) {
        place_cells(t, &ids[place], &t->of[place]);
    }
    t->sets = VKML_NEW(t->arena, origins, t->set_count, err);
    for (size_t place = 1; t->sets && place < t->module->ids.count && !t->lost; place++) {
        const vkml_spirv_id *type = vkml_spirv_get(t->module, ids[place].type_id);
        if (ids[place].opcode == SpvOpVariable && is_reference(type) && !is_local(type) &&
            !seed_block(t, &ids[place], t->of[place], kernel, err)) {
            return false;
        }
    }
    if (t->sets && !t->lost) {
        run_passes(t);
    }
    return t->sets != NULL;
}

bool vkml_spirv_trace_pointers(vkml_arena *arena, const vkml_spirv_module *module,
                               vkml_kernel *kernel, vkml_error *err)
{
    bool has_addresses = false;
    VKML_EACH_INSTRUCTION(instruction, module) {
        has_addresses |= vkml_opcode(instruction) == SpvOpCapability &&
                         vkml_word(instruction, 1) == SpvCapabilityPhysicalStorageBufferAddresses;
    }
    tracer t = {.arena = arena, .module = module, .set_count = 1};
    if (has_addresses) {
        t.of = VKML_NEW(arena, cells, module->ids.count, err);
        if (!t.of || !trace(&t, kernel, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < t.listed.count; i++) {
        kernel->pointers.items[i].reads = t.lost || (t.listed.items[i] & t.read);
        kernel->pointers.items[i].writes = t.lost || (t.listed.items[i] & t.written);
    }
    kernel->pointers_are_traced = !t.lost;
    return true;
}

vkml_pointer vkml_kernel_pointer(const vkml_kernel *kernel, vkml_slot block, uint64_t offset_bytes)
{
    vkml_pointer found = {.block = block,
                          .offset_bytes = offset_bytes,
                          .reads = !kernel->pointers_are_traced,
                          .writes = !kernel->pointers_are_traced};
    VKML_EACH(const vkml_pointer, pointer, &kernel->pointers) {
        if (block.live && pointer->offset_bytes == offset_bytes &&
            pointer->block.push_constants == block.push_constants &&
            (block.push_constants ||
             (pointer->block.set == block.set && pointer->block.binding == block.binding))) {
            found.reads |= pointer->reads;
            found.writes |= pointer->writes;
        }
    }
    return found;
}
