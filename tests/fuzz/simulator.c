/* The simulator's decoder on any words, and the interpreter on all that it accepts, checked and
 * not. */
#include <stdlib.h>
#include <string.h>

#include "runtime/simulator/image.h"

enum {
    BINDINGS = 6,
    BUFFER_BYTES = 2048,
    ADDRESS = 1 << 20,
    GENERATOR_WORD = 2, /* of the header, which picks the target here */
};

static void run(vkml_arena *arena, const vkml_sim_program *program, vkml_sim_checker *checker)
{
    vkml_error err;
    /* On the heap by themselves, so that a sanitizer sees where they end. */
    vkml_sim_buffer buffer = {"all", malloc(BUFFER_BYTES), BUFFER_BYTES, ADDRESS,
                              calloc(BUFFER_BYTES, 1)};
    vkml_sim_binding *bindings = VKML_NEW(arena, vkml_sim_binding, 2 * BINDINGS, &err);
    if (buffer.bytes && buffer.undefined && bindings) {
        for (size_t i = 0; i < BUFFER_BYTES; i++) {
            buffer.bytes[i] = i % 4 ? 0 : (uint8_t)(i / 4 % 7);
        }
        memset(buffer.undefined + BUFFER_BYTES / 2, VKML_SIM_UNWRITTEN, BUFFER_BYTES / 2);
        const vkml_sim_image image = {{.kind = VKML_IMAGE_2D,
                                       .format = {.dtype = VKML_F32, .channels = 4},
                                       .extent = {8, 8, 1},
                                       .layers = 1,
                                       .levels = 2,
                                       .samples = 1}};
        vkml_sim_slice slices[] = {{"x", &buffer, 0, BUFFER_BYTES}, {"y", &buffer, 512, 1000}};
        for (uint32_t i = 0; i < BINDINGS; i++) {
            bindings[i] = (vkml_sim_binding){
                .binding = i, .kind = VKML_DESCRIPTOR_STORAGE_BUFFER, .slice = slices[i % 2]};
            bindings[BINDINGS + i] = (vkml_sim_binding){.binding = i,
                                                        .kind = VKML_DESCRIPTOR_STORAGE_IMAGE,
                                                        .slice = slices[0],
                                                        .image = &image};
        }
        const uint64_t push[] = {ADDRESS, ADDRESS + 512, 3};
        (void)vkml_sim_run(&(vkml_sim_dispatch){.program = program,
                                                .groups = {2, 1, 1},
                                                .push_constants = push,
                                                .push_bytes = sizeof push,
                                                .bindings = bindings,
                                                .binding_count = 2 * BINDINGS,
                                                .buffers = &(const vkml_sim_buffer *){&buffer},
                                                .buffer_count = 1,
                                                .slices = slices,
                                                .slice_count = VKML_COUNT(slices),
                                                .checker = checker,
                                                .max_passes = 100},
                           &err);
    }
    free(buffer.bytes);
    free(buffer.undefined);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_kernel kernel = {.spirv = vkml_arena_copy(&arena, data, size_bytes, &err),
                          .spirv_words = size_bytes / sizeof(uint32_t)};
    if (kernel.spirv && kernel.spirv_words > GENERATOR_WORD) {
        uint32_t choice = kernel.spirv[GENERATOR_WORD];
        vkml_sim_target target = {4u << (choice + 3) % 8, choice >> 3 & 1, choice >> 4 & 1};
        memcpy(kernel.group_size, (uint32_t[]){32 - (choice >> 4 & 15), 2, 1},
               sizeof kernel.group_size);
        const vkml_sim_program *program = vkml_sim_decode(&arena, &kernel, target, &err);
        if (program) {
            run(&arena, program, NULL);
            run(&arena, program, vkml_sim_checker_create(&arena, &err));
        }
    }
    vkml_arena_release(&arena);
    return 0;
}
