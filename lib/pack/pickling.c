#include "pack/pickling.h"

#include "base/bytes.h"

static void put_counted(dc_buffer *out, const char *opcode, int width, uint64_t value)
{
    uint8_t bytes[8];
    dc_store_le(bytes, width, value);
    dc_buffer_puts(out, opcode);
    dc_buffer_append(out, bytes, (size_t)width);
}

void dc_pickle_put_int(dc_buffer *out, int64_t value)
{
    bool small = value >= INT32_MIN && value <= INT32_MAX;
    put_counted(out, small ? "J" : "\x8a\x08", small ? 4 : 8, (uint64_t)value); /* BININT, LONG1 */
}

/* Past 4 GiB these two take opcodes of protocol 4, which Python reads whatever the pickle declares. */
void dc_pickle_put_text(dc_buffer *out, dc_span text)
{
    bool small = text.length <= UINT32_MAX;
    put_counted(out, small ? "X" : "\x8d", small ? 4 : 8, text.length); /* BINUNICODE, BINUNICODE8 */
    dc_buffer_append(out, text.text, text.length);
}

void dc_pickle_begin_bytes(dc_buffer *out, size_t size)
{
    bool small = size <= UINT32_MAX;
    put_counted(out, small ? "B" : "\x8e", small ? 4 : 8, size); /* BINBYTES, BINBYTES8 */
}
