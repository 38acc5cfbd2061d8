/* The parts of the COMPARE_COMPUTE format that need no compiler or device. */
#include "runtime/directives/inputs/inputs.h"
#include "runtime/directives/private.h"
#include "tests/unit/check.h"

#define VK "//TEST:COMPARE_COMPUTE:-vk\n"
#define CHECKED "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk\n"

static vkml_arena arena;
static vkml_error err;
static const vkml_events no_events;

static const char *join(const vkml_strings *strings)
{
    vkml_text text = {.arena = &arena};
    for (size_t i = 0; i < strings->count; i++) {
        vkml_text_printf(&text, "%s%s", i ? "|" : "", strings->items[i]);
    }
    return vkml_text_finish(&text, &err);
}

/* The names of a file's tests, with "!" after a disabled one; or the error. */
static const char *tests_of(const char *source)
{
    const vkml_test_file *file = vkml_test_file_parse(&arena, source, "a.slang", &err);
    if (!file) {
        return err.message;
    }
    vkml_text text = {.arena = &arena};
    VKML_EACH(const vkml_directive, test, &file->tests) {
        vkml_text_printf(&text, "[%s%s]", test->name, test->disabled ? "!" : "");
    }
    return vkml_text_finish(&text, &err);
}

static void test_choice_of_tests(void)
{
    CHECK_STR(tests_of("void f() {}\n"), "");
    CHECK_STR(tests_of("  /// TEST(compute, vulkan):COMPARE_COMPUTE_EX():-vulkan\r\n"), "[0]");
    CHECK_STR(tests_of("//TEST:SIMPLE:-target spirv\n//DISABLED_TEST:COMPARE_COMPUTE:-vk\n"
                       "//DIAGNOSTIC_TEST:SIMPLE:\n//DISABLE_TEST:COMPARE_COMPUTE:-vk\n" VK),
              "[2!][3]");
    CHECK_STR(tests_of("//TEST:COMPARE_COMPUTE:-cpu\n//TEST:COMPARE_COMPUTE:\n"
                       "//DISABLE_TEST:COMPARE_COMPUTE_EX:-hlsl\n//TEST:COMPARE_COMPUTE_EX:\n"),
              "[4 syn][5 syn!]");
    CHECK_STR(tests_of("//TEST:COMPARE_COMPUTE:\n//DISABLE_TEST:SIMPLE:-vk\n"), "");
    CHECK_STR(tests_of(VK "//TEST_IGNORE_FILE:\n"), "");
    CHECK_STR(tests_of("//TEST(comp):COMPARE_COMPUTE:-vk\n" VK "//TEST_CATEGORY(odd)\n" VK),
              "[0!][1][2!]");
    CHECK_CONTAINS(tests_of("\n//TEST:COMPARE_COMPUTE -vk\n"), "lacks a ':' after its command");
    CHECK_UINT(err.line, 2);
    CHECK_CONTAINS(tests_of("//TEST(compute:COMPARE_COMPUTE:-vk\n"), "lacks a ')'");
    CHECK_STR(tests_of("// TEST: odd sizes too\n"), "");
}

static const char *warnings_of(const char *source)
{
    const vkml_test_file *file = vkml_test_file_parse(&arena, source, "a.slang", &err);
    REQUIRE(file);
    return join(&file->warnings);
}

static void test_slips(void)
{
    CHECK_CONTAINS(warnings_of("//TEST (compute):COMPARE_COMPUTE:-vk"),
                   "a.slang:1: warning: this line is");
    CHECK_CONTAINS(warnings_of("//TSET:COMPARE_COMPUTE:-vk"), "a directive starts with");
    CHECK_CONTAINS(warnings_of("//test:compare_compute:-vk"), "a directive starts with");
    CHECK_CONTAINS(warnings_of("//TEST:COMPARE_COMPTUE:-vk"), "did you mean 'COMPARE_COMPUTE'?");
    CHECK_CONTAINS(warnings_of("//TEST:COMPARE_COMPUTE(filecheck-bufer=A):-vk"), "has no effect");
    CHECK_CONTAINS(warnings_of(VK "  //TEST_INPUT:ubuffer()"),
                   "a.slang:2: warning: this line is a comment");
    CHECK_CONTAINS(warnings_of(VK "x = 1; // CHECK: 1"), "the 'CHECK' lines check nothing");
    CHECK_CONTAINS(warnings_of(CHECKED "// BUF-NEXT: 1"), "the 'BUF' lines check nothing");
    CHECK_CONTAINS(warnings_of(CHECKED "// CHECK-NXT: 1"), "did you mean 'CHECK-NEXT:'?");
    CHECK_CONTAINS(warnings_of(CHECKED "// CHECK_NEXT: 1"), "did you mean 'CHECK-NEXT:'?");
    CHECK_CONTAINS(warnings_of(CHECKED "// CHECK : 1"), "did you mean 'CHECK:'?");
    CHECK_STR(warnings_of(CHECKED "//DISABLED_TEST:COMPARE_COMPUTE:\n//DISABLE_TEST_INPUT:x\n"
                                  "//TEST:SIMPLE(filecheck=HLSL):\n// HLSL-NOT: x\n// Note: prose\n"
                                  "// CHECK-COUNT-2: 1\n// CHECK-NOT: 2\n// TEST_INPUT: ubuffer"),
              "");
}

static bool settings_of(const char *source, vkml_test_settings *settings)
{
    const vkml_test_file *file = vkml_test_file_parse(&arena, source, "none/a.slang", &err);
    REQUIRE(file && file->tests.count == 1);
    return vkml_test_settings_parse(&arena, file, file->tests.items, &no_events, settings, &err);
}

static void test_arguments(void)
{
    vkml_test_settings settings;
    REQUIRE(settings_of("//TEST:COMPARE_COMPUTE:-xslang -DA=\"1 2\" -compute-dispatch 2,3,4 -mesh "
                        "-render-features half,int16 -emit-spirv-via-glsl -emit-spirv-directly "
                        "-Xslang -I$dirname -Xslang... -O0 -g0",
                        &settings));
    CHECK_STR(join(&settings.request.flags), "-Inone|-O0|-g0|-DA=\"1 2\"");
    CHECK_STR(join(&settings.features), "half|int16");
    CHECK(settings.compute && !settings.request.via_glsl && settings.groups[2] == 4);

    REQUIRE(settings_of("//TEST:COMPILE: lib.slang -o lib.slang-module\n"
                        "//TEST:COMPARE_COMPUTE_EX:-vk -Xslang... -r lib.slang-module -X. -g0",
                        &settings));
    CHECK_STR(join(&settings.request.flags), "-r|none/lib.slang");
    CHECK(!settings.compute);

    static const char *const wrong[][2] = {
        {"-output-using-typ", "did you mean '-output-using-type'?"},
        {"stray", "unknown option 'stray'"},
        {"-profile", "needs a value"},
        {"-compute-dispatch 1,1", "three counts"},
        {"-compute-dispatch 0,1,1", "three counts"},
        {"-compute-dispatch 1,1,99999999999999999999", "three counts"},
    };
    for (size_t i = 0; i < VKML_COUNT(wrong); i++) {
        CHECK(!settings_of(vkml_format(&arena, &err, "//TEST:COMPARE_COMPUTE:%s", wrong[i][0]),
                           &settings));
        CHECK_CONTAINS(err.message, wrong[i][1]);
    }
}

static vkml_status require(const char *name)
{
    static vkml_gpu_feature features[] = {
        {"i64", .present = true},       {"subgroup_ops", .present = true},
        {"f16", .present = true},       {"atomic_f16", .present = true},
        {"multiview", .present = true}, {"barycentrics", .present = false}};
    vkml_gpu_info device = {.software = true,
                            .features = {.items = features, .count = VKML_COUNT(features)}};
    vkml_strings names = {.items = &name, .count = 1};
    return vkml_require_features(&device, &names, VKML_NOWHERE, &err) ? VKML_OK : err.status;
}

static void test_features(void)
{
    CHECK_INT(require("sm_6_0"), VKML_OK);
    CHECK_INT(require("sm_6_2"), VKML_ERR_UNSUPPORTED);
    CHECK_INT(require("atomic-float"), VKML_OK);
    CHECK_INT(require("software-device"), VKML_OK);
    CHECK_INT(require("hardware-device"), VKML_ERR_UNSUPPORTED);
    CHECK_INT(require("cooperative-matrix-reductions"), VKML_ERR_UNSUPPORTED);
    CHECK_INT(require("haf"), VKML_ERR_INPUT);
    CHECK_CONTAINS(err.message, "did you mean 'half'?");
}

static vkml_request request;

/* The first value of these lines, of which the first lacks its "//TEST_INPUT:"; or NULL. */
static const vkml_input *input_of(const char *lines)
{
    request = (vkml_request){.path = "a.slang",
                             .text = vkml_format(&arena, &err, "//TEST_INPUT:%s", lines)};
    vkml_input_list inputs;
    bool read = vkml_inputs_parse(&arena, &request, &no_events, &inputs, &err);
    return read && inputs.count ? inputs.items[0] : NULL;
}

static void check_words(const char *line, const uint32_t *words, size_t count)
{
    const vkml_input *input = input_of(line);
    if (CHECK(input) && CHECK_UINT(input->words.count, count)) {
        for (size_t i = 0; i < count; i++) {
            CHECK_UINT(input->words.items[i], words[i]);
        }
    }
}

#define CHECK_WORDS(line, ...)                                                                     \
    check_words(line, (uint32_t[]){__VA_ARGS__}, VKML_COUNT(((uint32_t[]){__VA_ARGS__})))

static void test_numbers(void)
{
    CHECK_WORDS("uniform(data=[12 12u 010 0x1e -1 4294967298 /* 9 */ - 2]) // 9", 12, 12, 10, 30,
                0xFFFFFFFF, 2, 0xFFFFFFFE);
    CHECK_WORDS("uniform(data=[1.5 2. .5 1e3 -1.5f -0.0])", 0x3FC00000, 0x40000000, 0x3F000000,
                0x447A0000, 0xBFC00000, 0x80000000);
    /* 2049 lies halfway between two halves, and so does 2^-25. */
    CHECK_WORDS("uniform(data=[1.5h -2.h 2049.0h 65520.0h 2.98023223876953125e-8h -0.0h])", 0x3E00,
                0xC000, 0x6801, 0x7C00, 1, 0x8000);
    /* From the states of NumPy's RandomState(0x34234), tempered as this format has it. */
    CHECK_WORDS("ubuffer(random(uint, 2))", 0x030F449F, 0xE3096A99);
    CHECK_WORDS("ubuffer(random(int, 2, 5, 6), random(int, 3, -5, 5))", 0x0, 0x0, 0xFFFFFFFC);
    CHECK_WORDS("ubuffer(random(uint, 700), random(float, 1, 2, 4))", 0x40096EDC);
}

static void test_grammar(void)
{
    const vkml_input *input =
        input_of("ubuffer(data=[7 other], stride=8, counter=2,):name a.b[ 3 ],out");
    REQUIRE(input);
    CHECK(input->out && input->has_counter && input->stride_bytes == 8 && input->count == 1);
    CHECK_STR(input->name, "a.b[3]");
    CHECK(input->words.count == 3 && input->addresses.items[0].word == 1);

    input = input_of("ubuffer(data=[1]),out,name=x");
    CHECK(input && !input->out && !input->name);

    input = input_of(
        "set p = specialize(A) new N.Pair<A<3>, B> { b: [1, 2,], dynamic out ubuffer, {} };");
    REQUIRE(input && input->content->items.count == 3);
    CHECK_STR(input->type, "N.Pair<A<3>,B>");
    vkml_input **items = input->content->items.items;
    CHECK(!strcmp(items[0]->name, "b") && items[0]->items.count == 2 && items[1]->out);

    input = input_of(
        "begin_object(type=T):name=p\n//TEST_INPUT:begin_array\n//TEST_INPUT:Sampler\n"
        "//TEST_INPUT:end\n//TEST_INPUT:set n = 1\n//TEST_INPUT:end\n//TEST_INPUT:Sampler\n"
        "//TEST_INPUT:type_conformance A:I<float> = 5\n//TEST_INPUT:type_conformance B:I\n"
        "//TEST_INPUT:type Pair<A, 2> // why\n//TEST_INPUT:global_type __Dynamic\n"
        "//TEST_INPUT:render_targets 2");
    REQUIRE(input && input->content->items.count == 2 && request.conformances.count == 2);
    CHECK_UINT(input->content->items.items[0]->items.count, 1);
    CHECK(request.conformances.items[0].id == 5 && request.conformances.items[1].id == -1);
    CHECK_STR(join(&request.entry_arguments), "Pair<A,2>");
    CHECK_STR(join(&request.module_arguments), "__Dynamic");
}

static void test_wrong_inputs(void)
{
    static const struct {
        const char *line, *message;
        uint32_t column;
    } wrong[] = {
        {"ubufer()", "did you mean 'ubuffer'?", 14},
        {"ubuffer(strid=4)", "did you mean 'stride'?", 22},
        {"cbuffer(stride=4)", "cbuffer has no option 'stride'", 22},
        {"ubuffer(data=[1, 2])", "not commas", 29},
        {"ubuffer(data=[1f])", "not '1f'", 28},
        {"ubuffer(data=[1", "not the end of the line", 29},
        {"uniform(data=[inf])", "'inf' is no number", 28},
        {"ubuffer(count=4294967297)", "from 0 to 2147483647", 28},
        {"ubuffer(stride=-4)", "from 0 to 2147483647", 29},
        {"ubuffer(random(int, 2000000000))", "random values at most", 14},
        {"ubuffer(random(uint, 1, -1))", "a bound that the type can hold", 38},
        {"Texture2D(format=RGB9)", "a format such as", 31},
        {"set x = 1.0h", "only in data", 22},
        {"set x = {1 2}", "expected '}', not '2'", 25},
        {"end", "follows no begin", 14},
        {"set x = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "64 deep",
         86},
    };
    for (size_t i = 0; i < VKML_COUNT(wrong); i++) {
        CHECK(!input_of(wrong[i].line));
        CHECK_CONTAINS(err.message, wrong[i].message);
        CHECK_UINT(err.column, wrong[i].column);
    }
}

static vkml_image_desc image_of(const char *line)
{
    const vkml_input *input = input_of(line);
    REQUIRE(input);
    return vkml_texture_describe(&input->texture, input->format);
}

static void check_texels(const char *line, const void *expected, size_t size_bytes)
{
    vkml_image_desc image = image_of(line);
    unsigned char texels[64] = {0};
    if (CHECK_UINT(image.texels.size_bytes, size_bytes)) {
        vkml_texture_fill(&image, input_of(line)->texture.content, texels);
        CHECK(memcmp(texels, expected, size_bytes) == 0);
    }
}

static void test_textures(void)
{
    vkml_image_desc image = image_of("TextureCube(size=5, arrayLength=2, mipMaps=9)");
    CHECK(image.arrayed && image.layers == 12 && image.levels == 3);
    CHECK_UINT(image.texels.size_bytes, (25 + 4 + 1) * 12 * 4);
    CHECK(!image_of("Texture3D(arrayLength=2)").arrayed);
    CHECK_UINT(image_of("Texture2D(sampleCount=four)").levels, 1);
    CHECK_UINT(image_of("Texture3D(size=2147483647)").texels.size_bytes, UINT64_MAX);

    check_texels("Texture1D(size=3, content=ramp)",
                 (uint8_t[]){0, 0, 0, 255, 127, 0, 0, 255, 255, 0, 0, 255, 0, 0, 0, 255}, 16);
    check_texels("Texture2D(size=2, mipMaps=1, content=chessboard, format=R32Float)",
                 (float[]){1, 128.0f / 255, 128.0f / 255, 1}, 16);
    check_texels("Texture1D(size=2, content=chessboard, format=RGBA8Sint)",
                 (int8_t[]){1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, 12);
    check_texels("Texture1D(size=1, arrayLength=2, format=R64Uint)", (uint64_t[]){1, 1}, 16);
    check_texels("Texture1D(size=1, format=RG16Float)", (uint16_t[]){0x3C00, 0x3C00}, 4);
}

int main(void)
{
    test_choice_of_tests();
    test_slips();
    test_arguments();
    test_features();
    test_numbers();
    test_grammar();
    test_wrong_inputs();
    test_textures();
    vkml_arena_release(&arena);
    return check_status();
}
