/* What FFmpeg does not tell about a container: whether it suits a pipe, and ends where it should. */
#pragma once

#include "ffmpeg/ffmpeg.h"
#include "io/source.h"

#define DC_MOST_GAPS 32

typedef enum {
    DC_OTHER,
    DC_MP4,
    DC_FRAGMENTED_MP4,
    DC_MATROSKA,
    DC_AVI,
    DC_TS,
    DC_PS,
    DC_FLV,
    DC_OGG,
    DC_ASF,
    DC_Y4M,
    DC_MXF,
    DC_GIF,
    DC_DV,
    DC_PCM /* WAV and its kin */
} dc_container_kind;

typedef struct {
    const AVInputFormat *format;
    dc_container_kind kind;
    bool mpeg1; /* a program or raw stream of MPEG-1 video, whose headers do not announce B-frames */
    /* Where FFmpeg must think that a seekable file ends, since it would take what follows for damage: the
     * tags after a bare audio stream, or anything after a GIF's trailer. Else 0. */
    int64_t cut_off;
    struct {
        int64_t start, end, step;
    } packets; /* of an ASF that states how many it has; else the step is 0 */
    /* To salvage a fragmented MP4: stretches that are no boxes, and that a fragment follows */
    struct {
        int64_t start, end;
    } gaps[DC_MOST_GAPS];
    int gap_count;
} dc_container;

/* The formats that are read: plain containers, none of which can name another file. */
extern const char dc_container_names[];

/* Whether its audio can have no gaps, so that timestamps are only a count of samples. */
bool dc_container_counts_samples(const dc_container *container);

/* Finds the format from the content, and spools a pipe if that format needs seeking. */
bool dc_container_identify(dc_source *source, dc_container *container, dc_error *err);

/* Once the source has been read to its end: FFmpeg ends a cut file as if it were whole. `last_pos` and
 * `last_size` are of the last packet that had a position. */
bool dc_container_check_end(const dc_container *container, dc_source *source, AVFormatContext *context,
                            int64_t last_pos, int last_size, dc_error *err);

/* The size that a seekable GIF should have at least, up to any trailer; or -1. */
int64_t dc_gif_size(dc_source *source);

/* Of these bytes of the file, where a packet starts with zeros; or 0. ASF's demuxer passes over it in
 * silence. */
int64_t dc_container_blank_packet(const dc_container *container, int64_t offset, const uint8_t *bytes,
                                  size_t size);

/* Before FFmpeg opens a fragmented MP4 on a disk or in memory: whether its counts of samples are possible. */
bool dc_container_check_counts(const dc_container *container, dc_source *source, dc_error *err);
/* Lists the gaps, at the first of which FFmpeg would stop. False, with the damage, if there are any. */
bool dc_container_find_gaps(dc_container *container, dc_source *source, dc_error *err);
/* In these bytes of the file, makes each gap a box that is skipped. */
void dc_container_bridge_gaps(const dc_container *container, int64_t offset, uint8_t *bytes, size_t size);

/* Whether it is frames of audio with nothing around them, so that a tag at the end passes for more. */
bool dc_container_is_bare(const dc_container *container);
