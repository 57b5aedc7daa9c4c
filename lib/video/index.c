#include "video/index.h"

#include <stdlib.h>

#include "codec/sniff.h"
#include "video/rate.h"
#include "video/walk.h"

#define MOST_DELAY 16  /* that H.264 and HEVC allow */
#define MP4_SAMPLE 100 /* packets whose headers are read, when an MP4's timestamps show no reordering */

typedef struct {
    dc_index *index;
    const dc_track *track;
    dc_sniffer sniffer;
    bool starts_cleanly; /* the first packet is a keyframe that stands alone */
    bool timestamps_reorder, timestamps_missing;
} scan;

/* Parameters or a palette that change between packets would be missed by a seek. */
static bool carries_state(const AVPacket *packet, bool first)
{
    for (int i = 0; i < packet->side_data_elems; i++) {
        enum AVPacketSideDataType type = packet->side_data[i].type;
        if (type == AV_PKT_DATA_NEW_EXTRADATA
                ? !first
                : DC_IS_ONE_OF(type, AV_PKT_DATA_PALETTE, AV_PKT_DATA_PARAM_CHANGE))
            return true;
    }
    return false;
}

static void sniff(scan *s, size_t number, const uint8_t *data)
{
    const dc_packet_entry *entry = &s->index->packets.at[number];
    dc_sniff(&s->sniffer, data, entry->size, entry->key);
    if (number == 0)
        s->starts_cleanly = entry->key && !s->sniffer.predicted;
}

static bool add_packet(scan *s, const AVPacket *packet, bool has_data, dc_error *err)
{
    dc_index *index = s->index;
    size_t number = index->packets.count;
    dc_packet_entry entry = {.pos = packet->pos,
                             .pts = packet->pts,
                             .dts = packet->dts,
                             .size = packet->size,
                             .duration = (int32_t)DC_CLAMP(packet->duration, 0, INT32_MAX),
                             .frame = -1,
                             .key = packet->flags & AV_PKT_FLAG_KEY,
                             .hidden = packet->flags & AV_PKT_FLAG_DISCARD};

    if (number == INT32_MAX)
        return dc_fail(err, DC_LIMIT, "it has more than %d frames", INT32_MAX);
    if (!DC_PUSH(&index->packets, entry))
        return dc_fail_memory(err);
    if (index->first_key < 0 && entry.key)
        index->first_key = (int32_t)number;
    if (index->first_key < 0)
        return true;
    s->timestamps_missing |= entry.pts == AV_NOPTS_VALUE;
    if (!entry.key)
        s->timestamps_reorder |= entry.pts < index->packets.at[number - 1].pts;
    s->sniffer.irregular |= dc_is_placeholder(s->sniffer.codec, entry.size);
    index->sequential |= carries_state(packet, number == 0);
    index->sequential |= dc_track_is_salvaged(s->track);
    if (!has_data)
        return true;
    sniff(s, number, packet->data);
    return dc_setup_add(&index->setup, dc_units_of(s->track->codec, packet->data, (size_t)packet->size),
                        (int64_t)number, err);
}

static bool load_packet(const scan *s, const dc_packet_entry *entry, dc_buffer *data, dc_error *err)
{
    dc_buffer_scratch(data, (size_t)entry->size);
    dc_buffer_fill(data, 0, AV_INPUT_BUFFER_PADDING_SIZE);
    if (!dc_buffer_check(data, err))
        return false;
    return dc_source_need(s->track->source, entry->pos, data->data, (size_t)entry->size, "a packet", err);
}

/* An MP4 whose timestamps reorder is taken at its word. One copied from a raw stream has B-frames and no such
 * timestamps. */
static bool sniff_mp4(scan *s, dc_error *err)
{
    size_t count =
        DC_MIN(s->index->packets.count, s->timestamps_reorder || !s->sniffer.parser ? 1 : MP4_SAMPLE);
    dc_buffer data = {0};
    bool ok = true;

    for (size_t i = 0; i < count && !s->sniffer.reorders; i++) {
        if (!(ok = load_packet(s, &s->index->packets.at[i], &data, err)))
            break;
        sniff(s, i, data.data);
    }
    s->sniffer.reorders |= s->timestamps_reorder;
    if (s->sniffer.codec == AV_CODEC_ID_H264) /* both fields share a sample */
        s->sniffer.irregular &= !s->timestamps_reorder;
    dc_buffer_free(&data);
    return ok;
}

static bool add_packets(scan *s, dc_demuxer *demuxer, AVPacket *packet, dc_error *err)
{
    for (bool got; dc_demux_read(demuxer, packet, &got, err);) {
        if (!got)
            return true;
        if (!add_packet(s, packet, !demuxer->hollow, err))
            break;
    }
    return false;
}

static bool read_packets(scan *s, dc_demuxer *demuxer, dc_error *err)
{
    bool hollow = dc_track_has(s->track, DC_EXACT_INDEX);
    AVPacket *packet = dc_av.av_packet_alloc();

    dc_demux_set_hollow(demuxer, hollow);
    bool ok = packet ? add_packets(s, demuxer, packet, err) : dc_fail_memory(err);
    dc_demux_set_hollow(demuxer, false);
    dc_av.av_packet_free(&packet);
    return ok && hollow ? sniff_mp4(s, err) : ok;
}

/* Lists the packets that are shown, in the order of their timestamps if `by_timestamp`. Frames move only a
 * few places, so insertion is quick, and one that moves further means that the timestamps restart or repeat.
 */
static bool order_frames(dc_index *index, bool by_timestamp)
{
    const dc_packet_entry *packets = index->packets.at;
    dc_frame_entry *frames = index->frames.at;

    for (int32_t p = index->first_key; p < (int32_t)index->packets.count; p++) {
        if (packets[p].hidden)
            continue;
        size_t count = index->frames.count++, place = count;
        for (size_t earliest = by_timestamp ? 0 : count; place > earliest; place--) {
            int64_t before = packets[frames[place - 1].packet].pts;
            if (before < packets[p].pts)
                break;
            if (packets[p].key || count - place == MOST_DELAY || before == packets[p].pts)
                return false;
            frames[place] = frames[place - 1];
        }
        frames[place].packet = p;
        index->delay = DC_MAX(index->delay, (int)(count - place));
    }
    return true;
}

static bool is_leading(const dc_index *index, int32_t number, int32_t key_number)
{
    const dc_packet_entry *entry = &index->packets.at[number], *key = &index->packets.at[key_number];

    if (DC_MIN(entry->frame, key->frame) >= 0)
        return entry->frame < key->frame;
    if (entry->key)
        return false;
    return number - index->first_key <= index->leading ||
           (entry->pts != AV_NOPTS_VALUE && entry->pts < key->pts);
}

static void link_frames(dc_index *index)
{
    dc_packet_entry *packets = index->packets.at;
    int32_t key = index->first_key, earlier_key = key;

    for (size_t f = index->frames.count; f-- > 0;) {
        packets[index->frames.at[f].packet].frame = (int32_t)f;
        index->frames.at[f].start = key;
    }
    for (int32_t p = key; p < (int32_t)index->packets.count; p++) {
        dc_packet_entry *entry = &packets[p];
        if (entry->key) {
            earlier_key = key;
            key = p;
        }
        entry->leading = is_leading(index, p, key);
        if (entry->frame >= 0 && !index->sequential)
            index->frames.at[entry->frame].start = entry->leading ? earlier_key : key;
    }
}

static bool list_frames(dc_index *index, dc_walk *walk, int32_t *first, dc_error *err)
{
    while (dc_walk_next(walk, err)) {
        if (walk->timeline->complete)
            return true;
        int32_t packet = (int32_t)walk->frame->pts;
        if (walk->packets > (int64_t)index->packets.count)
            return dc_fail(err, DC_DAMAGED, "it changed while it was being read");
        if (first) {
            *first = packet;
            return true;
        }
        index->sequential |= index->packets.at[packet].frame >= 0; /* several frames in one packet */
        index->packets.at[packet].frame = 0;
        if (!DC_PUSH(&index->frames, (dc_frame_entry){packet, 0}))
            return dc_fail_memory(err);
    }
    return false;
}

/* Decodes from the start, listing the frames, or only the first. */
static bool walk_frames(dc_index *index, const dc_track *track, dc_timeline *timeline, int32_t *first,
                        dc_error *err)
{
    dc_demuxer *demuxer = dc_demux_again(track, err);
    dc_walk walk;
    if (!demuxer)
        return false;
    bool ok = dc_walk_open(&walk, demuxer, timeline, false, err) && list_frames(index, &walk, first, err);
    index->leading = walk.head.leading;
    dc_walk_close(&walk);
    dc_demux_close(demuxer);
    return ok;
}

/* A recording that starts in mid-stream has frames at its head that cannot be decoded. Only the decoder knows
 * which, so it is asked for its first frame. */
static bool drop_undecodable_head(const scan *s, const dc_timeline *timeline, bool *found, dc_error *err)
{
    dc_index *index = s->index;
    dc_timeline trial = {.timebase = timeline->timebase, .fps = timeline->fps};
    int32_t first = -1, packet = index->frames.at[0].packet;
    size_t dropped = 0;

    *found = s->starts_cleanly && (packet == 0 || index->packets.at[packet].pts > index->packets.at[0].pts);
    if (*found)
        return true;
    bool ok = walk_frames(index, s->track, &trial, &first, err);
    dc_timeline_free(&trial);
    while (dropped < index->frames.count && index->frames.at[dropped].packet != first)
        dropped++;
    *found = dropped < index->frames.count;
    index->frames.count -= dropped;
    memmove(index->frames.at, index->frames.at + dropped, index->frames.count * sizeof *index->frames.at);
    return ok;
}

/* Whether each packet is one frame, whose place can be told without decoding it. */
static bool can_map(const scan *s)
{
    if (s->index->sequential || s->sniffer.irregular)
        return false;
    return !s->sniffer.reorders || (s->timestamps_reorder && !s->timestamps_missing);
}

static bool map_packets(const scan *s, dc_timeline *timeline, dc_error *err)
{
    dc_index *index = s->index;
    bool mapped;

    if (index->first_key < 0)
        return true;
    index->sequential |=
        s->sniffer.codec == AV_CODEC_ID_MPEG4 ? s->sniffer.irregular : !dc_codec_is_regular(s->sniffer.codec);
    if (!can_map(s))
        return true;
    if (!DC_RESERVE(&index->frames, index->packets.count) ||
        !DC_RESERVE(&timeline->frames, index->packets.count))
        return dc_fail_memory(err);
    if (!order_frames(index, s->sniffer.reorders) || !index->frames.count)
        return true;
    if (!drop_undecodable_head(s, timeline, &mapped, err))
        return false;
    if (!mapped)
        return true;
    for (size_t f = 0; f < index->frames.count; f++) {
        const dc_packet_entry *entry = &index->packets.at[index->frames.at[f].packet];
        if (!dc_timeline_add(timeline, entry->pts, entry->duration, entry->key, err))
            return false;
    }
    link_frames(index);
    return dc_complete_timeline(timeline, s->track, err);
}

bool dc_index_scan(dc_index *index, dc_demuxer *demuxer, bool known_damaged, dc_timeline *timeline,
                   dc_error *err)
{
    scan s = {.index = index, .track = demuxer->track};

    *index = (dc_index){.first_key = -1, .sequential = known_damaged};
    bool ok = dc_sniffer_open(&s.sniffer, s.track->codec, err) && read_packets(&s, demuxer, err) &&
              map_packets(&s, timeline, err);
    dc_sniffer_close(&s.sniffer);
    return ok;
}

bool dc_index_decode(dc_index *index, const dc_track *track, dc_timeline *timeline, dc_error *err)
{
    index->frames.count = 0;
    index->delay = 0; /* later decoders must behave as this one does */
    if (!walk_frames(index, track, timeline, NULL, err))
        return false;
    index->salvaged = dc_track_is_salvaged(track);
    index->sequential |= index->salvaged;
    link_frames(index);
    return true;
}

void dc_index_free(dc_index *index)
{
    free(index->packets.at);
    free(index->frames.at);
    dc_setup_free(&index->setup);
    *index = (dc_index){0};
}
