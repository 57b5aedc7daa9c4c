/* Where the samples lie in a file of chunks: WAV, RF64, Wave64, AIFF or CAF. */
#pragma once

#include "container/container.h"
#include "container/view.h"

typedef struct dc_chunk_layout dc_chunk_layout;

/* The start of WAV's `fmt ` chunk. Zeros for the other formats. */
typedef struct {
    int tag, channels, rate, block_bytes, bits;
} dc_wav_format;

typedef struct {
    const dc_chunk_layout *layout;
    int64_t start, end; /* the end is INT64_MAX if a streaming writer did not know it */
    dc_wav_format format;
    dc_patch patches[2]; /* lengths that FFmpeg can use, in place of such a writer's */
} dc_sample_chunk;

/* Finds it in the file that starts at `offset`. */
bool dc_find_sample_chunk(dc_byte_view *view, int64_t offset, dc_sample_chunk *chunk);
/* Its start and end, in the formats that have a header in place of chunks, which that also knows. */
bool dc_find_headed_samples(dc_byte_view *view, dc_sample_chunk *chunk);

typedef enum {
    DC_NO_MORE,      /* only other chunks, tags, zeros or a few stray bytes follow */
    DC_MORE_SAMPLES, /* which are now the chunk */
    DC_MORE_IS_CUT,  /* a file that was joined on ends before its samples */
    DC_MORE_UNKNOWN,
} dc_sequel;

dc_sequel dc_find_next_sample_chunk(dc_byte_view *view, dc_sample_chunk *chunk);
/* Where another WAV or a list of tags starts, among samples whose length is not known; else `size`. */
size_t dc_find_end_of_samples(const uint8_t *bytes, size_t size);

#define DC_END_MARK_BYTES 12 /* by which that is told */
