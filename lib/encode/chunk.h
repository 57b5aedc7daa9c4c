/* A file is encoded in chunks, each of which starts with a keyframe and needs nothing of the others. So they
 * can be made on any workers, and give the same bytes. */
#pragma once

#include "base/buffer.h"
#include "encode/format.h"
#include "pixel/picture.h"

#define DC_TIME_ROUNDING 0.0011 /* seconds, of containers that count milliseconds */

/* What one file holds. */
typedef struct {
    bool has_video, has_audio;
    dc_format picture;       /* whose planes lie one after another, without gaps */
    int primaries, transfer; /* by their numbers in H.273 */
    dc_ratio aspect, rate;   /* of a pixel; and of frames, though they need not keep to it */
    int sample_rate, channels;
} dc_streams;

typedef struct {
    size_t frames;
    double *times;      /* of each frame, and then of the end; in seconds from the start of its part */
    dc_buffer *packets; /* for each a dc_packet_head, and its bytes */
    float *samples;     /* that start with the first frame; NULL for silence */
    size_t rows;
    int sample_rate, channels; /* which need not be the file's */
    bool begins;               /* a part: one clip of those that a file joins */
} dc_chunk;

#define DC_CODEC_HEADER (-1) /* in place of a frame's number */

typedef struct {
    int32_t frame; /* in its chunk */
    int32_t size;
    int32_t is_key;
    int32_t delay; /* the most frames that the encoder stores before one that is shown before them */
} dc_packet_head;

/* Of channel c. */
static inline int dc_plane_width(const dc_format *format, int c)
{
    return c ? ((format->width - 1) >> format->chroma_shift_x) + 1 : format->width;
}

static inline int dc_plane_height(const dc_format *format, int c)
{
    return c ? ((format->height - 1) >> format->chroma_shift_y) + 1 : format->height;
}

/* Where channel c starts; for the channel after the last, the bytes of a frame. */
static inline size_t dc_plane_offset(const dc_format *format, int c)
{
    size_t samples = 0;

    while (c--)
        samples += (size_t)dc_plane_width(format, c) * (size_t)dc_plane_height(format, c);
    return samples * dc_dtype_size(format->type);
}

static inline size_t dc_planes_bytes(const dc_format *format)
{
    return dc_plane_offset(format, format->channels);
}
