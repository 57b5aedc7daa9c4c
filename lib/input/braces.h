/* Brace patterns, as in a shell: {a,b}, {000..146} and {0..100..10}. Any other brace is just a brace. */
#pragma once

#include "base/error.h"

/* Calls `take` with each name in turn. Fails before any if there would be too many to keep. */
bool dc_expand_braces(const char *pattern, void (*take)(void *context, const char *name), void *context,
                      dc_error *err);
