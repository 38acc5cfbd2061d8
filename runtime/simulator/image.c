#include "runtime/simulator/image.h"

#include <math.h>
#include <string.h>

#include "runtime/simulator/floats.h"

enum {
    FACES = 6
};

/* ---- Where texels are */

static uint32_t count_axes(const vkml_image_shape *shape)
{
    return shape->kind == VKML_IMAGE_1D ? 1 : shape->kind == VKML_IMAGE_3D ? 3 : 2;
}

static uint32_t extent_at(const vkml_image_shape *shape, uint32_t axis, uint32_t level)
{
    return level ? (uint32_t)vkml_max(shape->extent[axis] >> level, 1) : shape->extent[axis];
}

uint32_t vkml_sim_image_texel_bytes(const vkml_sim_image *image)
{
    return image->shape.format.channels * (uint32_t)vkml_dtype_size(image->shape.format.dtype);
}

uint64_t vkml_sim_image_bytes(const vkml_sim_image *image, uint32_t levels)
{
    const vkml_image_shape *shape = &image->shape;
    uint64_t texels = 0;
    for (uint32_t level = 0; level < levels; level++) {
        texels += (uint64_t)extent_at(shape, 0, level) * extent_at(shape, 1, level) *
                  extent_at(shape, 2, level);
    }
    return texels * shape->layers * shape->samples * vkml_sim_image_texel_bytes(image);
}

bool vkml_sim_image_locate(const vkml_sim_image *image, const int32_t at[4], int32_t level,
                           int32_t sample, uint64_t *offset_bytes)
{
    const vkml_image_shape *shape = &image->shape;
    uint32_t axes = count_axes(shape);
    uint64_t index = shape->arrayed || shape->kind == VKML_IMAGE_CUBE ? (uint32_t)at[axes] : 0;
    if ((uint32_t)level >= shape->levels || (uint32_t)sample >= shape->samples ||
        index >= shape->layers) {
        return false;
    }
    for (uint32_t axis = axes; axis-- > 0;) {
        uint32_t extent = extent_at(shape, axis, (uint32_t)level);
        if ((uint32_t)at[axis] >= extent) {
            return false;
        }
        index = index * extent + (uint32_t)at[axis];
    }
    *offset_bytes = vkml_sim_image_bytes(image, (uint32_t)level) +
                    (index * shape->samples + (uint32_t)sample) * vkml_sim_image_texel_bytes(image);
    return true;
}

vkml_sim_image_extent vkml_sim_image_measure(const vkml_sim_image *image, int32_t level)
{
    const vkml_image_shape *shape = &image->shape;
    vkml_sim_image_extent extent = {.levels = shape->levels, .samples = shape->samples};
    if ((uint32_t)level < shape->levels) {
        uint32_t axes = count_axes(shape);
        for (uint32_t axis = 0; axis < axes; axis++) {
            extent.size[axis] = extent_at(shape, axis, (uint32_t)level);
        }
        extent.size[axes] = shape->layers / (shape->kind == VKML_IMAGE_CUBE ? FACES : 1);
    }
    return extent;
}

/* ---- Formats */

static bool holds_floats(vkml_texel_format format)
{
    return format.normalized || vkml_dtype_about(format.dtype)->is_float;
}

/* Unlike fmin and fmax alone, takes a NaN for zero. */
static double clamp(double x, double least, double most)
{
    return fmin(fmax(isnan(x) ? 0 : x, least), most);
}

static vkml_sim_scalar load_channel(vkml_texel_format format, const uint8_t *bytes)
{
    vkml_number number = vkml_dtype_load(format.dtype, bytes);
    if (format.normalized) {
        return (vkml_sim_scalar){.f = fmax(number.real / vkml_dtype_about(format.dtype)->max, -1)};
    }
    return holds_floats(format)
               ? (vkml_sim_scalar){.f = number.real}
               : (vkml_sim_scalar){.u = number.real < 0 ? -number.magnitude : number.magnitude};
}

void vkml_sim_image_unpack(const vkml_sim_image *image, const uint8_t *texel, vkml_sim_value *value)
{
    vkml_texel_format format = image->shape.format;
    bool as_floats = vkml_dtype_about(value->dtype)->is_float;
    for (size_t i = 0; i < 4; i++) {
        /* Vulkan leaves it open what floats read as integers give, and the reverse. */
        if (i < format.channels && as_floats == holds_floats(format)) {
            value->at[i] = load_channel(format, texel + i * vkml_dtype_size(format.dtype));
        } else {
            value->at[i] =
                as_floats ? (vkml_sim_scalar){.f = i == 3} : (vkml_sim_scalar){.u = i == 3};
        }
    }
}

void vkml_sim_image_pack(const vkml_sim_image *image, const vkml_sim_value *value, uint8_t *texel)
{
    vkml_texel_format format = image->shape.format;
    const vkml_dtype_info *stored = vkml_dtype_about(format.dtype);
    for (size_t i = 0; i < format.channels; i++, texel += stored->size_bytes) {
        vkml_sim_scalar channel = i < value->count ? value->at[i] : (vkml_sim_scalar){0};
        if (format.normalized) {
            channel.i = llrint(clamp(channel.f, -stored->is_signed, 1) * stored->max);
        } else if (stored->is_float) {
            channel.u = vkml_sim_float_bits(format.dtype, channel.f);
        }
        memcpy(texel, &channel.u, stored->size_bytes);
    }
}

/* ---- Cubes */

/* A face's own axes s and t, and the one that it faces along, each as a signed number from 1 to 3
 * for x to z. */
static const int face_axes[FACES][3] = {{-3, -2, 1}, {3, -2, -1}, {1, 3, 2},
                                        {1, -3, -2}, {1, -2, 3},  {-1, -2, -3}};

static double along(const double direction[3], int axis)
{
    return axis < 0 ? -direction[-axis - 1] : direction[axis - 1];
}

/* Gives the face that a direction meets, and the place on it, from 0 to 1. */
static int32_t project(const double direction[3], double place[2])
{
    int32_t face = 0;
    for (int32_t other = 1; other < FACES; other++) {
        if (along(direction, face_axes[other][2]) >= along(direction, face_axes[face][2])) {
            face = other;
        }
    }
    for (int i = 0; i < 2; i++) {
        place[i] =
            along(direction, face_axes[face][i]) / along(direction, face_axes[face][2]) / 2 + 0.5;
    }
    return face;
}

/* Moves a texel that lies just past one edge of its face to the face that is there. */
static void cross_edge(int32_t at[4], uint32_t side)
{
    int32_t face = at[2] % FACES;
    double direction[3] = {0}, place[2];
    for (int i = 0; i < 3; i++) {
        int axis = face_axes[face][i];
        double distance = i < 2 ? (2.0 * at[i] + 1) / side - 1 : 1;
        direction[(axis < 0 ? -axis : axis) - 1] = axis < 0 ? -distance : distance;
    }
    at[2] += project(direction, place) - face;
    for (int i = 0; i < 2; i++) {
        at[i] = (int32_t)clamp(place[i] * side, 0, side - 1);
    }
}

/* ---- Sampling */

typedef struct {
    const vkml_sim_image *image;
    const uint8_t *texels;
    vkml_sampler_desc sampler;
    const vkml_sim_lookup *lookup;
    double place[3]; /* from 0 to 1 */
    int32_t layer;   /* of a cube, with its face */
} sampling;

static int64_t modulo(int64_t value, int64_t divisor)
{
    return (value % divisor + divisor) % divisor;
}

/* For the border, gives -1 or `size`. */
static int32_t wrap(int64_t index, int64_t size, vkml_address_mode mode)
{
    switch (mode) {
    case VKML_ADDRESS_REPEAT:
        return (int32_t)modulo(index, size);
    case VKML_ADDRESS_MIRROR:
        index = modulo(index, 2 * size);
        return (int32_t)(index < size ? index : 2 * size - 1 - index);
    case VKML_ADDRESS_CLAMP:
        return (int32_t)clamp((double)index, 0, (double)size - 1);
    default:
        return (int32_t)clamp((double)index, -1, (double)size);
    }
}

static void read_texel(const sampling *it, const int32_t at[4], uint32_t level,
                       vkml_sim_value *value)
{
    static const uint8_t border[VKML_SIM_MAX_TEXEL_BYTES];
    uint64_t offset = 0;
    bool inside = vkml_sim_image_locate(it->image, at, (int32_t)level, 0, &offset);
    vkml_sim_image_unpack(it->image, inside ? it->texels + offset : border, value);
    if (it->lookup->compares) {
        double reference = it->lookup->reference;
        reference = it->image->shape.format.normalized ? clamp(reference, 0, 1) : reference;
        value->at[0].f = reference < value->at[0].f;
    }
}

static void add_weighted(vkml_sim_value *sum, const vkml_sim_value *value, double weight)
{
    for (size_t i = 0; i < 4; i++) {
        sum->at[i].f += weight * value->at[i].f;
    }
}

/* No texel lies past a corner of a cube: it stands for the mean of the three that meet there. */
static void read_cube_texel(const sampling *it, int32_t at[4], uint32_t level,
                            vkml_sim_value *value)
{
    uint32_t side = extent_at(&it->image->shape, 0, level);
    bool past[] = {(uint32_t)at[0] >= side, (uint32_t)at[1] >= side};
    if (!past[0] || !past[1]) {
        if (past[0] || past[1]) {
            cross_edge(at, side);
        }
        read_texel(it, at, level, value);
        return;
    }
    vkml_sim_value mean = {.dtype = value->dtype, .count = value->count};
    for (int kept = 0; kept < 3; kept++) {
        int32_t near[4] = {at[0], at[1], at[2]};
        for (int i = 0; i < 2; i++) {
            near[i] = i == kept ? at[i] : wrap(at[i], side, VKML_ADDRESS_CLAMP);
        }
        read_cube_texel(it, near, level, value);
        add_weighted(&mean, value, 1.0 / 3);
    }
    *value = vkml_dtype_about(value->dtype)->is_float ? mean : *value;
}

static void read_wrapped(const sampling *it, const int64_t index[3], uint32_t level, bool nearest,
                         vkml_sim_value *value)
{
    const vkml_image_shape *shape = &it->image->shape;
    bool cube = shape->kind == VKML_IMAGE_CUBE;
    vkml_address_mode mode = !cube     ? it->sampler.address
                             : nearest ? VKML_ADDRESS_CLAMP
                                       : VKML_ADDRESS_BORDER;
    int32_t at[4] = {0};
    for (uint32_t axis = 0; axis < count_axes(shape); axis++) {
        at[axis] = wrap(index[axis], extent_at(shape, axis, level), mode);
    }
    at[count_axes(shape)] = it->layer;
    if (cube) {
        read_cube_texel(it, at, level, value);
    } else {
        read_texel(it, at, level, value);
    }
}

/* The texel that holds the place, once that is moved back by `shift`; and how far in it is. */
static void find_texel(const sampling *it, uint32_t level, double shift, const int32_t offset[3],
                       int64_t index[3], double fraction[3])
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        double scaled = it->place[axis] * extent_at(&it->image->shape, axis, level) - shift;
        scaled = clamp(scaled, -0x1p52, 0x1p52);
        index[axis] = (int64_t)floor(scaled) + offset[axis];
        fraction[axis] = scaled - floor(scaled);
    }
}

/* Adds the linearly filtered value of one level, times `share`. */
static void filter(const sampling *it, uint32_t level, double share, vkml_sim_value *sum)
{
    uint32_t axes = count_axes(&it->image->shape);
    int64_t first[3];
    double fraction[3];
    find_texel(it, level, 0.5, it->lookup->offsets[0], first, fraction);
    for (uint32_t corner = 0; corner < 1U << axes; corner++) {
        int64_t index[3] = {0};
        double weight = share;
        for (uint32_t axis = 0; axis < axes; axis++) {
            bool far = corner >> axis & 1;
            index[axis] = first[axis] + far;
            weight *= far ? fraction[axis] : 1 - fraction[axis];
        }
        if (weight != 0) {
            vkml_sim_value texel = {.dtype = VKML_F64};
            read_wrapped(it, index, level, false, &texel);
            add_weighted(sum, &texel, weight);
        }
    }
}

static void gather(const sampling *it, vkml_sim_value *value)
{
    static const int corners[4][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
    const vkml_sim_lookup *lookup = it->lookup;
    for (size_t i = 0; i < 4; i++) {
        int64_t index[3];
        double fraction[3];
        find_texel(it, 0, 0.5, lookup->offsets[lookup->has_four_offsets ? i : 0], index, fraction);
        for (size_t axis = 0; axis < 2 && !lookup->has_four_offsets; axis++) {
            index[axis] += corners[i][axis];
        }
        vkml_sim_value texel = {.dtype = value->dtype};
        read_wrapped(it, index, 0, false, &texel);
        value->at[i] = texel.at[lookup->compares ? 0 : lookup->component % 4];
    }
}

/* How many texels of level 0 a gradient spans. */
static double span(const sampling *it, const double gradient[3])
{
    const vkml_image_shape *shape = &it->image->shape;
    double total = 0;
    for (uint32_t axis = 0; axis < count_axes(shape); axis++) {
        double change = gradient[axis];
        if (shape->kind == VKML_IMAGE_CUBE) {
            const int *axes = face_axes[it->layer % FACES];
            const double *at = it->lookup->at, major = along(at, axes[2]);
            change = (along(gradient, axes[axis]) * major -
                      along(at, axes[axis]) * along(gradient, axes[2])) /
                     (2 * major * major);
        }
        change *= shape->extent[axis];
        total += change * change;
    }
    return sqrt(total);
}

static double choose_level(const sampling *it)
{
    const vkml_sim_lookup *lookup = it->lookup;
    double level = lookup->has_gradients ? log2(fmax(span(it, lookup->dx), span(it, lookup->dy)))
                                         : lookup->level;
    return clamp(fmax(level, lookup->min_level), 0, it->image->shape.levels - 1);
}

static void aim(sampling *it)
{
    const vkml_image_shape *shape = &it->image->shape;
    const double *at = it->lookup->at;
    if (shape->kind == VKML_IMAGE_CUBE) {
        uint32_t cubes = shape->layers / FACES;
        it->layer = (int32_t)clamp(rint(at[3]), 0, cubes - 1) * FACES + project(at, it->place);
    } else {
        memcpy(it->place, at, count_axes(shape) * sizeof *at);
        it->layer = (int32_t)clamp(rint(at[count_axes(shape)]), 0, shape->layers - 1);
    }
}

void vkml_sim_image_sample(const vkml_sim_image *image, const vkml_sim_sampler *sampler,
                           const uint8_t *texels, const vkml_sim_lookup *lookup,
                           vkml_sim_value *value)
{
    sampling it = {image, texels, sampler ? sampler->desc : (vkml_sampler_desc){0},
                   .lookup = lookup};
    aim(&it);
    double level = choose_level(&it);
    if (lookup->gathers) {
        gather(&it, value);
    } else if (it.sampler.nearest || !vkml_dtype_about(value->dtype)->is_float) {
        uint32_t nearest = (uint32_t)ceil(level + 0.5) - 1;
        int64_t index[3];
        double fraction[3];
        find_texel(&it, nearest, 0, lookup->offsets[0], index, fraction);
        read_wrapped(&it, index, nearest, true, value);
    } else {
        memset(value->at, 0, sizeof value->at);
        filter(&it, (uint32_t)floor(level), 1 - (level - floor(level)), value);
        filter(&it, (uint32_t)ceil(level), level - floor(level), value);
    }
}

void vkml_sim_image_average(const vkml_sim_image *image, uint8_t *texels)
{
    /* A blit takes a cube's faces one by one. */
    vkml_sim_image flat = *image;
    flat.shape.arrayed |= flat.shape.kind == VKML_IMAGE_CUBE;
    flat.shape.kind = flat.shape.kind == VKML_IMAGE_CUBE ? VKML_IMAGE_2D : flat.shape.kind;
    static const vkml_sim_lookup plain;
    sampling it = {&flat, texels, {.address = VKML_ADDRESS_CLAMP}, .lookup = &plain};

    uint64_t texel_bytes = vkml_sim_image_texel_bytes(image);
    for (uint32_t level = flat.shape.stored_levels; level < flat.shape.levels; level++) {
        uint64_t start = vkml_sim_image_bytes(image, level);
        uint64_t count = (vkml_sim_image_bytes(image, level + 1) - start) / texel_bytes;
        for (uint64_t i = 0; i < count; i++) {
            uint64_t rest = i;
            for (uint32_t axis = 0; axis < 3; axis++) {
                uint32_t extent = extent_at(&flat.shape, axis, level);
                it.place[axis] = ((double)(rest % extent) + 0.5) / extent;
                rest /= extent;
            }
            it.layer = (int32_t)rest;
            vkml_sim_value mean = {.dtype = VKML_F64, .count = 4};
            filter(&it, level - 1, 1, &mean);
            vkml_sim_image_pack(image, &mean, texels + start + i * texel_bytes);
        }
    }
}
