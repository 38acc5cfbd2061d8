/* The part of Slang's API that vkml uses, declared for C. slang.h is C++ only, but its objects are
 * plain tables of methods and its reflection is C functions. tests/unit/slang_api.cpp holds every
 * declaration here against the real header. */
#ifndef VKML_COMPILER_SLANG_API_H
#define VKML_COMPILER_SLANG_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int32_t sl_result; /* negative on failure */

enum {
    SL_OK = 0,
    SL_E_NOT_IMPLEMENTED = (int32_t)0x80004001,
    SL_E_NO_INTERFACE = (int32_t)0x80004002,
    SL_E_OUT_OF_MEMORY = (int32_t)0x8007000E,
    SL_E_NOT_FOUND = (int32_t)0x82000005,
};

enum {
    SL_LANGUAGE_2025 = 2025,
    SL_TARGET_SPIRV = 6,
    SL_TARGET_FLAG_SPIRV_DIRECTLY = 1 << 10,
    SL_STAGE_COMPUTE = 6,
    SL_FLOAT_MODE_FAST = 1,
    SL_ROW_MAJOR = 1,
    SL_COLUMN_MAJOR = 2,
    SL_DEBUG_MINIMAL = 1,
    SL_COLOR_NEVER = 2,
    SL_PATH_FOLDER = 0,
    SL_PATH_FILE = 1,
    SL_PATH_CANONICAL = 1,
    SL_ARGUMENT_TYPE = 1,
    SL_ARGUMENT_EXPRESSION = 2,
    SL_VALUE_INT = 0,
    SL_VALUE_STRING = 1,
    SL_MODIFIER_NO_DIFF = 1,
    SL_MODIFIER_STATIC = 2,
    SL_MODIFIER_EXPORT = 4,
    SL_MODIFIER_EXTERN = 5,
    SL_MODIFIER_MUTATING = 7,
    SL_MODIFIER_IN = 8,
    SL_MODIFIER_OUT = 9,
    SL_MODIFIER_INOUT = 10,
};

enum {
    SL_OPTION_SKIP_VALIDATION = 29,
    SL_OPTION_CAPABILITY = 39,
    SL_OPTION_DEBUG_INFORMATION = 44,
    SL_OPTION_BIND_SHIFT = 48,
    SL_OPTION_SPIRV_VIA_GLSL = 57,
    SL_OPTION_SPIRV_DIRECTLY = 58,
    SL_OPTION_ALLOW_GLSL = 91,
    SL_OPTION_BIND_SHIFT_ALL = 113,
    SL_OPTION_DIAGNOSTIC_COLOR = 144,
};

enum {
    SL_DECL_OTHER = 0,
    SL_DECL_STRUCT = 1,
    SL_DECL_FUNCTION = 2,
    SL_DECL_VARIABLE = 5,
    SL_DECL_NAMESPACE = 6,
};

enum {
    SL_TYPE_NONE = 0,
    SL_TYPE_STRUCT = 1,
    SL_TYPE_ARRAY = 2,
    SL_TYPE_MATRIX = 3,
    SL_TYPE_VECTOR = 4,
    SL_TYPE_SCALAR = 5,
    SL_TYPE_CONSTANT_BUFFER = 6,
    SL_TYPE_RESOURCE = 7,
    SL_TYPE_SAMPLER = 8,
    SL_TYPE_STORAGE_BLOCK = 10,
    SL_TYPE_PARAMETER_BLOCK = 11,
    SL_TYPE_INTERFACE = 13,
    SL_TYPE_SPECIALIZED = 16,
    SL_TYPE_POINTER = 18,
    SL_TYPE_ENUM = 20,
};

enum {
    SL_SCALAR_BOOL = 2,
    SL_SCALAR_INT32,
    SL_SCALAR_UINT32,
    SL_SCALAR_INT64,
    SL_SCALAR_UINT64,
    SL_SCALAR_FLOAT16,
    SL_SCALAR_FLOAT32,
    SL_SCALAR_FLOAT64,
    SL_SCALAR_INT8,
    SL_SCALAR_UINT8,
    SL_SCALAR_INT16,
    SL_SCALAR_UINT16,
    SL_SCALAR_INTPTR,
    SL_SCALAR_UINTPTR,
    SL_SCALAR_BFLOAT16,
    SL_SCALAR_FLOAT_E4M3,
    SL_SCALAR_FLOAT_E5M2,
};

enum {
    SL_SHAPE_1D = 1,
    SL_SHAPE_2D = 2,
    SL_SHAPE_3D = 3,
    SL_SHAPE_CUBE = 4,
    SL_SHAPE_TEXEL_BUFFER = 5,
    SL_SHAPE_STRUCTURED_BUFFER = 6,
    SL_SHAPE_BYTE_BUFFER = 7,
    SL_SHAPE_MASK = 0x0F,
    SL_SHAPE_ARRAYED = 0x40,
    SL_SHAPE_MULTISAMPLED = 0x80,
    SL_SHAPE_COMBINED = 0x100,
    SL_ACCESS_READ = 1,
};

/* What a size or an offset counts. */
enum {
    SL_UNIT_B_REGISTER = 2,
    SL_UNIT_T_REGISTER = 3,
    SL_UNIT_U_REGISTER = 4,
    SL_UNIT_INPUT = 5,
    SL_UNIT_OUTPUT = 6,
    SL_UNIT_S_REGISTER = 7,
    SL_UNIT_BYTES = 8,
    SL_UNIT_BINDING = 9,
    SL_UNIT_CONSTANT_ID = 10,
    SL_UNIT_PUSH_BLOCK = 11,
    SL_UNIT_SET = 20,
};

/* Sizes from here up stand for "unbounded" and "unknown". */
#define SL_NO_SIZE (SIZE_MAX - 1)

/* Reflection, which belongs to the session. */
typedef struct sl_attribute sl_attribute;
typedef struct sl_decl sl_decl;
typedef struct sl_entry_layout sl_entry_layout;
typedef struct sl_function sl_function;
typedef struct sl_generic sl_generic;
typedef struct sl_layout sl_layout;
typedef struct sl_program sl_program;
typedef struct sl_type sl_type;
typedef struct sl_var sl_var;
typedef struct sl_var_layout sl_var_layout;

/* Objects, which count their references. */
typedef struct sl_blob sl_blob;
typedef struct sl_command_line sl_command_line;
typedef struct sl_component sl_component;
typedef struct sl_files sl_files;
typedef struct sl_global sl_global;
typedef struct sl_session sl_session;

typedef struct {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
} sl_uuid;

static const sl_uuid sl_files_uuid = {
    0x5fb632d2, 0x979d, 0x4481, {0x9f, 0xee, 0x66, 0x3c, 0x3f, 0x14, 0x49, 0xe1}};

typedef struct {
    uint32_t size_bytes, api_version, language_version;
    bool enable_glsl;
    uint32_t reserved[16];
} sl_global_desc;

typedef struct {
    int32_t name;
    struct {
        int32_t kind, number, second_number;
        const char *text, *second_text;
    } value;
} sl_option;

typedef struct {
    size_t size_bytes;
    int32_t format;
    uint32_t profile, flags, float_mode, line_directives;
    bool scalar_layout;
    const sl_option *options;
    uint32_t option_count;
} sl_target_desc;

typedef struct {
    const char *name, *value;
} sl_macro;

typedef struct {
    size_t size_bytes;
    const sl_target_desc *targets;
    int64_t target_count;
    uint32_t flags, matrix_layout;
    const char *const *search_paths;
    int64_t search_path_count;
    const sl_macro *macros;
    int64_t macro_count;
    sl_files *files;
    bool effect_annotations, allow_glsl;
    const sl_option *options;
    uint32_t option_count;
    bool skip_validation;
} sl_session_desc;

typedef struct {
    int32_t kind;
    union {
        sl_type *type;
        const char *expression;
    };
} sl_argument;

/* The methods that every object starts with. */
typedef struct {
    sl_result (*query)(void *self, const sl_uuid *interface_id, void **object);
    uint32_t (*retain)(void *self);
    uint32_t (*release)(void *self);
} sl_object_methods;

typedef struct {
    const sl_object_methods *methods;
} sl_object;

typedef struct {
    sl_object_methods object;
    const void *(*data)(sl_blob *self);
    size_t (*size)(sl_blob *self);
} sl_blob_methods;

struct sl_blob {
    const sl_blob_methods *methods;
};

/* ISlangFileSystemExt, which vkml implements. */
typedef struct {
    sl_object_methods object;
    void *(*cast)(sl_files *self, const sl_uuid *interface_id);
    sl_result (*load)(sl_files *self, const char *path, sl_blob **contents);
    sl_result (*identify)(sl_files *self, const char *path, sl_blob **identity);
    sl_result (*combine)(sl_files *self, uint32_t from_kind, const char *from, const char *path,
                         sl_blob **combined);
    sl_result (*kind)(sl_files *self, const char *path, uint32_t *kind);
    sl_result (*respell)(sl_files *self, int32_t spelling, const char *path, sl_blob **result);
    void (*forget)(sl_files *self);
    sl_result (*list)(sl_files *self, const char *path, void *callback, void *context);
    uint8_t (*os_paths)(sl_files *self);
} sl_files_methods;

struct sl_files {
    const sl_files_methods *methods;
};

typedef struct {
    sl_object_methods object;
    sl_result (*create_session)(sl_global *self, const sl_session_desc *desc, sl_session **session);
    uint32_t (*find_profile)(sl_global *self, const char *name);
    void *unused[22];
    sl_result (*parse_flags)(sl_global *self, int count, const char *const *flags,
                             sl_session_desc *desc, sl_object **storage);
} sl_global_methods;

struct sl_global {
    const sl_global_methods *methods;
};

/* The modules that it gives belong to the session. */
typedef struct {
    sl_object_methods object;
    void *unused_1[2];
    sl_component *(*load_source)(sl_session *self, const char *name, const char *path,
                                 sl_blob *source, sl_blob **diagnostics);
    sl_result (*compose)(sl_session *self, sl_component *const *parts, int64_t count,
                         sl_component **whole, sl_blob **diagnostics);
    void *unused_2[3];
    sl_type *(*dynamic_type)(sl_session *self);
    void *unused_3[2];
    sl_result (*witness_id)(sl_session *self, sl_type *type, sl_type *interface_type, uint32_t *id);
    void *unused_4[1];
    sl_result (*conform)(sl_session *self, sl_type *type, sl_type *interface_type,
                         sl_component **conformance, int64_t id, sl_blob **diagnostics);
    sl_component *(*load_binary)(sl_session *self, const char *name, const char *path,
                                 sl_blob *binary, sl_blob **diagnostics);
    int64_t (*module_count)(sl_session *self);
    sl_component *(*module_at)(sl_session *self, int64_t index);
} sl_session_methods;

struct sl_session {
    const sl_session_methods *methods;
};

typedef struct {
    void *unused_1[1];
    int32_t (*entry_count)(sl_component *self);
    sl_result (*entry_at)(sl_component *self, int32_t index, sl_component **entry);
    void *unused_2[2];
    const char *(*name)(sl_component *self);
    void *unused_3[2];
    sl_result (*find_entry)(sl_component *self, const char *name, uint32_t stage,
                            sl_component **entry, sl_blob **diagnostics);
    void *unused_4[2];
    sl_decl *(*declaration)(sl_component *self);
} sl_module_methods;

/* A module, an entry point, or a program made of those. */
typedef struct {
    sl_object_methods object;
    void *unused_1[1];
    sl_program *(*layout)(sl_component *self, int64_t target, sl_blob **diagnostics);
    int64_t (*parameter_count)(sl_component *self);
    sl_result (*code)(sl_component *self, int64_t entry, int64_t target, sl_blob **code,
                      sl_blob **diagnostics);
    void *unused_2[2];
    sl_result (*specialize)(sl_component *self, const sl_argument *arguments, int64_t count,
                            sl_component **specialized, sl_blob **diagnostics);
    sl_result (*link)(sl_component *self, sl_component **linked, sl_blob **diagnostics);
    void *unused_3[6];
    union {
        sl_module_methods of_module;
        sl_function *(*entry_function)(sl_component *self);
    };
} sl_component_methods;

struct sl_component {
    const sl_component_methods *methods;
};

/* X(our name, Slang's symbol, result, parameters...) */
/* clang-format off */
#define SL_FUNCTIONS(X) \
    X(version, spGetBuildTagString, const char *, void) \
    X(create_global, slang_createGlobalSession2, sl_result, const sl_global_desc *, sl_global **) \
    X(create_blob, slang_createBlob, sl_blob *, const void *, size_t) \
    X(command_line_create, spCreateCompileRequest, sl_command_line *, sl_global *) \
    X(command_line_parse, spProcessCommandLineArguments, sl_result, sl_command_line *, const char *const *, int) \
    X(command_line_diagnostics, spGetDiagnosticOutput, const char *, sl_command_line *) \
    X(attribute_text, spReflectionUserAttribute_GetArgumentValueString, const char *, sl_attribute *, unsigned, size_t *) \
    X(decl_kind, spReflectionDecl_getKind, unsigned, sl_decl *) \
    X(decl_name, spReflectionDecl_getName, const char *, sl_decl *) \
    X(decl_parent, spReflectionDecl_getParent, sl_decl *, sl_decl *) \
    X(decl_child_count, spReflectionDecl_getChildrenCount, unsigned, sl_decl *) \
    X(decl_child, spReflectionDecl_getChild, sl_decl *, sl_decl *, unsigned) \
    X(decl_modifier, spReflectionDecl_findModifier, void *, sl_decl *, uint32_t) \
    X(decl_var, spReflectionDecl_castToVariable, sl_var *, sl_decl *) \
    X(function_name, spReflectionFunction_GetName, const char *, sl_function *) \
    X(function_attribute, spReflectionFunction_FindUserAttributeByName, sl_attribute *, sl_function *, sl_global *, const char *) \
    X(function_modifier, spReflectionFunction_FindModifier, void *, sl_function *, uint32_t) \
    X(function_parameter_count, spReflectionFunction_GetParameterCount, unsigned, sl_function *) \
    X(function_parameter, spReflectionFunction_GetParameter, sl_var *, sl_function *, unsigned) \
    X(function_result, spReflectionFunction_GetResultType, sl_type *, sl_function *) \
    X(function_is_overloaded, spReflectionFunction_isOverloaded, bool, sl_function *) \
    X(function_overload_count, spReflectionFunction_getOverloadCount, unsigned, sl_function *) \
    X(function_overload, spReflectionFunction_getOverload, sl_function *, sl_function *, unsigned) \
    X(function_decl, spReflectionFunction_asDecl, sl_decl *, sl_function *) \
    X(function_generic, spReflectionFunction_GetGenericContainer, sl_generic *, sl_function *) \
    X(generic_decl, spReflectionGeneric_asDecl, sl_decl *, sl_generic *) \
    X(generic_type_count, spReflectionGeneric_GetTypeParameterCount, unsigned, sl_generic *) \
    X(generic_type, spReflectionGeneric_GetTypeParameter, sl_var *, sl_generic *, unsigned) \
    X(generic_argument, spReflectionGeneric_GetConcreteType, sl_type *, sl_generic *, sl_var *) \
    X(generic_constraint_count, spReflectionGeneric_GetTypeParameterConstraintCount, unsigned, sl_generic *, sl_var *) \
    X(generic_constraint, spReflectionGeneric_GetTypeParameterConstraintType, sl_type *, sl_generic *, sl_var *, unsigned) \
    X(var_name, spReflectionVariable_GetName, const char *, sl_var *) \
    X(var_modifier, spReflectionVariable_FindModifier, void *, sl_var *, uint32_t) \
    X(var_type, spReflectionVariable_GetType, sl_type *, sl_var *) \
    X(var_has_default, spReflectionVariable_HasDefaultValue, bool, sl_var *) \
    X(var_default, spReflectionVariable_GetDefaultValueInt, sl_result, sl_var *, int64_t *) \
    X(type_kind, spReflectionType_GetKind, unsigned, sl_type *) \
    X(type_name, spReflectionType_GetName, const char *, sl_type *) \
    X(type_full_name, spReflectionType_GetFullName, sl_result, sl_type *, sl_blob **) \
    X(type_scalar, spReflectionType_GetScalarType, unsigned, sl_type *) \
    X(type_element, spReflectionType_GetElementType, sl_type *, sl_type *) \
    X(type_count, spReflectionType_GetSpecializedElementCount, size_t, sl_type *, sl_program *) \
    X(type_rows, spReflectionType_GetRowCount, unsigned, sl_type *) \
    X(type_columns, spReflectionType_GetColumnCount, unsigned, sl_type *) \
    X(type_field_count, spReflectionType_GetFieldCount, unsigned, sl_type *) \
    X(type_field, spReflectionType_GetFieldByIndex, sl_var *, sl_type *, unsigned) \
    X(type_shape, spReflectionType_GetResourceShape, unsigned, sl_type *) \
    X(type_access, spReflectionType_GetResourceAccess, unsigned, sl_type *) \
    X(type_result, spReflectionType_GetResourceResultType, sl_type *, sl_type *) \
    X(type_generic, spReflectionType_GetGenericContainer, sl_generic *, sl_type *) \
    X(layout_kind, spReflectionTypeLayout_getKind, unsigned, sl_layout *) \
    X(layout_type, spReflectionTypeLayout_GetType, sl_type *, sl_layout *) \
    X(layout_size, spReflectionTypeLayout_GetSize, size_t, sl_layout *, unsigned) \
    X(layout_stride, spReflectionTypeLayout_GetStride, size_t, sl_layout *, unsigned) \
    X(layout_unit_count, spReflectionTypeLayout_GetCategoryCount, unsigned, sl_layout *) \
    X(layout_field_count, spReflectionTypeLayout_GetFieldCount, uint32_t, sl_layout *) \
    X(layout_field, spReflectionTypeLayout_GetFieldByIndex, sl_var_layout *, sl_layout *, unsigned) \
    X(layout_element, spReflectionTypeLayout_GetElementTypeLayout, sl_layout *, sl_layout *) \
    X(layout_element_stride, spReflectionTypeLayout_GetElementStride, size_t, sl_layout *, unsigned) \
    X(layout_contents, spReflectionTypeLayout_GetElementVarLayout, sl_var_layout *, sl_layout *) \
    X(layout_container, spReflectionTypeLayout_getContainerVarLayout, sl_var_layout *, sl_layout *) \
    X(layout_counter, spReflectionTypeLayout_GetExplicitCounter, sl_var_layout *, sl_layout *) \
    X(layout_matrix_mode, spReflectionTypeLayout_GetMatrixLayoutMode, unsigned, sl_layout *) \
    X(placed_var, spReflectionVariableLayout_GetVariable, sl_var *, sl_var_layout *) \
    X(placed_layout, spReflectionVariableLayout_GetTypeLayout, sl_layout *, sl_var_layout *) \
    X(placed_offset, spReflectionVariableLayout_GetOffset, size_t, sl_var_layout *, unsigned) \
    X(placed_set, spReflectionVariableLayout_GetSpace, size_t, sl_var_layout *, unsigned) \
    X(entry_parameters, spReflectionEntryPoint_getVarLayout, sl_var_layout *, sl_entry_layout *) \
    X(entry_wave_size, spReflectionEntryPoint_getComputeWaveSize, void, sl_entry_layout *, uint64_t *) \
    X(program_entry, spReflection_getEntryPointByIndex, sl_entry_layout *, sl_program *, uint64_t) \
    X(program_globals, spReflection_getGlobalParamsVarLayout, sl_var_layout *, sl_program *) \
    X(program_parameter_count, spReflection_GetParameterCount, unsigned, sl_program *) \
    X(program_parameter, spReflection_GetParameterByIndex, sl_var_layout *, sl_program *, unsigned) \
    X(program_find_type, spReflection_FindTypeByName, sl_type *, sl_program *, const char *) \
    X(program_find_function, spReflection_FindFunctionByName, sl_function *, sl_program *, const char *) \
    X(program_find_member, spReflection_FindFunctionByNameInType, sl_function *, sl_program *, sl_type *, const char *) \
    X(program_is_subtype, spReflection_isSubType, bool, sl_program *, sl_type *, sl_type *) \
    X(program_lay_out, spReflection_GetTypeLayout, sl_layout *, sl_program *, sl_type *, uint32_t) \
    X(program_bindless_set, spReflection_getBindlessSpaceIndex, int64_t, sl_program *)
/* clang-format on */

typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot take them. */
#define SL_DECLARE(name, symbol, result, ...) result (*name)(__VA_ARGS__);
    SL_FUNCTIONS(SL_DECLARE)
#undef SL_DECLARE
} sl_api;

#endif
