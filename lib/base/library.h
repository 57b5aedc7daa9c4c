/* Shared libraries that are loaded when first needed, so that a run waits only for those that it uses. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* A binding lists its functions once, in an X-macro, and expands the list with each of these two. */
#define DC_LIBRARY_POINTER(name) __typeof__(name) *(name);
#define DC_LIBRARY_NAME(name) #name,

#define DC_QUOTE(token) #token
#define DC_SONAME(stem, major) stem ".so." DC_QUOTE(major)

typedef struct {
    const char *soname;
    const char *const *names; /* ends with NULL */
    void *pointers;           /* a struct of function pointers, in the order of the names */
    void (*prepare)(void);    /* optional; runs once, before any caller goes on */
    atomic_bool loaded;
} dc_library;

bool dc_library_load(dc_library *library, dc_error *err);
