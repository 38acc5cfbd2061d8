/* What a module asks of a device. */
#include "compiler/spirv/draft.h"

#include <string.h>

/* Operands of OpTypeImage. */
enum {
    IMAGE_DIM = 3,
    IMAGE_SAMPLED = 7,
    IMAGE_FORMAT = 8,
    IMAGE_IS_STORAGE = 2,
};

typedef struct {
    bool reads, writes;
    uint32_t image; /* as `image_uses`, were its format not stated */
} usage;

/* Follows each id back to the variable whose memory it stands for. */
typedef struct {
    const vkml_spirv_module *module;
    uint32_t *roots; /* for each place in the index, that of its variable, or 0 */
    usage *uses;     /* by place */
} tracker;

static bool is_descriptor(const vkml_spirv_id *id)
{
    return id->opcode == SpvOpVariable && id->has_binding && !id->is_unused;
}

/* Whether the result stands for the same memory as word 3 does. */
static bool derives(const vkml_spirv_module *module, uint32_t opcode, uint32_t type_id)
{
    uint64_t count = 0;
    switch (opcode) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpCopyObject:
    case SpvOpImageTexelPointer:
    case SpvOpSampledImage:
        return true;
    case SpvOpLoad:
        opcode = vkml_spirv_unarray(module, vkml_spirv_get(module, type_id), &count)->opcode;
        return opcode == SpvOpTypeImage || opcode == SpvOpTypeSampledImage;
    default:
        return false;
    }
}

/* How many of an instruction's first words may name memory that it writes or hands on. Whatever is
 * not listed counts in full, since a needless barrier is better than a missing one. */
static uint32_t suspect_words(vkml_instruction instruction)
{
    switch (vkml_opcode(instruction)) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpCopyObject:
    case SpvOpImageTexelPointer:
    case SpvOpLoad:
    case SpvOpAtomicLoad:
    case SpvOpArrayLength:
    case SpvOpImageRead:
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySamples:
    case VKML_OP_COOPMAT_LOAD:
    case VKML_OP_COOPMAT_LOAD_TENSOR:
    case VKML_OP_COOPVEC_LOAD:
    case VKML_OP_COOPVEC_MUL:
    case VKML_OP_COOPVEC_MUL_ADD:
    /* These have literals, which might be mistaken for ids. */
    case VKML_OP_COOPMAT_MUL_ADD:
    case SpvOpLine:
    case SpvOpSwitch:
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
    case SpvOpVectorShuffle:
        return 0;
    case SpvOpCopyMemory:
        return 2;
    case SpvOpStore:
        return 3;
    case SpvOpCompositeExtract:
        return 4;
    case SpvOpCompositeInsert:
        return 5;
    default:
        return vkml_word_count(instruction);
    }
}

static bool is_load(uint32_t opcode)
{
    return opcode == SpvOpLoad || opcode == SpvOpAtomicLoad || opcode == SpvOpImageRead ||
           opcode == VKML_OP_COOPMAT_LOAD || opcode == VKML_OP_COOPMAT_LOAD_TENSOR ||
           opcode == VKML_OP_COOPVEC_LOAD;
}

/* Any other way to write, such as an atomic sum, is taken to read as well. */
static bool is_store(uint32_t opcode)
{
    return opcode == SpvOpStore || opcode == SpvOpAtomicStore || opcode == SpvOpImageWrite ||
           opcode == VKML_OP_COOPMAT_STORE || opcode == VKML_OP_COOPVEC_STORE;
}

static void mark_writes(tracker *t, vkml_instruction instruction)
{
    uint32_t first = 1;
    if (vkml_opcode(instruction) == SpvOpExtInst) {
        const vkml_spirv_id *set = vkml_spirv_get(t->module, vkml_word(instruction, 3));
        if (vkml_starts_with(vkml_string_at(set->definition, 2), "NonSemantic.")) {
            return;
        }
        first = 5;
    }
    for (uint32_t i = first; i < suspect_words(instruction); i++) {
        usage *use = &t->uses[t->roots[vkml_spirv_place(t->module, vkml_word(instruction, i))]];
        use->writes = true;
        use->reads |= !is_store(vkml_opcode(instruction));
    }
}

static void mark_image_use(tracker *t, vkml_instruction instruction)
{
    uint32_t use = 0, image = vkml_word(instruction, 3);
    switch (vkml_opcode(instruction)) {
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageSparseSampleImplicitLod:
    case SpvOpImageSparseSampleExplicitLod:
        use = VKML_IMAGE_USE_SAMPLES;
        break;
    case SpvOpImageTexelPointer:
        use = VKML_IMAGE_USE_ATOMICS;
        break;
    case SpvOpImageRead:
    case SpvOpImageSparseRead:
        use = VKML_IMAGE_USE_UNSTATED_READS;
        break;
    case SpvOpImageWrite:
        use = VKML_IMAGE_USE_UNSTATED_WRITES;
        image = vkml_word(instruction, 1);
        break;
    default:
        return;
    }
    t->uses[t->roots[vkml_spirv_place(t->module, image)]].image |= use;
}

/* For each place in the index, how that variable may be used. */
static const usage *find_uses(vkml_arena *arena, const vkml_spirv_module *module, vkml_error *err)
{
    tracker t = {.module = module,
                 .roots = VKML_NEW(arena, uint32_t, module->ids.count, err),
                 .uses = VKML_NEW(arena, usage, module->ids.count, err)};
    if (!t.roots || !t.uses) {
        return NULL;
    }
    for (uint32_t place = 0; place < module->ids.count; place++) {
        const vkml_spirv_id *id = &module->ids.items[place];
        if (is_descriptor(id)) {
            t.roots[place] = place;
        } else if (derives(module, id->opcode, id->type_id)) {
            t.roots[place] = t.roots[vkml_spirv_place(module, vkml_word(id->definition, 3))];
        } else if (is_load(id->opcode)) {
            t.uses[t.roots[vkml_spirv_place(module, vkml_word(id->definition, 3))]].reads = true;
        }
    }
    bool in_code = false;
    VKML_EACH_INSTRUCTION(instruction, module) {
        in_code |= vkml_opcode(instruction) == SpvOpLabel;
        if (in_code) {
            mark_writes(&t, instruction);
            mark_image_use(&t, instruction);
        }
    }
    return t.uses;
}

static vkml_descriptor_kind descriptor_kind(const vkml_spirv_module *module,
                                            const vkml_spirv_id *variable,
                                            const vkml_spirv_id *type)
{
    const vkml_spirv_id *image =
        type->opcode == SpvOpTypeSampledImage ? vkml_spirv_operand(module, type, 2) : type;
    bool is_storage = vkml_word(image->definition, IMAGE_SAMPLED) == IMAGE_IS_STORAGE;
    if (image->opcode == SpvOpTypeImage &&
        vkml_word(image->definition, IMAGE_DIM) == SpvDimBuffer) {
        return is_storage ? VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER
                          : VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER;
    }
    switch (type->opcode) {
    case SpvOpTypeImage:
        return is_storage ? VKML_DESCRIPTOR_STORAGE_IMAGE : VKML_DESCRIPTOR_SAMPLED_IMAGE;
    case SpvOpTypeSampledImage:
        return VKML_DESCRIPTOR_COMBINED_IMAGE;
    case SpvOpTypeSampler:
        return VKML_DESCRIPTOR_SAMPLER;
    case SpvOpTypeAccelerationStructureKHR:
        return VKML_DESCRIPTOR_ACCELERATION_STRUCTURE;
    default:
        return vkml_spirv_storage(variable) == SpvStorageClassUniform && !type->is_buffer_block
                   ? VKML_DESCRIPTOR_UNIFORM_BUFFER
                   : VKML_DESCRIPTOR_STORAGE_BUFFER;
    }
}

static bool is_writable(vkml_descriptor_kind kind)
{
    return kind == VKML_DESCRIPTOR_STORAGE_BUFFER || kind == VKML_DESCRIPTOR_STORAGE_IMAGE ||
           kind == VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER;
}

/* Variables may share a binding, as the differently typed views of a byte-address buffer do. */
static bool add_descriptor(vkml_arena *arena, const vkml_spirv_module *module,
                           const vkml_spirv_id *variable, usage use, vkml_kernel *kernel,
                           vkml_error *err)
{
    uint64_t count = 0;
    const vkml_spirv_id *type =
        vkml_spirv_unarray(module, vkml_spirv_held(module, variable), &count);
    vkml_descriptor added = {.set = variable->set,
                             .binding = variable->binding,
                             .count = (uint32_t)vkml_min(count, UINT32_MAX),
                             .kind = descriptor_kind(module, variable, type)};
    added.writes = use.writes && is_writable(added.kind);
    added.reads = use.reads || !added.writes;
    added.image_uses = use.image;
    if (vkml_word(type->definition, IMAGE_FORMAT) != SpvImageFormatUnknown) {
        added.image_uses &= VKML_IMAGE_USE_SAMPLES | VKML_IMAGE_USE_ATOMICS;
    }
    VKML_EACH(vkml_descriptor, known, &kernel->descriptors) {
        if (known->set == added.set && known->binding == added.binding &&
            known->kind == added.kind) {
            known->reads |= added.reads;
            known->writes |= added.writes;
            known->image_uses |= added.image_uses;
            known->count = known->count && added.count ? vkml_max(known->count, added.count) : 0;
            return true;
        }
    }
    return VKML_APPEND(arena, &kernel->descriptors, added, err);
}

/* From three ids that start at word 3. */
static void read_group_size(const vkml_spirv_module *module, vkml_instruction instruction,
                            vkml_kernel *kernel)
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t size = vkml_spirv_get(module, vkml_word(instruction, 3 + axis))->value;
        kernel->group_size[axis] = (uint32_t)vkml_min(size, UINT32_MAX);
    }
}

static void read_mode(const vkml_spirv_module *module, vkml_instruction instruction,
                      vkml_kernel *kernel)
{
    uint32_t mode = vkml_word(instruction, 2);
    if (mode == SpvExecutionModeLocalSizeId) {
        read_group_size(module, instruction, kernel);
    } else if (mode == SpvExecutionModeSubgroupSize) {
        kernel->subgroup_size = vkml_word(instruction, 3);
    }
    for (uint32_t axis = 0; mode == SpvExecutionModeLocalSize && axis < 3; axis++) {
        kernel->group_size[axis] = vkml_word(instruction, 3 + axis);
    }
}

static bool scan_instruction(vkml_arena *arena, const vkml_spirv_module *module,
                             vkml_instruction instruction, vkml_kernel *kernel, vkml_error *err)
{
    switch (vkml_opcode(instruction)) {
    case SpvOpCapability:
        return VKML_APPEND(arena, &kernel->capabilities, vkml_word(instruction, 1), err);
    case SpvOpExtension:
        return VKML_APPEND(arena, &kernel->extensions, vkml_string_at(instruction, 1), err);
    case SpvOpExtInstImport:
        kernel->prints |= strcmp(vkml_string_at(instruction, 2), "NonSemantic.DebugPrintf") == 0;
        return true;
    case SpvOpEntryPoint:
        if (vkml_word(instruction, 1) == SpvExecutionModelGLCompute && !*kernel->spirv_entry) {
            kernel->spirv_entry = vkml_string_at(instruction, 3);
        }
        return true;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        read_mode(module, instruction, kernel);
        return true;
    case SpvOpTypePointer:
    case VKML_OP_TYPE_UNTYPED_POINTER:
        kernel->uses_pointers |= vkml_word(instruction, 2) == SpvStorageClassPhysicalStorageBuffer;
        return true;
    default:
        return true;
    }
}

static bool scan_id(vkml_arena *arena, const vkml_spirv_module *module, const vkml_spirv_id *id,
                    usage use, vkml_kernel *kernel, vkml_error *err)
{
    if (id->is_group_size && id->opcode != SpvOpVariable) { /* overrides the execution mode */
        read_group_size(module, id->definition, kernel);
    }
    if (id->opcode == SpvOpVariable && vkml_spirv_storage(id) == SpvStorageClassWorkgroup &&
        !id->is_unused &&
        !vkml_add(kernel->shared_bytes, vkml_spirv_held(module, id)->size_bytes,
                  &kernel->shared_bytes)) {
        kernel->shared_bytes = UINT64_MAX;
    }
    return !is_descriptor(id) || add_descriptor(arena, module, id, use, kernel, err);
}

bool vkml_spirv_scan(vkml_arena *arena, const vkml_spirv_module *module, vkml_kernel *kernel,
                     vkml_error *err)
{
    const usage *uses = find_uses(arena, module, err);
    if (!uses) {
        return false;
    }
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (!scan_instruction(arena, module, instruction, kernel, err)) {
            return false;
        }
    }
    for (size_t place = 0; place < module->ids.count; place++) {
        if (!scan_id(arena, module, &module->ids.items[place], uses[place], kernel, err)) {
            return false;
        }
    }
    if (!vkml_spirv_scan_features(arena, module, kernel, err)) {
        return false;
    }
    vkml_loc at = {.path = kernel->path};
    if (!*kernel->spirv_entry) {
        return vkml_fail(err, VKML_ERR_INPUT, at, "'%s' is not a compute entry point",
                         kernel->entry);
    }
    const uint32_t *size = kernel->group_size;
    if (vkml_min(size[0], vkml_min(size[1], size[2])) == 0 ||
        vkml_max(size[0], vkml_max(size[1], size[2])) > INT32_MAX) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "the group size of '%s' comes to (%d, %d, %d); each must be at least 1",
                         kernel->entry, (int)size[0], (int)size[1], (int)size[2]);
    }
    return true;
}
