/* Memory that grows: a buffer of bytes, and a vector of any type. A zeroed value is empty and valid. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* an allocation failed and later appends do nothing, so a writer checks once, at its end */
} dc_buffer;

/* Adds `count` unset bytes and returns them, or NULL. */
void *dc_buffer_extend(dc_buffer *buffer, size_t count);
/* Empties the buffer and returns `count` unset bytes, or NULL: scratch memory that is kept between uses. */
void *dc_buffer_scratch(dc_buffer *buffer, size_t count);

void dc_buffer_append(dc_buffer *buffer, const void *bytes, size_t count);
void dc_buffer_fill(dc_buffer *buffer, int byte, size_t count);
void dc_buffer_putc(dc_buffer *buffer, int byte);
void dc_buffer_puts(dc_buffer *buffer, const char *text);
void dc_buffer_put_int(dc_buffer *buffer, int64_t value); /* in decimal */
/* The low `width` bytes of `value`, at most 8: little-endian, and big-endian. */
void dc_buffer_put_le(dc_buffer *buffer, int width, uint64_t value);
void dc_buffer_put_be(dc_buffer *buffer, int width, uint64_t value);
void dc_buffer_printf(dc_buffer *buffer, const char *format, ...) DC_PRINTF(2, 3);

/* The contents with a NUL after them, valid until the next change. Empty if the buffer has failed. */
const char *dc_buffer_text(dc_buffer *buffer);
bool dc_buffer_check(const dc_buffer *buffer, dc_error *err);
void dc_buffer_clear(dc_buffer *buffer); /* keeps the memory */
void dc_buffer_free(dc_buffer *buffer);

#define DC_VECTOR(type)                                                                                      \
    struct {                                                                                                 \
        type *at;                                                                                            \
        size_t count, capacity;                                                                              \
    }

/* Returns `items`, moved if need be to hold `wanted` of them. On failure it and *capacity are as before. */
void *dc_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Each is false if memory ran out. A vector is freed with free(vector.at). */
#define DC_RESERVE(vector, wanted)                                                                           \
    ((vector)->at = dc_grow((vector)->at, &(vector)->capacity, wanted, sizeof(__typeof__(*(vector)->at))),   \
     (vector)->at && (vector)->capacity >= (wanted))
#define DC_PUSH(vector, ...)                                                                                 \
    (DC_RESERVE(vector, (vector)->count + 1) &&                                                              \
     ((vector)->at[(vector)->count] = __VA_ARGS__, ++(vector)->count))
