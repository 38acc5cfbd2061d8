/* The kinds of input that take options in parentheses. */
#include <math.h>
#include <string.h>

#include "runtime/directives/inputs/private.h"

enum {
    MOST_RANDOM_WORDS = 1 << 24
};

/* The sets of options that a kind may take. */
enum {
    DATA = 1,
    BUFFER = 2,
    TEXTURE = 4,
    SAMPLER = 8
};

typedef struct {
    const char *name;
    vkml_input_kind kind;
    unsigned options;
    vkml_image_kind image;
} resource_kind;

static const resource_kind kinds[] = {
    {"ubuffer", VKML_INPUT_BUFFER, DATA | BUFFER, 0},
    {"RWTextureBuffer", VKML_INPUT_BUFFER, DATA | BUFFER, 0},
    {"uniform", VKML_INPUT_WORDS, DATA, 0},
    {"cbuffer", VKML_INPUT_OBJECT, DATA, 0},
    {"Texture1D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_1D},
    {"Texture2D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_2D},
    {"Texture3D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_3D},
    {"TextureCube", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_CUBE},
    {"RWTexture1D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_1D},
    {"RWTexture2D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_2D},
    {"RWTexture3D", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_3D},
    {"RWTextureCube", VKML_INPUT_TEXTURE, TEXTURE, VKML_IMAGE_CUBE},
    {"TextureSampler1D", VKML_INPUT_TEXTURE, TEXTURE | SAMPLER, VKML_IMAGE_1D},
    {"TextureSampler2D", VKML_INPUT_TEXTURE, TEXTURE | SAMPLER, VKML_IMAGE_2D},
    {"TextureSampler3D", VKML_INPUT_TEXTURE, TEXTURE | SAMPLER, VKML_IMAGE_3D},
    {"TextureSamplerCube", VKML_INPUT_TEXTURE, TEXTURE | SAMPLER, VKML_IMAGE_CUBE},
    {"Sampler", VKML_INPUT_SAMPLER, SAMPLER, 0},
    {"AccelerationStructure", VKML_INPUT_ACCELERATION_STRUCTURE, 0, 0},
};

typedef struct {
    vkml_scanner *scanner;
    vkml_twister *twister;
    vkml_input *input;
} resource;

static bool add_word(const resource *r, uint32_t word, vkml_error *err)
{
    return VKML_APPEND(r->scanner->arena, &r->input->words, word, err);
}

static bool read_address(const resource *r, vkml_error *err)
{
    vkml_loc at = vkml_scan_place(r->scanner);
    vkml_address_word address = {vkml_scan_word(r->scanner, err), r->input->words.count};
    if (address.name && r->input->kind != VKML_INPUT_BUFFER) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "'%s' is no number, and only a ubuffer's data may name a buffer",
                         address.name);
    }
    return address.name && VKML_APPEND(r->scanner->arena, &r->input->addresses, address, err) &&
           add_word(r, 0, err) && add_word(r, 0, err);
}

static bool read_data(const resource *r, vkml_error *err)
{
    bool read = vkml_scan_expect(r->scanner, "[", err);
    while (read && !vkml_scan_accept(r->scanner, "]")) {
        vkml_literal literal;
        if (vkml_scan_peek(r->scanner) == ',') {
            return vkml_fail(err, VKML_ERR_INPUT, vkml_scan_place(r->scanner),
                             "blanks separate the numbers of 'data', not commas");
        }
        read = vkml_scan_at_word(r->scanner)
                   ? read_address(r, err)
                   : vkml_scan_literal(r->scanner, &literal, err) && add_word(r, literal.bits, err);
    }
    return read;
}

typedef struct {
    vkml_dtype dtype;
    double bounds[2];
    size_t bound_count; /* that the line gives */
} distribution;

static uint32_t draw(vkml_twister *twister, const distribution *d)
{
    if (d->dtype == VKML_F32) {
        float low = (float)d->bounds[0], high = fmaxf(low, (float)d->bounds[1]);
        float unit = (float)(vkml_twister_next(twister) & INT32_MAX) * 0x1p-31f;
        float offset = unit * (high - low);
        float value = offset + low;
        uint32_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    if (d->bound_count == 0) {
        return vkml_twister_next(twister);
    }
    int64_t low = (int64_t)d->bounds[0], width = (int64_t)d->bounds[1] - low;
    return (uint32_t)(width <= 1 ? low : low + vkml_twister_next(twister) % width);
}

static bool read_distribution(vkml_scanner *scanner, distribution *d, uint32_t *count,
                              vkml_error *err)
{
    if (vkml_scan_accept(scanner, "int")) {
        *d = (distribution){.dtype = VKML_I32, .bounds = {INT32_MIN, INT32_MAX}};
    } else if (vkml_scan_accept(scanner, "uint")) {
        *d = (distribution){.dtype = VKML_U32, .bounds = {0, UINT32_MAX}};
    } else if (vkml_scan_accept(scanner, "float")) {
        *d = (distribution){.dtype = VKML_F32, .bounds = {-1, 1}};
    } else {
        vkml_scan_unexpected(scanner, "int, uint or float", err);
        return false;
    }
    if (!vkml_scan_expect(scanner, ",", err) || !vkml_scan_count(scanner, count, err)) {
        return false;
    }
    while (d->bound_count < 2 && vkml_scan_accept(scanner, ",")) {
        vkml_scanner before = *scanner;
        vkml_literal bound;
        uint32_t stored = 0;
        if (!vkml_scan_literal(scanner, &bound, err) ||
            !vkml_dtype_store(d->dtype, vkml_number_from_double(bound.value), &stored)) {
            vkml_scan_unexpected(&before, "a bound that the type can hold", err);
            return false;
        }
        d->bounds[d->bound_count++] = bound.value;
    }
    return true;
}

static bool read_random(const resource *r, vkml_error *err)
{
    distribution d;
    uint32_t count = 0;
    if (!vkml_scan_expect(r->scanner, "(", err) ||
        !read_distribution(r->scanner, &d, &count, err) ||
        !vkml_scan_expect(r->scanner, ")", err)) {
        return false;
    }
    r->twister->asked += count;
    if (r->twister->asked > MOST_RANDOM_WORDS) {
        return vkml_fail(err, VKML_ERR_INPUT, r->input->at,
                         "a file may ask for %d random values at most", MOST_RANDOM_WORDS);
    }
    uint32_t *words = VKML_NEW(r->scanner->arena, uint32_t, count, err);
    for (uint32_t i = 0; words && i < count; i++) {
        words[i] = draw(r->twister, &d);
    }
    r->input->words.items = words;
    r->input->words.count = r->input->words.capacity = count;
    r->input->addresses.count = 0;
    return words != NULL;
}

static bool read_counter(const resource *r, vkml_error *err)
{
    r->input->has_counter = true;
    return vkml_scan_count(r->scanner, &r->input->counter, err);
}

static bool read_format(const resource *r, vkml_error *err)
{
    vkml_scanner before = *r->scanner;
    const char *name = vkml_scan_word(r->scanner, err);
    if (!name || !vkml_texel_format_parse(name, &r->input->format)) {
        vkml_scan_unexpected(&before, "a format such as RGBA8Unorm, R32Float or RG16Sint", err);
        return false;
    }
    return true;
}

static bool read_content(const resource *r, vkml_error *err)
{
    vkml_texture_content *content = &r->input->texture.content;
    *content = vkml_scan_accept(r->scanner, "zero")         ? VKML_CONTENT_ZERO
               : vkml_scan_accept(r->scanner, "one")        ? VKML_CONTENT_ONE
               : vkml_scan_accept(r->scanner, "chessboard") ? VKML_CONTENT_CHESSBOARD
                                                            : VKML_CONTENT_GRADIENT;
    return *content != VKML_CONTENT_GRADIENT || vkml_scan_word(r->scanner, err);
}

static bool read_samples(const resource *r, vkml_error *err)
{
    static const char *const powers[] = {"one",     "two",       "four",     "eight",
                                         "sixteen", "thirtyTwo", "sixtyFour"};
    for (size_t i = 0; i < VKML_COUNT(powers); i++) {
        if (vkml_scan_accept(r->scanner, powers[i])) {
            r->input->texture.samples = 1u << i;
            return true;
        }
    }
    vkml_scan_unexpected(r->scanner, "one, two, four, eight, sixteen, thirtyTwo or sixtyFour", err);
    return false;
}

static bool read_filter(const resource *r, vkml_error *err)
{
    r->input->sampler.nearest = vkml_scan_accept(r->scanner, "point");
    return r->input->sampler.nearest || vkml_scan_word(r->scanner, err);
}

static bool read_compare(const resource *r, vkml_error *err)
{
    (void)err;
    r->input->sampler.compare_less = true;
    return true;
}

/* An option has a reader, or is a count at an offset in the input, or else does nothing. */
typedef struct {
    const char *name;
    unsigned sets;
    bool takes_equals;
    bool (*read)(const resource *r, vkml_error *err);
    size_t count_offset;
} option;

static const option options[] = {
    {"data", DATA, true, read_data, 0},
    {"stride", BUFFER, true, NULL, offsetof(vkml_input, stride_bytes)},
    {"count", BUFFER, true, NULL, offsetof(vkml_input, count)},
    {"counter", BUFFER, true, read_counter, 0},
    {"random", BUFFER, false, read_random, 0},
    {"format", BUFFER | TEXTURE, true, read_format, 0},
    {"size", TEXTURE, true, NULL, offsetof(vkml_input, texture.size)},
    {"arrayLength", TEXTURE, true, NULL, offsetof(vkml_input, texture.array_length)},
    {"mipMaps", TEXTURE, true, NULL, offsetof(vkml_input, texture.levels)},
    {"content", TEXTURE, true, read_content, 0},
    {"sampleCount", TEXTURE, true, read_samples, 0},
    {"depth", TEXTURE, false, NULL, 0},
    {"filteringMode", SAMPLER, true, read_filter, 0},
    {"depthCompare", SAMPLER, false, read_compare, 0},
};

static bool read_option_value(const resource *r, const option *o, vkml_error *err)
{
    if (o->takes_equals && !vkml_scan_expect(r->scanner, "=", err)) {
        return false;
    }
    if (o->count_offset) {
        return vkml_scan_count(r->scanner, (uint32_t *)((char *)r->input + o->count_offset), err);
    }
    return !o->read || o->read(r, err);
}

static bool read_option(const resource *r, const resource_kind *kind, vkml_error *err)
{
    vkml_loc at = vkml_scan_place(r->scanner);
    vkml_suggestion suggestion = {.wrong = vkml_scan_word(r->scanner, err)};
    if (!suggestion.wrong) {
        return false;
    }
    for (const option *o = options; o < options + VKML_COUNT(options); o++) {
        if (o->sets & kind->options) {
            if (strcmp(o->name, suggestion.wrong) == 0) {
                return read_option_value(r, o, err);
            }
            vkml_suggestion_offer(&suggestion, o->name);
        }
    }
    vkml_error_set(err, VKML_ERR_INPUT, at, "%s has no option '%s'", kind->name, suggestion.wrong);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

static bool read_options(const resource *r, const resource_kind *kind, vkml_error *err)
{
    if (!vkml_scan_accept(r->scanner, "(")) {
        return true;
    }
    do {
        if (vkml_scan_peek(r->scanner) != ')' && !read_option(r, kind, err)) {
            return false;
        }
    } while (vkml_scan_accept(r->scanner, ","));
    return vkml_scan_expect(r->scanner, ")", err);
}

static const resource_kind *read_kind(vkml_scanner *scanner, vkml_error *err)
{
    vkml_loc at = vkml_scan_place(scanner);
    vkml_suggestion suggestion = {.wrong = vkml_scan_word(scanner, err)};
    if (!suggestion.wrong) {
        return NULL;
    }
    for (size_t i = 0; i < VKML_COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, suggestion.wrong) == 0) {
            return &kinds[i];
        }
        vkml_suggestion_offer(&suggestion, kinds[i].name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, at, "unknown kind of input '%s'", suggestion.wrong);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}

bool vkml_resource_parse(vkml_scanner *scanner, vkml_twister *twister, vkml_input *input,
                         vkml_error *err)
{
    const resource_kind *kind = read_kind(scanner, err);
    if (!kind) {
        return false;
    }
    input->kind = kind->kind;
    input->count = 1;
    input->texture = (vkml_texture_options){.kind = kind->image, .size = 4, .samples = 1};
    input->has_sampler = kind->options & SAMPLER;
    resource r = {scanner, twister, input};
    if (kind->kind == VKML_INPUT_OBJECT) {
        r.input = input->content = VKML_NEW(scanner->arena, vkml_input, 1, err);
        if (!r.input) {
            return false;
        }
        *r.input = (vkml_input){.kind = VKML_INPUT_WORDS, .at = input->at};
    }
    return read_options(&r, kind, err);
}
