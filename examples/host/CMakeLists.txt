cmake_minimum_required(VERSION 3.21)
project(host C)

find_package(vkml 0.1 REQUIRED)

add_executable(host main.c)
target_link_libraries(host PRIVATE vkml::shared)
