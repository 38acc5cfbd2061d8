/* Runs a fuzz target once on each file named, so that replaying a corpus needs no libFuzzer. */
#include <stdint.h>
#include <sys/stat.h>

#include "tests/unit/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

static void replay(const char *path)
{
    FILE *file = fopen(path, "rb");
    REQUIRE(file != NULL);
    struct stat status;
    REQUIRE(fstat(fileno(file), &status) == 0);

    /* Of the exact size, so that the sanitizer sees a read past the end. */
    size_t size_bytes = (size_t)status.st_size;
    uint8_t *data = malloc(size_bytes);
    REQUIRE(data != NULL && fread(data, 1, size_bytes, file) == size_bytes);
    fclose(file);

    LLVMFuzzerTestOneInput(data, size_bytes);
    free(data);
}

int main(int argc, char **argv)
{
    if (LLVMFuzzerInitialize != NULL) {
        LLVMFuzzerInitialize(&argc, &argv);
    }
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        replay(argv[i]);
    }
    return check_status();
}
