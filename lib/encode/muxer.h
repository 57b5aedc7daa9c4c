/* Chunks, in order, to one file. */
#pragma once

#include "encode/chunk.h"

typedef struct dc_muxer dc_muxer;

typedef struct {
    dc_buffer *memory; /* or if that is NULL: */
    int fd;
    bool can_seek;
} dc_mux_target;

dc_muxer *dc_muxer_open(const dc_media_encoding *encoding, const dc_streams *streams, dc_mux_target target,
                        dc_error *err);
/* A part starts where the one before has ended. Beside video, audio is padded or cut to stay in step. */
bool dc_muxer_put(dc_muxer *muxer, const dc_chunk *chunk, dc_error *err);
bool dc_muxer_finish(dc_muxer *muxer, dc_error *err);
size_t dc_muxer_bytes(const dc_muxer *muxer);
bool dc_muxer_has_clipped(const dc_muxer *muxer); /* some sample was beyond -1 or 1 */
/* Writes nothing more, finished or not. */
void dc_muxer_close(dc_muxer *muxer);
