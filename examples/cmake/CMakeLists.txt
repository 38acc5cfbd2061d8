# A program that launches a Slang kernel from its own Vulkan code, and a job that tests the kernel.
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where vkml is installed>
#   cmake --build build
#   ctest --test-dir build

cmake_minimum_required(VERSION 3.21)
project(vkml_example LANGUAGES C)

find_package(vkml 0.1 REQUIRED)
find_package(Vulkan REQUIRED)

vkml_add_kernel(cubic SOURCE cubic.slang ENTRY evaluate)

add_executable(example main.c)
target_compile_features(example PRIVATE c_std_11)
target_link_libraries(example PRIVATE cubic Vulkan::Vulkan)

enable_testing()
add_test(NAME example COMMAND example)
vkml_add_tests(cubic.json)
