/* MPEG's transport streams and program streams, and MPEG-1 or MPEG-2 video in neither. */
#include "container/demux.h"
#include "container/peek.h"

#define TS_PACKET 188
#define TS_SYNC 0x47
#define TS_TABLES 4 /* packets that may come before a stream's first */

/* Where two transport streams are joined, their packet counters break just as if packets had been lost. The
 * timestamps or the counters then start again, which may show a few packets before or after. */
typedef struct {
    bool has_dts;
    int64_t last_dts;
    int near_restart; /* for so many more packets */
} join_finder;

/* A muxer starts a transport stream with its table of programs, and every packet counter at 0. */
static bool starts_stream(const dc_demuxer *d, const AVPacket *packet)
{
    uint8_t header[4];
    dc_error ignored;

    if (!d->validates || !(packet->flags & AV_PKT_FLAG_KEY))
        return false;
    for (int64_t at = packet->pos; at >= DC_MAX(packet->pos - (int64_t)TS_TABLES * TS_PACKET, 0);
         at -= TS_PACKET) {
        if (!dc_source_need(d->track->source, at, header, sizeof header, "", &ignored) || header[3] & 15)
            return false;
        if (!(dc_load_be(header + 1, 2) & 0x1fff))
            return true;
    }
    return false;
}

static void note_restart(dc_demuxer *d, AVPacket *packet)
{
    join_finder *f = (void *)d->state;

    if (!packet || packet->dts == AV_NOPTS_VALUE)
        return;
    bool restarts = f->has_dts && (packet->dts < f->last_dts || starts_stream(d, packet));
    *f = (join_finder){true, packet->dts, restarts ? 2 * DC_LOOK_AHEAD + 1 : DC_MAX(f->near_restart - 1, 0)};
}

static bool is_at_join(dc_demuxer *d)
{
    const join_finder *f = (void *)d->state;

    while (!f->near_restart)
        if (!dc_demux_read_ahead(d))
            return false;
    return true;
}

static int64_t ts_size(const dc_ending *ending)
{
    int64_t packet = 0, size = ending->source->size;
    uint8_t sync = TS_SYNC; /* without it, what is over is a tag or padding */

    if (ending->last_pos >= 0)
        dc_av.av_opt_get_int(ending->context, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet);
    if (packet <= 0)
        return -1;
    /* The demuxer counts a packet's extra bytes as coming first, though in packets of 204 they come last. */
    int64_t over = (size - ending->last_pos - (packet == 204 ? 16 : 0)) % packet;
    dc_peek(ending->source, size - over + (packet == 192 ? 4 : 0), &sync, 1);
    return over && sync == TS_SYNC ? size + packet - over : -1;
}

static int64_t ts_blank_at(const dc_ending *ending)
{
    return dc_blank_at(ending->source, 0, DC_SECTOR) == 0 ? 0 : dc_blank_tail(ending);
}

/* MPEG-1's headers do not announce B-frames, so the timestamps that FFmpeg guesses before it has met one are
 * wrong. MPEG-2 follows its sequence header with an extension. */
static bool detect_mpeg1(dc_container *container, dc_source *source, dc_error *err)
{
    uint8_t head[16 * DC_KIB];
    size_t seen = 0;

    if (!dc_source_peek(source, 0, head, sizeof head, &seen, err))
        return false;
    if (memmem(head, seen, "\0\0\1\xb3", 4) && !memmem(head, seen, "\0\0\1\xb5", 4))
        container->traits |= DC_NO_GUESSING;
    return true;
}

/* A transport stream's timestamps may restart, and it has no index to look them up in. A seek in a program
 * stream lands in mid-frame. */
const dc_container_type dc_mpeg_ts = {"mpegts",
                                      DC_SEEKS_BY_BYTE | DC_OPEN_ENDED | DC_VAGUE_LOSSES,
                                      .state_bytes = sizeof(join_finder),
                                      .on_packet = note_restart,
                                      .excuses_loss = is_at_join,
                                      .stated_size = ts_size,
                                      .blank_at = ts_blank_at};
const dc_container_type dc_mpeg_ps = {"mpeg", DC_CANNOT_SEEK | DC_OPEN_ENDED | DC_VAGUE_LOSSES,
                                      .prepare = detect_mpeg1};
const dc_container_type dc_mpeg_video = {"mpegvideo", DC_OPEN_ENDED, .prepare = detect_mpeg1};
