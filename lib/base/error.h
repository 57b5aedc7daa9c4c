/* Errors as values. The callee states the cause; each caller adds what only it knows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DC_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef enum {
    DC_OK,
    DC_DAMAGED,     /* the input is of a known kind, and broken */
    DC_FOREIGN,     /* the input is not of the kind that was expected */
    DC_UNSUPPORTED, /* it is, and uses a feature that cannot be read */
    DC_ABSENT,      /* the input lacks the kind of thing that was asked for */
    DC_INVALID,     /* the request is malformed, or does not fit this input */
    DC_LIMIT,       /* over a stated limit */
    DC_SYSTEM,      /* the operating system refused */
    DC_TRANSIENT,   /* the same, but a later try may do better: memory, the network, a file being written */
    DC_CLOSED,      /* the reader of the output has gone */
    DC_STOPPED,     /* the run is ending; there is nothing to report */
} dc_fault;

/* Where damage starts, as far as that is known. */
typedef struct {
    bool has_offset, has_seconds;
    int64_t offset; /* bytes */
    double seconds; /* from time zero */
} dc_place;

typedef struct {
    dc_fault fault;
    char text[512];
    dc_place place; /* a new cause clears it, and context keeps it */
} dc_error;

void dc_error_set(dc_error *err, dc_fault fault, const char *format, ...) DC_PRINTF(3, 4);
void dc_error_prefix(dc_error *err, const char *format, ...) DC_PRINTF(2, 3);
void dc_error_from_errno(dc_error *err);
void dc_error_memory(dc_error *err);
void *dc_alloc(size_t bytes, dc_error *err); /* zeroed, or NULL */

/* Each of these is false, so that a failure is one statement. They are macros so that the compiler and the
 * analyser can see that too. */
#define dc_fail(err, ...) (dc_error_set(err, __VA_ARGS__), dc_false())
#define dc_context(err, ...) (dc_error_prefix(err, __VA_ARGS__), dc_false()) /* prepends "CONTEXT: " */
#define dc_fail_errno(err) (dc_error_from_errno(err), dc_false())
#define dc_fail_memory(err) (dc_error_memory(err), dc_false())
#define dc_fail_stopped(err) dc_fail(err, DC_STOPPED, "stopped")

static inline bool dc_false(void)
{
    return false;
}

/* These say where the cause that has been set lies. */
static inline bool dc_at_byte(dc_error *err, int64_t offset)
{
    err->place.has_offset = true;
    err->place.offset = offset;
    return false;
}

static inline bool dc_at_time(dc_error *err, double seconds)
{
    err->place.has_seconds = true;
    err->place.seconds = seconds;
    return false;
}

/* Fails with an error that was kept for later, if there is one. */
static inline bool dc_check_kept(const dc_error *kept, dc_error *err)
{
    if (kept->fault)
        *err = *kept;
    return !kept->fault;
}

/* Whether to carry on after `err`, as one who salvages does after damage. Such a caller has somewhere to keep
 * the first `damage`; any other passes NULL. */
static inline bool dc_salvage(const dc_error *err, dc_error *damage)
{
    if (!damage || err->fault != DC_DAMAGED)
        return false;
    if (!damage->fault)
        *damage = *err;
    return true;
}

#define dc_fail_at(err, offset, ...) (dc_error_set(err, DC_DAMAGED, __VA_ARGS__), dc_at_byte(err, offset))
