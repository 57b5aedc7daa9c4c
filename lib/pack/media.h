/* Video and audio for pack --to. Each fills in scratch->encoded with a whole file. */
#pragma once

#include "pack/recode.h"
#include "transcode/records.h"

/* From these bytes, or if they are NULL from the input and its row's segment. A video's file may hold audio
 * alone, so *extension says what has been made. */
bool dc_recode_media(dc_recoder *recoder, const dc_transcoding *options, const dc_input *input,
                     const uint8_t *bytes, size_t size, const char **extension, dc_error *err);
bool dc_encode_clip(dc_recoder *recoder, const dc_transcoding *options, const dc_footage *footage,
                    size_t clip, dc_error *err);
