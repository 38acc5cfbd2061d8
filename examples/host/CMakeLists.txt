cmake_minimum_required(VERSION 3.21)
project(host C)

find_package(vkml 0.1 REQUIRED)

add_executable(host main.c)
target_link_libraries(host PRIVATE vkml::shared)

# The same inside a program that has a Vulkan device of its own.
find_package(Vulkan)
if(Vulkan_FOUND)
  add_executable(in_engine in_engine.c engine.c)
  target_link_libraries(in_engine PRIVATE vkml::shared Vulkan::Vulkan)
endif()
