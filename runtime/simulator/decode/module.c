/* The pass over a module, which hands each instruction to the file that knows it. */
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

static void decorate(sim_id *id, uint32_t decoration, uint32_t value)
{
    id->is_block |= decoration == SpvDecorationBlock;
    id->is_volatile |= decoration == SpvDecorationVolatile;
    id->is_coherent |= decoration == SpvDecorationCoherent;
    id->saturates |= decoration == SIM_DECORATION_SATURATED_FLOAT8;
    if (decoration == SpvDecorationBuiltIn) {
        id->is_built_in = true;
        id->built_in = value;
    } else if (decoration == SpvDecorationFPRoundingMode) {
        id->has_rounding = true;
        id->rounding = value;
    }
}

static void set_mode(sim_decoder *d)
{
    const uint32_t *size = d->program->kernel->group_size;
    switch (sim_word(d, 2)) {
    case SpvExecutionModeDenormFlushToZero:
        d->flushed_sizes |= sim_word(d, 3) / 8;
        break;
    case SpvExecutionModeRoundingModeRTZ:
        vkml_sim_refuse(d, "arithmetic that rounds toward zero");
    case SpvExecutionModeDerivativeGroupQuadsNV:
        sim_expect(d, size[0] % 2 == 0 && size[1] % 2 == 0);
        d->has_quad_groups = true;
        break;
    default:
        break;
    }
}

/* Takes note of what may be referred to before it is reached, and gives the entry point. */
static uint32_t read_declarations(sim_decoder *d)
{
    const char *name = d->program->kernel->spirv_entry;
    uint32_t entry = 0;
    VKML_EACH_INSTRUCTION(instruction, &d->module) {
        uint32_t opcode = vkml_opcode(d->instruction = instruction);
        if (opcode == SpvOpEntryPoint && sim_word(d, 1) == SpvExecutionModelGLCompute &&
            (!name || strcmp(vkml_string_at(instruction, 3), name) == 0)) {
            entry = sim_word(d, 2);
        } else if (opcode == SpvOpExecutionMode && sim_word(d, 1) == entry) {
            set_mode(d);
        } else if (opcode == SpvOpDecorate || opcode == SpvOpMemberDecorate) {
            uint32_t word = opcode == SpvOpDecorate ? 2 : 3;
            decorate(vkml_sim_id(d, sim_word(d, 1)), sim_word(d, word), sim_word(d, word + 1));
        } else if (opcode == SpvOpString || opcode == SpvOpExtInstImport ||
                   opcode == SpvOpFunction) {
            vkml_sim_id(d, sim_word(d, opcode == SpvOpFunction ? 2 : 1))->definition = instruction;
        }
    }
    return entry;
}

static bool decode_other(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpLine:
        vkml_sim_set_site(d, vkml_sim_string_at(d, 1), sim_word(d, 2), sim_word(d, 3));
        return true;
    case SpvOpFunctionCall: {
        sim_expect(d, sim_has_word(d, 3));
        uint32_t count = vkml_word_count(d->instruction) - 4;
        sim_value *arguments = SIM_NEW(d, sim_value, count);
        for (uint32_t i = 0; i < count; i++) {
            arguments[i] = vkml_sim_symbol_at(d, 4 + i);
        }
        vkml_sim_define(d, vkml_sim_call(d, sim_word(d, 3), arguments, count));
        return true;
    }
    case SpvOpReadClockKHR: {
        sim_slot now =
            vkml_sim_emit_value(d, (sim_op){.code = SIM_OP_CLOCK, .is_result_wide = true});
        sim_slot *slots = vkml_sim_result(d);
        bool is_pair = vkml_sim_type_at(d, 1)->scalars > 1;
        slots[0] = is_pair ? sim_compute32(d, SIM_LOW_HALF, now, SIM_ZERO) : now;
        slots[1] = sim_compute32(d, SIM_HIGH_HALF, now, SIM_ZERO);
        return true;
    }
    /* These are read elsewhere, or change nothing. */
    case SpvOpNop:
    case SpvOpSourceContinued:
    case SpvOpSource:
    case SpvOpSourceExtension:
    case SpvOpName:
    case SpvOpMemberName:
    case SpvOpString:
    case SpvOpNoLine:
    case SpvOpModuleProcessed:
    case SpvOpExtension:
    case SpvOpExtInstImport:
    case SpvOpMemoryModel:
    case SpvOpEntryPoint:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
    case SpvOpCapability:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
    case SpvOpLabel:
    case SpvOpPhi:
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
    case SpvOpAssumeTrueKHR:
        return true;
    default:
        return false;
    }
}

static _Noreturn void refuse_instruction(sim_decoder *d)
{
    static const struct {
        uint32_t first, last;
        const char *name;
    } lacks[] = {
        {SpvOpDecorationGroup, SpvOpGroupMemberDecorate, "decoration groups"},
        {SpvOpImageQueryLod, SpvOpImageQueryLod, "queries of a texture's level of detail"},
        {SpvOpImageSparseSampleImplicitLod, SpvOpImageSparseRead, "sparse textures"},
        {VKML_OP_TYPE_UNTYPED_POINTER, VKML_OP_FMA - 1, "untyped pointers"},
        {SpvOpTypeRayQueryKHR, SpvOpRayQueryGetIntersectionTypeKHR, "ray queries"},
        {SpvOpTypeAccelerationStructureKHR, SpvOpTypeAccelerationStructureKHR, "ray queries"},
        {SpvOpImageSampleFootprintNV, SpvOpImageSampleFootprintNV, "texture footprints"},
        {SpvOpTypeCooperativeMatrixNV, SpvOpCooperativeMatrixLengthNV, "SPV_NV_cooperative_matrix"},
        {SpvOpConvertUToImageNV, SpvOpSamplerImageAddressingModeNV, "SPV_NV_bindless_texture"},
    };
    uint32_t opcode = vkml_opcode(d->instruction);
    for (size_t i = 0; i < VKML_COUNT(lacks); i++) {
        if (opcode >= lacks[i].first && opcode <= lacks[i].last) {
            vkml_sim_refuse(d, "%s", lacks[i].name);
        }
    }
    vkml_sim_refuse(d, "the SPIR-V instruction with opcode %u", opcode);
}

void vkml_sim_decode_instruction(sim_decoder *d, vkml_instruction instruction)
{
    static sim_handler *const handlers[] = {
        decode_other,
        vkml_sim_decode_pointer,
        vkml_sim_decode_composite,
        vkml_sim_decode_memory,
        vkml_sim_decode_variable,
        vkml_sim_decode_conversion,
        vkml_sim_decode_extended,
        vkml_sim_decode_arithmetic,
        vkml_sim_decode_constant,
        vkml_sim_decode_type,
        vkml_sim_decode_algebra,
        vkml_sim_decode_subgroup,
        vkml_sim_decode_image,
        vkml_sim_decode_coopmat,
        vkml_sim_decode_coopvec,
        vkml_sim_decode_tensor,
    };
    d->instruction = instruction;
    vkml_sim_spend(d, 1);
    for (size_t i = 0; i < VKML_COUNT(handlers); i++) {
        if (handlers[i](d)) {
            return;
        }
    }
    refuse_instruction(d);
}

static void decode_module(void *context)
{
    sim_decoder *d = context;
    vkml_sim_program *program = d->program;
    const vkml_kernel *kernel = program->kernel;
    vkml_must(&d->escape, vkml_spirv_index(&d->scratch, kernel->spirv, kernel->spirv_words,
                                           &d->module, d->escape.err));
    d->instruction = kernel->spirv;
    d->ids = SIM_NEW(d, sim_id *, d->module.bound);
    uint64_t threads = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        threads *= vkml_min(kernel->group_size[axis], SIM_MAX_THREADS + 1);
    }
    if (!threads || threads > SIM_MAX_THREADS) {
        vkml_sim_refuse(d, "a group of no threads, or of over %d", SIM_MAX_THREADS);
    }
    program->threads = (uint32_t)threads;
    vkml_must(&d->escape, VKML_PUSH(d->arena, &program->sites, d->escape.err));
    sim_u32_constant(d, 0); /* becomes SIM_ZERO */

    uint32_t entry = read_declarations(d);
    vkml_sim_number_threads(d);
    VKML_EACH_INSTRUCTION(instruction, &d->module) {
        if (vkml_opcode(instruction) == SpvOpFunction) {
            break;
        }
        vkml_sim_decode_instruction(d, instruction);
    }
    vkml_sim_call(d, entry, NULL, 0);
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_EXIT});
    vkml_sim_resolve_labels(d);
    vkml_sim_allocate_slots(d);
}

const vkml_sim_program *vkml_sim_decode(vkml_arena *arena, const vkml_kernel *kernel,
                                        vkml_sim_target target, vkml_error *err)
{
    if (target.lanes < 4 || target.lanes > SIM_MAX_LANES || target.lanes & (target.lanes - 1)) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "needs subgroups of %u lanes, which the simulator lacks", target.lanes);
        return NULL;
    }
    vkml_sim_program *program = VKML_NEW(arena, vkml_sim_program, 1, err);
    if (!program) {
        return NULL;
    }
    *program = (vkml_sim_program){.kernel = kernel,
                                  .lanes = target.lanes,
                                  .width = (uint32_t)vkml_max(target.lanes, SIM_CHUNK)};
    sim_decoder d = {
        .arena = arena, .escape.err = err, .target = target, .program = program, .stretch = 1};
    bool ok = vkml_try(&d.escape, decode_module, &d);
    vkml_arena_release(&d.scratch);
    return ok ? program : NULL;
}
