/* Records of frames and audio to chunks. */
#pragma once

#include "field/pictures.h"
#include "record/wav.h"
#include "transcode/transcode.h"

/* What one record has to be written. */
typedef struct {
    dc_record *record;
    dc_pictures video;     /* it has no field if there is none */
    dc_record_audio audio; /* it has no tensor if there is none */
    size_t clips;
    bool is_of_clips; /* which go on from no other record */
} dc_footage;

/* `field` may be NULL, if there is only one of video, or else of audio. */
bool dc_find_footage(dc_footage *footage, dc_record *record, const char *field, const dc_transcoding *options,
                     const dc_limits *limits, dc_error *err);

/* Zeroed to begin with, but for the first. */
typedef struct {
    dc_transcoder transcoder;
    bool is_settled;
    dc_framing *framing; /* the caller's, for each clip that does not go on from the one before */
    dc_views views;
    dc_format planned; /* the pictures that the views are for */
    dc_parcel *parcel; /* being filled */
    size_t most_frames;
    /* The latest frame: its time in the source, and in the part */
    double source_time, time, duration;
    bool has_frames;
    dc_buffer samples; /* that are not in a parcel yet */
    int64_t first_row;
    int sample_rate, channels;
} dc_record_transcoder;

/* Adds a clip to the part under way, or begins one. With `goes_on`, it has the key of the clip before. */
bool dc_transcode_clip(dc_record_transcoder *transcoder, const dc_footage *footage, size_t clip, bool goes_on,
                       dc_error *err);
/* Ends the part, if there is one. */
bool dc_record_transcoder_end(dc_record_transcoder *transcoder, dc_error *err);
/* Forgets it, and frees what it holds. It can be used again. */
void dc_record_transcoder_drop(dc_record_transcoder *transcoder);
