/* WavPack, Monkey's Audio and True Audio, whose frames stand alone and state or list their sizes. */
#include "container/demux.h"
#include "container/peek.h"
#include "container/tags.h"

#define TRAITS (DC_COUNTS_SAMPLES | DC_STATES_SAMPLES | DC_EXACT_SEEKS)
#define APE_DESCRIPTOR 52

/* Whether nothing is lost by ending where the last block does. */
static bool is_whole(const dc_demuxer *d, int64_t end_pts)
{
    int64_t end = d->ending.last_pos + d->ending.last_size;
    dc_source *source = d->track->source;
    dc_buffer tail = {0};
    dc_error ignored;

    if (d->track->duration)
        return end_pts >= d->track->duration;
    if (dc_blank_at(source, end - 16, 32) >=
        0) /* a download reserved its length, and stopped in that block */
        return false;
    uint8_t *bytes = dc_buffer_scratch(&tail, DC_MIB);
    bool is_read = bytes && dc_source_read(source, end, bytes, DC_MIB, &tail.size, &ignored);
    bool is_all = is_read && tail.size < DC_MIB;
    bool is_harmless =
        is_all && !dc_starts_with(bytes, tail.size, "wvpk") && dc_is_harmless_tail(bytes, tail.size);
    dc_buffer_free(&tail);
    return is_harmless;
}

/* The demuxer takes whatever follows the last block for a broken one. The state is when that block ends. */
static int read_block(dc_demuxer *d, AVPacket *packet)
{
    int64_t *end_pts = (void *)d->state;
    int code = dc_av.av_read_frame(d->context, packet);

    if (code >= 0)
        *end_pts = packet->pts + packet->duration;
    if (code >= 0 || !*end_pts)
        return code;
    if (!is_whole(d, *end_pts))
        return code;
    d->logged_count = 0;
    return AVERROR_EOF;
}

/* From version 3.98 a descriptor has the sizes of itself, the header, the table, WAV's header and the frames.
 */
static int64_t ape_size(const dc_ending *ending)
{
    uint8_t head[APE_DESCRIPTOR];

    if (!dc_peek(ending->source, 0, head, sizeof head))
        return -1;
    int64_t size = dc_tag_starting(head, sizeof head);
    if (!dc_peek(ending->source, size, head, sizeof head) || dc_load_le(head + 4, 2) < 3980)
        return -1;
    for (int at = 8; at < 24; at += 4)
        size += (int64_t)dc_load_le(head + at, 4);
    return size + (int64_t)dc_load_le(head + 24, 5);
}

const dc_container_type dc_wavpack = {"wv", TRAITS, dc_cut_off_tags, .state_bytes = sizeof(int64_t),
                                      .read = read_block};
const dc_container_type dc_ape = {"ape", TRAITS | DC_NEEDS_SEEKING, .stated_size = ape_size};
const dc_container_type dc_tta = {"tta", .traits = TRAITS};
