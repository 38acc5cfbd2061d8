/* Instructions on images and texel buffers. */
#include "runtime/simulator/decode/decoder.h"

enum {
    TEXEL_COMPONENTS = 4,
    LEVELS_WORD = 4, /* of what SIM_IMAGE_MEASURE gives */
    SAMPLES_WORD = 5,
};

static sim_operand operand_at(sim_decoder *d, uint32_t word)
{
    return vkml_sim_operand(d, vkml_sim_value_at(d, word), VKML_SIM_MAX_COMPONENTS);
}

static void emit(sim_decoder *d, sim_image_access access)
{
    sim_image_access *kept = SIM_KEEP(d, sim_image_access, 1);
    *kept = access;
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_IMAGE, .detail = kept});
}

static sim_operand fresh_result(sim_decoder *d)
{
    sim_value result = vkml_sim_fresh(d, vkml_sim_type_at(d, 1));
    vkml_sim_define(d, result);
    return vkml_sim_operand(d, result, TEXEL_COMPONENTS);
}

/* Gives the bias, which is none of the access's own. */
static sim_operand read_operands(sim_decoder *d, uint32_t word, sim_image_access *access)
{
    sim_operand bias = {0}, scope;
    const struct {
        uint32_t mask;
        sim_operand *operand;
    } rows[] = {
        {SpvImageOperandsBiasMask, &bias},
        {SpvImageOperandsLodMask, &access->level},
        {SpvImageOperandsGradMask, &access->dx},
        {SpvImageOperandsGradMask, &access->dy},
        {SpvImageOperandsConstOffsetMask, &access->offsets},
        {SpvImageOperandsOffsetMask, &access->offsets},
        {SpvImageOperandsConstOffsetsMask, &access->offsets},
        {SpvImageOperandsSampleMask, &access->sample},
        {SpvImageOperandsMinLodMask, &access->min_level},
        {SpvImageOperandsMakeTexelAvailableMask, &scope},
        {SpvImageOperandsMakeTexelVisibleMask, &scope},
        {SpvImageOperandsOffsetsMask, &access->offsets},
    };
    uint32_t mask = sim_word(d, word++);
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (mask & rows[i].mask) {
            *rows[i].operand = operand_at(d, word++);
        }
    }
    access->has_four_offsets =
        mask & (SpvImageOperandsConstOffsetsMask | SpvImageOperandsOffsetsMask);
    return bias;
}

static void access_texel(sim_decoder *d, sim_image_action action)
{
    uint32_t first = action == SIM_TEXEL_WRITE ? 1 : 3;
    sim_image_access access = {.action = action,
                               .image = vkml_sim_u32_at(d, first),
                               .at = operand_at(d, first + 1),
                               .texel =
                                   action == SIM_TEXEL_WRITE ? operand_at(d, 3) : fresh_result(d)};
    read_operands(d, action == SIM_TEXEL_WRITE ? 4 : 5, &access);
    emit(d, access);
}

static void point_to_texel(sim_decoder *d)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, type->kind == SIM_TYPE_POINTER);
    sim_pointer image = vkml_sim_pointer_at(d, 3);
    sim_slot *address = SIM_KEEP(d, sim_slot, 1);
    *address = vkml_sim_reserve(d, 2);
    emit(d, (sim_image_access){.action = SIM_TEXEL_POINTER,
                               .image = vkml_sim_slot(d, vkml_sim_load(d, &image), 0),
                               .texel = {VKML_U64, 1, address},
                               .at = operand_at(d, 4),
                               .sample = operand_at(d, 5)});
    sim_slot *slots = vkml_sim_result(d);
    slots[0] = slots[1] = *address;
}

/* Each component divided by `divisor`. */
static sim_operand projected(sim_decoder *d, sim_operand operand, sim_slot divisor)
{
    sim_slot *slots = SIM_KEEP(d, sim_slot, operand.count);
    for (uint32_t i = 0; i < operand.count; i++) {
        slots[i] = sim_apply(d, SIM_FDIV, operand.dtype, operand.slots[i], divisor);
    }
    operand.slots = slots;
    return operand;
}

/* A bias of the level scales the gradients. */
static sim_operand gradient(sim_decoder *d, sim_operand at, uint32_t axis, sim_operand bias)
{
    sim_slot *slots = SIM_KEEP(d, sim_slot, at.count);
    for (uint32_t i = 0; i < at.count; i++) {
        slots[i] = vkml_sim_derivative(d, at.slots[i], at.dtype, axis, false);
        if (bias.count) {
            sim_slot levels = vkml_sim_convert(d, bias.slots[0], bias.dtype, at.dtype);
            slots[i] = sim_apply(d, SIM_FMUL, at.dtype, slots[i],
                                 sim_apply(d, SIM_EXP2, at.dtype, levels, SIM_ZERO));
        }
    }
    at.slots = slots;
    return at;
}

static void sample(sim_decoder *d)
{
    /* The eight opcodes that sample count in binary. */
    uint32_t opcode = vkml_opcode(d->instruction), traits = opcode - SpvOpImageSampleImplicitLod;
    bool gathers = opcode >= SpvOpImageGather;
    bool is_implicit = !gathers && !(traits & 1), projects = !gathers && traits & 4;
    bool compares = gathers ? opcode == SpvOpImageDrefGather : traits & 2;
    sim_value sampled = vkml_sim_value_at(d, 3);
    sim_image_access access = {.action = SIM_IMAGE_SAMPLE,
                               .image = vkml_sim_slot(d, sampled, 0),
                               .sampler = vkml_sim_slot(d, sampled, 1),
                               .texel = fresh_result(d),
                               .at = operand_at(d, 4),
                               .gathers = gathers};
    if (compares || gathers) {
        *(compares ? &access.reference : &access.component) = operand_at(d, 5);
    }
    sim_operand bias = read_operands(d, 5 + (compares || gathers), &access);
    if (projects) {
        const sim_type *image = sampled.type->element;
        sim_expect(d, sampled.type->kind == SIM_TYPE_SAMPLED_IMAGE);
        uint32_t dim = vkml_word(image->definition, 3);
        uint32_t count = dim == SpvDim1D ? 1 : dim == SpvDim3D ? 3 : 2;
        sim_expect(d, count < access.at.count);
        sim_slot divisor = access.at.slots[count];
        access.at.count = count;
        access.at = projected(d, access.at, divisor);
        access.reference = projected(d, access.reference, divisor);
    }
    if (is_implicit) {
        access.dx = gradient(d, access.at, 0, bias);
        access.dy = gradient(d, access.at, 1, bias);
    }
    emit(d, access);
}

static void measure(sim_decoder *d, uint32_t first)
{
    sim_slot *words = SIM_KEEP(d, sim_slot, SAMPLES_WORD + 1);
    for (uint32_t i = 0; i <= SAMPLES_WORD; i++) {
        words[i] = vkml_sim_reserve(d, 1);
    }
    sim_image_access access = {.action = SIM_IMAGE_MEASURE,
                               .image = vkml_sim_u32_at(d, 3),
                               .texel = {VKML_U32, SAMPLES_WORD + 1, words}};
    if (sim_has_word(d, 4)) {
        access.level = operand_at(d, 4);
    }
    emit(d, access);
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars && first + i <= SAMPLES_WORD; i++) {
        slots[i] = vkml_sim_convert(d, words[first + i], VKML_U32, type->dtype);
    }
}

static void combine(sim_decoder *d)
{
    sim_slot image = vkml_sim_u32_at(d, 3), sampler = vkml_sim_u32_at(d, 4);
    sim_slot *slots = vkml_sim_result(d);
    slots[0] = image;
    slots[1] = sampler;
}

bool vkml_sim_decode_image(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    switch (opcode) {
    case SpvOpSampledImage:
        combine(d);
        return true;
    case SpvOpImage:
        *vkml_sim_result(d) = vkml_sim_u32_at(d, 3);
        return true;
    case SpvOpImageFetch:
    case SpvOpImageRead:
        access_texel(d, SIM_TEXEL_READ);
        return true;
    case SpvOpImageWrite:
        access_texel(d, SIM_TEXEL_WRITE);
        return true;
    case SpvOpImageTexelPointer:
        point_to_texel(d);
        return true;
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
        measure(d, 0);
        return true;
    case SpvOpImageQueryLevels:
        measure(d, LEVELS_WORD);
        return true;
    case SpvOpImageQuerySamples:
        measure(d, SAMPLES_WORD);
        return true;
    default:
        if (opcode < SpvOpImageSampleImplicitLod || opcode > SpvOpImageDrefGather) {
            return false;
        }
        sample(d);
        return true;
    }
}
