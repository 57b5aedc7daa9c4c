/* One gzip member, compressed on several cores. Some readers stop at a second member without a word. The
 * bytes do not depend on the number of cores. */
#pragma once

#include "archive/writer.h"

/* Zeroed to begin with, but for the first three. */
typedef struct {
    int workers;
    dc_byte_taker *take;
    void *context;
    dc_buffer input; /* the window that precedes the bytes still to be compressed, and those */
    size_t window;
    uint64_t total;
    uint32_t crc;
    bool begun;
} dc_deflater;

dc_byte_taker dc_deflater_put;
bool dc_deflater_finish(dc_deflater *deflater, dc_error *err);
void dc_deflater_free(dc_deflater *deflater);
