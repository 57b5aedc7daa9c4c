#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

void dc_error_set(dc_error *err, dc_fault fault, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    err->fault = fault;
    err->place = (dc_place){0};
}

void dc_error_prefix(dc_error *err, const char *format, ...)
{
    char context[sizeof err->text / 2]; /* a long name must not push the cause out */
    dc_error cause = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    dc_error_set(err, cause.fault, "%s: %s", context, cause.text);
    err->place = cause.place;
}

void dc_error_from_errno(dc_error *err)
{
    char text[128];
    int code = errno;
    dc_fault fault = DC_IS_ONE_OF(code, EMFILE, ENFILE, ESTALE, ETIMEDOUT) ? DC_TRANSIENT : DC_SYSTEM;

    if (code == ENOMEM)
        dc_error_memory(err);
    else
        dc_error_set(err, code == EPIPE ? DC_CLOSED : fault, "%s", strerror_r(code, text, sizeof text));
}

void dc_error_memory(dc_error *err)
{
    dc_error_set(err, DC_TRANSIENT, "out of memory");
}

void *dc_alloc(size_t bytes, dc_error *err)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        dc_error_memory(err);
    return memory;
}
