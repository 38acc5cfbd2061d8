/* A file's TEST_INPUT lines: reading them, and binding them to a kernel. */
#ifndef VKML_RUNTIME_DIRECTIVES_INPUTS_INPUTS_H
#define VKML_RUNTIME_DIRECTIVES_INPUTS_INPUTS_H

#include "compiler/compiler.h"
#include "runtime/plan/commands.h"

/* ---- The textures that an input line can ask for, and what they hold. */

typedef enum {
    VKML_CONTENT_ONE,
    VKML_CONTENT_ZERO,
    VKML_CONTENT_CHESSBOARD,
    VKML_CONTENT_GRADIENT,
} vkml_texture_content;

typedef struct {
    vkml_image_kind kind;
    uint32_t size;         /* in every dimension */
    uint32_t array_length; /* an array only if above 1 */
    uint32_t levels;       /* 0 for all */
    uint32_t samples;
    vkml_texture_content content;
} vkml_texture_options;

/* All but `texels.buffer`. A format that is not stated is RGBA8Unorm, and a size that overflows is
 * UINT64_MAX. `options->size` is at least 1. */
vkml_image_desc vkml_texture_describe(const vkml_texture_options *options,
                                      vkml_texel_format format);

/* Writes `image->texels.size_bytes` bytes. */
void vkml_texture_fill(const vkml_image_desc *image, vkml_texture_content content, void *texels);

/* ---- A file's TEST_INPUT lines, as a tree of values that knows nothing of the shader. */

/* Of all the buffers and textures of a test, which the host must hold. */
#define VKML_MAX_INPUT_BYTES (UINT64_C(512) << 20)

typedef enum {
    VKML_INPUT_WORDS, /* a number, or `uniform` */
    VKML_INPUT_BUFFER,
    VKML_INPUT_TEXTURE,
    VKML_INPUT_SAMPLER,
    VKML_INPUT_ACCELERATION_STRUCTURE,
    VKML_INPUT_OBJECT, /* `new`, or `cbuffer` */
    VKML_INPUT_LIST,   /* in braces or brackets */
} vkml_input_kind;

/* A field's name, or else an index. */
typedef struct {
    const char *field;
    uint32_t index;
} vkml_path_step;

typedef struct vkml_input vkml_input;
typedef VKML_LIST(vkml_input *) vkml_input_list;

/* Two words of a buffer's data that stand for the address of an earlier buffer. */
typedef struct {
    const char *name;
    size_t word;
} vkml_address_word;

struct vkml_input {
    vkml_input_kind kind;
    vkml_loc at;
    bool out;

    /* Where it goes, from the place of the list that holds it. With no name, by position. */
    const char *name;
    VKML_LIST(vkml_path_step) path;

    /* Of words and buffers. */
    VKML_LIST(uint32_t) words;
    VKML_LIST(vkml_address_word) addresses;
    uint32_t stride_bytes, count;
    bool has_counter;
    uint32_t counter;

    vkml_texel_format format; /* of a buffer or texture */
    vkml_texture_options texture;
    vkml_sampler_desc sampler; /* of a sampler, or of a texture that has one */
    bool has_sampler;

    const char *type; /* of an object, if it names one */
    vkml_input *content;
    vkml_input_list items;
};

/* What follows "TEST_INPUT:" in an input line; NULL for any other line. */
const char *vkml_input_text(const char *line);

/* Reads the inputs of the request's text: the values for its parameters, and the specializations
 * and conformances, which it adds to the request. All of that belongs to the arena. */
bool vkml_inputs_parse(vkml_arena *arena, vkml_request *request, const vkml_events *events,
                       vkml_input_list *inputs, vkml_error *err);

/* ---- Applies a file's inputs to a kernel's parameters. Words go where they are put, unconverted,
 * and what gets nothing stays zero or null. */

/* A buffer marked `out`. */
typedef struct {
    const char *name;
    vkml_span span;
    vkml_dtype dtype;      /* of its values, where its parameter has one */
    const char *type_name; /* of that scalar */
} vkml_test_output;

typedef struct {
    vkml_plan_desc desc; /* its buffers and images; the rest is for the caller to add */
    vkml_arguments arguments;
    VKML_LIST(vkml_test_output) outputs;
    vkml_strings warnings;
    /* Types that interface-typed values need, and that the kernel does not describe. Unless there
     * are none, the rest is incomplete: ask the compiler for these too, and bind again. */
    VKML_LIST(vkml_conformance) missing_types;
} vkml_test_binding;

/* `request` is the one that made the kernel. The result belongs to the arena. */
bool vkml_test_bind(vkml_arena *arena, const vkml_request *request, const vkml_kernel *kernel,
                    const vkml_input_list *inputs, vkml_test_binding *binding, vkml_error *err);

#endif
