/* Any file's directives and inputs either bind to a kernel that has one parameter of each kind, or
 * are refused as the user's mistake, with their line. */
#include <stdlib.h>

#include "runtime/directives/inputs/inputs.h"
#include "runtime/directives/private.h"

#define SLOT(number) .slot = {.binding = (number), .live = true}
#define FIELDS(array) .fields = {.items = (array), .count = VKML_COUNT(array)}

static const vkml_type word = {VKML_TYPE_SCALAR, "uint", 4, .dtype = VKML_U32};
static const vkml_type pair = {VKML_TYPE_VECTOR, "uint2",    8,
                               .element = &word, .count = 2, .stride_bytes = 4};
static const vkml_type pointer = {VKML_TYPE_POINTER, "uint*", 8, .element = &word};
static const vkml_type shape = {VKML_TYPE_INTERFACE, "IShape", 32, .element = NULL};
static const vkml_type buffer = {VKML_TYPE_BUFFER, "RWStructuredBuffer<uint>", .element = &word,
                                 .stride_bytes = 4, SLOT(1)};
static const vkml_type shapes = {VKML_TYPE_BUFFER,  "AppendStructuredBuffer<IShape>",
                                 .element = &shape, .stride_bytes = 32,
                                 SLOT(2),           .counter = {.binding = 3, .live = true}};
static const vkml_type texture = {VKML_TYPE_TEXTURE, "Texture2D", SLOT(4)};
static const vkml_type textures = {VKML_TYPE_ARRAY, "Texture2D[2]", .element = &texture,
                                   .count = 2};
static const vkml_type sampler = {VKML_TYPE_SAMPLER, "SamplerState", SLOT(5)};

static vkml_field plain_fields[] = {{"p", &pointer, 0}, {"v", &pair, 8}};
static const vkml_type plain = {VKML_TYPE_STRUCT, "Plain", 16, FIELDS(plain_fields)};
static vkml_field mixed_fields[] = {{"d", &plain, 0}, {"i", &shape, 16}, {"t", &textures, 48}};
static const vkml_type mixed = {VKML_TYPE_STRUCT, "Mixed", 48, FIELDS(mixed_fields)};
static const vkml_type block = {VKML_TYPE_BLOCK, "ParameterBlock<Mixed>", .element = &mixed,
                                SLOT(6)};

static vkml_field global_fields[] = {
    {"b", &buffer, 0}, {"e", &shapes, 0}, {"s", &sampler, 0}, {"m", &block, 0}, {"n", &word, 0}};
static const vkml_type global_struct = {VKML_TYPE_STRUCT, "globals", 4, FIELDS(global_fields)};
static const vkml_type globals = {VKML_TYPE_BLOCK, "globals", .element = &global_struct, SLOT(0)};
static const vkml_type parameters = {VKML_TYPE_BLOCK, "parameters", .element = &plain,
                                     .slot = {.push_constants = true, .live = true}};

/* Filling the largest inputs that are allowed would take most of the fuzzer's time. */
static bool is_slow(const vkml_input *input)
{
    bool slow = input->content && is_slow(input->content);
    for (size_t i = 0; i < input->items.count; i++) {
        slow |= is_slow(input->items.items[i]);
    }
    uint64_t size_bytes = (uint64_t)input->count * input->stride_bytes;
    if (input->kind == VKML_INPUT_TEXTURE && input->texture.size) {
        size_bytes = vkml_texture_describe(&input->texture, input->format).texels.size_bytes;
    }
    return slow || (size_bytes > 1 << 16 && size_bytes <= VKML_MAX_INPUT_BYTES);
}

static bool bind(vkml_arena *arena, vkml_request *request, const vkml_input_list *inputs,
                 vkml_error *err)
{
    if (is_slow(&(vkml_input){.kind = VKML_INPUT_LIST, .items = *inputs})) {
        return true;
    }
    vkml_named_type type = {.name = "Plain", .type = &plain, .witness_id = 1};
    vkml_conformance conformance = {"Plain", "IShape", -1};
    vkml_kernel kernel = {
        .globals = &globals, .parameters = &parameters, .types = {.items = &type, .count = 1}};
    vkml_request compiled = *request;
    compiled.types.items = &conformance;
    compiled.types.count = 1;
    vkml_test_binding binding;
    return vkml_test_bind(arena, &compiled, &kernel, inputs, &binding, err);
}

static bool read_all(vkml_arena *arena, const char *text, vkml_error *err)
{
    const vkml_events events = {0};
    const vkml_test_file *file = vkml_test_file_parse(arena, text, "fuzz.slang", err);
    if (!file) {
        return false;
    }
    VKML_EACH(const vkml_directive, test, &file->tests) {
        vkml_test_settings settings;
        if (!vkml_test_settings_parse(arena, file, test, &events, &settings, err)) {
            return false;
        }
    }
    vkml_request request = {.path = file->path, .text = text};
    vkml_input_list inputs;
    return vkml_inputs_parse(arena, &request, &events, &inputs, err) &&
           bind(arena, &request, &inputs, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    if (text && !read_all(&arena, text, &err) &&
        ((err.status != VKML_ERR_INPUT && err.status != VKML_ERR_UNSUPPORTED) || !err.line)) {
        abort();
    }
    vkml_arena_release(&arena);
    return 0;
}
