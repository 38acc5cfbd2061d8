/* All that reads SPIR-V: the index, specialization, the scans, and the reconciling of a layout. */
#include "compiler/spirv/draft.h"

/* Against a draft of what the seed has:
 *
 *     struct Node { float2x2 m; Node* next; float2 pairs[2]; };
 *     void main(uniform Node node, RWStructuredBuffer<float> out) */
static void finish(vkml_arena *arena, vkml_kernel kernel, vkml_error *err)
{
    vkml_type scalar = {.kind = VKML_TYPE_SCALAR, .name = "", .size_bytes = 4, .dtype = VKML_F32};
    vkml_type vector = {
        .kind = VKML_TYPE_VECTOR, .name = "", .size_bytes = 8, .element = &scalar, .count = 2};
    vkml_type matrix = {
        .kind = VKML_TYPE_MATRIX, .name = "", .size_bytes = 16, .element = &vector, .count = 2};
    vkml_type array = {
        .kind = VKML_TYPE_ARRAY, .name = "", .size_bytes = 16, .element = &vector, .count = 2};
    vkml_type node = {.kind = VKML_TYPE_STRUCT, .name = "", .size_bytes = 40};
    vkml_type pointer = {.kind = VKML_TYPE_POINTER, .name = "", .size_bytes = 8, .element = &node};
    vkml_field fields[] = {{"m", &matrix, 0}, {"next", &pointer, 16}, {"pairs", &array, 24}};
    node.fields.items = fields;
    node.fields.count = VKML_COUNT(fields);
    vkml_field parameter = {"node", &node, 0};
    vkml_type scope = {
        .kind = VKML_TYPE_STRUCT, .name = "", .size_bytes = 40, .fields = {&parameter, 1, 0}};
    vkml_type block = {.kind = VKML_TYPE_BLOCK, .element = &scope, .slot.push_constants = true};
    vkml_type buffer = {.kind = VKML_TYPE_BUFFER, .name = "", .element = &scalar};
    vkml_resource resources[] = {{"entryPointParams", &block, &block.slot},
                                 {"entryPointParams.out", &buffer, &buffer.slot}};
    kernel.constants.items = &(vkml_constant){.name = "N", .type = &scalar};
    kernel.constants.count = 1;
    vkml_draft draft = {.kernel = kernel, .resources = {resources, VKML_COUNT(resources), 0}};
    (void)vkml_draft_finish(arena, &draft, &(vkml_settings){&(vkml_setting){"N", "3"}, 1, 0}, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_spirv_module module;
    size_t count = size_bytes / sizeof(uint32_t);
    const uint32_t *words = vkml_arena_copy(&arena, data, count * sizeof *words, &err);
    vkml_kernel kernel = {.entry = "main", .spirv_entry = "", .spirv = words, .spirv_words = count};
    if (words && vkml_spirv_index(&arena, words, count, &module, &err) &&
        vkml_spirv_trace_pointers(&arena, &module, &kernel, &err)) {
        finish(&arena, kernel, &err);
    }
    vkml_arena_release(&arena);
    return 0;
}
