/* The containers that are read, and what FFmpeg does not tell about each: whether it suits a pipe, how it
 * seeks, and whether it is whole. Each is a row, defined in the file of its name. */
#pragma once

#include "ffmpeg/ffmpeg.h"
#include "io/source.h"

#define DC_MOST_GAPS 32
#define DC_MOST_PATCHES 16

enum {
    DC_NEEDS_SEEKING = 1 << 0, /* so a pipe is spooled */
    DC_NEEDS_PROBING = 1 << 1, /* by every demuxer, and not only by the first */
    DC_EXACT_INDEX = 1 << 2,   /* it says everything about a packet, whose data need not be read */
    DC_NO_GUESSING = 1 << 3,   /* timestamps that FFmpeg fills in would be wrong */
    DC_DTS_ONLY = 1 << 4,      /* it stores the order of decoding, and what FFmpeg adds to that is partial */
    DC_SEEKS_BY_PTS = 1 << 5,
    DC_SEEKS_BY_BYTE = 1 << 6,
    DC_CANNOT_SEEK = 1 << 7,
    DC_OPEN_ENDED = 1 << 8,        /* unless it states its size, anything may follow its last packet */
    DC_STOPS_EARLY = 1 << 9,       /* its demuxer may leave some of a pipe unread */
    DC_VAGUE_LOSSES = 1 << 10,     /* a packet that is flagged as corrupt may be whole */
    DC_COUNTS_SAMPLES = 1 << 11,   /* its audio can have no gaps, so timestamps are only a count */
    DC_STATES_SAMPLES = 1 << 12,   /* a duration that it states is exact */
    DC_EXACT_SEEKS = 1 << 13,      /* a packet of lossless audio has its true timestamp after a seek */
    DC_ROUGH_TIMESTAMPS = 1 << 14, /* those of its audio fall behind the samples, and show no overlap */
};

typedef struct dc_container dc_container;
typedef struct dc_demuxer dc_demuxer;
typedef struct dc_track dc_track;

/* A source that has been read to its end, or whose header could not be. */
typedef struct {
    dc_source *source;
    AVFormatContext *context; /* NULL in that second case */
    int64_t last_pos;         /* of the last packet that had a position, or -1 */
    int last_size;
} dc_ending;

/* Every function may be NULL. */
typedef struct {
    const char *names; /* of FFmpeg's demuxers, with commas */
    unsigned traits;
    /* Looks at the source before FFmpeg does. It may spool it, and change any member of the container. */
    bool (*prepare)(dc_container *container, dc_source *source, dc_error *err);
    /* Finds damage that FFmpeg must not meet. `damage` is as for dc_salvage. */
    bool (*check_head)(dc_container *container, dc_source *source, dc_error *damage, dc_error *err);
    /* Adds what FFmpeg does not tell of the chosen stream. */
    bool (*describe)(dc_track *track, const AVFormatContext *context, dc_error *err);

    size_t state_bytes; /* that each demuxer keeps for the next eight, zeroed to begin with */
    /* Takes the place of av_read_frame. The packet's data need last only until the next call. */
    int (*read)(dc_demuxer *demuxer, AVPacket *packet);
    /* Where that finds the packets itself: moves to the one at `pos`, or if that is negative, at `pts`. */
    bool (*seek)(dc_demuxer *demuxer, int64_t pos, int64_t pts);
    /* Sees, and may change, what FFmpeg reads at the demuxer's position. */
    void (*on_bytes)(dc_demuxer *demuxer, uint8_t *bytes, size_t size);
    /* The same for each packet of the track. It is NULL where a read has failed. */
    void (*on_packet)(dc_demuxer *demuxer, AVPacket *packet);
    /* Whether an error that is logged while the header is read concerns the data. */
    bool (*heeds)(const dc_demuxer *demuxer, const char *message);
    /* Whether an error that has just been logged is no sign of damage. */
    bool (*excuses_message)(const dc_demuxer *demuxer, const char *message);
    /* Whether a packet that FFmpeg has just called corrupt is no sign of damage. */
    bool (*excuses_loss)(dc_demuxer *demuxer);
    /* Reports damage before this position, which is INT64_MAX at the end. */
    bool (*check)(const dc_demuxer *demuxer, int64_t position, dc_error *err);

    /* The size that the file should have at least, or -1. FFmpeg ends a cut file as if it were whole. */
    int64_t (*stated_size)(const dc_ending *ending);
    /* Where data is missing from a file of the right length, as when a download reserved it all and stopped;
     * or -1. For demuxers that pass over zeros in silence. */
    int64_t (*blank_at)(const dc_ending *ending);
} dc_container_type;

extern const dc_container_type dc_mp4, dc_fragmented_mp4, dc_matroska, dc_avi, dc_mpeg_ts, dc_mpeg_ps,
    dc_mpeg_video, dc_flv, dc_ogg, dc_asf, dc_mxf, dc_gif, dc_y4m, dc_dv, dc_annex_b, dc_mjpeg, dc_wav,
    dc_caf, dc_flac, dc_mp3, dc_adts, dc_ac3, dc_amr, dc_wavpack, dc_ape, dc_tta;
extern const dc_container_type *const dc_container_types[]; /* ends with NULL */

/* Bytes that FFmpeg is shown in place of the source's. */
typedef struct {
    int64_t at;
    int size;
    uint8_t bytes[8];
} dc_patch;

struct dc_container {
    const AVInputFormat *format;
    const dc_container_type *type;
    unsigned traits;
    /* Where FFmpeg must think that a seekable file ends, since it would take what follows for damage: the
     * tags after bare audio, or anything after a GIF's trailer. Else 0. */
    int64_t cut_off;
    int64_t first_sample_at; /* of audio whose packets are found without FFmpeg */
    dc_patch patches[DC_MOST_PATCHES];
    int patch_count;
    struct {
        int64_t start, end, step;
    } packets; /* of an ASF that states how many it has; else the step is 0 */
    /* To salvage a fragmented MP4: stretches that are no boxes, and that a fragment follows */
    struct {
        int64_t start, end;
    } gaps[DC_MOST_GAPS];
    int gap_count;
};

/* Finds the format from the content, and spools a pipe if that format needs seeking. */
bool dc_container_identify(dc_source *source, dc_container *container, dc_error *err);
/* Any beyond the most are dropped, and FFmpeg then sees those bytes as they are. */
void dc_container_add_patch(dc_container *container, dc_patch patch);
/* Puts the patches into these bytes of the source. */
void dc_container_apply_patches(const dc_container *container, int64_t offset, uint8_t *bytes, size_t size);
bool dc_container_check_end(const dc_container_type *type, const dc_ending *ending, dc_error *err);
