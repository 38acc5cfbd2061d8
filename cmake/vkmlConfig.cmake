# What find_package(vkml) loads: the program, as vkml::vkml; the library, as vkml::shared and
# vkml::static; and the functions below.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(vkml_FOUND FALSE)
  set(vkml_NOT_FOUND_MESSAGE "vkml needs CMake 3.21 or later, for depfiles under every generator")
  return()
endif()
cmake_policy(VERSION 3.21)

if(NOT TARGET vkml::vkml)
  get_filename_component(_vkml_program "${CMAKE_CURRENT_LIST_DIR}/../../vkml/vkml" REALPATH)
  add_executable(vkml::vkml IMPORTED GLOBAL)
  set_target_properties(vkml::vkml PROPERTIES IMPORTED_LOCATION "${_vkml_program}")
  unset(_vkml_program)

  get_filename_component(_vkml_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  add_library(vkml::shared SHARED IMPORTED GLOBAL)
  set_target_properties(vkml::shared PROPERTIES
    IMPORTED_LOCATION "${_vkml_prefix}/lib/libvkml.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_vkml_prefix}/include")
  add_library(vkml::static STATIC IMPORTED GLOBAL)
  set_target_properties(vkml::static PROPERTIES
    IMPORTED_LOCATION "${_vkml_prefix}/lib/libvkml.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_vkml_prefix}/include"
    INTERFACE_LINK_LIBRARIES "cjson;png;xxhash;z;m;pthread")
  unset(_vkml_prefix)
endif()

# vkml_add_kernel(<name> SOURCE <file.slang> [ENTRY <function>] [SPECIALIZE <NAME=VALUE>...]
#                 [DEFINES <NAME[=VALUE]>...] [INCLUDE_DIRECTORIES <folder>...]
#                 [OPTIONS <argument>...])
#
# Compiles one entry point to <name>.h and <name>.spv, again whenever a file that it reads changes.
# A target that links <name> can include the header. The property VKML_SPIRV names the other file.
function(vkml_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;ENTRY"
                        "SPECIALIZE;DEFINES;INCLUDE_DIRECTORIES;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "vkml_add_kernel(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_SOURCE)
    message(FATAL_ERROR "vkml_add_kernel(${name}): SOURCE must name a .slang file")
  endif()

  set(options "")
  if(DEFINED arg_ENTRY)
    list(APPEND options -e "${arg_ENTRY}")
  endif()
  foreach(value IN LISTS arg_SPECIALIZE)
    list(APPEND options -s "${value}")
  endforeach()
  foreach(macro IN LISTS arg_DEFINES)
    list(APPEND options -D "${macro}")
  endforeach()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND options -I "${folder}")
  endforeach()

  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  set(output_dir "${CMAKE_CURRENT_BINARY_DIR}/vkml/${name}")
  set(stem "${output_dir}/${name}")
  add_custom_command(
    OUTPUT "${stem}.spv" "${stem}.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${output_dir}"
    COMMAND vkml::vkml compile "${arg_SOURCE}" ${options} ${arg_OPTIONS}
            -o "${stem}.spv" --header "${stem}.h" --depfile "${stem}.d"
    DEPENDS "${arg_SOURCE}" vkml::vkml
    DEPFILE "${stem}.d"
    COMMENT "Compiling kernel ${name}"
    VERBATIM)

  add_library(${name} INTERFACE "${stem}.h")
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${output_dir}>")
  set_target_properties(${name} PROPERTIES VKML_SPIRV "${stem}.spv")
endfunction()

# vkml_add_job(<name> SOURCE <job.json> [DEVICES <device>...] [PARAMS <NAME=VALUE>...]
#              [HEADER] [EMBED_DATA] [OPTIONS <argument>...])
#
# Compiles a job to the bundle <name>.vkml, again whenever a file that it reads changes. The property
# VKML_BUNDLE names that file. With HEADER, a target that links <name> can include <name>.h.
function(vkml_add_job name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HEADER;EMBED_DATA" "SOURCE" "DEVICES;PARAMS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "vkml_add_job(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_SOURCE)
    message(FATAL_ERROR "vkml_add_job(${name}): SOURCE must name a .json file")
  endif()

  set(output_dir "${CMAKE_CURRENT_BINARY_DIR}/vkml/${name}")
  set(stem "${output_dir}/${name}")
  set(outputs "${stem}.vkml")
  set(options -o "${stem}.vkml" --depfile "${stem}.d")
  if(arg_HEADER)
    list(APPEND outputs "${stem}.h")
    list(APPEND options --header "${stem}.h")
  endif()
  if(arg_EMBED_DATA)
    list(APPEND options --embed-data)
  endif()
  foreach(device IN LISTS arg_DEVICES)
    list(APPEND options --device "${device}")
  endforeach()
  foreach(value IN LISTS arg_PARAMS)
    list(APPEND options -p "${value}")
  endforeach()

  # No depfile can name the tuning files that `vkml tune` has yet to make.
  cmake_path(ABSOLUTE_PATH arg_SOURCE OUTPUT_VARIABLE source)
  cmake_path(GET source PARENT_PATH folder)
  if(NOT EXISTS "${source}" AND arg_SOURCE MATCHES "^vkml/")
    set(source "${arg_SOURCE}")
    set(folder "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  file(GLOB tunings CONFIGURE_DEPENDS "${folder}/*.tuning.json" "${folder}/vkml-tuning/*.json"
       "${PROJECT_SOURCE_DIR}/vkml-tuning/*.json")

  add_custom_command(
    OUTPUT ${outputs}
    COMMAND vkml::vkml compile "${source}" ${options} ${arg_OPTIONS}
    DEPENDS ${tunings} vkml::vkml
    DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling job ${name}"
    VERBATIM)

  add_library(${name} INTERFACE ${outputs})
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${output_dir}>")
  set_target_properties(${name} PROPERTIES VKML_BUNDLE "${stem}.vkml")
endfunction()

# vkml_add_tests(<path>... [PREFIX <text>] [OPTIONS <argument>...])
#
# Adds a CTest test for each job, directive file or folder of them, named after its path and
# labelled vkml. One in which every case skips, as on a device that lacks a feature, is skipped.
function(vkml_add_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "PREFIX" "OPTIONS")
  if(NOT DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "vkml_add_tests: name at least one job, directive file or folder")
  endif()

  foreach(path IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    add_test(NAME "${arg_PREFIX}${name}" COMMAND vkml::vkml test "${path}" ${arg_OPTIONS})
    set_tests_properties("${arg_PREFIX}${name}" PROPERTIES
      LABELS vkml
      SKIP_REGULAR_EXPRESSION "(^|\n)0 passed, 0 failed, [1-9][0-9]* skipped")
  endforeach()
endfunction()
