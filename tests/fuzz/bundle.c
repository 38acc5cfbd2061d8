/* A bundle, past its checksum: any bytes are refused, or are bound and run on the simulator. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/job/program.h"

enum {
    SIZE_OFFSET = 16,
    HEADER_BYTES = 32
};

static void seal(unsigned char *bytes, size_t size_bytes)
{
    if (size_bytes >= HEADER_BYTES) {
        uint64_t words[] = {size_bytes,
                            XXH3_64bits(bytes + HEADER_BYTES, size_bytes - HEADER_BYTES)};
        memcpy(bytes + SIZE_OFFSET, words, sizeof words);
    }
}

static void run(const vkml_job *job, vkml_error *err)
{
    vkml_device *device = vkml_device_create(&(vkml_device_desc){.name = "sim:minimal"}, NULL, err);
    vkml_program *program =
        device ? vkml_program_bind(device, job, &(vkml_program_options){0}, err) : NULL;
    if (program) {
        vkml_program_run(program, err);
    }
    vkml_program_destroy(program);
    vkml_device_close(device);
}

/* A replay has no libFuzzer, and mutates nothing. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size_bytes, size_t max_bytes);

/* Most mutations that move bytes would end at the first entry's header, so most here move none. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t max_bytes, unsigned seed)
{
    if (seed % 8 == 0 || !size_bytes) {
        return LLVMFuzzerMutate(data, size_bytes, max_bytes);
    }
    uint8_t *byte = data + (seed >> 8) % size_bytes;
    *byte = seed % 8 < 6 ? (seed >> 3) % 16 : *byte ^ 1U << (seed >> 3) % 8;
    return size_bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_error err;
    unsigned char *bytes = malloc(size_bytes + 1);
    if (!bytes) {
        abort();
    }
    memcpy(bytes, data, size_bytes);
    seal(bytes, size_bytes);
    vkml_job *job = vkml_job_load_memory(bytes, size_bytes, "fuzz.vkml", &err);
    free(bytes);
    if (job) {
        run(job, &err);
    } else if (err.status != VKML_ERR_INPUT) {
        abort();
    }
    vkml_job_destroy(job);
    return 0;
}
