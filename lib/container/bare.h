/* Audio that has no container around its frames: MP3, ADTS, AC-3 and FLAC. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The whole size of the ID3v1 or APE tag with which these bytes end, or 0. */
int64_t dc_tag_ending(const uint8_t *bytes, size_t size);
/* The size that the header of a layer II or III frame states; 0 if it is none, or states none. */
int dc_mp3_frame_size(const uint8_t *bytes, size_t size);
