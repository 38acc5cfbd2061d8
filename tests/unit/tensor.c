/* tests/cli/test_data_files.py holds the formats against NumPy, safetensors and Pillow. */
#include "base/tensor/format.h"

#include "tests/unit/scratch.h"

static vkml_arena arena;
static vkml_error err;

static void test_shapes(void)
{
    CHECK_UINT(vkml_shape_count(&(vkml_shape){0}), 1);
    CHECK_UINT(vkml_shape_count(&(vkml_shape){2, {UINT64_MAX, 2}}), UINT64_MAX);
    CHECK_UINT(vkml_shape_count(&(vkml_shape){3, {UINT64_MAX, 2, 0}}), 0);
    CHECK_STR(vkml_shape_format(&(vkml_shape){2, {3, 4}}).text, "[3, 4]");
    CHECK_STR(vkml_shape_format(&(vkml_shape){0}).text, "[]");
}

static void test_conversion(void)
{
    int64_t longs[] = {1, INT64_C(9007199254740993)};
    vkml_tensor tensor = {VKML_I64, {1, {2}}, longs};
    CHECK(vkml_tensor_convert(&arena, &tensor, VKML_U64, &err));
    CHECK_BYTES(tensor.data, longs, sizeof longs);

    /* Several threads each find a misfit, and the first is the one named. */
    float *values = VKML_NEW(&arena, float, 2000000, &err);
    REQUIRE(values);
    values[500007] = 1.5f;
    values[530000] = values[1999999] = 300;
    tensor = (vkml_tensor){VKML_F32, {2, {2000, 1000}}, values};
    CHECK(!vkml_tensor_convert(&arena, &tensor, VKML_U8, &err));
    CHECK_STR(err.message, "the value 1.5 at [500, 7] is not an integer, as it must be for u8");
    CHECK(vkml_tensor_convert(&arena, &tensor, VKML_F64, &err));
    CHECK_NEAR(((const double *)tensor.data)[1999999], 300, 0);
}

static bool load(const char *path, const char *name, vkml_dtype dtype, vkml_tensor *tensor)
{
    vkml_tensor_file *file = vkml_tensor_open(&arena, path, (vkml_file_mapper){0}, &err);
    return file && vkml_tensor_read(&arena, file, name, dtype, tensor, &err);
}

static void check_round_trip(const char *path, vkml_dtype dtype, vkml_shape shape)
{
    static const char bytes[] = "some twenty-four bytes..";
    vkml_named_tensor saved = {"x", {dtype, shape, bytes}};
    vkml_tensor loaded;
    REQUIRE(vkml_tensor_save(path, &saved, 1, &err));
    REQUIRE(load(path, NULL, dtype, &loaded));
    CHECK_STR(vkml_shape_format(&loaded.shape).text, vkml_shape_format(&shape).text);
    CHECK_BYTES(loaded.data, bytes, vkml_tensor_size_bytes(&saved.tensor));
}

static void check_refused(const char *path, const char *name, const char *cause)
{
    vkml_tensor tensor;
    CHECK(!load(path, name, VKML_F64, &tensor));
    CHECK_INT(err.status, VKML_ERR_INPUT);
    CHECK_STR(err.path, path);
    CHECK_CONTAINS(err.message, cause);
}

/* Every proper beginning of a file is refused. */
static void check_cut_short(const char *path, off_t size_bytes)
{
    while (size_bytes--) {
        REQUIRE(truncate(path, size_bytes) == 0);
        check_refused(path, NULL, " ");
    }
}

static void test_files(void)
{
    check_round_trip("a.NPY", VKML_BF16, (vkml_shape){2, {3, 4}});
    check_round_trip("b.npy", VKML_F64, (vkml_shape){0});
    check_round_trip("c.npy", VKML_I16, (vkml_shape){2, {0, 5}});
    check_round_trip("a.safetensors", VKML_F8E4M3, (vkml_shape){1, {7}});
    check_round_trip("a.png", VKML_U16, (vkml_shape){3, {2, 2, 3}});
    check_round_trip("a.bin", VKML_U32, (vkml_shape){1, {3}});

    check_refused("a.bin", NULL, "12 bytes are not a whole number of f64");
    check_refused("a.NPY", "x", "no named tensors");
    check_refused("a.safetensors", "X", "did you mean 'x'?");
    check_refused("a.csv", NULL, "must end in one of .npy");
    check_cut_short("b.npy", 136);
    check_cut_short("a.safetensors", 8 + 64 + 7);
    check_cut_short("a.png", 60);

    CHECK(!vkml_tensor_can_save("a.png", &(vkml_tensor){VKML_U8, {3, {2, 2, 5}}, NULL}, &err));
    CHECK_CONTAINS(err.message, "1 to 4 channels, not [2, 2, 5]");
}

static void test_merging(void)
{
    vkml_named_tensor both[] = {{"a\"", {VKML_U8, {1, {3}}, "abc"}},
                                {"b", {VKML_U8, {1, {1}}, "d"}}};
    vkml_named_tensor replacement = {"b", {VKML_U32, {1, {1}}, "wxyz"}};
    vkml_tensor tensor;
    REQUIRE(vkml_tensor_save("m.safetensors", both, 2, &err));
    REQUIRE(vkml_tensor_save("m.safetensors", &replacement, 1, &err));
    REQUIRE(load("m.safetensors", "a\"", VKML_DTYPE_NONE, &tensor));
    CHECK_BYTES(tensor.data, "abc", 3);
    REQUIRE(load("m.safetensors", "b", VKML_DTYPE_NONE, &tensor));
    CHECK_BYTES(tensor.data, "wxyz", 4);
    CHECK_UINT((uintptr_t)tensor.data % 4, 0);
    check_refused("m.safetensors", NULL, "holds 2 tensors");

    scratch_write("other.safetensors", "not what its name says");
    CHECK(!vkml_tensor_save("other.safetensors", &replacement, 1, &err));
    CHECK(!vkml_tensor_save("m.npy", both, 2, &err));
}

int main(void)
{
    scratch_enter();
    test_shapes();
    test_conversion();
    test_files();
    test_merging();
    scratch_leave();
    vkml_arena_release(&arena);
    return check_status();
}
