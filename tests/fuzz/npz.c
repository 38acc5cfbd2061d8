#include "tests/fuzz/tensor_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    fuzz_format(&vkml_npz_format, (vkml_bytes){data, size_bytes}, "x");
    return 0;
}
