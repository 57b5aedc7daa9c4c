#include "base/zeros.h"

#include <string.h>

bool dc_next_blank(const uint8_t *bytes, size_t size, dc_byte_range *run)
{
    static const uint8_t zeros[8];

    for (size_t from = run->end, at = from; at + sizeof zeros <= size; at += DC_LEAST_BLANK / 2) {
        if (memcmp(bytes + at, zeros, sizeof zeros) != 0)
            continue;
        for (run->start = at; run->start > from && !bytes[run->start - 1];)
            run->start--;
        for (run->end = at; run->end < size && !bytes[run->end];)
            run->end++;
        if (run->end - run->start >= DC_LEAST_BLANK)
            return true;
        at = run->end;
    }
    return false;
}

size_t dc_first_blank(const uint8_t *bytes, size_t size)
{
    dc_byte_range run = {0};
    return dc_next_blank(bytes, size, &run) ? run.start : size;
}
