/* The library inside a host's process: beside its threads, under its locale, and for a long time.
 * With an argument, it runs under that locale, which must have a decimal comma. */
#include <locale.h>
#include <malloc.h>
#include <pthread.h>

#include "tests/unit/scratch.h"

enum {
    COUNT = 4,
    PROGRAMS = 10000
};

/* Its fractions go through the readers of JSON, expressions and Slang, and the writer between. */
static const char kernel[] = "extern static const float STEP;\n"
                             "[numthreads(4, 1, 1)]\n"
                             "void main(uint i: SV_DispatchThreadID, uniform float a,\n"
                             "          RWStructuredBuffer<float> y)\n"
                             "{ y[i] += a * i + STEP + 0.0625; }\n";

static const char job_text[] =
    "{\"takes\": [\"y\"], \"params\": {\"a\": 1, \"step\": 1.2500000000000000000000001e-1},"
    " \"kernel\": \"k.slang\", \"specialize\": {\"STEP\": \"step * 2.5\"}, \"groups\": 1}";

#define ADDED (0.125 * 2.5 + 0.0625)

typedef struct {
    const char *device_name;
    const vkml_job *job;
    int programs;
    double a;
    float y[COUNT];
    size_t halfway_bytes, last_bytes; /* of the heap */
    bool succeeded;
    vkml_error err;
} session;

static size_t heap_bytes(void)
{
#ifdef __SANITIZE_ADDRESS__
    size_t __sanitizer_get_current_allocated_bytes(void); /* GCC lacks its header */
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

static bool run_program(session *s, vkml_device *device, vkml_buffer *y)
{
    vkml_program_desc desc = {.args = &(vkml_arg){"y", y},
                              .arg_count = 1,
                              .params = &(vkml_param){"a", .number = s->a},
                              .param_count = 1};
    vkml_program *program = vkml_program_create(device, s->job, &desc, &s->err);
    bool ran = program && vkml_program_submit(program, &s->err);
    vkml_program_destroy(program);
    return ran;
}

static void *run_session(void *context)
{
    session *s = context;
    vkml_device *device = vkml_device_open(&(vkml_device_desc){.name = s->device_name}, &s->err);
    vkml_buffer_desc desc = {.dtype = VKML_F32, .rank = 1, .shape = {COUNT}};
    vkml_buffer *y = device ? vkml_buffer_create(device, &desc, &s->err) : NULL;
    bool ok = y;
    for (int i = 0; ok && i < s->programs; i++) {
        ok = run_program(s, device, y);
        s->halfway_bytes = i == s->programs / 2 ? heap_bytes() : s->halfway_bytes;
    }
    s->last_bytes = heap_bytes();
    s->succeeded = ok && vkml_buffer_read(y, 0, s->y, sizeof s->y, &s->err);
    vkml_buffer_destroy(y);
    vkml_device_close(device);
    return NULL;
}

static void check_session(const session *s)
{
    CHECK_STR(s->succeeded ? "" : s->err.message, "");
    for (int i = 0; i < COUNT; i++) {
        CHECK_NEAR(s->y[i], s->programs * (s->a * i + ADDED), 0);
    }
}

static void test_threads(const vkml_job *job)
{
    static session sessions[] = {{NULL, .a = 0.5}, {NULL, .a = 1.5}, {"sim:amd", .a = 2.5}};
    pthread_t threads[VKML_COUNT(sessions)];
    for (size_t i = 0; i < VKML_COUNT(sessions); i++) {
        sessions[i].job = job;
        sessions[i].programs = 20;
        REQUIRE(pthread_create(&threads[i], NULL, run_session, &sessions[i]) == 0);
    }
    for (size_t i = 0; i < VKML_COUNT(sessions); i++) {
        pthread_join(threads[i], NULL);
        check_session(&sessions[i]);
    }
}

/* What a device holds until it closes is no leak to a sanitizer, so the heap is measured too;
 * but only on the simulator, since lavapipe itself keeps a kilobyte for each pipeline. */
static void test_many_programs(const vkml_job *job, const char *device_name, int programs)
{
    static session s;
    s = (session){device_name, job, programs, .a = 0.25};
    run_session(&s);
    check_session(&s);
    CHECK(!device_name || s.last_bytes <= s.halfway_bytes + 16384);
}

static void test_locale(const vkml_job *job)
{
    REQUIRE(*localeconv()->decimal_point == ',');
    test_threads(job);
    test_many_programs(job, NULL, 1);

    static session s = {.programs = 1, .a = 0.1};
    vkml_job *wrong = vkml_job_parse("{\"takes\": [\"y\"], \"params\": {\"a\": 1}, "
                                     "\"steps\": [{\"repeat\": \"a * 2\", \"steps\": []}]}",
                                     "wrong.json", &s.err);
    REQUIRE(wrong);
    s.job = wrong;
    run_session(&s);
    CHECK_CONTAINS(s.err.message, "0.2");
    vkml_job_destroy(wrong);
    CHECK_STR(localeconv()->decimal_point, ",");
}

int main(int count, char **arguments)
{
    scratch_enter();
    scratch_write("k.slang", kernel);
    if (count > 1) {
        REQUIRE(setlocale(LC_NUMERIC, arguments[1]));
    }
    vkml_error err;
    vkml_job *job = vkml_job_parse(job_text, "job.json", &err);
    REQUIRE(job);
    if (count > 1) {
        test_locale(job);
    } else {
        test_threads(job);
        test_many_programs(job, "sim:minimal", PROGRAMS);
        test_many_programs(job, NULL, PROGRAMS / 50);
    }
    vkml_job_destroy(job);
    scratch_leave();
    return check_status();
}
