/* Structs from reflection against a module made by hand: Slang seldom lets the two differ. */
#include "compiler/spirv/draft.h"

#include "tests/unit/check.h"

#define OP(name, ...)                                                                              \
    (1 + sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)) << SpvWordCountShift | SpvOp##name, \
        __VA_ARGS__

enum {
    FLOAT = 1,
    STRUCT,
    BOUND
};

/* struct { float a, b, c; }, 16 bytes apart. */
/* clang-format off */
static const uint32_t words[] = {
    SpvMagicNumber, 0x10500, 0, BOUND, 0,
    OP(MemberName, STRUCT, 0, 'a'),
    OP(MemberName, STRUCT, 1, 'b'),
    OP(MemberName, STRUCT, 2, 'c'),
    OP(MemberDecorate, STRUCT, 0, SpvDecorationOffset, 0),
    OP(MemberDecorate, STRUCT, 1, SpvDecorationOffset, 16),
    OP(MemberDecorate, STRUCT, 2, SpvDecorationOffset, 32),
    OP(TypeFloat, FLOAT, 32),
    OP(TypeStruct, STRUCT, FLOAT, FLOAT, FLOAT),
};
/* clang-format on */

static vkml_error err;

/* Reflection has a dense float for each letter, and for '?' an array of unknown length. Gives the
 * offset of the last field, or -1 if the struct is refused. */
static int64_t settle(const char *letters)
{
    vkml_type scalar = {
        .kind = VKML_TYPE_SCALAR, .name = "float", .size_bytes = 4, .dtype = VKML_F32};
    vkml_type array = {.kind = VKML_TYPE_ARRAY, .name = "float[N]", .element = &scalar};
    vkml_type record = {.kind = VKML_TYPE_STRUCT, .name = "Record"};
    vkml_type block = {.kind = VKML_TYPE_BLOCK, .element = &record};
    vkml_arena arena = {0};
    for (const char *letter = letters; *letter; letter++) {
        vkml_field field = {vkml_arena_copy(&arena, letter, 1, &err),
                            *letter == '?' ? &array : &scalar, record.size_bytes};
        REQUIRE(field.name && VKML_APPEND(&arena, &record.fields, field, &err));
        record.size_bytes += field.type->size_bytes;
    }
    vkml_spirv_module module;
    REQUIRE(record.fields.count &&
            vkml_spirv_index(&arena, words, VKML_COUNT(words), &module, &err));
    vkml_offsets offsets = {.arena = &arena, .module = &module, .parameter = "p", .err = &err};
    bool agree = vkml_offsets_of_block(&offsets, &block, vkml_spirv_get(&module, STRUCT));
    int64_t offset_bytes = (int64_t)record.fields.items[record.fields.count - 1].offset_bytes;
    vkml_arena_release(&arena);
    return agree ? offset_bytes : -1;
}

int main(void)
{
    CHECK_INT(settle("abc"), 32);
    CHECK_INT(settle("xyz"), 32);
    CHECK_INT(settle("a?bc"), 32);
    CHECK_INT(settle("ac"), -1);
    CHECK_INT(settle("xy"), -1);
    CHECK_INT(settle("abcd"), -1);
    CHECK_CONTAINS(err.message, "disagree on what 'Record' is in 'p'");
    return check_status();
}
