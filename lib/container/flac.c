/* FLAC, whose frames do not state their size, so that FFmpeg's parser leaves on the last whatever follows. */
#include "container/demux.h"
#include "container/peek.h"
#include "container/tags.h"

#define SPARE 2 /* bytes left on, since a checksum may itself end in zeros. The decoder ignores so few. */

/* With its own checksum, a frame's comes to 0. */
static int find_frame_end(const AVPacket *packet)
{
    const AVCRC *table = dc_av.av_crc_get_table(AV_CRC_16_ANSI);
    uint32_t crc = 0;

    for (int end = 1; end + SPARE < packet->size; end++) {
        const uint8_t *rest = packet->data + end;
        crc = dc_av.av_crc(table, crc, rest - 1, 1);
        if (crc || memcmp(rest, packet->data, 2) == 0) /* or the next frame, which is cut */
            continue;
        if (dc_is_harmless_tail(rest, (size_t)(packet->size - end)))
            return end + SPARE;
    }
    return packet->size;
}

/* Where the length is stated, the decoder's complaint is excused instead. A pipe's tags cannot be found
 * beforehand. */
static void drop_tail(dc_demuxer *d, AVPacket *packet)
{
    if (!packet || !d->io->eof_reached)
        return;
    if (!d->track->duration)
        dc_av.av_shrink_packet(packet, find_frame_end(packet));
    if (d->track->source->seekable)
        return;
    for (int64_t size;
         dc_in_range(size = dc_tag_ending(packet->data, (size_t)packet->size), 1, packet->size - 1);)
        dc_av.av_shrink_packet(packet, packet->size - (int)size);
}

const dc_container_type dc_flac = {"flac", DC_COUNTS_SAMPLES | DC_STATES_SAMPLES | DC_EXACT_SEEKS,
                                   dc_cut_off_tags, .on_packet = drop_tail};
