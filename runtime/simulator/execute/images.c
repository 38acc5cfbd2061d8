/* Ops on images and texel buffers, one lane at a time. */
#include "runtime/simulator/execute/checks.h"
#include "runtime/simulator/image.h"

/* One lane's op. */
typedef struct {
    sim_subgroup *s;
    const sim_op *op;
    const sim_image_access *access;
    uint8_t lane;
    uint32_t index; /* of the region */
    const sim_region *region;
    const vkml_sim_image *image;
    uint8_t cause; /* of an operand that is undefined */
} request;

static const vkml_sim_binding *binding_of(const sim_run *run, uint64_t region)
{
    return region >= SIM_FIRST_BINDING && region < run->bound.count
               ? &run->dispatch->bindings[region - SIM_FIRST_BINDING]
               : NULL;
}

/* Components that the operand lacks are zero. */
static vkml_sim_value get(request *r, const sim_operand *operand)
{
    vkml_sim_value value = {0};
    uint8_t cause = vkml_sim_get_value(r->s, operand, r->lane, &value);
    r->cause = r->cause ? r->cause : cause;
    return value;
}

static bool locate(request *r, uint64_t *offset)
{
    const sim_image_access *access = r->access;
    vkml_sim_value given = get(r, &access->at), shift = get(r, &access->offsets);
    int32_t at[4];
    for (size_t i = 0; i < VKML_COUNT(at); i++) {
        at[i] = (int32_t)(given.at[i].u + shift.at[i].u);
    }
    int32_t level = (int32_t)get(r, &access->level).at[0].i,
            sample = (int32_t)get(r, &access->sample).at[0].i;
    if (r->cause) {
        vkml_sim_report_use(r->s, r->op, r->lane, "takes an index from", r->cause);
        r->cause = 0;
    }
    if (vkml_sim_image_locate(r->image, at, level, sample, offset) &&
        *offset + vkml_sim_image_texel_bytes(r->image) <= r->region->size_bytes) {
        return true;
    }
    if (r->s->run->checks) {
        vkml_sim_report_texel(r->s, r->op, r->lane, r->region, r->image, at, level);
    }
    return false;
}

/* Reads or writes `size_bytes` at an offset; or with no `bytes`, notes that they are read. */
static void transfer(request *r, uint64_t offset, uint64_t size_bytes, uint8_t *bytes)
{
    sim_leaf leaf = {.size_bytes = (uint32_t)vkml_min(size_bytes, UINT32_MAX)};
    sim_access access = {.space = SIM_BOUND, .extent = size_bytes, .leaves = {&leaf, 1, 1}};

    sim_part part = {&access, r->region,       &r->lane,
                     1,       .start = offset, .offsets = vkml_sim_no_offsets};
    if (!bytes) {
        vkml_sim_note_read(r->s->group->worker, &part);
    } else if (r->access->action == SIM_TEXEL_WRITE) {
        vkml_sim_write_bytes(r->s, r->op, &part, bytes, r->cause);
    } else {
        r->cause = vkml_sim_read_bytes(r->s, r->op, &part, bytes);
    }
}

static void access_texel(request *r, vkml_sim_value *result)
{
    uint64_t offset = 0;
    uint8_t texel[VKML_SIM_MAX_TEXEL_BYTES];
    if (!locate(r, &offset)) {
        return;
    }
    if (r->access->action == SIM_TEXEL_POINTER) {
        result->at[0].u = (uint64_t)r->index << SIM_REGION_SHIFT | offset;
    } else if (r->access->action == SIM_TEXEL_READ) {
        transfer(r, offset, vkml_sim_image_texel_bytes(r->image), texel);
        vkml_sim_image_unpack(r->image, texel, result);
    } else {
        /* Components beyond the format's channels are dropped, and so may be undefined. */
        sim_operand kept = r->access->texel;
        kept.count = (uint32_t)vkml_min(kept.count, r->image->shape.format.channels);
        vkml_sim_value value = get(r, &kept);
        vkml_sim_image_pack(r->image, &value, texel);
        transfer(r, offset, vkml_sim_image_texel_bytes(r->image), texel);
    }
}

static void sample(request *r, vkml_sim_value *result)
{
    const sim_image_access *access = r->access;
    vkml_sim_value at = get(r, &access->at), offsets = get(r, &access->offsets);
    vkml_sim_value dx = get(r, &access->dx), dy = get(r, &access->dy);
    vkml_sim_lookup lookup = {.level = get(r, &access->level).at[0].f,
                              .min_level = get(r, &access->min_level).at[0].f,
                              .reference = get(r, &access->reference).at[0].f,
                              .has_gradients = access->dx.count,
                              .compares = access->reference.count,
                              .gathers = access->gathers,
                              .has_four_offsets = access->has_four_offsets,
                              .component = (uint32_t)get(r, &access->component).at[0].u % 4};
    for (size_t i = 0; i < 4; i++) {
        lookup.at[i] = at.at[i].f;
        for (size_t axis = 0; axis < (access->has_four_offsets ? 2 : 3); axis++) {
            lookup.offsets[i][axis] =
                (int32_t)offsets.at[access->has_four_offsets ? 2 * i + axis : axis].i;
        }
    }
    for (size_t axis = 0; axis < 3; axis++) {
        lookup.dx[axis] = dx.at[axis].f;
        lookup.dy[axis] = dy.at[axis].f;
    }
    if (r->s->group->worker->footprints) {
        transfer(r, 0, r->region->size_bytes, NULL);
    }
    const vkml_sim_binding *sampler =
        binding_of(r->s->run, sim_get(r->s, access->sampler, false, r->lane));
    vkml_sim_image_sample(r->image, sampler ? sampler->sampler : NULL, r->region->bytes, &lookup,
                          result);
}

static void measure(request *r, vkml_sim_value *result)
{
    vkml_sim_image_extent extent =
        vkml_sim_image_measure(r->image, (int32_t)get(r, &r->access->level).at[0].i);
    for (size_t i = 0; i < VKML_COUNT(extent.size); i++) {
        result->at[i].u = extent.size[i];
    }
    result->at[4].u = extent.levels;
    result->at[5].u = extent.samples;
}

void vkml_sim_execute_image(sim_subgroup *s, const sim_op *op)
{
    const sim_image_access *access = op->detail;
    SIM_EACH_LANE(lane, s) {
        uint32_t index = (uint32_t)sim_get(s, access->image, false, lane);
        const vkml_sim_binding *binding = binding_of(s->run, index);
        request r = {s,
                     op,
                     access,
                     (uint8_t)lane,
                     index,
                     vkml_sim_bound_region(s->run, index),
                     binding ? binding->image : NULL,
                     0};
        vkml_sim_value result = {.dtype = access->texel.dtype, .count = access->texel.count};
        if (r.image && r.region->storage) {
            (access->action == SIM_IMAGE_SAMPLE    ? sample
             : access->action == SIM_IMAGE_MEASURE ? measure
                                                   : access_texel)(&r, &result);
        }
        if (access->action != SIM_TEXEL_WRITE) {
            vkml_sim_set_value(s, &access->texel, lane, &result, r.cause);
        }
    }
}
