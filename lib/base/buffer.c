#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/size.h"

void *dc_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t count = DC_MAX(dc_add(*capacity, *capacity / 2 + 16), wanted);
    size_t bytes = dc_mul(count, item_size);
    void *moved = bytes <= PTRDIFF_MAX ? realloc(items, bytes) : NULL;
    if (!moved)
        return items;
    *capacity = count;
    return moved;
}

void *dc_buffer_extend(dc_buffer *buffer, size_t count)
{
    if (buffer->failed)
        return NULL;
    if (count >= buffer->capacity - buffer->size) { /* one byte stays spare, for a NUL */
        size_t wanted = dc_add(buffer->size, dc_add(count, 1));
        buffer->data = dc_grow(buffer->data, &buffer->capacity, wanted, 1);
        if (buffer->capacity < wanted) {
            buffer->failed = true;
            return NULL;
        }
    }
    buffer->size += count;
    return buffer->data + buffer->size - count;
}

void *dc_buffer_scratch(dc_buffer *buffer, size_t count)
{
    if (count >= buffer->capacity)
        dc_buffer_free(buffer); /* realloc would copy what is no longer wanted */
    dc_buffer_clear(buffer);
    return dc_buffer_extend(buffer, count);
}

void dc_buffer_append(dc_buffer *buffer, const void *bytes, size_t count)
{
    void *room = dc_buffer_extend(buffer, count);
    if (room && count)
        memcpy(room, bytes, count);
}

void dc_buffer_fill(dc_buffer *buffer, int byte, size_t count)
{
    void *room = dc_buffer_extend(buffer, count);
    if (room)
        memset(room, byte, count);
}

void dc_buffer_putc(dc_buffer *buffer, int byte)
{
    dc_buffer_fill(buffer, byte, 1);
}

void dc_buffer_puts(dc_buffer *buffer, const char *text)
{
    dc_buffer_append(buffer, text, strlen(text));
}

/* Headers and tables are mostly integers, and printf is several times slower. */
void dc_buffer_put_int(dc_buffer *buffer, int64_t value)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    dc_buffer_append(buffer, first, (size_t)(end - first));
}

void dc_buffer_put_le(dc_buffer *buffer, int width, uint64_t value)
{
    uint8_t *room = dc_buffer_extend(buffer, (size_t)width);
    if (room)
        dc_store_le(room, width, value);
}

void dc_buffer_put_be(dc_buffer *buffer, int width, uint64_t value)
{
    uint8_t *room = dc_buffer_extend(buffer, (size_t)width);
    for (int i = 0; room && i < width; i++)
        room[i] = (uint8_t)(value >> 8 * (width - 1 - i));
}

void dc_buffer_printf(dc_buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = dc_buffer_extend(buffer, (size_t)length);
    if (!room)
        return;
    va_start(args, format);
    vsnprintf(room, (size_t)length + 1, format, args);
    va_end(args);
}

const char *dc_buffer_text(dc_buffer *buffer)
{
    if (!buffer->data || buffer->failed)
        return "";
    buffer->data[buffer->size] = 0;
    return (const char *)buffer->data;
}

bool dc_buffer_check(const dc_buffer *buffer, dc_error *err)
{
    return !buffer->failed || dc_fail_memory(err);
}

void dc_buffer_clear(dc_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void dc_buffer_free(dc_buffer *buffer)
{
    free(buffer->data);
    *buffer = (dc_buffer){0};
}
