/* What only a long-lived compiler shows. tests/cli/test_cache.py has the rest of the cache. */
#include "compiler/compiler.h"

#include <malloc.h>
#include <pthread.h>

#include "compiler/codec.h"
#include "tests/unit/scratch.h"

static const char kernel_source[] = "import first;\n"
                                    "import second;\n"
                                    "struct Node { Node* next; float2x3 m; };\n"
                                    "[numthreads(X, Y, 1)]\n"
                                    "void main(uniform Node* node) { node.next.m = node.m; }\n";

typedef struct {
    pthread_t thread;
    unsigned hits, misses, reads;
    uint64_t done, total;
    const char *trigger; /* first.slang is edited when this file is about to be read */
} observer;

static void set_size(const char *path, const char *name, int value)
{
    char text[64];
    snprintf(text, sizeof text, "static const int %s = %d;\n", name, value);
    scratch_write(path, text);
}

static void observe(void *context, const vkml_event *event)
{
    observer *o = context;
    CHECK(pthread_equal(o->thread, pthread_self()));
    if (event->kind == VKML_EVENT_PROGRESS) {
        o->done = event->done;
        o->total = event->total;
    }
    o->reads += event->kind == VKML_EVENT_FILE_READ && strcmp(event->text, "many.slang") == 0;
    o->misses += event->kind == VKML_EVENT_DETAIL && vkml_starts_with(event->text, "cache miss");
    o->hits += event->kind == VKML_EVENT_DETAIL && vkml_starts_with(event->text, "cache hit");
    if (event->kind == VKML_EVENT_FILE_READ && o->trigger && strcmp(event->text, o->trigger) == 0) {
        o->trigger = NULL;
        set_size("first.slang", "X", 9);
    }
}

static uint32_t compile_for_x(vkml_compiler *compiler)
{
    vkml_arena arena = {0};
    vkml_error err;
    const vkml_kernel *kernel =
        vkml_compile(compiler, &(vkml_request){.path = "k.slang"}, &arena, &err);
    uint32_t x = kernel ? kernel->group_size[0] : 0;
    vkml_arena_release(&arena);
    return x;
}

static void test_edits_are_seen(vkml_compiler *compiler, observer *o)
{
    CHECK_UINT(compile_for_x(compiler), 0); /* its imports are missing */
    set_size("first.slang", "X", 2);
    set_size("second.slang", "Y", 1);
    CHECK_UINT(compile_for_x(compiler), 2);
    CHECK_UINT(compile_for_x(compiler), 2);
    CHECK_UINT(o->hits, 1);
    set_size("first.slang", "X", 3);
    CHECK_UINT(compile_for_x(compiler), 3);
    CHECK_UINT(o->hits, 1);
    CHECK(vkml_compiler_busy_ns(compiler) > 0);
}

static void test_an_edit_during_compilation(vkml_compiler *compiler, observer *o)
{
    set_size("first.slang", "X", 4);
    o->trigger = "second.slang";
    CHECK_UINT(compile_for_x(compiler), 4);
    CHECK(o->trigger == NULL);
    CHECK_UINT(compile_for_x(compiler), 9);
}

static void test_memory_stays_flat(vkml_compiler *compiler)
{
    enum {
        ROUNDS = 20
    };
    size_t before_bytes = mallinfo2().uordblks;
    for (int i = 10; i < 10 + ROUNDS; i++) {
        set_size("first.slang", "X", i);
        CHECK_UINT(compile_for_x(compiler), i);
    }
    /* A session that is not released costs megabytes. */
    CHECK(mallinfo2().uordblks < before_bytes + (size_t)ROUNDS * 32 * 1024);
}

static void test_results_survive_their_bytes(vkml_compiler *compiler)
{
    vkml_arena arena = {0};
    vkml_error err;
    const vkml_kernel *kernel =
        vkml_compile(compiler, &(vkml_request){.path = "k.slang"}, &arena, &err);
    REQUIRE(kernel);
    vkml_result result = {.draft = &(vkml_draft){.kernel = *kernel}};
    const vkml_type *pointer = kernel->parameters->element->fields.items[0].type;
    CHECK(pointer->element->fields.items[0].type == pointer);

    vkml_text bytes = {.arena = &arena};
    vkml_result_encode(&result, &bytes);
    REQUIRE(vkml_text_finish(&bytes, &err));
    for (size_t size_bytes = 0; size_bytes <= bytes.length + 1; size_bytes++) {
        vkml_arena scratch = {0};
        vkml_result decoded;
        CHECK_INT(
            vkml_result_decode(&scratch, (vkml_bytes){bytes.data, size_bytes}, &decoded, &err),
            size_bytes == bytes.length);
        vkml_arena_release(&scratch);
    }
    vkml_arena_release(&arena);
}

static void test_many_at_once(vkml_compiler *compiler, observer *o)
{
    enum {
        KINDS = 3,
        COUNT = 10 * KINDS
    };
    scratch_write("many.slang", "[SpecializationConstant] const int Y = 1;\n"
                                "extern static const int X;\n"
                                "[numthreads(X, Y, 1)] void main() {}\n");
    vkml_arena arena = {0};
    vkml_error err;
    vkml_setting settings[COUNT][2];
    vkml_request requests[COUNT];
    for (int i = 0; i < COUNT; i++) {
        settings[i][0] = (vkml_setting){"X", vkml_format(&arena, &err, "%d", 1 + i % KINDS)};
        settings[i][1] = (vkml_setting){"Y", vkml_format(&arena, &err, "%d", 1 + i / KINDS)};
        requests[i] = (vkml_request){.path = "many.slang", .specialize = {settings[i], 2, 0}};
    }
    vkml_compiler_favor_speed(compiler, KINDS);
    for (int is_warm = 0; is_warm <= 1; is_warm++) {
        const vkml_kernel *kernels[COUNT];
        size_t failed = 0;
        *o = (observer){.thread = o->thread};
        REQUIRE(vkml_compile_many(compiler, requests, COUNT, &arena, kernels, &failed, &err));
        for (int i = 0; i < COUNT; i++) {
            CHECK_UINT(kernels[i]->group_size[0], 1 + i % KINDS);
            CHECK_UINT(kernels[i]->group_size[1], 1 + i / KINDS);
        }
        CHECK_UINT(o->misses, is_warm ? 0 : KINDS);
        CHECK_UINT(o->done, is_warm ? 0 : COUNT);
        CHECK(!is_warm || o->reads == 1);
    }
    vkml_arena_release(&arena);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* One of the kernels needs Slang's GLSL module, and so replaces the Slang that others are using. */
static void test_threads_share_one_slang(void)
{
    enum {
        COUNT = 9
    };
    static const vkml_events unheard;
    vkml_arena arena = {0};
    vkml_error err;
    vkml_request requests[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const char *text = vkml_format(&arena, &err,
                                       "%s[numthreads(%d, 1, 1)] void main(uniform float *y)\n"
                                       "{ *y = WaveActiveSum(sin(*y + %d)); }",
                                       i == 3 ? "import glsl;\n" : "", 1 + i, i);
        requests[i] = (vkml_request){.path = "shared.slang", .text = text};
    }
    size_t before_bytes = heap_bytes(), failed = 0;
    vkml_compiler *compiler = vkml_compiler_create(false, &unheard, &err);
    const vkml_kernel *kernels[COUNT];
    REQUIRE(compiler &&
            vkml_compile_many(compiler, requests, COUNT, &arena, kernels, &failed, &err));
    size_t busy_bytes = heap_bytes();
    vkml_compiler_trim(compiler);
    CHECK(heap_bytes() <= before_bytes + (busy_bytes - before_bytes) / 4);
    for (int i = 0; i < COUNT; i++) {
        const vkml_kernel *alone = vkml_compile(compiler, &requests[i], &arena, &err);
        REQUIRE(alone && alone->spirv_words == kernels[i]->spirv_words);
        CHECK_BYTES(kernels[i]->spirv, alone->spirv, 4 * alone->spirv_words);
        CHECK_UINT(kernels[i]->group_size[0], 1 + i);
    }
    vkml_compiler_destroy(compiler);
    vkml_arena_release(&arena);
}

/* The later ones fail sooner: one without a compiler, and one before it is parsed. */
static void test_the_first_error_counts(vkml_compiler *compiler)
{
    const vkml_request requests[] = {
        {.path = "k.slang"},
        {.path = "late.slang",
         .text = "extern static const int N; [numthreads(N, 1, 1)] void f(){}"},
        {.path = "early.slang", .text = "}"},
        {.path = "missing.slang"},
    };
    vkml_arena arena = {0};
    vkml_error err;
    const vkml_kernel *kernels[VKML_COUNT(requests)];
    size_t failed = 0;
    CHECK(!vkml_compile_many(compiler, requests, VKML_COUNT(requests), &arena, kernels, &failed,
                             &err));
    CHECK_UINT(failed, 1);
    CHECK_STR(err.path, "late.slang");
    vkml_arena_release(&arena);
}

static void test_every_member_is_in_the_key(void)
{
    static const char *words[] = {"a", "b"};
    static const char *joined[] = {"ab", ""};
    static vkml_setting settings[] = {{"a", "1"}, {"a", "2"}, {"b", "1"}};
    static vkml_conformance conformances[] = {{"a", "b", 1}, {"a", "b", 2}, {"a", NULL, 1}};
    const vkml_request requests[] = {
        {0},
        {.path = "a"},
        {.text = "a"},
        {.text = ""},
        {.entry = "a"},
        {.profile = "a"},
        {.specialize = {settings, 1, 0}},
        {.specialize = {settings + 1, 1, 0}},
        {.specialize = {settings + 2, 1, 0}},
        {.defines = {settings, 1, 0}},
        {.include = {words, 2, 0}},
        {.include = {joined, 2, 0}},
        {.flags = {words, 2, 0}},
        {.capabilities = {words, 2, 0}},
        {.module_arguments = {words, 2, 0}},
        {.entry_arguments = {words, 2, 0}},
        {.conformances = {conformances, 1, 0}},
        {.conformances = {conformances + 1, 1, 0}},
        {.conformances = {conformances + 2, 1, 0}},
        {.types = {conformances, 1, 0}},
        {.scalar_layout = true},
        {.column_major = true},
        {.fast_math = true},
        {.line_info = true},
        {.as_slang_test = true},
        {.via_glsl = true},
        {.allow_glsl = true},
        {.skip_validation = true},
    };
    vkml_arena arena = {0};
    vkml_digest keys[VKML_COUNT(requests)];
    for (size_t i = 0; i < VKML_COUNT(requests); i++) {
        vkml_text bytes = {.arena = &arena};
        vkml_request_encode(&requests[i], &bytes);
        keys[i] = vkml_digest_of(bytes.data, bytes.length);
        for (size_t earlier = 0; earlier < i; earlier++) {
            CHECK(!vkml_digest_equal(keys[earlier], keys[i]));
        }
    }
    vkml_arena_release(&arena);
}

int main(void)
{
    scratch_enter();
    REQUIRE(setenv("VKML_CACHE_DIR", "cache", true) == 0);
    scratch_write("k.slang", kernel_source);
    observer o = {.thread = pthread_self()};
    vkml_events events = {observe, &o};
    vkml_error err;
    vkml_compiler *compiler = vkml_compiler_create(true, &events, &err);
    REQUIRE(compiler);

    test_edits_are_seen(compiler, &o);
    test_an_edit_during_compilation(compiler, &o);
    test_memory_stays_flat(compiler);
    test_results_survive_their_bytes(compiler);
    test_the_first_error_counts(compiler);
    test_many_at_once(compiler, &o);
    test_the_first_error_counts(compiler); /* now on threads that have a Slang each */
    test_threads_share_one_slang();
    test_every_member_is_in_the_key();

    vkml_compiler_destroy(compiler);
    scratch_leave();
    return check_status();
}
