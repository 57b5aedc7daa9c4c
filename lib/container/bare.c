#include "container/bare.h"

#include "container/demux.h"
#include "container/peek.h"

#define ID3V1_BYTES 128
#define APE_FOOTER 32 /* its size counts this, but not the header of the same length that it may have */

int64_t dc_tag_ending(const uint8_t *bytes, size_t size)
{
    if (size >= APE_FOOTER && memcmp(bytes + size - APE_FOOTER, "APETAGEX", 8) == 0) {
        const uint8_t *footer = bytes + size - APE_FOOTER;
        return (int64_t)dc_load_le(footer + 12, 4) + (footer[23] & 0x80 ? APE_FOOTER : 0);
    }
    return size >= ID3V1_BYTES && memcmp(bytes + size - ID3V1_BYTES, "TAG", 3) == 0 ? ID3V1_BYTES : 0;
}

int dc_mp3_frame_size(const uint8_t *bytes, size_t size)
{
    static const int kilobits[3][16] = {{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
                                        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
                                        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}};
    static const int rates[4][4] = {{11025, 12000, 8000}, {0}, {22050, 24000, 16000}, {44100, 48000, 32000}};

    if (size < 3 || !DC_IS_ONE_OF(dc_load_be(bytes, 2) & 0xffe6, 0xffe2, 0xffe4))
        return 0;
    int version = bytes[1] >> 3 & 3;
    bool mpeg1 = version == 3, layer2 = bytes[1] & 4;
    int rate = rates[version][bytes[2] >> 2 & 3],
        bits = 1000 * kilobits[mpeg1 ? 1 + layer2 : 0][bytes[2] >> 4];
    return DC_MIN(rate, bits) ? (mpeg1 || layer2 ? 144 : 72) * bits / rate + (bytes[2] >> 1 & 1) : 0;
}

static bool cut_off_tags(dc_container *container, dc_source *source, dc_error *err)
{
    uint8_t tail[ID3V1_BYTES];
    int64_t end = source->seekable ? source->size : 0;

    (void)err;
    while (end > ID3V1_BYTES && dc_peek(source, end - ID3V1_BYTES, tail, sizeof tail)) {
        int64_t size = dc_tag_ending(tail, sizeof tail);
        if (!dc_in_range(size, 1, end - 1))
            break;
        container->cut_off = end -= size;
    }
    return true;
}

/* A pipe's tags cannot be found beforehand, and FLAC's parser leaves them on the last packet. */
static void drop_tags(dc_demuxer *d, AVPacket *packet)
{
    if (!packet || d->track->source->seekable || !d->io->eof_reached)
        return;
    for (int64_t size; (size = dc_tag_ending(packet->data, (size_t)packet->size)) && size < packet->size;)
        dc_av.av_shrink_packet(packet, packet->size - (int)size);
}

/* FFmpeg decodes what there is of a last frame, without a word. */
static void on_mp3_packet(dc_demuxer *d, AVPacket *packet)
{
    drop_tags(d, packet);
    if (packet && packet->size < dc_mp3_frame_size(packet->data, (size_t)packet->size))
        packet->flags |= AV_PKT_FLAG_CORRUPT;
}

const dc_container_type dc_flac = {"flac", DC_COUNTS_SAMPLES | DC_STATES_SAMPLES | DC_EXACT_SEEKS,
                                   cut_off_tags, .on_packet = drop_tags};
const dc_container_type dc_mp3 = {"mp3", DC_COUNTS_SAMPLES | DC_STATES_SAMPLES | DC_TAGS_IN_PACKETS,
                                  cut_off_tags, .on_packet = on_mp3_packet};
const dc_container_type dc_adts = {"aac", DC_COUNTS_SAMPLES | DC_TAGS_IN_PACKETS, cut_off_tags,
                                   .on_packet = drop_tags};
const dc_container_type dc_ac3 = {"ac3,eac3", DC_COUNTS_SAMPLES, cut_off_tags, .on_packet = drop_tags};
