/* The kinds of input that take options in parentheses: `ubuffer(data=[1 2], stride=4)`. */
#ifndef VKML_RUNTIME_DIRECTIVES_RESOURCES_H
#define VKML_RUNTIME_DIRECTIVES_RESOURCES_H

#include "runtime/directives/inputs.h"
#include "runtime/directives/scanner.h"
#include "runtime/directives/twister.h"

/* Reads a kind and its options into a zeroed input. All lines of a file share the generator. */
bool vkml_resource_parse(vkml_scanner *scanner, vkml_twister *twister, vkml_input *input,
                         vkml_error *err);

#endif
