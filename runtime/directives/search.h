/* Finds a regular expression in a text. That takes time in step with the size of each, but sharing
 * a match out among the pieces can take far more, and so has a limit. Errors have no place. */
#ifndef VKML_RUNTIME_DIRECTIVES_SEARCH_H
#define VKML_RUNTIME_DIRECTIVES_SEARCH_H

#include "runtime/directives/ere.h"

/* Takes the first match, the longest there, and then the longest for each piece in turn. The ends
 * of the text are ends of lines. `*bounds` is NULL if there is no match, and else belongs to the
 * expression's arena: piece number N runs from item N - 1 to item N. Without `divided`, only the
 * first and the last item need be set. */
bool vkml_ere_search(const vkml_ere *ere, const char *text, size_t length, bool divided,
                     const size_t **bounds, vkml_error *err);

#endif
