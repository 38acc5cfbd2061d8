/* A file's TEST_INPUT lines, as a tree of values that knows nothing of the shader. */
#ifndef VKML_RUNTIME_DIRECTIVES_INPUTS_H
#define VKML_RUNTIME_DIRECTIVES_INPUTS_H

#include "compiler/compiler.h"
#include "runtime/directives/texture.h"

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

#endif
