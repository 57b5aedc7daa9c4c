#include "codec/blank.h"

#include <string.h>

#include "base/bytes.h"
#include "base/size.h"

enum { SOF0 = 0xc0, SOF1, DHT = 0xc4, RST0 = 0xd0, SOS = 0xda };

/* Of the AC tables in a segment, notes those whose code of all zeros ends a block. */
static void read_tables(const uint8_t *bytes, size_t size, bool zeros_end_block[16])
{
    for (size_t at = 0, count; at + 17 < size; at += 17 + count) {
        count = 0;
        for (size_t i = 1; i <= 16; i++)
            count += bytes[at + i];
        if (bytes[at] >> 4)
            zeros_end_block[bytes[at] & 15] = !bytes[at + 17];
    }
}

/* Where the scan's data starts, or 0 if zeros in it could be a flat part of the picture. Otherwise they spell
 * block after block of one coefficient, repeated to the highest frequency. */
static size_t find_scan(const uint8_t *bytes, size_t size)
{
    bool zeros_end_block[16] = {false, true}; /* the standard tables, which Motion JPEG leaves out */
    bool sequential = false, may_be_flat = true;

    for (size_t at = 2, length; at + 5 <= size && bytes[at] == 0xff; at += 2 + length) {
        length = dc_load_be(bytes + at + 2, 2);
        if (!dc_in_range(length, 2, size - at - 2))
            return 0;
        sequential |= dc_in_range(bytes[at + 1], SOF0, SOF1);
        if (bytes[at + 1] == DHT)
            read_tables(bytes + at + 4, length - 2, zeros_end_block);
        if (bytes[at + 1] != SOS)
            continue;
        for (size_t c = 0; c < bytes[at + 4] && 5 + 2 * c <= length; c++)
            may_be_flat &= zeros_end_block[bytes[at + 6 + 2 * c] & 15];
        return sequential && !may_be_flat ? at + 2 + length : 0;
    }
    return 0;
}

static bool ends_scan(const uint8_t *bytes, size_t from, size_t to)
{
    for (const uint8_t *at = bytes + from; (at = memchr(at, 0xff, (size_t)(bytes + to - at))); at++)
        if (dc_in_range(at[1], 1, 0xfe) && (at[1] & 0xf8) != RST0)
            return true;
    return false;
}

size_t dc_blank_in_jpeg(const uint8_t *bytes, size_t size)
{
    dc_byte_range run = {0, find_scan(bytes, size)};

    if (!run.end)
        return 0;
    for (size_t from = run.end; dc_next_blank(bytes, size, &run); from = run.end) {
        if (run.end == size || ends_scan(bytes, from, run.start))
            break;
        if (bytes[run.end] != 0xff) /* before a marker, they are a camera's padding */
            return run.start;
    }
    return 0;
}

static bool is_slice(uint8_t header, bool hevc)
{
    return hevc ? header >> 1 < 32 : (header & 31) <= 5;
}

/* Where the unit after the last start code from `from` to `to` begins; if there is none, `before`. */
static size_t last_unit(const uint8_t *bytes, size_t from, size_t to, size_t before)
{
    for (const uint8_t *code; (code = memmem(bytes + from, to - from, "\0\0\1", 3));)
        from = before = (size_t)(code - bytes) + 3;
    return before;
}

/* Within a unit, a 3 is put after any two zeros. More may come only at its end, or before a start code. */
size_t dc_blank_in_slices(const uint8_t *bytes, size_t size, bool hevc, int length_bytes, bool beyond)
{
    size_t lead = (size_t)length_bytes;
    dc_byte_range unit = {0}, run = {0};

    for (size_t searched = 0; dc_next_blank(bytes, size, &run); searched = run.start) {
        while (lead && unit.end <= run.start && unit.end + lead < size) {
            unit.start = unit.end + lead;
            unit.end = unit.start + dc_load_be(bytes + unit.end, length_bytes);
        }
        if (!lead)
            unit = (dc_byte_range){last_unit(bytes, searched, run.start, unit.start), size};
        bool is_inside = run.end == size ? beyond : bytes[run.end] != 1 && run.end < unit.end;
        if (!unit.start || !is_inside)
            continue;
        if (is_slice(bytes[unit.start], hevc))
            return run.start;
    }
    return 0;
}
