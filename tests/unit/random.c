#include "base/tensor/random.h"

#include "base/file.h"
#include "tests/unit/check.h"

static vkml_error err;

static vkml_number scanned(const char *text)
{
    vkml_number number;
    REQUIRE(vkml_number_scan(text, &number) == strlen(text));
    return number;
}

static vkml_random stream(const char *distribution, const char *a, const char *b, uint64_t seed)
{
    return (vkml_random){strcmp(distribution, "normal") == 0 ? VKML_NORMAL : VKML_UNIFORM,
                         scanned(a), scanned(b), seed};
}

static void test_pinned_vectors(vkml_arena *arena)
{
    const char *at = vkml_file_read_text(arena, "tests/unit/random_vectors.txt", &err);
    REQUIRE(at);
    size_t count = 0;
    for (char f[7][32]; (at = strchr(at + 1, '\n')) && at[1]; count++) {
        REQUIRE(sscanf(at, "%31s %31s %31s %31s %31s %31s %31s", f[0], f[1], f[2], f[3], f[4], f[5],
                       f[6]) == 7);
        vkml_random random = stream(f[0], f[2], f[3], scanned(f[4]).magnitude);
        vkml_dtype dtype;
        uint64_t bits = 0;
        REQUIRE(vkml_dtype_parse(f[1], &dtype, &err));
        CHECK(vkml_random_fill(&random, dtype, scanned(f[5]).magnitude, 1, &bits, &err));
        CHECK_UINT(bits, scanned(f[6]).magnitude);
    }
    CHECK_UINT(count, 77);
}

/* Enough values for several threads. */
static void test_normal_in_bulk(vkml_arena *arena)
{
    enum {
        COUNT = 1200001
    };
    vkml_random random = stream("normal", "0", "1", 1);
    double *values = VKML_NEW(arena, double, COUNT, &err);
    REQUIRE(values && vkml_random_fill(&random, VKML_F64, 0, COUNT, values, &err));
    double sum = 0, squares = 0, beyond_three = 0;
    for (size_t i = 0; i < COUNT; i++) {
        sum += values[i];
        squares += values[i] * values[i];
        beyond_three += fabs(values[i]) > 3;
    }
    CHECK_NEAR(sum / COUNT, 0, 0.004);
    CHECK_NEAR(squares / COUNT, 1, 0.006);
    CHECK_NEAR(beyond_three / COUNT, erfc(3 / sqrt(2)), 0.0002);

    double last[3];
    CHECK(vkml_random_fill(&random, VKML_F64, COUNT - 3, 3, last, &err));
    CHECK_BYTES(last, values + COUNT - 3, sizeof last);
}

static void check_extremes(vkml_dtype dtype, const char *a, const char *b, double lowest,
                           double highest)
{
    enum {
        COUNT = 4000
    };
    static char values[COUNT * 8];
    vkml_random random = stream("uniform", a, b, 1);
    REQUIRE(vkml_random_fill(&random, dtype, 0, COUNT, values, &err));
    double min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < COUNT; i++) {
        double value = vkml_dtype_load(dtype, values + i * vkml_dtype_size(dtype)).real;
        min = fmin(min, value);
        max = fmax(max, value);
    }
    CHECK_NEAR(min, lowest, 0);
    CHECK_NEAR(max, highest, 0);
}

static void check_refused(vkml_random random, vkml_dtype dtype, const char *cause)
{
    uint64_t values[64];
    CHECK(!vkml_random_fill(&random, dtype, 0, VKML_COUNT(values), values, &err));
    CHECK_CONTAINS(err.message, cause);
}

int main(void)
{
    vkml_arena arena = {0};
    test_pinned_vectors(&arena);
    test_normal_in_bulk(&arena);
    vkml_arena_release(&arena);

    check_extremes(VKML_F16, "2040.2", "2048", 2041, 2047);
    check_extremes(VKML_BF16, "-258", "-250", -258, -251);
    check_extremes(VKML_F16, "-1e-7", "0", -0x1p-24, -0x1p-24);
    check_extremes(VKML_I8, "-128", "128", -128, 127);
    check_extremes(VKML_BOOL, "0", "2", 0, 1);

    check_refused(stream("uniform", "1", "1", 0), VKML_F32, "empty");
    check_refused(stream("uniform", "0", "257", 0), VKML_U8, "cannot hold");
    check_refused(stream("uniform", "-1", "5", 0), VKML_U32, "cannot hold");
    check_refused(stream("uniform", "0", "1.5", 0), VKML_I32, "must be integers");
    check_refused(stream("uniform", "0", "1e5", 0), VKML_F16, "cannot hold");
    check_refused(stream("uniform", "2048.5", "2049", 0), VKML_F16, "no number");
    check_refused(stream("normal", "0", "-1", 0), VKML_F32, "negative");
    check_refused(stream("normal", "0", "1e6", 0), VKML_F16, "outside");
    return check_status();
}
