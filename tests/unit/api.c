/* What vkml.h promises of buffers and programs, against plain C. Each test runs with direct access
 * to memory, and again under the validation layer, which takes a GPU's path and watches the
 * barriers. */
#include <math.h>

#include "tests/unit/scratch.h"

enum {
    COUNT = 8
};

static const char kernel[] =
    "extern static const float SIGN;\n"
    "[numthreads(4, 1, 1)]\n"
    "void main(uint i: SV_DispatchThreadID, uniform uint n, uniform float a,\n"
    "          uniform float* x, RWStructuredBuffer<float> y)\n"
    "{ if (i < n) y[i] += SIGN * a * x[i]; }\n";

static const char job_text[] =
    "{\"takes\": {\"x\": {\"dtype\": \"f32\", \"shape\": [\"n\"]}, \"y\": {\"like\": \"x\"}},"
    " \"params\": {\"a\": 1}, \"asserts\": [{\"assert\": \"a < 100\", \"message\": \"a is ${a}\"}],"
    " \"kernel\": \"k.slang\", \"specialize\": {\"SIGN\": \"a < 0 ? -1 : 1\"}, \"threads\": \"n\"}";

static vkml_error err;
static vkml_device *device;
static vkml_job *job;

#define MUST(call) REQUIRE((call) || (fprintf(stderr, "%s\n", err.message), false))

/* It holds 0, step, 2 * step and so on. */
static vkml_buffer *make_ramp(uint64_t count, float step)
{
    float values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)i * step;
    }
    vkml_buffer_desc desc = {.dtype = VKML_F32, .rank = 1, .shape = {count}, .data = values};
    vkml_buffer *buffer = vkml_buffer_create(device, &desc, &err);
    MUST(buffer);
    return buffer;
}

static void check_ramp(vkml_buffer *buffer, double step)
{
    float values[COUNT];
    uint64_t size_bytes = vkml_buffer_size_bytes(buffer);
    MUST(vkml_buffer_read(buffer, 0, values, size_bytes, &err));
    for (size_t i = 0; i < size_bytes / sizeof *values; i++) {
        CHECK_NEAR(values[i], (double)i * step, 0);
    }
}

/* y += |a| * x */
static vkml_program *make_program(vkml_buffer *x, vkml_buffer *y, vkml_param a)
{
    vkml_arg args[] = {{"x", x}, {"y", y}};
    vkml_program_desc desc = {.args = args, .arg_count = 2, .params = &a, .param_count = 1};
    return vkml_program_create(device, job, &desc, &err);
}

static void test_buffers_pass_between_programs(void)
{
    vkml_buffer *x = make_ramp(COUNT, 1), *y = make_ramp(COUNT, 0), *z = make_ramp(COUNT, 0);
    vkml_program *first = make_program(x, y, (vkml_param){"a", .number = 2});
    vkml_program *second = make_program(y, z, (vkml_param){"a", .text = "3"});
    MUST(first && second);
    CHECK(vkml_program_writes(first, "y") && !vkml_program_writes(first, "x"));
    for (int i = 0; i < 3; i++) {
        MUST(vkml_program_submit(first, &err) && vkml_program_submit(second, &err));
    }
    MUST(vkml_buffer_write(y, 0, (float[COUNT]){0}, sizeof(float[COUNT]), &err) &&
         vkml_program_submit(first, &err));
    vkml_program_destroy(first);
    vkml_program_destroy(second);
    check_ramp(y, 2);
    check_ramp(z, 3 * (2 + 4 + 6));
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(y);
    vkml_buffer_destroy(z);
}

static void test_a_param_changes_later_submissions_only(bool varies)
{
    static const double values[] = {1, 2.5, -4, -1, 8};
    vkml_buffer *x = make_ramp(COUNT, 1), *y = make_ramp(COUNT, 0);
    vkml_program *program = make_program(x, y, (vkml_param){"a", .number = 7, .varies = varies});
    MUST(program);
    double sum = 0;
    for (size_t i = 0; i < VKML_COUNT(values); i++) {
        MUST(vkml_program_set_param(program, "a", values[i], &err) &&
             vkml_program_submit(program, &err));
        sum += fabs(values[i]);
    }
    MUST(vkml_program_set_param(program, "a", 100, &err));
    CHECK(!vkml_program_submit(program, &err));
    CHECK_CONTAINS(err.message, "a is 100");
    MUST(vkml_program_set_param(program, "a", 1, &err) && vkml_program_submit(program, &err));
    check_ramp(y, sum + 1);
    vkml_program_destroy(program);
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(y);
}

static void submit_with(vkml_program *program, vkml_buffer *x, vkml_buffer *y)
{
    MUST(vkml_program_set_buffer(program, "x", x, &err) &&
         vkml_program_set_buffer(program, "y", y, &err) && vkml_program_submit(program, &err));
}

static void test_buffers_change_between_submissions(void)
{
    vkml_buffer *x = make_ramp(COUNT, 1), *y = make_ramp(COUNT, 10), *brief = make_ramp(3, 5);
    vkml_program *program = make_program(x, y, (vkml_param){"a", .number = 1});
    MUST(program);
    submit_with(program, x, y);
    submit_with(program, y, x);
    submit_with(program, y, y);
    submit_with(program, brief, brief);
    MUST(vkml_program_set_buffer(program, "x", x, &err));
    CHECK(!vkml_program_submit(program, &err));
    CHECK_CONTAINS(err.message, "y must have 8 elements");
    submit_with(program, x, y);
    check_ramp(x, 12);
    check_ramp(y, 34);
    check_ramp(brief, 10);
    vkml_program_destroy(program);
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(y);
    vkml_buffer_destroy(brief);
}

static void check_refusal(bool succeeded, const char *words)
{
    if (CHECK(!succeeded)) {
        CHECK_INT(err.status, VKML_ERR_INPUT);
        CHECK_CONTAINS(err.message, words);
    }
}

static void test_mistakes_are_refused(void)
{
    vkml_buffer *x = make_ramp(COUNT, 1);
    vkml_buffer_desc desc = {.dtype = VKML_I32, .rank = 1, .shape = {COUNT}};
    vkml_buffer *integers = vkml_buffer_create(device, &desc, &err);
    vkml_param a = {"a", .number = 1};
    float value = 0;
    MUST(integers);
    check_refusal(make_program(integers, x, a), "x must be f32, not i32");
    check_refusal(make_program(x, NULL, a), "y must not be null");
    check_refusal(make_program(x, x, (vkml_param){.name = "b"}), "no param 'b'");
    check_refusal(vkml_program_create(device, job, &(vkml_program_desc){0}, &err), "'x'");
    check_refusal(vkml_buffer_read(x, sizeof value * COUNT - 3, &value, sizeof value, &err), "32");
    check_refusal(vkml_buffer_write(x, UINT64_MAX, &value, sizeof value, &err), "32");
    desc.rank = VKML_MAX_RANK + 1;
    check_refusal(vkml_buffer_create(device, &desc, &err), "8");
    check_refusal(vkml_job_parse("{\n \"kernal\": 1}", "a.json", &err), "did you mean 'kernel'");
    char text[VKML_ERROR_TEXT_BYTES];
    CHECK_CONTAINS(vkml_error_format(&err, text), "a.json:2:2: kernal: ");
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(integers);
}

static void test_descriptors_of_other_releases(void)
{
    struct {
        vkml_buffer_desc known;
        uint64_t added;
    } later = {.known.dtype = VKML_F32};
    vkml_buffer *buffer = vkml_buffer_create_sized(device, &later.known, sizeof later, &err);
    MUST(buffer);
    vkml_buffer_destroy(buffer);
    later.added = 1;
    CHECK(!vkml_buffer_create_sized(device, &later.known, sizeof later, &err));

    later.known.data = &err; /* past the end of an earlier release's */
    buffer = vkml_buffer_create_sized(device, &later.known, offsetof(vkml_buffer_desc, data), &err);
    MUST(buffer);
    check_ramp(buffer, 0);
    vkml_buffer_destroy(buffer);
}

static void refuse_warnings(void *unused, vkml_log_kind kind, const char *text)
{
    (void)unused;
    CHECK_STR(kind == VKML_LOG_WARNING ? text : "", "");
}

static void test_all(const char *validate)
{
    setenv("VKML_VALIDATE", validate, true);
    device = vkml_device_open(&(vkml_device_desc){.log = refuse_warnings}, &err);
    MUST(device);
    test_buffers_pass_between_programs();
    test_a_param_changes_later_submissions_only(true);
    test_a_param_changes_later_submissions_only(false);
    test_buffers_change_between_submissions();
    test_mistakes_are_refused();
    test_descriptors_of_other_releases();
    vkml_device_close(device);
}

int main(void)
{
    scratch_enter();
    scratch_write("k.slang", kernel);
    job = vkml_job_parse(job_text, "job.json", &err);
    MUST(job);
    test_all("0");
    test_all("1");
    vkml_job_destroy(job);
    scratch_leave();
    return check_status();
}
