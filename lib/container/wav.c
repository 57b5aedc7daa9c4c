/* WAV and its kin, whose samples follow a header. */
#include "container/peek.h"

/* From the chunk of samples, since some writers get the whole file's size wrong. */
static int64_t chunked_size(dc_source *source)
{
    bool aiff = dc_peek_is(source, 0, "FORM");
    uint8_t header[8];

    if (!aiff && dc_riff_end(source, 0) < 0)
        return -1;
    for (int64_t at = 12; dc_peek(source, at, header, 8);) {
        uint64_t size = (aiff ? dc_load_be : dc_load_le)(header + 4, 4);
        if (memcmp(header, aiff ? "SSND" : "data", 4) == 0)
            return dc_is_known_size(size) ? at + 8 + (int64_t)size : -1;
        at += 8 + (int64_t)(size + size % 2);
    }
    return -1;
}

/* SoX, Sun, RF64 and Wave64 files state their length at a fixed place. */
static int64_t headed_size(dc_source *source)
{
    const uint64_t most = (uint64_t)1 << 56; /* more stands for a length that was not known */
    uint8_t head[36];

    if (!dc_peek(source, 0, head, sizeof head))
        return -1;
    uint64_t samples = dc_load_le(head + 8, 8), bytes = dc_load_be(head + 8, 4);
    if (memcmp(head, ".SoX", 4) == 0)
        return samples < most ? (int64_t)(dc_load_le(head + 4, 4) + 4 * samples) : -1;
    if (memcmp(head, ".snd", 4) == 0)
        return dc_is_known_size(bytes) ? (int64_t)(dc_load_be(head + 4, 4) + bytes) : -1;
    bytes = memcmp(head, "RF64", 4) == 0   ? dc_load_le(head + 20, 8)
            : memcmp(head, "riff", 4) == 0 ? dc_load_le(head + 16, 8)
                                           : most;
    return bytes < most ? (int64_t)bytes : -1;
}

static int64_t stated_size(const dc_ending *ending)
{
    int64_t size = chunked_size(ending->source);
    return size >= 0 ? size : headed_size(ending->source);
}

/* Bare samples have no packets of their own, so FFmpeg's last is short whenever their length was left
 * unknown. */
static bool excuses_loss(dc_demuxer *d)
{
    (void)d;
    return true;
}

const dc_container_type dc_wav = {"wav,w64,aiff", DC_COUNTS_SAMPLES | DC_VAGUE_LOSSES | DC_EXACT_SEEKS,
                                  .excuses_loss = excuses_loss, .stated_size = stated_size};
const dc_container_type dc_au = {"au,sox", DC_COUNTS_SAMPLES | DC_VAGUE_LOSSES, .excuses_loss = excuses_loss,
                                 .stated_size = stated_size};
