// Holds the C declarations of compiler/slang/api.h against Slang's own header. Most of it is
// checked by compiling; the slots of methods can only be read at run time.
#include <slang.h>

#include <type_traits>

#include "compiler/slang/api.h"
#include "tests/unit/check.h"

using namespace slang;

#define SAME(ours, theirs) static_assert((int64_t)(ours) == (int64_t)(theirs), #ours)

SAME(SL_OK, SLANG_OK);
SAME(SL_E_NOT_IMPLEMENTED, SLANG_E_NOT_IMPLEMENTED);
SAME(SL_E_NO_INTERFACE, SLANG_E_NO_INTERFACE);
SAME(SL_E_OUT_OF_MEMORY, SLANG_E_OUT_OF_MEMORY);
SAME(SL_E_NOT_FOUND, SLANG_E_NOT_FOUND);
SAME(SL_LANGUAGE_2025, SLANG_LANGUAGE_VERSION_2025);
SAME(SL_TARGET_SPIRV, SLANG_SPIRV);
SAME(SL_TARGET_FLAG_SPIRV_DIRECTLY, SLANG_TARGET_FLAG_GENERATE_SPIRV_DIRECTLY);
SAME(SL_STAGE_COMPUTE, SLANG_STAGE_COMPUTE);
SAME(SL_FLOAT_MODE_FAST, SLANG_FLOATING_POINT_MODE_FAST);
SAME(SL_ROW_MAJOR, SLANG_MATRIX_LAYOUT_ROW_MAJOR);
SAME(SL_COLUMN_MAJOR, SLANG_MATRIX_LAYOUT_COLUMN_MAJOR);
SAME(SL_DEBUG_MINIMAL, SLANG_DEBUG_INFO_LEVEL_MINIMAL);
SAME(SL_COLOR_NEVER, SLANG_DIAGNOSTIC_COLOR_NEVER);
SAME(SL_PATH_FOLDER, SLANG_PATH_TYPE_DIRECTORY);
SAME(SL_PATH_FILE, SLANG_PATH_TYPE_FILE);
SAME(SL_PATH_CANONICAL, PathKind::Canonical);
SAME(SL_ARGUMENT_TYPE, SpecializationArg::Kind::Type);
SAME(SL_ARGUMENT_EXPRESSION, SpecializationArg::Kind::Expr);
SAME(SL_VALUE_INT, CompilerOptionValueKind::Int);
SAME(SL_VALUE_STRING, CompilerOptionValueKind::String);
SAME(SL_MODIFIER_NO_DIFF, SLANG_MODIFIER_NO_DIFF);
SAME(SL_MODIFIER_STATIC, SLANG_MODIFIER_STATIC);
SAME(SL_MODIFIER_MUTATING, SLANG_MODIFIER_MUTATING);
SAME(SL_MODIFIER_IN, SLANG_MODIFIER_IN);
SAME(SL_MODIFIER_OUT, SLANG_MODIFIER_OUT);
SAME(SL_MODIFIER_INOUT, SLANG_MODIFIER_INOUT);
SAME(SL_MODIFIER_EXPORT, SLANG_MODIFIER_EXPORT);
SAME(SL_MODIFIER_EXTERN, SLANG_MODIFIER_EXTERN);

SAME(SL_OPTION_SKIP_VALIDATION, CompilerOptionName::SkipSPIRVValidation);
SAME(SL_OPTION_CAPABILITY, CompilerOptionName::Capability);
SAME(SL_OPTION_DEBUG_INFORMATION, CompilerOptionName::DebugInformation);
SAME(SL_OPTION_BIND_SHIFT, CompilerOptionName::VulkanBindShift);
SAME(SL_OPTION_BIND_SHIFT_ALL, CompilerOptionName::VulkanBindShiftAll);
SAME(SL_OPTION_SPIRV_VIA_GLSL, CompilerOptionName::EmitSpirvViaGLSL);
SAME(SL_OPTION_SPIRV_DIRECTLY, CompilerOptionName::EmitSpirvDirectly);
SAME(SL_OPTION_ALLOW_GLSL, CompilerOptionName::AllowGLSL);
SAME(SL_OPTION_DIAGNOSTIC_COLOR, CompilerOptionName::DiagnosticColor);

SAME(SL_DECL_OTHER, SLANG_DECL_KIND_UNSUPPORTED_FOR_REFLECTION);
SAME(SL_DECL_STRUCT, SLANG_DECL_KIND_STRUCT);
SAME(SL_DECL_FUNCTION, SLANG_DECL_KIND_FUNC);
SAME(SL_DECL_VARIABLE, SLANG_DECL_KIND_VARIABLE);
SAME(SL_DECL_NAMESPACE, SLANG_DECL_KIND_NAMESPACE);

#define SAME_KIND(name) SAME(SL_TYPE_##name, SLANG_TYPE_KIND_##name)
SAME_KIND(NONE);
SAME_KIND(STRUCT);
SAME_KIND(ARRAY);
SAME_KIND(MATRIX);
SAME_KIND(VECTOR);
SAME_KIND(SCALAR);
SAME_KIND(CONSTANT_BUFFER);
SAME_KIND(RESOURCE);
SAME_KIND(PARAMETER_BLOCK);
SAME_KIND(INTERFACE);
SAME_KIND(SPECIALIZED);
SAME_KIND(POINTER);
SAME_KIND(ENUM);
SAME(SL_TYPE_SAMPLER, SLANG_TYPE_KIND_SAMPLER_STATE);
SAME(SL_TYPE_STORAGE_BLOCK, SLANG_TYPE_KIND_SHADER_STORAGE_BUFFER);

#define SAME_SCALAR(name) SAME(SL_SCALAR_##name, SLANG_SCALAR_TYPE_##name)
SAME_SCALAR(BOOL);
SAME_SCALAR(INT8);
SAME_SCALAR(INT16);
SAME_SCALAR(INT32);
SAME_SCALAR(INT64);
SAME_SCALAR(INTPTR);
SAME_SCALAR(UINT8);
SAME_SCALAR(UINT16);
SAME_SCALAR(UINT32);
SAME_SCALAR(UINT64);
SAME_SCALAR(UINTPTR);
SAME_SCALAR(FLOAT16);
SAME_SCALAR(FLOAT32);
SAME_SCALAR(FLOAT64);
SAME_SCALAR(BFLOAT16);
SAME_SCALAR(FLOAT_E4M3);
SAME_SCALAR(FLOAT_E5M2);

SAME(SL_SHAPE_1D, SLANG_TEXTURE_1D);
SAME(SL_SHAPE_2D, SLANG_TEXTURE_2D);
SAME(SL_SHAPE_3D, SLANG_TEXTURE_3D);
SAME(SL_SHAPE_CUBE, SLANG_TEXTURE_CUBE);
SAME(SL_SHAPE_TEXEL_BUFFER, SLANG_TEXTURE_BUFFER);
SAME(SL_SHAPE_STRUCTURED_BUFFER, SLANG_STRUCTURED_BUFFER);
SAME(SL_SHAPE_BYTE_BUFFER, SLANG_BYTE_ADDRESS_BUFFER);
SAME(SL_SHAPE_MASK, SLANG_RESOURCE_BASE_SHAPE_MASK);
SAME(SL_SHAPE_ARRAYED, SLANG_TEXTURE_ARRAY_FLAG);
SAME(SL_SHAPE_MULTISAMPLED, SLANG_TEXTURE_MULTISAMPLE_FLAG);
SAME(SL_SHAPE_COMBINED, SLANG_TEXTURE_COMBINED_FLAG);
SAME(SL_ACCESS_READ, SLANG_RESOURCE_ACCESS_READ);

SAME(SL_UNIT_B_REGISTER, SLANG_PARAMETER_CATEGORY_CONSTANT_BUFFER);
SAME(SL_UNIT_T_REGISTER, SLANG_PARAMETER_CATEGORY_SHADER_RESOURCE);
SAME(SL_UNIT_U_REGISTER, SLANG_PARAMETER_CATEGORY_UNORDERED_ACCESS);
SAME(SL_UNIT_S_REGISTER, SLANG_PARAMETER_CATEGORY_SAMPLER_STATE);
SAME(SL_UNIT_INPUT, SLANG_PARAMETER_CATEGORY_VARYING_INPUT);
SAME(SL_UNIT_OUTPUT, SLANG_PARAMETER_CATEGORY_VARYING_OUTPUT);
SAME(SL_UNIT_BYTES, SLANG_PARAMETER_CATEGORY_UNIFORM);
SAME(SL_UNIT_BINDING, SLANG_PARAMETER_CATEGORY_DESCRIPTOR_TABLE_SLOT);
SAME(SL_UNIT_CONSTANT_ID, SLANG_PARAMETER_CATEGORY_SPECIALIZATION_CONSTANT);
SAME(SL_UNIT_PUSH_BLOCK, SLANG_PARAMETER_CATEGORY_PUSH_CONSTANT_BUFFER);
SAME(SL_UNIT_SET, SLANG_PARAMETER_CATEGORY_SUB_ELEMENT_REGISTER_SPACE);
SAME(SL_NO_SIZE, SLANG_UNKNOWN_SIZE);
static_assert(SLANG_UNBOUNDED_SIZE > SL_NO_SIZE);

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): types and their members.
#define MEMBER(ours, our_member, theirs, their_member)                                             \
    static_assert(sizeof(ours) == sizeof(theirs) &&                                                \
                      offsetof(ours, our_member) == offsetof(theirs, their_member) &&              \
                      sizeof(ours{}.our_member) == sizeof(theirs{}.their_member),                  \
                  #our_member)

MEMBER(sl_global_desc, size_bytes, SlangGlobalSessionDesc, structureSize);
MEMBER(sl_global_desc, api_version, SlangGlobalSessionDesc, apiVersion);
MEMBER(sl_global_desc, language_version, SlangGlobalSessionDesc, minLanguageVersion);
MEMBER(sl_global_desc, enable_glsl, SlangGlobalSessionDesc, enableGLSL);
MEMBER(sl_option, name, CompilerOptionEntry, name);
MEMBER(sl_option, value.kind, CompilerOptionEntry, value.kind);
MEMBER(sl_option, value.number, CompilerOptionEntry, value.intValue0);
MEMBER(sl_option, value.text, CompilerOptionEntry, value.stringValue0);
MEMBER(sl_target_desc, size_bytes, TargetDesc, structureSize);
MEMBER(sl_target_desc, format, TargetDesc, format);
MEMBER(sl_target_desc, profile, TargetDesc, profile);
MEMBER(sl_target_desc, flags, TargetDesc, flags);
MEMBER(sl_target_desc, float_mode, TargetDesc, floatingPointMode);
MEMBER(sl_target_desc, scalar_layout, TargetDesc, forceGLSLScalarBufferLayout);
MEMBER(sl_target_desc, options, TargetDesc, compilerOptionEntries);
MEMBER(sl_target_desc, option_count, TargetDesc, compilerOptionEntryCount);
MEMBER(sl_macro, name, PreprocessorMacroDesc, name);
MEMBER(sl_macro, value, PreprocessorMacroDesc, value);
MEMBER(sl_session_desc, size_bytes, SessionDesc, structureSize);
MEMBER(sl_session_desc, targets, SessionDesc, targets);
MEMBER(sl_session_desc, target_count, SessionDesc, targetCount);
MEMBER(sl_session_desc, matrix_layout, SessionDesc, defaultMatrixLayoutMode);
MEMBER(sl_session_desc, search_paths, SessionDesc, searchPaths);
MEMBER(sl_session_desc, search_path_count, SessionDesc, searchPathCount);
MEMBER(sl_session_desc, macros, SessionDesc, preprocessorMacros);
MEMBER(sl_session_desc, macro_count, SessionDesc, preprocessorMacroCount);
MEMBER(sl_session_desc, files, SessionDesc, fileSystem);
MEMBER(sl_session_desc, options, SessionDesc, compilerOptionEntries);
MEMBER(sl_session_desc, option_count, SessionDesc, compilerOptionEntryCount);
MEMBER(sl_argument, kind, SpecializationArg, kind);
MEMBER(sl_argument, type, SpecializationArg, type);
MEMBER(sl_argument, expression, SpecializationArg, expr);

// How a value travels in a call: as an address, or as an integer of some size.
template <typename T> constexpr size_t passing()
{
    if constexpr (std::is_void_v<T>) {
        return 0;
    } else if constexpr (std::is_pointer_v<T> || std::is_reference_v<T>) {
        return 100;
    } else {
        static_assert(std::is_integral_v<T> || std::is_enum_v<T>);
        return sizeof(T);
    }
}

template <size_t... passings> struct call {
};

template <typename R, typename... A> call<passing<R>(), passing<A>()...> call_of(R (*)(A...));
template <typename R, typename C, typename... A>
call<passing<R>(), passing<C *>(), passing<A>()...> call_of(R (C::*)(A...));

#define SAME_CALL(ours, theirs)                                                                    \
    static_assert(std::is_same_v<decltype(call_of(ours)), decltype(call_of(theirs))>, #ours)

#define FUNCTION(name, symbol, ...) SAME_CALL(sl_api{}.name, &symbol);
SL_FUNCTIONS(FUNCTION)

// In the Itanium ABI, a pointer to a virtual method starts with 1 + its offset in the table.
template <typename Method> static size_t offset_of(Method method)
{
    size_t word = 0;
    memcpy(&word, (const void *)&method, sizeof word);
    return word - 1;
}

#define METHOD(table, ours, theirs)                                                                \
    SAME_CALL(table{}.ours, &theirs);                                                              \
    CHECK_UINT(offsetof(table, ours), offset_of(&theirs))
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

int main()
{
    METHOD(sl_object_methods, query, ISlangUnknown::queryInterface);
    METHOD(sl_object_methods, retain, ISlangUnknown::addRef);
    METHOD(sl_object_methods, release, ISlangUnknown::release);
    METHOD(sl_blob_methods, data, ISlangBlob::getBufferPointer);
    METHOD(sl_blob_methods, size, ISlangBlob::getBufferSize);
    METHOD(sl_files_methods, cast, ISlangFileSystemExt::castAs);
    METHOD(sl_files_methods, load, ISlangFileSystemExt::loadFile);
    METHOD(sl_files_methods, identify, ISlangFileSystemExt::getFileUniqueIdentity);
    METHOD(sl_files_methods, combine, ISlangFileSystemExt::calcCombinedPath);
    METHOD(sl_files_methods, kind, ISlangFileSystemExt::getPathType);
    METHOD(sl_files_methods, respell, ISlangFileSystemExt::getPath);
    METHOD(sl_files_methods, forget, ISlangFileSystemExt::clearCache);
    METHOD(sl_files_methods, list, ISlangFileSystemExt::enumeratePathContents);
    METHOD(sl_files_methods, os_paths, ISlangFileSystemExt::getOSPathKind);
    METHOD(sl_global_methods, create_session, IGlobalSession::createSession);
    METHOD(sl_global_methods, find_profile, IGlobalSession::findProfile);
    METHOD(sl_global_methods, parse_flags, IGlobalSession::parseCommandLineArguments);
    METHOD(sl_session_methods, load_source, ISession::loadModuleFromSource);
    METHOD(sl_session_methods, compose, ISession::createCompositeComponentType);
    METHOD(sl_session_methods, dynamic_type, ISession::getDynamicType);
    METHOD(sl_session_methods, witness_id, ISession::getTypeConformanceWitnessSequentialID);
    METHOD(sl_session_methods, conform, ISession::createTypeConformanceComponentType);
    METHOD(sl_session_methods, load_binary, ISession::loadModuleFromIRBlob);
    METHOD(sl_session_methods, module_count, ISession::getLoadedModuleCount);
    METHOD(sl_session_methods, module_at, ISession::getLoadedModule);
    METHOD(sl_component_methods, layout, IComponentType::getLayout);
    METHOD(sl_component_methods, parameter_count, IComponentType::getSpecializationParamCount);
    METHOD(sl_component_methods, code, IComponentType::getEntryPointCode);
    METHOD(sl_component_methods, specialize, IComponentType::specialize);
    METHOD(sl_component_methods, link, IComponentType::link);
    METHOD(sl_component_methods, entry_function, IEntryPoint::getFunctionReflection);
    METHOD(sl_component_methods, of_module.entry_count, IModule::getDefinedEntryPointCount);
    METHOD(sl_component_methods, of_module.entry_at, IModule::getDefinedEntryPoint);
    METHOD(sl_component_methods, of_module.name, IModule::getName);
    METHOD(sl_component_methods, of_module.find_entry, IModule::findAndCheckEntryPoint);
    METHOD(sl_component_methods, of_module.declaration, IModule::getModuleReflection);

    SlangUUID files_id = ISlangFileSystemExt::getTypeGuid();
    CHECK(memcmp(&sl_files_uuid, &files_id, sizeof files_id) == 0);
    CHECK_UINT(SlangGlobalSessionDesc{}.apiVersion, 0);
    return check_status();
}
