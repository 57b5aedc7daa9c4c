/* FFmpeg's frames as pictures for the pixel pipeline. */
#pragma once

#include "video/video.h"

/* How a video's frames are to be seen. Each points to it with its `opaque`, so it must outlast them. */
typedef struct {
    int width, height; /* frames of this size show only `crop` */
    dc_box crop;
    int matrix, range; /* as in dc_pixel_options */
    bool keeps_gray;   /* its codes, whatever its range */
    bool deinterlaces;
    bool lacks_alpha; /* it has some, which FFmpeg cannot decode */
} dc_frame_rules;

/* Another reference to the same pixels, or NULL. */
dc_frame *dc_frame_keep(const dc_frame *frame);
void dc_frame_free(dc_frame *frame);

char dc_frame_type(const dc_frame *frame); /* I, P, B or another of ffprobe's; 0 if it is unknown */
/* The size and channels that the frame shows. */
bool dc_frame_format(const dc_frame *frame, dc_format *format, dc_error *err);

/* One thread's means of unpacking the rarer pixel formats. Zeroed to begin with. */
typedef struct {
    struct SwsContext *scaler;
    dc_buffer pixels, chroma_rows, chroma_columns, progressive;
} dc_unpacker;

/* A view of the frame's own memory wherever the pipeline can read that; else of the unpacker's, until its
 * next use. Without `needs_alpha`, the picture may lack the frame's alpha. It follows the rules. Its chroma
 * is finer than the frame's where the fields of an interlaced frame, or an odd crop, call for that. */
bool dc_frame_picture(const dc_frame *frame, bool needs_alpha, dc_unpacker *unpacker, dc_picture *picture,
                      dc_error *err);
void dc_unpacker_free(dc_unpacker *unpacker);
